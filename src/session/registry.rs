//! Makes a task, under a name that is unique in its project.

use super::manager::Shared;

use super::scribe::Scribe;
use super::{models, projects, rulebook};
use crate::config::Runners;
use crate::model::{
    Capabilities, EventKind, Identity, Level, ModelInfo, NewTask, Project, ProjectId, Refusal,
    RefusalCode, Stage, Task, TaskId, TuningRange, WorkspaceChoice, name,
};
use crate::store::{Lock, Store};
use crate::{agent, workspace};

/// The names in a project, held still so that of two racers for one, one wins.
pub(super) struct Names {
    taken: Vec<String>,
    pub lock: Lock,
}

impl Names {
    pub fn lock(store: &Store, project: &ProjectId, except: &TaskId) -> Result<Self, Refusal> {
        let lock = store.lock_registry()?;
        let is_rival = |task: &Task| {
            task.identity.project == *project && task.stage != Stage::Archived && task.id != *except
        };
        let rivals = store
            .tasks_with(project.as_str())?
            .tasks
            .into_iter()
            .filter(is_rival);
        Ok(Self {
            taken: rivals.map(|task| task.identity.name).collect(),
            lock,
        })
    }

    pub fn given(&self, name: &str) -> Result<String, Refusal> {
        let name = name::checked(name)?;
        if self.taken.contains(&name) {
            let message =
                format!("This project already has a task named `{name}`. Choose another name.");
            return Err(RefusalCode::AlreadyExists.because(message));
        }
        Ok(name)
    }

    /// `name`, with a number if it needs one.
    pub fn like(&self, name: &str) -> String {
        name::numbered(name, |name| self.taken.iter().any(|taken| taken == name))
    }

    pub fn made_from(&self, prompt: &str) -> String {
        name::from_prompt(prompt, |name| self.taken.iter().any(|taken| taken == name))
    }
}

/// Checks a new task and writes its first event and record. Does nothing if it exists.
pub(super) fn create(shared: &Shared, id: &TaskId, mut new: NewTask) -> Result<(), Refusal> {
    let Shared { store, config, .. } = shared;
    let files = store.task(id);
    if files.read_record()?.is_some() {
        return Ok(());
    }
    let dir = workspace::project_root(&config.places.expand(&new.dir))?;
    let agent = config.agents.get(&new.agent)?;
    let profile = config.profiles.choose(new.settings.profile.as_deref())?;
    new.settings.profile = profile.map(|profile| profile.name.clone());
    let runner = config.profiles.runner(&new.settings)?;
    // A profile's environment may hold what the agent lacks, and is resolved only at launch.
    if runner == Runners::HOST && profile.is_none_or(|profile| profile.env.is_empty()) {
        agent::confirm(agent, dir.clone())
            .map_err(|failure| RefusalCode::AgentUnavailable.because(failure.to_string()))?;
    }
    let capabilities = agent::capabilities(agent);
    shared.check_outfit(agent, &new.settings, &dir)?;
    let rules = rulebook::in_force(&rulebook::read(config, store, &dir)?);
    capabilities.check(new.settings.mode, !rules.deny.is_empty(), &new.agent)?;

    let (listed, model) = (
        models::to_judge_by(store, agent, runner),
        new.settings.model.as_ref().or(agent.model.as_ref()),
    );
    TuningRange {
        agent: &capabilities,
        model: model.and_then(|id| ModelInfo::find(&listed, id)),
    }
    .check(&new.settings)?;

    let (placement, _insurance) = shared.choose_place(id, &dir, agent, runner)?.unzip();
    let mut identity = Identity {
        named: new.name.is_some() || !new.topic.trim().is_empty(),
        name: String::new(),
        project: Project::id_of(&dir),
        placement: placement.map(Box::new),
        dir,
        agent: new.agent.clone(),
        worktree: None,
        away_from: None,
        parent: None,
    };
    let created = establish(shared, id, &mut identity, new, capabilities);
    created.inspect_err(|_| {
        shared.abandon_worktree(id, &identity);
        shared.vacate(id, &identity).ok();
    })
}

/// Gives it its name and its directory, and writes it down.
fn establish(
    shared: &Shared,
    id: &TaskId,
    identity: &mut Identity,
    mut new: NewTask,
    capabilities: Capabilities,
) -> Result<(), Refusal> {
    let Shared { store, config, .. } = shared;
    if let WorkspaceChoice::Existing { dir } = &new.workspace {
        if identity.remote().is_some() {
            let message = "A task on another machine works in a worktree there. Leave out --dir.";
            return Err(RefusalCode::Unsupported.because(message));
        }
        let root = std::mem::replace(&mut identity.dir, workspace::working_dir(dir)?);
        identity.away_from = Some(root).filter(|root| *root != identity.dir);
    }
    // Another machine has no other directory of the project's.
    if identity.remote().is_some() && new.workspace == WorkspaceChoice::Shared {
        new.workspace = WorkspaceChoice::Worktree { base: None };
    }
    if let WorkspaceChoice::Worktree { base } = &new.workspace {
        shared.send_history(id, identity, base.as_deref())?;
    }
    let names = Names::lock(store, &identity.project, id)?;
    identity.name = match &new.name {
        Some(name) => names.given(name)?,
        None => names.made_from(&new.topic),
    };
    if let WorkspaceChoice::Worktree { base } = &new.workspace {
        shared.give_worktree(id, identity, base.as_deref())?;
    }
    let mut settings = new.settings;
    projects::remember(store, &names.lock, identity, &settings)?;
    settings.model = settings
        .model
        .or(config.agents.get(&new.agent)?.model.clone());
    let mut scribe = Scribe::begin(store, id, identity.clone(), settings, capabilities)?;
    if let Some(text) = shared.left_behind(scribe.task()) {
        scribe.note(EventKind::Notice {
            level: Level::Info,
            text,
        })?;
    }
    scribe.finish()
}
