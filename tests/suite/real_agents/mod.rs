//! The same scenes for every real agent, in the real TUI, on the scripted model.
//!
//! They need the pinned agents and a network namespace, which `tests/agents/run` provides.

mod client;
mod limits;
mod native;
mod opencode;
mod resources;
mod trust;
mod tuning;
mod window;

use std::fs;

use agent_tui::agent;
use agent_tui::model::Capabilities;

use crate::pinned::Pinned;
use crate::scripted_model::{Gate, ScriptedModel, Step};
use crate::support::keys::*;
use crate::support::{Pty, Sandbox, config, eventually};

/// Runs until the test lets it go.
const HELD_COMMAND: &str = "echo $$ >pid; touch alive; until [ -e release ]; do sleep 0.05; done";

pub struct Stage {
    pub agent: Pinned,
    pub model: ScriptedModel,
    pub sandbox: Sandbox,
}

impl Stage {
    pub fn new(agent: Pinned) -> Self {
        let (model, mut sandbox) = (ScriptedModel::start(), Sandbox::new());
        sandbox.environment = agent.environment(&sandbox.home, &model.url());
        if let Pinned::Builtin(api) = agent {
            let url = model.url() + if api == "ollama" { "" } else { "/v1" };
            let entry = format!(
                "[models.scripted]\napi = '{api}'\nurl = '{url}'\nmodel = 'scripted-1'\nkey_env = 'SCRIPTED_API_KEY'"
            );
            sandbox.write(&sandbox.config_file(), &entry);
        }
        Self {
            agent,
            model,
            sandbox,
        }
    }

    /// Opens a task named `task` that plays these steps.
    pub fn play(&self, flags: &[&str], steps: impl IntoIterator<Item = Step>) -> Pty {
        self.model.scene("scene", steps);
        let args = [
            "new",
            "task",
            "--agent",
            self.agent.name(),
            "--prompt",
            "play scene",
        ];
        self.sandbox.tui(&[&args, flags].concat())
    }

    fn capabilities(&self) -> Capabilities {
        agent::capabilities(config("").agents.get(self.agent.name()).unwrap())
    }

    pub fn file(&self, name: &str) -> Option<String> {
        fs::read_to_string(self.sandbox.project.join(name)).ok()
    }

    pub fn count(&self, kind: &str) -> usize {
        self.sandbox
            .events("task")
            .iter()
            .filter(|event| event["type"] == kind)
            .count()
    }

    pub fn model_saw(&self, text: &str) -> usize {
        self.model
            .requests()
            .last()
            .unwrap()
            .to_string()
            .matches(text)
            .count()
    }
}

fn streams_text_and_reasoning(stage: Stage) {
    let gate = Gate::new();
    let mut tui = stage.play(
        &[],
        [Step::say("First half. ")
            .think("Pondering")
            .then_after(&gate, "Second half.")],
    );
    tui.wait_for("Pondering")
        .wait_for("First half.")
        .wait_for("working");
    gate.open();
    let screen = tui
        .wait_for("First half. Second half.")
        .wait_for("✓ done")
        .screen();
    assert_eq!(screen.matches("First half.").count(), 1);
}

fn asks_before_it_acts_and_acts_when_allowed(stage: Stage) {
    let steps = [
        Step::say("").shell("echo made > made.txt"),
        Step::say("").write("note.txt", "a note\n"),
        Step::say("END"),
    ];
    let mut tui = stage.play(&[], steps);
    tui.wait_for("wants to run")
        .wait_for("echo made > made.txt");
    assert_eq!(stage.file("made.txt"), None);
    tui.press(CTRL_O)
        .press("y")
        .wait_for("wants to edit")
        .wait_for("+ a note");
    assert_eq!(
        (stage.file("made.txt").as_deref(), stage.file("note.txt")),
        (Some("made\n"), None)
    );
    tui.press(CTRL_O)
        .press("y")
        .wait_for("END")
        .wait_for("✓ edit note.txt  +1");
    assert_eq!(stage.file("note.txt").as_deref(), Some("a note\n"));
}

