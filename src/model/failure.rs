use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Refusal, RefusalCode};

/// Why a turn failed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Failure {
    pub code: FailureCode,
    pub message: String,
    /// Whether sending again, with nothing changed, can help.
    pub retryable: bool,
    /// The agent's own words, or the end of its stderr.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
    /// What to do next.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub remedy: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FailureCode {
    AgentError,
    AgentUnavailable,
    Auth,
    Quota,
    UpstreamOverloaded,
    UpstreamError,
    Rejected,
    Timeout,
    PolicyError,
    Incompatible,
    ResumeRejected,
    Storage,
    /// Of a new worktree.
    SetUp,
    /// The task's lock file was removed or replaced under its holder.
    LeaseLost,
    /// The agent would run code of the repository's that the user has not agreed to.
    Untrusted,
}

impl FailureCode {
    pub fn from_http_status(status: u64) -> Self {
        match status {
            401 => Self::Auth,
            429 | 503 | 529 => Self::UpstreamOverloaded,
            500.. => Self::UpstreamError,
            _ => Self::AgentError,
        }
    }
}

impl Failure {
    pub fn new(code: FailureCode, message: impl Into<String>) -> Self {
        use FailureCode::*;
        let remedy = match code {
            UpstreamError => Some("Send a message to go on."),
            UpstreamOverloaded | Quota => Some(
                "Send a message to go on, or give the task to another agent: /handoff, or `agent-tui handoff`.",
            ),
            Incompatible | ResumeRejected => Some(
                "To go on without the agent's memory, type /fresh, or pass --fresh to `agent-tui run`.",
            ),
            _ => None,
        };
        Self {
            code,
            message: message.into(),
            retryable: matches!(code, UpstreamOverloaded | UpstreamError | Timeout),
            cause: None,
            remedy: remedy.map(str::to_owned),
        }
    }

    pub fn caused_by(self, cause: &str) -> Self {
        let cause = Some(cause.trim().to_owned()).filter(|cause| !cause.is_empty());
        Self { cause, ..self }
    }

    /// For work outside any turn, to which the remedy would not apply.
    pub fn into_refusal(self) -> Refusal {
        RefusalCode::AgentUnavailable.because(
            Self {
                remedy: None,
                ..self
            }
            .to_string(),
        )
    }

    pub fn remedied_by(self, remedy: impl Into<String>) -> Self {
        let remedy = Some(remedy.into());
        Self { remedy, ..self }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)?;
        let mut details = self.cause.iter().chain(&self.remedy);
        details.try_for_each(|detail| write!(f, "\n{detail}"))
    }
}
