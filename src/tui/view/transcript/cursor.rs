//! The item that the reader points at, and those that they have opened.

use std::collections::HashSet;
use std::ops::{Range, RangeInclusive};

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

use super::{Place, Top, Viewport, Walk};
use crate::session::Needle;
use crate::tui::theme::Theme;
use crate::tui::view::paging::Pieces;

/// Items are named by their keys.
#[derive(Default)]
pub(super) struct Marks {
    pub cursor: Option<u64>,
    /// What the next frame is to bring into view.
    pub wish: Option<Wish>,
    pub opened: HashSet<u64>,
    /// Each keeps its run of calls from folding.
    spread: HashSet<u64>,
    /// The items of the last frame, from the top.
    pub shown: Vec<Shown>,
}

pub(super) enum Wish {
    Item,
    Match(Needle),
}

pub(super) struct Shown {
    pub key: u64,
    pub is_run: bool,
    pub rows: Range<u16>,
}

impl Marks {
    pub fn touch(&self, keys: RangeInclusive<u64>) -> bool {
        self.cursor
            .iter()
            .chain(&self.opened)
            .chain(&self.spread)
            .any(|key| keys.contains(key))
    }

    /// When the view is scrolled, the cursor comes along.
    pub fn keep_cursor_in_view(&mut self) {
        if let (Some(cursor), Some(first), Some(last)) =
            (&mut self.cursor, self.shown.first(), self.shown.last())
        {
            *cursor = first.key.max(last.key.min(*cursor));
        }
    }

    /// A bar in the margin, as a tint alone would not show without colour.
    pub fn draw_cursor(&self, theme: &Theme, area: Rect, cells: &mut Buffer) {
        let pointed = self
            .shown
            .iter()
            .filter(|shown| Some(shown.key) == self.cursor);
        for y in pointed.flat_map(|shown| shown.rows.clone()) {
            cells[(area.x.saturating_sub(1), y)]
                .set_symbol("▌")
                .set_style(theme.accent);
        }
    }
}

impl Viewport {
    pub fn cursor(&self) -> Option<u64> {
        self.marks.cursor
    }

    pub fn last_in_view(&self) -> Option<u64> {
        self.marks
            .shown
            .last()
            .filter(|_| !self.is_following())
            .map(|shown| shown.key)
    }

    /// The item need not be in memory yet.
    pub fn point_at(&mut self, key: u64) {
        (self.marks.cursor, self.marks.wish) = (Some(key), Some(Wish::Item));
    }

    pub fn show_match(&mut self, key: u64, needle: Option<Needle>) {
        (self.marks.cursor, self.marks.wish) = (Some(key), needle.map(Wish::Match));
        self.marks.opened.insert(key);
    }

    pub fn drop_cursor(&mut self) {
        self.marks.cursor = None;
    }

    /// What is above the item stays where it is.
    pub fn toggle(&mut self, key: u64) {
        if !self.marks.opened.remove(&key) {
            self.marks.opened.insert(key);
        }
        (self.top, self.marks.wish) = (self.drawn_top, Some(Wish::Item));
    }

    pub fn click(&mut self, y: u16) {
        let Some(&Shown { key, is_run, .. }) = self
            .marks
            .shown
            .iter()
            .find(|shown| shown.rows.contains(&y))
        else {
            return;
        };
        self.marks.cursor = self.marks.cursor.and(Some(key));
        match is_run {
            true => drop(self.marks.spread.insert(key)),
            false => self.toggle(key),
        }
    }
}

impl Walk<'_, '_> {
    /// The top nearest to `top` that has the item at `index` in view.
    pub(super) fn showing(&mut self, index: usize, top: Top, height: usize) -> Top {
        let (start, last) = ((Place::start_of(index), 0), self.end_of(index));
        let found = match &self.marks.wish {
            Some(Wish::Match(needle)) => self.first_match(index, needle),
            _ => None,
        };
        let (highest, lowest) = match (found, &self.marks.wish) {
            (Some(found), _) => (
                self.moved(found, -(height as isize) / 2).0,
                self.moved(found, -2).0,
            ),
            (None, Some(_)) => {
                let parts = self
                    .page(start, height)
                    .into_iter()
                    .filter(|(place, ..)| place.0 == index);
                let spare = height.saturating_sub(parts.map(|(_, rows, _)| rows.len()).sum());
                (self.moved(start, -(spare as isize)).0, start)
            }
            (None, None) => (
                self.moved(start, 2 - height as isize).0,
                (last, self.rows(last).len().saturating_sub(1)),
            ),
        };
        top.max(highest).min(lowest)
    }

    fn first_match(&mut self, index: usize, needle: &Needle) -> Option<Top> {
        let mut place = Place::start_of(index);
        loop {
            let rows = self.rows(place);
            if let Some(row) = rows.iter().position(|row| needle.is_in(&row.to_string())) {
                return Some((place, row));
            }
            place = self.next(place).filter(|next| next.0 == index)?;
        }
    }

    /// Where on the screen each item of a page is, without the blank row before it.
    pub(super) fn shown(
        &self,
        page: &[(Place, std::rc::Rc<[crate::tui::render::Row]>, usize)],
        area: Rect,
    ) -> Vec<Shown> {
        let rows = page
            .iter()
            .flat_map(|(place, rows, skip)| rows[*skip..].iter().map(|row| (place.0, row)));
        let mut shown: Vec<Shown> = Vec::new();
        for ((index, row), y) in rows.zip(area.top()..area.bottom()) {
            let key = self.items[index].key;
            match shown.last_mut() {
                Some(last) if last.key == key => last.rows.end = y + 1,
                _ if row.spans.is_empty() => {}
                _ => shown.push(Shown {
                    key,
                    is_run: self.run_at(index).len() > 1,
                    rows: y..y + 1,
                }),
            }
        }
        shown
    }
}
