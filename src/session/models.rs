//! Each agent's catalogue of models, kept on disk because asking for it takes a launch.
//!
//! On a runner the agent has another version and another account, and so a catalogue of its own.

use jiff::{SignedDuration, Timestamp};
use tokio::task::block_in_place;

use super::Manager;
use super::manager::Shared;
use super::placing::unusable;
use crate::agent::{self, Launch};
use crate::config::{Agent, Runner, Runners};
use crate::model::{Identity, ModelInfo, Refusal, RefusalCode};
use crate::store::Store;

const FRESH_FOR: SignedDuration = SignedDuration::from_hours(1);

/// What the store keeps a catalogue under.
pub(super) fn key(agent: &str, runner: &str) -> String {
    match runner {
        Runners::HOST => agent.to_owned(),
        _ => format!("{agent} on {runner}"),
    }
}

pub(super) fn runner_of(task: &Identity) -> &str {
    (task.placement.as_ref()).map_or(Runners::HOST, |it| &it.runner)
}

/// An unreadable cache is an empty one: it only costs a refresh.
fn cached(store: &Store, key: &str) -> Vec<ModelInfo> {
    let known = store.models(key).ok().flatten();
    known.map(|(_, models)| models).unwrap_or_default()
}

/// One with no process has the models of the config, which may have changed a moment ago.
pub(super) fn to_judge_by(store: &Store, agent: &Agent, runner: &str) -> Vec<ModelInfo> {
    match agent::has_process(agent) {
        true => cached(store, &key(&agent.name, runner)),
        false => Vec::new(),
    }
}

impl Manager {
    /// The agent's models as last heard, and whether it is time to ask again.
    pub fn models(&self, agent: &str, runner: &str) -> (Vec<ModelInfo>, bool) {
        let keeps = self
            .config()
            .agents
            .get(agent)
            .is_ok_and(agent::has_process);
        match self.shared.store.models(&key(agent, runner)) {
            Ok(Some((at, models))) => (
                models,
                !keeps || Timestamp::now().duration_since(at) > FRESH_FOR,
            ),
            _ => (Vec::new(), true),
        }
    }

    /// Launches the agent to ask, and sends it no prompt. A failure keeps the old copy, and counts
    /// as a check so that it is not retried at once.
    pub fn refresh_models(
        &self,
        agent: &str,
        runner: &str,
    ) -> impl Future<Output = Result<Vec<ModelInfo>, Refusal>> + use<> {
        let (shared, agent, runner) = (self.shared.clone(), agent.to_owned(), runner.to_owned());
        self.spawn(async move {
            let (store, key) = (&shared.store, key(&agent, &runner));
            let asked = shared
                .ask_for_models(shared.config.agents.get(&agent)?, &runner)
                .await;
            let models = asked.clone().unwrap_or_else(|_| cached(store, &key));
            store.save_models(&key, &models)?;
            asked
        })
    }
}

impl Shared {
    /// In an empty directory, so that no repository's code runs for a mere list. Nor is that worth
    /// building an image or making a place.
    async fn ask_for_models(&self, agent: &Agent, runner: &str) -> Result<Vec<ModelInfo>, Refusal> {
        let scratch = tempfile::tempdir().map_err(unusable(runner))?;
        let mut launch = Launch::bare(agent, scratch.path().to_owned());
        let mut visits = block_in_place(|| self.visits(runner, agent))?;
        if let Some(visit) = visits.first_mut() {
            let groundwork =
                block_in_place(|| visit.place.groundwork()).map_err(unusable(runner))?;
            if groundwork.is_some()
                || self
                    .config
                    .runners
                    .get(runner)?
                    .is_some_and(Runner::is_per_task)
            {
                let message = format!("On {runner}, they are listed when a task starts.");
                return Err(RefusalCode::Unsupported.because(message));
            }
            launch.dir = block_in_place(|| visit.settle()).map_err(unusable(runner))?;
            launch.place = visit.place.clone();
        }
        let heard = super::probe::probe(agent::connect(launch), None, |_| false).await;
        match heard.failure {
            Some(failure) if heard.models.is_empty() => {
                Err(RefusalCode::AgentUnavailable.because(failure.to_string()))
            }
            _ => Ok(heard.models),
        }
    }
}
