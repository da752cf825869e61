//! Gives a new task its place on a runner, and takes that away again with the task.

use std::hash::{BuildHasher, RandomState};
use std::io;
use std::path::Path;
use std::time::Duration;

use super::destinations::{Tenant, fill};
use super::manager::Shared;
use crate::agent;
use crate::config::{Agent, Runner};
use crate::model::{Identity, Placement, Project, Refusal, RefusalCode, RunnerKind, Stage, TaskId};
use crate::runner::{self, Engine, Insurance, Invocation, Place};
use crate::workspace::{self, Outpost};

/// Under the home directory over there.
const REMOTE_DIR: &str = ".local/share/agent-tui/remote";
/// A cluster may take its time to find room.
const CREATE_LIMIT: Duration = Duration::from_mins(10);
pub(super) const BUILD_LIMIT: Duration = Duration::from_mins(30);
impl Shared {
    /// For a task that is being made in the project at `root`. `None` is this machine. What this
    /// makes over there stays until [`Self::vacate`], and is insured until the task is on record.
    pub(super) fn choose_place(
        &self,
        id: &TaskId,
        root: &Path,
        agent: &Agent,
        name: &str,
    ) -> Result<Option<(Placement, Option<Insurance>)>, Refusal> {
        let Some(runner) = self.config.runners.get(name)? else {
            return Ok(None);
        };
        self.check_fit(runner, agent)?;
        if !workspace::is_repository(root) {
            let message = format!(
                "A runner needs git, and {} is no repository.",
                root.display()
            );
            return Err(RefusalCode::InvalidInput.because(message));
        }
        let active = self.store.tasks()?.tasks.into_iter();
        let active = active.filter(|task| task.stage == Stage::Active);
        let taken: Vec<_> = active.filter_map(|task| task.identity.placement).collect();
        let load = |it: &Placement| {
            taken
                .iter()
                .filter(|other| other.target == it.target)
                .count()
        };
        // Tasks that are made at once all see the same loads, so chance settles a tie.
        let chosen = self
            .candidates(name, runner, id)?
            .into_iter()
            .min_by_key(|it| (load(it), RandomState::new().hash_one(&it.target)));
        let Some(mut placement) = chosen else {
            return Ok(None);
        };
        let mut insurance = None;
        if runner.kind != RunnerKind::Container {
            let project = format!(
                "{}-{:.8}",
                Project::default_name(root),
                Project::id_of(root).as_str()
            );
            let dir = runner
                .dir
                .as_deref()
                .unwrap_or(REMOTE_DIR.as_ref())
                .join(project);
            let state = &self.store.task(id).container_state();
            let place = self.reach(
                &placement,
                Tenant {
                    id,
                    agent,
                    state,
                    identity: None,
                },
            );
            let found = self.create_place(&placement).and_then(|made| {
                insurance = made;
                Outpost::found(&place, root, &dir, &agent.program)
            });
            let found = found.inspect_err(|_| drop(self.remove_place(id, &placement)));
            placement.remote = Some(found.map_err(unusable(&placement))?);
        }
        Ok(Some((placement, insurance)))
    }

    /// As far as can be told without going there.
    pub(super) fn check_agent(
        &self,
        agent: &Agent,
        dir: &Path,
        placement: Option<&Placement>,
    ) -> Result<(), Refusal> {
        match placement {
            Some(placement) => self.check_fit(self.runner_of(placement)?, agent),
            None => agent::check(agent, dir.to_owned())
                .map_err(|failure| RefusalCode::AgentUnavailable.because(failure.to_string())),
        }
    }

    /// Whether the agent can be run there at all.
    pub(super) fn check_fit(&self, runner: &Runner, agent: &Agent) -> Result<(), Refusal> {
        if !agent::has_process(agent) {
            return Err(RefusalCode::Unsupported.because(format!(
                "{} is part of agent-tui, which is not installed on a runner. Choose another agent.", agent.title())));
        }
        match runner.kind {
            RunnerKind::Container => self.image(runner, agent).map(drop),
            RunnerKind::Ssh | RunnerKind::Command => Ok(()),
        }
    }

