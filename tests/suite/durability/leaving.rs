//! Work goes on without a window, and stops without a manager.

use std::fs;

use rustix::process::Signal;

use super::{BINARY, TASK};
use crate::support::keys::*;
use crate::support::{Pty, Sandbox, eventually, is_running, kill};
use crate::tui::working;

#[test]
fn work_left_running_drains_its_queue_notifies_and_then_ends() {
    let sandbox = Sandbox::new();
    sandbox.install("notify-send", r#"echo "$2" >>"$HOME/notified""#);
    let (mut tui, mut agent) = working(&sandbox, (80, 24));
    tui.press("next")
        .wait_for("│ next")
        .press(TAB)
        .wait_for("queued 1");
    tui.press(CTRL_X)
        .press("q")
        .wait_for("l leave running")
        .press("l");
    assert_eq!(tui.exit_code(), 0);
    tui.assert_restored();
    tui.wait_for(&format!("Still running: {TASK}"));

    agent.reply("!");
    assert_eq!(agent.expect_prompt(), "next");
    agent.ask_to_run("make");
    eventually("a notification", || {
        let notified = fs::read_to_string(sandbox.home.join("notified")).ok()?;
        notified
            .contains(&format!("{TASK} needs you: run make"))
            .then_some(())
    });
    sandbox.run(&["approve", TASK]).assert(0, "");
    assert_eq!(agent.expect_answer("make"), "allow_once");
    agent.reply("Made");
    sandbox.wait_for_no_process();
    assert_eq!(sandbox.tasks()[0]["state"], "completed");
}

#[test]
fn stop_all_interrupts_and_stay_stays() {
    let sandbox = Sandbox::new();
    let (mut tui, agent) = working(&sandbox, (80, 24));
    tui.press(CTRL_X)
        .press("q")
        .wait_for("esc stay")
        .press(ESC)
        .wait_for_no("esc stay");
    tui.press(CTRL_X)
        .press("q")
        .wait_for("s stop all")
        .press("s");
    agent.expect("session/cancel");
    agent.end_turn("cancelled");
    assert_eq!(tui.exit_code(), 0);
    assert_eq!(sandbox.processes(), []);
    assert_eq!(sandbox.tasks()[0]["state"], "interrupted");
}

/// Gives a window a terminal that can really be closed, which one with a reader thread cannot.
fn in_closable_terminal(
    sandbox: &Sandbox,
    args: &[&str],
) -> Box<dyn portable_pty::MasterPty + Send> {
    let size = portable_pty::PtySize::default();
    let pair = portable_pty::native_pty_system().openpty(size).unwrap();
    let mut command = portable_pty::CommandBuilder::new(BINARY);
    command.args(args);
    command.cwd(&sandbox.cwd);
    command.env_clear();
    for (name, value) in &sandbox.environment {
        command.env(name, value);
    }
    let cooked = pair.master.get_termios();
    let mut child = pair.slave.spawn_command(command).unwrap();
    std::thread::spawn(move || child.wait());
    eventually("raw mode", || {
        (pair.master.get_termios() != cooked).then_some(())
    });
    pair.master
}

#[test]
fn a_closed_terminal_ends_an_idle_window_and_lets_a_working_one_finish() {
    let sandbox = Sandbox::new();
    drop(in_closable_terminal(&sandbox, &[]));
    sandbox.wait_for_no_process();

    let terminal = in_closable_terminal(&sandbox, &["new", "--prompt", "go"]);
    let mut agent = sandbox.puppet();
    drop(terminal);
    agent.handshake();
    agent.expect_prompt();
    agent.reply("done");
    sandbox.wait_for_no_process();
    assert_eq!(sandbox.tasks()[0]["state"], "completed");
}

#[test]
fn after_a_dropped_link_all_is_there() {
    let sandbox = Sandbox::new();
    let mut tui = sandbox.tui(&[]);
    let mut agents = ["one", "two", "three"].map(|name| {
        tui.press(CTRL_X).press("n").wait_for("New task").send(name);
        let mut agent = sandbox.puppet();
        agent.handshake();
        agent.expect_prompt();
        agent.say(&format!("On {name}"));
        tui.wait_for(&format!("On {name}"))
            .press("more")
            .wait_for("│ more");
        tui.press(TAB).wait_for("queued 1");
        agent
    });
    tui.press("half a sent").wait_for("half a sent");
    kill(tui.pid(), Signal::HUP);
    tui.exit_code();

    for agent in &mut agents {
        agent.reply(".");
        assert_eq!(agent.expect_prompt(), "more");
    }
    agents[0].reply("Finished");
    agents[1].reply("Finished");
    agents[2].ask_to_run("make");
    let mut tui = sandbox.tui(&[]);
    tui.wait_for("half a sent").wait_for("wants to run");
    tui.wait_for("1 ✓ one")
        .wait_for("2 ✓ two")
        .wait_for("3 ◆ three");
    tui.press(CTRL_O).answer_once_seen("y");
    assert_eq!(agents[2].expect_answer("make"), "allow_once");
    agents[2].reply("All done");
    tui.wait_for("All done").quit();
    sandbox.wait_for_no_process();
}

/// Neither this nor its child minds that its stdin has closed.
const STUBBORN: &str = r#"(trap '' TERM; sleep 600) & echo $! >"$HOME/child""#;

#[test]
fn an_agent_dies_with_its_manager_and_the_terminal_is_given_back() {
    let sandbox = Sandbox::new();
    sandbox.configure("", STUBBORN);
    let (mut tui, _agent) = working(&sandbox, (80, 24));
    kill(sandbox.holder(TASK), Signal::KILL);
    assert_eq!(tui.exit_code(), 137);
    tui.assert_restored();
    sandbox.wait_for_no_process();
}

#[test]
fn what_outlives_even_the_guard_is_ended_by_the_next_to_look() {
    let sandbox = Sandbox::new();
    sandbox.configure("", STUBBORN);
    let _agent = sandbox.detached("task");
    let mut processes = sandbox.processes().into_iter();
    let guard = processes.find(|(_, args)| args.iter().any(|arg| arg == "guard"));
    let holder = sandbox.holder("task");
    for pid in [guard.unwrap().0, holder] {
        kill(pid, Signal::KILL);
    }
    let child = fs::read_to_string(sandbox.home.join("child")).unwrap();
    assert!(is_running(&child));
    eventually("the recovery", || {
        (sandbox.tasks()[0]["state"] == "interrupted").then_some(())
    });
    assert!(!is_running(&child));
}

/// The product has no way to be made to panic, so this test runs it in a copy of itself that does.
#[test]
fn work_goes_on_after_a_panic_has_ended_its_window() {
    const TRIGGER: &str = "PANIC_WHEN_THIS_EXISTS";
    if let Some(trigger) = std::env::var_os(TRIGGER) {
        // The launcher gets this far too, and must stay.
        std::thread::spawn(move || {
            eventually("the trigger", || fs::metadata(&trigger).ok());
            assert!(
                std::env::args().next().unwrap() != "agent-tui-manager",
                "the reason"
            );
        });
        agent_tui::cli::main(["agent-tui", "new", "task", "--prompt", "go"].map(Into::into));
        return;
    }
    let mut sandbox = Sandbox::new();
    let trigger = sandbox.home.join("panic");
    sandbox
        .environment
        .push((TRIGGER.to_owned(), trigger.display().to_string()));
    let name = "durability::leaving::work_goes_on_after_a_panic_has_ended_its_window";
    let (program, args) = (
        std::env::current_exe().unwrap(),
        ["--exact", name, "--nocapture"],
    );
    let mut tui = Pty::spawn(
        &program,
        &args,
        &sandbox.environment,
        &sandbox.cwd,
        (80, 24),
    );
    let mut agent = sandbox.puppet();
    agent.handshake();
    agent.expect_prompt();
    agent.say("Before");
    tui.wait_for("Before");

    sandbox.write(&trigger, "");
    assert_eq!(tui.exit_code(), 1);
    tui.wait_for("the reason")
        .wait_for("Still running: task")
        .assert_restored();
    agent.reply(" and after");
    sandbox.run(&["wait", "task"]).assert(0, "");
    assert!(
        sandbox
            .run(&["log", "task"])
            .stdout
            .contains("Before and after")
    );
}
