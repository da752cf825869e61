//! Has an agent list its sessions, or load one so that it replays it.

use serde_json::{Value, json};
use tempfile::TempDir;

use super::Acp;
use crate::agent::json::{Lenient, content_text};
use crate::agent::past::{Pages, Turns};
use crate::agent::rpc::{self, Incoming, Rpc};
use crate::agent::{Driver, Instruction, Launch, Outbox, Report};

use crate::model::{Capabilities, Failure, Outcome};
use crate::runner::Invocation;

pub(in crate::agent) struct Reader {
    /// Only translates what is replayed.
    acp: Acp,
    rpc: Rpc<Step>,
    turns: Turns,
    pages: Pages,
    /// The pieces so far of a message of the user's.
    typed: String,
}

enum Step {
    Initialize,
    List,
    Load,
}

impl Driver for Reader {
    fn capabilities(&self) -> Capabilities {
        Capabilities::default()
    }

    fn prepare(&self, invocation: &mut Invocation) {
        self.acp.prepare(invocation);
    }

    fn provide(&self, invocation: &mut Invocation) -> Result<Option<TempDir>, Failure> {
        self.acp.provide(invocation)
    }

    fn start(&mut self, out: &mut Outbox) {
        let params = json!({"protocolVersion": 1, "clientCapabilities": {}, "clientInfo": rpc::client_info()});
        self.rpc
            .request(Step::Initialize, "initialize", params, out);
    }

    fn instruct(&mut self, _: Instruction, _: &mut Outbox) {}

    fn receive(&mut self, message: Value, out: &mut Outbox) {
        match self.rpc.classify(message, out) {
            Some(Incoming::Response(step, Ok(answer))) => self.on_answer(step, &answer, out),
            Some(Incoming::Response(_, Err(error))) => {
                out.report(Report::Lost(self.acp.failure(&error)))
            }
            Some(Incoming::Request { id, method, .. }) => self.rpc.refuse(id, &method, out),
            Some(Incoming::Notification { params, .. }) => self.on_update(&params["update"], out),
            None => {}
        }
    }
}

impl Reader {
    pub fn new(launch: Launch) -> Self {
        Self {
            acp: Acp {
                opening: None,
                ..Acp::new(launch)
            },
            rpc: Rpc::new(true),
            turns: Turns::default(),
            pages: Pages::default(),
            typed: String::new(),
        }
    }

    fn on_answer(&mut self, step: Step, answer: &Value, out: &mut Outbox) {
        let launch = &self.acp.launch;
        match (step, &launch.conversation) {
            (Step::Initialize, Some(session)) => {
                let params = json!({"sessionId": session, "cwd": launch.dir, "mcpServers": []});
                return self.rpc.request(Step::Load, "session/load", params, out);
            }
            (Step::Initialize, None)
                if answer["agentCapabilities"]["sessionCapabilities"]["list"].is_object() =>
            {
                return self.rpc.request(
                    Step::List,
                    "session/list",
                    json!({"cwd": launch.dir}),
                    out,
                );
            }
            (Step::Initialize, None) => {}
            (Step::List, _) => {
                let sessions = answer["sessions"].list().iter();
                let here = sessions
                    .filter(|it| std::path::Path::new(it["cwd"].text()).starts_with(&launch.dir));
                let describe = |it: &Value| {
                    launch.past(
                        it["sessionId"].text(),
                        it["title"].text(),
                        it["updatedAt"].text().parse().ok(),
                    )
                };
                let cursor = &answer["nextCursor"];
                if self.pages.turn(here.map(describe).collect(), cursor, out) {
                    let params = json!({"cwd": launch.dir, "cursor": cursor});
                    return self.rpc.request(Step::List, "session/list", params, out);
                }
            }
            (Step::Load, _) => {
                self.end_message(out);
                self.acp.end_texts(out);
                self.turns.end(Outcome::DONE, out);
            }
        }
        out.report(Report::Ready);
    }

    fn on_update(&mut self, update: &Value, out: &mut Outbox) {
        match update["sessionUpdate"].text() {
            "user_message_chunk" => self.typed += &content_text(&update["content"]),
            "agent_message_chunk"
            | "agent_thought_chunk"
            | "tool_call"
            | "tool_call_update"
            | "plan" => {
                self.end_message(out);
                self.acp.on_update(update, out);
            }
            _ => {}
        }
    }

    fn end_message(&mut self, out: &mut Outbox) {
        if !self.typed.is_empty() {
            self.acp.end_texts(out);
            self.turns
                .hear_user(&std::mem::take(&mut self.typed), None, false, out);
        }
    }
}
