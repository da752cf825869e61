//! `send`, and what becomes of a message.

use std::io::{self, Read};
use std::time::Duration;

use jiff::Timestamp;
use serde::Serialize;
use tokio::time::Instant;

use super::following::Follower;
use super::{Context, Exit, console, requests};
use crate::model::{
    Command, Delivery, Event, EventKind, Message, MessageId, Outcome, Process, Progress, Refusal,
    RefusalCode, Submit, Task, TaskId,
};
use crate::session::until;

/// An agent may not look at a message until its model, or its command, has finished.
const RECEIPT_PATIENCE: Duration = Duration::from_secs(5);
const ID_BYTES: usize = 200;

#[derive(clap::Args)]
pub struct Args {
    name: String,
    /// `-` reads it from stdin
    #[arg(allow_hyphen_values = true)]
    text: String,
    /// If a turn is running, wait for a turn of its own
    #[arg(long)]
    queue: bool,
    /// If a turn is running, add to it. The default, unless `enter_while_working` says otherwise
    #[arg(long, conflicts_with = "queue")]
    steer: bool,
    /// Makes a repeat safe: a message with this id is only ever sent once
    #[arg(long, value_parser = message_id)]
    id: Option<MessageId>,
    /// Print the outcome as JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Receipt<'a> {
    task: &'a TaskId,
    id: &'a MessageId,
    outcome: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    position: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<&'a str>,
}

pub fn send(context: &Context, args: Args) -> anyhow::Result<Exit> {
    let mut message = Message::new(text_of(&args.text)?, Timestamp::now());
    message.id = args.id.unwrap_or(message.id);
    let how = match (args.queue, args.steer) {
        (true, _) => Submit::Queue,
        (_, true) => Submit::Steer,
        _ => context.manager.config().enter_while_working,
    };
    let (task, id) = (context.find(&args.name)?.id, message.id.clone());
    context.send(&task, Command::Submit { message, how })?;
    report_fate(context, &task, &id, args.json)
}

/// Waits to learn what became of a message that has been submitted, and prints that.
pub fn report_fate(
    context: &Context,
    task: &TaskId,
    id: &MessageId,
    as_json: bool,
) -> anyhow::Result<Exit> {
    let mut follower = Follower::from_now(&context.manager, task)?;
    let mut delivery = context.manager.delivery(task, id)?;
    context.runtime.block_on(async {
        let mut deadline = None;
        while delivery.is_none() && is_on_its_way(&follower.task, id) {
            if follower.task.process == Process::Ready {
                deadline.get_or_insert(Instant::now() + RECEIPT_PATIENCE);
            }
            let note = |_: &Task, event: &Event| {
                if let EventKind::MessageSettled {
                    id: settled,
                    delivery: how,
                } = &event.kind
                    && settled == id
                {
                    delivery = Some(how.clone());
                }
                Ok(())
            };
            tokio::select! {
                advanced = follower.advance(note) => advanced?,
                () = until(deadline) => break,
            }
        }
        anyhow::Ok(())
    })?;

    let task = &follower.task;
    let position = task.queue.iter().position(|queued| queued.id == *id);
    let position = position
        .filter(|_| delivery.is_none())
        .map(|index| index + 1);
    let (outcome, reason, exit) = match &delivery {
        Some(Delivery::Accepted) => ("accepted", None, Exit::Done),
        Some(Delivery::Rejected { reason }) => ("rejected", Some(reason.as_str()), Exit::Failed),
        Some(Delivery::Uncertain) => ("uncertain", None, Exit::Failed),
        Some(Delivery::Cancelled) => ("cancelled", None, Exit::Cancelled),
        None if position.is_some() => ("queued", None, Exit::Done),
        None if task.process == Process::Starting => ("sending", None, Exit::NeedsYou),
        None => ("sending", None, Exit::Done),
    };
    let out = &mut io::stdout();
    match (position, reason) {
        _ if as_json => console::json(
            out,
            &Receipt {
                task: &task.id,
                id,
                outcome,
                position,
                reason,
            },
        )?,
        (Some(position), _) => console::line(out, &format!("{outcome} {position}"))?,
        (_, Some(reason)) => console::line(out, &format!("{outcome}: {reason}"))?,
        (None, None) => console::line(out, outcome)?,
    }
    match (exit, &task.progress) {
        (Exit::NeedsYou, _) => console::note(&requests::waiting(task)),
        (Exit::Failed, Progress::Finished(outcome @ Outcome::Failed { .. })) => {
            console::note(&format!("agent-tui: {outcome}"));
        }
        _ if position.is_some() && task.queue_paused => {
            console::note("The queue is paused. `agent-tui queue NAME resume` sends it.");
        }
        _ => {}
    }
    Ok(exit)
}

/// Not so while a request holds the agent up.
fn is_on_its_way(task: &Task, id: &MessageId) -> bool {
    task.requests.is_empty() && task.in_flight.iter().any(|message| message.id == *id)
}

fn message_id(id: &str) -> Result<MessageId, String> {
    match id.is_empty() || id.len() > ID_BYTES || id.contains(char::is_control) {
        true => Err(format!(
            "an id is 1 to {ID_BYTES} bytes, with no control characters"
        )),
        false => Ok(id.into()),
    }
}

/// The argument itself, or stdin for `-`.
pub fn text_of(argument: &str) -> anyhow::Result<String> {
    if argument != "-" {
        Message::check(argument)?;
        return Ok(argument.to_owned());
    }
    let text = read_text(io::stdin(), "The text on stdin")?;
    Message::check(&text)?;
    Ok(text)
}

/// No more than a message can hold, however it was saved.
pub fn read_text(source: impl Read, what: &str) -> Result<String, Refusal> {
    let refuse = |fault: &str| RefusalCode::InvalidInput.because(format!("{what} {fault}."));
    let mut bytes = Vec::new();
    let read = source
        .take(Message::MAX_BYTES as u64 + 1)
        .read_to_end(&mut bytes);
    if read.map_err(|error| refuse(&format!("cannot be read: {error}")))? > Message::MAX_BYTES {
        return Err(refuse(
            "is over 1 MiB. Shorten it, or name a file for the agent to read",
        ));
    }
    let text = String::from_utf8(bytes).map_err(|_| refuse("is not UTF-8. Save it as UTF-8"))?;
    Ok(text
        .trim_start_matches('\u{feff}')
        .replace("\r\n", "\n")
        .trim_end()
        .to_owned())
}
