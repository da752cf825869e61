use agent_tui::model::*;
use serde_json::json;

use super::{Repo, TEN_LINES};
use crate::support::Finished;

/// The first file of the task's diff, as a viewer would have drawn it.
fn drawn(repo: &Repo) -> (ChangedFile, Vec<Hunk>) {
    let (task, manager) = (repo.task("t"), &repo.window().manager);
    let mut files = manager.changes(&task, Scope::Task).unwrap().files;
    let hunks = manager.diffs(&task, &files).unwrap().remove(0).hunks;
    (files.remove(0), hunks)
}

fn undo(repo: &Repo, file: &ChangedFile, hunks: &[Hunk]) -> Result<(), Refusal> {
    let (file, hunks) = (file.clone(), hunks.to_vec());
    repo.window()
        .review(&repo.task("t"), ReviewCommand::Undo { file, hunks })
}

#[test]
fn a_hunk_is_undone_only_as_drawn_and_the_agent_is_told_once() {
    let repo = Repo::new();
    repo.turn(
        "t",
        &[],
        "put a.txt 1 one; put a.txt 9 nine; chmod 600 a.txt",
    );
    let (file, hunks) = drawn(&repo);
    undo(&repo, &file, &hunks[1..]).unwrap();
    assert_eq!(repo.read("a.txt"), TEN_LINES.replacen('1', "one", 1));
    assert!(repo.sh("ls -l a.txt").starts_with("-rw-------"));
    assert_eq!(
        undo(&repo, &file, &hunks[..1]).unwrap_err().code,
        RefusalCode::Conflict
    );

    assert!(
        repo.turn("t", &[], "true")
            .contains("undid the change to a.txt at line 9")
    );
    assert_eq!(repo.turn("t", &[], "true"), "do true");
    repo.run(&["rewind", "t", "--undo"]).assert(0, "");
    assert!(repo.read("a.txt").contains("nine"));
    assert!(
        repo.turn("t", &[], "true")
            .contains("has since put that back")
    );
}

#[test]
fn line_endings_that_git_converts_come_back_as_they_were() {
    let repo = Repo::new();
    repo.sh(r"echo '* text=auto' >.gitattributes; printf 'a\r\nb\r\n' >a.txt; git add . 2>&1; git commit -qm dos");
    repo.turn("t", &[], r"printf 'a\r\nB\r\n' >a.txt");
    let (file, hunks) = drawn(&repo);
    undo(&repo, &file, &hunks).unwrap();
    assert_eq!(repo.read("a.txt"), "a\r\nb\r\n");
}

#[test]
fn a_rewind_spares_the_users_edits_and_can_be_taken_back() {
    let repo = Repo::new();
    repo.turn("t", &[], "put a.txt 1 first");
    repo.turn(
        "t",
        &[],
        "put a.txt 3 second; put b.txt 3 second; touch made",
    );
    repo.sh("put a.txt 4 mine; put b.txt 3 mine; touch own");
    repo.turn("t", &[], "put a.txt 8 third");
    let files = || repo.sh("ls; cat a.txt b.txt");
    let before = files();

    repo.run(&["rewind", "t", "2", "--dry-run"])
        .assert(0, "M a.txt  +2 −2\nD made");
    assert_eq!(files(), before);
    let rewound = repo.run(&["rewind", "t", "2"]);
    assert!(
        rewound
            .assert(0, "not the task's: b.txt")
            .stdout
            .starts_with("do put a.txt 3 second")
    );
    assert_eq!(
        repo.read("a.txt"),
        TEN_LINES.replacen('1', "first", 1).replace('4', "mine")
    );
    assert_eq!(repo.sh("ls; grep mine b.txt"), "a.txt\nb.txt\nown\nmine");

    repo.run(&["rewind", "t", "--undo"]).assert(0, "");
    assert_eq!(files(), before);
    assert_eq!(repo.turn("t", &[], "true"), "do true");
}

