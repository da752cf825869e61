//! `check`, `race`, `handoff`, `review` and `btw`.

use std::io;
use std::path::PathBuf;

use jiff::Timestamp;
use serde_json::json;

use super::attend::Attendant;
use super::{Context, Exit, console, send};
use crate::model::{
    Command, Comment, Entrant, HandOff, Message, NewTask, Progress, Race, RefusalCode, Retries,
    ReviewCommand, Settings, Task, TaskId, Verdict, WorkspaceChoice, name,
};
use crate::tui::{cost, duration};

#[derive(clap::Args)]
pub struct Check {
    name: String,
    /// Send each failure to the agent, at most N times
    #[arg(long, value_name = "N", num_args = 0..=1)]
    until_green: Option<Option<u32>>,
}

#[derive(clap::Args)]
pub struct RaceArgs {
    /// Each task is named NAME-AGENT
    name: String,
    /// `-` reads it from stdin. Without it, print how a race stands
    prompt: Option<String>,
    /// Two or more, each as AGENT or AGENT:MODEL
    #[arg(long, requires = "prompt")]
    agent: Vec<Entrant>,
    /// The ref that the worktrees start from, in place of HEAD
    #[arg(long, value_name = "REF")]
    base: Option<String>,
    #[command(flatten)]
    mode: super::args::ModeFlags,
    /// Where they run: `container`, or a [runners.NAME] of config.toml
    #[arg(long, requires = "prompt")]
    runner: Option<String>,
    /// Print the comparison as a JSON array
    #[arg(long)]
    json: bool,
}

#[derive(clap::Args)]
pub struct HandOffArgs {
    name: String,
    /// What to say first. Without it, the new agent takes up an unfinished turn or else waits
    prompt: Option<String>,
    #[arg(long, required_unless_present = "show")]
    agent: Option<String>,
    /// As the agent names it
    #[arg(long)]
    model: Option<String>,
    /// Only print the brief
    #[arg(long, conflicts_with_all = ["edit", "brief"])]
    show: bool,
    /// Edit the brief in $VISUAL or $EDITOR first
    #[arg(long, conflicts_with = "brief")]
    edit: bool,
    /// Use this file as the brief
    #[arg(long, value_name = "FILE")]
    brief: Option<PathBuf>,
}

#[derive(clap::Args)]
pub struct Review {
    name: String,
    /// The reviewer, as AGENT or AGENT:MODEL. Without it, another that is installed
    #[arg(long)]
    agent: Option<Entrant>,
    /// Then send all the task's comments to its own agent
    #[arg(long)]
    send: bool,
    /// Print the findings as JSON
    #[arg(long)]
    json: bool,
}

pub fn check(context: &Context, args: &Check) -> anyhow::Result<Exit> {
    let id = context.find(&args.name)?.id;
    let command = match args.until_green {
        Some(limit) => ReviewCommand::UntilGreen {
            limit: limit.unwrap_or(Retries::USUAL),
        },
        None => ReviewCommand::RunCheck,
    };
    see_through(context, &id, Command::Review(command))?;
    let work = context.manager.task(&id)?.work;
    let is_unsettled =
        (work.check.as_ref()).is_some_and(|it| it.is_repeat && it.verdict != Verdict::Stopped);
    let (exit, words) = match work.current_check().map(|check| &check.verdict) {
        Some(Verdict::Passed) => (Exit::Done, "The check passed.".to_owned()),
        Some(Verdict::Failed { how, output }) => {
            (Exit::Failed, format!("{output}\nThe check {how}."))
        }
        None if is_unsettled => (Exit::Failed, crate::model::Check::UNSETTLED.to_owned()),
        _ => (Exit::Cancelled, "The check was stopped.".to_owned()),
    };
    console::line(&mut io::stdout(), words.trim_start())?;
    Ok(exit)
}

