//! Managed homes, `sync`, and what the listings say of what the agent has by itself.

use std::fs;

use serde_json::{Value, json};

use super::{assert_holds, skill};
use crate::builtin::stage;
use crate::support::Sandbox;

fn printed(sandbox: &Sandbox, args: &[&str], status: i32) -> Vec<Value> {
    serde_json::from_str(&sandbox.run(args).assert(status, "").stdout).unwrap()
}

#[test]
fn sync_fills_a_clone_with_the_servers_and_none_of_the_login_and_a_dry_run_does_nothing() {
    let sandbox = Sandbox::new();
    let server = json!({"command": "docs", "env": {"DOCS_TOKEN": "personal", "A": "1"}});
    let own = json!({"primaryApiKey": "login", "mcpServers": {"docs": server}});
    sandbox.write(&sandbox.home.join(".claude.json"), &own.to_string());
    sandbox.write(&sandbox.home.join(".claude/skills/mine/SKILL.md"), "x");
    sandbox.configure(
        "[profiles.work]\nagent = 'claude'\nhome = 'clone'\nskills.ours.text = 'x'",
        "",
    );
    let home = sandbox.data_dir().join("homes/work/claude");

    printed(&sandbox, &["sync", "--dry-run", "--json"], 0);
    assert!(!home.exists());
    let first = printed(&sandbox, &["sync", "--json"], 0);
    assert_eq!(first, printed(&sandbox, &["sync", "--json"], 0));
    assert_eq!(
        (&first[1]["managed"], &first[1]["external"]),
        (&json!(["ours"]), &json!(["mine"]))
    );
    let cloned: Value =
        serde_json::from_slice(&fs::read(home.join(".claude.json")).unwrap()).unwrap();
    assert_eq!(
        cloned,
        json!({"mcpServers": {"docs": {"command": "docs", "env": {"A": "1"}}}})
    );
}

#[test]
fn what_cannot_be_delivered_is_a_warning_on_inspection_and_an_error_on_sync() {
    let sandbox = Sandbox::new();
    sandbox.configure("[mcp.docs]\ncommand = ['docs']\nenv.KEY.env = 'UNSET'", "");
    let inspected = &printed(
        &sandbox,
        &["sync", "--agent", "pi", "--dry-run", "--json"],
        0,
    )[0];
    assert_eq!(
        (&inspected["support"], &inspected["managed"]),
        (&json!("none"), &json!([]))
    );
    assert_holds(&inspected["warnings"].to_string(), &["pi has no MCP"]);
    sandbox
        .run(&["sync", "--agent", "pi"])
        .assert(1, "pi has no MCP");
    sandbox
        .run(&["sync", "--agent", "codex"])
        .assert(1, "UNSET is not set");
}

#[test]
fn a_home_for_each_task_goes_with_it() {
    let sandbox = Sandbox::new();
    sandbox.install("claude", r#"echo "$CLAUDE_CONFIG_DIR" > "$HOME/given""#);
    sandbox.configure(
        "[profiles.p]\nagent = 'claude'\nhome = 'dedicated'\nhome_per = 'task'",
        "",
    );
    let [one, two] = ["one", "two"].map(|name| {
        sandbox.run(&["run", name, "hi"]);
        std::path::PathBuf::from(
            fs::read_to_string(sandbox.home.join("given"))
                .unwrap()
                .trim(),
        )
    });
    sandbox.run(&["rm", "one", "--force"]).assert(0, "");
    assert_eq!((one.exists(), two.exists()), (false, true));
}

#[test]
fn a_conversation_is_not_resumed_in_another_home() {
    let sandbox = Sandbox::new();
    sandbox.configure("[profiles.p]", "");
    sandbox
        .converse(&["run", "task", "one"], "done")
        .assert(0, "");
    sandbox.configure("[profiles.p]\nhome = 'dedicated'", "");
    sandbox.run(&["run", "task", "two"]).assert(
        1,
        "was your own, and is now ~/.local/share/agent-tui/homes/p/",
    );
}

#[test]
fn each_skill_has_a_state() {
    let stage = stage();
    let put = |name: &str, body| {
        stage.put_beside_config(&format!("skills/{name}/SKILL.md"), &skill(name, body))
    };
    for name in ["edited", "kept", "left-out"] {
        put(name, "x");
    }
    stage.configure("[profiles.p]\nonly_skills = ['edited', 'kept']");
    stage.say("hi", &[]).assert(0, "");
    put("edited", "y");
    stage.configure("[profiles.p.skills]\nnew.text = 'x'\nnowhere.path = 'gone'");
    let listed = printed(&stage.sandbox, &["resources", "task", "--json"], 0);
    let states: Vec<_> = listed
        .iter()
        .map(|it| it["state"].as_str().unwrap())
        .collect();
    assert_eq!(
        states,
        ["stale", "installed", "available", "configured", "missing"]
    );
}

#[test]
fn a_gateway_that_the_agents_own_login_would_go_past_is_refused() {
    let sandbox = Sandbox::new();
    sandbox.install("gemini", "");
    let settings = json!({"security": {"auth": {"selectedType": "oauth-personal"}}});
    sandbox.write(
        &sandbox.home.join(".gemini/settings.json"),
        &settings.to_string(),
    );
    sandbox.configure("[profiles.p]\nagent = 'gemini'\ngateway = 'g'\n[models.g]\napi = 'gemini'\nurl = 'http://127.0.0.1/'", "");
    sandbox
        .run(&["run", "task", "hi"])
        .assert(1, "would go past the gateway");
}
