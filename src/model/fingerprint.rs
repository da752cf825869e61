//! What a conversation was last held under, so that a resume can tell what has changed.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Fingerprint {
    /// What decides where the conversation is kept. With another value, it cannot be found.
    pub anchors: BTreeMap<String, String>,
    /// Digests of what the agent is given besides its prompts.
    pub influences: BTreeMap<String, String>,
    /// Of agent-tui. Another version's digests, here and of supplies, may differ with nothing changed.
    pub version: String,
}

impl Fingerprint {
    /// Each anchor that differs, with its old and new value.
    pub fn moved_since(&self, before: &Self) -> Vec<String> {
        let moved = |(name, new): (&String, &String)| {
            let old = before.anchors.get(name).filter(|old| *old != new)?;
            Some(format!("The {name} was {old}, and is now {new}."))
        };
        self.anchors.iter().filter_map(moved).collect()
    }

    /// The names of the influences that have come, gone or changed.
    pub fn changed_since<'a>(&'a self, before: &'a Self) -> Vec<&'a str> {
        let (old, new) = (&before.influences, &self.influences);
        let gone = old.keys().filter(|name| !new.contains_key(*name));
        let changed = new.keys().filter(|name| old.get(*name) != new.get(*name));
        changed.chain(gone).map(String::as_str).collect()
    }
}
