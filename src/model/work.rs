//! What a task has done to its files, turn by turn, and how far the user has reviewed it.

use std::path::Path;

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::{
    ChangedFile, Check, Checkpoint, Comment, Delivery, Event, EventKind, FilePath, ItemId,
    MessageId, ObjectId, Race, Refusal, RefusalCode, Retries, Reversal, ReviewEvent, Stage, Tally,
    Task, Tool, ToolStatus, Version, text,
};

const REVERSALS_KEPT: usize = 20;
const EDITS_KEPT: usize = 200;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Work {
    pub turns: Vec<Turn>,
    /// The files just before the first turn.
    pub baseline: Option<Tree>,
    /// Every change that counts as the task's, oldest first.
    pub spans: Vec<Span>,
    /// How many of the spans have been landed.
    pub landed: usize,
    /// What the latest landing did.
    pub landing: Option<String>,
    /// The task's own changes that have not landed, as of the end of its latest span.
    pub tally: Tally,
    /// The files that the agent has most recently said that it edited.
    pub edits: Vec<Edit>,
    /// Edits that are announced, and not yet done.
    editing: Vec<(ItemId, FilePath)>,
    pub seen: Vec<Mark>,
    pub comments: Vec<Comment>,
    /// What can still be taken back, the latest last.
    pub reversals: Vec<Reversal>,
    /// What the agent is to be told with the next message.
    pub notes: Vec<String>,
    /// The agent's next conversation is to be told of the turns so far.
    pub needs_brief: bool,
    /// The message that is taking the notes and the brief to the agent.
    pub prefaced: Option<MessageId>,
    /// A new worktree has had its set-up command.
    pub is_set_up: bool,
    /// What the set-up left in the worktree. While it stays as it was, it is not the task's work.
    pub furnishings: Vec<Mark>,
    pub check: Option<Check>,
    /// The files as they were last seen.
    pub files: Option<ObjectId>,
    pub retries: Option<Retries>,
    pub race: Option<Race>,
    /// That its finished turns took.
    pub time: SignedDuration,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Turn {
    pub number: u32,
    pub at: Timestamp,
    /// The first line of its prompt. Empty for a turn that the agent began.
    pub prompt: String,
    /// The conversation just before it.
    pub checkpoint: Option<Checkpoint>,
    /// The conversation has been rewound to before it.
    pub is_forgotten: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Edit {
    pub path: FilePath,
    pub at: Timestamp,
}

/// A workspace's files at one moment.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Tree {
    pub id: ObjectId,
    /// The commit that was checked out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub head: Option<ObjectId>,
    /// Untracked files that are known only by name.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub left_out: Vec<FilePath>,
}

impl From<ObjectId> for Tree {
    fn from(id: ObjectId) -> Self {
        Self {
            id,
            head: None,
            left_out: Vec::new(),
        }
    }
}

/// What a turn did to the files, or what an undo or a rewind did after that turn.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Span {
    pub turn: u32,
    pub before: Tree,
    /// `None` while the turn runs.
    pub after: Option<Tree>,
    /// Changed meanwhile by another task in the same directory.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub foreign: Vec<FilePath>,
}

/// One file as it was at some moment.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Mark {
    pub path: FilePath,
    /// `None` if it was deleted.
    pub version: Option<Version>,
}

impl Work {
    pub fn is_seen(&self, file: &ChangedFile) -> bool {
        let mut marks = self.seen.iter();
        marks.any(|mark| mark.path == file.path && mark.version == file.new)
    }

    /// The turn's own span, as it comes before those of any undo.
    pub fn span_of(&self, turn: u32) -> Option<&Span> {
        self.spans.iter().find(|span| span.turn == turn)
    }

    pub fn open_span(&self) -> Option<&Span> {
        self.spans.last().filter(|span| span.after.is_none())
    }

    pub fn unlanded(&self) -> &[Span] {
        self.spans.get(self.landed..).unwrap_or_default()
    }

    pub fn is_furnishing(&self, path: &FilePath, version: Option<&Version>) -> bool {
        let mut marks = self.furnishings.iter();
        marks.any(|mark| mark.path == *path && mark.version.as_ref() == version)
    }

    /// Every tree that is on record, the latest span's last.
    pub fn trees(&self) -> impl Iterator<Item = &ObjectId> {
        let spans = self.spans.iter();
        let spans = spans.flat_map(|span| [&span.before].into_iter().chain(&span.after));
        self.baseline.iter().chain(spans).map(|tree| &tree.id)
    }

    /// Those edited in the running turn, which no tally has yet.
    fn being_changed(&self) -> impl Iterator<Item = &FilePath> {
        let since = self.open_span().and(self.turns.last()).map(|turn| turn.at);
        let is_recent = move |edit: &&Edit| since.is_some_and(|since| edit.at >= since);
        self.edits.iter().filter(is_recent).map(|edit| &edit.path)
    }

