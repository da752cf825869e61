//! What this layer does with files, on whichever machine they are.

mod distant;
mod local;

use std::io;
use std::path::{Path, PathBuf};

pub use local::{Local, files_under};

use crate::model::FileList;

/// What is at a path. A link is not followed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Node {
    File {
        bytes: u64,
        permissions: u32,
    },
    /// Also what is out of reach, which must not pass for absent.
    Unreadable,
    Directory,
    Link,
    /// A pipe, a socket or a device.
    Special,
}

pub trait Disk {
    fn nodes(&self, paths: &[PathBuf]) -> Vec<Option<Node>>;

    fn node(&self, path: &Path) -> Option<Node> {
        self.nodes(&[path.to_owned()]).pop().flatten()
    }

    /// The files under a directory that is no repository.
    fn walk(&self, dir: &Path, limit: usize) -> FileList;

    /// With every link followed.
    fn resolve(&self, path: &Path) -> io::Result<PathBuf>;

    fn read(&self, path: &Path, limit: u64) -> io::Result<Vec<u8>>;

    fn write(&self, path: &Path, content: &[u8]) -> io::Result<()>;

    /// Keeps the time of the last change, by which git judges what an index can be trusted for.
    fn copy(&self, from: &Path, to: &Path) -> io::Result<()>;

    /// Copies these files under `from`, which is on this machine, to the same paths under `to`.
    /// A link stays a link.
    fn take_in(&self, from: &Path, files: &[&Path], to: &Path) -> io::Result<()>;

    fn set_permissions(&self, path: &Path, permissions: u32) -> io::Result<()>;

    /// Owner-only, with its parents.
    fn create_dir(&self, path: &Path) -> io::Result<()>;

    fn remove(&self, path: &Path) -> io::Result<()>;
}
