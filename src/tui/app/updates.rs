//! How the window takes in events and the results of its effects.

use super::{App, Effect, Entry, Overlay, Update};
use crate::model::{Event, EventKind};
use crate::session::DraftOf;

impl App {
    pub fn on_update(&mut self, update: Update) {
        let selection = self.menu().and_then(|menu| self.selection(menu));
        match update {
            Update::Events(batch) => self.on_events(&batch),
            Update::Lagged => {
                self.reload_where(|entry| entry.history.is_some() || entry.task.needs_owner());
                self.effects.push(Effect::List);
            }
            Update::Done(task, command, result) => {
                self.on_review_done(&task, &command, &result);
                self.on_across_done(&task, &command, &result);
                self.on_done(task, command, result);
            }
            Update::Listed(Ok(listing)) => {
                self.notices.extend(listing.problems);
                let stale = self.board.merge(listing.tasks);
                self.reload_where(|entry| stale.contains(&entry.task.id));
            }
            Update::Across(finding) => self.on_finding(finding),
            Update::Projects(projects) => self.projects = projects,
            Update::Supplies(of, supplies) => self.on_supplies(of, supplies),
            Update::Roster(roster) => self.inquiries.roster = Some(roster),
            Update::Diagnostics(text) => self.on_diagnostics(text),
            Update::Rules(rules) => self.rules = rules,
            Update::Themes(own) => self.on_themes(own),
            Update::Returned(Ok(Some(edited))) if edited == self.composer().field.text() => {}
            Update::Returned(Ok(Some(edited))) => self.composer().field.set(&edited),
            Update::Paths(paths) => self.on_paths(paths),
            Update::Offers(query, offers) => self.on_offers(query, offers),
            Update::Sent(sent) => self.on_sent_loaded(sent),
            Update::Shell(id, output, state) => self.on_shell(id, &output, state),
            Update::Hits(number, hits) => self.on_hits(number, hits),
            Update::ServiceOutput(file, text) => self.on_service_output(file, text),
            Update::Exported(markdown) => self.copy(&markdown),
            Update::Returned(Ok(None)) => self.refresh_reviews(None),
            Update::Review(task, subject, fetched) => self.on_fetched(&task, &subject, fetched),
            Update::Returned(Err(notice)) | Update::Told(notice) => self.notices.push(notice),
            Update::Models(agent, catalogue) => drop(self.models.insert(agent, catalogue)),
            Update::PastedImage(owner, path) => {
                self.attach(owner, &self.config.places.abbreviate(&path))
            }
            Update::RunsHere(tasks) => self.ask_to_quit(&tasks),
            Update::Loaded(id, Ok(snapshot)) => {
                let meanwhile = self.board.loaded(&id, Some(*snapshot));
                self.alert_about(&meanwhile);
            }
            Update::Loaded(id, Err(refusal)) => {
                self.board.loaded(&id, None);
                self.notices.push(refusal.message);
            }
            Update::Draft(owner, Ok(text)) => self.composers.entry(owner).or_default().load(text),
            Update::DraftReloaded(owner, known, now) => {
                self.composers.entry(owner).or_default().follow(&known, now)
            }
            Update::Highlighted(highlighted) => self.highlights.learn(highlighted),
            Update::Listed(Err(refusal))
            | Update::Draft(_, Err(refusal))
            | Update::Failed(refusal) => {
                self.notices.push(refusal.message);
            }
        }
        self.notices.dedup();
        self.close_stale_request();
        if let Some(id) = self.awaited.take_if(|id| self.board.get(id).is_some()) {
            self.show(Some(id));
        }
        if self.entry().is_none() && self.current.is_some() {
            self.show(None);
        }
        if let Some(Overlay::Menu(mut menu)) = self
            .overlay
            .take_if(|overlay| matches!(overlay, Overlay::Menu(_)))
        {
            self.select(&mut menu, selection.as_ref());
            self.overlay = Some(Overlay::Menu(menu));
        }
        self.mark_seen();
    }

    fn on_events(&mut self, batch: &[Event]) {
        let Some(id) = batch.first().map(|event| &event.task) else {
            return;
        };
        // What another process logs can come again, and news is told once.
        let seq = self.board.get(id).map_or(0, |entry| entry.task.seq);
        let batch = &batch
            [batch.partition_point(|event| event.seq <= seq && event.kind != EventKind::Deleted)..];
        if batch
            .first()
            .is_some_and(|event| event.kind == EventKind::Deleted)
        {
            self.on_deleted(id);
        }
        if !self.board.apply(batch) {
            self.reload_where(|entry| entry.task.id == *id);
        }
        if self.board.get(id).is_none() {
            self.effects.push(Effect::List);
        }
        self.alert_about(batch);
        if let Some(tour) = &mut self.tour {
            batch.iter().for_each(|event| tour.observe(event));
        }
        self.on_review_events(id, batch);
        self.on_racer_events(id, batch);
        // A new task can add a project, and a turn can change its branch.
        if batch.iter().any(|event| {
            matches!(
                event.kind,
                EventKind::Created { .. } | EventKind::TurnFinished { .. }
            )
        }) {
            self.effects.push(Effect::LoadProjects);
        }
        if self
            .form
            .creating
            .take_if(|creating| creating == id)
            .is_some()
            && self.current.is_none()
        {
            // What was typed in the meantime was meant for the new task.
            let typed = self.composer().take();
            self.composers
                .entry(DraftOf::Task(id.clone()))
                .or_default()
                .prepend(&typed);

            self.show(Some(id.clone()));
        }
    }

    pub(super) fn reload_where(&mut self, which: impl Fn(&Entry) -> bool) {
        let stale = self.board.entries_mut().filter(|entry| which(entry));
        self.effects.extend(stale.filter_map(Entry::reload));
    }
}
