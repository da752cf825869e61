//! Where each input goes: to the leader, to what works anywhere, to an overlay, or to the composer.

use crossterm::event::KeyEvent;

use super::{
    App, Armed, Borrower, Choice, Damage, Effect, Menu, Overlay, Page, Subject, Topic, TurnFor,
};
use crate::model::{Command, Phase};
use crate::tui::keymap::{Action, KeyScope};

use crate::tui::terminal::Input;

impl App {
    pub fn on_input(&mut self, input: Input) -> Damage {
        let mut damage = Damage::All;
        match input {
            Input::Key(key) => damage = self.on_key(key),
            Input::Paste(text) => self.on_paste(&text),
            Input::Mouse(gesture, at) => self.on_mouse(gesture, at),
            Input::Focus(has_focus) => {
                self.has_focus = has_focus;
                if has_focus {
                    self.refresh_reviews(None);
                    self.reload_draft();
                }
                self.mark_seen();
            }
            Input::Background(background) => self.on_background(background),
        }
        self.keep_search_current();
        damage
    }

    fn on_key(&mut self, key: KeyEvent) -> Damage {
        let armed = self.armed.take();
        let was_calm = self.mouse.selection.take().is_none()
            && self.completion.is_none()
            && armed.is_none()
            && self.notices.is_empty();
        let mut completion = self.completion.take();
        let is_composing = self.overlay.is_none() && self.review().is_none();
        self.notices.clear();
        let anywhere = self.keymap.lookup(KeyScope::Anywhere, key);
        match anywhere {
            _ if armed == Some(Armed::Leader) => {
                if let Some((action, index)) = self.keymap.lookup(KeyScope::Leader, key) {
                    self.act(action, index, None);
                }
            }
            _ if is_composing && self.intercepts(key, &mut completion) => {}
            // An Esc that closes something does not count towards an interrupt.
            None | Some((Action::Escape, _)) if self.overlay.is_some() => {
                self.on_overlay_key(key);
            }
            None | Some((Action::Escape, _)) if self.review().is_some() => self.on_review_key(key),
            Some((action, index)) => self.act(action, index, armed),
            None => {
                let damage = self.on_draft_key(key, armed, completion);
                return if was_calm { damage } else { Damage::All };
            }
        }
        Damage::All
    }

