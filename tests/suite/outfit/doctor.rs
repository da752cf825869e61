//! `doctor`, and the reference that is made from the config's types.

use serde_json::Value;

use super::assert_holds;
use crate::builtin::stage;
use crate::scripted_model::Upset;
use crate::support::Sandbox;

#[test]
fn a_sound_set_up_passes_and_sends_a_prompt_only_on_request() {
    let stage = stage();
    stage.configure(&format!("[mcp.docs]\n{}", stage.mcp_command()));
    let report = stage.sandbox.run(&["doctor", "builtin"]);
    assert_holds(
        &report.assert(0, "").stdout,
        &[
            "`docs` has 3 tools",
            "pass  handshake    It is ready, on scripted.",
        ],
    );
    assert_eq!(stage.model.requests().len(), 0);

    stage.model.upset([Upset::status(401, "", "no")]);
    let report = stage.sandbox.run(&["doctor", "builtin", "--prompt"]);
    assert_holds(
        &report.assert(1, "").stdout,
        &[
            "fail  prompt",
            "Check the key in the variable SCRIPTED_API_KEY.",
        ],
    );
    assert_eq!(stage.sandbox.tasks().len(), 0);
}

#[test]
fn a_server_is_tried_once_for_all_agents_and_profiles() {
    let stage = stage();
    stage.configure(
        "[mcp.docs]\ncommand = ['sh', '-c', 'echo >> starts']\n[profiles.a]\n[profiles.b]",
    );
    let report = stage.sandbox.run(&["doctor"]);
    assert_eq!(report.assert(1, "").stdout.matches("`docs`").count(), 1);
    assert_eq!(stage.file("starts").unwrap(), "\n");
}

#[test]
fn each_mistake_is_a_line_with_its_remedy() {
    let stage = stage();
    stage.configure_first("defualt_agent = 'x'\nurl = 'y'\ninstructions = [{ file = 'gone.md' }]");
    stage.configure("[profiles.work]\nenv.TOKEN.env = 'NOT_SET'\n[[hooks]]\non = 'turn_end'\ncommand = ['no-such-program']");
    let report = stage.sandbox.run(&["doctor", "--json"]);
    let parts = [
        "Did you mean `default_agent`?",
        "[models.NAME]",
        "gone.md",
        "no-such-program",
        "NOT_SET is not set",
    ];
    assert_holds(&report.assert(1, "").stdout, &parts);
    let report: Value = serde_json::from_str(&report.stdout).unwrap();
    assert_eq!(report["status"], "fail");
    let mut checks = report["sections"]
        .as_array()
        .unwrap()
        .iter()
        .flat_map(|section| section["checks"].as_array().unwrap());
    assert!(checks.all(|check| check["status"] == "pass" || check["remedy"].is_string()));
}

#[test]
fn a_config_that_does_not_load_is_a_finding() {
    let sandbox = Sandbox::new();
    sandbox.write(&sandbox.config_file(), "\n[agents");
    assert_holds(
        &sandbox.run(&["doctor"]).assert(1, "").stdout,
        &["fail  file", "line 2"],
    );
}

#[test]
fn the_manual_lists_every_setting_and_the_schema_is_that_of_the_types() {
    let schema = format!("{:#}\n", agent_tui::config::schema());
    for (name, wanted) in [
        ("config.schema.json", schema),
        ("settings.md", agent_tui::config::reference()),
    ] {
        let path = format!("{}/docs/{name}", env!("CARGO_MANIFEST_DIR"));
        if std::env::var_os("UPDATE_DOCS").is_some() {
            std::fs::write(&path, &wanted).unwrap();
        }
        assert!(
            std::fs::read_to_string(path).unwrap() == wanted,
            "docs/{name} is stale: run this with UPDATE_DOCS=1"
        );
        assert!(
            !wanted.contains("|  |\n"),
            "a setting in docs/{name} has no doc comment"
        );
    }
}
