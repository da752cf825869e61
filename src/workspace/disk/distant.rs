//! The files of another machine, by way of its shell. Each call is one round trip.

use std::io;
use std::path::{Path, PathBuf};

use super::{Disk, Node};
use crate::model::{FileList, FilePath};
use crate::runner::Place;
use crate::workspace::files::{DEPENDENCIES, sorted};
use crate::workspace::git;

/// Prints a line for each path: nothing if it is absent, or else as `ls -l` has it.
const LIST: &str = r#"xargs -0 sh -c 'for path; do
  if [ -f "$path" ] && [ ! -L "$path" ] && [ ! -r "$path" ]; then echo !
  else BLOCK_SIZE=1 LC_ALL=C ls -dlnq -- "$path" 2>/dev/null || echo; fi
done' sh"#;

impl Disk for Place {
    fn nodes(&self, paths: &[PathBuf]) -> Vec<Option<Node>> {
        if paths.is_empty() {
            return Vec::new();
        }
        let names = paths.iter().map(|it| it.as_os_str().as_encoded_bytes());
        let listed = self.script(LIST, &[], &names.collect::<Vec<_>>().join(&0));
        match listed {
            Ok(listed) => String::from_utf8_lossy(&listed).lines().map(node).collect(),
            Err(_) => vec![Some(Node::Unreadable); paths.len()],
        }
    }

    fn walk(&self, dir: &Path, limit: usize) -> FileList {
        let skipped = DEPENDENCIES
            .map(|name| format!("-o -name {name}"))
            .join(" ");
        let find = format!(
            r#"cd -- "$1" && find . -type d \( -name '.?*' {skipped} \) -prune -o ! -type d -print0"#
        );
        let found = self.script(&find, &[dir], &[]).unwrap_or_default();
        let paths = git::fields(&found).filter_map(|path| path.strip_prefix(b"./"));
        sorted(paths.take(limit + 1).map(FilePath::from).collect(), limit)
    }

    fn resolve(&self, path: &Path) -> io::Result<PathBuf> {
        let resolve = r#"[ ! -e "$1" ] || readlink -f -- "$1""#;
        match &self.script(resolve, &[path], &[])?[..] {
            [real @ .., b'\n'] => Ok(FilePath::from(real).as_path().to_owned()),
            _ => Err(io::ErrorKind::NotFound.into()),
        }
    }

    fn read(&self, path: &Path, limit: u64) -> io::Result<Vec<u8>> {
        let limit = limit.min(i32::MAX as u64);
        self.script(&format!(r#"head -c {limit} <"$1""#), &[path], &[])
    }

    fn write(&self, path: &Path, content: &[u8]) -> io::Result<()> {
        self.script(r#"cat >"$1""#, &[path], content).map(drop)
    }

    fn copy(&self, from: &Path, to: &Path) -> io::Result<()> {
        (self.script(r#"cp -p -- "$1" "$2""#, &[from, to], &[])).map(drop)
    }

    fn take_in(&self, from: &Path, files: &[&Path], to: &Path) -> io::Result<()> {
        self.copy_in(from, files.iter().copied(), to)
    }

    fn set_permissions(&self, path: &Path, permissions: u32) -> io::Result<()> {
        (self.script(&format!(r#"chmod {permissions:o} "$1""#), &[path], &[])).map(drop)
    }

    fn create_dir(&self, path: &Path) -> io::Result<()> {
        (self.script(r#"umask 077 && mkdir -p -- "$1""#, &[path], &[])).map(drop)
    }

    fn remove(&self, path: &Path) -> io::Result<()> {
        self.script(r#"rm -rf -- "$1""#, &[path], &[]).map(drop)
    }
}

fn node(listed: &str) -> Option<Node> {
    let add_bit = |bits: u32, flag: char| bits << 1 | u32::from(flag.is_ascii_lowercase());
    let size = listed.split_whitespace().nth(4);
    Some(match (listed.chars().next()?, size.map(str::parse)) {
        ('d', _) => Node::Directory,
        ('l', _) => Node::Link,
        ('-', Some(Ok(bytes))) => Node::File {
            bytes,
            permissions: listed.chars().skip(1).take(9).fold(0, add_bit),
        },
        ('-' | '!', _) => Node::Unreadable,
        _ => Node::Special,
    })
}
