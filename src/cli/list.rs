//! `ls`.

use std::io::{self, BufWriter, Write};
use std::path::Path;

use jiff::Timestamp;
use serde::Serialize;

use super::{Context, Exit, args, console};
use crate::model::{Mode, Stage, State, Task, TaskId};
use crate::tui::{duration, width_of};

#[derive(Serialize)]
struct Summary<'a> {
    name: &'a str,
    state: State,
    stage: Stage,
    agent: &'a str,
    dir: &'a Path,
    queued: usize,
    requests: usize,
    id: &'a TaskId,
    detail: Option<String>,
    mode: Mode,
    updated: Timestamp,
}

pub fn list(context: &Context, args: &args::List) -> anyhow::Result<Exit> {
    context.report_config_warnings();
    let mut tasks = context.tasks()?;
    tasks.retain(|task| args.all || task.stage != Stage::Archived);
    let mut out = BufWriter::new(io::stdout().lock());
    if args.json {
        console::json(&mut out, &tasks.iter().map(summary).collect::<Vec<_>>())?;
    } else if tasks.is_empty() {
        console::note("No tasks yet. Start one with `agent-tui`.");
    } else {
        table(context, &tasks, &mut out)?;
    }
    out.flush()?;
    Ok(Exit::Done)
}

fn summary(task: &Task) -> Summary<'_> {
    Summary {
        name: task.name(),
        state: task.state(),
        stage: task.stage,
        agent: &task.identity.agent,
        dir: &task.identity.dir,
        queued: task.queue.len(),
        requests: task.requests.len(),
        id: &task.id,
        detail: task.detail(),
        mode: task.settings.mode,
        updated: task.updated,
    }
}

fn table(context: &Context, tasks: &[Task], out: &mut impl Write) -> io::Result<()> {
    let now = Timestamp::now();
    let cells = |task: &Task| {
        [
            task.name().to_owned(),
            match task.queue.len() {
                0 => task.state().to_string(),
                queued => format!("{}, {queued} queued", task.state()),
            },
            task.identity.agent.clone(),
            format!("{} ago", duration(now.duration_since(task.updated))),
            context
                .manager
                .config()
                .places
                .abbreviate(&task.identity.dir)
                .replace('\n', " "),
        ]
    };
    let head = ["NAME", "STATE", "AGENT", "ACTIVE", "DIRECTORY"].map(str::to_owned);
    let rows: Vec<_> = std::iter::once(head)
        .chain(tasks.iter().map(cells))
        .collect();
    let widest = |column: usize| {
        rows.iter()
            .map(|row| width_of(&row[column]))
            .max()
            .unwrap_or(0)
    };
    let widths: [usize; 5] = std::array::from_fn(widest);
    for row in &rows {
        let pad = |(cell, width): (&String, usize)| {
            format!("{cell}{}", " ".repeat(width + 2 - width_of(cell)))
        };
        console::line(
            out,
            row.iter()
                .zip(widths)
                .map(pad)
                .collect::<String>()
                .trim_end(),
        )?;
    }
    Ok(())
}
