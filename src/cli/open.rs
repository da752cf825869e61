//! The commands that open the TUI.

use std::io::{self, IsTerminal};
use std::path::PathBuf;

use jiff::Timestamp;

use super::{Context, Exit, args, console};
use crate::model::{Command, Message, Project, Refusal, RefusalCode, Submit, TaskId};
use crate::session::Manager;
use crate::tui::{self, Ending, Opening, Setup};

pub fn home(context: &Context) -> anyhow::Result<Exit> {
    ensure_terminal()?;
    let place = context
        .manager
        .take_place(&Project::id_of(&context.project_root()?));
    show(
        context,
        place.map_or(Opening::NewTask, |task| Opening::Task(Box::new(task))),
        None,
    )
}

pub fn new(context: &Context, args: args::New) -> anyhow::Result<Exit> {
    ensure_terminal()?;
    args.prompt.as_deref().map(Message::check).transpose()?;
    let id = TaskId::random();
    let new = args.choices.new_task(
        context,
        args.name,
        args.prompt.as_deref().unwrap_or_default(),
    )?;
    context.send(&id, Command::Create(new.into()))?;
    let task = context.manager.task(&id)?;
    let first = args.prompt.map(|prompt| Command::Submit {
        message: Message::new(prompt, Timestamp::now()),
        how: Submit::Send,
    });
    show(context, Opening::Task(Box::new(task)), first)
}

pub fn resume(context: &Context, name: Option<&str>) -> anyhow::Result<Exit> {
    let task = name.map(|name| context.find(name)).transpose()?;
    ensure_terminal()?;
    show(
        context,
        task.map_or(Opening::Picker, |task| Opening::Task(Box::new(task))),
        None,
    )
}

pub fn ensure_terminal() -> Result<(), Refusal> {
    if io::stdin().is_terminal() && io::stdout().is_terminal() {
        return Ok(());
    }
    let message =
        "The TUI needs a terminal. From a script or a pipe, use `agent-tui run NAME PROMPT`.";
    Err(RefusalCode::Unsupported.because(message))
}

pub fn setup(manager: &Manager, project_root: PathBuf, opening: Opening) -> Setup {
    Setup {
        config: manager.config().clone(),
        agents: manager.agents(&project_root),
        defaults: manager.defaults(&project_root),
        project_root,
        opening,
        first_command: None,
    }
}

fn show(
    context: &Context,
    opening: Opening,
    first_command: Option<Command>,
) -> anyhow::Result<Exit> {
    let manager = &context.manager;
    let project_root = context.project_root()?;
    let project = Project::id_of(&project_root);
    let setup = Setup {
        first_command,
        ..setup(manager, project_root, opening)
    };
    let ending = tui::run(manager, setup)?;
    if matches!(
        ending,
        Ending::Quit { stop_all: true, .. } | Ending::Terminated
    ) {
        context.runtime.block_on(manager.shut_down());
    }
    Ok(match ending {
        Ending::Quit { task, .. } => {
            tell_what_goes_on(context);
            if let Some(name) = task.as_deref().and_then(|name| shlex::try_quote(name).ok()) {
                console::note(&format!("To come back: agent-tui resume {name}"));
            }
            Exit::Done
        }
        Ending::HungUp { task } => {
            task.map(|task| manager.keep_place(&project, &task))
                .transpose()?;
            Exit::Cancelled
        }
        Ending::Terminated => Exit::Cancelled,
        Ending::Panicked => {
            tell_what_goes_on(context);
            Exit::Failed
        }
    })
}

fn tell_what_goes_on(context: &Context) {
    let tasks = context.manager.tasks().unwrap_or_default().tasks;
    let working: Vec<_> = tasks
        .iter()
        .filter(|task| task.has_work())
        .map(|task| task.name())
        .collect();
    if !working.is_empty() {
        console::note(&format!("Still running: {}", working.join(", ")));
    }
}
