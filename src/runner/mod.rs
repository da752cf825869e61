//! Starts, watches and ends processes. Nothing above this layer spawns one itself.

mod attached;
mod brief;
mod clipboard;
mod guard;
mod launcher;
mod lines;
mod process;
mod signals;
mod tap;
mod tree;

use std::collections::BTreeMap;
use std::io;
use std::path::PathBuf;
use std::time::Duration;

use tokio::io::AsyncReadExt;

pub use attached::{edit, run_demo};
pub use brief::run;
pub use clipboard::copy;
pub use guard::Guard;
pub use launcher::Launcher;
pub use lines::{Line, LineReader};
pub use process::{Pipes, Process};
pub use signals::StopSignals;
pub use tap::Tap;
pub use tree::{end_leftovers, task_marker};

const OUTPUT_BYTES: u64 = 64 * 1024 * 1024;

/// What to run, and where.
#[derive(Clone, Debug, PartialEq)]
pub struct Invocation {
    pub program: PathBuf,
    pub args: Vec<String>,
    /// Added to our own environment.
    pub env: BTreeMap<String, String>,
    pub dir: PathBuf,
}

impl Invocation {
    pub fn new(program: &str, args: &[&str], dir: &std::path::Path) -> Self {
        Self {
            program: program.into(),
            args: args.iter().map(ToString::to_string).collect(),
            env: BTreeMap::new(),
            dir: dir.to_owned(),
        }
    }

    pub fn argv(&self) -> Vec<String> {
        let program = self.program.display().to_string();
        std::iter::once(program).chain(self.args.clone()).collect()
    }

    /// The program's file, if it is installed.
    pub fn locate(&self) -> Option<PathBuf> {
        let path = self.env.get("PATH").map(Into::into);
        let path = path.or_else(|| std::env::var_os("PATH"));
        which::which_in(&self.program, path, &self.dir).ok()
    }
}

/// Gives a program our terminal, and returns when it does.
pub async fn attend(invocation: &Invocation) -> io::Result<()> {
    let mut command = tokio::process::Command::new(&invocation.program);
    command
        .args(&invocation.args)
        .envs(&invocation.env)
        .env("PWD", &invocation.dir)
        .current_dir(&invocation.dir);
    match command.kill_on_drop(true).status().await? {
        status if status.success() => Ok(()),
        status => Err(io::Error::other(format!(
            "`{}` failed ({status})",
            invocation.program.display()
        ))),
    }
}

/// Runs a program to its end and returns its stdout. A failure holds the end of its stderr.
pub async fn output(invocation: &Invocation) -> io::Result<Vec<u8>> {
    let (mut process, pipes) = Process::spawn(invocation)?;
    drop(pipes.stdin);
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
    let end = String::from_utf8_lossy(&stderr[stderr.len().saturating_sub(1000)..]);
    let command = invocation.argv().join(" ");
    Err(io::Error::other(format!(
        "`{command}` failed ({status}): {}",
        end.trim()
    )))
}
