//! What is marked on top of a drawn pane: the mouse's selection, and what a search found.

use std::ops::Range;

use ratatui::buffer::{Buffer, Cell, CellWidth};
use ratatui::layout::{Position, Rect};
use ratatui::style::Style;

use crate::session::Needle;
use crate::tui::app::App;
use crate::tui::render::mark;

pub struct Selection {
    pane: Rect,
    from: Position,
    to: Position,
    is_by_word: bool,
    is_released: bool,
    /// The pane as it was when the button went down, so that no text moves from under it.
    held: Option<Buffer>,
}

impl Selection {
    pub fn new(pane: Rect, at: Position, is_by_word: bool) -> Self {
        let at = Position {
            x: at.x.clamp(pane.x, pane.right() - 1),
            ..at
        };
        Self {
            pane,
            from: at,
            to: at,
            is_by_word,
            is_released: false,
            held: None,
        }
    }

    pub fn extend_to(&mut self, Position { x, y }: Position) {
        let (last_x, last_y) = (self.pane.right() - 1, self.pane.bottom() - 1);
        self.to = match y {
            _ if y < self.pane.y => self.pane.as_position(),
            _ if y > last_y => Position::new(last_x, last_y),
            _ => Position::new(x.clamp(self.pane.x, last_x), y),
        };
    }

    pub fn is_click(&self) -> bool {
        self.from == self.to && !self.is_by_word
    }

    /// The next frame copies it.
    pub fn release(&mut self) {
        self.is_released = true;
    }

    /// The selected columns of each row.
    fn rows(&self, cells: &Buffer) -> impl Iterator<Item = (u16, Range<u16>)> + use<> {
        let mut ends = [self.from, self.to];
        ends.sort_by_key(|end| (end.y, end.x));
        let ([mut first, mut last], pane) = (ends, self.pane);
        if self.is_by_word {
            let is_in_word = |x: u16, y| {
                !cells[(x, y)]
                    .symbol()
                    .contains(|c: char| " \"'`()[]<>,│".contains(c))
            };
            first.x = (pane.x..first.x)
                .rev()
                .take_while(|&x| is_in_word(x, first.y))
                .last()
                .unwrap_or(first.x);
            last.x = (last.x..pane.right())
                .take_while(|&x| is_in_word(x, last.y))
                .last()
                .unwrap_or(last.x);
        }
        (first.y..=last.y).map(move |y| {
            let start = if y == first.y { first.x } else { pane.x };
            (
                y,
                start..if y == last.y {
                    last.x + 1
                } else {
                    pane.right()
                },
            )
        })
    }

    /// Without decoration, and with rows that were wrapped joined again.
    fn text(&self, cells: &Buffer) -> String {
        let mut text = String::new();
        for (y, columns) in self.rows(cells) {
            let row: Vec<_> = glyphs(cells, self.pane, y)
                .filter(|(x, _)| columns.contains(x))
                .map(|(_, cell)| cell)
                .collect();
            let is_wrapped = |cell: &&Cell| {
                cell.modifier
                    .intersects(mark::WRAPPED_AT_SPACE | mark::WRAPPED_IN_WORD)
            };
            let wrapped_at = row.iter().position(is_wrapped).filter(|_| !text.is_empty());
            let joint = match wrapped_at.map(|start| row[start]) {
                Some(first) if first.modifier.contains(mark::WRAPPED_AT_SPACE) => Some(" "),
                // A wide glyph that did not fit leaves a blank cell behind.
                Some(first) => (first.cell_width() > 1).then_some(""),
                None if row.iter().any(is_gutter)
                    && row
                        .iter()
                        .all(|cell| is_gutter(cell) || cell.symbol() == " ")
                    && row.iter().any(|cell| cell.symbol() != " ") =>
                {
                    continue;
                }
                None => Some("\n"),
            };
            if let Some(joint) = joint {
                text.truncate(text.trim_end_matches(' ').len());
                text += joint;
            }
            text.extend(
                row[wrapped_at.unwrap_or(0)..]
                    .iter()
                    .filter(|cell| !is_gutter(cell))
                    .map(|cell| cell.symbol()),
            );
        }
        text.trim_end().trim_start_matches('\n').to_owned()
    }
}

fn is_gutter(cell: &&Cell) -> bool {
    cell.modifier.contains(mark::GUTTER)
}

/// The cells of a row, without those that a wide glyph covers.
fn glyphs(cells: &Buffer, pane: Rect, y: u16) -> impl Iterator<Item = (u16, &Cell)> {
    let starts = std::iter::successors(Some(pane.x), move |&x| {
        Some(x + cells.cell((x, y))?.cell_width().max(1))
    });
    starts
        .take_while(move |&x| x < pane.right())
        .map(move |x| (x, &cells[(x, y)]))
}

pub fn draw(app: &mut App, cells: &mut Buffer) {
    let Some(mut selection) = app.mouse.selection.take() else {
        return;
    };
    let held = selection.held.take().unwrap_or_else(|| cells.clone());
    if held.area != cells.area || cells.area.intersection(selection.pane) != selection.pane {
        return;
    }
    if selection.is_released {
        return app.copy(&selection.text(&held));
    }
    selection
        .pane
        .positions()
        .for_each(|position| cells[position] = held[position].clone());
    for (y, columns) in selection.rows(&held).filter(|_| !selection.is_click()) {
        for x in columns.filter(|&x| !is_gutter(&&held[(x, y)])) {
            cells[(x, y)].set_style(app.theme.selected);
        }
    }
    selection.held = Some(held);
    app.mouse.selection = Some(selection);
}

pub fn mark_matches(needle: Option<&Needle>, style: Style, pane: Rect, cells: &mut Buffer) {
    let Some(needle) = needle else { return };
    for y in pane.top()..pane.bottom() {
        let (mut text, mut starts) = (String::new(), Vec::new());
        for (x, cell) in glyphs(cells, pane, y) {
            starts.push((text.len(), x));
            text += cell.symbol();
        }
        for found in needle.find_in(&text) {
            for &(_, x) in starts.iter().filter(|(start, _)| found.contains(start)) {
                cells[(x, y)].set_style(style);
            }
        }
    }
}
