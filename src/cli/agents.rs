//! `agents`.

use std::io;

use super::{Context, Exit, console};
use crate::session::RosterEntry;

pub fn list(context: &Context, json: bool) -> anyhow::Result<Exit> {
    let roster = context.manager.roster(context.project_root()?);
    let (roster, out) = (context.runtime.block_on(roster)?, &mut io::stdout().lock());
    let cells = |it: RosterEntry| {
        let state = it
            .obstacle
            .map_or("installed".to_owned(), |it| it.replace('\n', " "));
        [it.name, it.title, it.version.unwrap_or_default(), state]
    };
    if json {
        console::json(out, &roster)?;
    } else {
        let head = ["NAME", "AGENT", "VERSION", "STATE"];
        console::headed_table(out, head, roster.into_iter().map(cells))?;
    }
    Ok(Exit::Done)
}
