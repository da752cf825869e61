//! Where each input goes: to the leader, to what works anywhere, to an overlay, or to the composer.

use crossterm::event::KeyEvent;

use super::{App, Armed, Damage, Effect, Overlay, Picker};
use crate::model::{Command, Phase};
use crate::tui::keymap::{Action, Scope};
use crate::tui::terminal::Input;
use crate::tui::theme::Theme;

const WHEEL_ROWS: isize = 3;

impl App {
    pub fn on_input(&mut self, input: Input) -> Damage {
        match input {
            Input::Key(key) => return self.on_key(key),
            Input::Paste(text) => self.on_paste(&text),
            Input::Wheel(notches) => self.scroll(notches * WHEEL_ROWS),
            Input::Background { is_light } => {
                self.theme = Theme::pick(self.config.theme, is_light);
                self.board
                    .entries_mut()
                    .for_each(|entry| entry.viewport.forget_layout());
                self.drawn.forget_layout();
            }
        }
        Damage::All
    }

    /// Pasted text is only ever text.
    fn on_paste(&mut self, text: &str) {
        self.armed = None;
        match self.overlay.as_mut().and_then(Overlay::field) {
            Some(field) => field.insert(text),
            None => {
                self.overlay = None;
                self.composer().insert(text);
            }
        }
    }

    fn on_key(&mut self, key: KeyEvent) -> Damage {
        let armed = self.armed.take();
        let was_calm = armed.is_none() && self.notices.is_empty();
        self.notices.clear();
        let anywhere = Scope::Anywhere.lookup(key);
        match anywhere {
            _ if armed == Some(Armed::Leader) => {
                if let Some((action, index)) = Scope::Leader.lookup(key) {
                    self.act(action, index, None);
                }
            }
            // An Esc that closes something does not count towards an interrupt.
            None | Some((Action::Escape, _)) if self.overlay.is_some() => {
                self.overlay = self
                    .overlay
                    .take()
                    .and_then(|overlay| self.on_overlay_key(overlay, key));
            }
            Some((action, index)) => self.act(action, index, armed),
            None => match Scope::Composer.action(key) {
                Some(action) => self.on_composer_action(action, key, armed),
                None => {
                    self.composer().edit(key);
                    return if was_calm {
                        Damage::Composer
                    } else {
                        Damage::All
                    };
                }
            },
        }
        Damage::All
    }

    /// `index` says which of the action's keys it was, and `armed` what the key before did.
    pub(super) fn act(&mut self, action: Action, index: usize, armed: Option<Armed>) {
        let page = self.drawn.page_rows.max(1) as isize;
        match action {
            Action::PageUp => return self.scroll(-page),
            Action::PageDown => return self.scroll(page),
            Action::Abort if self.overlay.is_some() && armed.is_none() => {
                if matches!(self.overlay, Some(Overlay::ConfirmQuit)) {
                    self.effects.push(Effect::Quit);
                }
                return self.close_overlay();
            }
            Action::OpenRequest if matches!(self.overlay, Some(Overlay::Request(_))) => return,
            _ => self.close_overlay(),
        }
        let until = self.repeat_deadline();
        let phase = self.entry().and_then(|entry| entry.task.phase());
        let can_interrupt = phase.is_some_and(|phase| phase != Phase::Cancelling);
        match (action, armed) {
            (Action::Leader, _) => self.armed = Some(Armed::Leader),
            (Action::OpenRequest, _) => self.unfolded ^= !self.open_request(),
            (Action::Escape, Some(Armed::Interrupt { .. })) => self.command(Command::Cancel),
            (Action::Escape, _) if can_interrupt => self.armed = Some(Armed::Interrupt { until }),
            (Action::Abort, _) if !self.draft_is_empty() => self.composer().clear(),
            (Action::Abort, _) if can_interrupt => self.command(Command::Cancel),
            (Action::Abort, Some(Armed::Quit { .. })) | (Action::Quit, _) => self.quit(),
            (Action::Abort, _) => self.armed = Some(Armed::Quit { until }),
            (Action::GoToTask, _) => {
                let id = self
                    .board
                    .entries()
                    .nth(index)
                    .map(|entry| entry.task.id.clone());
                self.show(id.or_else(|| self.current.clone()));
            }
            (Action::NextTask, _) => self.go_on(false, |_| true),
            (Action::PreviousTask, _) => self.go_on(true, |_| true),
            (Action::NextNeedingYou, _) => self.go_on(false, |task| task.state().needs_you()),
            (Action::NewTask, _) => self.show(None),
            (Action::ResumeByName, _) => {
                self.effects.push(Effect::List);
                self.overlay = Some(Overlay::Picker(Picker::default()));
            }
            (Action::TaskList, _) => self.open_task_list(),
            (Action::Help, _) => self.overlay = Some(Overlay::Help { scroll: 0 }),
            _ => {}
        }
    }

    fn quit(&mut self) {
        match self.busy_here() {
            0 => self.effects.push(Effect::Quit),
            _ => self.overlay = Some(Overlay::ConfirmQuit),
        }
    }

    /// Shows the next task in the list that is `wanted`, wrapping round.
    fn go_on(&mut self, backwards: bool, wanted: impl Fn(&crate::model::Task) -> bool) {
        let mut tasks: Vec<_> = self
            .board
            .grouped()
            .into_iter()
            .map(|(_, entry)| &entry.task)
            .collect();
        if backwards {
            tasks.reverse();
        }
        let here = tasks
            .iter()
            .position(|task| Some(&task.id) == self.current.as_ref());
        tasks.rotate_left(here.map_or(0, |here| here + 1));
        if let Some(id) = tasks
            .into_iter()
            .find(|task| wanted(task))
            .map(|task| task.id.clone())
        {
            self.show(Some(id));
        }
    }

    fn scroll(&mut self, rows: isize) {
        if let Some(overlay) = &mut self.overlay {
            overlay.scroll(rows);
        } else if let Some(entry) = self.entry_mut() {
            entry.viewport.scroll(rows);
        }
    }
}
