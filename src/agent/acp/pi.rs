//! pi never asks by itself, so it is started with an extension of ours that does.
//!
//! `pi-acp` relays an extension's dialog as a permission request. Ours holds the call as JSON, and
//! any other is a question for the user.

use std::fs::{OpenOptions, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};

use serde_json::{Value, json};
use tempfile::TempDir;

use super::call_update::{self, CallUpdate, Output};
use super::dialect::{Aside, Dialect};
use super::requests::PERMISSION;
use crate::agent::json::Lenient;
use crate::agent::kit::Provider;
use crate::agent::patch::{self, Extent};
use crate::agent::{Launch, Outbox};
use crate::config::Api;
use crate::model::{
    Ask, Capabilities, Choice, Failure, FailureCode, FileEdit, Level, Oversight, Question, ToolKind,
};
use crate::runner::Invocation;

const GATE: &str = include_str!("pi_gate.js");
const GATE_TITLE: &str = "agent-tui gate";
/// `pi-acp` passes no arguments on, but runs the program that this names.
const COMMAND: &str = "PI_ACP_PI_COMMAND";
const LAUNCHER: &str = r#"#!/bin/sh
exec "$AGENT_TUI_PI" "$AGENT_TUI_PI_TRUST" -e "${0%/*}/gate.js" "$@"
"#;
/// How the lines begin that `pi-acp` adds to the model's text.
const STATUS_LINES: &[&str] = &[
    "Retrying (attempt ",
    "Retry finished, resuming.",
    "Context nearing limit, running automatic compaction",
    "Automatic compaction finished;",
];

#[derive(Default)]
pub(super) struct Pi {
    /// What it will say first, unprompted.
    greeting: Option<String>,
}

impl Dialect for Pi {
    fn capabilities(&self) -> Capabilities {
        Capabilities {
            resume: true,
            images: true,
            oversight: Oversight::EveryCall,
            ..Capabilities::default()
        }
    }

    fn provide(
        &self,
        launch: &Launch,
        invocation: &mut Invocation,
    ) -> Result<Option<TempDir>, Failure> {
        let provider = launch.kit.provider.iter().map(provider_settings);
        invocation
            .env
            .extend(provider.map(|it| ("AGENT_TUI_PI_PROVIDER".to_owned(), it.to_string())));
        install_gate(launch, invocation).map(Some)
    }

    fn opened(&mut self, answer: &mut Value) {
        // Its modes are only its efforts over again.
        answer.remove("modes");
        let greeting = answer["_meta"]["piAcp"]["startupInfo"].some_text();
        self.greeting = greeting.map(str::to_owned);
    }

    fn aside(&self, text: &str, update: &Value) -> Option<Aside> {
        let notice = |level| Some(Aside::Notice(level, text.to_owned()));
        match update["_meta"]["piAcp"]["notify"]["level"].as_str() {
            Some("error") => Some(Aside::Error(text.to_owned())),
            Some("warning") => notice(Level::Warning),
            Some(_) => notice(Level::Info),
            None if self.greeting.as_deref() == Some(text) => Some(Aside::Noise),
            None if STATUS_LINES.iter().any(|line| text.starts_with(line)) => notice(Level::Info),
            None => None,
        }
    }

    fn call(&mut self, raw: &Value, call: &mut CallUpdate, _: &mut Outbox) {
        if call.is_request {
            let held = serde_json::from_str(raw["rawInput"]["message"].text());
            return describe_held(&held.unwrap_or_default(), call);
        }
        if call.kind == ToolKind::Shell {
            call.subject = call.title.clone();
        }
        if let Some(more) = raw["_meta"]["terminal_output"]["data"].some_text() {
            call.output = Some(Output::More(more.to_owned()));
        }
    }

    fn ask(&self, method: &str, params: &Value) -> Option<Ask> {
        let dialog = &params["toolCall"];
        if method != PERMISSION || dialog["title"] == GATE_TITLE {
            return None;
        }
        let choice = |option: &Value| Choice {
            label: option["name"].text().to_owned(),
            description: String::new(),
        };
        let (title, message) = (dialog["title"].text(), dialog["rawInput"]["message"].text());
        let question = Question {
            text: format!("{title}\n{message}").trim().to_owned(),
            choices: params["options"].list().iter().map(choice).collect(),
            multiple: false,
            free_text: false,
        };
        Some(Ask::Question {
            questions: vec![question],
            by_message: false,
        })
    }
}

