//! The keys of an open request. No key but the one for an answer gives one, and Enter never does.

use crossterm::event::{KeyCode, KeyEvent};
use jiff::{SignedDuration, Timestamp};

use super::{App, Composer, Effect, Overlay, Purpose};
use crate::model::{
    Answer, Ask, Command, Decider, GrantScope, Mode, Question, Request, RequestId, TaskId,
};
use crate::tui::keymap::{Action, KeyScope, Keymap};
use crate::tui::render::Answering;

/// What was not on screen ignores answers for this long.
pub(super) const UNSEEN_GUARD: SignedDuration = SignedDuration::from_millis(300);

pub struct OpenRequest {
    pub task: TaskId,
    pub id: RequestId,
    pub scroll: usize,
    /// A reason, feedback or an answer, while it is typed.
    pub words: Option<Box<Composer>>,
    /// An answer that reaches further than this request, shown and waiting for its second press.
    pub armed: Option<Action>,
    /// What was armed when the card was last drawn.
    pub drawn_armed: Option<Action>,
    pub answering: Answering,
    pub answerable_from: Timestamp,
}

enum Step {
    Stay,
    Close,
    Send(Command),
}

impl OpenRequest {
    fn answer(&self, answer: Answer) -> Step {
        Step::Send(Command::Answer {
            request: self.id.clone(),
            answer,
            by: Decider::User,
        })
    }

    fn on_key(
        &mut self,
        request: &Request,
        key: KeyEvent,
        keymap: &Keymap,
        now: Timestamp,
    ) -> Step {
        if let Some(words) = &mut self.words {
            return match keymap.action(KeyScope::Composer, key) {
                Some(Action::Send) => {
                    let words = words.text().trim().to_owned();
                    self.on_words(&request.ask, words, now)
                }
                _ if key.code == KeyCode::Esc => {
                    self.words = None;
                    Step::Stay
                }
                _ => {
                    words.edit(key, keymap);
                    Step::Stay
                }
            };
        }
        let question = self.question(&request.ask);
        let own = question.and_then(|_| keymap.lookup(KeyScope::Question, key));
        let armed = self.armed.take();
        let action = own
            .or(keymap.lookup(KeyScope::Request, key))
            .filter(|&(action, _)| applies(action, request, question));
        match (action, question) {
            (Some((Action::Back, _)), _) => Step::Close,
            (Some((action @ (Action::Up | Action::Down), _)), Some(question))
                if !question.choices.is_empty() =>
            {
                let moved = self
                    .answering
                    .cursor
                    .map_or(0, |cursor| cursor.saturating_add_signed(action.step()));
                self.answering.cursor = Some(moved.min(question.choices.len() - 1));
                Step::Stay
            }
            (Some((action @ (Action::Up | Action::Down), _)), _) => {
                (self.scroll, self.armed) =
                    (self.scroll.saturating_add_signed(action.step()), armed);
                Step::Stay
            }
            (Some(_), _) if now < self.answerable_from => Step::Stay,
            (Some((Action::Deny, _)), _) => self.answer(Answer::Deny { reason: None }),
            (Some((Action::DenyWithReason, _)), _) => {
                self.words = Some(Box::default());
                Step::Stay
            }
            (Some((action, index)), Some(question)) => {
                self.on_choice(action, index, question, &request.ask, now)
            }
            (Some((action, _)), None) => self.on_approval(action, armed, &request.ask),
            // Someone who goes on typing did not mean to be here.
            (None, _) if matches!(key.code, KeyCode::Char(_)) => Step::Close,
            (None, _) => Step::Stay,
        }
    }

