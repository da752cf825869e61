//! `completions` and `man`. Both are made from the arguments, and neither needs a config that loads.

use std::io::{self, Write};
use std::path::Path;

use anyhow::Context as _;
use clap::CommandFactory;
use clap_complete::env::Shells;
use clap_complete::{ArgValueCandidates, CompleteEnv, CompletionCandidate};

use super::{Args, Context, Exit};
use crate::config::{Config, Places};
use crate::model::text::headline;
use crate::model::{Stage, Task};

const PROGRAM: &str = "agent-tui";
/// The shell sets it when it asks for candidates.
const ASKING: &str = "AGENT_TUI_COMPLETE";

/// If the shell is asking, this answers and exits.
pub fn answer_the_shell() {
    CompleteEnv::with_factory(with_candidates)
        .var(ASKING)
        .complete();
}

pub fn completions(shell: clap_complete::Shell) -> anyhow::Result<Exit> {
    let shells = Shells::builtins();
    let shell = shells
        .completer(&shell.to_string())
        .context("That shell has no completions.")?;
    let mut out = io::stdout().lock();
    shell.write_registration(ASKING, PROGRAM, PROGRAM, PROGRAM, &mut out)?;
    out.flush()?;
    Ok(Exit::Done)
}

pub fn man(dir: &Path) -> anyhow::Result<Exit> {
    std::fs::create_dir_all(dir)
        .and_then(|()| clap_mangen::generate_to(Args::command(), dir))
        .with_context(|| format!("Cannot write the pages to {}", dir.display()))?;
    Ok(Exit::Done)
}

fn with_candidates() -> clap::Command {
    let mut program = Args::command();
    // Until then, the subcommands have no arguments.
    program.build();
    program.mut_subcommands(|command| {
        let names_a_new_task = command.get_name() == "new";
        command.mut_args(|argument| match argument.get_id().as_str() {
            "name" if !names_a_new_task => {
                argument.add(ArgValueCandidates::new(|| tasks().unwrap_or_default()))
            }
            "agent" => argument.add(ArgValueCandidates::new(|| agents().unwrap_or_default())),
            _ => argument,
        })
    })
}

fn tasks() -> anyhow::Result<Vec<CompletionCandidate>> {
    let context = Context::with(Config::load(Places::of_user()?)?, Context::runtime()?);
    let candidate = |task: &Task| {
        // Bash puts a candidate on the line unquoted.
        let is_plain = task
            .name()
            .chars()
            .all(|c| c.is_alphanumeric() || "-_.".contains(c))
            && !task.name().starts_with('-');
        let (word, about) = match is_plain {
            true => (task.name(), task.standing().to_string()),
            false => (task.id.as_str(), headline(task.name())),
        };
        CompletionCandidate::new(word)
            .help(Some(about.into()))
            .hide(task.stage == Stage::Archived)
    };
    Ok(context
        .manager
        .tasks()?
        .tasks
        .iter()
        .map(candidate)
        .collect())
}

fn agents() -> anyhow::Result<Vec<CompletionCandidate>> {
    let config = Config::load(Places::of_user()?)?;
    Ok(config
        .agents
        .usable()
        .map(|agent| CompletionCandidate::new(&agent.name))
        .collect())
}