/// Makes the gate's request one about the call that it holds.
fn describe_held(held: &Value, call: &mut CallUpdate) {
    let (tool, input, path) = (held["tool"].text(), &held["input"], held["path"].text());
    let Some(id) = held["id"].some_text() else {
        return;
    };
    call.id = id.into();
    call.title = Some(tool.to_owned());
    call.input = call_update::fields(input);
    call.paths = Vec::from_iter(held["path"].some_text().map(str::to_owned));
    call.is_harmless = ["read", "ls", "grep", "find"].contains(&tool);
    match tool {
        "bash" => call.classify(ToolKind::Shell, input["command"].text()),
        "read" => call.kind = ToolKind::Read,
        "ls" => call.classify(ToolKind::Read, held["path"].some_text().unwrap_or(".")),
        "grep" | "find" => call.kind = ToolKind::Search,
        "write" => {
            call.kind = ToolKind::Edit;
            call.edits = vec![patch::write(path, input["content"].text())];
        }
        "edit" => {
            call.kind = ToolKind::Edit;
            call.edits.extend(replacements(path, &input["edits"]));
        }
        _ => {}
    }
}

fn replacements(path: &str, edits: &Value) -> Option<FileEdit> {
    let replace = |edit: &Value| {
        let (old, new) = (edit["oldText"].text(), edit["newText"].text());
        patch::update(path, old, new, Extent::Fragment)
    };
    edits.list().iter().map(replace).reduce(|mut all, next| {
        all.patch += &next.patch;
        all
    })
}

/// The extension registers it.
fn provider_settings(provider: &Provider) -> Value {
    let (api, url) = match provider.api {
        Api::Anthropic => ("anthropic-messages", provider.url.trim_end_matches("/v1")),
        Api::Gemini => ("google-generative-ai", &*provider.url),
        Api::OpenaiResponses => ("openai-responses", &*provider.url),
        Api::Openai | Api::Ollama => ("openai-completions", &*provider.url),
    };
    let model = json!({
        "id": provider.model, "name": provider.model, "input": ["text", "image"], "reasoning": false,
        "contextWindow": provider.context_window, "maxTokens": 16_384,
        "cost": {"input": 0, "output": 0, "cacheRead": 0, "cacheWrite": 0},
    });
    let key = format!("${}", Provider::KEY);
    json!([Provider::NAME, {"api": api, "baseUrl": url, "apiKey": key, "models": [model]}])
}

/// Should the files go missing, pi fails to start; it never starts without the gate.
fn install_gate(launch: &Launch, invocation: &mut Invocation) -> Result<TempDir, Failure> {
    let written = write_gate().and_then(|dir| Ok((launch.place.deliver(dir.path())?, dir)));
    let (delivered, dir) = written.map_err(|error| {
        let cause = format!("Cannot write the extension that makes it ask: {error}");
        launch.failure(FailureCode::PolicyError, &cause)
    })?;
    let launcher = delivered.join("pi").display().to_string();
    let theirs = invocation.env.insert(COMMAND.to_owned(), launcher);
    let theirs = theirs.or_else(|| launch.place.variable(COMMAND));
    let program = theirs.unwrap_or_else(|| "pi".to_owned());
    invocation.env.insert("AGENT_TUI_PI".to_owned(), program);
    Ok(dir)
}

fn write_gate() -> io::Result<TempDir> {
    let dir = tempfile::Builder::new()
        .prefix("agent-tui-pi-")
        .permissions(Permissions::from_mode(0o700))
        .tempdir()?;
    for (name, mode, content) in [("gate.js", 0o600, GATE), ("pi", 0o700, LAUNCHER)] {
        let mut options = OpenOptions::new();
        let options = options.write(true).create_new(true).mode(mode);
        let mut file = options.open(dir.path().join(name))?;
        file.write_all(content.as_bytes())?;
    }
    Ok(dir)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_gate_is_for_its_owner_alone() {
        let dir = write_gate().unwrap();
        let mode = |name| {
            dir.path()
                .join(name)
                .metadata()
                .unwrap()
                .permissions()
                .mode()
                & 0o777
        };
        assert_eq!([".", "gate.js", "pi"].map(mode), [0o700, 0o600, 0o700]);
    }
}
