//! Real agents behind a real sshd, in a real podman container, and through a template.

use std::fs;
use std::path::{Path, PathBuf};

use rustix::process::Signal;

use super::places::{Podman, Sshd};
use crate::pinned::Pinned;
use crate::real_agents::Stage;
use crate::scripted_model::{Gate, Step};
use crate::support::keys::*;
use crate::support::{eventually, kill};

/// Runs until the test lets it go.
const HELD_COMMAND: &str = "touch alive; until [ -e release ]; do sleep 0.05; done";

/// The agent's settings and keys are the sandbox's, there as here.
fn give_runner(stage: &Stage, settings: &str) {
    let sandbox = &stage.sandbox;
    let commit = "git config user.name tester; git config user.email tester@example.com; git commit -qm first --allow-empty";
    let mut git = std::process::Command::new("sh");
    git.args(["-ec", commit])
        .current_dir(&sandbox.project)
        .envs(sandbox.environment.clone());
    assert!(git.status().unwrap().success());
    let names: Vec<_> = sandbox.environment.iter().map(|(name, _)| name).collect();
    sandbox.add_settings(&format!(
        "[runners.there]\npass_env = {names:?}\n{settings}"
    ));
}

fn give_container(stage: &mut Stage) -> Podman {
    let (podman, home) = (Podman::new(), stage.sandbox.home.clone());
    stage.sandbox.environment.extend(podman.environment.clone());
    let path = stage
        .sandbox
        .environment
        .iter_mut()
        .find(|(name, _)| name == "PATH");
    path.unwrap().1 += ":/usr/sbin";
    let agents = PathBuf::from(std::env::var("AGENT_TUI_PINNED_AGENTS").unwrap() + ":ro");
    // Copilot CLI wants root certificates even for plain HTTP.
    let settings = podman.settings("host", &[&agents, &home, "/etc/ssl:ro".as_ref()]);
    give_runner(stage, &format!("image = 'localhost/base'\n{settings}"));
    // As if it had been set up there.
    let logins = stage.sandbox.data_dir().join("logins/there");
    for (file, native) in [
        ("codex/config.toml", ".codex/config.toml"),
        ("codex/skills/none", ""),
        ("claude/.claude.json", ".claude.json"),
        ("claude/.credentials.json", ""),
        ("copilot/config.json", ""),
    ] {
        let text = fs::read_to_string(home.join(native)).unwrap_or("{}".to_owned());
        stage.sandbox.write(&logins.join(file), &text);
    }
    podman
}

/// Stream, ask, steer, interrupt, resume, diff and land. `sever` loses the agent in mid-turn, and
/// `near` says where the test finds a directory of the runner's.
fn a_whole_task(stage: &Stage, near: impl Fn(&Path) -> PathBuf, sever: impl Fn()) {
    let (sandbox, gate) = (&stage.sandbox, Gate::new());
    let steps = [
        Step::say("First half. ")
            .then_after(&gate, "Second half.")
            .shell("echo made > made.txt"),
        Step::say("").shell(HELD_COMMAND),
        Step::say("END"),
    ];
    let mut tui = stage.play(&["--runner", "there", "--worktree"], steps);
    tui.wait_for("First half.");
    gate.open();
    tui.wait_for("wants to run on there")
        .press(CTRL_O)
        .press("y");
    tui.wait_for("│ touch alive").press(CTRL_O).press("y");
    let dir = near(sandbox.tasks()[0]["dir"].as_str().unwrap().as_ref());
    let held = || eventually("the command", || fs::remove_file(dir.join("alive")).ok());
    held();
    tui.wait_for("enter steer")
        .send("mind the gap")
        .wait_until("the steer", |screen| {
            screen.contents().contains("steering") || screen.contents().contains("steered")
        });
    fs::write(dir.join("release"), "").unwrap();
    // It may arrive just after the command ends, and is then answered after the reply.
    tui.wait_for("mind the gap  steered")
        .wait_for(": mind the gap")
        .wait_for("✓ done")
        .send("/mode yolo")
        .wait_for("· yolo");
    fs::remove_file(dir.join("release")).unwrap();

    stage
        .model
        .scene("hold", [Step::say("").shell(HELD_COMMAND)]);
    tui.send("play hold");
    held();
    tui.wait_for("esc esc")
        .press(&ESC.repeat(2))
        .wait_for("■ Cancelled");
    sandbox.wait_for_the_end_of("release");
    tui.send("play hold");
    held();
    sever();
    sandbox.wait_for_the_end_of("release");
    sandbox.run(&["wait", "task"]);
    let resumed = sandbox.run(&["run", "task", "once more"]);
    assert!(
        resumed.assert(0, "").stdout.contains("once more") && stage.model_saw("mind the gap") > 0
    );
    assert!(sandbox.run(&["diff", "task"]).stdout.contains("+made"));
    sandbox
        .run(&["land", "task", "-m", "Make it"])
        .assert(0, "");
    assert_eq!(stage.file("made.txt").as_deref(), Some("made\n"));
}