pub fn race(context: &Context, args: &RaceArgs) -> anyhow::Result<Exit> {
    let race = Race::new(name::checked(&args.name)?);
    let ids = match &args.prompt {
        Some(prompt) => start_race(context, &race, &send::text_of(prompt)?, args)?,
        None => racers_of(context, &race.name)?,
    };
    // One whose set-up failed is gone, and has said why.
    let racers: Vec<_> = ids
        .iter()
        .filter_map(|id| context.manager.task(id).ok())
        .collect();
    print_comparison(context, &racers, args.json)?;
    let is_done =
        |task: &Task| matches!(&task.progress, Progress::Finished(it) if it.is_completed());
    Ok(match racers.iter().any(is_done) || args.prompt.is_none() {
        true => Exit::Done,
        false => Exit::Failed,
    })
}

fn start_race(
    context: &Context,
    race: &Race,
    prompt: &str,
    args: &RaceArgs,
) -> anyhow::Result<Vec<TaskId>> {
    Message::check(prompt)?;
    if args.agent.len() < 2 {
        return Err(RefusalCode::InvalidInput
            .because("A race needs --agent twice or more.")
            .into());
    }
    let template = NewTask {
        dir: context.project_root()?,
        agent: String::new(),
        name: None,
        topic: prompt.to_owned(),
        workspace: WorkspaceChoice::Worktree {
            base: args.base.clone(),
        },
        settings: Settings {
            mode: args.mode.chosen().unwrap_or_default(),
            runner: args.runner.clone(),
            ..Settings::default()
        },
    };
    let mut attendant = Attendant::new(context);
    let (mut started, mut refusals) = (Vec::new(), Vec::new());
    for ((id, [create, join, submit]), entrant) in race
        .start(&args.agent, &template, Timestamp::now())
        .into_iter()
        .zip(&args.agent)
    {
        let entered = [create, join]
            .into_iter()
            .try_for_each(|command| context.send(&id, command));
        match entered.and_then(|()| attendant.send(&id, submit)) {
            Ok(()) => started.push(id),
            Err(refusal) => {
                console::warn(&format!("{entrant} is out: {refusal}"));
                refusals.push(refusal.code);
            }
        }
    }
    if let (true, Some(code)) = (started.is_empty(), refusals.first()) {
        return Err(code.because("No racer could start.").into());
    }
    attendant.stay()?;
    Ok(started)
}

/// Of the latest race that has this name.
fn racers_of(context: &Context, name: &str) -> anyhow::Result<Vec<TaskId>> {
    let mut tasks = context.tasks()?;
    tasks.sort_by_key(|task| task.created);
    let mut races = tasks.iter().filter_map(|task| task.work.race.as_ref());
    let race = races.rfind(|race| race.name == name).ok_or_else(|| {
        RefusalCode::NotFound.because(format!(
            "There is no race `{name}`. Give a prompt to start one."
        ))
    })?;
    let racers = tasks
        .iter()
        .filter(|task| task.work.race.as_ref() == Some(race));
    Ok(racers.map(|task| task.id.clone()).collect())
}

fn print_comparison(context: &Context, racers: &[Task], as_json: bool) -> io::Result<()> {
    let verdict = |task: &Task| context.manager.verdict(task).map(Verdict::name);
    if as_json {
        let describe = |task: &Task| {
            let tally = &task.work.tally;
            json!({
                "name": task.name(), "agent": task.identity.agent, "model": task.settings.model,
                "state": task.state(), "check": verdict(task), "files": tally.files,
                "additions": tally.additions, "deletions": tally.deletions,
                "seconds": task.work.time.as_secs_f64(), "cost_usd": task.usage.cost_usd,
                "dir": task.identity.dir,
            })
        };
        return console::json(
            &mut io::stdout(),
            &racers.iter().map(describe).collect::<Vec<_>>(),
        );
    }
    let row = |task: &Task| {
        [
            task.name().to_owned(),
            task.standing(),
            verdict(task).unwrap_or_default().to_owned(),
            task.work.tally.to_string(),
            duration(task.work.time),
            cost(task, context.manager.config()).unwrap_or_default(),
        ]
    };
    let heading = ["NAME", "STATE", "CHECK", "CHANGES", "TIME", "COST"];
    console::headed_table(&mut io::stdout(), heading, racers.iter().map(row))?;
    console::note("`agent-tui land NAME` lands one and archives the others.");
    Ok(())
}

