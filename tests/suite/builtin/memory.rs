//! What the model remembers: instructions, summaries, and a history that no ending breaks.

use serde_json::json;

use super::{call, stage};
use crate::scripted_model::{Gate, Step, Upset};
use crate::support::keys::*;
use crate::support::{eventually, kill};

#[test]
fn the_projects_instructions_are_read_once_and_only_from_inside_it() {
    let stage = stage();
    stage.put("AGENTS.md", "\u{feff}Use tabs.\r\n");
    stage.put("CLAUDE.md", "Use tabs.\n");
    let secret = stage.sandbox.home.join("secret");
    stage.sandbox.write(&secret, "hunter2");
    std::os::unix::fs::symlink(secret, stage.sandbox.project.join("CLAUDE.local.md")).unwrap();
    stage.say("hi", &[]).assert(0, "");
    assert_eq!(
        (stage.model_saw("Use tabs."), stage.model_saw("hunter2")),
        (1, 0)
    );
}

#[test]
fn a_full_context_is_summarised_and_the_log_keeps_all() {
    let stage = stage();
    stage.configure("context_window = 1300");
    stage.say(&"plum ".repeat(300), &[]).assert(0, "");
    stage.say("next", &[]).assert(0, "Summarised");
    let saw = ["plum", "Scripted title", "next"].map(|text| stage.model_saw(text));
    assert_eq!(saw, [0, 1, 1]);
    assert!(stage.sandbox.run(&["log", "task"]).stdout.contains("plum"));
}

#[test]
fn an_overflow_is_recovered_from_or_at_least_left_behind() {
    let stage = stage();
    let overflow = || Upset::status(400, "", "This model's maximum context length is 8 tokens");
    stage.model.upset([overflow()]);
    stage
        .say(&"plum ".repeat(9000), &[])
        .assert(1, "cannot fit this");
    stage.say("less", &[]).assert(0, "");
    assert!(stage.model_saw("plum") < 1000);

    stage.model.upset([overflow()]);
    assert_eq!(
        stage.say("more", &[]).assert(0, "Summarised").stdout,
        "echo: more\n"
    );
    stage.say("/compact", &[]).assert(0, "Summarised");
}

#[test]
fn a_cancel_keeps_the_partial_reply_and_answers_every_call() {
    let (stage, gate) = (stage(), Gate::new());
    let mut tui = stage.play(&[], [Step::say("Half said").then_after(&gate, "never")]);
    tui.wait_for("Half said")
        .press(&ESC.repeat(2))
        .wait_for("■ Cancelled");
    stage
        .model
        .scene("calls", [Step::say("").shell("touch a").shell("touch b")]);
    tui.send("play calls")
        .wait_for("wants to run")
        .press(&ESC.repeat(2));
    eventually("the second cancel", || {
        (stage.count("turn_finished") == 2).then_some(())
    });
    tui.send("go on").wait_for("echo: go on");
    assert_eq!(stage.model_saw("Half said"), 1);
    stage.assert_results(&["Not run", "Not run"]);
}

#[test]
fn after_a_crash_in_mid_call_the_model_is_told_and_nothing_runs_again() {
    let stage = stage();
    let first = call("glob", json!({ "pattern": "*" })).shell("echo $$ >> pid; exec sleep 600");
    stage.model.scene("scene", [first]);
    let mut run = stage.sandbox.spawn(
        &["run", "task", "play scene", "--agent", "builtin", "--yolo"],
        b"",
    );
    let pid = eventually("the command", || {
        stage.file("pid").filter(|pid| pid.ends_with('\n'))
    });
    run.kill().unwrap();
    run.wait().unwrap();
    if crate::support::is_running(&pid) {
        kill(pid.trim().parse().unwrap(), rustix::process::Signal::KILL);
    }
    stage.model.scene("after", [Step::say("END")]);
    stage.say("play after", &[]).assert(0, "");
    stage.assert_results(&["Nothing matches", "may have run in part"]);
    assert_eq!(stage.file("pid").unwrap(), pid);
}

#[test]
fn another_model_takes_over_without_the_first_ones_signatures() {
    let stage = crate::real_agents::Stage::new(crate::pinned::Pinned::Builtin("anthropic"));
    stage.configure(&format!(
        "[models.second]\napi = 'anthropic'\nmodel = 'm'\nurl = '{}/v1'",
        stage.model.url()
    ));
    stage
        .run(&["--yolo"], [Step::say("").think("Hm").shell("echo plum")])
        .assert(0, "");
    stage.say("hi", &["--model", "second"]).assert(0, "");
    assert_eq!(
        ["signature", "call00000", "plum"].map(|text| stage.model_saw(text)),
        [0, 2, 2]
    );
}

#[test]
fn a_rewind_forgets_and_a_fork_outlives_its_parent() {
    let stage = stage();
    for word in ["apple", "pear", "plum"] {
        stage.say(word, &[]).assert(0, "");
    }
    let saw = || ["echo: apple", "echo: pear", "echo: plum"].map(|word| stage.model_saw(word));
    stage
        .sandbox
        .run(&["rewind", "task", "3", "--yes"])
        .assert(0, "");
    stage.say("now", &[]).assert(0, "");
    assert_eq!(saw(), [1, 1, 0]);

    stage
        .sandbox
        .run(&["fork", "task", "twig", "--before", "2"])
        .assert(0, "");
    stage.sandbox.run(&["rm", "task", "--force"]).assert(0, "");
    stage.sandbox.run(&["run", "twig", "now"]).assert(0, "");
    assert_eq!(saw(), [1, 0, 0]);
}
