//! What the screen says is true, and the keys that it names work.

use agent_tui::agent::Report;
use agent_tui::model::*;

use super::window::{Window, busy_day, shell};
use crate::support::keys::*;

fn hints(window: &mut Window) -> String {
    window.screen().lines().last().unwrap().to_owned()
}

#[test]
fn cut_output_names_another_key_while_a_request_has_the_usual_one() {
    let mut window = busy_day();
    window.press("\x1b1").start("Build it");
    window.call(shell("make"), "first\n2\n3\n4\n5", ToolStatus::Running);
    window.shows("1 earlier line (ctrl+x t, then space)");
    window.press(CTRL_O).wait(300).press("y");
    window.shows("1 earlier line (ctrl+o)").press(CTRL_O);
    window.shows("first").shows("all unfolded");
}

#[test]
fn a_list_offers_only_what_its_selection_can_do() {
    let mut window = busy_day();
    window.size = (160, 48);
    for empty in ["\x18a", "\x18z", "\x18u", "\x18g"] {
        assert!(hints(window.press(empty)).contains("╰ esc back ─"));
        assert!(window.press(ESC).app.menu().is_none());
    }
    assert!(hints(window.press("\x18l")).contains("x stop"));
    assert!(!hints(window.press("kk")).contains("x stop"));
    window
        .press("s")
        .press("jjj")
        .shows("╰ enter unfold · / filter");
}

#[test]
fn a_cost_of_zero_is_no_figure() {
    let usage = Usage {
        cost_usd: Some(0.0),
        ..Usage::default()
    };
    let screen = Window::working().event(EventKind::Usage { usage }).screen();
    assert!(!screen.contains('$'), "{screen}");
}

#[test]
fn yolo_stays_in_the_header_of_a_small_window() {
    let mut window = Window::working();
    let usage = Usage {
        context_tokens: Some(41),
        context_window: Some(100),
        cost_usd: Some(0.38),
    };
    window.event(EventKind::Usage { usage });
    window.press("/mode yolo").press(ENTER);
    for columns in 24..80 {
        window.size = (columns, 8);
        window.shows("yolo ").shows("● working");
    }
}

#[test]
fn tasks_whose_names_begin_alike_can_be_told_apart() {
    let mut window = Window::new();
    for last in ["claude", "codex", "gemini"] {
        window.start(&format!("Authentication middleware {last}"));
    }
    for size in [(80, 24), (160, 48)] {
        window.size = size;
        window.shows("…claude").shows("…codex");
    }
    window.size = (119, 24);
    window.shows("1●authenticati-middleware-claude");
}

#[test]
fn a_requests_title_keeps_the_end_of_its_directory() {
    let mut window = Window::working();
    let dir = Some("/srv/a/very/long/way/down/into/the/tree/docs".into());
    window.ask(Tool {
        dir,
        ..shell("make")
    });
    window.shows(" in …/").shows("/tree/docs ");
    window.shows("In /srv/a/very/long");
}

#[test]
fn a_cleared_draft_comes_back_first_and_never_hides_the_history() {
    let mut window = Window::working();
    window
        .press("dropped")
        .press(CTRL_C)
        .shows("up bring it back");
    window.press(UP).shows("│ dropped");
    window.press(UP).shows("│ Fix the login redirect");

    window
        .wait(1)
        .press(" again")
        .press(TAB)
        .shows("up take back");
    window.press(UP).shows("│ Fix the login redirect again");
    window.press(ENTER).report(Report::TurnEnded(Outcome::DONE));
    window.press(UP).shows("│ Fix the login redirect again");
    window.press(UP).shows("│ dropped");
}

#[test]
fn the_palette_lists_a_key_and_its_command_as_one() {
    let screen = Window::working().press("\x10handoff").screen();
    let found = screen.lines().find(|line| line.contains("│ › ")).unwrap();
    assert!(found.contains("ctrl+x h") && !screen.contains("/handoff"));
}

#[test]
fn a_crowded_list_still_says_each_state_in_a_word() {
    let mut window = Window::new();
    for number in 1..=12 {
        window
            .start(&format!("job {number}"))
            .report(Report::TurnEnded(Outcome::DONE));
    }
    let screen = window.press("\x18l").screen();
    let row = screen
        .lines()
        .find(|row| row.contains("3 ✓ job-3"))
        .unwrap();
    assert!(row.trim_end().ends_with("done"), "{screen}");
}

#[test]
fn what_a_filter_found_can_be_acted_on() {
    let mut window = Window::working();
    window.press("one\ttwo\tthree\t").press("\x18u/two");
    window.shows("enter go to it").press(ENTER).press("x");
    let queue = window.task().queue.iter().map(|message| &message.text);
    assert!(queue.eq(["one", "three"]));
}

#[test]
fn a_call_that_has_ended_is_not_what_the_agent_is_at() {
    let mut window = Window::working();
    window
        .call(shell("make"), "", ToolStatus::Running)
        .shows("0s · run make");
    let (id, status) = ("make".into(), ToolStatus::Completed);
    window
        .event(EventKind::ToolStatus { id, status })
        .shows("0s · working");
}
