//! The end of an agent's stderr, and of what it said that was not understood. Neither crowds out
//! the other.

use std::time::Duration;

use tokio::process::ChildStderr;
use tokio::time::Instant;

use super::capture::{Capture, Stream};
use crate::agent::{Outbox, Report, masking};
use crate::model::text;
use crate::runner::{Line, LineReader};

const KEPT_BYTES: usize = 64 * 1024;
const LINES_IN_A_FAILURE: usize = 6;
/// They are most wanted while a turn hangs, so they do not wait for its end.
const REPORT_DELAY: Duration = Duration::from_secs(2);

pub(super) struct Diagnostics {
    /// `None` once it is closed.
    pipe: Option<LineReader<ChildStderr>>,
    capture: Capture,
    stderr: Tail,
    strays: Tail,
    unreported_since: Option<Instant>,
}

#[derive(Default)]
struct Tail(String);

impl Diagnostics {
    pub fn new(pipe: LineReader<ChildStderr>, capture: Capture) -> Self {
        Self {
            pipe: Some(pipe),
            capture,
            stderr: Tail::default(),
            strays: Tail::default(),
            unreported_since: None,
        }
    }

    /// Waits for ever once the pipe is closed. Dropping the future loses nothing.
    pub async fn read_stderr(&mut self) -> Vec<String> {
        let Some(pipe) = &mut self.pipe else {
            return std::future::pending().await;
        };
        let mut lines = Vec::new();
        let gather = |line: Line<'_>| {
            if let Line::Whole(bytes) = line {
                lines.push(String::from_utf8_lossy(bytes).into_owned());
            }
        };
        if !pipe.read(gather).await {
            self.pipe = None;
        }
        for line in &lines {
            self.capture.text(Stream::Err, line);
            self.stderr.push(line);
            self.unreported_since.get_or_insert_with(Instant::now);
        }
        lines
    }

    pub async fn read_to_end(&mut self) {
        while self.pipe.is_some() {
            self.read_stderr().await;
        }
    }

    pub fn take_strays(&mut self, out: &mut Outbox) {
        for line in out.take_strays() {
            self.strays.push(&line);
            self.unreported_since.get_or_insert_with(Instant::now);
        }
    }

    /// Of stderr.
    pub fn last_lines(&self) -> String {
        let lines: Vec<_> = self.stderr.text().lines().map(text::headline).collect();
        lines[lines.len().saturating_sub(LINES_IN_A_FAILURE)..].join("\n")
    }

    pub fn due(&self) -> Option<Instant> {
        Some(self.unreported_since? + REPORT_DELAY)
    }

    pub fn report(&mut self, out: &mut Outbox) {
        self.take_strays(out);
        if self.unreported_since.take().is_some() {
            let mut text = self.stderr.text().to_owned();
            if !self.strays.0.is_empty() {
                text.push_str("--- not understood, on stdout ---\n");
                text.push_str(self.strays.text());
            }
            out.report(Report::Diagnostics(text));
        }
    }
}

impl Tail {
    fn push(&mut self, line: &str) {
        if line.trim().is_empty() {
            return;
        }
        // Before any cut, which could leave half a secret.
        self.0.push_str(&masking::mask(line));
        self.0.push('\n');
        if self.0.len() > 2 * KEPT_BYTES {
            self.0 = self.text().to_owned();
        }
    }

    fn text(&self) -> &str {
        &self.0[self
            .0
            .ceil_char_boundary(self.0.len().saturating_sub(KEPT_BYTES))..]
    }
}
