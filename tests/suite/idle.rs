//! A window with nothing to do is woken by nothing.

#![cfg(target_os = "linux")]

use std::fs;

use crate::support::{Sandbox, eventually};

/// The fourth argument of the call that a thread is blocked in, which for `epoll_wait` is its timeout.
fn timeout_of(thread: u32) -> Option<i32> {
    let call = fs::read_to_string(format!("/proc/{thread}/syscall")).unwrap();
    let argument = call.split(' ').nth(4)?.strip_prefix("0x")?;
    Some(u64::from_str_radix(argument, 16).ok()? as i32)
}

#[test]
fn after_a_turn_the_window_waits_with_no_timer() {
    let sandbox = Sandbox::new();
    let mut tui = sandbox.tui(&["new", "--prompt", "hello"]);
    let mut agent = sandbox.puppet();
    agent.handshake();
    agent.expect_prompt();
    let launcher = tui.pid();
    let children = fs::read_to_string(format!("/proc/{launcher}/task/{launcher}/children"));
    let window = children.unwrap().trim().parse().unwrap();
    let is_timed = || timeout_of(window).map(|timeout| timeout != -1);

    eventually("the spinner's timer", || is_timed().filter(|&it| it));
    agent.reply("All done.");
    tui.wait_for("All done.");
    eventually("a wait with no timer", || is_timed().filter(|&it| !it));
}
