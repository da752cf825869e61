//! What a container is given of a workspace: its files, and of its git data nothing that git on
//! this machine would take orders from.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::git::Git;
use super::site::HERE;
use super::{Result, Workspace, io_fault};
use crate::config::Mount;

/// What a commit writes, beside the worktree's own directory and the reflogs.
const HISTORY: [&str; 3] = ["objects", "refs", "reftable"];
/// In that directory, what says where settings and hooks are to be found.
const POINTERS: [&str; 3] = ["commondir", "gitdir", "config.worktree"];

/// Each at its own path, so that no path in an event or a request needs translating.
///
/// The user's repository is read-only as a whole. Only a worktree of an `outpost`, which keeps its
/// settings apart from its lock files, can commit. It keeps its reflogs in `reflogs`, because git
/// appends to those through any link.
pub fn mounts(dir: &Path, outpost: Option<&Path>, reflogs: &Path) -> io::Result<Vec<Mount>> {
    let (own, common) = git_dirs(dir).map_err(io::Error::other)?;
    let mut mounts = vec![Mount::in_place(dir.to_owned(), false)];
    let mut read_only = vec![dir.join(".git"), common.clone()];
    read_only.dedup();
    if outpost.map(fs::canonicalize).transpose()?.as_ref() == Some(&common) {
        // Only what is there can be covered, and what is not could be made a link to anywhere.
        let (lenders, logs) = (common.join("objects/info"), common.join("logs"));
        for dir in [&lenders, &logs, reflogs] {
            fs::create_dir_all(dir)?;
        }
        for pointer in POINTERS.map(|name| own.join(name)) {
            File::options().append(true).create(true).open(&pointer)?;
            read_only.push(pointer);
        }
        // The clone of a shallow repository borrows nothing.
        let borrowed = fs::read_to_string(lenders.join("alternates")).unwrap_or_default();
        read_only.extend(borrowed.lines().map(PathBuf::from).chain([lenders]));
        let history = HISTORY.map(|name| common.join(name));
        let writable = history.into_iter().filter(|it| it.exists()).chain([own]);
        mounts.extend(writable.map(|it| Mount::in_place(it, false)));
        mounts.push(Mount {
            source: reflogs.to_owned(),
            ..Mount::in_place(logs, false)
        });
    }
    mounts.extend(read_only.into_iter().map(|it| Mount::in_place(it, true)));
    Ok(mounts)
}

/// Gives a new home directory the name that the user commits under in `dir`, and no other setting.
pub fn introduce_user(dir: &Path, home: &Path) -> io::Result<()> {
    let Ok(mut settings) = File::create_new(home.join(".gitconfig")) else {
        return Ok(());
    };
    for key in ["name", "email"] {
        let value = Git::new(&HERE, dir).query(&["config", &format!("user.{key}")]);
        if let Some(value) = value.map_err(io::Error::other)? {
            writeln!(
                settings,
                "[user]\n{key} = {}",
                serde_json::Value::from(value)
            )?;
        }
    }
    Ok(())
}

impl Workspace {
    /// Before git on this machine writes in a container's outpost, as it would through a link.
    pub(super) fn remove_planted_links(&self) -> Result<()> {
        let Some(outpost) = self.own_outpost() else {
            return Ok(());
        };
        let entries = ignore::WalkBuilder::new(&outpost.repository)
            .standard_filters(false)
            .build();
        let mut links = entries.flatten().filter(ignore::DirEntry::path_is_symlink);
        links.try_for_each(|link| fs::remove_file(link.path()).map_err(io_fault(link.path())))
    }
}

/// The checkout's own, and the one that it shares with the repository's other checkouts.
fn git_dirs(dir: &Path) -> Result<(PathBuf, PathBuf)> {
    let ask = [
        "rev-parse",
        "--path-format=absolute",
        "--git-dir",
        "--git-common-dir",
    ];
    let dirs = Git::new(&HERE, dir).line(&ask)?;
    let (own, common) = dirs.split_once('\n').unwrap_or_default();
    Ok((own.into(), common.into()))
}
