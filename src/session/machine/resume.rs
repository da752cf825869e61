//! A conversation is resumed only where it can be found, and says what has changed around it.

use super::Machine;
use crate::model::{EventKind, Failure, FailureCode, Fingerprint, Level};

impl Machine {
    /// Before each launch, with what the agent is about to be given.
    pub fn check_fingerprint(&mut self, fingerprint: Fingerprint) -> Result<(), Failure> {
        let before = self.task.fingerprint.as_ref();
        if before == Some(&fingerprint) {
            return Ok(());
        }
        if let Some(before) = before.filter(|_| self.task.checkpoint.is_some()) {
            let moved = fingerprint.moved_since(before);
            if !moved.is_empty() {
                let failure = Failure::new(
                    FailureCode::Incompatible,
                    "The conversation cannot be resumed.",
                );
                return Err(failure.caused_by(&moved.join("\n")));
            }
            let changed = fingerprint.changed_since(before).join(", ");
            self.is_upgraded = before.version != fingerprint.version;
            if !changed.is_empty() && !self.is_upgraded {
                self.notice(
                    Level::Info,
                    format!("Changed since the agent last ran: {changed}."),
                );
            }
        }
        self.emit(EventKind::Fingerprinted { fingerprint });
        Ok(())
    }

    pub fn rules(&self) -> &crate::config::Permissions {
        &self.surroundings.rules
    }
}
