//! `events.jsonl`: appended to, and read from either end. Damage costs only the line it is on.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use super::files::{self, At, Result};
use super::watch;
use crate::model::{Event, EventKind, Link};

const CHUNK_BYTES: usize = 64 * 1024;
/// Several screens of anything.
const PAGE_BYTES: u64 = 64 * 1024;
/// Well over the longest event. A longer line is damage, and is never held whole.
const LINE_BYTES: usize = 64 * 1024 * 1024;
/// The most that other programs can read from JSON exactly, and far more than a log reaches.
const LAST_SEQ: u64 = 1 << 53;

#[derive(Debug)]
pub struct LogWriter {
    path: PathBuf,
    file: File,
    /// What a failed write left over. It goes first next time, so the log gets no gap.
    unwritten: Vec<u8>,
}

impl LogWriter {
    pub(super) fn open(path: PathBuf) -> Result<Self> {
        let file = files::open_to_append(&path)?;
        let mut last = [b'\n'];
        if let Some(end) = file.metadata().at(&path)?.len().checked_sub(1) {
            file.read_exact_at(&mut last, end).at(&path)?;
        }
        // A crash can leave half a line, which must not spoil the next one.
        let unwritten = if last == *b"\n" { vec![] } else { vec![b'\n'] };
        Ok(Self {
            path,
            file,
            unwritten,
        })
    }

    pub fn append(&mut self, events: &[Event]) -> Result<()> {
        for event in events {
            serde_json::to_writer(&mut self.unwritten, event).at(&self.path)?;
            self.unwritten.push(b'\n');
        }
        if self.unwritten.is_empty() {
            return Ok(());
        }
        while !self.unwritten.is_empty() {
            let written = self.file.write(&self.unwritten).at(&self.path)?;
            self.unwritten.drain(..written);
        }
        self.unwritten.shrink_to(CHUNK_BYTES);
        self.path.parent().into_iter().for_each(watch::announce);
        Ok(())
    }

    pub fn sync(&self) -> Result<()> {
        self.file.sync_data().at(&self.path)
    }
}

/// How far back from its end a log is read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    /// Only what follows this `seq`.
    After(u64),
    /// Back to this `seq` and as far again, but a page at least, and on to where the items found
    /// begin. Asking again from the oldest item doubles what is read, so paging back stays linear.
    PageBefore(u64),
}

impl Reach {
    /// For the state of a task without its history.
    pub const NONE: Self = Self::After(u64::MAX);
}

#[derive(Debug, Default)]
pub(super) struct Tail {
    pub events: Vec<Event>,
    pub has_older: bool,
    pub damaged: usize,
    /// The last line has no end: it is being written, or its writer died.
    pub is_torn: bool,
}

pub(super) fn read_tail(path: &Path, reach: Reach) -> Result<Tail> {
    read_tail_within(path, reach, u64::MAX)
}

/// Stops short of `reach` once it has read `most_bytes`.
pub(super) fn read_tail_within(path: &Path, reach: Reach, most_bytes: u64) -> Result<Tail> {
    let mut tail = Tail::default();
    let Some(file) = files::if_present(File::open(path)).at(path)? else {
        return Ok(tail);
    };
    let mut lines = LinesBackwards::new(file).at(path)?;
    let (mut bytes_read, mut bytes_wanted) = (0, None);
    let mut unopened = HashSet::new();
    let mut is_last = true;
    while let Some(line) = lines.next().at(path)? {
        bytes_read += line.len() as u64;
        let event = parse(&line, &mut tail.damaged);
        tail.is_torn |= std::mem::take(&mut is_last) && tail.damaged > 0;
        let Some(event) = event else {
            continue;
        };
        let seq = match reach {
            Reach::After(seq) if event.seq <= seq => break,
            Reach::After(_) => None,
            Reach::PageBefore(seq) => Some(seq),
        };
        if seq.is_some_and(|seq| event.seq <= seq) {
            bytes_wanted.get_or_insert(bytes_read + bytes_read.max(PAGE_BYTES));
        }
        match event.kind.link() {
            Some(Link::Continues(id)) if !unopened.contains(id) => {
                unopened.insert(id.to_owned());
            }
            Some(Link::Opens(id)) => drop(unopened.remove(id)),
            // No item outlives its agent, so what is still unopened here was lost to damage.
            _ if event.kind == EventKind::AgentStarting => unopened.clear(),
            _ => {}
        }
        tail.has_older = event.seq > 1;
        tail.events.push(event);
        let has_page =
            unopened.is_empty() && bytes_wanted.is_some_and(|wanted| bytes_read >= wanted);
        if has_page || bytes_read >= most_bytes {
            tail.events.reverse();
            return Ok(tail);
        }
    }
    tail.has_older = false;
    tail.events.reverse();
    Ok(tail)
}

