//! Hunks between two contents of a file. All is in bytes, so that any encoding survives.

use std::ops::Range;
use std::time::{Duration, Instant};

use similar::{Algorithm, DiffTag};

use crate::model::Hunk;

/// After this the hunks are still right, only larger than they need be.
const PATIENCE: Duration = Duration::from_secs(1);

/// With their endings.
pub(super) fn split(content: &[u8]) -> Vec<&[u8]> {
    content.split_inclusive(|&byte| byte == b'\n').collect()
}

pub(super) fn hunks(old: &[&[u8]], new: &[&[u8]]) -> Vec<Hunk> {
    let deadline = Some(Instant::now() + PATIENCE);
    let mut hunks: Vec<Hunk> = Vec::new();
    let (mut old_at, mut new_at) = (0, 0);
    for step in similar::capture_diff_slices_deadline(Algorithm::Myers, old, new, deadline) {
        let old = old_at..old_at + step.old_range().len();
        let new = new_at..new_at + step.new_range().len();
        (old_at, new_at) = (old.end, new.end);
        match hunks.last_mut() {
            _ if step.tag() == DiffTag::Equal => {}
            Some(last) if last.old.end == old.start && last.new.end == new.start => {
                (last.old.end, last.new.end) = (old.end, new.end);
            }
            _ => hunks.push(Hunk { old, new }),
        }
    }
    hunks
}

/// `new` with these hunks as they are in `old`. `None` if they are not hunks of the two.
pub(super) fn revert(old: &[u8], new: &[u8], hunks: &[Hunk]) -> Option<Vec<u8>> {
    let old = split(old);
    let edit = |hunk: &Hunk| Some((hunk.new.clone(), old.get(hunk.old.clone())?));
    splice(&split(new), hunks.iter().map(edit).collect::<Option<_>>()?)
}

/// The changes of both sides to `base`. `None` if they change the same lines differently.
pub(super) fn merge(base: &[u8], ours: &[u8], theirs: &[u8]) -> Option<Vec<u8>> {
    let (base, sides) = (split(base), [split(ours), split(theirs)]);
    let edits = sides.iter().flat_map(|side| {
        let hunks = hunks(&base, side).into_iter();
        hunks.map(|hunk| (hunk.old, &side[hunk.new]))
    });
    splice(&base, edits.collect())
}

/// `None` if the edits overlap, or if it is open which of two goes first.
fn splice(lines: &[&[u8]], mut edits: Vec<(Range<usize>, &[&[u8]])>) -> Option<Vec<u8>> {
    edits.sort_by_key(|(range, _)| (range.start, range.end));
    edits.dedup();
    if edits.windows(2).any(|pair| pair[0].0 == pair[1].0) {
        return None;
    }
    let (mut result, mut at) = (Vec::new(), 0);
    for (range, replacement) in edits {
        result.extend(lines.get(at..range.start)?.iter().chain(replacement));
        at = range.end;
    }
    result.extend(lines.get(at..)?);
    // Two lines would become one if a last line, which needs no ending, were last no more.
    let mut inner = result.iter().rev().skip(1);
    let is_sound = inner.all(|line: &&[u8]| line.ends_with(b"\n"));
    is_sound.then(|| result.concat())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn merged(base: &str, ours: &str, theirs: &str) -> Option<String> {
        let merged = merge(base.as_bytes(), ours.as_bytes(), theirs.as_bytes())?;
        String::from_utf8(merged).ok()
    }

    #[test]
    fn changes_to_neighbouring_lines_merge() {
        let both = merged("a\nb\nc\n", "A\nb\nc\n", "a\nB\nc\nd\n");
        assert_eq!(both.unwrap(), "A\nB\nc\nd\n");
        assert_eq!(merged("a\nb\n", "A\nb\n", "A\nb\n").unwrap(), "A\nb\n");
    }

    #[test]
    fn changes_to_one_place_do_not() {
        assert_eq!(merged("a\n", "b\n", "c\n"), None);
        assert_eq!(merged("a\n", "a\nb\n", "a\nc\n"), None);
        assert_eq!(merged("a\nb\n", "a\nB", "a\nb\nc\n"), None);
    }
}
