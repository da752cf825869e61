//! A task's own store of git objects, and the snapshots of its workspace that go there.
//!
//! It lies outside the repository and has no refs, so nothing that the user does with git shows it,
//! pushes it or collects it. It borrows the repository's objects to be quick, and
//! [`Workspace::keep`] copies those that must outlast them. The user's index is only ever copied.

use std::path::{Path, PathBuf};

use uuid::Uuid;

use super::disk::Node;
use super::git::{self, Git};
use super::{Result, Workspace, io_fault};
use crate::model::{FilePath, ObjectId, RefusalCode, Tree, Version};

/// An untracked file that is larger is known by name alone.
const UNTRACKED_BYTES: u64 = 10 * 1024 * 1024;
/// Outside git nothing says which files matter, so only a modest directory is followed.
const UNVERSIONED_FILES: usize = 5000;

/// Nothing of the repository's runs for a snapshot but its filters, and nothing is written to it.
const QUIET: [&str; 11] = [
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    "core.splitIndex=false",
    "core.safecrlf=false",
    "core.ignoreStat=false",
    "core.quotePath=false",
    "index.skipHash=true",
    "submodule.recurse=false",
    "diff.suppressBlankEmpty=false",
    "diff.renameLimit=1000",
    "core.abbrev=12",
];

pub struct Shadow<'a> {
    pub(super) workspace: &'a Workspace,
    pub(super) git: Git<'a>,
    /// `None` outside a repository.
    users_index: Option<PathBuf>,
}

/// The files as they are now, and what git says of them.
#[derive(Debug)]
pub struct Capture {
    pub tree: Tree,
    pub untracked: Vec<FilePath>,
    pub conflicted: Vec<FilePath>,
}

/// An index of our own, for as long as it takes to build a tree.
pub(super) struct Index<'a> {
    pub git: Git<'a>,
    pub path: PathBuf,
    workspace: &'a Workspace,
}

impl Drop for Index<'_> {
    fn drop(&mut self) {
        // What stays behind goes with the task.
        self.workspace.site.remove(&self.path).ok();
    }
}

impl Index<'_> {
    /// `None` removes the path.
    pub fn set(&self, entries: &[(FilePath, Option<Version>)], like: &ObjectId) -> Result<()> {
        let input = index_info(entries, like);
        let args = ["update-index", "--replace", "-z", "--index-info"];
        self.git.feed(&args, &input).map(drop)
    }

    pub fn tree(&self) -> Result<ObjectId> {
        Ok(self.git.line(&["write-tree", "--missing-ok"])?.into())
    }

    fn update<'a>(&self, how: &str, paths: impl IntoIterator<Item = &'a FilePath>) -> Result<()> {
        let input = git::path_input(paths);
        if !input.is_empty() {
            let args = ["update-index", "--add", "--replace", how, "-z", "--stdin"];
            self.git.feed(&args, &input)?;
        }
        Ok(())
    }
}

/// The input of `update-index --index-info`. `like` is any id of the repository, for its length.
pub(super) fn index_info(entries: &[(FilePath, Option<Version>)], like: &ObjectId) -> Vec<u8> {
    let nothing = "0".repeat(like.as_str().len());
    let mut input = Vec::new();
    for (path, version) in entries {
        let (mode, id) = version
            .as_ref()
            .map_or((0, nothing.as_str()), |it| (it.mode, it.id.as_str()));
        input.extend(format!("{mode:o} {id}\t").bytes());
        input.extend(git::path_input([path]));
    }
    input
}

