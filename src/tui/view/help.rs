//! The help screen and the leader's menu, both made from the table of actions.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Style;

use super::paint::{self, BOX_COLUMNS, Labels};
use crate::tui::app::{App, slash};
use crate::tui::keymap::{Action, KeyScope};
use crate::tui::render::{Row, Styled, fit, width_of};
use crate::tui::theme::Theme;

const GAP: usize = 2;

/// What is not a key of its own.
const TYPED: [(&str, &str); 6] = [
    ("/", "A command"),
    ("@", "A file or an image"),
    ("!", "A shell command of your own"),
    ("\\ enter", "New line"),
    ("click", "Open a task or a call"),
    ("drag", "Copy"),
];

/// The keys of the pane that help was asked from come first.
pub fn rows(app: &App, width: usize) -> Vec<Row> {
    let (theme, keymap) = (&app.theme, &app.keymap);
    let here: Vec<_> = app
        .review()
        .into_iter()
        .flat_map(|review| review.keys().and_below())
        .collect();
    let scopes = here
        .iter()
        .chain(KeyScope::ALL.iter().filter(|scope| !here.contains(scope)));
    let section = |&scope: &KeyScope| {
        let entries = keymap
            .bindings(scope)
            .map(|binding| (binding.label(), binding.help));
        (keymap.title(scope), entries.collect::<Vec<_>>())
    };
    let mut sections: Vec<_> = scopes.map(section).collect();
    let commands = slash::COMMANDS
        .iter()
        .map(|slash| (format!("/{} {}", slash.name, slash.argument), slash.help));
    sections.insert(
        here.len(),
        (
            "Besides keys".to_owned(),
            TYPED.map(|(key, help)| (key.to_owned(), help)).into(),
        ),
    );
    sections.push(("Commands".to_owned(), commands.collect()));

    let mut rows = Vec::new();
    for (title, entries) in sections {
        let lines = lines(&entries, theme);
        let widest = column_width(&lines);
        // One grid for all, so that columns line up from section to section.
        let columns = [4, 2].into_iter().find(|columns| widest <= width / columns);
        rows.push(Styled::of(&title, theme.heading).cut(width));
        rows.extend(in_columns(&lines, columns.unwrap_or(1), width));
        rows.push(Row::default());
    }
    rows.pop();
    rows
}

pub fn leader_menu(app: &App, area: Rect, cells: &mut Buffer) {
    let theme = &app.theme;
    let entries = app
        .keymap
        .bindings(KeyScope::Leader)
        .map(|binding| (binding.label(), binding.help));
    let width = usize::from(area.width.saturating_sub(BOX_COLUMNS));
    let lines = lines(&entries.collect::<Vec<_>>(), theme);
    let rows = in_columns(&lines, (width / column_width(&lines)).clamp(1, 4), width);
    let labels = Labels {
        top_left: Styled::of(
            &app.keymap.key(KeyScope::Anywhere, Action::Leader),
            theme.accent,
        ),
        ..Labels::default()
    };
    let inner = paint::popup(&labels, rows.len(), theme, area, cells);
    paint::rows(&rows, inner, cells);
}

/// An action that has no key is left to the palette.
fn lines(entries: &[(String, &str)], theme: &Theme) -> Vec<Styled> {
    let key_cells = entries
        .iter()
        .map(|(key, _)| width_of(key))
        .max()
        .unwrap_or(0);
    let line = |(key, help): &(String, &str)| {
        Styled::of(&format!("{key:key_cells$}  "), theme.accent).and(help, Style::new())
    };
    entries
        .iter()
        .filter(|(key, _)| !key.is_empty())
        .map(line)
        .collect()
}

fn column_width(lines: &[Styled]) -> usize {
    lines.iter().map(Styled::width).max().unwrap_or(0) + GAP
}

/// Down, then across.
fn in_columns(lines: &[Styled], count: usize, width: usize) -> Vec<Row> {
    let height = lines.len().div_ceil(count);
    let mut rows = vec![Row::default(); height];
    for column in lines.chunks(height.max(1)) {
        for (row, line) in rows.iter_mut().zip(column) {
            row.spans
                .extend(fit(line, &Styled::default(), (width / count).saturating_sub(1)).spans);
            row.spans.push(" ".into());
        }
    }
    rows
}
