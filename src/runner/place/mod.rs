//! Where a process runs: this machine, or wherever a runner leads.
//!
//! Every way elsewhere ends in a POSIX shell, which reads what to do from its stdin. So nothing of
//! ours is installed there, and no argument or secret passes through a command line that something
//! else may split, expand or show.

mod container;
mod files;
mod image;
mod insurance;
mod ports;
mod script;
mod shell;
mod ssh;
mod way;

use std::collections::BTreeMap;
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};
use std::process::{ExitStatus, Output};
use std::sync::Arc;
use std::time::Duration;
use std::{fmt, io};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::process::{ChildStderr, ChildStdout};
use tokio::task::block_in_place;

pub use container::{Container, Engine};
pub use image::Image;
pub use insurance::Insurance;
pub use ports::Forward;
pub use way::Way;

use super::{Invocation, Pipes, Process, brief};

const OUTPUT_BYTES: u64 = 64 * 1024 * 1024;
/// For a look at a file, and the like.
const SCRIPT_LIMIT: Duration = Duration::from_mins(10);
/// For orders that are longer than a pipe holds.
const WRITE_PATIENCE: Timespec = Timespec {
    tv_sec: 60,
    tv_nsec: 0,
};

/// The default is this machine. A container lasts while a place that has reached it does, or a
/// process in it.
///
/// Elsewhere, any call may wait for the network, so none may be made on the thread that draws.
#[derive(Clone, Default)]
pub struct Place(Option<Arc<Destination>>);

pub struct Destination {
    /// The runner's name in the configuration.
    pub runner: String,
    /// As the user is told of it.
    pub title: String,
    pub way: Way,
    /// Under that of each process. None of our own is passed on.
    pub env: BTreeMap<String, String>,
    pub home: PathBuf,
    /// Where the files go that we send there.
    pub own_dir: PathBuf,
    /// The user has declared it the sandbox, so that an agent need not make its own.
    pub is_sandbox: bool,
}

/// The output of a process that has been given all its input.
pub struct Outputs {
    pub stdout: ChildStdout,
    pub stderr: ChildStderr,
}

impl Place {
    pub const HOST: Self = Self(None);

    /// `None` on this machine.
    pub fn destination(&self) -> Option<&Destination> {
        self.0.as_deref()
    }

    pub fn is_sandbox(&self) -> bool {
        self.destination().is_some_and(|there| there.is_sandbox)
    }

    /// What has to succeed on this machine before it can be reached, such as a build. It blocks.
    pub fn groundwork(&self) -> io::Result<Option<Invocation>> {
        self.destination()
            .map_or(Ok(None), |there| there.way.groundwork())
    }

    /// Connects, or starts the container. The other methods do that too, but block meanwhile.
    pub async fn reach(&self) -> io::Result<()> {
        let Some(there) = self.0.clone() else {
            return Ok(());
        };
        tokio::task::spawn_blocking(move || there.with_shell(|_| Ok(()))).await?
    }

    /// Runs a program to its end, and blocks.
    pub fn run(
        &self,
        invocation: &Invocation,
        input: &[u8],
        limit: Duration,
    ) -> io::Result<Output> {
        let Some(there) = self.destination() else {
            return brief::run(invocation, input, limit);
        };
        let command = there.command(invocation)?;
        there.with_shell(|shell| shell.run(&command, input, limit))
    }

    /// Runs a shell script with these arguments, and blocks. A failure holds what it said.
    pub fn script(&self, script: &str, args: &[&Path], input: &[u8]) -> io::Result<Vec<u8>> {
        let mut invocation = Invocation::new("sh", &["-c", script, "sh"], Path::new("/"));
        let args = args.iter().map(|arg| arg.to_string_lossy().into_owned());
        invocation.args.extend(args);
        brief::stdout_of(self.run(&invocation, input, SCRIPT_LIMIT)?)
    }

    /// Starts a program to talk to. It has to leave once its stdin closes, or it is ended.
    pub fn spawn(&self, invocation: &Invocation) -> io::Result<(Process, Pipes)> {
        match self.destination() {
            None => Process::spawn(invocation),
            Some(there) => {
                let command = there.command(invocation)?;
                self.order(there, &script::conversing(&command, invocation))
            }
        }
    }

    /// Starts a program that reads no more than `input`. It runs until it ends or is ended.
    pub fn start(&self, invocation: &Invocation, input: String) -> io::Result<(Process, Outputs)> {
        let Some(there) = self.destination() else {
            let (process, pipes) = Process::spawn(invocation)?;
            let (mut stdin, stdout, stderr) = (pipes.stdin, pipes.stdout, pipes.stderr);
            // It need not read it.
            tokio::spawn(async move { stdin.write_all(input.as_bytes()).await.ok() });
            return Ok((process, Outputs { stdout, stderr }));
        };
        let orders = script::fed(&there.command(invocation)?, &input)?;
        let (mut process, pipes) = self.order(there, &orders)?;
        let (stdout, stderr) = (pipes.stdout, pipes.stderr);
        process.hold(pipes.stdin);
        Ok((process, Outputs { stdout, stderr }))
    }

