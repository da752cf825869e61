//! The parts of a Markdown text, found only near those that are asked for.
//!
//! Parsing megabytes to show their end would hold up the keyboard. So a glance at each line first
//! cuts a long text into chapters, at places where no block can be open.

use std::collections::HashMap;

use super::blocks::{Blocks, Part};

const CHAPTER_BYTES: usize = 32 * 1024;
/// From this indent a line is code, and neither opens nor closes a block.
const CODE_INDENT: usize = 4;

/// They are in the order of the text, and the default is the first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PartId {
    chapter: usize,
    index: usize,
}

/// Each call's `text` must begin with what it held the last time. One with no parts has one id.
#[derive(Default)]
pub struct Outline {
    /// Where each chapter but the first begins.
    cuts: Vec<usize>,
    chapters: HashMap<usize, Blocks>,
    glance: Glance,
}

/// How far the lines have been looked at, and what they left open.
#[derive(Default)]
struct Glance {
    offset: usize,
    /// A fence's character and length.
    fence: Option<(u8, usize)>,
    /// How far a line must be indented to be inside the outermost list item.
    item: Option<usize>,
    follows_blank: bool,
}

impl Outline {
    pub fn part(&mut self, text: &str, id: PartId) -> Option<&Part> {
        self.parts(text, id.chapter).get(id.index)
    }

    pub fn last(&mut self, text: &str) -> PartId {
        self.cut(text);
        self.last_of(text, self.cuts.len())
    }

    /// For an id from before the text changed.
    pub fn nearest(&mut self, text: &str, id: PartId) -> PartId {
        self.cut(text);
        id.min(self.last_of(text, id.chapter.min(self.cuts.len())))
    }

    pub fn before(&mut self, text: &str, id: PartId) -> Option<PartId> {
        match id.index.checked_sub(1) {
            Some(index) => Some(PartId { index, ..id }),
            None => Some(self.last_of(text, id.chapter.checked_sub(1)?)),
        }
    }

    pub fn after(&mut self, text: &str, id: PartId) -> Option<PartId> {
        let (chapter, index) = match id < self.last_of(text, id.chapter) {
            true => (id.chapter, id.index + 1),
            false => (id.chapter + 1, 0),
        };
        (chapter <= self.cuts.len()).then_some(PartId { chapter, index })
    }

    fn last_of(&mut self, text: &str, chapter: usize) -> PartId {
        let index = self.parts(text, chapter).len().saturating_sub(1);
        PartId { chapter, index }
    }

    fn parts(&mut self, text: &str, chapter: usize) -> &[Part] {
        self.cut(text);
        let start = chapter.checked_sub(1).map_or(0, |cut| self.cuts[cut]);
        let end = self.cuts.get(chapter).copied().unwrap_or(text.len());
        let blocks = self.chapters.entry(chapter);
        blocks.or_insert(Blocks::from(start)).parts(&text[..end])
    }

    fn cut(&mut self, text: &str) {
        if text.len() <= CHAPTER_BYTES {
            return;
        }
        let unseen = self.glance.offset;
        for end in memchr::memchr_iter(b'\n', &text.as_bytes()[unseen..]) {
            let start = self.glance.offset;
            let is_fresh_start = self.glance.take(&text[start..=unseen + end]);
            if is_fresh_start && start - self.cuts.last().unwrap_or(&0) >= CHAPTER_BYTES {
                // It may have been parsed with the start of this line in it.
                self.chapters.remove(&self.cuts.len());
                self.cuts.push(start);
            }
        }
    }
}

