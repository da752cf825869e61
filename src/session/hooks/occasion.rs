//! Something that happened, as a hook sees it.
//!
//! Beside our own fields it has those that Claude Code gives, which the hooks of plugins read.

use std::path::Path;

use serde_json::{Value, json};

use crate::config::{Field, Hook, Moment};
use crate::model::{Change, Tool, ToolKind, ToolStatus};

#[derive(Clone)]
pub struct Occasion {
    /// It is all of these at once, as a command is also a tool call.
    moments: Vec<Moment>,
    pub facts: Value,
}

impl Occasion {
    pub fn new(moments: impl IntoIterator<Item = Moment>, facts: Value) -> Self {
        let moments = moments.into_iter().collect();
        Self { moments, facts }
    }

    pub fn before(tool: &Tool, dir: &Path) -> Self {
        let own = match tool.kind {
            ToolKind::Shell => Some(Moment::BeforeShell),
            ToolKind::Mcp => Some(Moment::BeforeMcp),
            ToolKind::Read => Some(Moment::BeforeRead),
            _ => None,
        };
        Self::new(own.into_iter().chain([Moment::BeforeTool]), call(tool, dir))
    }

    pub fn request(tool: &Tool, dir: &Path) -> Self {
        Self::new([Moment::PermissionRequest], call(tool, dir))
    }

    pub fn after(tool: &Tool, dir: &Path, status: ToolStatus, output: &str) -> Self {
        let has_worked = status == ToolStatus::Completed;
        let own = match tool.kind {
            ToolKind::Shell => Some(Moment::AfterShell),
            ToolKind::Mcp => Some(Moment::AfterMcp),
            ToolKind::Edit if has_worked => Some(Moment::AfterEdit),
            _ => None,
        };
        let mut facts = call(tool, dir);
        (facts["status"], facts["tool_response"]) = (json!(status), output.into());
        Self::new(
            own.into_iter().chain([if has_worked {
                Moment::AfterTool
            } else {
                Moment::ToolFailure
            }]),
            facts,
        )
    }

    pub fn calls_for(&self, hook: &Hook) -> bool {
        self.moments.contains(&hook.on)
            && hook.matcher.as_ref().is_none_or(|matcher| {
                let keys: &[_] = match matcher.field.unwrap_or(hook.on.usual_field()) {
                    Field::Tool => &["kind", "tool", "tool_name"],
                    Field::Command => &["command"],
                    Field::Server => &["server"],
                    Field::Path => &["paths"],
                    Field::Prompt => &["prompt"],
                    Field::Subagent => &["subagent", "description"],
                    Field::Source => &["source"],
                };
                let values = keys.iter().map(|key| &self.facts[key]);
                let values = values.flat_map(|value| {
                    value
                        .as_array()
                        .map_or(std::slice::from_ref(value), Vec::as_slice)
                });
                values
                    .filter_map(Value::as_str)
                    .any(|text| matcher.pattern.is_match(text))
            })
    }
}

fn call(tool: &Tool, dir: &Path) -> Value {
    let paths: Vec<_> = match tool.kind {
        ToolKind::Edit if !tool.edits.is_empty() => {
            tool.edits.iter().map(|edit| dir.join(&edit.path)).collect()
        }
        ToolKind::Edit | ToolKind::Read => vec![dir.join(&tool.subject)],
        _ => Vec::new(),
    };
    let relative = paths
        .iter()
        .map(|path| path.strip_prefix(dir).unwrap_or(path).to_string_lossy());
    let mut facts = json!({"kind": tool.kind, "tool": tool.name, "subject": tool.subject, "paths": relative.collect::<Vec<_>>()});
    let lines = |sign| {
        let patches = tool.edits.iter().flat_map(|edit| edit.patch.lines());
        patches
            .filter_map(|line: &str| line.strip_prefix(sign))
            .collect::<Vec<_>>()
            .join("\n")
    };
    let file = paths.first().map(|path| path.to_string_lossy());
    let arguments =
        || serde_json::from_str(tool.arguments.as_deref().unwrap_or("{}")).unwrap_or_default();
    let (name, input) = match tool.kind {
        ToolKind::Shell => {
            facts["command"] = tool.subject.as_str().into();
            ("Bash".to_owned(), json!({"command": tool.subject}))
        }
        ToolKind::Edit if tool.edits.iter().all(|edit| edit.change == Change::Write) => (
            "Write".to_owned(),
            json!({"file_path": file, "content": lines('+')}),
        ),
        ToolKind::Edit => (
            "Edit".to_owned(),
            json!({"file_path": file, "old_string": lines('-'), "new_string": lines('+')}),
        ),
        ToolKind::Read => ("Read".to_owned(), json!({"file_path": file})),
        ToolKind::Search => ("Grep".to_owned(), json!({"pattern": tool.subject})),
        ToolKind::Fetch => ("WebFetch".to_owned(), json!({"url": tool.subject})),
        ToolKind::Mcp => {
            facts["server"] = tool.subject.split('/').next().into();
            (
                format!("mcp__{}", tool.subject.replacen('/', "__", 1)),
                arguments(),
            )
        }
        ToolKind::Subagent => ("Task".to_owned(), json!({"description": tool.subject})),
        ToolKind::Other => (tool.name.clone(), arguments()),
    };
    (facts["tool_name"], facts["tool_input"]) = (name.into(), input);
    facts
}
