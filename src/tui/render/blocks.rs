//! Splits a Markdown text into parts that can be laid out on their own.
//!
//! As the text grows, only its open end is parsed again.

use std::ops::Range;

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag};

use super::markdown::OPTIONS;

/// Long code is cut into parts, so that it too costs only what is in view. Highlighting starts
/// afresh in each, which bounds its work.
const CODE_LINES: usize = 200;

#[derive(Clone, Debug, PartialEq)]
pub struct Part {
    pub range: Range<usize>,
    /// `Some` for the inside of a fenced code block.
    pub language: Option<String>,
    /// It goes on from the part before, with no gap.
    pub continues: bool,
}

#[derive(Default)]
pub struct Blocks {
    parts: Vec<Part>,
    parsed_bytes: usize,
    /// The offset and the index of the first part that more text could still change.
    open: (usize, usize),
}

impl Blocks {
    /// `text` must begin with what it held the last time.
    pub fn parts(&mut self, text: &str) -> &[Part] {
        if text.len() != self.parsed_bytes {
            self.parsed_bytes = text.len();
            self.split_open_end(text);
        }
        &self.parts
    }

    fn split_open_end(&mut self, text: &str) {
        let (base, settled) = self.open;
        self.parts.truncate(settled);
        let blocks = top_level_blocks(text, base);
        for (index, block) in blocks.iter().enumerate() {
            // The last block may yet turn out to belong to the one before: `2` becomes `2.`.
            if index + 2 == blocks.len() {
                self.open = (block.start, self.parts.len());
            }
            let end = blocks.get(index + 1).map_or(text.len(), |next| next.start);
            match &block.code {
                Some((language, inside)) => self.push_code(text, language, inside.clone()),
                None => self.parts.push(Part {
                    range: block.start..end,
                    language: None,
                    continues: false,
                }),
            }
        }
    }

    fn push_code(&mut self, text: &str, language: &str, inside: Range<usize>) {
        let line_ends = memchr::memchr_iter(b'\n', text[inside.clone()].as_bytes());
        let cuts = line_ends
            .map(|end| inside.start + end + 1)
            .skip(CODE_LINES - 1)
            .step_by(CODE_LINES);
        let mut start = inside.start;
        for end in cuts.filter(|&cut| cut < inside.end).chain([inside.end]) {
            self.parts.push(Part {
                range: start..end,
                language: Some(language.to_owned()),
                continues: start > inside.start,
            });
            start = end;
        }
    }
}

struct Block {
    start: usize,
    code: Option<(String, Range<usize>)>,
}

/// They leave no gaps, so link definitions, which make no events, also lie in one.
fn top_level_blocks(text: &str, base: usize) -> Vec<Block> {
    let prose = |start| Block { start, code: None };
    let mut blocks: Vec<Block> = Vec::new();
    let (mut depth, mut last_end) = (0, base);
    for (event, range) in Parser::new_ext(&text[base..], OPTIONS).into_offset_iter() {
        let range = base + range.start..base + range.end;
        if depth == 0 {
            let start = text[..range.start]
                .rfind('\n')
                .map_or(0, |end| end + 1)
                .max(base);
            if text
                .get(last_end..start)
                .is_some_and(|gap| !gap.trim().is_empty())
            {
                blocks.push(prose(last_end));
            }
            last_end = range.end;
            // An indented fence indents its content, which only the full renderer undoes.
            let code = match &event {
                Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(info)))
                    if !text[start..].starts_with(' ') =>
                {
                    Some((info.to_string(), range.end..range.end))
                }
                _ => None,
            };
            blocks.push(Block { start, code });
        }
        match (event, blocks.last_mut()) {
            (Event::Start(_), _) => depth += 1,
            (Event::End(_), _) => depth -= 1,
            (
                Event::Text(_),
                Some(Block {
                    code: Some((_, inside)),
                    ..
                }),
            ) => {
                *inside = inside.start.min(range.start)..range.end;
            }
            _ => {}
        }
    }
    if !text[last_end..].trim().is_empty() {
        blocks.push(prose(last_end));
    }
    blocks
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const PIECES: &[&str] = &[
        "words é\n",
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

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn streaming_gives_the_parts_that_the_whole_text_has(
            pieces in prop::collection::vec(prop::sample::select(PIECES), 0..24),
        ) {
            let text = pieces.concat();
            let mut streamed = Blocks::default();
            for (end, _) in text.char_indices() {
                streamed.parts(&text[..end]);
            }
            let mut whole = Blocks::default();
            prop_assert_eq!(streamed.parts(&text), whole.parts(&text), "{}", text);
        }
    }

    #[test]
    fn long_code_is_cut_into_parts() {
        let text = format!("```\n{}", "line\n".repeat(450));
        let mut blocks = Blocks::default();
        let lines = blocks
            .parts(&text)
            .iter()
            .map(|part| text[part.range.clone()].lines().count());
        assert_eq!(lines.collect::<Vec<_>>(), [200, 200, 50]);
    }
}
