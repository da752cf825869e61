//! Taking over a conversation that an agent keeps.

use std::path::Path;

use super::Errand;
use crate::model::{Command, Conversation, Import, Refusal, TaskId};
use crate::tui::app::{App, Choice, Effect};

const UNDER_WAY: &str = "Importing from";

impl App {
    /// Agents have to be launched to say, so unless `afresh` it is done once.
    pub(in crate::tui::app) fn look_for_conversations(&mut self, afresh: bool) {
        let dir = self.form.dir.clone();
        if afresh
            || self
                .across
                .past
                .as_ref()
                .is_none_or(|(listed, _)| *listed != dir)
        {
            self.across.past = Some((dir.clone(), Vec::new()));
            self.effects
                .push(Effect::Across(Errand::Conversations { dir, all: afresh }));
        }
    }

    /// Those that are no task yet.
    pub(in crate::tui::app) fn importable(&self) -> impl Iterator<Item = Choice> {
        let listed = self.across.past.iter().flat_map(|(_, listed)| listed);
        let new = listed.filter(|it| !self.board.entries().any(|entry| entry.task.has_had(it)));
        new.cloned().map(Choice::Conversation)
    }

    pub(in crate::tui::app) fn import(&mut self, conversation: Conversation) {
        let Some((dir, _)) = self.across.past.clone() else {
            return;
        };
        let id = conversation.task_id();
        self.notices
            .push(format!("{UNDER_WAY} {}…", conversation.agent));
        let import = Import {
            dir,
            conversation,
            name: None,
        };
        self.effects.push(Effect::Send(id, Command::Import(import)));
    }

    pub(super) fn on_conversations(&mut self, dir: &Path, found: Vec<Conversation>) {
        if let Some((_, listed)) = self.across.past.as_mut().filter(|(of, _)| of == dir) {
            listed.retain(|old| found.iter().all(|new| new.id != old.id));
            listed.extend(found);
            listed.sort_by_key(|it| std::cmp::Reverse(it.updated));
        }
    }

    pub(super) fn on_imported(&mut self, id: &TaskId, result: &Result<(), Refusal>) {
        self.notices.retain(|notice| !notice.starts_with(UNDER_WAY));
        self.notices
            .extend(result.clone().err().map(|refusal| refusal.message));
        let is_waiting = result.is_ok() && self.overlay.is_none() && self.draft_is_empty();
        self.awaited = is_waiting.then(|| id.clone());
    }
}
