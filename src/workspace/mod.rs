//! The directories that agents work in.

use std::path::{Path, PathBuf};

use crate::model::{Refusal, RefusalCode};

/// The project that `dir` belongs to: the root of its repository, or else `dir` itself.
pub fn project_root(dir: &Path) -> Result<PathBuf, Refusal> {
    let refuse = |fault: &str| {
        let message = format!("Cannot work in {}: {fault}.", dir.display());
        RefusalCode::InvalidInput.because(message)
    };
    let resolved = dir
        .canonicalize()
        .map_err(|error| refuse(&error.to_string()))?;
    if !resolved.is_dir() {
        return Err(refuse("it is not a directory"));
    }
    let root = resolved.ancestors().find(|dir| is_repository(dir));
    let root = root.unwrap_or(&resolved);
    match root.to_str() {
        Some(_) => Ok(root.to_owned()),
        None => Err(refuse("agents need a path that is valid UTF-8")),
    }
}

/// `.git` is a directory in a checkout, and a file in a worktree or submodule.
pub fn is_repository(dir: &Path) -> bool {
    let git = dir.join(".git");
    git.is_file() || git.join("HEAD").is_file()
}

#[cfg(test)]
mod tests {
    use std::fs;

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
}
