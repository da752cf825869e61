//! The command line: one file for each group of commands.

mod across;
mod agents;
mod args;
mod asking;
mod attend;
mod console;
mod control;
mod demo;
mod diff;
mod doctor;
mod following;
mod import;
mod life;
mod list;
mod log;
mod open;
mod overrides;
mod parting;
mod plugin;
mod project;
#[cfg(test)]
mod reference;
mod requests;
mod resources;
mod review;
mod run;
mod runner;
mod send;
mod service;
mod setup;
mod sync;
mod trust;
mod wait;

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;

use crate::config::{Config, Places};
use crate::model::{Command, Outcome, Project, Refusal, RefusalCode, Stage, Task, name};
use crate::session::{Guard, Launcher, Manager};
use crate::tui::Modes;
use crate::workspace;
use args::{Args, Subcommand};

/// Part of the contract with scripts.
#[derive(Clone, Copy, PartialEq)]
enum Exit {
    Done = 0,
    Failed = 1,
    Usage = 2,
    NeedsYou = 3,
    Cancelled = 4,
    TimedOut = 124,
}

impl From<&Outcome> for Exit {
    fn from(outcome: &Outcome) -> Self {
        match outcome {
            Outcome::Completed { .. } => Self::Done,
            Outcome::Failed { .. } => Self::Failed,
            Outcome::Cancelled | Outcome::Interrupted => Self::Cancelled,
        }
    }
}

pub fn main(args: impl IntoIterator<Item = OsString>) -> ExitCode {
    setup::answer_the_shell();
    ExitCode::from(conduct(Args::parse_from(args)).unwrap_or_else(explain) as u8)
}

fn conduct(args: Args) -> anyhow::Result<Exit> {
    // These must not depend on a config that loads.
    match &args.command {
        Some(Subcommand::Sweep { token }) => {
            Guard::sweep(token);
            return Ok(Exit::Done);
        }
        Some(Subcommand::Completions { shell }) => return setup::completions(*shell),
        Some(Subcommand::Man { dir }) => return setup::man(dir),
        Some(Subcommand::Schema) => return resources::schema(),
        _ => {}
    }
    let launcher = args
        .can_leave_work()
        .then(|| Launcher::split(Modes::undo))
        .transpose()?;
    let _guard = Guard::post("sweep")?;
    let config = match (Config::load(Places::of_user()?), &args.command) {
        (Err(fault), Some(Subcommand::Doctor(args))) => return doctor::doctor(Err(fault), args),
        (config, _) => config?,
    };
    if let Some(Subcommand::Demo) = args.command {
        return demo::run(config);
    }
    if !args.shows_config_warnings() {
        config.warnings.iter().for_each(|it| console::warn(it));
    }
    let context = Context::with(config, Context::runtime()?);
    let exit = dispatch(&context, args).unwrap_or_else(explain);
    console::clear_progress();
    if let Some(launcher) = launcher {
        parting::see_work_through(&context, launcher, exit)?;
    }
    Ok(exit)
}

fn explain(error: anyhow::Error) -> Exit {
    // Whoever was reading has seen enough.
    let cause = error.downcast_ref::<std::io::Error>();
    if cause.is_some_and(|cause| cause.kind() == std::io::ErrorKind::BrokenPipe) {
        return Exit::Done;
    }
    console::note(&format!("agent-tui: {error:#}"));
    error.downcast_ref().map_or(Exit::Failed, exit_for)
}

fn exit_for(refusal: &Refusal) -> Exit {
    use RefusalCode::*;
    match refusal.code {
        NotFound | Ambiguous | AlreadyExists | InvalidInput | InvalidConfiguration
        | Unsupported => Exit::Usage,
        Busy | WrongStage | AgentUnavailable | Storage | Conflict | UnsavedWork | Workspace => {
            Exit::Failed
        }
    }
}

