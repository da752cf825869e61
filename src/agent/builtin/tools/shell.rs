//! Commands, in the foreground and in the background. Nothing that one starts outlives it.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;
use tokio::process::ChildStdout;
use tokio::time::{Instant, sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::{Action, Call, Mishap, Output, Showing};
use crate::agent::Reporter;
use crate::agent::builtin::clip::Clip;
use crate::model::{
    EventKind, ItemId, Spawn, SubagentId, SubagentKind, SubagentStatus, Tool, ToolKind, ToolStatus,
    text,
};
use crate::runner::locked;
use crate::runner::{Invocation, Line, LineReader, Process};

const TIMEOUT_SECONDS: u64 = 120;
const LONGEST_WAIT_SECONDS: u64 = 3600;
const LINE_BYTES: usize = 8 * 1024 * 1024;
/// Something that escaped the end of its tree may hold the pipe for ever.
const LAST_WORDS: Duration = Duration::from_millis(200);
/// One pipe for both streams keeps their lines in order.
const MERGED: &str = r#"exec "$0" -c "$1" 2>&1"#;
/// No pager or editor may wait for a person.
const UNATTENDED: &[(&str, &str)] = &[
    ("PAGER", "cat"),
    ("GIT_PAGER", "cat"),
    ("GIT_EDITOR", "true"),
    ("GIT_TERMINAL_PROMPT", "0"),
];

/// Run a bash command in the project's directory. It has no stdin, and no state carries over.
/// Whatever it starts ends with it, so run servers and watchers with `background`.
#[derive(Deserialize, JsonSchema)]
pub(super) struct Shell {
    command: String,
    /// Seconds, 120 by default
    timeout: Option<u64>,
    /// Return at once with a job number
    background: Option<bool>,
}

/// Get the new output of a background command.
#[derive(Deserialize, JsonSchema)]
pub(super) struct Job {
    number: usize,
    /// Seconds to wait for its end
    wait: Option<u64>,
    stop: Option<bool>,
}

#[derive(Default)]
pub(in crate::agent::builtin) struct Jobs(Mutex<Vec<Arc<Command>>>);

struct Command {
    stop: CancellationToken,
    gone: CancellationToken,
    started: Instant,
    unread: Mutex<Clip>,
    /// With whether the model has heard of it.
    ending: Mutex<Option<(String, bool)>>,
}

impl Action for Shell {
    const NAME: &str = "shell";
    const ALIAS: &str = "bash";

    fn describe(&self, _: &Call) -> Result<Tool, String> {
        Ok(Tool::new(Self::NAME, ToolKind::Shell, &self.command))
    }

    async fn run(self, call: &Call<'_>) -> Result<Output, Mishap> {
        let started = Process::spawn(&self.invocation(call));
        let (process, pipes) =
            started.map_err(|error| format!("Cannot start a shell: {error}."))?;
        drop(pipes.stdin);
        let output = LineReader::new(pipes.stdout, LINE_BYTES);
        if self.background == Some(true) {
            return Ok(self.leave_running(call, process, output));
        }
        call.set(Showing::ShowsOwnOutput);
        let command = Command::new(call.cancel.clone());
        let seconds = self
            .timeout
            .filter(|&seconds| seconds > 0)
            .unwrap_or(TIMEOUT_SECONDS);
        let limit = Duration::from_secs(seconds.min(LONGEST_WAIT_SECONDS));
        let (status, ending) = command
            .watch(process, output, limit, &call.bench.reporter, &call.id)
            .await;
        let text = command.take_output();
        match status {
            SubagentStatus::Completed => Ok(text.into()),
            SubagentStatus::Cancelled => Err(Mishap(
                ToolStatus::Interrupted,
                format!("{text}[interrupted by the user]"),
            )),
            _ => Err(format!("{text}[{ending}]").into()),
        }
    }
}

impl Shell {
    fn invocation(&self, call: &Call) -> Invocation {
        let team = &call.bench.team;
        let keys = team.catalogue.key_variables().map(|name| (name, ""));
        let ours = UNATTENDED.iter().copied().chain(keys);
        let mut invocation = Invocation {
            program: "bash".into(),
            args: Vec::new(),
            env: team.launch.agent.env.clone(),
            dir: team.launch.dir.clone(),
        };
        invocation
            .env
            .extend(ours.map(|(name, value)| (name.to_owned(), value.to_owned())));
        let shell = invocation
            .locate()
            .map_or("/bin/sh".into(), |bash| bash.display().to_string());
        invocation.program = "/bin/sh".into();
        invocation.args = vec!["-c".into(), MERGED.into(), shell, self.command.clone()];
        invocation
    }

    fn leave_running(
        self,
        call: &Call,
        process: Process,
        output: LineReader<ChildStdout>,
    ) -> Output {
        let (team, reporter, id) = (
            &call.bench.team,
            call.bench.reporter.clone(),
            call.id.clone(),
        );
        let command = Arc::new(Command::new(CancellationToken::new()));
        let spawn = Spawn {
            id: SubagentId::random(),
            kind: SubagentKind::Command,
            call: Some(id.clone()),
            role: None,
            description: text::headline(&self.command),
        };
        team.state()
            .stoppers
            .insert(spawn.id.clone(), command.stop.clone());
        let mut jobs = locked(&team.jobs.0);
        jobs.push(Arc::clone(&command));
        call.set(Showing::EndsItself);
        reporter.say(|out| {
            out.event(EventKind::SubagentStarted {
                spawn: spawn.clone(),
            })
        });
        tokio::spawn(async move {
            let _gone = command.gone.drop_guard_ref();
            let (status, ending) = command
                .watch(process, output, Duration::MAX, &reporter, &id)
                .await;
            *locked(&command.ending) = Some((ending, false));
            reporter.say(|out| out.end_subagent(&spawn, status, None));
        });
        format!("Started as job {}.", jobs.len()).into()
    }
}

impl Action for Job {
    const NAME: &str = "job";
    const ALIAS: &str = "bash";

    fn describe(&self, _: &Call) -> Result<Tool, String> {
        let stopping = if self.stop == Some(true) {
            " (stop)"
        } else {
            ""
        };
        Ok(Tool::new(
            Self::NAME,
            ToolKind::Other,
            &format!("{}{stopping}", self.number),
        ))
    }

    async fn run(self, call: &Call<'_>) -> Result<Output, Mishap> {
        let job = locked(&call.bench.team.jobs.0)
            .get(self.number.wrapping_sub(1))
            .cloned();
        let job = job.ok_or("There is no such job. Those of an earlier launch have ended.")?;
        let mut seconds = self.wait.unwrap_or(0).min(LONGEST_WAIT_SECONDS);
        if self.stop == Some(true) {
            job.stop.cancel();
            seconds = LONGEST_WAIT_SECONDS;
        }
        call.unless_cancelled(timeout(Duration::from_secs(seconds), job.gone.cancelled()))
            .await?
            .ok();
        let state = match &mut *locked(&job.ending) {
            Some((ending, is_told)) => {
                *is_told = true;
                ending.clone()
            }
            None => format!("still running after {} s", job.started.elapsed().as_secs()),
        };
        Ok(format!("{}[{state}]", job.take_output()).into())
    }
}

impl Jobs {
    /// Of those that have ended unnoticed.
    pub fn news(&self) -> Vec<String> {
        let news = |(number, job): (usize, &Arc<Command>)| {
            let mut ending = locked(&job.ending);
            let (ending, is_told) = ending.as_mut()?;
            (!std::mem::replace(is_told, true))
                .then(|| format!("Job {number} has ended: {ending}."))
        };
        (1..).zip(locked(&self.0).iter()).filter_map(news).collect()
    }

    pub async fn end(&self) {
        let jobs = locked(&self.0).clone();
        jobs.iter().for_each(|job| job.stop.cancel());
        for job in jobs {
            job.gone.cancelled().await;
        }
    }
}

impl Drop for Jobs {
    fn drop(&mut self) {
        locked(&self.0).iter().for_each(|job| job.stop.cancel());
    }
}

impl Command {
    fn new(stop: CancellationToken) -> Self {
        Self {
            stop,
            gone: CancellationToken::new(),
            started: Instant::now(),
            unread: Mutex::default(),
            ending: Mutex::default(),
        }
    }

    /// Shows its output until it and all that it started are gone, and says how it ended.
    async fn watch(
        &self,
        mut process: Process,
        mut output: LineReader<ChildStdout>,
        limit: Duration,
        reporter: &Reporter,
        call: &ItemId,
    ) -> (SubagentStatus, String) {
        let show = async {
            let (mut is_open, mut text) = (true, String::new());
            while is_open {
                let gather = |line: Line<'_>| {
                    match line {
                        Line::Whole(bytes) => text += &String::from_utf8_lossy(bytes),
                        Line::TooLong => text += "[a line of over 8 MiB]",
                    }
                    text.push('\n');
                };
                is_open = output.read(gather).await;
                locked(&self.unread).push(&text);
                reporter.say(|out| out.append_output(call, &text));
                text.clear();
            }
        };
        let finished = CancellationToken::new();
        let run = async {
            let ending = tokio::select! {
                exit = process.exited() => match exit {
                    Ok(status) if status.success() => (SubagentStatus::Completed, status.to_string()),
                    Ok(status) => (SubagentStatus::Failed, status.to_string()),
                    Err(error) => (SubagentStatus::Failed, error.to_string()),
                },
                () = self.stop.cancelled() => (SubagentStatus::Cancelled, "stopped".to_owned()),
                () = sleep(limit) => (SubagentStatus::Failed, format!("timed out after {} s", limit.as_secs())),
            };
            process.end(Duration::ZERO).await;
            finished.cancel();
            ending
        };
        let show_to_the_end = async {
            tokio::select! {
                () = show => {}
                () = async { finished.cancelled().await; sleep(LAST_WORDS).await } => {}
            }
        };
        let ((status, ending), ()) = tokio::join!(run, show_to_the_end);
        if status == SubagentStatus::Failed {
            reporter.say(|out| out.append_output(call, &format!("[{ending}]")));
        }
        (status, ending)
    }

    fn take_output(&self) -> String {
        std::mem::take(&mut *locked(&self.unread)).finish()
    }
}
