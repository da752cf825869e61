//! Changed files as one long sheet, with a cursor in it.
//!
//! A place names a line of a file, not a row of the whole. So files are read only as they come
//! near, and what is being read stays put when they, or the files around them, change.

mod bookmark;
mod file;
mod source;
#[cfg(test)]
mod tests;
mod tree;
pub mod words;

use std::collections::HashMap;
use std::ops::RangeInclusive;

use bookmark::Bookmark;
pub use file::{Content, File, Line, Listed};
pub use tree::Branch;

use crate::model::{Comment, CommentId, Hunk, Side, Work};

/// How many files are read ahead of the one at the top, and behind it.
const AHEAD: usize = 32;
const BEHIND: usize = 4;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Place {
    pub file: usize,
    pub line: usize,
}

/// How the view is to follow, which takes a size and so waits for the next frame.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Motion {
    #[default]
    None,
    ToCursor,
    /// The cursor goes this many rows below the top.
    Lift(usize),
    Scroll(isize),
}

#[derive(Default)]
pub struct Sheet {
    pub files: Vec<File>,
    pub tree: Vec<Branch>,
    pub cursor: Place,
    /// The first line in view, and how many of its rows are above the view.
    pub top: (Place, usize),
    pub motion: Motion,
    /// The other end of the selection, in the cursor's file.
    mark: Option<usize>,
    is_split: bool,
    /// Unchanged lines are not folded.
    pub shows_all: bool,
}

impl Sheet {
    /// `listing` is sorted by path. Files that are still in it keep what is known of them.
    pub fn list(&mut self, listing: Vec<Listed>) {
        let [cursor, top] = [self.cursor, self.top.0].map(|place| {
            let path = self
                .files
                .get(place.file)
                .map(|file| file.listed.path.clone());
            let file = listing.partition_point(|listed| Some(&listed.path) < path.as_ref());
            let is_kept = listing.get(file).map(|listed| &listed.path) == path.as_ref();
            Place {
                file: file.min(listing.len().saturating_sub(1)),
                line: if is_kept { place.line } else { 0 },
            }
        });
        self.mark.take_if(|_| cursor.line == 0);
        (self.cursor, self.top.0) = (cursor, top);
        self.tree = tree::of(
            &listing
                .iter()
                .map(|listed| listed.path.text())
                .collect::<Vec<_>>(),
        );
        let mut known: HashMap<_, _> = self
            .files
            .drain(..)
            .map(|file| (file.listed.path.clone(), file))
            .collect();
        for listed in listing {
            self.files.push(match known.remove(&listed.path) {
                Some(mut file) => {
                    if file.content.is_none() {
                        file.listed = listed.clone();
                    }
                    let is_current =
                        file.content.is_some() && listed.change.is_some() && listed == file.listed;
                    file.wanted = (!is_current).then_some(listed);
                    file
                }
                None => {
                    let mut file = File::new(listed);
                    file.unfolded
                        .extend(self.shows_all.then_some(0..usize::MAX));
                    file.lay_out(self.is_split);
                    file
                }
            });
        }
    }

    /// The files to read next: those near the view or the cursor, or else any.
    pub fn wanted(&self, anywhere: bool) -> Vec<Listed> {
        let near = |place: Place| place.file.saturating_sub(BEHIND)..place.file + AHEAD;
        let is_wanted = |index| {
            anywhere || near(self.top.0).contains(&index) || near(self.cursor).contains(&index)
        };
        let files = self
            .files
            .iter()
            .enumerate()
            .filter(|&(index, _)| is_wanted(index));
        files
            .filter_map(|(_, file)| file.wanted.clone())
            .take(8 * AHEAD)
            .collect()
    }

    pub fn fill(&mut self, listed: Listed, content: Content) {
        if let Ok(index) = self
            .files
            .binary_search_by(|file| file.listed.path.cmp(&listed.path))
        {
            self.change(index, |file| {
                file.wanted.take_if(|wanted| *wanted == listed);
                (file.listed, file.content) = (listed, Some(content));
            });
        }
    }

