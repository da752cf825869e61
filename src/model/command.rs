//! What can be asked of a task. Commands are plain data, so they can cross a process boundary.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{
    Answer, Decider, Departure, Fork, GrantScope, HandOff, Import, Message, MessageId, Mode,
    RequestId, ReviewCommand, Rule, Settings, Stage, SubagentId, Tuning, WorkspaceChoice,
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "command", rename_all = "snake_case")]
pub enum Command {
    /// The caller picks the task's id, so a repeat finds the task that the first one made.
    Create(Box<NewTask>),
    Fork(Fork),
    Import(Import),
    HandOff(HandOff),
    /// Adds the turns that were had in the agent's own TUI since then.
    TakeIn(Departure),
    Review(ReviewCommand),
    Submit {
        message: Message,
        how: Submit,
    },
    Answer {
        request: RequestId,
        answer: Answer,
        by: Decider,
    },
    /// Allows a request, and from now on all that the rules which it proposed allow.
    Grant {
        request: RequestId,
        scope: GrantScope,
    },
    /// Takes back a grant for this task.
    Revoke {
        rule: Rule,
    },
    Unqueue {
        message: MessageId,
    },
    /// Replaces the queued message that has the same id.
    EditQueued {
        message: Message,
    },
    MoveQueued {
        message: MessageId,
        position: usize,
    },
    SendQueuedNow {
        message: MessageId,
    },
    ClearQueue,
    ResumeQueue,
    /// After a turn that ran out of quota: has the agent go on once that is reset.
    ContinueAtReset,
    SetMode {
        mode: Mode,
    },
    SetModel {
        /// `None` is the agent's default.
        model: Option<String>,
        #[serde(flatten)]
        tuning: Tuning,
    },
    /// Or a background command.
    StopSubagent {
        subagent: SubagentId,
    },
    Service {
        /// `None` is all of them.
        name: Option<String>,
        order: super::ServiceOrder,
    },
    /// Aborts the turn and keeps the agent.
    Cancel,
    /// Aborts the turn and ends the agent's process.
    Close,
    /// Forgets the conversation; the next prompt begins a new one.
    StartFresh,
    Rename {
        name: String,
    },
    Pin {
        pinned: bool,
    },
    SetStage {
        stage: Stage,
    },
    /// The user has looked at how the last turn ended.
    MarkSeen,
    /// Only an archived task goes without `force`, and none whose worktree has work that would be lost.
    Delete {
        force: bool,
    },
    /// Deletes it whatever that loses.
    Discard,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct NewTask {
    /// Any directory of the project.
    pub dir: PathBuf,
    pub agent: String,
    pub name: Option<String>,
    /// Names the task when `name` is absent. It is not sent.
    pub topic: String,
    #[serde(default)]
    pub workspace: WorkspaceChoice,
    pub settings: Settings,
}

/// What to do with a message if a turn is running. With none running, each starts one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Submit {
    /// Refuse it.
    Send,
    Queue,
    Steer,
}

/// A command that changed nothing, and what to do about it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[error("{message}")]
pub struct Refusal {
    pub code: RefusalCode,
    pub message: String,
    /// What to send the agent to have it clear the obstacle.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub prompt: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RefusalCode {
    NotFound,
    Ambiguous,
    AlreadyExists,
    Busy,
    WrongStage,
    InvalidInput,
    InvalidConfiguration,
    Unsupported,
    AgentUnavailable,
    /// Two changes to the same lines, or a file that is no longer as it was shown.
    Conflict,
    /// Work that exists nowhere else would be lost.
    UnsavedWork,
    /// Git, a hook or a file of the workspace failed.
    Workspace,
    Storage,
}

impl RefusalCode {
    pub fn because(self, message: impl Into<String>) -> Refusal {
        Refusal {
            code: self,
            message: message.into(),
            prompt: None,
        }
    }
}
