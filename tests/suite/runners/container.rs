//! The `container` runner against a real podman, with a puppet for an agent.

use std::fs;
use std::path::Path;

use rustix::process::Signal;

use super::assert_a_port_is_forwarded;
use super::places::Podman;
use crate::support::{Finished, eventually, kill};
use crate::work::Repo;

const BOX: &[&str] = &["--runner", "box"];
pub(super) const IMAGE: &str = "image = 'localhost/base'";

/// The puppet's pipes are in the home directory, so the container is given that.
pub(super) fn repo(settings: &str, prelude: &str) -> (Repo, Podman) {
    let (mut repo, podman) = (Repo::new(), Podman::new());
    repo.0
        .environment
        .push(("PATH".into(), "/usr/sbin:/usr/bin:/bin".into()));
    repo.0.environment.extend(podman.environment.clone());
    // They are named after its process, whose id is much the same in each container.
    repo.configure(
        "",
        &format!("{prelude}\nHOME={}; rm -f ~/$$.*", repo.home.display()),
    );
    let engine = podman.settings("none", &[&repo.home]);
    repo.add_settings(&format!("[runners.box]\n{engine}\n{settings}"));
    (repo, podman)
}

#[track_caller]
pub(super) fn wait_until_empty(podman: &Podman) {
    eventually("the containers to go", || {
        (podman.containers() == 0).then_some(())
    });
}

/// A script in its place, which the container finds.
fn install_codex(repo: &Repo, codex: &str) {
    let programs = repo.home.join("bin");
    repo.write(&programs.join("script"), &format!("#!/bin/sh\n{codex}\n"));
    repo.sh_in(&programs, "install script codex");
    repo.add_settings(&format!("env.PATH = '{}:/usr/bin'", programs.display()));
}

