//! `history.jsonl`: what was sent from a composer, in any task, oldest first.

use std::fs;
use std::io::Write;
use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Store;
use super::files::{self, At, Result};
use crate::model::{ProjectId, TaskId};

/// Past this, the older half is dropped.
const MOST_BYTES: usize = 4 * 1024 * 1024;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sent {
    pub at: Timestamp,
    pub project: ProjectId,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub task: Option<TaskId>,
    pub text: String,
}

impl Store {
    /// A damaged line is skipped.
    pub fn history(&self) -> Result<Vec<Sent>> {
        let path = self.history_path();
        let bytes = files::if_present(fs::read(&path))
            .at(&path)?
            .unwrap_or_default();
        let lines = bytes.split(|&byte| byte == b'\n');
        Ok(lines
            .filter_map(|line| serde_json::from_slice(line).ok())
            .collect())
    }

    pub fn add_to_history(&self, sent: &Sent) -> Result<()> {
        let (_lock, path) = (self.lock_history()?, self.history_path());
        let mut file = files::open_to_append(&path)?;
        file.write_all(&self.lines([sent])?).at(&path)?;
        if file.metadata().at(&path)?.len() <= MOST_BYTES as u64 {
            return Ok(());
        }
        let (history, mut kept) = (self.history()?, 0);
        let newer = history.iter().rposition(|sent| {
            kept += sent.text.len() + size_of::<Sent>();
            kept > MOST_BYTES / 2
        });
        files::replace(
            &path,
            &self.lines(&history[newer.unwrap_or(history.len() / 2)..])?,
        )
    }

    pub(super) fn remove_from_history(&self, task: &TaskId) -> Result<()> {
        let (_lock, mut history) = (self.lock_history()?, self.history()?);
        match history
            .extract_if(.., |sent| sent.task.as_ref() == Some(task))
            .count()
        {
            0 => Ok(()),
            _ => files::replace(&self.history_path(), &self.lines(&history)?),
        }
    }

    fn lines<'a>(&self, history: impl IntoIterator<Item = &'a Sent>) -> Result<Vec<u8>> {
        let mut lines = Vec::new();
        for sent in history {
            serde_json::to_writer(&mut lines, sent).at(&self.history_path())?;
            lines.push(b'\n');
        }
        Ok(lines)
    }

    fn lock_history(&self) -> Result<super::Lock> {
        files::create_dir(&self.root)?;
        super::Lock::wait_for(&self.root.join("history.lock"))
    }

    fn history_path(&self) -> PathBuf {
        self.root.join("history.jsonl")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_stays_bounded_keeps_the_latest_whole_and_forgets_a_deleted_task() {
        let dir = tempfile::tempdir().unwrap();
        let store = Store::new(dir.path().into());
        let sent = |task: &str| Sent {
            at: Timestamp::UNIX_EPOCH,
            project: "shop".into(),
            task: Some(task.into()),
            text: task.repeat(1_000_000),
        };
        for task in ["a", "b", "c", "d", "e"] {
            store.add_to_history(&sent(task)).unwrap();
        }
        store.remove_from_history(&"d".into()).unwrap();
        assert!(store.history().unwrap() == [sent("c"), sent("e")]);
    }
}
