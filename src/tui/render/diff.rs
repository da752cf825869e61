//! An edit as numbered lines with their signs.

use ratatui::text::Span;

use super::{Breaks, Row, Styled, indent};
use crate::model::FileEdit;
use crate::model::text::reveal;
use crate::tui::theme::Theme;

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

/// Lazily, so that a preview of a huge edit is cheap.
pub(super) fn rows<'a>(
    edit: &'a FileEdit,
    width: usize,
    theme: &'a Theme,
) -> impl Iterator<Item = Row> + 'a {
    let last_hunk = edit.patch.lines().rev().find(|line| line.starts_with("@@"));
    let digits = last_hunk.and_then(first_lines).map(|(old, new)| {
        let bound = old.max(new).saturating_add(edit.patch.lines().count());
        bound.to_string().len() + 1
    });
    let mut numbers: Option<(usize, usize)> = None;
    let lines = edit.patch.split_terminator('\n').enumerate();
    lines.flat_map(move |(index, line)| {
        if line.starts_with("@@") {
            numbers = first_lines(line);
            let gap = format!("{:1$}⋮", "", digits.unwrap_or(0));
            return Vec::from_iter((index > 0).then(|| Span::styled(gap, theme.muted).into()));
        }
        let (sign, style, steps) = match line.as_bytes().first() {
            Some(b'+') => ('+', theme.added, (0, 1)),
            Some(b'-') => ('−', theme.removed, (1, 0)),
            Some(b'\\') => return Vec::new(),
            _ => (' ', theme.muted, (1, 1)),
        };
        let number = numbers.map(|(old, new)| format!("{} ", if steps.1 == 0 { old } else { new }));
        numbers =
            numbers.map(|(old, new)| (old.saturating_add(steps.0), new.saturating_add(steps.1)));
        let margin = format!(
            "{:>1$}{sign} ",
            number.unwrap_or_default(),
            digits.unwrap_or(0)
        );
        let margin = Span::styled(margin, style);
        // The `\r` of a CRLF file is no news; one anywhere else is.
        let content = line.strip_prefix(['+', '-', ' ']).unwrap_or(line);
        let text = Styled::of(
            &reveal(content.strip_suffix('\r').unwrap_or(content)),
            style,
        );
        indent(
            text.wrap(width.saturating_sub(margin.width()), Breaks::Anywhere),
            margin,
        )
        .collect()
    })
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
