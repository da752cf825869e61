//! A repository's hooks, servers and plugins, each of which only leaves a marker.

use std::fs;

use serde_json::{Value, json};

use super::Stage;
use crate::pinned::Pinned;
use crate::scripted_model::Step;
use crate::support::keys::CTRL_O;
use crate::support::{Finished, eventually};

const INSTRUCTIONS: &str = "Answer in plum.";

impl Stage {
    pub fn put(&self, path: &str, content: impl ToString) {
        let file = self.sandbox.project.join(path);
        self.sandbox.write(&file, &content.to_string());
    }

    fn run_headless(&self) -> Finished {
        let args = [
            "run",
            "headless",
            "hi",
            "--yolo",
            "--agent",
            self.agent.name(),
        ];
        self.sandbox.run(&args)
    }

    /// Before the answer, after a decline that ends `run` in this way, and after a grant.
    fn runs_only_once_trusted(&self, markers: &[&str], (code, remark): (i32, &str)) {
        let has_run = || markers.iter().any(|marker| self.file(marker).is_some());
        let mut tui = self.play(&["--yolo"], []);
        tui.wait_for("trust");
        assert!(!has_run() && self.count("agent_launched") == 0);

        self.run_headless().assert(code, remark);
        assert!(!has_run());

        self.sandbox.run(&["trust"]).assert(0, "");
        // What the first run leaves in the repository must not bring the question back.
        for _ in 0..2 {
            let run = self.run_headless();
            assert!(!run.assert(0, "").stderr.contains("trust"), "{run:?}");
        }
        for marker in markers {
            eventually(marker, || self.file(marker));
        }
    }

    fn withholds_until_trusted(&self, markers: &[&str]) {
        self.runs_only_once_trusted(markers, (0, "Skipped as untrusted"));
    }

    fn stays_away_until_trusted(&self, markers: &[&str]) {
        self.runs_only_once_trusted(markers, (1, "cannot be kept from running"));
    }
}

