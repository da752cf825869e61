//! A repository that stands for the user's own, where a runner's tasks commit: one for a project on
//! another machine, and one for each worktree of a container. Commits go to and fro as packs, over
//! the way that processes take, so a runner needs no route or key of its own back to us.

use std::io;
use std::path::{Path, PathBuf};
use std::slice::from_ref;

use super::git::{self, Git};
use super::site::HERE;
use super::{NewWorktree, Result, Site, Workspace, io_fault};
use crate::model::{Identity, ObjectId, RefusalCode, RemoteDirs, Worktree};
use crate::runner::Place;

/// Takes the project's directory, the hash of its objects, and a program that must be there.
const FOUND: &str = r#"
for program in git "$3"; do
  command -v -- "$program" >/dev/null || { echo "it has no program \`$program\`" >&2; exit 1; }
done
umask 077 && cd && pwd -P && mkdir -p -- "$1" && cd -- "$1" && pwd -P || exit
[ -d repository ] || git init -q --bare --template= --object-format="$2" repository
"#;

/// Takes a worktree, and the objects of its snapshots. Prints its index, if it is still a worktree.
const BORROW: &str = r#"
[ -e "$1/.git" ] || exit 0
umask 077 && cd -- "$1" || exit
[ -s "$2/info/alternates" ] || {
  mkdir -p -- "$2/info" "$2/pack" && git rev-parse --git-path objects >"$2/info/alternates" || exit
}
git rev-parse --git-path index
"#;

/// In the settings of a container's outpost, where we last put the user's copy of its branch.
const MIRRORED: &str = "agent-tui.mirrored";

#[derive(Clone, Debug)]
pub struct Outpost {
    /// The project's own checkout, on this machine.
    checkout: PathBuf,
    /// It has no files checked out.
    pub(super) repository: PathBuf,
}

impl Outpost {
    pub fn new(checkout: &Path, repository: PathBuf) -> Self {
        let checkout = checkout.to_owned();
        Self {
            checkout,
            repository,
        }
    }

    pub fn of(task: &Identity) -> Option<Self> {
        let repository = match task.remote().and_then(|it| it.remote.as_ref()) {
            Some(dirs) => dirs.project.join("repository"),
            None => task.worktree.as_ref()?.repository.clone()?,
        };
        Some(Self::new(task.root(), repository))
    }

    /// On this machine. It borrows the user's objects, and git here reads their settings for it.
    fn make(&self) -> Result<()> {
        let (home, at) = (Git::new(&HERE, &self.checkout), &self.repository);
        let parent = at.parent().unwrap_or(at);
        HERE.create_dir(parent).map_err(io_fault(parent))?;
        let clone = [
            "clone",
            "-q",
            "--bare",
            "--shared",
            "--single-branch",
            "--template=",
            "--origin=home",
            "--",
            ".",
        ];
        home.run(&[&clone[..], &[&at.to_string_lossy()]].concat())?;
        let (there, settings) = (Git::new(&HERE, at), home.path("config")?);
        there.run(&["config", "--remove-section", "remote.home"])?;
        for (key, path) in [
            ("lfs.storage", &settings.with_file_name("lfs")),
            ("include.path", &settings),
        ] {
            there.run(&["config", key, &path.to_string_lossy()])?;
        }
        HERE.create_dir(&at.join("info")).map_err(io_fault(at))?;
        for name in ["info/exclude", "info/attributes"] {
            let file = home.path(name)?;
            if file.exists() {
                HERE.copy(&file, &at.join(name)).map_err(io_fault(&file))?;
            }
        }
        Ok(())
    }

    /// Makes sure that the place has git, `program`, and a repository for the project in `dir`,
    /// which may be relative to its home directory.
    pub fn found(
        place: &Place,
        checkout: &Path,
        dir: &Path,
        program: &Path,
    ) -> io::Result<RemoteDirs> {
        let hash = Git::new(&HERE, checkout).line(&["rev-parse", "--show-object-format"]);
        let hash = hash.map_err(io::Error::other)?;
        let dir = Path::new(".").join(dir.strip_prefix("~").unwrap_or(dir));
        let printed = git::line(&place.script(FOUND, &[&dir, hash.as_ref(), program], &[])?);
        let (home, project) = printed.split_once('\n').unwrap_or_default();
        Ok(RemoteDirs {
            home: home.into(),
            project: project.into(),
        })
    }
}

impl Site {
    /// For the repository that has the worktrees of the project at `root`.
    pub(super) fn repository(&self, root: &Path) -> Git<'_> {
        Git::new(
            self,
            self.outpost.as_ref().map_or(root, |it| &it.repository),
        )
    }

    /// For the user's own repository. On this machine, any directory of it will do.
    pub(super) fn home(&self, dir: &Path) -> Git<'_> {
        match &self.outpost {
            Some(_) => Git::new(&HERE, dir),
            None => Git::new(self, dir),
        }
    }

    /// The git of the user's repository and that of the outpost, if there is one.
    fn ends(&self) -> Option<(Git<'_>, Git<'_>)> {
        let Outpost { checkout, .. } = self.outpost.as_ref()?;
        Some((self.home(checkout), self.repository(checkout)))
    }
}