pub fn hand_off(context: &Context, args: HandOffArgs) -> anyhow::Result<Exit> {
    let task = context.find(&args.name)?;
    let Some(agent) = args.agent.filter(|_| !args.show) else {
        console::line(&mut io::stdout(), &context.manager.brief(&task)?)?;
        return Ok(Exit::Done);
    };
    let brief = match args.brief {
        Some(path) => {
            let file = std::fs::File::open(&path).map_err(|error| {
                RefusalCode::InvalidInput.because(format!("{}: {error}.", path.display()))
            })?;
            Some(send::read_text(file, "The brief")?)
        }
        None if args.edit => {
            let brief = context.manager.brief(&task)?;
            Some(
                context
                    .runtime
                    .block_on(crate::session::edit_text(&brief))?,
            )
        }
        None => None,
    };
    let to = Entrant {
        agent: agent.clone(),
        model: args.model,
    };

    see_through(
        context,
        &task.id,
        Command::HandOff(HandOff {
            to,
            brief,
            prompt: args.prompt,
        }),
    )?;
    let now = context
        .manager
        .snapshot(&task.id, crate::session::Reach::After(task.seq))?;
    if now.task.identity.agent != agent {
        let (name, old) = (task.name(), &now.task.identity.agent);
        console::note(&format!(
            "agent-tui: The hand-off failed, so `{name}` is still on {old}."
        ));
        return Ok(Exit::Failed);
    }
    console::note(&format!("`{}` is now on {agent}.", task.name()));
    if let Some(reply) = now.history.main.reply() {
        console::line(&mut io::stdout(), reply.trim_end())?;
    }
    Ok(match &now.task.progress {
        Progress::Finished(last) if now.task.turns > task.turns && !last.is_completed() => {
            Exit::Failed
        }
        _ => Exit::Done,
    })
}

pub fn review(context: &Context, args: Review) -> anyhow::Result<Exit> {
    let task = context.find(&args.name)?;
    let reviewer = args.agent.unwrap_or_else(|| {
        let mut agents = context.manager.agents(task.identity.root()).into_iter();
        let other = agents.find(|it| it.obstacle.is_none() && it.name != task.identity.agent);
        let agent = other.map_or(task.identity.agent.clone(), |other| other.name);
        Entrant { agent, model: None }
    });
    console::note(&format!("Asking {reviewer}…"));
    let opinion = context
        .runtime
        .block_on(context.manager.second_opinion(task.clone(), reviewer))?;
    let mut out = io::stdout();
    if args.json {
        let describe = |it: &Comment| json!({"path": it.path.text(), "line": it.line + 1, "end_line": it.line + it.quote.len(), "text": it.text});
        let comments: Vec<_> = opinion.comments.iter().map(describe).collect();
        console::json(
            &mut out,
            &json!({"agent": opinion.agent, "comments": comments, "text": opinion.text}),
        )?;
    } else {
        for Comment {
            path, line, text, ..
        } in &opinion.comments
        {
            console::line(&mut out, &format!("{path}:{}: {text}", line + 1))?;
        }
        console::line(&mut out, &opinion.summary())?;
    }
    if args.send && !opinion.comments.is_empty() {
        let how = crate::model::Submit::Queue;
        see_through(
            context,
            &task.id,
            Command::Review(ReviewCommand::SendComments {
                how,
                shown: Vec::new(),
            }),
        )?;
    }
    Ok(Exit::Done)
}

pub fn side_question(context: &Context, name: &str, question: String) -> anyhow::Result<Exit> {
    let asked = context.manager.side_question(context.find(name)?, question);
    console::line(
        &mut io::stdout(),
        context.runtime.block_on(asked)?.trim_end(),
    )?;
    Ok(Exit::Done)
}

fn see_through(context: &Context, id: &TaskId, command: Command) -> anyhow::Result<()> {
    let mut attendant = Attendant::new(context);
    attendant.send(id, command)?;
    attendant.stay()
}
