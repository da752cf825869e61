//! Finds out when the files are no longer those that a task's check ran on, whoever changed them.

use std::time::Duration;

use tokio::sync::{Semaphore, watch};
use tokio::task::spawn_blocking;

use super::Manager;
use super::manager::Shared;
use crate::model::{Command, ObjectId, Process, Refusal, ReviewCommand, Task, Verdict};

/// An editor saves in several steps, and a checkout writes many files.
const SETTLING: Duration = Duration::from_millis(300);
/// A screen full of tasks must not start as many gits.
static LOOKS: Semaphore = Semaphore::const_new(1);

impl Manager {
    /// What the check says of the files as they are on disk. It runs git if the task has a mark.
    pub fn verdict<'a>(&self, task: &'a Task) -> Option<&'a Verdict> {
        self.shared.verdict(task)
    }

    /// Looks at the files now and whenever they are touched, and has a change recorded. It goes
    /// on until it is dropped.
    pub async fn keep_vigil(self, task: Task) {
        let (touch, mut touched) = watch::channel(());
        loop {
            let (manager, seen, touch) = (self.clone(), task.clone(), touch.clone());
            let turn = LOOKS.acquire().await;
            touched.mark_unchanged();
            let looked = spawn_blocking(move || {
                // First, so that no change falls between the two.
                let watcher =
                    (manager.shared.workspace(&seen)).watch(move || touch.send_replace(()));
                (watcher, manager.verdict(&seen).is_none())
            });
            let Ok((_watcher, is_stale)) = looked.await else {
                return;
            };
            drop(turn);
            if is_stale {
                let command = Command::Review(ReviewCommand::NoteFiles);
                self.send(&task.id, command).await.ok();
            }
            touched.changed().await.ok();
            tokio::time::sleep(SETTLING).await;
        }
    }
}

impl Shared {
    pub(super) fn verdict<'a>(&self, task: &'a Task) -> Option<&'a Verdict> {
        let check = task.work.current_check()?;
        let is_true = || {
            self.files_now(task)
                .is_ok_and(|now| check.trees.contains(&now))
        };
        // A look is not worth a connection of its own.
        let is_out_of_reach = task.process == Process::Absent && task.identity.remote().is_some();
        (task.work.is_checking() || is_out_of_reach || is_true()).then_some(&check.verdict)
    }

    pub(super) fn files_now(&self, task: &Task) -> Result<ObjectId, Refusal> {
        Ok(self.tracked_workspace(task)?.shadow()?.capture()?.tree.id)
    }
}
