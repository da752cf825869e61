//! What can take the keys from the composer. Only the user's own key opens one.

use crossterm::event::{KeyCode, KeyEvent};
use jiff::{SignedDuration, Timestamp};

use super::{App, Board, Composer, Effect, Entry};
use crate::model::{Answer, Command, Decider, RequestId, TaskId};
use crate::tui::keymap::{Action, Scope};

/// A request that was not on screen ignores answers for this long.
const UNSEEN_GUARD: SignedDuration = SignedDuration::from_millis(300);

pub enum Overlay {
    Request(OpenRequest),
    TaskList { selected: usize },
    Picker(Picker),
    Help { scroll: usize },
    ConfirmQuit,
}

pub struct OpenRequest {
    pub task: TaskId,
    pub id: RequestId,
    pub scroll: usize,
    /// The reason for a denial, while it is typed.
    pub reason: Option<Box<Composer>>,
    answerable_from: Timestamp,
}

#[derive(Default)]
pub struct Picker {
    pub query: Box<Composer>,
    pub selected: usize,
}

impl Picker {
    /// The best matches first, and among equals the most recent.
    pub fn matches<'a>(&self, board: &'a Board) -> Vec<&'a Entry> {
        let mut entries: Vec<_> = board.entries().collect();
        entries.sort_by_key(|entry| std::cmp::Reverse(entry.task.updated));
        let text = |entry: &&Entry| {
            format!(
                "{} {}",
                entry.task.name(),
                entry.task.title.as_deref().unwrap_or_default()
            )
        };
        let texts: Vec<_> = entries.iter().map(text).collect();
        let mut matcher =
            frizbee::Matcher::new(self.query.text().trim(), &frizbee::Config::default());
        let matches = matcher.match_list(&texts).into_iter();
        matches.map(|found| entries[found.index as usize]).collect()
    }
}

impl Overlay {
    /// The text field that typing and pasting go to.
    pub fn field(&mut self) -> Option<&mut Composer> {
        match self {
            Self::Request(open) => open.reason.as_deref_mut(),
            Self::Picker(picker) => {
                picker.selected = 0;
                Some(&mut picker.query)
            }
            Self::TaskList { .. } | Self::Help { .. } | Self::ConfirmQuit => None,
        }
    }

    /// Views bring it back within bounds.
    pub fn scroll(&mut self, by: isize) {
        match self {
            Self::Request(OpenRequest { scroll: place, .. })
            | Self::TaskList { selected: place }
            | Self::Picker(Picker {
                selected: place, ..
            })
            | Self::Help { scroll: place } => *place = place.saturating_add_signed(by),
            Self::ConfirmQuit => {}
        }
    }
}

impl App {
    /// This task's first request, else the oldest of any. False if there is none.
    pub(super) fn open_request(&mut self) -> bool {
        let requests = self.board.requests();
        let own = requests
            .iter()
            .find(|(task, _)| Some(&task.id) == self.current.as_ref());
        let Some((task, request)) = own.or(requests.first()) else {
            return false;
        };
        let was_seen = self.drawn.request.as_ref() == Some(&request.id);
        self.overlay = Some(Overlay::Request(OpenRequest {
            task: task.id.clone(),
            id: request.id.clone(),
            scroll: 0,
            reason: None,
            answerable_from: if was_seen {
                Timestamp::MIN
            } else {
                self.now + UNSEEN_GUARD
            },
        }));
        true
    }

    pub(super) fn open_task_list(&mut self) {
        let mut shown = self.board.grouped().into_iter();
        let selected = shown.position(|(_, entry)| Some(&entry.task.id) == self.current.as_ref());
        self.overlay = Some(Overlay::TaskList {
            selected: selected.unwrap_or(0),
        });
    }

    /// A request can be withdrawn, or answered elsewhere, while it is open.
    pub(super) fn close_stale_request(&mut self) {
        if let Some(Overlay::Request(open)) = &self.overlay
            && !self
                .board
                .requests()
                .iter()
                .any(|(_, request)| request.id == open.id)
        {
            self.close_overlay();
        }
    }

    pub(super) fn close_overlay(&mut self) {
        if let Some(Overlay::Request(OpenRequest {
            reason: Some(reason),
            ..
        })) = self.overlay.take()
        {
            self.composer().insert(&reason.text());
        }
    }

    /// Returns the overlay if it stays open.
    pub(super) fn on_overlay_key(
        &mut self,
        mut overlay: Overlay,
        key: KeyEvent,
    ) -> Option<Overlay> {
        let is_text = matches!(key.code, KeyCode::Char(_) | KeyCode::Right);
        let (scope, is_typing) = match &overlay {
            Overlay::Request(open) => (Scope::Request, open.reason.is_some()),
            other => (Scope::List, matches!(other, Overlay::Picker(_))),
        };
        let action = scope.action(key).filter(|_| !(is_typing && is_text));
        match (&mut overlay, action) {
            (Overlay::Request(open), Some(Action::Back)) if is_typing => open.reason = None,
            (_, Some(Action::Back)) => return None,
            (_, Some(Action::Up)) => overlay.scroll(-1),
            (_, Some(Action::Down)) => overlay.scroll(1),
            (Overlay::Request(open), _) => {
                return self.on_request_key(open, action, key).then_some(overlay);
            }
            (Overlay::TaskList { .. }, Some(Action::Filter)) => {
                return Some(Overlay::Picker(Picker::default()));
            }
            (Overlay::TaskList { selected }, Some(action @ (Action::Open | Action::Stop))) => {
                let tasks = self.board.grouped();
                let id = tasks.get(*selected).or(tasks.last())?.1.task.id.clone();
                if action == Action::Open {
                    self.show(Some(id));
                    return None;
                }
                self.effects.push(Effect::Send(id, Command::Cancel));
            }
            (Overlay::Picker(picker), Some(Action::Open)) => {
                let matches = picker.matches(&self.board);
                if let Some(entry) = matches.get(picker.selected).or(matches.last()) {
                    self.show(Some(entry.task.id.clone()));
                    return None;
                }
            }
            (Overlay::ConfirmQuit, Some(Action::Stop)) => self.effects.push(Effect::Quit),
            _ => overlay
                .field()
                .into_iter()
                .for_each(|field| field.edit(key)),
        }
        Some(overlay)
    }

    /// Whether the request stays open.
    fn on_request_key(
        &mut self,
        open: &mut OpenRequest,
        action: Option<Action>,
        key: KeyEvent,
    ) -> bool {
        let answer = match (&mut open.reason, action) {
            (Some(reason), _) if Scope::Composer.action(key) == Some(Action::Send) => {
                let reason = reason.text().trim().to_owned();
                Answer::Deny {
                    reason: Some(reason).filter(|reason| !reason.is_empty()),
                }
            }
            (Some(reason), _) => {
                reason.edit(key);
                return true;
            }
            (None, Some(_)) if self.now < open.answerable_from => return true,
            (None, Some(Action::Allow)) => Answer::Allow,
            (None, Some(Action::Deny)) => Answer::Deny { reason: None },
            (None, Some(Action::DenyWithReason)) => {
                open.reason = Some(Box::default());
                return true;
            }
            // Someone who goes on typing did not mean to be here.
            (None, _) if matches!(key.code, KeyCode::Char(_)) => {
                self.composer().edit(key);
                return false;
            }
            (None, _) => return true,
        };
        let (request, by) = (open.id.clone(), Decider::User);
        self.effects.push(Effect::Send(
            open.task.clone(),
            Command::Answer {
                request,
                answer,
                by,
            },
        ));
        false
    }
}
