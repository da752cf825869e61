//! Rules, modes and many tasks at once, through the real binary.

use std::fs;

use serde_json::json;

use crate::support::keys::*;
use crate::support::{Finished, Puppet, Sandbox, eventually, is_running};
use crate::tui::working;

fn ask_to_write(agent: &Puppet, path: &str) {
    agent.ask(path, json!({"toolCallId": path, "kind": "edit", "content": [{"type": "diff", "path": path, "newText": "x\n"}]}));
}

#[test]
fn a_long_message_is_typed_whole_while_five_other_tasks_are_answered() {
    let sandbox = Sandbox::new();
    let mut tui = sandbox.tui_sized((80, 24), &[]);
    tui.wait_for("New task");
    let start = |number| {
        tui.press(CTRL_X).press("n").send(&format!("job {number}"));
        let mut agent = sandbox.puppet();
        agent.handshake();
        agent.expect_prompt();
        tui.wait_for(&format!("job-{number}  puppet"));
        agent
    };
    let mut agents: Vec<_> = (1..=6).map(start).collect();
    let words = "yes and no, run any 1 or 2; ";
    for (number, agent) in (1..=5).zip(&agents) {
        tui.press(words);
        agent.ask_to_run(&format!("make {number}"));
        tui.press(words).wait_for(&format!("◆ {number} need"));
    }
    tui.wait_for_written("\x1b]9;agent-tui: job-5 needs you: run make 5");
    tui.wait_for_written("\x1b]2;◆ 5 need you");
    for (number, agent) in (1..=5).zip(&agents) {
        tui.press(CTRL_O)
            .wait_for(&format!("│ make {number}"))
            .answer_once_seen("y");
        assert_eq!(agent.expect_answer(&format!("make {number}")), "allow_once");
        tui.press(words);
    }
    tui.press(TAB)
        .wait_for("queued 1")
        .wait_for("job-6  puppet");
    agents[5].reply("done");
    assert_eq!(agents[5].expect_prompt(), words.repeat(15));
}

#[test]
fn each_answer_reaches_its_own_request_and_a_grant_settles_the_rest() {
    let sandbox = Sandbox::new();
    let (mut tui, agent) = working(&sandbox, (80, 24));
    for command in ["cargo test one", "rm -rf build", "cargo test two"] {
        agent.ask_to_run(command);
    }
    tui.wait_for("1 of 3")
        .press(CTRL_O)
        .press(CTRL_O)
        .wait_for("2 of 3")
        .answer_once_seen("n");
    assert_eq!(agent.expect_answer("rm -rf build"), "reject_once");
    tui.wait_for("1 of 2")
        .press(CTRL_O)
        .press("a")
        .wait_for("shell(cargo test *)")
        .press("a");
    assert_eq!(
        ["cargo test one", "cargo test two"].map(|command| agent.expect_answer(command)),
        ["allow_once"; 2]
    );
}

#[test]
fn always_adds_one_rule_to_a_linked_config_and_never_widens_a_deletion() {
    let sandbox = Sandbox::new();
    sandbox.configure("# my notes", "");
    let real = sandbox.home.join("dotfiles.toml");
    fs::rename(sandbox.config_file(), &real).unwrap();
    std::os::unix::fs::symlink(&real, sandbox.config_file()).unwrap();
    let before = fs::read_to_string(&real).unwrap();

    let (mut tui, agent) = working(&sandbox, (80, 24));
    agent.ask_to_run("git status && rm -rf build");
    tui.wait_for("wants to run")
        .press(CTRL_O)
        .press("A")
        .wait_for("shell(rm -rf build)");
    assert_eq!(fs::read_to_string(&real).unwrap(), before);
    tui.press("A");
    assert_eq!(
        agent.expect_answer("git status && rm -rf build"),
        "allow_once"
    );
    assert!(
        sandbox.config_file().is_symlink()
            && fs::read_to_string(&real).unwrap().starts_with(&before)
    );

    agent.ask_to_run("rm -rf src");
    agent.ask_to_run("rm -rf build");
    assert_eq!(agent.expect_answer("rm -rf build"), "allow_once");
    tui.wait_for("│ rm -rf src")
        .press(CTRL_X)
        .press("g")
        .wait_for("allow shell(rm -rf build)")
        .press("x")
        .wait_for("y remove")
        .press("y")
        .press(CTRL_X)
        .press("g");
    tui.wait_for("No rules yet");
    assert!(!fs::read_to_string(&real).unwrap().contains("rm -rf"));
}

