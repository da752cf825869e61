//! Each tool, by what the model is told and what happens on disk.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use super::{call, stage};
use crate::scripted_model::{Gate, ScriptedModel, Step, Upset};
use crate::support::keys::*;
use crate::support::{eventually, is_running};

#[test]
fn reads_and_searches_need_no_asking_but_secrets_and_the_outside_do() {
    let stage = stage();
    for file in ["src/a.rs", "src/b.txt", "out/c.rs", ".env"] {
        stage.put(file, "one\r\nneedle\r\n");
    }
    stage.put(".gitignore", "out");
    let reads = call("read", json!({ "path": "src/a.rs", "offset": 2 }))
        .tool("glob", json!({ "pattern": "*.rs" }))
        .tool("grep", json!({ "pattern": "need.e$" }))
        .tool(
            "grep",
            json!({ "pattern": "needle", "glob": "{.env,*.txt}" }),
        )
        .tool("grep", json!({ "pattern": "(" }))
        .tool("read", json!({ "path": ".env" }))
        .tool("glob", json!({ "pattern": "*", "path": "~" }));
    stage.run(&[], [reads]);
    stage.assert_results(&["", "", "", "", "unclosed group", "Denied", "Denied"]);
    let found = [
        "2\tneedle\n",
        "src/a.rs",
        "src/a.rs:2:needle\nsrc/b.txt:2:needle",
        "src/b.txt:2:needle",
    ];
    assert_eq!(stage.results()[..4], found);
}

#[test]
fn a_huge_a_binary_and_an_endless_file_cost_little() {
    let stage = stage();
    let make = "yes line | head -c 100000000 > huge; printf 'a\\0b' > binary; mkfifo pipe";
    let read = |path| call("read", json!({ "path": path }));
    let edit = call("edit", json!({ "path": "huge", "old": "line", "new": "x" }));
    stage.run(
        &["--yolo"],
        [
            Step::say("").shell(make),
            read("huge"),
            edit,
            read("binary"),
            read("pipe"),
        ],
    );
    stage.assert_results(&[
        "no output",
        "read on with offset 2001",
        "over 8 MiB",
        "binary",
        "not a regular file",
    ]);
}

#[test]
fn a_file_is_changed_only_as_the_model_last_saw_it() {
    let stage = stage();
    stage.put("real.sh", "a\r\nb\r\n");
    let path = |name| stage.sandbox.project.join(name);
    fs::set_permissions(path("real.sh"), fs::Permissions::from_mode(0o750)).unwrap();
    std::os::unix::fs::symlink("real.sh", path("link")).unwrap();
    let read = || call("read", json!({ "path": "link" }));
    let edit = || {
        call(
            "edit",
            json!({ "path": "link", "old": "a\nb", "new": "x\ny" }),
        )
    };
    let append = Step::say("").shell("printf 'c\\r\\n' >> real.sh");
    stage.run(
        &["--yolo"],
        [
            Step::say("").write("link", "gone"),
            read(),
            append,
            edit(),
            read(),
            edit(),
        ],
    );
    stage.assert_results(&[
        "Read link before",
        "1\ta",
        "",
        "has changed since",
        "3\tc",
        "Saved",
    ]);
    assert_eq!(stage.file("real.sh").unwrap(), "x\r\ny\r\nc\r\n");
    assert_eq!(
        fs::metadata(path("real.sh")).unwrap().permissions().mode() & 0o777,
        0o750
    );
}

#[test]
fn a_change_made_while_the_request_waits_is_not_overwritten() {
    let stage = stage();
    stage.put("a", "old\n");
    let steps = [
        call("read", json!({ "path": "a" })),
        Step::say("").write("a", "new\n"),
        Step::say("END"),
    ];
    let mut tui = stage.play(&[], steps);
    tui.wait_for("wants to edit");
    stage.put("a", "mine\n");
    tui.press(CTRL_O).press("y").wait_for("END");
    assert_eq!(stage.file("a").unwrap(), "mine\n");
}

#[test]
fn a_command_cannot_hang_flood_or_leave_children() {
    let stage = stage();
    let steps = [
        Step::say("").shell("cat; echo out; echo err >&2; exit 3"),
        Step::say("").shell("seq 500000"),
        Step::say("").shell("sleep 600 & echo $! > left"),
        call("shell", json!({ "command": "sleep 600", "timeout": 1 })),
    ];
    stage.run(&["--yolo"], steps).assert(0, "");
    stage.assert_results(&[
        "out\nerr\n[exit status: 3]",
        "bytes cut]",
        "no output",
        "timed out after 1 s",
    ]);
    let flood = &stage.results()[1];
    assert!(flood.starts_with("1\n2\n") && flood.ends_with("500000\n") && flood.len() < 31_000);
    assert!(!is_running(&stage.file("left").unwrap()));
}

