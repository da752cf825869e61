//! How a task's worktree is made and filled: `[worktree]`, in the user's file or the project's.

use std::path::PathBuf;

use serde::Deserialize;

/// How a task's worktree is made and filled.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, schemars::JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct WorktreeConfig {
    /// The ref to start from.
    pub base: Option<String>,
    /// With `{name}` for the task's.
    pub branch: Option<String>,
    /// Where worktrees go.
    pub dir: Option<PathBuf>,
    /// A directory whose files are copied in.
    pub template: Option<PathBuf>,
    /// Globs of the project's files that git does not track, to be copied in.
    pub copy: Vec<String>,
    /// A shell command, run before the agent starts.
    pub setup: Option<String>,
    /// How long that may take. 600 by default.
    pub setup_seconds: Option<u32>,
}

impl WorktreeConfig {
    /// Without what reaches beyond the repository or runs something.
    pub fn distrusted(self) -> Self {
        Self {
            dir: None,
            template: None,
            setup: None,
            ..self
        }
    }

    pub fn or(self, fallback: Self) -> Self {
        Self {
            base: self.base.or(fallback.base),
            branch: self.branch.or(fallback.branch),
            dir: self.dir.or(fallback.dir),
            template: self.template.or(fallback.template),
            copy: [self.copy, fallback.copy].concat(),
            setup: self.setup.or(fallback.setup),
            setup_seconds: self.setup_seconds.or(fallback.setup_seconds),
        }
    }

    pub fn furnishes(&self) -> bool {
        self.template.is_some() || self.setup.is_some() || !self.copy.is_empty()
    }
}
