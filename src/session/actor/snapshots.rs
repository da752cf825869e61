//! Records the files around each turn, and tells the agent what it has missed.

use tokio::task::block_in_place;

use super::Actor;
use crate::agent::Instruction;
use crate::model::{
    FilePath, Level, Message, ObjectId, Phase, Refusal, RefusalCode, ReviewEvent, Tally, Tree,
};
use crate::session::{Effect, projects};
use crate::store::Reach;

impl Actor<'_> {
    /// Called before events are written, so that whoever sees a turn end sees its changes and its check.
    pub(super) fn conclude_turn(&mut self) {
        self.end_abandoned_set_up();
        self.end_abandoned_arrival();
        let task = self.machine.task();
        if task.phase().is_none() && self.concluded != task.turns {
            let earlier = std::mem::replace(&mut self.concluded, task.turns);
            self.capture_between_turns();
            block_in_place(|| self.check_after_turns(earlier));
            if self.concluded == 1 {
                let (store, task) = (&self.shared.store, self.machine.task());
                block_in_place(|| projects::forget_refused_model(store, task)).ok();
            }
        }
        self.end_overtaken_check();
        self.tend_services();
    }

    /// Called when events are on disk and before their effects, so no prompt overtakes its snapshot.
    pub(super) fn attend_to_files(&mut self, mut effects: Vec<Effect>) -> Vec<Effect> {
        let seq = self.machine.task().seq;

        self.capture_between_turns();
        for effect in &mut effects {
            if let Effect::Instruct(
                Instruction::Prompt { message, .. } | Instruction::Steer(message),
            ) = effect
            {
                block_in_place(|| self.preface(message));
            }
        }
        if self.machine.task().seq != seq {
            self.flush().ok();
        }
        effects
    }

    fn capture_between_turns(&mut self) {
        let task = self.machine.task();
        let is_working = task.phase() == Some(Phase::Working);
        let is_due = match task.work.open_span() {
            Some(open) => open.turn < task.turns || task.phase().is_none(),
            None => is_working && task.work.span_of(task.turns).is_none(),
        };
        // One that failed is not tried again at every event.
        let moment = Some((task.turns, is_working));
        if !is_due || std::mem::replace(&mut self.captured_at, moment) == moment {
            return;
        }
        let opens = is_working.then_some(task.turns);
        match block_in_place(|| self.capture(opens)) {
            Err(refusal) if refusal.code != RefusalCode::Unsupported => {
                let text = format!("This turn's changes cannot be recorded. {refusal}");
                self.machine().notice(Level::Warning, text);
            }
            _ => {}
        }
    }

    fn capture(&mut self, opens: Option<u32>) -> Result<(), Refusal> {
        let task = self.machine.task();
        let workspace = self.shared.tracked_workspace(task)?;
        let tree = workspace.shadow()?.capture()?.tree;
        let open = task.work.open_span();
        let has_changed = open.is_some_and(|span| span.before.id != tree.id);
        let captured = ReviewEvent::Captured {
            tree: tree.clone(),
            opens,
            foreign: if has_changed {
                self.foreign()?
            } else {
                Vec::new()
            },
        };
        self.keep(vec![tree.id.clone()]);
        if opens.is_some() {
            self.warn_of_company();
        }
        self.machine().note(captured);
        if has_changed {
            self.tally(&tree);
        }
        let worktree = self.machine.task().identity.worktree.as_ref();
        if let Some(Err(refusal)) = worktree.map(|it| workspace.exchange_branches(it)) {
            let text = format!("The task's branch in your repository may be behind. {refusal}");
            self.machine().notice(Level::Warning, text);
        }
        Ok(())
    }

    fn warn_of_company(&mut self) {
        let neighbours = self
            .shared
            .neighbours(self.machine.task())
            .unwrap_or_default();
        if let Some(other) = neighbours.iter().find(|other| other.is_busy()) {
            let text = format!(
                "`{}` is working in this directory too. A worktree would keep their changes apart.",
                other.name()
            );
            self.machine().notice(Level::Warning, text);
        }
    }

    /// What other tasks have said that they edited in this directory since the open span began.
    fn foreign(&self) -> Result<Vec<FilePath>, Refusal> {
        let task = self.machine.task();
        let turn = task.find_turn(task.work.open_span().map(|span| span.turn))?;
        let mut foreign = Vec::new();
        for other in self.shared.neighbours(task)? {
            if other.is_busy() || other.updated >= turn.at {
                let latest = self.shared.store.task(&other.id).read(Reach::NONE)?;
                let edits = latest.into_iter().flat_map(|(other, _)| other.work.edits);
                foreign.extend(
                    edits
                        .filter(|edit| edit.at >= turn.at)
                        .map(|edit| edit.path),
                );
            }
        }
        let own = task.work.edits.iter().filter(|edit| edit.at >= turn.at);
        foreign.retain(|path| own.clone().all(|edit| edit.path != *path));
        Ok(foreign)
    }

    /// A figure that cannot be had stays as it was. The diff itself will say why.
    pub(super) fn tally(&mut self, now: &Tree) {
        let task = self.machine.task();
        let workspace = self.shared.workspace(task);
        let files = (workspace.shadow()).and_then(|shadow| shadow.unlanded(task, now));
        if let Ok(tally) = files.map(|files| Tally::of(&files)) {
            self.machine().note(ReviewEvent::Tallied { tally });
        }
    }

    /// In the background, as the first copy is of the whole tree. Until it is made, and if it
    /// fails, the repository still lends the objects.
    pub(super) fn keep(&self, mut wanted: Vec<ObjectId>) {
        let task = self.machine.task();
        let (workspace, kept) = (
            self.shared.workspace(task),
            task.work.trees().last().cloned(),
        );
        wanted.retain(|id| Some(id) != kept.as_ref());
        if !wanted.is_empty() {
            tokio::task::spawn_blocking(move || workspace.keep(&wanted, kept.as_ref()));
        }
    }

    fn preface(&mut self, message: &mut Message) {
        let task = self.machine.task();
        // An agent takes a command only at the very start of a message.
        let word = message.text.split_whitespace().next().unwrap_or_default();
        let mut commands = task.capabilities.commands.iter();
        if commands.any(|it| word.strip_prefix('/') == Some(&it.name)) {
            return;
        }
        let edited = task.handover.as_ref().and_then(|it| it.brief.clone());
        let brief = || match edited {
            Some(edited) => Ok(Some(edited)),
            None => self.shared.brief(task, task.turns.saturating_sub(1)),
        };
        let brief = match task.work.needs_brief.then(brief) {
            Some(Err(refusal)) => {
                let text = format!("The agent could not be told of the earlier turns. {refusal}");
                return self.machine().notice(Level::Warning, text);
            }
            brief => brief.and_then(Result::ok).flatten(),
        };
        let parts: Vec<_> = brief.into_iter().chain(task.work.notes.clone()).collect();
        if parts.is_empty() && !task.work.needs_brief {
            return;
        }
        let text = parts.join("\n\n");
        if !text.is_empty() {
            message.text = format!(
                "<task-context>\n{text}\n</task-context>\n\n{}",
                message.text
            );
        }
        let message = message.id.clone();
        self.machine().note(ReviewEvent::Prefaced { message, text });
    }
}
