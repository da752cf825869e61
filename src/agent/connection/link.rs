//! Runs a driver against a real process, one JSON object to a line in both directions.

use std::time::Duration;

use serde_json::Value;
use tempfile::TempDir;
use tokio::io::AsyncWriteExt;
use tokio::process::ChildStdin;
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep_until, timeout};

use super::capture::{Capture, Stream};
use super::diagnostics::Diagnostics;
use crate::agent::side_channel::SideChannel;
use crate::agent::{Driver, Instructions, Launch, Outbox, Report, SideCall, json, retry};
use crate::model::{EventKind, Failure, FailureCode, Level};
use crate::runner::{Invocation, Line, LineReader, Process, Tap};

/// How long an agent has to save its conversation and leave once its stdin is closed.
const EXIT_PATIENCE: Duration = Duration::from_secs(1);
/// After an exit, children may keep the pipes open for ever.
const LAST_WORDS: Duration = Duration::from_millis(200);

/// What follows the end of a process.
pub(super) enum Sequel {
    None,
    /// The driver has asked for another.
    Relaunch(Box<dyn Driver>),
    /// It never got ready, for this reason, and another might.
    Retry(String),
}

pub(super) struct Prepared {
    pub invocation: Invocation,
    /// They are for the agent, and must outlast it.
    pub files: Option<TempDir>,
    pub side: Option<SideChannel>,
}

pub(super) struct Link {
    launch: Launch,
    driver: Box<dyn Driver>,
    process: Process,
    stdin: mpsc::UnboundedSender<Value>,
    stdout: LineReader<Tap>,
    diagnostics: Diagnostics,
    capture: Capture,
    side: Option<SideChannel>,
    _files: Option<TempDir>,
    out: Outbox,
    /// Why the agent was lost, if that was no fault of its own.
    broken_link: Option<String>,
}

impl Link {
    pub fn open(
        launch: Launch,
        mut driver: Box<dyn Driver>,
        prepared: Prepared,
    ) -> Result<Self, Failure> {
        let invocation = &prepared.invocation;
        let cannot_start = |error| {
            let message = format!("Cannot start {}: {error}.", launch.agent.title());
            Failure::new(FailureCode::AgentUnavailable, message)
                .remedied_by(launch.agent.how_to_install())
        };
        let (process, pipes) = launch.place.spawn(invocation).map_err(cannot_start)?;
        let stdout = Tap::new(pipes.stdout).map_err(cannot_start)?;
        let (mut out, line_bytes) = (Outbox::default(), launch.agent.limits.line_bytes);
        out.keep_to(&launch.agent.limits);
        out.event(EventKind::AgentLaunched {
            command: invocation.argv(),
            dir: invocation.dir.clone(),
            pid: process.pid(),
        });
        driver.start(&mut out);
        let (stdin, unwritten) = mpsc::unbounded_channel();
        tokio::spawn(write_lines(pipes.stdin, unwritten));
        let capture = Capture::of(&launch, &mut out);
        Ok(Self {
            launch,
            driver,
            process,
            stdin,
            stdout: LineReader::new(stdout, line_bytes),
            diagnostics: Diagnostics::new(
                LineReader::new(pipes.stderr, line_bytes),
                capture.clone(),
            ),
            capture,
            side: prepared.side,
            _files: prepared.files,
            broken_link: None,
            out,
        })
    }

    pub async fn serve(
        mut self,
        instructions: &mut Instructions,
        outlet: &mpsc::Sender<Vec<Report>>,
        handshake_deadline: Instant,
        may_retry: bool,
    ) -> Sequel {
        let (mut is_ready, mut has_spoken) = (false, false);
        let mut alarm = None;
        loop {
            self.pass_on();
            let reports = self.out.take_reports();
            is_ready |= reports.contains(&Report::Ready);
            if let Some(cause) = self.broken_link.take().filter(|_| may_retry && !is_ready) {
                self.close(outlet).await;
                return Sequel::Retry(cause);
            }
            let is_lost = reports
                .iter()
                .any(|report| matches!(report, Report::Lost(_)));
            if !reports.is_empty() && reports.iter().all(is_more_text) {
                self.stdout.source().rest();
            }
            // With no report, output still shows that the agent is alive.
            let has_news = std::mem::take(&mut has_spoken) || !reports.is_empty();
            if (has_news && outlet.send(reports).await.is_err()) || is_lost {
                break;
            }
            if self.out.wants_relaunch() {
                return Sequel::Relaunch(self.close(outlet).await);
            }
            let (driver, out, capture) = (&mut *self.driver, &mut self.out, &self.capture);
            let diagnostics_due = self.diagnostics.due();
            alarm = (driver.wake_after()).map(|delay| alarm.unwrap_or(Instant::now() + delay));
            tokio::select! {
                instruction = instructions.recv() => match instruction {
                    Some(instruction) => driver.instruct(instruction, out),
                    None => break,
                },
                is_open = self.stdout.read(|line| translate(line, driver, out, capture)) => {
                    has_spoken = true;
                    if !is_open {
                        self.on_exit().await;
                    }
                }
                Some(messages) = async { Some(self.side.as_mut()?.messages().await) } => {
                    self.on_side_messages(messages).await;
                }
                lines = self.diagnostics.read_stderr() => {
                    has_spoken = true;
                    lines.iter().for_each(|line| driver.overhear(line, out));
                }
                () = sleep_until(diagnostics_due.unwrap_or(handshake_deadline)), if diagnostics_due.is_some() => {
                    self.diagnostics.report(out);
                }
                _ = self.process.exited() => self.on_exit().await,
                () = sleep_until(alarm.unwrap_or(handshake_deadline)), if alarm.is_some() => {
                    alarm = None;
                    driver.wake(out);
                }
                () = sleep_until(handshake_deadline), if !is_ready => {
                    let failure = self.launch.handshake_timeout().caused_by(&self.diagnostics.last_lines());
                    out.report(Report::Lost(failure));
                }
            }
        }
        self.close(outlet).await;
        Sequel::None
    }

