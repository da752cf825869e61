//! The shape of `script.toml`.

use std::collections::BTreeMap;

use serde::Deserialize;

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Script {
    /// The answer to whatever is not scripted.
    pub(super) fallback: String,
    /// The repository as it starts, by path.
    pub files: BTreeMap<String, String>,
    pub tasks: Vec<Part>,
}

/// One task's part in it. The first prompt picks it, and each prompt plays its next turn.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Part {
    pub name: String,
    pub prompt: String,
    pub(super) turns: Vec<Vec<Move>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub(super) enum Move {
    Say(String),
    Think(String),
    Read(String),
    Search(String),
    Edit {
        path: String,
        old: String,
        new: String,
    },
    Run {
        command: String,
        output: String,
        /// It goes on until the user steers, so the tour can be taken at any pace.
        #[serde(default)]
        until_steered: bool,
    },
    Plan {
        done: usize,
        steps: Vec<String>,
    },
    /// They work at the same time.
    Delegate(Vec<Errand>),
    /// Seconds.
    Pause(f32),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Errand {
    pub role: String,
    pub description: String,
    pub steps: Vec<Move>,
}

impl Script {
    pub fn load() -> Self {
        // A test takes the whole tour.
        toml::from_str(include_str!("script.toml")).unwrap_or_default()
    }
}
