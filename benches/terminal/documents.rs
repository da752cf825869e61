//! The answers that subjects are shown: seeded Markdown, and the pace at which it comes.

use std::time::Duration;

use fastrand::Rng;

const WORDS: &str = "the a of to in is that it for on with when then each every before after because unless \
    parser buffer request handler channel queue worker thread cache index token stream frame layout widget error \
    result option value field module crate branch commit reads writes returns holds drops retries checks builds \
    sends closes small stale empty";

/// Markers are letters found nowhere else, so even a renderer that sends only changes must send them.
pub const OPENING: &str = "Ω";

#[derive(Clone, Copy)]
pub struct Answer {
    name: &'static str,
    /// Picks the text and the marker.
    number: u32,
    shape: Shape,
    /// How many times it is said in the turn, as separate messages.
    pub messages: usize,
    pub chunk_chars: usize,
    pub pause: Duration,
}

#[derive(Clone, Copy)]
enum Shape {
    Mixed { bytes: usize },
    OpenCode { lines: usize },
    Table { rows: usize },
}

const fn mixed(name: &'static str, number: u32, bytes: usize) -> Answer {
    Answer {
        name,
        number,
        shape: Shape::Mixed { bytes },
        messages: 1,
        chunk_chars: 24,
        pause: Duration::ZERO,
    }
}

const fn paced(answer: Answer) -> Answer {
    Answer {
        pause: Duration::from_millis(5),
        ..answer
    }
}

const fn at_once(answer: Answer) -> Answer {
    Answer {
        chunk_chars: 60_000,
        ..answer
    }
}

pub const HELLO: Answer = mixed("hello", 0, 500);
pub const PACED: Answer = paced(mixed("paced", 1, 24_000));
pub const TYPED_OVER: Answer = paced(mixed("typed-over", 2, 24_000));
pub const FLOOD: Answer = mixed("flood", 3, 200_000);
pub const SHORT: Answer = mixed("short", 4, 24_000);
pub const TEN_MEGABYTES: Answer = Answer {
    messages: 200,
    ..at_once(mixed("many", 5, 50_000))
};
pub const HUGE: Answer = at_once(mixed("huge", 6, 5_000_000));
pub const OPEN_CODE: Answer = Answer {
    shape: Shape::OpenCode { lines: 20_000 },
    ..at_once(mixed("code", 7, 0))
};
pub const TABLE: Answer = Answer {
    shape: Shape::Table { rows: 2_000 },
    ..at_once(mixed("table", 8, 0))
};
pub const LONG: Answer = Answer {
    messages: 8,
    ..paced(mixed("long", 9, 24_000))
};
pub const TORRENT: Answer = Answer {
    chunk_chars: 1_000,
    ..paced(mixed("torrent", 10, 1_200_000))
};

/// A conversation of 1 MB.
pub fn history() -> impl DoubleEndedIterator<Item = Answer> {
    (11..31).map(|number| at_once(mixed("history", number, 50_000)))
}

pub fn all() -> impl Iterator<Item = Answer> {
    [
        HELLO,
        PACED,
        TYPED_OVER,
        FLOOD,
        SHORT,
        TEN_MEGABYTES,
        HUGE,
        OPEN_CODE,
        TABLE,
        LONG,
        TORRENT,
    ]
    .into_iter()
    .chain(history())
}

impl Answer {
    pub fn scene(&self) -> String {
        format!("{}-{}", self.name, self.number)
    }

    pub fn prompt(&self) -> String {
        format!("play {}", self.scene())
    }

    /// Stands near the end.
    pub fn marker(&self) -> String {
        char::from_u32(u32::from('А') + self.number)
            .into_iter()
            .collect()
    }

    pub fn chunks(&self) -> Vec<String> {
        let text: Vec<char> = self.text().chars().collect();
        text.chunks(self.chunk_chars)
            .map(String::from_iter)
            .collect()
    }

    fn text(&self) -> String {
        let mut writer = Writer::new(self.number.into());
        let opening = if self.pause.is_zero() || self.number == PACED.number {
            "Well"
        } else {
            OPENING
        };
        let mut text = format!("{opening}, {}.\n\n", writer.words(8));
        // It is long enough to wrap anew on a resize.
        let marked = format!("So {}. End {}", writer.words(60), self.marker());
        match self.shape {
            Shape::OpenCode { lines } => {
                return format!("{text}```rust\n{}// {marked}\n", writer.statements(lines));
            }
            Shape::Table { rows } => text += &(writer.table(rows) + "\n"),
            Shape::Mixed { bytes } => {
                while text.len() + marked.len() < bytes {
                    text += &(writer.block() + "\n");
                }
            }
        }
        format!("{text}{marked}\n\nSo {}.\n", writer.words(30))
    }
}

pub struct Writer {
    rng: Rng,
    words: Vec<&'static str>,
}

impl Writer {
    pub fn new(seed: u64) -> Self {
        Self {
            rng: Rng::with_seed(seed),
            words: WORDS.split_whitespace().collect(),
        }
    }

    fn block(&mut self) -> String {
        match self.rng.u8(..10) {
            0 => format!("## {}\n", self.words(4)),
            1..=4 => {
                (0..self.rng.u8(3..8))
                    .map(|_| self.sentence() + " ")
                    .collect::<String>()
                    + "\n"
            }
            5 => (0..self.rng.u8(3..7))
                .map(|_| format!("- {}\n", self.sentence()))
                .collect(),
            6 => (1..self.rng.u8(4..8))
                .map(|number| format!("{number}. {}\n", self.sentence()))
                .collect(),
            7 => {
                let rows = self.rng.usize(3..8);
                self.table(rows)
            }
            _ => {
                let lines = self.rng.usize(4..17);
                format!(
                    "```rust\nfn {}(input: &Input) -> Result<()> {{\n{}}}\n```\n",
                    self.name(),
                    self.statements(lines)
                )
            }
        }
    }

    fn words(&mut self, count: usize) -> String {
        let words: Vec<_> = (0..count)
            .map(|_| self.words[self.rng.usize(..self.words.len())])
            .collect();
        words.join(" ")
    }

    fn name(&mut self) -> String {
        self.words(2).replace(' ', "_")
    }

    fn sentence(&mut self) -> String {
        let accent = ["", "", "**", "*", "`"][self.rng.usize(..5)];
        let (before, after) = (self.rng.usize(3..9), self.rng.usize(2..9));
        format!(
            "{} {accent}{}{accent} {}.",
            self.words(before),
            self.words(2),
            self.words(after)
        )
    }

    fn table(&mut self, rows: usize) -> String {
        let row = |_| {
            format!(
                "| {} | {} | {} |\n",
                self.words(1),
                self.words(5),
                self.rng.u16(1..1000)
            )
        };
        "| Name | Meaning | Count |\n|---|---|--:|\n".to_owned()
            + &(0..rows).map(row).collect::<String>()
    }

    pub fn statements(&mut self, lines: usize) -> String {
        let line = |_| {
            format!(
                "    let {} = input.{}(\"{}\", {})?;\n",
                self.name(),
                self.name(),
                self.words(2),
                self.rng.u8(..100)
            )
        };
        (0..lines).map(line).collect()
    }
}
