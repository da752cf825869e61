//! A project's own shell command, such as its set-up, run in a workspace while its output is read.

use std::collections::BTreeMap;
use std::io;
use std::time::Duration;

use tokio::io::AsyncReadExt;
use tokio::process::ChildStdout;
use tokio::time::{Instant, sleep_until, timeout};

use super::{Result, Workspace, io_fault};
use crate::runner::{Invocation, Place, Process};

const TAIL_BYTES: usize = 8 * 1024;
/// For the last of the output, which something left in the background may never end.
const DRAIN: Duration = Duration::from_millis(100);

/// Dropping it ends all that it started.
pub struct Script {
    process: Process,
    place: Place,
    output: Option<ChildStdout>,
    limit: Duration,
    deadline: Instant,
    /// The start of a line whose end has not arrived.
    unread: Vec<u8>,
    tail: String,
}

pub enum Progress {
    Output(String),
    /// `Err` says how it failed, such as `failed (exit status: 1)`.
    Ended(Result<(), String>),
}

impl Workspace {
    pub fn start(
        &self,
        command: &str,
        env: BTreeMap<String, String>,
        limit: Duration,
    ) -> Result<Script> {
        let invocation = Invocation {
            env,
            ..Invocation::new("sh", &["-c", command], &self.dir)
        };
        Script::start(&self.site.place, &invocation, limit).map_err(io_fault(&self.dir))
    }
}

impl Script {
    /// Its stderr comes with its stdout.
    pub fn start(place: &Place, invocation: &Invocation, limit: Duration) -> io::Result<Self> {
        let mut joined = Invocation::new("sh", &["-c", r#"exec "$@" 2>&1"#, "sh"], &invocation.dir);
        joined.args.extend(invocation.argv());
        joined.env.clone_from(&invocation.env);
        let (process, outputs) = place.start(&joined, String::new())?;
        Ok(Self {
            process,
            place: place.clone(),
            output: Some(outputs.stdout),
            limit,
            deadline: Instant::now() + limit,
            unread: Vec::new(),
            tail: String::new(),
        })
    }

    /// Dropping the future loses nothing.
    pub async fn next(&mut self) -> Progress {
        while let Some(output) = &mut self.output {
            self.unread.reserve(TAIL_BYTES);
            let read = tokio::select! {
                biased;
                () = sleep_until(self.deadline) => break,
                read = output.read_buf(&mut self.unread) => read.ok(),
                _ = self.process.exited() => {
                    let last = timeout(DRAIN, output.read_buf(&mut self.unread)).await;
                    last.ok().and_then(Result::ok)
                }
            };
            let is_open = read.is_some_and(|count| count > 0);
            let whole_lines = memchr::memrchr(b'\n', &self.unread).map(|end| end + 1);
            let end = match whole_lines {
                Some(end) if is_open => end,
                None if is_open && self.unread.len() < TAIL_BYTES => continue,
                _ => self.unread.len(),
            };
            self.output.take_if(|_| !is_open);
            let text = String::from_utf8_lossy(self.unread.drain(..end).as_slice()).into_owned();
            self.tail.push_str(&text);
            let excess = self.tail.len().saturating_sub(TAIL_BYTES);
            self.tail.drain(..self.tail.ceil_char_boundary(excess));
            if !text.is_empty() {
                return Progress::Output(text);
            }
        }
        Progress::Ended(tokio::select! {
            biased;
            status = self.process.exited() => match status {
                Ok(status) if status.success() => Ok(()),
                Ok(status) => Err(match self.place.explain(status) {
                    Some(why) => format!("failed ({status}). {}", why.trim_end_matches('.')),
                    None => format!("failed ({status})"),
                }),
                Err(error) => Err(format!("was lost: {error}")),
            },
            () = sleep_until(self.deadline) => {
                Err(format!("was ended at its limit of {} s", self.limit.as_secs()))
            }
        })
    }

    /// Unlike a drop, this gives it time to tidy up.
    pub async fn end(self) {
        self.process.end(Duration::ZERO).await
    }

    /// The end of its output.
    pub fn tail(&self) -> &str {
        &self.tail
    }
}
