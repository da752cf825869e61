//! A repository's own `.agent-tui.toml`.

use std::path::Path;

use serde::Deserialize;

use super::file::{ensure_not_fail_closed, invalid, read_text};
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
        let refuse = |error| invalid(&path, &error);
        let parsed: Self = toml::from_str(&text).map_err(refuse)?;
        for (key, fault) in parsed.declarations.faults() {
            let raw = toml::from_str(&text).map_err(refuse)?;
            ensure_not_fail_closed(&raw, &key, &path.to_string_lossy(), fault)?;
        }
        Ok(Self { text, ..parsed })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_faulty_hook_is_refused_only_if_it_fails_closed() {
        let dir = tempfile::tempdir().unwrap();
        let loads = [false, true].map(|is_closed| {
            let hook = format!("[[hooks]]\non = 'before_shell'\nmatch.regex = '('\ncommand = ['a']\nfail_closed = {is_closed}");
            std::fs::write(dir.path().join(ProjectConfig::FILE), hook).unwrap();
            ProjectConfig::load(dir.path()).is_ok()
        });
        assert_eq!(loads, [true, false]);
    }
}
