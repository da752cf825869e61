//! Commits a task's work and brings it into the base branch.
//!
//! Whatever can be known beforehand is checked in the shadow, so a refusal has changed nothing.

use std::path::PathBuf;
use std::slice::from_ref;

use super::git::{self, Git};
use super::own::Pending;
use super::shadow::{Capture, Status, index_info};
use super::site::HERE;
use super::{Result, Shadow, Workspace};
use crate::model::{
    Check, FilePath, LandPreview, Landing, ObjectId, Refusal, RefusalCode, Task, Tree, text,
};
use crate::runner::Invocation;

const SUBJECT_CHARS: usize = 72;

pub struct Landed {
    pub summary: String,
    /// The files of a worktree that has caught up with its base branch.
    pub baseline: Option<Tree>,
}

/// One landing, from the first look at the files.
struct Lander<'a> {
    workspace: &'a Workspace,
    task: &'a Task,
    shadow: Shadow<'a>,
    /// With the user's hooks and identity.
    git: Git<'a>,
    /// For the repository that the work lands in, which may be on another machine than the work.
    home: Git<'a>,
    now: Capture,
    pending: Pending,
}

impl Workspace {
    pub fn land_preview(&self, task: &Task, has_check: bool) -> Result<LandPreview> {
        let lander = Lander::new(self, task)?;
        let (now, pending) = (&lander.now.tree, &lander.pending);
        let (files, mut ways) = match task.identity.worktree {
            Some(_) => (
                lander.shadow.unlanded(task, now)?,
                vec![Landing::Squash, Landing::Merge, Landing::Rebase],
            ),
            None => {
                let (from, to) = (pending.head.clone().into(), pending.tree.clone().into());
                (lander.shadow.changes(&from, &to)?, vec![Landing::Squash])
            }
        };
        ways.extend(lander.route().is_ok().then_some(Landing::PullRequest));
        let mut warnings = Vec::from_iter(lander.ensure_apart().err().map(|it| it.message));
        let unchecked = Check::warning(task.work.check.as_ref(), &now.id).filter(|_| has_check);
        warnings.extend(unchecked.map(str::to_owned));
        warnings.extend(self.skipped_hook()?);
        if !now.left_out.is_empty() {
            let paths = FilePath::list(&now.left_out);
            warnings.push(format!("Left out as too large or not readable: {paths}."));
        }
        Ok(LandPreview {
            files,
            base: lander.base()?,
            message: proposed_message(task),
            ways,
            warnings,
        })
    }

    pub fn land(&self, task: &Task, message: &str, how: Landing) -> Result<Landed> {
        if message.trim().is_empty() {
            return Err(RefusalCode::InvalidInput.because("The commit message is blank."));
        }
        let lander = Lander::new(self, task)?;
        lander.ensure_apart()?;
        lander.ensure_nothing_under_way()?;
        lander.ensure_identity()?;
        self.remove_planted_links()?;
        self.send_identity()?;
        let message = &self.put_to_hook(message)?;
        let summary = match (how, &task.identity.worktree) {
            (Landing::PullRequest, _) => lander.open_pull_request(message)?,
            (_, Some(worktree)) => {
                let landed = lander.integrate(message, how)?;
                // It has landed, and the next turn tries this again.
                self.exchange_branches(worktree).ok();
                return Ok(landed);
            }
            (_, None) if lander.pending.tree == lander.pending.head => {
                return Err(lander.nothing_to_land());
            }
            (_, None) => landed_on(&lander.base()?, &lander.commit(message)?),
        };
        let baseline = None;
        Ok(Landed { summary, baseline })
    }
}

impl<'a> Lander<'a> {
    fn new(workspace: &'a Workspace, task: &'a Task) -> Result<Self> {
        let shadow = workspace.shadow()?;
        if !workspace.is_repository() {
            let dir = workspace.dir.display();
            let message = format!("{dir} is no git repository, so there is nowhere to land.");
            return Err(RefusalCode::Unsupported.because(message));
        }
        let now = shadow.capture()?;
        Ok(Self {
            pending: shadow.pending(task, &now.tree)?,
            git: workspace.git(),
            home: workspace.home_git(),
            workspace,
            task,
            shadow,
            now,
        })
    }