fn a_denial_stops_the_call_and_its_reason_reaches_the_model(stage: Stage) {
    let mut tui = stage.play(
        &[],
        [Step::say("").shell("touch made.txt"), Step::say("END")],
    );
    tui.wait_for("wants to run")
        .press(CTRL_O)
        .press("r")
        .send("use the other file");
    tui.wait_for("denied").wait_for("✓ done");
    assert_eq!(
        (
            stage.file("made.txt"),
            stage.model_saw("use the other file")
        ),
        (None, 1)
    );
}

fn a_steer_joins_the_turn_and_a_queued_message_follows_it(stage: Stage) {
    let mut tui = stage.play(
        &["--yolo"],
        [Step::say("").shell(HELD_COMMAND), Step::say("END")],
    );
    eventually("the command to start", || stage.file("alive"));
    if !stage.capabilities().steer {
        return messages_wait_their_turn(&stage, tui);
    }
    tui.wait_for("enter steer")
        .send("go left")
        .press("afterwards\t")
        .wait_for("queued 1  afterwards");
    fs::write(stage.sandbox.project.join("release"), "").unwrap();
    tui.wait_for("go left  steered")
        .wait_for("echo: afterwards")
        .wait_for("✓ done");
    assert_eq!(
        (stage.model_saw("afterwards"), stage.count("turn_started")),
        (1, 2)
    );
    tui.wait_for("heard: go left");
}

fn messages_wait_their_turn(stage: &Stage, mut tui: Pty) {
    tui.wait_for("enter queue")
        .send("go left")
        .press("afterwards\t")
        .wait_for("queued 2");
    fs::write(stage.sandbox.project.join("release"), "").unwrap();
    tui.wait_for("END")
        .wait_for("echo: go left")
        .wait_for("echo: afterwards")
        .wait_for("✓ done");
    assert_eq!(stage.count("turn_started"), 3);
}

fn an_interrupt_ends_the_command_and_keeps_the_agent(stage: Stage) {
    let mut tui = stage.play(
        &["--yolo"],
        [Step::say("").shell(HELD_COMMAND), Step::say("END")],
    );
    eventually("the command to start", || stage.file("alive"));
    tui.wait_for("esc esc")
        .press("later\t")
        .wait_for("queued 1")
        .press(&ESC.repeat(2));
    tui.wait_for("■ Cancelled")
        .wait_for("queued 1 (paused)  later");
    let pid = stage.file("pid").unwrap();
    eventually("the command to end", || {
        (!crate::support::is_running(&pid)).then_some(())
    });
    tui.press(ENTER).wait_for("echo: later").wait_for("✓ done");
    assert_eq!(stage.count("agent_ready"), 1);
}

fn resumes_from_another_directory_with_its_memory(mut stage: Stage) {
    stage
        .play(&[], [Step::say("The word is plum.")])
        .wait_for("plum")
        .wait_for("✓ done")
        .quit();
    stage.sandbox.cwd = stage.sandbox.home.clone();
    let mut tui = stage.sandbox.tui_sized((80, 24), &["resume", "task"]);
    tui.wait_for("The word is plum.")
        .send("which word")
        .wait_for("echo: which word");
    assert_eq!(stage.model_saw("The word is plum."), 1);
    assert_eq!(tui.screen().matches("plum").count(), 1);
}

fn a_refused_login_names_the_command_that_fixes_it(stage: Stage) {
    let mut tui = stage.play(&[], [Step::error(401)]);
    match stage.agent {
        Pinned::Builtin(_) => tui.wait_for("refused the key").wait_for("SCRIPTED_API_KEY"),
        agent => tui
            .wait_for("is not logged in")
            .wait_for(&format!("Run `{}", agent.name())),
    };
    tui.wait_for("✗ failed");
}

