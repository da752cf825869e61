//! A program in a pseudo-terminal that notes when each piece of output arrived.
//!
//! The screen is emulated only on demand and afterwards, so emulating is in none of the times.

use std::collections::VecDeque;
use std::io::{Read, Write};
use std::num::NonZero;
use std::process::Command;
use std::sync::{Arc, Condvar, LazyLock, Mutex, MutexGuard};
use std::thread::{self, sleep};
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use memchr::memmem;
use portable_pty::{Child, CommandBuilder, MasterPty, PtySize, native_pty_system};
use regex::bytes::Regex;

pub const SIZE: (u16, u16) = (160, 48);
pub const PATIENCE: Duration = Duration::from_secs(60);
const BEGIN_FRAME: &[u8] = b"\x1b[?2026h";
const END_FRAME: &[u8] = b"\x1b[?2026l";

/// What a modern dark terminal says to each query. `{cursor}` takes the emulator.
const ANSWERS: [(&str, &str); 11] = [
    (r"\[(\??)6n", "\x1b[${1}{cursor}R"),
    (r"\[0?c", "\x1b[?62;22c"),
    (r"\[>0?c", "\x1b[>1;10;0c"),
    (r"\[>0?q", "\x1bP>|bench(1)\x1b\\"),
    (r"\[5n", "\x1b[0n"),
    (r"\[\?u", "\x1b[?0u"),
    (r"\[\?996n", "\x1b[?997;1n"),
    (r"\[\?(100[02346]|2004|2026)\$p", "\x1b[?${1};2$$y"),
    (r"\[\?(\d+)\$p", "\x1b[?${1};0$$y"),
    (r"\]10;\?(\x07|\x1b\\)", "\x1b]10;rgb:dddd/dddd/dddd${1}"),
    (
        r"\](11|4;\d+);\?(\x07|\x1b\\)",
        "\x1b]${1};rgb:1111/1111/1111${2}",
    ),
];
const LONGEST_QUERY: usize = 16;

static QUERIES: LazyLock<(Regex, [Regex; 11])> = LazyLock::new(|| {
    let patterns = ANSWERS.map(|(query, _)| format!(r"\x1b{query}"));
    let compile = |pattern: &str| Regex::new(pattern).unwrap();
    (
        compile(&patterns.join("|")),
        patterns.map(|pattern| compile(&pattern)),
    )
});

/// Between the program and the screen. Like ssh, it buffers without limit.
#[derive(Clone, Copy)]
pub struct Link {
    pub bytes_per_second: f64,
    pub round_trip: Duration,
}

impl Link {
    pub const DIRECT: Self = Self {
        bytes_per_second: f64::INFINITY,
        round_trip: Duration::ZERO,
    };
}

/// What the screen showed from `at` on.
#[derive(Clone)]
pub struct Frame {
    pub at: Instant,
    pub text: Arc<str>,
}

pub struct Pty {
    pub started: Instant,
    master: Box<dyn MasterPty + Send>,
    child: Box<dyn Child + Send + Sync>,
    shared: Arc<Shared>,
}

struct Shared {
    input: Mutex<Box<dyn Write + Send>>,
    output: Mutex<Output>,
    arrived: Condvar,
    emulator: Mutex<Emulator>,
}

#[derive(Default)]
struct Output {
    bytes: Vec<u8>,
    unemulated: VecDeque<(Instant, Piece)>,
    has_ended: bool,
}

enum Piece {
    Bytes(Vec<u8>),
    Resize(u16, u16),
}

struct Emulator {
    parser: vt100::Parser,
    is_mid_frame: bool,
    frames: Vec<Frame>,
}

