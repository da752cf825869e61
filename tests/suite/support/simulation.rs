//! For tests that drive the library with no process, disk or clock.

use std::fmt::Write;

use agent_tui::config::{Config, Places};
use agent_tui::model::*;
use jiff::Timestamp;
use proptest::test_runner::{self, RngSeed};

pub fn config(text: &str) -> Config {
    let places = Places {
        home: "/home/user".into(),
        config_dir: "/home/user/.config/agent-tui".into(),
        data_dir: "/home/user/.local/share/agent-tui".into(),
    };
    Config::parse(text, places).unwrap()
}

pub fn created(id: &TaskId, name: &str, agent: &str, dir: &str, at: Timestamp) -> Event {
    let identity = Identity {
        name: name.to_owned(),
        named: true,
        project: Project::id_of(dir.as_ref()),
        dir: dir.into(),
        agent: agent.to_owned(),
        worktree: None,
        away_from: None,
        parent: None,
        placement: None,
    };
    Event {
        seq: 1,
        at,
        task: id.clone(),
        turn: None,
        subagent: None,
        kind: EventKind::Created {
            identity,
            settings: Settings::default(),
            capabilities: Capabilities::default(),
        },
    }
}

pub fn seeded(cases: u32) -> test_runner::Config {
    test_runner::Config {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    }
}

/// A transcript with a line for each item, and no ids or times.
pub fn outline(transcript: &Transcript) -> String {
    let mut text = String::new();
    for item in transcript.items() {
        let line = match &item.body {
            Body::User {
                message,
                steer,
                delivery,
            } => {
                let remark = Delivery::remark(delivery.as_ref(), *steer).unwrap_or("sent");
                format!("user ({remark}): {:?}", message.text)
            }
            Body::Text { voice, text, .. } => format!("{voice:?}: {text:?}"),
            Body::Tool(ToolCall {
                tool,
                status,
                output,
                ..
            }) => {
                let patches: Vec<_> = tool.edits.iter().map(|edit| &edit.patch).collect();
                format!(
                    "{status:?}: {} {patches:?} -> {output:?}",
                    tool.headline("/project".as_ref())
                )
            }
            Body::TurnEnd {
                outcome: Outcome::Failed { failure },
                ..
            } => {
                format!("-- {:?}: {:?}", failure.code, failure.to_string())
            }
            Body::TurnEnd { outcome, .. } => format!("-- {outcome}"),
            Body::Request {
                ask, resolution, ..
            } => format!("{ask:?} -> {resolution:?}"),
            other => format!("{other:?}"),
        };
        writeln!(text, "{line}").unwrap();
    }
    text
}
