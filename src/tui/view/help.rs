//! The help screen and the leader's menu, both made from the table of actions.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Style;

use super::paint::{self, BOX_COLUMNS, Labels, cut_bottom, height_of};
use crate::tui::app::{App, slash};
use crate::tui::keymap::{Action, Scope};
use crate::tui::render::{Row, Styled, fit};
use crate::tui::theme::Theme;

const KEY_CELLS: usize = 13;
const HELP_COLUMN: usize = 63;
const MENU_COLUMN: usize = 25;

pub fn rows(app: &App, width: usize) -> Vec<Row> {
    let (theme, keymap) = (&app.theme, &app.keymap);
    let keys = Scope::ALL.iter().map(|&scope| {
        let entries = keymap
            .bindings(scope)
            .map(|binding| (binding.label(), binding.help));
        (keymap.title(scope), entries.collect::<Vec<_>>())
    });
    let commands = slash::COMMANDS
        .iter()
        .map(|slash| (format!("/{} {}", slash.name, slash.argument), slash.help));
    let mut lines = Vec::new();
    for (title, entries) in keys.chain([("Commands".to_owned(), commands.collect())]) {
        lines.push(Styled::of(&title, theme.heading));
        lines.extend(
            entries
                .iter()
                .map(|(key, help)| entry(key, KEY_CELLS, help, theme)),
        );
        lines.push(Styled::default());
    }
    lines.pop();
    in_columns(&lines, HELP_COLUMN, width)
}

pub fn leader_menu(app: &App, mut area: Rect, cells: &mut Buffer) {
    let theme = &app.theme;
    let entries = app
        .keymap
        .bindings(Scope::Leader)
        .map(|binding| entry(&binding.label(), 4, binding.help, theme));
    let rows = in_columns(
        &entries.collect::<Vec<_>>(),
        MENU_COLUMN,
        area.width.saturating_sub(BOX_COLUMNS).into(),
    );
    let labels = Labels {
        top_left: Styled::of(
            &app.keymap.key(Scope::Anywhere, Action::Leader),
            theme.accent,
        ),
        ..Labels::default()
    };
    let inner = paint::boxed(
        &labels,
        theme.accent,
        cut_bottom(&mut area, height_of(rows.len() + 2)),
        cells,
    );
    paint::rows(&rows, inner, cells);
}

fn entry(key: &str, key_cells: usize, help: &str, theme: &Theme) -> Styled {
    Styled::of(&format!("{key:key_cells$}"), theme.accent).and(help, Style::new())
}

/// Down, then across. A column that would start in a section starts with the next.
fn in_columns(lines: &[Styled], column_width: usize, width: usize) -> Vec<Row> {
    let count = (width / column_width).max(1);
    let least = lines.len().div_ceil(count);
    let section_end = lines.iter().skip(least).position(Styled::is_empty);
    let height = least + section_end.map_or(0, |rest| rest + 1);
    let mut rows = vec![Row::default(); height];
    for column in lines.chunks(height.max(1)) {
        for (row, line) in rows.iter_mut().zip(column) {
            row.spans
                .extend(fit(line, &Styled::default(), width / count).spans);
        }
    }
    rows
}
