//! Hooks: what they see, what they block, and how little a bad one costs.

use serde_json::{Value, json};

use super::assert_holds;
use crate::builtin::{call, stage};
use crate::real_agents::Stage;
use crate::scripted_model::{Gate, ScriptedModel, Step, Upset};
use crate::support::keys::*;
use crate::support::{eventually, is_running};

impl Stage {
    pub fn hook(&self, on: &str, script: &str, more: &str) {
        let command = toml::Value::from(vec!["sh", "-c", script]);
        self.configure(&format!(
            "[[hooks]]\non = '{on}'\ncommand = {command}\n{more}"
        ));
    }

    fn hooked(&self) -> Vec<Value> {
        let log = self.file("events").unwrap_or_default();
        log.lines()
            .map(|line| serde_json::from_str(line).unwrap())
            .collect()
    }
}

#[test]
fn each_moment_of_a_turn_is_seen_once() {
    let stage = stage();
    let moments = "conversation_start prompt_submit before_shell after_shell tool_failure before_read after_edit \
        permission_request subagent_start subagent_stop before_compaction after_compaction turn_end conversation_end";
    let moments: Vec<_> = moments.split_whitespace().collect();
    moments
        .iter()
        .for_each(|on| stage.hook(on, "cat >> events", ""));
    stage.configure("[permissions]\nallow = ['shell(false)']");
    stage.model.upset([
        Upset::None,
        Upset::None,
        Upset::status(400, "", "prompt is too long"),
    ]);
    let steps = [Step::say("")
        .shell("false")
        .write("a", "a\n")
        .tool("read", json!({ "path": "a" }))
        .shell("touch b")
        .subagent("Help", "hi")];
    stage.run(&["--mode", "edits"], steps).assert(0, "");
    let events = stage.hooked();
    for moment in moments {
        let count = events
            .iter()
            .filter(|event| event["event"] == moment)
            .count();
        assert_eq!(
            count,
            if moment == "before_shell" { 2 } else { 1 },
            "{moment}"
        );
    }
    let edit = events
        .iter()
        .find(|event| event["event"] == "after_edit")
        .unwrap();
    assert_eq!(
        (&edit["task"], &edit["paths"], &edit["tool_name"]),
        (&json!("task"), &json!(["a"]), &json!("Write"))
    );
}

#[test]
fn the_first_block_wins_in_yolo_too_and_its_reason_reaches_the_model() {
    let stage = stage();
    stage.hook(
        "before_shell",
        "echo not that >&2; exit 2",
        "match.prefix = 'touch a'",
    );
    stage.hook("before_tool", "cat >> events", "match.exact = 'shell'");
    stage
        .run(
            &["--yolo"],
            [Step::say("").shell("touch a").shell("touch b")],
        )
        .assert(0, "");
    stage.assert_results(&["A hook blocked it: not that", "no output"]);
    assert_eq!((stage.file("a"), stage.hooked().len()), (None, 1));
}

#[test]
fn a_blocked_prompt_concerns_only_itself() {
    let (stage, gate) = (stage(), Gate::new());
    stage.hook(
        "prompt_submit",
        "echo no fruit >&2; exit 2",
        "match.contains = 'plum'",
    );
    stage.hook("prompt_submit", r#"echo '{"context": "it is late"}'"#, "");
    let mut tui = stage.play(&[], [Step::say("Begun").then_after(&gate, "")]);
    tui.wait_for("Begun").send("a plum").wait_for("no fruit");
    tui.press("two plums\t")
        .press("a pear\t")
        .wait_for("queued 2");
    gate.open();
    tui.wait_for("echo: a pear");
    assert_eq!(
        (stage.model_saw("plum"), stage.model_saw("it is late")),
        (0, 2)
    );
}

#[test]
fn a_hook_that_hangs_floods_or_is_missing_gives_a_notice_unless_it_fails_closed() {
    let stage = stage();
    stage.hook(
        "before_shell",
        "echo $$ > pid; exec yes",
        "timeout_seconds = 1",
    );
    stage.configure("[[hooks]]\non = 'turn_end'\ncommand = ['no-such-program']");
    stage.hook(
        "before_shell",
        "exit 7",
        "fail_closed = true\nmatch.regex = 'b$'",
    );
    let run = stage.run(
        &["--yolo"],
        [Step::say("").shell("touch a").shell("touch b")],
    );
    run.assert(0, "it took over 1 s");
    stage.assert_results(&["no output", "failed: exit status: 7"]);
    assert_holds(
        &stage.sandbox.run(&["log", "task"]).stdout,
        &["The turn_end hook `no-such-program` failed"],
    );
    eventually("the flood to end", || {
        (!is_running(&stage.file("pid")?)).then_some(())
    });
}

#[test]
fn a_cancel_does_not_wait_for_a_hook_and_keeps_the_prompt() {
    let stage = stage();
    stage.hook(
        "prompt_submit",
        "touch begun; sleep 600",
        "timeout_seconds = 600",
    );
    let mut tui = stage.play(&[], []);
    eventually("the hook", || stage.file("begun"));
    tui.wait_for("esc esc")
        .press(&ESC.repeat(2))
        .wait_for("Cancelled")
        .wait_for("queued 1");
    assert_eq!(stage.model.requests().len(), 0);
}

#[test]
fn a_server_an_mcp_tool_and_a_model_can_each_block() {
    let (stage, server) = (stage(), ScriptedModel::start());
    server.upset([Upset::Refusal(
        200,
        String::new(),
        json!({ "decision": "block", "reason": "posted" }),
    )]);
    stage.model.scene(
        "verdict",
        [Step::say(r#"So: {"ok": false, "reason": "judged"}"#)],
    );
    stage.configure(&format!("[mcp.docs]\n{}", stage.mcp_command()));
    let url = format!(
        "url = '{}'\nheaders.Authorization = 'Bearer ${{SCRIPTED_API_KEY}}'",
        server.url()
    );
    for (file, handler) in [
        ("a", &*url),
        ("b", "mcp = 'docs/veto'"),
        ("c", "prompt = 'play verdict'"),
    ] {
        stage.configure(&format!(
            "[[hooks]]\non = 'before_read'\nmatch.exact = '{file}'\n{handler}"
        ));
    }
    stage
        .run(
            &[],
            ["a", "b", "c"].map(|path| call("read", json!({ "path": path }))),
        )
        .assert(0, "");
    stage.assert_results(&["posted", "vetoed", "judged"]);
    assert_holds(&server.heads()[0], &["POST", "Bearer scripted-key"]);
}
