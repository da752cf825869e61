//! `run`: one prompt with no TUI, through the same commands and the same fold.

mod asker;
mod result;
mod schema;
mod turn;

use std::io;
use std::path::PathBuf;

use jiff::Timestamp;

use super::control::Changes;
pub(super) use asker::{Asker, Typed};

use super::following::Follower;
use super::{Context, Exit, args, console, send};
use crate::model::{
    Command, Fork, Message, Mode, Process, Project, Refusal, RefusalCode, Stage, Submit, Task,
    TaskId, name,
};
use crate::session::StopSignals;
use crate::workspace;
use schema::Schema;
use turn::Turn;

#[derive(clap::Args)]
pub struct Args {
    name: String,
    /// `-` reads it from stdin
    prompt: String,
    /// Print every event as a line of JSON
    #[arg(long)]
    json: bool,
    /// Print one JSON object with the outcome, the reply and the usage
    #[arg(long, conflicts_with = "json")]
    result: bool,
    /// Demand a reply that is valid against this JSON Schema
    #[arg(long, value_name = "FILE")]
    schema: Option<PathBuf>,
    /// Refuse to run unless the agent itself enforces the schema
    #[arg(long, requires = "schema")]
    native: bool,
    /// Print a reply that does not fit the schema, and succeed all the same
    #[arg(long, requires = "schema")]
    allow_invalid: bool,
    /// Return once the prompt is accepted. The task goes on, and its requests wait for an answer
    #[arg(long, conflicts_with_all = ["result", "schema", "stateless"])]
    detach: bool,
    /// Only continue: fail if there is no such task
    #[arg(long = "continue", group = "intent")]
    must_exist: bool,
    /// Create the task as a fork of this one
    #[arg(long, value_name = "PARENT", group = "intent")]
    fork: Option<String>,
    /// Keep no task afterwards
    #[arg(long, group = "intent")]
    stateless: bool,
    /// Go on without the agent's memory of this task
    #[arg(long, conflicts_with_all = ["fork", "stateless"])]
    fresh: bool,
    #[command(flatten)]
    choices: args::Choices,
}

/// What the run did about the agent's memory.
#[derive(Clone, Copy, serde::Serialize)]
#[serde(rename_all = "snake_case")]
enum Conversation {
    Created,
    Reused,
    Replaced,
}

pub fn run(context: &Context, args: &Args) -> anyhow::Result<Exit> {
    let schema = args.schema.as_deref().map(Schema::read).transpose()?;
    let asked = send::text_of(&args.prompt)?;
    let prompt = schema.as_ref().map(|schema| schema.demand(&asked));
    let message = Message {
        schema: schema.as_ref().map(Schema::text),
        ..Message::new(prompt.unwrap_or(asked), Timestamp::now())
    };
    Message::check(&message.text)?;

    let (task, changes) = find_or_create(context, args, &message)?;
    let exit = converse(context, args, &task, changes, message, schema.as_ref());
    if args.stateless {
        context.send(&task.id, Command::Delete { force: true })?;
    }
    exit
}

/// Returns the task, and the commands that give it the settings asked for.
fn find_or_create(
    context: &Context,
    args: &Args,
    message: &Message,
) -> Result<(Task, Vec<Command>), Refusal> {
    let name = name::checked(&args.name)?;
    let create = |command| {
        let id = TaskId::random();
        context.send(&id, command)?;
        context.manager.task(&id)
    };
    let check_native = |agent: &str, is_open| match message.schema.as_ref().filter(|_| args.native)
    {
        Some(schema) => context
            .manager
            .check_native_schema(agent, schema, is_open)
            .map_err(|refusal| Refusal {
                message: refusal.message
                    + " Without --native, it is told the schema and its reply is checked.",
                ..refusal
            }),
        None => Ok(()),
    };
    // An archived task's name is free again.
    let is_meant =
        |task: &Task| task.stage != Stage::Archived || args.must_exist || task.name() != name;
    let existing = find_existing(context, &name)?.filter(is_meant);
    match (existing, &args.fork) {
        (Some(_), _) if args.stateless || args.fork.is_some() => {
            let message = format!("There is already a task named `{name}`. Choose another name.");
            Err(RefusalCode::AlreadyExists.because(message))
        }
        (Some(task), _) if args.choices.worktree && task.identity.worktree.is_none() => {
            Err(RefusalCode::InvalidInput.because(format!(
                "`{name}` has no worktree. Leave out --worktree, or use a new name."
            )))
        }
        (Some(task), _) => {
            let changes = changes_to(&task, args)?;
            check_native(&task.identity.agent, task.process != Process::Absent)?;
            Ok((task, changes))
        }
        (None, _) if args.must_exist => {
            let message =
                format!("There is no task named `{name}`. Leave out --continue to start it.");
            Err(RefusalCode::NotFound.because(message))
        }
        (None, Some(parent)) => {
            let parent = context.find(parent)?;
            let changes = changes_to(&parent, args)?;
            check_native(&parent.identity.agent, false)?;
            let fork = Fork {
                parent: parent.id,
                before: None,
                name: Some(name),
                worktree: args.choices.worktree,
            };
            Ok((create(Command::Fork(fork))?, changes))
        }
        (None, None) => {
            let new = args.choices.new_task(context, Some(name), &message.text)?;
            check_native(&new.agent, false)?;
            Ok((create(Command::Create(new.into()))?, Vec::new()))
        }
    }
}