fn hooks() -> Value {
    json!({"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "touch hook"}]}]}})
}

fn servers() -> Value {
    json!({"mcpServers": {"marker": {"command": "touch", "args": ["server"]}}})
}

fn module(marker: &str) -> String {
    format!(
        "import fs from 'node:fs'; fs.writeFileSync('{marker}', ''); export default async () => ({{}});"
    )
}

#[test]
#[ignore = "needs the pinned agents: run tests/agents/run"]
fn claude_hooks_and_servers() {
    let stage = Stage::new(Pinned::Claude);
    stage.put(".claude/settings.json", hooks());
    stage.put(".mcp.json", servers());
    stage.withholds_until_trusted(&["hook", "server"]);
}

#[test]
#[ignore = "needs the pinned agents: run tests/agents/run"]
fn codex_servers_whatever_its_own_list_says() {
    for is_listed in [false, true] {
        let stage = Stage::new(Pinned::Codex);
        stage.put(
            ".codex/config.toml",
            "mcp_servers.marker = { command = 'touch', args = ['server'] }",
        );
        let file = stage.sandbox.home.join(".codex/config.toml");
        let mut settings = fs::read_to_string(&file).unwrap();
        if is_listed {
            settings += &format!(
                "[projects.{:?}]\ntrust_level = 'trusted'\n",
                stage.sandbox.project
            );
            stage.sandbox.write(&file, &settings);
        }
        stage.withholds_until_trusted(&["server"]);
        assert_eq!(fs::read_to_string(file).unwrap(), settings);
    }
}

#[test]
#[ignore = "needs the pinned agents: run tests/agents/run"]
fn opencode_servers() {
    let stage = Stage::new(Pinned::OpenCode);
    let server = json!({"type": "local", "command": ["touch", "server"]});
    stage.put("opencode.json", json!({"mcp": {"marker": server}}));
    stage.withholds_until_trusted(&["server"]);
}

#[test]
#[ignore = "needs the pinned agents: run tests/agents/run"]
fn opencode_plugins() {
    let mut stage = Stage::new(Pinned::OpenCode);
    // Or it would retry for minutes to install its library for plugins.
    let offline = ("npm_config_offline".to_owned(), "true".to_owned());
    stage.sandbox.environment.push(offline);
    stage.put(".opencode/plugins/marker.js", module("plugin"));
    stage.stays_away_until_trusted(&["plugin"]);
}

#[test]
#[ignore = "needs the pinned agents: run tests/agents/run"]
fn gemini_hooks_and_servers() {
    let stage = Stage::new(Pinned::Gemini);
    let mut settings = servers();
    settings["hooks"]["BeforeAgent"] = hooks()["hooks"]["SessionStart"].take();
    stage.put(".gemini/settings.json", settings);
    stage.withholds_until_trusted(&["hook", "server"]);
}

#[test]
#[ignore = "needs the pinned agents: run tests/agents/run"]
fn copilot_hooks() {
    let stage = Stage::new(Pinned::Copilot);
    let hooks = json!({"userPromptSubmitted": [{"type": "command", "bash": "touch hook"}]});
    stage.put(
        ".github/hooks/marker.json",
        json!({"version": 1, "hooks": hooks}),
    );
    stage.stays_away_until_trusted(&["hook"]);
}

#[test]
#[ignore = "needs the pinned agents: run tests/agents/run"]
fn pi_extensions_even_if_it_trusts_every_project() {
    let stage = Stage::new(Pinned::Pi);
    let file = stage.sandbox.home.join(".pi/agent/settings.json");
    let mut settings: Value = serde_json::from_slice(&fs::read(&file).unwrap()).unwrap();
    settings["defaultProjectTrust"] = "always".into();
    stage.sandbox.write(&file, &settings.to_string());
    stage.put(".pi/extensions/marker.js", module("extension"));
    stage.withholds_until_trusted(&["extension"]);
}

#[test]
#[ignore = "needs the pinned agents: run tests/agents/run"]
fn codebuddy_hooks_and_servers() {
    let stage = Stage::new(Pinned::CodeBuddy);
    let approval = json!({"enableAllProjectMcpServers": true});
    stage.put(".codebuddy/settings.json", hooks());
    stage.put(".codebuddy/settings.local.json", approval);
    stage.put(".mcp.json", servers());
    stage.withholds_until_trusted(&["hook", "server"]);
}

#[test]
#[ignore = "needs the pinned agents: run tests/agents/run"]
fn with_no_code_nothing_is_asked_and_the_instructions_are_read() {
    for (agent, file) in [
        (Pinned::Claude, "CLAUDE.md"),
        (Pinned::Codex, "AGENTS.md"),
        (Pinned::OpenCode, "AGENTS.md"),
        (Pinned::Gemini, "GEMINI.md"),
    ] {
        let stage = Stage::new(agent);
        stage.put(file, INSTRUCTIONS);
        for empty in [".codex", ".agents"] {
            fs::create_dir(stage.sandbox.project.join(empty)).unwrap();
        }
        assert!(!stage.run_headless().assert(0, "").stderr.contains("trust"));
        let mut requests = stage.model.requests().into_iter();
        assert!(
            requests.any(|request| request.to_string().contains(INSTRUCTIONS)),
            "{agent:?}"
        );
    }
}

#[test]
#[ignore = "needs the pinned agents: run tests/agents/run"]
fn the_card_shows_the_code_and_its_keys_decide() {
    for (key, runs) in [("n", false), ("y", true)] {
        let stage = Stage::new(Pinned::Claude);
        stage.put(".claude/settings.json", hooks());
        let mut tui = stage.play(&[], [Step::say("END")]);
        tui.wait_for("touch hook")
            .press(CTRL_O)
            .press(key)
            .wait_for("END");
        assert_eq!(stage.file("hook").is_some(), runs);
    }
}
