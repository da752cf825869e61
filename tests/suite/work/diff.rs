use agent_tui::model::*;

use super::Repo;
use crate::support::{Finished, Sandbox};

#[test]
fn every_kind_of_change_is_listed_whatever_git_is_set_to_show() {
    let repo = Repo::new();
    repo.sh(
        r"printf '\0\1' >image; printf 'caf\351\n' >latin; printf 'a\r\nb\r\n' >dos
        echo run >tool; git add .; git commit -qm more; echo mine >>b.txt",
    );
    repo.turn(
        "t",
        &[],
        r#"mv a.txt moved.txt; chmod +x tool; printf '\0\2' >image
        printf 'th\351\n' >>latin; printf 'a\r\nB\r\n' >dos
        mkdir '한국어 폴더'; echo x >'한국어 폴더/파일.md'; echo y >'a "b".txt'"#,
    );
    let expected = [
        "added a \"b\".txt +1 -0",
        "modified dos +1 -1",
        "modified image binary",
        "modified latin +1 -0",
        "renamed moved.txt +0 -0",
        "modified tool +0 -0",
        "added 한국어 폴더/파일.md +1 -0",
    ];
    assert_eq!(repo.changes("t", &[]), expected);
    let patch = || {
        repo.spawn(&["diff", "t"], b"")
            .wait_with_output()
            .unwrap()
            .stdout
    };
    let plain = patch();
    repo.sh(
        "git config diff.noprefix true; git config diff.mnemonicPrefix true
        git config diff.external false; git config color.ui always; git config diff.renames false
        git config status.showUntrackedFiles no; git config core.abbrev no",
    );
    assert_eq!(repo.changes("t", &[]), expected);
    assert_eq!(patch(), plain);

    let mut terminal = repo.tui(&["diff", "t"]);
    terminal
        .wait_for("R a.txt → moved.txt")
        .wait_for("+B")
        .wait_for("mode 100644 → 100755");
}

#[test]
fn each_scope_has_its_own_start() {
    let repo = Repo::new();
    repo.sh("git switch -qc topic; echo x >committed; git add .; git commit -qm c; echo y >mine");
    repo.turn("t", &[], "put a.txt 1 one; git commit -qam agent");
    assert_eq!(repo.changes("t", &["--seen"]), ["modified a.txt +1 -1"]);
    assert!(repo.changes("t", &["--scope", "unseen"]).is_empty());
    repo.turn("t", &[], "put a.txt 5 five; rm b.txt");

    let (a, b) = ("modified a.txt +1 -1", "deleted b.txt +0 -10");
    let scope = |scope| repo.changes("t", &["--scope", scope]);
    assert_eq!(scope("task"), ["modified a.txt +2 -2", b]);
    assert_eq!(scope("turn"), [a, b]);
    assert_eq!(scope("unseen"), [a, b]);
    assert_eq!(scope("workspace"), [a, b, "untracked mine +1 -0"]);
    assert_eq!(
        scope("branch")[2..],
        ["added committed +1 -0", "added mine +1 -0"]
    );
    assert_eq!(repo.changes("t", &["--turn", "1"]), [a]);
    repo.run(&["diff", "t", "--turn", "3"])
        .assert(2, "Its last is 2");
    assert_eq!(repo.task("t").work.tally.to_string(), "2 files, +2 −12");
}

#[test]
fn snapshots_leave_no_trace_and_outlast_the_history_they_came_from() {
    let repo = Repo::new();
    repo.sh("echo staged >>a.txt; git add a.txt; echo loose >>b.txt; git stash -q; git stash apply -q --index");
    let before = repo.git_state();
    repo.turn("t", &[], "put a.txt 1 one; echo new >new");
    repo.sh("touch .git/index.lock");
    let listed = repo.changes("t", &[]);
    repo.sh("rm .git/index.lock");
    assert_eq!(repo.git_state(), before);

    repo.sh(
        "git stash drop -q; git add -A; git commit -q --amend -m other
        git reflog expire --expire=now --all; git gc -q --prune=now",
    );
    assert_eq!(repo.changes("t", &[]), listed);
    assert!(repo.run(&["diff", "t"]).stdout.contains("-1\n+one\n"));
}

