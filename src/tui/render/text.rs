//! Styled text that is safe to draw, measured in cells and cut only between graphemes.

use std::ops::Range;

use jiff::SignedDuration;
use ratatui::buffer::CellWidth;
use ratatui::style::{Modifier, Style};
use ratatui::text::{Line, Span};
use unicode_segmentation::UnicodeSegmentation;

use super::{Row, mark};
use crate::model::text::clean;

const TAB: &str = "    ";

#[derive(Clone, Copy, PartialEq)]
pub enum Breaks {
    /// At spaces, which are dropped there.
    Words,
    /// At the edge, keeping every character.
    Anywhere,
}

/// All text on its way to the screen is put in one of these, which cleans it.
#[derive(Clone, Debug, Default)]
pub struct Styled {
    text: String,
    /// Where each run of one style ends.
    runs: Vec<(usize, Style)>,
}

impl Styled {
    pub fn of(text: &str, style: Style) -> Self {
        Self::default().and(text, style)
    }

    pub fn and(mut self, text: &str, style: Style) -> Self {
        self.push(text, style);
        self
    }

    pub fn push(&mut self, text: &str, style: Style) {
        match clean(text) {
            text if text.contains('\t') => self.text.push_str(&text.replace('\t', TAB)),
            text => self.text.push_str(&text),
        }
        self.runs.pop_if(|(_, last)| *last == style);
        self.runs.push((self.text.len(), style));
    }

    pub fn append(&mut self, other: Self) {
        let offset = self.text.len();
        self.text.push_str(&other.text);
        let runs = other.runs.into_iter();
        self.runs
            .extend(runs.map(|(end, style)| (offset + end, style)));
    }

    pub fn is_empty(&self) -> bool {
        self.text.is_empty()
    }

    pub fn width(&self) -> usize {
        self.text.split('\n').map(width_of).max().unwrap_or(0)
    }

    /// Lazily, so that a preview costs only the rows it takes. Empty text is one empty row.
    pub fn wrap(&self, width: usize, breaks: Breaks) -> impl Iterator<Item = Row> {
        let (mut start, mut mark) = (Some(0), Modifier::empty());
        std::iter::from_fn(move || {
            let from = start?;
            let (length, next) = first_row(&self.text[from..], width, breaks);
            start = next.map(|next| from + next);
            let mut row = self.slice(from..from + length);
            if let Some(first) = row.spans.first_mut() {
                first.style.add_modifier |= mark;
            }
            mark = match &self.text[from + length..start.unwrap_or(from + length)] {
                "" => mark::WRAPPED_IN_WORD,
                dropped if dropped.ends_with(' ') => mark::WRAPPED_AT_SPACE,
                _ => Modifier::empty(),
            };
            Some(row)
        })
    }

    /// One row, ending in `…` if there was more.
    pub fn cut(&self, width: usize) -> Row {
        if let (length, None) = first_row(&self.text, width, Breaks::Anywhere)
            && width_of(&self.text) <= width
        {
            return self.slice(0..length);
        }
        let (length, _) = first_row(&self.text, width.saturating_sub(1), Breaks::Anywhere);
        let fits = width_of(&self.text[..length]) < width;
        let mut row = self.slice(0..if fits { length } else { 0 });
        let style = row.spans.last().map(|span| span.style).unwrap_or_default();
        row.spans
            .extend((width > 0).then(|| Span::styled("…", style)));
        row
    }

    fn slice(&self, range: Range<usize>) -> Row {
        let first = self.runs.partition_point(|&(end, _)| end <= range.start);
        let mut spans = Vec::new();
        let mut start = range.start;
        for &(end, style) in &self.runs[first..] {
            if start >= range.end {
                break;
            }
            let end = end.min(range.end);
            spans.push(Span::styled(self.text[start..end].to_owned(), style));
            start = end;
        }
        Line::from(spans)
    }
}

/// The length of the first row, and where the next begins. A row holds at least one grapheme.
fn first_row(text: &str, width: usize, breaks: Breaks) -> (usize, Option<usize>) {
    let (mut offset, mut used) = (0, 0);
    let mut last_break = None;
    while let Some((grapheme, cells)) = first_grapheme(&text[offset..]) {
        if grapheme == "\n" {
            return (offset, Some(offset + 1));
        }
        // Scripts with wide glyphs have no spaces, and break between any two.
        if breaks == Breaks::Words && offset > 0 && (grapheme == " " || cells > 1) {
            last_break = Some(offset);
        }
        used += cells;
        if used > width && offset > 0 {
            let Some(end) = last_break else {
                return (offset, Some(offset));
            };
            let rest = text[end..].trim_start_matches(' ');
            let next = text.len() - rest.strip_prefix('\n').unwrap_or(rest).len();
            return (end, (!rest.is_empty()).then_some(next));
        }
        offset += grapheme.len();
    }
    (offset, None)
}

fn first_grapheme(text: &str) -> Option<(&str, usize)> {
    match text.as_bytes() {
        [first, rest @ ..] if first.is_ascii() && rest.first().is_none_or(u8::is_ascii) => {
            Some((&text[..1], 1))
        }
        _ => {
            let grapheme = text.graphemes(true).next()?;
            let is_drawn = !grapheme.contains(char::is_control);
            Some((
                grapheme,
                if is_drawn {
                    grapheme.cell_width().into()
                } else {
                    0
                },
            ))
        }
    }
}

