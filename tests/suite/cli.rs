//! The commands that need no TUI.

use std::fs;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use crate::support::{Finished, Sandbox};

#[test]
fn run_prints_the_answer_and_ls_and_log_read_it_back() {
    let sandbox = Sandbox::new();
    assert_eq!(
        sandbox
            .converse(&["run", "first", "hello"], "Hi there")
            .assert(0, "")
            .stdout,
        "Hi there\n"
    );
    let task = &sandbox.tasks()[0];
    let expected = json!({
        "name": "first", "state": "completed", "stage": "active", "agent": "puppet",
        "dir": sandbox.project, "queued": 0, "requests": 0,
    });
    expected
        .as_object()
        .unwrap()
        .iter()
        .for_each(|(key, value)| assert_eq!(task[key], *value));
    assert!(sandbox.run(&["ls"]).stdout.contains("first  done   puppet"));
    assert_eq!(
        sandbox.run(&["log", "fir"]).stdout,
        "> hello\n\nHi there\n\n"
    );

    let dir = sandbox.task_dir("first");
    assert!(
        fs::read_to_string(dir.join("task.toml"))
            .unwrap()
            .starts_with("format = 1\n")
    );
    let files = dir.read_dir().unwrap().map(|entry| entry.unwrap().path());
    for path in files.chain([
        dir.clone(),
        sandbox.data_dir(),
        sandbox.data_dir().join("projects.toml"),
    ]) {
        assert_eq!(
            path.metadata().unwrap().permissions().mode() & 0o077,
            0,
            "{path:?}"
        );
    }
}

#[test]
fn run_json_prints_the_events_that_the_log_holds() {
    let sandbox = Sandbox::new();
    let printed = sandbox
        .converse(&["run", "first", "hello", "--json"], "Hi")
        .stdout;
    let printed: Vec<Value> = printed
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect();
    assert_eq!(printed.last().unwrap()["outcome"], "completed");
    assert!(sandbox.events("first").starts_with(&printed));
    assert!(
        printed
            .iter()
            .zip(1..)
            .all(|(event, seq)| event["seq"] == seq)
    );
}

#[test]
fn run_reads_stdin_and_with_nobody_to_ask_denies() {
    let sandbox = Sandbox::new();
    for (flags, option, note) in [
        (&[][..], "reject_once", "Denied"),
        (&["--yolo"], "allow_once", ""),
    ] {
        let run = sandbox.spawn(
            &[&["run", "task", "-"], flags].concat(),
            "\u{feff}one\r\ntwo\r\n".as_bytes(),
        );
        let mut agent = sandbox.puppet();
        agent.handshake();
        assert_eq!(agent.expect_prompt(), "one\ntwo");
        agent.ask_to_run("make");
        assert_eq!(agent.expect_answer("make"), option);
        agent.reply("ok");
        Finished::from(run).assert(0, note);
    }
}

#[test]
fn run_asks_on_a_terminal() {
    let sandbox = Sandbox::new();
    let mut terminal = sandbox.tui(&["run", "task", "go"]);
    let mut agent = sandbox.puppet();
    agent.handshake();
    agent.expect_prompt();
    agent.ask_to_run("make\rall");
    terminal
        .wait_for("make‹CR›all")
        .wait_for("Allow?")
        .send("y");
    assert_eq!(agent.expect_answer("make\rall"), "allow_once");
    agent.reply("built");
    assert_eq!(terminal.wait_for("built").exit_code(), 0);
}

#[test]
fn a_refused_resume_keeps_the_prompt_unsent_and_offers_a_fresh_start() {
    let sandbox = Sandbox::new();
    sandbox.converse(&["run", "task", "one"], "ok");
    let run = sandbox.spawn(&["run", "task", "two"], b"");
    let agent = sandbox.puppet();
    agent.send(json!({"id": agent.initialize()["id"], "error": {"code": -32603, "message": "no such session"}}));
    Finished::from(run)
        .assert(1, "no such session")
        .assert(1, "--fresh");
    assert!(agent.leftovers().is_empty());

    let run = sandbox.spawn(&["run", "task", "three", "--fresh"], b"");
    let mut agent = sandbox.puppet();
    assert_eq!(agent.handshake()["method"], "session/new");
    agent.expect_prompt();
    agent.reply("anew");
    Finished::from(run).assert(0, "");
    assert!(
        sandbox
            .run(&["log", "task"])
            .stdout
            .contains("> two (not sent)")
    );
}

