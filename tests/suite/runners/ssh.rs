//! The `ssh` runner against a real sshd, with a puppet for an agent.

use std::fs;
use std::process::Child;

use agent_tui::runner::Way;
use serde_json::json;

use super::places::Sshd;
use super::{assert_a_port_is_forwarded, assert_all_arrives_intact, place};
use crate::support::keys::*;
use crate::support::{Finished, Puppet, eventually};
use crate::work::Repo;

pub(super) fn repo(settings: &str, prelude: &str, hosts: &[&str]) -> (Repo, Sshd) {
    let mut repo = Repo::new();
    repo.0
        .environment
        .push(("PATH".into(), "/usr/bin:/bin".into()));
    let sshd = Sshd::start(&repo.home);
    repo.configure(settings, prelude);
    repo.add_settings(&format!("[runners.farm]\n{}", sshd.settings(hosts)));
    (repo, sshd)
}

fn begin(repo: &Repo, args: &[&str]) -> (Child, Puppet) {
    let run = repo.spawn(args, b"");
    let mut agent = repo.puppet();
    agent.handshake();
    agent.expect_prompt();
    agent.say("Looking");
    (run, agent)
}

#[test]
#[ignore = "needs sshd: run tests/agents/run"]
fn anything_arrives_intact_and_a_port_is_forwarded() {
    let home = tempfile::tempdir().unwrap();
    let sshd = Sshd::start(home.path());
    let (host, options) = ("box".to_owned(), sshd.options());
    let place = place(Way::Ssh { host, options });
    assert_all_arrives_intact(&place, 30);
    assert_a_port_is_forwarded(&place);
}

#[test]
#[ignore = "needs sshd: run tests/agents/run"]
fn a_new_task_goes_to_the_host_with_the_fewest_and_an_unknown_key_is_refused() {
    let (repo, sshd) = repo("", "", &["box", "twin"]);
    for name in ["one", "two"] {
        repo.converse(&["run", name, "go", "--runner", "farm"], "ok")
            .assert(0, "");
    }
    let hosts = ["one", "two"].map(|name| repo.task(name).identity.placement.unwrap().target);
    assert_ne!(hosts[0], hosts[1]);
    repo.add_settings(&format!("[runners.new]\n{}", sshd.settings(&["stranger"])));
    repo.run(&["run", "three", "go", "--runner", "new"])
        .assert(1, "Host key verification failed. Make `ssh stranger` work");
}

#[test]
#[ignore = "needs sshd: run tests/agents/run"]
fn a_cut_link_ends_the_agent_keeps_the_work_and_is_tried_again() {
    let (repo, mut sshd) = repo("", "sleep 600 &", &["box"]);
    let (run, _agent) = begin(&repo, &["run", "task", "go", "--runner", "farm"]);
    repo.sh_in(&sshd.near(&repo.dir_of("task")), "put a.txt 1 one");
    eventually("its words", || {
        repo.run(&["log", "task"])
            .stdout
            .contains("Looking")
            .then_some(())
    });
    sshd.stop();
    Finished::from(run).assert(1, "The connection to farm/box was lost");
    repo.wait_for_the_end_of("600");

    let run = repo.spawn(&["run", "task", "again"], b"");
    eventually("a second attempt", || {
        repo.run(&["log", "task"])
            .stdout
            .contains("Attempt 2 of 10")
            .then_some(())
    });
    sshd.listen();
    let mut agent = repo.puppet();
    assert_eq!(agent.handshake()["method"], "session/load");
    assert!(agent.expect_prompt().ends_with("again"));
    agent.reply("ok");
    Finished::from(run).assert(0, "");
    repo.run(&["land", "task", "-m", "Change"]).assert(0, "");
    assert!(repo.read("a.txt").starts_with("one\n"));
}

#[test]
#[ignore = "needs sshd: run tests/agents/run"]
fn rules_follow_the_links_of_that_machine() {
    let (repo, sshd) = repo("permissions.deny = ['read(vault/**)']", "", &["box"]);
    let (run, agent) = begin(
        &repo,
        &["run", "task", "go", "--runner", "farm", "--mode", "edits"],
    );
    let dir = repo.dir_of("task");
    repo.sh_in(
        &sshd.near(&dir),
        "mkdir vault; touch vault/key; ln -s vault/key innocent; ln -s /etc out",
    );
    for (command, answer) in [
        ("cat a.txt *.txt", "allow_once"),
        ("cat innocent", "reject_once"),
        ("cat inno*", "reject_once"),
        ("grep -r x .", "reject_once"),
        ("cat out/passwd", "reject_once"),
    ] {
        agent.ask_to_run(command);
        assert_eq!(agent.expect_answer(command), answer, "{command}");
    }
    for (file, answer) in [("new.txt", "allow_once"), ("out/motd", "reject_once")] {
        let diff = json!({"type": "diff", "path": dir.join(file), "newText": "x"});
        agent.ask(
            file,
            json!({"toolCallId": file, "kind": "edit", "content": [diff]}),
        );
        assert_eq!(agent.expect_answer(file), answer, "{file}");
    }
    agent.reply("ok");
    drop(Finished::from(run));
}

#[test]
#[ignore = "needs sshd: run tests/agents/run"]
fn trust_is_in_what_that_machine_has() {
    let (repo, sshd) = repo("", "", &["box"]);
    let config = fs::read_to_string(repo.config_file()).unwrap();
    repo.write(
        &repo.config_file(),
        &config.replace("protocol = 'acp'", "preset = 'cursor'"),
    );
    repo.write(
        &repo.project.join(".cursor/mcp.json"),
        r#"{"mcpServers": {"x": {"command": "./serve.sh"}}}"#,
    );
    repo.sh("echo true >serve.sh; git add .; git commit -qm server");
    repo.run(&["trust"]).assert(0, "");
    let first = repo.converse(&["run", "task", "go", "--runner", "farm"], "ok");
    assert!(!first.assert(0, "").stderr.contains("trust"), "{first:?}");

    repo.sh_in(&sshd.near(&repo.dir_of("task")), "echo false >serve.sh");
    let mut tui = repo.tui(&["resume", "task"]);
    tui.wait_for("✓ done")
        .send("again")
        .wait_for("would run this repository's code on farm/box");
    tui.press(CTRL_O).wait_for("With the scripts serve.sh");
}