/// A workspace with no outpost has nothing to send or to bring home.
impl Workspace {
    /// Where the user's branches are, and their identity, keys and remotes.
    pub(super) fn home_git(&self) -> Git<'_> {
        let outpost = self.site.outpost.as_ref();
        self.site.home(outpost.map_or(&self.dir, |it| &it.checkout))
    }

    /// Gives the outpost what it needs of the user's repository to work from `base`.
    /// The first time that is the whole history.
    pub fn send_base(&self, base: &str) -> Result<()> {
        let Some((home, there)) = self.site.ends() else {
            return Ok(());
        };
        // Another task's branch is known only there.
        let Some(commit) = home.commit_named(base)? else {
            return Ok(());
        };
        let name = match home.branch_named(base)? {
            Some(branch) => format!("refs/heads/{branch}"),
            None => format!("refs/tags/base-{commit}"),
        };
        if there.commit_named(&name)?.as_ref() == Some(&commit) {
            return Ok(());
        }
        if let Ok(boundary) = HERE.read(&home.path("shallow")?, u64::MAX) {
            let (append, file) = (r#"cat >>"$1""#, there.dir().join("shallow"));
            (self.site.machine().script(append, &[&file], &boundary)).map_err(io_fault(&file))?;
        }
        there.feed(
            &["index-pack", "--stdin"],
            &pack(from_ref(&commit), &home, &there)?,
        )?;
        there
            .run(&["update-ref", "--no-deref", &name, commit.as_str()])
            .map(drop)
    }

    /// Brings commits that were made there. They are checked as a fetch from a stranger would be.
    pub fn bring_home(&self, commits: &[ObjectId]) -> Result<()> {
        let Some((home, there)) = self.site.ends() else {
            return Ok(());
        };
        let pack = pack(commits, &there, &home)?;
        (home.feed(&["unpack-objects", "-q", "--strict"], &pack)).map(drop)
    }

    /// The name that the user commits under.
    pub(super) fn send_identity(&self) -> Result<()> {
        let Some((home, there)) = self.site.ends() else {
            return Ok(());
        };
        for key in ["user.name", "user.email"] {
            if let Some(value) = home.query(&["config", key])? {
                there.run(&["config", "--", key, &value])?;
            }
        }
        Ok(())
    }

    /// One that is this worktree's alone, and goes with it.
    pub(super) fn own_outpost(&self) -> Option<&Outpost> {
        self.site.outpost.as_ref().filter(|_| !self.site.is_remote)
    }

    /// Shows a container the base branch as it is now, and the user the task's branch. That also
    /// keeps `git gc` from taking the objects which the outpost borrows.
    pub fn exchange_branches(&self, worktree: &Worktree) -> Result<()> {
        let (Some((home, there)), Some(_)) = (self.site.ends(), self.own_outpost()) else {
            return Ok(());
        };
        self.remove_planted_links()?;
        if let Some(base) = &worktree.base_branch {
            self.send_base(&format!("refs/heads/{base}"))?;
        }
        let (branch, tip) = (&worktree.branch, there.tip_of(&worktree.branch)?);
        let mirror = home.tip_of(branch)?;
        if let Some(tip) = tip.filter(|tip| Some(tip) != mirror.as_ref())
            && (mirror.is_none() || self.has_untouched_mirror(worktree)?)
        {
            self.bring_home(from_ref(&tip))?;
            // Git refuses while the user has it checked out.
            let force = ["branch", "-f", "--no-track", "--", branch, tip.as_str()];
            if home.attempt(&force, &[])?.status.success() {
                there.run(&["config", MIRRORED, tip.as_str()])?;
            }
        }
        Ok(())
    }

    /// Whether the user's repository has the task's branch just as we left it there.
    pub(super) fn has_untouched_mirror(&self, worktree: &Worktree) -> Result<bool> {
        let (Some((home, there)), Some(_)) = (self.site.ends(), self.own_outpost()) else {
            return Ok(false);
        };
        let left = there.query(&["config", MIRRORED])?.map(ObjectId::from);
        Ok(left.is_some() && left == home.tip_of(&worktree.branch)?)
    }

    /// The commit to start from, and its branch, as the user's own repository has them.
    pub(super) fn starting_point(
        &self,
        new: &NewWorktree,
    ) -> Result<Option<(ObjectId, Option<String>)>> {
        if let Some(outpost) = self.own_outpost() {
            outpost.make()?;
        }
        self.send_base(new.base)?;
        self.send_identity()?;
        let home = self.home_git();
        Ok(match home.commit_named(new.base)? {
            Some(commit) => Some((commit, home.branch_named(new.base)?)),
            None => (self.site.repository(&self.dir).commit_named(new.base)?).map(|it| (it, None)),
        })
    }

    /// What takes four looks at a local disk, in one round trip: every page of a diff begins with it.
    pub(super) fn borrow_objects_there(&self, objects: &Path) -> Result<Option<PathBuf>> {
        let index = self.site.place.script(BORROW, &[&self.dir, objects], &[]);
        let index = index.map_err(|error| {
            RefusalCode::Unsupported
                .because(format!("Cannot read {}: {error}.", self.dir.display()))
        })?;
        Ok((!index.is_empty()).then(|| self.dir.join(git::line(&index))))
    }

    pub(super) fn root_git(&self, worktree: &Worktree) -> Git<'_> {
        self.site.repository(&worktree.root)
    }
}

/// The commits and their past, less what the refs of `to` already have.
fn pack(commits: &[ObjectId], from: &Git, to: &Git) -> Result<Vec<u8>> {
    let tips = [
        "for-each-ref",
        "--format=%(objectname)",
        "refs/heads",
        "refs/tags",
    ];
    let known = from.feed(
        &["cat-file", "--batch-check=%(objectname)"],
        &to.run(&tips)?,
    )?;
    let known = git::line(&known);
    let shared = known.lines().filter(|line| !line.ends_with(" missing"));
    let wanted = commits.iter().map(|commit| format!("{commit}\n")).collect();
    let wanted: String = shared.fold(wanted, |all, id| all + "^" + id + "\n");
    from.feed(
        &["pack-objects", "-q", "--revs", "--stdout"],
        wanted.as_bytes(),
    )
}
