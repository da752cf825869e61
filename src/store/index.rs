//! Lists tasks without parsing each record.
//!
//! `index.tsv` is a cache, and is never trusted: a line counts only while its stamp is that of the
//! record on disk. So it needs no lock, and may be deleted.

use std::collections::HashMap;
use std::fmt::Write;
use std::fs::{self, Metadata};
use std::os::unix::fs::MetadataExt;
use std::time::Duration;

use super::files::{self, At, Result};
use super::{Store, TaskDir};
use crate::model::{Identity, Task};

/// A record this young could be replaced by one with the same stamp.
const SETTLED: Duration = Duration::from_secs(2);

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

    /// Those whose id, project id, name or directory holds `text`. Only a listing of all renews the cache.
    pub fn tasks_with(&self, text: &str) -> Result<Listing> {
        let (dir, path) = (self.root.join("tasks"), self.root.join("index.tsv"));
        let index = fs::read_to_string(&path).unwrap_or_default();
        let mut cached: HashMap<_, _> = index
            .lines()
            .filter_map(|line| line.split_once('\t'))
            .collect();
        let (mut listing, mut kept, mut added) = (Listing::default(), Vec::new(), String::new());
        for entry in files::if_present(fs::read_dir(&dir))
            .at(&dir)?
            .into_iter()
            .flatten()
        {
            let files = TaskDir::new(entry.at(&dir)?.path());
            let stamp = fs::metadata(files.record_path())
                .ok()
                .and_then(|record| stamp(&record));
            if let Some((stamp, line)) = stamp
                .as_deref()
                .and_then(|stamp| cached.get_key_value(stamp))
                && let Some((keys, json)) = line.split_once('\t')
                && let Ok(task) = keys
                    .contains(text)
                    .then(|| serde_json::from_str::<Task>(json))
                    .transpose()
            {
                listing.tasks.extend(task);
                kept.extend(cached.remove_entry(*stamp));
                continue;
            }
            match files.read_record().map(|task| task.map(abridged)) {
                Ok(Some(task)) if keys(&task).contains(text) => {
                    if let Some(stamp) = stamp.filter(|_| !keys(&task).contains(char::is_control)) {
                        let json = serde_json::to_string(&task).at(&path)?;
                        writeln!(added, "{stamp}\t{}\t{json}", keys(&task)).ok();
                    }
                    listing.tasks.push(task);
                }
                Ok(_) => {}
                Err(problem) => listing.problems.push(problem.to_string()),
            }
        }
        if text.is_empty() && !(added.is_empty() && cached.is_empty()) {
            added.extend(
                kept.into_iter()
                    .flat_map(|(stamp, line)| [stamp, "\t", line, "\n"]),
            );
            // Where it cannot be written, listing is only slower.
            files::replace(&path, added.as_bytes()).ok();
        }
        Ok(listing)
    }
}

/// Another version may know fields that this one would drop.
fn stamp(record: &Metadata) -> Option<String> {
    let is_settled = record.modified().ok()?.elapsed().ok()? >= SETTLED;
    let (version, inode, size) = (env!("CARGO_PKG_VERSION"), record.ino(), record.size());
    is_settled.then(|| {
        format!(
            "{version} {inode} {}.{} {size}",
            record.ctime(),
            record.ctime_nsec()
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
