//! A kit's instructions, skills, subagents and provider as a layer of OpenCode's configuration.

use serde_json::{Value, json};

use super::rules::set;
use crate::agent::json::Lenient;
use crate::agent::kit::Provider;
use crate::agent::{Kit, Outbox, Report};
use crate::config::Api;

pub(super) fn deliver(kit: &Kit, config: &mut Value) {
    for (path, ours) in [
        (&["instructions"][..], kit.instructions_file()),
        (&["skills", "paths"], kit.skills_dir()),
    ] {
        if let Some(ours) = ours {
            let mut list = path
                .iter()
                .fold(&*config, |value, key| &value[key])
                .list()
                .to_vec();
            list.push(ours.to_string_lossy().into());
            set(config, path, list.into());
        }
    }
    for role in &kit.roles {
        let mut agent = json!({"mode": "subagent", "description": inert(&role.description), "prompt": inert(&role.instructions)});
        // It names a model only together with its provider.
        if let Some(model) = role.model.as_ref().filter(|model| model.contains('/')) {
            agent["model"] = inert(model).into();
        }
        let only = role.tools.iter().flat_map(|tools| {
            std::iter::once(("*", "deny")).chain(tools.iter().map(|tool| (tool.as_str(), "ask")))
        });
        for (tool, action) in
            only.chain(role.denied_tools.iter().map(|tool| (tool.as_str(), "deny")))
        {
            agent["permission"][permission(tool)] = action.into();
        }
        set(config, &["agent", &role.name], agent);
    }
    kit.provider
        .iter()
        .for_each(|provider| use_only(provider, config));
}

/// With no other enabled, no title, summary or subagent can send the conversation elsewhere.
fn use_only(provider: &Provider, config: &mut Value) {
    let package = match provider.api {
        Api::Anthropic => "@ai-sdk/anthropic",
        Api::Gemini => "@ai-sdk/google",
        Api::OpenaiResponses => "@ai-sdk/openai",
        Api::Openai | Api::Ollama => "@ai-sdk/openai-compatible",
    };
    let model = inert(&provider.model);
    let entry = json!({
        "npm": package,
        "options": {"baseURL": inert(&provider.url), "apiKey": format!("{{env:{}}}", Provider::KEY)},
        "models": {&model: {"limit": {"context": provider.context_window, "output": 0}}},
    });
    set(config, &["provider", Provider::NAME], entry);
    set(config, &["enabled_providers"], json!([Provider::NAME]));
    for key in ["model", "small_model"] {
        set(config, &[key], format!("{}/{model}", Provider::NAME).into());
    }
}

/// OpenCode would fill these in from the user's files and environment.
fn inert(text: &str) -> String {
    text.replace("{file:", "{ file:").replace("{env:", "{ env:")
}

fn permission(tool: &str) -> String {
    match tool.to_lowercase().as_str() {
        "shell" => "bash".to_owned(),
        "write" => "edit".to_owned(),
        "fetch" => "webfetch".to_owned(),
        other => inert(other),
    }
}

pub(super) fn report_servers(servers: &Value, out: &mut Outbox) {
    for (name, server) in servers.as_object().into_iter().flatten() {
        let state = match server["status"].text() {
            "connected" => Ok(None),
            status => Err(server["error"].some_text().unwrap_or(status).to_owned()),
        };
        out.report(Report::Server(name.clone(), state));
    }
}