impl Workspace {
    pub fn shadow(&self) -> Result<Shadow<'_>> {
        let git = self.git().config(&QUIET).env("GIT_NO_LAZY_FETCH", "1");
        let objects = self.store.join("objects");
        let users_index = match self.site.is_remote {
            true => self.borrow_objects_there(&objects)?,
            false => self.borrow_objects(&git, &objects)?,
        };
        if users_index.is_none() {
            return self.unversioned(git);
        }
        Ok(Shadow {
            workspace: self,
            git: git.env("GIT_OBJECT_DIRECTORY", objects),
            users_index,
        })
    }

    /// Has `objects` lead on to the repository's. Returns its index, or `None` if there is no repository.
    fn borrow_objects(&self, git: &Git, objects: &Path) -> Result<Option<PathBuf>> {
        let site = &self.site;
        if !self.is_repository() {
            return Ok(None);
        }
        // A turn needs these several times, and only a linked checkout has them elsewhere.
        let paths = match site.node(&self.dir.join(".git/objects")) {
            Some(Node::Directory) => ".git/objects\n.git/index".to_owned(),
            _ => git.line(&["rev-parse", "--git-path", "objects", "--git-path", "index"])?,
        };
        let (borrowed, index) = paths.split_once('\n').unwrap_or_default();
        let borrowed = format!("{}\n", self.dir.join(borrowed).display());
        let alternates = objects.join("info/alternates");
        if site.read(&alternates, u64::MAX).ok().as_deref() != Some(borrowed.as_bytes()) {
            (site.create_dir(&objects.join("info")))
                .and_then(|()| site.create_dir(&objects.join("pack")))
                .and_then(|()| site.write(&alternates, borrowed.as_bytes()))
                .map_err(io_fault(objects))?;
        }
        Ok(Some(self.dir.join(index)))
    }

    /// Copies what `wanted` needs from the repository, apart from what `kept` already has here.
    pub fn keep(&self, wanted: &[ObjectId], kept: Option<&ObjectId>) -> Result<()> {
        // The task may have been deleted meanwhile, and its store must not come back.
        match self.is_repository() && self.site.node(&self.store).is_some() {
            true => self.shadow()?.pack(&Vec::from_iter(wanted), kept, self),
            false => Ok(()),
        }
    }

    /// Gives another task its own copy of these snapshots.
    pub fn lend(&self, trees: &[&ObjectId], to: &Self) -> Result<()> {
        to.shadow()?;
        // Our directory may be gone, and theirs is of the same project.
        let lender = Self {
            dir: if self.exists() { &self.dir } else { &to.dir }.clone(),
            ..self.clone()
        };
        lender.shadow()?.pack(trees, None, to)
    }

    /// With no repository to borrow from, the store is a whole one.
    fn unversioned<'a>(&'a self, git: Git<'a>) -> Result<Shadow<'a>> {
        let git = git.env("GIT_DIR", &self.store);
        let excludes = self.store.join("info/exclude");
        if self.site.node(&excludes).is_none() {
            // Hidden directories are where tools keep their caches and their credentials.
            let skipped = format!(".*/\n{}/\n", super::files::DEPENDENCIES.join("/\n"));
            (self.site.create_dir(&self.store.join("info"))).map_err(io_fault(&self.store))?;
            git.run(&["init", "-q", "--bare", "--template="])?;
            (self.site.write(&excludes, skipped.as_bytes())).map_err(io_fault(&excludes))?;
        }
        Ok(Shadow {
            workspace: self,
            git: git.env("GIT_WORK_TREE", &self.dir),
            users_index: None,
        })
    }
}

impl<'a> Shadow<'a> {
    pub fn capture(&self) -> Result<Capture> {
        Ok(self.capture_in_index()?.0)
    }

    /// The index knows each file's time and size, so git can tell if one changes after this.
    pub(super) fn capture_in_index(&self) -> Result<(Capture, Index<'a>)> {
        let Workspace { site, dir, .. } = self.workspace;
        if self.users_index.is_none() && site.walk(dir, UNVERSIONED_FILES).is_cut {
            return Err(RefusalCode::Unsupported.because(format!(
                "{} is no git repository and has over {UNVERSIONED_FILES} files, so its changes \
                 are not followed. Run `git init` there.",
                dir.display()
            )));
        }
        let index = self.copy_of_users_index()?;
        let status = Status::read(&index.git)?;
        let nodes = self.nodes(status.untracked.iter());
        let (mut present, mut left_out) = (status.changed, Vec::new());
        index.update("--force-remove", &status.deleted)?;
        for (path, node) in status.untracked.iter().zip(nodes) {
            match node {
                Some(Node::File { bytes, .. }) if bytes <= UNTRACKED_BYTES => {
                    present.push(path.clone());
                }
                Some(Node::Link) => present.push(path.clone()),
                // A nested clone, which git cannot record until it has a commit.
                Some(Node::Directory) if index.update("--remove", [path]).is_ok() => {}
                Some(_) => left_out.push(path.clone()),
                None => {}
            }
        }
        index.update("--remove", present.iter().chain(&status.conflicted))?;
        let tree = Tree {
            id: index.tree()?,
            head: status.head,
            left_out,
        };
        let capture = Capture {
            tree,
            untracked: status.untracked,
            conflicted: status.conflicted,
        };
        Ok((capture, index))
    }

