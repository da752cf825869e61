//! A task that goes on with another agent, and a conversation that began outside any task.

use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{
    Capabilities, Checkpoint, Entrant, Event, EventKind, Fingerprint, Outcome, Protocol, Settings,
    Task, TaskId, Tree, Usage,
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct HandOff {
    pub to: Entrant,
    /// In place of the one that is made from the log.
    pub brief: Option<String>,
    /// Without one, an unfinished turn is taken up and otherwise the new agent waits.
    pub prompt: Option<String>,
}

/// An agent, and all of a task that belongs to it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Seat {
    pub agent: String,
    pub protocol: Option<Protocol>,
    pub settings: Settings,
    pub capabilities: Capabilities,
    pub checkpoint: Option<Checkpoint>,
    #[serde(default)]
    pub fingerprint: Option<Fingerprint>,
    pub usage: Usage,
    pub needs_brief: bool,
}

/// A hand-off whose new agent has not yet got through a turn.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Handover {
    pub from: Seat,
    pub brief: Option<String>,
    /// The new agent has said or done something, which the old one does not know of.
    #[serde(default)]
    pub has_worked: bool,
}

/// A conversation that an agent keeps.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Conversation {
    pub agent: String,
    pub id: String,
    pub title: String,
    pub updated: Option<Timestamp>,
}

impl Conversation {
    /// Always the same, so that importing it twice makes one task.
    pub fn task_id(&self) -> TaskId {
        let id = Uuid::new_v5(&Uuid::NAMESPACE_OID, self.id.as_bytes());
        id.to_string().into()
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Import {
    pub dir: PathBuf,
    pub conversation: Conversation,
    pub name: Option<String>,
}

/// How things stood when the user left for the agent's own TUI.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Departure {
    /// A digest of each turn's prompt.
    pub turns: Vec<String>,
    pub files: Option<Tree>,
}

impl Task {
    pub fn seat(&self, protocol: Option<Protocol>) -> Seat {
        Seat {
            agent: self.identity.agent.clone(),
            protocol,
            settings: self.settings.clone(),
            capabilities: self.capabilities.clone(),
            checkpoint: self.checkpoint.clone(),
            fingerprint: self.fingerprint.clone(),
            usage: self.usage,
            needs_brief: self.work.needs_brief,
        }
    }

    /// Whether this is its conversation, or one that it has gone on from.
    pub fn has_had(&self, conversation: &Conversation) -> bool {
        self.conversations.contains(&conversation.id)
    }

    pub(super) fn apply_to_handover(&mut self, event: &Event) {
        match &event.kind {
            EventKind::HandedOff { to, handover } => {
                let left = std::mem::replace(&mut self.handover, handover.clone());
                if left.is_some_and(|it| it.has_worked) {
                    self.forget_positions();
                }
                self.identity.agent.clone_from(&to.agent);
                self.settings = to.settings.clone();
                self.capabilities = to.capabilities.clone();
                self.checkpoint.clone_from(&to.checkpoint);
                self.fingerprint.clone_from(&to.fingerprint);
                (self.usage, self.quota, self.model_used) = (to.usage, None, None);
                self.work.needs_brief = to.needs_brief;
                self.work.reversals.retain(|it| it.conversation.is_none());
            }
            EventKind::CheckpointSaved { checkpoint }
                if !self.conversations.contains(&checkpoint.conversation) =>
            {
                self.conversations.push(checkpoint.conversation.clone())
            }
            EventKind::TextStarted { .. } | EventKind::ToolStarted { .. }
                if let (Some(handover), Some(_)) = (&mut self.handover, event.turn) =>
            {
                handover.has_worked = true
            }
            EventKind::TurnFinished { outcome } => {
                let is_through = |it: &mut Box<Handover>| match outcome {
                    Outcome::Completed { .. } => true,
                    Outcome::Cancelled | Outcome::Interrupted => it.has_worked,
                    Outcome::Failed { .. } => false,
                };
                if self.handover.take_if(is_through).is_some() {
                    self.forget_positions();
                }
            }
            _ => {}
        }
    }

    /// One agent cannot go back to a point in another's conversation.
    fn forget_positions(&mut self) {
        for checkpoint in self.work.turns.iter_mut().flat_map(|it| &mut it.checkpoint) {
            checkpoint.position = None;
        }
    }
}
