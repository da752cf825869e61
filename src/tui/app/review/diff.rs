//! What can be done with a diff: change its scope, mark, comment, undo and edit.

use super::{Review, Subject, Summary};
use crate::model::{
    ChangedFile, Command, Comment, FilePath, FileStatus, Hunk, ReviewCommand, Scope,
};
use crate::tui::app::{App, Borrower, Effect, Overlay, Purpose, Topic, TurnFor};
use crate::tui::keymap::Action;
use crate::tui::render::plural;
use crate::tui::sheet::Line;

impl App {
    pub(super) fn on_diff_action(&mut self, action: Action) {
        let Some(review) = self.review_mut() else {
            return;
        };
        let wish = match action {
            Action::Select => return review.sheet.select(!review.sheet.is_selecting()),
            Action::NextScope => return self.next_scope(),
            Action::PickTurn => return self.overlay = self.open_menu(Topic::Turns(TurnFor::Diff)),
            Action::OpenFile => return self.overlay = self.open_menu(Topic::Files),
            Action::Land => return self.open_review(Subject::Landing),
            Action::Stop => return self.remove_comment(),
            Action::SendComments => return self.send_comments(),
            Action::TakeBack => Ok(Wish::Send(ReviewCommand::Redo)),
            Action::MarkSeen => review.toggle_seen().map(Wish::Send),
            Action::Comment => review.comment(),
            Action::UndoChange => review.undo(),
            Action::Edit => review.edit(),
            _ => return,
        };
        match wish {
            Ok(Wish::Send(command)) => self.command(Command::Review(command)),
            Ok(Wish::Confirm(warning, command)) => {
                let effect = self
                    .current
                    .clone()
                    .map(|id| Effect::Send(id, Command::Review(command)));
                self.overlay = effect.and_then(|effect| self.confirm(warning, "undo", effect));
            }
            Ok(Wish::Write(comment)) => {
                let text = comment.text.clone();
                self.overlay = Some(Overlay::field_with(Purpose::Comment(comment), &text));
            }
            Ok(Wish::Edit(path, line)) => self.edit_file(&path, line),
            Err(obstacle) => self.notices.push(obstacle.to_owned()),
        }
    }

    fn next_scope(&mut self) {
        if let Some(&Subject::Changes(scope)) = self.review().map(|review| &review.subject) {
            let mut following = Scope::ALL
                .into_iter()
                .skip_while(|other| other.name() != scope.name());
            self.show_changes(following.nth(1).unwrap_or_default());
        }
    }

    pub(in crate::tui::app) fn show_changes(&mut self, scope: Scope) {
        match self
            .review_mut()
            .filter(|review| matches!(review.subject, Subject::Changes(_)))
        {
            Some(review) => review.turn_to(scope),
            None => self.open_review(Subject::Changes(scope)),
        }
    }

    /// A blank one is removed.
    pub(in crate::tui::app) fn save_comment(&mut self, comment: Comment) {
        if let Some(review) = self.review_mut() {
            review.sheet.select(false);
        }
        self.command(Command::Review(match comment.text.trim() {
            "" => ReviewCommand::RemoveComment { id: comment.id },
            _ => ReviewCommand::SaveComment { comment },
        }));
    }

    fn remove_comment(&mut self) {
        if let Some(Review { sheet, .. }) = self.review()
            && matches!(sheet.line(sheet.cursor), Some(Line::Comment { .. }))
            && !sheet.is_selecting()
            && let Some(Comment { id, text, .. }) = sheet.comment()
        {
            self.composer().set_aside(text);
            self.command(Command::Review(ReviewCommand::RemoveComment { id }));
        }
    }

    fn send_comments(&mut self) {
        let shown = match self.review().and_then(Review::summary) {
            // One turn's files may be long out of date.
            Some(Summary::Changes(changes)) if !matches!(changes.scope, Scope::Turn(_)) => {
                &changes.files[..]
            }
            _ => &[],
        };
        let comments = self
            .entry()
            .map_or(&[][..], |entry| &entry.task.work.comments);
        let is_commented = |file: &&ChangedFile| comments.iter().any(|it| it.path == file.path);
        let shown = shown.iter().filter(is_commented).cloned().collect();
        let how = self.config.enter_while_working;
        self.command(Command::Review(ReviewCommand::SendComments { how, shown }));
    }

