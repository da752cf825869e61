//! Turns frames into the fewest bytes that get the terminal from the last one to the next.

use std::io;

use crossterm::cursor::{Hide, MoveTo, Show};
use crossterm::queue;
use crossterm::terminal::{BeginSynchronizedUpdate, Clear, ClearType, EndSynchronizedUpdate};
use ratatui::backend::{Backend, CrosstermBackend};
use ratatui::buffer::{Buffer, Cell, CellWidth};
use ratatui::layout::{Position, Rect};
use ratatui::style::{Color, Style};

use super::Pen;
use crate::tui::render::Links;

/// Up to this many unchanged cells are cheaper to write again than to jump over.
const GAP: usize = 4;

/// The whole screen or a part of it.
pub struct Frame {
    pub cells: Buffer,
    pub cursor: Option<Position>,
    /// Where content may have only moved up or down since the last frame.
    pub scrolling: Rect,
}

impl Frame {
    /// Puts `base` in the place of the terminal's own text and background colours.
    pub fn fill(&mut self, base: Style) {
        let (fg, bg) = (base.fg.unwrap_or_default(), base.bg.unwrap_or_default());
        for cell in &mut self.cells.content {
            if cell.fg == Color::Reset {
                cell.fg = fg;
            }
            if cell.bg == Color::Reset {
                cell.bg = bg;
            }
        }
    }
}

#[derive(Default)]
pub struct Screen {
    /// What the terminal shows.
    shown: Buffer,
    cursor: Option<Position>,
    needs_clear: bool,
}

impl Screen {
    pub fn area(&self) -> Rect {
        self.shown.area
    }

    /// Terminals differ in what they leave after a resize, so the next frame starts from nothing.
    pub fn resize(&mut self, area: Rect) {
        self.shown = Buffer::empty(area);
        self.needs_clear = true;
    }

    pub fn encode(&mut self, frame: &Frame, pen: Pen, links: &Links) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        queue!(bytes, BeginSynchronizedUpdate)?;
        let mut is_idle = !std::mem::take(&mut self.needs_clear);
        if !is_idle {
            queue!(bytes, Clear(ClearType::All), Hide)?;
            self.cursor = None;
        }
        is_idle &= !self.scroll(frame, &mut CrosstermBackend::new(&mut bytes))?;

        let mut changes = Vec::new();
        let area = frame.cells.area;
        for y in area.top()..area.bottom() {
            let start = self.shown.index_of(area.x, y);
            let old = &mut self.shown.content[start..start + usize::from(area.width)];
            let new = row(&frame.cells, area, y);
            if old != new {
                let placed = |x: usize| (Position::new(area.x + x as u16, y), &new[x]);
                changes.extend(changed_cells(old, new).map(placed));
                old.clone_from_slice(new);
            }
        }
        if is_idle && changes.is_empty() && self.cursor == frame.cursor {
            return Ok(Vec::new());
        }
        pen.write(changes, links, &mut bytes)?;

        match (
            std::mem::replace(&mut self.cursor, frame.cursor),
            frame.cursor,
        ) {
            (Some(_), Some(to)) => queue!(bytes, MoveTo(to.x, to.y))?,
            (None, Some(to)) => queue!(bytes, MoveTo(to.x, to.y), Show)?,
            (Some(_), None) => queue!(bytes, Hide)?,
            (None, None) => {}
        }
        queue!(bytes, EndSynchronizedUpdate)?;
        Ok(bytes)
    }

    /// Lets the terminal move the rows that moved. It moves them at full width, and the diff that
    /// follows repairs whatever stands beside them.
    fn scroll(
        &mut self,
        frame: &Frame,
        backend: &mut CrosstermBackend<&mut Vec<u8>>,
    ) -> io::Result<bool> {
        let area = frame.scrolling;
        let Some(shift) = best_shift(&self.shown, &frame.cells, area) else {
            return Ok(false);
        };
        let width = usize::from(self.shown.area.width);
        let cells = &mut self.shown.content
            [usize::from(area.top()) * width..usize::from(area.bottom()) * width];
        let (rows, moved) = (
            shift.unsigned_abs() as u16,
            shift.unsigned_abs() as usize * width,
        );
        if shift > 0 {
            backend.scroll_region_up(area.top()..area.bottom(), rows)?;
            cells[..moved].fill(Cell::EMPTY);
            cells.rotate_left(moved);
        } else {
            backend.scroll_region_down(area.top()..area.bottom(), rows)?;
            cells.rotate_right(moved);
            cells[..moved].fill(Cell::EMPTY);
        }
        Ok(true)
    }
}

