//! Many windows and calls, one holder.

use rustix::process::Signal;
use serde_json::Value;

use super::TASK;
use crate::support::keys::*;
use crate::support::{Finished, Sandbox, kill};
use crate::tui::working;

#[test]
fn a_second_window_follows_commands_and_takes_over() {
    let sandbox = Sandbox::new();
    let mut follower = sandbox.tui(&[]);
    follower.wait_for("New task");
    let (mut owner, mut agent) = working(&sandbox, (80, 24));
    follower.wait_for(TASK).press("\x1b1").wait_for("Looking");
    follower.send("me too");
    owner.wait_for("queued 1  me too");
    agent.ask_to_run("make");
    follower
        .wait_for("wants to run")
        .press(CTRL_O)
        .answer_once_seen("y");
    assert_eq!(agent.expect_answer("make"), "allow_once");
    agent.reply(" and found");
    assert_eq!(agent.expect_prompt(), "me too");
    agent.say("Second");
    follower.wait_for("and found").wait_for("Second");

    kill(owner.pid(), Signal::KILL);
    follower.wait_for("Interrupted").send("my turn");
    assert_eq!(sandbox.puppet().handshake()["method"], "session/load");
}

#[test]
fn windows_see_each_others_tasks_come_and_go() {
    let sandbox = Sandbox::new();
    let mut windows = ["left", "right"].map(|name| sandbox.tui(&["new", name]));
    for window in &mut windows {
        window.wait_for("○ left").wait_for("○ right");
    }
    sandbox.run(&["rename", "left", "port"]).assert(0, "");
    windows[1].wait_for("port");
    sandbox.run(&["rm", "port", "--force"]).assert(0, "");
    windows[1].wait_for_no("port");
}

#[test]
fn of_racing_answers_one_wins_and_the_rest_are_told() {
    let sandbox = Sandbox::new();
    let agent = sandbox.detached("task");
    agent.ask_to_run("make");
    let waiting = sandbox.run(&["wait", "task"]);
    let id = waiting
        .assert(3, "")
        .stdout
        .split_whitespace()
        .nth(3)
        .unwrap();
    let racers = ["approve"; 4].map(|verb| sandbox.spawn(&[verb, "task", "--request", id], b""));
    let (won, lost): (Vec<_>, Vec<_>) = racers
        .map(Finished::from)
        .into_iter()
        .partition(|racer| racer.code == Some(0));
    assert_eq!(won.len(), 1);
    for loser in lost {
        loser.assert(2, "already settled. Approved");
    }
    assert_eq!(agent.expect_answer("make"), "allow_once");
    agent.reply("ok");
    assert_eq!(agent.leftovers(), [Value::Null; 0]);
}

#[test]
fn a_stalled_follower_delays_nothing_and_then_catches_up() {
    let sandbox = Sandbox::new();
    let agent = sandbox.detached("task");
    let mut follower = sandbox.tui(&["resume", "task"]);
    follower.wait_for("Looking");
    let group = rustix::process::Pid::from_raw(follower.pid().cast_signed()).unwrap();
    rustix::process::kill_process_group(group, Signal::STOP).unwrap();
    for number in 0..40 {
        agent.update(serde_json::json!({
            "sessionUpdate": "tool_call", "toolCallId": number.to_string(), "status": "completed",
            "content": [{"type": "content", "content": {"type": "text", "text": "x\n".repeat(100_000)}}],
        }));
    }
    agent.reply("The end");
    sandbox.run(&["wait", "task"]).assert(0, "");
    rustix::process::kill_process_group(group, Signal::CONT).unwrap();
    follower.wait_for("The end").wait_for("✓ done");
}

#[test]
fn a_socket_is_private_and_works_under_a_long_path() {
    use std::os::unix::fs::PermissionsExt;
    let mut sandbox = Sandbox::new();
    let data = sandbox.home.join("d".repeat(120));
    sandbox
        .environment
        .push(("XDG_DATA_HOME".into(), data.display().to_string()));
    let agent = sandbox.detached("task");
    let dir = data
        .join("agent-tui/tasks")
        .join(sandbox.tasks()[0]["id"].as_str().unwrap());
    assert_eq!(
        dir.join("socket").metadata().unwrap().permissions().mode() & 0o077,
        0
    );
    sandbox.run(&["cancel", "task"]).assert(0, "");
    agent.expect("session/cancel");
    agent.end_turn("cancelled");
    sandbox.wait_for_no_process();
    assert!(!dir.join("socket").exists());
}

#[test]
fn a_holder_whose_lock_is_removed_stops_its_turn() {
    let sandbox = Sandbox::new();
    let (mut tui, agent) = working(&sandbox, (80, 24));
    std::fs::remove_file(sandbox.task_dir(TASK).join("lock")).unwrap();
    agent.say(" unrecorded");
    tui.wait_for("lock file was removed");
    let events = sandbox.events(TASK);
    assert!(
        events
            .iter()
            .any(|event| event["failure"]["code"] == "lease_lost")
    );
    assert!(!format!("{events:?}").contains("unrecorded"));
    assert_eq!(agent.leftovers(), [Value::Null; 0]);
}

#[test]
fn two_windows_share_a_draft_and_neither_loses_the_others_text() {
    let sandbox = Sandbox::new();
    let mut one = sandbox.tui(&["new", "task"]);
    one.wait_for("task");
    let mut two = sandbox.tui(&["resume", "task"]);
    two.wait_for("task");
    let await_stored = |text: &str| {
        let id = sandbox.tasks()[0]["id"].as_str().unwrap().to_owned();
        let file = sandbox.data_dir().join(format!("drafts/{id}.txt"));
        crate::support::eventually("the draft", || {
            std::fs::read_to_string(&file).ok().filter(|it| it == text)
        });
    };
    one.press("from one");
    await_stored("from one");
    two.press("from two").wait_for("It is now in the history");
    await_stored("from two");
    one.press("\x1b[I").wait_for("│ from two");
    two.press("\x12").wait_for("from one");
}
