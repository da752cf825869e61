//! One config, with the protocol's own reference server, takes effect in every agent.

use std::process::{Command, Stdio};
use std::{env, fs, net};

use serde_json::json;

use super::Stage;
use crate::outfit::assert_holds;
use crate::pinned::{KEY, Pinned};
use crate::scripted_model::{ScriptedModel, Step};
use crate::support::eventually;

const SETTINGS: &[&str] = &[
    ".claude/settings.json",
    ".codex/config.toml",
    ".gemini/settings.json",
    ".pi/agent/settings.json",
];

fn reference_server() -> [String; 2] {
    let install = env::var("AGENT_TUI_PINNED_AGENTS").unwrap();
    [
        "node_modules/.bin/node",
        "mcp/node_modules/.bin/mcp-server-everything",
    ]
    .map(|path| format!("{install}/{path}"))
}

fn one_config_takes_effect(agent: Pinned) {
    let stage = Stage::new(agent);
    stage.configure_first("instructions = 'Always mention quinces.'");
    stage
        .sandbox
        .write(&stage.sandbox.home.join("token"), "open-sesame");
    stage.configure(&format!(
        "[mcp.demo]\ncommand = {:?}\nenv.DEMO_TOKEN.file = '~/token'",
        reference_server()
    ));
    stage.configure(
        "[subagents.critic]\ndescription = 'Finds medlars.'\ninstructions = 'Be harsh.'",
    );
    stage.put_beside_config(
        "skills/prune/SKILL.md",
        "---\ndescription: Prunes damsons.\n---\nCut.",
    );
    stage.hook("before_shell", "echo not now >&2; exit 2", "");
    stage.hook("turn_end", "touch ended", "");
    let settings = || {
        SETTINGS
            .iter()
            .map(|file| fs::read(stage.sandbox.home.join(file)).ok())
            .collect::<Vec<_>>()
    };
    let before = settings();

    let has_mcp = agent != Pinned::Pi;
    let mcp = [Step::say("").tool("env", json!({}))]
        .into_iter()
        .filter(|_| has_mcp);
    // Codex lists its kinds of subagent only once the model has looked for the tool.
    let delegate = (agent == Pinned::Codex).then(|| Step::say("").subagent("Help", "hi"));
    let run = stage.run(
        &["--yolo"],
        mcp.chain(delegate)
            .chain([Step::say("").shell("touch made")]),
    );
    run.assert(0, if has_mcp { "" } else { "pi has no MCP" });
    let seen = json!(stage.model.requests()).to_string();
    // Codex lists every skill, its own too, by name alone.
    let skill = if agent == Pinned::Codex {
        "agent-tui:prune"
    } else {
        "damsons"
    };
    assert!(seen.contains("quinces") && seen.contains(skill), "{run:?}");
    assert_eq!(
        seen.contains("open-sesame") || seen.contains("[secret]"),
        has_mcp,
        "{run:?}"
    );
    assert!(
        seen.contains("medlars") != run.stderr.contains("cannot be given subagent definitions"),
        "{run:?}"
    );
    assert_holds(&stage.sandbox.run(&["log", "task"]).stdout, &["touch made"]);
    let own_type = match agent {
        Pinned::Claude => "subagent general-purpose: external",
        Pinned::OpenCode => "subagent explore: external",
        _ => "",
    };
    assert_holds(&stage.resources(&["task"]), &[own_type]);
    assert!(stage.file("made").is_none() && stage.file("ended").is_some());
    assert_eq!(
        (settings(), stage.files_holding("open-sesame")),
        (before, Vec::new())
    );
}

macro_rules! agents {
    ($($name:ident $agent:expr),+) => {$(
        #[test]
        #[ignore = "needs the pinned agents: run tests/agents/run"]
        fn $name() {
            one_config_takes_effect($agent);
        }
    )+};
}

agents!(claude Pinned::Claude, codex Pinned::Codex, opencode Pinned::OpenCode, builtin Pinned::Builtin("openai"),
    gemini Pinned::Gemini, copilot Pinned::Copilot, pi Pinned::Pi, codebuddy Pinned::CodeBuddy);

