//! What is looked up only when its page is opened.

use super::slash::NOT_STARTED;
use super::{App, Effect, Overlay, Page};
use crate::session::RosterEntry;

#[derive(Default)]
pub struct Inquiries {
    /// `None` until it has come.
    pub roster: Option<Vec<RosterEntry>>,
    pub diagnostics: String,
}

impl App {
    pub(super) fn show_roster(&mut self) {
        self.effects
            .push(Effect::LoadRoster(self.root().to_owned()));
        self.overlay = Some(Overlay::Page {
            page: Page::Agents,
            scroll: 0,
        });
    }

    pub(super) fn show_diagnostics(&mut self) -> Result<(), String> {
        let task = self.current.clone().ok_or(NOT_STARTED)?;
        self.effects.push(Effect::LoadDiagnostics(task));
        Ok(())
    }

    pub(super) fn on_diagnostics(&mut self, text: String) {
        self.inquiries.diagnostics = text;
        // At the end, as the latest lines say most.
        self.overlay.get_or_insert(Overlay::Page {
            page: Page::Diagnostics,
            scroll: usize::MAX,
        });
    }
}
