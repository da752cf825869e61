//! The check's mark, a race, a hand-off and a side question.

use agent_tui::agent::Report;
use agent_tui::model::*;
use agent_tui::tui::{Finding, Update};

use super::window::{Window, edit};
use crate::support::keys::*;

fn finish(window: &mut Window, verdict: Verdict) {
    let check = Check {
        is_repeat: false,
        command: "npm test".to_owned(),
        trees: vec!["files".into()],
        verdict,
    };
    let tally = Tally {
        files: 1,
        additions: 2,
        deletions: 1,
        ..Tally::default()
    };
    window.wait(40_000).report(Report::TurnEnded(Outcome::DONE));
    for event in [
        ReviewEvent::Tallied { tally },
        ReviewEvent::CheckStarted { check },
    ] {
        window.event(event.into());
    }
}

fn failed() -> Verdict {
    Verdict::Failed {
        how: "failed (exit status: 1)".to_owned(),
        output: "1 failed".to_owned(),
    }
}

#[test]
fn a_failed_check_is_marked_until_the_files_change() {
    let mut window = Window::working();
    finish(window.call(edit(), "", ToolStatus::Completed), failed());
    window.snapshot("failed_check");
    let screen = window.event(ReviewEvent::CheckOutdated.into()).screen();
    assert!(!screen.contains("check"), "{screen}");
}

#[test]
fn racers_are_ticked_with_space_and_a_race_takes_two() {
    let mut window = Window::new();
    window.press(CTRL_X).press("R ").shows("[x] claude");
    window.press(ENTER).shows("A race takes two or more.");
    window.press("cod ").shows("[x] codex").picture("racers");
    window.press(ENTER).snapshot("new_race");
    assert!(!window.press(TAB).app.is_racing());
    window
        .press("/race codex claude")
        .press(ENTER)
        .shows("race: codex, claude");
}

#[test]
fn a_race_is_compared() {
    let mut window = Window::new();
    let (race, mut diffs) = (Race::new("login".to_owned()), Vec::new());
    for (prompt, verdict) in [("login claude", Verdict::Passed), ("login codex", failed())] {
        window
            .start(prompt)
            .event(ReviewEvent::JoinedRace { race: race.clone() }.into());
        finish(&mut window, verdict);
        let file = super::review::files().remove(0);
        diffs.push(Finding::Diff(
            window.task().id.clone(),
            Ok(vec![(file, edit().edits.remove(0))]),
        ));
    }
    window.press(CTRL_X).press("R");
    for diff in diffs {
        window.update(Update::Across(diff));
    }
    window.snapshot("race");
}

#[test]
fn a_spent_quota_offers_a_hand_off_whose_brief_can_be_edited() {
    let mut window = Window::working();
    let failure = Failure::new(
        FailureCode::Quota,
        "Claude Code has reached its usage limit.",
    );
    window
        .report(Report::TurnEnded(failure.into()))
        .shows("/handoff")
        .picture("quota");
    window
        .press(CTRL_X)
        .press("h")
        .shows("codex")
        .picture("successors")
        .press(ENTER);
    let brief = "## The user's instructions, oldest first\n1. Fix the login redirect\n\n## The plan\n- [x] Find it\n- [ ] Mend it";
    let finding = Finding::Brief(
        window.task().id.clone(),
        "codex".parse().unwrap(),
        Ok(brief.to_owned()),
    );
    window.update(Update::Across(finding)).snapshot("brief");
}

#[test]
fn side_question() {
    let mut window = Window::working();
    window
        .press("/btw which file?")
        .press(ENTER)
        .shows("asking…");
    let answer = Ok("`src/login.ts`, where the cookie is set **after** the redirect.".to_owned());
    let finding = Finding::Answer(window.task().id.clone(), "which file?".to_owned(), answer);
    window
        .update(Update::Across(finding))
        .snapshot("side_question");
}

#[test]
fn importing_lists_only_what_is_no_task_yet() {
    let mut window = Window::working();
    window
        .press("/import")
        .press(ENTER)
        .shows("None found so far");
    let conversation = Conversation {
        agent: "codex".to_owned(),
        id: "1".to_owned(),
        title: "Add search".to_owned(),
        updated: None,
    };
    let found = Finding::Conversations("/home/user/shop".into(), Ok(vec![conversation]));
    window
        .update(Update::Across(found))
        .shows("│ › + Add search")
        .shows("enter import");
}
