//! `!` commands. Their output waits above the composer, and goes with the next message.

use super::{App, Effect};
use crate::model::text::{clean, fenced};
use crate::session::DraftOf;
use crate::tui::field::is_bulky;

/// The end of an output is what tells how it went, and more would crowd the agent's context.
const BYTES_SENT: usize = 32 * 1024;

pub struct ShellRun {
    id: RunId,
    owner: DraftOf,
    pub line: String,
    output: Vec<u8>,
    pub state: RunState,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct RunId(u64);

#[derive(Debug, PartialEq)]
pub enum RunState {
    Running,
    Done,
    Failed(String),
}

impl ShellRun {
    /// At most about this many bytes of the output.
    pub fn end(&self, bytes: usize) -> String {
        let end = &self.output[self.output.len().saturating_sub(bytes)..];
        clean(&String::from_utf8_lossy(end)).trim_end().to_owned()
    }

    fn report(&self) -> String {
        let cut = if self.output.len() > BYTES_SENT {
            "[the start is left out]\n"
        } else {
            ""
        };
        let ending = match &self.state {
            RunState::Running => "it is still running",
            RunState::Done => "it succeeded",
            RunState::Failed(fault) => fault,
        };
        let session = format!("$ {}\n{cut}{}", self.line, self.end(BYTES_SENT));
        format!(
            "\n\nI ran this myself ({ending}):\n{}",
            fenced("console", &session)
        )
    }
}

impl App {
    /// The command that the draft is, if it is one. Text long enough to fold is a paste, whatever it begins with.
    pub fn typed_command(&self) -> Option<&str> {
        let field = &self.composers.get(&self.draft_owner())?.field;
        let line = field
            .text()
            .strip_prefix('!')
            .filter(|_| !is_bulky(field.text()))?;
        // That is an image in Markdown.
        Some(line).filter(|line| !line.starts_with('[') || line.starts_with("[ "))
    }

    /// Oldest first.
    pub fn shell_runs(&self) -> impl DoubleEndedIterator<Item = &ShellRun> {
        let owner = self.draft_owner();
        self.runs.iter().filter(move |run| run.owner == owner)
    }

    pub(super) fn run_shell(&mut self, line: String) {
        self.last_run.0 += 1;
        let (id, owner) = (self.last_run, self.draft_owner());
        let task = self.entry().map(|entry| Box::new(entry.task.clone()));
        self.effects.push(Effect::RunShell(
            id,
            line.clone(),
            self.dir().to_owned(),
            task,
        ));
        self.runs.push(ShellRun {
            id,
            owner,
            line,
            output: Vec::new(),
            state: RunState::Running,
        });
    }

    pub(super) fn on_shell(&mut self, id: RunId, output: &[u8], state: RunState) {
        if let Some(run) = self
            .runs
            .iter_mut()
            .find(|run| run.id == id && run.state == RunState::Running)
        {
            run.output.extend_from_slice(output);
            run.state = state;
        }
    }

    /// Stops the latest command, or drops it if it has ended. False if there is none.
    pub(super) fn dismiss_shell_run(&mut self) -> bool {
        let owner = self.draft_owner();
        let Some(index) = self.runs.iter().rposition(|run| run.owner == owner) else {
            return false;
        };
        match &mut self.runs[index] {
            ShellRun {
                id,
                state: state @ RunState::Running,
                ..
            } => {
                *state = RunState::Failed("stopped".to_owned());
                self.effects.push(Effect::StopShell(*id));
            }
            _ => drop(self.runs.remove(index)),
        }
        true
    }

    /// What to add to a message. A command that still runs stays, for what it prints next.
    pub(super) fn take_shell_reports(&mut self) -> String {
        let (owner, mut reports) = (self.draft_owner(), String::new());
        self.runs.retain_mut(|run| {
            let is_running = run.state == RunState::Running;
            if run.owner == owner && !(is_running && run.output.is_empty()) {
                reports += &run.report();
                run.output.clear();
            }
            run.owner != owner || is_running
        });
        reports
    }
}
