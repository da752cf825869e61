//! Calls that Codex needs between the steps of a scene, so that a step ends with its commands and
//! subagents, as it does for the other agents.

use serde_json::{Value, json};

use super::conversation::{Call, Tool, new_id};
use super::scene::Action;
use super::tools;

/// Starts the id of a call that is no step of the scene.
pub const CALL_PREFIX: &str = "errand";
pub const SEARCH: &str = "tool_search";

#[derive(PartialEq)]
pub enum Errand {
    /// Some tools are offered only once the model has searched for them.
    Search,
    /// A code mode script returns early when it is slow or a steer arrives, naming its cell.
    AwaitScript(String),
    /// An older model's subagent, which is waited for by its id.
    AwaitSubagent(String),
    /// A newer model's. Any report ends the wait, so it is repeated until this one's is in.
    AwaitReport(String),
}

impl Errand {
    pub fn run_with(arguments: &Value) -> Option<Self> {
        let script = text(&arguments["cell_id"]).map(Self::AwaitScript);
        script.or_else(|| text(&arguments["targets"][0]).map(Self::AwaitSubagent))
    }

    fn left_by(result: &str) -> Option<Self> {
        if let Some(rest) = result.strip_prefix("Script running with cell ID ") {
            return Some(Self::AwaitScript(
                rest.split_whitespace().next()?.to_owned(),
            ));
        }
        let spawned: Value = serde_json::from_str(result).ok()?;
        let subagent = text(&spawned["agent_id"]).map(Self::AwaitSubagent);
        subagent.or_else(|| text(&spawned["task_name"]).map(Self::AwaitReport))
    }
}

pub fn note_result(errands: &mut Vec<Errand>, result: &str) {
    if result.contains("Wait interrupted") {
        errands.retain(|errand| !matches!(errand, Errand::AwaitReport(_)));
    }
    errands.extend(Errand::left_by(result));
}

pub fn waits(errands: &[Errand], offered: &[Tool]) -> Vec<Call> {
    let wait = |errand: &Errand| match errand {
        Errand::AwaitScript(cell) => call("wait", json!({ "cell_id": cell }), offered),
        Errand::AwaitSubagent(id) => call("wait_agent", json!({ "targets": [id] }), offered),
        Errand::AwaitReport(_) => call("wait_agent", json!({}), offered),
        Errand::Search => None,
    };
    let mut calls: Vec<_> = errands.iter().filter_map(wait).collect();
    calls.dedup_by(|one, other| one.input == other.input);
    calls
}

pub fn search(actions: &[Action], offered: &[Tool]) -> Option<Call> {
    let missing = actions
        .iter()
        .filter(|action| tools::call(action, offered).is_none());
    let names: Vec<_> = missing.flat_map(tools::names).collect();
    call(SEARCH, json!({ "query": names.join(" ") }), offered)
}

fn call(name: &str, input: Value, offered: &[Tool]) -> Option<Call> {
    let tool = offered.iter().find(|tool| tool.name == name)?.clone();
    let id = new_id(CALL_PREFIX);
    Some(Call { id, tool, input })
}

fn text(value: &Value) -> Option<String> {
    value.as_str().map(str::to_owned)
}