    /// Takes in the task's comments and marks. A file folds when it has been seen.
    pub fn annotate(&mut self, work: &Work) {
        let seen: HashMap<_, _> = work
            .seen
            .iter()
            .map(|mark| (&mark.path, &mark.version))
            .collect();
        for index in 0..self.files.len() {
            let file = &self.files[index];
            let Listed { path, change } = file.wanted.as_ref().unwrap_or(&file.listed);
            let is_seen = change
                .as_ref()
                .is_some_and(|change| seen.get(path) == Some(&&change.new));
            let comments: Vec<_> = work
                .comments
                .iter()
                .filter(|comment| comment.path == *path)
                .cloned()
                .collect();
            if is_seen != file.is_seen || comments != file.comments {
                self.change(index, |file| {
                    if is_seen != file.is_seen || comments.len() > file.comments.len() {
                        file.is_folded = is_seen && comments.len() <= file.comments.len();
                    }
                    (file.is_seen, file.comments) = (is_seen, comments);
                });
            }
        }
    }

    pub fn is_split(&self) -> bool {
        self.is_split
    }

    pub fn set_split(&mut self, is_split: bool) {
        (self.is_split, self.motion) = (is_split, Motion::ToCursor);
        (0..self.files.len()).for_each(|index| self.change(index, |_| {}));
    }

    /// Opens the fold under the cursor, or opens or closes the file whose name it is on.
    pub fn unfold(&mut self) {
        let Place { file, line } = self.cursor;
        if file < self.files.len() {
            self.change(file, |file| {
                file.is_folded ^= line == 0;
                file.unfold(line);
            });
        }
    }

    fn change(&mut self, index: usize, change: impl FnOnce(&mut File)) {
        let file = &mut self.files[index];
        let mark = self.mark.as_mut().filter(|_| self.cursor.file == index);
        let places = [&mut self.cursor, &mut self.top.0]
            .into_iter()
            .filter(|place| place.file == index);
        let lines = places
            .map(|place| &mut place.line)
            .chain(mark)
            .filter(|line| **line > 0);
        let bookmarks: Vec<_> = lines
            .map(|line| (Bookmark::at(file, *line), line))
            .collect();
        change(file);
        file.lay_out(self.is_split);
        for (bookmark, line) in bookmarks {
            *line = bookmark.find(file);
        }
    }

    pub fn file(&self) -> Option<&File> {
        self.files.get(self.cursor.file)
    }

    pub fn line(&self, place: Place) -> Option<Line> {
        self.files.get(place.file)?.lines.get(place.line).copied()
    }

    pub fn beside(&self, Place { file, line }: Place, backwards: bool) -> Option<Place> {
        Some(match (backwards, line) {
            (true, 0) => Place {
                file: file.checked_sub(1)?,
                line: self.files[file - 1].lines.len() - 1,
            },
            (true, _) => Place {
                file,
                line: line - 1,
            },
            (false, _) if line + 1 < self.files.get(file)?.lines.len() => Place {
                file,
                line: line + 1,
            },
            (false, _) => self.files.get(file + 1).map(|_| Place {
                file: file + 1,
                line: 0,
            })?,
        })
    }

    /// Every place from the cursor on, without it.
    fn onward(&self, backwards: bool) -> impl Iterator<Item = Place> {
        std::iter::successors(Some(self.cursor), move |&place| {
            self.beside(place, backwards)
        })
        .skip(1)
    }

    pub fn go_to(&mut self, place: Place, motion: Motion) {
        self.mark.take_if(|_| place.file != self.cursor.file);
        (self.cursor, self.motion) = (place, motion);
    }

    pub fn step(&mut self, backwards: bool) {
        let next = self
            .onward(backwards)
            .find(|&place| self.line(place) != Some(Line::End));
        self.go_to(next.unwrap_or(self.cursor), Motion::ToCursor);
    }

    pub fn scroll(&mut self, rows: isize) {
        self.motion = Motion::Scroll(
            rows + if let Motion::Scroll(pending) = self.motion {
                pending
            } else {
                0
            },
        );
    }

    pub fn go_to_file(&mut self, file: usize) {
        self.go_to(
            Place {
                file: file.min(self.files.len().saturating_sub(1)),
                line: 0,
            },
            Motion::Lift(0),
        );
    }

    pub fn go_to_end(&mut self) {
        let file = self.files.len().saturating_sub(1);
        let line = self
            .files
            .last()
            .map_or(0, |last| last.lines.len().saturating_sub(2));
        self.go_to(Place { file, line }, Motion::ToCursor);
    }

