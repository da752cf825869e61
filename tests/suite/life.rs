//! A task's life and a project's, by command line and by key.

use serde_json::json;

use crate::support::keys::*;
use crate::support::{Finished, Sandbox, is_running};
use crate::tui::working;

fn names(sandbox: &Sandbox, flags: &[&str]) -> Vec<String> {
    let listed = sandbox.run(&[&["ls", "--json"], flags].concat()).stdout;
    let tasks: Vec<serde_json::Value> = serde_json::from_str(&listed).unwrap();
    tasks
        .iter()
        .map(|task| task["name"].as_str().unwrap().to_owned())
        .collect()
}

#[test]
fn a_task_is_pinned_renamed_settled_archived_and_deleted() {
    let sandbox = Sandbox::new();
    for name in ["old", "new"] {
        sandbox.converse(&["run", name, "go"], "ok");
    }
    sandbox.run(&["pin", "old"]).assert(0, "");
    assert_eq!(names(&sandbox, &[]), ["old", "new"]);
    sandbox
        .run(&["rename", "old", "new"])
        .assert(2, "already has a task named");
    sandbox.run(&["rename", "old", " first "]).assert(0, "");

    sandbox.run(&["settle", "first"]).assert(0, "");
    assert_eq!(
        names(
            &sandbox,
            &[
                "--stage",
                "settled",
                "--agent",
                "puppet",
                "--state",
                "completed",
                "--project",
                "shop"
            ]
        ),
        ["first"]
    );
    sandbox
        .run(&["run", "first", "more"])
        .assert(1, "Reopen it first");
    sandbox.run(&["reopen", "first"]).assert(0, "");
    sandbox
        .converse(&["run", "first", "more"], "again")
        .assert(0, "");

    sandbox.run(&["rm", "first"]).assert(1, "--force");
    sandbox.run(&["archive", "first"]).assert(0, "");
    sandbox.run(&["reopen", "first"]).assert(1, "final");
    assert_eq!(
        (
            names(&sandbox, &[]).len(),
            names(&sandbox, &["--all"]).len()
        ),
        (1, 2)
    );
    assert!(sandbox.run(&["log", "first"]).stdout.contains("again"));

    sandbox.run(&["rm", "first"]).assert(0, "");
    assert_eq!(
        sandbox.data_dir().join("tasks").read_dir().unwrap().count(),
        1
    );
    assert!(
        std::fs::read_to_string(sandbox.data_dir().join("deleted.jsonl"))
            .unwrap()
            .contains("\"first\"")
    );
}

#[test]
fn deleting_a_working_task_from_the_list_asks_and_ends_its_agent() {
    let sandbox = Sandbox::new();
    let (mut tui, agent) = working(&sandbox, (160, 48));
    tui.press(CTRL_X)
        .press("lr")
        .press("\x15")
        .send("renamed")
        .wait_for("● renamed");
    tui.press(CTRL_X)
        .press("ld")
        .wait_for("y delete")
        .press(ENTER)
        .wait_for_no("y delete");
    assert_eq!(names(&sandbox, &[]), ["renamed"]);
    tui.press(CTRL_X)
        .press("ld")
        .wait_for("y delete")
        .press("y");
    agent.expect("session/cancel");
    agent.end_turn("cancelled");
    tui.wait_for("No tasks yet").wait_for("New task");
    assert!(names(&sandbox, &[]).is_empty() && !is_running(&agent.pid.to_string()));
}