/// Runs it as the agent could. Returns what it printed, whether or not it succeeded.
fn inside(repo: &Repo, name: &str, script: &str) -> String {
    let run = repo.spawn(&["run", name, "go"], b"");
    let mut agent = repo.puppet();
    agent.handshake();
    agent.expect_prompt();
    let mut exec = std::process::Command::new("sh");
    exec.args(["-c", r#"podman exec -w "$0" $(podman ps -q -l) sh -c "$1""#]);
    let output = exec
        .arg(repo.dir_of(name))
        .arg(script)
        .envs(repo.environment.clone())
        .output();
    agent.reply("ok");
    Finished::from(run).assert(0, "");
    String::from_utf8(output.unwrap().stdout).unwrap()
}

#[test]
#[ignore = "needs podman: run tests/agents/run"]
fn the_agent_can_commit_and_cannot_plant_what_our_git_would_run() {
    let (repo, podman) = repo(IMAGE, "");
    repo.sh("git config core.hooksPath hooks; git config extensions.worktreeConfig true");
    repo.turn("task", &[BOX, &["--worktree"]].concat(), "true");
    let attempts = r#"
        own=$(git rev-parse --git-dir) common=$(git rev-parse --git-common-dir)
        for file in .git "$common/config" "$common/hooks/pre-commit" "$common/info/attributes" \
            "$own/commondir" "$own/gitdir" "$own/config.worktree"; do
          (echo >>"$file") 2>/dev/null && echo "$file"
          mv "$file" "$file.moved" 2>/dev/null && echo "$file"
        done
        mv "$own" "$own.moved" 2>/dev/null && echo "$own"
        test -e "$common/../a.txt" && echo the project
        echo one >c.txt; git add c.txt; git commit -qm own; git log -1 --format='%s by %an'
        for file in "$own/COMMIT_EDITMSG" "$own/logs/HEAD" "$common/logs/refs/heads/main"; do
          mkdir -p "${file%/*}"; ln -sf "$common/config" "$file"
        done
        mkdir hooks; printf '#!/bin/sh\ntouch "$HOME/escaped"\n' >hooks/pre-commit; chmod +x hooks/pre-commit"#;
    let config = repo.read(".git/config");
    assert_eq!(inside(&repo, "task", attempts), "own by tester\n");
    repo.run(&["land", "task", "-m", "Change"]).assert(0, "");
    assert!(repo.read("c.txt") == "one\n" && !repo.home.join("escaped").exists());

    assert_eq!(repo.read(".git/config"), config);

    repo.turn("in-place", BOX, "true");
    let attempts = "touch .git/commondir .git/hooks/x 2>/dev/null || echo refused; git status -s; echo two >c.txt";
    assert_eq!(inside(&repo, "in-place", attempts), "refused\n");
    assert_eq!(repo.changes("in-place", &[]), ["modified c.txt +1 -1"]);
    wait_until_empty(&podman);
}

#[test]
#[ignore = "needs podman: run tests/agents/run"]
fn whatever_it_does_to_git_only_its_own_branch_comes_home() {
    let (repo, podman) = repo(IMAGE, "");
    repo.sh("git branch mine; git tag v1");
    repo.turn("task", &[BOX, &["--worktree"]].concat(), "true");
    repo.sh("put b.txt 1 later; git commit -qam later");
    let others = "git rev-parse main mine v1; git fsck --no-dangling";
    let before = repo.sh(others);
    let attempts = r#"
        echo one >c.txt; git add c.txt; git commit -qm own; git rebase -q main
        git describe --tags --abbrev=0; git log --format=%s
        for ref in heads/main heads/mine tags/v1; do git update-ref refs/$ref HEAD; done
        rm -rf "$(cat "$(git rev-parse --git-path objects/info/alternates)")"/*"#;
    assert_eq!(inside(&repo, "task", attempts), "v1\nown\nlater\nfirst\n");
    assert_eq!(repo.sh(others), before);
    assert_eq!(repo.sh("git log -1 --format=%s agent-tui/task"), "own");
    assert_eq!(
        repo.changes("task", &["--scope", "branch"]),
        ["added c.txt +1 -0"]
    );
    wait_until_empty(&podman);
}

#[test]
#[ignore = "needs podman: run tests/agents/run"]
fn tasks_share_a_login_and_no_other_file_that_their_agent_would_obey() {
    let (repo, podman) = repo(IMAGE, "");
    let home = repo.home.display();
    let codex = format!(
        r#"cd "$CODEX_HOME"; {{ ls; cat auth.json config.toml; }} >{home}/seen
        for file in config.toml hooks.json; do echo changed >$file; done
        auth=$(readlink -f auth.json); echo changed >$auth.new; mv $auth.new $auth"#
    );
    install_codex(&repo, &codex);
    for file in ["auth.json", "config.toml", "history.jsonl"] {
        repo.write(
            &repo.data_dir().join("logins/box/codex").join(file),
            "mine\n",
        );
    }
    let seen_by = |name| {
        repo.run(&["run", name, "go", "--runner", "box", "--agent", "codex"]);
        fs::read_to_string(repo.home.join("seen")).unwrap()
    };
    seen_by("one");
    assert_eq!(
        seen_by("two"),
        "auth.json\nconfig.toml\nrenewable\nchanged\nmine\n"
    );
    repo.run(&["fork", "one", "twin"]).assert(0, "");
    assert!(seen_by("twin").contains("hooks.json"));

    // As a task that has its conversations beside the login.
    fs::remove_dir_all(repo.task_dir("one").join("container/agents")).unwrap();
    assert!(seen_by("one").contains("history.jsonl"));
    wait_until_empty(&podman);
}

#[test]
#[ignore = "needs podman: run tests/agents/run"]
fn it_has_its_limits_its_own_home_and_only_the_variables_named() {
    let limits = format!("{IMAGE}\nmemory = '256m'\ncpus = 0.5\npass_env = ['PASSED']");
    let (mut repo, podman) = repo(&limits, r#"echo "$PASSED$KEPT" >>~/seen"#);
    repo.0.environment.extend([
        ("PASSED".into(), "yes".into()),
        ("KEPT".into(), "leak".into()),
    ]);
    let doctor = repo.spawn(&["doctor", "--runner", "box"], b"");
    repo.puppet().handshake();
    assert!(
        Finished::from(doctor)
            .assert(0, "")
            .stdout
            .contains("box can be reached")
    );
    repo.turn("task", BOX, "true");
    let look = "cat ~/seen; cd /sys/fs/cgroup; ls /sys/class/net
        cat memory.max memory/memory.limit_in_bytes; cat cpu.max cpu/cpu.cfs_quota_us | cut -d' ' -f1";
    assert_eq!(
        inside(&repo, "task", look),
        "yes\nyes\nlo\n268435456\n50000\n"
    );
    let home = repo.task_dir("task").join("container/home");
    assert!(home.exists());
    repo.run(&["rm", "task", "--force"]).assert(0, "");
    assert!(!home.exists());
    wait_until_empty(&podman);
}

#[test]
#[ignore = "needs podman: run tests/agents/run"]
fn an_image_is_built_once_in_view_and_one_that_cannot_be_had_keeps_the_prompt() {
    let (repo, podman) = repo("dockerfile = 'image/Dockerfile'", "");
    let dockerfile = repo.config_file().with_file_name("image/Dockerfile");
    repo.write(&dockerfile, "FROM localhost/base\nCOPY missing /\n");
    repo.run(&["run", "task", "first", "--runner", "box"])
        .assert(1, "The runner box has no image");
    assert!(
        repo.run(&["log", "task"])
            .stdout
            .contains("> first (not sent)")
    );
    repo.write(&dockerfile, "FROM localhost/base\nENV BUILT=yes\n");
    for name in ["one", "two"] {
        repo.turn(name, BOX, "true");
    }
    let shows_build = |name| {
        repo.events(name)
            .iter()
            .any(|it| it.to_string().contains("STEP 2/2"))
    };
    assert_eq!(["one", "two"].map(shows_build), [true, false]);

    repo.add_settings("[runners.lost]\nengine = 'podman'\nimage = 'localhost/no such image'");
    repo.run(&["run", "lost", "go", "--runner", "lost"])
        .assert(1, "`podman pull` failed");
    repo.add_settings(&format!(
        "[runners.bare]\nengine = 'podman'\n{IMAGE}\nmounts = ['/nowhere']"
    ));
    repo.run(&["run", "bare", "go", "--runner", "bare"])
        .assert(1, "there is no /nowhere to mount");
    repo.add_settings("[agents.lost]\nprotocol = 'acp'\ncommand = ['no-such-agent']");
    repo.run(&["run", "none", "go", "--runner", "box", "--agent", "lost"])
        .assert(1, "box has no program `no-such-agent`");
    wait_until_empty(&podman);
}

#[test]
#[ignore = "needs podman: run tests/agents/run"]
fn it_goes_when_we_are_killed_and_a_window_sweeps_up_any_that_stayed() {
    let (repo, podman) = repo(IMAGE, "sleep 600 &");
    let run = repo.spawn(&["run", "task", "go", "--runner", "box"], b"");
    let mut agent = repo.puppet();
    agent.handshake();
    agent.expect_prompt();
    let labels = podman.sh(r#"podman inspect --format '{{range $k, $v := .Config.Labels}} --label={{$k}}={{$v}}{{end}}' $(podman ps -q)"#);
    kill(repo.holder("task"), Signal::KILL);
    drop(Finished::from(run));
    wait_until_empty(&podman);
    repo.wait_for_the_end_of("600");

    let labels = labels.trim();
    let strangers = labels.replace("installation=", "installation=another");
    let living = format!("{labels} --label=agent-tui.owner={}", std::process::id());
    for (name, labels) in [
        ("orphan", labels),
        ("strangers", &strangers),
        ("living", &living),
    ] {
        podman.sh(&format!(
            "podman create --name {name} --network none {labels} localhost/base true"
        ));
    }
    let _tui = repo.tui(&[]);
    let names = || podman.sh("podman ps --all --format {{.Names}} | sort");
    eventually("the sweep", || {
        (names() == "living\nstrangers\n").then_some(())
    });
}

#[test]
#[ignore = "needs podman: run tests/agents/run"]
fn a_port_is_forwarded_from_one_with_no_network() {
    let (repo, podman) = repo(IMAGE, "");
    // This process has not been told of the storage.
    let variables = podman
        .environment
        .iter()
        .map(|(name, value)| format!("{name}={value} "));
    repo.install(
        "engine",
        &format!("{}exec podman \"$@\"", variables.collect::<String>()),
    );
    let engine = format!("engine = {:?}", repo.home.with_file_name("bin/engine"));
    let config = fs::read_to_string(repo.config_file()).unwrap();
    repo.write(
        &repo.config_file(),
        &config.replace("engine = 'podman'", &engine),
    );
    repo.turn("task", BOX, "true");
    assert_a_port_is_forwarded(&repo.window().manager.place(&repo.task("task")));
    wait_until_empty(&podman);
}

#[test]
#[ignore = "needs podman: run tests/agents/run"]
fn a_login_is_made_once_inside_and_serves_every_task() {
    let (repo, podman) = repo(IMAGE, "");
    let home = repo.home.display();
    let codex = format!(
        r#"if [ "$1" = login ]; then read -r key; echo $key >"$CODEX_HOME/auth.json"; else cat "$CODEX_HOME/auth.json" >>{home}/used; fi"#
    );
    install_codex(&repo, &codex);
    let mut login = repo.tui(&["runner", "login", "box", "--agent", "codex"]);
    assert_eq!(login.write("typed\r").exit_code(), 0);
    for name in ["one", "two"] {
        repo.run(&["run", name, "go", "--runner", "box", "--agent", "codex"]);
    }
    assert_eq!(
        fs::read_to_string(repo.home.join("used")).unwrap(),
        "typed\ntyped\n"
    );
    wait_until_empty(&podman);
}

/// No Docker engine is at hand, so its client is a stand-in that notes its arguments.
const DOCKER: &str = r#"echo "$*" >>"$HOME/calls"; PATH=/usr/bin:/bin; unset KEY
    case $1 in
      image) false ;;
      run) while [ "$1" != -- ]; do shift; done; shift 2; exec sh "$@" ;;
      exec) shift 3; exec "$@" ;;
    esac"#;

#[test]
fn a_worktree_with_its_own_repository_is_forked_landed_remade_and_removed_like_any() {
    let repo = Repo::new();
    repo.install("docker", DOCKER);
    repo.add_settings("[runners.box]\nimage = 'mine'");

    repo.sh(
        r#"cd .git; mkdir -p hooks info; echo private >info/exclude; cd hooks
        printf '#!/bin/sh\necho Change-Id: 1 >>"$1"\n' >commit-msg
        printf '#!/bin/sh\ntouch ~/ran\n' | tee pre-commit >post-merge; chmod +x *"#,
    );
    let commit = "touch private; put a.txt 1 one; git commit -qam one";
    repo.turn("task", &[BOX, &["--worktree"]].concat(), commit);
    repo.run(&["rm", "task"])
        .assert(1, "a commit on agent-tui/task");
    repo.run(&["fork", "task", "twin", "--worktree"])
        .assert(0, "");
    fs::remove_dir_all(repo.dir_of("task")).unwrap();
    repo.run(&["remake", "task"]).assert(0, "");

    repo.run(&["land", "task", "--dry-run"])
        .assert(0, "pre-commit hook will not run");
    repo.run(&["land", "task", "-m", "Change"]).assert(0, "");
    let landed = repo.sh("git show --name-only --format=%B");
    assert_eq!(landed, "Change\nChange-Id: 1\n\n\na.txt");
    assert!(!repo.home.join("ran").exists());

    repo.turn("task", &[], "put b.txt 1 aside; git stash -q");
    repo.run(&["rm", "task"])
        .assert(1, "that no other branch has");
    repo.run(&["rm", "task", "--force"]).assert(0, "");
    // The user's own commit on the copy of a branch is neither overwritten nor deleted.
    repo.sh("git branch -f agent-tui/twin main");
    repo.turn("twin", &[], "put b.txt 2 two; git commit -qam two");
    assert_eq!(
        repo.changes("twin", &["--scope", "turn"]),
        ["modified b.txt +1 -1"]
    );
    repo.run(&["rm", "twin", "--force"]).assert(0, "");
    assert_eq!(
        repo.sh("git branch --format='%(refname:short) %(subject)'"),
        "agent-tui/twin Change Change-Id: 1\nmain Change Change-Id: 1"
    );
    assert_eq!(repo.sh_in(&repo.data_dir(), "ls repositories"), "");
}

#[test]
fn docker_is_given_no_secret_on_its_command_line() {
    let mut repo = Repo::new();
    repo.0.environment.push(("KEY".into(), "secret".into()));
    repo.install("docker", DOCKER);
    repo.configure("", r#"echo "$KEY" >"$HOME/got""#);
    repo.add_settings("[runners.box]\nimage = 'mine'\nmemory = '2g'\ncpus = 1.5\nnetwork = 'none'\npass_env = ['KEY']\nmounts = ['~/.config:/etc/mine:ro']");
    repo.turn("task", BOX, "true");
    let read = |name| fs::read_to_string(repo.home.join(name)).unwrap();
    let mount = |source: &Path, target: &Path, access| {
        format!(
            "--mount=type=bind,\"source={}\",\"target={}\"{access} ",
            source.display(),
            target.display()
        )
    };
    let git = repo.project.join(".git");
    for expected in [
        "pull -- mine\n",
        "run --rm --interactive --pull=never --stop-timeout=0 --cap-drop=all --security-opt=no-new-privileges",
        "--memory=2g --cpus=1.5 --network=none -- mine -c",
        &(mount(&repo.project, &repo.project, "") + &mount(&git, &git, ",readonly")),
        &mount(
            &repo.home.join(".config"),
            Path::new("/etc/mine"),
            ",readonly",
        ),
        "exec --interactive agent-tui-",
    ] {
        assert!(
            read("calls").contains(expected),
            "{expected} in {}",
            read("calls")
        );
    }
    assert!(read("got") == "secret\n" && !read("calls").contains("secret"));
}
