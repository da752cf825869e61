//! Reviewing a task's files: a diff, one file, or what a rewind or a landing would do.
//!
//! A task has a stack of reviews, and the top one takes the place of its transcript.

mod diff;
mod keys;
mod landing;
mod rewind;
mod worktree;

use jiff::Timestamp;

use super::answering::UNSEEN_GUARD;
use super::{App, Effect};
use crate::model::{
    ChangedFile, Changes, Command, Comment, Event, EventKind, FilePath, LandPreview, Mark, Refusal,
    ReviewCommand, RewindPreview, Scope, Task, TaskId,
};
use crate::session::Needle;
use crate::tui::sheet::{Content, Listed, Sheet};

#[derive(Clone, Debug, PartialEq)]
pub enum Subject {
    Changes(Scope),
    File(FilePath),
    /// To before this turn.
    Rewind(u32),
    Landing,
}

/// What a subject turns out to hold.
#[derive(Debug)]
pub enum Summary {
    Changes(Changes),
    File,
    Rewind(RewindPreview),
    Landing(LandPreview),
}

#[derive(Debug, PartialEq)]
pub enum Fetch {
    Summary,
    Contents(Vec<Listed>),
}

#[derive(Debug)]
pub enum Fetched {
    Summary(Result<Summary, Refusal>),
    Contents(Vec<(Listed, Content)>),
}

pub struct Review {
    pub subject: Subject,
    pub summary: Option<Result<Summary, Refusal>>,
    pub sheet: Sheet,
    pub tree_has_focus: bool,
    pub is_zoomed: bool,
    pub sought: Option<Needle>,
    /// A search that waits for the files to be read, and whether it goes backwards.
    seeking: Option<bool>,
    /// What a preview shows cannot be agreed to before it could have been seen.
    pub answerable_from: Timestamp,
    /// It has been agreed to, and the manager is at it.
    pub is_underway: bool,
    is_stale: bool,
    /// One fetch at a time, so that the latest wins.
    is_fetching: bool,
    /// What the sheet last took in.
    annotations: Option<(Vec<Mark>, Vec<Comment>)>,
}

impl Summary {
    pub fn files(&self) -> &[ChangedFile] {
        match self {
            Self::Changes(changes) => &changes.files,
            Self::File => &[],
            Self::Rewind(preview) => preview.files.as_deref().unwrap_or_default(),
            Self::Landing(preview) => &preview.files,
        }
    }
}

impl Review {
    fn of(subject: Subject) -> Self {
        let mut sheet = Sheet::default();
        sheet.shows_all = matches!(subject, Subject::File(_));
        Self {
            subject,
            summary: None,
            sheet,
            tree_has_focus: false,
            is_zoomed: false,
            sought: None,
            seeking: None,
            answerable_from: Timestamp::MAX,
            is_underway: false,
            is_stale: true,
            is_fetching: false,
            annotations: None,
        }
    }

    /// A preview holds still, as what is agreed to must be what was read.
    pub fn is_preview(&self) -> bool {
        matches!(self.subject, Subject::Rewind(_) | Subject::Landing)
    }

    pub fn guarded_until(&self, now: Timestamp) -> Option<Timestamp> {
        Some(self.answerable_from)
            .filter(|&from| from > now && self.is_preview() && self.summary.is_some())
    }

    pub fn summary(&self) -> Option<&Summary> {
        self.summary.as_ref()?.as_ref().ok()
    }

    fn turn_to(&mut self, scope: Scope) {
        (self.subject, self.summary) = (Subject::Changes(scope), None);
        (self.is_stale, self.is_fetching) = (true, false);
    }

