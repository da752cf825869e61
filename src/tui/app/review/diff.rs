//! What can be done with a diff: change its scope, mark, comment, undo and edit.

use super::{Subject, Summary};
use crate::model::{ChangedFile, Command, Comment, Hunk, ReviewCommand, Scope};
use crate::tui::app::{App, Borrower, Effect, Overlay, Purpose, Topic, TurnFor};
use crate::tui::keymap::Action;
use crate::tui::render::plural;
use crate::tui::sheet::{Line, Sheet};

impl App {
    pub(super) fn on_diff_action(&mut self, action: Action) {
        let done = match action {
            Action::NextScope => self.next_scope(),
            Action::PickTurn => self.show_overlay(|app| app.open_menu(Topic::Turns(TurnFor::Diff))),

            Action::OpenFile => self.show_overlay(|app| app.open_menu(Topic::Files)),
            Action::Select => self.toggle_selection(),
            Action::MarkSeen => self.toggle_seen(),
            Action::Comment => self.begin_comment(),
            Action::Stop => self.remove_comment(),
            Action::SendComments => self.send_comments(),
            Action::UndoChange => self.ask_to_undo(),
            Action::TakeBack => self.send_review(ReviewCommand::Redo),
            Action::Edit => self.edit_at_cursor(),
            Action::Land => self.show_overlay(|app| {
                app.open_review(Subject::Landing);
                None
            }),
            _ => Ok(()),
        };
        self.notices
            .extend(done.err().filter(|why| !why.is_empty()).map(str::to_owned));
    }

    fn show_overlay(&mut self, open: impl FnOnce(&mut Self) -> Option<Overlay>) -> Done {
        self.overlay = open(self);
        Ok(())
    }

    fn sheet(&mut self) -> Result<&mut Sheet, &'static str> {
        Ok(&mut self.review_mut().ok_or("")?.sheet)
    }

    pub(super) fn send_review(&mut self, command: ReviewCommand) -> Done {
        self.command(Command::Review(command));
        Ok(())
    }

    fn next_scope(&mut self) -> Done {
        let Subject::Changes(scope) = self.review().ok_or("")?.subject else {
            return Ok(());
        };
        let mut following = Scope::ALL
            .into_iter()
            .skip_while(|other| other.name() != scope.name());
        self.show_changes(following.nth(1).unwrap_or_default());
        Ok(())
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

    fn toggle_selection(&mut self) -> Done {
        let sheet = self.sheet()?;
        sheet.select(!sheet.is_selecting());
        Ok(())
    }

    fn toggle_seen(&mut self) -> Done {
        let sheet = self.sheet()?;
        let file = sheet.file().ok_or("")?;
        let change = file
            .listed
            .change
            .clone()
            .ok_or("This file has no changes to mark.")?;
        if file.is_seen {
            return self.send_review(ReviewCommand::MarkUnseen {
                paths: vec![change.path],
            });
        }
        let here = sheet.cursor.file;
        let next = (here + 1..sheet.files.len()).find(|&next| !sheet.files[next].is_seen);
        sheet.go_to_file(next.unwrap_or(here));
        self.send_review(ReviewCommand::MarkSeen {
            files: vec![change],
        })
    }

    fn begin_comment(&mut self) -> Done {
        let comment = self
            .sheet()?
            .comment()
            .ok_or("Move to a line of code to comment on it.")?;
        let text = comment.text.clone();
        self.show_overlay(|_| Some(Overlay::field_with(Purpose::Comment(comment), &text)))
    }

    /// A blank one is removed.
    pub(in crate::tui::app) fn save_comment(&mut self, comment: Comment) {
        self.sheet()
            .into_iter()
            .for_each(|sheet| sheet.select(false));
        self.command(Command::Review(match comment.text.trim() {
            "" => ReviewCommand::RemoveComment { id: comment.id },
            _ => ReviewCommand::SaveComment { comment },
        }));
    }

    fn remove_comment(&mut self) -> Done {
        let sheet = self.sheet()?;
        let is_on_one =
            matches!(sheet.line(sheet.cursor), Some(Line::Comment { .. })) && !sheet.is_selecting();
        let comment = sheet.comment().filter(|_| is_on_one).ok_or("")?;
        self.composer().set_aside(comment.text);
        self.send_review(ReviewCommand::RemoveComment { id: comment.id })
    }

    /// The files that they are on have been reviewed, so `unseen` will show just the answer.
    fn send_comments(&mut self) -> Done {
        if self.entry().ok_or("")?.task.work.comments.is_empty() {
            return Err("There are no comments to send.");
        }
        let commented = self
            .sheet()?
            .files
            .iter()
            .filter(|file| !file.comments.is_empty());
        let files: Vec<_> = commented
            .filter_map(|file| file.listed.change.clone())
            .collect();
        let is_past = matches!(self.review().and_then(|review| review.summary()), Some(Summary::Changes(changes)) if matches!(changes.scope, Scope::Turn(_)));
        if !files.is_empty() && !is_past {
            self.send_review(ReviewCommand::MarkSeen { files })?;
        }
        self.send_review(ReviewCommand::SendComments {
            how: self.config.enter_while_working,
        })
    }

    fn ask_to_undo(&mut self) -> Done {
        let entry = self.entry().ok_or("")?;
        let review = entry.reviews.last().ok_or("")?;
        let (sheet, id) = (&review.sheet, entry.task.id.clone());
        let file = sheet
            .file()
            .and_then(|file| file.listed.change.clone())
            .ok_or("This file has no changes to undo.")?;
        let is_whole = review.tree_has_focus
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
        let warning = undo_warning(&file, &hunks);
        let effect = Effect::Send(id, Command::Review(ReviewCommand::Undo { file, hunks }));
        self.show_overlay(|app| app.confirm(warning, "undo", effect))
    }

    fn edit_at_cursor(&mut self) -> Done {
        if self
            .entry()
            .is_some_and(|entry| entry.task.identity.remote().is_some())
        {
            return Err("This file is on another machine, where your editor cannot reach it.");
        }
        let dir = self.dir().to_owned();
        let sheet = self.sheet()?;
        let listed = &sheet.file().ok_or("")?.listed;
        if listed
            .change
            .as_ref()
            .is_some_and(|change| change.status == crate::model::FileStatus::Deleted)
        {
            return Err("This file has been deleted.");
        }
        let editor = Borrower::Editor {
            file: dir.join(listed.path.as_path()),
            line: sheet.line_number().map(|line| line + 1),
        };
        self.effects.push(Effect::Lend(editor));
        Ok(())
    }
}

/// An error says why not, unless it is empty.
type Done = Result<(), &'static str>;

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
