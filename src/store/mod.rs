//! The data directory: TOML records, JSONL logs and locks, all owner-only.
//!
//! Calls here block. A task's log is the truth and its record a summary, kept so that listing
//! reads no log. Only the holder of a task's lock writes either.

mod files;
mod lock;
mod log;
mod record;
mod task_dir;
mod trust;

use std::fs;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

pub use files::StoreError;
pub use lock::Lock;
pub use log::{LogWriter, Reach};
pub use task_dir::TaskDir;
pub use trust::TrustedFile;

use crate::model::{Project, ProjectId, Task, TaskId};
use files::{At, Result};

#[derive(Clone, Debug)]
pub struct Store {
    root: PathBuf,
}

#[derive(Debug, Default)]
pub struct Listing {
    pub tasks: Vec<Task>,
    /// Records that could not be read. They are left as they are.
    pub problems: Vec<String>,
}

/// Whose composer a draft belongs to.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum DraftOf {
    Task(TaskId),
    NewTaskIn(ProjectId),
}

#[derive(Default, Serialize, Deserialize)]
struct Projects {
    #[serde(default)]
    project: Vec<Project>,
}

impl Store {
    pub fn new(root: PathBuf) -> Self {
        Self { root }
    }

    pub fn task(&self, id: &TaskId) -> TaskDir {
        TaskDir::new(self.root.join("tasks").join(id.as_str()))
    }

    pub fn tasks(&self) -> Result<Listing> {
        let dir = self.root.join("tasks");
        let mut listing = Listing::default();
        for entry in files::if_present(fs::read_dir(&dir))
            .at(&dir)?
            .into_iter()
            .flatten()
        {
            match TaskDir::new(entry.at(&dir)?.path()).read_record() {
                Ok(task) => listing.tasks.extend(task),
                Err(problem) => listing.problems.push(problem.to_string()),
            }
        }
        Ok(listing)
    }

    /// Held while a name is chosen or the projects change, so that of two racers one wins.
    pub fn lock_catalogue(&self) -> Result<Lock> {
        files::create_dir(&self.root)?;
        Lock::wait_for(&self.root.join("lock"))
    }

    /// Oldest first.
    pub fn projects(&self) -> Result<Vec<Project>> {
        let projects: Option<Projects> = record::read(&self.root.join("projects.toml"))?;
        Ok(projects.unwrap_or_default().project)
    }

    pub fn save_projects(&self, project: Vec<Project>, _catalogue: &Lock) -> Result<()> {
        record::write(&self.root.join("projects.toml"), &Projects { project })
    }

    pub fn draft(&self, owner: &DraftOf) -> Result<String> {
        let path = self.draft_path(owner);
        let bytes = files::if_present(fs::read(&path)).at(&path)?;
        Ok(String::from_utf8_lossy(&bytes.unwrap_or_default()).into_owned())
    }

    pub fn save_draft(&self, owner: &DraftOf, text: &str) -> Result<()> {
        let path = self.draft_path(owner);
        if text.is_empty() {
            return files::if_present(fs::remove_file(&path))
                .at(&path)
                .map(drop);
        }
        files::create_dir(&self.root.join("drafts"))?;
        files::replace(&path, text.as_bytes())
    }

    fn draft_path(&self, owner: &DraftOf) -> PathBuf {
        self.root.join("drafts").join(match owner {
            DraftOf::Task(id) => format!("{id}.txt"),
            DraftOf::NewTaskIn(project) => format!("new-{project}.txt"),
        })
    }
}
