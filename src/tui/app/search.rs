//! Finding words in this task or in all. The logs are searched, as only their ends are in memory.

use std::cmp::Reverse;
use std::path::PathBuf;

use super::{App, Effect, Overlay, Reader, Topic};
use crate::model::TaskId;
use crate::session::{Hit, Needle};

#[derive(Default)]
pub struct Search {
    /// What is marked on the screen while browsing or reading.
    pub needle: Option<Needle>,
    pub is_everywhere: bool,
    pub hits: Vec<Hit>,
    pub is_running: bool,
    /// Tells its results from those of the searches before it.
    number: u64,
    /// The hit that was last gone to.
    position: usize,
}

#[derive(Debug, PartialEq)]
pub struct Query {
    pub number: u64,
    pub needle: Needle,
    /// With their workspaces, in the order to search them.
    pub tasks: Vec<(TaskId, PathBuf)>,
}

impl Search {
    pub const MOST_HITS: usize = 500;
}

impl App {
    pub(super) fn open_search(&mut self, is_everywhere: bool, words: &str) -> Option<Overlay> {
        self.search.is_everywhere = is_everywhere || self.current.is_none();
        self.restart_search(None);
        let mut overlay = self.open_menu(Topic::Find)?;
        overlay.field()?.0.insert(words);
        Some(overlay)
    }

    pub(super) fn switch_search_scope(&mut self) {
        self.search.is_everywhere = !self.search.is_everywhere || self.current.is_none();
        self.restart_search(self.search.needle.clone());
    }

    /// However the words were changed.
    pub(super) fn keep_search_current(&mut self) {
        let menu = self.menu().filter(|menu| menu.topic == Topic::Find);
        if let Some(needle) =
            menu.and_then(|menu| Some(Needle::new(menu.query.as_ref()?.field.text())))
            && needle != self.search.needle
        {
            self.restart_search(needle);
        }
    }

    pub(super) fn restart_search(&mut self, needle: Option<Needle>) {
        let (number, is_everywhere) = (self.search.number + 1, self.search.is_everywhere);
        let is_current = |id: &TaskId| self.current.as_ref() == Some(id);
        let tasks = self.board.entries().map(|entry| &entry.task);
        let mut tasks: Vec<_> = tasks
            .filter(|task| is_everywhere || is_current(&task.id))
            .collect();
        tasks.sort_by_key(|task| Reverse((is_current(&task.id), task.updated)));
        let tasks = tasks
            .iter()
            .map(|task| (task.id.clone(), task.identity.dir.clone()))
            .collect();
        self.effects
            .push(Effect::Find(needle.clone().map(|needle| Query {
                number,
                needle,
                tasks,
            })));
        self.search = Search {
            is_running: needle.is_some(),
            needle,
            is_everywhere,
            number,
            ..Search::default()
        };
    }

    /// `None` says that there are no more.
    pub(super) fn on_hits(&mut self, number: u64, hits: Option<Vec<Hit>>) {
        if number == self.search.number {
            self.search.is_running = hits.is_some();
            self.search.hits.extend(hits.into_iter().flatten());
        }
    }

    pub(super) fn go_to_hit(&mut self, position: usize) -> Option<Overlay> {
        let hit = self.search.hits.get(position)?.clone();
        self.search.position = position;
        self.board.get(&hit.task)?;
        self.show(Some(hit.task));
        let needle = self.search.needle.clone();
        self.entry_mut()?.reviews.clear();
        self.entry_mut()?
            .viewport
            .show_match(hit.key, needle.clone());
        Some(match hit.aside {
            Some(text) => Overlay::Reader(Reader::new(&hit.source, text, needle).over_browsing()),
            None => Overlay::Browse,
        })
    }

    /// Wraps round.
    pub(super) fn go_to_next_hit(&mut self, by: isize) -> Option<Overlay> {
        let count = self.search.hits.len().max(1) as isize;
        let position = (self.search.position as isize + by).rem_euclid(count);
        self.go_to_hit(position as usize).or(Some(Overlay::Browse))
    }

    /// Such as `3 of 12`.
    pub fn hit_position(&self) -> Option<String> {
        let Search { hits, position, .. } = &self.search;
        (!hits.is_empty()).then(|| format!("{} of {}", position + 1, hits.len()))
    }
}
