//! A repository's own code: what counts as such, the question before a launch, and `trust`.

mod command;
mod launch;
mod scan;

use crate::support::Sandbox;

const SETTINGS: &str = ".claude/settings.json";

fn hook(command: &str) -> String {
    let hooks = serde_json::json!([{"hooks": [{"type": "command", "command": command}]}]);
    serde_json::json!({"hooks": {"SessionStart": hooks}}).to_string()
}

fn put(sandbox: &Sandbox, path: &str, content: &str) {
    sandbox.write(&sandbox.project.join(path), content);
}
