//! The tasks that a window knows, each kept current by folding its events.

use super::Effect;
use crate::model::{Event, History, ProjectId, Request, Task, TaskId};
use crate::session::{Reach, Snapshot};
use crate::tui::view::Viewport;

/// Older items are read from the log again when the reader scrolls back to them.
const ITEMS_KEPT: usize = 2000;

pub struct Board {
    /// The project of the directory that the window was opened in.
    pub here: ProjectId,
    /// A task's number is its place here, counting from 1.
    entries: Vec<Entry>,
    is_listed: bool,
}

pub struct Entry {
    pub task: Task,
    /// Read when the task is first looked at.
    pub history: Option<History>,
    pub runs_elsewhere: bool,
    pub viewport: Viewport,
    loading: Option<Loading>,
}

struct Loading {
    wants_history: bool,
    /// What has arrived since, which the snapshot may or may not include.
    since: Vec<Event>,
}

impl Board {
    pub fn new(here: ProjectId) -> Self {
        Self {
            here,
            entries: Vec::new(),
            is_listed: false,
        }
    }

    pub fn entries(&self) -> impl Iterator<Item = &Entry> + Clone {
        self.entries.iter()
    }

    pub fn entries_mut(&mut self) -> impl Iterator<Item = &mut Entry> {
        self.entries.iter_mut()
    }

    pub fn get(&self, id: &TaskId) -> Option<&Entry> {
        self.entries().find(|entry| entry.task.id == *id)
    }

    pub fn get_mut(&mut self, id: &TaskId) -> Option<&mut Entry> {
        self.entries_mut().find(|entry| entry.task.id == *id)
    }

    /// Each task with its number, in the order shown: project by project.
    pub fn grouped(&self) -> Vec<(usize, &Entry)> {
        let mut groups = std::collections::HashMap::from([(&self.here, 0)]);
        let mut numbered: Vec<_> = (1..).zip(&self.entries).collect();
        numbered.sort_by_cached_key(|&(number, entry)| {
            *groups.entry(&entry.task.identity.project).or_insert(number)
        });
        numbered
    }

    /// Every open request, oldest first.
    pub fn requests(&self) -> Vec<(&Task, &Request)> {
        let tasks = self.entries().map(|entry| &entry.task);
        let mut requests: Vec<_> = tasks
            .flat_map(|task| task.requests.iter().map(move |r| (task, r)))
            .collect();
        requests.sort_by_key(|(_, request)| request.at);
        requests
    }

    pub fn add(&mut self, task: Task) -> &mut Entry {
        self.entries.push_mut(Entry {
            task,
            history: None,
            runs_elsewhere: false,
            viewport: Viewport::default(),
            loading: None,
        })
    }

    /// Adds the tasks that are new to it, and returns their ids.
    pub fn merge(&mut self, mut tasks: Vec<Task>) -> Vec<TaskId> {
        tasks.retain(|task| self.get(&task.id).is_none());
        tasks.sort_by_key(|task| task.created);
        let ids = tasks.iter().map(|task| task.id.clone()).collect();
        for task in tasks {
            self.add(task);
        }
        // Numbers are dealt once. After that, a task keeps its own.
        if !std::mem::replace(&mut self.is_listed, true) {
            self.entries.sort_by_cached_key(|Entry { task, .. }| {
                (
                    task.identity.project != self.here,
                    task.identity.dir.clone(),
                    task.created,
                )
            });
        }
        ids
    }

    /// False if events are missing before these, so the task must be read again.
    pub fn apply(&mut self, events: &[Event]) -> bool {
        let Some(first) = events.first() else {
            return true;
        };
        if self.get(&first.task).is_none()
            && let Some(task) = Task::begun_by(first)
        {
            self.add(task).history = Some(History::default());
        }
        self.get_mut(&first.task)
            .is_none_or(|entry| entry.apply(events))
    }

    pub fn loaded(&mut self, id: &TaskId, snapshot: Option<Snapshot>) {
        let Some(entry) = self.get_mut(id) else {
            return;
        };
        let Some(loading) = entry.loading.take() else {
            return;
        };
        entry.runs_elsewhere = snapshot
            .as_ref()
            .is_some_and(|snapshot| snapshot.runs_elsewhere);
        match (snapshot, &mut entry.history) {
            (Some(snapshot), _) => {
                entry.task = snapshot.task;
                entry.history = loading.wants_history.then_some(snapshot.history);
            }
            // Or the next frame would ask again.
            (None, Some(history)) => history.has_older = false,
            (None, None) => {}
        }
        entry.apply(&loading.since);
    }
}

impl Entry {
    fn apply(&mut self, events: &[Event]) -> bool {
        if let Some(loading) = &mut self.loading {
            loading.since.extend_from_slice(events);
            return true;
        }
        for event in events {
            if event.seq > self.task.seq + 1 {
                return false;
            }
            if event.seq > self.task.seq {
                self.runs_elsewhere = false;
                self.task.apply(event);
                self.history
                    .iter_mut()
                    .for_each(|history| history.apply(event));
            }
        }
        if self.viewport.is_following() {
            self.history
                .iter_mut()
                .for_each(|history| history.trim(ITEMS_KEPT));
        }
        true
    }

    pub fn load_end(&mut self) -> Option<Effect> {
        self.load(Reach::PageBefore(u64::MAX), true)
    }

    pub fn load_older(&mut self) -> Option<Effect> {
        let history = self.history.as_ref().filter(|history| history.has_older)?;
        let oldest = history.main.items().front().map_or(1, |item| item.key);
        self.load(Reach::PageBefore(oldest), true)
    }

    pub fn reload(&mut self) -> Option<Effect> {
        let reading = self.viewport.top_item().unwrap_or(u64::MAX);
        self.load(Reach::PageBefore(reading), self.history.is_some())
    }

    fn load(&mut self, reach: Reach, wants_history: bool) -> Option<Effect> {
        if let Some(loading) = &mut self.loading {
            loading.wants_history |= wants_history;
            return None;
        }
        let since = Vec::new();
        self.loading = Some(Loading {
            wants_history,
            since,
        });
        Some(Effect::Load(self.task.id.clone(), reach))
    }
}
