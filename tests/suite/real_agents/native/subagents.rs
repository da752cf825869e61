//! Subagents and background commands.

use agent_tui::model::{Answer, Command, Mode, Subagent, SubagentKind, SubagentStatus};
use serde_json::json;

use super::{Run, Stage, release, scenes};
use crate::pinned::Pinned;
use crate::real_agents::HELD_COMMAND;
use crate::scripted_model::{Gate, Step};
use crate::support::{eventually, is_running, outline};

scenes!(all:
    each_subagent_has_its_transcript_and_result,
    one_subagent_is_stopped_and_the_other_goes_on,
    an_interrupt_ends_the_subagents,
    a_background_command_shows_its_output_and_ends,
    a_background_command_is_stopped,
    a_command_shows_its_output_while_it_runs,
);
// Codex's older models may not delegate any further.
scenes!([claude Claude, codex_code_mode CodexCodeMode]: a_request_from_two_levels_down_is_the_tasks);
scenes!([codex_code_mode CodexCodeMode]:
    a_subagent_from_auto_mode_does_not_work_in_safe_mode,
    a_subagent_from_before_a_resume_shows_by_name,
);

/// Codex shows only a name or the prompt, so both hold the scene's name.
fn delegate(step: Step, scene: &str) -> Step {
    step.subagent(scene, format!("play {scene}"))
}

#[track_caller]
fn subagent(run: &Run, name: &str, status: SubagentStatus) -> Subagent {
    let is_it = |subagent: &Subagent| {
        subagent.spawn.description.contains(name) && subagent.status == status
    };
    eventually(name, || {
        run.snapshot().task.subagents.into_iter().find(is_it)
    })
}

fn left_and_right<'a>(stage: &'a Stage, left: &str) -> Run<'a> {
    stage
        .model
        .scene("left", [Step::say("").shell(left), Step::say("LEFT-DONE")]);
    stage.model.scene(
        "right",
        [
            Step::say("").shell("until [ -e release ]; do sleep 0.05; done"),
            Step::say("RIGHT-DONE"),
        ],
    );
    let both = delegate(delegate(Step::say(""), "left"), "right");
    Run::play(stage, Mode::Yolo, [both, Step::say("END")])
}

fn wait_for_its_end(stage: &Stage) {
    let pid = stage.file("pid").unwrap();
    eventually("the command to end", || (!is_running(&pid)).then_some(()));
}

fn each_subagent_has_its_transcript_and_result(stage: &Stage) {
    let run = left_and_right(stage, "echo sinister");
    let left = subagent(&run, "left", SubagentStatus::Completed);
    subagent(&run, "right", SubagentStatus::Running);
    let own = outline(&run.snapshot().history.subagents[&left.spawn.id]);
    assert!(
        own.contains("run echo sinister") && !own.contains("release"),
        "{own}"
    );
    assert_eq!(left.usage.context_tokens, Some(1050));
    release(stage);
    let task = run.wait_for("END").idle();
    let main = run.transcript();
    let results = main
        .lines()
        .filter(|line| line.starts_with("Completed: delegate") && line.ends_with("-DONE\""));
    assert_eq!((results.count(), main.lines().count()), (2, 5));
    let calls = i64::try_from(stage.model.requests().len()).unwrap();
    assert_eq!(task.tokens.output, Some(calls * 50));
}

fn one_subagent_is_stopped_and_the_other_goes_on(stage: &Stage) {
    let run = left_and_right(stage, &HELD_COMMAND.replace("release", "never"));
    eventually("the command to start", || stage.file("alive"));
    let left = subagent(&run, "left", SubagentStatus::Running).spawn.id;
    run.send(Command::StopSubagent { subagent: left });
    subagent(&run, "left", SubagentStatus::Cancelled);
    wait_for_its_end(stage);
    release(stage);
    run.wait_for("RIGHT-DONE");
    // Codex's older models hear of it only when their wait times out.
    if stage.agent != Pinned::Codex {
        run.wait_for("END");
    }
}

fn an_interrupt_ends_the_subagents(stage: &Stage) {
    let run = left_and_right(stage, HELD_COMMAND);
    eventually("the command to start", || stage.file("alive"));
    subagent(&run, "right", SubagentStatus::Running);
    run.send(Command::Cancel);
    subagent(&run, "left", SubagentStatus::Cancelled);
    subagent(&run, "right", SubagentStatus::Cancelled);
    wait_for_its_end(stage);
}

