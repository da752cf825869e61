//! Tool calls, pieced together from updates that come in any order and hold any of the fields.

use std::collections::BTreeMap;

use serde_json::{Map, Value};

use super::call_update::{CallUpdate, Output};
use crate::agent::Outbox;
use crate::agent::json::Lenient;
use crate::model::{
    EventKind, FileEdit, ItemId, Spawn, SubagentId, SubagentKind, SubagentStatus, Tool, ToolKind,
    ToolStatus,
};

/// The names that agents give to arguments. The protocol leaves them open.
const DIR: &[&str] = &["workdir", "cwd"];
const PATH: &[&str] = &["path", "file_path", "filePath", "filepath", "fileName"];
const SHOWN_BY_A_DIFF: &[&str] = &[
    "content",
    "diff",
    "edits",
    "file_text",
    "newString",
    "new_str",
    "new_string",
    "oldString",
    "old_str",
    "old_string",
    "patchText",
];

/// The calls of the current turn.
#[derive(Default)]
pub(super) struct Calls(BTreeMap<ItemId, Known>);

#[derive(Default)]
struct Known {
    owner: Option<SubagentId>,
    title: String,
    kind: ToolKind,
    subject: Option<String>,
    dir: Option<String>,
    paths: Vec<String>,
    input: Map<String, Value>,
    edits: Vec<FileEdit>,
    runs_a_subagent: bool,
    is_closed: bool,
}

impl Calls {
    pub fn knows(&self, id: &ItemId) -> bool {
        self.0.contains_key(id)
    }

    /// Who made the call, if a subagent did.
    pub fn owner(&self, id: &ItemId) -> Option<SubagentId> {
        self.0.get(id)?.owner.clone()
    }

    /// A new call belongs to the speaker, and a known one makes its owner the speaker.
    pub fn merge(&mut self, mut update: CallUpdate, was_cancelled: bool, out: &mut Outbox) -> Tool {
        let id = update.id.clone();
        let known = self.0.entry(id.clone()).or_insert_with(|| Known {
            owner: out.speaker.clone(),
            ..Known::default()
        });
        out.speaker = known.owner.clone();
        // Only a request reopens a finished call; anything else is a late repeat.
        known.is_closed &= !update.is_request;
        known.absorb(&mut update);
        let tool = known.describe();
        if known.is_closed {
            return tool;
        }
        out.describe_tool(&id, tool.clone());
        if update.subagent_role.is_some() && !std::mem::replace(&mut known.runs_a_subagent, true) {
            let spawn = Spawn {
                id: subagent_of(&id),
                kind: SubagentKind::Agent,
                call: Some(id.clone()),
                role: update.subagent_role,
                description: tool.subject.clone(),
            };
            out.event(EventKind::SubagentStarted { spawn });
        }
        let result = match update.output {
            Some(Output::SoFar(text)) if known.runs_a_subagent => Some(text),
            Some(Output::SoFar(text)) => {
                out.set_output(&id, &text);
                None
            }
            Some(Output::More(text)) => {
                out.append_output(&id, &text);
                None
            }
            None => None,
        };
        let is_cut_short = was_cancelled && (tool.kind == ToolKind::Shell || known.runs_a_subagent);
        let status = match update.status {
            None => return tool,
            // What a cancel killed is reported as completed, or as failed.
            Some(status) if is_cut_short && !status.is_open() => ToolStatus::Interrupted,
            Some(ToolStatus::Completed) if update.exit_code.unwrap_or(0) != 0 => ToolStatus::Failed,
            Some(status) => status,
        };
        known.set_status(&id, status, result, out);
        tool
    }

    pub fn close_all(&mut self, out: &mut Outbox) {
        let open = std::mem::take(&mut self.0).into_iter();
        for (id, mut known) in open.filter(|(_, known)| !known.is_closed) {
            out.speaker = known.owner.clone();
            known.set_status(&id, ToolStatus::Interrupted, None, out);
        }
    }
}

/// A subagent goes by the id of the call that runs it.
pub(super) fn subagent_of(call: &ItemId) -> SubagentId {
    call.as_str().into()
}

