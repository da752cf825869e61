//! Tables that fit the width, by wrapping their widest columns.

use pulldown_cmark::Alignment;
use ratatui::text::Span;

use super::{Breaks, Row, Styled};
use crate::tui::theme::Theme;

const GUTTER: &str = "  ";
const MIN_COLUMN: usize = 4;

pub(super) struct Table {
    alignments: Vec<Alignment>,
    /// Row by row, the head first.
    cells: Vec<Styled>,
}

impl Table {
    pub fn new(alignments: Vec<Alignment>) -> Self {
        let cells = Vec::new();
        Self { alignments, cells }
    }

    pub fn push_cell(&mut self, cell: Styled) {
        self.cells.push(cell);
    }

    pub fn rows(&self, width: usize, theme: &Theme) -> Vec<Row> {
        let records = self.cells.chunks(self.alignments.len().max(1));
        let Some(widths) = self.column_widths(width) else {
            return self.as_records(width, theme);
        };
        let mut rows = Vec::new();
        for (index, record) in records.enumerate() {
            rows.extend(self.record_rows(record, &widths));
            if index == 0 {
                let rules: Vec<_> = widths.iter().map(|&width| "─".repeat(width)).collect();
                rows.push(Span::styled(rules.join(GUTTER), theme.border).into());
            }
        }
        rows
    }

    /// `None` if the columns cannot stand side by side.
    fn column_widths(&self, width: usize) -> Option<Vec<usize>> {
        let columns = self.alignments.len();
        let mut natural = vec![1; columns];
        for (cell, column) in self.cells.iter().zip((0..columns).cycle()) {
            natural[column] = natural[column].max(cell.width());
        }
        let room = width.checked_sub(GUTTER.len() * columns.saturating_sub(1))?;
        let capped = |cap: usize| natural.iter().map(move |&width| width.min(cap));
        let cap = (MIN_COLUMN..=room)
            .rev()
            .find(|&cap| capped(cap).sum::<usize>() <= room)?;
        Some(capped(cap).collect())
    }

    fn record_rows(&self, record: &[Styled], widths: &[usize]) -> Vec<Row> {
        let wrap = |(cell, &width): (&Styled, &usize)| cell.wrap(width, Breaks::Words).collect();
        let wrapped: Vec<Vec<Row>> = record.iter().zip(widths).map(wrap).collect();
        let height = wrapped.iter().map(Vec::len).max().unwrap_or(0);
        let mut rows = vec![Row::default(); height];
        for ((cell, &width), alignment) in wrapped.into_iter().zip(widths).zip(&self.alignments) {
            let pieces = cell.into_iter().chain(std::iter::repeat(Row::default()));
            for (row, piece) in rows.iter_mut().zip(pieces) {
                let spare = width.saturating_sub(piece.width());
                let before = match alignment {
                    Alignment::None | Alignment::Left => 0,
                    Alignment::Center => spare / 2,
                    Alignment::Right => spare,
                };
                let gutter = if row.spans.is_empty() {
                    0
                } else {
                    GUTTER.len()
                };
                row.spans.push(" ".repeat(gutter + before).into());
                row.spans.extend(piece.spans);
                row.spans.push(" ".repeat(spare - before).into());
            }
        }
        rows
    }

    /// Each cell on a line of its own, after its heading.
    fn as_records(&self, width: usize, theme: &Theme) -> Vec<Row> {
        let mut records = self.cells.chunks(self.alignments.len().max(1));
        let head = records.next().unwrap_or_default();
        let mut rows = Vec::new();
        for record in records {
            rows.extend((!rows.is_empty()).then(Row::default));
            for (heading, cell) in head.iter().zip(record) {
                let mut line = heading.clone().and(": ", theme.muted);
                line.append(cell.clone());
                rows.extend(line.wrap(width, Breaks::Words));
            }
        }
        rows
    }
}
