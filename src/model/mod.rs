//! Plain data and the fold from events to state. Nothing here does I/O.
//!
//! A [`Command`] is everything a user can ask for and an [`Event`] is everything that happens.
//! [`Task::apply`] and [`History::apply`] are the only ways state changes, whether the events are
//! live or read back from a log.

mod capabilities;
mod changes;
mod check;
mod command;
mod comment;
mod event;
pub mod export;
mod failure;
mod fingerprint;
mod fold;
mod handoff;
mod id;
mod message;
pub mod name;
mod news;
mod overrides;
mod pace;
mod placement;
mod project;
mod race;
mod request;
mod review;
mod rule;
mod service;
mod settings;
mod subagent;
mod supply;
mod survey;
mod task;
pub mod text;
mod tool;
mod transcript;
mod tuning;
mod usage;
mod work;

pub use capabilities::{Capabilities, ModelInfo, Oversight, SlashCommand};
pub use changes::{
    ChangedFile, Changes, FileContent, FileDiff, FileKind, FileList, FilePath, FileStatus, Hunk,
    Scope, Tally, Version,
};
pub use check::{Check, Retries, Verdict};
pub use command::{Command, NewTask, Refusal, RefusalCode, Submit};
pub use comment::{Comment, Opinion, Side};
pub use event::{Event, EventKind, Level, Link, Outcome, Voice};
pub use failure::{Failure, FailureCode};
pub use fingerprint::Fingerprint;
pub use handoff::{Conversation, Departure, HandOff, Handover, Import, Seat};
pub use id::{
    CommentId, ItemId, MessageId, ObjectId, ProjectId, RaceId, RequestId, SubagentId, TaskId,
};
pub use message::{Delivery, Image, Message};
pub use overrides::{Access, Isolation, Overrides};
pub use pace::Pace;
pub use placement::{Placement, RemoteDirs, RunnerKind};
pub use project::Project;
pub use race::{Entrant, Race};
pub use request::{
    Answer, Appraisal, Ask, Choice, Decider, GrantScope, ProjectCode, Question, Request, Resolution,
};
pub use review::{
    Cut, Fork, LandPreview, Landing, Reversal, ReviewCommand, ReviewEvent, RewindPreview, Rewound,
    WorkspaceChoice, Worktree,
};
pub use rule::{Pattern, Rule, RuleError, RuleKind, RuleList};
pub use service::{Condition, Health, Labels, Service, ServiceOrder, ServiceOwner, ServiceStatus};
pub use settings::{Mode, Settings};
pub use subagent::{Spawn, Step, StepStatus, Subagent, SubagentKind, SubagentStatus};
pub use supply::{Standing, Supply, SupplyKind};
pub use survey::{SupplyState, Surveyed};
pub use task::{Checkpoint, Identity, Phase, Process, Progress, Protocol, Stage, State, Task};
pub use tool::{Change, FileEdit, Tool, ToolKind, ToolStatus};
pub use transcript::{Body, History, Item, ToolCall, Transcript};
pub use tuning::{Tuning, TuningRange};
pub use usage::{Quota, QuotaWindow, Tokens, Usage};
pub use work::{Edit, Mark, Span, Tree, Turn, Work};
