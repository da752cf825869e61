//! Every way out gives the terminal back.

use rustix::process::Signal;

use crate::support::keys::*;
use crate::support::{Pty, Sandbox, eventually, is_running, kill};
use crate::tui::working;

#[test]
fn quitting() {
    let sandbox = Sandbox::new();
    let mut tui = sandbox.tui(&[]);
    assert!(tui.wait_for("New task").is_raw());
    tui.press(CTRL_C).wait_for("again to quit").press(CTRL_C);
    assert_eq!(tui.exit_code(), 0);
    tui.assert_restored();
}

#[test]
fn ctrl_c_at_any_moment_of_the_start() {
    let sandbox = Sandbox::new();
    for wait_until_raw in [false, true] {
        let mut tui = sandbox.tui(&[]);
        eventually("raw mode", || {
            (!wait_until_raw || tui.is_raw()).then_some(())
        });
        tui.press(CTRL_C).press(CTRL_C);
        tui.exit_code();
        tui.assert_restored();
    }
}

#[test]
fn a_signal_in_mid_turn_also_ends_the_agent() {
    for signal in [Signal::TERM, Signal::INT] {
        let sandbox = Sandbox::new();
        let (mut tui, agent) = working(&sandbox, (80, 24));
        kill(tui.pid(), signal);
        agent.expect("session/cancel");
        agent.end_turn("cancelled");
        assert_eq!(tui.exit_code(), 4);
        tui.assert_restored();
        assert!(!is_running(&agent.pid.to_string()));
        assert_eq!(sandbox.tasks()[0]["state"], "interrupted");
    }
}

/// The product has no way to be made to panic, so this test runs itself in a pty to do it.
#[test]
fn a_panic_on_another_thread() {
    const IN_PTY: &str = "PANIC_IN_PTY";
    if std::env::var_os(IN_PTY).is_some() {
        let modes = agent_tui::tui::Modes::enter(false).unwrap();
        modes.write(b"\x1b[?25lthe screen").unwrap();
        assert!(std::thread::spawn(|| panic!("the reason")).join().is_err());
        modes.write(b"a late frame").unwrap();
        // Nothing but the panic's own hook gets to restore.
        std::process::exit(0);
    }
    let args = [
        "--exact",
        "terminal::a_panic_on_another_thread",
        "--nocapture",
    ];
    let environment = [(IN_PTY.to_owned(), String::new())];
    let mut tui = Pty::spawn(
        &std::env::current_exe().unwrap(),
        &args,
        &environment,
        ".".as_ref(),
        (80, 24),
    );
    assert_eq!(tui.exit_code(), 0);
    tui.assert_restored();
    let screen = tui.screen();
    assert!(
        screen.contains("\nthe reason") && !screen.contains("a late frame"),
        "{screen}"
    );
}
