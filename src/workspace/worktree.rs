//! Makes, fills and removes the git worktrees that tasks have to themselves.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use super::disk::Node;
use super::disk::files_under;
use super::git;
use super::{Result, Workspace, io_fault};
use crate::config::WorktreeConfig;
use crate::model::{FilePath, Mark, RefusalCode, Task, Tree, Worktree};

const FILLED_FILES: usize = 50_000;

/// A worktree to be made. A branch or directory that is taken gets a number.
pub struct NewWorktree<'a> {
    pub base: &'a str,
    pub branch: &'a str,
    pub dir: &'a Path,
}

impl Workspace {
    /// Called on the project's own checkout, which stays as it is.
    pub fn add_worktree(&self, new: &NewWorktree) -> Result<(PathBuf, Worktree)> {
        let (git, root, base) = (
            self.site.repository(&self.dir),
            self.dir.display(),
            new.base,
        );
        let refuse = |message: String| Err(RefusalCode::InvalidInput.because(message));
        if !super::is_repository(&self.dir) {
            return refuse(format!(
                "A worktree needs git, and {root} is no repository."
            ));
        }
        let Some((base_commit, base_branch)) = self.starting_point(new)? else {
            return refuse(match base {
                "HEAD" => format!("A worktree starts from a commit, and {root} has none yet."),
                _ => format!("{root} has no branch, tag or commit `{base}` to start from."),
            });
        };

        let parent = new.dir.parent().unwrap_or(new.dir);
        self.site.create_dir(parent).map_err(io_fault(parent))?;
        let parent = self.site.resolve(parent).map_err(io_fault(parent))?;
        let name = new.dir.file_name().unwrap_or_default().to_string_lossy();
        let (mut branch, mut dir) = (new.branch.to_owned(), parent.join(&*name));
        for number in 2.. {
            let is_mirrored =
                self.own_outpost().is_some() && self.home_git().tip_of(&branch)?.is_some();
            if !is_mirrored && git.tip_of(&branch)?.is_none() && self.site.node(&dir).is_none() {
                break;
            }
            branch = format!("{}-{number}", new.branch);
            dir = parent.join(format!("{name}-{number}"));
        }
        git.run(&["branch", "--no-track", "--", &branch, base_commit.as_str()])?;
        let worktree = Worktree {
            root: self.dir.clone(),
            branch,
            base_branch,
            base_commit,
            repository: self.own_outpost().map(|it| it.repository.clone()),
        };
        let made = Self {
            dir: dir.clone(),
            ..self.clone()
        };
        made.check_out(&worktree)
            .and_then(|()| made.exchange_branches(&worktree))
            .inspect_err(|_| drop(made.remove_worktree(&worktree)))?;
        Ok((dir, worktree))
    }

    pub fn has_uncommitted_changes(&self) -> Result<bool> {
        let status = ["status", "--porcelain", "--untracked-files=normal"];
        Ok(!self.git().run(&status)?.is_empty())
    }

    /// Makes the directory, or makes it again, from its branch.
    pub fn check_out(&self, worktree: &Worktree) -> Result<()> {
        let (git, dir) = (self.root_git(worktree), self.dir.display().to_string());
        if git.tip_of(&worktree.branch)?.is_none() {
            git.run(&[
                "branch",
                "--",
                &worktree.branch,
                worktree.base_commit.as_str(),
            ])?;
        }
        // Forced, because git still knows of a directory that was deleted by hand.
        (git.run(&[
            "worktree",
            "add",
            "-q",
            "--force",
            "--",
            &dir,
            &worktree.branch,
        ]))
        .map(drop)
    }

    /// Copies in the template and the chosen ignored files. Nothing that is there is overwritten.
    pub fn fill(&self, worktree: &Worktree, config: &WorktreeConfig) -> Result<()> {
        if let Some(template) = &config.template {
            let template = worktree.root.join(template);
            let files = files_under(&template, FILLED_FILES);
            self.copy_in(&template, &files.map_err(io_fault(&template))?)?;
        }
        if !config.copy.is_empty() {
            let patterns = config.copy.iter().map(|it| format!(":(glob){it}"));
            let patterns: Vec<_> = patterns.collect();
            let mut args = vec!["ls-files", "-z", "--others", "--"];
            args.extend(patterns.iter().map(String::as_str));
            let listed = self.site.home(&worktree.root).run(&args)?;
            let files = git::fields(&listed).filter(|path| !path.ends_with(b"/"));
            self.copy_in(
                &worktree.root,
                &files.map(FilePath::from).collect::<Vec<_>>(),
            )?;
        }
        Ok(())
    }

