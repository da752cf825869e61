//! Telling the user who needs them, when they are looking elsewhere.

use super::{App, Effect};
use crate::model::{Command, Event};

impl App {
    pub fn title(&self) -> String {
        self.board
            .who_needs_you()
            .map_or("agent-tui".to_owned(), |count| {
                format!("{count} · agent-tui")
            })
    }

    /// For events that have been folded in, so a request that a rule answered is already gone.
    pub(super) fn alert_about(&mut self, events: &[Event]) {
        let Some(entry) = events.first().and_then(|event| self.board.get(&event.task)) else {
            return;
        };
        if entry.is_loading() {
            return;
        }
        let task = &entry.task;
        let is_watched = self.has_focus && self.current.as_ref() == Some(&task.id);
        let news = task
            .news(events)
            .filter(|_| self.config.notify && !is_watched);
        self.effects.extend(news.map(Effect::Alert));
    }

    pub(super) fn mark_seen(&mut self) {
        if self.has_focus
            && let Some(entry) = self.entry_mut()
            && entry.task.unseen
            && entry.marked_turn.replace(entry.task.turns) != Some(entry.task.turns)
        {
            self.command(Command::MarkSeen);
        }
    }
}
