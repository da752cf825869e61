use std::io;
use std::process::ExitStatus;
use std::time::Duration;

use process_wrap::tokio::{ChildWrapper, CommandWrap, ProcessSession};
use rustix::process::Signal;
use tokio::process::{ChildStderr, ChildStdin, ChildStdout, Command};
use tokio::time::{sleep, timeout};

use super::Invocation;
use super::tree::{POLL, Tree};

/// How long a process has to obey SIGTERM.
const TERM_GRACE: Duration = Duration::from_secs(5);

/// A running program and all that it starts.
pub struct Process {
    child: Box<dyn ChildWrapper>,
    pid: u32,
    tree: Tree,
    /// What it needs in order to go on, if it really runs somewhere else.
    lifelines: Vec<Box<dyn Send + Sync>>,
}

pub struct Pipes {
    pub stdin: ChildStdin,
    pub stdout: ChildStdout,
    pub stderr: ChildStderr,
}

impl Process {
    /// The program gets a session of its own, so it has no way to our terminal.
    pub fn spawn(invocation: &Invocation) -> io::Result<(Self, Pipes)> {
        let (tree, mut command) = (Tree::new(), invocation.command()?);
        command.envs([tree.marker()]);
        Self::plant(command.into(), tree)
    }

    /// For the way into another place, which ends by itself when its stdin closes.
    pub(super) fn spawn_unguarded(invocation: &Invocation) -> io::Result<(Self, Pipes)> {
        Self::plant(invocation.unguarded_command().into(), Tree::new())
    }

    fn plant(command: Command, mut tree: Tree) -> io::Result<(Self, Pipes)> {
        let mut child = CommandWrap::from(command).wrap(ProcessSession).spawn()?;
        let (stdin, stdout) = (child.stdin().take(), child.stdout().take());
        let (Some(pid), Some(stdin), Some(stdout), Some(stderr)) =
            (child.id(), stdin, stdout, child.stderr().take())
        else {
            return Err(io::Error::other("the process has no pipes"));
        };
        tree.plant(pid);
        let pipes = Pipes {
            stdin,
            stdout,
            stderr,
        };
        let lifelines = Vec::new();
        Ok((
            Self {
                child,
                pid,
                tree,
                lifelines,
            },
            pipes,
        ))
    }

    pub(super) fn hold(&mut self, lifeline: impl Send + Sync + 'static) {
        self.lifelines.push(Box::new(lifeline));
    }

    pub fn pid(&self) -> u32 {
        self.pid
    }

    /// Waits for the program itself, not for its children.
    pub async fn exited(&mut self) -> io::Result<ExitStatus> {
        self.child.inner_mut().wait().await
    }

    /// Ends the whole tree: `patience` for the program to leave by itself, then SIGTERM to what
    /// remains, then SIGKILL.
    pub async fn end(mut self, patience: Duration) {
        // Children are noted while their parents still live to show whose they are.
        self.tree.survey().await;
        timeout(patience, self.exited()).await.ok();
        for signal in [Signal::TERM, Signal::KILL] {
            if self.tree.is_gone() {
                break;
            }
            let wait_for_all = async {
                self.tree.survey().await;
                self.tree.signal(signal);
                while !self.tree.is_gone() {
                    sleep(POLL).await;
                    self.tree.survey().await;
                    if signal == Signal::KILL {
                        self.tree.signal(signal);
                    }
                }
            };
            if timeout(TERM_GRACE, wait_for_all).await.is_ok() {
                break;
            }
        }
        timeout(POLL, self.exited()).await.ok();
    }
}

impl Drop for Process {
    /// For a panic or an abandoned future; [`Process::end`] leaves nothing for it to do.
    fn drop(&mut self) {
        if !self.tree.is_gone() {
            self.tree.survey_now();
            self.tree.signal(Signal::KILL);
        }
    }
}
