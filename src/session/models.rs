//! Each agent's catalogue of models, kept on disk because asking for it takes a launch.

use jiff::{SignedDuration, Timestamp};

use crate::agent::{self, Launch};
use crate::config::Agent;
use crate::model::{ModelInfo, Refusal, RefusalCode};
use crate::store::Store;

const FRESH_FOR: SignedDuration = SignedDuration::from_hours(1);

/// An unreadable cache is an empty one: it only costs a refresh.
pub(super) fn cached(store: &Store, agent: &str) -> Vec<ModelInfo> {
    store
        .models(agent)
        .ok()
        .flatten()
        .map(|(_, models)| models)
        .unwrap_or_default()
}

/// One with no process has the models of the config, which may have changed a moment ago.
pub(super) fn to_judge_by(store: &Store, agent: &Agent) -> Vec<ModelInfo> {
    match agent::has_process(agent) {
        true => cached(store, &agent.name),
        false => Vec::new(),
    }
}

pub(super) fn is_stale(store: &Store, agent: &Agent) -> bool {
    let checked = store
        .models(&agent.name)
        .ok()
        .flatten()
        .map(|(checked, _)| checked);
    !agent::has_process(agent)
        || checked.is_none_or(|checked| Timestamp::now().duration_since(checked) > FRESH_FOR)
}

/// A failure keeps the old copy, and counts as a check so that it is not retried at once.
pub(super) async fn refresh(store: &Store, agent: &Agent) -> Result<Vec<ModelInfo>, Refusal> {
    let asked = ask(agent).await;
    let models = asked.clone().unwrap_or_else(|_| cached(store, &agent.name));
    store.save_models(&agent.name, &models)?;
    asked.map_err(|fault| RefusalCode::AgentUnavailable.because(fault))
}

/// In an empty directory, so that no repository's code runs for a mere list.
async fn ask(agent: &Agent) -> Result<Vec<ModelInfo>, String> {
    let dir = tempfile::tempdir().map_err(|error| error.to_string())?;
    let connection = agent::connect(Launch::bare(agent, dir.path().to_owned()));
    let heard = super::probe::probe(connection, None, |_| false).await;
    match heard.failure {
        Some(failure) if heard.models.is_empty() => Err(failure.to_string()),
        _ => Ok(heard.models),
    }
}
