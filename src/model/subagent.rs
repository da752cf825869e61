//! Work that goes on beside the main conversation, and the agent's plan for it.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{ItemId, SubagentId, ToolStatus, Usage};

/// How a subagent came to be.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Spawn {
    pub id: SubagentId,
    pub kind: SubagentKind,
    /// The tool call that started it, which then stands for it in its parent's transcript.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub call: Option<ItemId>,
    /// The agent's name for this type of subagent, such as `Explore`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub role: Option<String>,
    pub description: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SubagentKind {
    Agent,
    /// A command left running in the background. Its output is that of its `call`.
    Command,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Subagent {
    #[serde(flatten)]
    pub spawn: Spawn,
    pub parent: Option<SubagentId>,
    pub status: SubagentStatus,
    /// The agent has been asked to stop it, and has not yet said that it did.
    pub stopping: bool,
    pub started: Timestamp,
    pub ended: Option<Timestamp>,
    pub usage: Usage,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SubagentStatus {
    Running,
    Completed,
    Failed,
    Cancelled,
    /// The agent's process ended under it.
    Interrupted,
}

impl Subagent {
    pub(super) fn new(spawn: Spawn, parent: Option<SubagentId>, now: Timestamp) -> Self {
        Self {
            spawn,
            parent,
            status: SubagentStatus::Running,
            stopping: false,
            started: now,
            ended: None,
            usage: Usage::default(),
        }
    }

    pub fn is_running(&self) -> bool {
        self.status == SubagentStatus::Running
    }

    pub(super) fn end(&mut self, status: SubagentStatus, now: Timestamp) {
        (self.status, self.stopping, self.ended) = (status, false, Some(now));
    }
}

impl From<SubagentStatus> for ToolStatus {
    fn from(status: SubagentStatus) -> Self {
        match status {
            SubagentStatus::Running => Self::Running,
            SubagentStatus::Completed => Self::Completed,
            SubagentStatus::Failed => Self::Failed,
            SubagentStatus::Cancelled | SubagentStatus::Interrupted => Self::Interrupted,
        }
    }
}

/// A line of the agent's plan or to-do list.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Step {
    pub text: String,
    pub status: StepStatus,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StepStatus {
    Pending,
    InProgress,
    Completed,
    Failed,
}
