//! The server's events. It is ours alone, so any session but the main one is a subagent.

use serde_json::Value;

use super::{Activity, OpenCode, parts};
use crate::agent::acp::turn::Turn;
use crate::agent::acp::updates::report_steps;
use crate::agent::json::Lenient;
use crate::agent::{Outbox, Report};
use crate::model::{EventKind, Level, Outcome, SubagentId, Voice};

impl OpenCode {
    pub(super) fn on_event(&mut self, kind: &str, event: &Value, out: &mut Outbox) {
        out.speaker = self.subagent(&event["sessionID"]);
        match (kind, out.speaker.clone()) {
            ("message.part.delta", _) => return self.parts.on_delta(event, out),
            ("message.part.updated", _) => self.on_part(&event["part"], out),
            ("permission.asked" | "question.asked", speaker) => {
                if let Some(id) = speaker {
                    self.subagents.on_active(&id, out);
                }
                self.requests.on_asked(event.clone(), out);
            }
            ("permission.replied" | "question.replied" | "question.rejected", _) => {
                self.requests.on_settled(&event["requestID"], out);
            }
            ("todo.updated", _) => report_steps(event["todos"].list(), out),
            ("session.status", _) => self.on_status(&event["status"], out),
            ("session.created", Some(id)) => {
                let parent = self.subagent(&event["info"]["parentID"]);
                (self.subagents).on_created(id, parent, event["info"]["title"].text());
            }
            ("session.error", Some(id)) => self.subagents.on_error(&id, &event["error"]),
            _ => {}
        }
        let is_overdue = kind == "server.heartbeat";
        self.requests.raise(&mut self.parts, is_overdue, out);
    }

    fn subagent(&self, session: &Value) -> Option<SubagentId> {
        let session = session.some_text().filter(|id| *id != self.acp.session);
        session.map(Into::into)
    }

    fn on_part(&mut self, part: &Value, out: &mut Outbox) {
        let speaker = out.speaker.clone();
        // A steer is stored at once, and read only as the next step starts.
        let is_steered = self.acp.turn.as_ref().is_some_and(Turn::is_steered);
        let is_new_text = !part["time"]["start"].is_null() && part["time"]["end"].is_null();
        if speaker.is_none() && (!is_steered || is_new_text || part["type"] == "step-start") {
            self.acp.on_progress(out);
        }
        match part["type"].text() {
            "reasoning" => drop(self.parts.on_text(part, Voice::Reasoning, out)),
            "text" => {
                let reply = self.parts.on_text(part, Voice::Reply, out);
                if let (Some(id), Some(reply)) = (&speaker, reply) {
                    self.subagents.on_reply(id, reply);
                }
            }
            "tool" => self.on_call(part, out),
            "step-finish" => {
                let tokens = parts::tokens(part);
                out.event(EventKind::TokensUsed { tokens });
                if let Some(id) = &speaker {
                    self.subagents.on_step(id, part, out);
                }
                self.cost.tallied += part["cost"].as_f64().unwrap_or_default();
                self.report_cost(out);
            }
            _ => {}
        }
    }

    fn on_call(&mut self, part: &Value, out: &mut Outbox) {
        let Some(status) = self.parts.on_call(part, out) else {
            return;
        };
        if part["tool"] == "task" {
            self.subagents.on_call(part, status, out);
        }
        if !status.is_open() {
            (self.requests).on_call_ended(&parts::call_id(part, part), out);
        }
    }

    fn on_status(&mut self, status: &Value, out: &mut Outbox) {
        match (status["type"].text(), out.speaker.clone()) {
            ("retry", _) => {
                let text = format!("Trying again: {}", status["message"].text());
                out.notice(Level::Warning, &text);
            }
            ("busy", Some(id)) => self.subagents.on_active(&id, out),
            ("busy", None) if self.activity != Activity::Idle => {}
            ("busy", None) if self.acp.turn.is_some() => self.activity = Activity::Prompted,
            ("busy", None) => {
                self.activity = Activity::Unprompted;
                out.report(Report::TurnStarted);
            }
            ("idle", speaker) => {
                self.parts.end_texts(out);
                self.requests.on_idle(out);
                match speaker {
                    Some(id) => self.subagents.on_idle(&id, out),
                    None => self.on_main_idle(out),
                }
            }
            _ => {}
        }
    }

    fn on_main_idle(&mut self, out: &mut Outbox) {
        match std::mem::replace(&mut self.activity, Activity::Idle) {
            Activity::Prompted => self.release_held(out),
            Activity::Unprompted => out.report(Report::TurnEnded(Outcome::DONE)),
            Activity::Idle => {}
        }
    }
}
