//! Check, race, hand-off, second opinion, side question and import.

use agent_tui::model::Verdict;
use serde_json::{Value, json};

use super::Repo;
use crate::support::keys::*;
use crate::support::{Finished, Puppet, eventually, is_running};

/// With `other`, a second puppet.
fn two_agents() -> Repo {
    let repo = Repo::new();
    let config = std::fs::read_to_string(repo.config_file()).unwrap();
    let entry = config.split_once("[agents.puppet]").unwrap().1;
    repo.write(
        &repo.config_file(),
        &format!("{config}\n[agents.other]{entry}"),
    );
    repo
}

fn with_check(repo: &Repo, settings: &str) {
    repo.write(&repo.project.join(".agent-tui.toml"), settings);
    repo.run(&["trust"]).assert(0, "");
}

fn prompted(repo: &Repo) -> (Puppet, String) {
    let mut agent = repo.puppet();
    agent.handshake();
    let prompt = agent.expect_prompt();
    (agent, prompt)
}

fn verdict(repo: &Repo) -> Option<&'static str> {
    repo.task("t")
        .work
        .current_check()
        .map(|check| check.verdict.name())
}

#[test]
fn a_check_speaks_only_once_trusted_and_only_for_the_files_that_it_saw() {
    let repo = Repo::new();
    repo.write(
        &repo.project.join(".agent-tui.toml"),
        "check = 'echo x >>../runs; test -e good'",
    );
    repo.turn("t", &[], "touch bad");
    assert_eq!(verdict(&repo), None);
    repo.run(&["check", "t"])
        .assert(2, "waits for `agent-tui trust`");
    repo.run(&["land", "t", "--dry-run"]).assert(0, "check");
    repo.run(&["trust"]).assert(0, "");
    repo.turn("t", &[], "touch worse");
    assert_eq!(verdict(&repo), Some("failed"));
    repo.run(&["land", "t", "--dry-run"])
        .assert(0, "The check failed.");

    repo.turn("t", &[], "touch good");
    repo.turn("t", &[], "true");
    assert_eq!(
        (verdict(&repo), repo.sh("cat ../runs").as_str()),
        (Some("passed"), "x\nx")
    );
    repo.sh("touch mine");
    repo.run(&["land", "t", "--dry-run"]).assert(0, "stale");
    repo.run(&["rewind", "t", "3", "--code"]).assert(0, "");
    assert_eq!(verdict(&repo), None);
}

#[test]
fn an_edit_that_is_made_during_a_check_never_passes_unseen() {
    let repo = Repo::new();
    with_check(&repo, "check = 'test ! -e bad && touch bad'");
    repo.turn("t", &[], "touch new");
    assert_eq!(verdict(&repo), Some("failed"));

    with_check(&repo, "check = 'echo formatted >new'");
    repo.run(&["check", "t"]).assert(0, "");
    with_check(&repo, "check = 'echo more >>new'");
    let unsettled = repo.run(&["check", "t", "--until-green"]);
    assert!(unsettled.assert(1, "").stdout.contains("both runs"));
    assert_eq!(
        (verdict(&repo), &*repo.read("new")),
        (None, "formatted\nmore\nmore\n")
    );
}

#[test]
fn the_users_own_edit_blanks_the_mark_in_ls_and_in_an_idle_window() {
    let repo = Repo::new();
    with_check(&repo, "check = 'true'");
    repo.turn(
        "t",
        &[],
        "echo '*.log' >.gitignore; mkdir -p src/deep; touch src/deep/a",
    );
    repo.sh("touch dev.log; mkdir -p still/empty");
    assert!(repo.run(&["ls"]).stdout.contains("done, check ✓"));
    repo.sh("echo mine >src/deep/a");
    assert_eq!(repo.tasks()[0]["check"], Value::Null);

    let mut tui = repo.tui(&["resume", "t"]);
    tui.wait_for("did it").wait_for_no("check ✓");
    for edit in [
        "echo again >src/deep/a",
        "mkdir new; touch new/b",
        "touch still/empty/c",
        "rm a.txt",
    ] {
        tui.press(CTRL_X).press("c").wait_for("check ✓");
        repo.sh(edit);
        tui.wait_for_no("check ✓");
    }
}

