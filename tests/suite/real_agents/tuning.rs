//! Fast mode, the context size, and what an agent's own sandbox or rules refuse.

use serde_json::Value;

use super::Stage;
use crate::outfit::assert_holds;
use crate::pinned::Pinned;
use crate::scripted_model::Step;

#[test]
#[ignore = "needs the pinned agents: run tests/agents/run"]
fn fast_mode_and_the_context_size_reach_the_agent_and_leave_it_again() {
    for (agent, model, key, windows) in [
        (Pinned::Claude, "fable", "speed", [200_000, 400_000]),
        // It keeps a twentieth back.
        (Pinned::Codex, "gpt-5.5", "service_tier", [190_000, 258_400]),
    ] {
        let stage = Stage::new(agent);
        let turn = |flags: &[&str]| {
            let run = stage.say("hi", &[flags, &["--result"]].concat());
            let result: Value = serde_json::from_str(&run.assert(0, "").stdout).unwrap();
            let is_fast = stage.model.requests().pop().unwrap()[key].is_string();
            (is_fast, result["usage"]["context_window"].as_u64())
        };
        assert_eq!(
            turn(&["--model", model, "--fast", "--context", "200k"]),
            (true, Some(windows[0]))
        );
        assert_eq!(
            turn(&["--no-fast", "--context", "default"]),
            (false, Some(windows[1]))
        );
    }
}

#[test]
#[ignore = "needs the pinned agents: run tests/agents/run"]
fn what_an_agents_own_rules_refuse_is_marked_with_the_setting() {
    for (agent, file, rule) in [
        (
            Pinned::Claude,
            ".claude/settings.json",
            r#"{"permissions": {"deny": ["Bash(mkdir *)"]}}"#,
        ),
        (
            Pinned::Codex,
            ".codex/rules/own.rules",
            r#"prefix_rule(pattern=["mkdir"], decision="forbidden")"#,
        ),
        (
            Pinned::OpenCode,
            ".config/opencode/opencode.jsonc",
            r#"{"permission": {"bash": {"mkdir *": "deny"}}}"#,
        ),
    ] {
        let stage = Stage::new(agent);
        stage.sandbox.write(&stage.sandbox.home.join(file), rule);
        stage
            .run(&["--yolo"], [Step::say("").shell("mkdir made")])
            .assert(0, "");
        assert_holds(
            &stage.sandbox.run(&["log", "task"]).stdout,
            &["[failed] run mkdir made", "[sandbox_rejected: "],
        );
    }
}

#[test]
#[ignore = "needs the pinned agents: run tests/agents/run"]
fn a_task_kept_to_its_workspace_is_told_what_the_sandbox_refused() {
    let stage = Stage::new(Pinned::Codex);
    // The sandbox leaves the temporary directory open, and the test's home is in it.
    let steps = ["touch inside", "sleep 1; touch .git/refused"].map(|it| Step::say("").shell(it));
    stage
        .run(&["--isolation", "workspace_write", "--mode", "auto"], steps)
        .assert(0, "");
    assert_eq!(
        ["inside", ".git/refused"].map(|it| stage.file(it).is_some()),
        [true, false]
    );
    assert_holds(
        &stage.sandbox.run(&["log", "task"]).stdout,
        &["[sandbox_rejected: in auto mode"],
    );
    assert_eq!(stage.count("agent_launched"), 1);
}