    /// `index` says which of the action's keys it was, and `armed` what the key before did.
    pub(super) fn act(&mut self, action: Action, index: usize, armed: Option<Armed>) {
        let page = self.drawn.page_rows.max(1) as isize;
        match action {
            Action::PageUp => return self.scroll(-page),
            Action::PageDown => return self.scroll(page),
            Action::Suspend => return self.effects.push(Effect::Lend(Borrower::Shell)),
            Action::Redraw => return self.effects.push(Effect::Redraw),
            // As in a shell's lists.
            Action::Palette if self.menu().is_some_and(|menu| menu.query.is_some()) => {
                return self.scroll(-1);
            }
            Action::Copy => return self.copy_reply(),
            Action::ReadWhole => {
                let reader = self.read_last_output();
                self.notices.extend(
                    reader
                        .is_none()
                        .then(|| "There is no output yet.".to_owned()),
                );
                self.close_overlay();
                return self.overlay = reader;
            }
            Action::Abort if self.overlay.is_some() && armed.is_none() => {
                if matches!(&self.overlay, Some(Overlay::Quitting { .. })) {
                    self.effects.push(Effect::Quit);
                }
                return self.close_overlay();
            }
            Action::Abort if self.review().is_some() && armed.is_none() => {
                return self.close_review();
            }
            Action::Zoom if let Some(review) = self.review_mut() => {
                return review.is_zoomed ^= true;
            }
            // The menu stays, so that the key after the leader can act on its selection.
            Action::Leader => return self.armed = Some(Armed::Leader),
            Action::Zoom
                if let Some(Overlay::Menu(Menu {
                    topic: Topic::Subagents { is_zoomed },
                    ..
                })) = &mut self.overlay =>
            {
                return *is_zoomed ^= true;
            }
            _ => {}
        }
        let open_request = match &self.overlay {
            Some(Overlay::Request(open)) => Some(open.id.clone()),
            _ => None,
        };
        self.close_overlay();
        let until = self.repeat_deadline();
        let can_interrupt = self.entry().is_some_and(|entry| {
            entry.task.is_busy() && entry.task.phase() != Some(Phase::Cancelling)
        });
        match (action, armed) {
            (Action::OpenRequest, _) => self.unfolded ^= !self.open_request(open_request.as_ref()),
            (Action::Escape, Some(Armed::Interrupt { .. })) => self.command(Command::Cancel),
            (Action::Escape, _) if self.dismiss_shell_run() => {}
            (Action::Escape, _) if can_interrupt => self.armed = Some(Armed::Interrupt { until }),
            (Action::Escape, Some(Armed::Rewind { .. })) => {
                self.overlay = self.open_menu(Topic::Turns(TurnFor::Rewind))
            }
            (Action::Escape, _)
                if self
                    .entry()
                    .is_some_and(|entry| entry.task.turns > 0 && !entry.task.is_busy()) =>
            {
                self.armed = Some(Armed::Rewind { until })
            }
            (Action::Abort, _) if !self.draft_is_empty() => self.composer().clear(),
            (Action::Abort, _) if self.dismiss_shell_run() => {}

            (Action::Abort, _) if can_interrupt => self.command(Command::Cancel),
            (Action::Abort, Some(Armed::Quit { .. })) | (Action::Quit, _) => {
                self.effects.push(Effect::PrepareToQuit)
            }
            (Action::Abort, _) => self.armed = Some(Armed::Quit { until }),
            (Action::GoToTask, _) => {
                let id = self
                    .board
                    .entries()
                    .find(|entry| entry.number == Some(index + 1))
                    .map(|entry| entry.task.id.clone());
                self.show(id.or_else(|| self.current.clone()));
            }
            (Action::NextTask, _) => self.go_on(false, |_| true),
            (Action::PreviousTask, _) => self.go_on(true, |_| true),
            (Action::NextNeedingYou, _) => self.go_on(false, |task| task.state().needs_you()),
            (Action::NewTask, _) => self.show(None),
            (Action::ResumeByName, _) => self.overlay = self.open_menu(Topic::AllTasks),
            (Action::TaskList, _) => self.overlay = self.open_menu(Topic::TaskList),
            (Action::Subagents | Action::Zoom, _) => {
                let has_any = self.entry().is_some_and(|it| !it.task.subagents.is_empty());
                let is_zoomed = action == Action::Zoom && has_any;
                self.overlay = self.open_menu(Topic::Subagents { is_zoomed });
            }
            (Action::Diff, _) if self.review().is_some() => self.close_review(),
            (Action::Diff, _) => self.open_review(Subject::Changes(crate::model::Scope::Task)),
            (Action::Profile, _) => {
                let chosen = self.choose_profile("");
                self.notices.extend(chosen.err());
            }
            (Action::Runner, _) => {
                let chosen = self.choose_runner("");
                self.notices.extend(chosen.err());
            }
            (Action::Resources, _) => self.show_supplies(),
            (Action::Worktree, _) => {
                self.form.worktree = Some(self.current.is_some() || !self.wants_worktree());
                self.show(None);
            }
            (Action::Palette, _) => self.overlay = self.open_menu(Topic::Palette),
            (Action::Find, _) => self.overlay = self.open_search(true, ""),
            (Action::Browse, _) => {
                self.overlay = self.browse();
                self.notices.extend(
                    self.overlay
                        .is_none()
                        .then(|| "There is nothing to browse yet.".to_owned()),
                );
            }
            (Action::Check | Action::Race | Action::HandOff, _) => self.on_across_action(action),
            (Action::QueuePane, _) => self.overlay = self.open_menu(Topic::Queue),
            (Action::Theme, _) => self.overlay = self.open_menu(Topic::Themes),
            (Action::Rules, _) => self.overlay = self.open_menu(Topic::Rules),
            (Action::Model, _) => self.overlay = self.open_menu(Topic::Models),
            (Action::Project, _) => {
                self.show(None);
                self.overlay = self.open_menu(Topic::Projects);
            }
            (Action::Help, _) => self.overlay = Some(Page::Help.into()),
            _ => {}
        }
    }

    /// Shows the next task in the list that is `wanted`, wrapping round.
    fn go_on(&mut self, backwards: bool, wanted: impl Fn(&crate::model::Task) -> bool) {
        let mut tasks: Vec<_> = self
            .board
            .grouped()
            .into_iter()
            .map(|entry| &entry.task)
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

    pub(super) fn scroll(&mut self, rows: isize) {
        let zoomed = self
            .menu()
            .filter(|menu| menu.topic == Topic::Subagents { is_zoomed: true });
        if let (Some(Choice::Subagent(id)), Some(entry)) = (
            zoomed.and_then(|menu| self.selection(menu)),
            self.entry_mut(),
        ) {
            entry.subagent_viewports.entry(id).or_default().scroll(rows);
        } else if let Some(
            overlay @ (Overlay::Request(_)
            | Overlay::Menu(_)
            | Overlay::Race(_)
            | Overlay::Page { .. }
            | Overlay::Reader(_)),
        ) = &mut self.overlay
        {
            overlay.scroll(rows);
        } else if let Some(review) = self.review_mut() {
            review.sheet.scroll(rows);
        } else if let Some(entry) = self.entry_mut() {
            entry.viewport.scroll(rows);
        }
    }
}
