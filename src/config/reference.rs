//! Secrets are named in the configuration, and looked up only when they are needed.

use std::fmt;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Deserialize;

/// Where a secret is found.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Reference {
    /// An environment variable.
    Env(String),
    /// The content of a file.
    File(PathBuf),
    /// What a command prints.
    Command(Vec<String>),
}

impl fmt::Display for Reference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Env(name) => write!(f, "the variable {name}"),
            Self::File(path) => write!(f, "the file {}", path.display()),
            Self::Command(words) => write!(f, "the command `{}`", words.join(" ")),
        }
    }
}

/// A text, in which `${NAME}` stands for a variable, or where to find a secret.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(
    untagged,
    expecting = r#"expected a text, { env = "…" }, { file = "…" } or { command = ["…"] }"#
)]
pub enum Setting {
    Text(String),
    Secret(Reference),
}

pub type Variables = std::collections::BTreeMap<String, Setting>;

/// A `${NAME}` or `${NAME:-default}` in a text.
pub struct Placeholder<'a> {
    pub whole: &'a str,
    pub name: &'a str,
    pub default: Option<&'a str>,
}

impl<'a> Placeholder<'a> {
    pub fn all(text: &'a str) -> impl Iterator<Item = Self> {
        text.match_indices("${").filter_map(|(start, _)| {
            let whole = &text[start..=start + text[start..].find('}')?];
            let inside = &whole[2..whole.len() - 1];
            let (name, default) = match inside.split_once(":-") {
                Some((name, default)) => (name, Some(default)),
                None => (inside, None),
            };
            Some(Self {
                whole,
                name,
                default,
            })
        })
    }
}

pub fn names_a_secret(name: &str) -> bool {
    const ENDINGS: &[&str] = &[
        "_key",
        "apikey",
        "token",
        "secret",
        "password",
        "authorization",
        "_pat",
    ];
    let name = name.to_lowercase().replace('-', "_");
    ENDINGS.iter().any(|ending| name.ends_with(ending))
}
