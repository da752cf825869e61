//! A repository that is made to be thrown away.

use std::path::Path;

use super::site::HERE;
use super::{Git, Result};

/// Commits all that is in `dir`. Its own settings keep the user's name, key and hooks out of it.
pub fn make_throwaway_repository(dir: &Path) -> Result<()> {
    let git = Git::new(&HERE, dir);
    git.run(&["init", "--quiet", "--template=", "--initial-branch=main"])?;
    for (key, value) in [
        ("user.name", "Demo"),
        ("user.email", "demo@example.invalid"),
        ("commit.gpgSign", "false"),
        ("core.hooksPath", "/dev/null"),
        ("core.fsmonitor", "false"),
    ] {
        git.run(&["config", "--local", key, value])?;
    }
    git.run(&["add", "--all", "--force"])?;
    git.run(&["commit", "--quiet", "--message=Open the shop"])?;
    Ok(())
}
