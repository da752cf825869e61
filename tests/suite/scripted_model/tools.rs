//! Turns a scene's actions into calls of the tools that an agent offers.
//!
//! An action gives its values under every name that some agent uses, and the tool's schema picks.

use serde_json::{Value, json};

use super::conversation::{Call, Tool, new_id};
use super::scene::Action;

pub fn call(action: &Action, offered: &[Tool]) -> Option<Call> {
    let invented;
    let tool = match action {
        Action::Tool { name, arguments } if arguments.is_null() => {
            invented = Tool {
                name: name.clone(),
                ..Tool::default()
            };
            &invented
        }
        _ => find(action, offered)?,
    };
    let input = match action {
        Action::Tool { arguments, .. } => arguments.clone(),
        Action::Write { path, content } if tool.schema.is_null() => json!(patch(path, content)),
        _ => fit(&candidates(action, tool), &tool.schema),
    };
    let (tool, input) = match &tool.runner {
        Some(runner) => {
            let script = format!("text(await tools.{}({input}))", tool.name);
            (Tool::clone(runner), json!(script))
        }
        None => (tool.clone(), input),
    };
    let id = new_id("call");
    Some(Call { id, tool, input })
}

/// The tools that can perform `action`, best first.
pub fn names(action: &Action) -> Vec<&str> {
    let names = match action {
        Action::Shell { .. } => "bash exec_command run_shell_command shell",
        Action::Write { .. } => "write write_file create apply_patch",
        Action::Subagent { .. } => "agent task spawn_agent invoke_agent",
        Action::Ask { .. } => {
            "AskUserQuestion request_user_input request_user_input_async question ask_user"
        }
        Action::Tool { name, .. } => name,
    };
    names.split(' ').collect()
}

fn find<'a>(action: &Action, offered: &'a [Tool]) -> Option<&'a Tool> {
    let named = |name: &str| {
        offered
            .iter()
            .find(|tool| tool.name.eq_ignore_ascii_case(name))
    };
    let exact = names(action).into_iter().find_map(named);
    exact.or_else(|| match action {
        // Each agent has its own prefix for an MCP server's tools.
        Action::Tool { name, .. } => offered.iter().find(|tool| tool.name.ends_with(name)),
        _ => None,
    })
}

fn candidates(action: &Action, tool: &Tool) -> Value {
    match action {
        Action::Shell { command } => {
            json!({ "command": command, "cmd": command, "description": "Run a command" })
        }
        Action::Write { path, content } => json!({
            "path": path, "file_path": path, "filePath": path,
            "content": content, "file_text": content, "patchText": patch(path, content),
        }),
        Action::Subagent {
            description,
            prompt,
        } => subagent(description, prompt, tool),
        Action::Ask { question, options } => {
            let describe =
                |label| json!({ "label": label, "description": format!("Take {label}") });
            let mut one = json!({
                "id": "choice", "header": "Choice", "question": question, "title": question,
                "options": options.iter().map(describe).collect::<Value>(), "choices": options,
                "multiSelect": false,
            });
            one["questions"] = json!([one]);
            one
        }
        Action::Tool { arguments, .. } => arguments.clone(),
    }
}

fn subagent(description: &str, prompt: &str, tool: &Tool) -> Value {
    let mut candidates = json!({
        "description": description, "prompt": prompt, "message": prompt,
        "run_in_background": false, "fork_turns": "none",
    });
    let name = description.to_lowercase().replace(' ', "_");
    let kind = if tool.description.contains("- general:") {
        "general"
    } else {
        "general-purpose"
    };
    // Only where required: to some agents, a name asks for a teammate instead.
    for (field, value) in [
        ("name", name.as_str()),
        ("task_name", &name),
        ("subagent_type", kind),
        ("agent_type", kind),
        ("agent_name", "generalist"),
    ] {
        if requires(&tool.schema, field) {
            candidates[field] = json!(value);
        }
    }
    candidates
}

/// Keeps what `schema` knows of `value`, and makes up whatever else it requires.
fn fit(value: &Value, schema: &Value) -> Value {
    let kind = schema["type"].as_str().unwrap_or_default().to_lowercase();
    match (value, kind.as_str()) {
        (Value::Array(items), _) => items
            .iter()
            .map(|item| fit(item, &schema["items"]))
            .collect(),
        (Value::Object(option), "string") => option["label"].clone(),
        (Value::Object(given), _) => (schema["properties"].as_object().into_iter().flatten())
            .filter(|(name, _)| given.contains_key(*name) || requires(schema, name))
            .map(|(name, field)| (name.clone(), fit(&value[name], field)))
            .collect(),
        (Value::Null, _) if schema["enum"].is_array() => schema["enum"][0].clone(),
        (Value::Null, "boolean") => json!(false),
        (Value::Null, "integer" | "number") => json!(1),
        (Value::Null, "array") => json!([]),
        (Value::Null, _) => json!("scripted"),
        _ => value.clone(),
    }
}

fn requires(schema: &Value, field: &str) -> bool {
    (schema["required"].as_array()).is_some_and(|required| required.contains(&json!(field)))
}

fn patch(path: &str, content: &str) -> String {
    let added: String = content.lines().flat_map(|line| ["+", line, "\n"]).collect();
    format!("*** Begin Patch\n*** Add File: {path}\n{added}*** End Patch\n")
}
