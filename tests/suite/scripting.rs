//! A script can do all that a person can.

use std::io::{BufRead, BufReader};

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::support::{Finished, Sandbox, kill};

#[track_caller]
fn says(sandbox: &Sandbox, args: &[&str], code: i32) -> String {
    sandbox
        .run(args)
        .assert(code, "")
        .stdout
        .trim_end()
        .to_owned()
}

#[test]
fn send_starts_a_task_that_nobody_runs_and_an_id_is_sent_once() {
    let sandbox = Sandbox::new();
    sandbox.converse(&["run", "task", "one"], "ok");
    let send = ["send", "task", "two", "--id", "a"];
    let sending = sandbox.spawn(&send, b"");
    let mut agent = sandbox.puppet();
    agent.handshake();
    assert_eq!(agent.expect_prompt(), "two");
    agent.say("On it");
    Finished::from(sending).assert(0, "");
    for _ in 0..2 {
        assert_eq!(
            says(&sandbox, &["send", "task", "three", "--id", "b"], 0),
            "queued 1"
        );
    }
    sandbox
        .run(&["send", "task", "other", "--id", "a"])
        .assert(2, "used for another message");
    sandbox
        .run(&["run", "task", "four"])
        .assert(1, "is working");
    assert!(
        says(&sandbox, &["wait", "task", "--timeout", "0.1"], 124).contains("queued 1 b  three")
    );

    let waiting = sandbox.spawn(&["wait", "task"], b"");
    agent.reply("!");
    assert_eq!(agent.expect_prompt(), "three");
    agent.reply("Done");
    assert_eq!(Finished::from(waiting).assert(0, "").stdout, "done\n");
    sandbox.wait_for_no_process();
    assert_eq!(says(&sandbox, &send, 0), "accepted");
    assert_eq!(sandbox.processes(), []);
}

#[test]
fn a_queue_is_changed_paused_and_resumed() {
    let sandbox = Sandbox::new();
    let agent = sandbox.detached("task");
    for id in ["a", "b", "c"] {
        says(&sandbox, &["send", "task", id, "--queue", "--id", id], 0);
    }
    for change in [
        &["rm", "a"][..],
        &["move", "c", "1"],
        &["edit", "c", "first"],
    ] {
        says(&sandbox, &[&["queue", "task"], change].concat(), 0);
    }
    says(&sandbox, &["cancel", "task"], 0);
    agent.expect("session/cancel");
    agent.end_turn("cancelled");
    assert_eq!(
        says(&sandbox, &["wait", "task"], 4),
        "cancelled\nqueued 1 (paused) c  first\nqueued 2 (paused) b  b"
    );
    assert_eq!(
        says(&sandbox, &["send", "task", "a", "--id", "a"], 4),
        "cancelled"
    );
    says(
        &sandbox,
        &[
            "command",
            "task",
            r#"{"command": "unqueue", "message": "b"}"#,
        ],
        0,
    );
    says(&sandbox, &["set", "task", "--mode", "edits"], 0);
    says(&sandbox, &["queue", "task", "resume"], 0);
    let mut agent = sandbox.puppet();
    agent.handshake();
    assert_eq!(agent.expect_prompt(), "first");
    agent.reply("ok");
    assert_eq!(says(&sandbox, &["wait", "task"], 0), "done");
    assert_eq!(sandbox.tasks()[0]["mode"], "edits");
}

#[test]
fn one_of_several_requests_is_answered_only_by_its_id() {
    let sandbox = Sandbox::new();
    let agent = sandbox.detached("task");
    sandbox
        .run(&["approve", "task"])
        .assert(2, "no request waiting");
    for command in ["make a", "rm b", "ls /"] {
        agent.ask_to_run(command);
    }
    let requests = crate::support::eventually("all three", || {
        let task: Value =
            serde_json::from_str(&says(&sandbox, &["show", "task", "--json"], 0)).unwrap();
        task["requests"]
            .as_array()
            .cloned()
            .filter(|requests| requests.len() == 3)
    });
    let id = |index: usize| &requests[index]["id"].as_str().unwrap()[..8];
    sandbox
        .run(&["approve", "task"])
        .assert(2, "--request")
        .assert(2, "rm b");
    sandbox
        .run(&["answer", "task", "y", "--request", id(1)])
        .assert(2, "no question");
    assert_eq!(
        says(&sandbox, &["deny", "task", "--request", id(1)], 0),
        "denied: run rm b"
    );
    assert_eq!(agent.expect_answer("rm b"), "reject_once");
    assert!(
        says(
            &sandbox,
            &["approve", "task", "--request", id(0), "--for-task"],
            0
        )
        .contains("now allowed: shell(make")
    );
    assert_eq!(agent.expect_answer("make a"), "allow_once");
    agent.end_turn("refusal");
    says(&sandbox, &["rm", "task", "--force"], 0);
    sandbox.wait_for_no_process();
}

#[test]
fn a_run_prints_its_own_reply_and_leaves_the_queue_running() {
    let sandbox = Sandbox::new();
    let run = sandbox.spawn(&["run", "task", "one"], b"");
    let mut agent = sandbox.puppet();
    agent.handshake();
    agent.expect_prompt();
    says(&sandbox, &["send", "task", "two", "--queue"], 0);
    agent.reply("First");
    assert_eq!(agent.expect_prompt(), "two");
    agent.say("Second");
    assert_eq!(Finished::from(run).assert(0, "").stdout, "First\n");
    agent.reply("");
    sandbox.wait_for_no_process();
}

