//! From a runner's settings to the place where one task runs: choosing it, reaching it, leaving it.

use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::Manager;
use super::manager::Shared;
use crate::agent;
use crate::config::{Agent, Mount, Runner};
use crate::model::{
    Identity, Placement, Project, Refusal, RefusalCode, RunnerKind, Stage, Task, TaskId,
};
use crate::runner::{self, Container, Destination, Engine, Image, Invocation, Place, Way};
use crate::store;
use crate::workspace::{self, Remote, Site};

/// Under the home directory over there.
const REMOTE_DIR: &str = ".local/share/agent-tui/remote";
/// A cluster may take its time to find room.
const CREATE_LIMIT: Duration = Duration::from_mins(10);
pub(super) const BUILD_LIMIT: Duration = Duration::from_mins(30);
/// In our data directory, the agents' own directories for each container runner.
const LOGINS: &str = "logins";
const LOGIN_IN_CONTAINER: &str = "/home/login";

/// Who a place is for.
#[derive(Clone, Copy)]
pub(super) struct Tenant<'a> {
    pub id: &'a TaskId,
    pub agent: &'a Agent,
    /// A container's home directory, on this machine.
    pub home: &'a Path,
    pub workspace: Option<&'a Path>,
}

impl Shared {
    /// For a task that is being made in the project at `root`. `None` is this machine. What this
    /// makes over there stays until [`Self::vacate`].
    pub(super) fn choose_place(
        &self,
        id: &TaskId,
        root: &Path,
        agent: &Agent,
        name: &str,
    ) -> Result<Option<Placement>, Refusal> {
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
        let chosen = self
            .candidates(name, runner, id)?
            .into_iter()
            .min_by_key(load);
        let Some(mut placement) = chosen else {
            return Ok(None);
        };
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
            let home = &self.store.task(id).container_home();
            let place = self.reach(
                &placement,
                Tenant {
                    id,
                    agent,
                    home,
                    workspace: None,
                },
            );
            let found = self
                .create_place(&placement)
                .and_then(|()| Remote::found(&place, root, &dir, &agent.program));
            let found = found.inspect_err(|_| drop(self.remove_place(id, &placement)));
            placement.remote = Some(found.map_err(unusable(&placement))?);
        }
        Ok(Some(placement))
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
            let (unlock, home) = (
                r#"chmod -R u+rwX "$1""#,
                self.store.task(id).container_home(),
            );
            Place::HOST.script(unlock, &[&home], &[]).ok();
            return Ok(());
        }
        let site = self.site(id, identity);
        let tidied = (site.place.destination()).map_or(Ok(()), |there| site.remove(&there.own_dir));
        let removed = self.remove_place(id, placement);
        tidied.and(removed).map_err(unusable(placement))
    }

    pub(super) fn create_place(&self, placement: &Placement) -> io::Result<()> {
        let runner = self.runner_of(placement).map_err(io::Error::other)?;
        run_template(&runner.create, placement)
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

    pub(super) fn site(&self, id: &TaskId, identity: &Identity) -> Site {
        let dirs = identity
            .placement
            .as_ref()
            .and_then(|it| it.remote.as_ref());
        Site {
            place: self.place_for(id, identity, &identity.agent),
            remote: dirs.map(|dirs| Remote::new(identity.root(), dirs)),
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
        let (home, workspace) = (&self.store.task(id).container_home(), Some(&*identity.dir));
        match self.config.agents.get(agent) {
            Ok(agent) => self.reach(
                placement,
                Tenant {
                    id,
                    agent,
                    home,
                    workspace,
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
        let passed = passed.filter_map(|name| Some((name.clone(), std::env::var(name).ok()?)));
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
                env.extend(variables.map(|&name| (name.to_owned(), LOGIN_IN_CONTAINER.to_owned())));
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

    fn runner_of(&self, placement: &Placement) -> Result<&Runner, Refusal> {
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

    /// The home directory is the task's. The agent's own is the runner's, so one login serves all.
    fn container(
        &self,
        placement: &Placement,
        runner: &Runner,
        tenant: Tenant,
    ) -> Result<Container, Refusal> {
        let places = &self.config.places;
        let login = (places.data_dir.join(LOGINS))
            .join(&placement.runner)
            .join(&tenant.agent.name);
        let own = [
            (tenant.home.to_owned(), Container::HOME),
            (login, LOGIN_IN_CONTAINER),
        ];
        let (declared, dir) = (runner.mounts(places), tenant.workspace.map(Path::to_owned));
        let mounts = move || {
            let mut mounts = declared.clone().map_err(io::Error::other)?;
            for (source, target) in own.clone() {
                store::create_dir(&source).map_err(io::Error::other)?;
                let target = target.into();
                mounts.push(Mount {
                    source,
                    target,
                    is_read_only: false,
                });
            }
            mounts.extend(dir.as_deref().map_or(Ok(Vec::new()), workspace::mounts)?);
            Ok(mounts)
        };
        let engine = Engine {
            program: placement.target.clone(),
            installation: places.data_dir.clone(),
        };
        let (image, names) = (
            self.image(runner, tenant.agent)?,
            [tenant.id.as_str(), &tenant.agent.name],
        );
        Ok(Container::new(engine, image, runner, names, mounts))
    }

    fn image(&self, runner: &Runner, agent: &Agent) -> Result<Image, Refusal> {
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

fn fill(template: &[String], placement: &Placement) -> Vec<String> {
    let fill = |word: &String| word.replace(Runner::TASK, &placement.target);
    template.iter().map(fill).collect()
}

fn run_template(template: &[String], placement: &Placement) -> io::Result<()> {
    let Some(program) = template.first() else {
        return Ok(());
    };
    let invocation = Invocation::of(&fill(template, placement), Path::new("/"));
    let ran = runner::run_unguarded(&invocation, CREATE_LIMIT);
    ran.map_err(|error| io::Error::other(format!("`{program}` failed: {error}")))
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
