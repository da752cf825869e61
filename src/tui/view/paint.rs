//! Small drawing steps that the panes share.

use ratatui::buffer::Buffer;
use ratatui::layout::{Margin, Rect};
use ratatui::style::Style;
use ratatui::widgets::{Block, BorderType, Clear, Widget};

use crate::model::State;
use crate::tui::render::{Breaks, Row, Styled, fit};
use crate::tui::theme::Theme;

/// Takes up to `rows` off the top of `area`.
pub fn cut_top(area: &mut Rect, rows: u16) -> Rect {
    let top = Rect {
        height: rows.min(area.height),
        ..*area
    };
    area.y += top.height;
    area.height -= top.height;
    top
}

pub fn cut_bottom(area: &mut Rect, rows: u16) -> Rect {
    let height = rows.min(area.height);
    area.height -= height;
    Rect {
        y: area.bottom(),
        height,
        ..*area
    }
}

pub fn height_of(rows: usize) -> u16 {
    rows.try_into().unwrap_or(u16::MAX)
}

/// As many as fit, from the top.
pub fn rows<'a>(rows: impl IntoIterator<Item = &'a Row>, area: Rect, cells: &mut Buffer) {
    for (row, place) in rows
        .into_iter()
        .zip(area.rows())
        .filter(|_| !area.is_empty())
    {
        if row.style != Style::new() {
            cells.set_style(place, row.style);
        }
        cells.set_line(place.x, place.y, row, place.width);
    }
}

pub fn divider(area: Rect, style: Style, cells: &mut Buffer) {
    for position in area.positions() {
        cells[position].set_symbol("│").set_style(style);
    }
}

/// What is written into the border of a box.
#[derive(Default)]
pub struct Labels {
    pub top_left: Styled,
    pub top_right: Styled,
    pub bottom_left: Styled,
}

/// The columns that a box's border and padding take.
pub const BOX_COLUMNS: u16 = 4;

/// What a label on the right of a border takes from the one on its left.
pub fn cells_beside(right: &Styled) -> usize {
    right.width()
        + if right.is_empty() {
            0
        } else {
            " ─ ".chars().count()
        }
}

/// Draws a box and returns the area inside it.
pub fn boxed(labels: &Labels, border: Style, area: Rect, cells: &mut Buffer) -> Rect {
    if area.height < 3 || area.width <= BOX_COLUMNS {
        return area;
    }
    Clear.render(area, cells);
    Block::bordered()
        .border_type(BorderType::Rounded)
        .border_style(border)
        .render(area, cells);
    let inner = area.inner(Margin::new(BOX_COLUMNS / 2, 1));
    let edges = [
        (area.y, &labels.top_left, &labels.top_right),
        (area.bottom() - 1, &labels.bottom_left, &Styled::default()),
    ];
    for (y, left, right) in edges {
        let room = usize::from(inner.width);
        let left = left.cut(room.saturating_sub(cells_beside(right)));
        let right = right.cut(room);
        for (x, label) in [
            (inner.x, &left),
            (inner.right() - height_of(right.width()), &right),
        ] {
            let width = height_of(label.width());
            if width > 0 {
                Clear.render(Rect::new(x - 1, y, width + 2, 1), cells);
                cells.set_line(x, y, label, width);
            }
        }
    }
    inner
}

/// A box over the bottom of `area`, beside the composer that drives it. Returns the area inside.
pub fn popup(
    labels: &Labels,
    rows: usize,
    theme: &Theme,
    mut area: Rect,
    cells: &mut Buffer,
) -> Rect {
    let place = cut_bottom(&mut area, height_of(rows + 2));
    Clear.render(place, cells);
    boxed(labels, theme.accent, place, cells)
}

/// A list in a popup, with the selected row in view. Returns each row's place and index.
pub fn choices(
    title: Styled,
    (selected, count): (usize, usize),
    row: impl Fn(usize) -> (Styled, Styled),
    theme: &Theme,
    area: Rect,
    cells: &mut Buffer,
) -> impl Iterator<Item = (Rect, usize)> {
    let is_cut = count + 2 > area.height.into();
    let position = is_cut.then(|| format!("{} of {count}", selected + 1));
    let labels = Labels {
        top_left: title,
        top_right: Styled::of(&position.unwrap_or_default(), theme.muted),
        ..Labels::default()
    };
    let inner = popup(&labels, count, theme, area, cells);
    let shown = scroll_to_show(selected + 1, inner.height)..count;
    for (place, index) in inner.rows().zip(shown.clone()) {
        let (mark, tint) = match index == selected {
            true => ("› ", theme.selected),
            false => ("  ", Style::new()),
        };
        let (mut left, (label, detail)) = (Styled::of(mark, theme.accent), row(index));
        left.append(label);
        rows(
            [&fit(&left, &detail, inner.width.into()).style(tint)],
            place,
            cells,
        );
    }
    inner.rows().zip(shown)
}

/// A popup that only says something.
pub fn remark(title: Styled, text: &str, theme: &Theme, area: Rect, cells: &mut Buffer) {
    let width = area.width.saturating_sub(BOX_COLUMNS).into();
    let text: Vec<_> = Styled::of(text, theme.muted)
        .wrap(width, Breaks::Words)
        .collect();
    let labels = Labels {
        top_left: title,
        ..Labels::default()
    };
    rows(&text, popup(&labels, text.len(), theme, area, cells), cells);
}

/// A state is a glyph as well as a colour, and its word stands beside it wherever there is room.
pub fn glyph(state: State, theme: &Theme) -> (&'static str, Style) {
    match state {
        State::AwaitingPermission | State::AwaitingAnswer => ("◆", theme.attention),
        State::Starting | State::Working => ("●", theme.working),
        State::Completed => ("✓", theme.success),
        State::Failed => ("✗", theme.failure),
        State::Cancelled | State::Interrupted => ("■", theme.muted),
        State::Idle | State::Closed => ("○", theme.muted),
    }
}

/// The first row to show in `height`, so that the one before `end` is in view.
pub fn scroll_to_show(end: usize, height: u16) -> usize {
    end.saturating_sub(height.into())
}
