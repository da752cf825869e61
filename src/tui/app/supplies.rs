//! Profiles, and what the current task is or would be given.

use std::path::PathBuf;

use super::{App, Effect, Page};
use crate::config::Profile;
use crate::model::{Overrides, Process, Settings, SlashCommand, Supply};

/// All that the supplies of a launch depend on, beside the files.
#[derive(Clone, Debug, PartialEq)]
pub struct SuppliesFor {
    pub agent: String,
    pub profile: Option<String>,
    pub overrides: Box<Overrides>,
    pub dir: PathBuf,
    pub root: PathBuf,
}

impl App {
    fn supplies_for(&self) -> SuppliesFor {
        SuppliesFor {
            agent: self.agent().to_owned(),
            profile: self.settings().profile.clone(),
            overrides: self.settings().overrides.clone(),
            dir: self.local_dir().to_owned(),
            root: self.root().to_owned(),
        }
    }

    /// What the next launch would get, once that has been looked up.
    pub fn next_supplies(&self) -> Option<&Result<Vec<Supply>, String>> {
        let (of, supplies) = self.supplies.as_ref()?;
        (*of == self.supplies_for()).then_some(supplies)
    }

    /// What the running agent has, else what the next would get.
    pub fn supplies(&self) -> &[Supply] {
        let task = self.entry().map(|entry| &entry.task);
        match (task, self.next_supplies()) {
            (Some(task), _) if task.process != Process::Absent => &task.supplies,
            (_, Some(Ok(next))) => next,
            _ => task.map_or(&[], |task| &task.supplies),
        }
    }

    /// The user's skills and commands, then the agent's own.
    pub fn their_commands(&self) -> Vec<SlashCommand> {
        let mut commands: Vec<_> = self.supplies().iter().filter_map(Supply::command).collect();
        for command in self
            .entry()
            .iter()
            .flat_map(|entry| &entry.task.capabilities.commands)
        {
            if commands.iter().all(|ours| ours.name != command.name) {
                commands.push(command.clone());
            }
        }
        commands
    }

    pub(super) fn load_supplies(&mut self) {
        self.effects.push(Effect::LoadSupplies(self.supplies_for()));
    }

    pub(super) fn show_supplies(&mut self) {
        self.load_supplies();
        self.overlay = Some(Page::Resources.into());
    }

    /// That of the task which the form would start.
    pub fn new_profile(&self) -> Option<&Profile> {
        self.config
            .profiles
            .choose(self.form.settings.profile.as_deref())
            .ok()?
    }

    pub(super) fn on_supplies(&mut self, of: SuppliesFor, supplies: Result<Vec<Supply>, String>) {
        self.supplies = Some((of, supplies));
        let is_choosing = self
            .completion
            .as_ref()
            .is_some_and(|open| open.selected > 0);
        if self.overlay.is_none() && !is_choosing && self.composer().text().starts_with('/') {
            let open = self.completion.take();
            self.complete(open);
        }
    }

    /// With no name, the next one, and after the last none.
    pub(super) fn choose_profile(&mut self, name: &str) -> Result<(), String> {
        if self.current.is_some() {
            return Err("A task keeps its profile. Start another with /new.".to_owned());
        }
        let profiles = &self.config.profiles;
        let names: Vec<_> = profiles
            .usable()
            .map(|profile| profile.name.as_str())
            .collect();
        let at = names
            .iter()
            .position(|&name| self.new_profile().is_some_and(|now| now.name == name));
        let name = match name {
            "" if names.is_empty() => {
                return Err("There are no profiles. Add [profiles.NAME] to config.toml.".to_owned());
            }
            "" => names
                .get(at.map_or(0, |at| at + 1))
                .unwrap_or(&Settings::DEFAULT),
            name => name,
        };
        match profiles
            .choose(Some(name))
            .map_err(|refusal| refusal.message)?
        {
            Some(profile) => {
                self.form.agent = profile.agent.clone().unwrap_or(self.form.agent.clone());
                self.form.settings = profile.settings(&self.form.agent);
            }
            None => {
                self.form.settings = Settings {
                    profile: Some(Settings::DEFAULT.to_owned()),
                    ..Settings::default()
                }
            }
        }
        Ok(())
    }
}