    /// What `wanted` needs and `without` does not have, as a pack in the store of `to`.
    fn pack(&self, wanted: &[&ObjectId], without: Option<&ObjectId>, to: &Workspace) -> Result<()> {
        let wanted = wanted.iter().map(|id| format!("{id}\n"));
        let input: String = wanted.chain(without.map(|id| format!("^{id}\n"))).collect();
        let packs = to.store.join("objects/pack/pack").display().to_string();
        let args = [
            "pack-objects",
            "-q",
            "--revs",
            "--non-empty",
            "--window=0",
            "--missing=allow-any",
            &packs,
        ];
        self.git.feed(&args, input.as_bytes()).map(drop)
    }

    /// `tree` with these paths changed.
    pub fn amend(
        &self,
        tree: &ObjectId,
        entries: &[(FilePath, Option<Version>)],
    ) -> Result<ObjectId> {
        if entries.is_empty() {
            return Ok(tree.clone());
        }
        let index = self.index_of(tree)?;
        index.set(entries, tree)?;
        index.tree()
    }

    /// With no commit, the empty tree.
    pub fn tree_of(&self, commit: Option<&ObjectId>) -> Result<ObjectId> {
        let tree = match commit {
            Some(commit) => self.git.line(&["rev-parse", &format!("{commit}^{{tree}}")]),
            None => self.git.line(&["mktree"]),
        };
        Ok(tree?.into())
    }

    pub(super) fn index_of(&self, tree: &ObjectId) -> Result<Index<'a>> {
        let index = self.empty_index();
        index.git.run(&["read-tree", tree.as_str()])?;
        Ok(index)
    }

    pub(super) fn copy_of_users_index(&self) -> Result<Index<'a>> {
        let (site, index) = (&self.workspace.site, self.empty_index());
        if let Some(users) = &self.users_index
            && let Err(error) = site.copy(users, &index.path)
            && site.node(users).is_some()
        {
            return Err(io_fault(&self.workspace.store)(error));
        }
        Ok(index)
    }

    fn empty_index(&self) -> Index<'a> {
        let name = format!("index-{}", Uuid::new_v4());
        let path = self.workspace.store.join(name);
        Index {
            git: self.git.clone().env("GIT_INDEX_FILE", &path),
            path,
            workspace: self.workspace,
        }
    }
}

/// How the files differ from an index.
#[derive(Default)]
pub(super) struct Status {
    pub head: Option<ObjectId>,
    pub staged: Vec<FilePath>,
    pub changed: Vec<FilePath>,
    pub deleted: Vec<FilePath>,
    pub untracked: Vec<FilePath>,
    pub conflicted: Vec<FilePath>,
}

impl Status {
    pub fn read(git: &Git) -> Result<Self> {
        let output = git.run(&[
            "status",
            "--porcelain=v2",
            "-z",
            "--branch",
            "--no-ahead-behind",
            "--no-renames",
            "--untracked-files=all",
            "--ignore-submodules=dirty",
        ])?;
        let mut status = Self::default();
        for entry in git::fields(&output) {
            let after = |words: usize| {
                let rest = entry.splitn(words + 1, |&byte| byte == b' ').last();
                let rest = rest.unwrap_or_default();
                FilePath::from(rest.strip_suffix(b"/").unwrap_or(rest))
            };
            match entry {
                [b'?', ..] => status.untracked.push(after(1)),
                [b'u', ..] => status.conflicted.push(after(10)),
                [b'1', _, _, b'.', ..] => status.staged.push(after(8)),
                [b'1', _, _, b'D', ..] => status.deleted.push(after(8)),
                [b'1', ..] => status.changed.push(after(8)),
                _ => {
                    if let Some(id) = entry.strip_prefix(b"# branch.oid ") {
                        status.head = (id != b"(initial)").then(|| git::line(id).into());
                    }
                }
            }
        }
        status.untracked.sort();
        Ok(status)
    }
}
