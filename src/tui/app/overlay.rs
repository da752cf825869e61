//! What can take the keys from the composer. Only the user's own key opens one.

use crossterm::event::KeyEvent;
use jiff::Timestamp;

use super::answering::UNSEEN_GUARD;
use super::{App, Composer, Effect, Menu, OpenRequest, Reader};
use crate::model::{Command, Comment, Message, TaskId};
use crate::tui::keymap::{Action, KeyScope};

pub enum Overlay {
    Request(OpenRequest),
    Menu(Menu),
    /// Its cursor is in the viewport.
    Browse,
    Reader(Reader),
    Race(super::Comparison),
    Page {
        page: Page,
        scroll: usize,
    },
    Field {
        purpose: Purpose,
        text: Box<Composer>,
    },
    Quitting {
        warning: String,
        can_leave: bool,
    },
    Confirm {
        warning: String,
        verb: &'static str,
        effect: Box<Effect>,
        /// A word typed in the wrong place must not both ask for something and confirm it.
        answerable_from: Timestamp,
    },
}

#[derive(Clone, Copy, PartialEq)]
pub enum Page {
    Help,
    Status,
    Resources,
    Agents,
    Diagnostics,
    /// A side question and its answer.
    Aside,
}

impl From<Page> for Overlay {
    fn from(page: Page) -> Self {
        Self::Page { page, scroll: 0 }
    }
}

/// What the text in a field is for.
pub enum Purpose {
    Rename(TaskId),
    /// What the agent that takes the task over is told.
    Brief(TaskId, crate::model::Entrant),
    /// The argument of the command at this index.
    Command(usize),
    EditQueued(TaskId, Message),
    Comment(Comment),
    CommitMessage,
    FindInReview,
    /// It was an answer, to a request that has since been settled.
    TooLate,
}

impl Overlay {
    pub fn field_with(purpose: Purpose, initial: &str) -> Self {
        let mut text = Box::<Composer>::default();
        text.insert(initial);
        Self::Field { purpose, text }
    }

    /// The text that typing and pasting go to, and what to show while it is empty.
    pub fn field(&mut self) -> Option<(&mut Composer, &'static str)> {
        match self {
            Self::Request(open) => Some((open.words.as_deref_mut()?, "The agent will read this")),
            Self::Menu(Menu {
                topic: super::Topic::Find,
                query,
                ..
            })
            | Self::Reader(Reader { query, .. }) => Some((query.as_deref_mut()?, "Words to find")),
            Self::Menu(menu) => Some((menu.query.as_deref_mut()?, "Type to filter")),
            Self::Field { purpose, text } => Some((
                text,
                match purpose {
                    Purpose::Comment(_) => "What should the agent do about these lines?",
                    Purpose::Command(index) => super::slash::COMMANDS[*index].argument,
                    Purpose::FindInReview => "Find",
                    _ => "",
                },
            )),
            Self::Browse
            | Self::Race(_)
            | Self::Page { .. }
            | Self::Confirm { .. }
            | Self::Quitting { .. } => None,
        }
    }

    /// When it starts to take answers, if that is still to come.
    pub fn guarded_until(&self, now: Timestamp) -> Option<Timestamp> {
        match *self {
            Self::Request(OpenRequest {
                answerable_from, ..
            })
            | Self::Confirm {
                answerable_from, ..
            } => Some(answerable_from).filter(|&from| from > now),
            _ => None,
        }
    }

    /// Views bring it back within bounds.
    pub fn scroll(&mut self, by: isize) {
        match self {
            Self::Request(OpenRequest { scroll: place, .. })
            | Self::Menu(Menu {
                selected: place, ..
            })
            | Self::Race(super::Comparison { scroll: place, .. })
            | Self::Page { scroll: place, .. } => *place = place.saturating_add_signed(by),
            Self::Reader(reader) => reader.pending.1 += by,
            Self::Browse | Self::Field { .. } | Self::Confirm { .. } | Self::Quitting { .. } => {}
        }
    }
}

impl App {
    pub(super) fn confirm(
        &self,
        warning: String,
        verb: &'static str,
        effect: Effect,
    ) -> Option<Overlay> {
        Some(Overlay::Confirm {
            warning,
            verb,
            effect: Box::new(effect),
            answerable_from: self.now + UNSEEN_GUARD,
        })
    }

    /// Words typed into it are not lost with it.
    pub(super) fn close_overlay(&mut self) {
        match self.overlay.take() {
            Some(
                Overlay::Request(OpenRequest {
                    words: Some(text), ..
                })
                | Overlay::Field {
                    purpose:
                        Purpose::TooLate
                        | Purpose::Comment(_)
                        | Purpose::CommitMessage
                        | Purpose::Brief(..),
                    text,
                },
            ) => self.composer().set_aside(text.text()),
            Some(Overlay::Field {
                purpose: Purpose::EditQueued(_, before),
                text,
            }) if text.text() != before.text => {
                self.composer().set_aside(text.text());
            }
            _ => {}
        }
    }

    pub(super) fn on_overlay_key(&mut self, key: KeyEvent) {
        let action = self.keymap.action(KeyScope::List, key);
        self.overlay = match self.overlay.take() {
            Some(Overlay::Request(open)) => self.on_request_key(open, key).map(Overlay::Request),
            Some(Overlay::Race(shown)) => self.on_race_key(shown, key),
            Some(Overlay::Menu(menu)) => self.on_menu_key(menu, key),
            Some(Overlay::Browse) => self.on_browse_key(key),
            Some(Overlay::Reader(reader)) => self.on_reader_key(reader, key),
            Some(Overlay::Quitting { .. }) => {
                self.on_quitting_key(key);
                None
            }
            Some(Overlay::Confirm {
                effect,
                answerable_from,
                ..
            }) => {
                let is_confirmed = self.keymap.action(KeyScope::Request, key)
                    == Some(Action::Allow)
                    && self.now >= answerable_from;
                self.effects.extend(is_confirmed.then_some(*effect));
                None
            }
            Some(Overlay::Field { purpose, text })
                if self.keymap.action(KeyScope::Composer, key) == Some(Action::Send) =>
            {
                match purpose {
                    Purpose::Command(index) => {
                        return self.overlay = self.run_command(index, Some(&text.text()));
                    }
                    Purpose::Rename(task) => self
                        .effects
                        .push(Effect::Send(task, Command::Rename { name: text.text() })),
                    Purpose::EditQueued(task, before) => {
                        let message = Message {
                            text: text.text(),
                            ..before
                        };
                        self.effects
                            .push(Effect::Send(task, Command::EditQueued { message }));
                    }
                    Purpose::Comment(comment) => self.save_comment(Comment {
                        text: text.text(),
                        ..comment
                    }),
                    Purpose::Brief(task, to) => self.hand_off(task, to, text.text()),
                    Purpose::CommitMessage => self.set_commit_message(text.text()),
                    Purpose::FindInReview => self.find_in_review(&text.text()),
                    Purpose::TooLate => self.composer().set_aside(text.text()),
                }
                None
            }
            Some(field @ Overlay::Field { .. })
                if self.keymap.action(KeyScope::Anywhere, key) == Some(Action::Escape) =>
            {
                self.overlay = Some(field);
                return self.close_overlay();
            }

            Some(Overlay::Field { purpose, mut text }) => {
                text.edit(key, &self.keymap);
                Some(Overlay::Field { purpose, text })
            }
            Some(mut page @ Overlay::Page { .. }) => {
                page.scroll(action.map_or(0, Action::step));
                Some(page).filter(|_| action != Some(Action::Back))
            }
            None => None,
        };
    }
}
