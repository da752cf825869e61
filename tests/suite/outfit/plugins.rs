//! Plugins, from the plan to their removal.

use std::fs;
use std::process::Command;

use serde_json::{Value, json};

use super::{assert_holds, skill};
use crate::builtin::{call, stage};
use crate::real_agents::Stage;
use crate::support::Finished;

impl Stage {
    /// Writes a file under `~/shop`, and returns that directory.
    fn publish(&self, path: &str, content: impl ToString) -> String {
        let dir = self.sandbox.home.join("shop");
        self.sandbox.write(&dir.join(path), &content.to_string());
        dir.display().to_string()
    }

    fn plugin(&self, args: &[&str]) -> Finished {
        self.sandbox.run(&[&["plugin"], args].concat())
    }

    fn shown(&self, name: &str) -> Value {
        serde_json::from_str(&self.plugin(&["show", name, "--json"]).stdout).unwrap()
    }
}

#[test]
fn the_plan_comes_first_and_only_what_it_showed_is_installed() {
    let stage = stage();
    stage.publish(
        ".claude-plugin/plugin.json",
        "\u{feff}{\"name\": \"kit\",\r\n\"version\": \"1.0\"}",
    );
    stage.publish("skills/deploy/SKILL.md", skill("deploy", "Go"));
    stage.publish(
        "guard.sh",
        "grep -q 'touch a' && { echo guarded >&2; exit 2; }; true",
    );
    let hook = json!({ "matcher": "Bash|Edit", "hooks": [{ "type": "command", "command": "sh ${CLAUDE_PLUGIN_ROOT}/guard.sh" }] });
    stage.publish(
        "hooks/hooks.json",
        json!({ "hooks": { "PreToolUse": [hook] } }),
    );
    let dir = stage.publish(".mcp.json", json!({ "docs": { "command": "touch", "args": ["started"], "env": { "K": "${DOCS_TOKEN}" } } }));

    let plan = stage.plugin(&["install", &dir]);
    assert_holds(
        &plan.stdout,
        &[
            "kit 1.0",
            "deploy: About deploy",
            "guard.sh",
            "touch started",
            "DOCS_TOKEN: required, and not set",
        ],
    );
    let digest = plan
        .assert(1, "Nothing was installed")
        .stderr
        .trim()
        .trim_end_matches('.')
        .rsplit(' ')
        .next()
        .unwrap();
    stage.publish("extra", "new");
    stage
        .plugin(&["install", &dir, "--digest", digest])
        .assert(1, "not the one that you gave");
    fs::remove_file(format!("{dir}/extra")).unwrap();
    stage
        .plugin(&["install", &dir, "--digest", digest])
        .assert(0, "Installed");
    stage
        .plugin(&["install", &dir, "--yes"])
        .assert(2, "plugin update kit");

    let steps = || [call("skill", json!({ "name": "deploy" })).shell("touch a")];
    stage
        .run(&["--yolo"], steps())
        .assert(0, "DOCS_TOKEN is not set");
    stage.assert_results(&["Go", "guarded"]);
    stage.plugin(&["disable", "kit"]).assert(0, "");
    assert_eq!(stage.resources(&[]), "plugin kit: unused (user) disabled\n");
    stage.plugin(&["enable", "kit"]).assert(0, "");

    let installed = stage.shown("kit")["dir"].as_str().unwrap().to_owned();
    fs::write(format!("{installed}/guard.sh"), "edited").unwrap();
    stage
        .plugin(&["remove", "kit"])
        .assert(1, "has local changes");
    stage.plugin(&["remove", "kit", "--force"]).assert(0, "");
    assert!(!fs::exists(installed).unwrap() && fs::exists(dir).unwrap());
}

