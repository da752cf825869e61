//! The user's git hooks, for work that was done on a runner.
//!
//! A hook may run any file beside it, so none runs on this machine among files that came from a
//! runner. Those that need only the user's own checkout still do.

use std::path::Path;

use super::disk::Node;
use super::git::{self, Git};
use super::site::HERE;
use super::{Result, Site, Workspace, io_fault};
use crate::runner::Place;

impl Site {
    /// For a checkout of the user's that is about to get the work's files.
    pub(super) fn receiving(&self, dir: &Path) -> Git<'_> {
        match self.place == Place::HOST {
            true => self.home(dir),
            false => self.home(dir).wary(),
        }
    }
}

impl Workspace {
    /// The message as the `commit-msg` hook leaves it, which a commit in an outpost would not run.
    pub(super) fn put_to_hook(&self, message: &str) -> Result<String> {
        if self.site.outpost.is_none() {
            return Ok(message.to_owned());
        }
        let home = self.home_git();
        let file = tempfile::NamedTempFile::new().map_err(io_fault(home.dir()))?;
        let (path, name) = (file.path(), file.path().to_string_lossy());
        let whole_lines = format!("{}\n", message.trim_end());
        HERE.write(path, whole_lines.as_bytes())
            .map_err(io_fault(path))?;
        home.run(&["hook", "run", "--ignore-missing", "commit-msg", "--", &name])?;
        Ok(git::line(
            &HERE.read(path, u64::MAX).map_err(io_fault(path))?,
        ))
    }

    /// What to know before landing, if the user has a hook that would have judged the files.
    pub(super) fn skipped_hook(&self) -> Result<Option<String>> {
        if self.site.place == Place::HOST {
            return Ok(None);
        }
        let hook = Git::new(&HERE, self.home_git().dir()).path("hooks/pre-commit")?;
        let has_hook = matches!(HERE.node(&hook), Some(Node::File { .. } | Node::Link));
        Ok(has_hook.then(|| {
            let place = &self.site.place;
            format!("Your pre-commit hook will not run, as it could run files from {place} here.")
        }))
    }
}
