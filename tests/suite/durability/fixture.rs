//! `tests/fixture` is a data directory in format 1, which every later version must open whole.
//!
//! `UPDATE_FIXTURE=1 cargo test --test suite fixture` writes it anew. That is for a format that has
//! not been released: afterwards, a failure here means that users would lose something.

use std::fs;
use std::path::{Path, PathBuf};

use agent_tui::model::{Event, Task, TaskId};
use agent_tui::store::{Store, StoreError};
use rustix::process::Signal;
use serde_json::{Value, json};

use crate::support::{Replay, Sandbox, created, kill, recordings};

/// Stands for the directory that holds the home and the project.
const ROOT: &str = "/fixture-root";
const RECORDED: &[&str] = &[
    "claude-subagent",
    "claude-question-todos",
    "claude-rate-limit",
    "codex-file-change",
];

fn fixture() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixture")
}

fn files_under(dir: &Path) -> Vec<PathBuf> {
    let entries = ignore::WalkBuilder::new(dir)
        .standard_filters(false)
        .build();
    entries
        .map(|entry| entry.unwrap().into_path())
        .filter(|path| path.is_file())
        .collect()
}

fn copy(from: &Path, to: &Path, old: &str, new: &str) {
    for path in files_under(from) {
        let target = to.join(path.strip_prefix(from).unwrap());
        let content = String::from_utf8(fs::read(&path).unwrap());
        let content = content.map_or_else(
            |binary| binary.into_bytes(),
            |text| text.replace(old, new).into(),
        );
        fs::create_dir_all(target.parent().unwrap()).unwrap();
        fs::write(target, content).unwrap();
    }
}

fn root_of(sandbox: &Sandbox) -> &str {
    sandbox.home.parent().unwrap().to_str().unwrap()
}

fn write_anew() {
    let sandbox = Sandbox::new();
    for name in ["finished", "put-away", "deleted"] {
        sandbox.converse(&["run", name, "go"], "Gone");
    }
    let agent = sandbox.detached("crashed");
    agent.ask_to_run("make");
    sandbox.run(&["wait", "crashed"]).assert(3, "");
    for args in [
        &["approve", "crashed", "--for-task"][..],
        &["send", "crashed", "and then", "--queue"],
        &["pin", "finished"],
        &["archive", "put-away"],
        &["rm", "deleted", "--force"],
    ] {
        sandbox.run(args).assert(0, "");
    }
    agent.ask_to_run("rm -r build");
    sandbox.run(&["wait", "crashed"]).assert(3, "");
    let mut tui = sandbox.tui(&["resume", "finished"]);
    tui.wait_for("Gone")
        .press("half a sentence")
        .wait_for("half a sentence")
        .quit();
    kill(sandbox.holder("crashed"), Signal::KILL);
    sandbox.wait_for_no_process();

    for (name, lines) in recordings()
        .iter()
        .filter(|(name, _)| RECORDED.contains(&name.as_str()))
    {
        let (id, vendor) = (TaskId::random(), name.split('-').next().unwrap());
        let first = created(&id, name, vendor, "/project", jiff::Timestamp::UNIX_EPOCH);
        let (files, mut task) = (
            Store::new(sandbox.data_dir()).task(&id),
            Task::begun_by(&first).unwrap(),
        );
        let mut events = Replay::play(name, lines).log;
        for event in &mut events {
            event.task = id.clone();
            task.apply(event);
        }
        events.insert(0, first);
        files.begin().unwrap().append(&events).unwrap();
        files.save_record(&task).unwrap();
    }
    fs::remove_dir_all(fixture()).ok();
    copy(&sandbox.data_dir(), &fixture(), root_of(&sandbox), ROOT);
}

/// Whether `read` has all that was `stored`. It may have more.
fn keeps(read: &Value, stored: &Value) -> bool {
    match (read, stored) {
        (_, Value::Object(fields)) => fields.iter().all(|(key, stored)| keeps(&read[key], stored)),
        (Value::Array(read), Value::Array(stored)) => {
            read.len() == stored.len()
                && read
                    .iter()
                    .zip(stored)
                    .all(|(read, stored)| keeps(read, stored))
        }
        _ => read == stored,
    }
}

#[test]
fn a_data_directory_in_format_1_opens_whole() {
    if std::env::var_os("UPDATE_FIXTURE").is_some() {
        write_anew();
    }
    let sandbox = Sandbox::new();
    copy(&fixture(), &sandbox.data_dir(), ROOT, root_of(&sandbox));
    let store = Store::new(sandbox.data_dir());
    let listing = store.tasks().unwrap();
    assert_eq!(
        (listing.tasks.len(), listing.problems),
        (3 + RECORDED.len(), Vec::new())
    );
    assert_eq!(store.projects().unwrap().len(), 1);
    for task in &listing.tasks {
        let files = store.task(&task.id);
        let text_of = |name| fs::read_to_string(files.path().join(name)).unwrap();
        let mut record: Value = toml::from_str(&text_of("task.toml")).unwrap();
        assert_eq!(
            record.as_object_mut().unwrap().remove("format"),
            Some(json!(1))
        );
        assert!(
            keeps(&json!(files.read_record().unwrap()), &record),
            "{record:#}"
        );

        let log = text_of("events.jsonl");
        let mut lines = log.lines();
        let damaged = files.read_events(|event: Event| {
            let line = lines.next().unwrap();
            assert!(
                keeps(&json!(event), &serde_json::from_str(line).unwrap()),
                "{line}"
            );
            Ok::<_, StoreError>(())
        });
        assert_eq!(damaged.unwrap(), 0);
        assert_eq!(
            sandbox.run(&["log", task.id.as_str()]).assert(0, "").stderr,
            ""
        );
    }

    let crashed = sandbox.run(&["show", "crashed"]).stdout;
    assert!(crashed.starts_with("interrupted") && crashed.contains("queued 1 (paused)"));
    let mut tui = sandbox.tui(&["resume", "finished"]);
    tui.wait_for("Gone")
        .wait_for("half a sentence")
        .send(" more");
    assert_eq!(sandbox.puppet().handshake()["method"], "session/load");
}
