//! A line of a sheet as rows: coloured code with its changed words marked, or what stands between.

use std::ops::Range;

use ratatui::style::Style;
use ratatui::text::Span;

use super::code::{self, Layer};
use super::highlight::Highlights;
use super::{Breaks, Row, Styled, diff, fit, plural};
use crate::model::text::reveal;
use crate::model::{ChangedFile, FileStatus, Side};
use crate::session::Needle;
use crate::tui::sheet::{Content, File, Line, words};
use crate::tui::theme::Theme;

pub struct Writer<'a> {
    pub theme: &'a Theme,
    pub highlights: &'a mut Highlights,
    pub sought: Option<&'a Needle>,
    pub width: usize,
    pub is_split: bool,
}

impl Writer<'_> {
    /// At least one.
    pub fn rows(&mut self, file: &File, line: Line) -> Vec<Row> {
        let (theme, width) = (self.theme, self.width);
        let margin = " ".repeat(digits(file) + 3);
        let aside = |text: &str| Styled::of(&margin, theme.muted).and(text, theme.muted);
        match (line, &file.content) {
            (Line::Name, _) => vec![self.name(file)],
            (Line::Fold { length, .. }, _) => {
                vec![aside(&format!("⋮ {}", plural(length, "unchanged line"))).cut(width)]
            }
            (Line::Note, _) => aside(file.note()).wrap(width, Breaks::Words).collect(),
            (Line::Comment { index, is_outdated }, _) => {
                let comment = &file.comments[index];
                let mut text = Styled::default();
                if is_outdated {
                    let quote = comment.quote.first().map_or("", |line| line.trim());
                    text.push("outdated ", theme.attention);
                    text.push(
                        &format!(
                            "was on line {}: {}\n",
                            comment.line + 1,
                            crate::model::text::headline(quote)
                        ),
                        theme.muted,
                    );
                }
                text.push(
                    &comment
                        .author
                        .as_ref()
                        .map(|author| format!("{author}: "))
                        .unwrap_or_default(),
                    theme.strong,
                );
                text.push(comment.text.trim(), Style::new());
                let bar = Span::styled(format!("{}┃ ", &margin[2..]), theme.accent);
                let rows = text.wrap(width.saturating_sub(margin.len()), Breaks::Words);
                rows.map(|row| std::iter::once(bar.clone()).chain(row.spans).collect())
                    .collect()
            }
            (Line::End, _) | (_, None) => vec![Row::default()],
            (_, Some(content)) if self.is_split && has_two_sides(file) => {
                let half = width.saturating_sub(1) / 2;
                let [left, right] =
                    [Side::Old, Side::New].map(|side| self.code(file, content, line, side, half));
                let blank = || vec![Span::raw(" ".repeat(half))];
                let height = left.len().max(right.len());
                let [mut left, mut right] =
                    [left, right].map(|rows| rows.into_iter().map(|row| row.spans));
                let row = |_| {
                    [
                        left.next().unwrap_or_else(blank),
                        vec![Span::styled("│", theme.border)],
                        right.next().unwrap_or_default(),
                    ]
                    .concat()
                };
                (0..height).map(row).map(Row::from).collect()
            }
            (_, Some(content)) => {
                let side = if line.on(Side::New).is_some() {
                    Side::New
                } else {
                    Side::Old
                };
                self.code(file, content, line, side, width)
            }
        }
    }

    pub fn name(&self, file: &File) -> Row {
        let (theme, change) = (self.theme, file.listed.change.as_ref());
        let mut left = Styled::of(if file.is_folded { "▸ " } else { "▾ " }, theme.muted);
        if let Some(old) = change.and_then(|change| change.old_path.as_ref()) {
            left.push(&format!("{} → ", one_line(&old.text())), theme.muted);
        }
        let path = one_line(&file.listed.path.text());
        left.append(self.marked(&path, theme.strong, &[], Vec::new()));
        let status = change
            .map(|change| change.status)
            .filter(|status| ![FileStatus::Modified, FileStatus::Renamed].contains(status));
        let remarks = status
            .map(|status| format!("{status:?}").to_lowercase())
            .into_iter()
            .chain(change.and_then(ChangedFile::mode_change));
        remarks.for_each(|remark| left.push(&format!("  {remark}"), theme.muted));
        let mut right = Styled::of(if file.is_seen { "✓ seen " } else { "" }, theme.success);
        right.append(file_counts(file, theme));
        fit(&left, &right, self.width).style(theme.code_block)
    }

    /// One side of a line, padded to `width`. Nothing if it lacks that side.
    fn code(
        &mut self,
        file: &File,
        content: &Content,
        line: Line,
        side: Side,
        width: usize,
    ) -> Vec<Row> {
        let (theme, Some(number)) = (self.theme, line.on(side)) else {
            return Vec::new();
        };
        let (sign, signed, ground, emphasis) = diff::looks(line.hunk().map(|_| side), theme);
        let source = content.source(side);
        let (text, ending) = source.split(number);
        let partner = line
            .hunk()
            .and_then(|hunk| content.partner(hunk, side, number));
        let changed = partner
            .map(|(other, _)| words::changed(text, other))
            .unwrap_or_default();

        let language = code::language_of(file.listed.path.as_path());
        let colours = code::colours(source.colours(number, &language, self.highlights), theme);
        let mut styled = self.marked(
            text,
            ground,
            &colours,
            changed.into_iter().map(|range| (range, emphasis)).collect(),
        );
        match (ending, partner) {
            ("", _) if line.hunk().is_some() => {
                styled.push(" ‹no newline›", ground.patch(theme.muted))
            }
            ("\r\n", Some((_, "\n"))) => styled.push("‹CR›", ground.patch(emphasis)),
            _ => {}
        }

        let digits = digits(file);
        let room = width.saturating_sub(digits + 3);
        let row = |(index, row): (usize, Row)| {
            let number = if index == 0 {
                (number + 1).to_string()
            } else {
                String::new()
            };
            let margin = Span::styled(format!("{number:>digits$} {sign} "), ground.patch(signed));
            let padding = Span::styled(" ".repeat(room.saturating_sub(row.width())), ground);
            std::iter::once(margin)
                .chain(row.spans)
                .chain([padding])
                .collect()
        };
        styled
            .wrap(room, Breaks::Anywhere)
            .enumerate()
            .map(row)
            .collect()
    }

    /// `text` under layers of styles, with what is sought on top.
    fn marked(
        &self,
        text: &str,
        ground: Style,
        colours: &Layer,
        marks: Vec<(Range<usize>, Style)>,
    ) -> Styled {
        let hits = self
            .sought
            .into_iter()
            .flat_map(|sought| sought.find_in(text));
        let hits: Vec<_> = hits.map(|hit| (hit, self.theme.found)).collect();
        code::layered(text, ground, &[colours, &marks, &hits], reveal)
    }
}

/// A path may hold anything, a line feed too.
pub fn one_line(path: &str) -> String {
    reveal(path).replace('\n', "‹LF›")
}

pub fn file_counts(file: &File, theme: &Theme) -> Styled {
    let change = file.listed.change.as_ref();
    let (added, removed) = change.map_or((0, 0), |change| (change.additions, change.deletions));
    diff::counted(added, removed, theme)
}

/// A file that is new or gone would leave half the width empty.
fn has_two_sides(file: &File) -> bool {
    file.listed
        .change
        .as_ref()
        .is_some_and(|change| change.old.is_some() && change.new.is_some())
}

fn digits(file: &File) -> usize {
    let lines =
        |content: &Content| [Side::Old, Side::New].map(|side| content.source(side).line_count());
    let most = file.content.iter().flat_map(lines).max().unwrap_or(0);
    most.to_string().len().max(3)
}
