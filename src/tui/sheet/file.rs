//! One file of a sheet, and the lines that it shows.

use std::ops::Range;

use super::source::Source;
use super::words;
use crate::model::{
    ChangedFile, Comment, FileContent, FileDiff, FilePath, FileStatus, Hunk, Refusal, Side,
};

const CONTEXT: usize = 3;
/// How far one press opens a fold, from each end that touches something.
const UNFOLD: usize = 20;
/// How far from its own place in a hunk a line's partner is looked for.
const PARTNER_REACH: usize = 6;

/// A file as a listing has it. Without a change it is only read, as it is now.
#[derive(Clone, Debug, PartialEq)]
pub struct Listed {
    pub path: FilePath,
    pub change: Option<ChangedFile>,
}

#[derive(Debug, Default)]
pub struct Content {
    old: Source,
    new: Source,
    pub hunks: Vec<Hunk>,
    /// What stands in place of the lines, or of the rest of them.
    pub note: Option<String>,
}

pub struct File {
    /// What `content` was read for, so that what is undone or marked as seen is what was drawn.
    pub listed: Listed,
    /// What is to be read next, while the old content stays on screen.
    pub wanted: Option<Listed>,
    pub content: Option<Content>,
    pub comments: Vec<Comment>,
    pub is_seen: bool,
    pub is_folded: bool,
    /// Unchanged lines that the user has opened, by their old numbers, which edits do not move.
    pub(super) unfolded: Vec<Range<usize>>,
    pub lines: Vec<Line>,
}

/// Lines of the file count from 0.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Line {
    Name,
    Fold {
        old: usize,
        length: usize,
    },
    Same {
        old: usize,
        new: usize,
    },
    /// Both sides at once only when side by side.
    Change {
        hunk: usize,
        old: Option<usize>,
        new: Option<usize>,
    },
    Comment {
        index: usize,
        is_outdated: bool,
    },
    Note,
    End,
}

impl From<FileDiff> for Content {
    fn from(diff: FileDiff) -> Self {
        let note = diff
            .is_cut
            .then(|| "The rest is too large to show.".to_owned());
        Self {
            old: Source::new(diff.old),
            new: Source::new(diff.new),
            hunks: diff.hunks,
            note,
        }
    }
}

impl From<Result<FileContent, Refusal>> for Content {
    fn from(read: Result<FileContent, Refusal>) -> Self {
        let note = |note| Self {
            note: Some(note),
            ..Self::default()
        };
        match read {
            Ok(FileContent::Text { text, is_cut }) => FileDiff {
                new: text,
                is_cut,
                ..FileDiff::default()
            }
            .into(),
            Ok(FileContent::Binary) => note("binary".to_owned()),
            Err(refusal) => note(refusal.message),
        }
    }
}

impl Content {
    pub fn source(&self, side: Side) -> &Source {
        match side {
            Side::Old => &self.old,
            Side::New => &self.new,
        }
    }

    /// The line on the other side of its hunk that a changed line answers to, with its ending.
    pub fn partner(&self, hunk: usize, side: Side, line: usize) -> Option<(&str, &str)> {
        let Hunk { old, new } = &self.hunks[hunk];
        let (ours, theirs, source) = match side {
            Side::Old => (old, new, &self.new),
            Side::New => (new, old, &self.old),
        };
        let level = theirs.start + line - ours.start;
        let reach = if ours.len() == theirs.len() {
            0
        } else {
            PARTNER_REACH
        };
        let near =
            level.saturating_sub(reach).max(theirs.start)..(level + reach + 1).min(theirs.end);
        let partner = words::partner(
            self.source(side).line(line),
            near.map(|other| (other, source.line(other))),
        );
        partner.map(|other| source.split(other))
    }
}

impl Line {
    pub fn on(self, side: Side) -> Option<usize> {
        match (self, side) {
            (Self::Same { old, .. }, Side::Old) => Some(old),
            (Self::Same { new, .. }, Side::New) => Some(new),
            (Self::Change { old, .. }, Side::Old) => old,
            (Self::Change { new, .. }, Side::New) => new,
            _ => None,
        }
    }

    pub fn hunk(self) -> Option<usize> {
        match self {
            Self::Change { hunk, .. } => Some(hunk),
            _ => None,
        }
    }
}

impl File {
    pub(super) fn new(listed: Listed) -> Self {
        Self {
            wanted: Some(listed.clone()),
            listed,
            content: None,
            comments: Vec::new(),
            is_seen: false,
            is_folded: false,
            unfolded: Vec::new(),
            lines: vec![Line::Name],
        }
    }

    pub fn note(&self) -> &str {
        let change = self.listed.change.as_ref();
        match (&self.content, change.and_then(|change| change.kind.note())) {
            (_, Some(note)) => note,
            (
                Some(Content {
                    note: Some(note), ..
                }),
                _,
            ) => note,
            (Some(_), _)
                if change.is_some_and(|change| {
                    change.old.is_some() && change.status != FileStatus::Deleted
                }) =>
            {
                "no lines changed"
            }
            (Some(_), _) => "empty",
            (None, _) => "…",
        }
    }

