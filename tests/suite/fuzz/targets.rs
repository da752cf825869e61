//! What must hold of each parser, whatever bytes it is given.
//!
//! Random bytes would never get past a handshake, so for a driver or a log they are read as edits
//! to a real recording: one edit a line, as `LINE PLACE HOW` and then its text.

use std::sync::LazyLock;

use agent_tui::agent::{self, Instruction, Report};
use agent_tui::model::*;
use agent_tui::session::{Effect, Machine};
use agent_tui::store::{Reach, Store, StoreError};
use jiff::Timestamp;
use serde_json::{Value, json};

use super::{Replay, config, created, recordings};

pub type Target = fn(&[u8]);

pub const ALL: &[(&str, Target)] = &[
    ("claude", |input| driver(Protocol::Claude, input)),
    ("codex", |input| driver(Protocol::Codex, input)),
    ("acp", |input| driver(Protocol::Acp, input)),
    ("log", log),
    ("rules", rules),
    ("cleaner", cleaner),
];

const NOW: Timestamp = Timestamp::UNIX_EPOCH;

struct Recording {
    name: String,
    protocol: Protocol,
    lines: Vec<Value>,
}

static RECORDINGS: LazyLock<Vec<Recording>> = LazyLock::new(|| {
    let agents = config("").agents;
    let recording = |(name, lines): (String, _)| Recording {
        protocol: agents
            .get(name.split('-').next().unwrap())
            .unwrap()
            .protocol,
        name,
        lines,
    };
    recordings().into_iter().map(recording).collect()
});

static LOGS: LazyLock<Vec<Vec<Value>>> = LazyLock::new(|| {
    let log = |recording: &Recording| {
        let events = Replay::play(&recording.name, &recording.lines).log;
        events.iter().map(|event| json!(event)).collect()
    };
    RECORDINGS.iter().map(log).collect()
});

fn pick<T>(items: &[T], byte: u8) -> &T {
    &items[usize::from(byte) % items.len()]
}

/// The `nth` value within `value`, counting depth first.
fn within<'a>(value: &'a mut Value, nth: &mut u8) -> Option<&'a mut Value> {
    let Some(rest) = nth.checked_sub(1) else {
        return Some(value);
    };
    *nth = rest;
    match value {
        Value::Array(items) => items.iter_mut().find_map(|item| within(item, nth)),
        Value::Object(fields) => fields.values_mut().find_map(|field| within(field, nth)),
        _ => None,
    }
}

fn edit(messages: &mut [&mut Value], edits: &[u8]) {
    for edit in edits.split(|&byte| byte == b'\n') {
        let [line, place, how, text @ ..] = edit else {
            continue;
        };
        let other = |line: u8| (**pick(messages, line)).clone();
        let new = match (how % 5, text) {
            (1, [line, place, ..]) => {
                within(&mut other(*line), &mut (place % 64)).map_or(Value::Null, Value::take)
            }
            (2, _) => Value::Null,
            (3, [line, ..]) => other(*line),
            (4, _) => agent::parse_line(text).unwrap_or_default(),
            _ => serde_json::from_slice(text).unwrap_or(String::from_utf8_lossy(text).into()),
        };
        let mut place = if how % 5 < 3 { place % 64 } else { 0 };
        let line = usize::from(*line) % messages.len();
        if let Some(old) = within(messages[line], &mut place) {
            *old = new;
        }
    }
}

/// Nothing that an agent says leaves a turn that cannot end, or a task that cannot be stored.
fn driver(protocol: Protocol, input: &[u8]) {
    let [which, edits @ ..] = input else { return };
    let ours = RECORDINGS.iter().filter(|one| one.protocol == protocol);
    let recording = *pick(&ours.collect::<Vec<_>>(), *which);
    let mut lines = recording.lines.clone();
    let said = lines.iter_mut().filter(|line| line["dir"] == "out");
    edit(
        &mut said.map(|line| &mut line["msg"]).collect::<Vec<_>>(),
        edits,
    );

    let mut replay = Replay::play(&recording.name, &lines);
    let record = toml::to_string(replay.machine.task()).unwrap();
    toml::from_str::<Task>(&record).unwrap();
    for event in &replay.log {
        serde_json::from_str::<Event>(&serde_json::to_string(event).unwrap()).unwrap();
    }
    replay.machine.shut_down();
    replay.machine.on_grace_expired();
    assert!(!replay.machine.task().is_busy());
}