    /// Each that the runner offers. There is at least one.
    pub(super) fn candidates(
        &self,
        name: &str,
        runner: &Runner,
        id: &TaskId,
    ) -> Result<Vec<Placement>, Refusal> {
        let targets = match runner.kind {
            RunnerKind::Container => {
                let engine = Engine::find(runner, &self.config.places.data_dir);
                vec![engine.map_err(unusable(name))?.program]
            }
            RunnerKind::Ssh => runner.hosts().cloned().collect(),
            RunnerKind::Command if runner.is_per_task() => {
                vec![format!("agent-tui-{:.8}", id.as_str())]
            }
            RunnerKind::Command => vec![String::new()],
        };
        let placement = |target| Placement {
            runner: name.to_owned(),
            kind: runner.kind,
            target,
            remote: None,
        };
        Ok(targets.into_iter().map(placement).collect())
    }

    /// Removes what a task has on another machine beside its worktree, and then the place itself
    /// unless another task has it too.
    pub(super) fn vacate(&self, id: &TaskId, identity: &Identity) -> Result<(), Refusal> {
        let Some(placement) = &identity.placement else {
            return Ok(());
        };
        if placement.kind == RunnerKind::Container {
            // It goes with the task's files, and some tools leave their caches read-only.
            let (unlock, state) = (
                r#"chmod -R u+rwX "$1""#,
                self.store.task(id).container_state(),
            );
            Place::HOST.script(unlock, &[&state], &[]).ok();
            return Ok(());
        }
        let site = self.site(id, identity);
        let tidied = (site.place.destination()).map_or(Ok(()), |there| site.remove(&there.own_dir));
        let removed = self.remove_place(id, placement);
        tidied.and(removed).map_err(unusable(placement))
    }

    pub(super) fn create_place(&self, placement: &Placement) -> io::Result<Option<Insurance>> {
        let runner = self.runner_of(placement).map_err(io::Error::other)?;
        // One that tasks have in common may be in use by the time that we are killed.
        if runner.create.is_empty() || !runner.is_per_task() {
            return run_template(&runner.create, placement).map(|()| None);
        }
        let [create, remove] = [&runner.create, &runner.remove].map(|it| fill(it, placement));
        let made = Insurance::make(&create, &remove, CREATE_LIMIT);
        made.map(Some).map_err(failed(&create[0]))
    }

    pub(super) fn remove_place(&self, id: &TaskId, placement: &Placement) -> io::Result<()> {
        let runner = self.runner_of(placement).map_err(io::Error::other)?;
        let tasks = self.store.tasks().map_err(io::Error::other)?.tasks;
        let others = tasks.iter().filter(|task| task.id != *id);
        let mut taken = others.filter_map(|task| task.identity.remote());
        match taken.any(|it| it.runner == placement.runner && it.target == placement.target) {
            true => Ok(()),
            false => run_template(&runner.remove, placement),
        }
    }
}

fn run_template(template: &[String], placement: &Placement) -> io::Result<()> {
    let Some(program) = template.first() else {
        return Ok(());
    };
    let invocation = Invocation::of(&fill(template, placement), Path::new("/"));
    let ran = runner::run_unguarded(&invocation, CREATE_LIMIT);
    ran.map_err(failed(program))
}

fn failed(program: &str) -> impl FnOnce(io::Error) -> io::Error {
    move |error| io::Error::other(format!("`{program}` failed: {error}"))
}

pub(super) fn unusable(runner: impl ToString) -> impl FnOnce(io::Error) -> Refusal {
    move |error| {
        let runner = runner.to_string();
        let cause = error
            .to_string()
            .replace(&format!("cannot reach {runner}: "), "");
        RefusalCode::AgentUnavailable
            .because(format!("The runner {runner} cannot be used: {cause}."))
    }
}