/// Calls `visit` with every event from the first whose line holds `needle`. Returns the number of
/// those lines that are damaged.
pub(super) fn read_all<E: From<super::StoreError>>(
    path: &Path,
    needle: &[u8],
    mut visit: impl FnMut(Event) -> std::result::Result<(), E>,
) -> std::result::Result<usize, E> {
    let Some(file) = files::if_present(File::open(path)).at(path)? else {
        return Ok(0);
    };
    let mut lines = BufReader::with_capacity(CHUNK_BYTES, file);
    let (needle, mut line, mut damaged) = (memchr::memmem::Finder::new(needle), Vec::new(), 0);
    loop {
        line.clear();
        let read = (&mut lines)
            .take(LINE_BYTES as u64)
            .read_until(b'\n', &mut line);
        match read.at(path)? {
            0 => return Ok(damaged),
            LINE_BYTES if !line.ends_with(b"\n") => {
                lines.skip_until(b'\n').at(path)?;
                damaged += 1;
            }
            _ if needle.find(&line).is_none() => {}
            _ => parse(&line, &mut damaged).map_or(Ok(()), &mut visit)?,
        }
    }
}

fn parse(line: &[u8], damaged: &mut usize) -> Option<Event> {
    // A power cut leaves zeros where a write was lost, line end and all.
    let whole = memchr::memrchr(0, line).map_or(line, |zero| &line[zero + 1..]);
    let event = serde_json::from_slice::<Event>(whole).ok();
    let event = event.filter(|event| (1..=LAST_SEQ).contains(&event.seq));
    *damaged +=
        usize::from(whole.len() < line.len() || (event.is_none() && !line.trim_ascii().is_empty()));
    event
}

struct LinesBackwards {
    file: File,
    /// The offset in the file at which `buffer` begins.
    start: u64,
    buffer: Vec<u8>,
}

impl LinesBackwards {
    fn new(file: File) -> io::Result<Self> {
        Ok(Self {
            start: file.metadata()?.len(),
            file,
            buffer: Vec::new(),
        })
    }

    fn next(&mut self) -> io::Result<Option<Vec<u8>>> {
        loop {
            if let Some(end_of_previous) = memchr::memrchr(b'\n', &self.buffer) {
                let line = self.buffer.split_off(end_of_previous + 1);
                self.buffer.pop();
                return Ok(Some(line));
            }
            if self.start == 0 {
                return Ok(Some(std::mem::take(&mut self.buffer)).filter(|line| !line.is_empty()));
            }
            if self.buffer.len() >= LINE_BYTES {
                self.buffer = b"too long".to_vec();
            }
            // Doubling keeps a very long line linear.
            let size = self.start.min(CHUNK_BYTES.max(self.buffer.len()) as u64);
            self.start -= size;
            let mut earlier = vec![0; size as usize];
            self.file.read_exact_at(&mut earlier, self.start)?;
            earlier.append(&mut self.buffer);
            self.buffer = earlier;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Voice;

    /// `texts` messages of 100 deltas of 1 kB each.
    fn events(texts: usize) -> Vec<Event> {
        let kinds = (0..texts).flat_map(|number| {
            let id = crate::model::ItemId::from(number.to_string());
            let delta = EventKind::TextDelta {
                id: id.clone(),
                text: "x".repeat(1000),
            };
            let voice = Voice::Reply;
            std::iter::once(EventKind::TextStarted { id, voice }).chain(vec![delta; 100])
        });
        let event = |(kind, seq)| Event {
            seq,
            at: jiff::Timestamp::UNIX_EPOCH,
            task: "t".into(),
            turn: None,
            subagent: None,
            kind,
        };
        kinds.zip(1..).map(event).collect()
    }

    fn written(events: &[Event]) -> tempfile::TempPath {
        let path = tempfile::NamedTempFile::new().unwrap().into_temp_path();
        let mut writer = LogWriter::open(path.to_path_buf()).unwrap();
        writer.append(events).unwrap();
        path
    }

    #[test]
    fn a_page_is_the_end_of_the_log_and_begins_where_an_item_does() {
        let all = events(20);
        let tail = read_tail(&written(&all), Reach::PageBefore(u64::MAX)).unwrap();
        assert_eq!(tail.events, all[all.len() - 101..]);
        assert!(tail.has_older);
    }

    #[test]
    fn paging_back_reaches_the_start_in_a_few_steps() {
        let all = events(20);
        let path = written(&all);
        let mut tail = read_tail(&path, Reach::PageBefore(u64::MAX)).unwrap();
        for _ in 0..5 {
            tail = read_tail(&path, Reach::PageBefore(tail.events[0].seq)).unwrap();
        }
        assert_eq!(tail.events, all);
        assert!(!tail.has_older);
    }

    #[test]
    fn a_torn_end_costs_only_its_own_line() {
        let all = events(1);
        for damage in [&b"{\"seq\":3,\"at"[..], &[0; 9], &[0xff, 0xfe]] {
            let path = written(&all[..2]);
            let mut file = files::open_to_append(&path).unwrap();
            file.write_all(damage).unwrap();
            let mut writer = LogWriter::open(path.to_path_buf()).unwrap();
            writer.append(&all[2..4]).unwrap();

            let tail = read_tail(&path, Reach::After(0)).unwrap();
            assert_eq!((tail.events.as_slice(), tail.damaged), (&all[..4], 1));
        }
    }
}
