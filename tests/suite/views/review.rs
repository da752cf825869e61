//! The diff viewer and the two previews, with the test in the place of git.

use agent_tui::agent::Report;
use agent_tui::model::*;
use agent_tui::tui::{Effect, Fetch, Fetched, Subject, Summary, Update};

use super::window::Window;
use crate::support::keys::*;

const OLD: &str = "import { session } from './session'\n\n\n\n\n\nexport async function login(req, res) {\n  \
    const next = req.query.next\n  res.redirect(next)\n}\n";
const NEW: &str = "import { session } from './session'\n\n\n\n\n\nexport async function login(req, res) {\n  \
    const next = req.query.next\n  await session.save() // 日本語\n  res.redirect(303, next)\n}\n";

pub fn files() -> Vec<ChangedFile> {
    let version = |id: &str| {
        Some(Version {
            mode: 0o100644,
            id: id.into(),
        })
    };
    let login = ChangedFile {
        path: "src/auth/login.ts".into(),
        old_path: None,
        status: FileStatus::Modified,
        kind: FileKind::Text,
        additions: 2,
        deletions: 1,
        old: version("old"),
        new: version("new"),
    };
    let (status, kind) = (FileStatus::Added, FileKind::Binary);
    let logo = ChangedFile {
        path: "static/lo\ngo.png".into(),
        status,
        kind,
        additions: 0,
        deletions: 0,
        old: None,
        ..login.clone()
    };
    vec![login, logo]
}

fn summary(subject: &Subject) -> Summary {
    let files = files();
    match subject {
        Subject::Changes(scope) => {
            let label = "since the task began".to_owned();
            Summary::Changes(Changes {
                scope: *scope,
                label,
                files,
                from: "a".into(),
                to: "b".into(),
            })
        }
        Subject::Rewind(_) => Summary::Rewind(RewindPreview {
            files: Ok(files),
            spared: vec!["README.md".into()],
            prompt: "Fix the login redirect".into(),
            is_primed: false,
        }),
        Subject::Landing => Summary::Landing(LandPreview {
            files,
            base: "main".into(),
            message: "Save the session before the redirect".into(),
            ways: vec![Landing::Squash, Landing::Merge, Landing::Rebase],
            warnings: vec!["The check failed.".into()],
        }),
        Subject::File(_) => Summary::File,
    }
}

/// Presses the keys, and answers all that the review then asks for.
fn press<'a>(window: &'a mut Window, keys: &str) -> &'a mut Window {
    window.press(keys).press("");
    while let Some(effect) = window.left_undone.pop() {
        let Effect::Review(task, subject, fetch) = effect else {
            continue;
        };
        let diff = |path: &FilePath| match path.text().ends_with(".ts") {
            true => FileDiff {
                old: OLD.into(),
                new: NEW.into(),
                hunks: vec![Hunk {
                    old: 8..9,
                    new: 8..10,
                }],
                is_cut: false,
            },
            false => FileDiff::default(),
        };
        let fetched = match fetch {
            Fetch::Summary => Fetched::Summary(Ok(summary(&subject))),
            Fetch::Contents(wanted) => Fetched::Contents(
                wanted
                    .into_iter()
                    .map(|it| (it.clone(), diff(&it.path).into()))
                    .collect(),
            ),
        };
        window
            .update(Update::Review(task.id, subject, fetched))
            .press("");
    }
    window
}

fn finished() -> Window {
    let mut window = Window::working();
    window.report(Report::TurnEnded(Outcome::DONE));
    window
}

#[test]
fn the_diff_viewer() {
    let mut window = finished();
    press(window.press(CTRL_X), "d")
        .press("]jc")
        .press("Why 303?")
        .press(ENTER);
    let Some(Command::Review(ReviewCommand::SaveComment { comment })) = window.sent.pop() else {
        panic!("no comment was saved");
    };
    window.event(EventKind::Review(ReviewEvent::CommentSaved { comment }));
    press(&mut window, "").shows("┃ Why 303?").snapshot("diff");
    window.press("v").snapshot("diff_side_by_side");
    for size in (0..14).flat_map(|side| [(side, 24), (80, side), (side, side)]) {
        window.size = size;
        window.press(TAB).press(PAGE_DOWN).press("G").press(PAGE_UP);
    }
}

#[test]
fn a_preview_cannot_be_agreed_to_before_it_has_been_seen() {
    let is_landing =
        |command: &Command| matches!(command, Command::Review(ReviewCommand::Land { .. }));
    let mut window = finished();
    press(window.press("/land"), ENTER).press("y");
    assert!(!window.sent.iter().any(is_landing));
    window.wait(300).snapshot("land");
    assert!(window.press("y").sent.iter().any(is_landing));
}

#[test]
fn rewinding() {
    let mut window = finished();
    window.press(ESC).press(ESC).snapshot("turns");
    press(&mut window, ENTER).wait(300).snapshot("rewind");
}

#[test]
fn a_comment_begun_on_a_files_name_is_on_its_first_change() {
    let mut window = finished();
    press(window.press(CTRL_X), "d")
        .press("cunsure")
        .press(ENTER);
    let Some(Command::Review(ReviewCommand::SaveComment { comment })) = window.sent.pop() else {
        panic!("no comment was saved");
    };
    assert_eq!(
        (comment.text.as_str(), comment.quote),
        ("unsure", vec!["  res.redirect(next)".to_owned()])
    );
}
