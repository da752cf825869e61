//! Makes a task from another's past. The parent is only read.

use super::manager::{Shared, no_such_task};
use super::registry::Names;
use super::scribe::Scribe;
use crate::model::{
    EventKind, Fork, Identity, Refusal, RefusalCode, ReviewEvent, Settings, Task, TaskId, Tree,
};
use crate::store::Reach;

impl Shared {
    /// Does nothing if the task exists.
    pub(super) fn fork(&self, id: &TaskId, fork: Fork) -> Result<(), Refusal> {
        if self.store.task(id).read_record()?.is_some() {
            return Ok(());
        }
        let parent = self.store.task(&fork.parent).read(Reach::NONE)?;

        let (parent, _) = parent.ok_or_else(no_such_task)?;
        parent.find_turn(fork.before)?;
        if parent.is_busy() && fork.before.is_none() {
            let name = parent.name();
            let message =
                format!("`{name}` is working. Wait for it, or fork from an earlier turn.");
            return Err(RefusalCode::Busy.because(message));
        }
        if fork.worktree && parent.identity.away_from.is_some() {
            let message = format!(
                "`{}` works outside its project's checkout. Fork it without a worktree.",
                parent.name()
            );
            return Err(RefusalCode::Unsupported.because(message));
        }
        let names = Names::lock(&self.store, &parent.identity.project, id)?;
        let mut identity = Identity {
            name: match &fork.name {
                Some(name) => names.given(name)?,
                None => names.like(&format!("{:.70}-fork", parent.name())),
            },
            named: true,
            parent: Some(parent.id.clone()),
            ..parent.identity.clone()
        };
        let files = (fork
            .worktree
            .then(|| self.files_before(&parent, fork.before)))
        .transpose()?;
        if let Some(files) = &files {
            self.workspace(&parent).bring_home(files.head.as_slice())?;
            let commit = files.head.as_ref().map(|commit| commit.as_str());
            self.give_worktree(id, &mut identity, commit)?;
            let base = match &parent.identity.worktree {
                Some(worktree) => worktree.base_branch.clone(),
                None => crate::workspace::branch(&parent.identity.dir),
            };
            identity
                .worktree
                .iter_mut()
                .for_each(|it| it.base_branch.clone_from(&base));
        }
        let written = self.write_fork(id, identity.clone(), &parent, &fork, files.as_ref());
        if written.is_err() && fork.worktree {
            self.abandon_worktree(id, &identity);
        }
        written
    }

    fn files_before(&self, task: &Task, turn: Option<u32>) -> Result<Tree, Refusal> {
        match turn {
            Some(turn) => Ok(task.spans_from(turn)?[0].before.clone()),
            None => Ok(self.tracked_workspace(task)?.shadow()?.capture()?.tree),
        }
    }

    fn write_fork(
        &self,
        id: &TaskId,
        identity: Identity,
        parent: &Task,
        fork: &Fork,
        files: Option<&Tree>,
    ) -> Result<(), Refusal> {
        let settings = Settings {
            mode: parent.settings.mode.inherited(),
            ..parent.settings.clone()
        };
        let capabilities = parent.capabilities.clone();
        let mut scribe = Scribe::begin(&self.store, id, identity, settings, capabilities)?;
        let mut is_past = false;
        self.store.task(&parent.id).read_events(|event| {
            is_past |=
                event.seq > parent.seq || (event.turn.is_some() && event.turn == fork.before);
            match !is_past && is_inherited(&event.kind, parent, fork) {
                true => scribe.write(event.at, event.subagent, event.kind),
                false => Ok(()),
            }
        })?;
        self.store
            .task(&parent.id)
            .copy_agent_state(&self.store.task(id))?;
        self.copy_agents_home(&parent.id, id)?;
        let task = scribe.task().clone();
        let workspace = self.workspace(&task);
        let trees: Vec<_> = task.work.trees().chain(files.map(|it| &it.id)).collect();
        if !trees.is_empty() {
            self.workspace(parent).lend(&trees, &workspace)?;
        }
        // The turn after the last one copied may have been what closed that one's span.
        let open = task.work.open_span().map(|span| span.turn);
        if let Some(span) = open.and_then(|turn| parent.work.span_of(turn))
            && let Some(tree) = span.after.clone()
        {
            self.workspace(parent).lend(&[&tree.id], &workspace)?;
            let (opens, foreign) = (None, span.foreign.clone());
            scribe.note(
                ReviewEvent::Captured {
                    tree,
                    opens,
                    foreign,
                }
                .into(),
            )?;
        }
        if let Some(files) = files {
            workspace
                .shadow()?
                .plan_return_to(&files.id)?
                .apply(task.turns)?;
        }
        let what = format!("Forked from {}.", parent.name());
        let then = fork
            .before
            .map(|turn| parent.find_turn(Some(turn)))
            .transpose()?;
        let checkpoint = parent.branch_of(
            then.map_or(&parent.checkpoint, |turn| &turn.checkpoint)
                .as_ref()
                .filter(|_| !self.gives_own_home(&parent.settings)),
        );
        scribe.note(ReviewEvent::branched(&what, checkpoint).into())?;
        scribe.finish()
    }
}

/// The transcript and the record of the files, without what the user decided for the parent alone.
fn is_inherited(kind: &EventKind, parent: &Task, fork: &Fork) -> bool {
    match kind {
        EventKind::Review(ReviewEvent::SetUp { .. } | ReviewEvent::Remade) => !fork.worktree,
        // Only the points that the parent's present agent could go back to.
        EventKind::CheckpointSaved { checkpoint } => parent
            .work
            .turns
            .iter()
            .any(|turn| turn.checkpoint.as_ref() == Some(checkpoint)),
        EventKind::HandedOff { .. }
        | EventKind::CapabilitiesKnown { .. }
        | EventKind::Created { .. }
        | EventKind::Renamed { .. }
        | EventKind::Pinned { .. }
        | EventKind::StageChanged { .. }
        | EventKind::SettingsChanged { .. }
        | EventKind::Granted { .. }
        | EventKind::Revoked { .. }
        | EventKind::TokensUsed { .. }
        | EventKind::Services { .. }
        | EventKind::Review(
            ReviewEvent::Seen { .. }
            | ReviewEvent::JoinedRace { .. }
            | ReviewEvent::Retrying { .. }
            | ReviewEvent::CommentSaved { .. },
        ) => false,
        _ => true,
    }
}
