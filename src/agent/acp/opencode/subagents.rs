//! Each subagent is a session of its own, whose id it takes.

use std::collections::HashMap;

use serde_json::Value;

use super::parts::call_id;
use crate::agent::json::Lenient;
use crate::agent::{Outbox, Report};
use crate::model::{EventKind, Spawn, SubagentId, SubagentKind, SubagentStatus, ToolStatus, Usage};

#[derive(Default)]
pub(super) struct Subagents(HashMap<SubagentId, Session>);

#[derive(Default)]
struct Session {
    parent: Option<SubagentId>,
    title: String,
    is_running: bool,
    /// A call waits for it, and will tell how it ended.
    is_awaited: bool,
    trouble: Option<SubagentStatus>,
    last_words: Option<String>,
    cost_usd: f64,
}

impl Subagents {
    pub fn on_created(&mut self, id: SubagentId, parent: Option<SubagentId>, title: &str) {
        let session = self.0.entry(id).or_default();
        (session.parent, session.title) = (parent, title.to_owned());
    }

    /// A `task` call of the current speaker's has changed.
    pub fn on_call(&mut self, part: &Value, status: ToolStatus, out: &mut Outbox) {
        let (state, details) = (&part["state"], &part["state"]["metadata"]);
        let Some(id) = details["sessionId"].some_text().map(SubagentId::from) else {
            return;
        };
        let session = self.0.entry(id.clone()).or_default();
        if status.is_open() && !session.is_awaited {
            session.parent.clone_from(&out.speaker);
            let spawn = Spawn {
                id: id.clone(),
                kind: SubagentKind::Agent,
                call: Some(call_id(part, part)),
                role: state["input"]["subagent_type"].some_text().map(Into::into),
                description: state["input"]["description"].text().to_owned(),
            };
            session.start(spawn, out);
        }
        session.is_awaited = status.is_open() && !details["background"].is_true();
        match status {
            ToolStatus::Completed if !details["background"].is_true() => {
                session.end(id, SubagentStatus::Completed, out);
            }
            ToolStatus::Interrupted => session.end(id, SubagentStatus::Cancelled, out),
            ToolStatus::Failed => {
                session.last_words = state["error"].some_text().map(Into::into);
                session.end(id, session.trouble.unwrap_or(SubagentStatus::Failed), out);
            }
            _ => {}
        }
    }

    /// It is at work, even if no call was seen to start it, as when a plugin does.
    pub fn on_active(&mut self, id: &SubagentId, out: &mut Outbox) {
        let session = self.0.entry(id.clone()).or_default();
        session.trouble = None;
        if !session.is_running {
            let spawn = Spawn {
                id: id.clone(),
                kind: SubagentKind::Agent,
                call: None,
                role: None,
                description: session.title.clone(),
            };
            session.start(spawn, out);
        }
    }

    pub fn on_reply(&mut self, id: &SubagentId, reply: &str) {
        self.0.entry(id.clone()).or_default().last_words = Some(reply.to_owned());
    }

    pub fn on_step(&mut self, id: &SubagentId, step: &Value, out: &mut Outbox) {
        let session = self.0.entry(id.clone()).or_default();
        let cost = step["cost"].as_f64().filter(|&cost| cost > 0.0);
        session.cost_usd += cost.unwrap_or_default();
        out.usage(Usage {
            context_tokens: step["tokens"]["total"].count(),
            context_window: None,
            cost_usd: cost.map(|_| session.cost_usd),
        });
    }

    pub fn on_error(&mut self, id: &SubagentId, error: &Value) {
        let session = self.0.entry(id.clone()).or_default();
        if error["name"] == "MessageAbortedError" {
            session.trouble = Some(SubagentStatus::Cancelled);
        } else {
            session.trouble = Some(SubagentStatus::Failed);
            session.last_words = error["data"]["message"].some_text().map(Into::into);
        }
    }

    pub fn on_idle(&mut self, id: &SubagentId, out: &mut Outbox) {
        if let Some(session) = self.0.get_mut(id).filter(|session| !session.is_awaited) {
            let status = session.trouble.unwrap_or(SubagentStatus::Completed);
            session.end(id.clone(), status, out);
        }
    }
}

impl Session {
    fn start(&mut self, spawn: Spawn, out: &mut Outbox) {
        self.is_running = true;
        self.tell_parent(EventKind::SubagentStarted { spawn }, out);
    }

    fn end(&mut self, id: SubagentId, status: SubagentStatus, out: &mut Outbox) {
        if std::mem::take(&mut self.is_running) {
            let result = self.last_words.take();
            let result = result.filter(|_| status != SubagentStatus::Cancelled);
            self.tell_parent(EventKind::SubagentEnded { id, status, result }, out);
        }
    }

    fn tell_parent(&self, kind: EventKind, out: &mut Outbox) {
        out.report(Report::Event(self.parent.clone(), kind));
    }
}
