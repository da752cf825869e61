//! `sync`: applies a profile to its agent's managed home, and sums up what the agent is given.

use std::io;

use super::{Context, Exit, console};
use crate::model::text::headline;
use crate::session::Inspection;

#[derive(clap::Args)]
pub struct Args {
    /// For this profile
    #[arg(long)]
    profile: Option<String>,
    /// For this agent
    #[arg(long)]
    agent: Option<String>,
    /// Only inspect: change nothing, and succeed whatever is found
    #[arg(long)]
    dry_run: bool,
    /// Print a JSON array
    #[arg(long)]
    json: bool,
}

pub fn sync(context: &Context, args: &Args) -> anyhow::Result<Exit> {
    let (manager, root) = (&context.manager, context.project_root()?);
    let (agent, settings) =
        manager.start_from(&root, args.agent.as_deref(), args.profile.as_deref())?;
    let mut faults = match args.dry_run {
        true => Vec::new(),
        false => context
            .runtime
            .block_on(manager.sync(&agent, &settings, &root))?,
    };
    let mut kinds = manager.inspect(&agent, &settings, &root)?;
    for kind in kinds.iter_mut().filter(|_| !args.dry_run) {
        kind.errors.append(&mut kind.warnings);
    }
    match (args.json, kinds.is_empty()) {
        (true, _) => console::json(&mut io::stdout(), &kinds)?,
        (false, true) => console::note(super::resources::NOTHING),
        (false, false) => print(&kinds)?,
    }
    faults.extend(kinds.iter().flat_map(|kind| kind.errors.clone()));
    let warnings = kinds.iter().flat_map(|kind| &kind.warnings);
    warnings.for_each(|warning| console::warn(warning));
    for fault in &faults {
        console::note(&format!("error: {fault}"));
    }
    Ok(match faults.is_empty() || args.dry_run {
        true => Exit::Done,
        false => Exit::Failed,
    })
}

fn print(kinds: &[Inspection]) -> io::Result<()> {
    let row = |it: &Inspection| {
        [
            it.kind.name().to_owned(),
            it.managed.len().to_string(),
            it.external.len().to_string(),
            it.support.to_owned(),
            it.fingerprint.clone(),
            headline(&it.delivery.join("; ")),
        ]
    };
    let heading = ["KIND", "OURS", "ITS OWN", "SUPPORT", "FINGERPRINT", "HOW"];
    console::headed_table(&mut io::stdout(), heading, kinds.iter().map(row))
}
