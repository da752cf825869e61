//! Codex, over the JSON-RPC of `codex app-server`.
//!
//! Subagents are further threads on the same pipe, and commands outlive their turns, so messages
//! are routed by thread and read between turns too.

mod items;
mod requests;

use std::collections::{BTreeMap, HashSet};

use serde_json::{Value, json};

use super::json::Lenient;
use super::rpc::{self, Incoming, Rpc, RpcError};
use super::{Driver, Instruction, Launch, Outbox, Receipt, Report};
use crate::model::{
    Capabilities, EventKind, Failure, FailureCode, ItemId, Level, Message, MessageId, Mode,
    Outcome, Usage,
};
use crate::runner::Invocation;
use requests::Requests;

/// The only policy under which it asks before every command. Our modes then answer.
const APPROVAL_POLICY: &str = "untrusted";

pub(super) struct Codex {
    launch: Launch,
    rpc: Rpc<Call>,
    requests: Requests,
    thread: String,
    /// The running turn of each thread, ours and the subagents'.
    running: BTreeMap<String, String>,
    turn: Option<Turn>,
}

/// A turn of our own thread, from when we ask for it.
#[derive(Default)]
struct Turn {
    /// Steers that wait for the turn's id, or for a declined call to finish.
    held: Vec<Message>,
    /// Steers that it has been sent and has not read.
    unread: Vec<MessageId>,
    declined: HashSet<ItemId>,
    wants_interrupt: bool,
}

enum Call {
    Initialize,
    ReadAccount,
    OpenThread,
    StartTurn(MessageId),
    Steer(MessageId),
    Unheeded,
}

impl Driver for Codex {
    fn capabilities(&self) -> Capabilities {
        Capabilities {
            resume: true,
            steer: true,
            ..Capabilities::default()
        }
    }

    fn prepare(&self, invocation: &mut Invocation) {
        if !invocation.args.iter().any(|arg| arg == "app-server") {
            invocation.args.push("app-server".to_owned());
        }
    }

    fn start(&mut self, out: &mut Outbox) {
        let params =
            json!({"clientInfo": rpc::client_info(), "capabilities": {"experimentalApi": true}});
        self.rpc
            .request(Call::Initialize, "initialize", params, out);
    }

    fn instruct(&mut self, instruction: Instruction, out: &mut Outbox) {
        match (instruction, &mut self.turn) {
            (Instruction::Prompt { message, mode }, _) => self.start_turn(message, mode, out),
            (Instruction::Steer(message), Some(turn)) => turn.held.push(message),
            (Instruction::Steer(message), None) => {
                out.report(Report::Receipt(message.id, Receipt::Returned));
            }
            (Instruction::Answer { request, answer }, turn) => {
                let declined = self.requests.answer(&request, &answer, &self.rpc, out);
                if let Some(turn) = turn {
                    turn.declined.extend(declined);
                }
            }
            (
                Instruction::Screened { .. }
                | Instruction::SetMode(_)
                | Instruction::StopSubagent(_),
                _,
            ) => {}
            (Instruction::Interrupt, Some(turn)) => turn.wants_interrupt = true,
            (Instruction::Interrupt, None) => self.interrupt(out),
        }
        self.release_held(out);
    }

    fn receive(&mut self, message: Value, out: &mut Outbox) {
        match self.rpc.classify(message, out) {
            Some(Incoming::Response(call, result)) => self.on_response(call, result, out),
            Some(Incoming::Request { id, method, params }) => {
                self.route(&params, out);
                self.requests.open(id, &method, &params, &self.rpc, out);
            }
            Some(Incoming::Notification { method, params }) => {
                self.route(&params, out);
                self.on_notification(&method, &params, out);
            }
            None => {}
        }
        out.speaker = None;
        self.release_held(out);
    }
}

impl Codex {
    pub fn new(launch: Launch) -> Self {
        Self {
            launch,
            rpc: Rpc::new(false),
            requests: Requests::default(),
            thread: String::new(),
            running: BTreeMap::new(),
            turn: None,
        }
    }

    fn route(&self, params: &Value, out: &mut Outbox) {
        let is_subagent = |thread: &&str| !self.thread.is_empty() && *thread != self.thread;
        out.speaker = params["threadId"]
            .some_text()
            .filter(is_subagent)
            .map(Into::into);
    }

