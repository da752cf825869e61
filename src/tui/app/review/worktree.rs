//! When a task's worktree stands in the way: it could not be set up, or holds work that would be lost.

use crate::model::{Body, Command, Outcome, Progress, Refusal, RefusalCode, TaskId};
use crate::session::DraftOf;
use crate::tui::app::{App, Effect, Entry};

impl App {
    /// Before a deleted task leaves the board. If it never started, its prompt is a draft again.
    pub(in crate::tui::app) fn on_deleted(&mut self, id: &TaskId) {
        let Some(Entry { task, history, .. }) = self.board.get(id) else {
            return;
        };
        if task.identity.worktree.is_none() || task.work.is_set_up || task.work.baseline.is_some() {
            return;
        }
        if let Progress::Finished(Outcome::Failed { failure }) = &task.progress {
            self.notices.push(failure.to_string());
        }
        let typed = self.composers.remove(&DraftOf::Task(id.clone()));
        // The manager has saved the prompt too, but a draft that is open here is written over that.
        let Some(composer) = self
            .composers
            .get_mut(&DraftOf::NewTaskIn(task.identity.project.clone()))
        else {
            return;
        };
        let items = history.iter().flat_map(|history| history.main.items());
        let sent = items.filter_map(|item| match &item.body {
            Body::User { message, .. } => Some(message),
            _ => None,
        });
        let texts = sent.chain(&task.queue).map(|message| message.text.as_str());
        for text in texts
            .chain(typed.iter().map(|typed| typed.field.text()))
            .rev()
        {
            composer.prepend(text);
        }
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
