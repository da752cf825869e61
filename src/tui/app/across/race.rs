//! Starting a race, comparing its racers and picking one.

use std::collections::HashMap;

use crossterm::event::KeyEvent;

use super::{Errand, Role};
use crate::model::{
    ChangedFile, Command, Entrant, Event, EventKind, FileEdit, Race, Refusal, ReviewCommand,
    ReviewEvent, Task, TaskId, name,
};
use crate::tui::app::{App, Effect, Overlay, Subject, Topic};
use crate::tui::keymap::{Action, KeyScope};

/// A changed file, with the start of its hunks.
pub type RacerFile = (ChangedFile, FileEdit);

pub struct Comparison {
    pub race: Race,
    pub selected: usize,
    pub scroll: usize,
    pub diffs: HashMap<TaskId, Result<Vec<RacerFile>, Refusal>>,
}

impl App {
    /// Shows this task's race, or else chooses who runs the next.
    pub(in crate::tui::app) fn race(&mut self, entrants: &str) -> Result<(), String> {
        let race = self.entry().and_then(|entry| entry.task.work.race.clone());
        if let (Some(race), "") = (race, entrants) {
            self.compare(race);
            return Ok(());
        }
        let entrants: Vec<Entrant> = entrants.split_whitespace().flat_map(str::parse).collect();
        for entrant in &entrants {
            (self.config.agents.get(&entrant.agent)).map_err(|refusal| refusal.message)?;
        }
        self.show(None);
        match entrants.is_empty() {
            true => self.overlay = self.open_menu(Topic::Agents(Role::Racer)),
            false => self.across.racers = entrants,
        }
        Ok(())
    }

    pub(in crate::tui::app) fn tick_racer(&mut self, entrant: Entrant) {
        let racers = &mut self.across.racers;
        if racers.extract_if(.., |it| *it == entrant).count() == 0 {
            let agent = racers.push_mut(entrant).agent.clone();
            self.effects.push(self.models_to_load(&agent, false));
        }
    }

    pub fn is_racing(&self) -> bool {
        self.current.is_none() && self.across.racers.len() > 1
    }

    pub(in crate::tui::app) fn start_race(&mut self, prompt: &str) {
        let is_taken = |name: &str| {
            let mut tasks = self.board.entries().map(|entry| &entry.task);
            tasks.any(|task| {
                task.work
                    .race
                    .as_ref()
                    .is_some_and(|race| race.name == name)
            })
        };
        let race = Race::new(name::from_prompt(prompt, is_taken));
        let (entrants, template) = (
            std::mem::take(&mut self.across.racers),
            self.form.submit(prompt, true),
        );
        for (id, commands) in race.start(&entrants, &template, self.now) {
            self.effects
                .extend(commands.map(|command| Effect::Send(id.clone(), command)));
            self.across.starting.push(id);
        }
    }

    /// Goes to the first that starts.
    pub(super) fn on_racer_started(&mut self, id: &TaskId, has_started: bool) {
        if has_started && self.across.starting.contains(id) {
            self.across.starting.clear();
            self.awaited = (self.current.is_none() && self.draft_is_empty()).then(|| id.clone());
        }
    }

    pub fn racers(&self, race: &Race) -> Vec<&Task> {
        let tasks = self.board.entries().map(|entry| &entry.task);
        let mut racers: Vec<_> = tasks
            .filter(|task| task.work.race.as_ref() == Some(race))
            .collect();
        racers.sort_by_key(|task| task.name());
        racers
    }

    fn compare(&mut self, race: Race) {
        let racers = self.racers(&race);
        let selected = racers
            .iter()
            .position(|task| Some(&task.id) == self.current.as_ref());
        let errands: Vec<_> = racers
            .into_iter()
            .map(|task| Errand::Diff(Box::new(task.clone())))
            .collect();
        self.effects.extend(errands.into_iter().map(Effect::Across));
        self.overlay = Some(Overlay::Race(Comparison {
            race,
            selected: selected.unwrap_or(0),
            scroll: 0,
            diffs: HashMap::new(),
        }));
    }

    pub(in crate::tui::app) fn on_racer_events(&mut self, id: &TaskId, events: &[Event]) {
        let is_tallied =
            |event: &Event| matches!(event.kind, EventKind::Review(ReviewEvent::Tallied { .. }));
        if let (Some(Overlay::Race(shown)), Some(entry)) = (&self.overlay, self.board.get(id))
            && entry.task.work.race.as_ref() == Some(&shown.race)
            && events.iter().any(is_tallied)
        {
            self.effects
                .push(Effect::Across(Errand::Diff(Box::new(entry.task.clone()))));
        }
    }

    pub(in crate::tui::app) fn on_race_key(
        &mut self,
        mut shown: Comparison,
        key: KeyEvent,
    ) -> Option<Overlay> {
        let racers = self.racers(&shown.race);
        let (count, id) = (racers.len(), racers.get(shown.selected)?.id.clone());
        let action =
            (self.keymap.action(KeyScope::Race, key)).or(self.keymap.action(KeyScope::List, key));
        let subject = match action {
            Some(Action::Back) => return None,
            Some(Action::Open) => Subject::Changes(crate::model::Scope::Task),
            Some(Action::Land) => Subject::Landing,
            other => {
                match other {
                    Some(Action::NextRacer) => shown.selected = (shown.selected + 1) % count,
                    Some(Action::PreviousRacer) => {
                        shown.selected = (shown.selected + count - 1) % count
                    }
                    _ => {
                        shown.scroll = shown
                            .scroll
                            .saturating_add_signed(other.map_or(0, Action::step))
                    }
                }
                return Some(Overlay::Race(shown));
            }
        };
        self.show(Some(id));
        self.open_review(subject);
        None
    }

    pub(super) fn end_race(&mut self, winner: &TaskId) {
        let Some(winner) = self.board.get(winner) else {
            return;
        };
        let rivals = self
            .board
            .entries()
            .filter(|entry| winner.task.has_rival(&entry.task));
        let concede = Command::Review(ReviewCommand::Concede);
        self.effects
            .extend(rivals.map(|entry| Effect::Send(entry.task.id.clone(), concede.clone())));
    }
}
