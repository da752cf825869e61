//! Reads a stranger's files, with a bound on the work however they are linked or padded.

use std::collections::{HashSet, VecDeque};
use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

pub(super) const FILE_BYTES: u64 = 1024 * 1024;
pub(super) const TOTAL_BYTES: u64 = 32 * FILE_BYTES;
const ENTRIES: usize = 10_000;
/// Agents and interpreters write these by themselves, which is no change to the repository.
pub(super) const GENERATED: &[&str] = &["node_modules", "__pycache__", ".git", ".DS_Store"];

pub(super) enum Content {
    Read(Vec<u8>),
    Unread {
        why: String,
        /// Stands in for the bytes: it changes when they do.
        stamp: String,
    },
}

impl Content {
    pub fn fingerprint(&self) -> &[u8] {
        match self {
            Self::Read(bytes) => bytes,
            Self::Unread { stamp, .. } => stamp.as_bytes(),
        }
    }
}

pub(super) struct Reader {
    bytes_left: u64,
}

impl Reader {
    pub fn new() -> Self {
        Self {
            bytes_left: TOTAL_BYTES,
        }
    }

    pub fn read(&mut self, path: &Path) -> Content {
        self.try_read(path).unwrap_or_else(|error| Content::Unread {
            why: error.to_string(),
            stamp: fs::metadata(path).map_or_else(
                |error| error.to_string(),
                |file| format!("{} {} {}", file.len(), file.ctime(), file.ctime_nsec()),
            ),
        })
    }

    fn try_read(&mut self, path: &Path) -> io::Result<Content> {
        let file = fs::metadata(path)?;
        // Opening a pipe or a device could wait for ever.
        if !file.is_file() {
            return Err(io::Error::other("it is not a regular file"));
        }
        if file.len() > FILE_BYTES.min(self.bytes_left) {
            return Err(io::Error::other("it is too large"));
        }
        self.bytes_left -= file.len();
        let mut bytes = Vec::new();
        File::open(path)?.take(file.len()).read_to_end(&mut bytes)?;
        Ok(Content::Read(bytes))
    }
}

pub(super) struct Listing {
    pub files: Vec<PathBuf>,
    pub is_complete: bool,
}

/// The files under `top` whose names have one of these endings, the shallowest first. With no
/// endings, `top` itself if it is a file. Links are followed, as agents follow them.
pub(super) fn list(top: PathBuf, endings: &[&str]) -> Listing {
    let matters = |path: &Path| {
        let name = path.to_string_lossy().to_lowercase();
        endings.is_empty() || endings.iter().any(|ending| name.ends_with(ending))
    };
    let mut files = Vec::new();
    let mut entries_left = ENTRIES;
    let mut visited = HashSet::new();
    let mut waiting = VecDeque::from([top]);
    while let Some(path) = waiting.pop_front() {
        // What is missing or out of our reach is so for the agent too.
        let Ok(found) = fs::metadata(&path) else {
            continue;
        };
        if !found.is_dir() {
            files.extend(matters(&path).then_some(path));
        } else if !endings.is_empty() && visited.insert((found.dev(), found.ino())) {
            let entries = fs::read_dir(&path).into_iter().flatten().flatten();
            let mut inside: Vec<_> = entries
                .filter(|entry| !GENERATED.iter().any(|name| entry.file_name() == *name))
                .map(|entry| entry.path())
                .take(entries_left)
                .collect();
            entries_left -= inside.len();
            inside.sort();
            waiting.extend(inside);
        }
    }
    Listing {
        files,
        is_complete: entries_left > 0,
    }
}

/// Where `path` leads, if that is out of the repository.
pub(super) fn escape(dir: &Path, path: &Path) -> Option<PathBuf> {
    let (dir, target) = (dir.canonicalize().ok()?, path.canonicalize().ok()?);
    (!target.starts_with(dir)).then_some(target)
}
