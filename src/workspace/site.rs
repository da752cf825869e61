//! The machine that a workspace is on. Every process that this layer starts, and every file that it
//! touches, goes through here.

use std::fs::{self, DirBuilder, File};
use std::io::{self, Read};
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::process::Output;
use std::time::Duration;

use super::files::{is_dependency, sorted};
use crate::model::{FileList, FilePath};
use crate::runner::{self, Invocation, Pipes, Process};

/// Long enough for a user's hooks and for a push.
const TIME_LIMIT: Duration = Duration::from_mins(10);

#[derive(Clone, Debug, Default)]
pub struct Site;

/// What is at a path. A link is not followed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Node {
    File {
        bytes: u64,
        permissions: u32,
    },
    Unreadable,
    Directory,
    Link,
    /// A pipe, a socket or a device.
    Special,
}

impl Site {
    pub(super) fn run(&self, invocation: &Invocation, input: &[u8]) -> io::Result<Output> {
        runner::run(invocation, input, TIME_LIMIT)
    }

    pub(super) fn spawn(&self, invocation: &Invocation) -> io::Result<(Process, Pipes)> {
        Process::spawn(invocation)
    }

    pub(super) fn nodes(&self, paths: impl IntoIterator<Item = PathBuf>) -> Vec<Option<Node>> {
        let node = |path: PathBuf| {
            let metadata = fs::symlink_metadata(&path).ok()?;
            Some(match metadata.file_type() {
                kind if kind.is_dir() => Node::Directory,
                kind if kind.is_symlink() => Node::Link,
                kind if !kind.is_file() => Node::Special,
                _ if File::open(&path).is_err() => Node::Unreadable,
                _ => Node::File {
                    bytes: metadata.len(),
                    permissions: metadata.permissions().mode() & 0o777,
                },
            })
        };
        paths.into_iter().map(node).collect()
    }

    pub(super) fn node(&self, path: &Path) -> Option<Node> {
        self.nodes([path.to_owned()]).pop().flatten()
    }

    /// The files under a directory that is no repository.
    pub(super) fn walk(&self, dir: &Path, limit: usize) -> FileList {
        let is_skipped = |entry: &ignore::DirEntry| {
            let name = entry.file_name().as_encoded_bytes();
            let is_dir = entry.file_type().is_some_and(|kind| kind.is_dir());
            is_dir && (name.starts_with(b".") || is_dependency(name))
        };
        let entries = ignore::WalkBuilder::new(dir)
            .hidden(false)
            .parents(false)
            .require_git(false)
            .filter_entry(move |entry| !is_skipped(entry))
            .build();
        let files = entries.flatten().filter_map(|entry| file_in(dir, &entry));
        sorted(files.take(limit + 1).collect(), limit)
    }

    /// Every one, apart from what git keeps there.
    pub(super) fn files_under(&self, dir: &Path, limit: usize) -> io::Result<Vec<FilePath>> {
        let mut walk = ignore::WalkBuilder::new(dir);
        walk.standard_filters(false)
            .filter_entry(|entry| entry.file_name() != ".git");
        let mut files = Vec::new();
        for entry in walk.build() {
            files.extend(file_in(dir, &entry.map_err(io::Error::other)?));
            if files.len() > limit {
                return Err(io::Error::other(format!("it has over {limit} files")));
            }
        }
        Ok(files)
    }

    /// With every link followed.
    pub(super) fn resolve(&self, path: &Path) -> io::Result<PathBuf> {
        path.canonicalize()
    }

    pub(super) fn read(&self, path: &Path, limit: u64) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        File::open(path)?.take(limit).read_to_end(&mut bytes)?;
        Ok(bytes)
    }

    pub(super) fn write(&self, path: &Path, content: &[u8]) -> io::Result<()> {
        fs::write(path, content)
    }

    /// Keeps the time of the last change, by which git judges what an index can be trusted for.
    pub(super) fn copy(&self, from: &Path, to: &Path) -> io::Result<()> {
        if let Ok(target) = fs::read_link(from) {
            return std::os::unix::fs::symlink(target, to);
        }
        let modified = fs::metadata(from)?.modified()?;
        fs::copy(from, to)?;
        File::open(to)?.set_modified(modified)
    }

    pub(super) fn set_permissions(&self, path: &Path, permissions: u32) -> io::Result<()> {
        fs::set_permissions(path, fs::Permissions::from_mode(permissions))
    }

    /// Owner-only, with its parents.
    pub(super) fn create_dir(&self, path: &Path) -> io::Result<()> {
        DirBuilder::new().recursive(true).mode(0o700).create(path)
    }

    pub(super) fn remove(&self, path: &Path) -> io::Result<()> {
        match self.node(path) {
            None => Ok(()),
            Some(Node::Directory) => fs::remove_dir_all(path),
            Some(_) => fs::remove_file(path),
        }
    }
}

fn file_in(dir: &Path, entry: &ignore::DirEntry) -> Option<FilePath> {
    entry
        .file_type()
        .filter(|kind| kind.is_file() || kind.is_symlink())?;
    let path = entry.path().strip_prefix(dir).ok()?;
    Some(path.as_os_str().as_encoded_bytes().into())
}
