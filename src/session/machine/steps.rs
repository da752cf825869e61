//! A limit on a turn's model calls, for an agent that takes none and does not tell of its calls.
//!
//! The model is called again whenever its tool calls have all ended, so that is what is counted.

use std::collections::HashSet;

use super::Machine;
use crate::model::{EventKind, ItemId, Phase};

#[derive(Default)]
pub(super) struct Steps {
    open_calls: HashSet<ItemId>,
    taken: u32,
    /// The turn is being stopped for this reason, and not by the user.
    pub are_used_up: bool,
}

impl Steps {
    /// For each event of the main agent's.
    pub fn count(&mut self, kind: &EventKind) {
        match kind {
            EventKind::TurnStarted => *self = Self::default(),
            EventKind::ToolStarted { id, .. } => drop(self.open_calls.insert(id.clone())),
            EventKind::ToolStatus { id, status } if !status.is_open() => {
                self.taken += u32::from(self.open_calls.remove(id) && self.open_calls.is_empty());
            }
            _ => {}
        }
    }
}

impl Machine {
    pub(super) fn stop_at_step_limit(&mut self) {
        let is_reached = self
            .surroundings
            .step_limit
            .is_some_and(|limit| self.steps.taken >= limit);
        if is_reached && self.task.phase() == Some(Phase::Working) {
            self.cancel();
            self.steps.are_used_up = true;
        }
    }
}
