//! Lists tasks without parsing each record.
//!
//! `index.tsv` is a cache, and is never trusted: a line counts only while its stamp is that of the
//! record on disk. So it needs no lock, and may be deleted.

use std::collections::HashMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use rustix::fs::{AtFlags, statat};

use super::files::{self, At, Result};
use super::{Store, TaskDir};
use crate::model::{Identity, Task, TaskId};

/// A record this young could be replaced by one with the same stamp.
const SETTLED_SECONDS: i64 = 3;
/// Fewer records than this are read sooner than the cache is written.
const WORTH_SAVING: usize = 16;

/// Its tasks lack what only an open one needs: the agent's commands, and the record of its turns.
#[derive(Debug, Default)]
pub struct Listing {
    pub tasks: Vec<Task>,
    /// Records that could not be read. They are left as they are.
    pub problems: Vec<String>,
}

impl Store {
    pub fn tasks(&self) -> Result<Listing> {
        self.tasks_with("")
    }

    /// Those whose id, project id, name or directory holds `text`.
    pub fn tasks_with(&self, text: &str) -> Result<Listing> {
        let (dir, path) = (self.root.join("tasks"), self.index_path());
        let saved = fs::read_to_string(&path).unwrap_or_default();
        let (mut index, mut listing) = (Index::of(&saved), Listing::default());
        let Some(open_dir) = files::if_present(File::open(&dir)).at(&dir)? else {
            return Ok(listing);
        };
        for entry in fs::read_dir(&dir).at(&dir)? {
            let entry = entry.at(&dir)?;
            let stamp = stamp(
                &open_dir,
                &Path::new(&entry.file_name()).join(TaskDir::RECORD),
            );
            match index.task_with(text, stamp, &TaskDir::new(entry.path())) {
                Ok(task) => listing.tasks.extend(task),
                Err(problem) => listing.problems.push(problem.to_string()),
            }
        }
        if let Some(renewed) = index.renewed() {
            // Where it cannot be written, listing is only slower.
            files::replace(&path, renewed.as_bytes()).ok();
        }
        Ok(listing)
    }

    pub(super) fn remove_from_index(&self, task: &TaskId) -> Result<()> {
        let path = self.index_path();
        let Ok(saved) = fs::read_to_string(&path) else {
            return Ok(());
        };
        let keys = format!("\t{task} ");
        let others = saved.split_inclusive('\n').filter(|it| !it.contains(&keys));
        files::replace(&path, others.collect::<String>().as_bytes())
    }

    fn index_path(&self) -> PathBuf {
        self.root.join("index.tsv")
    }
}

/// A line is a stamp, the keys that a task is found by, and the task as JSON.
struct Index<'a> {
    /// By stamp, the lines that no record has claimed yet.
    unclaimed: HashMap<&'a str, &'a str>,
    kept: Vec<&'a str>,
    added: Vec<String>,
}

impl<'a> Index<'a> {
    fn of(saved: &'a str) -> Self {
        let stamped = |line: &'a str| Some((line.split_once('\t')?.0, line));
        Self {
            unclaimed: saved.lines().filter_map(stamped).collect(),
            kept: Vec::new(),
            added: Vec::new(),
        }
    }

    /// The task in `files`, if its keys hold `text`.
    fn task_with(
        &mut self,
        text: &str,
        stamp: Option<String>,
        files: &TaskDir,
    ) -> Result<Option<Task>> {
        if let Some(line) = stamp.as_deref().and_then(|it| self.unclaimed.remove(it))
            && let [_, keys, json] = line.splitn(3, '\t').collect::<Vec<_>>()[..]
            && let Ok(task) = (keys.contains(text).then(|| serde_json::from_str(json))).transpose()
        {
            self.kept.push(line);
            return Ok(task);
        }
        let Some(task) = files.read_record()?.map(abridged) else {
            return Ok(None);
        };
        let keys = keys(&task);
        if let Some(stamp) = stamp.filter(|_| !keys.contains(char::is_control)) {
            let json = serde_json::to_string(&task).at(files.path())?;
            self.added.push(format!("{stamp}\t{keys}\t{json}"));
        }
        Ok(keys.contains(text).then_some(task))
    }

    /// What to save, if that is worth a write.
    fn renewed(&self) -> Option<String> {
        let is_due = self.added.len() >= WORTH_SAVING;
        let added = self.added.iter().map(String::as_str);
        let lines = self.kept.iter().copied().chain(added);
        is_due.then(|| lines.flat_map(|line| [line, "\n"]).collect())
    }
}

/// Looked up from the open directory, as walking a whole path for each would take most of the time.
fn stamp(tasks: &File, record: &Path) -> Option<String> {
    let it = statat(tasks, record, AtFlags::empty()).ok()?;
    // Another version may know fields that this one would drop.
    let (version, inode, size) = (env!("CARGO_PKG_VERSION"), it.st_ino, it.st_size);
    (Timestamp::now().as_second() - it.st_mtime >= SETTLED_SECONDS).then(|| {
        format!(
            "{version} {inode} {}.{} {size}",
            it.st_ctime, it.st_ctime_nsec
        )
    })
}

fn abridged(mut task: Task) -> Task {
    let work = &mut task.work;
    work.spans = Vec::from_iter(work.open_span().cloned());
    (work.turns, work.seen, work.comments, work.reversals) = Default::default();
    task.capabilities.commands = Vec::new();
    task
}

fn keys(task: &Task) -> String {
    let Identity {
        project, name, dir, ..
    } = &task.identity;
    format!("{} {project} {name} {}", task.id, dir.display())
}
