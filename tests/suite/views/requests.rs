//! The card: what it shows, and which keys answer it.

use agent_tui::agent::Report;
use agent_tui::model::*;

use super::window::{Window, busy_day, shell};
use crate::support::keys::*;

fn question(text: &str, labels: &[&str], multiple: bool) -> Question {
    let choice = |label: &&str| Choice {
        label: (*label).to_owned(),
        description: format!("Use {label}"),
    };
    Question {
        text: text.to_owned(),
        choices: labels.iter().map(choice).collect(),
        multiple,
        free_text: true,
    }
}

#[test]
fn requests() {
    let mut window = busy_day();
    window.press("half a sentence").snapshot("request_waiting");
    window.press(CTRL_O).snapshot("request_open");
    window
        .press("r")
        .press("use pnpm")
        .snapshot("request_reason");
    window.press(ENTER).shows("half a sentence");
    assert_eq!(
        window.answers(),
        [&Answer::Deny {
            reason: Some("use pnpm".into())
        }]
    );
}

#[test]
fn only_keys_after_opening_a_request_answer_it() {
    let mut window = Window::working();
    window
        .press("sa")
        .ask(shell("rm -rf build"))
        .press("y yes and run")
        .press(ENTER);
    window.shows("steering  say yes and run");
    window
        .press(CTRL_O)
        .press(ENTER)
        .press("\x1b[200~y\x1b[201~");
    window.press(CTRL_O).press("e").press("s").shows("│ yes ");
    assert!(window.answers().is_empty());
    window.press(CTRL_O).press("y").press("y").shows("│ yesy ");
    assert_eq!(window.answers(), [&Answer::Allow]);
}

#[test]
fn a_request_that_was_out_of_sight_ignores_answers_at_first() {
    let mut window = busy_day();
    window.press("\x1b1").press(CTRL_O).wait(299).press("y");
    assert!(window.answers().is_empty());
    window.wait(1).press("y").shows("bump-deps  claude");
    assert_eq!(window.answers(), [&Answer::Allow]);
}

#[test]
fn all_of_a_long_command_can_be_read_with_the_keys_in_view() {
    let tall: String = (1..=60).map(|number| format!("step {number}\n")).collect();
    for command in [
        tall + "rm -rf ~",
        format!("echo {}; rm -rf ~", "x".repeat(2000)),
    ] {
        let mut window = Window::working();
        window.ask(shell(&command)).shows("more lines");
        window
            .press(CTRL_O)
            .shows("↓ ")
            .shows("n deny · r deny and say why · esc later");
        window
            .press(&PAGE_DOWN.repeat(5))
            .shows("rm -rf ~")
            .shows("↑ ")
            .shows("n deny · r deny and say why · esc later");
    }
}

#[test]
fn a_request_spells_out_what_a_terminal_would_hide() {
    Window::working()
        .ask(shell("rm -rf ~\rls\u{202e}"))
        .shows("rm -rf ~‹CR›ls‹U+202E›");
}

#[test]
fn a_grant_shows_its_rule_first_and_any_other_key_disarms_it() {
    let mut window = Window::working();
    window
        .ask(shell("cargo test --lib"))
        .press(CTRL_O)
        .press("A")
        .snapshot("request_grant");
    window.press("a").press(ENTER).press("a");
    assert_eq!(window.task().requests.len(), 1);
    assert_eq!(
        window.press("a").task().grants,
        ["shell(cargo test *)".parse().unwrap()]
    );
}

#[test]
fn questions_take_one_choice_several_or_words() {
    let mut window = Window::working();
    let questions = vec![
        question("Which colour?", &["Red", "Blue"], false),
        question("Which sizes?", &["S", "M", "L"], true),
        question("Why?", &[], false),
    ];
    window.press("/mode yolo").press(ENTER).raise(
        None,
        Ask::Question {
            questions,
            by_message: false,
        },
    );
    window
        .press("2")
        .press(ENTER)
        .press(CTRL_O)
        .press(ENTER)
        .press("9")
        .snapshot("question");
    window
        .press("2")
        .press("1")
        .wait(300)
        .press("1")
        .press("2")
        .press("2")
        .press("\x1b[B\x1b[B\x1b[B ")
        .snapshot("question_multiple");
    window
        .press("y")
        .wait(300)
        .press("rbecause")
        .press(ENTER)
        .shows("S, L");
    let answers = [&["Blue"][..], &["S", "L"], &["because"]]
        .map(|labels| labels.iter().map(|&label| label.to_owned()).collect());
    assert_eq!(
        window.answers(),
        [&Answer::Choose {
            answers: answers.into()
        }]
    );
}

#[test]
fn a_plan_holds_the_queue_until_it_is_reviewed_and_then_goes_first() {
    let mut window = Window::working();
    window.press("/mode plan").press(ENTER).press("later\t");
    window
        .raise(
            None,
            Ask::Plan {
                plan: "## Plan\n\n1. Save first\n2. Redirect".into(),
            },
        )
        .report(Report::TurnEnded(Outcome::DONE));
    window.press(CTRL_O).snapshot("plan");
    window
        .press("a")
        .press("a")
        .shows("Carry it out")
        .shows("queued 1  later");
    assert_eq!(window.task().settings.mode, Mode::Edits);
}

#[test]
fn trust() {
    let code = ProjectCode {
        path: ".claude/settings.json".into(),
        excerpt: "hooks: ./setup.sh".into(),
        digest: String::new(),
        can_be_withheld: true,
    };
    Window::working()
        .raise(None, Ask::Trust { code: vec![code] })
        .press(CTRL_O)
        .snapshot("trust");
}

#[test]
fn what_has_not_been_drawn_cannot_be_approved() {
    let mut window = Window::working();
    window
        .ask(shell("cargo test"))
        .press(CTRL_O)
        .press("AAA")
        .press(ESC);
    window.size = (80, 6);
    window
        .press(CTRL_O)
        .wait(1000)
        .press("y")
        .shows("too small");
    assert_eq!(window.task().requests.len(), 1);
}

#[test]
fn a_command_that_comes_with_a_diff_is_shown_too() {
    let tool = Tool {
        edits: super::edit().edits,
        ..shell("touch elsewhere")
    };
    Window::working()
        .ask(tool)
        .press(CTRL_O)
        .shows("│ touch elsewhere")
        .shows("│ src/login.ts");
}

#[test]
fn a_reason_whose_request_goes_away_stays_out_of_the_draft() {
    let mut window = Window::working();
    window
        .press("draft")
        .ask(shell("npm i"))
        .press(CTRL_O)
        .press("ruse ");
    let request = window.task().requests[0].id.clone();
    window
        .report(Report::Withdrawn(request))
        .press("yarn")
        .press(ENTER)
        .shows("│ draft  ");
    window
        .wait(1)
        .press(ENTER)
        .press(UP)
        .press(UP)
        .shows("│ use yarn");
}

#[test]
fn an_interrupt_also_ends_a_request_that_outlived_its_turn() {
    let mut window = Window::working();
    window
        .press("later\t")
        .raise(
            None,
            Ask::Plan {
                plan: "Plan".into(),
            },
        )
        .report(Report::TurnEnded(Outcome::DONE));
    window
        .press(ESC)
        .press(ESC)
        .shows("Not answered")
        .shows("queued 1 (paused)");
}
