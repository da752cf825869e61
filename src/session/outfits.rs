//! Gathers what a task is given, from the files as they are now.

use std::path::Path;

use super::Manager;
use super::manager::Shared;
use super::trust;
use crate::agent::Outfit;
use crate::config::{Agent, Conduct, Config, ProjectConfig, ProjectLayer};
use crate::model::{Refusal, Settings, Supply};

/// Where a task works, and the project whose settings it follows. They differ in a worktree.
#[derive(Clone, Copy)]
pub(super) struct Ground<'a> {
    pub dir: &'a Path,
    pub root: &'a Path,
}

impl Shared {
    /// Like rules, a profile's limits hold from the next request after an edit.
    pub(super) fn conduct(&self, settings: &Settings) -> Result<Conduct, Refusal> {
        if settings.profile.is_none() {
            return Ok(Conduct::default());
        }
        let config = Config::load(self.config.places.clone())?;
        Ok(config
            .profiles
            .of(settings)?
            .map(|it| it.conduct.clone())
            .unwrap_or_default())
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
        let (usual, last) = super::registry::defaults(&self.shared.store, self.config(), root);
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
            .supplies())
    }
}
