//! `approve`, `deny` and `answer`.

use std::io;

use super::{Context, Exit, asking, console};
use crate::model::{
    Answer, Ask, Command, Decider, GrantScope, Mode, Refusal, RefusalCode, Request, RequestId, Task,
};

#[derive(clap::Args)]
pub struct Which {
    name: String,
    /// Its id, or the start of it, as `wait` and `show` print it. Needed when there are several
    #[arg(long, value_name = "ID")]
    request: Option<String>,
}

#[derive(clap::Args)]
pub struct Approve {
    #[command(flatten)]
    which: Which,
    /// Allow the like for the rest of this task
    #[arg(long, group = "how")]
    for_task: bool,
    /// Allow the like always, by saving a rule
    #[arg(long, group = "how")]
    always: bool,
    /// The mode in which to carry out a plan; safe without it
    #[arg(long, group = "how")]
    mode: Option<Mode>,
}

pub fn approve(context: &Context, args: &Approve) -> anyhow::Result<Exit> {
    let scope =
        (args.for_task.then_some(GrantScope::Task)).or(args.always.then_some(GrantScope::Always));
    let request = settle(context, &args.which, "approved", |request| {
        let answer = match (&request.ask, scope, args.mode) {
            (Ask::Question { .. }, ..) => Err("That is a question. Use `agent-tui answer`.")?,
            (_, Some(scope), _) => {
                return Ok(Command::Grant {
                    request: request.id.clone(),
                    scope,
                });
            }
            (Ask::Plan { .. }, _, mode) => Answer::Proceed {
                mode: mode.unwrap_or_default(),
            },
            (_, _, Some(_)) => Err("--mode is for a plan. `agent-tui set` changes a task's mode.")?,
            (_, _, None) => Answer::Allow,
        };
        Ok(answering(&request.id, answer))
    })?;
    for rule in scope.iter().flat_map(|_| &request.appraisal.proposal) {
        console::line(&mut io::stdout(), &format!("now allowed: {rule}"))?;
    }
    Ok(Exit::Done)
}

pub fn deny(context: &Context, which: &Which, reason: Option<String>) -> anyhow::Result<Exit> {
    let answer = Answer::Deny { reason };
    settle(context, which, "denied", |request| {
        Ok(answering(&request.id, answer))
    })?;
    Ok(Exit::Done)
}

pub fn answer(context: &Context, which: &Which, text: &str) -> anyhow::Result<Exit> {
    settle(context, which, "answered", |request| {
        let answer = match &request.ask {
            Ask::Question { questions, .. } => asking::choose(questions, text)
                .ok_or("That is not among its answers. `agent-tui show` lists them.")?,
            Ask::Plan { .. } => Answer::Deny {
                reason: Some(text.to_owned()),
            },
            Ask::Permission { .. } | Ask::Trust { .. } => {
                Err("That is no question. Use `agent-tui approve` or `deny`.")?
            }
        };
        Ok(answering(&request.id, answer))
    })?;
    Ok(Exit::Done)
}

fn answering(request: &RequestId, answer: Answer) -> Command {
    Command::Answer {
        request: request.clone(),
        answer,
        by: Decider::User,
    }
}

fn settle(
    context: &Context,
    which: &Which,
    done: &str,
    command: impl FnOnce(&Request) -> Result<Command, &'static str>,
) -> anyhow::Result<Request> {
    let task = context.find(&which.name)?;
    let start = which.request.as_deref().unwrap_or_default();
    let is_meant = |request: &&Request| request.id.as_str().starts_with(start);
    let request = match task.requests.iter().filter(is_meant).collect::<Vec<_>>()[..] {
        [request] => request,
        [] => return Err(missing(context, &task, which.request.as_deref()).into()),
        _ => {
            let message = format!("Pick one with --request ID.\n{}", waiting(&task));
            return Err(RefusalCode::Ambiguous.because(message).into());
        }
    };
    let command = command(request).map_err(|fault| RefusalCode::InvalidInput.because(fault))?;
    context.send(&task.id, command)?;
    let what = asking::subject(&task, request);
    console::line(&mut io::stdout(), &format!("{done}: {what}"))?;
    Ok(request.clone())
}

fn missing(context: &Context, task: &Task, request: Option<&str>) -> Refusal {
    let resolution = request.map(|id| context.manager.resolution(&task.id, &id.into()));
    RefusalCode::NotFound.because(match resolution {
        Some(Ok(Some(resolution))) => format!("That request is already settled. {resolution}."),
        Some(_) => format!("`{}` has no such request.", task.name()),
        None => format!(
            "`{}` is {}, with no request waiting.",
            task.name(),
            task.standing()
        ),
    })
}

/// Each open request in full, under its id.
pub fn waiting(task: &Task) -> String {
    let describe = |request: &Request| {
        format!(
            "request {}\n{}",
            request.id,
            asking::describe_request(task, request)
        )
    };
    let requests: Vec<_> = task.requests.iter().map(describe).collect();
    requests.join("\n")
}
