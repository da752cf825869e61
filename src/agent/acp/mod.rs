//! Any agent that speaks version 1 of the Agent Client Protocol.
//!
//! We offer neither `fs` nor `terminal`, so agents use their own tools wherever they run. What is
//! peculiar to one agent is in the file of its name, and comes in only through [`Dialect`].

mod call_update;
mod calls;
mod controls;
mod dialect;
pub(super) mod past;
mod requests;
mod session;
mod turn;
mod updates;
mod usage;

mod codebuddy;
mod copilot;
mod cursor;
mod gemini;
mod kit;
mod opencode;
mod pi;

use std::collections::HashMap;
use std::time::Duration;

use serde_json::Value;
use tempfile::TempDir;

use super::json::Lenient;
use super::rpc::{Incoming, Rpc, RpcError};
use super::{Driver, Instruction, Launch, Outbox};
use crate::model::{Capabilities, Failure, FailureCode, MessageId, RequestId, SubagentId};
use crate::runner::Invocation;
use calls::Calls;
use controls::Controls;
use dialect::{Dialect, Habits};
use requests::OpenRequest;
use session::{Opening, Step};
use turn::Turn;
use updates::OpenText;
use usage::Meter;

const AUTH_REQUIRED: i64 = -32000;

pub(super) fn driver(launch: Launch) -> Box<dyn Driver> {
    match launch.agent.kind().name {
        "opencode" => Box::new(opencode::OpenCode::new(launch)),
        _ => Box::new(Acp::new(launch)),
    }
}

struct Acp {
    launch: Launch,
    dialect: Box<dyn Dialect>,
    habits: Habits,
    rpc: Rpc<Call>,
    session: String,
    /// `None` once the handshake is done.
    opening: Option<Opening>,
    capabilities: Capabilities,
    controls: Controls,
    calls: Calls,
    texts: HashMap<Option<SubagentId>, OpenText>,
    requests: HashMap<RequestId, OpenRequest>,
    turn: Option<Turn>,
    meter: Meter,
    /// The agent would not yet take a prompt after its last cancel.
    is_recovering: bool,
}

/// What a request of ours is for.
enum Call {
    Open(Step),
    Control,
    Prompt,
    Steer(MessageId),
    /// It has to come before this reply to a request of the agent's.
    BeforeReply {
        id: Value,
        result: Value,
    },
}

impl Driver for Acp {
    fn capabilities(&self) -> Capabilities {
        self.capabilities.clone()
    }

    fn prepare(&self, invocation: &mut Invocation) {
        self.dialect.prepare(&self.launch, invocation);
    }

    fn provide(&self, invocation: &mut Invocation) -> Result<Option<TempDir>, Failure> {
        self.dialect.provide(&self.launch, invocation)
    }

    fn start(&mut self, out: &mut Outbox) {
        self.initialize(out);
    }

    fn instruct(&mut self, instruction: Instruction, out: &mut Outbox) {
        match instruction {
            Instruction::Prompt { message, mode } => {
                self.controls.choose(mode);
                self.begin_turn(message, out);
            }
            Instruction::Steer(message) => self.steer(message, out),
            Instruction::Answer { request, answer } => self.answer(&request, &answer, out),
            Instruction::Screened { request, verdict } => self.on_verdict(&request, verdict, out),
            Instruction::SetMode(mode) => self.controls.choose(mode),
            // The protocol has no way to, so `stop_subagent` is never among the capabilities.
            Instruction::StopSubagent(_) => {}
            Instruction::Interrupt => self.interrupt(out),
        }
        self.advance(out);
    }

    fn receive(&mut self, message: Value, out: &mut Outbox) {
        match self.rpc.classify(message, out) {
            Some(Incoming::Response(call, result)) => self.on_response(call, result, out),
            Some(Incoming::Request { id, method, params }) => {
                self.on_request(id, method, params, out);
            }
            Some(Incoming::Notification { method, params }) => match method.as_str() {
                "session/update" => self.on_update(&params["update"], out),
                _ if self.dialect.extension(&method, &params, out).is_some() => {}
                _ => out.diagnose(&format!("ignored the notification `{method}`")),
            },
            None => {}
        }
        out.speaker = None;
        self.advance(out);
    }

