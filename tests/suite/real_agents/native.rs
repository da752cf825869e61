//! What Claude Code and Codex offer beyond a plain turn.

use serde_json::json;

use super::Stage;
use crate::pinned::Pinned;
use crate::scripted_model::Step;

#[test]
#[ignore = "needs the pinned agents: run tests/agents/run"]
fn a_step_ends_with_its_subagents() {
    for agent in [Pinned::Claude, Pinned::Codex, Pinned::CodexCodeMode] {
        let stage = Stage::new(agent);
        stage.model.scene("left", [Step::say("LEFT-DONE")]);
        stage.model.scene("right", [Step::say("RIGHT-DONE")]);
        let both = Step::say("")
            .subagent("Go left", "play left")
            .subagent("Go right", "play right");
        let mut tui = stage.play(&["--yolo"], [both, Step::say("END")]);
        let screen = tui.wait_for("END").wait_for("✓ done").screen();
        assert!(
            stage.model_saw("LEFT-DONE") > 0 && stage.model_saw("RIGHT-DONE") > 0,
            "{screen}"
        );
    }
}

#[test]
#[ignore = "needs the pinned agents: run tests/agents/run"]
fn a_question_and_a_named_tool_reach_the_agent() {
    let stage = Stage::new(Pinned::Claude);
    let steps = [
        Step::say("").tool("Bash", json!({ "command": "touch made" })),
        Step::say("").ask("Which colour?", ["Red", "Blue"]),
        Step::say("END"),
    ];
    stage.play(&["--yolo"], steps).wait_for("AskUserQuestion");
    assert!(stage.file("made").is_some());
}
