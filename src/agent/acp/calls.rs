//! Tool calls, pieced together from updates that come in any order and hold any of the fields.

use std::collections::BTreeMap;

use serde_json::Value;

use super::Dialect;
use crate::agent::Outbox;
use crate::agent::json::{Lenient, content_text};
use crate::agent::patch::{self, Extent};
use crate::model::{FileEdit, ItemId, Tool, ToolKind, ToolStatus};

/// Arguments that the subject, the directory or nothing at all stands for.
const SHOWN_ELSEWHERE: &[&str] = &["command", "cwd", "workdir", "description", "timeout"];

/// The calls of the current turn.
#[derive(Default)]
pub(super) struct Calls(BTreeMap<ItemId, Known>);

#[derive(Default)]
struct Known {
    title: String,
    kind: String,
    input: Value,
    path: Option<String>,
    edits: Vec<FileEdit>,
    is_closed: bool,
}

impl Calls {
    pub fn knows(&self, update: &Value) -> bool {
        self.0.contains_key(&update["toolCallId"].text().into())
    }

    pub fn merge(
        &mut self,
        mut update: Value,
        is_request: bool,
        was_cancelled: bool,
        dialect: &Dialect,
        out: &mut Outbox,
    ) -> (ItemId, Tool) {
        let id = ItemId::from(update["toolCallId"].text());
        let known = self.0.entry(id.clone()).or_default();
        // Only a request reopens a finished call; anything else is a late repeat.
        known.is_closed &= !is_request;
        known.absorb(&mut update, is_request);
        let tool = known.describe();
        if known.is_closed {
            return (id, tool);
        }
        out.describe_tool(&id, tool.clone());

        let content = update["content"].list().iter();
        let texts = content.filter(|part| part["type"] == "content");
        let texts: Vec<_> = texts.map(|part| content_text(&part["content"])).collect();
        if !texts.is_empty() {
            out.set_output(&id, &texts.join("\n"));
        }
        let exit_code = dialect
            .exit_code
            .and_then(|pointer| update.pointer(pointer));
        let status = match update["status"].text() {
            "in_progress" => ToolStatus::Running,
            // A command that the cancel killed is reported as completed.
            "completed" if was_cancelled && tool.kind == ToolKind::Shell => ToolStatus::Interrupted,
            "completed" if exit_code.and_then(Value::as_i64).unwrap_or(0) == 0 => {
                ToolStatus::Completed
            }
            "completed" | "failed" => ToolStatus::Failed,
            _ => return (id, tool),
        };
        known.is_closed = !status.is_open();
        out.set_status(&id, status);
        (id, tool)
    }

    pub fn close_all(&mut self, out: &mut Outbox) {
        for id in std::mem::take(&mut self.0).keys() {
            out.set_status(id, ToolStatus::Interrupted);
        }
    }
}

impl Known {
    fn absorb(&mut self, update: &mut Value, is_request: bool) {
        for (field, key) in [(&mut self.title, "title"), (&mut self.kind, "kind")] {
            if let Some(value) = update[key].some_text() {
                value.clone_into(field);
            }
        }
        if let Some(path) = update["locations"][0]["path"].some_text() {
            self.path = Some(path.to_owned());
        }
        if !update["rawInput"].is_null() {
            self.input = update.remove("rawInput");
        }
        // The diff in a request is the fullest; later ones are often fragments.
        if is_request || self.edits.is_empty() {
            let diffs = update["content"]
                .list()
                .iter()
                .filter(|part| part["type"] == "diff");
            let edits: Vec<_> = diffs.map(|diff| file_edit(diff, is_request)).collect();
            if !edits.is_empty() {
                self.edits = edits;
            }
        }
    }

    fn describe(&self) -> Tool {
        let input = |key| self.input[key].some_text();
        let path = self.path.as_deref();
        let (kind, subject) = match self.kind.as_str() {
            "execute" => (ToolKind::Shell, input("command")),
            "read" => (ToolKind::Read, path),
            "search" => (ToolKind::Search, input("pattern")),
            "edit" => (ToolKind::Edit, path),
            "fetch" => (ToolKind::Fetch, input("url")),
            _ => (ToolKind::Other, Some("")),
        };
        let mut arguments = self.input.clone();
        match arguments.as_object_mut() {
            Some(_) if !self.edits.is_empty() => arguments = Value::Null,
            Some(rest) if kind == ToolKind::Shell => {
                let is_shown = |key: &str, value: &Value| {
                    SHOWN_ELSEWHERE.contains(&key) && (value.is_string() || value.is_number())
                };
                rest.retain(|key, value| !is_shown(key, value));
            }
            _ => {}
        }
        let name = match kind {
            ToolKind::Other if self.title.is_empty() => "use a tool",
            ToolKind::Other => &self.title,
            _ => &self.kind,
        };
        Tool {
            dir: input("workdir").or(input("cwd")).map(Into::into),
            arguments: arguments.pretty(),
            edits: self.edits.clone(),
            ..Tool::new(name, kind, subject.unwrap_or(&self.title))
        }
    }
}

fn file_edit(diff: &Value, is_request: bool) -> FileEdit {
    let (path, new) = (diff["path"].text(), diff["newText"].text());
    match diff["oldText"].some_text() {
        None => patch::write(path, new),
        Some(old) if is_request && old.ends_with('\n') => {
            patch::update(path, old, new, Extent::WholeFile)
        }
        Some(old) => patch::update(path, old, new, Extent::Fragment),
    }
}
