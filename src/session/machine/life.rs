//! A task's stage, and the upkeep of its agent's process.

use super::Machine;
use crate::model::{EventKind, Process, Refusal, RefusalCode, Stage};

impl Machine {
    pub(super) fn set_stage(&mut self, stage: Stage) -> Result<(), Refusal> {
        if stage == self.task.stage {
            return Ok(());
        }
        if self.task.stage == Stage::Archived {
            return self.ensure_active();
        }
        if stage != Stage::Active {
            let wish = if stage == Stage::Settled {
                "settle it"
            } else {
                "archive it"
            };
            self.ensure_no_turn(wish)?;
            if !self.task.queue.is_empty() {
                let name = self.task.name();
                return Err(RefusalCode::Busy.because(format!(
                    "`{name}` has queued messages. Send or remove them, then {wish}."
                )));
            }
            self.trial = None;
            self.stop_agent();
        }
        self.emit(EventKind::StageChanged { stage });
        Ok(())
    }

    pub fn check_deletion(&self, force: bool) -> Result<(), Refusal> {
        if force || self.task.stage == Stage::Archived {
            return Ok(());
        }
        let message = format!(
            "`{}` is not archived. Archive it first, or pass --force.",
            self.task.name()
        );
        Err(RefusalCode::WrongStage.because(message))
    }

    pub fn ensure_active(&self) -> Result<(), Refusal> {
        let fault = match self.task.stage {
            Stage::Active => return Ok(()),
            Stage::Settled => "is settled. Reopen it first",
            Stage::Archived => "is archived, which is final. Start a new task",
        };
        Err(RefusalCode::WrongStage.because(format!("`{}` {fault}.", self.task.name())))
    }

    pub(super) fn ensure_no_turn(&self, wish: &str) -> Result<(), Refusal> {
        self.ensure_not_working(self.task.is_busy(), wish)
    }

    /// For what changes the files or the conversation under the agent, or ends its process and its
    /// background work with it.
    pub fn ensure_at_rest(&self, wish: &str) -> Result<(), Refusal> {
        self.ensure_not_working(!self.task.is_at_rest(), wish)
    }

    fn ensure_not_working(&self, is_working: bool, wish: &str) -> Result<(), Refusal> {
        if !is_working {
            return Ok(());
        }
        let message = format!(
            "`{}` is working. Wait for it or stop it, then {wish}.",
            self.task.name()
        );
        Err(RefusalCode::Busy.because(message))
    }

    /// Whether the agent only takes up memory, and the next prompt could bring it back whole.
    pub fn can_be_reaped(&self) -> bool {
        self.task.process == Process::Ready
            && self.task.is_at_rest()
            && self.task.capabilities.resume
    }

    pub fn reap(&mut self) {
        if self.can_be_reaped() {
            self.stop_agent();
        }
    }
}
