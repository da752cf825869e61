//! The `[keys]` tables. The TUI knows what the names in them mean.

use std::collections::BTreeMap;

use serde::Deserialize;

/// Keys by scope and action.
#[derive(Clone, Debug, Default, Deserialize, schemars::JsonSchema)]
pub struct Rebindings(BTreeMap<String, BTreeMap<String, Keys>>);

#[derive(Clone, Debug, Deserialize, schemars::JsonSchema)]
#[serde(untagged, expecting = "expected a key in quotes, or a list of them")]
enum Keys {
    One(String),
    Many(Vec<String>),
}

impl Rebindings {
    /// Each scope and action, with its keys.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &str, &[String])> {
        self.0.iter().flat_map(|(scope, actions)| {
            actions.iter().map(move |(action, keys)| {
                let keys = match keys {
                    Keys::One(key) => std::slice::from_ref(key),
                    Keys::Many(keys) => keys,
                };
                (scope.as_str(), action.as_str(), keys)
            })
        })
    }
}
