//! Hunks between two contents of a file. All is in bytes, so that any encoding survives.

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
