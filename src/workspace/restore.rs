//! Undo and rewind: the only code that rewrites a user's working files.
//!
//! Git does the writing, from an index that knows each file as it was just read, so it refuses a
//! file that has changed since. What is overwritten is in the [`Span`] that comes back.

use std::collections::HashSet;

use super::disk::Node;
use super::shadow::Index;
use super::{Result, Shadow, git, io_fault, lines};
use crate::model::{
    ChangedFile, FileKind, FilePath, Hunk, ObjectId, Refusal, RefusalCode, Span, Tree, Version,
};

type Entry = (FilePath, Option<Version>);

/// A change to the files that is worked out and not yet made.
pub struct Restoration<'a> {
    shadow: &'a Shadow<'a>,
    index: Index<'a>,
    now: Tree,
    entries: Vec<Entry>,
    /// What it leaves alone, since that would cost something that is not the task's.
    pub spared: Vec<FilePath>,
}

impl<'a> Shadow<'a> {
    /// Without what the spans did.
    pub fn plan_taking_back(&'a self, spans: &[Span]) -> Result<Restoration<'a>> {
        let (now, index) = self.capture_in_index()?;
        let merged = self.take_back(spans, &now.tree)?;
        let mut plan = self.plan(index, now.tree, &merged.tree)?;
        plan.spared.extend(merged.conflicts);
        Ok(plan)
    }

    pub fn plan_return_to(&'a self, tree: &ObjectId) -> Result<Restoration<'a>> {
        let (now, index) = self.capture_in_index()?;
        self.plan(index, now.tree, tree)
    }

    /// With no hunks, the whole file.
    pub fn plan_undo(&'a self, file: &ChangedFile, hunks: &[Hunk]) -> Result<Restoration<'a>> {
        let path = &file.path;
        if let (FileKind::Submodule | FileKind::LeftOut, Some(note)) = (file.kind, file.kind.note())
        {
            let message = format!("{path} ({note}) cannot be undone from here.");
            return Err(RefusalCode::Unsupported.because(message));
        }
        let (now, index) = self.capture_in_index()?;
        let (mut drawn, mut undone) = (vec![(path.clone(), file.new.clone())], Vec::new());
        match (&file.old, &file.new) {
            (Some(old), Some(new)) if !hunks.is_empty() && old.is_file() && new.is_file() => {
                let blobs = self.blobs([old, new])?;
                let contents = blobs.get(&old.id).zip(blobs.get(&new.id));
                let content = contents.and_then(|(old, new)| lines::revert(old, new, hunks));
                let (mode, id) = (new.mode, self.store(&content.ok_or_else(|| stale(path))?)?);
                undone.push((path.clone(), Some(Version { mode, id })));
            }
            _ => {
                let origin = file.old_path.as_ref().unwrap_or(path);
                drawn.extend(file.old_path.clone().map(|path| (path, None)));
                undone.extend([(path.clone(), None), (origin.clone(), file.old.clone())]);
            }
        }
        let is_as_drawn = self.amend(&now.tree.id, &drawn)? == now.tree.id;
        let target = self.amend(&now.tree.id, &undone)?;
        let plan = self.plan(index, now.tree, &target)?;
        // A file cannot come back in the place of a directory without taking that with it.
        let is_only_it = |(path, _): &Entry| file.paths().any(|own| own == path);
        match is_as_drawn && plan.spared.is_empty() && plan.entries.iter().all(is_only_it) {
            true => Ok(plan),
            false if is_as_drawn => Err(RefusalCode::Conflict.because(format!(
                "Something else is now in the place of {path}. Undo or move that first."
            ))),
            false => Err(stale(path)),
        }
    }

    fn plan(&'a self, index: Index<'a>, now: Tree, target: &ObjectId) -> Result<Restoration<'a>> {
        let files = self.compare(&now.id, target, &[])?;
        let nodes = self.nodes(files.iter().map(|file| &file.path));
        let is_emptied = |dir: &FilePath| {
            let mut removed = files.iter().filter(|file| file.new.is_none());
            removed.any(|file| file.path.as_path().starts_with(dir.as_path()))
        };
        let (mut entries, mut spared) = (Vec::new(), Vec::new());
        for (file, node) in files.iter().zip(nodes) {
            // What is there, and not in the snapshot, is ignored or left out: we have no copy.
            let is_in_the_way = file.old.is_none() && node.is_some() && !is_emptied(&file.path);
            match is_in_the_way || file.kind == FileKind::Submodule {
                true => spared.push(file.path.clone()),
                false => entries.push((file.path.clone(), file.new.clone())),
            }
        }
        Ok(Restoration {
            shadow: self,
            index,
            now,
            entries,
            spared,
        })
    }

    pub(super) fn nodes<'p>(&self, paths: impl Iterator<Item = &'p FilePath>) -> Vec<Option<Node>> {
        let dir = &self.workspace.dir;
        (self.workspace.site).nodes(&Vec::from_iter(paths.map(|path| dir.join(path.as_path()))))
    }
}

impl Restoration<'_> {
    /// From now to then.
    pub fn files(&self) -> Result<Vec<ChangedFile>> {
        let target = self.shadow.amend(&self.now.id, &self.entries)?;
        (self.shadow).changes(&self.now.id.clone().into(), &target.into())
    }

