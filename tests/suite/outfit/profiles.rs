//! Profiles: choosing one, its limits and policy, and its agent's home.

use std::fs;

use serde_json::json;

use super::{assert_holds, skill};
use crate::builtin::{call, stage};
use crate::scripted_model::{ScriptedModel, Step};
use crate::support::Sandbox;
use crate::support::keys::*;

#[test]
fn several_profiles_need_a_choice_and_a_task_keeps_its_own() {
    let (stage, gateway) = (stage(), ScriptedModel::start());
    stage.configure(&format!(
        "[models.zone]\napi = 'openai'\nurl = '{}/v1'\nkey_env = 'ZONE_KEY'",
        gateway.url()
    ));
    stage.configure("[profiles.home]\n[profiles.work]\ngateway = 'zone'\nenv.ZONE_KEY.command = ['echo', 'work-account']");
    stage
        .say("hi", &[])
        .assert(2, "Choose a profile with --profile or /profile: home, work");
    stage
        .say("hi", &["--profile", "wrok"])
        .assert(2, "Did you mean `work`?");
    stage.say("hi", &["--profile", "work"]).assert(0, "");
    stage.say("again", &[]).assert(0, "");
    stage
        .say("hi", &["--profile", "home"])
        .assert(2, "has the profile work");
    assert_eq!(
        (stage.model.requests().len(), gateway.requests().len()),
        (0, 2)
    );
    assert_holds(&gateway.heads()[0], &["Bearer work-account"]);
    assert_eq!(stage.files_holding("work-account").len(), 0);
}

#[test]
fn one_key_picks_a_profile_with_its_agent_mode_and_templates() {
    let stage = stage();
    stage.configure("[profiles.a]\n[profiles.b]\nagent = 'builtin'\nmode = 'edits'\ntemplate = '({prompt})'\nfirst_template = '[{prompt}]'");
    let mut tui = stage.sandbox.tui_sized((80, 24), &[]);
    tui.wait_for("no profile")
        .press(CTRL_X)
        .press("P")
        .press(CTRL_X)
        .press("P")
        .wait_for("edits");
    tui.send("one")
        .wait_for("echo: [one]")
        .wait_for("done")
        .send("two")
        .wait_for("echo: (two)");
}

#[test]
fn an_unresolved_secret_refuses_the_launch_by_name() {
    let stage = stage();
    stage.configure("[profiles.p]\nenv.TOKEN.env = 'NOT_SET'");
    stage
        .say("hi", &[])
        .assert(1, "for TOKEN, the variable NOT_SET is not set");
}

#[test]
fn a_profile_narrows_the_skills_but_for_required_ones() {
    let stage = stage();
    ["a", "b"].into_iter().for_each(|name| {
        stage.put_beside_config(&format!("skills/{name}/SKILL.md"), &skill(name, "x"))
    });
    stage.configure("[skills.c]\ntext = 'x'\nrequired = true\n[profiles.p]\nonly_skills = ['a']\n[profiles.q]\nonly_skills = ['z']");
    assert_holds(
        &stage.resources(&["--agent", "builtin", "--profile", "p"]),
        &["a: active", "b: unused", "c: active"],
    );
    stage.say("hi", &["--profile", "q"]).assert(
        2,
        "needs the skill `z` (profile q), but nothing of that name",
    );
}

#[test]
fn limits_hold_in_yolo_and_refuse_an_agent_that_could_get_past_them() {
    let stage = stage();
    stage.configure("[profiles.p]\nisolation = 'read_only'\nweb_search = 'deny'\ntools = ['shell', 'edit', 'fetch']\nmodes = ['safe', 'yolo']");
    stage
        .say("hi", &["--mode", "edits"])
        .assert(2, "does not allow edits mode");
    let fetch = json!({ "url": stage.model.url() });
    let step = Step::say("")
        .shell("ls")
        .shell("touch a")
        .write("b", "b")
        .tool("fetch", fetch)
        .tool("glob", json!({ "pattern": "*" }));
    stage.run(&["--yolo"], [step]).assert(0, "");
    stage.assert_results(&[
        "no output",
        "is read-only",
        "is read-only",
        "off the web",
        "does not allow that tool",
    ]);

    stage.configure("[agents.other]\nprotocol = 'acp'\ncommand = ['sh']");
    stage
        .sandbox
        .run(&["run", "second", "hi", "--agent", "other"])
        .assert(2, "does not show us every call");
}

