//! Nothing is lost or done twice, whatever ends, fills up or races.

mod disk;
mod fixture;
mod leaving;
mod limits;
mod listing;
mod resuming;
mod sharing;
mod storm;

use std::ffi::OsString;
use std::path::Path;

use rustix::process::Signal;
use serde_json::Value;
use sysinfo::{ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, UpdateKind};

use crate::support::{Finished, Pty, Puppet, Sandbox, eventually};

const BINARY: &str = env!("CARGO_BIN_EXE_agent-tui");
/// The task of `tui::working`.
const TASK: &str = "fix-login-redirect";

impl Sandbox {
    /// Every living process that was started in it, with its arguments.
    pub fn processes(&self) -> Vec<(u32, Vec<OsString>)> {
        let mut system = System::new().unwrap();
        let details = ProcessRefreshKind::nothing().without_tasks();
        let details = details
            .with_environ(UpdateKind::Always)
            .with_cmd(UpdateKind::Always);
        system.refresh_processes_specifics(ProcessesToUpdate::All, true, details);
        let home = OsString::from(format!("HOME={}", self.home.display()));
        let ours = system.processes().values().filter(|process| {
            process.status() != ProcessStatus::Zombie && process.environ().contains(&home)
        });
        ours.map(|process| (process.pid().as_u32(), process.cmd().to_vec()))
            .collect()
    }

    pub fn wait_for_no_process(&self) {
        eventually("every process to end", || {
            self.processes().is_empty().then_some(())
        });
    }

    /// The process that runs a task.
    pub fn holder(&self, name: &str) -> u32 {
        holder_of(&self.task_dir(name)).unwrap()
    }

    /// Starts a task in a process with no terminal, and leaves its first turn running.
    pub fn detached(&self, name: &str) -> Puppet {
        let run = self.spawn(&["run", name, "go", "--detach"], b"");
        let mut agent = self.puppet();
        agent.handshake();
        agent.expect_prompt();
        agent.say("Looking");
        assert_eq!(Finished::from(run).assert(0, "").stdout, "accepted\n");
        agent
    }

    /// The binary in a terminal, after some shell that sets its limits.
    fn tui_after(&self, shell: &str, args: &[&str]) -> Pty {
        let script = format!("{shell}; exec \"$0\" \"$@\"");
        let args = [&["-c", &script, BINARY], args].concat();
        Pty::spawn(
            Path::new("/bin/sh"),
            &args,
            &self.environment,
            &self.cwd,
            (100, 30),
        )
    }
}

fn holder_of(task_dir: &Path) -> Option<u32> {
    let lock: Value = serde_json::from_slice(&std::fs::read(task_dir.join("lock")).ok()?).ok()?;
    lock["pid"].as_u64()?.try_into().ok()
}

/// False if it has just ended by itself.
fn signal(pid: u32, signal: Signal) -> bool {
    let pid = rustix::process::Pid::from_raw(pid.cast_signed()).unwrap();
    rustix::process::kill_process(pid, signal).is_ok()
}
