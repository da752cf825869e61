//! A rule's glob, made ready to match.

use std::path::{Path, PathBuf};

use globset::{GlobBuilder, GlobSet};

use super::terrain::{Terrain, normalize};
use crate::model::{Pattern, RuleKind};

/// A rule that restricts is read generously, and one that allows to the letter.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Reading {
    Generous,
    Strict,
}

pub(super) struct PathGlob {
    /// The directories that all matches are under.
    pub bases: Vec<PathBuf>,
    globs: GlobSet,
    reading: Reading,
}

impl PathGlob {
    pub fn new(glob: &str, reading: Reading, terrain: &Terrain) -> Option<Self> {
        let is_under_home = glob == "~" || glob.starts_with("~/");
        let (anchor, glob) = if is_under_home {
            (terrain.home.clone(), &glob[1..])
        } else if let Some(rest) = glob.strip_prefix('/') {
            // On macOS, `/tmp`, `/etc` and `/var` are links.
            let (top, rest) = match rest.split_once('/') {
                Some((top, rest)) if is_literal(top) => (top, rest),
                _ => ("", rest),
            };
            (terrain.resolve(&Path::new("/").join(top))?, rest)
        } else {
            (terrain.workspace.clone(), glob)
        };
        let parts: Vec<_> = glob.split('/').filter(|part| !part.is_empty()).collect();
        let (fixed, rest) = parts.split_at(parts.iter().take_while(|p| is_literal(p)).count());
        let mut bases = vec![normalize(&anchor.join(fixed.join("/")))];
        if reading == Reading::Generous {
            bases.push(terrain.resolve(&bases[0])?);
            let homes = terrain.users_homes.iter().filter(|_| is_under_home);
            bases.extend(homes.map(|home| normalize(&home.join(fixed.join("/")))));
        }

        let mut patterns = Vec::new();
        for base in &bases {
            let mut pattern = PathBuf::from(Pattern::escape(base.to_str()?));
            // `src/` and `src/**` both mean the directory and all that is in it.
            let is_tree = rest == ["**"] || rest.is_empty() && glob.ends_with('/');
            if is_tree {
                patterns.push(pattern.clone());
                pattern.push("**");
            } else {
                pattern.extend(rest);
            }
            patterns.push(pattern);
        }
        let patterns = patterns.iter().filter_map(|pattern| pattern.to_str());
        let globs = compile(patterns, reading == Reading::Generous)?;
        Some(Self {
            bases,
            globs,
            reading,
        })
    }

    pub fn matches(&self, path: &Path) -> bool {
        match self.reading {
            Reading::Generous => path.ancestors().any(|path| self.globs.is_match(path)),
            Reading::Strict => self.globs.is_match(path),
        }
    }
}

/// Matches a host, a tool, or `server/tool`, for which the server alone will do.
pub(super) fn matches_name(
    kind: RuleKind,
    glob: &str,
    name: &str,
    reading: Reading,
) -> Option<bool> {
    let ignores_case = reading == Reading::Generous || kind != RuleKind::Mcp;
    let globs = compile([glob], ignores_case)?;
    let server = name.split_once('/').filter(|_| kind == RuleKind::Mcp);
    Some(globs.is_match(name) || server.is_some_and(|(server, _)| globs.is_match(server)))
}

fn is_literal(part: &str) -> bool {
    !part.contains(['*', '?', '[', '{', '\\'])
}

fn compile<'a>(patterns: impl IntoIterator<Item = &'a str>, ignores_case: bool) -> Option<GlobSet> {
    let globs = patterns.into_iter().map(|pattern| {
        GlobBuilder::new(pattern)
            .literal_separator(true)
            .backslash_escape(true)
            .case_insensitive(ignores_case)
            .build()
    });
    GlobSet::new(globs.collect::<Result<Vec<_>, _>>().ok()?).ok()
}
