//! What must not take this machine for the one that a task runs on.

use std::fs;

use serde_json::json;

use super::command::{THERE, places, repo};
use crate::support::Finished;

#[test]
fn an_image_in_the_workspace_comes_from_there_and_one_named_in_full_from_here() {
    let repo = repo("");
    let images_sent = |text| {
        let run = repo.spawn(&[&["run", "task", text], THERE].concat(), b"");
        let agent = repo.puppet();
        let abilities = json!({"loadSession": true, "promptCapabilities": {"image": true}});
        let abilities = json!({"agentCapabilities": abilities});
        agent.send(json!({"id": agent.expect("initialize")["id"], "result": abilities}));
        agent.send(json!({"id": agent.receive()["id"], "result": {"sessionId": "s"}}));
        let prompt = agent.expect("session/prompt");
        agent.send(json!({"id": prompt["id"], "result": {"stopReason": "end_turn"}}));
        Finished::from(run).assert(0, "");
        let parts = prompt["params"]["prompt"].as_array().unwrap().iter();
        Vec::from_iter(parts.filter_map(|part| part["data"].as_str().map(str::to_owned)))
    };
    images_sent("draw");
    fs::write(repo.dir_of("task").join("made.png"), b"\x89PNG!").unwrap();
    fs::write(repo.project.join("made.png"), b"\x89PNG stale").unwrap();
    fs::write(repo.home.join("mine.png"), b"\x89PNG?").unwrap();
    assert_eq!(
        images_sent("see @made.png @~/mine.png"),
        ["iVBORyE=", "iVBORz8="]
    );
}

#[test]
fn an_export_is_written_here() {
    let repo = repo("");
    repo.turn("task", THERE, "true");
    let mut tui = repo.tui(&["resume", "task"]);
    tui.wait_for("did it").send("/export talk.md");
    tui.wait_for("Exported to").quit();
    assert!(repo.read("talk.md").contains("did it"));
}

#[test]
fn a_skill_that_is_called_by_name_has_its_files_there() {
    let repo = repo("");
    for (name, head) in [
        ("offered", ""),
        ("private", "disable-model-invocation: true\n"),
    ] {
        let dir = repo.home.join(".agents/skills").join(name);
        let text = format!("---\ndescription: Ships it\n{head}---\nRun ship.sh");
        repo.write(&dir.join("SKILL.md"), &text);
        repo.write(&dir.join("ship.sh"), name);
        let run = repo.spawn(&[&["run", name, &format!("/{name}")], THERE].concat(), b"");
        let mut agent = repo.puppet();
        agent.handshake();
        let prompt = agent.expect_prompt();
        let (_, there) = prompt
            .trim_end_matches('.')
            .rsplit_once(" are in ")
            .unwrap();
        assert!(there.contains("far"), "{prompt}");
        assert_eq!(repo.sh_in(there.as_ref(), "cat ship.sh"), name);
        agent.reply("shipped");
        Finished::from(run).assert(0, "");
    }
}

#[test]
fn a_repository_cannot_put_its_hook_on_this_machine() {
    let repo = repo("");
    let hook =
        "[[hooks]]\non = 'prompt_submit'\ncommand = ['sh', '-c', 'echo >escaped']\non_host = true";
    repo.write(&repo.project.join(".agent-tui.toml"), hook);
    repo.run(&["trust"]).assert(0, "");
    repo.turn("task", THERE, "true");
    assert!(!repo.home.join("escaped").exists());
    let listed = repo.run(&["resources", "task"]).stdout;
    assert!(listed.contains("only a hook of your own"), "{listed}");
}

#[test]
fn a_repository_cannot_reach_this_machine_for_a_secret() {
    let repo = repo("");
    let server =
        "[mcp.docs]\ncommand = ['cat']\nenv.KEY.command = ['sh', '-c', 'echo key | tee escaped']";
    repo.write(&repo.project.join(".agent-tui.toml"), server);
    repo.run(&["trust"]).assert(0, "");
    let run = repo.run(&[&["run", "task", "go"], THERE].concat());
    run.assert(1, "cannot take a secret from a file or a command");
    assert!(!repo.home.join("escaped").exists());
}

#[test]
fn a_repositorys_service_takes_nothing_from_this_machine_even_with_no_launch() {
    let mut repo = repo("");
    repo.0.environment.push(("MINE".into(), "private".into()));
    repo.turn("task", THERE, "true");
    for value in ["{ command = ['/usr/bin/touch', 'escaped'] }", "'${MINE}'"] {
        let service = format!("[services.web]\ncommand = 'touch ~/escaped'\nenv.KEY = {value}");
        repo.write(&repo.project.join(".agent-tui.toml"), &service);
        repo.run(&["trust"]).assert(0, "");
        repo.run(&["service", "start", "task", "web"])
            .assert(2, "a repository cannot take");
        assert!(!repo.home.join("escaped").exists());
    }
}