    fn base(&self) -> Result<String> {
        let base = match &self.task.identity.worktree {
            None => self.git.current_branch()?,
            Some(worktree) if worktree.base_branch.is_some() => worktree.base_branch.clone(),
            Some(worktree) => self.workspace.site.home(&worktree.root).current_branch()?,
        };
        base.ok_or_else(|| {
            let root = self.task.identity.root().display();
            let message = format!("No branch is checked out in {root}. Switch to one, then land.");
            RefusalCode::Workspace.because(message)
        })
    }

    fn nothing_to_land(&self) -> Refusal {
        let message = format!("`{}` has no changes left to land.", self.task.name());
        RefusalCode::Workspace.because(message)
    }

    fn ensure_apart(&self) -> Result<()> {
        match FilePath::list(&self.pending.entangled).as_str() {
            "" => Ok(()),
            paths => Err(RefusalCode::Conflict.because(format!(
                "The task's changes to {paths} are on the same lines as someone else's \
                 uncommitted ones. Commit those files by hand, then land the rest."
            ))),
        }
    }

    fn ensure_identity(&self) -> Result<()> {
        let asked = self.home.attempt(&["var", "GIT_COMMITTER_IDENT"], &[])?;
        match asked.status.success() {
            true => Ok(()),
            false => Err(RefusalCode::Workspace.because(
                "Nothing was landed: git has no name to commit under. Set `user.name` and \
                 `user.email` with `git config --global`, then land.",
            )),
        }
    }

    /// A commit would conclude it, which only a worktree's own merge can do with.
    fn ensure_nothing_under_way(&self) -> Result<()> {
        let is_ours = self.task.identity.worktree.is_some();
        let mut is_under_way = !self.now.conflicted.is_empty();
        let states = [
            "rebase-merge",
            "rebase-apply",
            "CHERRY_PICK_HEAD",
            "REVERT_HEAD",
        ];
        for state in states.into_iter().chain((!is_ours).then_some("MERGE_HEAD")) {
            is_under_way |= self.workspace.site.node(&self.git.path(state)?).is_some();
        }
        if !is_under_way {
            return Ok(());
        }
        let dir = self.workspace.dir.display();
        let message = format!("A merge or rebase is under way in {dir}. Finish it, then land.");
        let prompt = "Finish the merge or rebase that is under way here: resolve every conflict, \
                      stage the files and commit.";
        Err(Refusal {
            prompt: is_ours.then(|| prompt.to_owned()),
            ..RefusalCode::Conflict.because(message)
        })
    }

    /// Commits what is pending, and no more, whatever else is staged.
    fn commit(&self, message: &str) -> Result<ObjectId> {
        let Pending { head, tree, .. } = &self.pending;
        let objects = ["pack-objects", "-q", "--revs", "--stdout", "--window=0"];
        let pack = (self.shadow.git).feed(&objects, format!("{tree}\n^{head}\n").as_bytes())?;
        self.git.feed(&["unpack-objects", "-q"], &pack)?;

        let index = self.shadow.copy_of_users_index()?;
        let staged = index.tree()?;
        index.git.run(&["read-tree", "--reset", tree.as_str()])?;
        let git = self.git.clone().env("GIT_INDEX_FILE", &index.path);
        // An empty one still puts the message to the hooks, on its way to being squashed.
        let commit = [
            "commit",
            "-q",
            "--allow-empty",
            "--cleanup=whitespace",
            "-F",
            "-",
        ];
        git.feed(&commit, message.as_bytes())?;
        let commit = ObjectId::from(self.git.line(&["rev-parse", "HEAD"])?);

        // The user's index moves with the branch, and keeps what they had staged.
        let committed = self.shadow.tree_of(Some(&commit))?;
        let restaged = self.shadow.carry(head, &committed, &staged, &[])?;

        let restaged = self
            .shadow
            .take_from(&committed, &restaged.tree, &restaged.conflicts)?;
        let merges = format!("{restaged}\n^{committed}\n^{staged}\n");
        let pack = self.shadow.git.feed(&objects, merges.as_bytes())?;
        self.git.feed(&["unpack-objects", "-q"], &pack)?;
        let entries = index_info(&self.shadow.entries_between(&staged, &restaged)?, head);
        (self.git).feed(
            &["update-index", "--replace", "-z", "--index-info"],
            &entries,
        )?;
        self.git
            .attempt(&["update-index", "-q", "--refresh"], &[])?;
        Ok(commit)
    }

