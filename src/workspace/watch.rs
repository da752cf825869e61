//! Tells when a workspace's files may have changed, with no timer.

use std::collections::{HashSet, VecDeque};
use std::fs::{self, DirEntry};
use std::path::{Path, PathBuf};

use notify::event::ModifyKind;
use notify::{Config, EventKind, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};

use super::Workspace;
use super::files::DEPENDENCIES;

/// The system has few watches, and the user's editor wants them too.
const DIRECTORIES: usize = 2000;

impl Workspace {
    /// Calls `on_change`, on a thread of its own, until the result is dropped. Only directories
    /// that hold the project's own files, or none yet, are watched, so a build costs nothing. Those
    /// of another machine cannot be.
    pub fn watch(&self, on_change: impl Fn() + Send + 'static) -> Option<RecommendedWatcher> {
        if self.site.is_remote {
            return None;
        }
        let listed = self.files().ok()?.paths;
        let files: HashSet<PathBuf> = listed
            .iter()
            .map(|path| self.dir.join(path.as_path()))
            .collect();
        let parents = files.iter().flat_map(|file| file.ancestors().skip(1));
        let parents: HashSet<_> = parents.map(Path::to_owned).collect();
        let on_event = move |event: notify::Result<notify::Event>| {
            // Such as a server's ignored log.
            let is_noise = event.is_ok_and(|event| {
                matches!(
                    event.kind,
                    EventKind::Modify(ModifyKind::Data(_) | ModifyKind::Metadata(_))
                ) && !event.paths.iter().any(|path| files.contains(path))
            });
            if !is_noise {
                on_change();
            }
        };
        let config = Config::default().with_event_kinds(EventKindMask::CORE);
        let mut watcher = RecommendedWatcher::new(on_event, config).ok()?;
        // The shallowest first, and each before it is read, so that no new one is missed.
        let mut waiting = VecDeque::from([self.dir.clone()]);
        for _ in 0..DIRECTORIES {
            let Some(dir) = waiting.pop_front() else {
                break;
            };
            watcher.watch(&dir, RecursiveMode::NonRecursive).ok();
            let inner = entries(&dir).filter(is_directory).map(|it| it.path());
            waiting.extend(inner.filter(|dir| parents.contains(dir) || awaits_files(dir)));
        }
        Some(watcher)
    }
}

fn awaits_files(dir: &Path) -> bool {
    !DEPENDENCIES.iter().any(|name| dir.ends_with(name)) && entries(dir).all(|it| is_directory(&it))
}

fn entries(dir: &Path) -> impl Iterator<Item = DirEntry> + use<> {
    fs::read_dir(dir).into_iter().flatten().flatten()
}

fn is_directory(entry: &DirEntry) -> bool {
    entry.file_type().is_ok_and(|kind| kind.is_dir())
}
