//! What differs between two states of a workspace's files.

use std::borrow::Cow;
use std::fmt;
use std::ops::Range;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::ObjectId;

/// A path within a workspace, as git has it: bytes, which need not be UTF-8.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(from = "StoredPath", into = "StoredPath")]
pub struct FilePath(Vec<u8>);

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum StoredPath {
    Text(String),
    Bytes(Vec<u8>),
}

impl From<StoredPath> for FilePath {
    fn from(stored: StoredPath) -> Self {
        match stored {
            StoredPath::Text(text) => Self(text.into_bytes()),
            StoredPath::Bytes(bytes) => Self(bytes),
        }
    }
}

impl From<FilePath> for StoredPath {
    fn from(path: FilePath) -> Self {
        String::from_utf8(path.0).map_or_else(|error| Self::Bytes(error.into_bytes()), Self::Text)
    }
}

impl FilePath {
    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    /// Not yet safe for a terminal.
    pub fn text(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(&self.0)
    }

    pub fn as_path(&self) -> &std::path::Path {
        <std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(&self.0).as_ref()
    }

    /// The first few, for a sentence.
    pub fn list<'a>(paths: impl IntoIterator<Item = &'a Self>) -> String {
        const NAMED: usize = 5;
        let mut paths = paths.into_iter();
        let named: Vec<_> = paths.by_ref().take(NAMED).map(Self::text).collect();
        match paths.count() {
            0 => named.join(", "),
            more => format!("{} and {more} more", named.join(", ")),
        }
    }
}

impl From<&[u8]> for FilePath {
    fn from(bytes: &[u8]) -> Self {
        Self(bytes.to_vec())
    }
}

impl From<&str> for FilePath {
    fn from(text: &str) -> Self {
        text.as_bytes().into()
    }
}

impl fmt::Display for FilePath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.text())
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Scope {
    /// Since the task's first turn began.
    #[default]
    Task,
    /// One turn: the latest, unless one is named.
    Turn(Option<u32>),
    /// Since each file was last marked as seen.
    Unseen,
    /// All that is uncommitted, whoever made it.
    Workspace,
    /// Since the merge base with the base branch.
    Branch,
}

impl Scope {
    pub const ALL: [Self; 5] = [
        Self::Task,
        Self::Turn(None),
        Self::Unseen,
        Self::Workspace,
        Self::Branch,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Task => "task",
            Self::Turn(_) => "turn",
            Self::Unseen => "unseen",
            Self::Workspace => "workspace",
            Self::Branch => "branch",
        }
    }
}

impl FromStr for Scope {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let mut scopes = Self::ALL.into_iter();
        scopes
            .find(|scope| scope.name().eq_ignore_ascii_case(name))
            .ok_or_else(|| format!("The scopes are {}.", Self::ALL.map(Self::name).join(", ")))
    }
}

/// The files that differ in one scope, sorted by path.
#[derive(Clone, Debug, PartialEq)]
pub struct Changes {
    /// With its turn filled in.
    pub scope: Scope,
    /// What it includes, in plain words.
    pub label: String,
    pub files: Vec<ChangedFile>,
    /// The two trees compared. While they stay the same, so does every line.
    pub from: ObjectId,
    pub to: ObjectId,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ChangedFile {
    pub path: FilePath,
    /// Where a renamed file was.
    pub old_path: Option<FilePath>,
    pub status: FileStatus,
    pub kind: FileKind,
    pub additions: usize,
    pub deletions: usize,
    /// `None` on the side that lacks the file.
    pub old: Option<Version>,
    pub new: Option<Version>,
}

impl ChangedFile {
    /// Such as `100644 → 100755`.
    pub fn mode_change(&self) -> Option<String> {
        let (old, new) = (self.old.as_ref()?.mode, self.new.as_ref()?.mode);
        (old != new).then(|| format!("{old:o} → {new:o}"))
    }

    /// Both names of a renamed file.
    pub fn paths(&self) -> impl Iterator<Item = &FilePath> {
        self.old_path.iter().chain([&self.path])
    }
}

/// One content of a file, with its mode as git writes it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Version {
    pub mode: u32,
    pub id: ObjectId,
}