    /// All but the reports among what the driver has left in the outbox.
    fn pass_on(&mut self) {
        for message in self.out.take_wire() {
            self.capture.message(Stream::In, &message);
            // A broken pipe shows as the agent's exit.
            self.stdin.send(message).ok();
        }
        for call in self.out.take_side_calls() {
            if let SideCall::Post(path, body) = &call {
                self.capture
                    .message(Stream::In, &serde_json::json!({"post": path, "body": body}));
            }
            if let Some(side) = &mut self.side {
                side.call(call);
            }
        }
        self.diagnostics.take_strays(&mut self.out);
    }

    async fn on_side_messages(&mut self, messages: Vec<Value>) {
        // Or one channel would run far ahead of the other.
        self.stdout.source().end_rest();
        for message in messages {
            // An agent's death breaks its sockets first, but its exit says more.
            let is_broken = message["failure"].is_string() && message["status"].is_null();
            if is_broken && timeout(LAST_WORDS, self.process.exited()).await.is_ok() {
                return self.on_exit().await;
            }
            self.capture.message(Stream::Out, &message);
            self.driver.receive(message, &mut self.out);
        }
    }

    async fn on_exit(&mut self) {
        let (driver, out, capture) = (&mut *self.driver, &mut self.out, &self.capture);
        let stdout = async {
            while self
                .stdout
                .read(|line| translate(line, driver, out, capture))
                .await
            {}
        };
        let mut status = None;
        let exit = async { status = self.process.exited().await.ok() };
        let last_words = async { tokio::join!(stdout, self.diagnostics.read_to_end(), exit) };
        timeout(LAST_WORDS, last_words).await.ok();

        let last_lines = self.diagnostics.last_lines();
        self.broken_link = Some(last_lines.clone()).filter(|end| retry::may_help(status, end));
        let title = self.launch.agent.title();
        let message = match status {
            Some(status) if let Some(why) = self.launch.place.explain(status) => {
                format!("{title} has stopped. {why}")
            }
            Some(status) => format!("{title} ended unexpectedly ({status})."),
            None => format!("{title} closed its output unexpectedly."),
        };
        let failure = Failure::new(FailureCode::AgentError, message)
            .caused_by(&last_lines)
            .remedied_by("The next message starts it again.");
        self.out.report(Report::Lost(failure));
    }

    async fn close(mut self, outlet: &mpsc::Sender<Vec<Report>>) -> Box<dyn Driver> {
        self.side.iter_mut().for_each(SideChannel::hang_up);
        drop(self.stdin);
        // An agent that cannot write cannot finish saving its conversation.
        let keep_reading = async {
            let stdout = async { while self.stdout.read(|line| self.capture.line(&line)).await {} };
            tokio::join!(stdout, self.diagnostics.read_to_end());
            std::future::pending().await
        };
        tokio::select! {
            () = self.process.end(EXIT_PATIENCE) => {}
            () = keep_reading => {}
        }
        self.diagnostics.report(&mut self.out);
        outlet.send(self.out.take_reports()).await.ok();
        self.driver
    }
}

fn is_more_text(report: &Report) -> bool {
    matches!(report, Report::Event(_, EventKind::TextDelta { .. }))
}

fn translate(line: Line<'_>, driver: &mut dyn Driver, out: &mut Outbox, capture: &Capture) {
    capture.line(&line);
    match line {
        Line::Whole(bytes) if let Some(limit) = json::excess(bytes) => out.notice(
            Level::Warning,
            &format!("Skipped a message of over {limit}."),
        ),
        Line::Whole(bytes) => match json::parse(bytes) {
            Some(message) => driver.receive(message, out),
            None => out.diagnose(&String::from_utf8_lossy(bytes)),
        },
        Line::TooLong => {
            out.notice(
                Level::Warning,
                "Skipped a message that is longer than `line_mib` allows.",
            );
            driver.on_line_skipped(out);
        }
    }
    out.speaker = None;
}

/// Apart from the reader, so that an agent that reads nothing until it has written cannot deadlock.
async fn write_lines(mut stdin: ChildStdin, mut messages: mpsc::UnboundedReceiver<Value>) {
    while let Some(message) = messages.recv().await {
        let line = format!("{message}\n");
        if stdin.write_all(line.as_bytes()).await.is_err() {
            break;
        }
    }
}
