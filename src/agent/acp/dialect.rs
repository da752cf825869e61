//! Where agents differ in ways that the handshake does not tell.
//!
//! Every default is the protocol as written, so an agent that we do not know needs nothing here.

use std::time::Duration;

use serde_json::Value;
use tempfile::TempDir;

use super::call_update::CallUpdate;
use super::{codebuddy, copilot, cursor, gemini, opencode, pi};
use crate::agent::{Launch, Outbox};
use crate::config::Agent;
use crate::model::{Answer, Ask, Capabilities, Failure, Level, ModelInfo, SubagentId};
use crate::runner::Invocation;

pub(super) fn of(agent: &Agent) -> Box<dyn Dialect> {
    match agent.kind().name {
        "codebuddy" => Box::new(codebuddy::CodeBuddy::default()),
        "copilot" => Box::new(copilot::Copilot::default()),
        "cursor" => Box::new(cursor::Cursor::default()),
        "gemini" => Box::new(gemini::Gemini::default()),
        "opencode" => Box::new(opencode::OverAcp),
        "pi" => Box::new(pi::Pi::default()),
        _ => Box::new(Standard),
    }
}

struct Standard;

impl Dialect for Standard {}

pub(super) trait Dialect: Send + Sync {
    fn habits(&self) -> Habits {
        Habits::default()
    }

    /// The handshake corrects `resume`, `images` and `plan_mode`.
    fn capabilities(&self) -> Capabilities {
        Capabilities::default()
    }

    /// Adds the arguments and variables that make it ask.
    fn prepare(&self, _: &Launch, _: &mut Invocation) {}

    /// Writes any files that it needs in order to ask.
    fn provide(&self, _: &Launch, _: &mut Invocation) -> Result<Option<TempDir>, Failure> {
        Ok(None)
    }

    /// Reads or amends the answer that opened the session.
    fn opened(&mut self, _answer: &mut Value) {}

    /// Adds what its `entry` in the agent's list says of a model.
    fn model(&self, _entry: &Value, _: &mut ModelInfo) {}

    /// Whose text, usage or new call an update is.
    fn speaker(&mut self, _update: &Value) -> Speaker {
        Speaker::Main
    }

    /// Tells the agent's own status lines from what the model says.
    fn aside(&self, _text: &str, _update: &Value) -> Option<Aside> {
        None
    }

    /// Amends the standard reading of `raw`.
    fn call(&mut self, _raw: &Value, _: &mut CallUpdate, _: &mut Outbox) {}

    /// Reads the `_meta` of a `session_info_update`.
    fn info(&mut self, _update: &Value, _: &mut Outbox) {}

    /// Every call is over, whether or not the agent has said so.
    fn turn_ended(&mut self) {}

    /// What a request asks, if it is a question or a plan and no mere permission.
    fn ask(&self, _method: &str, _params: &Value) -> Option<Ask> {
        None
    }

    /// The reply to such a request, unless picking one of its options is enough. A request that is
    /// withdrawn has no `answer`.
    fn reply(&self, _method: &str, _params: &Value, _answer: Option<&Answer>) -> Option<Reply> {
        None
    }

    /// Takes a method of the agent's own that needs no user, and returns its result.
    fn extension(&mut self, _method: &str, _params: &Value, _: &mut Outbox) -> Option<Value> {
        None
    }
}

/// The quirks that are plain data.
#[derive(Default)]
pub(super) struct Habits {
    /// Config options, each with the value that keeps it asking.
    pub asking_options: &'static [(&'static str, &'static str)],
    /// Slash commands under which it would act without asking us.
    pub unasking_commands: &'static [&'static str],
    /// The `_meta` of our capabilities, which switches its extensions on.
    pub client_meta: Option<Value>,
    /// The `authenticate` method that takes up a login which the user has already made.
    pub login_method: Option<&'static str>,
    /// It loads a session that it has lost as an empty one.
    pub loads_any_session: bool,
    /// It ignores the MCP servers of a session, and is given them another way.
    pub drops_servers: bool,
    pub steering: Steering,
    pub counting: Counting,
    /// For this long after a cancel, it cancels the next prompt too.
    pub cancel_lingers: Option<Duration>,
}

/// How to steer an agent whose capabilities say that it can be.
#[derive(Default)]
pub(super) enum Steering {
    #[default]
    SecondPrompt,
    /// `session/steer`.
    Request,
}

/// What the `usage` in a prompt's result covers.
#[derive(Clone, Copy, Default)]
pub(super) enum Counting {
    #[default]
    Turn,
    Process,
    /// Only the last model call, from which no total can be made.
    LastCall,
}

pub(super) enum Speaker {
    Main,
    Subagent(SubagentId),
    /// One of several subagents. A call is then shown as the main agent's, and the rest not at all.
    Unknown,
}

pub(super) enum Aside {
    Notice(Level, String),
    /// It fails the turn, unless the agent goes on after it.
    Error(String),
    /// The id of the mode that it is now in.
    Mode(String),
    Noise,
}

pub(super) struct Reply {
    /// A request to make, and to wait for, before replying.
    pub first: Option<(&'static str, Value)>,
    pub result: Value,
}
