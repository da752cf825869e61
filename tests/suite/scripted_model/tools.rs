//! Turns a scene's actions into calls of the tools that an agent offers.

use serde_json::{Value, json};

use super::conversation::{Call, Tool, new_id};
use super::scene::Action;

/// In Codex's code mode, the other tools are called from a script given to this one.
const RUN_SCRIPT: &str = "exec";
pub const WAIT_FOR_SCRIPT: &str = "wait";

pub fn call(action: &Action, offered: &[Tool]) -> Option<Call> {
    let [claude, opencode, codex] = match action {
        Action::Shell { command } => {
            let described = json!({ "command": command, "description": "Run a command" });
            [
                ("Bash", described.clone()),
                ("bash", described),
                ("exec_command", json!({ "cmd": command })),
            ]
        }
        Action::Write { path, content } => [
            ("Write", json!({ "file_path": path, "content": content })),
            ("write", json!({ "filePath": path, "content": content })),
            ("apply_patch", json!(patch_adding(path, content))),
        ],
    };
    let script = format!("text(await tools.{}({}))", codex.0, codex.1);
    [claude, opencode, codex, (RUN_SCRIPT, json!(script))]
        .into_iter()
        .find_map(|(name, input)| call_if_offered(name, input, offered))
}

/// A script returns early when it is slow or a steer arrives. Its result then names its cell.
pub fn running_cell(result: &str) -> Option<String> {
    let rest = result.strip_prefix("Script running with cell ID ")?;
    rest.split_whitespace().next().map(str::to_owned)
}

/// Waiting makes a step end with its commands, as it does for the other agents.
pub fn waits(cells: &[String], offered: &[Tool]) -> Vec<Call> {
    let wait = |cell| call_if_offered(WAIT_FOR_SCRIPT, json!({ "cell_id": cell }), offered);
    cells.iter().filter_map(wait).collect()
}

fn call_if_offered(name: &str, input: Value, offered: &[Tool]) -> Option<Call> {
    let tool = offered.iter().find(|tool| tool.name == name)?.clone();
    let id = new_id("call");
    Some(Call { id, tool, input })
}

fn patch_adding(path: &str, content: &str) -> String {
    let added: String = content.lines().flat_map(|line| ["+", line, "\n"]).collect();
    format!("*** Begin Patch\n*** Add File: {path}\n{added}*** End Patch\n")
}
