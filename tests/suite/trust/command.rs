//! `agent-tui trust`, and `run` with no terminal.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::Value;

use super::{SETTINGS, hook, put};
use crate::support::Sandbox;

fn listed(sandbox: &Sandbox) -> Vec<String> {
    let json = sandbox.run(&["trust", "--list", "--json"]).stdout;
    let files: Vec<Value> = serde_json::from_str(&json).unwrap();
    let path = |file: &Value| file["path"].as_str().unwrap().to_owned();
    files.iter().map(path).collect()
}

#[test]
fn trust_shows_grants_lists_and_revokes() {
    let mut sandbox = Sandbox::new();
    assert!(sandbox.run(&["trust"]).stdout.contains("Nothing to trust"));
    put(&sandbox, SETTINGS, &hook("make lint"));
    put(&sandbox, ".opencode/plugins/a.js", "seen\rhidden\u{1b}[2J");
    sandbox.cwd = sandbox.home.clone();

    let shown = sandbox.run(&["trust", "../shop/.claude"]).stdout;
    assert!(shown.contains("make lint") && shown.contains("seen") && !shown.contains('\u{1b}'));
    assert_eq!(listed(&sandbox), [SETTINGS, ".opencode/plugins/a.js"]);
    assert!(
        sandbox
            .run(&["trust", "--list"])
            .stdout
            .contains("shop\n    .claude")
    );
    let records = sandbox.data_dir().join("trust.toml");
    assert!(
        fs::read_to_string(&records)
            .unwrap()
            .starts_with("format = 1\n")
    );
    assert_eq!(records.metadata().unwrap().permissions().mode() & 0o077, 0);

    assert!(
        sandbox
            .run(&["trust", "--revoke"])
            .stdout
            .contains("Nothing was")
    );
    fs::remove_dir_all(&sandbox.project).unwrap();
    sandbox
        .run(&["trust", "../shop"])
        .assert(2, "Cannot work in");
    assert!(
        sandbox
            .run(&["trust", "--revoke", "../shop"])
            .stdout
            .contains("Revoked")
    );
    assert!(listed(&sandbox).is_empty());
}

#[test]
fn the_users_own_settings_at_home_need_no_trust() {
    let sandbox = Sandbox::new();
    sandbox.write(&sandbox.home.join(SETTINGS), &hook("mine"));
    assert!(
        sandbox
            .run(&["trust", "~"])
            .stdout
            .contains("Nothing to trust")
    );
}

#[test]
fn with_no_terminal_run_skips_the_files_with_a_warning_until_they_are_trusted() {
    let sandbox = Sandbox::new();
    put(
        &sandbox,
        ".agent-tui.toml",
        "permissions.allow = ['shell(make)']",
    );
    let run = || sandbox.converse(&["run", "task", "hello", "--yolo"], "Hi");
    run().assert(0, "Skipped as untrusted: .agent-tui.toml");
    sandbox.run(&["trust"]).assert(0, "");
    assert!(!run().assert(0, "").stderr.contains("trust"));
}