    fn integrate(&self, message: &str, how: Landing) -> Result<Landed> {
        let base = self.base()?;
        let gone = || RefusalCode::NotFound.because(format!("The branch {base} is gone."));
        let tip = self.home.tip_of(&base)?.ok_or_else(gone)?;
        self.workspace.send_base(&format!("refs/heads/{base}"))?;
        let head = self
            .now
            .tree
            .head
            .clone()
            .ok_or_else(|| self.nothing_to_land())?;
        let merging = self.git.commit_named("MERGE_HEAD")?;

        let nobody = ["user.name=-", "user.email=-", "user.useConfigOnly=false"];
        let trial = self
            .shadow
            .git
            .clone()
            .config(&nobody)
            .env("GIT_AUTHOR_NAME", "trial");
        let trial = trial.env("GIT_COMMITTER_NAME", "trial");
        let parents: Vec<_> = [&head].into_iter().chain(&merging).collect();
        let work = commit_tree(&trial, &self.pending.tree, &parents, "trial", false)?;
        let merged = merge_trees(&trial, &tip, &work)?;
        let merged = merged.map_err(|paths| conflict(&base, &paths, how))?;
        let arriving = (self.shadow).entries_between(&self.shadow.tree_of(Some(&tip))?, &merged)?;
        if arriving.is_empty() {
            return Err(self.nothing_to_land());
        }
        let checkout = self.checkout_of(&base)?;
        if let Some(checkout) = &checkout {
            self.ensure_clear(checkout, arriving.iter().map(|(path, _)| path))?;
        }

        let is_pending = self.pending.tree != self.pending.head || merging.is_some();
        let work = match is_pending || how == Landing::Squash {
            true => self.commit(message)?,
            false => head.clone(),
        };
        let landed = self
            .combine(&base, &tip, &work, message, how)
            .and_then(|commit| {
                self.advance(&base, checkout, &tip, &commit)?;
                Ok(commit)
            });
        let commit = landed.inspect_err(|_| {
            // The files go back to being uncommitted, unless that would lose a merge.
            self.git
                .attempt(&["reset", "-q", "--keep", work.as_str()], &[])
                .ok();
            if merging.is_none() {
                self.git.attempt(&["reset", "-q", head.as_str()], &[]).ok();
            }
        })?;

        // From here the task's branch goes on from what landed, so the next landing is only what is new.
        let caught_up = (self.workspace.send_base(&format!("refs/heads/{base}")))
            .and_then(|()| self.git.run(&["reset", "-q", "--keep", commit.as_str()]));
        let baseline = caught_up.and_then(|_| self.shadow.capture()).ok();
        Ok(Landed {
            summary: landed_on(&base, &commit),
            baseline: baseline.map(|capture| capture.tree),
        })
    }

    /// The commit that `base` is to move on to.
    fn combine(
        &self,
        base: &str,
        tip: &ObjectId,
        work: &ObjectId,
        message: &str,
        how: Landing,
    ) -> Result<ObjectId> {
        if how == Landing::Rebase {
            let rebase = [
                "rebase",
                "-q",
                "--autostash",
                "--no-update-refs",
                tip.as_str(),
            ];
            if let Err(refusal) = self.git.run(&rebase) {
                let conflicted = Status::read(&self.git)?.conflicted;
                self.git.attempt(&["rebase", "--abort"], &[])?;
                return Err(match conflicted.is_empty() {
                    true => refusal,
                    false => conflict(base, &conflicted, how),
                });
            }
            let rebased = self.git.line(&["rev-parse", "HEAD"])?.into();
            return self
                .workspace
                .bring_home(from_ref(&rebased))
                .map(|()| rebased);
        }
        self.workspace.bring_home(from_ref(work))?;
        let tree = merge_trees(&self.home, tip, work)?.map_err(|it| conflict(base, &it, how))?;
        let signs = (self.home).query(&["config", "--type=bool", "commit.gpgSign"])?;
        let signs = signs.is_some_and(|it| it == "true");
        if how == Landing::Merge {
            return commit_tree(&self.home, &tree, &[tip, work], message, signs);
        }
        // As the user's hooks left it.
        let commit = self.home.line(&["cat-file", "commit", work.as_str()])?;
        let (_, message) = commit.split_once("\n\n").unwrap_or(("", message));
        commit_tree(&self.home, &tree, &[tip], &format!("{message}\n"), signs)
    }