#[test]
fn a_marketplace_in_git_gives_a_version_and_then_an_update() {
    let stage = stage();
    let entry = json!({ "name": "docs", "source": "./", "skills": ["./all/pdf"] });
    stage.publish(
        ".claude-plugin/marketplace.json",
        json!({ "plugins": [entry] }),
    );
    stage.publish("all/other/SKILL.md", skill("other", "x"));
    let commit = |body| {
        let dir = stage.publish("all/pdf/SKILL.md", skill("pdf", body));
        let script = "git init -q && git add . && git -c user.name=t -c user.email=t@example.com commit -qm $0 && git tag $0";
        let mut shell = Command::new("sh");
        assert!(
            shell
                .args(["-c", script, body])
                .env_clear()
                .envs(stage.sandbox.environment.clone())
                .current_dir(&dir)
                .status()
                .unwrap()
                .success()
        );
        format!("file://{dir}")
    };
    let (url, _) = (commit("one"), commit("two"));
    stage.plugin(&["install", &url]).assert(
        2,
        "it is a marketplace. Give it with --from, and name one of docs",
    );
    stage
        .plugin(&["install", "docs", "--from", &url, "--ref", "one", "--yes"])
        .assert(0, "");
    stage
        .plugin(&["update", "docs", "--yes"])
        .assert(0, "up to date");
    assert_eq!(stage.shown("docs")["parts"].as_array().unwrap().len(), 1);
    stage
        .plugin(&["update", "docs", "--ref", "two", "--yes"])
        .assert(0, "Installed");
    assert_holds(&stage.say("/pdf", &[]).stdout, &["echo: two"]);

    stage.configure("[plugins]\nallowed_sources = ['https://example.com/ours']");
    assert_eq!(stage.shown("docs")["state"], "refused");
    stage
        .plugin(&["update", "docs", "--yes"])
        .assert(2, "not among the `allowed_sources`");
}

#[test]
fn a_path_or_a_link_that_leaves_the_plugin_is_refused() {
    let stage = stage();
    stage.publish("commands/go.md", "Go");
    let dir = stage.publish(
        ".claude-plugin/plugin.json",
        json!({ "name": "kit", "skills": "../elsewhere" }),
    );
    stage
        .plugin(&["install", &dir, "--yes"])
        .assert(2, "`../elsewhere` leaves its directory");
    stage.publish(".claude-plugin/plugin.json", json!({ "name": "../kit" }));
    stage
        .plugin(&["install", &dir, "--yes"])
        .assert(2, "its name");
    stage.publish(".claude-plugin/plugin.json", json!({ "name": "kit" }));
    std::os::unix::fs::symlink(&stage.sandbox.project, format!("{dir}/out")).unwrap();
    stage
        .plugin(&["install", &dir, "--yes"])
        .assert(2, "its link out leaves its directory");
    assert_eq!(stage.plugin(&["list", "--json"]).stdout, "[]\n");
}

#[test]
fn a_linked_plugin_that_breaks_stops_nothing_and_is_only_unlinked() {
    let stage = stage();
    let dir = stage.publish("commands/go.md", "Go");
    stage
        .plugin(&["install", &dir, "--link", "--yes"])
        .assert(0, "");
    stage.publish(".claude-plugin/plugin.json", "{");
    stage.say("hi", &[]).assert(0, "plugin.json is not JSON");
    assert_holds(&stage.plugin(&["list"]).stdout, &["shop", "error"]);
    stage.plugin(&["remove", "shop"]).assert(0, "");
    assert!(fs::exists(format!("{dir}/commands/go.md")).unwrap());
}

#[test]
fn a_linked_plugin_shows_its_branch_and_its_remote_without_the_login() {
    let stage = stage();
    let dir = stage.publish("skills/deploy/SKILL.md", skill("deploy", "Go"));
    let git = |line: &str| {
        assert!(
            Command::new("git")
                .current_dir(&dir)
                .args(line.split(' '))
                .status()
                .unwrap()
                .success()
        )
    };
    git("init -q -b first");
    git("remote add origin https://me:hunter2@example.com/shop.git");
    stage
        .plugin(&["install", &dir, "--link", "--yes"])
        .assert(0, "");
    git("checkout -q -b second");
    let shown = stage.shown("shop");
    assert_eq!(
        (&shown["branch"], &shown["remote"]),
        (&json!("second"), &json!("https://example.com/shop.git"))
    );
    assert_eq!(stage.files_holding("hunter2").len(), 0);
}
