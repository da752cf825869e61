//! What the composer's keys do with the draft.

use crossterm::event::KeyEvent;

use super::slash::{self, Typed};
use super::{App, Armed, Borrower, Effect, Topic};
use crate::model::{Body, Command, Image, Message, Refusal, Stage, Submit, TaskId};
use crate::session::DraftOf;
use crate::tui::keymap::Action;

impl App {
    pub(super) fn on_composer_action(
        &mut self,
        action: Action,
        key: KeyEvent,
        armed: Option<Armed>,
    ) {
        let is_running = self
            .entry()
            .is_some_and(|entry| entry.task.phase().is_some());
        let is_empty = self.draft_is_empty();
        match action {
            Action::Send if is_empty => {
                self.reopen();
                if self.entry().is_some_and(|entry| entry.task.queue_paused) {
                    self.command(Command::ResumeQueue);
                }
            }
            Action::Send => self.send(self.config.enter_while_working, armed),
            Action::StartAndStay if self.current.is_none() => {
                self.send(Submit::Send, armed);
                self.form.creating = None;
            }
            Action::NextMode => self.next_mode(),
            Action::PasteImage => self.effects.push(Effect::PasteImage(self.draft_owner())),
            Action::Queue if is_running => self.send(Submit::Queue, armed),
            Action::Queue if self.current.is_none() => self.form.next_agent(),
            Action::Queue | Action::StartAndStay => {}
            Action::NewLine => self.composer().insert("\n"),
            Action::Earlier => self.recall(),
            Action::Later => self.composer().later(),
            Action::LeaveComposer if is_empty => self.overlay = self.open_menu(Topic::TaskList),
            Action::Editor => {
                let text = self.composer().text();
                self.effects.push(Effect::Lend(Borrower::DraftEditor(text)));
            }
            _ => self.edit_draft(key),
        }
    }

    pub(super) fn edit_draft(&mut self, key: KeyEvent) {
        let composer = self.composers.entry(self.draft_owner()).or_default();
        composer.edit(key, &self.keymap);
    }

    fn send(&mut self, how: Submit, armed: Option<Armed>) {
        let text = self.composer().text();
        if text.trim().is_empty() {
            return;
        }
        let theirs = self
            .entry()
            .map(|entry| entry.task.capabilities.commands.as_slice());
        match slash::parse(&text, theirs.unwrap_or_default()) {
            Typed::Command(command, argument) => {
                let owner = self.draft_owner();
                match (command.run)(self, argument) {
                    Ok(()) => drop(self.composers.entry(owner).or_default().take()),
                    Err(complaint) => self.notices.push(complaint),
                }
            }
            Typed::Mistake(complaint) if armed != Some(Armed::SendAnyway) => {
                self.notices.push(complaint);
                self.armed = Some(Armed::SendAnyway);
            }
            Typed::Message | Typed::Mistake(_) => match Message::check(&text) {
                Ok(()) => self.submit(how),
                Err(refusal) => self.notices.push(refusal.message),
            },
        }
    }

    fn submit(&mut self, how: Submit) {
        let message = Message::new(self.composer().take(), self.now);
        self.reopen();
        let known = self.current.clone().or_else(|| self.form.creating.clone());
        let id = known.unwrap_or_else(|| self.create(&message.text));
        self.effects
            .push(Effect::Send(id, Command::Submit { message, how }));
        if let Some(entry) = self.entry_mut() {
            entry.viewport.follow();
            entry.viewport.last_seen = None;
        }
    }

    fn create(&mut self, topic: &str) -> TaskId {
        let id = self.form.creating.insert(TaskId::random()).clone();
        let new = self.form.submit(topic, self.wants_worktree());
        self.effects
            .push(Effect::Send(id.clone(), Command::Create(new)));
        id
    }

    fn reopen(&mut self) {
        if self
            .entry()
            .is_some_and(|entry| entry.task.stage == Stage::Settled)
        {
            self.command(Command::SetStage {
                stage: Stage::Active,
            });
        }
    }

    /// An attachment is words in the draft, so it is saved, recalled and removed like any other.
    pub(super) fn attach(&mut self, owner: DraftOf, path: &str) {
        let composer = self.composers.entry(owner).or_default();
        let gap = if composer.is_at_start_of_word() {
            ""
        } else {
            " "
        };
        composer.insert(&format!(
            "{gap}{} ",
            Image::mention(path).unwrap_or_default()
        ));
    }

    fn recall(&mut self) {
        if self.draft_is_empty() {
            if self.composer().bring_back_cleared() {
                return;
            }
            let queue = self.entry().into_iter().flat_map(|entry| &entry.task.queue);
            if let Some(last) = queue
                .rev()
                .find(|queued| !self.taken_back.contains_key(&queued.id))
                .cloned()
            {
                self.taken_back.insert(last.id.clone(), last.text);
                return self.command(Command::Unqueue { message: last.id });
            }
        }
        let owner = self.draft_owner();
        let history = self
            .current
            .as_ref()
            .and_then(|id| self.board.get(id)?.history.as_ref());
        self.composers.entry(owner).or_default().earlier(|| {
            let items = history.into_iter().flat_map(|history| history.main.items());
            let sent = items.filter_map(|item| match &item.body {
                Body::User { message, .. } => Some(message.text.clone()),
                _ => None,
            });
            sent.collect()
        });
    }

    /// Text that the manager refused, or gave back, returns to the draft that it came from.
    pub(super) fn on_done(&mut self, task: TaskId, command: Command, result: Result<(), Refusal>) {
        let exists = self.board.get(&task).is_some();
        match (&command, &result, self.board.get_mut(&task)) {
            // The other window will mark it when it is looked at there.
            (Command::MarkSeen, ..) => return,
            (Command::SetMode { mode }, Ok(()), Some(entry)) => {
                entry.wanted_mode.take_if(|wanted| wanted == mode);
            }
            (Command::Answer { request, .. } | Command::Grant { request, .. }, Err(_), _) => {
                self.board.answered.remove(request);
                if let Command::Answer { answer, .. } = &command {
                    self.composer().set_aside(answer.words());
                }
            }
            _ => {}
        }
        let returned = match (&command, &result) {
            (Command::Submit { message, .. } | Command::EditQueued { message }, Err(_)) => {
                Some(message.text.clone())
            }
            (Command::Unqueue { message }, _) => {
                self.taken_back.remove(message).filter(|_| result.is_ok())
            }
            _ => None,
        };
        if let Some(text) = returned {
            let owner = match exists {
                true => DraftOf::Task(task.clone()),
                false => DraftOf::NewTaskIn(self.board.here.clone()),
            };
            self.composers.entry(owner).or_default().prepend(&text);
        }
        if let Err(refusal) = result {
            self.form.creating.take_if(|creating| *creating == task);
            // After a refused creation, the first message fails only because there is no task.
            if exists || matches!(command, Command::Create(_)) {
                match refusal.prompt {
                    Some(prompt) if self.overlay.is_none() => {
                        let (message, how) = (Message::new(prompt, self.now), Submit::Queue);
                        let effect = Effect::Send(task, Command::Submit { message, how });
                        self.overlay =
                            self.confirm(refusal.message, "have the agent see to it", effect);
                    }
                    _ => self.notices.push(refusal.message),
                }
            }
        }
    }
}