    fn advance(
        &self,
        base: &str,
        checkout: Option<PathBuf>,
        from: &ObjectId,
        to: &ObjectId,
    ) -> Result<()> {
        let (branch, to) = (format!("refs/heads/{base}"), to.as_str());
        let moved = match checkout {
            None => self.home.run(&["update-ref", &branch, to, from.as_str()]),
            Some(dir) => self.workspace.site.receiving(&dir).run(&[
                "merge",
                "-q",
                "--ff-only",
                "--no-squash",
                "--no-autostash",
                "--no-overwrite-ignore",
                to,
            ]),
        };
        moved.map(drop)
    }

    fn checkout_of(&self, branch: &str) -> Result<Option<PathBuf>> {
        let listed = self.home.run(&["worktree", "list", "--porcelain", "-z"])?;
        let (wanted, mut dir) = (format!("branch refs/heads/{branch}"), None);
        for field in git::fields(&listed) {
            if field == wanted.as_bytes() {
                return Ok(dir);
            }
            let path = field.strip_prefix(b"worktree ").map(FilePath::from);
            dir = path.map(|path| path.as_path().to_owned()).or(dir);
        }
        Ok(None)
    }

    fn ensure_clear<'p>(
        &self,
        checkout: &std::path::Path,
        arriving: impl Iterator<Item = &'p FilePath>,
    ) -> Result<()> {
        let it = Status::read(&self.workspace.site.home(checkout))?;
        let dirty = [
            it.staged,
            it.changed,
            it.deleted,
            it.untracked,
            it.conflicted,
        ]
        .concat();
        match FilePath::list(arriving.filter(|path| dirty.contains(path))).as_str() {
            "" => Ok(()),
            paths => Err(RefusalCode::Conflict.because(format!(
                "Nothing was landed: you have uncommitted changes to {paths} in {}. Commit or \
                 stash them, then land.",
                checkout.display()
            ))),
        }
    }

    /// The remote, the branch to push, and the branch that the pull request asks to join.
    fn route(&self) -> Result<(String, String, String)> {
        let refuse = |fault: &str| {
            RefusalCode::Unsupported.because(format!("Cannot open a pull request: {fault}."))
        };
        if self.gh(&["--version"], "").is_err() {
            return Err(refuse("`gh` is not installed"));
        }
        let remotes = self.home.line(&["remote"])?;
        let remote = remotes.lines().min_by_key(|remote| *remote != "origin");
        let remote = remote.ok_or_else(|| refuse("the repository has no remote"))?;
        let base = self.workspace.base_branch(self.task)?.map(|(name, _)| name);
        match (self.git.current_branch()?, base) {
            (Some(branch), Some(base)) if branch != base => Ok((remote.to_owned(), branch, base)),
            _ => Err(refuse("the work is not on a branch of its own")),
        }
    }

    fn open_pull_request(&self, message: &str) -> Result<String> {
        let (remote, branch, base) = self.route()?;
        let is_merging = self.git.commit_named("MERGE_HEAD")?.is_some();
        if self.pending.tree != self.pending.head || is_merging {
            self.commit(message)?;
        }
        let tip = self.git.line(&["rev-parse", "HEAD"])?.into();
        self.workspace.bring_home(from_ref(&tip))?;
        // The branch itself is only in the repository that has the worktree.
        let source = match self.workspace.site.outpost {
            Some(_) => tip.to_string(),
            None => format!("refs/heads/{branch}"),
        };
        let refspec = format!("{source}:refs/heads/{branch}");
        (self.home).run(&["push", "-q", "--set-upstream", "--", &remote, &refspec])?;
        let (title, body) = (message.trim().split_once('\n')).unwrap_or((message.trim(), ""));
        let (head, base) = (format!("--head={branch}"), format!("--base={base}"));
        let title = format!("--title={title}");
        let create = ["pr", "create", &head, &base, &title, "--body-file=-"];
        // For a branch that has one already, the push was all that was needed.
        let open = ["pr", "list", &head, "--json=url", "--jq=.[].url"];
        let url = self.gh(&create, body.trim()).or_else(|refusal| {
            let url = self.gh(&open, "").ok().filter(|url| !url.is_empty());
            url.ok_or(refusal)
        })?;
        Ok(format!("Pushed {branch} for review: {url}"))
    }

    fn gh(&self, args: &[&str], input: &str) -> Result<String> {
        let invocation = Invocation::new("gh", args, self.home.dir());
        let output = HERE.run(&invocation, input.as_bytes());
        let output = output.map_err(super::io_fault("gh".as_ref()))?;
        match output.status.success() {
            true => Ok(git::line(&output.stdout)),
            false => Err(git::failure("gh", &output)),
        }
    }
}

