//! Turns frames into the fewest bytes that get the terminal from the last one to the next.

use std::io;
use std::ops::Range;

use crossterm::cursor::{Hide, MoveTo, Show};
use crossterm::queue;
use crossterm::terminal::{BeginSynchronizedUpdate, Clear, ClearType, EndSynchronizedUpdate};
use ratatui::backend::{Backend, CrosstermBackend};
use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};

use super::Pen;
use super::tile::Tile;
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

#[derive(Default)]
struct Grid {
    area: Rect,
    tiles: Vec<Tile>,
}

impl Grid {
    /// Where in `tiles` row `y` of `part` is.
    fn span(&self, part: Rect, y: u16) -> Range<usize> {
        let row = usize::from(y - self.area.y) * usize::from(self.area.width);
        let start = row + usize::from(part.x - self.area.x);
        start..start + usize::from(part.width)
    }

    fn row(&self, part: Rect, y: u16) -> &[Tile] {
        &self.tiles[self.span(part, y)]
    }
}

#[derive(Default)]
pub struct Screen {
    /// What the terminal shows.
    shown: Grid,
    /// The frame being encoded, kept for its memory.
    wanted: Grid,
    cursor: Option<Position>,
    needs_clear: bool,
}

impl Screen {
    pub fn area(&self) -> Rect {
        self.shown.area
    }

