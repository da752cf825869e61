//! What the composer's keys do with the draft.

use super::slash::{self, Typed};
use super::{App, Armed, Borrower, Effect, Topic};
use crate::model::{Command, Image, Message, Refusal, Stage, Submit, TaskId};
use crate::session::DraftOf;
use crate::tui::keymap::Action;

impl App {
    /// False if its key is one for editing this time.
    pub(super) fn on_composer_action(&mut self, action: Action, armed: Option<Armed>) -> bool {
        let is_running = self
            .entry()
            .is_some_and(|entry| entry.task.phase().is_some());
        let is_empty = self.draft_is_empty();
        match action {
            Action::Send if is_empty => {
                self.reopen();
                match self.entry().map(|entry| &entry.task) {
                    Some(task) if task.can_wait_for_reset(self.now) => {
                        self.command(Command::ContinueAtReset)
                    }
                    Some(task) if task.queue_paused => self.command(Command::ResumeQueue),
                    _ => {}
                }
            }
            // A new line, for any terminal.
            Action::Send if self.composer().field.before_cursor().ends_with('\\') => {
                let field = &mut self.composer().field;
                field.edit(Action::Backspace);
                field.edit(Action::NewLine);
            }
            Action::Send
                if let Some(line) = self.typed_command().map(|line| line.trim().to_owned()) =>
            {
                if !line.is_empty() {
                    let typed = self.composer().take();
                    self.remember(typed, self.current.clone());
                    self.run_shell(line);
                }
            }
            Action::Queue | Action::StartAndStay if self.typed_command().is_some() => {}
            Action::Send => self.send(self.config.enter_while_working, armed),
            Action::StartAndStay if self.current.is_none() => {
                self.send(Submit::Send, armed);
                self.form.creating = None;
            }
            Action::NextMode => self.next_mode(),
            Action::PasteImage => self.effects.push(Effect::PasteImage(self.draft_owner())),
            Action::Queue if is_running => self.send(Submit::Queue, armed),
            Action::Queue if self.current.is_none() => {
                self.across.racers.clear();
                self.form.next_agent(self.new_runner().is_some());
            }
            Action::Queue | Action::StartAndStay => {}
            Action::NewLine => self.composer().insert("\n"),
            Action::Earlier => self.recall(),
            Action::Later => self.composer().go(Action::Down),
            Action::SearchHistory => self.overlay = self.open_menu(Topic::History),
            Action::LeaveProgram if is_empty => self.act(Action::Quit, 0, None),
            Action::LeaveComposer if is_empty => self.overlay = self.open_menu(Topic::TaskList),
            Action::Editor => {
                let text = self.composer().text();
                self.effects.push(Effect::Lend(Borrower::DraftEditor(text)));
            }
            _ => return false,
        }
        true
    }

    fn send(&mut self, how: Submit, armed: Option<Armed>) {
        let text = self.composer().text();
        if text.trim().is_empty() {
            return;
        }

        match slash::parse(&text, &self.their_commands()) {
            Typed::Command(command, argument) => {
                let (owner, task) = (self.draft_owner(), self.current.clone());
                match (command.run)(self, argument) {
                    Ok(()) => {
                        self.composers.entry(owner).or_default().take();
                        self.remember(text, task);
                    }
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
        let typed = self.composer().take();
        // An agent would not know its own command with more after it.
        let reports = if typed.starts_with('/') {
            String::new()
        } else {
            self.take_shell_reports()
        };
        if self.is_racing() {
            self.start_race(&format!("{typed}{reports}"));
            return self.remember(typed, None);
        }
        let message = Message::new(format!("{typed}{reports}"), self.now);
        self.reopen();
        let known = self.current.clone().or_else(|| self.form.creating.clone());
        let id = known.unwrap_or_else(|| self.create(&typed));
        self.remember(typed, Some(id.clone()));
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
            .push(Effect::Send(id.clone(), Command::Create(new.into())));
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
        let gap = if composer
            .field
            .before_cursor()
            .chars()
            .next_back()
            .is_none_or(char::is_whitespace)
        {
            ""
        } else {
            " "
        };
        composer.insert(&format!(
            "{gap}{} ",
            Image::mention(path).unwrap_or_default()
        ));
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
            if (exists || matches!(command, Command::Create(_) | Command::Fork(_)))
                && !self.offer_way_out(&task, &command, &refusal)
            {
                self.notices.push(refusal.message);
            }
        }
    }
}