impl Version {
    pub fn is_submodule(&self) -> bool {
        self.mode == 0o160000
    }

    /// Neither a link nor a submodule.
    pub fn is_file(&self) -> bool {
        self.mode & 0o170000 == 0o100000
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FileStatus {
    Added,
    Modified,
    Deleted,
    Renamed,
    Untracked,
    Conflicted,
}

impl FileStatus {
    /// As `git status` abbreviates it.
    pub fn letter(self) -> char {
        match self {
            Self::Added => 'A',
            Self::Modified => 'M',
            Self::Deleted => 'D',
            Self::Renamed => 'R',
            Self::Untracked => '?',
            Self::Conflicted => 'U',
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FileKind {
    Text,
    Binary,
    /// Or a nested clone.
    Submodule,
    /// Untracked, and too large or not readable. Only its name is known.
    LeftOut,
}

impl FileKind {
    /// What to show in place of lines.
    pub fn note(self) -> Option<&'static str> {
        match self {
            Self::Text => None,
            Self::Binary => Some("binary"),
            Self::Submodule => Some("submodule or nested repository"),
            Self::LeftOut => Some("left out: too large, or not readable"),
        }
    }
}

/// Both sides of a text file. For any other kind it is empty.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct FileDiff {
    /// Lines end at `\n` alone, and keep any `\r`. Not yet safe for a terminal.
    pub old: String,
    pub new: String,
    pub hunks: Vec<Hunk>,
    /// There is more than `hunks` has, and it is too much to show. What follows the last hunk is
    /// then not context.
    pub is_cut: bool,
}

impl FileDiff {
    /// For reading: hunks that are near each other go under one header, with lines around them.
    pub fn unified(&self, context: usize) -> String {
        let (old, new): (Vec<_>, Vec<_>) = (self.old.lines().collect(), self.new.lines().collect());
        let signed = |sign: &str, lines: &[&str]| -> String {
            lines.iter().flat_map(|line| [sign, line, "\n"]).collect()
        };
        let mut text = String::new();
        for group in self
            .hunks
            .chunk_by(|a, b| b.new.start - a.new.end <= 2 * context)
        {
            let lead = context.min(group[0].new.start);
            let mut at = group[0].new.start - lead;
            text += &format!("@@ -{} +{} @@\n", group[0].old.start - lead + 1, at + 1);
            for hunk in group {
                text += &signed(" ", &new[at..hunk.new.start]);
                text += &signed("-", &old[hunk.old.clone()]);
                text += &signed("+", &new[hunk.new.clone()]);
                at = hunk.new.end;
            }
            if !self.is_cut {
                text += &signed(" ", &new[at..new.len().min(at + context)]);
            }
        }
        text
    }
}

/// One run of changed lines, with no context. Lines count from 0, and either range may be empty.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Hunk {
    pub old: Range<usize>,
    pub new: Range<usize>,
}

/// The files of a workspace, sorted.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct FileList {
    pub paths: Vec<FilePath>,
    /// There are more.
    pub is_cut: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum FileContent {
    Text { text: String, is_cut: bool },
    Binary,
}

/// What a listing adds up to.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Tally {
    /// The first thousand, sorted.
    pub paths: Vec<FilePath>,
    pub files: usize,
    pub additions: usize,
    pub deletions: usize,
}

impl Tally {
    const PATHS_KEPT: usize = 1000;

    pub fn of(files: &[ChangedFile]) -> Self {
        let paths = files.iter().flat_map(ChangedFile::paths);
        let mut paths: Vec<_> = paths.take(Self::PATHS_KEPT).cloned().collect();
        paths.sort();
        Self {
            paths,
            files: files.len(),
            additions: files.iter().map(|file| file.additions).sum(),
            deletions: files.iter().map(|file| file.deletions).sum(),
        }
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let plural = if self.files == 1 { "" } else { "s" };
        let (files, added, removed) = (self.files, self.additions, self.deletions);
        write!(f, "{files} file{plural}, +{added} −{removed}")
    }
}
