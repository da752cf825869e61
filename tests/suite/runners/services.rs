//! Services run where their task does, and their links work from here.

use rustix::process::Signal;

use super::{container, ssh};
use crate::support::{eventually, kill};
use crate::work::Repo;
use crate::work::services::{declare, fetch, once, open};

/// `edit` runs a shell command among the task's files.
fn served_there(repo: &Repo, runner: &str, edit: impl Fn(&str)) {
    let service = "SERVE\nhealth = 'port'\n";
    declare(
        repo,
        &format!(
            "[services.db]\n{service}shared = true\n[services.web]\nSERVE\nhealth.http = '/'\npreview = true"
        ),
    );
    let (mut tui, mut agent, prompt) = open(repo, "t", &["--runner", runner, "--worktree"]);
    let db = repo.task("t").services.remove(0);
    let there = format!("http://localhost:{}", db.port.unwrap());
    assert!(
        prompt.contains(&there) && !db.url.as_ref().unwrap().starts_with(&there),
        "{prompt}"
    );
    assert_eq!(fetch(&db).unwrap()[1], repo.dir_of("t").to_str().unwrap());

    agent.reply("one");
    let web = once(repo, "t", "web", "healthy");
    tui.wait_for(&format!("Preview `web`: {}", web.url.as_ref().unwrap()))
        .wait_for("listening with")
        .send("more");
    agent.expect_prompt();
    edit("put a.txt 1 fresh");
    agent.reply("two");
    eventually("the same link to show the change", || {
        fetch(&web).filter(|it| it[2] == "fresh")
    });
    repo.run(&["service", "restart", "t", "db"]).assert(0, "");
    tui.send("/close").wait_for("closed");
    eventually("only the preview to be left", || {
        fetch(&db).is_none().then_some(())
    });
    assert!(fetch(&web).is_some());

    kill(repo.holder("t"), Signal::KILL);
    repo.wait_for_the_end_of("server.pl");
    eventually("the link to close", || fetch(&web).is_none().then_some(()));
}

#[test]
#[ignore = "needs podman: run tests/agents/run"]
fn in_a_container_with_no_network() {
    let (repo, podman) = container::repo(container::IMAGE, "");
    served_there(&repo, "box", |script| {
        drop(repo.sh_in(&repo.dir_of("t"), script))
    });
    container::wait_until_empty(&podman);
}

#[test]
#[ignore = "needs sshd: run tests/agents/run"]
fn over_ssh() {
    let (repo, sshd) = ssh::repo("", "", &["box"]);
    served_there(&repo, "farm", |script| {
        drop(repo.sh_in(&sshd.near(&repo.dir_of("t")), script))
    });
}

#[test]
#[ignore = "needs sshd: run tests/agents/run"]
fn a_cut_link_ends_one_there_and_it_can_be_started_again() {
    let (repo, sshd) = ssh::repo("", "", &["box"]);
    declare(
        &repo,
        "[services.web]\nSERVE\nhealth = 'port'\npreview = true",
    );
    let (mut tui, agent, _) = open(&repo, "t", &["--runner", "farm"]);
    agent.reply("done");
    once(&repo, "t", "web", "healthy");
    sshd.cut_links();
    let fault = once(&repo, "t", "web", "failed").complaint().unwrap();
    assert!(
        fault.ends_with("The connection to farm/box was lost."),
        "{fault}"
    );
    repo.wait_for_the_end_of("server.pl");
    tui.send("/serve");
    assert!(fetch(&once(&repo, "t", "web", "healthy")).is_some());
}
