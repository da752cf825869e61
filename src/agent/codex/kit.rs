//! A kit as the settings of a Codex thread. They go over its stdin, and so may hold secrets.

use serde_json::{Value, json};

use crate::agent::json::Lenient;
use crate::agent::kit::server_fault;
use crate::agent::{Kit, Outbox, Report};
use crate::config::ServerKind;

pub(super) fn deliver(kit: &Kit, thread: &mut Value) {
    if !kit.instructions.is_empty() {
        let key = if kit.replaces_instructions {
            "baseInstructions"
        } else {
            "developerInstructions"
        };
        thread[key] = kit.instructions.as_str().into();
    }
    for server in &kit.servers {
        thread["config"][format!("mcp_servers.{}", server.name)] = match server.kind {
            ServerKind::Stdio => {
                json!({"command": server.target, "args": server.args, "env": server.variables})
            }
            ServerKind::Http | ServerKind::Sse => {
                json!({"url": server.target, "http_headers": server.variables})
            }
        };
    }
    for role in &kit.roles {
        let file = kit
            .dir
            .join("agents")
            .join(&role.name)
            .with_extension("toml");
        thread["config"][format!("agents.{}", role.name)] =
            json!({"description": role.description, "config_file": file.to_string_lossy()});
    }
}

pub(super) fn report_server(update: &Value, out: &mut Outbox) {
    let state = match update["status"].text() {
        "ready" => Ok(None),
        "failed" => Err(server_fault(update["error"].text())),
        _ => return,
    };
    out.report(Report::Server(update["name"].text().to_owned(), state));
}
