//! One vocabulary for all that happens to a task. An event is a line of `events.jsonl`.

use std::fmt;
use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{
    Capabilities, Checkpoint, Delivery, Failure, GrantScope, Handover, Identity, ItemId, Message,
    MessageId, QuotaWindow, Request, RequestId, Resolution, ReviewEvent, Rule, Seat, Settings,
    Spawn, Stage, Step, SubagentId, SubagentStatus, TaskId, Tokens, Tool, ToolStatus, Usage,
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Event {
    /// Counts from 1 within the task, with no gaps.
    pub seq: u64,
    pub at: Timestamp,
    pub task: TaskId,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub turn: Option<u32>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub subagent: Option<SubagentId>,
    #[serde(flatten)]
    pub kind: EventKind,
}

impl Event {
    /// What viewers are told of a task whose last event was `seq`.
    pub fn deletion(task: &TaskId, seq: u64) -> Self {
        Self {
            seq: seq + 1,
            at: Timestamp::now(),
            task: task.clone(),
            turn: None,
            subagent: None,
            kind: EventKind::Deleted,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum EventKind {
    Created {
        #[serde(flatten)]
        identity: Identity,
        settings: Settings,
        capabilities: Capabilities,
    },
    Renamed {
        name: String,
    },
    /// The agent's own title for the conversation.
    Titled {
        title: String,
    },
    SettingsChanged {
        settings: Settings,
    },
    Closed,
    Pinned {
        pinned: bool,
    },
    StageChanged {
        stage: Stage,
    },
    Seen,
    /// Only ever sent to viewers: the log is gone.
    Deleted,
    Granted {
        rules: Vec<Rule>,
        scope: GrantScope,
    },
    Revoked {
        rule: Rule,
    },

    AgentStarting,
    AgentLaunched {
        command: Vec<String>,
        dir: PathBuf,
        pid: u32,
    },
    AgentReady,
    /// All that the agent has been given, and what became of each.
    Equipped {
        supplies: Vec<super::Supply>,
    },
    /// The whole list.
    Services {
        services: Vec<super::Service>,
    },
    CapabilitiesKnown {
        capabilities: Capabilities,
    },
    AgentStopping,
    AgentExited,
    CheckpointSaved {
        checkpoint: Checkpoint,
    },
    StartedFresh,
    Fingerprinted {
        fingerprint: super::Fingerprint,
    },
    Review(ReviewEvent),
    /// With no handover, it is back with the agent that it had.
    HandedOff {
        to: Box<Seat>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        handover: Option<Box<Handover>>,
    },

    MessageQueued {
        message: Message,
        /// From 1.
        position: usize,
    },
    /// The intent to send, which is on disk before the agent is written to.
    MessageSending {
        message: Message,
        steer: bool,
    },
    MessageSettled {
        id: MessageId,
        #[serde(flatten)]
        delivery: Delivery,
    },
    /// What was really sent, where that is not what was typed.
    MessageExpanded {
        id: MessageId,
        text: String,
    },
    /// The agent itself holds this turn's reply to the prompt's schema.
    SchemaEnforced,
    QueuePaused,
    /// Paused, but only until then.
    QueueHeld {
        until: Timestamp,
    },
    QueueResumed,

    TurnStarted,
    TurnCancelling,
    TurnFinished {
        #[serde(flatten)]
        outcome: Outcome,
    },

    TextStarted {
        id: ItemId,
        voice: Voice,
    },
    /// More of a text, or of a tool call's output.
    TextDelta {
        id: ItemId,
        text: String,
    },
    /// The agent took back what it had streamed.
    TextReplaced {
        id: ItemId,
        text: String,
    },
    TextEnded {
        id: ItemId,
    },
    ToolStarted {
        id: ItemId,
        tool: Tool,
    },
    ToolUpdated {
        id: ItemId,
        tool: Tool,
    },
    ToolStatus {
        id: ItemId,
        status: ToolStatus,
    },

    /// The event's own `subagent` is the parent. A repeat corrects the description, or revives one
    /// that had ended.
    SubagentStarted {
        spawn: Spawn,
    },
    SubagentStopping {
        id: SubagentId,
    },
    SubagentEnded {
        id: SubagentId,
        status: SubagentStatus,
        /// What it reported to its parent.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        result: Option<String>,
    },
    /// The whole list.
    PlanUpdated {
        steps: Vec<Step>,
    },

    RequestRaised {
        request: Request,
    },
    /// Nobody has answered in time, and it gets as long again.
    RequestRepeated {
        id: RequestId,
    },
    RequestResolved {
        id: RequestId,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        call: Option<ItemId>,
        #[serde(flatten)]
        resolution: Resolution,
    },

    Usage {
        usage: Usage,
    },
    /// Since the last such event, so that a resume counts nothing twice.
    TokensUsed {
        tokens: Tokens,
    },
    CompactionStarted,
    CompactionFinished,
    QuotaKnown {
        windows: Vec<QuotaWindow>,
    },
    /// The model that the agent says it is using, which may not be the one chosen.
    ModelUsed {
        model: String,
    },
    Notice {
        level: Level,
        text: String,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "outcome", rename_all = "snake_case")]
pub enum Outcome {
    Completed {
        /// Set when the agent stopped at a limit and not because it was done.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        stop_reason: Option<String>,
    },
    /// By the user.
    Cancelled,
    Failed {
        failure: Failure,
    },
    /// The process that ran the task stopped or died.
    Interrupted,
}

impl Outcome {
    pub const DONE: Self = Self::Completed { stop_reason: None };

    pub fn is_completed(&self) -> bool {
        matches!(self, Self::Completed { .. })
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Completed { stop_reason: None } => f.write_str("Done"),
            Self::Completed {
                stop_reason: Some(reason),
            } => {
                write!(f, "The agent stopped early: {}", reason.replace('_', " "))
            }
            Self::Cancelled => f.write_str("Cancelled"),
            Self::Failed { failure } => failure.fmt(f),
            Self::Interrupted => f.write_str("Interrupted: agent-tui ended during this turn"),
        }
    }
}

impl From<Failure> for Outcome {
    fn from(failure: Failure) -> Self {
        Self::Failed { failure }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Voice {
    Reply,
    Reasoning,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Level {
    Info,
    Warning,
}

/// How an event depends on others, which tells a reader going backwards where it may stop.
pub enum Link<'a> {
    Opens(&'a str),
    Continues(&'a str),
}

impl EventKind {
    pub fn link(&self) -> Option<Link<'_>> {
        match self {
            Self::TextStarted { id, .. } | Self::ToolStarted { id, .. } => {
                Some(Link::Opens(id.as_str()))
            }
            Self::MessageSending { message, .. } => Some(Link::Opens(message.id.as_str())),
            Self::TextDelta { id, .. }
            | Self::TextReplaced { id, .. }
            | Self::ToolUpdated { id, .. }
            | Self::ToolStatus { id, .. } => Some(Link::Continues(id.as_str())),
            Self::MessageSettled { id, delivery } if *delivery != Delivery::Cancelled => {
                Some(Link::Continues(id.as_str()))
            }
            _ => None,
        }
    }

    /// Takes in `next` if both are pieces of one text, which keeps a fast stream small.
    pub fn absorb(&mut self, next: &Self) -> bool {
        match (self, next) {
            (
                Self::TextDelta { id, text },
                Self::TextDelta {
                    id: same,
                    text: more,
                },
            ) if id == same => {
                text.push_str(more);
                true
            }
            _ => false,
        }
    }

    /// Streamed output, as opposed to a change in what the task is or waits for.
    pub fn is_output(&self) -> bool {
        matches!(
            self,
            Self::TextStarted { .. }
                | Self::TextDelta { .. }
                | Self::TextReplaced { .. }
                | Self::TextEnded { .. }
                | Self::ToolStarted { .. }
                | Self::ToolUpdated { .. }
                | Self::ToolStatus { .. }
                | Self::Usage { .. }
                | Self::TokensUsed { .. }
                | Self::Notice { .. }
        )
    }
}