#[test]
fn a_logged_out_agent_is_named() {
    let sandbox = Sandbox::new();
    let run = sandbox.spawn(&["run", "task", "go"], b"");
    let agent = sandbox.puppet();
    agent.send(
        json!({"id": agent.initialize()["id"], "error": {"code": -32000, "message": "Log in"}}),
    );
    Finished::from(run).assert(1, "puppet is not logged in");
}

#[test]
fn wrong_usage_says_what_to_do_and_changes_nothing() {
    let sandbox = Sandbox::new();
    sandbox.converse(&["run", "fix-login", "go"], "ok");
    sandbox.converse(&["run", "fix-logout", "go"], "ok");
    let cases: &[(&[&str], i32, &str)] = &[
        (&[], 2, "use `agent-tui run"),
        (&["new", "x"], 2, "use `agent-tui run"),
        (
            &["resume", "fix-lgin"],
            2,
            "The nearest: fix-login, fix-logout.",
        ),
        (&["log", "fix"], 2, "could mean several tasks"),
        (&["run", "x", " "], 2, "blank"),
        (&["run", "a\nb", "go"], 2, "control characters"),
        (&["run", "x", "go", "--mode", "wild"], 2, "safe"),
        (
            &["run", "x", "go", "--agent", "cladue"],
            2,
            "Did you mean `claude`?",
        ),
        (
            &["run", "x", "go", "--agent", "claude"],
            1,
            "npm install -g @anthropic-ai/claude-code",
        ),
        (
            &["run", "fix-login", "go", "--agent", "codex"],
            2,
            "runs on puppet",
        ),
        (
            &["run", "fix-login", "see @none.png", "--yolo"],
            2,
            "no such file",
        ),
    ];
    for (args, code, message) in cases {
        assert_eq!(sandbox.run(args).assert(*code, message).stdout, "");
    }
    Finished::from(sandbox.spawn(&["run", "x", "-"], &vec![b'x'; 3 << 20])).assert(2, "over 1 MiB");
    assert_eq!(
        sandbox
            .tui(&["new", "fix-login"])
            .wait_for("already has a task named")
            .exit_code(),
        2
    );
    assert_eq!(
        sandbox
            .tasks()
            .iter()
            .map(|task| task["mode"].clone())
            .collect::<Vec<_>>(),
        ["safe"; 2]
    );

    sandbox.configure("theme = ", "");
    sandbox.run(&["ls"]).assert(2, "config.toml");
}

#[test]
fn run_in_another_repository_makes_a_task_there() {
    let mut sandbox = Sandbox::new();
    sandbox.converse(&["run", "task", "go"], "in the shop");
    sandbox.cwd = sandbox.home.join("docs");
    sandbox.write(&sandbox.cwd.join(".git/HEAD"), "ref: refs/heads/main\n");
    sandbox.converse(&["run", "task", "go"], "in the docs");
    assert!(sandbox.run(&["log", "task"]).stdout.contains("in the docs"));
    sandbox.cwd = sandbox.home.clone();
    sandbox
        .run(&["log", "task"])
        .assert(2, "could mean several tasks");
}

#[test]
fn damage_to_one_file_costs_only_what_it_hit() {
    let sandbox = Sandbox::new();
    for name in ["torn", "garbled", "newer"] {
        sandbox.converse(&["run", name, "go"], "before");
    }
    let [torn, garbled, newer] = ["torn", "garbled", "newer"].map(|name| sandbox.task_dir(name));
    let mut log = fs::File::options()
        .append(true)
        .open(torn.join("events.jsonl"))
        .unwrap();
    log.write_all(b"{\"seq\":99,\"ty\0\0").unwrap();
    fs::write(garbled.join("task.toml"), "name = ").unwrap();
    let record = fs::read_to_string(newer.join("task.toml"))
        .unwrap()
        .replace("format = 1", "format = 99");
    fs::write(newer.join("task.toml"), &record).unwrap();

    sandbox
        .converse(&["run", "torn", "again"], "after")
        .assert(0, "task.toml");
    let log = sandbox.run(&["log", "torn"]);
    assert_eq!(
        log.assert(0, "could not be read: 1").stdout,
        "> go\n\nbefore\n\n> again\n\nafter\n\n"
    );
    assert!(sandbox.run(&["log", "newer"]).stdout.contains("before"));
    sandbox
        .run(&["run", "newer", "again"])
        .assert(1, "read-only");
    assert_eq!(fs::read_to_string(newer.join("task.toml")).unwrap(), record);
    assert_eq!(
        fs::read_to_string(garbled.join("task.toml")).unwrap(),
        "name = "
    );
}
