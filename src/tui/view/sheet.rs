//! A window onto a sheet, and the tree of its files.

use std::collections::HashMap;
use std::rc::Rc;

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Style;

use super::paging::Pieces;
use super::paint;
use crate::model::FileStatus;
use crate::tui::render::sheet::{Writer, file_counts, one_line};
use crate::tui::render::{Row, Styled, fit};
use crate::tui::sheet::{Branch, Line, Motion, Place, Sheet};
use crate::tui::theme::Theme;

/// The rows kept in view on either side of the cursor. One of those above holds the file's name.
const MARGIN: isize = 2;

struct Walk<'a, 'p> {
    sheet: &'a Sheet,
    writer: Writer<'p>,
    laid: HashMap<Place, Rc<[Row]>>,
}

impl Pieces for Walk<'_, '_> {
    type Place = Place;

    fn previous(&mut self, place: Place) -> Option<Place> {
        self.sheet.beside(place, true)
    }

    fn next(&mut self, place: Place) -> Option<Place> {
        self.sheet.beside(place, false)
    }

    fn rows(&mut self, place: Place) -> Rc<[Row]> {
        let file = &self.sheet.files[place.file];
        let lay_out = || self.writer.rows(file, file.lines[place.line]).into();
        self.laid.entry(place).or_insert_with(lay_out).clone()
    }
}

impl Walk<'_, '_> {
    fn top(&mut self, height: isize) -> (Place, usize) {
        let Sheet {
            cursor,
            top: (place, row),
            motion,
            ..
        } = *self.sheet;
        let top = (place, row.min(self.rows(place).len() - 1));
        let margin = MARGIN.min((height - 1) / 2);
        let top = match motion {
            Motion::None => return top,
            Motion::Lift(0) => return (cursor, 0),
            Motion::Lift(rows) => self.moved((cursor, 0), -(rows as isize).min(height / 2)).0,
            Motion::Scroll(rows) => self.moved(top, rows).0,
            Motion::ToCursor => {
                let end = self.rows(cursor).len();
                let lowest = self.moved((cursor, end), margin - height).0;
                return top.max(lowest).min(self.moved((cursor, 0), -margin).0);
            }
        };
        // Where the sheet ends within the view, go back to fill it.
        let end = self.moved(top, height).0;
        self.moved(end, -height).0.min(top)
    }
}

/// The first column is the cursor's. Returns the place that each row shows.
pub fn draw(
    sheet: &mut Sheet,
    writer: Writer,
    has_focus: bool,
    area: Rect,
    cells: &mut Buffer,
) -> Vec<Place> {
    let (theme, height) = (writer.theme, usize::from(area.height));
    if sheet.files.is_empty() || area.is_empty() {
        return Vec::new();
    }
    let mut walk = Walk {
        sheet,
        writer,
        laid: HashMap::new(),
    };
    let top = walk.top(height as isize);
    let page = walk.page(top, height);
    let name = walk.writer.name(&sheet.files[top.0.file]);
    let rows = page
        .iter()
        .flat_map(|(place, rows, skip)| rows[*skip..].iter().map(|row| (*place, row)));
    let mut rows: Vec<_> = rows.take(height).collect();
    if height > 2 * MARGIN as usize
        && sheet.line(top.0) != Some(Line::End)
        && let Some(first) = rows.first_mut()
    {
        *first = (Place { line: 0, ..top.0 }, &name);
    }

    if let (Motion::Scroll(by), [(first, _), .., (last, _)]) = (
        sheet.motion,
        &rows[usize::from(top.0.line > 0).min(rows.len())..],
    ) {
        let place = match top == sheet.top {
            true if by < 0 => *first,
            true => *last,
            false => sheet.cursor.clamp(*first, *last),
        };
        sheet.go_to(place, Motion::None);
    }
    (sheet.top, sheet.motion) = (top, Motion::None);

    let body = Rect {
        x: area.x + 1,
        width: area.width - 1,
        ..area
    };
    paint::rows(rows.iter().map(|(_, row)| *row), body, cells);
    for ((place, _), row) in rows.iter().zip(area.rows()) {
        if place.file == sheet.cursor.file && sheet.selection().contains(&place.line) {
            cells[row.as_position()]
                .set_symbol("▌")
                .set_style(if has_focus { theme.accent } else { theme.muted });
            // A changed line keeps its colour, which says more.
            let is_changed = sheet.line(*place).and_then(Line::hunk).is_some();
            cells.set_style(
                Rect {
                    width: if is_changed {
                        row.width.min(5)
                    } else {
                        row.width
                    },
                    ..row
                },
                theme.cursor_line,
            );
        }
    }
    rows.into_iter().map(|(place, _)| place).collect()
}

/// Returns the file that each row shows.
pub fn tree(
    sheet: &Sheet,
    theme: &Theme,
    has_focus: bool,
    area: Rect,
    cells: &mut Buffer,
) -> Vec<Option<usize>> {
    let (width, height) = (usize::from(area.width), usize::from(area.height));
    let current = sheet
        .tree
        .iter()
        .position(|branch| branch.file == Some(sheet.cursor.file))
        .unwrap_or(0);
    let first = current
        .saturating_sub(height / 2)
        .min(sheet.tree.len().saturating_sub(height));
    let row = |branch: &Branch| {
        let (is_current, name) = (
            branch.file == Some(sheet.cursor.file),
            one_line(&branch.name),
        );
        let left = Styled::of(
            if is_current { "▌" } else { " " },
            if has_focus { theme.accent } else { theme.muted },
        )
        .and(&" ".repeat(branch.depth), Style::new());
        let Some(file) = branch.file.map(|index| &sheet.files[index]) else {
            return left.and(&name, theme.muted).cut(width);
        };
        let (letter, style) = match file.listed.change.as_ref().map(|change| change.status) {
            _ if file.is_seen => ('✓', theme.success),
            None => (' ', theme.muted),
            Some(status @ (FileStatus::Added | FileStatus::Untracked)) => {
                (status.letter(), theme.added)
            }
            Some(status @ (FileStatus::Deleted | FileStatus::Conflicted)) => {
                (status.letter(), theme.removed)
            }
            Some(status) => (status.letter(), theme.accent),
        };
        let left = left.and(&format!("{letter} "), style).and(
            &name,
            if file.is_seen {
                theme.muted
            } else {
                Style::new()
            },
        );
        let mut right = Styled::of(
            if file.comments.is_empty() { "" } else { "┃" },
            theme.accent,
        );
        right.append(file_counts(file, theme));
        fit(&left, &right, width).style(if is_current && has_focus {
            theme.selected
        } else {
            Style::new()
        })
    };
    let visible = sheet.tree[first..].iter().take(height);
    paint::rows(&visible.clone().map(row).collect::<Vec<_>>(), area, cells);
    visible.map(|branch| branch.file).collect()
}
