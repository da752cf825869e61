//! Lets a test decide when a reply goes on, so that it needs no sleeps.

use std::sync::{Arc, Condvar, Mutex};
use std::time::Duration;

/// Starts closed and, once opened, stays open. Clones are the same gate.
#[derive(Clone, Default)]
pub struct Gate {
    state: Arc<(Mutex<bool>, Condvar)>,
    pause: Duration,
}

impl Gate {
    pub fn new() -> Self {
        Self::default()
    }

    /// An open gate that takes this long to pass.
    #[allow(dead_code, reason = "only the benchmark sets a pace")]
    pub fn pause(pause: Duration) -> Self {
        let gate = Self {
            pause,
            ..Self::default()
        };
        gate.open();
        gate
    }

    pub fn open(&self) {
        let (open, changed) = &*self.state;
        *open.lock().unwrap() = true;
        changed.notify_all();
    }

    pub(super) fn opens_within(&self, limit: Duration) -> bool {
        std::thread::sleep(self.pause);
        let (open, changed) = &*self.state;
        let waited = changed.wait_timeout_while(open.lock().unwrap(), limit, |open| !*open);
        *waited.unwrap().0
    }
}