    fn has_changed(&self, path: &FilePath) -> bool {
        self.tally.paths.binary_search(path).is_ok() || self.being_changed().any(|it| it == path)
    }

    fn note_edits(&mut self, id: &ItemId, tool: &Tool, dir: &Path) {
        let edits = tool.edits.iter();
        for path in edits.flat_map(|edit| edit.moved_to.iter().chain([&edit.path])) {
            if let Ok(inside) = dir.join(path).strip_prefix(dir) {
                let edit = (id.clone(), inside.as_os_str().as_encoded_bytes().into());
                if !self.editing.contains(&edit) {
                    self.editing.push(edit);
                }
            }
        }
    }

    /// A change made while a turn runs is already part of that turn's span.
    fn add_span(&mut self, span: Option<&Span>) {
        if let Some(after) = span.and_then(|span| span.after.as_ref()) {
            self.files = Some(after.id.clone());
        }
        if self.open_span().is_none() {
            self.spans.extend(span.cloned());
        }
    }

    fn forget(&mut self, numbers: &[u32], is_forgotten: bool) {
        for turn in &mut self.turns {
            if numbers.contains(&turn.number) {
                turn.is_forgotten = is_forgotten;
            }
        }
    }
}

impl Task {
    /// `None` is the latest.
    pub fn find_turn(&self, number: Option<u32>) -> Result<&Turn, Refusal> {
        let wanted = number.unwrap_or(self.turns);
        let found = self.work.turns.iter().find(|turn| turn.number == wanted);
        found.ok_or_else(|| {
            RefusalCode::NotFound.because(match (self.name(), self.turns) {
                (name, 0) => format!("`{name}` has had no turn yet."),
                (name, last) => format!("`{name}` has no turn {wanted}. Its last is {last}."),
            })
        })
    }

    /// The turn's span and all after it.
    pub fn spans_from(&self, turn: u32) -> Result<&[Span], Refusal> {
        let spans = &self.work.spans;
        let first = spans.iter().position(|span| span.turn >= turn);
        first.map(|first| &spans[first..]).ok_or_else(|| {
            let message = format!("The files were not recorded before turn {turn}.");
            RefusalCode::Unsupported.because(message)
        })
    }

    /// What has the agent go on from that point in a copy of the conversation, if it can.
    pub fn branch_of(&self, checkpoint: Option<&Checkpoint>) -> Option<Checkpoint> {
        let can_fork = self.capabilities.fork && self.handover.is_none();
        let checkpoint = checkpoint.filter(|it| can_fork && it.position.is_some())?;
        Some(Checkpoint {
            is_borrowed: true,
            ..checkpoint.clone()
        })
    }

