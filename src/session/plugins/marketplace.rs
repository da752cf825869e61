//! A list of plugins, in Claude Code's form, and where each one's files are.

use std::path::Path;

use serde_json::Value;

use crate::config::Places;
use crate::config::plugins::{MARKETPLACE, read_json};

pub(super) struct Marketplace(Vec<Value>);

pub(super) struct Entry {
    /// A repository of its own. `None` is the marketplace's.
    pub url: Option<String>,
    pub reference: Option<String>,
    /// Within that repository.
    pub path: String,
    /// It stands in for a manifest that the plugin lacks.
    pub manifest: Value,
}

impl Marketplace {
    /// With no entries if `dir` is not one.
    pub fn read(dir: &Path, places: &Places) -> Result<Self, String> {
        let file = read_json(dir, MARKETPLACE, places)?;
        Ok(Self(
            file["plugins"].as_array().cloned().unwrap_or_default(),
        ))
    }

    pub fn names(&self) -> Vec<&str> {
        self.0
            .iter()
            .filter_map(|entry| entry["name"].as_str())
            .collect()
    }

    pub fn entry(&self, name: &str) -> Result<Entry, String> {
        let Some(entry) = self.0.iter().find(|entry| entry["name"] == name) else {
            return Err(match self.names().as_slice() {
                [] => format!("there is no {MARKETPLACE} there that lists plugins"),
                names => format!(
                    "the marketplace has no `{name}`. It has {}",
                    names.join(", ")
                ),
            });
        };
        let source = &entry["source"];
        let text = |key: &str| source[key].as_str().map(str::to_owned);
        let on_github = |url: String| match super::tree::is_url(&url) {
            true => url,
            false => format!("https://github.com/{url}"),
        };
        let url = text("url").or(text("repo")).map(on_github);
        if url.is_none() && !source.is_string() {
            return Err(format!(
                "`{name}` comes from neither a directory nor a git repository"
            ));
        }
        Ok(Entry {
            url,
            reference: text("sha").or(text("ref")),
            path: source
                .as_str()
                .map(str::to_owned)
                .or(text("path"))
                .unwrap_or_default(),
            manifest: entry.clone(),
        })
    }
}
