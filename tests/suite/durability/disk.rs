//! Logs that are cut short, and disks that take no more.

use std::fs;

use agent_tui::model::{Event, EventKind, Task};
use agent_tui::session::Machine;
use agent_tui::store::{Reach, Store, StoreError};

use crate::support::{Replay, Sandbox, created, recordings};

#[test]
fn a_log_cut_at_any_byte_opens_and_can_be_gone_on_with() {
    let (name, lines) = recordings()
        .into_iter()
        .find(|(name, _)| name == "codex-interrupt")
        .unwrap();
    let first = created(
        &"id".into(),
        "task",
        "agent",
        "/project",
        jiff::Timestamp::UNIX_EPOCH,
    );
    let mut events = vec![first.clone()];
    events.extend(Replay::play(&name, &lines).log.into_iter().take(16));
    let line = |event| serde_json::to_string(event).unwrap() + "\n";
    let log: String = events.iter().map(line).collect();
    let root = tempfile::tempdir().unwrap();
    let files = Store::new(root.path().to_owned()).task(&first.task);
    files.begin().unwrap();
    files.save_record(&Task::begun_by(&first).unwrap()).unwrap();
    let lock = files.try_lock().unwrap().unwrap();

    for cut in line(&first).len()..=log.len() {
        fs::write(files.path().join("events.jsonl"), &log.as_bytes()[..cut]).unwrap();
        let whole = log
            .as_bytes()
            .iter()
            .take(cut + 1)
            .filter(|&&byte| byte == b'\n')
            .count();
        let (task, _) = files.read(Reach::PageBefore(u64::MAX)).unwrap().unwrap();
        assert_eq!(task.seq, whole as u64, "cut at {cut}");

        let mut machine = Machine::new(task, None, first.at);
        files
            .open_log(&lock)
            .unwrap()
            .append(&machine.take().0)
            .unwrap();
        let (mut replayed, mut open_turns) = (Task::begun_by(&first).unwrap(), 0);
        let damaged = files.read_events(|event: Event| {
            open_turns += i32::from(event.kind == EventKind::TurnStarted);
            open_turns -= i32::from(matches!(event.kind, EventKind::TurnFinished { .. }));
            replayed.apply(&event);
            Ok::<_, StoreError>(())
        });
        assert!(damaged.unwrap() <= 1 && open_turns == 0 && !replayed.needs_owner());
        assert_eq!(&replayed, machine.task(), "cut at {cut}");
    }
}

#[test]
fn zeros_cost_only_the_record_that_they_replace() {
    let sandbox = Sandbox::new();
    sandbox.converse(&["run", "task", "go"], "before");
    let path = sandbox.task_dir("task").join("events.jsonl");
    let log = fs::read_to_string(&path).unwrap();
    let lost = log
        .split_inclusive('\n')
        .find(|line| line.contains("agent_launched"))
        .unwrap();
    fs::write(&path, log.replace(lost, &"\0".repeat(lost.len()))).unwrap();
    let read = sandbox.run(&["log", "task", "--json"]);
    assert_eq!(
        read.assert(0, "could not be read: 1")
            .stdout
            .lines()
            .count(),
        log.lines().count() - 1
    );
}

/// A limit on the size of files fails writes as a full disk does, and needs no privilege.
#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_stops_the_turn_and_writing_resumes_with_space() {
    use rustix::process::{Pid, Resource, Rlimit, prlimit};
    let sandbox = Sandbox::new();
    let mut tui = sandbox.tui_after("trap '' XFSZ", &["new", "task", "--prompt", "go"]);
    let mut agent = sandbox.puppet();
    agent.handshake();
    agent.expect_prompt();
    agent.ask_to_run("make");
    tui.wait_for("wants to run");
    let holder = Pid::from_raw(sandbox.holder("task").cast_signed());
    let allow = |current| {
        prlimit(
            holder,
            Resource::Fsize,
            Rlimit {
                current,
                maximum: None,
            },
        )
        .unwrap()
    };
    let config = fs::read(sandbox.config_file()).unwrap();

    allow(Some(0));
    sandbox
        .run(&["approve", "task", "--always"])
        .assert(1, "config.toml");
    assert_eq!(fs::read(sandbox.config_file()).unwrap(), config);
    agent.say("Unsaved");
    tui.wait_for("Cannot save this task").send("too soon");
    tui.wait_for("Saving failed").wait_for("│ too soon");

    allow(None);
    tui.send(", or not");
    let mut agent = sandbox.puppet();
    agent.handshake();
    assert_eq!(agent.expect_prompt(), "too soon, or not");
    agent.reply("Saved");
    tui.wait_for("Saved").wait_for("✓ done");
    let events = sandbox.events("task");
    assert!(
        events
            .iter()
            .zip(1..)
            .all(|(event, seq)| event["seq"] == seq)
    );
    assert!(sandbox.run(&["log", "task"]).stdout.contains("Unsaved"));
}

#[cfg(target_os = "linux")]
#[test]
fn a_read_only_directory_is_read_truthfully_and_refuses_changes() {
    use std::process::Command;

    use rustix::process::Signal;

    use super::BINARY;
    use crate::support::{Finished, kill};

    let sandbox = Sandbox::new();
    let _agent = sandbox.detached("task");
    kill(sandbox.holder("task"), Signal::KILL);
    sandbox.wait_for_no_process();
    let chmod = |mode| {
        Command::new("chmod")
            .args(["-R", mode])
            .arg(sandbox.data_dir())
            .status()
            .unwrap()
    };
    let run = |args: &[&str]| {
        // Root writes anywhere, until it gives that up.
        let mut command = Command::new(which::which("setpriv").unwrap());
        command.args(
            rustix::process::geteuid()
                .is_root()
                .then_some("--bounding-set=-dac_override"),
        );
        command
            .arg(BINARY)
            .args(args)
            .env_clear()
            .envs(sandbox.environment.clone());
        let piped = std::process::Stdio::piped;
        Finished::from(
            command
                .current_dir(&sandbox.cwd)
                .stdout(piped())
                .stderr(piped())
                .spawn()
                .unwrap(),
        )
    };
    chmod("a-w");
    let [listed, log, sent, new] = [
        &["ls"][..],
        &["log", "task"],
        &["send", "task", "x"],
        &["run", "new", "x"],
    ]
    .map(run);
    chmod("u+w");
    assert!(listed.assert(0, "").stdout.contains("interrupted"));
    assert!(log.assert(0, "").stdout.contains("> go"));
    sent.assert(1, "Permission denied");
    new.assert(1, "Permission denied");
}
