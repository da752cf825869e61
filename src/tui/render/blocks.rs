//! Splits a Markdown text into parts that can be laid out on their own.
//!
//! No part is longer than [`PART_BYTES`], so a frame costs what is in view however long a
//! paragraph, list, table or code block grows. As the text grows, only its end is parsed again.

use std::ops::Range;

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag, TagEnd};

use super::markdown::{OPTIONS, follows_blank_line};
use super::table::Measure;

const PART_BYTES: usize = 8 * 1024;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Part {
    pub range: Range<usize>,
    /// The lines that open the code block or the table that it begins in the middle of.
    pub(super) opening: Range<usize>,
    /// It goes on from the part before, with no gap.
    pub continues: bool,
    /// The widest cell in each column of its table.
    own_columns: Vec<usize>,
    /// The same across all the parts of a table that has several.
    pub(super) columns: Vec<usize>,
}

impl Part {
    /// It can be parsed as a text of its own.
    pub(super) fn source(&self, text: &str) -> String {
        [&text[self.opening.clone()], &text[self.range.clone()]].concat()
    }
}

#[derive(Default)]
pub(super) struct Blocks {
    parts: Vec<Part>,
    parsed_bytes: usize,
    /// How many of the parts no further text can change.
    settled: usize,
    /// How the part after those begins.
    open: Part,
}

impl Blocks {
    /// Of what follows `start`, where a block must begin.
    pub fn from(start: usize) -> Self {
        let mut blocks = Self::default();
        blocks.open.range = start..start;
        blocks
    }

    /// `text` must begin with what it held the last time.
    pub fn parts(&mut self, text: &str) -> &[Part] {
        if text.len() != self.parsed_bytes {
            self.parsed_bytes = text.len();
            self.parts.truncate(self.settled);
            let first_new = self.settled;
            while self.split_window(text) {}
            self.align_tables(first_new);
        }
        &self.parts
    }

    /// Adds the parts that begin in the next [`PART_BYTES`]. Returns whether there is more.
    fn split_window(&mut self, text: &str) -> bool {
        let mut window = self.open.clone();
        window.range.end = window_end(text, window.range.start);
        let is_last = window.range.end == text.len();
        let Scan { mut parts, resume } = Scan::of(text, window);
        let count = parts.len();
        if is_last {
            // The last may yet turn out to belong to the one before: `2` becomes `2.`.
            if let Some(first_open) = count.checked_sub(2) {
                self.settled += first_open;
                self.open = beginning(&parts[first_open]);
            }
            let is_drawn = |part: &Part| !text[part.range.clone()].trim().is_empty();
            self.parts.extend(parts.into_iter().filter(is_drawn));
            return false;
        }
        self.open = match parts.pop_if(|_| count > 1) {
            Some(unfinished) => beginning(&unfinished),
            None => {
                parts[0].range.end = resume.range.start;
                resume
            }
        };
        self.parts.extend(parts);
        self.settled = self.parts.len();
        true
    }

    fn align_tables(&mut self, first_new: usize) {
        let goes_on = |part: &Part| !part.opening.is_empty() && !part.own_columns.is_empty();
        let start = self
            .parts
            .iter()
            .take(first_new)
            .rposition(|part| !goes_on(part));
        for table in self.parts[start.unwrap_or(0)..].chunk_by_mut(|_, next| goes_on(next)) {
            let widest = |column| {
                let widths = table.iter().filter_map(|part| part.own_columns.get(column));
                widths.copied().max().unwrap_or(0)
            };
            let columns: Vec<_> = match &*table {
                [first, _, ..] => (0..first.own_columns.len()).map(widest).collect(),
                _ => Vec::new(),
            };
            for part in table {
                part.columns.clone_from(&columns);
            }
        }
    }
}

fn beginning(part: &Part) -> Part {
    Part {
        range: part.range.start..part.range.start,
        opening: part.opening.clone(),
        continues: part.continues,
        ..Part::default()
    }
}

/// After a line if one ends in reach, else after a word, else anywhere.
fn window_end(text: &str, start: usize) -> usize {
    if text.len() - start <= PART_BYTES {
        return text.len();
    }
    let window = &text[start..text.floor_char_boundary(start + PART_BYTES)];
    let last_break = window.rfind('\n').or_else(|| window.rfind(' '));
    start + last_break.map_or(window.len(), |index| index + 1)
}

/// What one parse of a window finds.
struct Scan {
    /// Its top-level blocks: at least one, with no gaps between them.
    parts: Vec<Part>,
    /// Where and how to go on if the window ends in the middle of a block.
    resume: Part,
}

