//! Landing a task's work, from a preview of it.

use super::Summary;
use crate::model::{Command, LandPreview, Refusal, ReviewCommand, TaskId};
use crate::tui::app::{App, Overlay, Purpose};
use crate::tui::keymap::Action;

impl App {
    /// Its first way is the chosen one.
    fn land_preview(&mut self) -> Option<&mut LandPreview> {
        match &mut self.review_mut()?.summary {
            Some(Ok(Summary::Landing(preview))) => Some(preview),
            _ => None,
        }
    }

    pub(super) fn on_landing_action(&mut self, action: Action) {
        let Some(preview) = self.land_preview() else {
            return;
        };
        let (message, how) = (
            preview.message.clone(),
            preview.ways.first().copied().unwrap_or_default(),
        );
        match action {
            Action::NextWay if !preview.ways.is_empty() => preview.ways.rotate_left(1),
            Action::Edit => {
                self.overlay = Some(Overlay::field_with(Purpose::CommitMessage, &message))
            }
            Action::Land if self.agree(|_| true).is_some() => {
                self.command(Command::Review(ReviewCommand::Land { message, how }));
            }
            _ => {}
        }
    }

    pub(in crate::tui::app) fn set_commit_message(&mut self, message: String) {
        match self.land_preview() {
            Some(preview) => preview.message = message,
            None => self.composer().set_aside(message),
        }
    }

    pub(super) fn on_landed(&mut self, id: &TaskId, result: &Result<(), Refusal>) {
        let is_conflict = result
            .as_ref()
            .is_err_and(|refusal| refusal.prompt.is_some());
        self.conclude(id, result.is_ok() || is_conflict);
    }
}
