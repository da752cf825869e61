//! One open TUI, and what a user does with it. Times are in milliseconds.

use std::process::Command;
use std::sync::LazyLock;
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use regex::Regex;

use crate::documents::Answer;
use crate::processes;
use crate::pty::{Link, PATIENCE, Pty, SIZE};
use crate::table::percentile;

/// Like an answer's marker, it can be spotted in the output without emulating.
const PROBE: &str = "λ";
const KEYS: usize = 100;
const BACKSPACE: &str = "\x7f";
static TYPED: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?:^|[^\w+^-])(z+)\b").unwrap());

pub struct User {
    pub pty: Pty,
}

pub fn milliseconds(from: Instant, to: Instant) -> f64 {
    to.duration_since(from).as_secs_f64() * 1e3
}

impl User {
    pub fn open(command: &Command) -> Result<Self> {
        Self::open_over(command, Link::DIRECT)
    }

    pub fn open_over(command: &Command, link: Link) -> Result<Self> {
        Ok(Self {
            pty: Pty::spawn(command, link)?,
        })
    }

    /// Of the innermost process on the terminal, which skips a launcher.
    pub fn megabytes(&self) -> f64 {
        let device = self.pty.device().unwrap_or_default();
        let attached = processes::of_subject()
            .into_iter()
            .rfind(|&pid| processes::is_attached(pid, &device));
        processes::megabytes([attached.unwrap_or(self.pty.pid())])
    }

    /// Waits until the subject uses under 15% of a core for half a second.
    pub fn settle(&self) -> Result<()> {
        let deadline = Instant::now() + PATIENCE;
        while Instant::now() < deadline {
            let before = processes::cpu_seconds();
            sleep(Duration::from_millis(500));
            if processes::cpu_seconds() - before < 0.5 * 0.15 {
                return Ok(());
            }
        }
        bail!("still busy:\n{}", self.pty.text())
    }

    /// When `marker`, written after `offset`, first showed.
    pub fn shown(&self, marker: &str, since: Instant, offset: usize) -> Result<Instant> {
        ensure!(
            self.pty.wrote(marker, offset, PATIENCE),
            "no {marker} in the output:\n{}",
            self.pty.text()
        );
        self.pty
            .when(marker, since, |screen| screen.contains(marker))
    }

    /// From the launch until a key echoes, and `last` shows if there is one. The key is typed until
    /// it does, as early ones may be dropped.
    pub fn start(&self, last: Option<Answer>) -> Result<f64> {
        let (pty, mut typed) = (&self.pty, 0);
        let marker = last.map(|answer| answer.marker());
        if let Some(marker) = &marker {
            pty.wrote(marker, 0, PATIENCE);
        }
        while pty.started.elapsed() < PATIENCE {
            if !pty.is_raw() {
                sleep(Duration::from_micros(200));
                continue;
            }
            pty.press(PROBE);
            typed += 1;
            if pty.wrote(
                PROBE,
                0,
                (pty.started.elapsed() / 50).max(Duration::from_millis(20)),
            ) {
                break;
            }
        }
        let mut ready = self.shown(PROBE, pty.started, 0)?;
        if let Some(marker) = &marker {
            ready = ready.max(self.shown(marker, pty.started, 0)?);
        }
        self.erase(typed, |screen| !screen.contains(PROBE))?;
        Ok(milliseconds(pty.started, ready))
    }

    pub fn compose(&self, text: &str) -> Result<()> {
        self.pty
            .when(text, self.pty.press(text), |screen| screen.contains(text))?;
        // An Enter straight after fast typing is taken for part of a paste.
        sleep(Duration::from_millis(300));
        Ok(())
    }

    /// Sends what is composed. Returns the time until the answer's end showed.
    pub fn send(&self, answer: Answer) -> Result<f64> {
        let offset = self.pty.written();
        let sent = self.pty.press("\r");
        let shown = self.shown(&answer.marker(), sent, offset)?;
        self.settle()?;
        Ok(milliseconds(sent, shown))
    }

    pub fn play(&self, answer: Answer) -> Result<f64> {
        self.compose(&answer.prompt())?;
        self.send(answer)
    }

