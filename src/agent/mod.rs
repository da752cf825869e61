//! One driver for each protocol: instructions in, reports out. Vendors end here.
//!
//! A [`Driver`] only translates, with no I/O, so a recorded exchange can be replayed through it.
//! [`connect`] puts one in front of a process, or runs a [`Resident`], which needs none.

mod acp;
mod builtin;
mod claude;
mod codex;
mod connection;
pub mod demo;
mod elicitation;
mod fingerprint;
mod http;
mod json;
mod kit;
mod launch;
pub mod masking;
mod outbox;
pub mod past;
mod patch;
pub mod project_code;
mod resident;
pub mod retry;
mod rpc;
pub mod secrets;
mod side_channel;

use std::path::PathBuf;
use std::time::Duration;

use serde_json::Value;
use tempfile::TempDir;
use tokio::sync::mpsc;

pub use builtin::remote;
pub use connection::{Connection, connect, connect_with};
pub use json::parse as parse_line;
pub use kit::{Inspection, Kit, McpServer, Outfit, home_variables};
pub use launch::Launch;
pub use outbox::Outbox;
pub use resident::{Reporter, Resident};
pub use side_channel::{SideCall, SideServer};

use crate::config::Agent;
use crate::model::{
    Answer, Ask, Capabilities, EventKind, Failure, ItemId, Message, MessageId, Mode, ModelInfo,
    Outcome, Protocol, Refusal, RefusalCode, RequestId, SubagentId, Tool,
};
use crate::runner::Invocation;

#[derive(Clone, Debug, PartialEq)]
pub enum Instruction {
    Prompt {
        message: Message,
        mode: Mode,
    },
    Steer(Message),
    Answer {
        request: RequestId,
        answer: Answer,
    },
    /// The reply to [`Report::Screen`].
    Screened {
        request: RequestId,
        verdict: Screening,
    },
    /// In mid-turn too. It governs what the agent can change at once; a prompt repeats it.
    SetMode(Mode),
    StopSubagent(SubagentId),
    /// Also withdraws every open request.
    Interrupt,
}

/// It closes when the agent is to end.
pub type Instructions = mpsc::UnboundedReceiver<Instruction>;