#[test]
fn until_green_stops_when_it_is_and_says_when_it_gives_up() {
    let repo = Repo::new();
    with_check(&repo, "check = 'echo not good; test -e good'");
    repo.turn("t", &[], "touch bad");
    for (last_try, exit, ending) in [
        ("touch again", 1, "still fails after 2 tries"),
        ("touch good", 0, "passes"),
    ] {
        let run = repo.spawn(&["check", "t", "--until-green", "2"], b"");
        let (mut agent, prompt) = prompted(&repo);
        assert!(
            prompt.contains("exit status: 1") && prompt.contains("```\nnot good\n```"),
            "{prompt}"
        );
        agent.reply("changed nothing");
        agent.expect_prompt();
        repo.sh(last_try);
        agent.reply("");
        Finished::from(run).assert(exit, ending);
        assert_eq!(agent.leftovers(), [] as [Value; 0]);
    }
}

#[test]
fn a_check_that_hangs_is_ended_with_its_children() {
    let repo = Repo::new();
    with_check(
        &repo,
        "check = 'sleep 999 & echo $! >../pid; wait'\ncheck_seconds = 2",
    );
    repo.turn("t", &[], "touch new");
    let check = repo.task("t").work.check.unwrap();
    assert!(matches!(check.verdict, Verdict::Failed { how, .. } if how.contains("limit of 2 s")));
    let pid = repo.sh("cat ../pid");
    eventually("its child to end", || (!is_running(&pid)).then_some(()));
}

#[test]
fn a_race_goes_on_without_its_dropouts_and_landing_one_archives_the_rest() {
    let repo = two_agents();
    let args = [
        "race",
        "r",
        "go",
        "--json",
        "--agent=claude",
        "--agent=puppet",
        "--agent=other",
    ];
    let race = repo.spawn(&args, b"");
    let racers = [prompted(&repo).0, prompted(&repo).0];
    repo.sh_in(&repo.dir_of("r-puppet"), "put a.txt 1 won");
    repo.sh_in(&repo.dir_of("r-other"), "rm b.txt");
    racers.iter().for_each(|racer| racer.reply(""));
    let result: Value =
        serde_json::from_str(&Finished::from(race).assert(0, "claude is out").stdout).unwrap();
    assert_eq!([&result[0]["additions"], &result[1]["deletions"]], [1, 10]);

    repo.run(&["land", "r-puppet"])
        .assert(0, "Archived `r-other`");
    assert!(repo.run(&["race", "r"]).stdout.contains("archived"));
    assert_eq!(repo.changes("r-other", &[]), ["deleted b.txt +0 -10"]);
}

#[test]
fn a_race_is_started_compared_and_won_in_the_window() {
    let repo = two_agents();
    let mut tui = repo.tui_sized((80, 24), &[]);
    tui.press(CTRL_X).press("R").wait_for("[ ] other");
    tui.press(ESC)
        .send("/race puppet other")
        .wait_for("race: puppet, other")
        .send("fix it");
    let racers = [prompted(&repo).0, prompted(&repo).0];
    repo.sh_in(&repo.dir_of("fix-puppet"), "put a.txt 1 mine");
    repo.sh_in(&repo.dir_of("fix-other"), "put a.txt 1 theirs");
    tui.wait_for("compares the racers")
        .press(CTRL_X)
        .press("R")
        .wait_for("Race  fix");
    racers.iter().for_each(|racer| racer.reply(""));
    let screen = tui.wait_for("+ mine").wait_for("+ theirs").screen();
    assert!(
        screen
            .lines()
            .any(|row| row.contains("mine") && row.contains("theirs")),
        "{screen}"
    );
    tui.press("L").wait_for("archives the other racers");
    eventually("one to be archived", || {
        tui.press("y");
        (repo.tasks().len() == 1).then_some(())
    });
    assert_ne!(repo.read("a.txt"), super::TEN_LINES);
}

