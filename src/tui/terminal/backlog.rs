//! Keeps frames from piling up on their way to a distant terminal.
//!
//! ssh takes megabytes without pushing back, and a key's echo would queue behind them. But a
//! terminal answers a query only when it has read all before it, so a query measures the backlog.

use std::time::Duration;

use tokio::time::Instant;

/// About one screenful.
const MOST_BYTES: usize = 6 * 1024;
/// A terminal that answers this soon is on this machine, where a full pipe holds us back.
const NEAR: Duration = Duration::from_millis(15);
/// After this an answer is taken for lost, and no more is asked.
const PATIENCE: Duration = Duration::from_secs(2);

pub struct Backlog {
    /// Written, and not known to have arrived.
    bytes: usize,
    /// When a query went, and how many of those bytes are ahead of it.
    query: Option<(Instant, usize)>,
    is_distant: bool,
}

impl Backlog {
    /// The first query has just gone.
    pub fn new(now: Instant) -> Self {
        Self {
            bytes: 0,
            query: Some((now, 0)),
            is_distant: false,
        }
    }

    /// True if a query is to follow these bytes.
    pub fn wrote(&mut self, bytes: usize, now: Instant) -> bool {
        self.bytes += bytes;
        let asks = self.is_distant && self.query.is_none() && self.bytes >= MOST_BYTES / 2;
        if asks {
            self.query = Some((now, self.bytes));
        }
        asks
    }

    pub fn answered(&mut self, now: Instant) {
        if let Some((asked, ahead)) = self.query.take() {
            self.bytes -= ahead;
            self.is_distant = now - asked > NEAR;
        }
    }

    /// Until when an answer may yet come. A shell or an editor would take it for typing.
    pub fn awaited_until(&self) -> Option<Instant> {
        self.query
            .filter(|_| self.is_distant)
            .map(|(asked, _)| asked + PATIENCE)
    }

    /// Until when frames that no key asked for are to wait, unless the answer comes first.
    pub fn holds_until(&self) -> Option<Instant> {
        self.awaited_until().filter(|_| self.bytes >= MOST_BYTES)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_distant_terminal_that_is_behind_holds_frames_back() {
        let start = Instant::now();
        let at = |milliseconds| start + Duration::from_millis(milliseconds);
        for answer in [None, Some(1)] {
            let mut silent_or_near = Backlog::new(start);
            answer
                .into_iter()
                .for_each(|after| silent_or_near.answered(at(after)));
            assert!(
                !silent_or_near.wrote(1 << 20, at(2)) && silent_or_near.holds_until().is_none()
            );
        }

        let mut distant = Backlog::new(start);
        distant.answered(at(100));
        assert!(distant.wrote(MOST_BYTES / 2, at(200)) && distant.holds_until().is_none());
        assert!(!distant.wrote(MOST_BYTES / 2, at(233)));
        assert_eq!(distant.holds_until(), Some(at(200) + PATIENCE));
        distant.answered(at(300));
        assert!(distant.holds_until().is_none() && distant.wrote(1, at(300)));
    }
}