pub fn width_of(mut text: &str) -> usize {
    let mut width = 0;
    while let Some((grapheme, cells)) = first_grapheme(text) {
        width += cells;
        text = &text[grapheme.len()..];
    }
    width
}

/// `left` and `right` at the two ends of a row. `left` gives way first.
pub fn fit(left: &Styled, right: &Styled, width: usize) -> Row {
    let right = right.cut(width);
    let gap = usize::from(right.width() > 0);
    let mut row = left.cut(width.saturating_sub(right.width() + gap));
    let padding = width.saturating_sub(row.width() + right.width());
    row.spans.push(" ".repeat(padding).into());
    row.spans.extend(right.spans);
    row
}

/// The same, joined by a rule, as the heading of what is below it.
pub fn ruled(left: &Styled, right: &Styled, width: usize, rule: Style) -> Row {
    let mut line = left.clone();
    let length =
        width.saturating_sub(left.width() + right.width() + 1 + usize::from(!right.is_empty()));
    if length > 1 {
        line.push(&format!(" {}", "─".repeat(length)), rule);
    }
    fit(&line, right, width)
}

/// Puts `marker` before the first row, and as much space before the others.
pub fn indent(
    rows: impl IntoIterator<Item = Row>,
    marker: Span<'static>,
) -> impl Iterator<Item = Row> {
    let blank = gutter(" ".repeat(marker.width()), Style::new());
    let markers = std::iter::once(marker).chain(std::iter::repeat(blank));
    rows.into_iter().zip(markers).map(|(mut row, marker)| {
        row.spans.insert(0, marker);
        row
    })
}

pub fn gutter(text: impl Into<String>, style: Style) -> Span<'static> {
    Span::styled(text.into(), style.add_modifier(mark::GUTTER))
}

/// Lays `row` on `tint`, out to `width`.
pub fn band(mut row: Row, tint: Style, width: usize) -> Row {
    let used: usize = row.spans.iter().map(|span| width_of(&span.content)).sum();
    row.spans
        .push(gutter(" ".repeat(width.saturating_sub(used)), Style::new()));
    for span in &mut row.spans {
        span.style = tint.patch(span.style);
    }
    row
}

/// A task's name in at most `cells`. Its last word stays, as that tells forks and racers apart.
pub fn short_name(name: &str, cells: usize) -> String {
    let last = name.rsplit_once('-').map(|(_, last)| last);
    let kept = last.filter(|last| width_of(name) > cells && width_of(last) <= cells / 2);
    let kept = kept.unwrap_or_default();
    let start = Styled::of(name, Style::new()).cut(cells - width_of(kept));
    format!("{start}{kept}")
}

/// A path in at most `cells`, without as many of its first directories as that takes.
pub fn short_path(path: &str, cells: usize) -> Option<String> {
    let ends = path.match_indices('/');
    std::iter::once(path.to_owned())
        .chain(ends.map(|(slash, _)| format!("…{}", &path[slash..])))
        .find(|path| width_of(path) <= cells)
}

pub fn duration(span: SignedDuration) -> String {
    match span.as_secs().max(0) {
        seconds @ ..60 => format!("{seconds}s"),
        seconds @ ..3600 => format!("{}m", seconds / 60),
        seconds @ ..86_400 => format!("{}h", seconds / 3600),
        seconds => format!("{}d", seconds / 86_400),
    }
}

pub fn tokens(count: i64) -> String {
    match count {
        ..1_000 => count.to_string(),
        1_000..1_000_000 => format!("{}k", count / 1_000),
        _ => format!("{:.1}M", count as f64 / 1e6),
    }
}

pub fn plural(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn wrapped(text: &str, width: usize, breaks: Breaks) -> Vec<String> {
        let styled = Styled::of(text, Style::new());
        styled
            .wrap(width, breaks)
            .map(|row| row.to_string())
            .collect()
    }

    #[test]
    fn words_stay_whole_unless_longer_than_a_row() {
        assert_eq!(
            wrapped("one two three\n\nabcdefghij", 7, Breaks::Words),
            ["one two", "three", "", "abcdefg", "hij"]
        );
        assert_eq!(
            wrapped("a 日本語です", 7, Breaks::Words),
            ["a 日本", "語です"]
        );
    }

    #[test]
    fn names_and_paths_keep_their_ends() {
        assert_eq!(short_name("fix-login-fork", 14), "fix-login-fork");
        assert_eq!(short_name("fix-login-fork", 10), "fix-l…fork");
        assert_eq!(short_name("fix-authentication", 10), "fix-authe…");
        assert_eq!(short_path("~/src/shop", 10).unwrap(), "~/src/shop");
        assert_eq!(short_path("~/src/shop", 9).unwrap(), "…/shop");
        assert_eq!(short_path("~/src/shop", 5), None);
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn rows_fit_and_lose_nothing(text in "([a ]|日|e\u{301}|⚠️|👩‍💻){0,40}", width in 2..12_usize) {
            let rows = wrapped(&text, width, Breaks::Anywhere);
            prop_assert_eq!(rows.concat(), text.clone());
            let words = wrapped(&text, width, Breaks::Words);
            prop_assert_eq!(words.concat().replace(' ', ""), text.replace(' ', ""));
            let cut = Styled::of(&text, Style::new()).cut(width - 2).to_string();
            prop_assert!(width_of(&cut) <= width - 2);
            prop_assert!(rows.iter().chain(&words).all(|row| width_of(row) <= width));
        }
    }
}
