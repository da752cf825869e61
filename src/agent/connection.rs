//! Runs a driver against a real process, one JSON object to a line in both directions.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;
use tempfile::TempDir;
use tokio::io::AsyncWriteExt;
use tokio::process::{ChildStderr, ChildStdin};
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep, sleep_until, timeout, timeout_at};

use super::masking::Veil;
use super::side_channel::SideChannel;
use super::{
    Body, Driver, Instruction, Launch, Outbox, Outfit, Report, acp, json, resident, retry,
};
use crate::model::{EventKind, Failure, FailureCode, Level, text};
use crate::runner::{Invocation, Line, LineReader, Process, Tap, role_marker};

const STDERR_LINES_SHOWN: usize = 6;
/// A flood fills this and then waits in the pipe, which holds up only its own agent.
const REPORT_BATCHES: usize = 16;
/// How long an agent has to save its conversation and leave once its stdin is closed.
const EXIT_PATIENCE: Duration = Duration::from_secs(1);
/// After an exit, children may keep the pipes open for ever.
const LAST_WORDS: Duration = Duration::from_millis(200);

pub struct Connection {
    instructions: Option<mpsc::UnboundedSender<Instruction>>,
    reports: mpsc::Receiver<Vec<Report>>,
    veil: Veil,
}

pub fn connect(launch: Launch) -> Connection {
    open(std::future::ready(Ok((launch, Vec::new()))), Body::of)
}

/// With a driver other than the agent's usual one.
pub(super) fn drive(launch: Launch, driver: Box<dyn Driver>) -> Connection {
    open(std::future::ready(Ok((launch, Vec::new()))), |_| {
        Body::Process(driver)
    })
}

/// Equips the launch first, which may have to wait for a secret.
pub fn connect_with(outfit: Arc<Outfit>, launch: Launch) -> Connection {
    open(async move { outfit.equip(launch).await }, Body::of)
}

fn open(
    launch: impl Future<Output = Result<(Launch, Vec<Report>), Failure>> + Send + 'static,
    body: impl FnOnce(&Launch) -> Body + Send + 'static,
) -> Connection {
    let (instructions, mut inbox) = mpsc::unbounded_channel();
    let (outlet, reports) = mpsc::channel(REPORT_BATCHES);
    tokio::spawn(async move {
        let equipped = tokio::select! {
            biased;
            equipped = launch => equipped,
            None = inbox.recv() => return,
        };
        let (launch, news) = match equipped {
            Ok(equipped) => equipped,
            Err(failure) => return drop(outlet.send(vec![Report::Lost(failure)]).await),
        };
        if !news.is_empty() {
            outlet.send(news).await.ok();
        }
        match body(&launch) {
            Body::Process(driver) => run(launch, driver, inbox, outlet).await,
            Body::Resident(resident) => resident::serve(resident, inbox, outlet).await,
        }
    });
    Connection {
        instructions: Some(instructions),
        reports,
        veil: Veil::default(),
    }
}

impl Connection {
    pub fn instruct(&self, instruction: Instruction) {
        if let Some(instructions) = &self.instructions {
            // If the agent has just been lost, the report that says so is on its way.
            instructions.send(instruction).ok();
        }
    }

    /// Ends the agent once the instructions given so far have been written to it.
    pub fn stop(&mut self) {
        self.instructions = None;
    }

    /// `None` once the agent and all its children are gone.
    pub async fn reports(&mut self) -> Option<Vec<Report>> {
        let reports = self.reports.recv().await?;
        Some(self.veil.cover(reports))
    }
}

async fn run(
    launch: Launch,
    driver: Box<dyn Driver>,
    mut instructions: mpsc::UnboundedReceiver<Instruction>,
    outlet: mpsc::Sender<Vec<Report>>,
) {
    let mut deadline = Instant::now() + launch.agent.handshake;
    let (mut next, mut attempt, attempts) = (Some(driver), 1, launch.agent.limits.connect_attempts);
    while let Some(driver) = next.take() {
        let prepared = tokio::select! {
            prepared = timeout_at(deadline, prepare(&launch, &*driver)) => {
                prepared.unwrap_or_else(|_| Err(handshake_timeout(&launch)))
            }
            None = instructions.recv() => return,
        };
        match prepared.and_then(|prepared| Link::open(launch.clone(), driver, prepared)) {
            Ok(link) => match link
                .serve(&mut instructions, &outlet, deadline, attempt < attempts)
                .await
            {
                Sequel::None => {}
                Sequel::Relaunch(driver) => next = Some(driver),
                Sequel::Retry(cause) => {
                    attempt += 1;
                    let (title, level) = (launch.agent.title(), Level::Warning);
                    let text = format!(
                        "Cannot reach {title}; attempt {attempt} of {attempts} follows. {cause}"
                    );
                    outlet
                        .send(vec![Report::Event(None, EventKind::Notice { level, text })])
                        .await
                        .ok();
                    tokio::select! {
                        () = sleep(retry::DELAY) => next = super::driver(&launch),
                        None = instructions.recv() => {}
                    }
                    deadline = Instant::now() + launch.agent.handshake;
                }
            },
            Err(failure) => drop(outlet.send(vec![Report::Lost(failure)]).await),
        }
    }
}

