//! `rename`, `pin`, `settle`, `reopen`, `archive` and `rm`: each is one command to one task.

use super::{Context, Exit};
use crate::model::{Command, Stage, name};

pub fn send(context: &Context, name: &str, command: Command) -> anyhow::Result<Exit> {
    context.send(&context.find(name)?.id, command)?;
    Ok(Exit::Done)
}

pub fn set_stage(context: &Context, name: &str, stage: Stage) -> anyhow::Result<Exit> {
    send(context, name, Command::SetStage { stage })
}

pub fn remove(context: &Context, reference: &str, force: bool) -> anyhow::Result<Exit> {
    let task = context.find(reference)?;
    // Or a repeated `rm fix` would go on to `fix-2`.
    name::ensure_whole(&task, reference, "deleting cannot be undone.")?;
    let command = if force {
        Command::Discard
    } else {
        Command::Delete { force }
    };
    context.send(&task.id, command)?;
    Ok(Exit::Done)
}
