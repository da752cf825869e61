//! Finding, copying and exporting, with the real binary.

use base64::Engine;

use crate::support::Sandbox;
use crate::support::keys::*;

#[test]
fn a_hit_is_found_in_any_task_however_far_back_and_however_it_was_streamed() {
    let sandbox = Sandbox::new();
    let run = sandbox.spawn(&["run", "old", "go"], b"");
    let mut agent = sandbox.puppet();
    agent.handshake();
    agent.expect_prompt();
    agent.say("the Nee");
    agent.reply("dle is here");
    crate::support::Finished::from(run).assert(0, "");
    for _ in 0..3 {
        sandbox
            .converse(&["run", "old", "go"], &"filler ".repeat(12_000))
            .assert(0, "");
    }
    sandbox
        .converse(&["run", "new", "go"], "one more needle")
        .assert(0, "");

    let mut tui = sandbox.tui(&["resume", "new"]);
    tui.wait_for("one more")
        .press(CTRL_X)
        .press("fneedle")
        .wait_for("2 hits");
    tui.press(TAB)
        .wait_for("1 hit")
        .press(TAB)
        .wait_for("2 hits");
    tui.press(ENTER)
        .wait_for("▌  one more needle")
        .press("n")
        .wait_for("▌  the Needle is here");
}

#[test]
fn a_copy_goes_to_the_terminal_and_to_a_local_program() {
    let mut sandbox = Sandbox::new();
    sandbox
        .converse(&["run", "a", "go"], "héllo\nworld")
        .assert(0, "");
    let mut over_ssh = sandbox.tui(&["resume", "a"]);
    over_ssh
        .wait_for("world")
        .press(CTRL_X)
        .press("y")
        .wait_for("Sent 2 lines");
    let encoded = base64::engine::general_purpose::STANDARD.encode("héllo\nworld");
    over_ssh.wait_for_written(&format!("\x1b]52;c;{encoded}\x1b\\"));

    sandbox.install("wl-copy", "cat >\"$HOME/clipboard\"");
    sandbox
        .environment
        .push(("WAYLAND_DISPLAY".into(), "none".into()));
    sandbox
        .tui(&["resume", "a"])
        .wait_for("world")
        .press(CTRL_X)
        .press("y")
        .wait_for("Copied 2 lines");
    assert_eq!(
        std::fs::read_to_string(sandbox.home.join("clipboard")).unwrap(),
        "héllo\nworld"
    );
}

#[test]
fn the_mouse_can_be_left_to_the_terminal() {
    let sandbox = Sandbox::new();
    sandbox.configure("mouse = false", "");
    sandbox.tui(&[]).wait_until("no mouse", |screen| {
        screen.contents().contains("New task")
            && screen.mouse_protocol_mode() == vt100::MouseProtocolMode::None
    });
}

#[test]
fn an_export_is_markdown_that_no_message_can_break_out_of() {
    let sandbox = Sandbox::new();
    sandbox
        .converse(
            &["run", "a", "# Why?\n```"],
            "\x1b[31mBecause:\n\n~~~~sh\ncut sho",
        )
        .assert(0, "");
    sandbox.converse(&["run", "a", "more"], "No.").assert(0, "");
    let markdown = sandbox.run(&["export", "a"]).stdout;
    let conversation = "## You\n\n> # Why?\n> ```\n\n## Agent\n\nBecause:\n\n~~~~sh\ncut sho\n~~~~\n\n## You\n\n> more\n\n## Agent\n\nNo.\n";
    assert!(
        markdown.starts_with("# `a`\n") && markdown.ends_with(conversation),
        "{markdown}"
    );

    let mut tui = sandbox.tui(&["resume", "a"]);
    tui.wait_for("No.")
        .send("/export a.md")
        .wait_for("Exported to");
    assert_eq!(
        std::fs::read_to_string(sandbox.project.join("a.md")).unwrap(),
        markdown
    );
    tui.send("/export a.md").wait_for("is there already");
}

#[test]
fn a_first_start_with_no_agent_names_the_ways_forward() {
    let sandbox = Sandbox::new();
    sandbox.write(&sandbox.config_file(), "");
    let mut tui = sandbox.tui_sized((80, 24), &[]);
    tui.wait_for("No agent is ready")
        .wait_for("ANTHROPIC_API_KEY")
        .wait_for("/demo");
}