    /// The texts that a line shows, the newer first.
    pub fn texts(&self, line: usize) -> impl Iterator<Item = &str> {
        let (line, content) = (self.lines.get(line).copied(), self.content.as_ref());
        let sides = if line.and_then(Line::hunk).is_some() {
            2
        } else {
            1
        };
        let code = [Side::New, Side::Old].into_iter().take(sides);
        let code = code.filter_map(move |side| Some(content?.source(side).line(line?.on(side)?)));
        code.chain(match line {
            Some(Line::Comment { index, .. }) => self
                .comments
                .get(index)
                .map(|comment| comment.text.as_str()),
            _ => None,
        })
    }

    pub(super) fn unfold(&mut self, line: usize) {
        if let Line::Fold { old, length } = self.lines[line] {
            let (end, step) = (old + length, UNFOLD.min(length));
            let (is_first, is_last) = (old == 0, self.lines.get(line + 1) == Some(&Line::End));
            self.unfolded
                .extend((!is_first || is_last).then_some(old..old + step));
            self.unfolded.extend((!is_last).then_some(end - step..end));
        }
    }

    pub(super) fn lay_out(&mut self, is_split: bool) {
        self.lines = vec![Line::Name];
        match &self.content {
            _ if self.is_folded => return,
            None => self.lines.push(Line::Note),
            Some(content) => {
                let locate = |comment: &Comment| {
                    let start = comment.locate(content.source(comment.side).text())?;
                    Some((comment.side, start..start + comment.quote.len()))
                };
                let mut layout = Layout {
                    lines: &mut self.lines,
                    unfolded: &self.unfolded,
                    commented: self.comments.iter().map(locate).collect(),
                };
                layout.add(content, is_split);
            }
        }
        self.lines.push(Line::End);
    }
}

struct Layout<'a> {
    lines: &'a mut Vec<Line>,
    unfolded: &'a [Range<usize>],
    /// The lines of each comment, unless it is outdated.
    commented: Vec<Option<(Side, Range<usize>)>>,
}

impl Layout<'_> {
    fn add(&mut self, content: &Content, is_split: bool) {
        let outdated = (0..self.commented.len()).filter(|&index| self.commented[index].is_none());
        self.lines.extend(outdated.map(|index| Line::Comment {
            index,
            is_outdated: true,
        }));
        let (before, mut old_at, mut new_at) = (self.lines.len(), 0, 0);
        for (hunk, Hunk { old, new }) in content.hunks.iter().enumerate() {
            self.add_same(old_at, new_at..new.start, [hunk > 0, true]);
            let change = |old, new| Line::Change { hunk, old, new };
            if is_split {
                let rows = 0..old.len().max(new.len());
                rows.for_each(|row| self.push(change(old.clone().nth(row), new.clone().nth(row))));
            } else {
                old.clone()
                    .for_each(|old| self.push(change(Some(old), None)));
                new.clone()
                    .for_each(|new| self.push(change(None, Some(new))));
            }
            (old_at, new_at) = (old.end, new.end);
        }
        // After the last hunk of a diff that was cut, nothing is known to be the same.
        if content.note.is_none() || content.old.line_count() == 0 && content.hunks.is_empty() {
            self.add_same(
                old_at,
                new_at..content.new.line_count(),
                [!content.hunks.is_empty(), false],
            );
        }
        if content.note.is_some() || self.lines.len() == before {
            self.lines.push(Line::Note);
        }
    }

    /// `hunks` says whether one comes before these lines, and whether one comes after.
    fn add_same(&mut self, old_start: usize, lines: Range<usize>, hunks: [bool; 2]) {
        // A fold of one line would save nothing.
        let is_short = lines.len() <= CONTEXT * hunks.iter().filter(|&&is| is).count() + 1;
        for (old, new) in (old_start..).zip(lines.clone()) {
            let line = Line::Same { old, new };
            let is_shown = is_short
                || (hunks[0] && new < lines.start + CONTEXT)
                || (hunks[1] && new + CONTEXT >= lines.end)
                || self.unfolded.iter().any(|range| range.contains(&old))
                || self
                    .commented
                    .iter()
                    .flatten()
                    .any(|(side, range)| line.on(*side).is_some_and(|at| range.contains(&at)));
            match self.lines.last_mut() {
                _ if is_shown => self.push(line),
                Some(Line::Fold { length, .. }) => *length += 1,
                _ => self.lines.push(Line::Fold { old, length: 1 }),
            }
        }
    }

    fn push(&mut self, line: Line) {
        self.lines.push(line);
        for (index, place) in self.commented.iter().enumerate() {
            if place
                .as_ref()
                .is_some_and(|(side, range)| line.on(*side).map(|at| at + 1) == Some(range.end))
            {
                self.lines.push(Line::Comment {
                    index,
                    is_outdated: false,
                });
            }
        }
    }
}
