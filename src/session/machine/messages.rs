//! Send, steer and queue, and what becomes of each message.

use super::Machine;
use crate::agent::{Instruction, Receipt};
use crate::model::{
    Delivery, EventKind, Message, MessageId, Process, Refusal, RefusalCode, Submit,
};

const QUEUE_LENGTH: usize = 100;

impl Machine {
    pub(super) fn submit(&mut self, message: Message, how: Submit) -> Result<(), Refusal> {
        Message::check(&message.text)?;
        if self.leaving.is_some() {
            let reason = format!(
                "`{}` is closing. Send it again in a moment.",
                self.task.name()
            );
            return Err(RefusalCode::Busy.because(reason));
        }
        match how {
            _ if self.task.phase().is_none() => self.start_turn(message),
            Submit::Send => self.ensure_no_turn("send again")?,
            Submit::Steer if self.task.can_steer() => self.steer(message),
            Submit::Steer | Submit::Queue if self.task.queue.len() >= QUEUE_LENGTH => {
                let reason =
                    format!("The queue is full at {QUEUE_LENGTH} messages. Wait for it to drain.");
                return Err(RefusalCode::Busy.because(reason));
            }
            Submit::Steer | Submit::Queue => {
                let position = self.task.queue.len() + 1;
                self.emit(EventKind::MessageQueued { message, position });
            }
        }
        Ok(())
    }

    /// For an agent that cannot be steered, the message waits to start the very next turn.
    pub(super) fn steer(&mut self, message: Message) {
        self.emit(EventKind::MessageSending {
            message: message.clone(),
            steer: true,
        });
        match self.task.can_steer() {
            true => self.instruct(Instruction::Steer(message)),
            false => self.unsent.push(message.id),
        }
    }

    pub(super) fn unqueue(&mut self, id: &MessageId) -> Result<(), Refusal> {
        if !self.task.queue.iter().any(|queued| queued.id == *id) {
            return Err(RefusalCode::NotFound.because("That message has already left the queue."));
        }
        self.settle(id.clone(), Delivery::Cancelled);
        Ok(())
    }

    pub(super) fn on_receipt(&mut self, id: MessageId, receipt: Receipt) {
        if !self.task.in_flight.iter().any(|message| message.id == id) || self.unsent.contains(&id)
        {
            return;
        }
        match receipt {
            Receipt::Delivered => self.settle(id, Delivery::Accepted),
            Receipt::Returned => self.unsent.push(id),
            Receipt::Rejected(reason) => {
                self.settle(id, Delivery::Rejected { reason });
                self.pause_queue();
            }
        }
    }

    /// The messages in flight that the agent does not have, oldest first.
    pub(super) fn unsent_messages(&self) -> Vec<Message> {
        let in_flight = self.task.in_flight.iter();
        in_flight
            .filter(|message| self.unsent.contains(&message.id))
            .cloned()
            .collect()
    }

    /// They were meant to go before anything queued, so they go to the front.
    pub(super) fn requeue_unsent(&mut self) {
        for (index, message) in self.unsent_messages().into_iter().enumerate() {
            self.emit(EventKind::MessageQueued {
                message,
                position: index + 1,
            });
            self.pause_queue();
        }
        self.unsent.clear();
    }

    pub(super) fn pause_queue(&mut self) {
        if !self.task.queue.is_empty() && !self.task.queue_paused {
            self.emit(EventKind::QueuePaused);
        }
    }

    /// Gives the agent the prompt that waited for it, starting the agent if need be.
    pub(super) fn deliver_prompt(&mut self) {
        let Some(id) = &self.prompt else { return };
        match self.task.process {
            Process::Absent => self.launch(),
            Process::Starting | Process::Stopping => {}
            Process::Ready => {
                let message = self
                    .task
                    .in_flight
                    .iter()
                    .find(|message| message.id == *id)
                    .cloned();
                self.prompt = None;
                if let Some(message) = message {
                    let mode = self.task.settings.mode;
                    self.instruct(Instruction::Prompt { message, mode });
                }
            }
        }
    }
}
