use super::Repo;

fn configure(repo: &Repo, worktree: &str) {
    repo.configure(&format!("[worktree]\n{worktree}"), "");
}

#[test]
fn a_worktree_is_filled_and_set_up_before_the_agent_and_none_of_that_lands() {
    let repo = Repo::new();
    repo.sh(
        "echo key >.env; mkdir ../template; echo seed >../template/seed; echo no >../template/a.txt
        git branch agent-tui/my-task; git branch old; touch c.txt; git add c.txt; git commit -qm c",
    );
    configure(
        &repo,
        "template = '../template'\ncopy = ['.env*']\nsetup = 'echo installing; cat .env >made'",
    );
    repo.turn(
        "my task",
        &["--worktree", "--base", "old"],
        "cat made seed >result",
    );

    let dir = repo.dir_of("my task");
    assert_eq!(
        repo.sh_in(&dir, "git branch --show-current; cat result; head -1 a.txt"),
        "agent-tui/my-task-2\nkey\nseed\n1"
    );
    assert_eq!(repo.changes("my task", &[]), ["added result +2 -0"]);
    let log = repo.run(&["log", "my task"]).stdout;
    assert!(
        log.contains("    installing") && log.contains("are not in this worktree"),
        "{log}"
    );
    repo.run(&["land", "my task"]).assert(0, "");
    assert_eq!(
        repo.sh("git ls-tree --name-only old"),
        "a.txt\nb.txt\nresult"
    );
}

#[test]
fn a_failed_set_up_leaves_nothing_but_the_prompt() {
    let repo = Repo::new();
    configure(&repo, "setup = 'echo no such package; exit 3'");
    repo.run(&["run", "t", "my words", "--worktree"])
        .assert(1, "no such package");
    repo.run(&["run", "t", "go", "--worktree", "--base", "nowhere"])
        .assert(2, "`nowhere`");
    assert!(repo.tasks().is_empty());
    assert_eq!(
        repo.sh("git branch; git worktree list | grep -c ."),
        "* main\n1"
    );
    assert_eq!(
        repo.sh_in(&repo.data_dir(), "cat drafts/*; ls worktrees/shop"),
        "my words"
    );
}

#[test]
fn a_projects_set_up_waits_for_trust_which_its_worktrees_share() {
    let repo = Repo::new();
    repo.sh(r#"printf '[worktree]\nsetup = ": >ran"\n' >.agent-tui.toml"#);
    repo.turn("before", &["--worktree"], "test ! -e ran");
    repo.run(&["trust"]).assert(0, "");
    repo.turn("after", &["--worktree"], "test -e ran");
}

#[test]
fn work_that_is_nowhere_else_is_deleted_only_by_force() {
    let repo = Repo::new();
    repo.turn(
        "t",
        &["--worktree"],
        "put a.txt 1 one; git commit -qam one; touch loose",
    );
    let dir = repo.dir_of("t");
    repo.run(&["archive", "t"]).assert(0, "");
    repo.run(&["rm", "t"]).assert(
        1,
        "uncommitted changes to loose, and a commit on agent-tui/t",
    );
    repo.run(&["project", "clear", "shop", "--force"]);
    assert!(dir.join("loose").exists());

    repo.run(&["fork", "t", "twin"]).assert(0, "");
    repo.run(&["rm", "t"]).assert(0, "");
    assert!(dir.join("loose").exists());
    repo.run(&["rm", "twin", "--force"]).assert(0, "");
    assert!(!dir.exists());
    assert_eq!(repo.sh("git branch"), "* main");
}

#[test]
fn a_worktree_deleted_by_hand_comes_back_with_its_work() {
    let repo = Repo::new();
    repo.turn("t", &["--worktree"], "touch loose");
    std::fs::remove_dir_all(repo.dir_of("t")).unwrap();
    repo.run(&["run", "t", "more"])
        .assert(2, "is gone. Make it again");
    repo.run(&["remake", "t"]).assert(0, "");
    repo.turn("t", &[], "test -e loose");
    repo.run(&["remake", "t"])
        .assert(2, "no worktree that is gone");
}

#[test]
fn a_directory_of_the_users_is_worked_in_under_the_projects_rules_and_never_removed() {
    let stage = crate::builtin::stage();
    let dir = stage.sandbox.home.join("own");
    stage.sandbox.write(&dir.join("kept"), "");
    stage.put(
        ".agent-tui.toml",
        "[permissions]\ndeny = ['shell(touch b)']",
    );
    let step = crate::scripted_model::Step::say("")
        .shell("echo a > a")
        .shell("touch b");
    stage
        .run(&["--yolo", "--dir", "../home/own"], [step])
        .assert(0, "");
    stage.assert_results(&["no output", "forbids"]);
    assert!(
        stage
            .sandbox
            .run(&["diff", "task"])
            .stdout
            .contains("+++ b/a")
    );

    stage
        .say("hi", &["--dir", "."])
        .assert(2, "Leave out --dir");
    stage
        .sandbox
        .run(&["run", "other", "hi", "--dir", "gone"])
        .assert(2, "Cannot work in gone");
    stage.sandbox.run(&["rm", "task", "--force"]).assert(0, "");
    assert!(dir.join("kept").exists() && dir.join("a").exists() && stage.file("a").is_none());
}