    /// Terminals differ in what they leave after a resize, so the next frame starts from nothing.
    pub fn resize(&mut self, area: Rect) {
        let tiles = vec![Tile::ERASED; area.area() as usize];
        self.shown = Grid { area, tiles };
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
        let area = frame.cells.area;
        let tiles = frame
            .cells
            .content
            .iter()
            .map(|cell| Tile::of(cell, pen.base));
        self.wanted.area = area;
        self.wanted.tiles.clear();
        self.wanted.tiles.extend(tiles);
        is_idle &= !self.scroll(frame.scrolling, &mut CrosstermBackend::new(&mut bytes))?;

        let mut changes = Vec::new();
        for y in area.top()..area.bottom() {
            let span = self.shown.span(area, y);
            let (old, new) = (&mut self.shown.tiles[span], self.wanted.row(area, y));
            if old != new {
                let places = changed_cells(old, new).map(|x| Position::new(area.x + x as u16, y));
                changes.extend(places.map(|place| (place, &frame.cells[place])));
                old.copy_from_slice(new);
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
        area: Rect,
        backend: &mut CrosstermBackend<&mut Vec<u8>>,
    ) -> io::Result<bool> {
        let Some(shift) = best_shift(&self.shown, &self.wanted, area) else {
            return Ok(false);
        };
        let width = usize::from(self.shown.area.width);
        let cells = &mut self.shown.tiles
            [usize::from(area.top()) * width..usize::from(area.bottom()) * width];
        let (rows, moved) = (
            shift.unsigned_abs() as u16,
            shift.unsigned_abs() as usize * width,
        );
        let kept = cells.len() - moved;
        if shift > 0 {
            backend.scroll_region_up(area.top()..area.bottom(), rows)?;
            cells.copy_within(moved.., 0);
            cells[kept..].fill(Tile::ERASED);
        } else {
            backend.scroll_region_down(area.top()..area.bottom(), rows)?;
            cells.copy_within(..kept, moved);
            cells[..moved].fill(Tile::ERASED);
        }
        Ok(true)
    }
}

/// By how many rows the content of `area` has moved up, if moving it saves several rows.
fn best_shift(old: &Grid, new: &Grid, area: Rect) -> Option<i32> {
    if area.is_empty() {
        return None;
    }
    let rows = i32::from(area.top())..i32::from(area.bottom());
    let has_text = |y: &i32| !new.row(area, *y as u16).iter().all(Tile::is_blank);
    let with_text: Vec<i32> = rows.clone().filter(has_text).collect();
    let kept = |shift: i32| {
        let is_kept = |&&y: &&i32| {
            rows.contains(&(y + shift))
                && new.row(area, y as u16) == old.row(area, (y + shift) as u16)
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

/// The columns at which a symbol is to be written, in order.
fn changed_cells(old: &[Tile], new: &[Tile]) -> impl Iterator<Item = usize> {
    let mut columns: Vec<usize> = Vec::new();
    let (mut x, mut stale_until) = (0, 0);
    while x < new.len() {
        let end = (x + usize::from(new[x].width)).min(new.len());
        if x < stale_until || old[x..end] != new[x..end] {
            let joins = |tile: &Tile| {
                tile.is_blank() || (tile.is_ascii() && tile.colours == new[x].colours)
            };
            if let Some(&last) = columns.last()
                && x - last <= GAP + 1
                && new[last..x].iter().all(joins)
            {
                columns.extend(last + 1..x);
            }
            columns.push(x);
            stale_until = end - 1 + usize::from(old[end - 1].width);
        }
        x = end;
    }
    columns.into_iter()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use ratatui::buffer::CellWidth;
    use ratatui::style::{Color, Modifier, Style};

    use super::*;

    const AREA: Rect = Rect::new(0, 0, 24, 10);
    const STYLES: [Style; 7] = [
        Style::new(),
        Style::new().bold(),
        Style::new().dim().italic(),
        Style::new().underlined().fg(Color::Indexed(20)),
        Style::new().bold().fg(Color::Indexed(20)),
        Style::new().bg(Color::Indexed(30)),
        Style::new().reversed().bg(Color::Indexed(30)),
    ];

    type Line = Vec<(String, Style)>;

    /// A fixed column on each side, and `lines` from `top` on between them.
    fn frame(lines: &[Line], top: usize) -> Frame {
        let mut cells = Buffer::empty(AREA);
        for (y, line) in (1..9).zip(lines.iter().skip(top)) {
            let (mut x, _) = cells.set_stringn(0, y, format!("{y}│"), 2, STYLES[3]);
            for (text, style) in line {
                (x, _) = cells.set_stringn(x, y, text, usize::from(23 - x), *style);
            }
            cells.set_string(23, y, "|", STYLES[4]);
        }
        Frame {
            cells,
            cursor: None,
            scrolling: Rect::new(2, 1, 21, 8),
        }
    }

    /// What an emulator shows after the frames, and the bytes that the last one took.
    fn shown(frames: impl IntoIterator<Item = Frame>) -> (vt100::Screen, usize) {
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
        (terminal.screen().clone(), last_size)
    }

    fn colour(colour: Color) -> vt100::Color {
        match colour {
            Color::Indexed(index) => vt100::Color::Idx(index),
            _ => vt100::Color::Default,
        }
    }

    fn lines() -> impl Strategy<Value = Vec<Line>> {
        let span = ("[ab  日本é]{0,6}| {14}", prop::sample::select(&STYLES));
        prop::collection::vec(prop::collection::vec(span, 0..5), 20)
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn after_any_run_of_frames_the_terminal_shows_the_last(
            lines in lines(),
            tops in prop::collection::vec(0..16_usize, 1..6),
        ) {
            let (terminal, _) = shown(tops.iter().map(|&top| frame(&lines, top)));
            let last = frame(&lines, tops[tops.len() - 1]).cells;
            let is_covered = |at: &Position| at.x > 0 && last[(at.x - 1, at.y)].cell_width() > 1;
            for at in AREA.positions().filter(|at| !is_covered(at)) {
                let (wanted, got) = (&last[at], terminal.cell(at.y, at.x).unwrap());
                let has = |modifier| wanted.modifier.contains(modifier);
                prop_assert_eq!(
                    (got.contents().trim(), got.bgcolor(), got.underline(), got.inverse()),
                    (wanted.symbol().trim(), colour(wanted.bg), has(Modifier::UNDERLINED), has(Modifier::REVERSED)),
                    "{}", at
                );
                prop_assert!(
                    wanted.symbol() == " "
                        || (got.fgcolor(), got.bold(), got.dim(), got.italic())
                            == (colour(wanted.fg), has(Modifier::BOLD), has(Modifier::DIM), has(Modifier::ITALIC)),
                    "{}", at
                );
            }
        }
    }

    #[test]
    fn scrolled_rows_are_not_written_again_and_an_unchanged_frame_costs_nothing() {
        let lines: Vec<_> = ('a'..='z')
            .map(|letter| vec![(letter.to_string().repeat(22), Style::new())])
            .collect();
        let (_, whole) = shown([frame(&lines, 1)]);
        let (_, scrolled) = shown([frame(&lines, 0), frame(&lines, 1)]);
        assert!(scrolled < whole / 2, "{scrolled} of {whole}");
        assert_eq!(shown([frame(&lines, 1), frame(&lines, 1)]).1, 0);
    }
}
