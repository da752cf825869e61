//! The band across the top of the demo, which labels it and says what to do next.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Style;

use super::inset;
use super::paint::{self, cut_top, height_of};
use crate::tui::app::App;
use crate::tui::render::{Breaks, Styled};

/// With room for the longest advice, so that the screen below holds still.
const CELLS: u16 = 126;

pub fn draw(app: &mut App, area: &mut Rect, cells: &mut Buffer) {
    let Some((progress, advice)) = app.guidance() else {
        return;
    };
    let theme = &app.theme;
    let mut text =
        Styled::of("Scripted demo", theme.strong).and(&format!(" {progress}  "), theme.muted);
    for (piece, style) in advice
        .split('`')
        .zip([Style::new(), theme.accent.bold()].into_iter().cycle())
    {
        text.push(piece, style);
    }
    let width = inset(*area).width.max(1);
    let rows: Vec<_> = text.wrap(width.into(), Breaks::Words).collect();
    let height = height_of(rows.len()).max(CELLS.div_ceil(width));
    let band = cut_top(area, height.min(area.height / 4));
    cells.set_style(band, theme.selected);
    paint::rows(&rows, inset(band), cells);
}