#[test]
fn a_huge_file_and_a_nested_clone_are_a_row_each_even_with_no_commit() {
    let repo = Repo::without_commits(Sandbox::new());
    repo.turn(
        "t",
        &[],
        "echo x >small; dd if=/dev/zero of=huge bs=1 count=1 seek=50000000 2>&1
        git init -q clone; git -C clone commit -q --allow-empty -m c; git init -q empty",
    );
    assert_eq!(
        repo.changes("t", &["--scope", "workspace"]),
        [
            "untracked clone submodule",
            "untracked empty left_out",
            "untracked huge left_out",
            "untracked small +1 -0"
        ]
    );
    repo.run(&["diff", "t"]).assert(0, "huge  left out");
    repo.run(&["rewind", "t", "--code"]).assert(0, "D small");
    assert_eq!(repo.sh("ls"), "clone\nempty\nhuge");
    repo.run(&["run", "w", "go", "--worktree"])
        .assert(2, "has none yet");
}

#[test]
fn outside_git_the_task_is_followed_and_the_workspace_says_why_not() {
    let repo = Repo::new();
    repo.sh("rm -rf .git");
    repo.turn(
        "t",
        &[],
        "put a.txt 2 two; mkdir .secrets; echo key >.secrets/key",
    );
    assert_eq!(repo.changes("t", &[]), ["modified a.txt +1 -1"]);
    repo.run(&["diff", "t", "--scope", "workspace"])
        .assert(2, "no git repository");
    repo.run(&["rewind", "t"]).assert(0, "");
    assert_eq!(repo.read("a.txt"), super::TEN_LINES);
}

#[test]
fn a_git_error_is_never_no_changes() {
    let repo = Repo::new();
    repo.turn("t", &[], "put a.txt 2 two");
    repo.sh("echo junk >.git/index");
    assert_eq!(
        repo.run(&["diff", "t", "--json"])
            .assert(1, "git status")
            .stdout,
        ""
    );
}

#[test]
fn only_the_workspaces_own_files_are_listed_and_read() {
    let repo = Repo::new();
    repo.turn(
        "t",
        &[],
        r"echo log >.gitignore; touch log; mkdir -p x/node_modules; touch x/node_modules/y
        rm b.txt; ln -s ../home/.gitconfig out; printf '\0' >bin; yes | head -c 2000000 >long",
    );
    let (task, manager) = (repo.task("t"), &repo.window().manager);
    let listed = manager.files(&task).unwrap().paths;
    assert_eq!(FilePath::list(&listed), ".gitignore, a.txt, bin, long, out");
    let read = |path: &str| manager.read_file(&task, &path.into());
    assert_eq!(read("bin"), Ok(FileContent::Binary));
    assert!(
        matches!(read("long"), Ok(FileContent::Text { text, is_cut: true }) if text.len() == 1 << 20)
    );
    for path in [
        "out",
        "../home/.gitconfig",
        repo.project.join("a.txt").to_str().unwrap(),
        "x",
    ] {
        assert_eq!(
            read(path).unwrap_err().code,
            RefusalCode::InvalidInput,
            "{path}"
        );
    }
}

#[test]
fn comments_outlive_their_window_and_go_as_one_message() {
    let repo = Repo::new();
    repo.turn("t", &[], "put a.txt 2 two");
    let comment = Comment {
        id: CommentId::random(),
        path: "a.txt".into(),
        side: Side::New,
        line: 1,
        quote: vec!["two".into(), "3".into()],
        text: "Use a digit, as in @shot.png".into(),
        author: None,
    };
    let task = repo.task("t");
    repo.window()
        .review(&task, ReviewCommand::SaveComment { comment })
        .unwrap();

    let run = repo.spawn(&["run", "t", "wait"], b"");
    let mut agent = repo.puppet();
    agent.handshake();
    agent.expect_prompt();
    repo.sh("(echo 0; cat a.txt) >b.txt; mv b.txt a.txt");
    let send = ReviewCommand::SendComments {
        how: Submit::Queue,
        shown: Vec::new(),
    };
    repo.window().review(&task, send).unwrap();
    agent.reply("");
    assert!(
        agent
            .expect_prompt()
            .ends_with("a.txt:3-4\n```\ntwo\n3\n```\nUse a digit, as in @shot.png\n")
    );
    agent.reply("");
    Finished::from(run).assert(0, "");
    assert_eq!(repo.task("t").work.comments, []);
}
