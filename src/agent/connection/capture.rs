//! All that passes between us and an agent's process, written down for a user who asks for that.

use std::sync::{Arc, Mutex};

use jiff::Timestamp;
use serde::Serialize;
use serde_json::{Value, json};

use crate::agent::{Launch, Outbox, json, masking};
use crate::model::Level;
use crate::runner::{Line, locked};
use crate::store::Journal;

/// Where the protocols put a piece of a streamed text. No one piece shows that it is part of a secret.
const PIECES: &[&str] = &[
    "/event/delta",
    "/params/delta",
    "/params/update/content",
    "/params/update/_meta/terminal_output",
    "/body/properties/delta",
];

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Stream {
    In,
    Out,
    Err,
}

#[derive(Clone)]
pub(super) struct Capture(Option<Arc<Mutex<Journal>>>);

impl Capture {
    /// A file for each launch, which the user is told of.
    pub fn of(launch: &Launch, out: &mut Outbox) -> Self {
        let Some(dir) = launch.state_dir.as_ref().filter(|_| launch.agent.captures) else {
            return Self(None);
        };
        let now = Timestamp::now();
        let path = dir.join(format!(
            "capture/{}.jsonl",
            now.strftime("%Y%m%dT%H%M%S%.3f")
        ));
        let mut journal = Journal::at(path.clone());
        match journal.append(&json!({"at": now, "agent": launch.agent.name})) {
            Ok(()) => out.notice(
                Level::Info,
                &format!("Capturing its streams in {}", path.display()),
            ),
            Err(error) => out.notice(
                Level::Warning,
                &format!("Cannot capture its streams: {error}."),
            ),
        }
        Self(Some(Arc::new(Mutex::new(journal))))
    }

    /// Of stdout.
    pub fn line(&self, line: &Line<'_>) {
        match line {
            _ if self.0.is_none() => {}
            Line::Whole(bytes) if json::excess(bytes).is_some() => {
                self.text(Stream::Out, "[skipped]")
            }
            Line::Whole(bytes) => match json::parse(bytes) {
                Some(message) => self.message(Stream::Out, &message),
                None => self.text(Stream::Out, &String::from_utf8_lossy(bytes)),
            },
            Line::TooLong => self.text(Stream::Out, "[skipped]"),
        }
    }

    pub fn text(&self, stream: Stream, text: &str) {
        self.message(stream, &text.into());
    }

    pub fn message(&self, stream: Stream, message: &Value) {
        let Some(journal) = &self.0 else { return };
        let mut message = message.clone();
        if masking::has_secrets() {
            for place in PIECES {
                if let Some(piece) = message.pointer_mut(place) {
                    *piece = "[left out]".into();
                }
            }
            masking::mask_json(&mut message);
        }
        let entry = json!({"at": Timestamp::now(), "dir": stream, "msg": message});
        // Not worth stopping a turn for; a disk that is really full fails the log next.
        locked(journal).append(&entry).ok();
    }
}