#[test]
fn a_hand_off_briefs_the_new_agent_and_one_that_fails_goes_back() {
    let repo = two_agents();
    repo.turn("t", &[], "touch made");
    repo.run(&["handoff", "t", "--agent", "claude"])
        .assert(1, "not installed");
    let failing = repo.spawn(&["handoff", "t", "go on", "--agent", "other"], b"");
    let agent = repo.puppet();
    agent.handshake();
    let id = &agent.expect("session/prompt")["id"];
    agent.say("Halfway");
    agent.send(json!({"id": id, "error": {"code": 429, "message": "Too many requests"}}));
    Finished::from(failing).assert(1, "is still on puppet");
    assert!(repo.turn("t", &[], "true").contains("Agent: Halfway"));

    let handing = repo.spawn(&["handoff", "t", "--agent", "other"], b"");
    assert_eq!(repo.puppet().handshake()["method"], "session/new");
    Finished::from(handing).assert(0, "is now on other");
    let prompt = repo.turn("t", &[], "true");
    assert!(
        prompt.contains("1. do touch made") && prompt.contains("1 file, +0 −0\n- made"),
        "{prompt}"
    );
    assert!(
        repo.run(&["log", "t"])
            .stdout
            .contains("[Handed off from puppet to other.]")
    );
}

