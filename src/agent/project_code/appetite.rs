//! The terms in which [`super::agents`] says what an agent takes from a repository.

use crate::runner::{Invocation, Place};

type Words = &'static [&'static str];

pub(super) struct Appetite {
    pub sources: &'static [Source],
    pub admit: Switch,
    pub withhold: Switch,
}

/// A file, or the files under a directory, that may hold code.
#[derive(Clone, Copy)]
pub(super) struct Source {
    pub path: &'static str,
    /// For a directory, how the names of the files that matter end.
    pub endings: Words,
    pub holds: Holds,
    /// The keys that no switch keeps the agent from obeying.
    pub unstoppable: Words,
}

/// Keys are dotted, and `*` stands for any one name.
#[derive(Clone, Copy)]
pub(super) enum Holds {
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

pub(super) struct Switch {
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

    pub fn apply(&self, place: &Place, invocation: &mut Invocation) {
        let is_missing = |path| !place.has(&invocation.dir.join(path));
        if self.only_with.is_some_and(is_missing) {
            return;
        }
        // JSON's way to write a string is also TOML's, and always stays on one line.
        let dir = serde_json::Value::from(invocation.dir.to_string_lossy()).to_string();
        let args = self.args.iter().map(|arg| arg.replace("{dir}", &dir));
        invocation.args.extend(args);
        let env = self.env.iter();
        let env = env.map(|&(name, value)| (name.to_owned(), value.to_owned()));
        invocation.env.extend(env);
    }
}
