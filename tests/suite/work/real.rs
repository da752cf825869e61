//! Real Claude Code and real Codex on one model, in one repository.

use std::process::{Command, Stdio};

use serde_json::Value;

use super::Repo;
use crate::pinned::Pinned;
use crate::scripted_model::{ScriptedModel, Step};
use crate::support::keys::CTRL_X;
use crate::support::{Sandbox, eventually};

const BOTH: [&str; 2] = ["claude", "codex"];

pub(super) struct Pair {
    model: ScriptedModel,
    pub repo: Repo,
}

impl Pair {
    fn new() -> Self {
        Self::of(&[Pinned::Claude, Pinned::Codex])
    }

    pub fn of(agents: &[Pinned]) -> Self {
        let (model, mut sandbox) = (ScriptedModel::start(), Sandbox::new());
        let each = agents
            .iter()
            .map(|agent| agent.environment(&sandbox.home, &model.url()));
        let (paths, mut environment): (Vec<_>, Vec<_>) =
            each.flatten().partition(|(name, _)| name == "PATH");
        let paths: Vec<_> = paths.into_iter().map(|(_, path)| path).collect();
        environment.push(("PATH".into(), paths.join(":")));
        sandbox.environment = environment;
        sandbox.write(&sandbox.config_file(), "");
        model.scene(
            "write",
            [
                Step::say("").shell("echo made > made.txt"),
                Step::say("Wrote it."),
            ],
        );
        Self {
            model,
            repo: Repo::around(sandbox),
        }
    }

    #[track_caller]
    pub fn run(&self, args: &[&str]) -> String {
        self.repo.run(args).assert(0, "").stdout.clone()
    }

    /// An agent by itself, as its user would run it.
    fn directly(&self, args: &[&str]) {
        let mut command = Command::new(args[0]);
        command
            .args(&args[1..])
            .env_clear()
            .envs(self.repo.environment.clone());
        let output = command
            .current_dir(&self.repo.project)
            .stdin(Stdio::null())
            .output()
            .unwrap();
        assert!(output.status.success(), "{output:?}");
    }

    pub fn model_saw(&self, text: &str) -> bool {
        self.model
            .requests()
            .last()
            .unwrap()
            .to_string()
            .contains(text)
    }
}

#[test]
#[ignore = "needs the pinned agents: run tests/agents/run"]
fn each_goes_back_in_its_own_conversation_for_a_rewind_and_a_fork() {
    let pair = Pair::new();
    for agent in BOTH {
        pair.run(&["run", agent, "apple", "--agent", agent]);
        pair.run(&["run", agent, "banana"]);
        let twin = pair.run(&["fork", agent, "--worktree"]);
        pair.run(&["rewind", agent]);
        pair.run(&["run", agent, "cherry"]);
        assert_eq!(
            ["echo: apple", "banana", "task-context"].map(|it| pair.model_saw(it)),
            [true, false, false],
            "{agent}"
        );
        pair.run(&["run", twin.trim(), "damson"]);
        assert_eq!(
            ["echo: banana", "cherry", "task-context"].map(|it| pair.model_saw(it)),
            [true, false, false],
            "{agent}"
        );
        pair.run(&["rewind", agent, "3"]);
        pair.run(&["run", agent, "elder"]);
        assert_eq!(
            ["echo: apple", "cherry"].map(|it| pair.model_saw(it)),
            [true, false],
            "{agent}"
        );
    }
}

#[test]
#[ignore = "needs the pinned agents: run tests/agents/run"]
fn they_race_under_a_check_and_each_reviews_the_other() {
    let pair = Pair::new();
    let finding = r#"[{"path": "made.txt", "line": 1, "comment": "Say by whom."}]"#;
    pair.model.scene(
        "Review these changes",
        [Step::say("").shell("touch meddled"), Step::say(finding)],
    );
    pair.repo.write(
        &pair.repo.project.join(".agent-tui.toml"),
        "check = 'test -e made.txt'",
    );
    pair.run(&["trust"]);
    let race = pair.run(&[
        "race",
        "r",
        "play write",
        "--agent=claude",
        "--agent=codex",
        "--yolo",
        "--json",
    ]);
    for racer in serde_json::from_str::<Vec<Value>>(&race).unwrap() {
        assert_eq!(
            (&racer["check"], &racer["additions"]),
            (&"passed".into(), &1.into()),
            "{racer}"
        );
    }
    for (task, reviewer) in [("r-claude", "codex"), ("r-codex", "claude")] {
        let said = pair.run(&["review", task]);
        assert!(
            said.starts_with("made.txt:1: Say by whom.") && pair.model_saw("+made"),
            "{said}"
        );
        assert_eq!(
            pair.repo.changes(task, &["--scope", "workspace"]),
            ["untracked made.txt +1 -0"]
        );
        let mut tui = pair.repo.tui(&["resume", task]);
        tui.wait_for(&format!("{reviewer} reviewed"))
            .press(CTRL_X)
            .press("d")
            .wait_for("Say by whom.");
        tui.press("C");
        eventually("the author to hear of it", || {
            pair.repo.task(task).work.comments.is_empty().then_some(())
        });
        pair.run(&["wait", task]);
        assert!(pair.model_saw("Say by whom."));
    }
    pair.run(&["land", "r-codex"]);
    assert_eq!(
        (pair.repo.read("made.txt").as_str(), pair.repo.tasks().len()),
        ("made\n", 1)
    );
}

