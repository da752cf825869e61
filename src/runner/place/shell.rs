//! Shells that stay open somewhere else, and run one brief program after another.
//!
//! A diff takes a dozen. This way each costs one round trip, however slow the way in is.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::os::unix::process::ExitStatusExt;
use std::process::{ChildStdin, ExitStatus, Output};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, TryRecvError};
use std::sync::{Mutex, MutexGuard};
use std::thread;
use std::time::{Duration, Instant};

use memchr::memmem;
use process_wrap::std::{CommandWrap, ProcessSession};
use rustix::process::{Pid, Signal, kill_process_group};
use uuid::Uuid;

use super::script;
use crate::runner::locked;
use crate::runner::{Invocation, brief};

const OPEN_LIMIT: Duration = Duration::from_mins(2);
const IDLE_SHELLS: usize = 2;
/// So that a dozen calls in a row wait once for a host that does not answer.
const FAULT_KEPT: Duration = Duration::from_secs(1);

/// By the command that opens them, so tasks on one host share theirs.
static POOLS: Mutex<BTreeMap<Vec<String>, Pool>> = Mutex::new(BTreeMap::new());

#[derive(Default)]
struct Pool {
    idle: Vec<Shell>,
    fault: Option<(Instant, String)>,
}

/// It ends when its stdin closes, so it cannot outlive us, however we end.
pub(super) struct Shell {
    stdin: ChildStdin,
    stdout: Receiver<Vec<u8>>,
    /// What the way there has to say.
    stderr: File,
    group: Option<Pid>,
}

pub(super) fn lend<T>(
    entrance: &Invocation,
    work: impl FnOnce(&mut Shell) -> io::Result<T>,
) -> io::Result<T> {
    let key = entrance.argv();
    let idle = {
        let mut pools = pools();
        pools.retain(|_, pool| pool.tidy());
        let pool = pools.entry(key.clone()).or_default();
        if let Some((_, fault)) = &pool.fault {
            return Err(io::Error::other(fault.clone()));
        }
        pool.idle.pop()
    };
    let remember = |error: &io::Error| {
        pools().entry(key.clone()).or_default().fault = Some((Instant::now(), error.to_string()));
    };
    let mut shell = idle.map_or_else(|| Shell::open(entrance).inspect_err(remember), Ok)?;
    let done = work(&mut shell)?;
    let mut pools = pools();
    let idle = &mut pools.entry(key).or_default().idle;
    idle.extend((idle.len() < IDLE_SHELLS).then_some(shell));
    Ok(done)
}

fn pools() -> MutexGuard<'static, BTreeMap<Vec<String>, Pool>> {
    locked(&POOLS)
}

impl Pool {
    /// False if nothing is left of it.
    fn tidy(&mut self) -> bool {
        self.idle.retain(Shell::is_open);
        self.fault.take_if(|(at, _)| at.elapsed() > FAULT_KEPT);
        !self.idle.is_empty() || self.fault.is_some()
    }
}

impl Shell {
    /// Returns once it has answered.
    pub fn open(entrance: &Invocation) -> io::Result<Self> {
        let (stderr, mut command) = (tempfile::tempfile()?, entrance.unguarded_command());
        command.stderr(stderr.try_clone()?);
        let mut child = CommandWrap::from(command).wrap(ProcessSession).spawn()?;
        let (Some(stdin), Some(mut pipe)) = (child.stdin().take(), child.stdout().take()) else {
            return Err(io::Error::other("the process has no pipes"));
        };
        let (group, (outlet, stdout)) = (Pid::from_raw(child.id().cast_signed()), mpsc::channel());
        thread::Builder::new().spawn(move || {
            let mut chunk = vec![0; 64 * 1024];
            while let Ok(count @ 1..) = pipe.read(&mut chunk) {
                outlet.send(chunk[..count].to_vec()).ok();
            }
            child.inner_mut().wait().ok();
        })?;
        let mut shell = Self {
            stdin,
            stdout,
            stderr,
            group,
        };
        let ready = Uuid::new_v4().simple().to_string();
        let orders = format!("{}printf {ready}\n", script::serving());
        shell.exchange(&[orders.as_bytes()], &ready, OPEN_LIMIT)?;
        Ok(shell)
    }

    /// One that has something to say while idle is of no more use either.
    pub fn is_open(&self) -> bool {
        self.stdout.try_recv() == Err(TryRecvError::Empty)
    }

    /// An order that has no answer.
    pub fn tell(&mut self, line: &str) -> io::Result<()> {
        writeln!(self.stdin, "{line}")
    }

    pub fn run(&mut self, command: &str, input: &[u8], limit: Duration) -> io::Result<Output> {
        let marks = [(); 3].map(|()| Uuid::new_v4().simple().to_string());
        let orders = script::served(command, input.len(), &marks);
        let [start, middle, end] = &marks;
        let answer = self.exchange(&[orders.as_bytes(), input], end, limit)?;
        let parts = split(&answer, start).and_then(|(_, answer)| {
            let (stdout, rest) = split(answer, middle)?;
            let (status, stderr) = split(rest, " ")?;
            Some(Output {
                status: ExitStatus::from_raw(
                    str::from_utf8(status).ok()?.parse::<i32>().ok()? << 8,
                ),
                stdout: stdout.to_vec(),
                stderr: stderr.to_vec(),
            })
        });
        parts.ok_or_else(|| io::Error::other("its answer was garbled on the way"))
    }

    /// What it prints before `end`.
    fn exchange(&mut self, parts: &[&[u8]], end: &str, limit: Duration) -> io::Result<Vec<u8>> {
        let (deadline, stdin) = (Instant::now() + limit, &mut self.stdin);
        let answer = thread::scope(|scope| {
            // A shell that stops reading says why as it ends.
            scope.spawn(move || parts.iter().try_for_each(|part| stdin.write_all(part)));
            let mut answer = Vec::new();
            loop {
                let searched = answer.len().saturating_sub(end.len());
                let left = deadline.saturating_duration_since(Instant::now());
                answer.extend(self.stdout.recv_timeout(left).inspect_err(|error| {
                    if let (RecvTimeoutError::Timeout, Some(group)) = (error, self.group) {
                        kill_process_group(group, Signal::KILL).ok();
                    }
                })?);
                if let Some(at) = memmem::find(&answer[searched..], end.as_bytes()) {
                    answer.truncate(searched + at);
                    return Ok(answer);
                }
            }
        });
        answer.map_err(|error| match error {
            RecvTimeoutError::Timeout => brief::overdue(limit),
            RecvTimeoutError::Disconnected => self.last_words(),
        })
    }

    fn last_words(&mut self) -> io::Error {
        let mut said = Vec::new();
        (self.stderr.rewind())
            .and_then(|()| self.stderr.read_to_end(&mut said))
            .ok();
        io::Error::other(brief::complaint(&said).unwrap_or("the connection ended".to_owned()))
    }
}

fn split<'a>(bytes: &'a [u8], mark: &str) -> Option<(&'a [u8], &'a [u8])> {
    let at = memmem::find(bytes, mark.as_bytes())?;
    Some((&bytes[..at], &bytes[at + mark.len()..]))
}