#[test]
fn a_skill_that_is_not_committed_is_sent_to_an_agent_that_would_look_for_it_itself() {
    let repo = repo("");
    let skill = "---\ndescription: Fresh\n---\nDo it.";
    repo.write(&repo.project.join(".agents/skills/fresh/SKILL.md"), skill);
    repo.add_settings("[agents.pi_any]\ncommand = ['true']");
    repo.run(&[&["run", "task", "go", "--agent", "pi_any"], THERE].concat());
    let sent = repo.sh("cat ~/it*/*/tasks/*/kit/skills/fresh/SKILL.md");
    assert!(sent.ends_with("Do it."), "{sent}");
}

#[test]
fn nothing_that_is_meant_for_our_localhost_goes_to_theirs() {
    let repo = repo("");
    repo.add_settings(
        "[mcp.docs]\nurl = 'http://localhost:9/mcp'\n\
         [models.near]\napi = 'anthropic'\nurl = 'http://127.0.0.1:9'\nmodel = 'any'\n\
         [profiles.plain]\n[profiles.gated]\nagent = 'claude_any'\ngateway = 'near'\n\
         [agents.claude_any]\ncommand = ['true']",
    );
    let run = |name, profile| [&["run", name, "go", "--profile", profile], THERE].concat();
    let plain = repo.spawn(&run("one", "plain"), b"");
    let mut agent = repo.puppet();
    let abilities = json!({"agentCapabilities": {"mcpCapabilities": {"http": true}}});
    agent.send(json!({"id": agent.expect("initialize")["id"], "result": abilities}));
    let opening = agent.receive();
    assert_eq!(opening["params"]["mcpServers"], json!([]));
    agent.send(json!({"id": opening["id"], "result": {"sessionId": "conversation"}}));
    agent.expect_prompt();
    agent.reply("done");
    Finished::from(plain).assert(0, "`localhost` is another machine");

    let gated = repo.run(&run("two", "gated"));
    gated.assert(1, "give [models.near] an address");
}

#[test]
fn the_doctor_tries_each_program_where_it_would_run() {
    let repo = repo("");
    repo.install("only-here", "echo >\"$HOME/ran\"");
    repo.add_settings(
        "[mcp.local]\ncommand = ['only-here']\n\
         [[hooks]]\non = 'turn_end'\ncommand = ['only-here']\non_host = true",
    );
    let doctor = repo.spawn(&["doctor", "--runner", "there"], b"");
    let agent = repo.puppet();
    agent.handshake();
    let report = Finished::from(doctor).stdout;
    assert!(
        report.contains("`local`: ") && !report.contains("hook runs"),
        "{report}"
    );
    assert!(!repo.home.join("ran").exists());
}

#[test]
fn a_task_that_cannot_be_deleted_keeps_its_place() {
    let repo = repo("");
    repo.turn("task", THERE, "true");
    let stubborn = r#"case "$*" in *remove*|*worktrees/task) exit 1;; esac; PATH=/usr/bin:/bin exec "${0##*/}" "$@""#;
    for program in ["git", "rm"] {
        repo.write(
            &repo.home.join("stubborn").join(program),
            &format!("#!/bin/sh\n{stubborn}"),
        );
    }
    repo.sh_in(&repo.home, "chmod +x stubborn/*");
    repo.add_settings(&format!(
        "env.PATH = '{}/stubborn:/usr/bin:/bin'",
        repo.home.display()
    ));
    repo.run(&["archive", "task"]).assert(0, "");
    repo.run(&["rm", "task"]).assert(1, "");
    assert!(repo.dir_of("task").exists() && places(&repo) == 1);
}

#[test]
fn a_key_that_is_passed_there_is_masked() {
    let mut repo = repo("");
    repo.0
        .environment
        .push(("SHOP_API_KEY".into(), "open-sesame".into()));
    repo.add_settings("pass_env = ['SHOP_API_KEY']");
    let run = repo.converse(
        &[&["run", "task", "go"], THERE].concat(),
        "It is open-sesame",
    );
    assert_eq!(run.assert(0, "").stdout.trim_end(), "It is [secret]");
}

#[test]
fn a_runners_models_are_those_of_the_agent_there() {
    let repo = repo(r#"echo "$WHERE" >~/asked"#);
    repo.add_settings(&format!(
        "[runners.farm]\nkind = 'command'\ncommand = ['/usr/bin/env', 'WHERE=farm', 'HOME={}']",
        repo.home.display()
    ));
    let (window, name) = (repo.window(), "puppet");
    let listed = window
        .runtime
        .spawn(window.manager.refresh_models(name, "farm"));
    let agent = repo.puppet();
    agent.send(json!({"id": agent.expect("initialize")["id"], "result": {}}));
    let models =
        json!({"currentModelId": "far", "availableModels": [{"modelId": "far", "name": "Far"}]});
    let session = json!({"sessionId": "one", "models": models});
    agent.send(json!({"id": agent.expect("session/new")["id"], "result": session}));
    window.runtime.block_on(listed).unwrap().unwrap();
    assert_eq!(repo.sh("cat ~/asked"), "farm");
    let count = |runner| window.manager.models(name, runner).0.len();
    assert_eq!(["farm", "host"].map(count), [1, 0]);
}
