//! Text being edited, with its cursor, selection and undo.
//!
//! Positions are byte offsets between units. A unit is a grapheme, or a large paste folded to a
//! chip. The chip is only a view: the text always holds all of it.

mod layout;
mod motion;
mod readline;
#[cfg(test)]
mod tests;
mod vim;

use std::collections::VecDeque;
use std::ops::Range;

use unicode_segmentation::UnicodeSegmentation;

pub use vim::Vim;

const FOLD_LINES: usize = 10;
const FOLD_BYTES: usize = 1000;
/// Every key lays out all that is not folded, so more than this is never unfolded.
const UNFOLDED_BYTES: usize = 32 * 1024;
/// What stays in view at each end of a text too long to show.
const END_BYTES: usize = 80;
const UNDO_STEPS: usize = 200;
const UNDO_BYTES: usize = 16 * 1024 * 1024;

#[derive(Default)]
pub struct Field {
    now: State,
    /// The other end of the selection from the cursor.
    anchor: Option<usize>,
    undo: VecDeque<State>,
    redo: Vec<State>,
    /// What the last edit was, if the next of its kind joins it.
    streak: Option<Streak>,
    last_cut: String,
    view: layout::View,
    /// Counts changes to the text.
    revision: u64,
}

#[derive(Clone, Default)]
struct State {
    text: String,
    cursor: usize,
    /// In order.
    chips: Vec<Chip>,
}

#[derive(Clone)]
struct Chip {
    range: Range<usize>,
    label: String,
}

#[derive(Clone, Copy, PartialEq)]
enum Streak {
    Typing,
    Deleting,
    Cutting,
}

impl Field {
    pub fn text(&self) -> &str {
        &self.now.text
    }

    pub fn cursor(&self) -> usize {
        self.now.cursor
    }

    pub fn before_cursor(&self) -> &str {
        &self.now.text[..self.now.cursor]
    }

    pub fn selected(&self) -> &str {
        self.unit(&self.selection())
    }

    pub fn revision(&self) -> u64 {
        self.revision
    }

    pub fn is_folded(&self, position: usize) -> bool {
        self.now
            .chips
            .iter()
            .any(|chip| chip.range.contains(&position))
    }

    /// In place of the selection, if there is one.
    pub fn insert(&mut self, text: &str) {
        self.replace(self.selection(), text);
    }

    /// Folds much text to a chip. The same again unfolds it.
    pub fn paste(&mut self, text: &str) {
        let (text, place) = (with_line_feeds(text), self.selection());
        let is_repeat = |chip: &Chip| {
            chip.range.end == place.start && self.now.text[chip.range.clone()] == text
        };
        if let Some(index) = self.now.chips.iter().position(is_repeat) {
            if text.len() <= UNFOLDED_BYTES {
                self.now.chips.remove(index);
            }
            return;
        }
        self.replace(place.clone(), &text);
        if is_bulky(&text) {
            self.now
                .chips
                .retain(|chip| !(place.start..self.now.cursor).contains(&chip.range.start));
            self.fold(place.start..self.now.cursor);
        }
    }

    pub fn set(&mut self, text: &str) {
        self.replace(0..self.now.text.len(), text);
    }

    /// One step to undo. It leaves the cursor after the new text.
    pub fn replace(&mut self, range: Range<usize>, text: &str) {
        if !range.is_empty() || !text.is_empty() {
            self.checkpoint(None);
            self.splice(range, &with_line_feeds(text));
        }
    }

    pub fn move_to(&mut self, position: usize) {
        (self.now.cursor, self.anchor, self.streak) = (position, None, None);
        self.view.forget_column();
    }

    pub fn move_to_end(&mut self) {
        self.move_to(self.now.text.len());
    }

    fn selection(&self) -> Range<usize> {
        let (cursor, anchor) = (self.now.cursor, self.anchor.unwrap_or(self.now.cursor));
        cursor.min(anchor)..cursor.max(anchor)
    }

