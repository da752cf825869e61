//! Which words of a changed line are the change.

use std::ops::Range;

use similar::{Algorithm, DiffTag};

/// Longer lines are data, in which words mean nothing.
const LINE_BYTES: usize = 600;
/// With less in common than this, a line was replaced and not edited.
const KEPT_PERCENT: usize = 40;

/// Of the lines on the other side, the one that this was most likely edited from or into.
pub fn partner<'a>(line: &str, others: impl Iterator<Item = (usize, &'a str)>) -> Option<usize> {
    let shared = |other: &str| {
        let is_same = |(a, b): &(u8, u8)| a == b;
        let (line, other) = (line.trim_start(), other.trim_start());
        let start = line.bytes().zip(other.bytes()).take_while(is_same).count();
        start
            + line
                .bytes()
                .rev()
                .zip(other.bytes().rev())
                .take_while(is_same)
                .count()
    };
    others
        .min_by_key(|(_, other)| std::cmp::Reverse(shared(other)))
        .map(|(number, _)| number)
}

/// The bytes of `line` that `other` lacks.
pub fn changed(line: &str, other: &str) -> Vec<Range<usize>> {
    if line.len().max(other.len()) > LINE_BYTES {
        return Vec::new();
    }
    let (ours, theirs) = (words(line), words(other));
    let (mut marks, mut offset, mut kept) = (Vec::<Range<usize>>::new(), 0, 0);
    for step in similar::capture_diff_slices(Algorithm::Myers, &ours, &theirs) {
        let range = offset
            ..offset
                + ours[step.old_range()]
                    .iter()
                    .map(|word| word.len())
                    .sum::<usize>();
        offset = range.end;
        match marks.last_mut() {
            _ if step.tag() == DiffTag::Equal => kept += line[range].trim().len(),
            _ if range.is_empty() => {}
            Some(last) if line[last.end..range.start].trim().is_empty() => last.end = range.end,
            _ => marks.push(range),
        }
    }
    let is_edit = kept * 100 >= KEPT_PERCENT * line.trim().len().max(other.trim().len());
    if is_edit { marks } else { Vec::new() }
}

/// Names, runs of space, and every other character by itself.
fn words(mut line: &str) -> Vec<&str> {
    let kind = |c: char| (c.is_alphanumeric() || c == '_', c.is_whitespace());
    let mut words = Vec::new();
    while let Some(first) = line.chars().next() {
        let length = match kind(first) {
            (false, false) => first.len_utf8(),
            same => line.find(|c| kind(c) != same).unwrap_or(line.len()),
        };
        let word;
        (word, line) = line.split_at(length);
        words.push(word);
    }
    words
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_edited_line_has_words_marked() {
        let marked = |line: &'static str, other| {
            changed(line, other)
                .into_iter()
                .map(|range| &line[range])
                .collect::<Vec<_>>()
        };
        assert_eq!(
            marked("let größe = a.len() + 1;", "let size = a.len() - 2;"),
            ["größe", "+ 1"]
        );
        assert_eq!(marked("\treturn x", "    return x"), ["\t"]);
        assert!(marked("await session.save()", "res.redirect(next)").is_empty());
    }

    #[test]
    fn the_partner_is_the_most_alike_and_else_the_first() {
        let others = || [(7, "save()"), (8, "  redirect(home)")].into_iter();
        assert_eq!(partner("redirect(next)", others()), Some(8));
        assert_eq!(partner("x", others()), Some(7));
    }
}
