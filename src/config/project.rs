//! A repository's own `.agent-tui.toml`.

use std::path::Path;

use serde::Deserialize;

use super::file::{invalid, read_text};
use super::{Permissions, WorktreeConfig};
use crate::model::Refusal;

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ProjectConfig {
    pub permissions: Permissions,
    pub worktree: WorktreeConfig,
    /// A shell command that says whether the files are sound.
    pub check: Option<String>,
    pub check_seconds: Option<u32>,
    #[serde(flatten)]
    pub declarations: super::Declarations,
    /// What was read, since trust is given to a content and not to a path.
    #[serde(skip)]
    pub text: String,
}

impl ProjectConfig {
    pub const FILE: &str = ".agent-tui.toml";

    /// Without the commands and paths that need trust. Rules are sorted out where they are read.
    pub fn distrusted(self) -> Self {
        Self {
            worktree: self.worktree.distrusted(),
            check: None,
            ..self
        }
    }

    pub fn load(dir: &Path) -> Result<Self, Refusal> {
        let path = dir.join(Self::FILE);
        let text = read_text(&path)?;
        let parsed: Self = toml::from_str(&text).map_err(|error| invalid(&path, &error))?;
        Ok(Self { text, ..parsed })
    }
}