#[derive(Clone, Debug, PartialEq)]
#[allow(clippy::large_enum_variant, reason = "nearly all are events")]
pub enum Report {
    /// The handshake is done, and instructions may follow.
    Ready,
    /// It was started for one prompt, and must end with that turn.
    SingleUse,
    /// Reported once the agent would be able to resume it.
    Conversation(String),
    /// Its latest point, as a turn ends. Only an agent that can fork reports one.
    Position(String),
    /// Those that it keeps, when that is what it was launched for.
    Conversations(Vec<crate::model::Conversation>),
    /// Each message gets exactly one, unless the agent is lost first.
    Receipt(MessageId, Receipt),
    /// Agents also start turns that nobody prompted.
    TurnStarted,
    TurnEnded(Outcome),
    Asked {
        id: RequestId,
        call: Option<ItemId>,
        subagent: Option<SubagentId>,
        ask: Ask,
    },
    Withdrawn(RequestId),
    /// The agent is about to make a call that it might not ask about, and waits for a verdict.
    Screen {
        id: RequestId,
        call: Option<ItemId>,
        subagent: Option<SubagentId>,
        tool: Tool,
    },
    /// The agent entered or left a mode by itself.
    ModeChanged(Mode),
    /// Reported before `Ready`, by an agent that has one.
    Catalogue(Vec<ModelInfo>),
    /// Whether an MCP server has connected, and with how many tools if the agent says.
    Server(String, Result<Option<usize>, String>),
    /// Goes into the log as it is.
    Event(Option<SubagentId>, EventKind),
    /// The end of stderr, and whatever on stdout was not understood.
    Diagnostics(String),
    /// The agent is dead or of no more use, and is being cleaned up.
    Lost(Failure),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Receipt {
    Delivered,
    /// Unread, through no fault of its own: it can be sent again.
    Returned,
    Rejected(String),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Screening {
    /// No rule objects: the agent decides whether to ask.
    Pass,
    Ask,
    Deny {
        reason: String,
    },
}

const NO_SCHEMAS: &str = "has no structured output of its own";

pub trait Driver: Send + Sync {
    /// As far as they are known by now, which at first is from the kind of agent alone.
    fn capabilities(&self) -> Capabilities;
    /// Why the agent would not itself hold a reply to this schema, if it would not.
    fn objection_to_schema(&self, _schema: &Value, _is_open: bool) -> Option<&'static str> {
        Some(NO_SCHEMAS)
    }

    /// Adds what the protocol needs to the agent's command line.
    fn prepare(&self, invocation: &mut Invocation);
    /// Writes any files that the agent needs for as long as it runs.
    fn provide(&self, _: &mut Invocation) -> Result<Option<TempDir>, Failure> {
        Ok(None)
    }

    /// For an agent that says over HTTP what its pipes leave out.
    fn side_server(&self) -> Option<SideServer> {
        None
    }
    fn start(&mut self, out: &mut Outbox);
    fn instruct(&mut self, instruction: Instruction, out: &mut Outbox);
    /// Must take any JSON at all.
    fn receive(&mut self, message: Value, out: &mut Outbox);
    /// A line of its stderr.
    fn overhear(&mut self, _line: &str, _out: &mut Outbox) {}

    /// A line of the agent's was too long to read.
    fn on_line_skipped(&mut self, _out: &mut Outbox) {}
    /// For a driver that must poll its agent: [`Self::wake`] is called this often while it is set.
    fn wake_after(&self) -> Option<Duration> {
        None
    }
    fn wake(&mut self, _out: &mut Outbox) {}
}

/// How an agent is run.
pub enum Body {
    Process(Box<dyn Driver>),
    Resident(Box<dyn Resident>),
}

impl Body {
    fn of(launch: &Launch) -> Self {
        let launch = launch.clone();
        match launch.agent.protocol {
            Protocol::Claude => Self::Process(Box::new(claude::Claude::new(launch))),
            Protocol::Codex => Self::Process(Box::new(codex::Codex::new(launch))),
            Protocol::Builtin => Self::Resident(Box::new(builtin::Builtin(launch))),
            Protocol::Demo => Self::Resident(Box::new(demo::Demo { dir: launch.dir })),
            Protocol::Acp => Self::Process(acp::driver(launch)),
        }
    }

    fn into_driver(self) -> Option<Box<dyn Driver>> {
        match self {
            Self::Process(driver) => Some(driver),
            Self::Resident(_) => None,
        }
    }
}

/// `None` for an agent that has no process.
pub fn driver(launch: &Launch) -> Option<Box<dyn Driver>> {
    Body::of(launch).into_driver()
}

/// One that has none can only run on this machine.
pub fn has_process(agent: &Agent) -> bool {
    driver(&Launch::bare(agent, PathBuf::new())).is_some()
}

/// What an agent can do, before any handshake has said otherwise.
pub fn capabilities(agent: &Agent) -> Capabilities {
    match Body::of(&Launch::bare(agent, PathBuf::new())) {
        Body::Process(driver) => driver.capabilities(),
        Body::Resident(resident) => resident.capabilities(),
    }
}

/// `is_open` if its process is running already.
pub fn check_native_schema(agent: &Agent, schema: &str, is_open: bool) -> Result<(), Refusal> {
    let schema = json::parse(schema.as_bytes()).unwrap_or_default();
    let objection = match driver(&Launch::bare(agent, PathBuf::new())) {
        Some(driver) => driver.objection_to_schema(&schema, is_open),
        None => Some(NO_SCHEMAS),
    };
    objection.map_or(Ok(()), |objection| {
        Err(RefusalCode::Unsupported.because(format!("{} {objection}.", agent.title())))
    })
}

/// Whether it has what it needs in order to start in `dir`.
pub fn check(agent: &Agent, dir: PathBuf) -> Result<(), Failure> {
    match Body::of(&Launch::bare(agent, dir.clone())) {
        Body::Process(_) => Launch::bare(agent, dir).command().map(drop),
        Body::Resident(resident) => resident.check(),
    }
}

/// As [`check`], for an agent that is about to be used.
pub fn confirm(agent: &Agent, dir: PathBuf) -> Result<(), Failure> {
    match Body::of(&Launch::bare(agent, dir.clone())) {
        Body::Process(_) => check(agent, dir),
        Body::Resident(resident) => resident.confirm(),
    }
}