    pub fn question<'a>(&self, ask: &'a Ask) -> Option<&'a Question> {
        match ask {
            Ask::Question { questions, .. } => questions.get(self.answering.answers.len()),
            _ => None,
        }
    }

    fn on_approval(&mut self, action: Action, armed: Option<Action>, ask: &Ask) -> Step {
        let grant = |scope| {
            Step::Send(Command::Grant {
                request: self.id.clone(),
                scope,
            })
        };
        match (action, ask) {
            (Action::Allow, Ask::Plan { .. }) => self.answer(Answer::Proceed { mode: Mode::Safe }),
            (Action::Allow, _) => self.answer(Answer::Allow),
            _ if armed != Some(action) || self.drawn_armed != armed => {
                (self.armed, self.scroll) = (Some(action), usize::MAX);
                Step::Stay
            }
            (_, Ask::Plan { .. }) => self.answer(Answer::Proceed { mode: Mode::Edits }),
            (Action::AllowAlways, _) => grant(GrantScope::Always),
            _ => grant(GrantScope::Task),
        }
    }

    fn on_choice(
        &mut self,
        action: Action,
        index: usize,
        question: &Question,
        ask: &Ask,
        now: Timestamp,
    ) -> Step {
        let choice = match action {
            Action::Choose => Some(index),
            Action::Pick => self.answering.cursor,
            _ => None,
        };
        let picked = &mut self.answering.picked;
        if let Some(choice) = choice.filter(|&choice| choice < question.choices.len())
            && !picked.remove(&choice)
        {
            picked.insert(choice);
        }
        match picked.is_empty() || (question.multiple && action != Action::Allow) {
            true => Step::Stay,
            false => self.next_question(ask, None, now),
        }
    }

    fn on_words(&mut self, ask: &Ask, words: String, now: Timestamp) -> Step {
        let words = Some(words).filter(|words| !words.is_empty());
        match self.question(ask) {
            Some(_) if words.is_none() => Step::Stay,
            Some(_) => self.next_question(ask, words, now),
            None => self.answer(Answer::Deny { reason: words }),
        }
    }

    fn next_question(&mut self, ask: &Ask, words: Option<String>, now: Timestamp) -> Step {
        let choices = self
            .question(ask)
            .map_or(&[][..], |question| &question.choices);
        let Answering {
            mut answers,
            picked,
            ..
        } = std::mem::take(&mut self.answering);
        answers.push(
            picked
                .into_iter()
                .map(|index| choices[index].label.clone())
                .chain(words)
                .collect(),
        );
        (self.answering.answers, self.words, self.scroll) = (answers, None, 0);
        self.answerable_from = now + UNSEEN_GUARD;
        match self.question(ask) {
            Some(_) => Step::Stay,
            None => self.answer(Answer::Choose {
                answers: self.answering.answers.clone(),
            }),
        }
    }
}

/// Whether the action means anything for this request. The card's hints go by this too.
pub fn applies(action: Action, request: &Request, question: Option<&Question>) -> bool {
    let can_grant = !request.appraisal.proposal.is_empty();
    match (action, &request.ask) {
        (Action::Allow, Ask::Question { .. }) => question.is_some_and(|question| question.multiple),
        (Action::Choose | Action::Pick, _) => {
            question.is_some_and(|question| !question.choices.is_empty())
        }
        (Action::AllowForTask, Ask::Plan { .. }) => true,
        (Action::AllowForTask | Action::AllowAlways, _) => can_grant,
        (Action::DenyWithReason, Ask::Question { .. }) => {
            question.is_some_and(|question| question.free_text)
        }
        (Action::DenyWithReason, Ask::Trust { .. }) => false,
        _ => true,
    }
}

impl App {
    /// This task's first request, else the oldest of any. With one open, the one after it.
    pub(super) fn open_request(&mut self, after: Option<&RequestId>) -> bool {
        let requests = self.board.requests();
        let position = match after {
            Some(open) => requests
                .iter()
                .position(|(_, request)| request.id == *open)
                .map(|open| open + 1),
            None => requests
                .iter()
                .position(|(task, _)| Some(&task.id) == self.current.as_ref()),
        };
        let Some((task, request)) = position
            .and_then(|position| requests.get(position))
            .or(requests.first())
        else {
            return false;
        };
        let was_seen = self.drawn.request.as_ref() == Some(&request.id);
        self.overlay = Some(Overlay::Request(OpenRequest {
            task: task.id.clone(),
            id: request.id.clone(),
            scroll: 0,
            words: None,
            armed: None,
            drawn_armed: None,
            answering: Answering::default(),
            answerable_from: if was_seen {
                Timestamp::MIN
            } else {
                self.now + UNSEEN_GUARD
            },
        }));
        true
    }

    /// A request can be withdrawn, or answered elsewhere, while it is open.
    pub(super) fn close_stale_request(&mut self) {
        let is_stale = |overlay: &mut Overlay| matches!(overlay, Overlay::Request(open) if self.board.request(&open.id).is_none());
        // Whoever is typing an answer goes on typing, and must not find themselves in a draft.
        if let Some(Overlay::Request(OpenRequest {
            words: Some(text), ..
        })) = self.overlay.take_if(is_stale)
        {
            self.overlay = Some(Overlay::Field {
                purpose: Purpose::TooLate,
                text,
            });
        }
    }

    /// Returns the request if it stays open.
    pub(super) fn on_request_key(
        &mut self,
        mut open: OpenRequest,
        key: KeyEvent,
    ) -> Option<OpenRequest> {
        let typed = open
            .words
            .as_ref()
            .map(|words| words.text())
            .filter(|_| key.code == KeyCode::Esc);
        // With no room for the card, its moment on screen never begins.
        if self.drawn.request.as_ref() != Some(&open.id) {
            open.answerable_from = self.now + UNSEEN_GUARD;
        }
        let step = open.on_key(self.board.request(&open.id)?, key, &self.keymap, self.now);
        self.composer().set_aside(typed.unwrap_or_default());
        match step {
            Step::Stay => return Some(open),
            Step::Close => self.edit_draft(key),
            Step::Send(command) => {
                self.board.answered.insert(open.id);
                self.effects.push(Effect::Send(open.task, command));
            }
        }
        None
    }
}
