//! The slow work behind races, hand-offs, second opinions, side questions and imports.

use tokio::task::spawn_blocking;

use super::window::Window;
use crate::model::{Change, ChangedFile, FileDiff, FileEdit, Refusal, Scope, Task};
use crate::session::Manager;
use crate::tui::app::{Errand, Finding, RacerFile, Update};

/// A comparison is for a first look. The diff viewer has the rest.
const FILES_COMPARED: usize = 50;
const LINES_COMPARED: usize = 300;

impl Window {
    pub(super) fn run_across(&self, errand: Errand) {
        let manager = self.manager.clone();
        match errand {
            Errand::Brief(task, to) => self.read(move |manager| {
                Update::Across(Finding::Brief(task.id.clone(), to, manager.brief(&task)))
            }),
            Errand::Diff(task) => self.read(move |manager| {
                Update::Across(Finding::Diff(task.id.clone(), racer_files(manager, &task)))
            }),
            Errand::Opinion(task, reviewer) => self.spawn(async move {
                let id = task.id.clone();
                Update::Across(Finding::Opinion(
                    id,
                    manager.second_opinion(*task, reviewer).await,
                ))
            }),
            Errand::Question(task, question) => self.spawn(async move {
                let (id, answer) = (
                    task.id.clone(),
                    manager.side_question(*task, question.clone()),
                );
                Update::Across(Finding::Answer(id, question, answer.await))
            }),
            Errand::Conversations { dir, all } => {
                let results = self.results.clone();
                tokio::spawn(async move {
                    let (reader, root) = (manager.clone(), dir.clone());
                    let agents =
                        spawn_blocking(move || reader.agents_with_a_past(&root, all)).await;
                    // One at a time, as each may be a launch.
                    for agent in agents.unwrap_or_default() {
                        let listed = manager.conversations(&agent, dir.clone()).await;
                        // An agent that is never used need not be logged in, unless it was asked for.
                        if all || listed.is_ok() {
                            results
                                .send(Update::Across(Finding::Conversations(dir.clone(), listed)))
                                .ok();
                        }
                    }
                });
            }
        }
    }
}

fn racer_files(manager: &Manager, task: &Task) -> Result<Vec<RacerFile>, Refusal> {
    let mut files = manager.changes(task, Scope::Task)?.files;
    files.truncate(FILES_COMPARED);
    let diffs = manager.diffs(task, &files)?;
    let with_hunks = |(file, diff): (ChangedFile, FileDiff)| {
        let edit = FileEdit {
            path: file.path.as_path().to_owned(),
            change: Change::Update,
            moved_to: None,
            patch: diff
                .unified(2)
                .split_inclusive('\n')
                .take(LINES_COMPARED)
                .collect(),
        };
        (file, edit)
    };
    Ok(files.into_iter().zip(diffs).map(with_hunks).collect())
}