/// What follows the end of a process.
enum Sequel {
    None,
    /// The driver has asked for another.
    Relaunch(Box<dyn Driver>),
    /// It never got ready, for this reason, and another might.
    Retry(String),
}

struct Prepared {
    invocation: Invocation,
    /// They are for the agent, and must outlast it.
    files: Option<TempDir>,
    side: Option<SideChannel>,
}

async fn prepare(launch: &Launch, driver: &dyn Driver) -> Result<Prepared, Failure> {
    let unreached = |error| {
        Failure::new(
            FailureCode::AgentUnavailable,
            format!("{} was not started: {error}.", launch.agent.title()),
        )
    };
    launch.place.reach().await.map_err(unreached)?;
    if !launch.place.has(&launch.dir) {
        let message = format!("The task's directory {} is gone.", launch.dir.display());
        let failure = Failure::new(FailureCode::AgentUnavailable, message);
        return Err(failure.remedied_by("Put it back, or start a new task."));
    }
    let mut invocation = launch.command()?;
    invocation
        .env
        .extend(launch.state_dir.as_deref().map(role_marker));
    driver.prepare(&mut invocation);
    super::project_code::enforce(launch, &mut invocation).await?;
    let files = acp::make_it_ask(launch, &mut invocation)?;
    let arrange = |server| SideChannel::arrange(server, &launch.place, &mut invocation);
    let side = driver
        .side_server()
        .map(arrange)
        .transpose()
        .map_err(|error| {
            let message = format!("Cannot find a port for {}: {error}.", launch.agent.title());
            Failure::new(FailureCode::AgentUnavailable, message)
        })?;
    invocation.args.extend(launch.agent.extra_args.clone());
    Ok(Prepared {
        invocation,
        files,
        side,
    })
}

fn handshake_timeout(launch: &Launch) -> Failure {
    let (seconds, name) = (launch.agent.handshake.as_secs(), &launch.agent.name);
    launch.failure(FailureCode::Timeout, "").remedied_by(format!(
        "It had {seconds} s to start. Send again, or raise `handshake_seconds` under [agents.{name}]."
    ))
}

struct Link {
    launch: Launch,
    driver: Box<dyn Driver>,
    process: Process,
    stdin: mpsc::UnboundedSender<Value>,
    stdout: LineReader<Tap>,
    stderr: Stderr,
    side: Option<SideChannel>,
    _files: Option<TempDir>,
    out: Outbox,
    /// Why the agent was lost, if that was no fault of its own.
    broken_link: Option<String>,
}

struct Stderr {
    lines: LineReader<ChildStderr>,
    is_open: bool,
    last_lines: VecDeque<String>,
    unread: Vec<String>,
}

impl Link {
    fn open(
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
        Ok(Self {
            launch,
            driver,
            process,
            stdin,
            stdout: LineReader::new(stdout, line_bytes),
            stderr: Stderr {
                lines: LineReader::new(pipes.stderr, line_bytes),
                is_open: true,
                last_lines: VecDeque::new(),
                unread: Vec::new(),
            },
            side: prepared.side,
            _files: prepared.files,
            broken_link: None,
            out,
        })
    }

