//! Carries out what the user decides about a task's work.

use jiff::Timestamp;

use super::Actor;
use crate::model::{
    ChangedFile, Command, Comment, FileContent, FileKind, FilePath, Hunk, Landing, Mark, Message,
    Refusal, RefusalCode, Reversal, ReviewCommand, ReviewEvent, Rewound, Span, Submit,
};

impl Actor<'_> {
    pub(super) fn review(&mut self, command: ReviewCommand) -> Result<(), Refusal> {
        let event = match command {
            ReviewCommand::MarkSeen { files } => self.mark_seen(files),
            ReviewCommand::MarkUnseen { paths } => ReviewEvent::Unseen { paths },
            ReviewCommand::SaveComment { comment } => {
                Message::check(&comment.text)?;
                ReviewEvent::CommentSaved { comment }
            }
            ReviewCommand::RemoveComment { id } => ReviewEvent::CommentsRemoved { ids: vec![id] },
            ReviewCommand::SendComments { how, shown } => self.send_comments(how, shown)?,
            ReviewCommand::Undo { file, hunks } => self.undo(&file, &hunks)?,
            ReviewCommand::Rewind { turn, what } => self.rewind(turn, what)?,
            ReviewCommand::Redo => self.redo()?,
            ReviewCommand::Land { message, how } => self.land(&message, how)?,
            ReviewCommand::RemakeWorktree => self.remake_worktree()?,
            ReviewCommand::AddOpinion { opinion } => ReviewEvent::Opined { opinion },
            ReviewCommand::JoinRace { race } => ReviewEvent::JoinedRace { race },
            ReviewCommand::Concede => return self.machine().concede(),
            ReviewCommand::RunCheck => return self.start_check(),
            ReviewCommand::NoteFiles => {
                self.note_files();
                return Ok(());
            }
            ReviewCommand::SendCheckFailure => return self.send_check_failure(),
            ReviewCommand::UntilGreen { limit } => return self.until_green(limit),
        };
        let after = event.span().and_then(|span| span.after.clone());
        if let Some((span, after)) = event.span().zip(after.as_ref()) {
            self.keep(vec![span.before.id.clone(), after.id.clone()]);
        }
        self.machine().note(event);
        after.inspect(|tree| self.tally(tree));
        Ok(())
    }

    /// Refuses a message for a directory that is gone. The agent never works in another instead.
    pub(super) fn ensure_workspace(&self) -> Result<(), Refusal> {
        let task = self.machine.task();
        if self.shared.workspace(task).exists() {
            return Ok(());
        }
        let remedy = match task.identity.worktree {
            Some(_) => "Make it again with /remake, or `agent-tui remake`",
            None => "Put it back, or start a new task",
        };
        let dir = task.identity.dir.display();
        Err(RefusalCode::NotFound.because(format!("{dir} is gone. {remedy}.")))
    }

    fn mark_seen(&self, files: Vec<ChangedFile>) -> ReviewEvent {
        let stored = files.iter().filter(|file| file.kind != FileKind::Submodule);
        self.keep(
            stored
                .flat_map(|it| &it.new)
                .map(|it| it.id.clone())
                .collect(),
        );
        let marks = files.into_iter().flat_map(|file| {
            let gone = file.old_path.map(|path| (path, None));
            gone.into_iter().chain([(file.path, file.new)])
        });
        let marks = marks.map(|(path, version)| Mark { path, version });
        ReviewEvent::Seen {
            marks: marks.collect(),
        }
    }

    fn send_comments(
        &mut self,
        how: Submit,
        shown: Vec<ChangedFile>,
    ) -> Result<ReviewEvent, Refusal> {
        self.ensure_workspace()?;
        self.read_rules()?;
        let task = self.machine.task();
        let (workspace, comments) = (self.shared.workspace(task), &task.work.comments);
        if comments.is_empty() {
            return Err(RefusalCode::InvalidInput.because("There are no comments to send."));
        }
        let text = Comment::message(comments, |path| match workspace.read(path) {
            Ok(FileContent::Text { text, .. }) => text,
            Ok(FileContent::Binary) | Err(_) => String::new(),
        });
        let ids = comments.iter().map(|comment| comment.id.clone()).collect();

        let message = Message::new(text, Timestamp::now());
        self.machine()
            .on_command(Command::Submit { message, how })?;
        if !shown.is_empty() {
            let seen = self.mark_seen(shown);
            self.machine().note(seen);
        }
        Ok(ReviewEvent::CommentsRemoved { ids })
    }

    fn undo(&mut self, file: &ChangedFile, hunks: &[Hunk]) -> Result<ReviewEvent, Refusal> {
        let task = self.machine.task();
        let workspace = self.shared.tracked_workspace(task)?;
        let span = (workspace.shadow()?.plan_undo(file, hunks)?).apply(task.turns)?;
        let lines = hunks.iter().map(|hunk| (hunk.new.start + 1).to_string());
        let summary = match lines.collect::<Vec<_>>().join(", ").as_str() {
            "" => format!("undid the changes to {}", file.path),
            lines => format!("undid the change to {} at line {lines}", file.path),
        };
        let reversal = Reversal {
            note: Some(format!(
                "The user {summary}, on purpose. Read the file again before you edit it."
            )),
            summary,
            span,
            conversation: None,
        };
        Ok(ReviewEvent::Reverted { reversal })
    }

    fn rewind(&mut self, turn: u32, what: Rewound) -> Result<ReviewEvent, Refusal> {
        self.machine.ensure_at_rest("rewind")?;
        let task = self.machine.task();
        task.find_turn(Some(turn))?;
        let cut = what
            .has_conversation()
            .then(|| self.machine.cut_before(turn));
        let conversation = cut.transpose()?;
        let (mut span, mut notes): (Option<Span>, _) = (None, Vec::new());
        if what.has_code() {
            let workspace = self.shared.tracked_workspace(task)?;
            let shadow = workspace.shadow()?;
            let plan = shadow.plan_taking_back(task.spans_from(turn)?)?;
            let (files, spared) = (plan.files()?, FilePath::list(&plan.spared));
            if what == Rewound::Code && !files.is_empty() {
                let paths = FilePath::list(files.iter().flat_map(ChangedFile::paths));
                let prompt = &task.find_turn(Some(turn))?.prompt;
                notes.push(format!(
                    "The user undid all that you changed since their message \"{prompt}\", in {paths}."
                ));
            }
            if !spared.is_empty() {
                notes.push(format!("A rewind left {spared} with later changes."));
            }
            span = plan.apply(task.turns)?;
        } else {
            notes.push("The files have changes from turns that you no longer remember.".to_owned());
        }
        let reversal = Reversal {
            summary: format!("rewound {} to before turn {turn}", what.words()),
            span,
            note: Some(notes.join(" ")).filter(|note| !note.is_empty()),
            conversation,
        };
        self.machine().before_reversing(&reversal);
        Ok(ReviewEvent::Reverted { reversal })
    }

    fn redo(&mut self) -> Result<ReviewEvent, Refusal> {
        let task = self.machine.task();
        let nothing = || RefusalCode::NotFound.because("There is no undo or rewind to take back.");
        let reversal = task.work.reversals.last().cloned().ok_or_else(nothing)?;
        if reversal.conversation.is_some() {
            self.machine.ensure_at_rest("take the rewind back")?;
        }
        let mut span = None;
        if reversal.span.is_some() {
            let workspace = self.shared.tracked_workspace(task)?;
            let shadow = workspace.shadow()?;
            let plan = shadow.plan_taking_back(reversal.span.as_slice())?;
            if !plan.spared.is_empty() {
                return Err(RefusalCode::Conflict.because(format!(
                    "Nothing was put back: the same lines of {} have changed since.",
                    FilePath::list(&plan.spared)
                )));
            }
            span = plan.apply(task.turns)?;
        }
        self.machine().before_reversing(&reversal);
        let summary = reversal.summary;
        Ok(ReviewEvent::Redone { summary, span })
    }

    fn land(&mut self, message: &str, how: Landing) -> Result<ReviewEvent, Refusal> {
        self.machine.ensure_at_rest("land it")?;
        let task = self.machine.task();
        let landed = (self.shared.tracked_workspace(task)?).land(task, message, how)?;
        self.keep(landed.baseline.iter().map(|it| it.id.clone()).collect());
        Ok(ReviewEvent::Landed {
            summary: landed.summary,
            baseline: landed.baseline,
        })
    }

    /// With the files as they were last recorded, so uncommitted work comes back too.
    fn remake_worktree(&mut self) -> Result<ReviewEvent, Refusal> {
        self.machine.ensure_at_rest("make its worktree again")?;
        let task = self.machine.task();
        let workspace = self.shared.workspace(task);
        let Some(worktree) = (task.identity.worktree.as_ref()).filter(|_| !workspace.exists())
        else {
            let message = format!("`{}` has no worktree that is gone.", task.name());
            return Err(RefusalCode::InvalidInput.because(message));
        };
        workspace.check_out(worktree)?;
        let shadow = workspace.shadow()?;
        let last = task.work.unlanded().last();
        if let Some(last) = last.map(|span| span.after.as_ref().unwrap_or(&span.before))
            && last.head == shadow.capture()?.tree.head
        {
            shadow.plan_return_to(&last.id)?.apply(task.turns)?;
        }
        // Its agent would still be in the directory that was deleted.
        self.machine().reap();
        Ok(ReviewEvent::Remade)
    }
}
