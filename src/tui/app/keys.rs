//! Where each input goes: to the leader, to what works anywhere, to an overlay, or to the composer.

use crossterm::event::KeyEvent;

use super::{
    App, Armed, Borrower, Choice, Damage, Effect, Menu, Overlay, Page, Subject, Topic, TurnFor,
};
use crate::model::{Command, Image, Phase};
use crate::tui::keymap::{Action, Scope};

use crate::tui::terminal::{Gesture, Input};

const WHEEL_ROWS: isize = 3;

impl App {
    pub fn on_input(&mut self, input: Input) -> Damage {
        match input {
            Input::Key(key) => return self.on_key(key),
            Input::Paste(text) => self.on_paste(&text),
            Input::Mouse(Gesture::Wheel(notches), _) => self.scroll(notches * WHEEL_ROWS),
            Input::Mouse(Gesture::Press, position)
                if self.overlay.is_none() && self.review().is_some() =>
            {
                self.on_review_click(position)
            }
            Input::Mouse(..) => return Damage::None,
            Input::Focus(has_focus) => {
                self.has_focus = has_focus;
                if has_focus {
                    self.refresh_reviews(None);
                }
                self.mark_seen();
            }
            Input::Background(background) => self.on_background(background),
        }
        Damage::All
    }

    /// Pasted text is only ever text.
    fn on_paste(&mut self, text: &str) {
        self.armed = None;
        match self.overlay.as_mut().and_then(Overlay::field) {
            Some((field, _)) => field.insert(text),
            None => {
                self.overlay = None;
                self.entry_mut()
                    .into_iter()
                    .for_each(|entry| entry.reviews.clear());
                match dropped_images(text) {
                    Some(paths) => paths
                        .iter()
                        .for_each(|path| self.attach(self.draft_owner(), path)),
                    None => self.composer().insert(text),
                }
            }
        }
    }

    fn on_key(&mut self, key: KeyEvent) -> Damage {
        let armed = self.armed.take();
        let was_calm = armed.is_none() && self.notices.is_empty();
        self.notices.clear();
        let anywhere = self.keymap.lookup(Scope::Anywhere, key);
        match anywhere {
            _ if armed == Some(Armed::Leader) => {
                if let Some((action, index)) = self.keymap.lookup(Scope::Leader, key) {
                    self.act(action, index, None);
                }
            }
            // An Esc that closes something does not count towards an interrupt.
            None | Some((Action::Escape, _)) if self.overlay.is_some() => {
                self.on_overlay_key(key);
            }
            None | Some((Action::Escape, _)) if self.review().is_some() => self.on_review_key(key),
            Some((action, index)) => self.act(action, index, armed),
            None => match self.keymap.action(Scope::Composer, key) {
                Some(action) => self.on_composer_action(action, key, armed),
                None => {
                    self.edit_draft(key);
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
            Action::Suspend => return self.effects.push(Effect::Lend(Borrower::Shell)),
            Action::Redraw => return self.effects.push(Effect::Redraw),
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
                self.overlay = self.open_menu(Topic::Subagents {
                    is_zoomed: action == Action::Zoom,
                })
            }
            (Action::Diff, _) if self.review().is_some() => self.close_review(),
            (Action::Diff, _) => self.open_review(Subject::Changes(crate::model::Scope::Task)),
            (Action::Worktree, _) => {
                self.form.worktree = Some(self.current.is_some() || !self.wants_worktree());
                self.show(None);
            }
            (Action::QueuePane, _) => self.overlay = self.open_menu(Topic::Queue),
            (Action::Theme, _) => self.overlay = self.open_menu(Topic::Themes),
            (Action::Rules, _) => self.overlay = self.open_menu(Topic::Rules),
            (Action::Model, _) => self.overlay = self.open_menu(Topic::Models),
            (Action::Project, _) => {
                self.show(None);
                self.overlay = self.open_menu(Topic::Projects);
            }
            (Action::Help, _) => {
                self.overlay = Some(Overlay::Page {
                    page: Page::Help,
                    scroll: 0,
                })
            }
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

    fn scroll(&mut self, rows: isize) {
        let zoomed = self
            .menu()
            .filter(|menu| menu.topic == Topic::Subagents { is_zoomed: true });
        if let (Some(Choice::Subagent(id)), Some(entry)) = (
            zoomed.and_then(|menu| self.selection(menu)),
            self.entry_mut(),
        ) {
            entry.subagent_viewports.entry(id).or_default().scroll(rows);
        } else if let Some(
            overlay @ (Overlay::Request(_) | Overlay::Menu(_) | Overlay::Page { .. }),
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

/// The paths in a paste that is nothing but absolute paths of images, as a terminal writes a drop.
fn dropped_images(text: &str) -> Option<Vec<String>> {
    let text = text.trim();
    let is_image = |path: &String| {
        (path.starts_with('/') || path.starts_with("~/")) && Image::mention(path).is_some()
    };
    let readings = [
        shlex::split(text).unwrap_or_default(),
        vec![text.to_owned()],
    ];
    let local = |path: String| {
        path.strip_prefix("file://")
            .map_or(path.clone(), |path| path.replace("%20", " "))
    };
    let mut readings = readings
        .into_iter()
        .map(|paths| paths.into_iter().map(local).collect::<Vec<_>>());
    readings.find(|paths| !paths.is_empty() && paths.iter().all(is_image))
}
