//! `rename`, `pin`, `settle`, `reopen`, `archive` and `rm`: each is one command to one task.

use super::{Context, Exit};
use crate::model::{Command, Stage};

pub fn send(context: &Context, name: &str, command: Command) -> anyhow::Result<Exit> {
    context.send(&context.find(name)?.id, command)?;
    Ok(Exit::Done)
}

pub fn set_stage(context: &Context, name: &str, stage: Stage) -> anyhow::Result<Exit> {
    send(context, name, Command::SetStage { stage })
}