fn kill_the_manager(stage: &Stage) -> impl Fn() {
    || kill(stage.sandbox.holder("task"), Signal::KILL)
}

#[test]
#[ignore = "needs the pinned agents: run tests/agents/run"]
fn codex_through_a_template() {
    let stage = Stage::new(Pinned::Codex);
    give_runner(&stage, "kind = 'command'\ncommand = ['env']");
    a_whole_task(&stage, Path::to_owned, kill_the_manager(&stage));
}

#[test]
#[ignore = "needs the pinned agents and sshd: run tests/agents/run"]
fn claude_over_ssh_with_the_link_cut() {
    let stage = Stage::new(Pinned::Claude);
    let sshd = Sshd::start(&stage.sandbox.home);
    give_runner(&stage, &sshd.settings(&["box"]));
    a_whole_task(&stage, |dir| sshd.near(dir), || sshd.cut_links());
}

#[test]
#[ignore = "needs the pinned agents and podman: run tests/agents/run"]
fn codex_in_a_container() {
    let mut stage = Stage::new(Pinned::Codex);
    let podman = give_container(&mut stage);
    a_whole_task(&stage, Path::to_owned, kill_the_manager(&stage));
    eventually("the containers to go", || {
        (podman.containers() == 0).then_some(())
    });
}

#[test]
#[ignore = "needs the pinned agents and podman: run tests/agents/run"]
fn claude_in_a_container_with_settings_that_it_cannot_write() {
    let mut stage = Stage::new(Pinned::Claude);
    let _podman = give_container(&mut stage);
    let sandbox = &stage.sandbox;
    sandbox
        .run(&[
            "run",
            "task",
            "first words",
            "--agent=claude",
            "--runner=there",
            "--worktree",
        ])
        .assert(0, "");
    sandbox.run(&["fork", "task", "twin"]).assert(0, "");
    let before = stage.model_saw("first words");
    sandbox.run(&["run", "twin", "go on"]).assert(0, "");
    assert!(stage.model_saw("first words") > before);
}

/// It does not start unless it can replace the file that its login is in.
#[test]
#[ignore = "needs the pinned agents and podman: run tests/agents/run"]
fn copilot_in_a_container_changes_only_its_own_copy_of_the_account() {
    let mut stage = Stage::new(Pinned::Copilot);
    let _podman = give_container(&mut stage);
    let sandbox = &stage.sandbox;
    sandbox
        .run(&["run", "task", "go", "--agent=copilot", "--runner=there"])
        .assert(0, "");
    let shared = sandbox.data_dir().join("logins/there/copilot/config.json");
    assert_eq!(fs::read_to_string(shared).unwrap(), "{}");
}

/// Each is given a command that saves a made-up key the way that it saves a renewed login.
#[test]
#[ignore = "needs the pinned agents and podman: run tests/agents/run"]
fn what_an_agent_saves_of_its_login_in_a_container_is_there_for_the_next() {
    for (agent, name, file, save) in [
        (
            Pinned::Codex,
            "codex",
            "auth.json",
            r#"echo made-up | "$0" login --with-api-key"#,
        ),
        (
            Pinned::Claude,
            "claude",
            ".credentials.json",
            r#"MCP_CLIENT_SECRET=made-up "$0" mcp add --transport http --client-id a --client-secret a http://localhost"#,
        ),
    ] {
        let mut stage = Stage::new(agent);
        let _podman = give_container(&mut stage);
        let sandbox = &stage.sandbox;
        let own = format!("{name}_saving");
        let login = sandbox
            .data_dir()
            .join("logins/there")
            .join(&own)
            .join(file);
        sandbox.write(&login, "{}");
        let agents = std::env::var("AGENT_TUI_PINNED_AGENTS").unwrap();
        let command = [
            "sh",
            "-c",
            save,
            &format!("{agents}/node_modules/.bin/{name}"),
        ];
        sandbox.add_settings(&format!("[agents.{own}]\ncommand = {command:?}"));
        let run = sandbox.run(&["run", "task", "go", "--runner=there", "--agent", &own]);
        assert!(
            fs::read_to_string(login).unwrap().contains("made-up"),
            "{run:?}"
        );
    }
}

/// The one has a port of its own beside its pipes, and the other files of ours to load.
#[test]
#[ignore = "needs the pinned agents and sshd: run tests/agents/run"]
fn opencode_and_pi_ask_first_over_ssh() {
    for agent in [Pinned::OpenCode, Pinned::Pi] {
        let stage = Stage::new(agent);
        let sshd = Sshd::start(&stage.sandbox.home);
        give_runner(&stage, &sshd.settings(&["box"]));
        let steps = [
            Step::say("").shell("echo made > made.txt"),
            Step::say("END"),
        ];
        let mut tui = stage.play(&["--runner", "there"], steps);
        tui.wait_for("wants to run on there/box")
            .press(CTRL_O)
            .press("y")
            .wait_for("END")
            .wait_for("✓ done");
        assert!(
            stage
                .sandbox
                .run(&["diff", "task"])
                .stdout
                .contains("+made")
        );
    }
}
