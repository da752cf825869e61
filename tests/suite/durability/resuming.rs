//! A resume says what has changed, and waiting for quota is the user's choice.

use agent_tui::model::*;
use agent_tui::session::Machine;
use jiff::{SignedDuration, Timestamp};

use crate::support::keys::*;
use crate::support::{Finished, Replay, Sandbox, recordings};

#[test]
fn changed_instructions_are_named_and_another_agent_is_refused() {
    let sandbox = Sandbox::new();
    sandbox.converse(&["run", "task", "one"], "ok");
    assert_eq!(
        sandbox
            .converse(&["run", "task", "two", "--yolo"], "ok")
            .stderr,
        ""
    );
    sandbox.write(&sandbox.project.join("AGENTS.md"), "Be brief.");
    sandbox.configure("[permissions]\ndeny = ['shell(rm *)']", "");
    sandbox
        .converse(&["run", "task", "three"], "ok")
        .assert(0, "last ran: AGENTS.md, permission rules.");

    let config = std::fs::read_to_string(sandbox.config_file()).unwrap();
    sandbox.write(
        &sandbox.config_file(),
        &format!("{config}preset = 'cursor'\n"),
    );
    sandbox
        .run(&["run", "task", "four"])
        .assert(1, "The agent was a custom one, and is now cursor.")
        .assert(1, "--fresh");
    assert!(
        sandbox
            .run(&["log", "task"])
            .stdout
            .contains("> four (not sent)")
    );
}

#[test]
fn a_moved_agent_home_is_reported_with_both_places() {
    let places = crate::support::config("").places;
    let fingerprint = |text| {
        let config = crate::support::config(text);
        let launch =
            agent_tui::agent::Launch::bare(config.agents.get("codex").unwrap(), "/project".into());
        launch.fingerprint(&config.permissions, &places)
    };
    let before = fingerprint("[agents.codex]\nenv = { CODEX_HOME = '/a', KEY = 'old' }");
    assert_eq!(
        before,
        fingerprint("[agents.codex]\nmodel = 'm'\nenv = { KEY = 'new', CODEX_HOME = '/a/' }")
    );
    let after = fingerprint("[agents.codex]\nenv = { CODEX_HOME = '/b' }");
    assert_eq!(
        after.moved_since(&before),
        ["The agent's home was /a, and is now /b."]
    );
}

fn out_of_quota() -> Machine {
    let (name, lines) = recordings()
        .into_iter()
        .find(|(name, _)| name == "claude-rate-limit")
        .unwrap();
    Replay::play(&name, &lines).machine
}

#[test]
fn a_wait_for_quota_ends_with_a_cancel_or_a_restart() {
    let mut machine = out_of_quota();
    assert!(machine.task().blocked_until().is_some() && !machine.task().has_work());
    for _ in 0..2 {
        machine.on_command(Command::ContinueAtReset).unwrap();
    }
    let waiting = machine.task().clone();
    assert!(
        waiting.has_work()
            && waiting.queue.len() == 1
            && waiting.resumes_at > waiting.blocked_until()
    );
    machine.on_command(Command::Cancel).unwrap();
    for task in [
        machine.task(),
        Machine::new(waiting, None, Timestamp::UNIX_EPOCH).task(),
    ] {
        assert!(task.queue_paused && !task.has_work());
    }
}

/// Gives a task's record the end that a real agent's turn had, with its reset moved.
fn run_out_of_quota(sandbox: &Sandbox, resets_in: SignedDuration) {
    let files = agent_tui::store::Store::new(sandbox.data_dir())
        .task(&sandbox.tasks()[0]["id"].as_str().unwrap().into());
    let (mut task, real) = (
        files.read_record().unwrap().unwrap(),
        out_of_quota().task().clone(),
    );
    (task.progress, task.quota) = (real.progress, real.quota);
    task.quota.as_mut().unwrap().windows[0].resets_at = Some(Timestamp::now() + resets_in);
    files.save_record(&task).unwrap();
}

#[test]
fn one_key_waits_for_the_reset_and_then_the_task_goes_on_by_itself() {
    let sandbox = Sandbox::new();
    sandbox.converse(&["run", "task", "one"], "ok");
    sandbox
        .run(&["queue", "task", "at-reset"])
        .assert(2, "did not end at a usage limit");
    run_out_of_quota(&sandbox, SignedDuration::from_hours(2));
    let mut tui = sandbox.tui(&["resume", "task"]);
    tui.wait_for("enter continue at the reset")
        .press(ENTER)
        .wait_for("queued 1 (at ");
    tui.press(UP).wait_for("│ Continue where").quit();

    run_out_of_quota(&sandbox, SignedDuration::from_secs(-29));
    Finished::from(sandbox.spawn(&["queue", "task", "at-reset"], b"")).assert(0, "");
    let mut agent = sandbox.puppet();
    agent.handshake();
    assert_eq!(agent.expect_prompt(), "Continue where you left off.");
    agent.reply("done");
    sandbox.wait_for_no_process();
}
