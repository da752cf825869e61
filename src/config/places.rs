use std::path::{Path, PathBuf};

use directories::{BaseDirs, ProjectDirs};

use crate::model::{Refusal, RefusalCode};

/// Where our files live.
#[derive(Clone, Debug)]
pub struct Places {
    pub home: PathBuf,
    pub config_dir: PathBuf,
    pub data_dir: PathBuf,
}

impl Places {
    pub fn of_user() -> Result<Self, Refusal> {
        let (Some(base), Some(ours)) = (BaseDirs::new(), ProjectDirs::from("", "", "agent-tui"))
        else {
            let message = "There is no home directory to keep tasks in. Set HOME.";
            return Err(RefusalCode::InvalidConfiguration.because(message));
        };
        Ok(Self {
            home: base.home_dir().to_owned(),
            config_dir: ours.config_dir().to_owned(),
            data_dir: ours.data_dir().to_owned(),
        })
    }

    pub fn config_file(&self) -> PathBuf {
        self.config_dir.join("config.toml")
    }

    pub fn themes_dir(&self) -> PathBuf {
        self.config_dir.join("themes")
    }

    /// Resolves a leading `~`.
    pub fn expand(&self, path: &Path) -> PathBuf {
        match path.strip_prefix("~") {
            Ok(rest) => self.home.join(rest),
            Err(_) => path.to_owned(),
        }
    }

    /// A path for display, with `~` for the home directory.
    pub fn abbreviate(&self, path: &Path) -> String {
        match path.strip_prefix(&self.home) {
            Ok(rest) if rest.as_os_str().is_empty() => "~".to_owned(),
            Ok(rest) => format!("~/{}", rest.display()),
            Err(_) => path.display().to_string(),
        }
    }
}