/// Both directions find the same events, and the task opens and can be taken over.
fn log(input: &[u8]) {
    let [which, edits @ ..] = input else { return };
    let mut lines = pick(&LOGS, *which).clone();
    edit(&mut lines.iter_mut().collect::<Vec<_>>(), edits);
    let lines: String = lines.iter().map(|line| format!("{line}\n")).collect();
    let mut bytes = lines.into_bytes();
    let at = bytes.len() * usize::from(*which) / 255;
    bytes.splice(at..at, edits.iter().copied());

    let (root, id) = (tempfile::tempdir().unwrap(), TaskId::from("id"));
    let dir = root.path().join("tasks/id");
    let task = Task::begun_by(&created(&id, "task", "agent", "/project", NOW)).unwrap();
    std::fs::create_dir_all(&dir).unwrap();
    let record = format!("format = 1\n{}", toml::to_string(&task).unwrap());
    std::fs::write(dir.join("task.toml"), record).unwrap();
    std::fs::write(dir.join("events.jsonl"), bytes).unwrap();

    let files = Store::new(root.path().to_owned()).task(&id);
    let mut forwards = Vec::new();
    let keep = |event| {
        forwards.push(event);
        Ok::<_, StoreError>(())
    };
    files.read_events(keep).unwrap();
    assert!(forwards.ends_with(&files.events_after(0).unwrap()));
    let (task, _) = files.read(Reach::PageBefore(u64::MAX)).unwrap().unwrap();
    assert!(!Machine::new(task, None, NOW).task().is_busy());
}

/// A rule reads back as it is written, and no command hides a denied one that comes before it.
fn rules(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    let (rule, subject) = text.split_once('\n').unwrap_or(("", &text));
    let rule = rule.parse::<Rule>().ok();
    if let Some(rule) = &rule {
        assert_eq!(rule.to_string().parse::<Rule>().as_ref().ok(), Some(rule));
    }
    let is_allowed = |tool: Tool, allow: &[Rule], deny: &[Rule]| {
        let first = created(&"id".into(), "task", "agent", "/project", NOW);
        let mut machine = Machine::new(Task::begun_by(&first).unwrap(), None, NOW);
        machine.surround(|known| {
            (known.rules.allow, known.rules.deny) = (allow.to_vec(), deny.to_vec());
            known.home = "/home/user".into();
        });
        machine.on_report(Report::Asked {
            id: RequestId::random(),
            call: None,
            subagent: None,
            ask: Ask::Permission { tool, note: None },
        });
        machine.take().1.iter().any(|effect| {
            matches!(effect, Effect::Instruct(Instruction::Answer { answer, .. }) if *answer == Answer::Allow)
        })
    };
    for kind in [ToolKind::Shell, ToolKind::Read] {
        let tool = Tool::new("tool", kind, subject);
        is_allowed(tool.clone(), rule.as_slice(), &[]);
        is_allowed(tool, &[], rule.as_slice());
    }
    let push = Tool::new("shell", ToolKind::Shell, &format!("git push\n{subject}"));
    let [allow, deny] = ["shell", "shell(git push *)"].map(|rule| [rule.parse().unwrap()]);
    assert!(!is_allowed(push, &allow, &deny));
}

fn cleaner(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    let is_safe = |text: &str| {
        !text.contains(|c: char| (c.is_control() && c != '\n' && c != '\t') || c == '\u{202e}')
    };
    let (cleaned, headline) = (text::clean(&text), text::headline(&text));
    assert!(is_safe(&cleaned) && is_safe(&text::reveal(&text)) && is_safe(&headline));
    assert!(!headline.contains('\n'));
    assert_eq!(text::clean(&cleaned), cleaned);
    assert_eq!(cleaned.matches('\n').count(), text.matches('\n').count());
    let json = json!(text).to_string();
    let escaped = text::escape_json(&json);
    assert!(is_safe(&escaped));
    assert_eq!(serde_json::from_str::<String>(&escaped).unwrap(), text);
}