    fn open_thread(&mut self, out: &mut Outbox) {
        // With a writable sandbox here, it would mark the project trusted in the user's config.
        let mut params = json!({"cwd": self.launch.dir, "sandbox": "read-only"});
        if let Some(model) = &self.launch.settings.model {
            params["model"] = model.as_str().into();
        }
        let method = match &self.launch.conversation {
            Some(thread) => {
                params["threadId"] = thread.as_str().into();
                params["excludeTurns"] = true.into();
                "thread/resume"
            }
            None => "thread/start",
        };
        self.rpc.request(Call::OpenThread, method, params, out);
    }

    fn start_turn(&mut self, message: Message, mode: Mode, out: &mut Outbox) {
        let sandbox = match mode {
            Mode::Safe | Mode::Edits | Mode::Auto => "workspaceWrite",
            Mode::Plan => "readOnly",
            Mode::Yolo => "dangerFullAccess",
        };
        let mut params = self.input(&message);
        params["approvalPolicy"] = APPROVAL_POLICY.into();
        params["approvalsReviewer"] = "user".into();
        params["sandboxPolicy"] = json!({"type": sandbox});
        params["summary"] = "auto".into();
        if let Some(effort) = &self.launch.settings.effort {
            params["effort"] = effort.as_str().into();
        }
        self.turn.get_or_insert_default();
        self.rpc
            .request(Call::StartTurn(message.id), "turn/start", params, out);
    }

    fn input(&self, message: &Message) -> Value {
        json!({
            "threadId": self.thread,
            "input": [{"type": "text", "text": message.text}],
            "clientUserMessageId": message.id,
        })
    }

    /// Sends the steers and the interrupt that had to wait.
    fn release_held(&mut self, out: &mut Outbox) {
        let (Some(turn), Some(id)) = (&mut self.turn, self.running.get(&self.thread)) else {
            return;
        };
        if std::mem::take(&mut turn.wants_interrupt) {
            return self.interrupt(out);
        }
        if !turn.declined.is_empty() {
            return;
        }
        let held = std::mem::take(&mut turn.held);
        turn.unread
            .extend(held.iter().map(|message| message.id.clone()));
        for message in held {
            let mut params = self.input(&message);
            params["expectedTurnId"] = id.as_str().into();
            self.rpc
                .request(Call::Steer(message.id), "turn/steer", params, out);
        }
    }

    /// An interrupt alone would leave subagents and commands running.
    fn interrupt(&mut self, out: &mut Outbox) {
        self.requests.forget_all();
        for (thread, turn) in &self.running {
            let params = json!({"threadId": thread, "turnId": turn});
            self.rpc
                .request(Call::Unheeded, "turn/interrupt", params, out);
        }
    }

    fn on_response(&mut self, call: Call, result: Result<Value, RpcError>, out: &mut Outbox) {
        match (call, result) {
            (Call::Initialize, Ok(_)) => {
                self.rpc.notify("initialized", json!({}), out);
                self.rpc
                    .request(Call::ReadAccount, "account/read", json!({}), out);
            }
            // Logged out, it would start the turn and retry for seconds before it said so.
            (Call::ReadAccount, Ok(account))
                if account["account"].is_null() && account["requiresOpenaiAuth"].is_true() =>
            {
                out.report(Report::Lost(self.launch.failure(FailureCode::Auth, "")));
            }
            (Call::ReadAccount, _) => self.open_thread(out),
            (Call::OpenThread, Ok(opened)) => {
                opened["thread"]["id"].text().clone_into(&mut self.thread);
                let capabilities = self.capabilities();
                out.event(EventKind::CapabilitiesKnown { capabilities });
                if let Some(model) = opened["model"].some_text().map(str::to_owned) {
                    out.event(EventKind::ModelUsed { model });
                }
                out.report(Report::Ready);
            }
            (Call::Initialize, Err(error)) => {
                let failure = self.launch.failure(FailureCode::AgentError, &error.message);
                out.report(Report::Lost(failure));
            }
            (Call::OpenThread, Err(error)) => {
                out.report(Report::Lost(self.launch.opening_failure(&error.message)));
            }
            (Call::StartTurn(message), Ok(_)) => {
                out.report(Report::Conversation(self.thread.clone()));
                out.report(Report::Receipt(message, Receipt::Delivered));
            }
            (Call::StartTurn(message), Err(error)) => {
                let failure = self.launch.failure(FailureCode::Rejected, &error.message);
                out.report(Report::Receipt(message, Receipt::Rejected(error.message)));
                self.end_turn(failure.into(), out);
            }
            (Call::Steer(message), Err(_)) => self.settle_steer(&message, Receipt::Returned, out),
            (Call::Unheeded, Err(error)) => out.diagnose(&error.message),
            (Call::Steer(_) | Call::Unheeded, Ok(_)) => {}
        }
    }