#[test]
fn a_project_is_listed_renamed_cleared_and_removed_and_its_directory_stays() {
    let mut sandbox = Sandbox::new();
    sandbox.write(
        &sandbox.project.join(".git/HEAD"),
        "ref: refs/heads/topic\n",
    );
    sandbox.converse(&["run", "task", "go"], "ok");
    sandbox
        .run(&["project", "rename", ".", "Store"])
        .assert(0, "");
    sandbox.tui(&[]).wait_for("Store  topic");

    sandbox.cwd = sandbox.home.clone();
    let moved = sandbox.home.join("moved");
    std::fs::rename(&sandbox.project, &moved).unwrap();
    assert!(
        sandbox
            .run(&["project", "ls"])
            .stdout
            .contains("Store  (missing)")
    );
    sandbox.run(&["run", "task", "more"]).assert(2, "is gone");
    std::fs::rename(&moved, &sandbox.project).unwrap();

    sandbox
        .run(&["project", "rm", "Store"])
        .assert(1, "Archive its tasks first: task.");
    assert_eq!(
        sandbox
            .run(&["project", "clear", "Store"])
            .assert(2, "--force")
            .stdout,
        "task: would be deleted\n"
    );
    assert_eq!(
        sandbox
            .run(&["project", "clear", "Store", "--force"])
            .stdout,
        "task: deleted\n"
    );
    sandbox.run(&["project", "rm", "Store"]).assert(0, "");
    assert_eq!(sandbox.run(&["project", "ls", "--json"]).stdout, "[]\n");
    assert!(sandbox.project.join(".git").is_dir());
}

#[test]
fn run_makes_a_new_task_of_an_archived_ones_name_unless_told_to_continue() {
    let sandbox = Sandbox::new();
    sandbox
        .converse(&["run", "nightly", "go"], "ok")
        .assert(0, "");
    sandbox.run(&["archive", "nightly"]).assert(0, "");
    sandbox
        .run(&["run", "nightly", "go", "--continue"])
        .assert(1, "is archived");
    sandbox
        .converse(&["run", "nightly", "go"], "ok")
        .assert(0, "");
    assert_eq!(names(&sandbox, &["--all"]), ["nightly", "nightly"]);
}

#[test]
fn the_start_of_a_name_never_stands_in_for_a_task_that_is_gone_or_unreadable() {
    let sandbox = Sandbox::new();
    for name in ["fix", "fix-2"] {
        sandbox.converse(&["run", name, "go"], "ok");
    }
    let record = sandbox.task_dir("fix").join("task.toml");
    let intact = std::fs::read_to_string(&record).unwrap();
    sandbox.write(&record, "x = [");
    sandbox.run(&["settle", "fix"]).assert(2, "cannot be read");
    sandbox.run(&["show", "fix-2"]).assert(0, "");
    sandbox.write(&record, &intact);

    sandbox.run(&["rm", "fix", "--force"]).assert(0, "");
    sandbox
        .run(&["rm", "fix", "--force"])
        .assert(2, "If you mean `fix-2`");
    assert_eq!(names(&sandbox, &["--state", "done"]), ["fix-2"]);
    let id = sandbox.tasks()[0]["id"].as_str().unwrap()[..8].to_owned();
    sandbox.run(&["rm", &id, "--force"]).assert(0, "");
    assert!(sandbox.tasks().is_empty());
}

#[test]
fn a_task_keeps_its_project_if_the_list_of_projects_is_lost() {
    let sandbox = Sandbox::new();
    sandbox.converse(&["run", "t", "go"], "ok");
    std::fs::remove_file(sandbox.data_dir().join("projects.toml")).unwrap();
    assert_eq!(names(&sandbox, &["--project", "shop"]), ["t"]);
    sandbox
        .run(&["project", "rename", "shop", "store"])
        .assert(0, "");
    assert_eq!(names(&sandbox, &["--project", "store"]), ["t"]);
}

#[test]
fn a_model_that_the_agent_refuses_is_not_the_next_tasks() {
    let sandbox = Sandbox::new();
    let launch = |args: &[&str], model: &str| {
        let (run, agent) = (sandbox.spawn(args, b""), sandbox.puppet());
        agent.handshake();
        let request = agent.expect("session/set_model");
        assert_eq!(request["params"]["modelId"], model);
        (run, agent, request["id"].clone())
    };
    for args in [
        &["run", "a", "go", "--model", "good"][..],
        &["run", "b", "go"],
    ] {
        let (run, mut agent, id) = launch(args, "good");
        agent.send(json!({"id": id, "result": {}}));
        agent.expect_prompt();
        agent.reply("ok");
        Finished::from(run).assert(0, "");
    }

    let (run, agent, id) = launch(&["run", "c", "go", "--model", "typo"], "typo");
    agent.send(json!({"id": id, "error": {"code": -32602, "message": "No such model"}}));
    Finished::from(run).assert(1, "No such model");
    sandbox.converse(&["run", "d", "go"], "ok").assert(0, "");
}
