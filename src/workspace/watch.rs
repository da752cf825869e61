//! Tells when a workspace's files may have changed, with no timer.

use std::collections::{BTreeSet, HashSet};
use std::path::PathBuf;

use notify::event::ModifyKind;
use notify::{Config, EventKind, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};

use super::Workspace;

/// The system has few watches, and the user's editor wants them too.
const DIRECTORIES: usize = 2000;

impl Workspace {
    /// Calls `on_change`, on a thread of its own, until the result is dropped. Only directories
    /// that hold the project's own files are watched, so a build costs nothing. Those of another
    /// machine cannot be.
    pub fn watch(&self, on_change: impl Fn() + Send + 'static) -> Option<RecommendedWatcher> {
        if self.site.remote.is_some() {
            return None;
        }
        let listed = self.files().ok()?.paths;
        let files: HashSet<PathBuf> = listed
            .iter()
            .map(|path| self.dir.join(path.as_path()))
            .collect();
        // The shallowest first.
        let dirs: BTreeSet<_> = (files.iter().flat_map(|file| file.ancestors().skip(1)))
            .chain([&*self.dir])
            .filter(|dir| dir.starts_with(&self.dir))
            .map(|dir| (dir.components().count(), dir.to_owned()))
            .collect();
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
        for (_, dir) in dirs.iter().take(DIRECTORIES) {
            watcher.watch(dir, RecursiveMode::NonRecursive).ok();
        }
        Some(watcher)
    }
}