impl Glance {
    /// True if the line begins a heading or a paragraph that is inside nothing.
    fn take(&mut self, line: &str) -> bool {
        self.offset += line.len();
        let words = line.trim_ascii();
        let follows_blank = std::mem::replace(&mut self.follows_blank, words.is_empty());
        let run_of = |mark| words.bytes().take_while(|&byte| byte == mark).count();
        let indent = line.bytes().take_while(|&byte| byte == b' ').count();
        if let Some((mark, length)) = self.fence {
            let is_end = run_of(mark) == words.len() && words.len() >= length;
            self.fence.take_if(|_| is_end && indent < CODE_INDENT);
            return false;
        }
        // All that a fence in a list or a quote holds is indented or marked, and so is no start.
        if words.is_empty() || indent >= self.item.unwrap_or(CODE_INDENT) {
            return false;
        }
        match line.as_bytes()[indent] {
            mark @ (b'`' | b'~') if run_of(mark) >= 3 => {
                let is_inline = mark == b'`' && words[run_of(mark)..].contains('`');
                self.fence = (!is_inline).then(|| (mark, run_of(mark)));
                self.item = None;
            }
            first if first == b'#' || first.is_ascii_alphabetic() || !first.is_ascii() => {
                self.item.take_if(|_| follows_blank || first == b'#');
                return follows_blank && indent == 0;
            }
            _ => {
                let begun = bullet_width(words).map(|width| indent + width);
                self.item = begun.or(self.item.filter(|_| !follows_blank));
            }
        }
        false
    }
}

/// With the space after it, if these words begin a list item.
fn bullet_width(words: &str) -> Option<usize> {
    let digits = words.bytes().take_while(u8::is_ascii_digit).count();
    match (digits, &words.as_bytes()[digits..]) {
        (0, [b'-' | b'*' | b'+', b' ', ..]) | (1.., [b'.' | b')', b' ', ..]) => Some(digits + 2),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const BLOCKS: &[&str] = &[
        "## Head\n\n",
        "Words, and 日本語.\n\n",
        "```inline``` code\n\n",
        "- item\n\n  ```\n  code\n\n  more\n  ```\n\n",
        "- ```\n  code\n  ```\n\n",
        "Steps:\n\n  ```\nflush code\n\nmore\n\nand more\n  ```\n\n",
        "1. step\n\n  ```sh\nnot in the item\n\nstill code\n```\n\n",
        "> ```\n> quoted\n\n",
        "```rust\nfn a() {}\n\nfn b() {}\n\n# no head\n```\n\n",
        "````md\n```\n\ninner\n\n```\n\n    ````\n\nstill code\n  ````\n\n",
        "~~~\n```\n\ncode\n~~~\n\n",
        "| a | b |\n|---|---|\n| 1 | 2 |\n\n",
    ];

    #[test]
    fn an_indented_fence_is_never_cut() {
        for opening in ["   ```\n", "1. step\n  ```\n", "- item\n\nWords.\n  ```\n"] {
            let text = opening.to_owned() + &"code\n\n".repeat(CHAPTER_BYTES);
            let mut outline = Outline::default();
            outline.cut(&text);
            assert!(outline.cuts.is_empty(), "{opening}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 12, ..crate::seeded() })]
        #[test]
        fn chapters_change_no_part_and_only_the_last_is_parsed_for_the_end(
            blocks in prop::collection::vec(prop::sample::select(BLOCKS), 1..12),
        ) {
            let round = blocks.concat() + BLOCKS[0];
            let text = round.repeat(4 * CHAPTER_BYTES / round.len());
            let [mut opened, mut streamed] = [Outline::default(), Outline::default()];
            let last = opened.last(&text);
            prop_assert!(opened.cuts.len() >= 3 && opened.chapters.len() == 1);
            for (end, _) in text.char_indices().step_by(4_999) {
                streamed.last(&text[..end]);
            }

            let whole = Blocks::from(0).parts(&text).to_vec();
            let mut ids = std::iter::successors(Some(last), |&id| opened.before(&text, id)).collect::<Vec<_>>();
            ids.reverse();
            prop_assert_eq!(ids.len(), whole.len());
            for (index, (&id, part)) in ids.iter().zip(&whole).enumerate() {
                prop_assert_eq!(streamed.part(&text, id), Some(part));
                prop_assert_eq!(streamed.after(&text, id), ids.get(index + 1).copied());
            }
        }
    }
}
