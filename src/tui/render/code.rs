//! Code blocks. They are drawn plain at once, and in colour when that is known.

use std::borrow::Cow;
use std::ops::Range;
use std::path::Path;

use ratatui::style::Style;

use super::highlight::{Job, Token};
use super::{Breaks, Context, Row, Styled, band, gutter};

use crate::tui::theme::Theme;

const MARGIN: &str = "  ";

pub(super) fn rows(info: &str, source: &str, width: usize, context: &mut Context) -> Vec<Row> {
    let theme = context.theme;
    let language = info.split([' ', ',', '{', ':']).next().unwrap_or_default();
    // A line that is still arriving would change colour with every word.
    let whole_lines = &source[..source.rfind('\n').map_or(0, |end| end + 1)];
    let known = match language {
        "" => Vec::new(),
        _ => context.highlights.lookup(&Job {
            language,
            source: whole_lines,
        }),
    };
    let mut known = known.into_iter();
    let mut rows = Vec::new();
    for line in source.lines() {
        let colours = colours(known.next().unwrap_or_default(), theme);
        let styled = layered(line, Style::new(), &[&colours], |text| text.into());
        rows.extend(styled.wrap(width.saturating_sub(MARGIN.len() + 1), Breaks::Anywhere));
    }

    let tinted = |mut row: Row| {
        row.spans.insert(0, gutter(MARGIN, Style::new()));
        band(row, theme.code_block, width)
    };
    rows.into_iter().map(tinted).collect()
}

/// Styles for stretches of a line, in order and apart.
pub(super) type Layer = [(Range<usize>, Style)];

pub(super) fn language_of(path: &Path) -> Cow<'_, str> {
    path.extension()
        .or(path.file_name())
        .unwrap_or_default()
        .to_string_lossy()
}

pub(super) fn colours(runs: &[(usize, Token)], theme: &Theme) -> Vec<(Range<usize>, Style)> {
    let starts = std::iter::once(0).chain(runs.iter().map(|(end, _)| *end));
    let coloured = |(start, &(end, token))| (start..end, style_of(token, theme));
    starts.zip(runs).map(coloured).collect()
}

/// `text` on `ground`, under each layer in turn. `show` says how each stretch is spelt.
pub(super) fn layered(
    text: &str,
    ground: Style,
    layers: &[&Layer],
    show: fn(&str) -> Cow<'_, str>,
) -> Styled {
    let (mut styled, mut start) = (Styled::default(), 0);
    while start < text.len() {
        let (mut style, mut end) = (ground, text.len());
        for layer in layers {
            match layer.get(layer.partition_point(|(range, _)| range.end <= start)) {
                Some((range, _)) if range.start > start => end = end.min(range.start),
                Some((range, own)) => (style, end) = (style.patch(*own), end.min(range.end)),
                None => {}
            }
        }
        styled.push(&show(text.get(start..end).unwrap_or_default()), style);
        start = end;
    }
    styled
}

fn style_of(token: Token, theme: &Theme) -> Style {
    match token {
        Token::Plain => Style::new(),
        Token::Comment => theme.syntax.comment,
        Token::String => theme.syntax.string,
        Token::Constant => theme.syntax.constant,
        Token::Keyword => theme.syntax.keyword,
        Token::Function => theme.syntax.function,
        Token::Type => theme.syntax.r#type,
        Token::Inserted => theme.added,
        Token::Deleted => theme.removed,
    }
}
