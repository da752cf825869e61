//! The queue, which we hold and the agent never sees.

use super::Machine;
use crate::model::{Delivery, EventKind, Message, MessageId, Refusal, RefusalCode};

const QUEUE_LENGTH: usize = 100;

impl Machine {
    pub(super) fn enqueue(&mut self, message: Message) -> Result<(), Refusal> {
        if self.task.queue.len() >= QUEUE_LENGTH {
            let reason =
                format!("The queue is full at {QUEUE_LENGTH} messages. Wait for it to drain.");
            return Err(RefusalCode::Busy.because(reason));
        }
        let position = self.task.queue.len() + 1;
        self.emit(EventKind::MessageQueued { message, position });
        Ok(())
    }

    /// The message and its position, from 1.
    fn queued(&self, id: &MessageId) -> Result<(Message, usize), Refusal> {
        let found = self
            .task
            .queue
            .iter()
            .zip(1..)
            .find(|(message, _)| message.id == *id);
        let (message, position) = found.ok_or_else(|| {
            RefusalCode::NotFound.because("That message has already left the queue.")
        })?;
        Ok((message.clone(), position))
    }

    pub(super) fn unqueue(&mut self, id: &MessageId) -> Result<(), Refusal> {
        if !self.task.unqueued.contains(id) {
            self.queued(id)?;
            self.settle(id.clone(), Delivery::Cancelled);
        }
        Ok(())
    }

    pub(super) fn clear_queue(&mut self) {
        for message in self.task.queue.clone() {
            self.settle(message.id, Delivery::Cancelled);
        }
    }

    pub(super) fn edit_queued(&mut self, message: Message) -> Result<(), Refusal> {
        self.check_message(&message)?;
        let (_, position) = self.queued(&message.id)?;
        self.emit(EventKind::MessageQueued { message, position });
        Ok(())
    }

    pub(super) fn move_queued(&mut self, id: &MessageId, position: usize) -> Result<(), Refusal> {
        let (message, _) = self.queued(id)?;
        let position = position.clamp(1, self.task.queue.len());
        self.emit(EventKind::MessageQueued { message, position });
        Ok(())
    }

    pub(super) fn send_queued_now(&mut self, id: &MessageId) -> Result<(), Refusal> {
        let (message, _) = self.queued(id)?;
        self.check_message(&message)?;
        match self.task.phase() {
            None => self.start_turn(message),
            Some(_) if self.task.can_steer() => self.steer(message),
            Some(_) => {
                return Err(RefusalCode::Unsupported.because(
                    "This turn cannot be steered. Move the message to the front, or stop the turn.",
                ));
            }
        }
        Ok(())
    }

    pub(super) fn pause_queue(&mut self) {
        let would_go_on = !self.task.queue_paused || self.task.resumes_at.is_some();
        if !self.task.queue.is_empty() && would_go_on {
            self.emit(EventKind::QueuePaused);
        }
    }
}
