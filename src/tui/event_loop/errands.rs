//! The effects that go on for a while, or that take more than one call.

use std::collections::VecDeque;
use std::path::PathBuf;

use base64::Engine;
use tokio_util::sync::CancellationToken;

use super::window::Window;
use crate::model::{Task, TaskId};
use crate::session::{copy_to_clipboard, run_shell};
use crate::tui::app::{Query, RunId, RunState, Search, Update};
use crate::tui::render::plural;
use crate::tui::terminal::Modes;

impl Window {
    pub fn run_shell(&mut self, id: RunId, line: String, dir: PathBuf, task: Option<&Task>) {
        let place = task
            .map(|task| self.manager.place(task))
            .unwrap_or_default();
        let results = self.results.clone();
        let run = tokio::spawn(async move {
            let tell = |output, state| drop(results.send(Update::Shell(id, output, state)));
            let fault = run_shell(line, place, dir, |output| tell(output, RunState::Running)).await;
            tell(Vec::new(), fault.map_or(RunState::Done, RunState::Failed));
        });
        self.shells.retain(|_, run| !run.is_finished());
        self.shells.insert(id, run.abort_handle());
    }

    /// Ends the search before it. Hits are passed on task by task.
    pub fn find(&mut self, query: Option<Query>) {
        let token = CancellationToken::new();
        self.search = Some(token.clone().drop_guard());
        let Some(Query {
            number,
            needle,
            tasks,
        }) = query
        else {
            return;
        };
        let results = self.results.clone();
        self.read(move |manager| {
            // The first task goes first, then those likely to have a hit, then the rest.
            let (mut room, mut undecided) = (Search::MOST_HITS, 1..tasks.len());
            let mut unlikely = VecDeque::new();
            let others = std::iter::from_fn(|| {
                let likely = undecided.find(|&index| {
                    let is_likely =
                        token.is_cancelled() || manager.is_likely_in(&tasks[index].0, &needle);
                    unlikely.extend((!is_likely).then_some(index));
                    is_likely
                });
                likely
                    .or_else(|| unlikely.pop_front())
                    .map(|index| &tasks[index])
            });
            for (task, workspace) in tasks.first().into_iter().chain(others) {
                let found = manager.find(task, workspace, &needle, || !token.is_cancelled());
                let update = match found {
                    _ if token.is_cancelled() || room == 0 => break,
                    Ok(hits) if hits.is_empty() => continue,
                    Ok(mut hits) => {
                        hits.truncate(room);
                        room -= hits.len();
                        Update::Hits(number, Some(hits))
                    }
                    Err(refusal) => Update::Failed(refusal),
                };
                results.send(update).ok();
            }
            Update::Hits(number, None)
        });
    }

    /// The terminal is asked, which works over ssh but gives no answer, and so is any local program.
    pub fn copy(&self, text: String, modes: &Modes) {
        let encoded = base64::engine::general_purpose::STANDARD.encode(&text);
        modes
            .write(format!("\x1b]52;c;{encoded}\x1b\\").as_bytes())
            .ok();
        self.spawn(async move {
            let amount = match text.lines().count() {
                1 => plural(text.chars().count(), "character"),
                lines => plural(lines, "line"),
            };
            Update::Told(match copy_to_clipboard(&text).await {
                true => format!("Copied {amount}."),
                false => format!("Sent {amount} to the terminal's clipboard."),
            })
        });
    }

    pub fn export(&self, task: TaskId, file: Option<PathBuf>) {
        self.read(move |manager| {
            let exported = match file {
                Some(file) => manager.export_to(&task, &file).map(|()| {
                    Update::Told(format!(
                        "Exported to {}.",
                        manager.config().places.abbreviate(&file)
                    ))
                }),
                None => manager.export(&task).map(Update::Exported),
            };
            exported.unwrap_or_else(Update::Failed)
        });
    }
}
