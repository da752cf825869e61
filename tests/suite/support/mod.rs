pub mod monkey;
pub mod picture;
mod pty;
mod puppet;
mod replay;
mod sandbox;
mod simulation;

use std::time::{Duration, Instant};

pub use pty::{Pty, keys};
pub use puppet::Puppet;
pub use replay::{Replay, recordings};
pub use sandbox::{Finished, Sandbox, binary};
pub use simulation::{config, created, outline, seeded};

/// Only a failing test waits this long.
pub const PATIENCE: Duration = Duration::from_secs(90);

/// For a condition that nothing announces, such as a file appearing.
#[track_caller]
pub fn eventually<T>(what: &str, mut check: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + PATIENCE;
    loop {
        if let Some(value) = check() {
            return value;
        }
        assert!(Instant::now() < deadline, "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(5));
    }
}

pub fn is_running(pid: &str) -> bool {
    let pid = sysinfo::Pid::from_u32(pid.trim().parse().unwrap());
    let mut system = sysinfo::System::new().unwrap();
    system.refresh_processes(sysinfo::ProcessesToUpdate::Some(&[pid]), true);
    system
        .process(pid)
        .is_some_and(|process| process.status() != sysinfo::ProcessStatus::Zombie)
}

pub fn kill(pid: u32, signal: rustix::process::Signal) {
    let pid = rustix::process::Pid::from_raw(pid.cast_signed()).unwrap();
    rustix::process::kill_process(pid, signal).unwrap();
}
