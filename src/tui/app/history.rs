//! Earlier prompts and commands, for `Up` and for the search.

use std::cmp::Reverse;
use std::collections::HashSet;

use super::{App, Composer, Effect};
use crate::model::{Body, Command, Project, ProjectId, TaskId};
use crate::session::Sent;
use crate::tui::keymap::Action;

impl App {
    pub(super) fn remember(&mut self, text: String, task: Option<TaskId>) {
        let sent = Sent {
            at: self.now,
            project: self.project_id(),
            task,
            text,
        };
        let cleared = self.composer().take_cleared().into_iter();
        self.unsent.extend(cleared.map(|text| Sent {
            text,
            project: sent.project.clone(),
            task: sent.task.clone(),
            at: sent.at,
        }));
        self.sent.push(sent.clone());
        self.effects.push(Effect::Remember(sent));
    }

    /// Since the last message.
    pub fn has_cleared_draft(&self) -> bool {
        self.composers
            .get(&self.draft_owner())
            .is_some_and(Composer::has_cleared)
    }

    /// What was just cleared, else the last queued message, else history.
    pub(super) fn recall(&mut self) {
        if self.draft_is_empty() {
            let has_cleared = self.has_cleared_draft();
            let queue = self.entry().into_iter().flat_map(|entry| &entry.task.queue);
            let last = queue
                .rev()
                .find(|queued| !self.taken_back.contains_key(&queued.id));
            if let Some(last) = last.filter(|_| !has_cleared).cloned() {
                self.taken_back.insert(last.id.clone(), last.text);
                return self.command(Command::Unqueue { message: last.id });
            }
            if has_cleared || !self.composer().is_recalling() {
                let history = self.recallable();
                self.effects.push(Effect::LoadSent);
                return self.composer().begin_recall(history);
            }
        }
        self.composer().go(Action::Up);
    }

    pub(super) fn on_sent_loaded(&mut self, sent: Vec<Sent>) {
        self.sent = sent;
        let history = self.recallable();
        self.composer().recall_further(history);
    }

    /// This task's, then the rest of the project's, each with the latest first.
    fn recallable(&self) -> Vec<String> {
        let project = self.project_id();
        let sent = self
            .unsent
            .iter()
            .chain(&self.sent)
            .filter(|sent| sent.project == project);
        let sent = sent.map(|sent| {
            (
                sent.task.is_some() && sent.task == self.current,
                sent.at,
                &sent.text,
            )
        });
        let times: HashSet<_> = sent.clone().map(|(_, at, _)| at).collect();
        // These may have come from the command line.
        let items = self
            .entry()
            .and_then(|entry| entry.history.as_ref())
            .into_iter()
            .flat_map(|history| history.main.items());
        let in_transcript = items.filter_map(|item| match &item.body {
            Body::User { message, .. } if !times.contains(&message.at) => {
                Some((true, message.at, &message.text))
            }
            _ => None,
        });
        let mut all: Vec<_> = in_transcript.chain(sent).rev().collect();
        all.sort_by_key(|&(is_own, at, _)| Reverse((is_own, at)));
        all.into_iter().map(|(.., text)| text.clone()).collect()
    }

    /// Indices into all that was sent, in any project: the latest first, and each text once.
    pub(super) fn distinct_sent(&self) -> impl Iterator<Item = usize> {
        let mut seen = HashSet::new();
        (0..self.sent.len())
            .rev()
            .filter(move |&index| seen.insert(&self.sent[index].text))
    }

    fn project_id(&self) -> ProjectId {
        self.entry().map_or_else(
            || Project::id_of(&self.form.dir),
            |entry| entry.task.identity.project.clone(),
        )
    }
}