impl Pty {
    pub fn spawn(command: &Command, link: Link) -> Result<Self> {
        LazyLock::force(&QUERIES);
        let pair = native_pty_system().openpty(pty_size(SIZE))?;
        let mut builder = CommandBuilder::new(command.get_program());
        builder.args(command.get_args());
        builder.env_clear();
        for (name, value) in command.get_envs() {
            builder.env(name, value.unwrap_or_default());
        }
        builder.cwd(command.get_current_dir().unwrap_or(".".as_ref()));
        let blank = Frame {
            at: Instant::now(),
            text: "".into(),
        };
        let shared = Arc::new(Shared {
            input: Mutex::new(pair.master.take_writer()?),
            output: Mutex::default(),
            arrived: Condvar::new(),
            emulator: Mutex::new(Emulator {
                parser: vt100::Parser::new(non_zero(SIZE.1), non_zero(SIZE.0), 0),
                is_mid_frame: false,
                frames: vec![blank],
            }),
        });
        let (reader, drained) = (pair.master.try_clone_reader()?, shared.clone());
        thread::spawn(move || drained.drain(reader, link));
        let started = Instant::now();
        let child = pair.slave.spawn_command(builder)?;
        Ok(Self {
            started,
            master: pair.master,
            child,
            shared,
        })
    }

    pub fn pid(&self) -> u32 {
        self.child.process_id().unwrap_or_default()
    }

    pub fn device(&self) -> Option<std::path::PathBuf> {
        self.master.tty_name()
    }

    /// Until then, it is the kernel that would echo a key.
    pub fn is_raw(&self) -> bool {
        let modes = self
            .master
            .get_termios()
            .map(|modes| modes.local_flags.bits());
        modes.is_some_and(|modes| modes & rustix::termios::LocalModes::ECHO.bits() == 0)
    }

    /// Returns when it was sent.
    pub fn press(&self, keys: &str) -> Instant {
        let at = Instant::now();
        self.shared.send(keys.as_bytes());
        at
    }

    pub fn resize(&self, (columns, rows): (u16, u16)) -> Result<Instant> {
        let at = Instant::now();
        self.shared
            .output()
            .unemulated
            .push_back((at, Piece::Resize(columns, rows)));
        self.master.resize(pty_size((columns, rows)))?;
        Ok(at)
    }

    pub fn written(&self) -> usize {
        self.shared.output().bytes.len()
    }

    /// Waits for `needle` in the output after `offset`, which takes no CPU from the program.
    pub fn wrote(&self, needle: &str, mut offset: usize, within: Duration) -> bool {
        let mut is_there = |output: &Output| {
            let is_there = memmem::find(&output.bytes[offset..], needle.as_bytes()).is_some();
            if !is_there {
                offset = offset.max(output.bytes.len().saturating_sub(needle.len()));
            }
            is_there
        };
        let is_awaited = |output: &mut Output| !is_there(output) && !output.has_ended;
        let waited =
            self.shared
                .arrived
                .wait_timeout_while(self.shared.output(), within, is_awaited);
        is_there(&waited.unwrap().0)
    }

    /// The screen as it was at `since`, then each change of its text.
    pub fn frames(&self, since: Instant) -> Vec<Frame> {
        let frames = &self.shared.emulate().frames;
        frames[frames.partition_point(|frame| frame.at <= since).max(1) - 1..].to_vec()
    }

    pub fn text(&self) -> Arc<str> {
        self.shared.emulate().frames.last().unwrap().text.clone()
    }

    /// When the screen first passed `test`, from `since` on.
    pub fn when(&self, what: &str, since: Instant, test: impl Fn(&str) -> bool) -> Result<Instant> {
        let deadline = Instant::now() + PATIENCE;
        loop {
            let is_over = self.shared.output().has_ended || Instant::now() > deadline;
            if let Some(frame) = self.frames(since).iter().find(|frame| test(&frame.text)) {
                return Ok(frame.at.max(since));
            }
            if is_over {
                bail!("no {what} on the screen:\n{}", self.text());
            }
            sleep(Duration::from_millis(20));
        }
    }
}

