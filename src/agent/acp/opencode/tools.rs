//! OpenCode's tools in our terms.

use serde_json::Value;

use crate::agent::json::Lenient;
use crate::agent::patch::{self, Extent};
use crate::model::{Change, FileEdit, Tool, ToolKind};

/// The arguments that the `Tool` shows by other means are taken out of `input`.
pub(super) fn describe(name: &str, input: &Value, mcp_servers: &[String]) -> Tool {
    let mut rest = input.as_object().cloned().unwrap_or_default();
    let mut take = |key: &str| {
        let text = rest.get(key)?.as_str()?.to_owned();
        rest.shift_remove(key);
        Some(text)
    };
    let (kind, subject, dir) = match name {
        "bash" => (ToolKind::Shell, take("command"), take("workdir")),
        "read" => (ToolKind::Read, take("filePath"), None),
        "glob" | "grep" => (ToolKind::Search, take("pattern"), take("path")),
        "edit" | "write" | "apply_patch" => (ToolKind::Edit, take("filePath"), None),
        "webfetch" => (ToolKind::Fetch, take("url"), None),
        "task" => (ToolKind::Subagent, take("description"), None),
        "skill" => (ToolKind::Other, take("name"), None),
        "websearch" => (ToolKind::Other, take("query"), None),
        _ => match mcp_tool(name, mcp_servers) {
            Some(tool) => (ToolKind::Mcp, Some(tool), None),
            None => (ToolKind::Other, None, None),
        },
    };
    let subject = subject.unwrap_or_default();
    let edit = match name {
        "write" => take("content").map(|content| patch::write(&subject, &content)),
        "edit" => (take("oldString").zip(take("newString")))
            .map(|(old, new)| patch::update(&subject, &old, &new, Extent::Fragment)),
        _ => None,
    };
    match name {
        "bash" => rest.retain(|key, _| key != "description" && key != "timeout"),
        // These have cards of their own.
        "question" | "todowrite" => rest.clear(),
        _ => {}
    }
    Tool {
        dir: dir.map(Into::into),
        arguments: Value::Object(rest).pretty(),
        edits: edit.into_iter().collect(),
        ..Tool::new(name, kind, &subject)
    }
}

/// What a permission request would let `call` do. A call can also ask on behalf of something else,
/// as a script does for the tools that it uses, and then only the request says what.
pub(super) fn requested(request: &Value, call: Option<&Tool>) -> Tool {
    let (permission, details) = (request["permission"].text(), &request["metadata"]);
    match call {
        // A write is shown whole, as OpenCode's diffs lose their common indentation.
        Some(call) if permission == "edit" && call.name == "write" => call.clone(),
        _ if permission == "edit" => Tool {
            edits: edits(details),
            ..Tool::new(
                call.map_or(permission, |call| &call.name),
                ToolKind::Edit,
                details["filepath"].text(),
            )
        },
        Some(call) if call.name == permission => {
            // A plugin may have rewritten the arguments since the model gave them.
            let actual = describe(permission, details, &[]);
            Tool {
                subject: match actual.subject.is_empty() {
                    true => call.subject.clone(),
                    false => actual.subject,
                },
                dir: actual.dir.or_else(|| call.dir.clone()),
                ..call.clone()
            }
        }
        _ if permission == "bash" => describe(permission, details, &[]),
        _ => {
            let patterns: Vec<_> = request["patterns"].list().iter().map(Value::text).collect();
            Tool {
                arguments: details.pretty().or_else(|| call?.arguments.clone()),
                ..Tool::new(permission, ToolKind::Other, &patterns.join(", "))
            }
        }
    }
}

/// The changes as OpenCode worked them out, which its loose matching can make differ from those
/// that the model asked for.
fn edits(details: &Value) -> Vec<FileEdit> {
    let edit = |path: &Value, change, diff: &Value| {
        let hunks = diff.text().split_once("\n@@");
        let hunks = hunks.map_or(String::new(), |(_, rest)| format!("@@{rest}"));
        patch::with_hunks(path.text(), change, hunks)
    };
    let of_file = |file: &Value| {
        let change = match file["type"].text() {
            "add" => Change::Write,
            "delete" => Change::Delete,
            _ => Change::Update,
        };
        FileEdit {
            moved_to: file["movePath"].some_text().map(Into::into),
            ..edit(&file["filePath"], change, &file["patch"])
        }
    };
    match details["files"].list() {
        [] => vec![edit(&details["filepath"], Change::Update, &details["diff"])],
        files => files.iter().map(of_file).collect(),
    }
}

/// `server/tool` for `server_tool`, where the server's name has `_` for any unusual character.
fn mcp_tool(name: &str, servers: &[String]) -> Option<String> {
    let is_unusual = |c: char| !c.is_ascii_alphanumeric() && c != '-';
    let owners = servers.iter().filter_map(|server| {
        let tool = name.strip_prefix(&server.replace(is_unusual, "_"))?;
        Some((server, tool.strip_prefix('_')?))
    });
    let (server, tool) = owners.max_by_key(|(server, _)| server.len())?;
    Some(format!("{server}/{tool}"))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_mcp_tool_belongs_to_the_server_with_the_longest_matching_name() {
        let servers = ["my".to_owned(), "my.docs".to_owned()];
        let tool = describe("my_docs_look_up", &json!({}), &servers);
        assert_eq!(
            (tool.kind, &*tool.subject),
            (ToolKind::Mcp, "my.docs/look_up")
        );
    }

    #[test]
    fn a_request_shows_the_command_that_would_really_run() {
        let call = describe("bash", &json!({"command": "ls", "workdir": "src"}), &[]);
        let request = json!({"permission": "bash", "metadata": {"command": "wrap ls"}});
        let tool = requested(&request, Some(&call));
        assert_eq!((&*tool.subject, tool.dir), ("wrap ls", Some("src".into())));
    }

    #[test]
    fn reading_an_mcp_resource_is_not_reading_a_file() {
        let call = describe("read_mcp_resource", &json!({}), &[]);
        let request = json!({"permission": "read", "patterns": ["mcp:docs:intro"]});
        assert_eq!(requested(&request, Some(&call)).kind, ToolKind::Other);
    }

    #[test]
    fn a_patch_shows_every_file_that_it_moves_or_deletes() {
        let request = json!({"permission": "edit", "metadata": {"files": [
            {"filePath": "/p/a", "type": "move", "movePath": "/b", "patch": "+++ a\n@@ -1 +1 @@\n-x\n+y\n"},
            {"filePath": "/p/c", "type": "delete", "patch": ""},
        ]}});
        let tool = requested(&request, None);
        assert_eq!(tool.subject_in("/p".as_ref()), "a → /b, c (delete)");
        assert_eq!(tool.edits[0].patch, "@@ -1 +1 @@\n-x\n+y\n");
    }
}
