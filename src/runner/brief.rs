//! Runs a program that ends by itself, such as git, and waits for it.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::OwnedFd;
use std::process::{Command, Output};
use std::thread::sleep;
use std::time::{Duration, Instant};

use process_wrap::std::{ChildWrapper, CommandWrap, ProcessSession};
use rustix::event::{PollFd, PollFlags, poll};
use rustix::process::{Pid, Signal, kill_process_group};

use super::{Invocation, tree};

const COMPLAINT_BYTES: usize = 1000;
/// Between two looks at the clock.
const CHUNK_BYTES: u64 = 1024 * 1024;
/// A program has nearly always ended by the time that its pipes have.
const FIRST_WAIT: Duration = Duration::from_micros(50);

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
    attend(child.as_mut(), input, limit).inspect_err(|_| {
        if let Some(group) = Pid::from_raw(child.id().cast_signed()) {
            kill_process_group(group, Signal::KILL).ok();
        }
        child.inner_mut().wait().ok();
    })
}

/// Serves all three pipes on this thread.
fn attend(child: &mut dyn ChildWrapper, mut input: &[u8], limit: Duration) -> io::Result<Output> {
    let start = Instant::now();
    let left = || (limit.checked_sub(start.elapsed())).ok_or_else(|| overdue(limit));
    let mut stdin = unblocked(child.stdin().take())?;
    let mut outputs = [
        (unblocked(child.stdout().take())?, Vec::new()),
        (unblocked(child.stderr().take())?, Vec::new()),
    ];
    let is_over = |error: io::Error| error.kind() != io::ErrorKind::WouldBlock;
    loop {
        // A program that stops reading says why in its status.
        stdin.take_if(|pipe| {
            let written = pipe.write(input).map(|count| input = &input[count..]);
            written.map_or_else(is_over, |()| input.is_empty())
        });
        for (pipe, bytes) in &mut outputs {
            if let Some(open) = pipe {
                match open.take(CHUNK_BYTES).read_to_end(bytes) {
                    Ok(0) => *pipe = None,
                    Err(error) if error.kind() != io::ErrorKind::WouldBlock => return Err(error),
                    _ => {}
                }
            }
        }
        let readable = outputs.iter().filter_map(|(pipe, _)| pipe.as_ref());
        let mut open: Vec<_> = (readable.map(|pipe| PollFd::new(pipe, PollFlags::IN)))
            .chain(stdin.iter().map(|pipe| PollFd::new(pipe, PollFlags::OUT)))
            .collect();
        if open.is_empty() {
            break;
        }
        let patience = left()?.try_into().ok();
        rustix::io::retry_on_intr(|| poll(&mut open, patience.as_ref()))?;
    }
    let ([(_, stdout), (_, stderr)], mut wait) = (outputs, FIRST_WAIT);
    loop {
        if let Some(status) = child.inner_mut().try_wait()? {
            return Ok(Output {
                status,
                stdout,
                stderr,
            });
        }
        sleep(wait.min(left()?));
        wait = tree::POLL.min(wait * 2);
    }
}

fn unblocked(pipe: Option<impl Into<OwnedFd>>) -> io::Result<Option<File>> {
    let pipe = pipe.map(|pipe| File::from(pipe.into()));
    (pipe.iter()).try_for_each(|pipe| rustix::io::ioctl_fionbio(pipe, true))?;
    Ok(pipe)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sh(script: &str, input: &[u8], limit: Duration) -> io::Result<Output> {
        run(
            &Invocation::new("sh", &["-c", script], "/".as_ref()),
            input,
            limit,
        )
    }

    #[test]
    fn no_pipe_waits_for_another_however_full() {
        let (input, limit) = (vec![b'x'; 1 << 20], Duration::from_mins(5));
        let output = sh("head -c 200000 /dev/zero >&2; cat", &input, limit).unwrap();
        assert!(output.stdout == input && output.stderr.len() == 200_000);
        assert_eq!(sh("exit 3", &input, limit).unwrap().status.code(), Some(3));
    }

    #[test]
    fn the_limit_holds_with_the_pipes_open_or_closed() {
        for script in ["sleep 600", "exec >&- 2>&-; sleep 600", "yes >&2"] {
            let ended = sh(script, &[], Duration::from_millis(20)).map(drop);
            assert_eq!(ended.unwrap_err().kind(), io::ErrorKind::TimedOut);
        }
    }
}
