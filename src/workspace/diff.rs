//! Compares two trees: which files differ, their lines, and the patch between them.

use std::collections::HashMap;

use super::git;
use super::lines;
use super::{Result, Shadow};
use crate::model::{
    ChangedFile, FileDiff, FileKind, FilePath, FileStatus, ObjectId, RefusalCode, Tree, Version,
};

/// A larger file is never read.
const FILE_BYTES: usize = 8 * 1024 * 1024;
/// Of the changed lines of one file.
const DIFF_BYTES: usize = 1024 * 1024;

const DIFF_TREE: [&str; 5] = [
    "diff-tree",
    "-r",
    "--no-ext-diff",
    "--no-textconv",
    "--ignore-submodules=none",
];

impl Shadow<'_> {
    /// Sorted by path, with renames found and lines counted.
    pub fn changes(&self, from: &Tree, to: &Tree) -> Result<Vec<ChangedFile>> {
        let mut files = self.compare(&from.id, &to.id, &["-M", "--numstat"])?;
        let left_out = || from.left_out.iter().chain(&to.left_out);
        files.retain(|file| left_out().all(|path| *path != file.path));
        let new = to.left_out.iter().filter(|it| !from.left_out.contains(it));
        files.extend(new.map(|path| ChangedFile {
            path: path.clone(),
            old_path: None,
            status: FileStatus::Untracked,
            kind: FileKind::LeftOut,
            additions: 0,
            deletions: 0,
            old: None,
            new: None,
        }));
        files.sort_by(|a, b| a.path.cmp(&b.path));
        Ok(files)
    }

    /// Exact, for `git apply`.
    pub fn patch(&self, from: &ObjectId, to: &ObjectId) -> Result<Vec<u8>> {
        let options = ["-M", "-p", "--binary", from.as_str(), to.as_str()];
        self.git.run(&[&DIFF_TREE[..], &options].concat())
    }

    /// With binary files only named.
    pub fn readable_patch(&self, from: &ObjectId, to: &ObjectId) -> Result<Vec<u8>> {
        let options = ["-M", "-p", from.as_str(), to.as_str()];
        self.git.run(&[&DIFF_TREE[..], &options].concat())
    }

    /// One for each file, at the cost of two processes for all.
    pub fn diffs(&self, files: &[ChangedFile]) -> Result<Vec<FileDiff>> {
        let is_text = |file: &ChangedFile| file.kind == FileKind::Text;
        let texts = files.iter().filter(|file| is_text(file));
        let blobs = self.blobs(texts.flat_map(|file| file.old.iter().chain(&file.new)))?;
        let content = |version: &Option<Version>| match version {
            Some(version) => blobs.get(&version.id).map(Vec::as_slice),
            None => Some(&[][..]),
        };
        let diff = |file: &ChangedFile| match (content(&file.old), content(&file.new)) {
            (Some(old), Some(new)) if is_text(file) => file_diff(old, new),
            _ => FileDiff {
                is_cut: is_text(file),
                ..FileDiff::default()
            },
        };
        Ok(files.iter().map(diff).collect())
    }

    /// Without the versions that are too large.
    pub(super) fn blobs<'v>(
        &self,
        versions: impl IntoIterator<Item = &'v Version>,
    ) -> Result<HashMap<ObjectId, Vec<u8>>> {
        let ids = versions.into_iter().map(|it| format!("{}\n", it.id));
        let (ids, mut blobs) = (ids.collect::<String>(), HashMap::new());
        if ids.is_empty() {
            return Ok(blobs);
        }
        let sizes = ["cat-file", "--batch-check=%(objectname) %(objectsize)"];
        let mut wanted = Vec::new();
        for line in git::line(&self.git.feed(&sizes, ids.as_bytes())?).lines() {
            let (id, size) = line.split_once(' ').unwrap_or_default();
            let size: usize = size.parse().map_err(|_| {
                RefusalCode::Workspace.because(format!("Git no longer has the content {id}."))
            })?;
            wanted.extend((size <= FILE_BYTES).then(|| (ObjectId::from(id), size)));
        }
        let ids: String = wanted.iter().map(|(id, _)| format!("{id}\n")).collect();
        let output = (self.git).feed(&["cat-file", "--batch="], ids.as_bytes())?;
        // Each content stands between two line feeds.
        let mut start = 1;
        for (id, size) in wanted {
            let content = output.get(start..start + size).unwrap_or_default();
            blobs.insert(id, content.to_vec());
            start += size + 2;
        }
        Ok(blobs)
    }

    pub(super) fn compare(
        &self,
        from: &ObjectId,
        to: &ObjectId,
        options: &[&str],
    ) -> Result<Vec<ChangedFile>> {
        if from == to {
            return Ok(Vec::new());
        }
        let rest = ["-z", "--raw", from.as_str(), to.as_str()];
        let output = self.git.run(&[&DIFF_TREE[..], options, &rest].concat())?;
        parse(&output).ok_or_else(|| {
            RefusalCode::Workspace.because("Cannot make sense of what `git diff-tree` printed.")
        })
    }
}

