//! A project's command that the actor runs, shown in the transcript like a call of the agent's.

use std::time::Duration;

use super::Actor;
use crate::agent::masking;
use crate::model::{EventKind, ItemId, Refusal, Tool, ToolKind, ToolStatus};
use crate::workspace::{Progress, Script};

/// Of its output, so much goes in the log.
const SHOWN_BYTES: usize = 256 * 1024;

/// Dropping it ends the command.
pub(super) struct Job {
    script: Script,
    call: ItemId,
    written: usize,
}

pub(super) struct Ended {
    /// `Err` says how it failed.
    pub result: Result<(), String>,
    pub tail: String,
}

/// A task has one at a time: its set-up comes before its first turn, and a check between turns.
pub(super) async fn progress(job: &mut Option<Job>) -> Progress {
    match job {
        Some(job) => job.script.next().await,
        None => std::future::pending().await,
    }
}

impl Actor<'_> {
    pub(super) fn start_job(
        &mut self,
        name: &str,
        command: &str,
        limit: Duration,
    ) -> Result<(), Refusal> {
        let workspace = self.shared.workspace(self.machine.task());
        let script = workspace.start(command, self.serving.services.variables(), limit)?;
        let (id, tool) = (ItemId::random(), Tool::new(name, ToolKind::Other, command));
        self.show(EventKind::ToolStarted {
            id: id.clone(),
            tool,
        });
        self.show(EventKind::ToolStatus {
            id: id.clone(),
            status: ToolStatus::Running,
        });
        self.job = Some(Job {
            script,
            call: id,
            written: 0,
        });
        Ok(())
    }

    pub(super) fn on_job(&mut self, progress: Progress) {
        let Some(job) = &mut self.job else { return };
        match progress {
            Progress::Output(text) => {
                job.written += text.len();
                if job.written <= SHOWN_BYTES {
                    let (id, text) = (job.call.clone(), masking::mask_excerpt(&text));
                    self.show(EventKind::TextDelta { id, text });
                }
            }
            Progress::Ended(result) => {
                let (id, tail) = (job.call.clone(), masking::mask_excerpt(job.script.tail()));
                if job.written > SHOWN_BYTES {
                    let text = format!(
                        "\n[cut: the whole output was {} bytes]\n{tail}",
                        job.written
                    );
                    self.show(EventKind::TextDelta { id, text });
                }
                self.end_job(if result.is_ok() {
                    ToolStatus::Completed
                } else {
                    ToolStatus::Failed
                });
                match self.set_up.is_some() {
                    true => self.on_set_up_ended(Ended { result, tail }),
                    false => self.on_check_ended(Ended { result, tail }),
                }
            }
        }
        self.on_reports(Some(Vec::new()));
    }

    pub(super) fn end_job(&mut self, status: ToolStatus) {
        if let Some(Job { call: id, .. }) = self.job.take() {
            self.show(EventKind::ToolStatus { id, status });
        }
    }

    fn show(&mut self, kind: EventKind) {
        self.machine().record(kind);
    }
}
