//! What is looked up only when its page is opened.

use super::slash::NOT_STARTED;
use super::{App, Effect, Overlay, Page};
use crate::session::Installation;

/// Each is `None` until it has come.
#[derive(Default)]
pub struct Inquiries {
    pub roster: Option<Vec<Installation>>,
    pub diagnostics: Option<String>,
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
        self.inquiries.diagnostics = None;
        self.effects.push(Effect::LoadDiagnostics(task));
        self.overlay = Some(Overlay::Page {
            page: Page::Diagnostics,
            scroll: 0,
        });
        Ok(())
    }
}
