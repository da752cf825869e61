//! Reviewing in the real window.

use super::Repo;
use crate::support::keys::*;
use crate::support::{Pty, eventually};

const SIZE: (u16, u16) = (80, 24);

fn open_diff(repo: &Repo, name: &str) -> Pty {
    let mut tui = repo.tui_sized(SIZE, &["resume", name]);
    tui.wait_for("enter send").press(CTRL_X).press("d");
    tui
}

/// What asks first takes no answer until it can have been read.
fn agree(tui: &mut Pty, verb: &str) {
    tui.wait_for(&format!("y {verb}")).press("y");
}

#[test]
fn a_comment_reaches_the_agent_and_only_its_answer_is_unseen() {
    let repo = Repo::new();
    repo.turn("job", &[], "put a.txt 2 two; put b.txt 9 nine");
    let mut tui = open_diff(&repo, "job");
    tui.wait_for("9 + nine")
        .press("]")
        .press("j")
        .press("c")
        .wait_for("save");
    tui.send("shout it").wait_for("┃ shout it").quit();

    let mut tui = open_diff(&repo, "job");
    tui.wait_for("┃ shout it")
        .press("n")
        .press(" ")
        .wait_for("1/2 seen")
        .press("C");
    let mut agent = repo.puppet();
    agent.handshake();
    assert!(
        agent
            .expect_prompt()
            .ends_with("a.txt:2\n```\ntwo\n```\nshout it\n")
    );
    repo.sh("put a.txt 2 TWO");
    agent.reply("done");
    tui.wait_for("✓ done")
        .press(CTRL_X)
        .press("d")
        .wait_for("2 + TWO");
    tui.press("s")
        .wait_for("[turn 2]")
        .press("s")
        .wait_for("[unseen]")
        .wait_for("2 − two");
    assert!(!tui.screen().contains("b.txt"));
}

#[test]
fn the_diff_follows_the_agent_without_moving_and_a_comment_says_when_it_is_outdated() {
    let repo = Repo::new();
    repo.turn("job", &[], "seq 100 199 >m.txt");
    let mut tui = repo.tui_sized(SIZE, &["resume", "job"]);
    tui.wait_for("enter send").send("more");
    let mut agent = repo.puppet();
    agent.handshake();
    agent.expect_prompt();
    tui.press(CTRL_X)
        .press("d")
        .wait_for("1 + 100")
        .press("/")
        .wait_for("Find");
    tui.send("160")
        .wait_for("61 + 160")
        .press("c")
        .wait_for("save")
        .send("why")
        .wait_for("┃ why");
    let row = |tui: &Pty| {
        tui.screen()
            .lines()
            .position(|row| row.ends_with("+ 159") || row.contains("+ 159 "))
    };
    let before = row(&tui).unwrap();

    repo.sh("put a.txt 1 one; put m.txt 61 gone; seq 20 | cat - m.txt >n; mv n m.txt");
    agent.update(serde_json::json!({"sessionUpdate": "tool_call", "toolCallId": "1", "title": "edit", "status": "completed"}));
    assert_eq!(
        row(tui.wait_for("80 + 159").wait_for_no("┃ why")),
        Some(before)
    );
    tui.press("g").wait_for("outdated was on line 61: 160");
}

#[test]
fn an_undo_asks_is_refused_once_the_file_has_changed_and_can_be_taken_back() {
    let repo = Repo::new();
    repo.turn("job", &[], "put a.txt 1 one; put a.txt 10 ten");
    let mut tui = open_diff(&repo, "job");
    tui.wait_for("10 + ten")
        .press("]")
        .press("u")
        .wait_for("Undo 1 hunk at a.txt:1 (+1 −1)?");
    repo.sh("put a.txt 5 mine");
    agree(&mut tui, "undo");
    tui.wait_for("has changed").wait_for("5 + mine").press("u");
    agree(&mut tui, "undo");
    tui.wait_for("Undone.").wait_for_no("1 + one");
    assert_eq!(
        repo.sh("git diff --numstat; head -1 a.txt"),
        "2\t2\ta.txt\n1"
    );
    tui.press("U").wait_for("1 + one");
}

