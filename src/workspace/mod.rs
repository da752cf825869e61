//! The directories that agents work in, and what git can say of them. Calls here block.

mod confinement;
mod diff;
mod disk;
mod files;
mod git;
mod hooks;
mod land;
mod lines;
mod merge;
mod outpost;
mod own;
mod restore;
mod scopes;
mod script;
mod shadow;
mod site;
mod throwaway;
mod watch;
mod worktree;

use std::fs;
use std::path::{Path, PathBuf};

pub use confinement::{introduce_user, mounts};
pub use outpost::Outpost;
pub use script::{Progress, Script};
pub use shadow::Shadow;
pub use site::Site;
pub use throwaway::make_throwaway_repository;
pub use worktree::NewWorktree;

use crate::model::{Refusal, RefusalCode};
use git::Git;

type Result<T, E = Refusal> = std::result::Result<T, E>;

/// Where one task works.
#[derive(Clone, Debug)]
pub struct Workspace {
    pub site: Site,
    pub dir: PathBuf,
    /// The directory of its [`Shadow`], on the same machine.
    pub store: PathBuf,
}

impl Workspace {
    /// One that is out of reach may well exist.
    pub fn exists(&self) -> bool {
        let gone = [
            std::io::ErrorKind::NotFound,
            std::io::ErrorKind::NotADirectory,
        ];
        !self
            .site
            .resolve(&self.dir)
            .is_err_and(|error| gone.contains(&error.kind()))
    }

    fn git(&self) -> Git<'_> {
        Git::new(&self.site, &self.dir)
    }

    /// Asked before any git runs, or git would settle for a repository further up.
    fn is_repository(&self) -> bool {
        self.site.node(&self.dir.join(".git")).is_some()
    }
}

fn io_fault(path: &Path) -> impl Fn(std::io::Error) -> Refusal {
    move |error| RefusalCode::Workspace.because(format!("{}: {error}.", path.display()))
}

/// The project that `dir` belongs to: the root of its repository, or else `dir` itself.
pub fn project_root(dir: &Path) -> Result<PathBuf, Refusal> {
    usable(dir, |resolved| {
        resolved
            .ancestors()
            .find(|dir| is_repository(dir))
            .unwrap_or(resolved)
    })
}

/// `dir` itself, with no link in it.
pub fn working_dir(dir: &Path) -> Result<PathBuf, Refusal> {
    usable(dir, |resolved| resolved)
}

fn usable(dir: &Path, choose: fn(&Path) -> &Path) -> Result<PathBuf, Refusal> {
    let refuse = |fault: &str| {
        let message = format!("Cannot work in {}: {fault}.", dir.display());
        RefusalCode::InvalidInput.because(message)
    };
    if let Some((distribution, _)) = crate::config::in_wsl(dir) {
        return Err(refuse(&format!(
            "it is in the WSL distribution {distribution}. Run agent-tui there, or use a `wsl.exe` runner"
        )));
    }
    let resolved = dir
        .canonicalize()
        .map_err(|error| refuse(&error.to_string()))?;
    if !resolved.is_dir() {
        return Err(refuse("it is not a directory"));
    }
    let chosen = choose(&resolved);
    match chosen.to_str() {
        Some(_) => Ok(chosen.to_owned()),
        None => Err(refuse("agents need a path that is valid UTF-8")),
    }
}

/// `.git` is a directory in a checkout, and a file in a worktree or submodule.
pub fn is_repository(dir: &Path) -> bool {
    let git = dir.join(".git");
    git.is_file() || git.join("HEAD").is_file()
}

/// Whether any branch exists yet. Like [`branch`], it starts no process.
pub fn has_commit(root: &Path) -> bool {
    let git = root.join(".git");
    let has_entries =
        |dir| fs::read_dir(git.join(dir)).is_ok_and(|mut entries| entries.next().is_some());
    git.is_file()
        || git.join("packed-refs").is_file()
        || has_entries("refs/heads")
        || has_entries("reftable")
}

/// The branch that is checked out at `root`, or the start of the commit when there is none.
///
/// Read from the file, as the list of projects must not wait for a git process each.
pub fn branch(root: &Path) -> Option<String> {
    let git = root.join(".git");
    let pointer = fs::read_to_string(&git).unwrap_or_default();
    let git = pointer
        .strip_prefix("gitdir:")
        .map_or(git, |elsewhere| root.join(elsewhere.trim()));
    let head = fs::read_to_string(git.join("HEAD")).ok()?;
    match head.trim().strip_prefix("ref: refs/heads/") {
        // A repository that keeps its references in a table leaves this here.
        Some(".invalid") => None,
        Some(branch) => Some(branch.to_owned()),
        None => head.get(..7).map(str::to_owned),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_project_is_the_repository_that_a_link_leads_into() {
        let top = tempfile::tempdir().unwrap();
        let repository = top.path().canonicalize().unwrap().join("repository");
        fs::create_dir_all(repository.join("src")).unwrap();
        fs::write(repository.join(".git"), "gitdir: elsewhere").unwrap();
        std::os::unix::fs::symlink(repository.join("src"), top.path().join("link")).unwrap();

        assert_eq!(project_root(&top.path().join("link")).unwrap(), repository);
        assert!(project_root(&repository.join(".git")).is_err());
        assert!(project_root(&repository.join("missing")).is_err());
    }

    #[test]
    fn the_branch_of_a_worktree_is_its_own() {
        let top = tempfile::tempdir().unwrap();
        assert_eq!(branch(top.path()), None);
        fs::create_dir(top.path().join("data")).unwrap();
        fs::write(top.path().join(".git"), "gitdir: data\n").unwrap();
        for (head, shown) in [
            ("ref: refs/heads/fix/a\n", "fix/a"),
            ("0123456789abcdef\n", "0123456"),
        ] {
            fs::write(top.path().join("data/HEAD"), head).unwrap();
            assert_eq!(branch(top.path()).as_deref(), Some(shown));
        }
    }
}
