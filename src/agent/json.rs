//! Lenient reading of what agents send: a missing or mistyped field costs only that field.

use jiff::Timestamp;
use serde_json::Value;

use crate::model::{Choice, Question, SlashCommand, Step, StepStatus};

pub(super) trait Lenient {
    /// The string, or an empty one.
    fn text(&self) -> &str;
    /// The string, unless it is empty.
    fn some_text(&self) -> Option<&str>;
    /// The array, or an empty one.
    fn list(&self) -> &[Value];
    fn is_true(&self) -> bool;
    fn count(&self) -> Option<u32>;
    /// From seconds since the Unix epoch.
    fn time(&self) -> Option<Timestamp>;
    /// Moves a field out. Indexing mutably would panic on what is not an object.
    fn remove(&mut self, key: &str) -> Value;
    /// For display. `None` for nothing, or an empty object.
    fn pretty(&self) -> Option<String>;
}

impl Lenient for Value {
    fn text(&self) -> &str {
        self.as_str().unwrap_or_default()
    }

    fn some_text(&self) -> Option<&str> {
        self.as_str().filter(|text| !text.is_empty())
    }

    fn list(&self) -> &[Value] {
        self.as_array().map_or(&[], Vec::as_slice)
    }

    fn is_true(&self) -> bool {
        self.as_bool() == Some(true)
    }

    fn count(&self) -> Option<u32> {
        self.as_u64()?.try_into().ok()
    }

    fn time(&self) -> Option<Timestamp> {
        Timestamp::from_second(self.as_i64()?).ok()
    }

    fn remove(&mut self, key: &str) -> Value {
        self.get_mut(key).map(Value::take).unwrap_or_default()
    }

    fn pretty(&self) -> Option<String> {
        let is_empty = self.is_null() || self.as_object().is_some_and(|map| map.is_empty());
        (!is_empty).then(|| format!("{self:#}"))
    }
}

/// The text of content that is a string, or a list of blocks.
pub(super) fn content_text(content: &Value) -> String {
    let of_block = |block: &Value| match block["text"].as_str() {
        Some(text) => text.to_owned(),
        None => format!("[{}]", block["type"].text()),
    };
    match content {
        Value::String(text) => text.clone(),
        Value::Object(_) => of_block(content),
        _ => {
            let blocks: Vec<_> = content.list().iter().map(of_block).collect();
            blocks.join("\n")
        }
    }
}

/// In the form of Claude Code's question tool, which others have copied with a word or two changed.
pub(super) fn question(asked: &Value) -> Question {
    Question {
        text: asked["question"].text().to_owned(),
        choices: choices(&asked["options"]),
        multiple: asked["multiSelect"].is_true() || asked["multiple"].is_true(),
        free_text: asked["custom"] != false,
    }
}

pub(super) fn slash_commands(commands: &Value) -> Vec<SlashCommand> {
    let command = |command: &Value| SlashCommand {
        name: command["name"].text().to_owned(),
        description: crate::model::text::headline(command["description"].text()),
    };
    commands.list().iter().map(command).collect()
}

/// From options that are labels, or objects with a label and a description.
pub(super) fn choices(options: &Value) -> Vec<Choice> {
    let choice = |option: &Value| Choice {
        label: option.as_str().unwrap_or(option["label"].text()).to_owned(),
        description: option["description"].text().to_owned(),
    };
    options.list().iter().map(choice).collect()
}

/// An entry of a to-do list, whose words are under `key`.
pub(super) fn step(entry: &Value, key: &str) -> Step {
    Step {
        text: entry[key].text().to_owned(),
        status: match entry["status"].text() {
            "in_progress" | "inProgress" => StepStatus::InProgress,
            "completed" => StepStatus::Completed,
            "failed" | "cancelled" => StepStatus::Failed,
            _ => StepStatus::Pending,
        },
    }
}

/// A value takes some fifty times its text in memory.
const MOST_VALUES: usize = 500_000;
/// A little under what the parser takes.
const DEEPEST: usize = 120;

/// The limit that a line is past, found without building anything.
pub(super) fn excess(line: &[u8]) -> Option<String> {
    let (mut values, mut depth, mut is_quoted) = (0, 0_usize, false);
    let mut bytes = line.trim_ascii_start().strip_prefix(b"{")?.iter();
    while let Some(byte) = bytes.next() {
        match byte {
            b'\\' => drop(bytes.next()),
            b'"' => is_quoted = !is_quoted,
            _ if is_quoted => {}
            b'[' | b'{' => (values, depth) = (values + 1, depth + 1),
            b']' | b'}' => depth = depth.saturating_sub(1),
            b',' => values += 1,
            _ => {}
        }
        if values > MOST_VALUES {
            return Some(format!("{MOST_VALUES} values"));
        } else if depth >= DEEPEST {
            return Some(format!("{DEEPEST} levels"));
        }
    }
    None
}

/// Parses a line, with U+FFFD for invalid UTF-8 and for half a surrogate pair.
pub fn parse(line: &[u8]) -> Option<Value> {
    if !line.trim_ascii_start().starts_with(b"{") {
        return None;
    }
    let line = String::from_utf8_lossy(line);
    let parsed = line.parse::<Value>();
    let parsed = parsed.or_else(|_| without_lone_surrogates(&line).parse());
    parsed.ok()
}

/// JavaScript programs write these when they cut a string in the middle of an emoji.
fn without_lone_surrogates(json: &str) -> String {
    let unit = |text: &str| u16::from_str_radix(text.strip_prefix("\\u")?.get(..4)?, 16).ok();
    let mut repaired = String::with_capacity(json.len());
    let mut rest = json;
    while let Some(backslash) = rest.find('\\') {
        repaired.push_str(&rest[..backslash]);
        rest = &rest[backslash..];
        let (escape, length) = match (unit(rest), rest.get(6..).and_then(unit)) {
            (Some(0xd800..=0xdbff), Some(0xdc00..=0xdfff)) => (&rest[..12], 12),
            (Some(0xd800..=0xdfff), _) => ("\\ufffd", 6),
            _ if rest.starts_with("\\\\") => (&rest[..2], 2),
            _ => (&rest[..1], 1),
        };
        repaired.push_str(escape);
        rest = &rest[length..];
    }
    repaired + rest
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn badly_encoded_text_is_repaired() {
        let line = b"{\"text\":\"caf\xe9 \\ud83d! \\ud83d\\ude00 \\\\ud83d\"}";
        assert_eq!(
            parse(line).unwrap()["text"],
            "caf\u{fffd} \u{fffd}! 😀 \\ud83d"
        );
    }

    #[test]
    fn only_an_object_is_a_message() {
        assert_eq!(parse(b"42"), None);
        assert_eq!(parse(b"starting up \\"), None);
    }
}
