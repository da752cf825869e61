//! Tells one process that another has written to a task, with no timer.
//!
//! A writer touches the task's directory, so a single watch on `tasks/` covers any number of logs.

use std::fs;
use std::path::Path;

use notify::{Config, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};
use rustix::fs::{AtFlags, CWD, Timespec, Timestamps, UTIME_NOW, utimensat};

use super::Store;
use super::files::{self, At, Result};
use crate::model::TaskId;

/// Dropping it ends the calls.
pub struct Watch {
    _watcher: RecommendedWatcher,
}

impl Store {
    /// Calls `on_change`, on a thread of its own, for each task that is made, written or removed.
    pub fn watch(&self, on_change: impl Fn(TaskId) + Send + 'static) -> Result<Watch> {
        let dir = self.root.join("tasks");
        files::create_dir(&dir)?;
        let dir = dir.canonicalize().at(&dir)?;
        let tasks = dir.clone();
        let on_event = move |event: notify::Result<notify::Event>| {
            let paths = match event {
                Ok(event) if !event.need_rescan() => event.paths,
                _ => {
                    let all = fs::read_dir(&tasks).into_iter().flatten().flatten();
                    all.map(|entry| entry.path()).collect()
                }
            };
            let ids = paths
                .iter()
                .filter_map(|path| path.strip_prefix(&tasks).ok()?.iter().next()?.to_str());
            ids.for_each(|id| on_change(id.into()));
        };
        Watch::on(&dir, on_event)
    }
}

/// Calls `on_write` on a thread of its own.
pub fn watch_file(path: &Path, on_write: impl Fn() + Send + 'static) -> Result<Watch> {
    Watch::on(path, move |_| on_write())
}

impl Watch {
    fn on(path: &Path, on_event: impl notify::EventHandler) -> Result<Self> {
        let config = Config::default().with_event_kinds(EventKindMask::CORE);
        let mut watcher = RecommendedWatcher::new(on_event, config).at(path)?;
        watcher.watch(path, RecursiveMode::NonRecursive).at(path)?;
        Ok(Self { _watcher: watcher })
    }
}

/// A failure only leaves other windows behind until the next write.
pub(super) fn announce(task_dir: &Path) {
    let now = Timespec {
        tv_sec: 0,
        tv_nsec: UTIME_NOW,
    };
    let times = Timestamps {
        last_access: now,
        last_modification: now,
    };
    utimensat(CWD, task_dir, &times, AtFlags::empty()).ok();
}
