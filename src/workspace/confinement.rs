//! What a container is given of a workspace: its files, and of its git data nothing that git on
//! this machine would take orders from.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use super::git::Git;
use super::site::HERE;
use crate::config::Mount;

/// What a commit writes, beside the worktree's own directory.
const HISTORY: [&str; 4] = ["objects", "refs", "logs", "reftable"];
/// In that directory, what says where settings and hooks are to be found.
const POINTERS: [&str; 3] = ["commondir", "gitdir", "config.worktree"];

/// Each at its own path, so that no path in an event or a request needs translating.
///
/// A checkout's `.git` holds its settings and must also take its lock files, so it can only be
/// read-only as a whole. A linked worktree keeps the two apart, and so can commit.
pub fn mounts(dir: &Path) -> io::Result<Vec<Mount>> {
    let ask = [
        "rev-parse",
        "--path-format=absolute",
        "--git-dir",
        "--git-common-dir",
    ];
    let dirs = Git::new(&HERE, dir).line(&ask).map_err(io::Error::other)?;
    let (own, common) = dirs.split_once('\n').unwrap_or_default();
    let (own, common) = (PathBuf::from(own), PathBuf::from(common));

    let mut writable = vec![dir.to_owned()];
    let mut read_only = vec![dir.join(".git"), common.clone()];
    if own != common {
        for pointer in POINTERS.map(|name| own.join(name)) {
            // Only a file that is there can be covered.
            File::options().append(true).create(true).open(&pointer)?;
            read_only.push(pointer);
        }
        writable.extend(
            HISTORY
                .map(|name| common.join(name))
                .into_iter()
                .filter(|it| it.exists()),
        );
        read_only.extend(Some(common.join("objects/info")).filter(|it| it.exists()));
        writable.push(own);
    }
    read_only.dedup();
    let writable = writable.into_iter().map(|it| Mount::in_place(it, false));
    let read_only = read_only.into_iter().map(|it| Mount::in_place(it, true));
    Ok(writable.chain(read_only).collect())
}
