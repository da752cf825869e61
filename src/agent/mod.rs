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
mod json;
mod kit;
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

pub use builtin::remote;
pub use connection::{Connection, connect, connect_with};
pub use json::parse as parse_line;
pub use kit::{Inspection, Kit, McpServer, Outfit, home_variables};
pub use outbox::Outbox;
pub use resident::{Orders, Reporter, Resident};
pub use side_channel::{SideCall, SideServer};

use crate::config::Agent;
use crate::model::{
    Answer, Ask, Capabilities, EventKind, Failure, FailureCode, ItemId, Message, MessageId, Mode,
    ModelInfo, Outcome, Protocol, RequestId, Settings, SubagentId, Tool,
};
use crate::runner::{Invocation, Place};

/// All that is needed to start an agent for a task.
#[derive(Clone, Debug, PartialEq)]
pub struct Launch {
    pub agent: Agent,
    pub place: Place,
    pub dir: PathBuf,
    pub settings: Settings,
    /// The conversation to resume.
    pub conversation: Option<String>,
    /// Go on in a copy of the conversation that ends at this [`Report::Position`].
    pub branch_at: Option<String>,
    /// The agent need not keep the conversation.
    pub is_passing: bool,
    /// That of its first prompt, for an agent that takes one only as it starts.
    pub schema: Option<String>,
    /// Whether the agent may load the code and settings that the repository brings for it.
    pub trusted: bool,
    pub kit: Kit,
    /// A directory of the task's, which may not exist yet. `None` if the launch is for no task.
    pub state_dir: Option<PathBuf>,
}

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
        verdict: Verdict,
    },
    /// In mid-turn too. It governs what the agent can change at once; a prompt repeats it.
    SetMode(Mode),
    StopSubagent(SubagentId),
    /// Also withdraws every open request.
    Interrupt,
}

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
pub enum Verdict {
    /// No rule objects: the agent decides whether to ask.
    Pass,
    Ask,
    Deny {
        reason: String,
    },
}

pub trait Driver: Send + Sync {
    /// As far as they are known by now, which at first is from the kind of agent alone.
    fn capabilities(&self) -> Capabilities;
    /// Adds what the protocol needs to the agent's command line.
    fn prepare(&self, invocation: &mut Invocation);
    /// For an agent that says over HTTP what its pipes leave out.
    fn side_server(&self) -> Option<SideServer> {
        None
    }
    fn start(&mut self, out: &mut Outbox);
    fn instruct(&mut self, instruction: Instruction, out: &mut Outbox);
    /// Must take any JSON at all.
    fn receive(&mut self, message: Value, out: &mut Outbox);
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
}

/// `None` for an agent that has no process.
pub fn driver(launch: &Launch) -> Option<Box<dyn Driver>> {
    match Body::of(launch) {
        Body::Process(driver) => Some(driver),
        Body::Resident(_) => None,
    }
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

impl Launch {
    /// For no task: a new conversation, with nothing chosen and nothing trusted.
    pub fn bare(agent: &Agent, dir: PathBuf) -> Self {
        Self {
            agent: agent.clone(),
            place: Place::HOST,
            dir,
            settings: Settings::default(),
            conversation: None,
            branch_at: None,
            is_passing: false,
            schema: None,
            trusted: false,
            kit: Kit::default(),
            state_dir: None,
        }
    }

    /// The agent's own, if its program is installed. Another place says so when it is started.
    fn command(&self) -> Result<Invocation, Failure> {
        let agent = &self.agent;
        let invocation = Invocation {
            program: agent.program.clone(),
            args: agent.leading_args.clone(),
            env: agent.env.clone(),
            dir: self.dir.clone(),
        };
        if self.place != Place::HOST || invocation.locate().is_some() {
            return Ok(invocation);
        }
        let (title, program) = (agent.title(), agent.program.display());
        let message = format!("{title} is not installed: there is no program `{program}`.");
        Err(Failure::new(FailureCode::AgentUnavailable, message)
            .remedied_by(agent.how_to_install()))
    }

    /// As the agent will find it, as far as we know.
    fn variable(&self, name: &str) -> Option<String> {
        self.agent
            .env
            .get(name)
            .cloned()
            .or_else(|| self.place.variable(name))
    }

    pub fn how_to_log_in(&self) -> String {
        match self.place.destination() {
            None => self.agent.how_to_log_in(),
            Some(there) => format!(
                "It needs a login of its own there, once: run `agent-tui runner login {} --agent {}`, then send again.",
                there.runner, self.agent.name
            ),
        }
    }

    /// Words a failure that the agent reported, keeping its own words as the cause.
    fn failure(&self, code: FailureCode, cause: &str) -> Failure {
        let title = self.agent.title();
        let message = match code {
            FailureCode::Auth => format!("{title} is not logged in, or its login was refused."),
            FailureCode::Quota => format!("{title} has reached its usage limit."),
            FailureCode::UpstreamOverloaded => format!("The model behind {title} is overloaded."),
            FailureCode::UpstreamError => format!("{title} lost its model."),
            FailureCode::ResumeRejected => format!("{title} cannot resume this conversation."),
            FailureCode::Rejected => format!("{title} refused the message."),
            FailureCode::PolicyError => format!("{title} would not ask before it acts."),
            FailureCode::Timeout => format!("{title} did not answer in time."),
            FailureCode::AgentError
            | FailureCode::AgentUnavailable
            | FailureCode::Incompatible
            | FailureCode::Untrusted
            | FailureCode::SetUp
            | FailureCode::LeaseLost
            | FailureCode::Storage => format!("{title} reported an error."),
        };
        let failure = Failure::new(code, message).caused_by(cause);
        match code {
            FailureCode::Auth => failure.remedied_by(self.how_to_log_in()),
            _ => failure,
        }
    }

    /// What it means when the agent will not open its conversation.
    fn opening_failure(&self, cause: &str) -> Failure {
        match self.conversation {
            Some(_) => self.failure(FailureCode::ResumeRejected, cause),
            None => self.failure(FailureCode::AgentError, cause),
        }
    }
}
