//! A project's repository on another machine. Commits go to and fro as packs, over the way that
//! processes take, so that machine needs no route or key of its own back to us.

use std::io;
use std::path::{Path, PathBuf};

use super::git::{self, Git};
use super::site::HERE;
use super::{NewWorktree, Result, Site, Workspace, io_fault};
use crate::model::{ObjectId, RefusalCode, RemoteDirs, Worktree};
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

#[derive(Clone, Debug)]
pub struct Remote {
    /// The project's own checkout, on this machine.
    checkout: PathBuf,
    /// What stands for it there, with no files checked out.
    repository: PathBuf,
}

impl Remote {
    pub fn new(checkout: &Path, dirs: &RemoteDirs) -> Self {
        Self {
            checkout: checkout.to_owned(),
            repository: dirs.project.join("repository"),
        }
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
        Git::new(self, self.remote.as_ref().map_or(root, |it| &it.repository))
    }

    /// For the user's own repository. On this machine, any directory of it will do.
    pub(super) fn home(&self, dir: &Path) -> Git<'_> {
        match &self.remote {
            Some(_) => Git::new(&HERE, dir),
            None => Git::new(self, dir),
        }
    }

    /// The git of this machine and the git of the other, if they are two.
    fn ends(&self) -> Option<(Git<'_>, Git<'_>)> {
        let Remote { checkout, .. } = self.remote.as_ref()?;
        Some((self.home(checkout), self.repository(checkout)))
    }
}

/// A workspace on this machine has nothing to send or to bring home.
impl Workspace {
    /// Where the user's branches are, and their identity, keys and remotes.
    pub(super) fn home_git(&self) -> Git<'_> {
        let remote = self.site.remote.as_ref();
        self.site.home(remote.map_or(&self.dir, |it| &it.checkout))
    }

    /// Gives the other machine what it needs of the user's repository to work from `base`.
    /// The first time that is the whole history.
    pub fn send_base(&self, base: &str) -> Result<()> {
        let (Some((home, there)), Some(remote)) = (self.site.ends(), &self.site.remote) else {
            return Ok(());
        };
        // A fork's commit may be known only there.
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
        let boundary = home.line(&["rev-parse", "--git-path", "shallow"])?;
        if let Ok(boundary) = HERE.read(&remote.checkout.join(boundary), u64::MAX) {
            let (append, file) = (r#"cat >>"$1""#, remote.repository.join("shallow"));
            (self.site.place.script(append, &[&file], &boundary)).map_err(io_fault(&file))?;
        }
        there.feed(&["index-pack", "--stdin"], &pack(&commit, &home, &there)?)?;
        there.run(&["update-ref", &name, commit.as_str()]).map(drop)
    }

    /// Brings a commit that was made there. It is checked as a fetch from a stranger would be.
    pub(super) fn bring_home(&self, commit: &ObjectId) -> Result<()> {
        let Some((home, there)) = self.site.ends() else {
            return Ok(());
        };
        let pack = pack(commit, &there, &home)?;
        (home.feed(&["unpack-objects", "-q", "--strict"], &pack)).map(drop)
    }

    /// The commit to start from, and its branch, as the user's own repository has them.
    pub(super) fn starting_point(
        &self,
        new: &NewWorktree,
    ) -> Result<Option<(ObjectId, Option<String>)>> {
        self.send_base(new.base)?;
        let home = self.home_git();
        if let Some((_, there)) = self.site.ends() {
            for key in ["user.name", "user.email"] {
                if let Some(value) = home.query(&["config", key])? {
                    there.run(&["config", "--", key, &value])?;
                }
            }
        }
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

/// The commit and its past, less what the refs of `to` already have.
fn pack(commit: &ObjectId, from: &Git, to: &Git) -> Result<Vec<u8>> {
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
    let wanted = shared.fold(format!("{commit}\n"), |all, id| all + "^" + id + "\n");
    from.feed(
        &["pack-objects", "-q", "--revs", "--stdout"],
        wanted.as_bytes(),
    )
}
