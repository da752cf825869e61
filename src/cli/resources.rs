//! `resources` and `schema`: what tasks are given, and what may be written in the config.

use std::io::{self, Write};

use super::{Context, Exit, console};
use crate::model::{Supply, Surveyed};

pub(super) const NOTHING: &str =
    "Nothing is set up: no instructions, skills, MCP servers, subagents, hooks or plugins.";

#[derive(clap::Args)]
pub struct Args {
    /// What this task was last launched with, and what has changed since. Without it, what a new task would get
    #[arg(conflicts_with_all = ["agent", "profile"])]
    task: Option<String>,
    /// For this agent
    #[arg(long)]
    agent: Option<String>,
    /// For this profile
    #[arg(long)]
    profile: Option<String>,
    /// Print a JSON array
    #[arg(long)]
    json: bool,
}

pub fn resources(context: &Context, args: &Args) -> anyhow::Result<Exit> {
    let manager = &context.manager;
    let supplies = match &args.task {
        Some(name) => {
            let task = context.find(name)?;
            let next = manager.supplies(
                &task.identity.agent,
                &task.settings,
                task.identity.local_dir(),
                task.identity.root(),
            )?;
            let changes = Supply::differences(&task.supplies, &next);
            if !changes.is_empty() {
                console::note(&format!(
                    "Changes at its next launch: {}.",
                    changes.join(", ")
                ));
            }
            Surveyed::all(Some(&task), &next)
        }
        None => {
            let root = context.project_root()?;
            let (agent, settings) =
                manager.start_from(&root, args.agent.as_deref(), args.profile.as_deref())?;
            Surveyed::all(None, &manager.supplies(&agent, &settings, &root, &root)?)
        }
    };
    let out = &mut io::stdout().lock();
    match (args.json, supplies.is_empty()) {
        (true, _) => console::json(out, &supplies)?,
        (false, true) => console::note(NOTHING),
        (false, false) => {
            let row = |Surveyed { supply: it, state }| {
                [
                    it.kind.name().to_owned(),
                    it.name,
                    it.origin,
                    state.name().to_owned(),
                    it.detail,
                ]
            };
            let heading = ["KIND", "NAME", "FROM", "STATE", "HOW, OR WHY NOT"];
            console::headed_table(out, heading, supplies.into_iter().map(row))?;
        }
    }
    Ok(Exit::Done)
}

pub fn schema() -> anyhow::Result<Exit> {
    writeln!(io::stdout(), "{:#}", crate::config::schema())?;
    Ok(Exit::Done)
}