    /// `None` if there was nothing to do. `turn` is the task's latest.
    pub fn apply(self, turn: u32) -> Result<Option<Span>> {
        if self.entries.is_empty() {
            return Ok(None);
        }
        let (shadow, mut id) = (self.shadow, self.now.id.clone());
        (self.index.git).attempt(&["update-index", "-q", "--refresh"], &[])?;
        let nodes = shadow.nodes(self.entries.iter().map(|(path, _)| path));

        // The rules of what is ignored go first. A file that only looked new because a rule was
        // dropped, such as `.env`, is then ignored again and stays.
        let is_rules = |(path, _): &&Entry| path.as_path().ends_with(".gitignore");
        let (rules, mut rest): (Vec<_>, Vec<_>) = self.entries.iter().partition(is_rules);
        if !rules.is_empty() {
            id = self.write(&id, &rules, &[])?;
            let ignored = self.ignored_among(&rest)?;
            rest.retain(|(path, version)| version.is_some() || !ignored.contains(path));
        }
        let converted = self.converted_among(&rest)?;
        let (crlf, plain): (Vec<_>, Vec<_>) = rest.iter().partition(|it| converted.contains(&it.0));
        id = self.write(&id, &plain, &[])?;
        id = self.write(&id, &crlf, &["core.autocrlf=true"])?;

        self.keep_private(nodes)?;
        Ok(Some(Span {
            turn,
            after: Some(Tree {
                id,
                ..self.now.clone()
            }),
            before: self.now.clone(),
            foreign: Vec::new(),
        }))
    }

    fn write(&self, from: &ObjectId, entries: &[&Entry], config: &[&str]) -> Result<ObjectId> {
        let entries: Vec<_> = entries.iter().copied().cloned().collect();
        let to = self.shadow.amend(from, &entries)?;
        if to != *from {
            let git = self.index.git.clone().config(config);
            git.run(&["read-tree", "-m", "-u", from.as_str(), to.as_str()])?;
        }
        Ok(to)
    }

    fn ignored_among(&self, entries: &[&Entry]) -> Result<HashSet<FilePath>> {
        let paths = git::path_input(entries.iter().map(|(path, _)| path));
        let ignored = (self.shadow.git).attempt(&["check-ignore", "-z", "--stdin"], &paths)?;
        Ok(git::fields(&ignored.stdout).map(FilePath::from).collect())
    }

    /// The files with CRLF that git stores with LF, and might not give their endings back.
    fn converted_among(&self, entries: &[&Entry]) -> Result<HashSet<FilePath>> {
        const PATHS_AT_ONCE: usize = 200;
        let mut converted = HashSet::new();
        let rewritten = entries.iter().filter(|(_, version)| version.is_some());
        let paths: Vec<_> = rewritten.map(|(path, _)| path.text()).collect();
        let git = self.index.git.clone().env("GIT_LITERAL_PATHSPECS", "1");
        for paths in paths.chunks(PATHS_AT_ONCE) {
            let mut args = vec!["ls-files", "-z", "--eol", "--"];
            args.extend(paths.iter().map(AsRef::as_ref));
            for entry in git::fields(&git.run(&args)?) {
                if entry.starts_with(b"i/lf    w/crlf") {
                    let path = entry.splitn(2, |&byte| byte == b'\t').nth(1);
                    converted.extend(path.map(FilePath::from));
                }
            }
        }
        Ok(converted)
    }

    /// Git makes each file anew, and knows nothing of who could read the old one.
    fn keep_private(&self, before: Vec<Option<Node>>) -> Result<()> {
        let workspace = self.shadow.workspace;
        let after = (self.shadow).nodes(self.entries.iter().map(|(path, _)| path));
        for ((path, _), nodes) in self.entries.iter().zip(before.into_iter().zip(after)) {
            if let (
                Some(Node::File {
                    permissions: old, ..
                }),
                Some(Node::File {
                    permissions: new, ..
                }),
            ) = nodes
            {
                // Whoever may read it may run it, if it is to be run at all.
                let wanted = old & 0o666 | new & (old >> 2) & 0o111;
                if wanted != new {
                    let path = workspace.dir.join(path.as_path());
                    (workspace.site.set_permissions(&path, wanted)).map_err(io_fault(&path))?;
                }
            }
        }
        Ok(())
    }
}

fn stale(path: &FilePath) -> Refusal {
    RefusalCode::Conflict.because(format!(
        "{path} has changed since this diff was drawn, so nothing was undone. Look at it again."
    ))
}
