//! The editing keys of a shell's prompt.

use std::ops::{Range, RangeInclusive};

use super::motion::Words;
use super::{Field, Streak};
use crate::tui::keymap::Action;

/// Indic scripts, Thai and Lao. Their writers expect Backspace to take one mark off a syllable.
const TYPED_MARK_BY_MARK: RangeInclusive<char> = '\u{900}'..='\u{eff}';

impl Field {
    pub fn type_char(&mut self, c: char) {
        // A word is one step to undo.
        self.streak.take_if(|_| c.is_whitespace());
        self.checkpoint(Some(Streak::Typing));
        self.splice(self.selection(), c.encode_utf8(&mut [0; 4]));
    }

    pub fn edit(&mut self, action: Action) {
        let (at, selection) = (self.cursor(), self.selection());
        match action {
            Action::Backspace | Action::Delete if !selection.is_empty() => self.cut(selection),
            Action::Left => self.move_to(self.previous(at)),
            Action::Right => self.move_to(self.next(at)),
            Action::Up | Action::Down => drop(self.move_by_row(action.step())),
            Action::WordLeft => self.move_to(self.word_start(at, Words::Small)),
            Action::WordRight => self.move_to(self.word_end(at)),
            Action::LineStart => self.move_to(self.line_start(at)),
            Action::LineEnd => self.move_to(self.line_end(at)),
            Action::SelectLeft => self.select(Action::Left),
            Action::SelectRight => self.select(Action::Right),
            Action::SelectUp => self.select(Action::Up),
            Action::SelectDown => self.select(Action::Down),
            Action::Backspace => self.delete(self.backspace_target(at)..at),
            Action::Delete => self.delete(at..self.next(at)),
            Action::CutWordLeft => self.cut(self.word_start(at, Words::Small)..at),
            Action::CutToSpace => self.cut(self.word_start(at, Words::Big)..at),
            Action::CutWordRight => self.cut(at..self.word_end(at)),
            // At the edge of a line, these take the line break.
            Action::CutToStart => self.cut(self.line_start(at).min(self.previous(at))..at),
            Action::CutToEnd => self.cut(at..self.line_end(at).max(self.next(at))),
            Action::PutBack => self.paste(&self.last_cut.clone()),
            Action::Transpose => self.transpose(),
            Action::NewLine => self.type_char('\n'),
            Action::Undo => self.undo(),
            Action::Redo => self.redo(),
            _ => {}
        }
    }

    fn select(&mut self, motion: Action) {
        let anchor = self.anchor.unwrap_or(self.cursor());
        self.edit(motion);
        self.anchor = Some(anchor);
    }

    fn backspace_target(&self, at: usize) -> usize {
        match self.before_cursor().char_indices().next_back() {
            Some((mark, c)) if TYPED_MARK_BY_MARK.contains(&c) && !self.is_folded(mark) => mark,
            _ => self.previous(at),
        }
    }

    fn delete(&mut self, range: Range<usize>) {
        if !range.is_empty() {
            self.checkpoint(Some(Streak::Deleting));
            self.splice(range, "");
        }
    }

    /// Cuts in a row are put back as one.
    fn cut(&mut self, range: Range<usize>) {
        if range.is_empty() {
            return;
        }
        if self.streak.take() != Some(Streak::Cutting) {
            self.last_cut.clear();
        }
        let place = if range.start < self.cursor() {
            0
        } else {
            self.last_cut.len()
        };
        self.last_cut
            .insert_str(place, &self.now.text[range.clone()]);
        self.checkpoint(Some(Streak::Cutting));
        self.splice(range, "");
    }

    fn transpose(&mut self) {
        let end = self.next(self.cursor()).min(self.line_end(self.cursor()));
        let pair: Vec<_> = self.units_before(end).take(2).collect();
        if let [second, first] = pair.as_slice()
            && !self.is_folded(first.start)
            && !self.is_folded(second.start)
        {
            self.replace(
                first.start..end,
                &[self.unit(second), self.unit(first)].concat(),
            );
        }
    }
}