impl Known {
    fn absorb(&mut self, update: &mut CallUpdate) {
        // A request to read something for a command or an edit is still about that call.
        let is_vaguer = match update.kind {
            ToolKind::Other => true,
            ToolKind::Read => self.kind != ToolKind::Other,
            _ => false,
        };
        if !is_vaguer {
            self.kind = update.kind;
        }
        // The title of a request says less of what the call is, as in `Edit file`.
        if let Some(title) = update.title.take()
            && (self.title.is_empty() || !update.is_request)
        {
            self.title = title;
        }
        self.subject = update.subject.take().or(self.subject.take());
        self.dir = update.dir.take().or(self.dir.take());
        self.input.append(&mut update.input);
        if !update.paths.is_empty() {
            self.paths = std::mem::take(&mut update.paths);
        }
        // The diff in a request is the fullest; later ones are often fragments.
        if !update.edits.is_empty() && (update.is_request || self.edits.is_empty()) {
            self.edits = std::mem::take(&mut update.edits);
        }
    }

    fn set_status(
        &mut self,
        id: &ItemId,
        status: ToolStatus,
        result: Option<String>,
        out: &mut Outbox,
    ) {
        self.is_closed = !status.is_open();
        out.set_status(id, status);
        if self.is_closed && std::mem::take(&mut self.runs_a_subagent) {
            let status = match status {
                ToolStatus::Completed => SubagentStatus::Completed,
                ToolStatus::Failed => SubagentStatus::Failed,
                _ => SubagentStatus::Cancelled,
            };
            let id = subagent_of(id);
            let owner = out.speaker.replace(id.clone());
            out.end_texts();
            out.speaker = owner;
            out.event(EventKind::SubagentEnded { id, status, result });
        }
    }

    /// The rules trust the subject, so one that is not known for certain is left empty.
    fn describe(&self) -> Tool {
        let mut rest = self.input.clone();
        let mut take = |keys: &[&str]| {
            let mut found = None;
            rest.retain(|key, value| {
                let text = value.as_str().filter(|_| keys.contains(&key.as_str()));
                found = found.take().or(text.map(str::to_owned));
                text.is_none()
            });
            found
        };
        let located = self.paths.first().cloned();
        let (mut subject, dir) = match self.kind {
            ToolKind::Shell => {
                take(&["description"]);
                (take(&["command"]), take(DIR))
            }
            ToolKind::Read | ToolKind::Edit => (located.or(take(PATH)), None),
            ToolKind::Search => (take(&["pattern"]), located.or(take(PATH))),
            ToolKind::Fetch => (take(&["url"]), None),
            ToolKind::Subagent => (take(&["description"]), None),
            ToolKind::Mcp | ToolKind::Other => (None, None),
        };
        subject = self.subject.clone().or(subject);
        match self.kind {
            ToolKind::Shell => drop(rest.shift_remove("timeout")),
            _ if self.edits.is_empty() => {}
            _ => rest.retain(|key, _| !SHOWN_BY_A_DIFF.contains(&key.as_str())),
        }
        let is_placed = subject.is_some() && self.paths.len() <= 1;
        let kind = match self.kind {
            ToolKind::Edit if !self.edits.is_empty() => ToolKind::Edit,
            // Without its one place, it would pass for something done within the workspace.
            ToolKind::Read | ToolKind::Search | ToolKind::Edit if !is_placed => ToolKind::Other,
            kind => kind,
        };
        let mut tool = Tool::new("", kind, &subject.unwrap_or_default());
        if kind == ToolKind::Other {
            (tool.subject, rest) = (String::new(), self.input.clone());
            if !self.paths.is_empty() {
                rest.insert("locations".to_owned(), self.paths.clone().into());
            }
        } else if tool.subject.is_empty() && self.edits.is_empty() && !self.title.is_empty() {
            rest.insert("title".to_owned(), self.title.as_str().into());
        }
        tool.name = match kind {
            ToolKind::Other if self.title.is_empty() => "use a tool".to_owned(),
            ToolKind::Other => self.title.clone(),
            _ => tool.verb().to_owned(),
        };
        Tool {
            dir: self.dir.clone().or(dir).map(Into::into),
            arguments: Value::Object(rest).pretty(),
            edits: self.edits.clone(),
            ..tool
        }
    }
}