    /// Runs a program to its end and returns its stdout. A failure holds the end of its stderr.
    pub async fn output(&self, invocation: &Invocation) -> io::Result<Vec<u8>> {
        let (mut process, pipes) = self.start(invocation, String::new())?;
        let (mut stdout, mut stderr) = (Vec::new(), Vec::new());
        let (mut out, mut err) = (
            pipes.stdout.take(OUTPUT_BYTES),
            pipes.stderr.take(OUTPUT_BYTES),
        );
        let finish = async {
            let status = process.exited().await;
            process.end(Duration::ZERO).await;
            status
        };
        let (_, _, status) = tokio::try_join!(
            out.read_to_end(&mut stdout),
            err.read_to_end(&mut stderr),
            finish
        )?;
        if status.success() {
            return Ok(stdout);
        }
        let said = brief::complaint(&stderr).unwrap_or_default();
        let command = invocation.argv().join(" ");
        Err(io::Error::other(format!(
            "`{command}` failed ({status}): {said}"
        )))
    }

    /// Gives a program our terminal, and returns when it does.
    pub async fn attend(&self, invocation: &Invocation) -> io::Result<()> {
        let Some(there) = self.destination() else {
            return super::attached::attend(invocation).await;
        };
        // Its stdin is the user's, so its orders wait in a file.
        let orders = script::from_file(&there.command(invocation)?);
        let save = r#"file=$(mktemp) && cat >"$file" && printf %s "$file""#;
        let file = self.script(save, &[], orders.as_bytes())?;
        let entrance = (there.way).entrance(&["sh", &String::from_utf8_lossy(&file)], true)?;
        super::attached::attend(&entrance).await
    }

    /// What a process there inherits from us.
    pub fn variable(&self, name: &str) -> Option<String> {
        match self.destination() {
            Some(there) => there.env.get(name).cloned(),
            None => std::env::var(name).ok(),
        }
    }

    /// The program's file, if it is installed.
    pub fn locate(&self, invocation: &Invocation) -> Option<PathBuf> {
        if self.destination().is_none() {
            return invocation.locate();
        }
        let program = invocation.program.to_string_lossy();
        let ask = Invocation {
            env: invocation.env.clone(),
            ..Invocation::new(
                "sh",
                &["-c", r#"command -v -- "$0""#, &program],
                &invocation.dir,
            )
        };
        let found = brief::stdout_of(self.run(&ask, &[], SCRIPT_LIMIT).ok()?).ok()?;
        Some(String::from_utf8_lossy(&found).trim_end().into())
    }

    /// If a process's status tells of the way there, and not of the program.
    pub fn explain(&self, status: ExitStatus) -> Option<String> {
        match (&self.destination()?.way, status.code()) {
            (Way::Ssh { .. }, Some(255)) => Some(format!("The connection to {self} was lost.")),
            (Way::Container(_), Some(137)) => Some(format!(
                "It was killed in {self}, which may be out of memory or stopped."
            )),
            _ => None,
        }
    }

    fn order(&self, there: &Destination, orders: &str) -> io::Result<(Process, Pipes)> {
        let entrance = block_in_place(|| there.way.entrance(&script::SHELL, false))?;
        let (mut process, pipes) = Process::spawn_unguarded(&entrance)?;
        process.hold(self.clone());
        // If that fails, the process's own end says why.
        block_in_place(|| write_now(&pipes.stdin, orders.as_bytes())).ok();
        Ok((process, pipes))
    }
}

impl Destination {
    fn command(&self, invocation: &Invocation) -> io::Result<String> {
        let mut invocation = invocation.clone();
        invocation.env = self.env.clone().into_iter().chain(invocation.env).collect();
        script::command(&invocation, &self.title)
    }

    fn with_shell<T>(
        &self,
        work: impl FnOnce(&mut shell::Shell) -> io::Result<T>,
    ) -> io::Result<T> {
        let done = block_in_place(|| shell::lend(&self.way.entrance(&script::SHELL, false)?, work));
        done.map_err(|error| match error.kind() {
            io::ErrorKind::TimedOut => error,
            _ => {
                let advice = self.way.advice(&error.to_string()).unwrap_or_default();
                io::Error::other(format!("cannot reach {}: {error}{advice}", self.title))
            }
        })
    }
}

impl From<Destination> for Place {
    fn from(destination: Destination) -> Self {
        Self(Some(Arc::new(destination)))
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.destination().map_or("this machine", |it| &it.title))
    }
}

/// Its variables may be secrets.
impl fmt::Debug for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl PartialEq for Place {
    fn eq(&self, other: &Self) -> bool {
        self.0.as_ref().map(Arc::as_ptr) == other.0.as_ref().map(Arc::as_ptr)
    }
}

fn write_now(pipe: impl AsFd, mut bytes: &[u8]) -> io::Result<()> {
    while !bytes.is_empty() {
        let mut writable = [PollFd::new(&pipe, PollFlags::OUT)];
        rustix::io::retry_on_intr(|| poll(&mut writable, Some(&WRITE_PATIENCE)))?;
        bytes = &bytes[rustix::io::write(&pipe, bytes)?..];
    }
    Ok(())
}
