//! The tasks that a window knows, each kept current by folding its events.

use std::cell::OnceCell;
use std::collections::{HashMap, HashSet};

use super::{Effect, Review};
use crate::model::{
    Event, EventKind, FilePath, History, Link, Mode, ProjectId, Request, RequestId, Stage, State,
    SubagentId, Task, TaskId,
};
use crate::session::{Reach, Snapshot};
use crate::tui::view::Viewport;

pub struct Board {
    /// The project of the directory that the window was opened in.
    pub here: ProjectId,
    entries: Vec<Entry>,
    /// Where each task is among them.
    positions: HashMap<TaskId, usize>,
    /// The positions of the active ones, as they are shown.
    order: OnceCell<Vec<usize>>,
    /// Requests whose answer is on its way to the manager, so that none is shown or answered twice.
    pub answered: HashSet<RequestId>,
    is_listed: bool,
}

pub struct Entry {
    pub task: Task,
    /// An active task's, from 1. It keeps it until it is settled.
    pub number: Option<usize>,
    /// Read when the task is first looked at.
    pub history: Option<History>,
    pub viewport: Viewport,
    /// The last is on top.
    pub reviews: Vec<Review>,
    pub subagent_viewports: HashMap<SubagentId, Viewport>,
    /// The mode last asked for, which the next press of the key goes on from.
    pub wanted_mode: Option<Mode>,
    /// The turn whose end has been reported as seen.
    pub marked_turn: Option<u32>,
    loading: Option<Loading>,
    overlap: OnceCell<Option<Overlap>>,
}

