//! What a run prints at its end.

use std::io;

use serde::Serialize;

use super::schema::{Schema, Structured};
use super::turn::Turn;
use super::{Args, Conversation};
use crate::cli::{Exit, console};
use crate::model::{Outcome, Request, Service, Task, TaskId, Tokens, Usage};

#[derive(Serialize)]
struct Summary<'a> {
    task: &'a TaskId,
    name: &'a str,
    conversation: Option<&'a str>,
    conversation_was: Conversation,
    #[serde(flatten)]
    outcome: &'a Outcome,
    reply: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    structured: Option<&'a Structured>,
    model: Option<&'a str>,
    tokens: Tokens,
    usage: Usage,
    denied: &'a [Request],
    services: &'a [Service],
}

pub fn report(
    args: &Args,
    task: &Task,
    conversation_was: Conversation,
    turn: &Turn,
    schema: Option<&Schema>,
) -> io::Result<Exit> {
    let Some(mut outcome) = turn.outcome.clone() else {
        return Ok(Exit::Cancelled);
    };
    let reply = turn.history.main.reply();
    let schema = schema.filter(|_| outcome.is_completed());
    let structured = schema.map(|schema| {
        schema.check(
            reply.unwrap_or_default(),
            turn.was_schema_enforced,
            args.native,
        )
    });
    match structured.as_ref().and_then(Structured::failure) {
        Some(failure) if args.allow_invalid => console::warn(&failure.to_string()),
        Some(failure) => outcome = failure.into(),
        None => {}
    }

    let out = &mut io::stdout();
    match structured
        .as_ref()
        .and_then(|checked| checked.value.as_ref())
    {
        _ if args.json => {}
        _ if args.result => console::json(
            out,
            &Summary {
                task: &task.id,
                name: task.name(),
                conversation: task
                    .checkpoint
                    .as_ref()
                    .map(|saved| saved.conversation.as_str()),
                conversation_was,
                outcome: &outcome,
                reply,
                structured: structured.as_ref(),
                model: task
                    .model_used
                    .as_deref()
                    .or(task.settings.model.as_deref()),
                tokens: task.turn_tokens,
                usage: task.usage,
                denied: &turn.denied,
                services: &task.services,
            },
        )?,
        // Whatever reads our output was promised the schema.
        _ if args.schema.is_some() && !outcome.is_completed() => {}
        Some(value) => console::json(out, value)?,
        None => reply.map_or(Ok(()), |reply| console::line(out, reply.trim_end()))?,
    }
    if outcome != Outcome::DONE {
        console::note(&format!("agent-tui: {outcome}"));
    }
    Ok(Exit::from(&outcome))
}
