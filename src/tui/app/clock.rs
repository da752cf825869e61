//! What changes in a window with time alone.

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};

use super::App;

const TICK: Duration = Duration::from_secs(1);
/// How long the first of two presses counts.
const REPEAT_WINDOW: SignedDuration = SignedDuration::from_secs(2);

/// A key that changes what the next one means.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Armed {
    Leader,
    /// The first of two escapes.
    Interrupt {
        until: Timestamp,
    },
    Rewind {
        until: Timestamp,
    },
    Quit {
        until: Timestamp,
    },
    /// The draft looked like a mistyped command.
    SendAnyway,
}

impl App {
    pub fn set_time(&mut self, now: Timestamp) {
        self.now = now;
    }

    /// How soon something on screen changes with time alone. With `None`, no timer runs.
    pub(in crate::tui) fn next_tick(&self) -> Option<Duration> {
        let guard = self
            .overlay
            .as_ref()
            .and_then(|overlay| overlay.guarded_until(self.now))
            .or_else(|| self.review()?.guarded_until(self.now));
        let shows_a_clock = matches!(
            self.armed,
            Some(Armed::Interrupt { .. } | Armed::Rewind { .. } | Armed::Quit { .. })
        ) || self.board.entries().any(|entry| !entry.task.is_at_rest());
        guard
            .map(|end| end.duration_since(self.now).unsigned_abs())
            .or(shows_a_clock.then_some(TICK))
    }

    pub(in crate::tui) fn on_tick(&mut self) {
        let now = self.now;
        self.armed.take_if(|armed| matches!(*armed, Armed::Interrupt { until } | Armed::Rewind { until } | Armed::Quit { until } if until <= now));
    }

    pub(super) fn repeat_deadline(&self) -> Timestamp {
        self.now + REPEAT_WINDOW
    }
}