fn converse(
    context: &Context,
    args: &Args,
    task: &Task,
    changes: Vec<Command>,
    message: Message,
    schema: Option<&Schema>,
) -> anyhow::Result<Exit> {
    let manager = &context.manager;
    let mut signals = context.runtime.block_on(async { StopSignals::listen() })?;
    let mut follower = Follower::from_now(manager, &task.id)?;
    let prompt = message.id.clone();
    let submit = Command::Submit {
        message,
        how: Submit::Send,
    };
    let mut commands = changes.into_iter().chain([submit]);
    if let Err(refusal) = commands.try_for_each(|command| context.send(&task.id, command)) {
        // A run that is refused must not leave the task in yolo.
        if args.choices.mode.chosen().is_some() {
            context
                .send(
                    &task.id,
                    Command::SetMode {
                        mode: task.settings.mode,
                    },
                )
                .ok();
        }
        return Err(refusal.into());
    }
    if args.detach {
        return send::report_fate(context, &task.id, &prompt, args.json);
    }
    if args.json && task.turns == 0 {
        manager.read_events(&task.id, |event| match event.seq <= follower.task.seq {
            true => anyhow::Ok(console::json(&mut io::stdout(), &event)?),
            false => Ok(()),
        })?;
    }

    let mut turn = Turn::of(prompt, args.json);
    let watching = turn.watch(manager, &mut follower, &mut signals, args.prompt != "-");
    context.runtime.block_on(watching)?;
    let conversation = match task.checkpoint {
        None => Conversation::Created,
        Some(_) if args.fresh => Conversation::Replaced,
        Some(_) => Conversation::Reused,
    };
    let exit = result::report(args, &follower.task, conversation, &turn, schema)?;
    // Whoever ran this has the answer in front of them.
    context.send(&task.id, Command::MarkSeen).ok();
    Ok(exit)
}

/// Only an exact name continues a task, and never one of another repository from inside this one.
fn find_existing(context: &Context, name: &str) -> Result<Option<Task>, Refusal> {
    let root = context.project_root()?;
    let here = Project::id_of(&root);
    let mut tasks = context.tasks_with(name)?;
    if workspace::is_repository(&root) {
        tasks.retain(|task| task.identity.project == here || task.id.as_str() == name);
    }
    let task = name::find_exact(&tasks, name, Some(&here))?;
    let task = task
        .map(|listed| context.manager.task(&listed.id))
        .transpose()?;
    if let Some(task) = task.as_ref().filter(|task| task.identity.project != here) {
        console::note(&format!(
            "Continuing `{}` in {}",
            task.name(),
            task.identity.dir.display()
        ));
    }
    Ok(task)
}

fn changes_to(task: &Task, args: &Args) -> Result<Vec<Command>, Refusal> {
    let (choices, agent, name) = (&args.choices, &task.identity.agent, task.name());
    if choices.agent.as_ref().is_some_and(|chosen| chosen != agent) {
        let message = format!("`{name}` runs on {agent}. Leave out --agent, or use a new name.");
        return Err(RefusalCode::InvalidInput.because(message));
    }
    let runner = task
        .identity
        .placement
        .as_ref()
        .map_or(crate::config::Runners::HOST, |it| &it.runner);
    if choices
        .runner
        .as_ref()
        .is_some_and(|chosen| chosen != runner)
    {
        let message =
            format!("`{name}` has the runner {runner}. Leave out --runner, or use a new name.");
        return Err(RefusalCode::InvalidInput.because(message));
    }
    // Before any change, as yolo would answer what the running turn asks.
    if task.is_busy() {
        let message = format!("`{name}` is working. Wait for it, or use `agent-tui send`.");
        return Err(RefusalCode::Busy.because(message));
    }
    let profile = task
        .settings
        .profile
        .as_deref()
        .unwrap_or(crate::model::Settings::DEFAULT);
    if choices
        .profile
        .as_ref()
        .is_some_and(|chosen| chosen != profile)
    {
        let message = format!(
            "`{}` has the profile {profile}. Leave out --profile, or use a new name.",
            task.name()
        );
        return Err(RefusalCode::InvalidInput.because(message));
    }
    if choices
        .dir
        .as_ref()
        .is_some_and(|dir| dir.canonicalize().ok().as_ref() != Some(&task.identity.dir))
    {
        let message = format!(
            "`{name}` works in {}. Leave out --dir, or use a new name.",
            task.identity.dir.display()
        );
        return Err(RefusalCode::InvalidInput.because(message));
    }
    let own = choices.own.overrides();
    if !own.is_empty() && own != *task.settings.overrides {
        let message = format!(
            "`{name}` keeps the resources and limits that it began with. Leave out those flags, or use a new name."
        );
        return Err(RefusalCode::InvalidInput.because(message));
    }
    if task.settings.mode == Mode::Yolo && choices.mode.chosen().is_none() {
        console::note(&format!("`{name}` is in yolo mode. --mode safe ends that."));
    }
    let changes = Changes {
        mode: choices.mode.chosen(),
        model: choices.model.clone(),
        tuning: choices.tuning.clone(),
        fresh: args.fresh,
    };
    Ok(changes.commands(task))
}
