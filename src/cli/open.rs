//! The commands that open the TUI.

use std::io::{self, IsTerminal};

use jiff::Timestamp;

use super::{Context, Exit, args, console};
use crate::model::{Command, Message, Refusal, RefusalCode, Submit, TaskId};
use crate::session::Reach;
use crate::tui::{self, Ending, Opening, Setup};

pub fn home(context: &Context) -> anyhow::Result<Exit> {
    ensure_terminal()?;
    show(context, Opening::NewTask, None)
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
    context.send(&id, Command::Create(new))?;
    let task = context.manager.snapshot(&id, Reach::After(u64::MAX))?.task;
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

fn ensure_terminal() -> Result<(), Refusal> {
    if io::stdin().is_terminal() && io::stdout().is_terminal() {
        return Ok(());
    }
    let message =
        "The TUI needs a terminal. From a script or a pipe, use `agent-tui run NAME PROMPT`.";
    Err(RefusalCode::Unsupported.because(message))
}

fn show(
    context: &Context,
    opening: Opening,
    first_command: Option<Command>,
) -> anyhow::Result<Exit> {
    let manager = &context.manager;
    let project_root = context.project_root()?;
    let setup = Setup {
        config: manager.config().clone(),
        agents: manager.agents(&project_root),
        defaults: manager.defaults(&project_root),
        project_root,
        opening,
        first_command,
    };
    let ending = tui::run(manager, setup);
    context.runtime.block_on(manager.shut_down());
    Ok(match ending? {
        Ending::Quit { task } => {
            if let Some(name) = task.as_deref().and_then(|name| shlex::try_quote(name).ok()) {
                console::note(&format!("To come back: agent-tui resume {name}"));
            }
            Exit::Done
        }
        Ending::Interrupted => Exit::Cancelled,
        Ending::Panicked => Exit::Failed,
    })
}
