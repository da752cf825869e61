//! OpenCode acts unasked unless its configuration says otherwise, so we lay ours over the user's.
//!
//! Its rules run from the top-level `permission` to the agent's own, and the last match wins.
//! Layers are merged by key, and a key keeps the place that it had in the lowest layer.

use serde_json::{Map, Value, json};

use super::call_update::CallUpdate;
use super::dialect::{Counting, Dialect, Habits, Setup};
use crate::agent::json::Lenient;
use crate::agent::{Launch, Outbox};
use crate::model::{Capabilities, Failure, FailureCode};
use crate::runner::{self, Invocation};

pub(super) struct OpenCode;

impl Dialect for OpenCode {
    fn habits(&self) -> Habits {
        Habits {
            setup: Setup::OpenCodeConfig,
            counting: Counting::LastCall,
            ..Habits::default()
        }
    }

    fn capabilities(&self) -> Capabilities {
        Capabilities {
            resume: true,
            steer: true,
            images: true,
            plan_mode: true,
            ..Capabilities::default()
        }
    }

    fn call(&mut self, raw: &Value, call: &mut CallUpdate, _: &mut Outbox) {
        call.exit_code = raw["rawOutput"]["metadata"]["exit"].as_i64();
    }
}

const CONFIG: &str = "OPENCODE_CONFIG_CONTENT";
const HARMLESS: &[&str] = &["read", "glob", "grep", "list", "todowrite"];

pub(super) async fn configure(launch: &Launch, invocation: &mut Invocation) -> Result<(), Failure> {
    let refuse = |cause: String| launch.failure(FailureCode::AgentError, &cause);
    // It prints the merged configuration with its keys masked.
    let mut probe = invocation.clone();
    let subcommand = probe.args.iter().position(|arg| arg == "acp");
    probe.args.truncate(subcommand.unwrap_or(probe.args.len()));
    probe.args.extend(["debug".to_owned(), "config".to_owned()]);
    let printed = runner::output(&probe)
        .await
        .map_err(|error| refuse(error.to_string()))?;
    let start = printed.iter().position(|&byte| byte == b'{').unwrap_or(0);
    let theirs = serde_json::from_slice(&printed[start..])
        .map_err(|error| refuse(format!("Cannot read its configuration: {error}")))?;

    let given = invocation
        .env
        .get(CONFIG)
        .cloned()
        .or_else(|| std::env::var(CONFIG).ok());
    let mut config = serde_json::from_str(given.as_deref().unwrap_or("{}"))
        .map_err(|error| refuse(format!("{CONFIG} must be plain JSON: {error}")))?;
    merge(&mut config, overlay(&theirs));
    invocation.env.insert(CONFIG.to_owned(), config.to_string());
    // Without a password, it serves its whole API to any local process.
    let password = uuid::Uuid::new_v4().to_string();
    invocation
        .env
        .insert("OPENCODE_SERVER_PASSWORD".to_owned(), password);
    Ok(())
}

/// What the user allows is asked for, and what the user denies stays denied.
fn overlay(theirs: &Value) -> Value {
    // A subagent's requests never reach an ACP client, so only one that needs none may run.
    let subagents = json!({"*": "deny", "explore": "allow"});
    let their_rules = asking(&theirs["permission"]);
    let mut permission = Value::Object(their_rules.clone());
    let ours = json!({
        "*": "ask", "bash": "ask", "edit": "ask",
        "glob": "allow", "grep": "allow", "todowrite": "allow",
        "read": {"*": "allow", "*.env": "ask", "*.env.*": "ask"},
        "task": subagents,
    });
    merge(&mut permission, ours);

    // Our top-level rules may bury their denials, so each agent repeats those and what follows.
    let from_first_denial = their_rules
        .into_iter()
        .skip_while(|(_, rule)| !denies(rule));
    let repeated = Value::Object(from_first_denial.collect());
    let named = theirs["agent"].as_object().into_iter().flat_map(Map::keys);
    let mut agents = Map::new();
    for name in named.map(String::as_str).chain(["build", "plan"]) {
        let mut rules = repeated.clone();
        merge(
            &mut rules,
            asking(&theirs["agent"][name]["permission"]).into(),
        );
        if rules["task"] != "deny" && rules["*"] != "deny" {
            rules["task"] = subagents.clone();
        }
        agents.insert(name.to_owned(), json!({"permission": rules}));
    }
    let mut read_only = json!({
        "*": "deny", "glob": "allow", "grep": "allow",
        "read": {"*": "allow", "*.env": "deny", "*.env.*": "deny"},
    });
    merge(
        &mut read_only,
        json!({"read": only_denials(&theirs["permission"]["read"])}),
    );
    let mut overlay = json!({"permission": permission, "agent": agents});
    let fixed = json!({"plan": {"permission": {"edit": "deny"}}});
    merge(&mut overlay["agent"], fixed);
    overlay["agent"]["explore"] = json!({"permission": read_only});
    overlay
}

/// The same rules with `ask` for `allow`, except on tools that only read.
fn asking(rules: &Value) -> Map<String, Value> {
    fn demote(rule: &mut Value) {
        match rule {
            Value::Object(patterns) => patterns.values_mut().for_each(demote),
            _ if rule == "allow" => *rule = "ask".into(),
            _ => {}
        }
    }
    let mut rules = match rules {
        Value::String(_) => Map::from_iter([("*".to_owned(), rules.clone())]),
        _ => rules.as_object().cloned().unwrap_or_default(),
    };
    let risky = rules
        .iter_mut()
        .filter(|(tool, _)| !HARMLESS.contains(&tool.as_str()));
    risky.for_each(|(_, rule)| demote(rule));
    rules
}

fn denies(rule: &Value) -> bool {
    only_denials(rule) != json!({})
}

fn only_denials(rule: &Value) -> Value {
    let mut patterns = match rule.text() {
        "deny" => Map::from_iter([("*".to_owned(), rule.clone())]),
        _ => rule.as_object().cloned().unwrap_or_default(),
    };
    patterns.retain(|_, action| action == "deny");
    patterns.into()
}

fn merge(base: &mut Value, over: Value) {
    match (base, over) {
        (Value::Object(base), Value::Object(over)) => {
            for (key, value) in over {
                merge(base.entry(key).or_insert(Value::Null), value);
            }
        }
        (base, over) => *base = over,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_users_allows_ask_and_their_denials_hold() {
        let theirs = json!({
            "permission": {"webfetch": "allow", "bash": {"*": "allow", "git push *": "deny"}},
            "agent": {"build": {"permission": {"edit": "allow"}}},
        });
        let overlay = overlay(&theirs);
        let build = &overlay["agent"]["build"]["permission"];
        assert_eq!(overlay["permission"]["webfetch"], "ask");
        assert_eq!(build["edit"], "ask");
        assert_eq!(
            build["bash"].to_string(),
            r#"{"*":"ask","git push *":"deny"}"#
        );
    }
}