#[test]
fn a_deny_rule_holds_in_yolo_and_through_a_broken_edit() {
    let sandbox = Sandbox::new();
    sandbox.configure("[permissions]\ndeny = ['shell(git push *)']", "");
    let (mut tui, agent) = working(&sandbox, (160, 48));
    tui.wait_for("deny rules hold only for what puppet asks")
        .send("/mode yolo")
        .wait_for("· yolo");
    agent.ask_to_run("cd sub && git push");
    assert_eq!(agent.expect_answer("cd sub && git push"), "reject_once");

    sandbox.configure("[permissions]\ndeny = ['shell(git push *)'", "");
    for (command, option) in [("git push -f", "reject_once"), ("make", "allow_once")] {
        agent.ask_to_run(command);
        assert_eq!(agent.expect_answer(command), option);
    }
    tui.wait_for("The last good rules stay in force");
    sandbox.run(&["ls"]).assert(2, "config.toml");
}

#[test]
fn edits_mode_allows_what_is_pending_in_the_workspace_but_not_through_a_link() {
    let sandbox = Sandbox::new();
    std::os::unix::fs::symlink(&sandbox.home, sandbox.project.join("vendor")).unwrap();
    let (mut tui, agent) = working(&sandbox, (160, 48));
    agent.ask_to_run("git status");
    assert_eq!(agent.expect_answer("git status"), "allow_once");
    for path in ["vendor/new.txt", ".agent-tui.toml", "src/new.txt"] {
        ask_to_write(&agent, path);
    }
    tui.wait_for("1 of 3").press("\x1b[Z");
    assert_eq!(agent.expect_answer("src/new.txt"), "allow_once");
    tui.wait_for("1 of 2").wait_for(&format!(
        "is really {}",
        sandbox.home.join("new.txt").display()
    ));
}

#[test]
fn a_repository_can_forbid_without_trust_but_allow_only_with_it() {
    let sandbox = Sandbox::new();
    sandbox.write(
        &sandbox.project.join(".agent-tui.toml"),
        "[permissions]\nallow = ['shell(make)']\ndeny = ['shell(ls *)']",
    );
    for for_make in ["reject_once", "allow_once"] {
        let run = sandbox.spawn(&["run", "task", "go"], b"");
        let mut agent = sandbox.puppet();
        agent.handshake();
        agent.expect_prompt();
        for (command, option) in [("ls", "reject_once"), ("make", for_make)] {
            agent.ask_to_run(command);
            assert_eq!(agent.expect_answer(command), option);
        }
        agent.reply("done");
        Finished::from(run).assert(0, "");
        sandbox.run(&["trust"]).assert(0, "");
    }
}

#[test]
fn an_idle_agent_is_reaped_and_the_next_prompt_resumes_it() {
    let sandbox = Sandbox::new();
    sandbox.configure("idle_minutes = 0.001", "");
    let (mut tui, agent) = working(&sandbox, (80, 24));
    agent.end_turn("end_turn");
    eventually("the agent to be ended", || {
        (!is_running(&agent.pid.to_string())).then_some(())
    });
    tui.wait_for("✓ done").send("more");
    assert_eq!(sandbox.puppet().handshake()["method"], "session/load");
}

