//! Gemini CLI sends no tool arguments: they have to be read from ids, titles and explanations.

use std::collections::HashMap;

use serde_json::Value;

use super::call_update::{CallUpdate, Output};
use super::dialect::{Aside, Dialect};
use crate::agent::json::Lenient;
use crate::agent::{Launch, Outbox};
use crate::model::{Ask, Capabilities, ToolKind};
use crate::runner::Invocation;

#[derive(Default)]
pub(super) struct Gemini {
    /// By path. A request to review one only names its file.
    plans: HashMap<String, String>,
}

impl Dialect for Gemini {
    fn capabilities(&self) -> Capabilities {
        Capabilities {
            resume: true,
            images: true,
            plan_mode: true,
            ..Capabilities::default()
        }
    }

    fn prepare(&self, _: &Launch, invocation: &mut Invocation) {
        let asking = ["--approval-mode", "default"];
        invocation.args.extend(asking.map(str::to_owned));
    }

    fn aside(&self, text: &str, _: &Value) -> Option<Aside> {
        let mode = text.strip_prefix("[MODE_UPDATE] ")?;
        Some(Aside::Mode(mode.to_owned()))
    }

    fn call(&mut self, raw: &Value, call: &mut CallUpdate, out: &mut Outbox) {
        // Of a call that it refuses by itself, all that comes is the failure.
        if call.title.is_none() && out.tool(&call.id).is_none() && !tool_name(raw).is_empty() {
            call.title = Some(tool_name(raw).to_owned());
        }
        let mcp = &raw["_meta"]["gemini-cli"]["mcp"];
        match (tool_name(raw), raw["title"].some_text()) {
            _ if mcp.is_object() => {
                let (server, tool) = (mcp["server_name"].text(), mcp["tool_name"].text());
                call.classify(ToolKind::Mcp, &format!("{server}/{tool}"));
                call.input.insert("call".to_owned(), raw["title"].clone());
                call.title = None;
            }
            (_, command) if call.kind == ToolKind::Shell => shell(command, call),
            ("list_directory", Some(dir)) => call.classify(ToolKind::Read, dir),
            ("grep_search" | "glob", Some(title)) => {
                let (pattern, dir) = title.rsplit_once(" within ").unwrap_or((title, "."));
                call.classify(ToolKind::Search, pattern.trim_matches('\''));
                call.dir = Some(dir.to_owned());
            }
            // It asks even to keep its own notes.
            ("write_todos", _) => call.is_harmless = true,
            _ if call.is_over() => self.note_plans(raw),
            _ => {}
        }
    }

    fn ask(&self, _: &str, params: &Value) -> Option<Ask> {
        let call = &params["toolCall"];
        let title = call["title"].text();
        (tool_name(call) == "exit_plan_mode").then(|| {
            let written = self.plans.iter().find(|(path, _)| title.ends_with(*path));
            let plan = written.map_or(title, |(_, plan)| plan).to_owned();
            Ask::Plan { plan }
        })
    }
}

impl Gemini {
    fn note_plans(&mut self, raw: &Value) {
        for diff in raw["content"].list() {
            let path = diff["path"].text();
            if path.contains("/plans/") {
                let plan = diff["newText"].text();
                self.plans.insert(path.to_owned(), plan.to_owned());
            }
        }
    }
}

fn tool_name(call: &Value) -> &str {
    let id = call["toolCallId"].text();
    id.split_once("__").map_or("", |(name, _)| name)
}

fn shell(command: Option<&str>, call: &mut CallUpdate) {
    call.subject = command.map(str::to_owned);
    let Some(text) = call.take_text() else { return };
    if call.is_over() {
        // It tells the exit code only of a command that printed nothing.
        let code = text.strip_prefix("Command exited with code: ");
        call.exit_code = code.and_then(|code| code.trim().parse().ok());
        let lines: Vec<_> = text.lines().map(str::trim_end).collect();
        call.output = Some(Output::SoFar(lines.join("\n")));
    } else if let Some(rest) = text.strip_prefix("[in ") {
        // `[in DIR] (DESCRIPTION) [background]`, where the model chose both.
        let end = ["] (", "] [background]"]
            .iter()
            .find_map(|end| rest.find(end));
        let dir = end.map_or(rest.trim_end_matches(']'), |end| &rest[..end]);
        call.dir = Some(dir.to_owned());
        if rest.matches(']').count() > 1 {
            call.input.insert("explanation".to_owned(), text.into());
        }
    } else if text.ends_with("[background]") {
        call.input.insert("background".to_owned(), true.into());
    }
}
