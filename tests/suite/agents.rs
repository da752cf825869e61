//! What agents are installed, what they can be set to, and what is kept of their streams.

use std::fs;

use agent_tui::agent::{Receipt, Report};
use agent_tui::model::*;
use serde_json::{Value, json};

use crate::builtin::stage;
use crate::outfit::assert_holds;
use crate::scripted_model::Step;
use crate::support::{Finished, Sandbox, eventually};

#[test]
fn every_agent_is_listed_with_its_version_or_what_it_lacks() {
    let sandbox = Sandbox::new();
    sandbox.install("codex", r#": >"$HOME/asked"; echo codex-cli 0.9.1"#);
    sandbox.install("gemini", "echo no node here >&2; exit 127");
    let mut tui = sandbox.tui(&[]);
    tui.wait_for("puppet");
    assert!(!sandbox.home.join("asked").exists());
    tui.send("/agents")
        .wait_for("Codex 0.9.1")
        .wait_for("npm install -g opencode-ai");

    let listed: Vec<Value> =
        serde_json::from_str(&sandbox.run(&["agents", "--json"]).stdout).unwrap();
    let agent = |name: &str| listed.iter().find(|it| it["name"] == name).unwrap();
    assert_eq!(
        ["codex", "puppet", "gemini", "claude"].map(|it| agent(it)["available"] == true),
        [true, true, false, false]
    );
    assert_holds(&agent("gemini")["obstacle"].to_string(), &["no node here"]);
}

#[test]
fn a_mistyped_setting_disables_only_its_agent() {
    let sandbox = Sandbox::new();
    sandbox.configure("[agents.codex]\nhandshake_seconds = 'long'", "");
    sandbox
        .converse(&["run", "task", "go"], "done")
        .assert(0, "[agents.codex] is disabled")
        .assert(0, "handshake_seconds");
}

#[test]
fn what_an_agent_cannot_be_set_to_is_refused_before_a_task_exists() {
    let sandbox = Sandbox::new();
    sandbox.install("claude", "exit 1");
    sandbox.install("codex", "exit 1");
    sandbox.write(&sandbox.project.join("open.json"), r#"{"type": "object"}"#);
    for (flags, why) in [
        (&["--fast"][..], "no fast mode"),
        (&["--context", "200k"], "cannot be given a context size"),
        (&["--agent", "claude", "--context", "50k"], "at least 100k"),
        (
            &["--schema", "open.json", "--native"],
            "no structured output",
        ),
        (
            &["--agent", "codex", "--schema", "open.json", "--native"],
            "`required`",
        ),
    ] {
        sandbox
            .run(&[&["run", "task", "go"], flags].concat())
            .assert(2, why);
    }
    assert!(sandbox.tasks().is_empty());
}

#[test]
fn fast_mode_goes_with_a_model_that_lacks_it_unless_it_was_asked_for() {
    let agent = Capabilities {
        fast_mode: true,
        least_context: Some(1000),
        ..Capabilities::default()
    };
    let slow = ModelInfo {
        id: "slow".into(),
        name: "slow".into(),
        efforts: Vec::new(),
        takes_images: true,
        fast_mode: Some(false),
    };
    let range = TuningRange {
        agent: &agent,
        model: Some(&slow),
    };
    let mut settings = Settings {
        fast: true,
        context: Some(2000),
        ..Settings::default()
    };
    range.fit(
        &mut settings,
        &Tuning {
            fast: Some(true),
            ..Tuning::default()
        },
    );
    assert!(range.check(&settings).is_err());
    assert_eq!(
        range.fit(&mut settings, &Tuning::default()),
        ["Fast mode is off. That model has no fast mode."]
    );
    assert_eq!(
        (range.check(&settings), settings.context),
        (Ok(()), Some(2000))
    );
}

#[test]
fn the_built_in_agent_keeps_to_a_context_size_and_can_be_kept_from_delegating() {
    let stage = stage();
    stage.configure("[agents.builtin]\ndelegation = false");
    let mut tui = stage.play(&[], [Step::say("END")]);
    tui.wait_for("✓ done")
        .send("/fast")
        .wait_for("no fast mode");
    tui.send("/context-size 10k")
        .wait_for("10k")
        .send("again")
        .wait_for("ctx 10%");
    assert_eq!(
        (
            stage.model_saw(r#""name":"shell""#),
            stage.model_saw(r#""name":"task""#)
        ),
        (1, 0)
    );
}

#[test]
fn stderr_can_be_read_while_a_turn_hangs_and_noise_does_not_crowd_it_out() {
    let sandbox = Sandbox::new();
    sandbox.write(
        &sandbox.home.join("long"),
        &format!("{}\nwaiting for a proxy\n", "e".repeat(200_000)),
    );
    sandbox.configure("", r#"cat "$HOME/long" >&2"#);
    let mut tui = sandbox.tui(&["new", "task", "--prompt", "go"]);
    let mut agent = sandbox.puppet();
    agent.handshake();
    agent.expect_prompt();
    agent.write(format!("{}last noise\n", "noise\n".repeat(30_000)).as_bytes());
    let kept = eventually("the diagnostics", || {
        Some(sandbox.run(&["log", "task", "--diagnostics"]).stdout)
            .filter(|it| it.contains("last noise"))
    });
    let (stderr, _) = kept.split_once("--- not understood").unwrap();
    assert!(stderr.len() == 64 * 1024 && stderr.ends_with("waiting for a proxy\n"));
    tui.send("/diagnostics").wait_for("last noise");
}

#[test]
fn a_capture_has_every_stream_and_no_piece_of_a_secret() {
    let sandbox = Sandbox::new();
    sandbox.write(&sandbox.home.join("token"), "open-sesame");
    sandbox.configure(
        "[mcp.demo]\ncommand = ['demo']\nenv.TOKEN.file = '~/token'",
        "echo grumble >&2; echo banner",
    );
    let config = fs::read_to_string(sandbox.config_file()).unwrap();
    sandbox.write(&sandbox.config_file(), &format!("{config}capture = true\n"));
    let run = sandbox.spawn(&["run", "task", "go"], b"");
    let mut agent = sandbox.puppet();
    assert_holds(&agent.handshake().to_string(), &["open-sesame"]);
    agent.expect_prompt();
    agent.say("open-");
    agent.reply("sesame");
    Finished::from(run).assert(0, "Capturing its streams");

    let file = fs::read_dir(sandbox.task_dir("task").join("agent/capture"))
        .unwrap()
        .next()
        .unwrap();
    let captured = fs::read_to_string(file.unwrap().path()).unwrap();
    assert_holds(
        &captured,
        &[
            r#""err","msg":"grumble""#,
            r#""out","msg":"banner""#,
            "session/prompt",
            "end_turn",
            "[secret]",
        ],
    );
    assert!(!captured.contains("sesame") && !captured.contains("open-"));
}

#[test]
fn an_upgrade_is_not_taken_for_a_change_of_resources() {
    let sandbox = Sandbox::new();
    sandbox.configure("instructions = 'Be brief.'", "");
    sandbox.converse(&["run", "task", "one"], "ok");
    let id = sandbox.tasks()[0]["id"].as_str().unwrap().into();
    let files = agent_tui::store::Store::new(sandbox.data_dir()).task(&id);
    let mut task = files.read_record().unwrap().unwrap();
    task.fingerprint =
        serde_json::from_value(json!({"influences": {"instructions": "0a"}})).unwrap();
    task.supplies[0].digest = "0b".into();
    files.save_record(&task).unwrap();
    assert_eq!(sandbox.converse(&["run", "task", "two"], "ok").stderr, "");

    sandbox.configure("instructions = 'Be thorough.'", "");
    sandbox
        .converse(&["run", "task", "three"], "ok")
        .assert(0, "Changed since");
}

#[test]
fn a_turn_that_the_agent_began_by_itself_does_not_end_the_one_that_it_crossed() {
    let (name, lines) = crate::support::recordings()
        .into_iter()
        .find(|(name, _)| name == "claude-edit")
        .unwrap();
    let mut machine = crate::support::Replay::play(&name, &lines).machine;
    let message = Message::new("go on", jiff::Timestamp::now());
    let receipt = Report::Receipt(message.id.clone(), Receipt::Delivered);
    machine
        .on_command(Command::Submit {
            message,
            how: Submit::Send,
        })
        .unwrap();
    let reports = [
        Report::TurnStarted,
        Report::TurnEnded(Outcome::DONE),
        receipt,
        Report::TurnEnded(Outcome::DONE),
    ];
    let busy = reports.map(|report| {
        machine.on_report(report);
        machine.task().is_busy()
    });
    assert_eq!(busy, [true, true, true, false]);
}
