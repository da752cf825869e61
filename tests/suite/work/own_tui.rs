//! `/open`, with a real turn in each agent's real TUI.

use super::real::Pair;
use crate::pinned::Pinned;
use crate::support::keys::*;
use crate::support::{Pty, eventually};

/// `greetings` are what it asks first, each with the keys that answer it.
fn there_and_back(agent: Pinned, greetings: &[(&str, &[&str])], exit: &str) {
    let pair = Pair::of(&[agent]);
    pair.run(&["run", "t", "plum", "--agent", agent.name()]);
    let mut tui = pair.repo.tui(&["resume", "t"]);
    tui.wait_for("echo: plum")
        .send("/open")
        .wait_for_no("ctrl+x");
    for (question, keys) in greetings {
        tui.wait_for(question);
        until(&mut tui, keys, |screen| !screen.contains(question));
    }
    tui.wait_for("echo: plum");
    enter(&mut tui, "away", "echo: away");
    pair.repo.sh("touch there");
    enter(&mut tui, exit, "own TUI");

    tui.wait_for("echo: away")
        .send("back")
        .wait_for("echo: back");
    pair.run(&["wait", "t"]);
    assert!(pair.model_saw("echo: away"));
    assert_eq!(pair.run(&["log", "t"]).matches("echo: ").count(), 3);
    assert_eq!(pair.repo.changes("t", &[]), ["added there +0 -0"]);
}

fn enter(tui: &mut Pty, line: &str, reply: &str) {
    tui.write(line).wait_for(line);
    until(tui, &[ENTER], |screen| screen.contains(reply));
}

/// They ignore keys that come too soon, or take them for a paste.
fn until(tui: &mut Pty, keys: &[&str], holds: impl Fn(&str) -> bool) {
    let mut polls = 0..;
    eventually("the agent's TUI to answer", || {
        if polls.next().is_some_and(|poll| poll % 100 == 50) {
            keys.iter().for_each(|key| _ = tui.write(key));
        }
        holds(&tui.screen()).then_some(())
    });
}

#[test]
#[ignore = "needs the pinned agents: run tests/agents/run"]
fn claude() {
    there_and_back(
        Pinned::Claude,
        &[("❯ No, exit", &["\x1b[B"]), ("Yes, I trust", &[ENTER])],
        "/exit",
    );
}

#[test]
#[ignore = "needs the pinned agents: run tests/agents/run"]
fn codex() {
    there_and_back(
        Pinned::CodexCodeMode,
        &[("Trust and continue", &[ENTER])],
        "/quit",
    );
}

#[test]
#[ignore = "needs the pinned agents: run tests/agents/run"]
fn opencode() {
    there_and_back(Pinned::OpenCode, &[], "/exit");
}

#[test]
#[ignore = "needs the pinned agents: run tests/agents/run"]
fn copilot() {
    there_and_back(Pinned::Copilot, &[("Do you trust", &[ENTER])], "/exit");
}

#[test]
#[ignore = "needs the pinned agents: run tests/agents/run"]
fn codebuddy() {
    there_and_back(Pinned::CodeBuddy, &[("Do you trust", &[ENTER])], "/exit");
}
