//! What became of a message or a request, which the log remembers for ever.

use super::Manager;
use crate::model::{Delivery, EventKind, MessageId, Refusal, RequestId, Resolution, TaskId};
use crate::store::TaskDir;

impl Manager {
    /// `None` while it is queued or on its way.
    pub fn delivery(
        &self,
        task: &TaskId,
        message: &MessageId,
    ) -> Result<Option<Delivery>, Refusal> {
        let events = self
            .shared
            .store
            .task(task)
            .events_naming(message.as_str())?;
        Ok(events.into_iter().find_map(|event| match event.kind {
            EventKind::MessageSettled { id, delivery } if id == *message => Some(delivery),
            _ => None,
        }))
    }

    pub fn resolution(
        &self,
        task: &TaskId,
        request: &RequestId,
    ) -> Result<Option<Resolution>, Refusal> {
        resolution(&self.shared.store.task(task), request)
    }
}

pub(super) fn resolution(
    files: &TaskDir,
    request: &RequestId,
) -> Result<Option<Resolution>, Refusal> {
    let events = files.events_naming(request.as_str())?;
    Ok(events.into_iter().find_map(|event| match event.kind {
        EventKind::RequestResolved { id, resolution, .. } if id == *request => Some(resolution),
        _ => None,
    }))
}
