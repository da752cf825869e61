//! `cancel`, `queue`, `set` and `command`: the rest of what a window can do to a task.

use jiff::Timestamp;

use super::args::TuningFlags;
use super::{Context, Exit, life, send};
use crate::model::{Command, Message, Mode, RefusalCode, Settings, Task, Tuning};

#[derive(clap::Args)]
pub struct Cancel {
    name: String,
    /// Stop only this subagent or background command
    #[arg(long, value_name = "ID")]
    subagent: Option<String>,
    /// End the agent's process as well
    #[arg(long, conflicts_with = "subagent")]
    close: bool,
}

/// Resume or change a task's queue. `show` lists it, with each message's id
#[derive(clap::Subcommand)]
pub enum Queue {
    /// Go on with a paused queue
    Resume,
    /// After a turn that hit a usage limit: continue once that resets
    AtReset,
    /// Remove every message
    Clear,
    /// Remove one message
    Rm { id: String },
    /// Replace a message's text
    Edit { id: String, text: String },
    /// Give a message another position, from 1
    Move { id: String, position: usize },
    /// Send a message at once, steering the turn if one runs
    Now { id: String },
}

#[derive(clap::Args)]

pub struct Changes {
    /// safe, edits, auto, plan or yolo
    #[arg(long)]
    pub mode: Option<Mode>,
    /// As the agent names it, or `default`
    #[arg(long)]
    pub model: Option<String>,
    #[command(flatten)]
    pub tuning: TuningFlags,
    /// Go on without the agent's memory of this task
    #[arg(long)]
    pub fresh: bool,
}

impl Changes {
    pub fn commands(&self, task: &Task) -> Vec<Command> {
        let model = self.model.as_ref().or(task.settings.model.as_ref());
        let tuning = self.tuning.chosen();
        let is_changed = self.model.is_some() || tuning != Tuning::default();
        let set_model = Command::SetModel {
            model: model.filter(|model| *model != Settings::DEFAULT).cloned(),
            tuning,
        };
        let commands = [
            self.mode.map(|mode| Command::SetMode { mode }),
            self.fresh.then_some(Command::StartFresh),
            is_changed.then_some(set_model),
        ];
        commands.into_iter().flatten().collect()
    }
}

pub fn cancel(context: &Context, args: Cancel) -> anyhow::Result<Exit> {
    let command = match args.subagent {
        Some(id) => Command::StopSubagent {
            subagent: id.into(),
        },
        None if args.close => Command::Close,
        None => Command::Cancel,
    };
    life::send(context, &args.name, command)
}

pub fn queue(context: &Context, name: &str, change: Queue) -> anyhow::Result<Exit> {
    let command = match change {
        Queue::Resume => Command::ResumeQueue,
        Queue::AtReset => Command::ContinueAtReset,
        Queue::Clear => Command::ClearQueue,
        Queue::Rm { id } => Command::Unqueue { message: id.into() },
        Queue::Move { id, position } => Command::MoveQueued {
            message: id.into(),
            position,
        },
        Queue::Now { id } => Command::SendQueuedNow { message: id.into() },
        Queue::Edit { id, text } => Command::EditQueued {
            message: Message {
                id: id.into(),
                ..Message::new(send::text_of(&text)?, Timestamp::now())
            },
        },
    };
    life::send(context, name, command)
}

pub fn set(context: &Context, name: &str, changes: &Changes) -> anyhow::Result<Exit> {
    let task = context.find(name)?;
    let commands = changes.commands(&task);
    if commands.is_empty() {
        return Err(RefusalCode::InvalidInput
            .because("Say what to change, such as --mode or --model.")
            .into());
    }
    for command in commands {
        context.send(&task.id, command)?;
    }
    Ok(Exit::Done)
}

pub fn command(context: &Context, name: &str, json: &str) -> anyhow::Result<Exit> {
    let command = serde_json::from_str(&send::text_of(json)?).map_err(|error| {
        RefusalCode::InvalidInput.because(format!("That is not a command: {error}."))
    })?;
    life::send(context, name, command)
}