#[test]
fn a_run_goes_through_the_window_that_holds_its_task() {
    let sandbox = Sandbox::new();
    let (mut tui, mut agent) = crate::tui::working(&sandbox, (80, 24));
    agent.reply("!");
    tui.wait_for("✓ done");
    let run = sandbox.spawn(&["run", "fix-login-redirect", "again"], b"");
    assert_eq!(agent.expect_prompt(), "again");
    agent.reply("From the window's agent");
    assert_eq!(
        Finished::from(run).assert(0, "").stdout,
        "From the window's agent\n"
    );
}

#[test]
fn the_four_intents() {
    let sandbox = Sandbox::new();
    let result = |args: &[&str]| -> Value {
        let run = sandbox.converse(&[&["run", "task", "go", "--result"], args].concat(), "Hi");
        serde_json::from_str(&run.assert(0, "").stdout).unwrap()
    };
    sandbox
        .run(&["run", "task", "go", "--continue"])
        .assert(2, "no task named");
    sandbox
        .run(&["run", "task", "go", "--continue", "--stateless"])
        .assert(2, "cannot be used with");
    assert_eq!(result(&["--stateless"])["reply"], "Hi");
    assert!(sandbox.tasks().is_empty());
    let fates = [&[][..], &["--continue"], &["--fresh"]]
        .map(|args| result(args)["conversation_was"].clone());
    assert_eq!(fates, ["created", "reused", "replaced"]);
    sandbox
        .run(&["run", "task", "go", "--stateless"])
        .assert(2, "already a task");
    sandbox
        .converse(&["run", "child", "on", "--fork", "task"], "Forked")
        .assert(0, "");
    assert!(says(&sandbox, &["log", "child"], 0).starts_with("> go"));
    assert!(!says(&sandbox, &["log", "task"], 0).contains("Forked"));
}

#[test]
fn a_schema_is_checked_before_launch_and_holds_the_reply() {
    let sandbox = Sandbox::new();
    let run = |flags: &[&str], reply| {
        sandbox.converse(
            &[&["run", "task", "go", "--schema", "s.json"], flags].concat(),
            reply,
        )
    };
    sandbox.write(&sandbox.project.join("s.json"), "{");
    sandbox
        .run(&["run", "task", "go", "--schema", "s.json"])
        .assert(2, "not JSON");
    assert!(sandbox.tasks().is_empty());

    sandbox.write(
        &sandbox.project.join("s.json"),
        "\u{feff}{\r\n\"required\": [\"a\"]}\r\n",
    );
    assert_eq!(
        run(&[], "```json\n{\"a\": 1}\n```").assert(0, "").stdout,
        "{\"a\":1}\n"
    );
    assert_eq!(
        run(&[], "{}")
            .assert(1, "\"a\" is a required property")
            .stdout,
        ""
    );
    assert_eq!(
        run(&["--allow-invalid"], "{}")
            .assert(0, "does not fit")
            .stdout,
        "{}\n"
    );
    let result: Value = serde_json::from_str(&run(&["--result"], "no").stdout).unwrap();
    assert_eq!(
        (&result["failure"]["code"], &result["structured"]["valid"]),
        (&json!("policy_error"), &json!(false))
    );
}

#[test]
fn log_follows_until_its_reader_leaves() {
    let sandbox = Sandbox::new();
    let agent = sandbox.detached("task");
    let mut log = sandbox.spawn(&["log", "task", "--follow"], b"");
    let mut lines = BufReader::new(log.stdout.take().unwrap())
        .lines()
        .map(Result::unwrap);
    let mut next = || lines.find(|line| !line.is_empty()).unwrap();
    assert_eq!(next(), "> go");
    agent.ask_to_run("make");
    assert_eq!([next(), next()], ["Looking", "[waits for you] run make"]);
    kill(sandbox.holder("task"), Signal::KILL);
    assert_eq!(next(), "[interrupted] run make");
    assert!(next().starts_with("[Interrupted"));
    drop(lines);
    assert_eq!(Finished::from(log).assert(0, "").stderr, "");
}

#[test]
fn a_terminal_is_shown_progress_that_leaves_no_trace() {
    let sandbox = Sandbox::new();
    let agent = sandbox.detached("task");
    let mut terminal = sandbox.tui(&["wait", "task"]);
    terminal.wait_for("● task").wait_for("writing");
    agent.reply("!");
    assert_eq!(terminal.exit_code(), 0);
    assert_eq!(terminal.screen().trim(), "done");
}

#[test]
fn a_log_can_be_read_on_from_where_it_was_left() {
    let sandbox = Sandbox::new();
    sandbox
        .converse(&["run", "task", "one"], "done")
        .assert(0, "");
    let log = |more: &[&str]| {
        sandbox
            .run(&[&["log", "task", "--json"], more].concat())
            .stdout
    };
    let rest: String = log(&[]).split_inclusive('\n').skip(3).collect();
    assert!(rest.contains("turn_finished") && log(&["--after", "3"]) == rest);
}

#[test]
fn a_turn_beside_a_busy_task_suggests_a_worktree() {
    let sandbox = Sandbox::new();
    let first = sandbox.spawn(&["run", "first", "go"], b"");
    let mut agent = sandbox.puppet();
    agent.handshake();
    agent.expect_prompt();
    sandbox
        .converse(&["run", "second", "go"], "done")
        .assert(0, "`first` is working in this directory too");
    agent.reply("done");
    Finished::from(first).assert(0, "");
}