/// The built-in agent needs no install, so its tests are not ignored.
macro_rules! on_every_wire {
    ($scene:ident) => {
        crate::real_agents::on_every_wire!($scene: builtin_chat "openai", builtin_responses "openai-responses", builtin_anthropic "anthropic", builtin_gemini "gemini", builtin_ollama "ollama");
    };
    ($scene:ident: $($name:ident $api:literal),+) => {$(
        #[test]
        fn $name() {
            super::$scene(super::Stage::new(super::Pinned::Builtin($api)));
        }
    )+};
}
pub(crate) use on_every_wire;

macro_rules! for_every_agent {
    ($($scene:ident),+ $(,)?) => {$(
        mod $scene {
            for_every_agent!(@each $scene: claude Claude, codex Codex, codex_code_mode CodexCodeMode, opencode OpenCode, gemini Gemini, copilot Copilot, pi Pi, codebuddy CodeBuddy);
        }
    )+};
    (@each $scene:ident: $($name:ident $agent:ident),+) => {$(
        #[test]
        #[ignore = "needs the pinned agents: run tests/agents/run"]
        fn $name() {
            super::$scene(super::Stage::new(super::Pinned::$agent));
        }
    )+};
}

// Below the macro, which it uses.
mod acp;

macro_rules! for_the_built_in_agent_too {
    ($($scene:ident),+ $(,)?) => {
        for_every_agent!($($scene),+);
        mod builtin {
            use super::*;
            $(mod $scene { on_every_wire!($scene); })+
        }
    };
}

for_the_built_in_agent_too!(
    streams_text_and_reasoning,
    asks_before_it_acts_and_acts_when_allowed,
    a_denial_stops_the_call_and_its_reason_reaches_the_model,
    a_steer_joins_the_turn_and_a_queued_message_follows_it,
    an_interrupt_ends_the_command_and_keeps_the_agent,
    resumes_from_another_directory_with_its_memory,
    a_refused_login_names_the_command_that_fixes_it,
);

#[test]
#[ignore = "needs the pinned agents: run tests/agents/run"]
fn with_no_login_at_all_each_names_its_command() {
    for (agent, command) in [
        (Pinned::Claude, "claude auth login"),
        (Pinned::Codex, "codex login"),
        (Pinned::OpenCode, "opencode auth login"),
        (Pinned::Gemini, "Run `gemini`"),
        (Pinned::Copilot, "copilot login"),
        (Pinned::Pi, "Run `pi`"),
        (Pinned::CodeBuddy, "Run `codebuddy`"),
    ] {
        let mut sandbox = Sandbox::new();
        sandbox.environment = agent.logged_out_environment(&sandbox.home);
        sandbox
            .run(&["run", "task", "hello", "--agent", agent.name()])
            .assert(1, command);
    }
}

#[test]
#[ignore = "needs the pinned agents: run tests/agents/run"]
fn opencode_asks_for_what_its_config_allows_and_still_denies_what_it_denies() {
    let stage = Stage::new(Pinned::OpenCode);
    let config = r#"{"permission": {"bash": {"*": "allow", "touch *": "deny"}}, "agent": {"build": {"permission": {"edit": "allow"}}}}"#;
    stage.sandbox.write(
        &stage.sandbox.home.join(".config/opencode/opencode.jsonc"),
        config,
    );
    let steps = [
        Step::say("").shell("touch a"),
        Step::say("").shell("echo b > b"),
        Step::say("").write("c", "c\n"),
        Step::say("END"),
    ];
    let mut tui = stage.play(&[], steps);
    tui.wait_for("│ echo b > b")
        .press(CTRL_O)
        .press("y")
        .wait_for("wants to edit");
    assert_eq!(
        ["a", "b", "c"].map(|name| stage.file(name).is_some()),
        [false, true, false]
    );
}