    /// The files that both have changed and neither has landed, if both are live in one project.
    pub fn overlap<'a>(&'a self, other: &Task) -> Vec<&'a FilePath> {
        let is_kin = |one: &Task, two: &Task| one.identity.parent.as_ref() == Some(&two.id);
        // Racers are meant to change the same files, and a fork in its parent's directory has them.
        if self.id == other.id
            || (is_kin(self, other) || is_kin(other, self))
                && self.identity.shares_dir_with(&other.identity)
            || self.has_rival(other)
            || self.identity.project != other.identity.project
            || [self.stage, other.stage] != [Stage::Active; 2]
        {
            return Vec::new();
        }
        let ours = self
            .work
            .tally
            .paths
            .iter()
            .chain(self.work.being_changed());
        let mut both: Vec<_> = ours.filter(|path| other.work.has_changed(path)).collect();
        both.sort();
        both.dedup();
        both
    }

    pub(super) fn apply_to_work(&mut self, event: &Event) {
        let work = &mut self.work;
        match &event.kind {
            EventKind::TurnStarted => {
                work.turns.push(Turn {
                    number: self.turns + 1,
                    at: event.at,
                    prompt: String::new(),
                    checkpoint: self.checkpoint.clone(),
                    is_forgotten: false,
                });
                // A conversation that has gone on cannot be swapped for another without loss.
                work.reversals.retain(|it| it.conversation.is_none());
            }
            EventKind::MessageSending {
                message,
                steer: false,
            } => {
                if let Some(turn) = work.turns.last_mut() {
                    turn.prompt = text::headline(&message.text);
                }
            }
            EventKind::MessageSettled { id, delivery } if work.prefaced.as_ref() == Some(id) => {
                work.prefaced = None;
                if *delivery == Delivery::Accepted {
                    (work.notes, work.needs_brief) = (Vec::new(), false);
                }
            }
            EventKind::StartedFresh => {
                work.needs_brief = false;
                work.turns.iter_mut().for_each(|it| it.is_forgotten = true);
            }
            EventKind::ToolStarted { id, tool } | EventKind::ToolUpdated { id, tool } => {
                work.note_edits(id, tool, &self.identity.dir);
            }
            EventKind::ToolStatus { id, status } if !status.is_open() => {
                for (_, path) in work.editing.extract_if(.., |(call, _)| call == id) {
                    if *status == ToolStatus::Completed {
                        work.edits.retain(|edit| edit.path != path);
                        work.edits.insert(0, Edit { path, at: event.at });
                        work.edits.truncate(EDITS_KEPT);
                    }
                }
            }
            EventKind::TurnFinished { .. } => {
                work.editing.clear();
                let took = work
                    .turns
                    .last()
                    .map(|turn| event.at.duration_since(turn.at));
                work.time += took.unwrap_or_default();
            }
            EventKind::Review(review) => self.apply_review(review),
            _ => {}
        }
    }

    fn apply_review(&mut self, event: &ReviewEvent) {
        let work = &mut self.work;
        match event {
            ReviewEvent::Captured {
                tree,
                opens,
                foreign,
            } => {
                if let Some(open) = work.spans.last_mut().filter(|span| span.after.is_none()) {
                    (open.after, open.foreign) = (Some(tree.clone()), foreign.clone());
                }
                work.files = Some(tree.id.clone());
                if let Some(turn) = *opens {
                    work.baseline.get_or_insert_with(|| tree.clone());

                    work.spans.push(Span {
                        turn,
                        before: tree.clone(),
                        after: None,
                        foreign: Vec::new(),
                    });
                }
            }
            ReviewEvent::Tallied { tally } => work.tally = tally.clone(),
            ReviewEvent::Seen { marks } => {
                let is_replaced = |old: &Mark| marks.iter().any(|new| new.path == old.path);
                work.seen.retain(|old| !is_replaced(old));
                work.seen.extend_from_slice(marks);
            }
            ReviewEvent::Unseen { paths } => work.seen.retain(|mark| !paths.contains(&mark.path)),
            ReviewEvent::CommentSaved { comment } => {
                match work.comments.iter_mut().find(|old| old.id == comment.id) {
                    Some(old) => *old = comment.clone(),
                    None => work.comments.push(comment.clone()),
                }
            }
            ReviewEvent::CommentsRemoved { ids } => {
                work.comments.retain(|it| !ids.contains(&it.id))
            }
            ReviewEvent::Reverted { reversal } => {
                work.add_span(reversal.span.as_ref());
                work.notes.extend(reversal.note.clone());
                if let Some(cut) = &reversal.conversation {
                    work.forget(&cut.turns, true);
                    work.needs_brief = cut.after.is_none();
                    self.checkpoint.clone_from(&cut.after);
                }
                if work.reversals.len() == REVERSALS_KEPT {
                    work.reversals.remove(0);
                }
                work.reversals.push(reversal.clone());
            }
            ReviewEvent::Redone { summary, span } => {
                work.add_span(span.as_ref());
                let Some(reversal) = work.reversals.pop() else {
                    return;
                };
                if let Some(note) = reversal.note
                    && work.notes.pop_if(|untold| *untold == note).is_none()
                {
                    let note = format!("The user {summary}, but has since put that back.");
                    work.notes.push(note);
                }
                if let Some(cut) = reversal.conversation {
                    work.forget(&cut.turns, false);
                    work.needs_brief = cut.before.is_none();
                    self.checkpoint = cut.before;
                }
            }
            ReviewEvent::Prefaced { message, .. } => work.prefaced = Some(message.clone()),
            ReviewEvent::Landed { summary, baseline } => {
                work.landed = work.spans.len();
                work.landing = Some(summary.clone());
                work.tally = Tally::default();
                if baseline.is_some() {
                    work.baseline.clone_from(baseline);
                    work.seen.clear();
                }
            }
            ReviewEvent::SetUp { furnishings } => {
                work.is_set_up = true;
                work.furnishings.extend_from_slice(furnishings);
            }
            ReviewEvent::Opined { opinion } => work.comments.extend_from_slice(&opinion.comments),
            ReviewEvent::CheckStarted { check } => {
                (work.check, work.files) = (Some(check.clone()), check.trees.first().cloned())
            }
            ReviewEvent::CheckEnded { verdict, tree } => {
                if let Some(check) = &mut work.check {
                    check.verdict = verdict.clone();
                }
                work.files.clone_from(tree);
            }
            ReviewEvent::CheckOutdated => work.files = None,
            ReviewEvent::Retrying { retries } => work.retries = *retries,
            ReviewEvent::JoinedRace { race } => work.race = Some(race.clone()),
            ReviewEvent::Remade => work.is_set_up = false,
            ReviewEvent::Branched { checkpoint, .. } => {
                work.reversals.clear();
                work.needs_brief = checkpoint.is_none();
                self.checkpoint.clone_from(checkpoint);
            }
        }
    }
}
