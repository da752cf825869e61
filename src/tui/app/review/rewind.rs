//! Going back to before a turn, in place or as a fork.

use super::{Subject, Summary};
use crate::model::{Command, Fork, ReviewCommand, Rewound, TaskId};
use crate::session::DraftOf;
use crate::tui::app::{App, Effect};
use crate::tui::keymap::Action;

impl App {
    pub(super) fn on_rewind_action(&mut self, action: Action) {
        let Some(&Subject::Rewind(turn)) = self.review().map(|review| &review.subject) else {
            return;
        };
        let what = match action {
            Action::RewindBoth => Rewound::Both,
            Action::RewindCode => Rewound::Code,
            Action::RewindConversation => Rewound::Conversation,
            Action::Fork | Action::ForkInWorktree if self.agree(|_| true).is_some() => {
                return self.fork(Some(turn), None, action == Action::ForkInWorktree);
            }
            _ => return,
        };
        if self.agree(|summary| matches!(summary, Summary::Rewind(preview) if preview.files.is_ok() || !what.has_code())).is_some() {
            self.command(Command::Review(ReviewCommand::Rewind { turn, what }));
        }
    }

    pub(in crate::tui::app) fn fork(
        &mut self,
        before: Option<u32>,
        name: Option<String>,
        worktree: bool,
    ) {
        let fork = self.current.clone().map(|parent| Fork {
            parent,
            before,
            name,
            worktree,
        });
        self.effects
            .extend(fork.map(|fork| Effect::Send(TaskId::random(), Command::Fork(fork))));
    }

    pub(super) fn on_rewound(&mut self, id: &TaskId, what: Rewound, is_done: bool) {
        if let Some(Summary::Rewind(preview)) = self.conclude(id, is_done) {
            if what.has_conversation() {
                self.composers
                    .entry(DraftOf::Task(id.clone()))
                    .or_default()
                    .prepend(&preview.prompt);
            }
            self.tell_how_to_redo("Rewound.");
        }
    }

    pub(super) fn on_forked(&mut self, id: &TaskId, fork: &Fork, is_done: bool) {
        if let Some(Summary::Rewind(preview)) = self.conclude(&fork.parent, is_done) {
            self.composers
                .entry(DraftOf::Task(id.clone()))
                .or_default()
                .prepend(&preview.prompt);
        }
        if is_done && self.current.as_ref() == Some(&fork.parent) {
            self.awaited = Some(id.clone());
        }
    }
}
