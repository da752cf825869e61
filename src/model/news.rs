//! What is worth telling a user who is looking elsewhere.

use super::{Event, EventKind, Outcome, Request, Task};

impl EventKind {
    pub fn can_be_news(&self) -> bool {
        matches!(
            self,
            Self::RequestRaised { .. } | Self::RequestRepeated { .. } | Self::TurnFinished { .. }
        )
    }
}

impl Task {
    /// For events that have been folded in, so a request that a rule answered is already gone.
    pub fn news(&self, events: &[Event]) -> Option<String> {
        let news = |event: &Event| match &event.kind {
            EventKind::RequestRaised {
                request: Request { id, .. },
            }
            | EventKind::RequestRepeated { id } => {
                let request = self.requests.iter().find(|open| open.id == *id)?;
                Some(format!(
                    "needs you: {}",
                    request.ask.headline(&self.identity.dir)
                ))
            }
            EventKind::TurnFinished { outcome } => match outcome {
                Outcome::Completed { .. } if !self.is_busy() => Some("is done".to_owned()),
                Outcome::Failed { .. } => Some("failed".to_owned()),
                _ => None,
            },
            _ => None,
        };
        let news = events.iter().find_map(news)?;
        Some(format!("{} {news}", self.name()))
    }
}
