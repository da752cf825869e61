//! Tells a task's own work from whatever else is in its directory.

use super::{Result, Shadow};
use crate::model::{ChangedFile, FilePath, ObjectId, Task, Tree};

/// What a commit of the task's work would hold.
pub(super) struct Pending {
    /// The tree of the commit that is checked out.
    pub head: ObjectId,
    pub tree: ObjectId,
    /// Files in which its changes and someone else's uncommitted ones cannot be told apart.
    pub entangled: Vec<FilePath>,
}

impl Shadow<'_> {
    /// The task's changes that have not landed.
    pub fn unlanded(&self, task: &Task, now: &Tree) -> Result<Vec<ChangedFile>> {
        let (from, to) = match task.identity.worktree {
            Some(_) => {
                let (_, fork) = self.workspace.fork_point(task, now.head.as_ref())?;
                (self.tree_of(fork.as_ref())?, self.pending(task, now)?.tree)
            }
            None => {
                let spans = task.work.unlanded();
                let clean = self.take_back(spans, now)?;
                // Of an entangled file, all that has changed is the nearest that can be said.
                let start = spans.first().map_or(&now.id, |span| &span.before.id);

                (
                    self.take_from(start, &clean.tree, &clean.conflicts)?,
                    now.id.clone(),
                )
            }
        };
        self.changes(&from.into(), &to.into())
    }

    pub(super) fn pending(&self, task: &Task, now: &Tree) -> Result<Pending> {
        let head = self.tree_of(now.head.as_ref())?;
        if task.identity.worktree.is_some() {
            let mut entries = self.entries_between(&head, &now.id)?;
            entries.retain(|(path, version)| !task.work.is_furnishing(path, version.as_ref()));
            return Ok(Pending {
                tree: self.amend(&head, &entries)?,
                head,
                entangled: Vec::new(),
            });
        }
        let spans = task.work.unlanded();
        let clean = self.take_back(spans, now)?;
        let merged = self.carry(&clean.tree, &now.id, &head, &[])?;
        // An agent that commits as it goes has moved `HEAD` along its own lines. A file that nobody
        // else has touched since the work began is the task's all the same.
        let start = self.tree_of(spans.first().and_then(|span| span.before.head.as_ref()))?;
        let touched = self.entries_between(&start, &clean.tree)?;
        let is_all_ours = |path: &FilePath| touched.iter().all(|(other, _)| other != path);
        let (ours, mut entangled): (Vec<_>, Vec<_>) =
            merged.conflicts.into_iter().partition(is_all_ours);
        let uncommitted = self.entries_between(&head, &now.id)?;
        entangled.extend(clean.conflicts);
        entangled.retain(|path| uncommitted.iter().any(|(other, _)| other == path));
        Ok(Pending {
            tree: self.take_from(&now.id, &merged.tree, &ours)?,
            head,
            entangled,
        })
    }
}
