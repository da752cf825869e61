//! What is done beside a task's own agent keeps to the task's project, profile and secrets.

use std::fs;

use super::Repo;
use crate::support::eventually;

#[test]
fn a_side_question_uses_the_profiles_account_and_never_goes_past_its_gateway() {
    let repo = Repo::new();
    repo.configure("", r#"echo "$ACCOUNT" >>"$HOME/accounts""#);
    repo.add_settings("[profiles.work]\nenv.ACCOUNT = 'work'");
    repo.turn("task", &[], "put a.txt 1 one");
    repo.converse(&["btw", "task", "why"], "because")
        .assert(0, "");
    repo.converse(&["review", "task", "--agent", "puppet"], "[]")
        .assert(0, "");
    let accounts = || fs::read_to_string(repo.home.join("accounts")).unwrap();
    assert_eq!(accounts(), "work\nwork\nwork\n");

    repo.add_settings(
        "gateway = 'own'\n[models.own]\napi = 'openai'\nurl = 'http://own.invalid/v1'",
    );
    repo.run(&["btw", "task", "why"])
        .assert(1, "cannot be pointed at a gateway");
    assert_eq!(accounts(), "work\nwork\nwork\n");
    let (window, task) = (repo.window(), repo.task("task"));
    let opened = window
        .runtime
        .block_on(window.manager.open_in_agent(&task.id));
    assert!(
        opened
            .unwrap_err()
            .message
            .contains("only to the gateway own")
    );
}

#[test]
fn a_secret_that_a_check_or_a_hook_prints_is_not_recorded() {
    let repo = Repo::new();
    repo.write(&repo.home.join("key"), "open-sesame");
    let print = r#"read -r key <"$HOME/key"; echo "{\"context\": \"$key\"}""#;
    repo.add_settings(&format!(
        "[profiles.p]\nenv.KEY.file = '~/key'\n[[hooks]]\non = 'prompt_submit'\ncommand = ['sh', '-c', '{print}']"
    ));
    repo.write(
        &repo.project.join(".agent-tui.toml"),
        &format!("check = '{print}; false'"),
    );
    repo.run(&["trust"]).assert(0, "");
    let mut tui = repo.tui(&["new", "task", "--prompt", "go"]);
    let mut agent = repo.puppet();
    agent.handshake();
    assert!(agent.expect_prompt().contains("open-sesame"));
    repo.sh("put a.txt 1 one");
    agent.reply("did it");
    tui.wait_for("The check failed").wait_for("[secret]").quit();
    let log = fs::read_to_string(repo.task_dir("task").join("events.jsonl")).unwrap();
    assert!(!log.contains("open-sesame"), "{log}");
}

#[test]
fn a_rule_that_is_removed_from_within_a_worktree_goes_from_the_project() {
    let repo = Repo::new();
    repo.write(
        &repo.project.join(".agent-tui.toml"),
        "[permissions]\nallow = ['shell(make *)']",
    );
    repo.sh("git add . && git commit -qm rules");
    repo.run(&["trust"]).assert(0, "");
    repo.turn("task", &["--worktree"], "true");
    let mut tui = repo.tui(&["resume", "task"]);
    tui.wait_for("did it")
        .send("/rules")
        .wait_for("shell(make *)");
    tui.press("x").wait_for("y remove").press("y");
    eventually("the rule to go", || {
        (!repo.read(".agent-tui.toml").contains("make")).then_some(())
    });
}

#[test]
fn a_fork_has_none_of_its_parents_services() {
    let repo = Repo::new();
    super::services::declare(&repo, "[services.web]\nSERVE");
    repo.turn("task", &[], "true");
    repo.run(&["fork", "task", "twin"]).assert(0, "");
    assert_eq!(
        ["task", "twin"].map(|name| repo.task(name).services.len()),
        [1, 0]
    );
}