    fn splice(&mut self, range: Range<usize>, new: &str) {
        let State {
            text,
            cursor,
            chips,
        } = &mut self.now;
        text.replace_range(range.clone(), new);
        *cursor = range.start + new.len();
        chips.retain(|chip| chip.range.end <= range.start || chip.range.start >= range.end);
        for Chip { range: later, .. } in chips
            .iter_mut()
            .filter(|chip| chip.range.start >= range.end)
        {
            *later = later.start - range.end + *cursor..later.end - range.end + *cursor;
        }
        if new.len() > UNFOLDED_BYTES {
            let (from, to) = (
                new.floor_char_boundary(END_BYTES),
                new.ceil_char_boundary(new.len() - END_BYTES),
            );
            self.fold(range.start + from..range.start + to);
        }
        self.changed();
    }

    fn fold(&mut self, range: Range<usize>) {
        let text = &self.now.text[range.clone()];
        let label = match text.lines().count() {
            1 => format!("[pasted {} characters]", text.chars().count()),
            lines => format!("[pasted {lines} lines]"),
        };
        let index = self
            .now
            .chips
            .partition_point(|chip| chip.range.start < range.start);
        self.now.chips.insert(index, Chip { range, label });
    }

    fn changed(&mut self) {
        self.anchor = None;
        self.revision += 1;
        self.view.forget_column();
    }

    /// Begins a step to undo, unless this edit goes on a streak.
    fn checkpoint(&mut self, streak: Option<Streak>) {
        if std::mem::replace(&mut self.streak, streak) == streak && streak.is_some() {
            return;
        }
        self.redo.clear();
        self.undo.push_back(self.now.clone());
        let bytes = |steps: &VecDeque<State>| {
            steps
                .iter()
                .skip(1)
                .map(|step| step.text.len())
                .sum::<usize>()
        };
        while self.undo.len() > UNDO_STEPS || bytes(&self.undo) > UNDO_BYTES {
            self.undo.pop_front();
        }
    }

    fn undo(&mut self) {
        if let Some(before) = self.undo.pop_back() {
            self.redo.push(std::mem::replace(&mut self.now, before));
            self.streak = None;
            self.changed();
        }
    }

    fn redo(&mut self) {
        if let Some(after) = self.redo.pop() {
            self.undo.push_back(std::mem::replace(&mut self.now, after));
            self.streak = None;
            self.changed();
        }
    }

    fn chip_at(&self, start: usize) -> Option<&Chip> {
        self.now.chips.iter().find(|chip| chip.range.start == start)
    }

    fn units_after(&self, mut position: usize) -> impl Iterator<Item = Range<usize>> {
        std::iter::from_fn(move || {
            let start = position;
            position = match self.now.chips.iter().find(|chip| chip.range.start >= start) {
                Some(chip) if chip.range.start == start => chip.range.end,
                next => {
                    let limit = next.map_or(self.now.text.len(), |chip| chip.range.start);
                    start + self.now.text[start..limit].graphemes(true).next()?.len()
                }
            };
            Some(start..position)
        })
    }

    /// The nearest first.
    fn units_before(&self, mut position: usize) -> impl Iterator<Item = Range<usize>> {
        std::iter::from_fn(move || {
            let end = position;
            position = match self.now.chips.iter().rfind(|chip| chip.range.end <= end) {
                Some(chip) if chip.range.end == end => chip.range.start,
                previous => {
                    let limit = previous.map_or(0, |chip| chip.range.end);
                    end - self.now.text[limit..end].graphemes(true).next_back()?.len()
                }
            };
            Some(position..end)
        })
    }

    fn unit(&self, unit: &Range<usize>) -> &str {
        &self.now.text[unit.clone()]
    }
}

/// Whether a paste of it folds.
pub fn is_bulky(text: &str) -> bool {
    text.len() > FOLD_BYTES || text.lines().count() > FOLD_LINES
}

fn with_line_feeds(text: &str) -> String {
    text.replace("\r\n", "\n").replace('\r', "\n")
}
