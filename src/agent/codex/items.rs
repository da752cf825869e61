//! Codex's items in our terms.

use std::path::Path;

use serde_json::{Value, json};

use crate::agent::json::{Lenient, content_text};
use crate::agent::outbox::blames_sandbox;
use crate::agent::{Outbox, patch};
use crate::model::{Change, FileEdit, ItemId, Level, Mode, Tool, ToolKind, ToolStatus, Voice};

const SHELLS: &[&str] = &["bash", "zsh", "sh"];

const SYSTEM_DIRS: &[&str] = &["/bin", "/usr/bin", "/usr/local/bin", "/opt/homebrew/bin"];

pub(super) fn on_started(item: &Value, out: &mut Outbox) {
    if let Some(tool) = describe(item) {
        let id = item["id"].text().into();
        out.describe_tool(&id, tool);
        out.set_status(&id, ToolStatus::Running);
    }
}

pub(super) fn on_delta(method: &str, params: &Value, out: &mut Outbox) {
    let (id, delta) = (params["itemId"].text().into(), params["delta"].text());
    match method {
        "item/agentMessage/delta" => out.append_text(&id, Voice::Reply, delta),
        "item/reasoning/summaryTextDelta" => out.append_text(&id, Voice::Reasoning, delta),
        "item/reasoning/summaryPartAdded" if params["summaryIndex"] != 0 => {
            out.append_text(&id, Voice::Reasoning, "\n\n");
        }
        "item/commandExecution/outputDelta" => out.append_output(&id, delta),
        _ => {}
    }
}

/// `sandbox` is the mode that the turn keeps to one for.
pub(super) fn on_completed(item: &Value, sandbox: Option<Mode>, out: &mut Outbox) {
    let id = item["id"].text().into();
    match item["type"].text() {
        "agentMessage" | "plan" => out.finish_text(&id, Voice::Reply, item["text"].text()),
        "reasoning" => {
            let parts: Vec<_> = item["summary"].list().iter().map(Value::text).collect();
            out.finish_text(&id, Voice::Reasoning, &parts.join("\n\n"));
        }
        "contextCompaction" => {
            out.event(crate::model::EventKind::CompactionFinished);
            out.notice(Level::Info, "Compacted the conversation.");
        }
        _ => {}
    }
    let Some(tool) = describe(item) else { return };
    out.describe_tool(&id, tool);
    // Deltas miss a command's first instant, so the whole is taken again.
    let outputs = [
        &item["aggregatedOutput"],
        &item["result"]["content"],
        &item["error"]["message"],
    ];
    if let Some(output) = outputs.into_iter().find(|output| !output.is_null()) {
        out.set_output(&id, &content_text(output));
    }
    if let Some(mode) = sandbox
        && item["status"] == "failed"
        && blames_sandbox(item["aggregatedOutput"].text())
    {
        return out.reject(
            &id,
            &format!("in {} mode, Codex runs commands in a sandbox", mode.name()),
        );
    }
    let status = match item["status"].text() {
        "failed" => ToolStatus::Failed,
        "declined" => ToolStatus::Denied,
        _ => ToolStatus::Completed,
    };
    out.set_status(&id, status);
}

/// A command that its own rules forbid gets no item. All that tells of it is a line of its log,
/// which quotes it twice over.
pub(super) fn on_log_line(line: &str, out: &mut Outbox) {
    let unquote = |text: &str| serde_json::from_str::<String>(text).ok();
    let refusal = || {
        let message = unquote(
            line.split_once("CreateProcess { message: ")?
                .1
                .strip_suffix(" }")?,
        )?;
        unquote(message.strip_prefix("Rejected(")?.strip_suffix(')')?)
    };
    if let Some(refusal) = refusal()
        && let Some((refused, why)) = refusal.rsplit_once("` rejected: ")
    {
        let id = ItemId::random();
        out.describe_tool(
            &id,
            command(&json!({"command": refused.trim_start_matches('`')})),
        );
        out.set_output(&id, why);
        out.reject(
            &id,
            "Codex's own rules, in its `rules` directory, forbid it",
        );
    }
}

fn describe(item: &Value) -> Option<Tool> {
    let name = item["type"].text();
    Some(match name {
        "commandExecution" => command(item),
        "fileChange" => {
            let changes = item["changes"].list();
            Tool {
                edits: changes.iter().map(file_edit).collect(),
                ..Tool::new(name, ToolKind::Edit, item["changes"][0]["path"].text())
            }
        }
        "mcpToolCall" => mcp_call(&item["server"], &item["tool"], &item["arguments"]),
        "webSearch" => Tool::new(name, ToolKind::Fetch, item["query"].text()),
        "imageView" => Tool::new(name, ToolKind::Read, item["path"].text()),
        "collabAgentToolCall" if item["tool"] == "spawnAgent" => {
            Tool::new(name, ToolKind::Subagent, item["prompt"].text())
        }
        _ => return None,
    })
}

/// Of a `commandExecution` item, or of the request to approve one.
pub(super) fn command(item: &Value) -> Tool {
    let command = item["command"].text();
    let script = script_of(command);
    Tool {
        dir: item["cwd"].some_text().map(Into::into),
        ..Tool::new(
            "shell",
            ToolKind::Shell,
            script.as_deref().unwrap_or(command),
        )
    }
}

pub(super) fn mcp_call(server: &Value, tool: &Value, arguments: &Value) -> Tool {
    let subject = format!("{}/{}", server.text(), tool.text());
    Tool {
        arguments: arguments.pretty(),
        ..Tool::new(tool.text(), ToolKind::Mcp, &subject)
    }
}

/// The script inside `/bin/bash -lc '…'`. The model can name any program as its shell, and one
/// that is not the system's stays in view.
fn script_of(command: &str) -> Option<String> {
    let [shell, flag, script] = shlex::split(command)?.try_into().ok()?;
    let shell = Path::new(&shell);
    let is_system_shell = SYSTEM_DIRS.contains(&shell.parent()?.to_str()?)
        && SHELLS.contains(&shell.file_name()?.to_str()?);
    (is_system_shell && ["-lc", "-c"].contains(&flag.as_str())).then_some(script)
}

fn file_edit(change: &Value) -> FileEdit {
    let (path, diff) = (change["path"].text(), change["diff"].text());
    match change["kind"]["type"].text() {
        "add" => patch::write(path, diff),
        "delete" => patch::delete(path, diff),
        _ => {
            let moved_to = change["kind"]["move_path"].some_text();
            let trailer = moved_to.map(|target| format!("\n\nMoved to: {target}"));
            let hunks = trailer.and_then(|trailer| diff.strip_suffix(&trailer));
            FileEdit {
                moved_to: moved_to.map(Into::into),
                ..patch::with_hunks(path, Change::Update, hunks.unwrap_or(diff).to_owned())
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_system_shell_is_unwrapped() {
        assert_eq!(script_of("/bin/bash -lc 'ls -a'").as_deref(), Some("ls -a"));
        assert_eq!(script_of("./build/bash -lc ls"), None);
        assert_eq!(script_of("/bin/bash -lc ls extra"), None);
    }
}
