//! Where agents differ in ways that the handshake does not tell.

use super::opencode;
use crate::agent::Launch;
use crate::config::Agent;
use crate::model::Failure;
use crate::runner::Invocation;

pub(super) struct Dialect {
    /// To others, a second prompt in mid-turn is a cancel or an error.
    pub second_prompt_steers: bool,
    /// A JSON pointer into a tool call's update, for an agent that reports any exit as success.
    pub exit_code: Option<&'static str>,
    pub asking: Asking,
}

/// What it takes to make the agent ask before it acts.
pub(super) enum Asking {
    ByItself,
    OpenCodeConfig,
}

const STANDARD: Dialect = Dialect {
    second_prompt_steers: false,
    exit_code: None,
    asking: Asking::ByItself,
};

impl Dialect {
    pub fn of(agent: &Agent) -> &'static Self {
        match agent.preset.map(|preset| preset.name) {
            Some("opencode") => &opencode::DIALECT,
            _ => &STANDARD,
        }
    }
}

pub(in crate::agent) async fn make_it_ask(
    launch: &Launch,
    invocation: &mut Invocation,
) -> Result<(), Failure> {
    match Dialect::of(&launch.agent).asking {
        Asking::ByItself => Ok(()),
        Asking::OpenCodeConfig => opencode::configure(launch, invocation).await,
    }
}
