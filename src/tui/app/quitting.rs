//! Quitting, and what becomes of the work that this window runs.

use std::collections::HashSet;

use crossterm::event::KeyEvent;

use super::{App, Effect, Overlay};
use crate::model::TaskId;
use crate::tui::keymap::{Action, KeyScope};
use crate::tui::render::plural;

impl App {
    /// Work that another process runs goes on whatever this window does.
    pub(super) fn ask_to_quit(&mut self, runs_here: &HashSet<TaskId>) {
        if self.tour.is_some() {
            return self.effects.push(Effect::StopAll);
        }
        let tasks = self.board.entries().map(|entry| &entry.task);
        let ours = tasks.filter(|task| runs_here.contains(&task.id));
        let (working, resting): (Vec<_>, Vec<_>) = ours.partition(|task| task.has_work());
        let commands: usize = resting.iter().map(|task| task.running_subagents()).sum();
        let going_on = (!working.is_empty()).then(|| {
            let tasks = plural(working.len(), "task");
            format!("{tasks} can go on with no window, until you come back.")
        });
        let ending = (commands > 0)
            .then(|| format!("Quitting ends {}.", plural(commands, "background command")));
        match going_on
            .into_iter()
            .chain(ending)
            .reduce(|a, b| format!("{a} {b}"))
        {
            None => self.effects.push(Effect::Quit),
            Some(warning) => {
                self.overlay = Some(Overlay::Quitting {
                    warning,
                    can_leave: !working.is_empty(),
                });
            }
        }
    }

    /// Any other key stays.
    pub(super) fn on_quitting_key(&mut self, key: KeyEvent) {
        match self.keymap.action(KeyScope::Quitting, key) {
            Some(Action::LeaveRunning) => self.effects.push(Effect::Quit),
            Some(Action::StopAll) => self.effects.push(Effect::StopAll),
            _ => {}
        }
    }
}