    fn on_notification(&mut self, method: &str, params: &Value, out: &mut Outbox) {
        let is_ours = out.speaker.is_none();
        let (thread, item) = (params["threadId"].text(), &params["item"]);
        match method {
            "turn/started" => {
                self.running
                    .insert(thread.to_owned(), params["turn"]["id"].text().to_owned());
                if is_ours && self.turn.is_none() {
                    self.turn = Some(Turn::default());
                    out.report(Report::TurnStarted);
                }
            }
            "turn/completed" => self.on_turn_completed(thread, &params["turn"], out),
            "item/started" if item["type"] == "userMessage" => {
                // Text that a steer cuts short never completes.
                out.end_texts();
                self.settle_steer(&item["clientId"].text().into(), Receipt::Delivered, out);
            }
            "item/started" => items::on_started(item, out),
            "item/completed" => {
                items::on_completed(item, out);
                if let Some(turn) = &mut self.turn {
                    turn.declined.remove(&item["id"].text().into());
                }
            }
            "serverRequest/resolved" => self.requests.withdraw(&params["requestId"], out),
            "thread/tokenUsage/updated" => out.usage(Usage {
                context_tokens: params["tokenUsage"]["last"]["totalTokens"].count(),
                context_window: params["tokenUsage"]["modelContextWindow"].count(),
                cost_usd: None,
            }),
            "thread/settings/updated" if is_ours && self.turn.is_some() => {
                let policy = &params["threadSettings"]["approvalPolicy"];
                if policy != APPROVAL_POLICY {
                    let cause =
                        format!("Its approval policy is {policy}, not `{APPROVAL_POLICY}`.");
                    out.report(Report::Lost(
                        self.launch.failure(FailureCode::PolicyError, &cause),
                    ));
                }
            }
            // One that it will not retry comes again with the turn's end.
            "error" if params["willRetry"].is_true() => {
                let error = &params["error"];
                let text = format!(
                    "{} {}",
                    error["message"].text(),
                    error["additionalDetails"].text()
                );
                out.notice(Level::Warning, text.trim());
            }
            "warning" => out.notice(Level::Warning, params["message"].text()),
            "configWarning" | "deprecationNotice" => out.diagnose(params["summary"].text()),
            _ => items::on_delta(method, params, out),
        }
    }

    fn on_turn_completed(&mut self, thread: &str, turn: &Value, out: &mut Outbox) {
        self.running.remove(thread);
        let outcome = match turn["status"].text() {
            "interrupted" => {
                let (method, params) = (
                    "thread/backgroundTerminals/clean",
                    json!({"threadId": thread}),
                );
                self.rpc.request(Call::Unheeded, method, params, out);
                Outcome::Cancelled
            }
            "failed" => self.turn_failure(&turn["error"]).into(),
            _ => Outcome::DONE,
        };
        match out.speaker {
            Some(_) => out.end_texts(),
            None => self.end_turn(outcome, out),
        }
    }

    fn end_turn(&mut self, outcome: Outcome, out: &mut Outbox) {
        if let Some(turn) = self.turn.take() {
            let held = turn.held.into_iter().map(|message| message.id);
            for message in turn.unread.into_iter().chain(held) {
                out.report(Report::Receipt(message, Receipt::Returned));
            }
            out.report(Report::TurnEnded(outcome));
        }
    }

    fn settle_steer(&mut self, message: &MessageId, receipt: Receipt, out: &mut Outbox) {
        if let Some(turn) = &mut self.turn
            && let Some(index) = turn.unread.iter().position(|unread| unread == message)
        {
            out.report(Report::Receipt(turn.unread.remove(index), receipt));
        }
    }

    fn turn_failure(&self, error: &Value) -> Failure {
        // A string, or an object whose one key holds the details.
        let info = &error["codexErrorInfo"];
        let details = info.as_object().and_then(|info| info.values().next());
        let code = match (
            info.text(),
            details.map(|details| details["httpStatusCode"].as_u64()),
        ) {
            ("usageLimitExceeded", _) => FailureCode::Quota,
            ("unauthorized", _) => FailureCode::Auth,
            ("serverOverloaded", _) => FailureCode::UpstreamOverloaded,
            (_, Some(Some(status))) => FailureCode::from_http_status(status),
            ("internalServerError", _) | (_, Some(None)) => FailureCode::UpstreamError,
            _ => FailureCode::AgentError,
        };
        self.launch.failure(code, error["message"].text())
    }
}
