//! What the user has sent, for recall.

use super::Manager;
use crate::model::Refusal;
use crate::store::Sent;

impl Manager {
    /// Oldest first.
    pub fn sent(&self) -> Result<Vec<Sent>, Refusal> {
        Ok(self.shared.store.history()?)
    }

    pub fn remember(&self, sent: &Sent) -> Result<(), Refusal> {
        Ok(self.shared.store.add_to_history(sent)?)
    }
}
