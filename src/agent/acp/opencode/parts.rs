//! The parts of OpenCode's messages, which are the transcript of whichever session they are in.

use std::collections::{BTreeMap, HashMap};

use serde_json::Value;

use super::tools;
use crate::agent::Outbox;
use crate::agent::json::Lenient;
use crate::model::{ItemId, Level, SubagentId, Tokens, Tool, ToolStatus, Voice};

const DENIED_BY_ITS_RULES: &str = "The user has specified a rule which prevents";

/// Those that are open. OpenCode also rewrites old parts, which is no news.
#[derive(Default)]
pub(super) struct Parts {
    pub mcp_servers: Vec<String>,
    texts: BTreeMap<ItemId, (Option<SubagentId>, Voice)>,
    calls: HashMap<ItemId, Call>,
}

#[derive(Default)]
struct Call {
    has_input: bool,
    has_asked: bool,
}

impl Parts {
    /// Returns the whole of a reply that has just ended.
    pub fn on_text<'a>(
        &mut self,
        part: &'a Value,
        voice: Voice,
        out: &mut Outbox,
    ) -> Option<&'a str> {
        let (id, time) = (part["id"].text().into(), &part["time"]);
        if time["end"].is_null() {
            // A prompt has no times.
            if !time["start"].is_null() {
                self.texts.insert(id, (out.speaker.clone(), voice));
            }
            return None;
        }
        self.texts.remove(&id)?;
        out.finish_text(&id, voice, part["text"].text());
        part["text"].some_text().filter(|_| voice == Voice::Reply)
    }

    pub fn on_delta(&self, delta: &Value, out: &mut Outbox) {
        let id = delta["partID"].text().into();
        if let Some((_, voice)) = self.texts.get(&id) {
            out.append_text(&id, *voice, delta["delta"].text());
        }
    }

    pub fn end_texts(&mut self, out: &mut Outbox) {
        self.texts.retain(|_, (speaker, _)| *speaker != out.speaker);
        out.end_texts();
    }

    /// Returns the call's status, unless it had ended before.
    pub fn on_call(&mut self, part: &Value, out: &mut Outbox) -> Option<ToolStatus> {
        let (id, state) = (call_id(part, part), &part["state"]);
        let status = status(state);
        if !status.is_open() && !self.calls.contains_key(&id) {
            return None;
        }
        let call = self.calls.entry(id.clone()).or_default();
        if !call.has_input {
            call.has_input = status != ToolStatus::Pending;
            let tool = tools::describe(part["tool"].text(), &state["input"], &self.mcp_servers);
            out.describe_tool(&id, tool);
        }
        let outputs = [
            &state["error"],
            &state["metadata"]["display"]["text"],
            &state["output"],
            &state["metadata"]["output"],
        ];
        // A subagent's result comes with its end, and the to-do list as a plan.
        let is_told_otherwise = match part["tool"].text() {
            "task" => !state["metadata"]["sessionId"].is_null(),
            name => name == "todowrite" && status == ToolStatus::Completed,
        };
        if let Some(output) = outputs.into_iter().find_map(Value::some_text)
            && !is_told_otherwise
        {
            out.set_output(&id, output);
        }
        // It asks about the programs in a script, so `> file` alone gets past it.
        if part["tool"] == "bash" && state["status"] == "completed" && !call.has_asked {
            out.notice(Level::Warning, "OpenCode ran that command without asking.");
        }
        match state["error"].text().starts_with(DENIED_BY_ITS_RULES) {
            true => out.reject(&id, "`permission` in OpenCode's own config denies it"),
            false => out.set_status(&id, status),
        }
        if !status.is_open() {
            self.calls.remove(&id);
        }
        Some(status)
    }

    /// The call's description, once its arguments have come.
    pub fn asking<'a>(&mut self, id: &ItemId, out: &'a Outbox) -> Option<&'a Tool> {
        let call = self.calls.get_mut(id)?;
        call.has_asked = true;
        out.tool(id).filter(|_| call.has_input)
    }
}

/// Some models number their calls from zero, so an id is unique only within its session.
pub(super) fn call_id(owner: &Value, call: &Value) -> ItemId {
    format!("{}/{}", owner["sessionID"].text(), call["callID"].text()).into()
}

fn status(state: &Value) -> ToolStatus {
    let details = &state["metadata"];
    match (state["status"].text(), details.get("exit")) {
        ("running", _) => ToolStatus::Running,
        ("completed", Some(Value::Null)) => ToolStatus::Interrupted,
        ("completed", Some(code)) if code != 0 => ToolStatus::Failed,
        ("completed", _) => ToolStatus::Completed,
        ("error", _) if details["interrupted"].is_true() || state["error"] == "Task cancelled" => {
            ToolStatus::Interrupted
        }
        ("error", _) => ToolStatus::Failed,
        _ => ToolStatus::Pending,
    }
}

/// Of one call to the model.
pub(super) fn tokens(step: &Value) -> Tokens {
    let (counts, cache) = (&step["tokens"], &step["tokens"]["cache"]);
    let sum = |a: &Value, b: &Value| Some(a.as_i64()?.saturating_add(b.as_i64().unwrap_or(0)));
    Tokens {
        input: sum(&counts["input"], &cache["write"]),
        cached: cache["read"].as_i64(),
        output: sum(&counts["output"], &counts["reasoning"]),
        reasoning: counts["reasoning"].as_i64(),
    }
}
