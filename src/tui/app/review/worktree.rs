//! When a task's worktree stands in the way: it could not be set up, or holds work that would be lost.

use crate::model::{Command, Outcome, Progress, Refusal, RefusalCode, TaskId};
use crate::session::DraftOf;
use crate::tui::app::{App, Effect};

impl App {
    /// Before a deleted task leaves the board. If it never started, its prompt is a draft again.
    pub(in crate::tui::app) fn on_deleted(&mut self, id: &TaskId) {
        let Some(task) = self.board.get(id).map(|entry| &entry.task) else {
            return;
        };
        if task.identity.worktree.is_none() || task.work.baseline.is_some() {
            return;
        }
        if let Progress::Finished(Outcome::Failed { failure }) = &task.progress {
            self.notices.push(failure.to_string());
        }
        let owner = DraftOf::NewTaskIn(task.identity.project.clone());
        let typed = self
            .composers
            .remove(&DraftOf::Task(id.clone()))
            .map(|composer| composer.field.text().to_owned());
        // What it held is on disk too, below the prompt.
        let unsaved = self
            .composers
            .remove(&owner)
            .filter(|composer| composer.is_unsaved());
        let composer = self
            .composers
            .entry(owner.clone())
            .insert_entry(unsaved.unwrap_or_default());
        composer.into_mut().prepend(&typed.unwrap_or_default());
        self.effects.push(Effect::LoadDraft(owner));
    }

    /// True if the refusal has been put to the user as a question.
    pub(in crate::tui::app) fn offer_way_out(
        &mut self,
        id: &TaskId,
        command: &Command,
        refusal: &Refusal,
    ) -> bool {
        let (verb, command) = match (command, refusal.code, &refusal.prompt) {
            _ if self.overlay.is_some() => return false,
            (Command::Delete { .. }, RefusalCode::UnsavedWork, _) => {
                ("discard it for good", Command::Discard)
            }
            (_, _, Some(prompt)) => {
                let message = crate::model::Message::new(prompt.clone(), self.now);
                (
                    "have the agent see to it",
                    Command::Submit {
                        message,
                        how: crate::model::Submit::Queue,
                    },
                )
            }
            _ => return false,
        };
        self.overlay = self.confirm(
            refusal.message.clone(),
            verb,
            Effect::Send(id.clone(), command),
        );
        true
    }
}