impl Shared {
    fn output(&self) -> MutexGuard<'_, Output> {
        self.output.lock().unwrap()
    }

    /// A program that has gone shows as a wait that fails.
    fn send(&self, bytes: &[u8]) {
        self.input.lock().unwrap().write_all(bytes).ok();
    }

    fn drain(self: Arc<Self>, mut reader: impl Read, link: Link) {
        let mut buffer = vec![0; 1 << 16];
        let (mut scanned, mut busy_until) = (0, Instant::now());
        while let Ok(count @ 1..) = reader.read(&mut buffer) {
            let transfer = Duration::from_secs_f64(count as f64 / link.bytes_per_second);
            busy_until = busy_until.max(Instant::now()) + transfer;
            // The way there is charged here too, as keys are not delayed.
            let at = busy_until + link.round_trip;
            let mut output = self.output();
            output.bytes.extend(&buffer[..count]);
            output
                .unemulated
                .push_back((at, Piece::Bytes(buffer[..count].to_vec())));
            let unscanned = output.bytes[scanned..].to_vec();
            drop(output);
            self.arrived.notify_all();

            let mut end = unscanned.len().saturating_sub(LONGEST_QUERY);
            for query in QUERIES.0.find_iter(&unscanned) {
                end = end.max(query.end());
                let (answer, shared) = (self.answer(query.as_bytes()), self.clone());
                match at.checked_duration_since(Instant::now()) {
                    None => shared.send(&answer),
                    Some(delay) => drop(thread::spawn(move || {
                        sleep(delay);
                        shared.send(&answer);
                    })),
                }
            }
            scanned += end;
        }
        self.output().has_ended = true;
        self.arrived.notify_all();
    }

    fn answer(&self, query: &[u8]) -> Vec<u8> {
        let mut known = QUERIES.1.iter().zip(ANSWERS);
        let (pattern, (_, answer)) = known.find(|(pattern, _)| pattern.is_match(query)).unwrap();
        let mut answer = answer.to_owned();
        if answer.contains("{cursor}") {
            let (row, column) = self.emulate().parser.screen().cursor_position();
            answer = answer.replace("{cursor}", &format!("{};{}", row + 1, column + 1));
        }
        pattern.replace(query, answer.as_bytes()).into_owned()
    }

    fn emulate(&self) -> MutexGuard<'_, Emulator> {
        let mut emulator = self.emulator.lock().unwrap();
        let pieces = std::mem::take(&mut self.output().unemulated);
        for (at, piece) in pieces {
            match piece {
                Piece::Resize(columns, rows) => {
                    emulator.parser.set_size(non_zero(rows), non_zero(columns));
                    emulator.record(at);
                }
                Piece::Bytes(bytes) => emulator.feed(&bytes, at),
            }
        }
        emulator
    }
}

impl Emulator {
    /// A synchronized update shows when it ends, even if the next begins in the same read.
    fn feed(&mut self, bytes: &[u8], at: Instant) {
        let mut start = 0;
        for end in memmem::find_iter(bytes, END_FRAME).map(|found| found + END_FRAME.len()) {
            self.parser.process(&bytes[start..end]);
            (start, self.is_mid_frame) = (end, false);
            self.record(at);
        }
        self.parser.process(&bytes[start..]);
        self.is_mid_frame |= memmem::find(&bytes[start..], BEGIN_FRAME).is_some();
        if !self.is_mid_frame && start < bytes.len() {
            self.record(at);
        }
    }

    fn record(&mut self, at: Instant) {
        let rows = self.parser.screen().rows(0, u16::MAX);
        let text: String = rows.map(|row| row.trim_end().to_owned() + "\n").collect();
        if self.frames.last().is_none_or(|last| *last.text != text) {
            self.frames.push(Frame {
                at,
                text: text.into(),
            });
        }
    }
}

fn non_zero(count: u16) -> NonZero<u16> {
    NonZero::new(count).unwrap()
}

fn pty_size((cols, rows): (u16, u16)) -> PtySize {
    PtySize {
        rows,
        cols,
        ..PtySize::default()
    }
}
