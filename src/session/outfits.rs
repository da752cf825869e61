//! Gathers what a task is given, from the files as they are now.

use std::path::Path;

use tokio::task::block_in_place;

use super::Manager;
use super::manager::Shared;
use super::trust;
use crate::agent::{Inspection, Launch, Outfit, Report};
use crate::config::{Agent, Conduct, Config, HomePer, ProjectConfig, ProjectLayer};
use crate::model::{Refusal, RefusalCode, Settings, Supply, Task};

/// Where a task works, and the project whose settings it follows. They differ in a worktree.
#[derive(Clone, Copy)]
pub(super) struct Ground<'a> {
    pub dir: &'a Path,
    pub root: &'a Path,
}

impl<'a> Ground<'a> {
    pub fn at(root: &'a Path) -> Self {
        Self { dir: root, root }
    }

    fn of(task: &'a Task) -> Self {
        Self {
            dir: task.identity.local_dir(),
            root: task.identity.root(),
        }
    }
}

impl Shared {
    /// Like rules, a profile's limits hold from the next request after an edit.
    pub(super) fn conduct(&self, settings: &Settings) -> Result<Conduct, Refusal> {
        if settings.profile.is_none() {
            return Ok(Conduct::default().under(&settings.overrides));
        }
        let config = Config::load(self.config.places.clone())?;
        Ok(config
            .profiles
            .of(settings)?
            .map(|it| it.conduct.clone())
            .unwrap_or_default()
            .under(&settings.overrides))
    }

    /// No other task can then go on from its conversation.
    pub(super) fn gives_own_home(&self, settings: &Settings) -> bool {
        matches!(self.config.profiles.of(settings), Ok(Some(it)) if it.home_per == HomePer::Task)
    }

    /// Whether a task could start here with all that it asks for.
    pub(super) fn check_outfit(
        &self,
        agent: &Agent,
        settings: &Settings,
        root: &Path,
    ) -> Result<(), Refusal> {
        if settings.profile.is_none() && settings.overrides.is_empty() {
            return Ok(());
        }
        let outfit = self.outfit(agent, settings, Ground::at(root), true)?;
        let can = crate::agent::capabilities(agent);
        outfit
            .profile
            .conduct
            .check(&can, settings.mode, &agent.name)?;
        outfit.check()
    }

    pub(super) fn outfit_of(&self, task: &Task, is_trusted: bool) -> Result<Outfit, Refusal> {
        let agent = self.config.agents.get(&task.identity.agent)?;
        let outfit = self.outfit(agent, &task.settings, Ground::of(task), is_trusted)?;
        Ok(outfit.at(&self.place(task)))
    }

    /// Whatever is shown a task's work goes through its profile's account and gateway.
    pub(super) async fn sign_in(&self, task: &Task, launch: Launch) -> Result<Launch, Refusal> {
        if task.settings.profile.is_none() {
            return Ok(launch);
        }
        let outfit = block_in_place(|| {
            self.outfit(
                &launch.agent,
                &task.settings,
                Ground::of(task),
                launch.trusted,
            )
        })?;
        let state_dir = self.store.task(&task.id).agent_state();
        let signed_in = outfit.sign_in(launch, &state_dir).await;
        signed_in.map_err(|failure| RefusalCode::AgentUnavailable.because(failure.message))
    }

    pub(super) fn outfit(
        &self,
        agent: &Agent,
        settings: &Settings,
        ground: Ground,
        is_trusted: bool,
    ) -> Result<Outfit, Refusal> {
        let config = Config::load(self.config.places.clone())?;
        let project = ProjectConfig::load(ground.root)?;
        let layer = ProjectLayer {
            dir: ground.dir,
            root: ground.root,
            declarations: &project.declarations,
            is_trusted: trust::is_trusted(
                &self.store,
                ground.root,
                ProjectConfig::FILE,
                project.text.as_bytes(),
            ),
        };
        Ok(Outfit::new(
            &config,
            agent,
            &layer,
            config.profiles.of(settings)?,
            &settings.overrides,
            is_trusted,
        ))
    }
}

impl Manager {
    /// The agent and the settings of a new task: those named, else its profile's, else the usual.
    pub fn start_from(
        &self,
        root: &Path,
        agent: Option<&str>,
        profile: Option<&str>,
    ) -> Result<(String, Settings), Refusal> {
        let chosen = self.config().profiles.choose(profile)?;
        let (usual, last) = super::projects::defaults(&self.shared.store, self.config(), root);
        let agent = agent
            .or(chosen.and_then(|it| it.agent.as_deref()))
            .unwrap_or(&usual)
            .to_owned();
        let settings = match chosen {
            Some(profile) => profile.settings(&agent),
            None if agent == usual && last.profile.is_none() => Settings {
                profile: profile.map(str::to_owned),
                ..last
            },
            None => Settings {
                profile: profile.map(str::to_owned),
                ..Settings::default()
            },
        };
        Ok((agent, settings))
    }

    /// What a launch would be given now. It changes nothing and starts nothing.
    pub fn supplies(
        &self,
        agent: &str,
        settings: &Settings,
        dir: &Path,
        root: &Path,
    ) -> Result<Vec<Supply>, Refusal> {
        let agent = self.config().agents.get(agent)?;
        Ok(self
            .shared
            .outfit(agent, settings, Ground { dir, root }, true)?
            .supplies_and_its_own())
    }

    pub fn inspect(
        &self,
        agent: &str,
        settings: &Settings,
        root: &Path,
    ) -> Result<Vec<Inspection>, Refusal> {
        let agent = self.config().agents.get(agent)?;
        Ok(self
            .shared
            .outfit(agent, settings, Ground::at(root), true)?
            .inspect())
    }

    /// Does all that a launch would before it starts the agent. Returns what went wrong.
    pub async fn sync(
        &self,
        agent: &str,
        settings: &Settings,
        root: &Path,
    ) -> Result<Vec<String>, Refusal> {
        let agent = self.config().agents.get(agent)?;
        let outfit = self
            .shared
            .outfit(agent, settings, Ground::at(root), true)?;
        let scratch =
            tempfile::tempdir().map_err(|error| RefusalCode::Storage.because(error.to_string()))?;
        let launch = Launch {
            settings: settings.clone(),
            state_dir: Some(scratch.path().to_owned()),
            ..Launch::bare(agent, scratch.path().to_owned())
        };
        let fault = |report| match report {
            Report::Server(name, Err(fault)) => {
                Some(format!("The MCP server `{name}` cannot be used: {fault}."))
            }
            _ => None,
        };
        Ok(match outfit.equip(launch).await {
            Ok((_, reports)) => reports.into_iter().filter_map(fault).collect(),
            Err(failure) => vec![failure.message],
        })
    }
}