    fn edit_file(&mut self, path: &FilePath, line: Option<usize>) {
        if self
            .entry()
            .is_some_and(|entry| entry.task.identity.remote().is_some())
        {
            let obstacle = "This file is on another machine, where your editor cannot reach it.";
            return self.notices.push(obstacle.to_owned());
        }
        let file = self.dir().join(path.as_path());
        self.effects
            .push(Effect::Lend(Borrower::Editor { file, line }));
    }
}

/// What a key asks for at the cursor.
enum Wish {
    Send(ReviewCommand),
    /// Once the user has agreed to this warning.
    Confirm(String, ReviewCommand),
    Write(Comment),
    Edit(FilePath, Option<usize>),
}

/// Each error says what stands in the way.
impl Review {
    fn change(&self) -> Option<ChangedFile> {
        self.sheet.file()?.listed.change.clone()
    }

    fn toggle_seen(&mut self) -> Result<ReviewCommand, &'static str> {
        let change = self.change().ok_or("There are no changes here to mark.")?;
        let (here, sheet) = (self.sheet.cursor.file, &mut self.sheet);
        if sheet.files[here].is_seen {
            return Ok(ReviewCommand::MarkUnseen {
                paths: vec![change.path],
            });
        }
        let next = (here + 1..sheet.files.len()).find(|&next| !sheet.files[next].is_seen);
        sheet.go_to_file(next.unwrap_or(here));
        Ok(ReviewCommand::MarkSeen {
            files: vec![change],
        })
    }

    /// On a file's name, where the cursor starts, it is for the first change. Were it refused, the
    /// words that follow would be taken for keys.
    fn comment(&mut self) -> Result<Wish, &'static str> {
        let sheet = &mut self.sheet;

        if !sheet.is_selecting() && sheet.line(sheet.cursor) == Some(Line::Name) {
            let name = sheet.cursor;
            sheet.go_to_hunk(false);
            // It is folded, or has no lines.
            if sheet.cursor.file != name.file {
                sheet.go_to_file(name.file);
            }
        }

        self.sheet
            .comment()
            .map(Wish::Write)
            .ok_or("Move to a line of code to comment on it.")
    }

    fn undo(&self) -> Result<Wish, &'static str> {
        let (sheet, file) = (
            &self.sheet,
            self.change().ok_or("There are no changes here to undo.")?,
        );
        let is_whole = self.tree_has_focus
            || matches!(sheet.line(sheet.cursor), Some(Line::Name | Line::Note));
        let hunks = if is_whole {
            Vec::new()
        } else {
            sheet.selected_hunks()
        };
        if hunks.is_empty() && !is_whole {
            return Err(
                "Move to a changed line to undo its hunk, or to the name to undo the file.",
            );
        }
        Ok(Wish::Confirm(
            undo_warning(&file, &hunks),
            ReviewCommand::Undo { file, hunks },
        ))
    }

    fn edit(&self) -> Result<Wish, &'static str> {
        let listed = &self
            .sheet
            .file()
            .ok_or("There is no file here to edit.")?
            .listed;
        if self
            .change()
            .is_some_and(|change| change.status == FileStatus::Deleted)
        {
            return Err("This file has been deleted.");
        }
        Ok(Wish::Edit(
            listed.path.clone(),
            self.sheet.line_number().map(|line| line + 1),
        ))
    }
}

fn undo_warning(file: &ChangedFile, hunks: &[Hunk]) -> String {
    let path = crate::tui::render::sheet::one_line(&file.path.text());
    let lines = |side: fn(&Hunk) -> usize| hunks.iter().map(side).sum::<usize>();
    match hunks.first() {
        None if file.old.is_none() => format!("Undo {path}? It is new, so this deletes it."),
        None => format!(
            "Undo every change to {path} (+{} −{})?",
            file.additions, file.deletions
        ),
        Some(first) => format!(
            "Undo {} at {path}:{} (+{} −{})?",
            plural(hunks.len(), "hunk"),
            first.new.start + 1,
            lines(|hunk| hunk.new.len()),
            lines(|hunk| hunk.old.len()),
        ),
    }
}
