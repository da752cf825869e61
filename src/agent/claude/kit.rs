//! A kit as Claude Code's arguments.

use serde_json::Value;

use crate::agent::json::Lenient;
use crate::agent::{Kit, Outbox, Report};
use crate::runner::Invocation;

pub(super) fn deliver(kit: &Kit, invocation: &mut Invocation) {
    if let Some(file) = kit.instructions_file() {
        let append = if kit.replaces_instructions {
            ""
        } else {
            "append-"
        };
        invocation
            .args
            .push(format!("--{append}system-prompt-file={}", file.display()));
        // Or a resumed conversation would keep the instructions that it began with.
        invocation
            .args
            .push("--system-prompt-snapshot=off".to_owned());
    }
    if !kit.skills.is_empty() || !kit.roles.is_empty() {
        invocation
            .args
            .push(format!("--plugin-dir={}", kit.dir.display()));
    }
    if let Some(config) = kit.mcp_config(&mut invocation.env) {
        invocation.args.push(format!("--mcp-config={config}"));
    }
}

/// From the line that opens each turn.
pub(super) fn report_servers(init: &Value, out: &mut Outbox) {
    for server in init["mcp_servers"].list() {
        let name = server["name"].text();
        let prefix = format!("mcp__{name}__");
        let tools = init["tools"]
            .list()
            .iter()
            .filter(|tool| tool.text().starts_with(&prefix));
        let state = match server["status"].text() {
            "pending" => continue,
            "connected" => Ok(Some(tools.count())),
            status => Err(format!("Claude Code gives it as `{status}`")),
        };
        out.report(Report::Server(name.to_owned(), state));
    }
}