pub struct Overlap {
    pub task: String,
    pub paths: String,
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
            positions: HashMap::new(),
            order: OnceCell::new(),
            answered: HashSet::new(),
            is_listed: false,
        }
    }

    pub fn entries(&self) -> impl Iterator<Item = &Entry> + Clone {
        self.entries.iter()
    }

    pub fn is_known_empty(&self) -> bool {
        self.is_listed && self.entries.is_empty()
    }

    pub fn entries_mut(&mut self) -> impl Iterator<Item = &mut Entry> {
        self.entries.iter_mut()
    }

    pub fn get(&self, id: &TaskId) -> Option<&Entry> {
        self.entries.get(*self.positions.get(id)?)
    }

    pub fn get_mut(&mut self, id: &TaskId) -> Option<&mut Entry> {
        self.entries.get_mut(*self.positions.get(id)?)
    }

    fn note_positions(&mut self) {
        self.order.take();
        self.positions = self
            .entries()
            .map(|entry| entry.task.id.clone())
            .zip(0..)
            .collect();
    }

    /// A live task that has changed some of the same files.
    pub fn overlap<'a>(&self, entry: &'a Entry) -> Option<&'a Overlap> {
        let work = &entry.task.work;
        if work.tally.files == 0 && work.open_span().is_none() {
            return None;
        }
        let find = || {
            self.entries().map(|other| &other.task).find_map(|other| {
                let paths = Some(entry.task.overlap(other)).filter(|paths| !paths.is_empty())?;
                Some(Overlap {
                    task: other.name().to_owned(),
                    paths: FilePath::list(paths),
                })
            })
        };
        entry.overlap.get_or_init(find).as_ref()
    }

    fn forget_overlaps(&mut self) {
        self.entries_mut()
            .for_each(|entry| entry.overlap = OnceCell::new());
    }

    /// The active tasks in the order shown: project by project, the pinned first.
    pub fn grouped(&self) -> Vec<&Entry> {
        let order = self.order.get_or_init(|| {
            let mut active: Vec<_> = self
                .entries()
                .zip(0..)
                .filter(|(entry, _)| entry.number.is_some())
                .collect();
            let mut groups = HashMap::from([(&self.here, 0)]);
            for (entry, _) in &active {
                let next = groups.len();
                groups.entry(&entry.task.identity.project).or_insert(next);
            }
            active.sort_by_cached_key(|(Entry { task, number, .. }, _)| {
                (groups[&task.identity.project], !task.pinned, *number)
            });
            active.into_iter().map(|(_, position)| position).collect()
        });
        order.iter().map(|&it| &self.entries[it]).collect()
    }

    pub fn count(&self, which: fn(State) -> bool) -> usize {
        self.entries()
            .filter(|entry| which(entry.task.state()))
            .count()
    }

    pub fn who_needs_you(&self) -> Option<String> {
        match self.count(State::needs_you) {
            0 => None,
            1 => Some("◆ 1 needs you".to_owned()),
            count => Some(format!("◆ {count} need you")),
        }
    }

    pub fn request(&self, id: &RequestId) -> Option<&Request> {
        self.entries()
            .flat_map(|entry| &entry.task.requests)
            .find(|request| request.id == *id)
    }

    /// Takes numbers from tasks that are put away, and gives each active one without the lowest free.
    fn deal_numbers(&mut self) {
        self.order.take();
        let is_active = |entry: &Entry| entry.task.stage == Stage::Active;
        if self
            .entries()
            .all(|entry| is_active(entry) == entry.number.is_some())
        {
            return;
        }
        let taken: HashSet<_> = self
            .entries()
            .filter(|entry| is_active(entry))
            .filter_map(|entry| entry.number)
            .collect();
        let mut free = (1..).filter(|number| !taken.contains(number));
        for entry in &mut self.entries {
            entry.number = is_active(entry)
                .then(|| entry.number.or_else(|| free.next()))
                .flatten();
        }
    }

    /// Every open request, oldest first.
    pub fn requests(&self) -> Vec<(&Task, &Request)> {
        let tasks = self.entries().map(|entry| &entry.task);
        let mut requests: Vec<_> = tasks
            .flat_map(|task| task.requests.iter().map(move |r| (task, r)))
            .collect();
        requests.retain(|(_, request)| !self.answered.contains(&request.id));
        requests.sort_by_key(|(_, request)| request.at);
        requests
    }

    pub fn add(&mut self, task: Task) -> &mut Entry {
        self.positions.insert(task.id.clone(), self.entries.len());
        self.entries.push_mut(Entry {
            task,
            history: None,
            viewport: Viewport::default(),
            reviews: Vec::new(),
            subagent_viewports: HashMap::new(),
            number: None,
            wanted_mode: None,
            marked_turn: None,
            loading: None,
            overlap: OnceCell::new(),
        })
    }

    /// Takes in a listing, and returns the tasks to read again: those that may be running elsewhere,
    /// and those that have changed there.
    pub fn merge(&mut self, mut tasks: Vec<Task>) -> Vec<TaskId> {
        let known: HashMap<_, _> = self
            .entries()
            .map(|entry| (entry.task.id.clone(), entry.task.seq))
            .collect();
        let is_stale = |task: &&Task| {
            known
                .get(&task.id)
                .map_or(task.needs_owner(), |&seq| task.seq > seq)
        };
        let stale = tasks
            .iter()
            .filter(is_stale)
            .map(|task| task.id.clone())
            .collect();
        let listed: HashSet<_> = tasks.iter().map(|task| &task.id).collect();
        // One that is open here may be newer than the listing.
        self.entries
            .retain(|entry| listed.contains(&entry.task.id) || entry.history.is_some());
        tasks.retain(|task| !known.contains_key(&task.id));
        tasks.sort_by_key(|task| task.created);
        for task in tasks {
            self.add(task);
        }
        if !std::mem::replace(&mut self.is_listed, true) {
            self.entries.sort_by_cached_key(|Entry { task, .. }| {
                (
                    task.identity.project != self.here,
                    task.identity.project.clone(),
                    task.created,
                )
            });
            self.entries_mut().for_each(|entry| entry.number = None);
        }
        self.note_positions();
        self.forget_overlaps();
        self.deal_numbers();
        stale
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
        if first.kind == EventKind::Deleted {
            self.entries.retain(|entry| entry.task.id != first.task);
            self.note_positions();
        }
        let is_whole = self
            .get_mut(&first.task)
            .is_none_or(|entry| entry.apply(events));
        for event in events {
            if let EventKind::RequestResolved { id, .. } = &event.kind {
                self.answered.remove(id);
            }
        }
        // What only streams changes neither the list nor any file.
        if events.iter().any(|event| {
            !event.kind.is_output() || matches!(event.kind, EventKind::ToolStatus { .. })
        }) {
            self.forget_overlaps();
            self.deal_numbers();
        }
        is_whole
    }

    /// Returns the events that were held back meanwhile.
    pub fn loaded(&mut self, id: &TaskId, snapshot: Option<Snapshot>) -> Vec<Event> {
        let Some((loading, entry)) = self
            .get_mut(id)
            .and_then(|entry| Some((entry.loading.take()?, entry)))
        else {
            return Vec::new();
        };
        match (snapshot, &mut entry.history) {
            (Some(snapshot), _) => {
                entry.task = snapshot.task;
                entry.history = loading.wants_history.then_some(snapshot.history);
            }
            // Or the next frame would ask again.
            (None, Some(history)) => history.older_than = None,
            (None, None) => {}
        }
        entry.apply(&loading.since);
        self.forget_overlaps();
        self.deal_numbers();
        loading.since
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
                self.task.apply(event);
                self.history
                    .iter_mut()
                    .for_each(|history| history.apply(event));
            }
        }
        self.subagent_viewports
            .retain(|id, _| self.task.subagent(id).is_some());
        let has_grown = |event: &Event| matches!(event.kind.link(), Some(Link::Opens(_)));
        if self.viewport.is_following() && events.iter().any(has_grown) {
            self.history.iter_mut().for_each(History::trim);
        }
        true
    }

    pub fn is_loading(&self) -> bool {
        self.loading.is_some()
    }

    pub fn forget_layout(&mut self) {
        self.subagent_viewports
            .values_mut()
            .chain([&mut self.viewport])
            .for_each(Viewport::forget_layout);
    }

    pub fn load_end(&mut self) -> Option<Effect> {
        self.load(Reach::PageBefore(u64::MAX), true)
    }

    pub fn load_older(&mut self) -> Option<Effect> {
        let oldest = self.history.as_ref()?.older_than?;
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