    /// A file whose lines cannot be shown, or not yet, counts as one hunk.
    pub fn go_to_hunk(&mut self, backwards: bool) {
        let is_start = |&place: &Place| match self.line(place) {
            Some(Line::Change { hunk, .. }) => {
                let mut above = self.files[place.file].lines[..place.line].iter().rev();
                above
                    .find(|line| !matches!(line, Line::Comment { .. }))
                    .and_then(|line| line.hunk())
                    != Some(hunk)
            }
            line => line == Some(Line::Note),
        };
        let found = self.onward(backwards).find(is_start);
        self.go_to(found.unwrap_or(self.cursor), Motion::Lift(5));
    }

    /// The next line that `is_hit`, wrapping round. False if there is none.
    pub fn find(&mut self, backwards: bool, is_hit: impl Fn(&str) -> bool) -> bool {
        let places = (self.files.iter().enumerate())
            .flat_map(|(file, it)| (0..it.lines.len()).map(move |line| Place { file, line }));
        let has_hit = |place: &Place| match (&self.files[place.file], place.line) {
            (file, 0) => is_hit(&file.listed.path.text()),
            (file, line) => file.texts(line).any(&is_hit),
        };
        let (round, cursor) = (places.clone(), self.cursor);
        let found = match backwards {
            true => round
                .chain(places.filter(|&place| place < cursor))
                .rfind(has_hit),
            false => places
                .filter(|&place| place > cursor)
                .chain(round)
                .find(has_hit),
        };
        found
            .map(|place| self.go_to(place, Motion::Lift(5)))
            .is_some()
    }

    pub fn is_selecting(&self) -> bool {
        self.mark.is_some()
    }

    pub fn select(&mut self, is_selecting: bool) {
        self.mark = is_selecting.then_some(self.cursor.line);
    }

    /// In the cursor's file. With no selection, the cursor's line.
    pub fn selection(&self) -> RangeInclusive<usize> {
        let (line, mark) = (self.cursor.line, self.mark.unwrap_or(self.cursor.line));
        line.min(mark)..=line.max(mark)
    }

    fn selected(&self) -> impl Iterator<Item = Line> + Clone {
        self.selection().filter_map(|line| {
            self.line(Place {
                line,
                ..self.cursor
            })
        })
    }

    pub fn selected_hunks(&self) -> Vec<Hunk> {
        let content = self.file().and_then(|file| file.content.as_ref());
        let mut hunks: Vec<_> = self
            .selected()
            .filter_map(|line| content?.hunks.get(line.hunk()?).cloned())
            .collect();
        hunks.dedup();
        hunks
    }

    /// The comment under the cursor, or else a blank one on the selected code. That is the new
    /// side of it, unless all its changes are removals.
    pub fn comment(&self) -> Option<Comment> {
        let file = self.file()?;
        if let (Line::Comment { index, .. }, false) = (self.line(self.cursor)?, self.is_selecting())
        {
            return file.comments.get(index).cloned();
        }
        let changes = |side| {
            self.selected()
                .any(|line| line.hunk().is_some() && line.on(side).is_some())
        };
        let side = if changes(Side::Old) && !changes(Side::New) {
            Side::Old
        } else {
            Side::New
        };
        let numbers = self.selected().filter_map(|line| line.on(side));
        let (first, last, source) = (
            numbers.clone().min()?,
            numbers.max()?,
            file.content.as_ref()?.source(side),
        );
        Some(Comment {
            id: CommentId::random(),
            path: file.listed.path.clone(),
            side,
            line: first,
            quote: (first..=last)
                .map(|line| source.line(line).to_owned())
                .collect(),
            text: String::new(),
            author: None,
        })
    }

    /// The line of the new version that is at the cursor, or else the nearest below or above it.
    pub fn line_number(&self) -> Option<usize> {
        let (above, below) = self.file()?.lines.split_at_checked(self.cursor.line)?;
        let nearest = below
            .iter()
            .filter(|line| self.cursor.line > 0 || line.hunk().is_some())
            .chain(above.iter().rev());
        nearest.into_iter().find_map(|line| line.on(Side::New))
    }
}
