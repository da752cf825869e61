//! What spans tasks: projects, unique names and the default agent.

use std::path::Path;

use jiff::Timestamp;

use crate::agent;
use crate::config::Config;
use crate::model::{
    Event, EventKind, Identity, NewTask, Project, ProjectId, Refusal, RefusalCode, Stage, Task,
    TaskId, name,
};
use crate::store::Store;
use crate::workspace;

/// Checks a new task and writes its first event and record. Does nothing if it exists.
pub(super) fn create(
    store: &Store,
    config: &Config,
    id: &TaskId,
    new: NewTask,
) -> Result<Option<Event>, Refusal> {
    let files = store.task(id);
    if files.read_record()?.is_some() {
        return Ok(None);
    }
    let dir = workspace::project_root(&config.places.expand(&new.dir))?;
    let given_name = new.name.as_deref().map(name::checked).transpose()?;
    let agent = config.agents.get(&new.agent)?;
    agent::locate(agent, dir.clone())
        .map_err(|failure| RefusalCode::AgentUnavailable.because(failure.to_string()))?;

    let capabilities = agent::capabilities(agent);
    capabilities.check(new.settings.mode, &new.agent)?;

    let catalogue = store.lock_catalogue()?;
    let project = Project::id_of(&dir);
    let taken = names_in(store, &project)?;
    if let Some(name) = given_name.as_ref().filter(|name| taken.contains(name)) {
        return Err(RefusalCode::AlreadyExists.because(format!(
            "This project already has a task named `{name}`. Resume it, or choose another name."
        )));
    }
    let now = Timestamp::now();
    let mut projects = store.projects()?;
    let known = projects.iter().position(|known| known.id == project);
    let index = known.unwrap_or_else(|| {
        projects.push(Project::new(dir.clone(), now));
        projects.len() - 1
    });
    projects[index].last_used = now;
    projects[index].last_agent = Some(new.agent.clone());
    store.save_projects(projects, &catalogue)?;

    let identity = Identity {
        named: given_name.is_some() || !new.topic.trim().is_empty(),
        name: given_name
            .unwrap_or_else(|| name::from_prompt(&new.topic, |n| taken.iter().any(|t| t == n))),
        project,
        dir,
        agent: new.agent,
    };
    let mut settings = new.settings;
    settings.model = settings.model.or_else(|| agent.model.clone());
    let event = Event {
        seq: 1,
        at: now,
        task: id.clone(),
        turn: None,
        subagent: None,
        kind: EventKind::Created {
            identity,
            settings,
            capabilities,
        },
    };
    files.create(&event)?;
    Ok(Some(event))
}

/// A free name made from the task's first prompt. It stays reserved until
/// the returned lock is dropped.
pub(super) fn name_from_prompt(
    store: &Store,
    task: &Task,
    prompt: &str,
) -> Result<(String, crate::store::Lock), Refusal> {
    let catalogue = store.lock_catalogue()?;
    let taken = names_in(store, &task.identity.project)?;
    let is_taken = |name: &str| name != task.name() && taken.iter().any(|taken| taken == name);
    Ok((name::from_prompt(prompt, is_taken), catalogue))
}

fn names_in(store: &Store, project: &ProjectId) -> Result<Vec<String>, Refusal> {
    let tasks = store.tasks()?.tasks.into_iter();
    let neighbours =
        tasks.filter(|task| task.identity.project == *project && task.stage != Stage::Archived);
    Ok(neighbours.map(|task| task.identity.name).collect())
}

/// The configured agent, else the one last used (here, or anywhere), else the first installed.
pub(super) fn default_agent(store: &Store, config: &Config, root: &Path) -> String {
    if let Some(configured) = &config.default_agent {
        return configured.clone();
    }
    // An unreadable list of projects is reported when a task is created.
    let mut projects = store.projects().unwrap_or_default();
    projects.sort_by_key(|project| std::cmp::Reverse((project.path == root, project.last_used)));
    let used = projects
        .iter()
        .filter_map(|project| project.last_agent.as_deref());
    let used = used.filter_map(|name| config.agents.get(name).ok());
    let mut candidates = used.chain(config.agents.usable());
    let installed = candidates.find(|agent| agent::locate(agent, root.to_owned()).is_ok());
    let chosen = installed.or_else(|| config.agents.usable().next());
    chosen.map(|agent| agent.name.clone()).unwrap_or_default()
}
