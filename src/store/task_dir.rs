//! The files of one task.

use std::path::PathBuf;

use super::files::{self, At, Result};
use super::{Lock, LogWriter, Reach, StoreError, log, record};
use crate::model::{Event, History, Task};

#[derive(Clone, Debug)]
pub struct TaskDir(PathBuf);

impl TaskDir {
    pub(super) fn new(path: PathBuf) -> Self {
        Self(path)
    }

    /// Until the record is there, nobody else can find the task, so this takes no lock.
    pub fn create(&self, created: &Event) -> Result<()> {
        files::create_dir(&self.0)?;
        LogWriter::open(self.log_path())?.append(std::slice::from_ref(created))?;
        Task::begun_by(created).map_or(Ok(()), |task| self.save_record(&task))
    }

    /// `None` if another process, or another part of this one, runs the task.
    pub fn try_lock(&self) -> Result<Option<Lock>> {
        Lock::try_take(&self.0.join("lock"))
    }

    /// The task as last saved, which may be a little behind its log.
    pub fn read_record(&self) -> Result<Option<Task>> {
        record::read(&self.record_path())
    }

    pub fn save_record(&self, task: &Task) -> Result<()> {
        record::write(&self.record_path(), task)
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
            damaged: tail.damaged,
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

    pub fn events_after(&self, seq: u64) -> Result<Vec<Event>> {
        Ok(log::read_tail(&self.log_path(), Reach::After(seq))?.events)
    }

    /// Visits every event in order. Returns the number of damaged lines.
    pub fn read_events<E: From<StoreError>>(
        &self,
        visit: impl FnMut(Event) -> std::result::Result<(), E>,
    ) -> std::result::Result<usize, E> {
        log::read_all(&self.log_path(), visit)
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
        files::replace(&self.0.join("diagnostics.log"), text.as_bytes())
    }

    /// Where the states of its files are kept.
    pub fn snapshots(&self) -> PathBuf {
        self.0.join("snapshots")
    }

    fn record_path(&self) -> PathBuf {
        self.0.join("task.toml")
    }

    fn log_path(&self) -> PathBuf {
        self.0.join("events.jsonl")
    }
}
