//! The places that a cursor can go to from a position.

use std::ops::Range;

use super::Field;

/// What ends a word.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Words {
    /// Anything but a letter, a digit or `_`.
    Small,
    /// Only space.
    Big,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Class {
    Space,
    Word,
    Symbol,
}

impl Field {
    pub(super) fn class(&self, unit: &Range<usize>, words: Words) -> Class {
        match self.unit(unit).chars().next() {
            _ if self.is_folded(unit.start) => Class::Word,
            Some(c) if c.is_whitespace() => Class::Space,
            Some(c) if words == Words::Big || c.is_alphanumeric() || c == '_' => Class::Word,
            _ => Class::Symbol,
        }
    }

    /// Past the units that `goes_on` holds for.
    pub(super) fn skip_on(&self, from: usize, goes_on: impl Fn(&Range<usize>) -> bool) -> usize {
        self.units_after(from)
            .take_while(goes_on)
            .last()
            .map_or(from, |unit| unit.end)
    }

    pub(super) fn skip_back(&self, from: usize, goes_on: impl Fn(&Range<usize>) -> bool) -> usize {
        self.units_before(from)
            .take_while(goes_on)
            .last()
            .map_or(from, |unit| unit.start)
    }

    pub(super) fn next(&self, from: usize) -> usize {
        self.units_after(from).next().map_or(from, |unit| unit.end)
    }

    pub(super) fn previous(&self, from: usize) -> usize {
        self.units_before(from)
            .next()
            .map_or(from, |unit| unit.start)
    }

    pub(super) fn line_start(&self, from: usize) -> usize {
        self.skip_back(from, |unit| self.unit(unit) != "\n")
    }

    pub(super) fn line_end(&self, from: usize) -> usize {
        self.skip_on(from, |unit| self.unit(unit) != "\n")
    }

    pub(super) fn word_start(&self, from: usize, words: Words) -> usize {
        let is_word = |unit: &Range<usize>| self.class(unit, words) == Class::Word;
        self.skip_back(self.skip_back(from, |unit| !is_word(unit)), is_word)
    }

    pub(super) fn word_end(&self, from: usize) -> usize {
        let is_word = |unit: &Range<usize>| self.class(unit, Words::Small) == Class::Word;
        self.skip_on(self.skip_on(from, |unit| !is_word(unit)), is_word)
    }
}
