//! Several real agents, and their subagents, in one window.

use super::{HELD_COMMAND, Stage};
use crate::pinned::Pinned;
use crate::scripted_model::{ScriptedModel, Step};
use crate::support::Sandbox;
use crate::support::keys::*;

#[test]
#[ignore = "needs the pinned agents: run tests/agents/run"]
fn six_tasks_on_four_vendors_are_answered_without_leaving_a_draft() {
    let (model, mut sandbox) = (ScriptedModel::start(), Sandbox::new());
    let vendors = [Pinned::Claude, Pinned::Codex, Pinned::OpenCode, Pinned::Pi];
    sandbox.environment = vendors
        .iter()
        .flat_map(|agent| agent.environment(&sandbox.home, &model.url()))
        .collect();
    let mut tui = sandbox.tui_sized((80, 24), &[]);
    tui.wait_for("New task");
    for (number, agent) in (1..=6).zip(vendors.iter().cycle()) {
        model.scene(
            &format!("job{number}"),
            [
                Step::say("").shell(format!("touch made{number}")),
                Step::say("END"),
            ],
        );
        tui.send(&format!("/agent {}", agent.name()))
            .press(&format!("play job{number}\x13"));
    }
    tui.press("yes and no");
    for waiting in (1..=6).rev() {
        tui.wait_for(&format!("◆ {waiting} need"))
            .press(CTRL_O)
            .answer_once_seen("y")
            .press(&format!(" y{waiting}"));
    }
    tui.wait_for("│ yes and no y6 y5 y4 y3 y2 y1 ")
        .wait_until("six ticks", |screen| {
            let strip = screen.rows(0, u16::MAX).next().unwrap_or_default();
            strip.matches('✓').count() == 6
        });
    assert!((1..=6).all(|number| sandbox.project.join(format!("made{number}")).exists()));
}

#[test]
#[ignore = "needs the pinned agents: run tests/agents/run"]
fn three_subagents_run_beside_their_parent_and_one_can_be_stopped() {
    for agent in [
        Pinned::Claude,
        Pinned::Codex,
        Pinned::CodexCodeMode,
        Pinned::OpenCode,
    ] {
        let stage = Stage::new(agent);
        stage.model.scene(
            "child",
            [
                Step::say("Child at work").shell(HELD_COMMAND),
                Step::say("Child done"),
            ],
        );
        let spawning = ["first", "second", "third"]
            .into_iter()
            .fold(Step::say("Delegating"), |step, name| {
                step.subagent(name, "play child")
            });
        let mut tui = stage.play(&["--yolo"], [spawning, Step::say("END")]);
        tui.wait_for("Subagents  3 running").wait_for("Delegating");
        tui.wait_until("three transcripts", |screen| {
            screen.contents().matches("● run echo").count() == 3
        });
        tui.press(CTRL_X)
            .press("ajx")
            .wait_for("Subagents  2 running")
            .wait_for("stopped");
    }
}