impl Scan {
    fn of(text: &str, window: Part) -> Self {
        let (source, Range { start, end }) = (window.source(text), window.range.clone());
        let opening = window.opening.clone();
        let line_of = |offset: usize| {
            let line = source[..offset].rfind('\n').map_or(0, |end| end + 1);
            match line.checked_sub(opening.len()) {
                Some(inside) => start + inside,
                None => opening.start + line,
            }
        };
        let lines = |from: usize, count: usize| {
            let reach = window_end(text, from).min(end);
            let lines = text[from..reach].split_inclusive('\n').take(count);
            from..from + lines.map(str::len).sum::<usize>()
        };
        let at = |start: usize| Part {
            range: start..end,
            ..Part::default()
        };
        let mut resume = Part {
            continues: !follows_blank_line(&source, source.len()),
            ..at(end)
        };
        let mut parts = vec![window];
        let (mut depth, mut last_end, mut measure) = (0, 0_usize, Measure::default());
        for (event, range) in Parser::new_ext(&source, OPTIONS).into_offset_iter() {
            if depth == 0 {
                // Link definitions make no events, and get a part of their own.
                let after_last = start + last_end.saturating_sub(opening.len());
                let line = line_of(range.start);
                if last_end > 0 && line > parts[parts.len() - 1].range.start {
                    let between = text.get(after_last..line).unwrap_or_default();
                    parts.extend((!between.trim().is_empty()).then(|| at(after_last)));
                    parts.push(at(line));
                }
                last_end = range.end;
            }
            let reaches_end = range.end == source.len();
            let mut reopen = |count| {
                resume = Part {
                    opening: lines(line_of(range.start), count),
                    continues: true,
                    ..at(end)
                }
            };
            match &event {
                Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(_))) if reaches_end => reopen(1),
                Event::Start(Tag::Table(_)) if reaches_end => reopen(2),
                Event::Start(Tag::Item) if depth == 1 && line_of(range.start) > start => {
                    resume = at(line_of(range.start));
                    resume.continues = !follows_blank_line(&source, range.start);
                }
                _ => {}
            }
            measure.on_event(&event);
            match event {
                Event::Start(_) => depth += 1,
                Event::End(tag) => {
                    depth -= 1;
                    if let (TagEnd::Table, 0, Some(part)) = (tag, depth, parts.last_mut()) {
                        part.own_columns = measure.take();
                    }
                }
                _ => {}
            }
        }
        let after_last = start + last_end.saturating_sub(opening.len());
        if last_end > 0 && after_last > start && !text[after_last..end].trim().is_empty() {
            parts.push(at(after_last));
        }
        for index in 1..parts.len() {
            parts[index - 1].range.end = parts[index].range.start;
        }
        Self { parts, resume }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const PIECES: &[&str] = &[
        "words é\n",
        "word ",
        "\n",
        "\n",
        "# head\n",
        "- item\n",
        "1. item\n",
        "  more\n",
        "> quote\n",
        "```rust\n",
        "```\n",
        "| a | b |\n",
        "|---|---|\n",
        "---\n",
        "    code\n",
    ];

    const AWKWARD: &[&str] = &[
        "```",
        "\r",
        ">",
        "é",
        "[a]: b\n",
        "> ```\n",
        "- ```\n",
        "     ```\n",
        "<div>\n",
    ];

    fn streamed_and_whole(text: &str, step: usize) -> [Vec<Part>; 2] {
        let mut streamed = Blocks::default();
        for (end, _) in text.char_indices().step_by(step) {
            streamed.parts(&text[..end]);
        }
        [streamed, Blocks::default()].map(|mut blocks| blocks.parts(text).to_vec())
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn streaming_gives_the_parts_that_the_whole_text_has(
            pieces in prop::collection::vec(prop::sample::select(PIECES), 0..24),
        ) {
            let text = pieces.concat();
            let [streamed, whole] = streamed_and_whole(&text, 1);
            prop_assert_eq!(streamed, whole, "{}", text);
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 24, ..crate::seeded() })]
        #[test]
        fn long_blocks_are_cut_into_short_parts_that_leave_nothing_out(
            runs in prop::collection::vec(
                (prop::sample::select([PIECES, AWKWARD].concat()), prop_oneof![3 => Just(1), 1 => 1..4_000_usize]),
                1..12,
            ),
        ) {
            let text: String = runs.iter().map(|(piece, count)| piece.repeat(*count)).collect();
            for parts in streamed_and_whole(&text, 3_001) {
                prop_assert!(parts.iter().all(|part| part.source(&text).len() <= 2 * PART_BYTES));
                let joined: String = parts.iter().map(|part| &text[part.range.clone()]).collect();
                prop_assert_eq!(joined.trim_end(), text.trim_end());
            }
        }
    }

    #[test]
    fn more_text_leaves_all_but_the_end_settled() {
        for (opening, line) in [
            ("```rust\n", "let x = 1;\n"),
            ("| a | b |\n|---|---|\n", "| one | two |\n"),
            ("", "- item\n"),
            ("", "> quoted\n"),
            ("", "word "),
            ("", "x"),
        ] {
            let text = format!("{opening}{}", line.repeat(20_000));
            let mut blocks = Blocks::default();
            let parts = blocks.parts(&text).to_vec();
            assert!(text.len() - blocks.open.range.start <= PART_BYTES, "{line}");
            for part in &parts[1..] {
                assert!(
                    part.continues && text[part.opening.clone()] == *opening,
                    "{line}"
                );
            }
        }
    }
}
