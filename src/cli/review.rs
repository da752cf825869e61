//! `rewind`, `fork` and `land`.

use std::io::{self, IsTerminal};

use super::{Context, Exit, console, diff};
use crate::model::{self, Command, FilePath, Landing, RefusalCode, ReviewCommand, Rewound, TaskId};

#[derive(clap::Args)]
pub struct Rewind {
    name: String,
    /// Go back to before this turn, counting from 1. Without it, the latest
    turn: Option<u32>,
    /// Only the files
    #[arg(long, conflicts_with = "conversation")]
    code: bool,
    /// Only what the agent remembers
    #[arg(long)]
    conversation: bool,
    /// Do not ask first
    #[arg(long, short)]
    yes: bool,
    /// Only show what would change
    #[arg(long, conflicts_with = "yes")]
    dry_run: bool,
    /// List the turns
    #[arg(long, conflicts_with_all = ["turn", "code", "conversation", "undo"])]
    list: bool,
    /// Take back the latest rewind, or the latest undo of a hunk or file
    #[arg(long, conflicts_with_all = ["turn", "code", "conversation", "dry_run"])]
    undo: bool,
}

#[derive(clap::Args)]
pub struct Fork {
    name: String,
    new_name: Option<String>,
    /// Leave out this turn and those after it
    #[arg(long, value_name = "TURN")]
    before: Option<u32>,
    /// Give it a worktree, with the files as they were then
    #[arg(long)]
    worktree: bool,
}

#[derive(clap::Args)]
pub struct Land {
    name: String,
    /// The commit message. Without it, the task's title or first prompt
    #[arg(long, short, allow_hyphen_values = true)]
    message: Option<String>,
    /// One commit on the base branch (the default)
    #[arg(long, group = "way")]
    squash: bool,
    /// Keep the task's commits, under a merge commit
    #[arg(long, group = "way")]
    merge: bool,
    /// Keep the task's commits, on top of the base branch
    #[arg(long, group = "way")]
    rebase: bool,
    /// Push the branch and open a pull request with `gh`
    #[arg(long, group = "way")]
    pr: bool,
    /// Only show what would land
    #[arg(long)]
    dry_run: bool,
}

pub fn rewind(context: &Context, args: &Rewind) -> anyhow::Result<Exit> {
    let task = context.find(&args.name)?;
    if args.list {
        let row = |turn: &model::Turn| {
            let fate = if turn.is_forgotten {
                "(forgotten) "
            } else {
                ""
            };
            [turn.number.to_string(), format!("{fate}{}", turn.prompt)]
        };
        console::table(&mut io::stdout(), task.work.turns.iter().map(row).collect())?;
        return Ok(Exit::Done);
    }
    if args.undo {
        context.send(&task.id, Command::Review(ReviewCommand::Redo))?;
        if let Some(reversal) = task.work.reversals.last() {
            console::note(&format!("Taken back: you {}.", reversal.summary));
        }
        return Ok(Exit::Done);
    }
    let what = match (args.code, args.conversation) {
        (true, _) => Rewound::Code,
        (_, true) => Rewound::Conversation,
        _ => Rewound::Both,
    };
    let latest = task.work.turns.iter().rfind(|turn| !turn.is_forgotten);
    let turn = task
        .find_turn(args.turn.or(latest.map(|turn| turn.number)))?
        .number;
    let preview = context.manager.rewind_preview(&task, turn)?;
    console::note(&format!(
        "Rewinding {} to before turn {turn}.",
        what.words()
    ));
    if what.has_code() {
        let files = preview
            .files
            .map_err(|reason| RefusalCode::Unsupported.because(reason))?;
        files
            .iter()
            .for_each(|file| console::note(&diff::summary(file)));
        if !preview.spared.is_empty() {
            let paths = FilePath::list(&preview.spared);
            console::note(&format!(
                "Left as they are, for changes that are not the task's: {paths}"
            ));
        }
    }
    if what.has_conversation() && preview.is_primed {
        console::note("The agent will begin a new conversation, primed from the transcript.");
    }
    if args.dry_run {
        return Ok(Exit::Done);
    }
    if !args.yes && !is_confirmed()? {
        return Ok(Exit::Cancelled);
    }
    context.send(
        &task.id,
        Command::Review(ReviewCommand::Rewind { turn, what }),
    )?;
    console::note("Done. `agent-tui rewind --undo` takes it back. The turn's prompt was:");
    console::line(&mut io::stdout(), &preview.prompt)?;
    Ok(Exit::Done)
}

/// A script is not asked, since what it does can be taken back.
pub(super) fn is_confirmed() -> io::Result<bool> {
    if !io::stdin().is_terminal() {
        return Ok(true);
    }
    console::note("Go on? [y/N]");
    let answer = io::stdin().lines().next().transpose()?.unwrap_or_default();
    Ok(["y", "yes"].contains(&answer.trim().to_lowercase().as_str()))
}

pub fn fork(context: &Context, args: Fork) -> anyhow::Result<Exit> {
    let fork = model::Fork {
        parent: context.find(&args.name)?.id,
        before: args.before,
        name: args.new_name,
        worktree: args.worktree,
    };
    let id = TaskId::random();
    context.send(&id, Command::Fork(fork))?;
    let task = context.manager.task(&id)?;
    if task.checkpoint.is_none() && task.turns > 0 {
        console::note("Its agent will begin a new conversation, primed from the transcript.");
    }
    console::line(&mut io::stdout(), task.name())?;
    Ok(Exit::Done)
}

pub fn land(context: &Context, args: Land) -> anyhow::Result<Exit> {
    let task = context.find(&args.name)?;
    let preview = context.manager.land_preview(&task)?;
    preview
        .files
        .iter()
        .for_each(|file| console::note(&diff::summary(file)));
    preview
        .warnings
        .iter()
        .for_each(|warning| console::warn(warning));
    let message = args.message.unwrap_or(preview.message);
    if args.dry_run {
        console::note(&format!("Would land on {}: {message}", preview.base));
        return Ok(Exit::Done);
    }
    let ways = [
        (args.merge, Landing::Merge),
        (args.rebase, Landing::Rebase),
        (args.pr, Landing::PullRequest),
    ];
    let how = ways
        .into_iter()
        .find_map(|(is_chosen, way)| is_chosen.then_some(way));
    let how = how.unwrap_or_default();
    let landed = context.send(
        &task.id,
        Command::Review(ReviewCommand::Land { message, how }),
    );
    landed.map_err(|mut refusal| {
        let command = |prompt| shlex::try_join(["agent-tui", "run", task.name(), prompt]).ok();
        if let Some(command) = refusal.prompt.as_deref().and_then(command) {
            refusal.message += &format!("\nTo have the agent resolve it:\n  {command}");
        }
        refusal
    })?;
    for rival in context
        .tasks()?
        .iter()
        .filter(|other| task.has_rival(other))
    {
        match context.send(&rival.id, Command::Review(ReviewCommand::Concede)) {
            Ok(()) => console::note(&format!("Archived `{}`, with its work kept.", rival.name())),
            Err(refusal) => console::warn(&refusal.message),
        }
    }
    let summary = context.manager.task(&task.id)?.work.landing;
    console::line(&mut io::stdout(), &summary.unwrap_or_default())?;
    Ok(Exit::Done)
}
