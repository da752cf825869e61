//! Where Vim's motions go, and what its text objects cover.

use std::ops::Range;

use super::command::{Motion, Object};
use crate::tui::field::Field;
use crate::tui::field::motion::{Class, Words};

/// How much an operator takes of the way to a place.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Extent {
    Exclusive,
    Inclusive,
    Lines,
}

impl Field {
    /// `None` if the motion fails.
    pub(super) fn reach(&self, motion: Motion, count: Option<usize>) -> Option<(usize, Extent)> {
        let extent = match motion {
            Motion::Key('j' | 'k' | 'g' | 'G') => Extent::Lines,
            Motion::Key('e' | 'E') | Motion::Find('f' | 't', _) => Extent::Inclusive,
            _ => Extent::Exclusive,
        };
        let repeat = |from, motion, times| (0..times).try_fold(from, |at, _| self.step(at, motion));
        let place = match (motion, count) {
            (Motion::Key('G'), None) => self.first_word(self.text().len()),
            (Motion::Key('g' | 'G'), _) => {
                self.first_word(repeat(0, Motion::Key('j'), count.unwrap_or(1) - 1)?)
            }
            _ => repeat(self.cursor(), motion, count.unwrap_or(1))?,
        };
        Some((place, extent))
    }

    fn step(&self, at: usize, motion: Motion) -> Option<usize> {
        let (start, end) = (self.line_start(at), self.line_end(at));
        let key = match motion {
            Motion::Key(key) => key,
            Motion::Find(how, wanted) => return self.find(at, how, wanted),
        };
        let words = if key.is_uppercase() {
            Words::Big
        } else {
            Words::Small
        };
        let is_space = |unit: &Range<usize>| self.class(unit, words) == Class::Space;
        let same_column = |line: usize| {
            let column = self
                .units_after(start)
                .take_while(|unit| unit.start < at)
                .count();
            let units = self
                .units_after(line)
                .take(column)
                .take_while(|unit| self.unit(unit) != "\n");
            units.last().map_or(line, |unit| unit.end)
        };
        Some(match key {
            'h' => self.previous(at).max(start),
            'l' | ' ' => self.next(at).min(end),
            'j' if end < self.text().len() => same_column(end + 1),
            'k' if start > 0 => same_column(self.line_start(start - 1)),
            '0' => start,
            '^' => self.first_word(at),
            '$' => end,
            'w' | 'W' => self.skip_on(self.run_at(at, words).end, is_space),
            'b' | 'B' => {
                self.run_at(self.previous(self.skip_back(at, is_space)), words)
                    .start
            }
            'e' | 'E' => self.previous(
                self.run_at(self.skip_on(self.next(at), is_space), words)
                    .end,
            ),
            _ => return None,
        })
    }

    fn find(&self, at: usize, how: char, wanted: char) -> Option<usize> {
        let is_in_line = |unit: &Range<usize>| self.unit(unit) != "\n";
        let is_it = |unit: &Range<usize>| self.unit(unit).starts_with(wanted);
        let found = match how {
            'f' | 't' => self
                .units_after(at)
                .take_while(is_in_line)
                .skip(1)
                .find(is_it),
            _ => self.units_before(at).take_while(is_in_line).find(is_it),
        }?;
        Some(match how {
            't' => self.previous(found.start),
            'T' => found.end,
            _ => found.start,
        })
    }

    pub(super) fn first_word(&self, at: usize) -> usize {
        self.skip_on(self.line_start(at), |unit| {
            matches!(self.unit(unit), " " | "\t")
        })
    }

    /// The units in this line around `at` that are of its class.
    pub(super) fn run_at(&self, at: usize, words: Words) -> Range<usize> {
        let class = self.class(&(at..self.next(at)), words);
        let is_alike =
            |unit: &Range<usize>| self.class(unit, words) == class && self.unit(unit) != "\n";
        self.skip_back(at, is_alike)..self.skip_on(at, is_alike)
    }

    pub(super) fn object(&self, Object { is_inner, kind }: Object) -> Option<Range<usize>> {
        let at = self.cursor();
        let (open, close) = match kind {
            'w' => return Some(self.word_object(is_inner, Words::Small)),
            'W' => return Some(self.word_object(is_inner, Words::Big)),
            '"' | '\'' | '`' => {
                let (line, quote) = (self.line_start(at)..self.line_end(at), kind.to_string());
                let units = self
                    .units_after(line.start)
                    .take_while(|unit| unit.end <= line.end);
                let quotes: Vec<_> = units.filter(|unit| self.unit(unit) == quote).collect();
                let [open, close] = quotes
                    .as_chunks()
                    .0
                    .iter()
                    .find(|[_, close]| close.end > at)?;
                (open.start, close.start)
            }
            '(' | ')' | 'b' => self.brackets("(", ")")?,
            '{' | '}' | 'B' => self.brackets("{", "}")?,
            '[' | ']' => self.brackets("[", "]")?,
            '<' | '>' => self.brackets("<", ">")?,
            _ => return None,
        };
        Some(if is_inner {
            open + 1..close
        } else {
            open..close + 1
        })
    }

    fn word_object(&self, is_inner: bool, words: Words) -> Range<usize> {
        let word = self.run_at(self.cursor(), words);
        let is_blank = |unit: &Range<usize>| self.unit(unit) == " ";
        match self.skip_on(word.end, is_blank) {
            _ if is_inner => word,
            end if end > word.end => word.start..end,
            _ => self.skip_back(word.start, is_blank)..word.end,
        }
    }

    /// Where the pair around the cursor opens and closes.
    fn brackets(&self, open: &str, close: &str) -> Option<(usize, usize)> {
        let unmatched =
            |units: &mut dyn Iterator<Item = Range<usize>>, wanted: &str, other: &str| {
                let mut depth = 0;
                for unit in units {
                    depth += i32::from(self.unit(&unit) == other)
                        - i32::from(self.unit(&unit) == wanted);
                    if depth < 0 {
                        return Some(unit.start);
                    }
                }
                None
            };
        let at = self.cursor();
        let start = match self.unit(&(at..self.next(at))) == open {
            true => at,
            false => unmatched(&mut self.units_before(at), open, close)?,
        };
        Some((
            start,
            unmatched(&mut self.units_after(start + 1), close, open)?,
        ))
    }
}
