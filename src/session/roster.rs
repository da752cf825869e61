//! Every agent with its version, which takes a run of each and so is found only when asked for.

use std::path::{Path, PathBuf};
use std::time::Duration;

use futures_util::future::join_all;
use serde::Serialize;
use tokio::task::block_in_place;
use tokio::time::timeout;

use super::Manager;
use crate::agent::{self, Launch};
use crate::config::Agent;
use crate::model::{Refusal, text};
use crate::runner::Place;

const PATIENCE: Duration = Duration::from_secs(10);

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct RosterEntry {
    pub name: String,
    pub title: String,
    /// `None` if it does not say.
    pub version: Option<String>,
    pub available: bool,
    /// Why it is not, and what to do about that.
    pub obstacle: Option<String>,
}

impl Manager {
    /// Opens no conversation and sends no prompt.
    pub fn roster(
        &self,
        root: PathBuf,
    ) -> impl Future<Output = Result<Vec<RosterEntry>, Refusal>> + use<> {
        let shared = self.shared.clone();
        self.spawn(async move {
            let agents = &shared.config.agents;
            let describe = async |name: String| {
                let agent = agents.get(&name);
                let version = match &agent {
                    Ok(agent) => version(agent, &root).await,
                    Err(refusal) => Err(refusal.message.clone()),
                };
                RosterEntry {
                    title: agent.map_or(name.as_str(), Agent::title).to_owned(),
                    name,
                    available: version.is_ok(),
                    obstacle: version.clone().err(),
                    version: version.unwrap_or_default(),
                }
            };
            let described: Vec<_> = agents
                .names()
                .map(|name| describe(name.to_owned()))
                .collect();
            Ok(join_all(described).await)
        })
    }
}

async fn version(agent: &Agent, root: &Path) -> Result<Option<String>, String> {
    block_in_place(|| agent::confirm(agent, root.to_owned())).map_err(|it| it.to_string())?;
    if !agent::has_process(agent) {
        return Ok(Some(env!("CARGO_PKG_VERSION").to_owned()));
    }
    let Some(mut question) = Launch::bare(agent, root.to_owned()).version_check() else {
        return Ok(None);
    };
    // So that no repository's code runs for a mere list.
    let empty = tempfile::tempdir().map_err(|error| error.to_string())?;
    question.program = question.locate().unwrap_or(question.program);
    question.dir = empty.path().to_owned();
    match timeout(PATIENCE, Place::HOST.output(&question)).await {
        Ok(Ok(said)) => Ok(number_in(&String::from_utf8_lossy(&said))),
        Ok(Err(error)) => Err(format!(
            "{} does not run: {}\n{}",
            agent.title(),
            text::headline(&error.to_string()),
            agent.how_to_install()
        )),
        Err(_) => Ok(None),
    }
}

/// Most put their name before or after it.
fn number_in(said: &str) -> Option<String> {
    let mut words = said
        .split_whitespace()
        .map(|word| word.trim_matches(['v', '.']));
    let number = words.find(|word| word.starts_with(|c: char| c.is_ascii_digit()))?;
    Some(text::headline(number))
}