    async fn serve(
        mut self,
        instructions: &mut mpsc::UnboundedReceiver<Instruction>,
        outlet: &mpsc::Sender<Vec<Report>>,
        handshake_deadline: Instant,
        may_retry: bool,
    ) -> Sequel {
        let (mut is_ready, mut has_spoken) = (false, false);
        let mut alarm = None;
        loop {
            for message in self.out.take_wire() {
                // A broken pipe shows as the agent's exit.
                self.stdin.send(message).ok();
            }
            if let Some(side) = &mut self.side {
                let calls = self.out.take_side_calls();
                calls.into_iter().for_each(|call| side.call(call));
            }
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
            let (driver, out) = (&mut *self.driver, &mut self.out);
            alarm = (driver.wake_after()).map(|delay| alarm.unwrap_or(Instant::now() + delay));
            tokio::select! {
                instruction = instructions.recv() => match instruction {
                    Some(instruction) => driver.instruct(instruction, out),
                    None => break,
                },
                is_open = self.stdout.read(|line| translate(line, driver, out)) => {
                    has_spoken = true;
                    if !is_open {
                        self.on_exit().await;
                    }
                }
                Some(messages) = async { Some(self.side.as_mut()?.messages().await) } => {
                    self.on_side_messages(messages).await;
                }
                () = self.stderr.read(), if self.stderr.is_open => {
                    has_spoken = true;
                    self.stderr.hand_to(out);
                }
                _ = self.process.exited() => self.on_exit().await,
                () = sleep_until(alarm.unwrap_or(handshake_deadline)), if alarm.is_some() => {
                    alarm = None;
                    driver.wake(out);
                }
                () = sleep_until(handshake_deadline), if !is_ready => {
                    let failure = handshake_timeout(&self.launch).caused_by(&self.stderr.end());
                    out.report(Report::Lost(failure));
                }
            }
        }
        self.close(outlet).await;
        Sequel::None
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
            self.driver.receive(message, &mut self.out);
        }
    }

    async fn on_exit(&mut self) {
        let (driver, out) = (&mut *self.driver, &mut self.out);
        let stdout = async { while self.stdout.read(|line| translate(line, driver, out)).await {} };
        let mut status = None;
        let exit = async { status = self.process.exited().await.ok() };
        let last_words = async { tokio::join!(stdout, self.stderr.read_to_end(), exit) };
        timeout(LAST_WORDS, last_words).await.ok();

        self.stderr.hand_to(&mut self.out);
        self.broken_link = Some(self.stderr.end()).filter(|end| retry::may_help(status, end));
        let title = self.launch.agent.title();
        let message = match status {
            Some(status) if let Some(why) = self.launch.place.explain(status) => {
                format!("{title} has stopped. {why}")
            }
            Some(status) => format!("{title} ended unexpectedly ({status})."),
            None => format!("{title} closed its output unexpectedly."),
        };
        let failure = Failure::new(FailureCode::AgentError, message)
            .caused_by(&self.stderr.end())
            .remedied_by("The next message starts it again.");
        self.out.report(Report::Lost(failure));
    }

    async fn close(mut self, outlet: &mpsc::Sender<Vec<Report>>) -> Box<dyn Driver> {
        self.side.iter_mut().for_each(SideChannel::hang_up);
        drop(self.stdin);
        // An agent that cannot write cannot finish saving its conversation.
        let keep_reading = async {
            let stdout = async { while self.stdout.read(|_| {}).await {} };
            tokio::join!(stdout, self.stderr.read_to_end());
            std::future::pending().await
        };
        tokio::select! {
            () = self.process.end(EXIT_PATIENCE) => {}
            () = keep_reading => {}
        }
        self.stderr.hand_to(&mut self.out);
        self.out.report_diagnostics();
        outlet.send(self.out.take_reports()).await.ok();
        self.driver
    }
}

fn is_more_text(report: &Report) -> bool {
    matches!(report, Report::Event(_, EventKind::TextDelta { .. }))
}

fn translate(line: Line<'_>, driver: &mut dyn Driver, out: &mut Outbox) {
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

impl Stderr {
    async fn read(&mut self) {
        let note = |line: Line<'_>| {
            if let Line::Whole(bytes) = line {
                self.unread
                    .push(String::from_utf8_lossy(bytes).into_owned());
            }
        };
        self.is_open = self.lines.read(note).await;
    }

    async fn read_to_end(&mut self) {
        while self.is_open {
            self.read().await;
            self.unread.drain(..self.unread.len().saturating_sub(1000));
        }
    }

    fn hand_to(&mut self, out: &mut Outbox) {
        for line in self.unread.drain(..).filter(|line| !line.trim().is_empty()) {
            out.diagnose(&line);
            if self.last_lines.len() == STDERR_LINES_SHOWN {
                self.last_lines.pop_front();
            }
            self.last_lines.push_back(text::headline(&line));
        }
    }

    fn end(&mut self) -> String {
        self.last_lines.make_contiguous().join("\n")
    }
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