fn dispatch(context: &Context, args: Args) -> anyhow::Result<Exit> {
    match args.command {
        None => open::home(context),
        Some(Subcommand::New(args)) => open::new(context, args),
        Some(Subcommand::Resume { name }) => open::resume(context, name.as_deref()),
        Some(Subcommand::Run(args)) => run::run(context, &args),
        Some(Subcommand::Send(args)) => send::send(context, args),
        Some(Subcommand::Approve(args)) => requests::approve(context, &args),
        Some(Subcommand::Deny { which, reason }) => requests::deny(context, &which, reason),
        Some(Subcommand::Answer { which, text }) => requests::answer(context, &which, &text),
        Some(Subcommand::Cancel(args)) => control::cancel(context, args),
        Some(Subcommand::Wait(args)) => wait::wait(context, &args),
        Some(Subcommand::Show { name, json }) => wait::show(context, &name, json),
        Some(Subcommand::Queue { name, change }) => control::queue(context, &name, change),
        Some(Subcommand::Set { name, changes }) => control::set(context, &name, &changes),
        Some(Subcommand::Command { name, json }) => control::command(context, &name, &json),

        Some(Subcommand::Ls(args)) => list::list(context, &args),
        Some(Subcommand::Log(args)) => log::log(context, &args),
        Some(Subcommand::Export { name }) => log::export(context, &name),
        Some(Subcommand::Diff(args)) => diff::diff(context, &args),
        Some(Subcommand::Rewind(args)) => review::rewind(context, &args),
        Some(Subcommand::Fork(args)) => review::fork(context, args),
        Some(Subcommand::Check(args)) => across::check(context, &args),
        Some(Subcommand::Service(args)) => service::run(context, args),
        Some(Subcommand::Race(args)) => across::race(context, &args),
        Some(Subcommand::Handoff(args)) => across::hand_off(context, args),
        Some(Subcommand::Review(args)) => across::review(context, args),
        Some(Subcommand::Btw { name, question }) => across::side_question(context, &name, question),
        Some(Subcommand::Import(args)) => import::import(context, args),
        Some(Subcommand::Open { name }) => import::open(context, &name),
        Some(Subcommand::Land(args)) => review::land(context, args),
        Some(Subcommand::Remake { name }) => life::send(
            context,
            &name,
            Command::Review(crate::model::ReviewCommand::RemakeWorktree),
        ),

        Some(Subcommand::Doctor(args)) => doctor::doctor(Ok(context), &args),
        Some(Subcommand::Agents { json }) => agents::list(context, json),
        Some(Subcommand::Resources(args)) => resources::resources(context, &args),
        Some(Subcommand::Sync(args)) => sync::sync(context, &args),
        Some(Subcommand::Runner(args)) => runner::run(context, args),
        Some(Subcommand::Plugin(command)) => plugin::run(context, command),

        Some(Subcommand::Trust(args)) => trust::trust(context, &args),
        Some(Subcommand::Rename { name, new_name }) => {
            life::send(context, &name, Command::Rename { name: new_name })
        }
        Some(Subcommand::Pin { name }) => life::send(context, &name, Command::Pin { pinned: true }),
        Some(Subcommand::Unpin { name }) => {
            life::send(context, &name, Command::Pin { pinned: false })
        }
        Some(Subcommand::Settle { name }) => life::set_stage(context, &name, Stage::Settled),
        Some(Subcommand::Reopen { name }) => life::set_stage(context, &name, Stage::Active),
        Some(Subcommand::Archive { name }) => life::set_stage(context, &name, Stage::Archived),
        Some(Subcommand::Rm { name, force }) => life::remove(context, &name, force),
        Some(
            Subcommand::Demo
            | Subcommand::Completions { .. }
            | Subcommand::Man { .. }
            | Subcommand::Schema
            | Subcommand::Sweep { .. },
        ) => unreachable!("`conduct` has seen to those that need no manager"),
        Some(Subcommand::Project(command)) => project::run(context, command),
    }
}

struct Context {
    manager: Manager,
    runtime: tokio::runtime::Runtime,
}

impl Drop for Context {
    /// No agent outlives us, however a command ends.
    fn drop(&mut self) {
        self.runtime.block_on(self.manager.shut_down());
    }
}

impl Context {
    fn runtime() -> std::io::Result<tokio::runtime::Runtime> {
        tokio::runtime::Builder::new_multi_thread()
            .worker_threads(2)
            .enable_all()
            .build()
    }

    fn with(config: Config, runtime: tokio::runtime::Runtime) -> Self {
        let manager = Manager::new(config, runtime.handle().clone());
        Self { manager, runtime }
    }

    fn project_root(&self) -> Result<PathBuf, Refusal> {
        workspace::project_root(".".as_ref())
    }

    /// Unreadable records are reported and left out.
    fn tasks(&self) -> Result<Vec<Task>, Refusal> {
        self.tasks_with("")
    }

    fn tasks_with(&self, text: &str) -> Result<Vec<Task>, Refusal> {
        let listing = self.manager.tasks_with(text)?;
        listing
            .problems
            .iter()
            .for_each(|problem| console::warn(problem));
        Ok(listing.tasks)
    }

    fn find(&self, reference: &str) -> Result<Task, Refusal> {
        let here = self.project_root().ok().map(|root| Project::id_of(&root));
        let listing = self.manager.tasks_with(reference.trim())?;
        let task = match name::find(&listing.tasks, reference, here.as_ref()) {
            // The advice comes from all the names.
            Err(refusal) if refusal.code == RefusalCode::NotFound => {
                name::find(&self.tasks()?, reference, here.as_ref())?.clone()
            }
            found => found?.clone(),
        };
        if let Some(problem) = listing.problems.first() {
            let why = format!("one task's name cannot be read. {problem}");
            name::ensure_whole(&task, reference, &why)?;
        }
        self.manager.task(&task.id)
    }

    fn send(&self, task: &crate::model::TaskId, command: Command) -> Result<(), Refusal> {
        self.runtime.block_on(self.manager.send(task, command))
    }
}
