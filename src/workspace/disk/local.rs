//! The files of this machine.

use std::fs::{self, DirBuilder, File};
use std::io::{self, Read};
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{Path, PathBuf};

use super::{Disk, Node};
use crate::model::{FileList, FilePath};
use crate::workspace::files::{is_dependency, sorted};

pub struct Local;

impl Disk for Local {
    fn nodes(&self, paths: &[PathBuf]) -> Vec<Option<Node>> {
        let node = |path: &PathBuf| {
            let metadata = fs::symlink_metadata(path).ok()?;
            Some(match metadata.file_type() {
                kind if kind.is_dir() => Node::Directory,
                kind if kind.is_symlink() => Node::Link,
                kind if !kind.is_file() => Node::Special,
                _ if File::open(path).is_err() => Node::Unreadable,
                _ => Node::File {
                    bytes: metadata.len(),
                    permissions: metadata.permissions().mode() & 0o777,
                },
            })
        };
        paths.iter().map(node).collect()
    }

    fn walk(&self, dir: &Path, limit: usize) -> FileList {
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

    fn resolve(&self, path: &Path) -> io::Result<PathBuf> {
        path.canonicalize()
    }

    fn read(&self, path: &Path, limit: u64) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        File::open(path)?.take(limit).read_to_end(&mut bytes)?;
        Ok(bytes)
    }

    fn write(&self, path: &Path, content: &[u8]) -> io::Result<()> {
        fs::write(path, content)
    }

    fn copy(&self, from: &Path, to: &Path) -> io::Result<()> {
        let modified = fs::metadata(from)?.modified()?;
        fs::copy(from, to)?;
        File::open(to)?.set_modified(modified)
    }

    fn take_in(&self, from: &Path, files: &[&Path], to: &Path) -> io::Result<()> {
        files.iter().try_for_each(|file| {
            let target = to.join(file);
            self.create_dir(target.parent().unwrap_or(to))?;
            match fs::read_link(from.join(file)) {
                Ok(link) => std::os::unix::fs::symlink(link, target),
                Err(_) => self.copy(&from.join(file), &target),
            }
        })
    }

    fn set_permissions(&self, path: &Path, permissions: u32) -> io::Result<()> {
        fs::set_permissions(path, fs::Permissions::from_mode(permissions))
    }

    fn create_dir(&self, path: &Path) -> io::Result<()> {
        DirBuilder::new().recursive(true).mode(0o700).create(path)
    }

    fn remove(&self, path: &Path) -> io::Result<()> {
        match self.node(path) {
            None => Ok(()),
            Some(Node::Directory) => fs::remove_dir_all(path),
            Some(_) => fs::remove_file(path),
        }
    }
}

/// Every one, apart from what git keeps there.
pub fn files_under(dir: &Path, limit: usize) -> io::Result<Vec<FilePath>> {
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

fn file_in(dir: &Path, entry: &ignore::DirEntry) -> Option<FilePath> {
    entry
        .file_type()
        .filter(|kind| kind.is_file() || kind.is_symlink())?;
    let path = entry.path().strip_prefix(dir).ok()?;
    Some(path.as_os_str().as_encoded_bytes().into())
}
