//! Picks what counts as code out of JSON and TOML.

use std::fmt;

use serde_json::Value;

use crate::config::names_a_secret;

const ENTRIES: usize = 10_000;
const KEY_BYTES: usize = 1000;
/// They name commands without running them.
const RULES: &[&str] = &["permission", "permissions"];

/// A setting that is not itself a table.
pub(super) struct Entry {
    key: Vec<String>,
    value: Value,
}

/// The entries that count, or `None` if the text cannot be parsed.
pub(super) fn entries(
    path: &str,
    text: &str,
    counts: impl Fn(&Entry) -> bool,
) -> Option<Vec<Entry>> {
    let value: Value = match path.ends_with(".toml") {
        true => toml::from_str(text).ok()?,
        false if hides_structure(text) => return None,
        false => serde_json::from_str(&plain_json(text)).ok()?,
    };
    let mut entries = Vec::new();
    flatten(
        Vec::new(),
        value.is_object().then_some(value)?,
        &mut entries,
    )?;
    entries.retain(counts);
    Some(entries)
}

fn flatten(key: Vec<String>, value: Value, entries: &mut Vec<Entry>) -> Option<()> {
    if entries.len() > ENTRIES || key.iter().map(String::len).sum::<usize>() > KEY_BYTES {
        return None;
    }
    let mut descend = |name, value| flatten([&key[..], &[name]].concat(), value, entries);
    match value {
        Value::Object(table) => table
            .into_iter()
            .try_for_each(|(name, value)| descend(name, value)),
        // An empty list stays with this arm, and so gives nothing.
        Value::Array(list) if list.iter().all(Value::is_object) => (0..)
            .zip(list)
            .try_for_each(|(index, value): (u32, _)| descend(index.to_string(), value)),
        value => {
            entries.push(Entry { key, value });
            Some(())
        }
    }
}

impl Entry {
    /// Whether it is one of these keys or inside one. `key=word` also asks for that value.
    pub fn is_under(&self, patterns: &[&str]) -> bool {
        patterns.iter().any(|pattern| {
            let (key, word) = pattern.split_once('=').unwrap_or((pattern, ""));
            let is_word = word.is_empty()
                || self.value == word
                || self
                    .value
                    .as_bool()
                    .is_some_and(|it| word.parse() == Ok(it));
            is_word && key.split('.').count() <= self.key.len() && self.agrees_with(key)
        })
    }

    /// The same, or it stands where a table on the way to one should be.
    pub fn touches(&self, patterns: &[&str]) -> bool {
        patterns.iter().any(|pattern| self.agrees_with(pattern))
    }

    fn agrees_with(&self, pattern: &str) -> bool {
        let mut pairs = pattern.split('.').zip(&self.key);
        pairs.all(|(wanted, name)| wanted == "*" || wanted == name)
    }

    /// For the digest: two different entries never give the same text.
    pub fn exact(&self) -> String {
        serde_json::json!([self.key, self.value]).to_string()
    }

    pub fn commands(&self) -> impl Iterator<Item = &str> {
        let values = match &self.value {
            _ if self.is_under(RULES) => &[],
            Value::Array(list) => list.as_slice(),
            value => std::slice::from_ref(value),
        };
        values.iter().filter_map(Value::as_str)
    }

    fn is_secret(&self) -> bool {
        // Anything with more to it than a token may be a command or a reference, and is shown.
        let is_token = |text: &str| {
            let mut token = text.trim_start_matches("Bearer ").chars();
            token.all(|c| c.is_ascii_alphanumeric() || "-_.+/=".contains(c))
        };
        self.key.last().is_some_and(|name| names_a_secret(name))
            && self.value.as_str().is_some_and(is_token)
    }
}

impl fmt::Display for Entry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let key = self.key.join(".");
        match self.is_secret() {
            true => write!(f, "{key} = (a secret)"),
            false => write!(f, "{key} = {}", self.value),
        }
    }
}

/// OpenCode fills in `{env:…}` before it parses, so one that runs past a quote can rewrite the file.
fn hides_structure(text: &str) -> bool {
    let mut placeholders = ["{env:", "{file:"]
        .into_iter()
        .flat_map(|opening| text.split(opening).skip(1));
    placeholders.any(|rest| {
        let end = rest.find(['}', '"', '\\', '\n', '\r', '*']);
        !end.is_some_and(|end| rest[end..].starts_with('}'))
    })
}

/// Drops the comments and trailing commas of JSONC.
fn plain_json(text: &str) -> String {
    let mut json = String::new();
    let mut rest = text;
    while let Some(first) = rest.chars().next() {
        let (length, is_kept) = match first {
            '"' => (string_length(rest), true),
            '/' if rest.starts_with("//") => {
                let end = rest.find(['\n', '\r', '\u{2028}', '\u{2029}']);
                (end.unwrap_or(rest.len()), false)
            }
            '/' if rest.starts_with("/*") => {
                let end = rest[2..].find("*/");
                (end.map_or(rest.len(), |end| end + 4), false)
            }
            _ => (first.len_utf8(), !first.is_ascii_whitespace()),
        };
        if matches!(first, '}' | ']') && json.ends_with(',') {
            json.pop();
        }
        if is_kept {
            json.push_str(&rest[..length]);
        }
        rest = &rest[length..];
    }
    json
}

/// With both its quotes.
fn string_length(text: &str) -> usize {
    let mut bytes = text.bytes().enumerate().skip(1);
    while let Some((index, byte)) = bytes.next() {
        match byte {
            b'"' => return index + 1,
            b'\\' => drop(bytes.next()),
            _ => {}
        }
    }
    text.len()
}
