//! Runs a program that ends by itself, such as git, and waits for it.

use std::io::{self, Read, Write};
use std::process::{Command, Output, Stdio};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use process_wrap::std::{CommandWrap, ProcessSession};
use rustix::process::{Pid, Signal, kill_process_group};

use super::Invocation;

/// What git sets for its hooks. Started from one, we would have git work on the wrong repository.
const NOT_INHERITED: [&str; 8] = [
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_COMMON_DIR",
    "GIT_INDEX_FILE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_PREFIX",
    "GIT_DIFF_OPTS",
];

/// Blocks. Unlike a [`super::Process`], it costs no search for what the program left running.
pub fn run(invocation: &Invocation, input: &[u8], limit: Duration) -> io::Result<Output> {
    let mut command = Command::new(&invocation.program);
    for name in NOT_INHERITED {
        command.env_remove(name);
    }
    command
        .args(&invocation.args)
        .envs(&invocation.env)
        .envs(super::guard::marker()?)
        .env("PWD", &invocation.dir)
        .current_dir(&invocation.dir)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    let mut child = CommandWrap::from(command).wrap(ProcessSession).spawn()?;
    let (stdin, stdout) = (child.stdin().take(), child.stdout().take());
    let (stderr, group) = (child.stderr().take(), child.id().cast_signed());
    let (finished, watch) = mpsc::channel::<()>();
    thread::scope(|scope| {
        let watchdog = scope.spawn(move || {
            let is_late = watch.recv_timeout(limit) == Err(mpsc::RecvTimeoutError::Timeout);
            if let Some(group) = Pid::from_raw(group).filter(|_| is_late) {
                kill_process_group(group, Signal::KILL).ok();
            }
            is_late
        });
        // A program that stops reading says why in its status.
        scope.spawn(move || stdin.map(|mut stdin| stdin.write_all(input)));
        let stderr = scope.spawn(|| read_all(stderr));
        let (stdout, status) = (read_all(stdout), child.inner_mut().wait());
        let stderr = stderr.join().unwrap_or_else(|_| Ok(Vec::new()));
        drop(finished);
        if watchdog.join().unwrap_or(false) {
            let message = format!("it was ended after {} s", limit.as_secs());
            return Err(io::Error::new(io::ErrorKind::TimedOut, message));
        }
        Ok(Output {
            status: status?,
            stdout: stdout?,
            stderr: stderr?,
        })
    })
}

fn read_all(pipe: Option<impl Read>) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if let Some(mut pipe) = pipe {
        pipe.read_to_end(&mut bytes)?;
    }
    Ok(bytes)
}