#[test]
fn a_model_is_stored_only_once_the_agent_has_accepted_it() {
    let sandbox = Sandbox::new();
    let (mut tui, agent) = working(&sandbox, (160, 48));
    tui.send("/model big").wait_for("is working");
    agent.end_turn("end_turn");
    tui.wait_for("✓ done");
    let refusal = json!({"code": -32602, "message": "no such model"});
    let attempts = [
        ("good", json!(null), "result", json!({}), "· good ·"),
        (
            "bad",
            json!("good"),
            "error",
            refusal,
            "The model is unchanged",
        ),
    ];
    for (model, before, key, reply, sign) in attempts {
        tui.send(&format!("/model {model}"));
        let agent = sandbox.puppet();
        agent.handshake();
        let request = agent.expect("session/set_model");
        assert_eq!(
            (&request["params"]["modelId"], &sandbox.tasks()[0]["model"]),
            (&json!(model), &before)
        );
        agent.send(json!({"id": request["id"], key: reply}));
        tui.wait_for(sign);
    }
    assert_eq!(sandbox.tasks()[0]["model"], "good");
}

#[test]
fn an_image_is_sent_whole_or_refused_and_never_dropped() {
    let sandbox = Sandbox::new();
    fs::write(sandbox.project.join("a b.png"), b"\x89PNG!").unwrap();
    fs::write(sandbox.project.join("fake.png"), b"GIF89a").unwrap();
    sandbox
        .run(&["run", "task", "see @fake.png"])
        .assert(2, "its content is not image/png");
    sandbox
        .run(&["run", "task", "see @none.png"])
        .assert(2, "no such file");

    let run = sandbox.spawn(&["run", "task", "see @\"a b.png\""], b"");
    let blind = sandbox.puppet();
    blind.handshake();
    Finished::from(run).assert(1, "puppet takes no images");
    assert!(blind.leftovers().is_empty());

    let run = sandbox.spawn(&["run", "other", "see @\"a b.png\""], b"");
    let agent = sandbox.puppet();
    let abilities = json!({"agentCapabilities": {"promptCapabilities": {"image": true}}});
    agent.send(json!({"id": agent.expect("initialize")["id"], "result": abilities}));
    agent.send(json!({"id": agent.expect("session/new")["id"], "result": {"sessionId": "s"}}));
    let prompt = agent.expect("session/prompt");
    assert!(
        prompt["params"]["prompt"]
            .as_array()
            .unwrap()
            .contains(&json!({"type": "image", "mimeType": "image/png", "data": "iVBORyE="}))
    );
    agent.send(json!({"id": prompt["id"], "result": {"stopReason": "end_turn"}}));
    Finished::from(run).assert(0, "");
}

#[test]
fn the_clipboards_image_is_saved_and_named_in_the_draft() {
    let sandbox = Sandbox::new();
    let mut tui = sandbox.tui(&[]);
    tui.wait_for("New task")
        .press("see\x16")
        .wait_for("Found no image on the clipboard");

    sandbox.install("wl-paste", r"printf '\211PNG!'");
    tui.press("\x16").wait_for("│ see @~/").wait_for(".png");
    let saved = sandbox
        .data_dir()
        .join("pasted")
        .read_dir()
        .unwrap()
        .next()
        .unwrap()
        .unwrap();
    assert_eq!(fs::read(saved.path()).unwrap(), b"\x89PNG!");
}

#[test]
fn a_deny_rule_added_while_a_request_waits_holds_for_it() {
    let sandbox = Sandbox::new();
    let (mut tui, agent) = working(&sandbox, (160, 48));
    agent.ask_to_run("npm test");
    tui.wait_for("wants to run");
    sandbox.configure("[permissions]\ndeny = ['shell(npm *)']", "");
    tui.press(CTRL_O)
        .press("y")
        .wait_for("The rule shell(npm *) forbids it")
        .wait_for("wants to run")
        .press(CTRL_O)
        .press("n");
    assert_eq!(agent.expect_answer("npm test"), "reject_once");
}
