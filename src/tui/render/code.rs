//! Code blocks. They are drawn plain at once, and in colour when that is known.

use ratatui::style::Style;

use super::highlight::{Job, Token};
use super::{Breaks, Palette, Row, Styled, band, gutter};
use crate::tui::theme::Theme;

const MARGIN: &str = "  ";

pub(super) fn rows(info: &str, source: &str, width: usize, palette: &mut Palette) -> Vec<Row> {
    let theme = palette.theme;
    let language = info.split([' ', ',', '{', ':']).next().unwrap_or_default();
    // A line that is still arriving would change colour with every word.
    let whole_lines = &source[..source.rfind('\n').map_or(0, |end| end + 1)];
    let known = match language {
        "" => Vec::new(),
        _ => palette.highlights.lookup(&Job {
            language,
            source: whole_lines,
        }),
    };
    let mut known = known.into_iter();
    let mut rows = Vec::new();
    for line in source.lines() {
        let (mut styled, mut start) = (Styled::default(), 0);
        for &(end, token) in known.next().unwrap_or_default() {
            styled.push(
                line.get(start..end).unwrap_or_default(),
                style_of(token, theme),
            );
            start = end;
        }
        styled.push(line.get(start..).unwrap_or_default(), Style::new());
        rows.extend(styled.wrap(width.saturating_sub(MARGIN.len() + 1), Breaks::Anywhere));
    }

    let tinted = |mut row: Row| {
        row.spans.insert(0, gutter(MARGIN, Style::new()));
        band(row, theme.code_block, width)
    };
    rows.into_iter().map(tinted).collect()
}

pub(super) fn style_of(token: Token, theme: &Theme) -> Style {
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
