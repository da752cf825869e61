//! Which two states of the files each scope compares.

use super::{Result, Workspace};
use crate::model::{Changes, FileStatus, ObjectId, Refusal, RefusalCode, Scope, Task, Tree};

/// Where the work of a task without a base branch of its own is likely to go.
const USUAL_BASES: [&str; 2] = ["main", "master"];

impl Workspace {
    pub fn changes(&self, task: &Task, scope: Scope) -> Result<Changes> {
        let (shadow, work) = (self.shadow()?, &task.work);
        if let Scope::Turn(turn) = scope {
            return self.changes_of_turn(task, turn);
        }
        if matches!(scope, Scope::Workspace | Scope::Branch) && !self.is_repository() {
            let (scope, dir) = (scope.name(), self.dir.display());
            return Err(unavailable(format!(
                "{dir} is no git repository, so it has no `{scope}` scope. Use `task`."
            )));
        }
        let now = shadow.capture()?;
        let baseline = || match &work.baseline {
            Some(baseline) => Ok(baseline),
            None if work.turns.is_empty() => Ok(&now.tree),
            None => Err(unrecorded("this task")),
        };
        let (from, label): (Tree, _) = match scope {
            Scope::Task | Scope::Turn(_) => {
                let label = match (&task.identity.worktree, &work.landing) {
                    (None, _) => "since the task began, which may include edits by others",
                    (Some(_), None) => "since the task began",
                    (Some(_), Some(_)) => "since the task was last landed",
                };
                (baseline()?.clone(), label.to_owned())
            }
            Scope::Unseen => {
                let marks = work.seen.iter().cloned();
                let marks: Vec<_> = marks.map(|mark| (mark.path, mark.version)).collect();
                let mut seen = baseline()?.clone();
                seen.id = shadow.amend(&seen.id, &marks)?;
                // A file that is known by name alone is seen by name.
                let named = now.tree.left_out.iter();
                let named = named.filter(|path| marks.iter().any(|(seen, _)| seen == *path));
                seen.left_out.extend(named.cloned());
                (seen, "since you marked each file as seen".to_owned())
            }
            Scope::Workspace => {
                let label = "all that is uncommitted, whoever made it".to_owned();
                (shadow.tree_of(now.tree.head.as_ref())?.into(), label)
            }
            Scope::Branch => {
                let (name, fork) = self.fork_point(task, now.tree.head.as_ref())?;
                let label = format!("since this branch left {name}, committed or not");
                (shadow.tree_of(fork.as_ref())?.into(), label)
            }
        };
        let mut files = shadow.changes(&from, &now.tree)?;
        for file in &mut files {
            if now.conflicted.contains(&file.path) {
                file.status = FileStatus::Conflicted;
            } else if scope == Scope::Workspace
                && file.status == FileStatus::Added
                && now.untracked.binary_search(&file.path).is_ok()
            {
                file.status = FileStatus::Untracked;
            }
        }
        Ok(Changes {
            scope,
            label,
            files,
            from: from.id,
            to: now.tree.id,
        })
    }

    fn changes_of_turn(&self, task: &Task, number: Option<u32>) -> Result<Changes> {
        let shadow = self.shadow()?;
        let turn = task.find_turn(number)?;
        let number = turn.number;
        let span = task.work.span_of(number);
        let span = span.ok_or_else(|| unrecorded(&format!("turn {number}")))?;
        let (after, so_far) = match &span.after {
            Some(after) => (after.clone(), ""),
            None => (shadow.capture()?.tree, " so far"),
        };
        let label = format!("turn {number}{so_far}: {}", turn.prompt);
        Ok(Changes {
            scope: Scope::Turn(Some(number)),
            label: label.trim_end_matches([':', ' ']).to_owned(),
            files: shadow.changes(&span.before, &after)?,
            from: span.before.id.clone(),
            to: after.id,
        })
    }

    /// The name of the task's base, and the latest commit that `head` shares with it.
    pub(super) fn fork_point(
        &self,
        task: &Task,
        head: Option<&ObjectId>,
    ) -> Result<(String, Option<ObjectId>)> {
        let Some(head) = head else {
            return Ok(("an empty repository".to_owned(), None));
        };
        let (name, tip) = match (self.base_branch(task)?, &task.identity.worktree) {
            (Some(base), _) => base,
            (None, Some(worktree)) => {
                let commit = worktree.base_commit.clone();
                (format!("{:.7}", commit.as_str()), commit)
            }
            (None, None) => {
                return Err(unavailable(
                    "There is no base branch: no origin/HEAD, main or master. Use `workspace`.",
                ));
            }
        };
        let fork = (self.git()).query(&["merge-base", tip.as_str(), head.as_str()])?;
        let unrelated = || unavailable(format!("This branch shares no history with {name}."));
        let fork = fork.ok_or_else(unrelated)?;
        Ok((name, Some(fork.into())))
    }

    /// With its latest commit.
    pub(super) fn base_branch(&self, task: &Task) -> Result<Option<(String, ObjectId)>> {
        // An outpost's copy of the branch may be behind, or have been moved by the agent.
        let git = match self.site.is_remote {
            true => self.git(),
            false => self.home_git(),
        };
        let candidates = match &task.identity.worktree {
            Some(worktree) => Vec::from_iter(worktree.base_branch.clone()),
            None => {
                let remote = git.query(&["symbolic-ref", "-q", "refs/remotes/origin/HEAD"])?;
                let remote = remote.map(|name| name.replacen("refs/remotes/origin/", "", 1));
                (remote.into_iter().chain(USUAL_BASES.map(String::from))).collect()
            }
        };
        for name in candidates {
            if let Some(tip) = git.tip_of(&name)? {
                return Ok(Some((name, tip)));
            }
            if let Some(tip) = git.commit_named(&format!("refs/remotes/origin/{name}"))? {
                return Ok(Some((name, tip)));
            }
        }
        Ok(None)
    }
}

fn unavailable(reason: impl Into<String>) -> Refusal {
    RefusalCode::Unsupported.because(reason)
}

fn unrecorded(what: &str) -> Refusal {
    unavailable(format!(
        "The files were not recorded before {what}. The `workspace` scope needs no record."
    ))
}
