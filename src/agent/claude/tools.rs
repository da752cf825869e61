//! Claude Code's tools in our terms.

use std::fmt::Write;
use std::path::PathBuf;

use serde_json::Value;

use crate::agent::json::Lenient;
use crate::agent::patch::{self, Extent};
use crate::model::{Change, Tool, ToolKind};

pub(super) const ASK: &str = "AskUserQuestion";
pub(super) const PROPOSE_PLAN: &str = "ExitPlanMode";

/// These act on nothing, and show as a question, a mode or the to-do list instead of as calls.
pub(super) fn is_bookkeeping(name: &str) -> bool {
    matches!(
        name,
        ASK | PROPOSE_PLAN
            | "EnterPlanMode"
            | "TodoWrite"
            | "TaskCreate"
            | "TaskUpdate"
            | "TaskGet"
            | "TaskList"
    )
}

pub(super) fn describe(name: &str, input: &Value) -> Tool {
    // Arguments are struck off as they are shown; the rest stay, so a request hides nothing.
    let mut rest = input.as_object().cloned().unwrap_or_default();
    let mut take = |key: &str| rest.shift_remove(key).unwrap_or_default().text().to_owned();
    let (mut edits, mut dir) = (Vec::new(), None);
    let (kind, subject) = match name {
        "Bash" | "Monitor" | "PowerShell" => {
            take("description");
            take("timeout");
            (ToolKind::Shell, take("command"))
        }
        "Read" => (ToolKind::Read, take("file_path")),
        "Glob" | "Grep" => {
            dir = Some(take("path")).filter(|path| !path.is_empty());
            (ToolKind::Search, take("pattern"))
        }
        "Edit" => {
            let (path, old, new) = (take("file_path"), take("old_string"), take("new_string"));
            edits.push(patch::update(&path, &old, &new, Extent::Fragment));
            (ToolKind::Edit, path)
        }
        "Write" => {
            let path = take("file_path");
            edits.push(patch::write(&path, &take("content")));
            (ToolKind::Edit, path)
        }
        "NotebookEdit" => (ToolKind::Edit, take("notebook_path")),
        "WebFetch" => (ToolKind::Fetch, take("url")),
        "WebSearch" => (ToolKind::Other, take("query")),
        "Agent" | "Task" => (ToolKind::Subagent, take("description")),
        _ => match name.strip_prefix("mcp__") {
            Some(tool) => (ToolKind::Mcp, tool.replacen("__", "/", 1)),
            None => (ToolKind::Other, String::new()),
        },
    };
    rest.retain(|_, value| kind == ToolKind::Mcp || *value != false);
    Tool {
        arguments: Value::Object(rest).pretty(),
        edits,
        dir: dir.map(Into::into),
        ..Tool::new(name, kind, &subject)
    }
}

/// Says where a command runs or a search looks, given the directory that its caller is in.
pub(super) fn run_from(mut tool: Tool, current: Option<&PathBuf>) -> Tool {
    if let (ToolKind::Shell | ToolKind::Search, Some(current)) = (tool.kind, current) {
        tool.dir = Some(
            tool.dir
                .map_or_else(|| current.clone(), |dir| current.join(dir)),
        );
    }
    tool
}

/// Only the result of an edit says where in the file it fell, and what a write replaced.
pub(super) fn with_applied_patch(mut tool: Tool, result: &Value) -> Tool {
    let mut hunks = String::new();
    for hunk in result["structuredPatch"].list() {
        let range = |start: &str, lines: &str| format!("{},{}", hunk[start], hunk[lines]);
        let (old, new) = (range("oldStart", "oldLines"), range("newStart", "newLines"));
        writeln!(hunks, "@@ -{old} +{new} @@").unwrap_or_default();
        for line in hunk["lines"].list() {
            writeln!(hunks, "{}", line.text()).unwrap_or_default();
        }
    }
    if !hunks.is_empty() {
        tool.edits = vec![patch::with_hunks(&tool.subject, Change::Update, hunks)];
    }
    tool
}
