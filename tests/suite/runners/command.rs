//! The `command` runner, which needs no server, and so all that is the same on any other machine.

use std::fs;
use std::os::unix::fs::symlink;

use agent_tui::runner::Way;
use rustix::process::Signal;
use serde_json::json;

use super::{assert_a_port_is_forwarded, assert_all_arrives_intact, place};
use crate::support::keys::*;
use crate::support::{Finished, Sandbox, eventually, kill};
use crate::work::Repo;

pub(super) const THERE: &[&str] = &["--runner", "there"];

/// Its runner `there` is another directory, reached through a command that clears the environment.
pub(super) fn repo(prelude: &str) -> Repo {
    let repo = Repo::new();
    let home = repo.home.display();
    repo.sh("ln -s $(command -v tar) ../bin");
    repo.configure("", prelude);
    repo.add_settings(&format!(
        r#"[runners.there]
        kind = "command"
        command = ["/usr/bin/env", "-i", "PATH=/usr/bin:/bin", "HOME={home}", "WHERE=there"]
        dir = "~/it's \"far\" away"
        create = ["/bin/mkdir", "{home}/{{task}}"]
        remove = ["/bin/rmdir", "{home}/{{task}}"]"#
    ));
    repo
}

/// How many `create` has made that `remove` has not removed.
pub(super) fn places(sandbox: &Sandbox) -> usize {
    let names = sandbox
        .home
        .read_dir()
        .unwrap()
        .map(|it| it.unwrap().file_name());
    names
        .filter(|name| name.to_string_lossy().starts_with("agent-tui-"))
        .count()
}

fn template(words: &[&str]) -> Way {
    Way::Template(words.iter().map(ToString::to_string).collect())
}

#[test]
fn anything_arrives_intact() {
    for words in [&["env"][..], &["sh", "-c", "printf Welcome; {command}"]] {
        assert_all_arrives_intact(&place(template(words)), 30);
    }
}

#[test]
fn a_program_that_does_not_read_its_input_leaves_none_to_be_taken_for_orders() {
    let (place, dir) = (place(template(&["env"])), tempfile::tempdir().unwrap());
    let input = format!("touch {}/run\n", dir.path().display()).repeat(20_000);
    for _ in 0..2 {
        assert_eq!(
            place.script("echo ok", &[], input.as_bytes()).unwrap(),
            b"ok\n"
        );
    }
    assert!(!dir.path().join("run").exists());
}

#[test]
fn a_port_is_forwarded() {
    assert_a_port_is_forwarded(&place(template(&["env"])));
}

#[test]
fn it_is_chosen_with_a_key_and_named_wherever_a_command_would_run() {
    let repo = repo("");
    let mut tui = repo.tui(&[]);
    tui.wait_for("on host")
        .press(CTRL_X)
        .press("b")
        .wait_for("on there")
        .wait_for("worktree")
        .send("task");
    let mut agent = repo.puppet();
    let opened = agent.handshake();
    let dir = repo.dir_of("task");
    assert!(
        opened["params"]["cwd"] == json!(dir)
            && dir.starts_with(repo.home.join("it's \"far\" away"))
    );
    agent.expect_prompt();
    agent.ask_to_run("make");
    tui.wait_for("puppet on there")
        .wait_for("wants to run on there")
        .press(CTRL_O)
        .press("y");
    assert_eq!(agent.expect_answer("make"), "allow_once");
    agent.reply("Made");
    tui.wait_for("✓ done")
        .send("!echo run $WHERE; ls")
        .wait_for("run there")
        .wait_for("b.txt")
        .quit();
    repo.run(&["run", "task", "go", "--runner", "host"])
        .assert(2, "has the runner there");
}

