//! One text in the transcript's place.

use std::ops::Range;
use std::rc::Rc;

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Style;

use super::paging::Pieces;
use super::paint::{self, cut_top};
use crate::tui::app::Reader;
use crate::tui::render::{Breaks, Row, Styled, fit, mark};
use crate::tui::theme::Theme;

pub fn draw(reader: &mut Reader, theme: &Theme, mut area: Rect, cells: &mut Buffer) {
    let head = cut_top(&mut area, 1);
    let (width, height) = (usize::from(area.width), usize::from(area.height));
    let (jump, scroll) = std::mem::take(&mut reader.pending);
    let mut lines = Lines { reader, width };
    let from = jump.map_or(reader.top, |byte| {
        let piece = reader.pieces.partition_point(|piece| piece.start <= byte) - 1;
        (
            piece,
            lines.wrap(reader.pieces[piece].start..byte).len() - 1,
        )
    });
    let last = reader.pieces.len() - 1;
    let end = (last, lines.rows(last).len());
    let last_page = lines.moved(end, -(height as isize)).0;
    let top = lines.moved(from, scroll).0.min(last_page);
    let page = lines.page(top, height);
    paint::rows(
        page.iter().flat_map(|(_, rows, skip)| &rows[*skip..]),
        area,
        cells,
    );

    let place = match (top == (0, 0), top == last_page) {
        _ if reader.has_no_match() => "no match".to_owned(),
        (true, true) => String::new(),
        (_, true) => "end".to_owned(),
        _ => format!(
            "{}%",
            reader.pieces[top.0].start * 100 / reader.text.len().max(1)
        ),
    };
    let title = fit(
        &Styled::of(&reader.title, theme.heading),
        &Styled::of(&place, theme.muted),
        width,
    );
    paint::rows([&title], head, cells);
    reader.top = top;
}

struct Lines<'a> {
    reader: &'a Reader,
    width: usize,
}

impl Lines<'_> {
    fn wrap(&self, range: Range<usize>) -> Vec<Row> {
        Styled::of(&self.reader.text[range], Style::new())
            .wrap(self.width, Breaks::Anywhere)
            .collect()
    }
}

impl Pieces for Lines<'_> {
    type Place = usize;

    fn previous(&mut self, piece: usize) -> Option<usize> {
        piece.checked_sub(1)
    }

    fn next(&mut self, piece: usize) -> Option<usize> {
        Some(piece + 1).filter(|&next| next < self.reader.pieces.len())
    }

    fn rows(&mut self, piece: usize) -> Rc<[Row]> {
        let pieces = &self.reader.pieces;
        let goes_on = piece > 0 && pieces[piece - 1].end == pieces[piece].start;
        let mut rows = self.wrap(pieces[piece].clone());
        if let Some(first) = rows[0].spans.first_mut().filter(|_| goes_on) {
            first.style.add_modifier |= mark::WRAPPED_IN_WORD;
        }
        rows.into()
    }
}