/// `Err` inside has the paths that conflict.
fn merge_trees(
    git: &Git,
    ours: &ObjectId,
    theirs: &ObjectId,
) -> Result<Result<ObjectId, Vec<FilePath>>> {
    let merge = [
        "merge-tree",
        "--write-tree",
        "-z",
        "--name-only",
        "--no-messages",
    ];
    let output = git.attempt(
        &[&merge[..], &[ours.as_str(), theirs.as_str()]].concat(),
        &[],
    )?;
    let mut fields = git::fields(&output.stdout).filter(|field| !field.is_empty());
    match (output.status.code(), fields.next()) {
        (Some(0), Some(tree)) => Ok(Ok(git::line(tree).into())),
        (Some(1), Some(_)) => Ok(Err(fields.map(FilePath::from).collect())),
        _ => Err(git::failure("git merge-tree", &output)),
    }
}

fn commit_tree(
    git: &Git,
    tree: &ObjectId,
    parents: &[&ObjectId],
    message: &str,
    signs: bool,
) -> Result<ObjectId> {
    let mut args = vec!["commit-tree", tree.as_str()];
    args.extend(parents.iter().flat_map(|parent| ["-p", parent.as_str()]));
    args.extend(signs.then_some("--gpg-sign"));
    Ok(git::line(&git.feed(&args, message.as_bytes())?).into())
}

fn conflict(base: &str, paths: &[FilePath], how: Landing) -> Refusal {
    let paths = FilePath::list(paths);
    let verb = if how == Landing::Rebase {
        "rebase"
    } else {
        "merge"
    };
    let prompt = format!(
        "Your work conflicts with the branch {base} in {paths}. Commit what you have here, run \
         `git {verb} {}`, resolve every conflict so that the intent of both sides is kept, and \
         finish the {verb}. Change no other branch or checkout.",
        shlex::try_quote(base).unwrap_or_default()
    );
    let message = format!("Nothing was landed: the work conflicts with {base} in {paths}.");
    Refusal {
        prompt: Some(prompt),
        ..RefusalCode::Conflict.because(message)
    }
}

fn landed_on(base: &str, commit: &ObjectId) -> String {
    format!("Landed on {base} as {:.7}.", commit.as_str())
}

/// The agent's title for the work, or else the prompt that began it.
fn proposed_message(task: &Task) -> String {
    let first = task.work.unlanded().first().map_or(0, |span| span.turn);
    let mut turns = task.work.turns.iter();
    let turn = turns.find(|turn| turn.number >= first && !turn.prompt.is_empty());
    let title = task.title.as_deref().filter(|_| task.work.landed == 0);
    let subject = title.or(turn.map(|turn| turn.prompt.as_str()));
    let subject = text::headline(subject.unwrap_or(task.name()));
    let subject = subject.trim_end_matches([' ', '…', '.']);
    let end = subject.char_indices().nth(SUBJECT_CHARS);
    let start = end.map(|(end, _)| &subject[..end]);
    let whole_words = start.map(|it| it.rsplit_once(' ').map_or(it, |(words, _)| words));
    whole_words.unwrap_or(subject).to_owned()
}