#[test]
fn its_work_is_set_up_checked_rewound_and_landed_at_home() {
    let repo = repo("");
    let project =
        "check = 'test $WHERE = there'\n[worktree]\ncopy = ['.env']\nsetup = 'echo $WHERE >>.env'";
    repo.write(&repo.project.join(".agent-tui.toml"), project);
    repo.sh("echo .env >.gitignore; echo key >.env; git add .; git commit -qm settings");
    repo.run(&["trust"]).assert(0, "");
    repo.turn(
        "task",
        THERE,
        "put a.txt 1 one; echo new >'new file'; ln -s a.txt link",
    );
    let dir = repo.dir_of("task");
    assert_eq!(repo.sh_in(&dir, "cat .env"), "key\nthere");
    assert_eq!(
        repo.changes("task", &[]),
        [
            "modified a.txt +1 -1",
            "added link +1 -0",
            "added new file +1 -0"
        ]
    );
    repo.run(&["check", "task"]).assert(0, "");
    repo.turn("task", &[], "rm b.txt");
    repo.run(&["rewind", "task", "2", "--code", "--yes"])
        .assert(0, "");
    assert!(dir.join("b.txt").exists());

    repo.sh("put b.txt 1 meanwhile; git commit -qam meanwhile; put a.txt 1 mine");
    repo.run(&["land", "task", "-m", "Change"])
        .assert(1, "uncommitted changes to a.txt");
    repo.run(&["rm", "task"])
        .assert(1, "uncommitted changes to a.txt");
    repo.sh("git checkout -q a.txt");
    repo.run(&["land", "task", "-m", "Change"]).assert(0, "");
    assert_eq!(
        repo.sh("git log -2 --format='%s by %an'; git status -s"),
        "Change by tester\nmeanwhile by tester"
    );
    assert_eq!(repo.read("new file"), "new\n");
    assert!(
        fs::read_to_string(dir.join("b.txt"))
            .unwrap()
            .starts_with("meanwhile")
    );

    repo.run(&["archive", "task"]).assert(0, "");
    repo.run(&["rm", "task"]).assert(0, "");
    assert_eq!(
        repo.sh_in(
            dir.ancestors().nth(2).unwrap(),
            "find tasks worktrees -mindepth 1"
        ),
        ""
    );
    assert_eq!(places(&repo), 0);
}

#[test]
fn a_fork_shares_the_place_and_each_way_of_landing_brings_commits_home() {
    let repo = repo("");
    repo.turn("task", THERE, "put a.txt 1 one; git commit -qam own");
    repo.run(&["fork", "task", "twin", "--worktree"])
        .assert(0, "");
    repo.turn("twin", &[], "put b.txt 1 two");
    repo.sh("put a.txt 9 nine; git commit -qam meanwhile");
    repo.run(&["land", "task", "--rebase", "-m", "unused"])
        .assert(0, "");
    assert_eq!(repo.sh("git log --format=%s"), "own\nmeanwhile\nfirst");
    repo.run(&["rm", "task", "--force"]).assert(0, "");
    assert_eq!(places(&repo), 1);
    repo.run(&["land", "twin", "--merge", "-m", "Join"])
        .assert(0, "");
    assert_eq!(
        repo.sh(
            "git fsck --no-dangling; head -n1 b.txt; git log -1 --format=%p | wc -w | tr -d ' '"
        ),
        "two\n2"
    );
}

#[test]
fn a_shallow_clone_can_be_worked_on() {
    let repo = repo("");
    repo.sh("git commit -qm second --allow-empty; git rev-parse HEAD >.git/shallow");
    repo.turn("task", THERE, "git log >/dev/null; put a.txt 1 one");
    repo.run(&["land", "task", "-m", "Change"]).assert(0, "");
}

