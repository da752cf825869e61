//! A task's worktree from its making to its removal, by the settings of the user and the project.

use std::path::{Path, PathBuf};

use super::manager::Shared;
use super::trust;
use crate::config::{ProjectConfig, WorktreeConfig};
use crate::model::{Identity, Project, Refusal, RefusalCode, Task, TaskId};
use crate::workspace::{NewWorktree, Outpost, Workspace};

const BRANCH: &str = "agent-tui/{name}";
/// In our data directory, the repositories that containers commit to.
const OUTPOSTS: &str = "repositories";

impl Shared {
    /// The project's file, as far as it is trusted.
    pub(super) fn project_config(&self, root: &Path) -> Result<ProjectConfig, Refusal> {
        let config = ProjectConfig::load(root)?;
        let (file, text) = (ProjectConfig::FILE, config.text.as_bytes());
        Ok(match trust::is_trusted(&self.store, root, file, text) {
            true => config,
            false => config.distrusted(),
        })
    }

    pub(super) fn worktree_config(&self, root: &Path) -> Result<WorktreeConfig, Refusal> {
        let project = self.project_config(root)?.worktree;
        let mut config = project.or(self.config.worktree.clone());
        for path in config.dir.iter_mut().chain(&mut config.template) {
            *path = root.join(self.config.places.expand(path));
        }
        Ok(config)
    }

    /// Moves a task that is being made from the project's directory to a worktree of its own.
    pub(super) fn give_worktree(
        &self,
        id: &TaskId,
        identity: &mut Identity,
        base: Option<&str>,
    ) -> Result<(), Refusal> {
        let root = identity.root().to_owned();
        let config = self.worktree_config(&root)?;
        let name = Some(slug(&identity.name)).filter(|name| identity.named && !name.is_empty());
        let name = name.unwrap_or_else(|| format!("{:.8}", id.as_str()));
        let usual = || -> PathBuf { self.config.places.data_dir.join("worktrees") };
        let parent = (config.dir).unwrap_or_else(|| usual().join(Project::default_name(&root)));
        let dirs = identity.remote().and_then(|it| it.remote.as_ref());
        let parent = dirs.map_or(parent, |dirs| dirs.project.join("worktrees"));
        let mut project = Workspace {
            dir: root,
            ..self.workspace_of(id, identity)
        };
        // Not among the task's files, as a fork may go on in the worktree after it.
        let repository = self.config.places.data_dir.join(OUTPOSTS).join(id.as_str());
        if identity.placement.is_some() && identity.remote().is_none() {
            project.site.outpost = Some(Outpost::new(&project.dir, repository.clone()));
        }
        let added = project.add_worktree(&NewWorktree {
            base: base.or(config.base.as_deref()).unwrap_or("HEAD"),
            branch: &(config.branch.as_deref().unwrap_or(BRANCH)).replace("{name}", &name),
            dir: &parent.join(&name),
        });
        let (dir, worktree) = added.inspect_err(|_| drop(std::fs::remove_dir_all(repository)))?;
        (identity.dir, identity.worktree) = (dir, Some(worktree));
        Ok(())
    }

    /// For a worktree on another machine. It may take long, so it comes before the names are locked.
    pub(super) fn send_history(
        &self,
        id: &TaskId,
        identity: &Identity,
        base: Option<&str>,
    ) -> Result<(), Refusal> {
        let config = self.worktree_config(identity.root())?;
        self.workspace_of(id, identity)
            .send_base(base.or(config.base.as_deref()).unwrap_or("HEAD"))
    }

    /// For a task that could not be made after all.
    pub(super) fn abandon_worktree(&self, id: &TaskId, identity: &Identity) {
        if let Some(worktree) = &identity.worktree {
            self.workspace_of(id, identity)
                .remove_worktree(worktree)
                .ok();
        }
    }

    /// What to say of a new worktree whose project has changes that it lacks.
    pub(super) fn left_behind(&self, task: &Task) -> Option<String> {
        let root = &task.identity.worktree.as_ref()?.root;
        let has_changes = self.project(root).has_uncommitted_changes().ok()?;
        let root = self.config.places.abbreviate(root);
        has_changes.then(|| format!("The uncommitted changes in {root} are not in this worktree."))
    }

    /// Refuses if deleting the task would lose work, or if that cannot be found out.
    pub(super) fn ensure_nothing_is_lost(&self, task: &Task) -> Result<(), Refusal> {
        let Some(worktree) = &task.identity.worktree else {
            return Ok(());
        };
        if self.is_shared(task)? {
            return Ok(());
        }
        let fault = match self.workspace(task).unsaved_work(task, worktree) {
            Ok(None) => return Ok(()),
            Ok(Some(work)) => format!("has {work}"),
            Err(refusal) => format!("may have work that exists nowhere else ({refusal})"),
        };
        let name = task.name();
        Err(RefusalCode::UnsavedWork.because(format!(
            "Nothing was deleted: `{name}` {fault}. Land it, or lose it with `agent-tui rm --force`."
        )))
    }

    /// One that another task works in stays.
    pub(super) fn remove_worktree(&self, task: &Task) -> Result<(), Refusal> {
        match &task.identity.worktree {
            Some(worktree) if !self.is_shared(task)? => {
                self.workspace(task).remove_worktree(worktree)
            }
            _ => Ok(()),
        }
    }

    fn is_shared(&self, task: &Task) -> Result<bool, Refusal> {
        Ok(!self.neighbours(task)?.is_empty())
    }

    /// The other tasks that work in the same directory.
    pub(super) fn neighbours(&self, task: &Task) -> Result<Vec<Task>, Refusal> {
        let mut tasks = self
            .store
            .tasks_with(&task.identity.dir.to_string_lossy())?
            .tasks;
        tasks.retain(|other| other.id != task.id && other.identity.shares_dir_with(&task.identity));
        Ok(tasks)
    }
}

/// Fit for a branch and for a directory.
fn slug(name: &str) -> String {
    let words = name.split(|c: char| !c.is_alphanumeric() && c != '_');
    let slug = words
        .filter(|word| !word.is_empty())
        .collect::<Vec<_>>()
        .join("-");
    slug[..slug.floor_char_boundary(100)].to_owned()
}
