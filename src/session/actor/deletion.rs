//! Deletes a task, once its agent is gone.

use tokio::task::block_in_place;

use super::{Actor, Letter, Reply};
use crate::model::{Command, Event, Refusal};

#[derive(Default)]
pub(super) struct Deletion {
    reply: Option<Reply>,
    /// It goes even if what it has on a runner cannot.
    is_discarded: bool,
}

impl Actor<'_> {
    pub(super) fn begin_deletion(&mut self, command: &Command, reply: Reply) {
        if let Err(refusal) = block_in_place(|| self.check_deletion(command)) {
            return drop(reply.send(Err(refusal)));
        }
        self.deleting = Some(Deletion {
            reply: Some(reply),
            is_discarded: *command == Command::Discard,
        });
        self.on_letter(Letter::ShutDown);
    }

    fn check_deletion(&self, command: &Command) -> Result<(), Refusal> {
        let Command::Delete { force } = command else {
            return Ok(());
        };
        self.shared.ensure_nothing_is_lost(self.machine.task())?;
        self.machine.check_deletion(*force)
    }

    pub(super) fn delete(&self, deletion: Deletion) {
        let removed = self.remove(deletion.is_discarded);
        if let Some(reply) = deletion.reply {
            reply.send(removed).ok();
        }
    }

    fn remove(&self, is_discarded: bool) -> Result<(), Refusal> {
        let task = self.machine.task();
        let removed = self.shared.remove_worktree(task);
        let vacate = || self.shared.vacate(&task.id, &task.identity);
        match is_discarded && task.identity.remote().is_some() {
            true => drop(vacate()),
            // A task that stays keeps its place and its snapshots.
            false => removed.and_then(|()| vacate())?,
        }
        self.shared.store.delete(task, &self.lock)?;
        self.shared
            .publish(vec![Event::deletion(&task.id, task.seq)]);
        Ok(())
    }
}