fn row(buffer: &Buffer, columns: Rect, y: u16) -> &[Cell] {
    let start = buffer.index_of(columns.x, y);
    &buffer.content[start..start + usize::from(columns.width)]
}

/// By how many rows the content of `area` has moved up, if moving it saves several rows.
fn best_shift(old: &Buffer, new: &Buffer, area: Rect) -> Option<i32> {
    if area.is_empty() {
        return None;
    }
    let rows = i32::from(area.top())..i32::from(area.bottom());
    let has_text = |y: &i32| {
        row(new, area, *y as u16)
            .iter()
            .any(|cell| cell.symbol() != " ")
    };
    let with_text: Vec<i32> = rows.clone().filter(has_text).collect();
    let kept = |shift: i32| {
        let is_kept = |&&y: &&i32| {
            rows.contains(&(y + shift))
                && row(new, area, y as u16) == row(old, area, (y + shift) as u16)
        };
        with_text.iter().filter(is_kept).count()
    };
    let mut best = (kept(0) + 2, None);
    for shift in (1..i32::from(area.height)).flat_map(|rows| [rows, -rows]) {
        if best.0
            >= with_text
                .len()
                .min(rows.len() - shift.unsigned_abs() as usize)
        {
            break;
        }
        let count = kept(shift);
        if count > best.0 {
            best = (count, Some(shift));
        }
    }
    best.1
}

/// The columns to write, in order.
fn changed_cells(old: &[Cell], new: &[Cell]) -> impl Iterator<Item = usize> {
    let mut columns: Vec<usize> = Vec::new();
    let (mut x, mut stale_until) = (0, 0);
    while x < new.len() {
        let end = (x + usize::from(new[x].cell_width().max(1))).min(new.len());
        if x < stale_until || old[x..end] != new[x..end] {
            if let Some(&last) = columns.last()
                && x - last <= GAP + 1
                && new[last..x].iter().all(|cell| cell.symbol().len() == 1)
            {
                columns.extend(last + 1..x);
            }
            // Blanks go under a wide glyph first, for a terminal that draws it narrow.
            columns.extend((x + 1..end).chain([x]));
            stale_until = end - 1 + usize::from(old[end - 1].cell_width());
        }
        x = end;
    }
    columns.into_iter()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use ratatui::style::Style;

    use super::*;

    const AREA: Rect = Rect::new(0, 0, 24, 10);

    /// A fixed column on the left, and `lines` from `top` on beside it.
    fn frame(lines: &[String], top: usize) -> Frame {
        let mut cells = Buffer::empty(AREA);
        for (y, line) in (1..9).zip(lines.iter().skip(top)) {
            cells.set_string(0, y, format!("{y}│{line}"), Style::new());
        }
        Frame {
            cells,
            cursor: None,
            scrolling: Rect::new(2, 1, 22, 8),
        }
    }

    fn shown(frames: impl IntoIterator<Item = Frame>) -> (Vec<String>, usize) {
        let [rows, columns] = [AREA.height, AREA.width].map(|size| size.try_into().unwrap());
        let (mut screen, mut terminal) = (Screen::default(), vt100::Parser::new(rows, columns, 0));
        screen.resize(AREA);
        let mut last_size = 0;
        for frame in frames {
            let bytes = screen
                .encode(&frame, Pen::default(), &Links::default())
                .unwrap();
            terminal.process(&bytes);
            last_size = bytes.len();
        }
        let rows = terminal.screen().rows(0, 24);
        (
            rows.map(|row| row.trim_end().to_owned()).collect(),
            last_size,
        )
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn any_run_of_frames_leaves_what_a_full_redraw_would(
            lines in prop::collection::vec("[ab 日本é]{0,16}", 20),
            tops in prop::collection::vec(0..16_usize, 1..6),
        ) {
            let (stepwise, _) = shown(tops.iter().map(|&top| frame(&lines, top)));
            let (at_once, _) = shown([frame(&lines, tops[tops.len() - 1])]);
            prop_assert_eq!(stepwise, at_once);
        }
    }

    #[test]
    fn scrolled_rows_are_not_written_again_and_an_unchanged_frame_costs_nothing() {
        let lines: Vec<_> = ('a'..='z')
            .map(|letter| letter.to_string().repeat(22))
            .collect();
        let (_, whole) = shown([frame(&lines, 1)]);
        let (_, scrolled) = shown([frame(&lines, 0), frame(&lines, 1)]);
        assert!(scrolled < whole * 2 / 3, "{scrolled} of {whole}");
        assert_eq!(shown([frame(&lines, 1), frame(&lines, 1)]).1, 0);
    }
}
