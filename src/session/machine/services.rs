//! The record of a task's services, which the actor runs.

use super::Machine;
use crate::model::{Condition, EventKind, Service};

impl Machine {
    pub fn note_services(&mut self, services: Vec<Service>) {
        if services != self.task.services {
            self.emit(EventKind::Services { services });
        }
    }

    /// Among the events that wait to be taken, so also if the next turn has begun.
    pub fn has_just_completed_a_turn(&self) -> bool {
        let mut kinds = self.events.iter().map(|event| &event.kind);
        kinds.any(
            |kind| matches!(kind, EventKind::TurnFinished { outcome } if outcome.is_completed()),
        )
    }

    /// Whoever ran them is gone.
    pub(super) fn give_up_services(&mut self) {
        let mut services = self.task.services.clone();
        let live = services.iter_mut().filter(|it| it.condition.is_live());
        live.for_each(|service| service.condition = Condition::default());
        self.note_services(services);
    }
}
