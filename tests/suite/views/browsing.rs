//! Browsing, copying and the mouse.

use agent_tui::model::*;
use agent_tui::tui::Effect;

use super::window::{Window, busy_day, shell};
use crate::support::keys::*;

const REPLY: &str =
    "Run this:\n\n```sh\nmake \\\n    test\n```\n\nThen:\n\n```rust\nfn main() {}\n```\n";

impl Window {
    fn copied(&self) -> &str {
        let mut copies = self.left_undone.iter().filter_map(|effect| match effect {
            Effect::Copy(text) => Some(text.as_str()),
            _ => None,
        });
        copies.next_back().unwrap_or_default()
    }

    /// The cell where `text` begins, as the terminal counts.
    fn cell_of(&mut self, text: &str) -> (usize, usize) {
        let screen = self.screen();
        let found = screen
            .lines()
            .zip(1..)
            .find_map(|(row, y)| Some((agent_tui::tui::width_of(&row[..row.find(text)?]) + 1, y)));
        found.unwrap_or_else(|| panic!("no {text:?} in\n{screen}"))
    }

    fn click(&mut self, text: &str) -> &mut Self {
        let (x, y) = self.cell_of(text);
        self.wait(1000)
            .press(&format!("\x1b[<0;{x};{y}M\x1b[<0;{x};{y}m"))
    }

    fn drag(&mut self, (x, y): (usize, usize), (to_x, to_y): (usize, usize)) -> &mut Self {
        self.press(&format!("\x1b[<0;{x};{y}M\x1b[<32;{to_x};{to_y}M"))
    }

    fn release(&mut self) -> &mut Self {
        self.press("\x1b[<0;1;1m").press("")
    }
}

fn read(path: &str) -> Tool {
    Tool::new("read", ToolKind::Read, path)
}

#[test]
fn browsing_goes_item_by_item_and_unfolds_one() {
    let mut window = Window::working();
    window
        .call(read("a.rs"), "in a", ToolStatus::Completed)
        .call(read("b.rs"), "in b", ToolStatus::Completed);
    window
        .say(Voice::Reply, &"paragraph\n\n".repeat(30))
        .press(CTRL_X)
        .press("t")
        .shows("▌  paragraph");
    window
        .press("k ")
        .shows("in b")
        .lacks("in a")
        .shows("▌✓ read b.rs")
        .snapshot("browse");
    assert_eq!(window.press("ky").copied(), "in a");
    window
        .press("[")
        .shows("▌› Fix the login")
        .press(ESC)
        .lacks("▌›");
}

#[test]
fn the_whole_of_any_output_can_be_read_and_searched() {
    let mut window = Window::working();
    let output = format!(
        "first\n{}needle{}\n{}last",
        "x".repeat(40_000),
        "y".repeat(40_000),
        "line\n".repeat(900)
    );
    window
        .call(shell("make"), &output, ToolStatus::Completed)
        .press(CTRL_O)
        .press(CTRL_X)
        .press("t");
    window
        .shows("earlier lines (ctrl+x t, then o)")
        .press("o")
        .shows("first");
    window
        .press("/needle\r")
        .shows("needle")
        .picture("pager")
        .press("G")
        .shows("last")
        .press("/absent\r")
        .shows("no match");
    window.press(ESC).shows("▌✓ run make");
}

#[test]
fn a_reply_and_its_code_are_copied_as_they_were_written() {
    let mut window = Window::working();
    window.press(CTRL_X).press("y").shows("no reply to copy");
    window.say(Voice::Reply, &format!("\x1b[31m{REPLY}"));
    assert_eq!(window.press(CTRL_X).press("y").copied(), REPLY.trim_end());
    assert_eq!(window.press("/copy\rj\r").copied(), "make \\\n    test");
    assert_eq!(window.press(CTRL_X).press("tcj\r").copied(), "fn main() {}");
}

#[test]
fn a_selection_is_copied_without_gutters_wraps_or_the_panes_beside_it() {
    let (prose, code) = (
        "word ".repeat(40) + &"日本語".repeat(30),
        "let x = y; ".repeat(20) + "end",
    );
    for size in [(160, 48), (61, 40)] {
        let mut window = Window::working();
        window.size = size;
        window.say(
            Voice::Reply,
            &format!("{prose}\n\n```rust\n{code}\n    indented\n```\n\nAfter"),
        );
        let (from, to) = (window.cell_of("word"), window.cell_of("indented"));
        window.drag((from.0 - 3, from.1), (usize::from(size.0), to.1));
        // What streams in meanwhile does not move it.
        window.say(Voice::Reply, &"more\n\n".repeat(40)).release();
        assert_eq!(window.copied(), format!("{prose}\n\n{code}\n    indented"));
    }
}

#[test]
fn a_double_click_copies_a_word() {
    let mut window = Window::working();
    let (x, y) = window
        .say(Voice::Reply, "see (src/main.rs) now")
        .cell_of("main");
    window
        .press(&format!("\x1b[<0;{x};{y}M\x1b[<0;{x};{y}m").repeat(2))
        .press("");
    assert_eq!(window.copied(), "src/main.rs");
}

#[test]
fn clicks_focus_and_open_but_never_answer() {
    for size in [(160, 48), (80, 24)] {
        let mut window = busy_day();
        window.size = size;
        window
            .click("wants to run")
            .wait(1000)
            .click("y once")
            .shows("esc later");
        assert!(window.answers().is_empty());

        window
            .call(shell("make"), "built it", ToolStatus::Completed)
            .click("run make")
            .shows("built it");
        window
            .press("one two")
            .click("two")
            .press("and ")
            .shows("│ one and two");
        window.click("add-search").shows("Where to begin");
    }
}