#[test]
#[ignore = "needs the pinned agents: run tests/agents/run"]
fn the_built_in_agent_reaches_the_reference_server_over_http() {
    let (stage, [node, script]) = (Stage::new(Pinned::Builtin("openai")), reference_server());
    let address = net::TcpListener::bind("127.0.0.1:0")
        .unwrap()
        .local_addr()
        .unwrap();
    let mut server = Command::new(node);
    server
        .args([&script, "streamableHttp"])
        .env("PORT", address.port().to_string());
    let mut server = server
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    eventually("the server", || net::TcpStream::connect(address).ok());
    stage.configure(&format!("[mcp.demo]\nurl = 'http://{address}/mcp'"));
    stage.run(
        &["--yolo"],
        [Step::say("")
            .tool("echo", json!({ "message": "plum" }))
            .tool("tiny-image", json!({}))],
    );
    server.kill().unwrap();
    server.wait().unwrap();
    stage.assert_results(&["Echo: plum", "image"]);
    assert_eq!(stage.model_saw("data:image/png"), 1);
}

#[test]
#[ignore = "needs the pinned agents: run tests/agents/run"]
fn a_profile_gives_an_agent_its_own_home_and_a_gateway() {
    for (agent, api) in [
        (Pinned::Claude, "anthropic"),
        (Pinned::Codex, "openai-responses"),
    ] {
        let mut stage = Stage::new(agent);
        stage.sandbox.environment = agent.logged_out_environment(&stage.sandbox.home);
        let doctor = |more: &[&str]| {
            stage
                .sandbox
                .run(&[&["doctor", agent.name()], more].concat())
        };
        assert_holds(
            &doctor(&[]).assert(1, "").stdout,
            &["not logged in", "login`"],
        );

        let url = stage.model.url();
        stage.configure(&format!(
            "[models.office]\napi = '{api}'\nurl = '{url}/v1'\nkey.command = ['echo', 'office-key']"
        ));
        stage.configure("[profiles.work]\nhome = 'dedicated'\ngateway = 'office'");
        assert_holds(
            &doctor(&["--profile", "work", "--prompt"])
                .assert(0, "")
                .stdout,
            &["homes/work", "It answered"],
        );
        assert_eq!(stage.say("hi", &[]).stdout, "echo: hi\n");
        assert_holds(&stage.model.heads().concat(), &["Bearer office-key"]);
    }
}

#[test]
#[ignore = "needs the pinned agents: run tests/agents/run"]
fn a_gateway_takes_the_place_of_the_agents_own_provider() {
    for (agent, api, version, model) in [
        (Pinned::OpenCode, "openai", "v1", "office-1"),
        (Pinned::Pi, "anthropic", "v1", "office-1"),
        (Pinned::Gemini, "gemini", "v1beta", "gemini-2.5-pro"),
        (Pinned::Copilot, "openai", "v1", "office-1"),
        (Pinned::CodeBuddy, "openai", "v1", "office-1"),
    ] {
        let (stage, office) = (Stage::new(agent), ScriptedModel::start());
        let home = if agent == Pinned::Gemini {
            "dedicated"
        } else {
            "native"
        };
        stage.configure(&format!(
            "[profiles.work]\nhome = '{home}'\ngateway = 'office'\n[models.office]\napi = '{api}'\nurl = '{}/{version}'\nmodel = '{model}'\nkey.command = ['echo', 'office-key']",
            office.url()
        ));
        assert_holds(&stage.say("hi", &[]).assert(0, "").stdout, &["echo: "]);
        let heads = office.heads().concat();
        assert!(
            heads.contains("office-key") && !heads.contains(KEY),
            "{agent:?}: {heads}"
        );
        assert_eq!(
            (
                stage.model.requests().len(),
                stage.files_holding("office-key").len()
            ),
            (0, 0)
        );
    }
}