#[test]
#[ignore = "needs the pinned agents: run tests/agents/run"]
fn a_task_goes_from_one_to_the_other_and_back_and_an_aside_cannot_write() {
    let pair = Pair::new();
    pair.run(&[
        "run",
        "t",
        "the word is plum",
        "--agent",
        "claude",
        "--yolo",
    ]);
    for agent in ["codex", "claude"] {
        assert!(
            pair.run(&["handoff", "t", agent, "--agent", agent])
                .contains(agent)
        );
        assert!(pair.model_saw("1. the word is plum"));
        pair.run(&["btw", "t", "play write"]);
        assert!(
            pair.model_saw("plum") && !pair.repo.project.join("made.txt").exists(),
            "{agent}"
        );
    }
    let kept: Vec<Value> = serde_json::from_str(&pair.run(&["import", "--json"])).unwrap();
    assert!(kept.iter().all(|it| it["task"] == "t"), "{kept:?}");
}

#[test]
#[ignore = "needs the pinned agents: run tests/agents/run"]
fn their_own_conversations_are_imported_and_continued() {
    let pair = Pair::new();
    pair.directly(&["claude", "-p", "claude plum"]);
    pair.directly(&["codex", "exec", "codex plum"]);
    // Codex gives its times in whole seconds, so either may seem the later.
    let imported = pair.run(&["import", "--all"]);
    let mut names = Vec::from_iter(imported.lines());
    names.sort_unstable();
    assert_eq!(names, ["claude-plum", "codex-plum"]);
    for agent in BOTH {
        let name = format!("{agent}-plum");
        assert!(
            pair.run(&["log", &name])
                .starts_with(&format!("> {agent} plum\n\necho: {agent} plum"))
        );
        pair.run(&["run", &name, "more"]);
        assert!(pair.model_saw(&format!("echo: {agent} plum")));
    }
}

#[test]
#[ignore = "needs the pinned agents: run tests/agents/run"]
fn an_acp_agents_own_conversation_is_imported_and_continued() {
    let pair = Pair::of(&[Pinned::OpenCode]);
    pair.directly(&["opencode", "run", "plum"]);
    let name = pair.run(&["import", "--all", "--agent", "opencode"]);
    assert!(
        pair.run(&["log", name.trim()])
            .starts_with("> plum\n\necho: plum")
    );
    pair.run(&["run", name.trim(), "more"]);
    assert!(pair.model_saw("echo: plum"));
}

#[test]
#[ignore = "needs the pinned agents: run tests/agents/run"]
fn each_is_sent_the_failures_until_the_check_is_green() {
    let pair = Pair::new();
    let check = "check = 'test $(cat tries | wc -l) = 2'";
    pair.repo
        .write(&pair.repo.project.join(".agent-tui.toml"), check);
    pair.run(&["trust"]);
    pair.model.scene(
        "check failed",
        [
            Step::say("").shell("echo once >> tries"),
            Step::say("Tried."),
        ],
    );
    for agent in BOTH {
        pair.run(&[
            "run",
            agent,
            "play write",
            "--agent",
            agent,
            "--yolo",
            "--worktree",
        ]);
        pair.repo
            .run(&["check", agent, "--until-green"])
            .assert(0, "The check passes.");
        assert_eq!(pair.repo.task(agent).turns, 3);
    }
}

#[test]
#[ignore = "needs the pinned agents: run tests/agents/run"]
fn a_hand_off_that_fails_midway_leaves_each_with_its_conversation() {
    let pair = Pair::new();
    pair.model.scene(
        "falter",
        [Step::say("Begun.").shell("touch half"), Step::error(400)],
    );
    for (old, new) in [("claude", "codex"), ("codex", "claude")] {
        pair.run(&["run", old, "plum", "--agent", old, "--yolo"]);
        let conversation = || pair.repo.task(old).checkpoint.unwrap().conversation;
        let before = conversation();
        pair.repo
            .run(&["handoff", old, "play falter", "--agent", new])
            .assert(1, &format!("still on {old}"));
        assert_eq!(pair.run(&["run", old, "more"]), "echo: more\n");
        assert!(pair.model_saw("Agent: Begun.") && conversation() == before);
    }
}

#[test]
#[ignore = "needs the pinned agents: run tests/agents/run"]
fn each_is_told_of_a_service_and_finds_it_from_its_shell() {
    let pair = Pair::new();
    super::services::declare(&pair.repo, "[services.web]\nSERVE\nhealth.http = '/'");
    let visit =
        r#"bash -c 'exec 3<>/dev/tcp/127.0.0.1/$SERVICE_WEB_PORT; echo >&3; head -1 <&3' >seen"#;
    pair.model
        .scene("visit", [Step::say("").shell(visit), Step::say("Seen.")]);
    for agent in BOTH {
        pair.run(&[
            "run",
            agent,
            "play visit",
            "--agent",
            agent,
            "--yolo",
            "--worktree",
        ]);
        let url = pair.repo.task(agent).services.remove(0).url.unwrap();
        assert!(pair.model_saw(&format!("- web: {url}")), "{agent}");
        assert_eq!(
            pair.repo.sh_in(&pair.repo.dir_of(agent), "cat seen"),
            "HTTP/1.0 200 OK"
        );
    }
}
