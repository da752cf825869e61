//! The files of one task.

use std::path::{Path, PathBuf};

use super::files::{self, At, Result};
use super::{Lock, LogWriter, Reach, StoreError, log, record, watch};
use crate::model::{Event, History, Task};

/// A follower that is further behind gets only the end, and reads the task again.
const NEWS_BYTES: u64 = 8 * 1024 * 1024;

const DIAGNOSTICS: &str = "diagnostics.log";
const LONG_LOG_BYTES: u64 = 4 * 1024 * 1024;

#[derive(Clone, Debug)]
pub struct TaskDir(PathBuf);

impl TaskDir {
    pub(super) const RECORD: &str = "task.toml";

    pub(super) fn new(path: PathBuf) -> Self {
        Self(path)
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    pub fn exists(&self) -> bool {
        self.record_path().exists()
    }

    /// Until the record is there, nobody else can find the task, so this takes no lock.
    pub fn begin(&self) -> Result<LogWriter> {
        files::create_dir(&self.0)?;
        LogWriter::open(self.log_path())
    }

    /// For one that was begun and has no record. What cannot be removed is never listed.
    pub fn discard(&self) {
        std::fs::remove_dir_all(&self.0).ok();
    }

    /// `None` if another process, or another part of this one, runs the task.
    pub fn try_lock(&self) -> Result<Option<Lock>> {
        let mut lock = Lock::try_take(&self.lock_path())?;
        // Only for messages, so a full disk need not stop us here.
        lock.as_mut().map(Lock::sign);
        Ok(lock)
    }

    pub fn is_held(&self) -> bool {
        Lock::is_held(&self.lock_path())
    }

    /// The id of the process that runs the task, if one does.
    pub fn holder(&self) -> Option<u32> {
        Lock::signatory(&self.lock_path()).filter(|_| self.is_held())
    }

    /// Returns once nobody runs the task.
    pub fn wait_for_holder(&self) -> Result<()> {
        Lock::wait_until_free(&self.lock_path())
    }

    pub fn socket_path(&self) -> PathBuf {
        self.0.join("socket")
    }

    /// The task as last saved, which may be a little behind its log.
    pub fn read_record(&self) -> Result<Option<Task>> {
        record::read(&self.record_path())
    }

    pub fn save_record(&self, task: &Task) -> Result<()> {
        record::write(&self.record_path(), task)?;
        watch::announce(&self.0);
        Ok(())
    }

    /// The task as of the end of its log, and the history within `reach`.
    pub fn read(&self, reach: Reach) -> Result<Option<(Task, History)>> {
        let Some(mut task) = self.read_record()? else {
            return Ok(None);
        };
        let reach = match reach {
            Reach::After(seq) => Reach::After(seq.min(task.seq)),
            Reach::PageBefore(seq) => Reach::PageBefore(seq.min(task.seq + 1)),
        };
        let tail = log::read_tail(&self.log_path(), reach)?;
        let mut history = History {
            older_than: tail
                .events
                .first()
                .filter(|_| tail.has_older)
                .map(|first| first.seq),
            damaged: tail.damaged - usize::from(tail.is_torn && self.is_held()),
            ..History::default()
        };
        for event in &tail.events {
            history.apply(event);
            if event.seq > task.seq {
                task.apply(event);
            }
        }
        Ok(Some((task, history)))
    }

    /// The first event, if the log is too long to be read whole at every turn.
    pub fn start_of_long_log(&self) -> Option<Event> {
        use std::io::BufRead;
        let file = std::fs::File::open(self.log_path()).ok()?;
        file.metadata()
            .ok()
            .filter(|it| it.len() > LONG_LOG_BYTES)?;
        serde_json::from_str(&std::io::BufReader::new(file).lines().next()?.ok()?).ok()
    }

    /// Nothing while its holder is in the middle of a write, which it will announce when done.
    pub fn events_after(&self, seq: u64) -> Result<Vec<Event>> {
        let tail = log::read_tail_within(&self.log_path(), Reach::After(seq), NEWS_BYTES)?;
        Ok(if tail.is_torn && self.is_held() {
            Vec::new()
        } else {
            tail.events
        })
    }

    /// Those that name `id` anywhere, found without parsing the rest.
    pub fn events_naming(&self, id: &str) -> Result<Vec<Event>> {
        let (needle, mut events) = (serde_json::Value::from(id).to_string(), Vec::new());
        log::read_all(&self.log_path(), needle.as_bytes(), |event| {
            events.push(event);
            Result::Ok(())
        })?;
        Ok(events)
    }

    /// Unparsed, and empty if it cannot be read.
    pub fn log_text(&self) -> String {
        std::fs::read_to_string(self.log_path()).unwrap_or_default()
    }

    /// Visits every event in order. Returns the number of damaged lines.
    pub fn read_events<E: From<StoreError>>(
        &self,
        visit: impl FnMut(Event) -> std::result::Result<(), E>,
    ) -> std::result::Result<usize, E> {
        log::read_all(&self.log_path(), b"", visit)
    }

    pub fn open_log(&self, _held: &Lock) -> Result<LogWriter> {
        record::ensure_writable(&self.record_path())?;
        LogWriter::open(self.log_path())
    }

    pub fn save_blob(&self, extension: &str, content: &[u8]) -> Result<PathBuf> {
        files::save_anew(&self.0.join("blobs"), extension, content)
    }

    /// The record goes first, so that a failure leaves no half of a task to be listed.
    pub(super) fn remove(&self) -> Result<()> {
        std::fs::remove_file(self.record_path()).at(&self.0)?;
        std::fs::remove_dir_all(&self.0).at(&self.0)
    }

    pub fn save_diagnostics(&self, text: &str) -> Result<()> {
        files::replace(&self.0.join(DIAGNOSTICS), text.as_bytes())
    }

    pub fn diagnostics(&self) -> Result<String> {
        let path = self.0.join(DIAGNOSTICS);
        Ok(files::if_present(std::fs::read_to_string(&path))
            .at(&path)?
            .unwrap_or_default())
    }

    /// Where the states of its files are kept.
    pub fn snapshots(&self) -> PathBuf {
        self.0.join("snapshots")
    }

    fn lock_path(&self) -> PathBuf {
        self.0.join("lock")
    }

    /// For a fork. Directories in it are made anew by each launch.
    pub fn copy_agent_state(&self, to: &Self) -> Result<()> {
        let (from, to) = (self.agent_state(), to.agent_state());
        let entries = files::if_present(std::fs::read_dir(&from)).at(&from)?;
        for entry in entries.into_iter().flatten() {
            let entry = entry.at(&from)?;
            if entry.path().is_file() {
                files::create_dir(&to)?;
                std::fs::copy(entry.path(), to.join(entry.file_name())).at(&to)?;
            }
        }
        Ok(())
    }

    /// For what outlasts each of its containers, such as their home directory.
    pub fn container_state(&self) -> PathBuf {
        self.0.join("container")
    }

    /// For what an agent must keep, or be given, in files.
    pub fn agent_state(&self) -> PathBuf {
        self.0.join("agent")
    }

    fn record_path(&self) -> PathBuf {
        self.0.join(Self::RECORD)
    }

    fn log_path(&self) -> PathBuf {
        self.0.join("events.jsonl")
    }
}