#[test]
fn hooks_run_there_and_skills_are_taken_there() {
    let repo = repo("");
    let skill = repo.home.join(".agents/skills/deploy");
    repo.write(
        &skill.join("SKILL.md"),
        "---\nname: deploy\ndescription: Ships it\n---\nRun ship.sh",
    );
    repo.write(&skill.join("ship.sh"), "echo shipped");
    repo.write(&repo.home.join("private"), "secret");
    symlink(repo.home.join("private"), skill.join("link")).unwrap();
    repo.add_settings(r#"[[hooks]]
        on = "prompt_submit"
        command = ["sh", "-c", "grep -q hook_event_name && echo '{\"context\": \"hooked '$WHERE'\"}'"]
        [[hooks]]
        on = "prompt_submit"
        command = ["sh", "-c", "echo at ${WHERE:-home} >hooked"]
        on_host = true"#);
    let prompt = repo.turn("task", THERE, "true");
    assert!(prompt.contains("hooked there"), "{prompt}");
    assert_eq!(repo.sh_in(&repo.home, "cat hooked"), "at home");
    let file = prompt
        .lines()
        .find_map(|line| line.strip_prefix("- ")?.strip_suffix("/SKILL.md: Ships it"));
    let dir = std::path::Path::new(file.unwrap());
    assert!(dir.starts_with(repo.home.join("it's \"far\" away")));
    assert_eq!(
        repo.sh_in(dir, "sh ship.sh; test ! -L ship.sh; test -L link"),
        "shipped"
    );
}

#[test]
fn nothing_is_left_there_when_we_are_killed() {
    let repo = repo("(trap '' TERM; sleep 600) &");
    let run = repo.spawn(&["run", "task", "go", "--runner", "there"], b"");
    let mut agent = repo.puppet();
    agent.handshake();
    agent.expect_prompt();
    kill(repo.holder("task"), Signal::KILL);
    drop(Finished::from(run));
    repo.wait_for_no_process();
}

#[test]
fn one_that_cannot_work_says_why_and_leaves_nothing() {
    let repo = repo("");
    repo.sh("mkdir ../no-git; for it in sh head cat; do ln -s $(command -v $it) ../no-git; done");
    repo.add_settings(&format!(r#"
        [agents.lost]
        protocol = "acp"
        command = ["no-such-agent"]
        [runners]
        odd = {{ kind = "ssh" }}
        typo = {{ netwrok = "none" }}
        boxed = {{ image = "any" }}
        absent = {{ kind = "command", command = ["no-such-kubectl"] }}
        full = {{ kind = "command", command = ["sh"], create = ["sh", "-c", "echo no room >&2; false"] }}
        bare = {{ kind = "command", command = ["/usr/bin/env", "PATH={}"] }}"#,
        repo.home.with_file_name("no-git").display()));
    for (flags, code, cause) in [
        ("--runner their", 2, "Did you mean `there`?"),
        ("--runner odd", 2, "needs a `host`"),
        ("--runner typo", 2, "unknown field `netwrok`"),
        ("--runner boxed", 1, "no container engine works"),
        ("--runner container", 2, "no Dockerfile of ours for puppet"),
        (
            "--runner absent",
            1,
            "this machine has no program `no-such-kubectl`",
        ),
        ("--runner full", 1, "no room"),
        (
            "--runner bare",
            1,
            "bare cannot be used: it has no program `git`",
        ),
        (
            "--runner there --agent lost",
            1,
            "there cannot be used: it has no program `no-such-agent`",
        ),
        (
            "--runner there --agent builtin",
            2,
            "not installed on a runner",
        ),
        (
            "--runner there --worktree --base nowhere",
            2,
            "no branch, tag or commit `nowhere`",
        ),
    ] {
        let args: Vec<_> = "run task go".split(' ').chain(flags.split(' ')).collect();
        repo.run(&args).assert(code, cause);
    }
    assert!(repo.tasks().is_empty() && places(&repo) == 0);
}

#[test]
fn a_profile_chooses_the_runner_and_can_forbid_others() {
    let repo = repo("");
    repo.add_settings("[profiles.caged]\nrunners = ['there']");
    repo.run(&["run", "task", "go", "--runner", "host"])
        .assert(2, "allows only the runners there");
    repo.turn("task", &[], "true");
    assert_eq!(repo.tasks()[0]["runner"]["runner"], "there");
}

#[test]
fn a_task_whose_runner_is_gone_keeps_its_prompt_and_never_runs_here() {
    let repo = repo("");
    repo.turn("task", THERE, "put a.txt 1 one");
    repo.configure("", "");
    repo.run(&["run", "task", "again"])
        .assert(1, "no runner named `there`");
    assert!(
        repo.run(&["log", "task"])
            .stdout
            .contains("> again (not sent)")
    );
    assert!(
        repo.run(&["diff", "task"])
            .stderr
            .contains("no runner named `there`")
    );
    repo.run(&["archive", "task"]).assert(0, "");
    repo.run(&["rm", "task"]).assert(1, "Nothing was deleted");
    repo.run(&["rm", "task", "--force"]).assert(0, "");
}

#[test]
fn the_doctor_tries_each_and_leaves_nothing() {
    let repo = repo("");
    repo.add_settings("[runners.absent]\nkind = 'command'\ncommand = ['no-such-kubectl']");
    let report = repo.run(&["doctor", "--runner", "absent"]);
    assert!(
        report
            .assert(1, "")
            .stdout
            .contains("no program `no-such-kubectl`"),
        "{report:?}"
    );
    let doctor = repo.spawn(&["doctor", "--runner", "there"], b"");
    let agent = repo.puppet();
    agent.handshake();
    let report = Finished::from(doctor);
    assert!(
        report
            .assert(0, "")
            .stdout
            .contains("there can be reached, and has git"),
        "{report:?}"
    );
    assert_eq!(places(&repo), 0);
}

#[test]
fn what_create_makes_is_removed_if_we_are_killed_before_there_is_a_task() {
    let repo = repo("");
    let slowly = r#""/bin/sh", "-c", 'PATH=/usr/bin:/bin; cd; touch begun; until [ -e go ]; do sleep 0.05; done; mkdir "$0"; touch made'"#;
    let config = fs::read_to_string(repo.config_file()).unwrap();
    repo.write(
        &repo.config_file(),
        &config.replace(r#""/bin/mkdir""#, slowly),
    );
    let mut run = repo.spawn(&["run", "task", "go", "--runner", "there"], b"");
    let wait_for = |name| eventually(name, || repo.home.join(name).exists().then_some(()));
    wait_for("begun");
    run.kill().and_then(|()| run.wait()).unwrap();
    repo.write(&repo.home.join("go"), "");
    wait_for("made");
    eventually("its removal", || (places(&repo) == 0).then_some(()));
}
