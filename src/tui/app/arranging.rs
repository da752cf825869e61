//! What the keys do to a task in the list, and to a message in the queue.

use super::{App, Effect, Overlay, Purpose};
use crate::model::{Command, MessageId, Stage, TaskId};
use crate::tui::keymap::Action;

impl App {
    /// Returns what opens in the menu's place, if anything.
    pub(super) fn on_task_action(&mut self, action: Action, id: TaskId) -> Option<Overlay> {
        let task = &self.board.get(&id)?.task;
        let confirm = |warning: &str, verb, command| {
            self.confirm(
                format!("`{}` {warning}", task.name()),
                verb,
                Effect::Send(id.clone(), command),
            )
        };
        let command = match action {
            Action::Stop => Command::Cancel,
            Action::Pin => Command::Pin {
                pinned: !task.pinned,
            },
            Action::Settle if task.stage == Stage::Active => Command::SetStage {
                stage: Stage::Settled,
            },
            Action::Settle => Command::SetStage {
                stage: Stage::Active,
            },
            Action::Rename => return Some(Overlay::field_with(Purpose::Rename(id), task.name())),
            Action::Archive => {
                return confirm(
                    "can be read once archived, but never continued.",
                    "archive",
                    Command::SetStage {
                        stage: Stage::Archived,
                    },
                );
            }
            Action::Delete => {
                let files = match task.identity.worktree {
                    Some(_) => "Its worktree goes too, unless that holds unsaved work.",
                    None => "Your files stay.",
                };
                return confirm(
                    &format!("is stopped and its transcript deleted. {files}"),
                    "delete",
                    Command::Delete { force: true },
                );
            }
            _ => return None,
        };
        self.effects.push(Effect::Send(id, command));
        None
    }

    pub(super) fn on_queue_action(&mut self, action: Action, id: MessageId) -> Option<Overlay> {
        let task = &self.entry()?.task;
        let (queued, position) = task
            .queue
            .iter()
            .zip(1_usize..)
            .find(|(message, _)| message.id == id)?;
        let text = queued.text.clone();
        let command = match action {
            Action::Edit => {
                return Some(Overlay::field_with(
                    Purpose::EditQueued(task.id.clone(), queued.clone()),
                    &text,
                ));
            }
            Action::MoveUp => Command::MoveQueued {
                message: id,
                position: position - 1,
            },
            Action::MoveDown => Command::MoveQueued {
                message: id,
                position: position + 1,
            },
            Action::SendNow => Command::SendQueuedNow { message: id },
            Action::Resume => Command::ResumeQueue,
            Action::Stop => {
                self.composer().set_aside(text);
                Command::Unqueue { message: id }
            }
            Action::Clear => {
                let effect = Effect::Send(task.id.clone(), Command::ClearQueue);
                return self.confirm(
                    "Every queued message is removed unsent.".to_owned(),
                    "clear",
                    effect,
                );
            }
            _ => return None,
        };
        self.command(command);
        None
    }
}
