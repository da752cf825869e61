//! The real binary in a real pty, against a fake agent.

use rustix::process::Signal;
use serde_json::json;

use crate::support::keys::*;
use crate::support::{Pty, Puppet, Sandbox, eventually, kill};

/// A window with one task whose first turn is running.
pub fn working(sandbox: &Sandbox, size: (u16, u16)) -> (Pty, Puppet) {
    let mut tui = sandbox.tui_sized(size, &[]);
    tui.wait_for("New task").send("Fix the login redirect");
    let mut agent = sandbox.puppet();
    agent.handshake();
    assert_eq!(agent.expect_prompt(), "Fix the login redirect");
    agent.say("Looking");
    tui.wait_for("Looking");
    (tui, agent)
}

#[test]
fn a_day_from_the_first_prompt_to_a_resume() {
    for size in [(160, 48), (80, 24)] {
        let mut sandbox = Sandbox::new();
        let (mut tui, mut first) = working(&sandbox, size);
        first.ask_to_run("npm test");
        tui.wait_for("wants to run").press(CTRL_O).press("y");
        assert_eq!(first.expect_answer("npm test"), "allow_once");
        tui.send("it cannot be steered")
            .wait_for("queued 1  it cannot be steered");

        tui.press(CTRL_X).press("n").send("Write the docs");
        let mut second = sandbox.puppet();
        second.handshake();
        second.expect_prompt();
        second.reply("Docs written");
        tui.wait_for("Docs written")
            .press("\x1b1")
            .wait_for("Looking");
        first.reply("Fixed");
        assert_eq!(first.expect_prompt(), "it cannot be steered");
        first.reply("Noted");
        tui.wait_for("Noted")
            .wait_for("enter send")
            .press("half a thought")
            .wait_for("half a thought")
            .quit();
        tui.wait_for("agent-tui resume fix-login-redirect");

        sandbox.cwd = sandbox.home.clone();
        let mut tui = sandbox.tui_sized(size, &["resume", "fix"]);
        tui.wait_for("Noted")
            .wait_for("half a thought")
            .press(ENTER);
        let mut again = sandbox.puppet();
        let opened = again.handshake();
        assert_eq!(opened["method"], "session/load");
        assert_eq!(
            opened["params"],
            json!({"cwd": sandbox.project, "mcpServers": [], "sessionId": "conversation"})
        );
        assert_eq!(again.expect_prompt(), "half a thought");
        again.reply("I remember");
        assert!(
            !tui.wait_for("I remember")
                .screen()
                .contains("replayed history")
        );
    }
}

#[test]
fn typing_never_answers_a_request() {
    let sandbox = Sandbox::new();
    let (mut tui, mut agent) = working(&sandbox, (80, 24));
    tui.press("sa").wait_for("│ sa");
    agent.ask_to_run("rm -rf build");
    tui.wait_for("wants to run")
        .send("y yes and run")
        .wait_for("queued 1  say yes and run");
    assert_eq!(sandbox.tasks()[0]["requests"], 1);

    tui.press(CTRL_O).press("r").send("keep it");
    assert_eq!(agent.expect_answer("rm -rf build"), "reject_once");
    agent.end_turn("cancelled");
    assert!(
        agent.expect_prompt().ends_with("keep it"),
        "the reason goes before the queue"
    );
    agent.reply("Kept");
    assert_eq!(agent.expect_prompt(), "say yes and run");
}

#[test]
fn an_interrupt_pauses_the_queue_until_it_is_resumed() {
    let sandbox = Sandbox::new();
    let (mut tui, mut agent) = working(&sandbox, (80, 24));
    tui.press("one\ttwo\t")
        .wait_for("queued 2  two")
        .press(&ESC.repeat(2));
    agent.expect("session/cancel");
    agent.end_turn("cancelled");
    tui.wait_for("queued 1 (paused)  one")
        .wait_for("queued 2 (paused)  two")
        .wait_for("resume the queue");
    assert_eq!(sandbox.tasks()[0]["state"], "cancelled");

    tui.press(ENTER);
    for text in ["one", "two"] {
        assert_eq!(agent.expect_prompt(), text);
        agent.reply(&format!("did {text}"));
    }
    tui.wait_for("did two").wait_for("enter send").quit();
    assert!(agent.leftovers().is_empty());
}

#[test]
fn a_path_at_the_start_is_no_command() {
    let sandbox = Sandbox::new();
    let mut tui = sandbox.tui(&["new"]);
    tui.wait_for("idle").send("/etc/hosts has the wrong entry");
    let mut agent = sandbox.puppet();
    agent.handshake();
    assert_eq!(agent.expect_prompt(), "/etc/hosts has the wrong entry");
    tui.wait_for("etc-hosts-has");
}

#[test]
fn no_control_sequence_gets_from_an_agent_to_the_terminal() {
    const ATTACK: &str = "\x1b]52;c;cHduZWQ=\x07\x1b]0;pwned\x07\x1b[?1049l\u{9b}31m";
    let sandbox = Sandbox::new();
    let (mut tui, agent) = working(&sandbox, (160, 48));
    agent.say(&format!("{ATTACK} &#27;]0;entity"));
    agent.update(json!({"sessionUpdate": "session_info_update", "title": ATTACK}));
    let output =
        json!({"type": "text", "text": format!("{ATTACK}\n\x1b[32mgreen\x1b[0m\n10%\r\x1b[K100%")});
    agent.update(json!({
        "sessionUpdate": "tool_call", "toolCallId": "a", "title": ATTACK, "status": "failed",
        "content": [{"type": "content", "content": output}],
    }));
    agent.ask_to_run(ATTACK);
    let screen = tui.wait_for("wants to run").wait_for("green").screen();
    assert!(screen.contains("100%") && !screen.contains("10%"));

    let name = "fix-login-redirect";
    let printed = [
        &["log", name][..],
        &["log", name, "--json"],
        &["ls"],
        &["ls", "--json"],
    ]
    .map(|args| sandbox.run(args).stdout);
    assert!(
        printed
            .iter()
            .all(|text| !text.is_empty() && !text.contains(|c: char| c.is_control() && c != '\n'))
    );
    for sequence in [
        "\x1b]52",
        "\x1b]0;pwned",
        "\x1b]0;entity",
        "\x1b[?1049l",
        "\u{9b}",
        "\x07",
    ] {
        assert!(!tui.written().contains(sequence), "{sequence:?}");
    }
}

