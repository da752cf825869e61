use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{ProjectId, Settings};

/// A directory that tasks have run in.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Project {
    pub id: ProjectId,
    pub name: String,
    pub path: PathBuf,
    pub created: Timestamp,
    pub last_used: Timestamp,
    /// The choices for its latest task, which the next one starts from.
    pub last_agent: Option<String>,
    #[serde(default)]
    pub last_settings: Settings,
}

impl Project {
    /// `path` must be canonical.
    pub fn new(path: PathBuf, now: Timestamp) -> Self {
        Self {
            id: Self::id_of(&path),
            name: Self::default_name(&path),
            path,
            created: now,
            last_used: now,
            last_agent: None,
            last_settings: Settings::default(),
        }
    }

    /// Derived from the path, so a directory cannot get two projects, even from racing processes.
    pub fn id_of(path: &Path) -> ProjectId {
        let id = Uuid::new_v5(&Uuid::NAMESPACE_URL, path.as_os_str().as_encoded_bytes());
        id.to_string().into()
    }

    pub fn default_name(path: &Path) -> String {
        let name = path.file_name().unwrap_or(path.as_os_str());
        name.to_string_lossy().into_owned()
    }
}