#[test]
fn a_rewind_shows_what_it_would_change_and_gives_the_prompt_back() {
    let repo = Repo::new();
    repo.turn("job", &[], "put a.txt 1 one");
    repo.turn("job", &[], "put b.txt 2 two");
    let mut tui = repo.tui_sized(SIZE, &["resume", "job"]);
    tui.wait_for("enter send")
        .press(ESC)
        .wait_for("again to rewind")
        .press(ESC);
    tui.wait_for("before which turn")
        .press(ENTER)
        .wait_for("2 − two");
    assert!(repo.read("b.txt").contains("two"));
    agree(&mut tui, "rewind both");
    tui.wait_for("│ do put b.txt 2 two");
    assert_eq!(repo.sh("git diff --name-only"), "a.txt");
}

#[test]
fn a_landing_takes_the_edited_message_and_a_conflict_is_offered_to_the_agent() {
    let repo = Repo::new();
    repo.turn("first", &["--worktree"], "put a.txt 1 one");
    repo.turn("second", &["--worktree"], "put a.txt 1 uno");
    let mut tui = repo.tui(&["resume", "first"]);
    tui.wait_for("overlaps second")
        .wait_for("also changed a.txt")
        .press(CTRL_X)
        .press("d");
    tui.wait_for("1 + one")
        .press("L")
        .wait_for("Land on main")
        .press("e")
        .wait_for("save")
        .send(", in English");
    agree(&mut tui, "land");
    tui.wait_for("Landed").wait_for_no("overlaps");
    assert!(repo.sh("git log -1 --format=%B").ends_with(", in English"));

    tui.press("\x1b2").wait_for("uno").send("/land");
    agree(&mut tui, "land");
    agree(&mut tui, "have the agent");
    let mut agent = repo.puppet();
    agent.handshake();
    assert!(agent.expect_prompt().contains("a.txt"));
    assert_eq!(repo.sh("git status --porcelain; head -1 a.txt"), "one");
}

#[test]
fn any_file_can_be_read_and_the_editor_opens_at_the_line() {
    let mut repo = Repo::new();
    repo.install("vi", r#"echo "$@" >"$HOME/edited""#);
    repo.0.environment.push(("EDITOR".into(), "vi".into()));
    repo.turn("job", &[], "put a.txt 7 seven");
    let mut tui = open_diff(&repo, "job");
    tui.wait_for("7 + seven")
        .press("o")
        .wait_for("b.txt")
        .send("b.t")
        .wait_for("10   10");
    tui.press("q").wait_for("7 + seven").press("]").press("e");
    let edited = eventually("the editor", || {
        std::fs::read_to_string(repo.home.join("edited"))
            .ok()
            .filter(|line| line.ends_with('\n'))
    });
    assert_eq!(edited, format!("+7 {}/a.txt\n", repo.project.display()));
}

#[test]
fn a_failed_set_up_gives_the_prompt_back_and_says_why() {
    let repo = Repo::new();
    repo.configure("[worktree]\nsetup = 'echo no disk; exit 3'", "");
    let mut tui = repo.tui_sized(SIZE, &[]);
    tui.wait_for("in place")
        .press(CTRL_X)
        .press("w")
        .wait_for_no("in place")
        .send("build it");
    tui.wait_for("no disk")
        .wait_for("New task")
        .wait_for("│ build it");
    assert!(repo.tasks().is_empty());
}

#[test]
fn deleting_work_that_exists_nowhere_else_asks_again_and_names_it() {
    let repo = Repo::new();
    repo.turn("job", &["--worktree"], "echo only >here.txt");
    let dir = repo.dir_of("job");
    let mut tui = repo.tui(&["resume", "job"]);
    tui.wait_for("enter send")
        .press(CTRL_X)
        .press("l")
        .wait_for("d delete")
        .press("d");
    agree(&mut tui, "delete");
    tui.wait_for("y discard");
    assert!(tui.screen().contains("here.txt") && dir.exists());
    tui.press("y").wait_for("New task");
    assert!(!dir.exists());
}
