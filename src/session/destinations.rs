//! From a task's placement and its runner's settings to the [`Place`] where its processes run.

use std::path::{Path, PathBuf};

use super::Manager;
use super::manager::Shared;
use super::mounts::{AGENTS_HOME, LOGINS, Mounts};
use crate::agent;
use crate::config::{Agent, Runner};
use crate::model::{Identity, Placement, Refusal, RefusalCode, RunnerKind, Task, TaskId};
use crate::runner::{Container, Destination, Engine, Image, Place, Way};

use crate::workspace::{Outpost, Site};

/// Who a place is for.
#[derive(Clone, Copy)]
pub(super) struct Tenant<'a> {
    pub id: &'a TaskId,
    pub agent: &'a Agent,
    /// On this machine, for what outlasts a container.
    pub state: &'a Path,
    /// `None` for a visit with no task.
    pub identity: Option<&'a Identity>,
}

impl Shared {
    pub(super) fn site(&self, id: &TaskId, identity: &Identity) -> Site {
        Site {
            place: self.place_for(id, identity, &identity.agent),
            is_remote: identity.remote().is_some(),
            outpost: Outpost::of(identity),
        }
    }

    /// Where the task's processes run. Nothing is started or looked at until it is used.
    pub(super) fn place(&self, task: &Task) -> Place {
        self.place_for(&task.id, &task.identity, &task.identity.agent)
    }

    /// Another agent than the task's own may need another image.
    pub(super) fn place_for(&self, id: &TaskId, identity: &Identity, agent: &str) -> Place {
        let Some(placement) = &identity.placement else {
            return Place::HOST;
        };
        let state = &self.store.task(id).container_state();
        match self.config.agents.get(agent) {
            Ok(agent) => self.reach(
                placement,
                Tenant {
                    id,
                    agent,
                    state,
                    identity: Some(identity),
                },
            ),
            Err(refusal) => closed(placement, refusal).into(),
        }
    }

    /// A runner that has been removed or changed gives a place where nothing runs, never the host.
    pub(super) fn reach(&self, placement: &Placement, tenant: Tenant) -> Place {
        let destination = self.destination(placement, tenant);
        destination
            .unwrap_or_else(|refusal| closed(placement, refusal))
            .into()
    }

    fn destination(&self, placement: &Placement, tenant: Tenant) -> Result<Destination, Refusal> {
        let runner = self.runner_of(placement)?;
        let passed = runner.pass_env.iter();
        let value = |name| agent::secrets::to_pass_on(name, &Default::default());
        let passed = passed.filter_map(|name| Some((name.clone(), value(name)?)));
        let mut env = Vec::new();
        let (mut home, mut own_dir) = match &placement.remote {
            Some(dirs) => (
                dirs.home.clone(),
                dirs.project.join("tasks").join(tenant.id.as_str()),
            ),
            None => (
                PathBuf::new(),
                Path::new("/tmp").join(format!("agent-tui-{}", tenant.id)),
            ),
        };
        let way = match runner.kind {
            RunnerKind::Ssh => Way::Ssh {
                host: placement.target.clone(),
                options: runner.args.clone(),
            },
            RunnerKind::Command => Way::Template(fill(&runner.command, placement)),
            RunnerKind::Container => {
                home = Container::HOME.into();
                own_dir = home.join(".agent-tui");
                let variables = agent::home_variables(tenant.agent).iter();
                env.extend(variables.map(|&name| (name.to_owned(), AGENTS_HOME.to_owned())));
                Way::Container(Box::new(self.container(placement, runner, tenant)?))
            }
        };
        Ok(Destination {
            runner: placement.runner.clone(),
            title: placement.to_string(),
            way,
            env: env
                .into_iter()
                .chain(passed)
                .chain(runner.env.clone())
                .collect(),
            home,
            own_dir,
            is_sandbox: !runner.keeps_agent_sandbox(),
        })
    }

    pub(super) fn runner_of(&self, placement: &Placement) -> Result<&Runner, Refusal> {
        let (name, runner) = (
            &placement.runner,
            self.config.runners.get(&placement.runner)?,
        );
        runner
            .filter(|it| it.kind == placement.kind)
            .ok_or_else(|| {
                let message =
                    format!("[runners.{name}] is of another `kind` than when this task was made.");
                RefusalCode::InvalidConfiguration.because(message)
            })
    }

    fn container(
        &self,
        placement: &Placement,
        runner: &Runner,
        tenant: Tenant,
    ) -> Result<Container, Refusal> {
        let places = &self.config.places;
        let mounts = Mounts::new(places, placement, runner, tenant);
        let engine = Engine {
            program: placement.target.clone(),
            installation: places.data_dir.clone(),
        };
        let (image, names) = (
            self.image(runner, tenant.agent)?,
            [tenant.id.as_str(), &tenant.agent.name],
        );
        Ok(Container::new(engine, image, runner, names, move || {
            mounts.prepare()
        }))
    }

    pub(super) fn image(&self, runner: &Runner, agent: &Agent) -> Result<Image, Refusal> {
        let places = &self.config.places;
        let (dockerfile, context) = match (&runner.image, &runner.dockerfile) {
            (Some(name), _) => return Ok(Image::Named(name.clone())),
            (None, None) => (agent.dockerfile()?, None),
            (None, Some(path)) => {
                let path = places.config_dir.join(places.expand(path));
                let text = std::fs::read_to_string(&path).map_err(|error| {
                    let message =
                        format!("Cannot read the Dockerfile {}: {error}.", path.display());
                    RefusalCode::InvalidConfiguration.because(message)
                })?;
                (text, path.parent().map(Path::to_owned))
            }
        };
        Ok(Image::Built {
            dockerfile,
            context,
        })
    }
}

impl Manager {
    pub fn place(&self, task: &Task) -> Place {
        self.shared.place(task)
    }

    /// In the background. It costs nothing for a user who has never started a container.
    pub fn sweep_containers(&self) {
        let shared = self.shared.clone();
        if !shared.config.places.data_dir.join(LOGINS).exists() {
            return;
        }
        std::thread::spawn(move || {
            let (runners, dir) = (&shared.config.runners, &shared.config.places.data_dir);
            let all = runners
                .names()
                .into_iter()
                .filter_map(|name| runners.get(name).ok()?);
            let containers = all.filter(|runner| runner.kind == RunnerKind::Container);
            let mut engines: Vec<_> = containers
                .flat_map(|it| Engine::candidates(it, dir))
                .collect();
            engines.sort_by(|a, b| a.program.cmp(&b.program));
            engines.dedup_by(|a, b| a.program == b.program);
            // An engine that is not there has nothing to remove.
            engines.iter().for_each(|engine| drop(engine.sweep()));
        });
    }
}

fn closed(placement: &Placement, reason: Refusal) -> Destination {
    Destination {
        runner: placement.runner.clone(),
        title: placement.to_string(),
        way: Way::Closed(reason.message.trim_end_matches('.').to_owned()),
        env: Default::default(),
        home: PathBuf::new(),
        own_dir: PathBuf::new(),
        is_sandbox: false,
    }
}

pub(super) fn fill(template: &[String], placement: &Placement) -> Vec<String> {
    let fill = |word: &String| word.replace(Runner::TASK, &placement.target);
    template.iter().map(fill).collect()
}
