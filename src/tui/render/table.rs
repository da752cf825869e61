//! Tables that fit the width, by wrapping their widest columns.

use pulldown_cmark::{Alignment, Event, Tag, TagEnd};
use ratatui::text::Span;

use super::{Breaks, Part, Row, Styled, width_of};
use crate::tui::theme::Theme;

const GUTTER: &str = "  ";
/// Columns that would have to wrap in less than this are unreadable.
const MIN_COLUMN: usize = 9;

/// Finds the widest cell in each column of a table, without laying it out.
#[derive(Default)]
pub(super) struct Measure {
    widest: Vec<usize>,
    column: usize,
    cell: usize,
}

impl Measure {
    pub fn on_event(&mut self, event: &Event) {
        match event {
            Event::Start(Tag::Table(columns)) => {
                (self.widest, self.column) = (vec![1; columns.len()], 0)
            }
            _ if self.widest.is_empty() => {}
            Event::Start(Tag::TableCell) => self.cell = 0,
            Event::End(TagEnd::TableCell) => {
                self.widest[self.column] = self.widest[self.column].max(self.cell);
                self.column = (self.column + 1) % self.widest.len();
            }
            Event::Text(text) | Event::Code(text) | Event::InlineHtml(text) => {
                self.cell += width_of(text)
            }
            Event::Start(Tag::Link { dest_url, .. }) => self.cell += width_of(dest_url) + 3,
            _ => {}
        }
    }

    pub fn take(&mut self) -> Vec<usize> {
        std::mem::take(&mut self.widest)
    }
}

pub(super) struct Table {
    alignments: Vec<Alignment>,
    /// Row by row, the head first.
    cells: Vec<Styled>,
    /// For a table in several parts, the widest cell that each column has in any.
    shared_widths: Vec<usize>,
    /// The head and some rows are in an earlier part.
    continues: bool,
}

impl Table {
    pub fn new(alignments: Vec<Alignment>, part: &Part) -> Self {
        Self {
            alignments,
            cells: Vec::new(),
            shared_widths: part.columns.clone(),
            continues: !part.opening.is_empty(),
        }
    }

    pub fn push_cell(&mut self, cell: Styled) {
        self.cells.push(cell);
    }

    pub fn rows(&self, width: usize, theme: &Theme) -> Vec<Row> {
        let natural = self.natural_widths();
        let Some(widths) = fitted(&natural, width) else {
            return self.as_records(width, theme);
        };
        let rule = |stroke: &str| {
            let strokes: Vec<_> = widths.iter().map(|&width| stroke.repeat(width)).collect();
            Row::from(Span::styled(strokes.join(GUTTER), theme.border))
        };
        let records = self.cells.chunks(self.alignments.len().max(1));
        let mut rows = Vec::new();
        for (index, record) in records.enumerate().skip(self.continues.into()) {
            // Where cells wrap, it takes a line to tell one record from the next.
            if widths != natural && index + usize::from(self.continues) > 1 {
                rows.push(rule("╌"));
            }
            rows.extend(self.record_rows(record, &widths));
            rows.extend((index == 0).then(|| rule("─")));
        }
        rows
    }

    fn natural_widths(&self) -> Vec<usize> {
        let columns = self.alignments.len();
        if self.shared_widths.len() == columns {
            return self.shared_widths.clone();
        }
        let mut natural = vec![1; columns];
        for (cell, column) in self.cells.iter().zip((0..columns).cycle()) {
            natural[column] = natural[column].max(cell.width());
        }
        natural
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
            rows.extend((self.continues || !rows.is_empty()).then(Row::default));
            for (heading, cell) in head.iter().zip(record) {
                let mut line = heading.clone().and(": ", theme.muted);
                line.append(cell.clone());
                rows.extend(line.wrap(width, Breaks::Words));
            }
        }
        rows
    }
}

/// `None` if the columns cannot stand side by side.
fn fitted(natural: &[usize], width: usize) -> Option<Vec<usize>> {
    let room = width.checked_sub(GUTTER.len() * natural.len().saturating_sub(1))?;
    let capped = |cap: usize| natural.iter().map(move |&width| width.min(cap));
    let mut caps = (MIN_COLUMN..=room.max(MIN_COLUMN)).rev();
    let cap = caps.find(|&cap| capped(cap).sum::<usize>() <= room)?;
    Some(capped(cap).collect())
}
