//! What an agent is started with, and how its failures are worded.

use std::path::PathBuf;

use super::Kit;
use crate::config::Agent;
use crate::model::{Failure, FailureCode, Settings};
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
    /// What the conversation has cost so far, in dollars, for an agent that cannot tell all of it.
    pub spent: f64,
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
            spent: 0.0,
            is_passing: false,
            schema: None,
            trusted: false,
            kit: Kit::default(),
            state_dir: None,
        }
    }

    /// The agent's own, if its program is installed. Another place says so when it is started.
    pub(super) fn command(&self) -> Result<Invocation, Failure> {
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

    /// The same without what makes it speak its protocol, and with these arguments.
    pub(super) fn plain_command(
        &self,
        args: impl IntoIterator<Item = impl Into<String>>,
    ) -> Result<Invocation, Failure> {
        let mut invocation = self.command()?;
        invocation
            .args
            .retain(|arg| !["app-server", "acp", "--acp"].contains(&arg.as_str()));
        invocation.args.extend(args.into_iter().map(Into::into));
        Ok(invocation)
    }

    /// What prints its version.
    pub fn version_check(&self) -> Option<Invocation> {
        self.check(&["--version"])
    }

    /// What fails if it is not logged in.
    pub fn login_check(&self) -> Option<Invocation> {
        self.check(self.agent.kind().login_check)
    }

    /// Only a preset's program is known to take such arguments.
    fn check(&self, args: &[&str]) -> Option<Invocation> {
        let is_known =
            self.agent.preset.is_some() && super::has_process(&self.agent) && !args.is_empty();
        self.plain_command(args.iter().copied())
            .ok()
            .filter(|_| is_known)
    }

    /// As the agent will find it, as far as we know.
    pub(super) fn variable(&self, name: &str) -> Option<String> {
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
    pub(super) fn failure(&self, code: FailureCode, cause: &str) -> Failure {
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
    pub(super) fn opening_failure(&self, cause: &str) -> Failure {
        match self.conversation {
            Some(_) => self.failure(FailureCode::ResumeRejected, cause),
            None => self.failure(FailureCode::AgentError, cause),
        }
    }

    pub(super) fn handshake_timeout(&self) -> Failure {
        let (seconds, name) = (self.agent.handshake.as_secs(), &self.agent.name);
        self.failure(FailureCode::Timeout, "").remedied_by(format!(
            "It had {seconds} s to start. Send again, or raise `handshake_seconds` under [agents.{name}]."
        ))
    }
}