#[test]
fn an_agent_that_cannot_go_back_is_primed_with_the_turns_that_remain() {
    let repo = Repo::new();
    repo.turn("t", &[], "touch kept");
    repo.turn("t", &[], "touch dropped");
    repo.run(&["rewind", "t"]).assert(0, "primed");
    let prompt = repo.turn("t", &[], "true");
    assert!(
        prompt.contains("1. do touch kept") && prompt.contains("Agent: did it"),
        "{prompt}"
    );
    assert!(
        !prompt.contains("dropped") && prompt.ends_with("\n\ndo true"),
        "{prompt}"
    );
    assert_eq!(repo.turn("t", &[], "true"), "do true");
    assert!(
        repo.run(&["log", "t"])
            .stdout
            .contains("primed from this transcript")
    );
    repo.run(&["rewind", "t", "--undo"])
        .assert(2, "no undo or rewind");
}

#[test]
fn a_rewind_never_takes_a_file_that_was_only_ignored() {
    let repo = Repo::new();
    repo.sh(
        "echo .env >.gitignore; git add .; git commit -qm ignore; echo key >.env; echo old >notes",
    );
    repo.turn("t", &[], "echo notes >.gitignore");
    repo.sh("echo new >notes");
    repo.run(&["rewind", "t"]).assert(0, "");
    assert_eq!(repo.sh("cat .gitignore .env notes"), ".env\nkey\nnew");
}

#[test]
fn what_another_task_edits_meanwhile_is_not_ours_and_a_shared_file_is_an_overlap() {
    let repo = Repo::new();
    let start = |name| {
        let run = repo.spawn(&["run", name, "go"], b"");
        let mut agent = repo.puppet();
        agent.handshake();
        agent.expect_prompt();
        (run, agent)
    };
    let (ours, theirs) = (start("t"), start("other"));
    repo.sh("put a.txt 1 ours; put b.txt 1 theirs");
    for ((run, agent), file) in [(theirs, "b.txt"), (ours, "a.txt")] {
        let diff = json!({"type": "diff", "path": repo.project.join(file), "oldText": "1", "newText": "x"});
        agent.update(json!({"sessionUpdate": "tool_call", "toolCallId": "edit", "kind": "edit", "status": "completed", "content": [diff]}));
        agent.reply("");
        Finished::from(run).assert(0, "");
    }
    assert_eq!(repo.task("t").work.tally.paths, ["a.txt".into()]);
    repo.turn("third", &["--worktree"], "put a.txt 9 third");
    assert_eq!(
        repo.task("third").overlap(&repo.task("t")),
        [&"a.txt".into()]
    );

    repo.run(&["rewind", "t"]).assert(0, "");
    assert_eq!(repo.sh("git status --short"), " M b.txt");
    assert!(repo.task("third").overlap(&repo.task("t")).is_empty());
}

#[test]
fn a_fork_has_the_past_up_to_its_turn_and_leaves_its_parent_alone() {
    let repo = Repo::new();
    repo.turn("t", &["--yolo"], "touch one");
    repo.turn("t", &[], "touch two");
    let parent = repo.events("t");
    let forked = repo.run(&["fork", "t", "--before", "2", "--worktree"]);
    assert_eq!(forked.assert(0, "primed").stdout, "t-fork\n");
    repo.run(&["fork", "t", "t-fork"])
        .assert(2, "already has a task");
    assert_eq!(repo.events("t"), parent);
    repo.run(&["rm", "t", "--force"]).assert(0, "");

    let prompt = repo.turn("t-fork", &[], "touch three");
    assert!(
        prompt.contains("touch one") && !prompt.contains("touch two"),
        "{prompt}"
    );
    assert_eq!(
        repo.changes("t-fork", &[]),
        ["added one +0 -0", "added three +0 -0"]
    );
    assert_eq!(
        repo.changes("t-fork", &["--turn", "1"]),
        ["added one +0 -0"]
    );
    assert_eq!(repo.task("t-fork").settings.mode, Mode::Safe);
}