    /// Every comment is sent, so a file that has one is listed even where it has not changed.
    fn list(&mut self, task: &Task) {
        let changed = self.summary().into_iter().flat_map(Summary::files);
        let changed = changed.map(|change| Listed {
            path: change.path.clone(),
            change: Some(change.clone()),
        });
        let others: Vec<_> = match &self.subject {
            Subject::File(path) => vec![path],
            Subject::Changes(_) => task
                .work
                .comments
                .iter()
                .map(|comment| &comment.path)
                .collect(),
            Subject::Rewind(_) | Subject::Landing => Vec::new(),
        };
        let mut listing: Vec<_> = changed
            .chain(others.into_iter().map(|path| Listed {
                path: path.clone(),
                change: None,
            }))
            .collect();
        listing.sort_by(|a, b| a.path.cmp(&b.path));
        listing.dedup_by(|later, first| later.path == first.path);
        self.sheet.list(listing);
    }

    fn annotate(&mut self, task: &Task) {
        let work = &task.work;
        let is_known =
            |(seen, comments): &(Vec<_>, Vec<_>)| *seen == work.seen && *comments == work.comments;
        if self.summary.is_some() && !self.annotations.as_ref().is_some_and(is_known) {
            self.list(task);
            if !self.is_preview() {
                self.sheet.annotate(work);
            }
            self.annotations = Some((work.seen.clone(), work.comments.clone()));
        }
    }

    fn next_fetch(&mut self) -> Option<Fetch> {
        if self.is_fetching {
            return None;
        }
        // Contents go first, or a busy agent could keep them waiting for ever.
        let wanted = self
            .summary
            .as_ref()
            .map(|_| self.sheet.wanted(self.seeking.is_some()));
        let fetch = match wanted.filter(|wanted| !wanted.is_empty()) {
            Some(wanted) => Fetch::Contents(wanted),
            None => std::mem::take(&mut self.is_stale).then_some(Fetch::Summary)?,
        };
        self.is_fetching = true;
        Some(fetch)
    }
}

impl App {
    pub fn review(&self) -> Option<&Review> {
        self.entry()?.reviews.last()
    }

    pub fn review_mut(&mut self) -> Option<&mut Review> {
        self.entry_mut()?.reviews.last_mut()
    }

    pub(super) fn open_review(&mut self, subject: Subject) {
        let Some(entry) = self.entry_mut() else {
            return self
                .notices
                .push("Start a task first. There is nothing to review yet.".to_owned());
        };
        let is_diff = |subject: &Subject| matches!(subject, Subject::Changes(_));
        entry
            .reviews
            .retain(|under| is_diff(&under.subject) && !is_diff(&subject));
        // What comes of a review is no news to the one who made it.
        entry.viewport.last_seen = None;
        entry.reviews.push(Review::of(subject));
    }

    pub(super) fn close_review(&mut self) {
        self.entry_mut().and_then(|entry| entry.reviews.pop());
    }

    /// Brings the review on screen up to date with its task, before it is drawn.
    pub fn annotate_review(&mut self) {
        if let Some(entry) = self.entry_mut()
            && let Some(review) = entry.reviews.last_mut()
        {
            review.annotate(&entry.task);
        }
        self.seek();
    }

    /// Asks for what it lacks, once drawing has settled what is in view.
    pub fn fetch_for_review(&mut self) {
        let effect = self.entry_mut().and_then(|entry| {
            let review = entry.reviews.last_mut()?;
            let fetch = review.next_fetch()?;
            Some(Effect::Review(
                Box::new(entry.task.clone()),
                review.subject.clone(),
                fetch,
            ))
        });
        self.effects.extend(effect);
    }

    pub(super) fn on_fetched(&mut self, id: &TaskId, subject: &Subject, fetched: Fetched) {
        let answerable_from = self.now + UNSEEN_GUARD;
        let Some(entry) = self.board.get_mut(id) else {
            return;
        };
        let Some(review) = entry
            .reviews
            .iter_mut()
            .find(|review| review.subject == *subject)
        else {
            return;
        };
        review.is_fetching = false;
        match fetched {
            Fetched::Summary(summary) => {
                let is_first = review.sheet.files.is_empty();
                (review.summary, review.annotations, review.answerable_from) =
                    (Some(summary), None, answerable_from);
                review.annotate(&entry.task);
                if let (true, Some(unseen)) = (
                    is_first,
                    review.sheet.files.iter().position(|file| !file.is_seen),
                ) {
                    review.sheet.cursor.file = unseen;
                    review.sheet.motion = crate::tui::sheet::Motion::ToCursor;
                }
            }
            Fetched::Contents(contents) => {
                contents
                    .into_iter()
                    .for_each(|(listed, content)| review.sheet.fill(listed, content));
            }
        }
    }

