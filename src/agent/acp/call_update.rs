//! What one message says of a tool call. Any part may be missing, and then stays as it was.

use serde_json::{Map, Value};

use crate::agent::json::{Lenient, content_text};
use crate::agent::patch::{self, Extent};
use crate::model::{FileEdit, ItemId, ToolKind, ToolStatus};

pub(super) struct CallUpdate {
    pub id: ItemId,
    pub is_request: bool,
    pub title: Option<String>,
    pub kind: ToolKind,
    /// For an agent that does not put it in the input.
    pub subject: Option<String>,
    pub dir: Option<String>,
    pub paths: Vec<String>,
    pub input: Map<String, Value>,
    pub edits: Vec<FileEdit>,
    pub output: Option<Output>,
    pub status: Option<ToolStatus>,
    /// For an agent that reports any exit as success.
    pub exit_code: Option<i64>,
    /// The type of the subagent that runs for as long as the call does.
    pub subagent_role: Option<String>,
    /// The request only lets the rules see a call that needs no permission.
    pub is_harmless: bool,
    /// The id of a mode that the call has put the agent in, unannounced.
    pub enters_mode: Option<&'static str>,
}

pub(super) enum Output {
    SoFar(String),
    More(String),
}

impl CallUpdate {
    pub fn read(raw: &Value, is_request: bool) -> Self {
        let parts = |kind| {
            let content = raw["content"].list().iter();
            content.filter(move |part| part["type"] == kind)
        };
        let texts = parts("content").map(|part| content_text(&part["content"]));
        let texts: Vec<_> = texts.collect();
        let locations = raw["locations"].list().iter();
        let paths = locations.filter_map(|location| location["path"].some_text());
        let paths: Vec<_> = paths.map(str::to_owned).collect();
        let edits = match raw["kind"].text() {
            "delete" => paths.iter().map(|path| patch::delete(path, "")).collect(),
            _ => parts("diff").map(|diff| edit(diff, is_request)).collect(),
        };
        Self {
            id: raw["toolCallId"].text().into(),
            is_request,
            title: raw["title"].some_text().map(str::to_owned),
            kind: match raw["kind"].text() {
                "execute" => ToolKind::Shell,
                "read" => ToolKind::Read,
                "search" => ToolKind::Search,
                "edit" | "delete" => ToolKind::Edit,
                "fetch" => ToolKind::Fetch,
                _ => ToolKind::Other,
            },
            subject: None,
            dir: None,
            paths,
            input: fields(&raw["rawInput"]),
            edits,
            output: (!texts.is_empty()).then(|| Output::SoFar(texts.join("\n"))),
            status: match raw["status"].text() {
                "in_progress" => Some(ToolStatus::Running),
                "completed" => Some(ToolStatus::Completed),
                "failed" => Some(ToolStatus::Failed),
                "cancelled" => Some(ToolStatus::Interrupted),
                _ => None,
            },
            exit_code: None,
            subagent_role: None,
            is_harmless: false,
            enters_mode: None,
        }
    }

    pub fn is_over(&self) -> bool {
        self.status.is_some_and(|status| !status.is_open())
    }

    pub fn classify(&mut self, kind: ToolKind, subject: &str) {
        (self.kind, self.subject) = (kind, Some(subject.to_owned()));
    }

    /// Takes the text that the standard reading found.
    pub fn take_text(&mut self) -> Option<String> {
        self.output
            .take()
            .map(|(Output::SoFar(text) | Output::More(text))| text)
    }
}

pub(super) fn fields(input: &Value) -> Map<String, Value> {
    match input {
        Value::Object(fields) => fields.clone(),
        Value::Null => Map::new(),
        other => Map::from_iter([("input".to_owned(), other.clone())]),
    }
}

fn edit(diff: &Value, is_request: bool) -> FileEdit {
    let (path, new) = (diff["path"].text(), diff["newText"].text());
    match diff["oldText"].some_text() {
        None => patch::write(path, new),
        Some(old) if is_request && old.ends_with('\n') => {
            patch::update(path, old, new, Extent::WholeFile)
        }
        Some(old) => patch::update(path, old, new, Extent::Fragment),
    }
}
