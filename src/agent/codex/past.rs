//! Has Codex list its threads or tell one again. Neither resumes a thread, so none is written to.

use serde_json::{Value, json};

use super::{Codex, items};
use crate::agent::json::{Lenient, content_text};
use crate::agent::past::{Pages, Turns};
use crate::agent::rpc::{self, Incoming, Rpc};
use crate::agent::{Driver, Instruction, Launch, Outbox, Report};
use crate::model::{Capabilities, FailureCode, Level, Outcome};
use crate::runner::Invocation;

/// By default it leaves out those of `codex exec`.
const SOURCES: [&str; 4] = ["cli", "vscode", "exec", "appServer"];
/// A page is one line, which has a limit.
const TURNS_AT_ONCE: usize = 2;
const THREADS_AT_ONCE: usize = 100;

pub(in crate::agent) struct Reader {
    launch: Launch,
    rpc: Rpc<Step>,
    turns: Turns,
    pages: Pages,
    has_told_any: bool,
}

enum Step {
    Initialize,
    List,
    Recount,
}

impl Driver for Reader {
    fn capabilities(&self) -> Capabilities {
        Capabilities::default()
    }

    fn prepare(&self, invocation: &mut Invocation) {
        Codex::new(self.launch.clone()).prepare(invocation);
    }

    fn start(&mut self, out: &mut Outbox) {
        let params =
            json!({"clientInfo": rpc::client_info(), "capabilities": {"experimentalApi": true}});
        self.rpc
            .request(Step::Initialize, "initialize", params, out);
    }

    fn instruct(&mut self, _: Instruction, _: &mut Outbox) {}

    fn receive(&mut self, message: Value, out: &mut Outbox) {
        match self.rpc.classify(message, out) {
            Some(Incoming::Response(step, Ok(answer))) => self.on_answer(step, &answer, out),
            Some(Incoming::Response(_, Err(error))) if self.has_told_any => {
                out.notice(
                    Level::Warning,
                    &format!("Skipped the rest of the conversation: {}", error.message),
                );
                out.report(Report::Ready);
            }
            Some(Incoming::Response(_, Err(error))) => {
                out.report(Report::Lost(
                    self.launch.failure(FailureCode::AgentError, &error.message),
                ));
            }
            Some(Incoming::Request { id, method, .. }) => self.rpc.refuse(id, &method, out),
            Some(Incoming::Notification { .. }) | None => {}
        }
    }

    fn on_line_skipped(&mut self, out: &mut Outbox) {
        // With that page went the way to the next.
        out.notice(Level::Warning, "Skipped the rest of the conversation.");
        out.report(Report::Ready);
    }
}

impl Reader {
    pub fn new(launch: Launch) -> Self {
        Self {
            launch,
            rpc: Rpc::new(false),
            turns: Turns::default(),
            pages: Pages::default(),
            has_told_any: false,
        }
    }

    fn on_answer(&mut self, step: Step, answer: &Value, out: &mut Outbox) {
        let (data, cursor) = (answer["data"].list(), &answer["nextCursor"]);
        match step {
            Step::Initialize => {
                self.rpc.notify("initialized", json!({}), out);
                return self.ask(&Value::Null, out);
            }
            Step::List => {
                let describe = |thread: &Value| {
                    let title = thread["name"]
                        .some_text()
                        .unwrap_or(thread["preview"].text());
                    self.launch
                        .past(thread["id"].text(), title, thread["updatedAt"].time())
                };
                if self
                    .pages
                    .turn(data.iter().map(describe).collect(), cursor, out)
                {
                    return self.ask(cursor, out);
                }
            }
            Step::Recount => {
                data.iter().for_each(|turn| self.tell(turn, out));
                if cursor.is_string() {
                    return self.ask(cursor, out);
                }
            }
        }
        out.report(Report::Ready);
    }

    fn ask(&mut self, cursor: &Value, out: &mut Outbox) {
        match &self.launch.conversation {
            None => {
                let params = json!({"cwd": self.launch.dir, "modelProviders": [], "sourceKinds": SOURCES, "limit": THREADS_AT_ONCE, "cursor": cursor});
                self.rpc.request(Step::List, "thread/list", params, out);
            }
            Some(thread) => {
                let params = json!({"threadId": thread, "itemsView": "full", "sortDirection": "asc", "limit": TURNS_AT_ONCE, "cursor": cursor});
                self.rpc
                    .request(Step::Recount, "thread/turns/list", params, out);
            }
        }
    }

    fn tell(&mut self, turn: &Value, out: &mut Outbox) {
        self.has_told_any = true;
        for item in turn["items"].list() {
            match item["type"].text() {
                "userMessage" => self.turns.hear_user(
                    &content_text(&item["content"]),
                    turn["startedAt"].time(),
                    true,
                    out,
                ),
                _ => items::on_completed(item, None, out),
            }
        }
        out.report(Report::Position(turn["id"].text().to_owned()));
        let outcome = match turn["status"].text() {
            "interrupted" => Outcome::Cancelled,
            "failed" => self
                .launch
                .failure(FailureCode::AgentError, turn["error"]["message"].text())
                .into(),
            _ => Outcome::DONE,
        };
        self.turns.end(outcome, out);
    }
}
