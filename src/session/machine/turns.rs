//! How turns begin and end. Every turn that starts gets exactly one finish.

use super::{Effect, Leaving, Machine};
use crate::agent::Instruction;
use crate::model::{
    Delivery, EventKind, Failure, FailureCode, Message, MessageId, Outcome, Phase, Process,
    Progress,
};

impl Machine {
    /// Does whatever has become possible.
    pub(super) fn advance(&mut self) {
        if self.task.phase().is_some() {
            return self.deliver_prompt();
        }
        if let Some(leaving) = self.leaving {
            return self.leave(leaving);
        }
        if self.trial.is_some() && self.task.process == Process::Absent {
            self.launch();
        }
        // A steer that crossed the turn's end is still to be delivered or handed back.
        if self.task.in_flight.len() > self.unsent.len() {
            return;
        }
        if !matches!(&self.task.progress, Progress::Finished(last) if last.is_completed()) {
            self.requeue_unsent();
        }
        // A plan that waits for its review is not yet the end of its turn's work.
        let may_drain = !self.task.queue_paused && self.task.requests.is_empty();
        let queued = self.task.queue.first().filter(|_| may_drain);
        if let Some(next) = self.unsent_messages().first().or(queued).cloned() {
            self.start_turn(next);
            self.deliver_prompt();
        }
    }

    pub(super) fn start_turn(&mut self, message: Message) {
        self.unsent.retain(|unsent| *unsent != message.id);
        self.prompt = Some(message.id.clone());
        self.opener.clone_from(&self.prompt);
        self.emit(EventKind::TurnStarted);
        self.emit(EventKind::MessageSending {
            message,
            steer: false,
        });
    }

    pub(super) fn launch(&mut self) {
        if let (Some(checkpoint), Some(protocol)) = (&self.task.checkpoint, self.protocol)
            && checkpoint.protocol != protocol
        {
            let (agent, before) = (&self.task.identity.agent, checkpoint.protocol);
            let message = format!(
                "`{agent}` spoke {before:?} in this conversation, and now speaks {protocol:?}."
            );
            return self.abandon(Failure::new(FailureCode::Incompatible, message).into());
        }
        self.is_single_use = false;
        self.emit(EventKind::AgentStarting);
        self.effects.push(Effect::Launch);
    }

    /// That of the prompt which waits for the launch.
    pub fn awaited_schema(&self) -> Option<String> {
        let mut in_flight = self.task.in_flight.iter();
        in_flight
            .find(|it| Some(&it.id) == self.prompt.as_ref())?
            .schema
            .clone()
    }

    pub(super) fn cancel(&mut self) {
        self.steps.are_used_up = false;
        match self.task.phase() {
            Some(Phase::Starting) => self.abandon(self.cancelled()),
            Some(Phase::Working) => {
                self.emit(EventKind::TurnCancelling);
                self.abort_requests();
                self.instruct(Instruction::Interrupt);
            }
            Some(Phase::Cancelling) => {}
            // A relaunch for another model may be waiting for trust.
            None if self.task.process == Process::Starting => self.abandon(self.cancelled()),
            // A plan, or a request of background work, outlives its turn.
            None => {
                if self.task.resumes_at.is_some() {
                    self.pause_queue();
                }
                for request in self.task.requests.clone() {
                    self.turn_down(request.id);
                    self.pause_queue();
                }
            }
        }
    }

    /// The agent has had its time to obey a cancel.
    pub fn on_grace_expired(&mut self) {
        if self.task.phase() == Some(Phase::Cancelling) {
            self.abandon(self.cancelled());
            self.advance();
        }
    }

    /// The log cannot be written, so `dropped` were not carried out and nothing more may be.
    pub fn on_storage_failure(&mut self, cause: &str, dropped: Vec<Effect>) {
        for effect in dropped {
            match effect {
                Effect::Instruct(Instruction::Prompt { message, .. }) => {
                    self.prompt = Some(message.id)
                }
                Effect::Instruct(Instruction::Steer(message)) => self.unsent.push(message.id),
                _ => {}
            }
        }
        let failure = Failure::new(FailureCode::Storage, "Cannot save this task.")
            .caused_by(cause)
            .remedied_by("Free some space or fix the permissions, then send again.");
        self.abandon(failure.into());
        self.requeue_unsent();
        self.pause_queue();
    }

    pub(super) fn unread_prompt(&self) -> Option<MessageId> {
        let is_in_flight = |id: &MessageId| self.task.in_flight.iter().any(|it| it.id == *id);
        self.opener
            .clone()
            .filter(|id| is_in_flight(id) && !self.unsent.contains(id))
    }

    pub(super) fn on_turn_ended(&mut self, outcome: Outcome) {
        // That was the agent's own turn, and ours is still to come.
        if self
            .crossed
            .take()
            .is_some_and(|prompt| Some(prompt) == self.unread_prompt())
        {
            return;
        }
        let needs_login =
            matches!(&outcome, Outcome::Failed { failure } if failure.code == FailureCode::Auth);
        self.finish_turn(self.with_reset_time(outcome.clone()));
        self.hand_back_if_failed(&outcome);
        // Only a new process is sure to see a new login.
        if needs_login || self.is_single_use {
            self.stop_agent();
        }
    }

    /// Ends the turn without the agent's help, and the agent with it.
    pub(super) fn abandon(&mut self, outcome: Outcome) {
        self.give_up_trial(&outcome);
        if let Some(prompt) = self.prompt.take() {
            let delivery = match &outcome {
                Outcome::Failed { failure } => Delivery::Rejected {
                    reason: failure.message.clone(),
                },
                _ => Delivery::Cancelled,
            };
            self.settle(prompt, delivery);
        }
        self.doubt_in_flight();
        self.finish_turn(outcome.clone());
        self.stop_agent();
        self.hand_back_if_failed(&outcome);
    }

    pub(super) fn stop_agent(&mut self) {
        if matches!(self.task.process, Process::Starting | Process::Ready) {
            self.doubt_in_flight();
            self.abort_requests();
            self.emit(EventKind::AgentStopping);
            self.effects.push(Effect::Stop);
        }
    }

    /// No receipt will come now for what the agent was given.
    fn doubt_in_flight(&mut self) {
        let in_flight = self.task.in_flight.iter().map(|message| message.id.clone());
        let given: Vec<_> = in_flight.filter(|id| !self.unsent.contains(id)).collect();
        for id in given {
            self.settle(id, Delivery::Uncertain);
            self.pause_queue();
        }
    }

    fn finish_turn(&mut self, outcome: Outcome) {
        // Whatever the agent makes of a cancel, the user asked for one.
        let outcome = match self.task.phase() {
            None => return,
            Some(Phase::Cancelling) if outcome != Outcome::Interrupted => self.cancelled(),
            Some(_) => outcome,
        };
        if !outcome.is_completed() {
            self.abort_requests();
            self.pause_queue();
        }
        self.emit(EventKind::TurnFinished { outcome });
    }

    fn cancelled(&self) -> Outcome {
        match self.leaving {
            Some(Leaving::Shutdown) => Outcome::Interrupted,
            None if self.steps.are_used_up => Outcome::Completed {
                stop_reason: Some("max_turn_requests".to_owned()),
            },
            Some(Leaving::Close) | None => Outcome::Cancelled,
        }
    }

    fn leave(&mut self, leaving: Leaving) {
        self.trial = None;
        self.stop_agent();
        self.requeue_unsent();
        self.pause_queue();
        if leaving == Leaving::Close && self.task.process == Process::Absent {
            self.leaving = None;
            self.emit(EventKind::Closed);
        }
    }
}
