//! A kit's MCP servers in ACP's form. They go over the agent's stdin, and so may hold secrets.

use serde_json::{Value, json};

use crate::agent::json::Lenient;
use crate::agent::{Kit, McpServer, Outbox, Report};
use crate::config::ServerKind;

/// Those that the agent's `abilities` allow. The rest are reported.
pub(super) fn servers(kit: &Kit, abilities: &Value, out: &mut Outbox) -> Vec<Value> {
    let entry = |server: &McpServer| {
        let pairs = server
            .variables
            .iter()
            .map(|(name, value)| json!({"name": name, "value": value}));
        let (pairs, kind) = (pairs.collect::<Value>(), server.kind.name());
        match server.kind {
            ServerKind::Stdio => Some(
                json!({"name": server.name, "command": server.target, "args": server.args, "env": pairs}),
            ),
            _ if abilities["mcpCapabilities"][kind].is_true() => Some(
                json!({"type": kind, "name": server.name, "url": server.target, "headers": pairs}),
            ),
            _ => {
                out.report(Report::Server(
                    server.name.clone(),
                    Err(format!("the agent has no MCP over {kind}")),
                ));
                None
            }
        }
    };
    kit.servers.iter().filter_map(entry).collect()
}
