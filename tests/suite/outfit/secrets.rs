//! An agent that has learnt a secret cannot get it into anything that we write.

use crate::builtin::stage;
use crate::scripted_model::{Gate, Step};
use crate::support::keys::*;

const PROFILE: &str = "[profiles.p.env]\nLONG.file = '~/long'\nSHORT.file = '~/short'";

fn stage_with_secrets() -> crate::real_agents::Stage {
    let stage = stage();
    for (file, secret) in [("long", "open-sesame"), ("short", "zq7x")] {
        stage.sandbox.write(&stage.sandbox.home.join(file), secret);
    }
    stage.configure(PROFILE);
    stage
}

#[test]
fn a_secret_is_masked_in_pieces_in_a_command_and_when_short() {
    let (stage, gate) = (stage_with_secrets(), Gate::new());
    let step = Step::say("It is open-se").then_after(&gate, "same, or zq7x.");
    let mut tui = stage.play(
        &[],
        [
            step.shell("echo open-sesame zq7x | tee made"),
            Step::say("END"),
        ],
    );
    tui.wait_for("It is");
    gate.open();
    tui.wait_for("It is [secret], or [secret].")
        .wait_for("echo [secret] [secret] | tee made");
    tui.wait_for("wants to run");
    assert_eq!(
        stage.files_holding("open-se"),
        [] as [std::path::PathBuf; 0]
    );
    tui.press(CTRL_O)
        .press("y")
        .wait_for("END")
        .wait_for("✓ done");

    assert_eq!(stage.file("made").unwrap(), "open-sesame zq7x\n");
    for secret in ["open-se", "zq7x"] {
        assert_eq!(stage.files_holding(secret), [] as [std::path::PathBuf; 0]);
    }
}

#[test]
fn rules_judge_the_command_that_would_run_and_none_is_made_of_a_secret() {
    let stage = stage_with_secrets();
    let mut tui = stage.play(&[], [Step::say("").shell("touch zq7x"), Step::say("END")]);
    tui.wait_for("touch [secret]").wait_for("wants to run");
    let run = |args: &[&str]| stage.sandbox.run(args);
    run(&["approve", "task", "--always"]).assert(2, "Allow it once");

    stage.configure("[permissions]\ndeny = ['shell(touch zq7x)']");
    run(&["set", "task", "--mode", "yolo"]).assert(0, "");
    tui.wait_for("END");
    stage.assert_results(&["forbids it"]);
    assert_eq!(stage.file("zq7x"), None);
}
