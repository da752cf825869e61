//! Where paths really lead. All of the engine's I/O goes through here, and it only looks.
//!
//! `None` means that we cannot tell, which callers must treat as the worst case.

use std::cell::Cell;
use std::ffi::OsString;
use std::path::{Component, Path, PathBuf};

use ignore::WalkBuilder;

use super::sight::Sight;
use super::word::{Form, WILDCARDS, Word, fits};
use crate::runner::Place;

/// How many directory entries one judgement may look at.
const BUDGET: usize = 50_000;
const MAX_LINKS: usize = 40;
const MAX_PATH: usize = 4096;

pub(super) struct Terrain<'a> {
    /// With its symlinks resolved, as is `home`.
    pub workspace: PathBuf,
    pub home: PathBuf,
    /// The user's own, if the agent has another: what they restrict under `~` may be mounted there.
    pub users_homes: Vec<PathBuf>,
    workspace_as_given: &'a Path,
    budget: Cell<usize>,
    pub sight: Sight<'a>,
}

#[derive(Clone, Debug)]
pub(super) struct Target {
    /// Absolute and without `..`, but with its symlinks.
    pub named: PathBuf,
    pub real: PathBuf,
}

impl<'a> Terrain<'a> {
    pub fn new(place: &'a Place, workspace: &'a Path, home: &Path) -> Self {
        let mut terrain = Self {
            workspace: workspace.to_owned(),
            home: home.to_owned(),
            users_homes: Vec::new(),
            workspace_as_given: workspace,
            budget: Cell::new(BUDGET),
            sight: Sight::new(place),
        };
        // Those of another place were resolved when the task was made.
        if let Some(there) = place.destination() {
            terrain.home.clone_from(&there.home);
            terrain.users_homes.push(home.to_owned());
            terrain
                .users_homes
                .extend(home.canonicalize().ok().filter(|real| real != home));
            return terrain;
        }
        terrain.workspace = terrain
            .resolve(workspace)
            .unwrap_or_else(|| workspace.into());
        terrain.home = terrain.resolve(home).unwrap_or_else(|| home.into());
        terrain
    }

    /// The rest of `path`, if it is in the workspace.
    pub fn inside<'p>(&self, path: &'p Path) -> Option<&'p Path> {
        path.strip_prefix(&self.workspace).ok()
    }

    /// Everything that `word` can name from any of `dirs`, which is empty if they are unknown.
    pub fn targets(&self, word: &Word, dirs: &[PathBuf]) -> Option<Vec<Target>> {
        if word.is_computed() || word.text.len() > MAX_PATH {
            return None;
        }
        let path = Path::new(&word.text);
        let starts = if let Ok(rest) = path.strip_prefix("~") {
            vec![(&self.home, rest)]
        } else if path.is_absolute() {
            let rest = path.strip_prefix(self.workspace_as_given);
            vec![(&self.workspace, rest.unwrap_or(path))]
        } else if dirs.is_empty() {
            return None;
        } else {
            dirs.iter().map(|dir| (dir, path)).collect()
        };

        let mut targets = Vec::new();
        for (dir, rest) in starts {
            let mut paths = vec![dir.join(rest)];
            if word.form == Form::Glob {
                paths.extend(self.expand(dir, rest)?);
            }
            for path in paths {
                // The system follows a link before the `..` after it; many programs do not.
                let named = normalize(&path);
                let mut reals = vec![self.resolve(&path)?];
                if named != path {
                    reals.push(self.resolve(&named)?);
                    reals.dedup();
                }
                targets.extend(reals.into_iter().map(|real| Target {
                    named: named.clone(),
                    real,
                }));
            }
        }
        Some(targets)
    }

    /// Follows every symlink, also where the rest of the path does not exist yet.
    pub fn resolve(&self, path: &Path) -> Option<PathBuf> {
        let reversed = |path: &Path| path.iter().rev().map(OsString::from).collect::<Vec<_>>();
        let mut pending = reversed(path);
        let mut real = PathBuf::new();
        let mut links = 0;
        while let Some(part) = pending.pop() {
            self.spend()?;
            if part == ".." {
                real.pop();
            } else if part != "." {
                real.push(part);
                // What is under these depends on which process looks.
                if real == Path::new("/proc/self") || real == Path::new("/dev/fd") {
                    return None;
                }
                if let Some(target) = self.sight.link(&real, pending.iter().rev())? {
                    links += 1;
                    if links > MAX_LINKS {
                        return None;
                    }
                    real.pop();
                    pending.extend(reversed(&target));
                }
            }
        }
        Some(real)
    }

    /// Whether `walk`, which starts from `top`, comes upon a path that `is_wanted`.
    pub fn finds(
        &self,
        top: &Path,
        walk: &WalkBuilder,
        is_wanted: impl Fn(&Path) -> bool,
    ) -> Option<bool> {
        for path in self.sight.under(top, walk)? {
            self.spend()?;
            if is_wanted(&path) {
                return Some(true);
            }
        }
        Some(false)
    }

    /// At least the paths that a shell would put in the place of `glob`.
    fn expand(&self, dir: &Path, glob: &Path) -> Option<Vec<PathBuf>> {
        let mut paths = vec![dir.to_owned()];
        for part in glob {
            let part = part.to_str()?;
            if !part.contains(WILDCARDS) {
                paths.iter_mut().for_each(|path| path.push(part));
                continue;
            }
            for dir in std::mem::take(&mut paths) {
                // Older shells let `.*` match `..`.
                for name in self.sight.names_in(&dir)?.chain(["..".into()]) {
                    self.spend()?;
                    let is_hidden = name.as_encoded_bytes().starts_with(b".");
                    if (!is_hidden || part.starts_with('.')) && fits(part, &name.to_string_lossy())
                    {
                        paths.push(dir.join(name));
                    }
                }
            }
        }
        Some(paths)
    }

    fn spend(&self) -> Option<()> {
        self.budget.set(self.budget.get().checked_sub(1)?);
        Some(())
    }
}

/// Removes `..` without looking at the disk.
pub(super) fn normalize(path: &Path) -> PathBuf {
    let mut normal = PathBuf::new();
    for part in path.components() {
        if part == Component::ParentDir {
            normal.pop();
        } else {
            normal.push(part);
        }
    }
    normal
}