#[test]
fn a_policy_answers_what_the_rules_leave_open() {
    let stage = stage();
    stage.configure("[permissions]\ndeny = ['shell(touch b)']\n[profiles.p.policy]\npermissions = 'approve'\nquestions = 'reject'");
    stage
        .run(
            &[],
            [Step::say("")
                .shell("touch a")
                .shell("touch b")
                .ask("Which?", ["x"])],
        )
        .assert(0, "");
    stage.assert_results(&["no output", "forbids", "profile rejects"]);
}

#[test]
fn a_request_that_nobody_answers_in_time_can_fail_the_turn() {
    let stage = stage();
    stage.configure("[profiles.p.policy]\ntimeout_seconds = 1\nthen = 'abort'");
    let mut tui = stage.play(&[], [call("shell", json!({ "command": "touch a" }))]);
    tui.wait_for("Nobody answered in time").wait_for("failed");
    assert_eq!(stage.file("a"), None);
}

#[test]
fn with_retry_a_request_is_put_three_more_times_and_then_the_turn_fails() {
    let stage = stage();
    stage.configure("[profiles.slow.policy]\ntimeout_seconds = 1\nthen = 'retry'");
    let mut tui = stage.play(&[], [Step::say("").shell("touch a")]);
    tui.wait_for("Asking again, 3 of 3").wait_for("✗ failed");
    let events = stage.sandbox.events("task");
    assert!(
        events
            .iter()
            .any(|event| event["resolution"] == "timed_out")
    );
    assert_eq!(
        (stage.count("request_repeated"), stage.file("a")),
        (3, None)
    );
}

#[test]
fn with_retry_the_fourth_rejection_of_a_turn_fails_it() {
    let stage = stage();
    stage.configure("[profiles.p.policy]\npermissions = 'reject'\nthen = 'retry'");
    let attempts = |count| (0..count).map(|nth| Step::say("").shell(format!("touch {nth}")));
    stage.run(&[], attempts(3)).assert(0, "");
    stage
        .run(&[], attempts(4))
        .assert(1, "rejects such requests");
}

#[test]
fn a_cloned_home_has_the_settings_and_none_of_the_login() {
    let sandbox = Sandbox::new();
    let own = r#"{"theme": "dark", "env": {"ANTHROPIC_API_KEY": "personal", "A": "1"}}"#;
    for (path, content) in [
        (".claude/settings.json", own),
        (".claude/.credentials.json", "login"),
        (".claude/skills/s/SKILL.md", "skill"),
        ("overlay/CLAUDE.md", "work notes"),
        ("overlay/.credentials.json", "login"),
    ] {
        sandbox.write(&sandbox.home.join(path), content);
    }
    sandbox.install("claude", r#"echo "$CLAUDE_CONFIG_DIR" > "$HOME/given""#);
    sandbox.configure("[profiles.work]\nagent = 'claude'\nhome = 'clone'\noverlay = '~/overlay'\npatches.'settings.json'.env.B = '2'", "");
    sandbox.run(&["run", "task", "hi"]);

    let home = sandbox.data_dir().join("homes/work/claude");
    let read = |path: std::path::PathBuf| fs::read_to_string(path).unwrap_or_default();
    assert_eq!(
        read(sandbox.home.join("given")).trim(),
        home.to_str().unwrap()
    );
    let settings: serde_json::Value =
        serde_json::from_str(&read(home.join("settings.json"))).unwrap();
    assert_eq!(
        settings,
        json!({ "theme": "dark", "env": { "A": "1", "B": "2" } })
    );
    assert_eq!(
        ["CLAUDE.md", "skills/s/SKILL.md", ".credentials.json"].map(|name| read(home.join(name))),
        ["work notes", "skill", ""]
    );
    assert_eq!(read(sandbox.home.join(".claude/settings.json")), own);

    fs::write(home.join("settings.json"), "{ broken").unwrap();
    sandbox
        .run(&["run", "task", "hi"])
        .assert(1, "does not parse, and is left as it is");
    assert_eq!(read(home.join("settings.json")), "{ broken");
}
