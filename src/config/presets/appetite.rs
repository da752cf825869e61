//! The terms in which a preset says what its agent takes from a repository.
//!
//! Agents that read the same file must give it the same digest, so that one grant serves them all.

use super::Words;

pub(super) const MARKDOWN: Words = &[".md"];
pub(super) const MODULES: Words = &[".js", ".ts", ".mjs", ".mts", ".cjs", ".cts"];
pub(super) const ANY_KEY: Holds = Holds::KeysExcept(&["$schema", "version"]);

#[derive(Debug, PartialEq)]
pub struct Appetite {
    pub sources: &'static [Source],
    pub admit: Switch,
    pub withhold: Switch,
}

impl Appetite {
    pub(super) const NONE: Self = Self {
        sources: &[],
        admit: Switch::NONE,
        withhold: Switch::NONE,
    };
}

/// A file, or the files under a directory, that may hold code.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Source {
    pub path: &'static str,
    /// For a directory, how the names of the files that matter end.
    pub endings: Words,
    pub holds: Holds,
    /// The keys that no switch keeps the agent from obeying.
    pub unstoppable: Words,
}

/// Keys are dotted, and `*` stands for any one name.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Holds {
    /// Whatever is in it.
    Code,
    /// JSON or TOML, in which every key counts but these. `key=word` excepts only that value.
    KeysExcept(Words),
    OnlyKeys(Words),
    /// Markdown, which counts if its front matter has one of these keys.
    FrontMatter(Words),
    /// Markdown, in which `` !`command` `` runs.
    Template,
    /// A `.env` file, which counts if a variable can steer programs.
    Variables,
}

impl Source {
    pub const fn file(path: &'static str, holds: Holds) -> Self {
        Self::under(path, &[], holds)
    }

    pub const fn under(path: &'static str, endings: Words, holds: Holds) -> Self {
        Self {
            path,
            endings,
            holds,
            unstoppable: &[],
        }
    }

    pub const fn unstoppable(self) -> Self {
        self.unstoppable_in(&["*"])
    }

    pub const fn unstoppable_in(self, keys: Words) -> Self {
        Self {
            unstoppable: keys,
            ..self
        }
    }
}

#[derive(Debug, PartialEq)]
pub struct Switch {
    /// `{dir}` stands for the repository's path, as a TOML string.
    pub args: Words,
    pub env: &'static [(&'static str, &'static str)],
    /// It is left out in a repository that lacks this.
    pub only_with: Option<&'static str>,
}

impl Switch {
    pub const NONE: Self = Self::args(&[]);

    pub const fn args(args: Words) -> Self {
        Self {
            args,
            env: &[],
            only_with: None,
        }
    }

    pub const fn env(env: &'static [(&'static str, &'static str)]) -> Self {
        Self { env, ..Self::NONE }
    }
}
