//! Lets a test decide when a reply goes on, so that it needs no sleeps.

use std::sync::{Arc, Condvar, Mutex};
use std::time::Duration;

/// Starts closed and, once opened, stays open. Clones are the same gate.
#[derive(Clone, Default)]
pub struct Gate(Arc<(Mutex<bool>, Condvar)>);

impl Gate {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn open(&self) {
        let (open, changed) = &*self.0;
        *open.lock().unwrap() = true;
        changed.notify_all();
    }

    pub(super) fn opens_within(&self, limit: Duration) -> bool {
        let (open, changed) = &*self.0;
        let waited = changed.wait_timeout_while(open.lock().unwrap(), limit, |open| !*open);
        *waited.unwrap().0
    }
}
