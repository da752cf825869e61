//! How often a stream is passed on, from an agent's pipe to the log and to the screen.
//!
//! A burst goes through at once. A stream that lasts settles to a steady beat, so that it costs by
//! its duration and not by its pieces.

use std::time::{Duration, Instant};

#[derive(Default)]
pub struct Pace {
    /// When the present stream began, and its latest step.
    stream: Option<(Instant, Instant)>,
}

impl Pace {
    pub const BEAT: Duration = Duration::from_millis(40);

    /// Notes a step, and returns how long to wait for the next.
    pub fn step(&mut self, now: Instant) -> Duration {
        let going_on = self.stream.filter(|(_, last)| now - *last < 3 * Self::BEAT);
        let began = going_on.map_or(now, |(began, _)| began);
        self.stream = Some((began, now));
        Self::BEAT.min((now - began) / 4)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stream_slows_to_the_beat_and_a_pause_starts_it_afresh() {
        let (mut pace, start) = (Pace::default(), Instant::now());
        let mut wait_at = |time| pace.step(start + Duration::from_millis(time)).as_millis();
        let waits = [0, 40, 80, 160, 240, 1000].map(&mut wait_at);
        assert_eq!(waits, [0, 10, 20, 40, 40, 0]);
    }
}
