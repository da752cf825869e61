//! Lists and reads the files of a workspace, and no others.

use super::disk::Node;
use super::{Result, Workspace, git, io_fault};
use crate::model::{FileContent, FileList, FilePath, RefusalCode};

pub(super) const DEPENDENCIES: [&str; 4] = ["node_modules", "target", ".venv", "vendor"];
const FILES_LISTED: usize = 50_000;
const TEXT_BYTES: usize = 1024 * 1024;
/// As far as git looks to call a file binary.
const SNIFFED_BYTES: usize = 8000;

impl Workspace {
    /// Without what is ignored, and without dependencies.
    pub fn files(&self) -> Result<FileList> {
        if !self.is_repository() {
            return Ok(self.site.walk(&self.dir, FILES_LISTED));
        }
        let git = self.git().config(&["core.fsmonitor=false"]);
        let known = git.run(&["ls-files", "-z", "-c", "-o", "--exclude-standard"])?;
        let deleted = git.run(&["ls-files", "-z", "-d"])?;
        let deleted: std::collections::HashSet<_> = git::fields(&deleted).collect();
        let is_listed = |path: &&[u8]| {
            let mut parents = path.rsplit(|&byte| byte == b'/').skip(1);
            !deleted.contains(path) && !parents.any(is_dependency)
        };
        let paths = git::fields(&known).filter(is_listed).map(FilePath::from);
        Ok(sorted(paths.collect(), FILES_LISTED))
    }

    pub fn read(&self, path: &FilePath) -> Result<FileContent> {
        let (site, named) = (&self.site, self.dir.join(path.as_path()));
        let refuse = |fault| RefusalCode::InvalidInput.because(format!("{path} {fault}."));
        let inside = site.resolve(&self.dir).map_err(io_fault(&self.dir))?;
        let file = site.resolve(&named).map_err(io_fault(&named))?;
        if path.as_path().is_absolute() || !file.starts_with(inside) {
            return Err(refuse("is not a path within the workspace"));
        }
        if let Some(Node::Directory | Node::Special) = site.node(&file) {
            return Err(refuse("is not a file"));
        }
        let mut bytes = (site.read(&file, TEXT_BYTES as u64 + 1)).map_err(io_fault(&file))?;
        if is_binary(&bytes) {
            return Ok(FileContent::Binary);
        }
        let is_cut = bytes.len() > TEXT_BYTES;
        bytes.truncate(TEXT_BYTES);
        let text = String::from_utf8_lossy(&bytes).into_owned();
        Ok(FileContent::Text { text, is_cut })
    }
}

pub(super) fn is_binary(content: &[u8]) -> bool {
    content[..content.len().min(SNIFFED_BYTES)].contains(&0)
}

pub(super) fn is_dependency(name: &[u8]) -> bool {
    DEPENDENCIES.iter().any(|it| it.as_bytes() == name)
}

pub(super) fn sorted(mut paths: Vec<FilePath>, limit: usize) -> FileList {
    paths.sort();
    paths.dedup();
    let is_cut = paths.len() > limit;
    paths.truncate(limit);
    FileList { paths, is_cut }
}
