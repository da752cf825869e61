//! `wait` and `show`: where a task stands.

use std::io;
use std::time::Duration;

use tokio::time::Instant;

use super::following::Follower;
use super::{Context, Exit, console, requests};
use crate::model::text::headline;
use crate::model::{Outcome, Progress, Task};
use crate::session::until;

#[derive(clap::Args)]
pub struct Args {
    name: String,
    /// Give up after this long, with status 124. The task goes on
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    timeout: Option<Duration>,
}

pub fn wait(context: &Context, args: &Args) -> anyhow::Result<Exit> {
    let deadline = args
        .timeout
        .and_then(|timeout| Instant::now().checked_add(timeout));
    let mut follower = Follower::from_now(&context.manager, &context.find(&args.name)?.id)?;
    let exit = context.runtime.block_on(async {
        loop {
            let task = &follower.task;
            if task.state().needs_you() {
                return Ok(Exit::NeedsYou);
            }
            if !task.has_work() && (task.queue.is_empty() || task.queue_paused) {
                return Ok(match &task.progress {
                    Progress::Finished(outcome) => Exit::from(outcome),
                    _ => Exit::Done,
                });
            }
            tokio::select! {
                biased;
                () = until(deadline) => return anyhow::Ok(Exit::TimedOut),
                advanced = follower.advance(|_: &Task, _: &_| Ok(())) => advanced?,
            }
        }
    })?;
    console::line(&mut io::stdout(), &describe(&follower.task))?;
    Ok(exit)
}

pub fn show(context: &Context, name: &str, as_json: bool) -> anyhow::Result<Exit> {
    let task = context.find(name)?;
    match as_json {
        true => console::json(&mut io::stdout(), &task)?,
        false => console::line(&mut io::stdout(), &describe(&task))?,
    }
    Ok(Exit::Done)
}

/// Its state, and then all that another command could name by id.
fn describe(task: &Task) -> String {
    let mut lines = vec![task.standing()];
    if let Progress::Finished(outcome) = &task.progress
        && ![Outcome::DONE, Outcome::Cancelled].contains(outcome)
    {
        lines.push(outcome.to_string());
    }
    lines.extend((!task.requests.is_empty()).then(|| requests::waiting(task)));
    let paused = if task.queue_paused { " (paused)" } else { "" };
    for (message, position) in task.queue.iter().zip(1..) {
        lines.push(format!(
            "queued {position}{paused} {}  {}",
            message.id,
            headline(&message.text)
        ));
    }
    for running in task.subagents.iter().filter(|one| one.is_running()) {
        let spawn = &running.spawn;
        lines.push(format!(
            "subagent {}  {}",
            spawn.id,
            headline(&spawn.description)
        ));
    }
    for service in &task.services {
        let line = format!(
            "service {}  {}  {}",
            service.name,
            service.standing(),
            service.link().unwrap_or_default()
        );
        lines.push(line.trim_end().to_owned());
    }
    lines.join("\n")
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text
        .parse()
        .ok()
        .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    seconds.ok_or("give a number of seconds, such as 90 or 0.5")
}
