//! An edit as numbered lines with their signs.

use std::ops::Range;

use ratatui::style::Style;

use super::highlight::Job;
use super::{Breaks, Context, Row, Styled, band, code, gutter, indent};
use crate::model::text::reveal;
use crate::model::{FileEdit, Side};
use crate::tui::sheet::words;
use crate::tui::theme::Theme;

/// Further down, an edit has neither colours nor marked words.
const LINES_ADORNED: usize = 200;

pub(super) fn counts(edits: &[FileEdit], theme: &Theme) -> Styled {
    let sum = |(added, removed), (more, fewer)| (added + more, removed + fewer);
    let (added, removed) = edits.iter().map(FileEdit::counts).fold((0, 0), sum);
    counted(added, removed, theme)
}

/// Such as ` +2 −1`.
pub fn counted(added: usize, removed: usize, theme: &Theme) -> Styled {
    let mut counts = Styled::default();
    for (count, sign, style) in [(added, '+', theme.added), (removed, '−', theme.removed)] {
        if count > 0 {
            counts.push(&format!(" {sign}{count}"), style);
        }
    }
    counts
}

/// For a line that only `side` has: its sign, and the styles of that, the line and its changed words.
pub(super) fn looks(side: Option<Side>, theme: &Theme) -> (char, Style, Style, Style) {
    match side {
        None => (' ', theme.muted, Style::new(), Style::new()),
        Some(Side::Old) => ('−', theme.removed, theme.removed_line, theme.removed_word),
        Some(Side::New) => ('+', theme.added, theme.added_line, theme.added_word),
    }
}

/// At most `limit`, so that a preview of a huge edit is cheap.
pub fn rows(edit: &FileEdit, width: usize, limit: usize, context: &mut Context) -> Vec<Row> {
    let theme = context.theme;
    let lines: Vec<_> = parse(&edit.patch).take(limit).collect();
    let highest = lines.iter().filter_map(|line| line.number).max();
    let digits = highest.map_or(0, |number| number.to_string().len() + 1);
    let adorned = &lines[..lines.len().min(LINES_ADORNED)];
    let [mut old, mut new] =
        [Side::Old, Side::New].map(|side| colours(edit, adorned, side, context).into_iter());
    let mut rows = Vec::new();
    for (index, line) in lines.iter().enumerate() {
        if line.begins_hunk && index > 0 {
            rows.push(gutter(format!("{:digits$}⋮", ""), theme.muted).into());
        }
        let colours = match line.side {
            Some(Side::Old) => old.next(),
            Some(Side::New) => new.next(),
            None => old.next().and(new.next()),
        };
        let (sign, signed, ground, emphasis) = looks(line.side, theme);
        let changed = changed_words(adorned, index).into_iter();
        let changed: Vec<_> = changed.map(|range| (range, emphasis)).collect();
        let layers = [colours.as_deref().unwrap_or_default(), &changed];
        let text = code::layered(line.text, Style::new(), &layers, reveal);
        let number = line.number.map(|number| format!("{number} "));
        let margin = gutter(
            format!("{:>digits$}{sign} ", number.unwrap_or_default()),
            signed,
        );
        let wrapped = text.wrap(width.saturating_sub(margin.width()), Breaks::Anywhere);
        let room = limit.saturating_sub(rows.len());
        rows.extend(
            indent(wrapped, margin)
                .take(room)
                .map(|row| band(row, ground, width)),
        );
    }
    rows.truncate(limit);
    rows
}

struct Line<'a> {
    text: &'a str,
    /// `None` if both have it.
    side: Option<Side>,
    number: Option<usize>,
    begins_hunk: bool,
}

fn parse(patch: &str) -> impl Iterator<Item = Line<'_>> {
    let (mut numbers, mut begins_hunk) = (None, false);
    patch.split_terminator('\n').filter_map(move |line| {
        let (side, steps) = match line.as_bytes() {
            [b'@', b'@', ..] => {
                (numbers, begins_hunk) = (first_lines(line), true);
                return None;
            }
            [b'\\', ..] => return None,
            [b'+', ..] => (Some(Side::New), (0, 1)),
            [b'-', ..] => (Some(Side::Old), (1, 0)),
            _ => (None, (1, 1)),
        };
        let number = numbers.map(|(old, new)| if steps.1 == 0 { old } else { new });
        numbers =
            numbers.map(|(old, new)| (old.saturating_add(steps.0), new.saturating_add(steps.1)));
        // The `\r` of a CRLF file is no news; one anywhere else is.
        let text = line.strip_prefix(['+', '-', ' ']).unwrap_or(line);
        Some(Line {
            text: text.strip_suffix('\r').unwrap_or(text),
            side,
            number,
            begins_hunk: std::mem::take(&mut begins_hunk),
        })
    })
}

/// Of each of the lines that `side` has, as far as they are known yet.
fn colours(
    edit: &FileEdit,
    lines: &[Line],
    side: Side,
    context: &mut Context,
) -> Vec<Vec<(Range<usize>, Style)>> {
    let own = lines
        .iter()
        .filter(|line| line.side.is_none_or(|only| only == side));
    let known = context.highlights.lookup(&Job {
        language: &*code::language_of(&edit.path),
        source: &own.flat_map(|line| [line.text, "\n"]).collect::<String>(),
    });
    known
        .into_iter()
        .map(|runs| code::colours(runs, context.theme))
        .collect()
}

/// Against the likeliest of the lines that it replaces, or that replace it.
fn changed_words(lines: &[Line], index: usize) -> Vec<Range<usize>> {
    let Some(line) = lines.get(index).filter(|line| line.side.is_some()) else {
        return Vec::new();
    };
    let is_changed = |(_, other): &(usize, &Line)| other.side.is_some();
    let above = lines
        .iter()
        .enumerate()
        .take(index)
        .rev()
        .take_while(is_changed);
    let below = lines.iter().enumerate().skip(index).take_while(is_changed);
    let others = above
        .chain(below)
        .filter(|(_, other)| other.side != line.side);
    words::partner(line.text, others.map(|(index, other)| (index, other.text)))
        .map(|partner| words::changed(line.text, lines[partner].text))
        .unwrap_or_default()
}

/// The old and new line numbers at which a hunk begins.
fn first_lines(header: &str) -> Option<(usize, usize)> {
    let mut ranges = header.split(' ').skip(1);
    let mut start = |sign| {
        ranges
            .next()?
            .strip_prefix(sign)?
            .split(',')
            .next()?
            .parse()
            .ok()
    };
    Some((start('-')?, start('+')?))
}