#[test]
fn a_killed_agent_fails_its_task_and_the_next_message_starts_another() {
    let sandbox = Sandbox::new();
    sandbox.configure("", "echo out of memory >&2");
    let (mut tui, agent) = working(&sandbox, (160, 48));
    agent.ask_to_run("make");
    tui.wait_for("wants to run")
        .press("later\t")
        .wait_for("queued 1");
    kill(agent.pid, Signal::KILL);
    tui.wait_for("SIGKILL")
        .wait_for("out of memory")
        .wait_for("queued 1 (paused)")
        .wait_for_no("wants to run");

    tui.send("try again");
    let mut again = sandbox.puppet();
    assert_eq!(again.handshake()["method"], "session/load");
    assert_eq!(again.expect_prompt(), "try again");
}

#[test]
fn a_crash_keeps_the_transcript_the_queue_and_the_draft() {
    let sandbox = Sandbox::new();
    let (mut tui, _agent) = working(&sandbox, (80, 24));
    tui.press("next\thalf typed").wait_for("queued 1");
    let drafts = sandbox.data_dir().join("drafts");
    eventually("the draft to be saved", || {
        let mut texts = drafts
            .read_dir()
            .ok()?
            .filter_map(|entry| Some(entry.ok()?.path()).filter(|path| path.extension().is_some()))
            .filter_map(|path| std::fs::read(path).ok());
        texts.any(|text| text == b"half typed").then_some(())
    });
    tui.press(CTRL_X).wait_for("Next task");
    kill(tui.pid(), Signal::KILL);
    tui.exit_code();

    let mut tui = sandbox.tui_sized((80, 24), &["resume"]);
    tui.wait_for("puppet · shop").press(ENTER);
    tui.wait_for("Looking")
        .wait_for("Interrupted")
        .wait_for("queued 1 (paused)  next")
        .wait_for("half typed");
}

#[test]
fn scrolling_back_reaches_the_start_of_a_long_log() {
    let sandbox = Sandbox::new();
    for turn in 0..4 {
        let reply = format!("begin {turn}\n\n{}\n\nend {turn}", "filler ".repeat(12_000));
        sandbox
            .converse(&["run", "long", "go"], &reply)
            .assert(0, "");
    }
    let mut tui = sandbox.tui(&["resume", "long"]);
    tui.wait_for("end 3")
        .press(&PAGE_UP.repeat(200))
        .wait_for("begin 0");
    tui.press(&PAGE_DOWN.repeat(200)).wait_for("end 3");
}

#[test]
fn a_transcript_is_found_behind_pages_of_a_subagents_output() {
    let sandbox = Sandbox::new();
    sandbox.converse(&["run", "task", "go"], "the reply");
    let last = sandbox.events("task").pop().unwrap();
    let line = |seq| {
        let event = json!({"seq": seq, "at": last["at"], "task": last["task"], "subagent": "child", "type": "notice", "level": "info", "text": "x".repeat(100)});
        format!("{event}\n")
    };
    let (first, dir) = (last["seq"].as_u64().unwrap() + 1, sandbox.task_dir("task"));
    let log = std::fs::read_to_string(dir.join("events.jsonl")).unwrap();
    sandbox.write(
        &dir.join("events.jsonl"),
        &(log + &(first..first + 3000).map(line).collect::<String>()),
    );
    sandbox.run(&["pin", "task"]).assert(0, "");
    sandbox.tui(&["resume", "task"]).wait_for("the reply");
}

#[test]
fn code_is_coloured_and_the_theme_follows_the_terminal() {
    let colour_of_keyword = |indices: std::ops::Range<u8>| {
        move |screen: &vt100::Screen| {
            let mut cells =
                (0..24).flat_map(|row| (0..80).filter_map(move |column| screen.cell(row, column)));
            cells.any(|cell| cell.contents() == "f" && matches!(cell.fgcolor(), vt100::Color::Idx(index) if indices.contains(&index)))
        }
    };
    let sandbox = Sandbox::new();
    let (mut tui, agent) = working(&sandbox, (80, 24));
    agent.say("\n```rust\nfn main() {}\n");
    tui.wait_until("the terminal's own magenta", colour_of_keyword(5..6));
    tui.press("\x1b]11;rgb:0000/0000/0000\x1b\\")
        .wait_until("the dark theme's keyword", colour_of_keyword(140..232));
    tui.press("\x1b]11;rgb:ffff/ffff/ffff\x1b\\")
        .wait_until("the light theme's keyword", colour_of_keyword(16..140));
    tui.resize(130, 30).wait_for("│ fix-login-redirect");
}

#[test]
fn a_missing_agent_is_named_and_the_prompt_is_kept() {
    let sandbox = Sandbox::new();
    let mut tui = sandbox.tui(&[]);
    tui.wait_for("New task")
        .send("/agent codex")
        .send("do the thing");
    tui.wait_until("the refusal", |screen| {
        screen
            .contents()
            .matches("npm install -g @openai/codex")
            .count()
            == 2
    });
    tui.wait_for("│ do the thing");
    assert!(sandbox.tasks().is_empty());
}
