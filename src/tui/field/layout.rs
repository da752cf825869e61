//! Soft wrap, and the way between positions and cells.

use std::borrow::Cow;
use std::ops::Range;

use ratatui::layout::{Position, Size};
use ratatui::style::Style;

use super::Field;
use crate::model::text::{clean, reveal};
use crate::tui::render::{Row, Styled, width_of};
use crate::tui::theme::Theme;

/// How the field was last drawn.
#[derive(Default)]
pub(super) struct View {
    width: Option<usize>,
    first_row: usize,
    /// The column that moving up and down aims for.
    column: Option<usize>,
}

impl View {
    pub fn forget_column(&mut self) {
        self.column = None;
    }
}

impl Field {
    pub fn height(&self, width: u16) -> usize {
        self.wrap(width.into()).len()
    }

    /// The rows in view, and where in them the cursor is. That can be one cell past the width.
    pub fn draw(&mut self, size: Size, theme: &Theme) -> (Vec<Row>, Position) {
        let (width, height) = (usize::from(size.width), usize::from(size.height.max(1)));
        self.view.width = Some(width);
        let rows = self.wrap(width);
        let (row, column) = self.cursor_in(&rows);
        let first = self.view.first_row.min(rows.len().saturating_sub(height));
        let first = first.clamp((row + 1).saturating_sub(height), row);
        self.view.first_row = first;

        let selection = self.selection();
        let draw_row = |row: &Range<usize>| {
            let mut line = Styled::default();
            for unit in self.units_in(row) {
                let shown = self.shown(&unit);
                let style = match () {
                    () if selection.contains(&unit.start) => theme.selected,
                    () if shown != self.unit(&unit) => theme.accent,
                    () => Style::new(),
                };
                line.push(&shown, style);
            }
            line.cut(width + 1)
        };
        let cursor = Position::new(column.min(width) as u16, (row - first) as u16);
        (
            rows[first..].iter().take(height).map(draw_row).collect(),
            cursor,
        )
    }

    /// False if there is no such row.
    pub fn move_by_row(&mut self, by: isize) -> bool {
        let rows = self.wrap_as_drawn();
        let (row, column) = self.cursor_in(&rows);
        let column = self.view.column.unwrap_or(column);
        let Some(row) = row.checked_add_signed(by).filter(|&row| row < rows.len()) else {
            return false;
        };
        self.move_to(self.position_at(&rows, row, column));
        self.view.column = Some(column);
        true
    }

    /// To a cell of the rows in view.
    pub fn move_to_cell(&mut self, cell: Position) {
        let rows = self.wrap_as_drawn();
        let row = (self.view.first_row + usize::from(cell.y)).min(rows.len() - 1);
        self.move_to(self.position_at(&rows, row, cell.x.into()));
    }

    pub fn select_to_cell(&mut self, cell: Position) {
        let anchor = self.anchor.unwrap_or(self.cursor());
        self.move_to_cell(cell);
        self.anchor = Some(anchor);
    }

    fn wrap_as_drawn(&self) -> Vec<Range<usize>> {
        self.wrap(self.view.width.unwrap_or(usize::MAX))
    }

    /// At least one row. A space at a break stays on its row, beyond the edge if need be.
    fn wrap(&self, width: usize) -> Vec<Range<usize>> {
        let (mut rows, mut start, mut used) = (Vec::new(), 0, 0);
        // After the last space in this row, with the cells used up to there.
        let mut last_break = None;
        for unit in self.units_after(0) {
            let (text, cells) = (self.unit(&unit), self.cells(&unit));
            let overflows = used + cells > width && unit.start > start;
            if text == "\n" || text == " " && overflows {
                rows.push(start..if text == " " { unit.end } else { unit.start });
                (start, used, last_break) = (unit.end, 0, None);
                continue;
            }
            if overflows {
                // Scripts with wide glyphs have no spaces, and break between any two.
                let (end, before) = last_break
                    .take()
                    .filter(|_| cells == 1)
                    .unwrap_or((unit.start, used));
                rows.push(start..end);
                (start, used) = (end, used - before);
            }
            used += cells;
            if text == " " {
                last_break = Some((unit.end, used));
            }
        }
        rows.push(start..self.text().len());
        rows
    }

    fn cursor_in(&self, rows: &[Range<usize>]) -> (usize, usize) {
        let row = rows.partition_point(|row| row.start <= self.cursor()) - 1;
        let before = rows[row].start..self.cursor();
        (
            row,
            self.units_in(&before).map(|unit| self.cells(&unit)).sum(),
        )
    }

    fn position_at(&self, rows: &[Range<usize>], row: usize, column: usize) -> usize {
        // The end of a row that wraps is the start of the next.
        let next_row = rows.get(row + 1).map(|next| next.start);
        let mut used = 0;
        let passed = self.units_in(&rows[row]).take_while(|unit| {
            used += self.cells(unit);
            used <= column && Some(unit.end) != next_row
        });
        passed.last().map_or(rows[row].start, |unit| unit.end)
    }

    fn units_in(&self, row: &Range<usize>) -> impl Iterator<Item = Range<usize>> {
        let end = row.end;
        self.units_after(row.start)
            .take_while(move |unit| unit.start < end)
    }

    fn cells(&self, unit: &Range<usize>) -> usize {
        match self.unit(unit).as_bytes() {
            [b' '..=b'~' | b'\n'] => 1,
            _ => width_of(&self.shown(unit)),
        }
    }

    /// Whatever would take no cell is spelt out, so that it can be seen and deleted.
    fn shown(&self, unit: &Range<usize>) -> Cow<'_, str> {
        match (self.chip_at(unit.start), self.unit(unit)) {
            (Some(chip), _) => chip.label.as_str().into(),
            (None, "\t") => "    ".into(),
            (None, text) if clean(text) == text && width_of(text) > 0 => text.into(),
            (None, text) => match reveal(text) {
                Cow::Borrowed(mark) => format!("◌{mark}").into(),
                spelt_out => spelt_out,
            },
        }
    }
}