fn a_request_from_two_levels_down_is_the_tasks(stage: &Stage) {
    stage.model.scene(
        "outer",
        [delegate(Step::say(""), "inner"), Step::say("OUTER-DONE")],
    );
    stage.model.scene(
        "inner",
        [Step::say("").shell("touch made"), Step::say("INNER-DONE")],
    );
    let run = Run::play(
        stage,
        Mode::Safe,
        [delegate(Step::say(""), "outer"), Step::say("END")],
    );
    let [outer, inner] =
        ["outer", "inner"].map(|name| subagent(&run, name, SubagentStatus::Running));
    assert_eq!((outer.parent, inner.parent), (None, Some(outer.spawn.id)));
    assert_eq!(run.answer(Answer::Allow).subagent, Some(inner.spawn.id));
    run.wait_for("END");
    assert!(stage.file("made").is_some() && !run.transcript().contains("INNER-DONE"));
}

/// Has a subagent come and go, and sets the scene `again`, which gives it `more` work.
fn after_a_subagent(stage: &Stage, mode: Mode, more: Step) -> Run<'_> {
    let follow_up = json!({"target": "scout", "message": "play more"});
    stage.model.scene(
        "again",
        [
            Step::say("").tool("followup_task", follow_up),
            Step::say("AGAIN"),
        ],
    );
    stage.model.scene("scout", [Step::say("SCOUT-DONE")]);
    stage.model.scene("more", [more]);
    let run = Run::play(
        stage,
        mode,
        [delegate(Step::say(""), "scout"), Step::say("END")],
    );
    run.idle();
    run
}

fn a_subagent_from_auto_mode_does_not_work_in_safe_mode(stage: &Stage) {
    let run = after_a_subagent(
        stage,
        Mode::Auto,
        Step::say("").then_after(&Gate::new(), "never"),
    );
    run.send(Command::SetMode { mode: Mode::Safe });
    run.say("play again").wait_for("it began in a looser mode");
    subagent(&run, "scout", SubagentStatus::Cancelled);
}

fn a_subagent_from_before_a_resume_shows_by_name(stage: &Stage) {
    let run = after_a_subagent(stage, Mode::Safe, Step::say("MORE-DONE"));
    run.send(Command::Close);
    run.task_when("the agent's end", |task| !task.needs_owner());
    run.say("play again").wait_for("MORE-DONE");
    subagent(&run, "scout", SubagentStatus::Completed);
}

/// Prints `tick1` for as long as it is held, as Codex misses what comes at once.
const TICKING: &str =
    "echo $$ >pid; until [ -e release ]; do echo tick$((0+1)); sleep 0.2; done; echo tock$((0+1))";

fn in_the_background(stage: &Stage) -> (Run<'_>, Subagent) {
    let start = match stage.agent {
        Pinned::Claude => Step::say("").tool(
            "Bash",
            json!({"command": TICKING, "run_in_background": true}),
        ),
        _ => Step::say("").tool(
            "exec_command",
            json!({"cmd": TICKING, "yield_time_ms": 250}),
        ),
    };
    let run = Run::play(stage, Mode::Yolo, [start, Step::say("END")]);
    run.wait_for("tick1").idle();
    let command = subagent(&run, "until", SubagentStatus::Running);
    assert_eq!(command.spawn.kind, SubagentKind::Command);
    (run, command)
}

fn a_background_command_shows_its_output_and_ends(stage: &Stage) {
    let (run, _) = in_the_background(stage);
    release(stage);
    run.wait_for("tock1").wait_for("Completed: run");
}

fn a_background_command_is_stopped(stage: &Stage) {
    let (run, command) = in_the_background(stage);
    run.send(Command::StopSubagent {
        subagent: command.spawn.id,
    });
    run.wait_for("Interrupted: run");
    wait_for_its_end(stage);
}

fn a_command_shows_its_output_while_it_runs(stage: &Stage) {
    let run = Run::play(
        stage,
        Mode::Yolo,
        [Step::say("").shell(TICKING), Step::say("END")],
    );
    run.wait_for("tick1");
    release(stage);
    run.wait_for("tock1").wait_for("Completed: run");
}
