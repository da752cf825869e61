//! Agents that misbehave as processes.

use std::fs;

use rustix::process::Signal;
use serde_json::json;

use crate::support::{Finished, Sandbox, eventually, is_running, kill};

#[test]
fn noise_and_bad_encoding_do_not_stop_a_turn() {
    let sandbox = Sandbox::new();
    sandbox.write(
        &sandbox.home.join("noise"),
        &"a line of noise\n".repeat(70_000),
    );
    sandbox.configure("", r#"cat "$HOME/noise" >&2; echo "Welcome to the agent""#);
    let run = sandbox.spawn(&["run", "noisy", "go"], b"");
    let mut agent = sandbox.puppet();
    agent.handshake();
    agent.expect_prompt();
    agent.write(b"[info] plain log line\n42\n{\"half\": \n");
    agent.write(format!("{}\n", "x".repeat(17 << 20)).as_bytes());
    agent.send(json!({"id": 7, "method": "fs/read_text_file"}));
    assert_eq!(agent.receive()["error"]["code"], -32601);
    agent.write(b"{\"method\":\"session/update\",\"params\":{\"update\":{\"sessionUpdate\":\"agent_message_chunk\",");
    agent.write(b"\"content\":{\"text\":\"caf\xe9 \\ud83d\"}}}}\r\n");
    agent.reply("!");

    assert_eq!(
        Finished::from(run).assert(0, "`line_mib`").stdout,
        "caf\u{fffd} \u{fffd}!\n"
    );
    let kept = fs::read_to_string(sandbox.task_dir("noisy").join("diagnostics.log")).unwrap();
    assert!(kept.contains("a line of noise") && kept.contains("[info] plain log line"));
    assert!(kept.len() <= 128 * 1024);
}

#[test]
fn no_child_survives_the_end_of_a_run() {
    let mut sandbox = Sandbox::new();
    sandbox.environment.push((
        "PERL".into(),
        which::which("perl").unwrap().display().to_string(),
    ));
    // One that ignores SIGTERM, one with no environment, and an orphan in a session of its own.
    let children = r#"
        (trap '' TERM; exec sleep 600) & echo $! >>"$HOME/children"
        "$PERL" -e '%ENV = (); exec $^X, "-e", "sleep 600"' & echo $! >>"$HOME/children"
        ("$PERL" -MPOSIX -e 'setsid; sleep 600' & echo $! >>"$HOME/children")
    "#;
    sandbox.configure("", children);
    sandbox
        .converse(&["run", "wrapped", "go"], "done")
        .assert(0, "");
    let children = fs::read_to_string(sandbox.home.join("children")).unwrap();
    assert_eq!(
        children.lines().map(is_running).collect::<Vec<_>>(),
        [false; 3]
    );
}

#[test]
fn an_agent_that_ignores_a_cancel_is_ended_by_force() {
    let sandbox = Sandbox::new();
    let run = sandbox.spawn(&["run", "deaf", "go"], b"");
    let mut agent = sandbox.puppet();
    agent.handshake();
    agent.expect_prompt();
    agent.say("partial");
    eventually("the reply", || {
        sandbox
            .run(&["log", "deaf"])
            .stdout
            .contains("partial")
            .then_some(())
    });
    kill(run.id(), Signal::INT);
    agent.expect("session/cancel");
    assert_eq!(
        Finished::from(run).assert(4, "Cancelled").stdout,
        "partial\n"
    );
    assert!(!is_running(&agent.pid.to_string()));
}

#[test]
fn an_agent_that_never_answers_or_exits_at_once_rejects_the_prompt() {
    let sandbox = Sandbox::new();
    let agents = "[agents.mute]\nprotocol = 'acp'\ncommand = ['sleep', '600']\nhandshake_seconds = 0\n\
                  [agents.broken]\nprotocol = 'codex'\ncommand = ['sh', '-c', 'echo bad flag >&2; exit 3']";
    sandbox.configure(agents, "");
    sandbox
        .run(&["run", "a", "go", "--agent", "mute"])
        .assert(1, "handshake_seconds");
    sandbox
        .run(&["run", "b", "go", "--agent", "broken"])
        .assert(1, "exit status: 3).\nbad flag");
    for name in ["a", "b"] {
        assert!(
            sandbox
                .events(name)
                .iter()
                .any(|event| event["delivery"] == "rejected")
        );
    }
}

#[test]
fn an_agent_cannot_open_our_terminal() {
    let sandbox = Sandbox::new();
    sandbox.configure("", "(echo INTRUDER >/dev/tty)");
    let (tui, _agent) = crate::tui::working(&sandbox, (80, 24));
    assert!(!tui.written().contains("INTRUDER"));
}
