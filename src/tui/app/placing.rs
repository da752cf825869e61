//! Where a task that has not been started yet is to run.

use super::{App, Effect};
use crate::config::{Runner, Runners};

impl App {
    /// The user's choice, or else the profile's.
    pub fn new_runner_name(&self) -> &str {
        let asked = self.form.settings.runner.as_deref();
        let of_profile = self.new_profile().and_then(|it| it.runner_for(None).ok());
        asked.or(of_profile).unwrap_or(Runners::HOST)
    }

    /// `None` is this machine.
    pub fn new_runner(&self) -> Option<&Runner> {
        self.config
            .runners
            .get(self.new_runner_name())
            .ok()
            .flatten()
    }

    /// From where the task in view runs, or the new one will.
    pub(super) fn models_to_load(&self, agent: &str, refresh: bool) -> Effect {
        let runner = match self.entry().map(|it| &it.task.identity.placement) {
            Some(placement) => placement.as_ref().map_or(Runners::HOST, |it| &it.runner),
            None => self.new_runner_name(),
        };
        let (agent, runner) = (agent.to_owned(), runner.to_owned());
        Effect::LoadModels {
            agent,
            runner,
            refresh,
        }
    }

    /// With no name, the next that the profile allows.
    pub(super) fn choose_runner(&mut self, name: &str) -> Result<(), String> {
        let check = |name| {
            let allowed = self
                .new_profile()
                .map_or(Ok(name), |it| it.runner_for(Some(name)));
            allowed
                .and_then(|name| self.config.runners.get(name))
                .map(|_| name)
        };
        let (names, now) = (self.config.runners.names(), self.new_runner_name());
        let following = names.iter().skip_while(|name| **name != now).skip(1);
        let next = following.chain(&names).find(|name| check(name).is_ok());
        let wanted = Some(name).filter(|name| !name.is_empty()).or(next.copied());
        let chosen = check(wanted.unwrap_or(now)).map_err(|refusal| refusal.message)?;
        self.form.settings.runner = Some(chosen.to_owned());
        self.show(None);
        Ok(())
    }
}
