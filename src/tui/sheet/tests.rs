use proptest::prelude::*;

use super::*;
use crate::model::{ChangedFile, FileDiff, FileKind, FileStatus};

fn numbered(count: usize) -> Vec<String> {
    (0..count)
        .map(|number| format!("line {number}\n"))
        .collect()
}

/// `version` stands for the content's id.
fn listed(path: &str, version: usize) -> Listed {
    let change = ChangedFile {
        path: path.into(),
        old_path: None,
        status: FileStatus::Modified,
        kind: FileKind::Text,
        additions: version,
        deletions: 0,
        old: None,
        new: None,
    };
    Listed {
        path: path.into(),
        change: Some(change),
    }
}

fn content(old: &[String], new: &[String]) -> Content {
    let steps = similar::capture_diff_slices(similar::Algorithm::Myers, old, new);
    let (mut hunks, mut at) = (Vec::new(), (0, 0));
    for step in steps {
        let hunk = Hunk {
            old: at.0..at.0 + step.old_range().len(),
            new: at.1..at.1 + step.new_range().len(),
        };
        at = (hunk.old.end, hunk.new.end);
        hunks.extend((step.tag() != similar::DiffTag::Equal).then_some(hunk));
    }
    FileDiff {
        old: old.concat(),
        new: new.concat(),
        hunks,
        is_cut: false,
    }
    .into()
}

fn sheet_of(old: &[String], new: &[String]) -> Sheet {
    let mut sheet = Sheet::default();
    sheet.list(vec![listed("m", 0)]);
    sheet.fill(listed("m", 0), content(old, new));
    sheet
}

fn under_cursor(sheet: &Sheet) -> Option<&str> {
    sheet.file()?.texts(sheet.cursor.line).next()
}

#[test]
fn the_line_being_read_is_kept_through_edits_above_it_and_new_files() {
    let (old, mut new) = (numbered(200), numbered(200));
    new[150] = "changed\n".into();
    let mut sheet = sheet_of(&old, &new);
    assert!(sheet.find(false, |text| text == "changed"));

    new.splice(10..11, numbered(30));
    sheet.list(vec![listed("a", 0), listed("m", 1)]);
    assert_eq!(under_cursor(&sheet), Some("changed"));
    assert_eq!(
        sheet.file().unwrap().listed,
        listed("m", 0),
        "what is drawn is what is acted on"
    );
    assert_eq!(sheet.wanted(false), [listed("a", 0), listed("m", 1)]);
    sheet.fill(listed("m", 1), content(&old, &new));
    assert_eq!(
        (under_cursor(&sheet), sheet.line_number()),
        (Some("changed"), Some(179))
    );
    sheet.set_split(true);
    assert_eq!(under_cursor(&sheet), Some("changed"));
}

#[test]
fn a_comment_quotes_the_new_side_unless_only_removals_are_selected() {
    let (old, mut new) = (numbered(9), numbered(9));
    new[4] = "changed\r\n".into();
    let mut sheet = sheet_of(&old, &new);
    sheet.go_to_hunk(false);
    let quoted = |sheet: &Sheet| {
        sheet
            .comment()
            .map(|comment| (comment.side, comment.line, comment.quote.join("|")))
    };
    assert_eq!(quoted(&sheet), Some((Side::Old, 4, "line 4".into())));
    sheet.select(true);
    sheet.step(false);
    sheet.step(false);
    assert_eq!(
        quoted(&sheet),
        Some((Side::New, 4, "changed|line 5".into()))
    );
    assert_eq!(
        sheet.selected_hunks(),
        [Hunk {
            old: 4..5,
            new: 4..5
        }]
    );
}

#[test]
fn only_the_files_near_the_view_are_read() {
    let mut sheet = Sheet::default();
    sheet.list(
        (0..500)
            .map(|number| listed(&format!("{number:03}"), 0))
            .collect(),
    );
    assert_eq!(sheet.wanted(false).len(), AHEAD);
}

proptest! {
    #![proptest_config(crate::seeded())]
    #[test]
    fn unfolding_everything_shows_both_versions_whole(
        edits in prop::collection::vec((0..120_usize, 0..4_usize, 0..4_usize), 0..6),
        is_split: bool,
    ) {
        let (old, mut new) = (numbered(150), numbered(150));
        for (at, removed, added) in edits {
            new.splice(at..at + removed, (0..added).map(|number| format!("new {at} {number}\n")));
        }
        let mut sheet = sheet_of(&old, &new);
        sheet.set_split(is_split);
        while let Some(fold) = sheet.files[0].lines.iter().position(|line| matches!(line, Line::Fold { .. })) {
            sheet.cursor.line = fold;
            sheet.unfold();
        }
        let file = &sheet.files[0];
        for (side, text) in [(Side::Old, &old), (Side::New, &new)] {
            let shown: Vec<_> = file.lines.iter().filter_map(|line| line.on(side)).collect();
            prop_assert_eq!(shown, (0..text.len()).collect::<Vec<_>>());
        }
    }
}
