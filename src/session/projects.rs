//! The directories that tasks have run in, and the choices that a new task there starts from.

use std::path::Path;

use jiff::Timestamp;

use super::manager::Manager;
use crate::config::Config;
use crate::model::{
    FailureCode, Identity, Outcome, Progress, Project, ProjectId, Refusal, Settings, Task, name,
};
use crate::store::{Lock, Store};
use crate::{agent, workspace};

/// A project as it is now.
#[derive(Clone, Debug, PartialEq, serde::Serialize)]
pub struct ProjectStatus {
    #[serde(flatten)]
    pub project: Project,
    pub branch: Option<String>,
    /// A worktree needs one.
    #[serde(skip)]
    pub has_commit: bool,
    pub is_missing: bool,
}

impl Manager {
    /// Oldest first.
    pub fn projects(&self) -> Result<Vec<ProjectStatus>, Refusal> {
        let status = |project: Project| ProjectStatus {
            branch: workspace::branch(&project.path),
            has_commit: workspace::has_commit(&project.path),
            is_missing: !project.path.is_dir(),
            project,
        };
        Ok(self
            .shared
            .store
            .projects()?
            .into_iter()
            .map(status)
            .collect())
    }

    /// A blank name restores the directory's.
    pub fn rename_project(&self, id: &ProjectId, name: &str) -> Result<(), Refusal> {
        let name = (!name.trim().is_empty())
            .then(|| name::checked(name))
            .transpose()?;
        change(&self.shared.store, |projects| {
            if let Some(project) = projects.iter_mut().find(|project| project.id == *id) {
                project.name = name.unwrap_or_else(|| Project::default_name(&project.path));
            }
        })
    }

    /// Its directory is left alone.
    pub fn forget_project(&self, id: &ProjectId) -> Result<(), Refusal> {
        change(&self.shared.store, |projects| {
            projects.retain(|project| project.id != *id)
        })
    }
}

/// Puts the project of each of `tasks` on record, should it have been lost.
pub(super) fn adopt(store: &Store, tasks: &[Task]) -> Result<(), Refusal> {
    let is_in = |projects: &[Project], task: &Task| {
        projects.iter().any(|it| it.id == task.identity.project)
    };
    let known = store.projects()?;
    if tasks.iter().all(|task| is_in(&known, task)) {
        return Ok(());
    }
    change(store, |projects| {
        for task in tasks {
            if !is_in(projects, task) {
                projects.push(Project {
                    id: task.identity.project.clone(),
                    ..Project::new(task.identity.root().to_owned(), task.created)
                });
            }
        }
    })
}

/// After a first turn. A mistyped model or effort must not fail every task that follows too.
pub(super) fn forget_refused_model(store: &Store, task: &Task) -> Result<(), Refusal> {
    let Progress::Finished(Outcome::Failed { failure }) = &task.progress else {
        return Ok(());
    };
    if !matches!(
        failure.code,
        FailureCode::Rejected | FailureCode::AgentError
    ) {
        return Ok(());
    }
    change(store, |projects| {
        for project in projects
            .iter_mut()
            .filter(|it| it.id == task.identity.project)
        {
            let (last, tried) = (&mut project.last_settings, &task.settings);
            last.model.take_if(|it| tried.model.as_ref() == Some(it));
            last.effort.take_if(|it| tried.effort.as_ref() == Some(it));
        }
    })
}

pub(super) fn remember(
    store: &Store,
    registry: &Lock,
    task: &Identity,
    settings: &Settings,
) -> Result<(), Refusal> {
    let now = Timestamp::now();
    let mut projects = store.projects()?;
    let project = match projects.iter().position(|known| known.id == task.project) {
        Some(index) => &mut projects[index],
        None => projects.push_mut(Project::new(task.root().to_owned(), now)),
    };
    project.last_used = now;
    project.last_agent = Some(task.agent.clone());
    project.last_settings = Settings {
        mode: settings.mode.inherited(),
        overrides: Box::default(),
        // It costs more, so it is chosen each time.
        fast: false,
        ..settings.clone()
    };
    Ok(store.save_projects(projects, registry)?)
}

/// The configured agent, else the one last used (here, or anywhere), else the first installed;
/// and the settings that it last had here.
pub(super) fn defaults(store: &Store, config: &Config, root: &Path) -> (String, Settings) {
    // An unreadable list of projects is reported when a task is created.
    let mut projects = store.projects().unwrap_or_default();
    projects.sort_by_key(|project| std::cmp::Reverse((project.path == root, project.last_used)));
    let agent = config.default_agent.clone().unwrap_or_else(|| {
        let used = projects
            .iter()
            .filter_map(|project| config.agents.get(project.last_agent.as_ref()?).ok());
        let mut candidates = used.chain(config.agents.usable());
        let installed = candidates.find(|agent| agent::check(agent, root.to_owned()).is_ok());
        let chosen = installed.or_else(|| config.agents.last_resort());
        chosen.map(|agent| agent.name.clone()).unwrap_or_default()
    });
    let is_ours =
        |project: &Project| project.path == root && project.last_agent.as_ref() == Some(&agent);
    let settings = projects
        .into_iter()
        .find(is_ours)
        .map(|project| project.last_settings);
    (agent, settings.unwrap_or_default())
}

fn change(store: &Store, change: impl FnOnce(&mut Vec<Project>)) -> Result<(), Refusal> {
    let lock = store.lock_registry()?;
    let mut projects = store.projects()?;
    change(&mut projects);
    Ok(store.save_projects(projects, &lock)?)
}
