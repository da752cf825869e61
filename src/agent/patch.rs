//! Turns the forms in which agents describe an edit into one.

use std::fmt::Write;
use std::time::Duration;

use similar::{ChangeTag, TextDiff};

use crate::model::{Change, FileEdit};

/// Past this the diff is still right, only not the shortest.
const DIFF_TIME: Duration = Duration::from_millis(200);

/// What the two texts of an edit are.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Extent {
    WholeFile,
    /// Its line numbers are unknown.
    Fragment,
}

pub(super) fn with_hunks(path: &str, change: Change, patch: String) -> FileEdit {
    FileEdit {
        path: path.into(),
        change,
        moved_to: None,
        patch,
    }
}

pub(super) fn write(path: &str, content: &str) -> FileEdit {
    with_hunks(path, Change::Write, hunks("", content, Extent::WholeFile))
}

pub(super) fn delete(path: &str, content: &str) -> FileEdit {
    with_hunks(path, Change::Delete, hunks(content, "", Extent::WholeFile))
}

pub(super) fn update(path: &str, old: &str, new: &str, extent: Extent) -> FileEdit {
    with_hunks(path, Change::Update, hunks(old, new, extent))
}

fn hunks(old: &str, new: &str, extent: Extent) -> String {
    // Split here: the library also ends a line at a bare `\r`, which would hide it from view.
    let old: Vec<_> = old.split_inclusive('\n').collect();
    let new: Vec<_> = new.split_inclusive('\n').collect();
    let diff = TextDiff::configure()
        .timeout(DIFF_TIME)
        .diff_slices(&old, &new);
    let mut patch = String::new();
    for hunk in diff.unified_diff().context_radius(2).iter_hunks() {
        match extent {
            Extent::WholeFile => writeln!(patch, "{}", hunk.header()).unwrap_or_default(),
            Extent::Fragment => patch.push_str("@@\n"),
        }
        for change in hunk.iter_changes() {
            patch.push(match change.tag() {
                ChangeTag::Equal => ' ',
                ChangeTag::Delete => '-',
                ChangeTag::Insert => '+',
            });
            patch.push_str(change.value().trim_end_matches('\n'));
            patch.push('\n');
        }
    }
    patch
}
