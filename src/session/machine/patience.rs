//! Limits that end a turn, and waiting for one of the user's plan to lift.

use jiff::SignedDuration;

use super::Machine;
use crate::model::{
    EventKind, Failure, FailureCode, Level, Message, Outcome, Refusal, RefusalCode,
};

const GO_ON: &str = "Continue where you left off.";
/// Our clock and the vendor's need not agree.
const RESET_MARGIN: SignedDuration = SignedDuration::from_secs(30);

impl Machine {
    pub fn fail_turn(&mut self, failure: Failure) {
        self.abandon(failure.into());
        self.advance();
    }

    /// A failure for want of quota says when there will be more, if that is known.
    pub(super) fn with_reset_time(&self, outcome: Outcome) -> Outcome {
        match (
            outcome,
            self.task.quota.as_ref().and_then(|quota| quota.resets_at()),
        ) {
            (Outcome::Failed { failure }, Some(reset)) if failure.code == FailureCode::Quota => {
                let time = reset.strftime("%a %H:%M UTC");
                let ways = failure.remedy.clone().unwrap_or_default();
                failure
                    .remedied_by(format!("The limit resets on {time}. {ways}"))
                    .into()
            }
            (outcome, _) => outcome,
        }
    }

    /// The message waits in the queue, where the user can see, change or remove it.
    pub(super) fn continue_at_reset(&mut self) -> Result<(), Refusal> {
        let reset = self.task.blocked_until().ok_or_else(|| {
            RefusalCode::Unsupported.because(
                "The last turn did not end at a usage limit with a known reset. Send a message instead.",
            )
        })?;
        if self
            .task
            .queue
            .first()
            .is_none_or(|first| first.text != GO_ON)
        {
            let message = Message::new(GO_ON, self.now);
            self.check_message(&message)?;
            self.emit(EventKind::MessageQueued {
                message,
                position: 1,
            });
        }
        let until = reset.saturating_add(RESET_MARGIN).unwrap_or(reset);
        self.emit(EventKind::QueueHeld { until });
        Ok(())
    }

    pub fn give_up_waiting(&mut self, why: &Refusal) {
        self.pause_queue();
        self.notice(Level::Warning, format!("The queue stays paused. {why}"));
    }
}
