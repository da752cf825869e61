//! Input past a limit, and time past one.

use serde_json::json;

use crate::support::keys::*;
use crate::support::{Finished, Sandbox, eventually};

#[test]
fn an_agent_that_floods_or_overflows_is_survived_within_a_gigabyte() {
    let sandbox = Sandbox::new();
    let mut run = sandbox.tui_after(
        "ulimit -v 1048576",
        &["run", "task", "go", "--json", "--detach"],
    );
    let mut agent = sandbox.puppet();
    agent.handshake();
    agent.expect_prompt();
    agent.say("Looking");
    assert_eq!(run.exit_code(), 0);

    agent.write(format!("{{\"a\":[{}0]}}\n", "0,".repeat(7 << 20)).as_bytes());
    agent.write(format!("{{\"a\":{}\n", "[".repeat(1 << 20)).as_bytes());
    for _ in 0..18 {
        agent.say(&"x".repeat(1 << 20));
    }
    for number in 0..=100 {
        agent.ask_to_run(&format!("make {number}"));
    }
    assert_eq!(agent.expect_answer("make 100"), "reject_once");
    sandbox.run(&["cancel", "task", "--close"]).assert(0, "");
    agent.end_turn("cancelled");
    sandbox.run(&["wait", "task"]);
    let log = std::fs::read_to_string(sandbox.task_dir("task").join("events.jsonl")).unwrap();
    for limit in [
        "over 500000 values",
        "over 120 levels",
        "text of over 16 MiB",
        "100 requests",
    ] {
        assert!(log.contains(limit), "{limit}");
    }
    sandbox.wait_for_no_process();
}

#[test]
fn an_endless_prompt_or_schema_is_refused_within_a_gigabyte() {
    let sandbox = Sandbox::new();
    for (shell, args) in [
        ("exec </dev/zero", &["run", "task", "-"][..]),
        (":", &["run", "task", "go", "--schema", "/dev/zero"]),
    ] {
        let mut run = sandbox.tui_after(&format!("ulimit -v 1048576; {shell}"), args);
        assert_eq!(run.wait_for("over 1 MiB").exit_code(), 2);
    }
    assert!(sandbox.tasks().is_empty());
}

fn with_limit(setting: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    let config = std::fs::read_to_string(sandbox.config_file()).unwrap();
    sandbox.write(&sandbox.config_file(), &format!("{config}{setting}\n"));
    sandbox
}

#[test]
fn a_turn_that_overruns_fails_and_names_its_limit() {
    for setting in ["silence_minutes = 0.02", "turn_minutes = 0.02"] {
        let sandbox = with_limit(setting);
        let run = sandbox.spawn(&["run", "task", "go"], b"");
        let agent = sandbox.puppet();
        agent.handshake();
        Finished::from(run).assert(1, setting);
        assert_eq!(sandbox.processes(), []);
    }
}

#[test]
fn a_refused_connection_is_tried_again_and_a_cancel_ends_the_wait() {
    let sandbox = Sandbox::new();
    let refuse = r#"[ -e "$HOME/up" ] || { echo "connect ECONNREFUSED" >&2; exit 1; }"#;
    sandbox.configure("", refuse);
    let mut tui = sandbox.tui(&["new", "task", "--prompt", "first"]);
    tui.wait_for("attempt 2 of 10")
        .press(CTRL_C)
        .wait_for("Cancelled");
    tui.send("second").wait_until("a second try", |screen| {
        screen.contents().matches("attempt 2 of").count() == 2
    });
    sandbox.write(&sandbox.home.join("up"), "");
    let mut agent = sandbox.puppet();
    agent.handshake();
    assert_eq!(agent.expect_prompt(), "second");
}

#[test]
fn the_limits_on_size_and_silence_can_be_set() {
    let sandbox = with_limit("tool_output_kib = 1\nline_mib = 1\nsilence_warning_minutes = 0.01");
    let mut tui = sandbox.tui(&["new", "task", "--prompt", "go"]);
    let mut agent = sandbox.puppet();
    agent.handshake();
    agent.expect_prompt();
    let output =
        json!([{"type": "content", "content": {"type": "text", "text": "x".repeat(2000)}}]);
    agent.update(json!({"sessionUpdate": "tool_call", "toolCallId": "a", "status": "completed", "content": output}));
    agent.say(&"y".repeat(1 << 20));
    tui.wait_for("line_mib").wait_for("silent for 0.01 minutes");
    assert!(
        json!(sandbox.events("task"))
            .to_string()
            .contains("the whole output was 2000 bytes")
    );
}

#[test]
fn steps_are_counted_for_an_agent_that_cannot_and_the_conversation_goes_on() {
    let sandbox = with_limit("max_steps = 2");
    let run = sandbox.spawn(&["run", "task", "go"], b"");
    let mut agent = sandbox.puppet();
    agent.handshake();
    agent.expect_prompt();
    let step = |calls: &[&str]| {
        for (update, status) in [
            ("tool_call", "in_progress"),
            ("tool_call_update", "completed"),
        ] {
            calls.iter().for_each(|id| {
                agent.update(json!({"sessionUpdate": update, "toolCallId": id, "status": status}))
            });
        }
    };
    step(&["a", "b", "c"]);
    agent.say("One step so far");
    eventually("the text", || {
        sandbox
            .run(&["log", "task"])
            .stdout
            .contains("so far")
            .then_some(())
    });
    assert_eq!(sandbox.tasks()[0]["detail"], "writing");
    step(&["d"]);
    agent.expect("session/cancel");
    agent.end_turn("cancelled");
    Finished::from(run).assert(0, "stopped early: max turn requests");
    sandbox
        .converse(&["run", "task", "on"], "done")
        .assert(0, "");
}
