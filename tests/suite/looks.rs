//! What reaches a real terminal under each theme and each limit of its own.

use std::fs;

use regex::Regex;
use vt100::Color;

use crate::support::keys::*;
use crate::support::picture::LIGHT;
use crate::support::{Pty, Puppet, Sandbox, eventually};

const REPLY: &str = "## Cause\n\n- one\n\n| a | b |\n|---|---|\n| 1 | 2 |\n\n> quoted\n\n```diff\n-old\n+new\n```\n\nThe end.";

/// With [`REPLY`] on screen, and more to come.
fn replying(sandbox: &Sandbox) -> (Pty, Puppet) {
    let (mut tui, agent) = crate::tui::working(sandbox, (80, 24));
    agent.say(&format!("\n\n{REPLY}"));
    tui.wait_for("The end.");
    (tui, agent)
}

fn with(variables: &[(&str, &str)]) -> Sandbox {
    let mut sandbox = Sandbox::new();
    let owned = variables
        .iter()
        .map(|&(name, value)| (name.into(), value.into()));
    sandbox.environment.extend(owned);
    sandbox
}

fn background(wanted: Color) -> impl Fn(&vt100::Screen) -> bool {
    move |screen| screen.cell(23, 79).unwrap().bgcolor() == wanted
}

#[test]
fn only_colours_that_the_terminal_has_are_sent() {
    let (any, indexed, full) = (r"\x1b\[(\d+;)*(3|4|9|10)\d[;m]", "[34]8;5;", "[34]8;2;");
    for (variable, expected) in [
        (("COLORTERM", "truecolor"), [true, false, true]),
        (("TERM", "xterm-256color"), [true, true, false]),
        (("TERM", "xterm"), [true, false, false]),
        (("NO_COLOR", "1"), [false, false, false]),
    ] {
        let sandbox = with(&[variable]);
        sandbox.configure("theme = 'nord'", "");
        let (mut tui, _agent) = replying(&sandbox);
        tui.press(&LIGHT.report()).press(CTRL_X).press("l");
        tui.wait_until("a selection that shows", |screen| {
            let cell = |row| screen.cell(row, 10).unwrap();
            (2..8).any(|row| cell(row).inverse() || cell(row).bgcolor() != cell(12).bgcolor())
                && screen.contents().contains("rename")
        });
        let sent =
            [any, indexed, full].map(|code| Regex::new(code).unwrap().is_match(&tui.written()));
        assert_eq!(sent, expected, "{variable:?}");
    }
}

#[test]
fn ascii_glyphs_and_reduced_motion() {
    let sandbox = with(&[("LANG", "C")]);
    sandbox.configure("reduced_motion = true", "");
    let (mut tui, _agent) = replying(&sandbox);
    tui.wait_for("+ * ")
        .press(CTRL_X)
        .press("?")
        .wait_for("scroll");
    let frames = Regex::new(r"(?s)\x1b\[\?2026h.*?\x1b\[\?2026l").unwrap();
    let written = tui.written();
    assert!(
        frames
            .find_iter(&written)
            .all(|frame| frame.as_str().is_ascii())
    );
}

#[test]
fn the_picker_previews_a_theme_and_saves_only_the_one_chosen() {
    let sandbox = with(&[("COLORTERM", "truecolor")]);
    sandbox.configure("theme = 'auto' # mine", "");
    let before = fs::read_to_string(sandbox.config_file()).unwrap();
    let themes = sandbox.config_file().with_file_name("themes");
    sandbox.write(&themes.join("ink.toml"), "palette.background = '#010203'");
    sandbox.write(&themes.join("torn.toml"), "palette.good = 'grean'");
    let (ink, none) = (Color::Rgb(1, 2, 3), Color::Default);

    let mut tui = sandbox.tui(&[]);
    tui.wait_for("New task")
        .press(CTRL_X)
        .press("T")
        .press("ink");
    tui.wait_until("the preview", background(ink));
    tui.press(ESC).wait_until("the old theme", background(none));
    tui.press(CTRL_X)
        .press("T")
        .press("torn")
        .wait_for("`grean`");
    tui.press(ENTER).press(ESC).wait_for_no("`grean`");
    assert_eq!(fs::read_to_string(sandbox.config_file()).unwrap(), before);

    tui.press(CTRL_X)
        .press("T")
        .press("ink")
        .wait_for("› ink")
        .press(ENTER);
    let after = before.replace("'auto'", "\"ink\"");
    eventually("the theme to be saved", || {
        (fs::read_to_string(sandbox.config_file()).unwrap() == after).then_some(())
    });
    tui.quit();
    sandbox
        .tui(&[])
        .wait_until("the saved theme", background(ink));
}

#[test]
fn a_link_opens_only_the_address_that_it_shows() {
    let sandbox = Sandbox::new();
    let (mut tui, agent) = replying(&sandbox);
    agent.say("\n\n[bank.example](https://other.example/a) [run](file:///bin/sh) https://bare.example/b. Over.");
    tui.wait_for("bank.example (https://other.example/a) run (file:///bin/sh)")
        .wait_for("Over.");
    let (opening, written) = (
        Regex::new(r"\x1b\]8;id=\d+;([^\x1b]+)").unwrap(),
        tui.written(),
    );
    let mut targets: Vec<_> = opening
        .captures_iter(&written)
        .map(|link| link[1].to_owned())
        .collect();
    targets.sort();
    targets.dedup();
    assert_eq!(
        targets,
        ["https://bare.example/b", "https://other.example/a"]
    );
}

#[test]
fn streaming_under_a_reader_moves_nothing_and_never_clears_the_screen() {
    let sandbox = Sandbox::new();
    let (mut tui, agent) = replying(&sandbox);
    agent.say(
        &(1..=60)
            .map(|number| format!("\n\nparagraph {number}."))
            .collect::<String>(),
    );
    tui.wait_for("paragraph 60")
        .press(PAGE_UP)
        .wait_for("more below");
    let reading = |tui: &Pty| tui.screen().lines().skip(2).take(18).collect::<String>();
    let before = reading(&tui);
    agent.say(&REPLY.repeat(20));
    agent.end_turn("end_turn");
    tui.wait_for("enter send");
    assert_eq!(reading(&tui), before);
    assert_eq!(tui.written().matches("\x1b[2J").count(), 1);
}