    pub(super) fn on_review_events(&mut self, id: &TaskId, events: &[Event]) {
        use crate::model::ReviewEvent::{Captured, Landed, Redone, Reverted};
        let may_have_written = |event: &Event| match &event.kind {
            EventKind::ToolStatus { status, .. } => !status.is_open(),
            EventKind::Review(review) => matches!(
                review,
                Captured { .. } | Reverted { .. } | Redone { .. } | Landed { .. }
            ),
            kind => matches!(
                kind,
                EventKind::TurnFinished { .. } | EventKind::SubagentEnded { .. }
            ),
        };
        if events.iter().any(may_have_written) {
            self.refresh_reviews(Some(id));
        }
    }

    /// Those of one task, or of all.
    pub(super) fn refresh_reviews(&mut self, id: Option<&TaskId>) {
        let entries = self
            .board
            .entries_mut()
            .filter(|entry| id.is_none_or(|id| entry.task.id == *id));
        for review in entries.flat_map(|entry| &mut entry.reviews) {
            review.is_stale |= !review.is_preview();
        }
    }

    pub(super) fn on_review_done(
        &mut self,
        id: &TaskId,
        command: &Command,
        result: &Result<(), Refusal>,
    ) {
        match (command, result) {
            (Command::Review(ReviewCommand::SaveComment { comment }), Err(_)) => {
                self.composer().set_aside(comment.text.clone())
            }
            (Command::Review(ReviewCommand::Undo { .. }), Err(_)) => self.refresh_reviews(Some(id)),
            (Command::Review(ReviewCommand::Undo { .. }), Ok(())) => {
                self.tell_how_to_redo("Undone.")
            }
            (Command::Review(ReviewCommand::SendComments { .. }), Ok(())) => {
                self.board
                    .get_mut(id)
                    .into_iter()
                    .for_each(|entry| entry.reviews.clear());
            }
            (Command::Review(ReviewCommand::Rewind { what, .. }), _) => {
                self.on_rewound(id, *what, result.is_ok())
            }
            (Command::Review(ReviewCommand::Land { .. }), _) => self.on_landed(id, result),
            (Command::Fork(fork), _) => self.on_forked(id, fork, result.is_ok()),
            _ => {}
        }
    }

    fn tell_how_to_redo(&mut self, done: &str) {
        use crate::tui::keymap::{Action, KeyScope};
        let how = match self.review() {
            Some(_) => self.keymap.key(KeyScope::Diff, Action::TakeBack),
            None => "/redo".to_owned(),
        };
        self.notices.push(format!("{done} {how} takes that back."));
    }

    /// The preview on screen, if it can be agreed to now. It is then underway.
    fn agree(&mut self, to: impl FnOnce(&Summary) -> bool) -> Option<&Summary> {
        let now = self.now;
        let review = self
            .review_mut()
            .filter(|review| now >= review.answerable_from && !review.is_underway)?;
        review.is_underway = review.summary().is_some_and(to);
        review.summary().filter(|_| review.is_underway)
    }

    /// Closes the task's reviews if what was underway is done, and returns its summary.
    fn conclude(&mut self, id: &TaskId, is_done: bool) -> Option<Summary> {
        let reviews = &mut self.board.get_mut(id)?.reviews;
        let review = reviews.last_mut().filter(|review| review.is_underway)?;
        review.is_underway = false;
        is_done.then(|| std::mem::take(reviews).pop()?.summary?.ok())?
    }
}
