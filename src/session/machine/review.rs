//! When a task's files and conversation may be put back, and the record of it.

use super::Machine;
use crate::model::{
    Cut, EventKind, Failure, FailureCode, Outcome, Refusal, RefusalCode, Reversal, ReviewEvent,
    Stage, Verdict,
};

impl Machine {
    /// What the actor has done to the files, or learnt of them.
    pub fn note(&mut self, event: ReviewEvent) {
        self.emit(event.into());
    }

    /// What did not come from the task's agent as it runs now.
    pub fn record(&mut self, kind: EventKind) {
        self.emit(kind);
    }

    /// For an agent whose conversation has changed behind it.
    pub fn retire_agent(&mut self) {
        self.stop_agent();
        self.pause_queue();
    }

    pub fn concede(&mut self) -> Result<(), Refusal> {
        self.clear_queue();
        self.abandon(Outcome::Cancelled);
        self.requeue_unsent();
        self.clear_queue();
        self.set_stage(Stage::Archived)
    }

    /// Whoever ran it is gone.
    pub(super) fn give_up_check(&mut self) {
        if self.task.work.is_checking() {
            self.note(ReviewEvent::CheckEnded {
                verdict: Verdict::Stopped,
                tree: None,
            });
        }
        if self.task.work.retries.is_some() {
            self.note(ReviewEvent::Retrying { retries: None });
        }
    }

    pub fn check_turn_is_over(&self, wish: &str) -> Result<(), Refusal> {
        self.ensure_active()?;
        self.ensure_no_turn(wish)
    }

    /// What it takes for the agent to remember nothing from this turn on.
    pub fn cut_before(&self, turn: u32) -> Result<Cut, Refusal> {
        self.ensure_active()?;
        let first = self.task.find_turn(Some(turn))?;
        if first.is_forgotten {
            return Err(RefusalCode::InvalidInput.because(format!(
                "Turn {turn} is no longer part of the conversation. Rewind its code alone, or fork."
            )));
        }
        let turns = self.task.work.turns.iter();
        let turns = turns.filter(|it| it.number >= turn && !it.is_forgotten);
        Ok(Cut {
            turns: turns.map(|turn| turn.number).collect(),
            before: self.task.checkpoint.clone(),
            after: self.task.branch_of(first.checkpoint.as_ref()),
        })
    }

    /// The running agent has the conversation as it was, so it has to go.
    pub fn before_reversing(&mut self, reversal: &Reversal) {
        if reversal.conversation.is_some() {
            self.retire_agent();
        }
    }

    /// An agent may refuse a point in its past, such as one before it compacted.
    pub(super) fn give_up_branch(&mut self, failure: Failure) -> Failure {
        let is_borrowed = self
            .task
            .checkpoint
            .as_ref()
            .is_some_and(|it| it.is_borrowed);
        if !is_borrowed || failure.code != FailureCode::ResumeRejected {
            return failure;
        }
        self.note(ReviewEvent::branched(
            "The agent cannot go back to that point.",
            None,
        ));
        failure.remedied_by("Send the message again.")
    }

    pub(super) fn save_position(&mut self, position: String) {
        if let Some(mut checkpoint) = self.task.checkpoint.clone().filter(|it| !it.is_borrowed) {
            checkpoint.position = Some(position);
            self.emit(EventKind::CheckpointSaved { checkpoint });
        }
    }
}
