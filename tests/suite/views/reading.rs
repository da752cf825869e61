//! Markdown, links and folding in the transcript.

use agent_tui::agent::Report;
use agent_tui::model::*;
use agent_tui::tui::width_of;

use super::window::{SIZES, Window, edit};
use crate::support::keys::*;

const ANSWER: &str = "# Findings\n\nThe **cookie** is set *after* `redirect`, as [the docs](https://example.com/docs) warn.\nSteps:\n\
- Save first\n  - with `await`\n  - ~~or a callback~~\n- [x] Test\n\n1. One\n\n2. Two\n   ```sh\n   npm test\n   ```\n\n\
> Mind the logout path.\n\n| File | Why |\n|---|---|\n| login.ts | It redirects before the store has the session, so the next request finds nobody logged in |\n\
| logout.ts | The same |\n\n```rust\nfn main() {}\n```\n\nDone.";
const WIDE_TEXT: &str = "日本語の✅文⚠️e\u{301}👩‍💻 ";

fn begin(window: &mut Window) -> impl Fn(&mut Window, &str) + use<> {
    let (id, voice) = (ItemId::random(), Voice::Reply);
    window.event(EventKind::TextStarted {
        id: id.clone(),
        voice,
    });
    move |window, text| {
        let (id, text) = (id.clone(), text.to_owned());
        window.event(EventKind::TextDelta { id, text });
    }
}

/// The transcript of the only task at 100x48, with nothing below it.
fn transcript(window: &mut Window) -> String {
    window.size = (100, 48);
    let screen = window.screen();
    let rows: Vec<_> = screen.lines().skip(2).take(40).collect();
    rows.join("\n").trim_end().to_owned()
}

fn read(path: &str) -> Tool {
    Tool::new(
        "read",
        ToolKind::Read,
        &format!("/home/user/shop/src/{path}"),
    )
}

#[test]
fn rich_markdown() {
    let mut window = Window::working();
    window
        .say(Voice::Reply, ANSWER)
        .report(Report::TurnEnded(Outcome::DONE));
    window.snapshot("rich_markdown");
}

#[test]
fn streaming_shows_no_markers_and_nothing_moves_at_the_end() {
    let mut window = Window::working();
    let (write, mut height) = (begin(&mut window), 0);
    for character in ANSWER.split_inclusive(|_| true) {
        write(&mut window, character);
        let shown = transcript(&mut window);
        assert!(!shown.contains(['*', '`', '|', '#', '~', '[']), "{shown}");
        assert!(shown.lines().count() >= height, "{shown}");
        height = shown.lines().count();
    }
    let streamed = transcript(&mut window);
    window.report(Report::TurnEnded(Outcome::DONE));
    assert_eq!(transcript(&mut window), streamed);
}

#[test]
fn what_was_held_back_shows_when_the_text_ends() {
    let mut window = Window::working();
    window.say(Voice::Reply, "The answer:\n42");
    window
        .report(Report::TurnEnded(Outcome::DONE))
        .shows("  42");
}

#[test]
fn the_columns_of_a_long_table_line_up_from_its_head_to_its_end() {
    let mut window = Window::working();
    let rows: String = (1..=2_000)
        .map(|row| format!("| {row} | value |\n"))
        .collect();
    window.say(Voice::Reply, &format!("| n | what |\n|---|---|\n{rows}"));
    window.shows("   2000  value").size = SIZES[0];
    window
        .press(&PAGE_UP.repeat(200))
        .shows("   n     what")
        .shows("   1     value");
}

#[test]
fn a_huge_block_that_is_still_open_shows_its_end() {
    for (opening, line, count) in [
        ("```rust\n", "let x = 1; // **\n", 20_000),
        ("", "word ", 200_000),
    ] {
        let mut window = Window::working();
        let write = begin(&mut window);
        write(&mut window, &format!("{opening}{}", line.repeat(count)));
        write(&mut window, "the end");
        window.shows(line.trim_end()).shows("end");
    }
}

#[test]
fn a_run_of_reads_and_searches_is_one_line_but_a_failure_stays_open() {
    let mut window = Window::working();
    let search = Tool::new("grep", ToolKind::Search, "setCookie");
    window
        .call(search, "", ToolStatus::Completed)
        .call(read("login.ts"), "", ToolStatus::Completed)
        .call(read("session.ts"), "its text", ToolStatus::Completed)
        .call(read("gone.ts"), "No such file", ToolStatus::Failed)
        .call(read("a.ts"), "", ToolStatus::Completed)
        .call(read("b.ts"), "", ToolStatus::Running)
        .shows("✓ 1 search, 2 reads  setCookie, login.ts, session.ts\n")
        .shows("No such file")
        .shows("● 2 reads  b.ts\n");
    let (id, status) = (read("b.ts").subject.as_str().into(), ToolStatus::Completed);
    window
        .event(EventKind::ToolStatus { id, status })
        .shows("✓ 2 reads  a.ts, b.ts\n")
        .press(CTRL_O)
        .shows("read src/session.ts")
        .shows("its text");
}

#[test]
fn wide_text_leaves_every_border_straight_at_every_width() {
    let text = WIDE_TEXT.repeat(6);
    let mut tool = edit();
    tool.edits[0].patch = format!("@@ -1 +1 @@\n-{text}\n+a{text}\n");
    let mut window = Window::working();
    window
        .event(EventKind::Titled {
            title: text.clone(),
        })
        .say(
            Voice::Reply,
            &format!("| {WIDE_TEXT} | b |\n|---|--:|\n| {text} | {text} |\n"),
        )
        .ask(tool);
    for columns in 12..120 {
        window.size = (columns, 40);
        let screen = window.screen();
        for row in screen
            .lines()
            .filter(|row| row.starts_with(['│', '╭', '╰']))
        {
            let is_closed = row.ends_with(['│', '╮', '╯']);
            assert!(
                is_closed && width_of(row) == usize::from(columns),
                "{screen}"
            );
        }
    }
}

#[test]
fn the_theme_picker() {
    let mut window = Window::working();
    window.press(CTRL_X).press("T").snapshot("themes");
}