    fn wake_after(&self) -> Option<Duration> {
        self.habits.cancel_lingers.filter(|_| self.is_recovering)
    }

    fn wake(&mut self, out: &mut Outbox) {
        self.is_recovering = false;
        self.advance(out);
    }
}

impl Acp {
    pub fn new(launch: Launch) -> Self {
        let dialect = dialect::of(&launch.agent);
        let habits = dialect.habits();
        Self {
            capabilities: dialect.capabilities(),
            controls: Controls::new(launch.settings.mode, habits.asking_options),
            launch,
            dialect,
            habits,
            rpc: Rpc::new(true),
            session: String::new(),
            opening: Some(Opening::default()),
            calls: Calls::default(),
            texts: HashMap::new(),
            requests: HashMap::new(),
            turn: None,
            meter: Meter::default(),
            is_recovering: false,
        }
    }

    fn on_response(&mut self, call: Call, result: Result<Value, RpcError>, out: &mut Outbox) {
        match call {
            Call::Open(step) => self.on_opening_step(step, result, out),
            Call::Control => match result {
                Ok(result) => self.controls.on_changed(&result),
                Err(error) => self.give_up_on_mode(&error.message, out),
            },
            Call::Prompt => self.on_prompt_returned(result, out),
            Call::Steer(message) => turn::on_steer_returned(message, result, out),
            Call::BeforeReply { id, result } => self.rpc.respond(id, result, out),
        }
    }

    /// Brings the agent into the mode that it should be in, and only then lets a prompt go.
    fn advance(&mut self, out: &mut Outbox) {
        // Leaving plan mode is up to the review, while there is one.
        let is_in_review = self.requests.values().any(OpenRequest::is_plan);
        if self.opening.is_some() || self.controls.is_changing() || is_in_review {
            return;
        }
        match self.controls.next_change() {
            Ok(Some((method, params))) => self.request(Call::Control, method, params, out),
            Ok(None) if self.is_recovering => {}
            Ok(None) => self.send_held_prompt(out),
            Err(cause) => self.give_up_on_mode(cause, out),
        }
    }

    /// A request about our session. `params` is an object.
    fn request(&mut self, call: Call, method: &str, mut params: Value, out: &mut Outbox) {
        params["sessionId"] = self.session.as_str().into();
        self.rpc.request(call, method, params, out);
    }

    fn failure(&self, error: &RpcError) -> Failure {
        let details = error.data.some_text().or(error.data["details"].some_text());
        let words = format!("{} {}", error.message, details.unwrap_or_default());
        let status = [
            error.data["statusCode"].as_u64(),
            error.code.try_into().ok(),
        ];
        let code = match error.code {
            AUTH_REQUIRED => failure_code(&words, []).unwrap_or(FailureCode::Auth),
            _ => failure_code(&words, status.into_iter().flatten())
                .unwrap_or(FailureCode::AgentError),
        };
        self.launch.failure(code, &words)
    }
}

/// The protocol has a code only for a missing login; a model's status has to be found in the rest.
fn failure_code(words: &str, statuses: impl IntoIterator<Item = u64>) -> Option<FailureCode> {
    let in_words = words
        .split([' ', ':', '(', ')'])
        .filter_map(|word| word.parse().ok());
    let mut statuses = statuses.into_iter().chain(in_words);
    let lowered = words.to_lowercase();
    let names_login = ["unauthorized", "api key", "authenticat"]
        .iter()
        .any(|sign| lowered.contains(sign));
    match statuses.find(|status| (400..600).contains(status)) {
        Some(status) => Some(FailureCode::from_http_status(status)),
        None => names_login.then_some(FailureCode::Auth),
    }
}
