//! Keeps the composers and the stored drafts in step.

use super::{App, Composer, Effect};
use crate::session::DraftOf;

impl App {
    pub(in crate::tui) fn has_unsaved_drafts(&self) -> bool {
        self.composers.values().any(Composer::is_unsaved)
    }

    /// Each with what was stored before it, and its text.
    pub(in crate::tui) fn take_unsaved_drafts(&mut self) -> Vec<(DraftOf, String, String)> {
        let unsaved = self.composers.iter_mut().filter(|(_, it)| it.is_unsaved());
        unsaved
            .map(|(owner, it)| (owner.clone(), it.mark_saved(), it.text()))
            .collect()
    }

    /// The user may have gone on with it in another window.
    pub(super) fn reload_draft(&mut self) {
        let reload = Effect::ReloadDraft(self.draft_owner(), self.composer().stored.clone());
        self.effects.push(reload);
    }
}
