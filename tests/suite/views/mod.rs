//! Keys and events in, cells out, with no terminal and a clock that stands still.

mod across;
mod browsing;
mod economy;
mod honesty;
mod monkey;
mod panes;
mod reading;
mod requests;
mod resources;
mod review;
mod services;
mod window;
mod writing;

use agent_tui::agent::Report;
use agent_tui::model::*;
use proptest::prelude::*;

use crate::support::keys::*;
use crate::support::seeded;
use window::{SIZES, Window, busy_day, edit, shell};

const MARKDOWN: &str = "## Cause\n\nThe cookie is set **after** the redirect, in `login.ts`, so the browser never \
sees it. See [the docs](https://example.com).\n\n1. Save first\n   - then redirect\n2. Test\n\n```rust\nfn main() {}\n```\n\n\
| File | Lines |\n|---|--:|\n| 日本語.ts | 12 |\n\n> Mind the logout path.";

#[test]
fn new_task() {
    Window::new().press(TAB).snapshot("new_task");
}

#[test]
fn markdown() {
    let mut window = Window::working();
    window
        .say(Voice::Reply, MARKDOWN)
        .report(Report::TurnEnded(Outcome::DONE));
    let usage = Usage {
        context_tokens: Some(41),
        context_window: Some(100),
        cost_usd: Some(0.38),
    };
    window
        .event(EventKind::Usage { usage })
        .snapshot("markdown");
}

#[test]
fn tool_calls() {
    let mut window = Window::working();
    window.call(
        Tool::new("read", ToolKind::Read, "/home/user/shop/src/login.ts"),
        "hidden",
        ToolStatus::Completed,
    );
    window.call(edit(), "", ToolStatus::Completed);
    window.call(
        shell("npm test"),
        "\x1b[31m1 failed\x1b[0m",
        ToolStatus::Failed,
    );
    window.call(
        shell("make"),
        "a\nb\nc\nd\n10%\r\x1b[K100%",
        ToolStatus::Running,
    );
    window
        .press("and logout")
        .press(ENTER)
        .press("then the changelog")
        .press(TAB)
        .snapshot("tool_calls");
    window.size = SIZES[0];
    window.press(CTRL_O).shows("hidden");
}

#[test]
fn failure() {
    let mut window = Window::working();
    let failure = Failure::new(FailureCode::Auth, "Not logged in.")
        .caused_by("401")
        .remedied_by("Log in.");
    window
        .press("next")
        .press(TAB)
        .report(Report::Lost(failure))
        .snapshot("failure");
}

#[test]
fn overlays() {
    let mut window = busy_day();
    window
        .press("\x1b1")
        .press(CTRL_X)
        .shows("Quit")
        .snapshot("leader");
    window
        .press("?")
        .shows("Search history")
        .press(&PAGE_DOWN.repeat(20))
        .shows("/quit");
    window.press(CTRL_X).press("l").snapshot("task_list");
    window.press("/").press("srch").snapshot("picker");
    window
        .press(ENTER)
        .press(CTRL_X)
        .press("q")
        .wait(300)
        .snapshot("quit");
    assert!(!window.press(ESC).has_quit);
    assert!(window.press(CTRL_X).press("q").press("s").has_quit);
}

/// Their lists grow with every action, so they are not snapshots.
#[test]
fn each_screen_that_lists_things_opens_and_closes() {
    let mut window = busy_day();
    window.say(Voice::Reply, MARKDOWN).press("\x1b3");
    for (name, keys, text) in [
        ("help", "\x18?", "Composer"),
        ("palette", "\x10", "New task"),
        ("history", "\x12", "History"),
        ("find", "\x18f", "Find"),
        ("projects", "\x18p", "Project"),
    ] {
        window.press(keys).shows(text).picture(name).press(ESC);
        assert!(window.app.menu().is_none());
    }
    window
        .press("\x1b3")
        .press("/")
        .shows("/mode")
        .picture("commands");
    window
        .press("copy")
        .press(ENTER)
        .shows("fn main")
        .picture("copy");
}

#[test]
fn the_strip_never_cuts_off_a_task_that_needs_you() {
    let mut window = Window::new();
    for number in 1..=30 {
        window.start(&format!("job {number}"));
        match number {
            29 => window.ask(shell("make")),
            _ => window.report(Report::TurnEnded(Outcome::DONE)),
        };
    }
    window.press("\x1b1").shows("29◆").shows("1 needs you");
}

#[test]
fn what_is_being_read_stays_put_until_the_reader_returns_to_the_end() {
    let mut window = Window::working();
    window.call(shell("make"), "a\nb\nc", ToolStatus::Running);
    window.say(
        Voice::Reply,
        &(1..=60)
            .map(|number| format!("paragraph {number}\n\n"))
            .collect::<String>(),
    );
    let read = |window: &mut Window| window.screen().lines().skip(2).take(15).collect::<String>();
    let before = read(window.press(PAGE_UP).shows("more below"));
    window.event(EventKind::ToolStatus {
        id: "make".into(),
        status: ToolStatus::Completed,
    });
    assert_eq!(read(window.say(Voice::Reply, "the latest")), before);
    window
        .press(&PAGE_DOWN.repeat(2))
        .say(Voice::Reply, "even later")
        .shows("even later");
}

#[test]
fn no_key_loses_a_draft() {
    let mut window = Window::working();
    window
        .press("/hlep me")
        .press(ENTER)
        .shows("Did you mean /help?")
        .shows("│ /hlep me");
    window.press(CTRL_C).press(UP).shows("│ /hlep me");
    window
        .press(TAB)
        .press(TAB)
        .shows("queued 1  /hlep me")
        .press(UP)
        .shows("│ /hlep me");
    window
        .press(CTRL_X)
        .press("n")
        .press("other")
        .press("\x1b1")
        .shows("│ /hlep me");
    assert!(window.task().queue.is_empty());
}

#[test]
fn an_escape_that_closes_something_does_not_interrupt() {
    let mut window = Window::working();
    window.press(CTRL_X).press("?").press(ESC).press(ESC);
    assert!(!window.sent.contains(&Command::Cancel));
    assert!(window.press(ESC).sent.contains(&Command::Cancel));
}

proptest! {
    #![proptest_config(seeded(60))]
    #[test]
    fn any_text_keys_and_size_draw_without_a_control_character(
        text in r"([a \n\t\r#>*`|-]|1\. |```|\x1b\[2J|&#27;|\x{9b}|日|e\x{301}|👩‍💻|\|-\|){0,60}",
        steps in prop::collection::vec((
            prop::sample::select(vec![CTRL_O, CTRL_X, ENTER, ESC, TAB, UP, PAGE_UP, PAGE_DOWN, "?", "l", "r", "n", "a", "z", "u", "m", "g", "p", "日"]),
            prop_oneof![0..12_u16, 0..170_u16],
            0..30_u16,
        ), 12),
    ) {
        let mut window = Window::working();
        window.say(Voice::Reply, &text).call(shell(&text), &text, ToolStatus::Failed).ask(shell(&text));
        window.speaking_as("other").say(Voice::Reply, &text).speaking_as("");
window.event(EventKind::Titled { title: text.clone() });
        for (key, columns, rows) in steps {
            window.size = (columns, rows);
            let screen = window.press(key).screen();
            prop_assert!(!screen.contains(|c: char| c.is_control() && c != '\n'));
        }
    }
}
