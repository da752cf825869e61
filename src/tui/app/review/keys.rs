//! The keys of every review: moving, unfolding and searching.

use crossterm::event::KeyEvent;
use ratatui::layout::Position;

use super::{Review, Subject};
use crate::session::Needle;
use crate::tui::app::{App, Overlay, Purpose};
use crate::tui::keymap::{Action, KeyScope};
use crate::tui::sheet::Motion;

impl Review {
    pub fn keys(&self) -> KeyScope {
        match self.subject {
            Subject::Changes(_) | Subject::File(_) => KeyScope::Diff,
            Subject::Rewind(_) => KeyScope::Rewind,
            Subject::Landing => KeyScope::Landing,
        }
    }
}

impl App {
    pub(in crate::tui::app) fn on_review_key(&mut self, key: KeyEvent) {
        let half_page = (self.drawn.page_rows / 2).max(1) as isize;
        let Some(scope) = self.review().map(Review::keys) else {
            return;
        };
        let scopes = scope
            .and_below()
            .filter(|&scope| scope != KeyScope::Anywhere);
        let action = scopes
            .into_iter()
            .find_map(|scope| self.keymap.action(scope, key));
        let (Some(action), Some(review)) = (action, self.review_mut()) else {
            return;
        };
        let (sheet, in_tree) = (&mut review.sheet, review.tree_has_focus);
        let file = sheet.cursor.file;
        match action {
            Action::Back if sheet.is_selecting() => sheet.select(false),
            Action::Back if review.sought.is_some() => {
                (review.sought, review.seeking) = (None, None)
            }
            Action::Back | Action::Open | Action::FileTree if in_tree => {
                review.tree_has_focus = false
            }
            Action::Back => self.close_review(),
            Action::FileTree => review.tree_has_focus = !sheet.files.is_empty(),
            Action::Up | Action::Down if in_tree => {
                sheet.go_to_file(file.saturating_add_signed(action.step()))
            }
            Action::Up | Action::Down => sheet.step(action == Action::Up),
            Action::HalfPageUp => sheet.scroll(-half_page),
            Action::HalfPageDown => sheet.scroll(half_page),
            Action::First => sheet.go_to_file(0),
            Action::Last => sheet.go_to_end(),
            Action::NextHunk | Action::PreviousHunk => {
                sheet.go_to_hunk(action == Action::PreviousHunk)
            }
            Action::NextFile | Action::PreviousFile if review.sought.is_some() => {
                review.seeking = Some(action == Action::PreviousFile)
            }
            Action::NextFile => sheet.go_to_file(file + 1),
            Action::PreviousFile => {
                sheet.go_to_file(file.saturating_sub(usize::from(sheet.cursor.line == 0)))
            }
            Action::Open => sheet.unfold(),
            Action::SideBySide => sheet.set_split(!sheet.is_split()),
            Action::Help => self.act(action, 0, None),
            Action::Filter => self.overlay = Some(Overlay::field_with(Purpose::FindInReview, "")),
            _ if scope == KeyScope::Rewind => self.on_rewind_action(action),
            _ if scope == KeyScope::Landing => self.on_landing_action(action),
            _ => self.on_diff_action(action),
        }
    }

    /// A second click on a fold or a file's name opens it.
    pub(in crate::tui::app) fn on_review_click(&mut self, position: Position) {
        let (Some((place, is_in_tree)), Some(review)) =
            (self.drawn.review.at(position), self.review_mut())
        else {
            return;
        };
        review.tree_has_focus = false;
        match is_in_tree {
            true => review.sheet.go_to_file(place.file),
            false if place == review.sheet.cursor => review.sheet.unfold(),
            false if review.sheet.line(place).is_some() => review.sheet.go_to(place, Motion::None),
            false => {}
        }
    }

    pub(in crate::tui::app) fn find_in_review(&mut self, text: &str) {
        if let Some(review) = self.review_mut() {
            review.sought = Needle::new(text);
            review.seeking = review.sought.as_ref().map(|_| false);
        }
    }

    pub(super) fn seek(&mut self) {
        if let Some(review) = self.review_mut()
            && review.seeking.is_some()
            && review.sheet.wanted(true).is_empty()
            && let (Some(backwards), Some(sought)) = (review.seeking.take(), &review.sought)
            && !review.sheet.find(backwards, |text| sought.is_in(text))
        {
            review.sought = None;
            self.notices.push("Not found in these lines.".to_owned());
        }
    }
}
