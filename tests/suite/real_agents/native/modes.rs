//! Plan and auto, and changing the mode while the agent works.

use std::fs;

use agent_tui::model::{Answer, Command, Mode};
use serde_json::json;

use super::{Run, Stage, scenes};
use crate::scripted_model::{Gate, Step};

scenes!(all: auto_asks_nothing_until_it_is_left);
scenes!(claude: the_mode_changes_in_mid_turn, the_model_enters_plan_mode_by_itself, a_subagent_follows_the_mode);
scenes!(codex: leaving_auto_in_mid_turn_says_what_still_holds);

fn make(file: &str) -> Step {
    Step::say("").shell(format!("touch {file}"))
}

/// In auto mode, held before it makes a file.
fn held_in_auto<'a>(stage: &'a Stage, gate: &Gate) -> Run<'a> {
    let held = Step::say("Holding")
        .then_after(gate, "")
        .shell("touch made");
    let run = Run::play(stage, Mode::Auto, [held, Step::say("END")]);
    run.wait_for("Holding");
    run
}

fn auto_asks_nothing_until_it_is_left(stage: &Stage) {
    stage
        .model
        .scene("again", [make("second"), Step::say("AGAIN")]);
    let run = Run::play(stage, Mode::Auto, [make("first"), Step::say("END")]);
    assert_eq!(run.wait_for("END").idle().settings.mode, Mode::Auto);
    run.send(Command::SetMode { mode: Mode::Safe });
    run.say("play again").answer(Answer::Deny { reason: None });
    run.wait_for("AGAIN");
    assert_eq!(
        ["first", "second"].map(|name| stage.file(name).is_some()),
        [true, false]
    );
}

fn the_mode_changes_in_mid_turn(stage: &Stage) {
    let gate = Gate::new();
    let run = held_in_auto(stage, &gate);
    for mode in [Mode::Plan, Mode::Auto, Mode::Edits] {
        run.send(Command::SetMode { mode });
    }
    gate.open();
    run.answer(Answer::Deny { reason: None });
    assert_eq!(
        (run.idle().settings.mode, stage.file("made")),
        (Mode::Edits, None)
    );
}

fn the_model_enters_plan_mode_by_itself(stage: &Stage) {
    let enter = Step::say("").tool("EnterPlanMode", json!({}));
    let run = Run::play(stage, Mode::Edits, [enter, Step::say("END")]);
    assert_eq!(run.wait_for("END").idle().settings.mode, Mode::Plan);
}

fn a_subagent_follows_the_mode(stage: &Stage) {
    let gate = Gate::new();
    stage.model.scene(
        "child",
        [
            Step::say("").then_after(&gate, "").shell("touch made"),
            Step::say("CHILD"),
        ],
    );
    let delegate =
        json!({"description": "Make it", "prompt": "play child", "run_in_background": true});
    let run = Run::play(
        stage,
        Mode::Safe,
        [Step::say("").tool("Agent", delegate), Step::say("END")],
    );
    run.wait_for("END")
        .send(Command::SetMode { mode: Mode::Auto });
    gate.open();
    run.wait_for("CHILD");
    assert!(stage.file("made").is_some());
}

fn leaving_auto_in_mid_turn_says_what_still_holds(stage: &Stage) {
    let gate = Gate::new();
    let run = held_in_auto(stage, &gate);
    run.send(Command::SetMode { mode: Mode::Safe });
    run.wait_for("in its sandbox without asking");
    gate.open();
    run.wait_for("END");
    assert!(stage.file("made").is_some());
    let settings = fs::read_to_string(stage.sandbox.home.join(".codex/config.toml")).unwrap();
    assert!(!settings.contains("trust_level"));
}
