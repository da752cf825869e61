//! The slow work behind check marks, races, hand-offs, second opinions, side questions and imports.

use std::collections::HashMap;

use tokio::task::{AbortHandle, spawn_blocking};

use super::window::Window;
use crate::model::{
    Change, ChangedFile, FileDiff, FileEdit, ObjectId, Refusal, Scope, Task, TaskId,
};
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

/// Keeps the check marks on screen true. By task, and the files that its mark speaks for.
#[derive(Default)]
pub struct Vigils(HashMap<(TaskId, Vec<ObjectId>), AbortHandle>);

impl Vigils {
    /// Over these tasks, and no others.
    pub fn keep<'a>(&mut self, tasks: impl Iterator<Item = &'a Task>, manager: &Manager) {
        let mut earlier = std::mem::take(&mut self.0);
        for task in tasks.filter(|task| !task.work.is_checking()) {
            let Some(check) = task.work.current_check() else {
                continue;
            };
            let begin = || tokio::spawn(manager.clone().keep_vigil(task.clone())).abort_handle();
            (self.0.entry((task.id.clone(), check.trees.clone())))
                .or_insert_with_key(|key| earlier.remove(key).unwrap_or_else(begin));
        }
        earlier.values().for_each(AbortHandle::abort);
    }

    /// For the changes that no watch tells of. The next frame looks again.
    pub fn renew(&mut self) {
        self.0.drain().for_each(|(_, vigil)| vigil.abort());
    }
}
