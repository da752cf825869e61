//! `ls`.

use std::io::{self, BufWriter, Write};
use std::path::Path;

use jiff::Timestamp;
use serde::Serialize;

use super::{Context, Exit, args, console};
use crate::model::{
    Capabilities, Process, ProjectId, Settings, Stage, State, Task, TaskId, Tokens, Usage, Verdict,
};
use crate::tui::duration;

#[derive(Serialize)]
struct Summary<'a> {
    name: &'a str,
    state: State,
    stage: Stage,
    agent: &'a str,
    dir: &'a Path,
    runner: Option<&'a crate::model::Placement>,
    queued: usize,
    requests: usize,
    id: &'a TaskId,
    detail: Option<String>,
    project: &'a ProjectId,
    title: Option<&'a str>,
    conversation: Option<&'a str>,
    open: bool,
    pinned: bool,
    #[serde(flatten)]
    settings: &'a Settings,
    capabilities: Capabilities,
    usage: Usage,
    tokens: Tokens,
    subagents: usize,
    created: Timestamp,
    updated: Timestamp,
    put_away: Option<Timestamp>,
    branch: Option<&'a str>,
    check: Option<&'static str>,
}

pub fn list(context: &Context, args: &args::List) -> anyhow::Result<Exit> {
    let mut tasks = context.tasks()?;
    let has_any = !tasks.is_empty();
    let project = args
        .project
        .as_deref()
        .map(|project| super::project::find(context, project))
        .transpose()?;
    tasks.retain(|task| {
        args.stage
            .map_or(args.all || task.stage != Stage::Archived, |stage| {
                stage == task.stage
            })
            && args.state.is_none_or(|state| state == task.state())
            && args
                .agent
                .as_ref()
                .is_none_or(|agent| *agent == task.identity.agent)
            && project
                .as_ref()
                .is_none_or(|project| project.id == task.identity.project)
    });
    let mut out = BufWriter::new(io::stdout().lock());
    if args.json {
        let summaries = tasks.iter().map(|task| summary(context, task));
        console::json(&mut out, &summaries.collect::<Vec<_>>())?;
    } else if tasks.is_empty() {
        console::note(if has_any {
            "No task matches. --all includes archived ones."
        } else {
            "No tasks yet. Start one with `agent-tui`."
        });
    } else {
        table(context, &tasks, &mut out)?;
    }
    out.flush()?;
    Ok(Exit::Done)
}

fn summary<'a>(context: &Context, task: &'a Task) -> Summary<'a> {
    Summary {
        name: task.name(),
        state: task.state(),
        stage: task.stage,
        agent: &task.identity.agent,
        dir: &task.identity.dir,
        runner: task.identity.placement.as_deref(),
        queued: task.queue.len(),
        requests: task.requests.len(),
        id: &task.id,
        detail: task.detail(),
        project: &task.identity.project,
        title: task.title.as_deref(),
        conversation: task
            .checkpoint
            .as_ref()
            .map(|checkpoint| checkpoint.conversation.as_str()),
        open: task.process != Process::Absent,
        pinned: task.pinned,
        settings: &task.settings,
        capabilities: Capabilities {
            commands: Vec::new(),
            subagent_types: Vec::new(),
            ..task.capabilities
        },
        usage: task.usage,
        tokens: task.tokens,
        subagents: task.running_subagents(),
        created: task.created,
        updated: task.updated,
        put_away: task.put_away,
        branch: task.identity.worktree.as_ref().map(|it| it.branch.as_str()),
        check: context.manager.verdict(task).map(Verdict::name),
    }
}

fn table(context: &Context, tasks: &[Task], out: &mut impl Write) -> io::Result<()> {
    let now = Timestamp::now();
    let cells = |task: &Task| {
        [
            task.name().to_owned(),
            match (task.queue.len(), context.manager.verdict(task)) {
                (0, None) => task.standing(),
                (0, Some(verdict)) => format!("{}, check {}", task.standing(), verdict.sign()),
                (queued, _) => format!("{}, {queued} queued", task.state()),
            },
            task.identity.agent.clone(),
            format!("{} ago", duration(now.duration_since(task.updated))),
            context
                .manager
                .config()
                .places
                .abbreviate(&task.identity.dir)
                + &task.identity.whereabouts(),
        ]
    };
    let head = ["NAME", "STATE", "AGENT", "ACTIVE", "DIRECTORY"];
    console::headed_table(out, head, tasks.iter().map(cells))
}