#[test]
fn a_hand_off_that_goes_back_keeps_the_mode_chosen_meanwhile() {
    let repo = two_agents();
    repo.turn("t", &["--mode", "edits"], "true");
    let failing = repo.spawn(&["handoff", "t", "go on", "--agent", "other"], b"");
    let agent = repo.puppet();
    agent.handshake();
    let id = &agent.expect("session/prompt")["id"];
    repo.run(&["set", "t", "--mode", "safe"]).assert(0, "");
    agent.send(json!({"id": id, "error": {"code": 429, "message": "Too many requests"}}));
    Finished::from(failing).assert(1, "is still on puppet");
    assert!(
        repo.run(&["ls", "--json"])
            .stdout
            .contains(r#""mode":"safe""#)
    );
}

#[test]
fn the_brief_is_edited_in_the_window_before_it_goes() {
    let repo = two_agents();
    repo.turn("t", &[], "true");
    let mut tui = repo.tui(&["resume", "t"]);
    tui.wait_for("did it")
        .send("/handoff other")
        .wait_for("Agent: did it")
        .send(" Mind the gap.");
    let mut agent = repo.puppet();
    agent.handshake();
    tui.wait_for("Handed off from puppet to other").send("next");
    assert!(
        agent
            .expect_prompt()
            .ends_with("Mind the gap.\n</task-context>\n\nnext")
    );
}

#[test]
fn a_reviewer_can_only_read_and_what_fits_no_line_is_text() {
    let repo = two_agents();
    repo.turn("t", &["--yolo"], "put a.txt 2 two");
    let review = |reply: &str| {
        let run = repo.spawn(&["review", "t", "--agent", "other"], b"");
        let (agent, prompt) = prompted(&repo);
        assert!(prompt.contains("-2\n+two"), "{prompt}");
        for (command, answer) in [("cat a.txt", "allow_once"), ("touch b", "reject_once")] {
            agent.ask_to_run(command);
            assert_eq!(agent.expect_answer(command), answer);
        }
        agent.reply(reply);
        Finished::from(run).assert(0, "").stdout.clone()
    };
    let points = json!([{"path": "./a.txt", "line": 2, "comment": "A digit"}, {"path": "../home/.gitconfig", "line": 1, "comment": "Lost"}]);
    assert!(review(&format!("Here:\n{points}")).contains("../home/.gitconfig:1: Lost"));
    review("{ nonsense");
    let comments = repo.task("t").work.comments;
    assert!(
        matches!(&comments[..], [it] if it.quote == ["two"] && it.author.as_deref() == Some("other"))
    );
    assert!(
        repo.run(&["log", "t"])
            .stdout
            .contains("other reviewed the changes:\n{ nonsense")
    );
}

#[test]
fn a_side_question_neither_stops_the_turn_nor_joins_it() {
    let repo = Repo::new();
    let mut tui = repo.tui(&["new", "t", "--prompt", "paint it red"]);
    let (worker, _) = prompted(&repo);
    tui.send("/btw which colour").wait_for("asking…");
    let (aside, prompt) = prompted(&repo);
    assert!(
        prompt.contains("1. paint it red") && prompt.ends_with("which colour"),
        "{prompt}"
    );
    aside.reply("**Crimson**");
    tui.wait_for("Crimson").press("q");
    worker.reply("painted");
    tui.wait_for("painted").wait_for("enter send").quit();
    assert_eq!(worker.leftovers(), [] as [Value; 0]);
    assert!(!repo.run(&["log", "t", "--json"]).stdout.contains("colour"));
}

#[test]
fn a_damaged_conversation_imports_its_live_branch_once() {
    let repo = Repo::new();
    repo.install("claude", "exit 1");
    let row = |kind, id, parent: Option<&str>, text| {
        json!({"type": kind, "uuid": id, "parentUuid": parent, "cwd": repo.project, "message": {"content": [{"type": "text", "text": text}]}}).to_string()
    };
    let rows = [
        format!("\u{feff}{}", row("user", "1", None, "fix the login")),
        row("assistant", "2", Some("1"), "first answer"),
        row("user", "3", Some("2"), "rewound away"),
        row("user", "4", Some("2"), "second wish"),
        String::new(),
        "{\"type\":\"assistant\",\"uuid\":\"5\",\"par".to_owned(),
        "x".repeat(9 << 20),
        row("assistant", "6", Some("5"), "last answer"),
    ];
    let slug = repo
        .project
        .to_str()
        .unwrap()
        .replace(|c: char| !c.is_ascii_alphanumeric(), "-");
    repo.write(
        &repo
            .home
            .join(".claude/projects")
            .join(slug)
            .join("abc.jsonl"),
        &rows.join("\r\n"),
    );

    let mut tui = repo.tui(&["resume"]);
    tui.wait_for("fix the login")
        .wait_for("import from claude")
        .press(ENTER)
        .wait_for("last answer");
    tui.wait_for("damaged or over 8 MiB: 2.").quit();
    assert_eq!(
        repo.run(&["import", "ab", "--agent", "claude"])
            .assert(0, "already")
            .stdout,
        "fix-login\n"
    );
    let log = repo.run(&["log", "fix-login"]).stdout;
    assert!(
        log.starts_with("> fix the login\n\nfirst answer\n\n> second wish\n\nlast answer\n"),
        "{log}"
    );
    assert_eq!(repo.tasks().len(), 1);
}

#[test]
fn an_acp_agents_list_is_read_to_its_last_page_even_if_that_leads_back() {
    let repo = Repo::new();
    let listing = repo.spawn(&["import", "--agent", "puppet", "--json"], b"");
    let agent = repo.puppet();
    let abilities =
        json!({"protocolVersion": 1, "agentCapabilities": {"sessionCapabilities": {"list": {}}}});
    agent.send(json!({"id": agent.expect("initialize")["id"], "result": abilities}));
    for (cursor, session, next) in [
        (None, "a", "2"),
        (Some("2"), "b", "3"),
        (Some("3"), "c", "2"),
    ] {
        let request = agent.expect("session/list");
        assert_eq!(request["params"]["cursor"].as_str(), cursor);
        let sessions = [session, "a"].map(|id| json!({"sessionId": id, "cwd": repo.project}));
        agent.send(
            json!({"id": request["id"], "result": {"sessions": sessions, "nextCursor": next}}),
        );
    }
    let listed: Vec<Value> =
        serde_json::from_str(&Finished::from(listing).assert(0, "").stdout).unwrap();
    assert_eq!(
        listed.iter().map(|it| &it["id"]).collect::<Vec<_>>(),
        ["a", "b", "c"]
    );
}
