//! What is typed and not sent. Two windows on one task share its draft.

use jiff::Timestamp;

use super::Manager;
use crate::model::Refusal;
use crate::store::{DraftOf, Sent};

impl Manager {
    pub fn draft(&self, owner: &DraftOf) -> Result<String, Refusal> {
        Ok(self.shared.store.draft(owner)?)
    }

    /// `known` is what the caller last read or wrote. Anything else is another window's text, which
    /// goes to the history so as not to be lost. True if there was any.
    pub fn save_draft(&self, owner: &DraftOf, known: &str, text: &str) -> Result<bool, Refusal> {
        let (store, found) = (&self.shared.store, self.draft(owner)?);
        let is_anothers = ![known, text, ""].contains(&found.as_str());
        if is_anothers {
            let (project, task) = match owner {
                DraftOf::NewTaskIn(project) => (Some(project.clone()), None),
                DraftOf::Task(id) => (
                    store.task(id).read_record()?.map(|it| it.identity.project),
                    Some(id.clone()),
                ),
            };
            if let Some(project) = project {
                self.remember(&Sent {
                    at: Timestamp::now(),
                    project,
                    task,
                    text: found,
                })?;
            }
        }
        store.save_draft(owner, text)?;
        Ok(is_anothers)
    }
}
