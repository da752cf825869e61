//! Runs a program that ends by itself, such as git, and waits for it.

use std::io::{self, Read, Write};
use std::process::{Command, Output};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use process_wrap::std::{CommandWrap, ProcessSession};
use rustix::process::{Pid, Signal, kill_process_group};

use super::Invocation;

const COMPLAINT_BYTES: usize = 1000;

/// Blocks. Unlike a [`super::Process`], it costs no search for what the program left running.
pub fn run(invocation: &Invocation, input: &[u8], limit: Duration) -> io::Result<Output> {
    finish(invocation.command()?, input, limit)
}

/// For a command that may leave something running on purpose. A failure holds what it said.
pub fn run_unguarded(invocation: &Invocation, limit: Duration) -> io::Result<()> {
    stdout_of(finish(invocation.unguarded_command(), &[], limit)?).map(drop)
}

pub(super) fn stdout_of(output: Output) -> io::Result<Vec<u8>> {
    if output.status.success() {
        return Ok(output.stdout);
    }
    Err(io::Error::other(
        complaint(&output.stderr).unwrap_or(output.status.to_string()),
    ))
}

/// The end of it, fit to be part of a sentence.
pub(super) fn complaint(stderr: &[u8]) -> Option<String> {
    let end = String::from_utf8_lossy(&stderr[stderr.len().saturating_sub(COMPLAINT_BYTES)..]);
    let words = end.split_whitespace().collect::<Vec<_>>().join(" ");
    Some(words.trim_end_matches('.').to_owned()).filter(|words| !words.is_empty())
}

pub(super) fn overdue(limit: Duration) -> io::Error {
    let message = format!("it was ended after {} s", limit.as_secs());
    io::Error::new(io::ErrorKind::TimedOut, message)
}

fn finish(command: Command, input: &[u8], limit: Duration) -> io::Result<Output> {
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
            return Err(overdue(limit));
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
