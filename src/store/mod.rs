//! The data directory: TOML records, JSONL logs and locks, all owner-only.
//!
//! Calls here block. A task's log is the truth and its record a summary, kept so that listing
//! reads no log. Only the holder of a task's lock writes either.

mod files;
mod history;
mod index;
mod journal;
mod lock;
mod log;
mod record;
mod service_dir;
mod task_dir;
mod trust;
mod watch;

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

pub use files::{StoreError, create_dir, replace};
pub use history::Sent;
pub use index::Listing;
pub use journal::Journal;
pub use lock::Lock;
pub use log::{LogWriter, Reach};
pub use service_dir::{ServiceDir, read_output};
pub use task_dir::TaskDir;
pub use trust::TrustedFile;
pub use watch::{Watch, watch_file};

use crate::model::{ModelInfo, Project, ProjectId, Task, TaskId};
use files::{At, Result};

/// A message takes its own copy, so a pasted image need only outlast its draft.
const PASTED_KEPT: std::time::Duration = std::time::Duration::from_hours(30 * 24);

#[derive(Clone, Debug)]
pub struct Store {
    root: PathBuf,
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

#[derive(Default, Serialize, Deserialize)]
struct Models {
    #[serde(default)]
    agent: BTreeMap<String, Catalogue>,
}

#[derive(Serialize, Deserialize)]
struct Catalogue {
    checked: Timestamp,
    model: Vec<ModelInfo>,
}

impl Store {
    pub fn new(root: PathBuf) -> Self {
        Self { root }
    }

    pub fn task(&self, id: &TaskId) -> TaskDir {
        TaskDir::new(self.root.join("tasks").join(id.as_str()))
    }

    /// Held while a name is chosen or the projects change, so that of two racers one wins.
    pub fn lock_registry(&self) -> Result<Lock> {
        files::create_dir(&self.root)?;
        Lock::wait_for(&self.root.join("lock"))
    }

    /// Oldest first.
    pub fn projects(&self) -> Result<Vec<Project>> {
        let projects: Option<Projects> = record::read(&self.root.join("projects.toml"))?;
        Ok(projects.unwrap_or_default().project)
    }

    pub fn save_projects(&self, project: Vec<Project>, _registry: &Lock) -> Result<()> {
        record::write(&self.root.join("projects.toml"), &Projects { project })
    }

    /// An agent's models, and when they were last checked.
    pub fn models(&self, agent: &str) -> Result<Option<(Timestamp, Vec<ModelInfo>)>> {
        let models: Option<Models> = record::read(&self.root.join("models.toml"))?;
        let catalogue = models.and_then(|mut models| models.agent.remove(agent));
        Ok(catalogue.map(|catalogue| (catalogue.checked, catalogue.model)))
    }

    pub fn save_models(&self, agent: &str, model: &[ModelInfo]) -> Result<()> {
        let (_registry, path) = (self.lock_registry()?, self.root.join("models.toml"));
        let mut models: Models = record::read(&path)?.unwrap_or_default();
        let catalogue = Catalogue {
            checked: Timestamp::now(),
            model: model.to_vec(),
        };
        models.agent.insert(agent.to_owned(), catalogue);
        record::write(&path, &models)
    }

    /// Leaves one line in `deleted.jsonl`.
    pub fn delete(&self, task: &Task, _held: &Lock) -> Result<()> {
        self.task(&task.id).remove()?;
        self.remove_from_index(&task.id)?;
        self.save_draft(&DraftOf::Task(task.id.clone()), "")?;
        self.remove_from_history(&task.id)?;
        let path = self.root.join("deleted.jsonl");
        let line = serde_json::json!({"id": task.id, "name": task.name(), "at": Timestamp::now()});
        files::open_to_append(&path)?
            .write_all(format!("{line}\n").as_bytes())
            .at(&path)
    }

    pub fn save_pasted_image(&self, png: &[u8]) -> Result<PathBuf> {
        let dir = self.root.join("pasted");
        for entry in fs::read_dir(&dir).into_iter().flatten().flatten() {
            let modified = entry.metadata().and_then(|metadata| metadata.modified());
            if modified.is_ok_and(|time| time.elapsed().is_ok_and(|age| age > PASTED_KEPT)) {
                fs::remove_file(entry.path()).at(&entry.path())?;
            }
        }
        files::save_anew(&dir, "png", png)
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

    /// The task that a window was on when its terminal went away.
    pub fn save_place(&self, project: &ProjectId, task: &TaskId) -> Result<()> {
        files::replace(&self.place_path(project), task.as_str().as_bytes())
    }

    pub fn take_place(&self, project: &ProjectId) -> Option<TaskId> {
        let path = self.place_path(project);
        let task = fs::read_to_string(&path).ok()?;
        fs::remove_file(path).ok().map(|()| task.into())
    }

    fn place_path(&self, project: &ProjectId) -> PathBuf {
        self.root.join("drafts").join(format!("place-{project}"))
    }

    fn draft_path(&self, owner: &DraftOf) -> PathBuf {
        self.root.join("drafts").join(match owner {
            DraftOf::Task(id) => format!("{id}.txt"),
            DraftOf::NewTaskIn(project) => format!("new-{project}.txt"),
        })
    }
}
