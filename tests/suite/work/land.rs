use super::Repo;

fn log(repo: &Repo) -> String {
    repo.sh("git log --topo-order --format=%s main")
        .replace('\n', ", ")
}

#[test]
fn two_worktrees_land_beside_the_users_uncommitted_work() {
    let repo = Repo::new();
    repo.sh(r#"printf '#!/bin/sh\necho "Hooked: yes" >>"$1"\n' >.git/hooks/commit-msg; chmod +x .git/hooks/*msg"#);
    repo.turn(
        "one",
        &["--worktree"],
        "put a.txt 1 one; git commit -qam step; touch new",
    );
    repo.turn("two", &["--worktree"], "put a.txt 9 two");
    repo.sh("put b.txt 1 staged; git add b.txt; put b.txt 5 loose; touch mine");
    let status = repo.sh("git status --short; git diff; git diff --cached");

    let landed = repo.run(&["land", "one", "-m", "-One\n\n# kept"]);
    assert!(
        landed
            .assert(0, "A new")
            .stdout
            .starts_with("Landed on main as")
    );
    assert_eq!(
        repo.sh("git log -1 --format=%B"),
        "-One\n\n# kept\nHooked: yes"
    );
    repo.run(&["land", "two"]).assert(0, "");
    assert_eq!(
        repo.sh("grep -c '[a-z]' a.txt; git rev-list --count main"),
        "2\n3"
    );
    assert_eq!(
        repo.sh("git status --short; git diff; git diff --cached"),
        status
    );

    repo.run(&["land", "two"]).assert(1, "no changes left");
    repo.turn("two", &[], "put a.txt 9 again");
    assert_eq!(repo.changes("two", &[]), ["modified a.txt +1 -1"]);
    repo.run(&["land", "two"]).assert(0, "");
    repo.run(&["archive", "two"]).assert(0, "");
    repo.run(&["rm", "two"]).assert(0, "");
    assert_eq!(
        repo.sh("git branch --list '*two'; git worktree list | grep -c ."),
        "2"
    );
}

#[test]
fn merge_and_rebase_keep_the_commits_even_with_the_base_not_checked_out() {
    for (way, history) in [
        ("--merge", "last, last, step, moved, first"),
        ("--rebase", "last, step, moved, first"),
    ] {
        let repo = Repo::new();
        repo.turn(
            "t",
            &["--worktree"],
            "put a.txt 1 one; git commit -qam step; touch new",
        );
        repo.sh("put b.txt 1 moved; git commit -qam moved; git switch -qc elsewhere");
        repo.run(&["land", "t", way, "-m", "last"]).assert(0, "");
        assert_eq!(log(&repo), history);
        assert_eq!(repo.sh("git status --short; ls"), "a.txt\nb.txt");
    }
}

#[test]
fn a_conflict_changes_nothing_and_the_agent_can_resolve_it() {
    let repo = Repo::new();
    repo.turn("t", &["--worktree"], "put a.txt 1 ours");
    repo.sh("put a.txt 1 theirs");
    repo.run(&["land", "t"])
        .assert(1, "you have uncommitted changes to a.txt");
    repo.sh("git commit -qam theirs");
    let before = repo.git_state();
    repo.run(&["land", "t"])
        .assert(1, "conflicts with main in a.txt")
        .assert(1, "git merge main");
    assert_eq!(repo.git_state(), before);

    repo.turn("t", &[], "git commit -qam wip; git merge main || true");
    repo.run(&["land", "t"]).assert(1, "under way");
    repo.turn(
        "t",
        &[],
        "git checkout -q --ours a.txt; put a.txt 1 both; git add a.txt",
    );
    repo.run(&["land", "t", "-m", "both"]).assert(0, "");
    assert_eq!(
        (log(&repo).as_str(), &repo.read("a.txt")[..5]),
        ("both, theirs, first", "both\n")
    );
}

#[test]
fn a_hook_that_refuses_is_heard_and_nothing_lands() {
    let repo = Repo::new();
    repo.turn("t", &["--worktree"], "touch new");
    repo.sh(r"printf '#!/bin/sh\necho lint failed; exit 1\n' >.git/hooks/pre-commit; chmod +x .git/hooks/pre-commit");
    repo.run(&["land", "t"]).assert(1, "lint failed");
    assert_eq!(
        repo.sh_in(
            &repo.dir_of("t"),
            "git status --short; git log --all --format=%s"
        ),
        "?? new\nfirst"
    );
}

#[test]
fn in_a_shared_directory_only_the_tasks_own_lines_are_committed() {
    let repo = Repo::new();
    repo.sh("put a.txt 1 staged; git add a.txt; put b.txt 1 loose; touch mine");
    repo.turn("t", &[], "put a.txt 5 task; touch new");
    repo.sh("put a.txt 9 later");
    let files = repo.sh("cat a.txt b.txt");
    repo.run(&["land", "t"]).assert(0, "M a.txt  +1 −1\nA new");

    let added = |args: &str| repo.sh(&format!("git {args} | grep '^+[a-z]'"));
    assert_eq!(
        [added("show"), added("diff --cached"), added("diff")],
        ["+task", "+staged", "+later\n+loose"]
    );
    assert_eq!(repo.sh("cat a.txt b.txt"), files);
    repo.sh("git fsck --strict");

    repo.turn("t", &[], "put b.txt 1 over");
    repo.run(&["land", "t"])
        .assert(1, "same lines as someone else's");
}

#[test]
fn an_agent_that_commits_as_it_goes_still_lands_the_rest() {
    let repo = Repo::new();
    repo.turn(
        "t",
        &[],
        "put a.txt 1 draft; git commit -qam draft; put a.txt 1 final",
    );
    repo.run(&["land", "t", "-m", "final"]).assert(0, "");
    assert_eq!(
        (log(&repo).as_str(), repo.sh("git status --short").as_str()),
        ("final, draft, first", "")
    );
}

#[test]
fn a_pull_request_is_pushed_and_opened_through_gh() {
    let repo = Repo::new();
    repo.sh("git init -q --bare ../remote; git remote add origin $PWD/../remote");
    repo.turn("t", &["--worktree"], "touch new");
    repo.run(&["land", "t", "--pr"])
        .assert(2, "`gh` is not installed");
    repo.install(
        "gh",
        r#"echo "$@" >"$HOME/gh"; cat >>"$HOME/gh"; echo https://example.com/pull/1"#,
    );
    let opened = repo.run(&["land", "t", "--pr", "-m", "Title\n\nBody"]);
    assert!(
        opened
            .assert(0, "")
            .stdout
            .ends_with("https://example.com/pull/1\n")
    );
    assert_eq!(
        repo.sh("git -C ../remote log --format=%s agent-tui/t; cat ../home/gh"),
        "Title\nfirst\npr create --head=agent-tui/t --base=main --title=Title --body-file=-\nBody"
    );
}

#[test]
fn with_no_name_to_commit_under_it_says_so_and_changes_nothing() {
    let repo = Repo::new();
    repo.turn("task", &["--worktree"], "touch new");
    repo.sh("rm ~/.gitconfig; git config user.useConfigOnly true");
    let before = repo.git_state();
    let refused = repo.run(&["land", "task", "-m", "Add"]);
    assert!(
        !refused
            .assert(1, "no name to commit under")
            .stderr
            .contains("fatal")
    );
    assert_eq!(repo.git_state(), before);
}
