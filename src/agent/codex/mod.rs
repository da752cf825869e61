//! Codex, over the JSON-RPC of `codex app-server`.
//!
//! Subagents are further threads on the same pipe, and commands outlive their turns, so messages
//! are routed by thread and read between turns too.

mod items;
mod kit;
mod modes;
mod notifications;
mod opening;
pub(super) mod past;
mod requests;
mod schema;
mod subagents;
mod usage;

use std::collections::{BTreeMap, HashSet};

use serde_json::{Value, json};

use super::json::{self, Lenient};
use super::rpc::{self, Incoming, Rpc, RpcError};
use super::{Driver, Instruction, Launch, Outbox, Receipt, Report};
use crate::model::{
    Capabilities, FailureCode, Image, ItemId, Level, Message, MessageId, Mode, Outcome, Oversight,
    SubagentId,
};
use crate::runner::Invocation;
use opening::{Opening, Setup};
use requests::Requests;
use subagents::Subagents;
use usage::Meter;

const COMPACT: &str = "compact";

pub(super) struct Codex {
    launch: Launch,
    rpc: Rpc<Call>,
    setup: Setup,
    requests: Requests,
    subagents: Subagents,
    meter: Meter,
    thread: String,
    /// The running turn of each thread, ours and the subagents'.
    running: BTreeMap<String, String>,
    turn: Option<Turn>,
    /// The mode that the latest turn began in, which it and its subagents keep.
    mode: Option<Mode>,
    wanted_mode: Mode,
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
    /// What it has proposed, to be reviewed once the turn is over.
    plan: Option<String>,
}

enum Call {
    Opening(Opening),
    ReadQuota,
    /// To find the process of a command that is to be stopped.
    ListCommands(SubagentId),
    StartTurn(MessageId),
    Steer(MessageId),
    Unheeded,
}

impl Driver for Codex {
    fn capabilities(&self) -> Capabilities {
        Capabilities {
            resume: true,
            fork: true,
            steer: true,
            images: self.setup.takes_images(),
            questions: true,
            plan_mode: true,
            auto_mode: true,
            fast_mode: true,
            least_context: Some(32_000),
            sandbox: !self.launch.place.is_sandbox(),
            oversight: Oversight::CommandsAndEdits,
            subagent_transcripts: true,
            stop_subagent: true,
            commands: self.setup.commands(),
            ..Capabilities::default()
        }
    }

    fn objection_to_schema(&self, schema: &Value, _: bool) -> Option<&'static str> {
        (!schema::is_enforceable(schema)).then_some(schema::DEMANDS)
    }

    fn prepare(&self, invocation: &mut Invocation) {
        if !invocation.args.iter().any(|arg| arg == "app-server") {
            invocation.args.push("app-server".to_owned());
        }
    }

    fn start(&mut self, out: &mut Outbox) {
        let params =
            json!({"clientInfo": rpc::client_info(), "capabilities": {"experimentalApi": true}});
        self.rpc.request(
            Call::Opening(Opening::Initialize),
            "initialize",
            params,
            out,
        );
    }

    fn instruct(&mut self, instruction: Instruction, out: &mut Outbox) {
        match (instruction, &mut self.turn) {
            (Instruction::Prompt { message, mode }, _) => self.start_turn(message, mode, out),
            (Instruction::Steer(message), Some(turn)) if !asks_to_compact(&message) => {
                turn.held.push(message)
            }
            (Instruction::Steer(message), _) => {
                out.report(Report::Receipt(message.id, Receipt::Returned));
            }
            (Instruction::Answer { request, answer }, turn) => {
                let declined = self.requests.answer(&request, &answer, &self.rpc, out);
                if let Some(turn) = turn {
                    turn.declined.extend(declined);
                }
            }
            (Instruction::SetMode(mode), _) => self.set_mode(mode, out),
            (Instruction::StopSubagent(id), _) => self.stop_subagent(id, out),
            (Instruction::Screened { .. }, _) => {}
            (Instruction::Interrupt, Some(turn)) => turn.wants_interrupt = true,
            (Instruction::Interrupt, None) => self.interrupt(out),
        }
        self.release_held(out);
    }

    fn overhear(&mut self, line: &str, out: &mut Outbox) {
        items::on_log_line(line, out);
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
            wanted_mode: launch.settings.mode,
            launch,
            rpc: Rpc::new(false),
            setup: Setup::default(),
            requests: Requests::default(),
            subagents: Subagents::default(),
            meter: Meter::default(),
            thread: String::new(),
            running: BTreeMap::new(),
            turn: None,
            mode: None,
        }
    }

    fn route(&self, params: &Value, out: &mut Outbox) {
        let is_subagent = |thread: &&str| !self.thread.is_empty() && *thread != self.thread;
        out.speaker = params["threadId"]
            .some_text()
            .filter(is_subagent)
            .map(Into::into);
    }

    fn start_turn(&mut self, message: Message, mode: Mode, out: &mut Outbox) {
        self.requests.withdraw_unawaited(out);
        self.turn.get_or_insert_default();
        let call = Call::StartTurn(message.id.clone());
        if asks_to_compact(&message) {
            if message.text.split_whitespace().nth(1).is_some() {
                out.notice(Level::Info, "Codex takes no instructions for compacting.");
            }
            let params = json!({"threadId": self.thread});
            return self.rpc.request(call, "thread/compact/start", params, out);
        }
        (self.mode, self.wanted_mode) = (Some(mode), mode);
        let mut params = self.with_mode(self.input(&message), mode);
        params["summary"] = "auto".into();
        let schema = message
            .schema
            .as_ref()
            .and_then(|it| json::parse(it.as_bytes()));
        if let Some(schema) = schema.filter(schema::is_enforceable) {
            params["outputSchema"] = schema;
            out.event(crate::model::EventKind::SchemaEnforced);
        }
        self.rpc.request(call, "turn/start", params, out);
    }

    fn input(&self, message: &Message) -> Value {
        // Its own way to name a skill is `$name`.
        let text = match message.command() {
            Some(name) if self.setup.has_skill(name) => message.text.replacen('/', "$", 1),
            _ => message.text.clone(),
        };
        let image = |image: &Image| {
            let url = format!("data:{};base64,{}", image.media_type, image.data);
            json!({"type": "image", "url": url})
        };
        let text = [json!({"type": "text", "text": text})].into_iter();
        json!({
            "threadId": self.thread,
            "input": text.chain(message.images.iter().map(image)).collect::<Value>(),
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
        for (thread, turn) in &self.running {
            let params = json!({"threadId": thread, "turnId": turn});
            self.rpc
                .request(Call::Unheeded, "turn/interrupt", params, out);
        }
    }

    fn on_response(&mut self, call: Call, result: Result<Value, RpcError>, out: &mut Outbox) {
        match (call, result) {
            (Call::Opening(step), result) => self.on_opening(step, result, out),
            (Call::ReadQuota, Ok(quota)) => usage::on_rate_limits(&quota, out),
            (Call::ListCommands(id), listed) => {
                self.terminate(&id, &listed.unwrap_or_default(), out)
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
            (Call::ReadQuota | Call::Unheeded, Err(error)) => out.diagnose(&error.message),
            (Call::Steer(_) | Call::Unheeded, Ok(_)) => {}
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
}

fn asks_to_compact(message: &Message) -> bool {
    message.command() == Some(COMPACT) && message.images.is_empty()
}
