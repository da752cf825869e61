//! One version of a file, by line.

use std::cell::OnceCell;

use crate::tui::render::highlight::{Highlights, Job, Runs};

/// Highlighting starts afresh in each block, so that a hunk deep in a long file is coloured at once.
/// A block ends at the first top-level paragraph after the least, or else at the most.
const BLOCK_LINES: std::ops::Range<usize> = 60..600;

#[derive(Debug, Default)]
pub struct Source {
    text: String,
    line_ends: Vec<usize>,
    /// The first line of each block, and its colours once they are known.
    blocks: Vec<(usize, OnceCell<Vec<Runs>>)>,
}

impl Source {
    pub fn new(text: String) -> Self {
        let (mut line_ends, mut blocks) = (Vec::new(), vec![(0, OnceCell::new())]);
        let (mut end, mut block_start, mut follows_blank) = (0, 0, false);
        for (number, line) in text.split_inclusive('\n').enumerate() {
            let length = number - block_start;
            let is_top_level = follows_blank && !line.starts_with(char::is_whitespace);
            if length == BLOCK_LINES.end || (is_top_level && length >= BLOCK_LINES.start) {
                block_start = number;
                blocks.push((number, OnceCell::new()));
            }
            follows_blank = line.trim_ascii().is_empty();
            end += line.len();
            line_ends.push(end);
        }
        Self {
            text,
            line_ends,
            blocks,
        }
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn line_count(&self) -> usize {
        self.line_ends.len()
    }

    /// The line and its ending, which is empty for a last line that lacks one.
    pub fn split(&self, line: usize) -> (&str, &str) {
        let whole = self.lines(line, line + 1);
        whole.split_at(whole.lines().next().map_or(0, str::len))
    }

    pub fn line(&self, line: usize) -> &str {
        self.split(line).0
    }

    /// Empty until the highlighter has seen to its block.
    pub fn colours(
        &self,
        line: usize,
        language: &str,
        highlights: &mut Highlights,
    ) -> &[(usize, crate::tui::render::highlight::Token)] {
        let next = self.blocks.partition_point(|(start, _)| *start <= line);
        let Some((start, colours)) = self.blocks[..next].last() else {
            return &[];
        };
        let end = self
            .blocks
            .get(next)
            .map_or(self.line_count(), |(start, _)| *start);
        if colours.get().is_none() {
            let known = highlights.lookup(&Job {
                language,
                source: self.lines(*start, end),
            });
            if known.len() == end - start {
                colours.get_or_init(|| known.into_iter().map(<[_]>::to_vec).collect());
            }
        }
        colours
            .get()
            .and_then(|lines| lines.get(line - start))
            .map_or(&[], Vec::as_slice)
    }

    fn lines(&self, first: usize, end: usize) -> &str {
        let offset = |line: usize| {
            line.checked_sub(1).map_or(0, |above| {
                self.line_ends
                    .get(above)
                    .copied()
                    .unwrap_or(self.text.len())
            })
        };
        &self.text[offset(first)..offset(end)]
    }
}
