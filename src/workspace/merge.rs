//! Makes a change that was made to one tree on another, and spares what differs between the two.

use std::collections::{HashMap, HashSet};

use super::files::is_binary;
use super::{Result, Shadow, git, lines};
use crate::model::{ChangedFile, FilePath, ObjectId, Span, Tree, Version};

#[derive(Debug)]
pub(super) struct Merged {
    pub tree: ObjectId,
    /// Left as they were.
    pub conflicts: Vec<FilePath>,
}

impl Shadow<'_> {
    /// `now` without what the spans did. One that is still open runs up to `now`.
    pub(super) fn take_back(&self, spans: &[Span], now: &Tree) -> Result<Merged> {
        let mut steps: Vec<(&ObjectId, &ObjectId, Vec<FilePath>)> = Vec::new();
        for span in spans.iter().rev() {
            let (before, after) = (&span.before, span.after.as_ref().unwrap_or(now));
            let skipped = [&span.foreign[..], &before.left_out, &after.left_out].concat();
            match steps.last_mut() {
                _ if before.id == after.id => {}
                // With nothing between them, two steps are one.
                Some((_, to, same)) if **to == after.id && *same == skipped => *to = &before.id,
                _ => steps.push((&after.id, &before.id, skipped)),
            }
        }
        let (mut tree, mut conflicts) = (now.id.clone(), Vec::new());
        for (from, to, skipped) in steps {
            let merged = self.carry(from, to, &tree, &skipped)?;
            tree = merged.tree;
            conflicts.extend(merged.conflicts);
        }
        conflicts.sort();
        conflicts.dedup();
        // A file goes back all the way or not at all.
        let tree = self.take_from(&now.id, &tree, &conflicts)?;
        Ok(Merged { tree, conflicts })
    }

    /// Makes the change between `from` and `to` on `onto`, except to the `skipped` paths.
    pub(super) fn carry(
        &self,
        from: &ObjectId,
        to: &ObjectId,
        onto: &ObjectId,
        skipped: &[FilePath],
    ) -> Result<Merged> {
        let mut conflicts = Vec::new();
        if from == onto && skipped.is_empty() {
            let tree = to.clone();
            return Ok(Merged { tree, conflicts });
        }
        let others = self.compare(from, onto, &[])?.into_iter();
        let others: HashMap<_, _> = others.map(|file| (file.path, file.new)).collect();
        let mut entries = Vec::new();
        for file in self.compare(from, to, &[])? {
            let displaces = |(other, version): (&FilePath, &Option<Version>)| {
                let (ours, theirs) = (file.path.as_path(), other.as_path());
                version.is_some() && (ours.starts_with(theirs) || theirs.starts_with(ours))
            };
            let version = match others.get(&file.path) {
                _ if skipped.contains(&file.path) => continue,
                // A file where the other side has a directory, or the reverse.
                None if file.old.is_none() && others.iter().any(displaces) => None,
                None => Some(file.new),
                Some(other) if *other == file.new => continue,
                Some(other) => self.merge_file(&file, other.as_ref())?.map(Some),
            };
            match version {
                Some(version) => entries.push((file.path, version)),
                None => conflicts.push(file.path),
            }
        }
        let tree = self.amend(onto, &entries)?;
        Ok(Merged { tree, conflicts })
    }

    /// `tree` with the chosen paths as `source` has them.
    pub(super) fn take_from(
        &self,
        source: &ObjectId,
        tree: &ObjectId,
        chosen: &[FilePath],
    ) -> Result<ObjectId> {
        if chosen.is_empty() {
            return Ok(tree.clone());
        }
        let chosen: HashSet<_> = chosen.iter().collect();
        let mut entries = self.entries_between(tree, source)?;
        entries.retain(|(path, _)| chosen.contains(path));
        self.amend(tree, &entries)
    }

    /// What amends `from` to `to`.
    pub(super) fn entries_between(
        &self,
        from: &ObjectId,
        to: &ObjectId,
    ) -> Result<Vec<(FilePath, Option<Version>)>> {
        let files = self.compare(from, to, &[])?.into_iter();
        Ok(files.map(|file| (file.path, file.new)).collect())
    }

    pub(super) fn store(&self, content: &[u8]) -> Result<ObjectId> {
        let id = (self.git).feed(&["hash-object", "-w", "--stdin"], content)?;
        Ok(git::line(&id).into())
    }

    fn merge_file(&self, file: &ChangedFile, other: Option<&Version>) -> Result<Option<Version>> {
        let (Some(base), Some(ours), Some(theirs)) = (&file.old, &file.new, other) else {
            return Ok(None);
        };
        let versions = [base, ours, theirs];
        if !versions.iter().all(|version| version.is_file()) {
            return Ok(None);
        }
        let mode = if ours.mode == base.mode { theirs } else { ours }.mode;
        let blobs = self.blobs(versions)?;
        let text = |version: &Version| blobs.get(&version.id).filter(|it| !is_binary(it));
        let id = match versions.map(text) {
            _ if ours.id == base.id => Some(theirs.id.clone()),
            _ if theirs.id == base.id => Some(ours.id.clone()),
            [Some(base), Some(ours), Some(theirs)] => {
                let merged = lines::merge(base, ours, theirs);
                merged.map(|merged| self.store(&merged)).transpose()?
            }
            _ => None,
        };
        Ok(id.map(|id| Version { mode, id }))
    }
}
