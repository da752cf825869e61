//! `import` and `open`.

use std::io;

use jiff::Timestamp;
use serde_json::json;

use super::{Context, Exit, console};
use crate::model::{Body, Command, Conversation, Import, Level, RefusalCode, Task};
use crate::session::{Reach, StopSignals};
use crate::tui::duration;

#[derive(clap::Args)]
pub struct Args {
    /// A conversation's id, or the start of one. Without it, list this project's
    id: Option<String>,
    /// Import every one
    #[arg(long, conflicts_with = "id")]
    all: bool,
    /// Only this agent's
    #[arg(long)]
    agent: Option<String>,
    /// For the task. Without it, the conversation's title names it
    #[arg(long, requires = "id")]
    name: Option<String>,
    /// Print the list as a JSON array
    #[arg(long, conflicts_with_all = ["id", "all"])]
    json: bool,
}

pub fn import(context: &Context, args: Args) -> anyhow::Result<Exit> {
    let (manager, dir, tasks) = (&context.manager, context.project_root()?, context.tasks()?);
    let agents = match &args.agent {
        Some(agent) => vec![agent.clone()],
        None => manager.agents_with_a_past(&dir, true),
    };
    let mut found = Vec::new();
    let asked: Vec<_> = agents
        .iter()
        .map(|agent| manager.conversations(agent, dir.clone()))
        .collect();
    for (agent, listed) in agents.iter().zip(asked) {
        match context.runtime.block_on(listed) {
            Ok(listed) => found.extend(listed),
            Err(refusal) if args.agent.is_some() => return Err(refusal.into()),
            Err(refusal) => console::warn(&format!("{agent} was skipped: {refusal}")),
        }
    }
    found.sort_by_key(|conversation| std::cmp::Reverse(conversation.updated));
    let task_of =
        |conversation: &Conversation| tasks.iter().find(|task| task.has_had(conversation));
    match &args.id {
        Some(id) => found = vec![pick(found, id)?],
        None if !args.all => return list(&found, task_of, args.json),
        None => {}
    }
    let mut exit = Exit::Done;
    for conversation in found {
        if let Some(task) = task_of(&conversation) {
            console::note(&format!("{} is a task already.", conversation.id));
            console::line(&mut io::stdout(), task.name())?;
            continue;
        }
        let (id, dir, name) = (conversation.task_id(), dir.clone(), args.name.clone());
        match context.send(
            &id,
            Command::Import(Import {
                dir,
                conversation,
                name,
            }),
        ) {
            Ok(()) => {}
            Err(refusal) if !args.all => return Err(refusal.into()),
            Err(refusal) => {
                console::warn(&refusal.message);
                exit = Exit::Failed;
                continue;
            }
        }
        let end = manager.snapshot(&id, Reach::PageBefore(u64::MAX))?;
        for item in end.history.main.items() {
            if let Body::Notice {
                level: Level::Warning,
                text,
            } = &item.body
            {
                console::warn(text);
            }
        }
        console::line(&mut io::stdout(), end.task.name())?;
    }
    Ok(exit)
}

fn pick(mut found: Vec<Conversation>, id: &str) -> anyhow::Result<Conversation> {
    found.retain(|conversation| conversation.id.starts_with(id));
    found.dedup_by(|a, b| a.id == b.id);
    let (code, count) = match found.len() {
        1 => return Ok(found.remove(0)),
        0 => (RefusalCode::NotFound, "No conversation here has"),
        _ => (RefusalCode::Ambiguous, "Several conversations have"),
    };
    Err(code
        .because(format!(
            "{count} an id that begins `{id}`. `agent-tui import` lists them."
        ))
        .into())
}

fn list<'a>(
    found: &[Conversation],
    task_of: impl Fn(&Conversation) -> Option<&'a Task>,
    as_json: bool,
) -> anyhow::Result<Exit> {
    let mut out = io::stdout();
    if as_json {
        let describe = |it: &Conversation| json!({"id": it.id, "agent": it.agent, "title": it.title, "updated": it.updated, "task": task_of(it).map(Task::name)});
        console::json(&mut out, &found.iter().map(describe).collect::<Vec<_>>())?;
    } else if found.is_empty() {
        console::note("No agent has a conversation in this project.");
    } else {
        let row = |it: &Conversation| {
            let age = it
                .updated
                .map(|then| duration(Timestamp::now().duration_since(then)));
            let task = task_of(it).map_or("", Task::name).to_owned();
            [
                it.id.clone(),
                it.agent.clone(),
                age.unwrap_or_default(),
                task,
                format!("{:.60}", it.title),
            ]
        };
        let heading = ["ID", "AGENT", "AGE", "TASK", "TITLE"];
        console::headed_table(&mut out, heading, found.iter().map(row))?;
        console::note("`agent-tui import ID` makes a task of one, and --all of each.");
    }
    Ok(Exit::Done)
}

pub fn open(context: &Context, name: &str) -> anyhow::Result<Exit> {
    let task = context.find(name)?;
    context.runtime.block_on(async {
        // Keys that raise a signal are meant for the agent, which is in our process group.
        let _ignored = StopSignals::listen()?;
        anyhow::Ok(context.manager.open_in_agent(&task.id).await?)
    })?;
    let taken = context.manager.task(&task.id)?.turns - task.turns;
    console::note(&format!("New turns in `{}`: {taken}.", task.name()));
    Ok(Exit::Done)
}
