//! Plain data and the fold from events to state. Nothing here does I/O.
//!
//! A [`Command`] is everything a user can ask for and an [`Event`] is everything that happens.
//! [`Task::apply`] and [`History::apply`] are the only ways state changes, whether the events are
//! live or read back from a log.

mod command;
mod event;
mod failure;
mod id;
pub mod name;
mod project;
mod request;
mod task;
pub mod text;
mod tool;
mod transcript;

pub use command::{Command, NewTask, Refusal, RefusalCode, Submit};
pub use event::{Delivery, Event, EventKind, Level, Link, Message, Outcome, Voice};
pub use failure::{Failure, FailureCode};
pub use id::{ItemId, MessageId, ProjectId, RequestId, SubagentId, TaskId};
pub use project::Project;
pub use request::{Answer, Ask, Decider, Request, Resolution};
pub use task::{
    Capabilities, Checkpoint, Identity, Mode, Phase, Process, Progress, Protocol, Settings,
    SlashCommand, Stage, State, Task, Usage,
};
pub use tool::{Change, FileEdit, Tool, ToolKind, ToolStatus};
pub use transcript::{Body, History, Item, ToolCall, Transcript};
