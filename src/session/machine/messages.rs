//! Send, steer and queue, and what becomes of each message.

use super::Machine;
use crate::agent::{Instruction, Receipt};
use crate::model::{
    Delivery, EventKind, Failure, FailureCode, Message, MessageId, ModelInfo, Process, Refusal,
    RefusalCode, Submit,
};

impl Machine {
    pub(super) fn submit(&mut self, message: Message, how: Submit) -> Result<(), Refusal> {
        self.check_message(&message)?;
        match how {
            _ if self.task.phase().is_none() => self.start_turn(message),
            Submit::Send => self.ensure_no_turn("send again")?,
            Submit::Steer if self.task.can_steer() => self.steer(message),
            Submit::Steer | Submit::Queue => self.enqueue(message)?,
        }
        Ok(())
    }

    pub(super) fn check_message(&self, message: &Message) -> Result<(), Refusal> {
        Message::check(&message.text)?;
        self.ensure_active()?;
        if self.leaving.is_some() {
            return Err(RefusalCode::Busy.because(format!(
                "`{}` is closing. Send it again in a moment.",
                self.task.name()
            )));
        }
        // Until an agent has been heard from, it may yet turn out to take images.
        match self
            .image_obstacle(message)
            .filter(|_| self.task.checkpoint.is_some())
        {
            Some(obstacle) => Err(RefusalCode::Unsupported.because(obstacle)),
            None => Ok(()),
        }
    }

    fn image_obstacle(&self, message: &Message) -> Option<String> {
        let model = self
            .task
            .settings
            .model
            .as_ref()
            .or(self.task.model_used.as_ref());
        let blind = match model.and_then(|id| ModelInfo::find(&self.surroundings.models, id)) {
            _ if message.images.is_empty() => return None,
            _ if !self.task.capabilities.images => &self.task.identity.agent,
            Some(model) if !model.takes_images => &model.name,
            _ => return None,
        };
        Some(format!(
            "{blind} takes no images. Without the @, a path is only text."
        ))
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
                if let Some(obstacle) = message
                    .as_ref()
                    .and_then(|message| self.image_obstacle(message))
                {
                    return self.abandon(Failure::new(FailureCode::Rejected, obstacle).into());
                }
                self.prompt = None;
                if let Some(message) = message {
                    let mode = self.task.settings.mode;
                    self.instruct(Instruction::Prompt { message, mode });
                }
            }
        }
    }
}
