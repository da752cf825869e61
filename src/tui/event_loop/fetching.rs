//! Reads what a review shows. It runs git, so never on the thread that draws.

use crate::model::{FileDiff, Task};
use crate::session::Manager;
use crate::tui::app::{Fetch, Fetched, Subject, Summary};
use crate::tui::sheet::{Content, Listed};

pub fn fetch(manager: &Manager, task: &Task, subject: &Subject, fetch: Fetch) -> Fetched {
    match (fetch, subject) {
        (Fetch::Contents(wanted), _) => Fetched::Contents(contents(manager, task, wanted)),
        (_, Subject::Changes(scope)) => {
            Fetched::Summary(manager.changes(task, *scope).map(Summary::Changes))
        }
        (_, Subject::File(_)) => Fetched::Summary(Ok(Summary::File)),
        (_, Subject::Rewind(turn)) => {
            Fetched::Summary(manager.rewind_preview(task, *turn).map(Summary::Rewind))
        }
        (_, Subject::Landing) => Fetched::Summary(manager.land_preview(task).map(Summary::Landing)),
    }
}

fn contents(manager: &Manager, task: &Task, wanted: Vec<Listed>) -> Vec<(Listed, Content)> {
    let changes: Vec<_> = wanted
        .iter()
        .filter_map(|listed| listed.change.clone())
        .collect();
    let mut diffs = match changes.is_empty() {
        true => Ok(Vec::<FileDiff>::new()),
        false => manager.diffs(task, &changes),
    }
    .map(Vec::into_iter);
    let read = |listed: Listed| {
        let content = match (&listed.change, &mut diffs) {
            (None, _) => manager.read_file(task, &listed.path).into(),
            (Some(_), Ok(diffs)) => diffs.next().unwrap_or_default().into(),
            (Some(_), Err(refusal)) => Err(refusal.clone()).into(),
        };
        (listed, content)
    };
    wanted.into_iter().map(read).collect()
}