/// An entry for each file, and then, if they were asked for, the counts of each in the same order.
fn parse(output: &[u8]) -> Option<Vec<ChangedFile>> {
    let mut fields = git::fields(output).peekable();
    let mut files = Vec::new();
    while let Some(entry) = fields.next_if(|field| field.starts_with(b":")) {
        let words: Vec<_> = str::from_utf8(&entry[1..]).ok()?.split(' ').collect();
        let [old_mode, new_mode, old_id, new_id, letter] = words[..] else {
            return None;
        };
        let version = |mode, id: &str| {
            let mode = u32::from_str_radix(mode, 8).ok().filter(|&it| it != 0)?;
            let id = id.into();
            Some(Version { mode, id })
        };
        let (old, new) = (version(old_mode, old_id), version(new_mode, new_id));
        let status = match letter.get(..1)? {
            "A" => FileStatus::Added,
            "D" => FileStatus::Deleted,
            "R" => FileStatus::Renamed,
            _ => FileStatus::Modified,
        };
        let old_path = fields.next_if(|_| status == FileStatus::Renamed);
        files.push(ChangedFile {
            old_path: old_path.map(FilePath::from),
            path: fields.next()?.into(),
            status,
            kind: match old.iter().chain(&new).any(Version::is_submodule) {
                true => FileKind::Submodule,
                false => FileKind::Text,
            },
            additions: 0,
            deletions: 0,
            old,
            new,
        });
    }
    for file in &mut files {
        let Some(counts) = fields.next() else { break };
        let counts = counts.split(|&byte| byte == b'\t');
        let mut counts = counts.map(|count| str::from_utf8(count).ok()?.parse().ok());
        match (counts.next()?, counts.next()?) {
            _ if file.kind == FileKind::Submodule => {}
            (Some(added), Some(removed)) => (file.additions, file.deletions) = (added, removed),
            _ => file.kind = FileKind::Binary,
        }
        if file.old_path.is_some() {
            fields.nth(1)?;
        }
    }
    Some(files)
}

fn file_diff(old: &[u8], new: &[u8]) -> FileDiff {
    let (old_lines, new_lines) = (lines::split(old), lines::split(new));
    let mut hunks = lines::hunks(&old_lines, &new_lines);
    let mut room = DIFF_BYTES;
    let too_much = hunks.iter().position(|hunk| {
        let changed = old_lines[hunk.old.clone()].iter();
        let changed = changed.chain(&new_lines[hunk.new.clone()]);
        let left = room.checked_sub(changed.map(|line| line.len()).sum());
        room = left.unwrap_or(0);
        left.is_none()
    });
    hunks.truncate(too_much.unwrap_or(hunks.len()));
    FileDiff {
        old: String::from_utf8_lossy(old).into_owned(),
        new: String::from_utf8_lossy(new).into_owned(),
        hunks,
        is_cut: too_much.is_some(),
    }
}