#[test]
fn a_background_command_is_read_stopped_and_ended_with_the_agent() {
    let stage = stage();
    let start = |command| call("shell", json!({ "command": command, "background": true }));
    let steps = [
        start("echo quick"),
        call("job", json!({ "number": 1, "wait": 90 })),
        start("sleep 600"),
        call("job", json!({ "number": 2, "stop": true })),
        start("echo $$ > pid; sleep 600"),
        Step::say("").shell("until [ -s pid ]; do sleep 0.02; done"),
    ];
    stage.run(&["--yolo"], steps).assert(0, "");
    stage.assert_results(&[
        "job 1",
        "quick\n[exit status: 0]",
        "job 2",
        "[stopped]",
        "job 3",
        "",
    ]);
    assert!(!is_running(&stage.file("pid").unwrap()));
}

#[test]
fn malformed_and_unknown_calls_are_answered_and_not_run() {
    let stage = stage();
    let step = call("shell", json!({ "cmd": "touch a" }))
        .tool("shell", json!("touch b"))
        .invented_tool("rm");
    assert_eq!(stage.run(&["--yolo"], [step]).stdout, "END\n");
    stage.assert_results(&[
        "missing field `command`",
        "not a JSON object",
        "There is no tool `rm`",
    ]);
    assert_eq!(stage.model_saw("touch b"), 0);
}

#[test]
fn a_fetch_asks_first_and_again_for_another_host() {
    let (stage, site) = (stage(), ScriptedModel::start());
    let fetch = || {
        call(
            "fetch",
            json!({ "url": format!("{}/v1/models", site.url()) }),
        )
    };
    stage.run(&[], [fetch()]);
    assert_eq!(site.heads().len(), 0);
    let away = format!("Location: {}/v1/models", stage.model.url());
    site.upset([Upset::None, Upset::status(302, &away, "")]);
    stage.run(&["--yolo"], [fetch(), fetch()]);
    stage.assert_results(&["Denied", "scripted-1", "takes a call of its own"]);
}

#[test]
fn a_deny_rule_holds_for_every_kind_of_call_in_yolo() {
    let stage = stage();
    stage.configure("[permissions]\ndeny = ['read(a)', 'shell(touch *)', 'tool(task)']");
    stage.put("a", "text");
    stage.run(
        &["--yolo"],
        [call("read", json!({ "path": "a" }))
            .shell("touch b")
            .subagent("Help", "hi")],
    );
    stage.assert_results(&[
        "read(a) forbids",
        "shell(touch *) forbids",
        "tool(task) forbids",
    ]);
}

#[test]
fn plan_mode_changes_nothing_until_the_plan_is_approved() {
    let stage = stage();
    let write = || Step::say("").write("a", "a\n");
    let steps = [
        write(),
        Step::say("").ask("Which?", ["Left", "Right"]),
        call("propose_plan", json!({ "plan": "Write the file" })),
        write(),
        Step::say("END"),
    ];
    let mut tui = stage.play(&["--mode", "plan"], steps);
    tui.wait_for("Right")
        .press(CTRL_O)
        .press("2")
        .wait_for("Write the file");
    assert_eq!(stage.file("a"), None);
    tui.press(CTRL_O)
        .press("y")
        .wait_for("wants to edit")
        .press(CTRL_O)
        .press("y")
        .wait_for("END");
    stage.assert_results(&["Plan mode makes no changes", "Right", "Approved", "Saved"]);
    assert_eq!(
        (
            stage.model_saw("Plan mode is on"),
            stage.model_saw("Plan mode is off")
        ),
        (1, 1)
    );
}

#[test]
fn steps_are_delegated_four_at_once_and_one_that_fails_ends_only_itself() {
    let (stage, gate) = (stage(), Gate::new());
    stage
        .model
        .scene("part", [Step::say("").then_after(&gate, "part done")]);
    stage.model.scene("bad", [Step::error(400)]);
    let steps: Vec<_> = (1..=5)
        .map(|n| json!({ "text": format!("step {n}"), "status": "pending" }))
        .collect();
    let delegate = |step: Step, n| {
        let prompt = if n == 5 { "play bad" } else { "play part" };
        step.tool(
            "task",
            json!({ "description": "Part", "prompt": prompt, "step": n }),
        )
    };
    let scene = [
        call("plan", json!({ "steps": steps })),
        (1..=5).fold(Step::say(""), delegate),
        Step::say("END"),
    ];
    let mut tui = stage.play(&[], scene);
    eventually("four subagents", || {
        (stage.model.requests().len() == 2 + 4).then_some(())
    });
    tui.wait_for("4 running");
    assert!(
        !stage.model.requests()[5]["tools"]
            .to_string()
            .contains("\"task\"")
    );
    gate.open();
    tui.wait_for("END").wait_for("4/5");
    stage.assert_results(&[
        "Shown",
        "part done",
        "part done",
        "part done",
        "part done",
        "The subagent failed",
    ]);
}
