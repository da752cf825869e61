//! Tasks that another process runs. What it logs is published here as if it had happened here, and
//! if it dies, what it left open is settled here.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex, OnceLock};

use super::manager::Shared;
use super::{Manager, Reach};
use crate::model::{Event, Refusal, TaskId};
use crate::runner::locked;
use crate::store::Watch;

/// The thread only waits, and then folds a few events.
const WAITER_STACK_BYTES: usize = 1024 * 1024;

#[derive(Default)]
pub(super) struct Following {
    watch: OnceLock<Result<Watch, Refusal>>,
    /// For each task, a `seq` that no viewer in this process is behind.
    seen: Mutex<HashMap<TaskId, u64>>,
    /// The tasks whose holder's end is being waited for.
    awaited: Mutex<HashSet<TaskId>>,
}

impl Manager {
    /// From now on, subscribers get the events of every task, whichever process runs it.
    pub fn follow_others(&self) -> Result<(), Refusal> {
        let shared = Arc::downgrade(&self.shared);
        let on_change = move |id| {
            if let Some(shared) = shared.upgrade()
                && shared.catch_up(&id)
            {
                shared.await_holder(&id);
            }
        };
        let start = || {
            self.shared.store.watch(on_change).map_err(|error| {
                let mut refusal = Refusal::from(error);
                refusal
                    .message
                    .insert_str(0, "Cannot follow tasks that run elsewhere: ");
                refusal
            })
        };
        let watch = self.shared.following.watch.get_or_init(start);
        watch.as_ref().map(drop).map_err(Clone::clone)
    }

    /// [`Self::follow_others`], for a subscriber that read the task before it knew that it had to.
    pub fn keep_up_with(&self, id: &TaskId) -> Result<(), Refusal> {
        self.follow_others()?;
        self.shared.catch_up(id);
        self.shared.await_holder(id);
        Ok(())
    }
}

impl Shared {
    /// A viewer has been given the task as of `seq`.
    pub(super) fn note_read(&self, id: &TaskId, seq: u64) {
        let mut seen = locked(&self.following.seen);
        let known = seen.entry(id.clone()).or_insert(seq);
        if *known > seq && self.following.watch.get().is_some() {
            *known = seq;
            drop(seen);
            self.catch_up(id);
        }
    }

    /// An actor here has published the task up to `seq`.
    pub(super) fn note_published(&self, id: &TaskId, seq: u64) {
        locked(&self.following.seen).insert(id.clone(), seq);
    }

    /// Publishes what others have logged since we last looked. True if there was any.
    pub(super) fn catch_up(&self, id: &TaskId) -> bool {
        if self.owned().contains(id) {
            return false;
        }
        let files = self.store.task(id);
        // Held to the end, so that batches go out in order.
        let mut seen = locked(&self.following.seen);
        if !files.exists() {
            let deleted = seen.remove(id).map(|seq| Event::deletion(id, seq));
            self.publish(Vec::from_iter(deleted));
            return false;
        }
        let known = seen.entry(id.clone()).or_default();
        // Of a task that is new here and has a long past, the gap makes viewers read just the end.
        if *known == 0
            && let Some(created) = files.start_of_long_log()
            && let Ok(Some(task)) = files.read_record()
        {
            self.publish(vec![created]);
            *known = task.seq.saturating_sub(1).max(1);
        }
        // A log that cannot be read is reported to whoever opens the task.
        let events = files.events_after(*known).unwrap_or_default();
        let last = events.last().map(|event| *known = event.seq);
        self.publish(events);
        last.is_some()
    }

    /// Takes the task over when its holder lets go, in case that is by dying.
    pub(super) fn await_holder(self: &Arc<Self>, id: &TaskId) {
        if !locked(&self.following.awaited).insert(id.clone()) {
            return;
        }
        let (shared, task) = (self.clone(), id.clone());
        let wait = move || {
            let waited = shared.store.task(&task).wait_for_holder();
            locked(&shared.following.awaited).remove(&task);
            shared.catch_up(&task);
            if waited.is_ok() {
                shared.snapshot(&task, Reach::NONE).ok();
            }
        };
        let thread = std::thread::Builder::new().stack_size(WAITER_STACK_BYTES);
        if thread.spawn(wait).is_err() {
            locked(&self.following.awaited).remove(id);
        }
    }
}