    /// How the files differ now from what they were before the set-up.
    pub fn furnishings(&self, before: &Tree) -> Result<Vec<Mark>> {
        let shadow = self.shadow()?;
        let entries = shadow.entries_between(&before.id, &shadow.capture()?.tree.id)?;
        Ok(entries
            .into_iter()
            .map(|(path, version)| Mark { path, version })
            .collect())
    }

    /// `source` is on this machine.
    fn copy_in(&self, source: &Path, files: &[FilePath]) -> Result<()> {
        let steps = files.iter().flat_map(|file| file.as_path().ancestors());
        let steps: BTreeSet<_> = steps.filter(|step| step.parent().is_some()).collect();
        let nodes = self
            .site
            .nodes(&Vec::from_iter(steps.iter().map(|it| self.dir.join(it))));
        let nodes: HashMap<_, _> = steps.into_iter().zip(nodes).collect();
        // A link in the checkout could lead the copy anywhere.
        let is_free = |file: &&Path| {
            let mut steps = file
                .ancestors()
                .map(|step| nodes.get(step).copied().flatten());
            steps.next() == Some(None) && steps.all(|node| node != Some(Node::Link))
        };
        let files: Vec<_> = files
            .iter()
            .map(FilePath::as_path)
            .filter(is_free)
            .collect();
        self.site
            .take_in(source, &files, &self.dir)
            .map_err(io_fault(&self.dir))
    }

    /// Names what would be lost with the worktree and its branch, if anything would.
    pub fn unsaved_work(&self, task: &Task, worktree: &Worktree) -> Result<Option<String>> {
        let git = self.root_git(worktree);
        let (mut losses, mut tips) = (Vec::new(), Vec::from_iter(git.tip_of(&worktree.branch)?));
        if self.site.node(&self.dir).is_some() {
            if !self.is_repository() {
                return Ok(Some(format!(
                    "files in {} that git cannot read",
                    self.dir.display()
                )));
            }
            let shadow = self.shadow()?;
            let now = shadow.capture()?.tree;
            let pending = shadow.pending(task, &now)?;
            let edits = shadow.entries_between(&pending.head, &pending.tree)?;
            let mut paths: Vec<_> = edits.into_iter().map(|(path, _)| path).collect();
            paths.extend(now.left_out);
            let submodules = ["submodule", "-q", "foreach", "--recursive", "git status -s"];
            if self.site.node(&self.dir.join(".gitmodules")).is_some()
                // To look into one is to obey its settings.
&& (self.site.is_confined() || !self.git().run(&submodules)?.is_empty())
            {
                paths.push("a submodule".into());
            }
            if !paths.is_empty() {
                losses.push(format!("uncommitted changes to {}", FilePath::list(&paths)));
            }
            tips.extend(now.head);
        }
        if self.own_outpost().is_some() {
            // Branches and stashes of the agent's.
            let others = ["rev-list", "--no-walk", "--branches", "--glob=refs/stas[h]"];
            tips.extend(git.line(&others)?.lines().map(|tip| tip.to_owned().into()));
        }
        if !tips.is_empty() {
            // An outpost's other branches may go with the task, so only the user's count.
            self.bring_home(&tips)?;
            let (own, branch) = (format!("--exclude={}", worktree.branch), &worktree.branch);
            let mut args = vec!["rev-list", "--count"];
            args.extend(tips.iter().map(|tip| tip.as_str()));
            args.extend(["--not", &own, "--branches", "--remotes", "--tags"]);
            match self.site.home(&worktree.root).line(&args)?.as_str() {
                "0" => {}
                "1" => losses.push(format!("a commit on {branch} that no other branch has")),
                count => losses.push(format!(
                    "{count} commits on {branch} that no other branch has"
                )),
            }
        }
        Ok(Some(losses.join(", and ")).filter(|losses| !losses.is_empty()))
    }

    /// With its branch, whatever they hold.
    pub fn remove_worktree(&self, worktree: &Worktree) -> Result<()> {
        self.site.remove(&self.dir).map_err(io_fault(&self.dir))?;
        // The repository itself may be gone, or the user may have checked the branch out there.
        let (git, dir) = (self.root_git(worktree), self.dir.display().to_string());
        git.attempt(&["worktree", "remove", "--force", "--force", &dir], &[])
            .ok();
        let delete = ["branch", "-q", "-D", "--", &worktree.branch];
        if self.has_untouched_mirror(worktree).unwrap_or(false) {
            self.home_git().attempt(&delete, &[]).ok();
        }
        git.attempt(&delete, &[]).ok();
        (worktree.repository.iter()).try_for_each(|it| self.site.remove(it).map_err(io_fault(it)))
    }
}