    /// The median and the 99th percentile of the echo of those keys typed before `until` showed.
    ///
    /// Keys go on a schedule that ignores the echoes, so a stall counts against each that it holds up.
    pub fn echo(&self, until: Option<&str>) -> Result<[f64; 2]> {
        let mut gaps = fastrand::Rng::with_seed(0);
        let press = |_| {
            let sent = self.pty.press("z");
            sleep(Duration::from_micros(gaps.u64(30_000..50_000)));
            sent
        };
        let sent: Vec<_> = (0..KEYS).map(press).collect();
        sleep(Duration::from_millis(500));
        self.pty
            .when("echo of every key", sent[0], |screen| typed(screen) >= KEYS)?;
        let frames = self.pty.frames(sent[0]);
        let mut shown = Vec::new();
        for frame in &frames {
            shown.resize(shown.len().max(typed(&frame.text)), frame.at);
        }
        let end = frames
            .iter()
            .find(|frame| until.is_some_and(|marker| frame.text.contains(marker)));
        let in_time = sent
            .iter()
            .zip(shown)
            .filter(|(sent, _)| end.is_none_or(|end| **sent < end.at));
        let delays: Vec<_> = in_time
            .map(|(sent, shown)| milliseconds(*sent, shown))
            .collect();
        ensure!(
            delays.len() >= KEYS / 2,
            "the stream ended before half the keys were typed"
        );
        self.erase(KEYS, |screen| typed(screen) == 0)?;
        Ok([0.5, 0.99].map(|share| percentile(&delays, share)))
    }

    fn erase(&self, count: usize, is_empty: impl Fn(&str) -> bool) -> Result<()> {
        for _ in 0..count {
            self.pty.press(BACKSPACE);
            sleep(Duration::from_millis(10));
        }
        self.pty
            .when("empty composer", Instant::now(), is_empty)
            .map(drop)
    }

    /// From `keys` until the screen holds `text`.
    pub fn until(&self, keys: &str, text: &str) -> Result<f64> {
        let sent = self.pty.press(keys);
        sleep(Duration::from_millis(500));
        Ok(milliseconds(
            sent,
            self.pty.when(text, sent, |screen| screen.contains(text))?,
        ))
    }

    /// The median time from each of `keys` until the screen changed.
    pub fn response(&self, keys: &[&str]) -> Result<f64> {
        let press = |key: &&str| {
            sleep(Duration::from_millis(100));
            self.pty.press(key)
        };
        let sent: Vec<_> = keys.iter().map(press).collect();
        sleep(Duration::from_millis(300));
        let delay = |&sent: &Instant| Some(milliseconds(sent, self.pty.frames(sent).get(1)?.at));
        let delays: Option<Vec<_>> = sent.iter().map(delay).collect();
        Ok(percentile(
            &delays.with_context(|| format!("a key changed nothing:\n{}", self.pty.text()))?,
            0.5,
        ))
    }

    /// To 120 columns, until the rows up to the answer's marker have their final form and place.
    pub fn resize(&self, last: Answer) -> Result<f64> {
        let (marker, resized) = (last.marker(), self.pty.resize((120, SIZE.1))?);
        // Longer than anyone's debounce.
        sleep(Duration::from_secs(1));
        self.settle()?;
        let (frames, screen) = (self.pty.frames(resized), self.pty.text());
        let row = screen.lines().position(|row| row.contains(&marker));
        let row = row.with_context(|| format!("the end is out of view:\n{screen}"))?;
        let tail = |index: usize| {
            frames[index]
                .text
                .lines()
                .take(row + 1)
                .skip(row.saturating_sub(10))
        };
        let last_change = (1..frames.len()).rfind(|&index| tail(index).ne(tail(index - 1)));
        Ok(milliseconds(
            resized,
            frames[last_change.context("the text was not wrapped anew")?].at,
        ))
    }
}

fn typed(screen: &str) -> usize {
    TYPED.captures_iter(screen).map(|run| run[1].len()).sum()
}

impl Drop for User {
    fn drop(&mut self) {
        processes::end_descendants();
    }
}
