//! What the user says to an agent, and what becomes of it.

use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{MessageId, Refusal, RefusalCode};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Message {
    pub id: MessageId,
    pub text: String,
    pub at: Timestamp,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub images: Vec<Image>,
    /// The JSON Schema that the text demands, for an agent that can enforce one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub schema: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Image {
    /// The words of the message that named it.
    pub mention: String,
    /// Our own copy, so a queued message does not depend on the original.
    pub path: PathBuf,
    pub media_type: String,
    /// The file in base64. Filled in only on the way to a driver.
    #[serde(skip)]
    pub data: String,
}

impl Image {
    pub fn media_type_of(bytes: &[u8]) -> Option<&'static str> {
        match bytes {
            [0x89, b'P', b'N', b'G', ..] => Some("image/png"),
            [0xff, 0xd8, 0xff, ..] => Some("image/jpeg"),
            [b'G', b'I', b'F', b'8', ..] => Some("image/gif"),
            [
                b'R',
                b'I',
                b'F',
                b'F',
                _,
                _,
                _,
                _,
                b'W',
                b'E',
                b'B',
                b'P',
                ..,
            ] => Some("image/webp"),
            _ => None,
        }
    }

    fn media_type_by_name(path: &str) -> Option<&'static str> {
        match path.rsplit_once('.')?.1.to_ascii_lowercase().as_str() {
            "png" => Some("image/png"),
            "jpg" | "jpeg" => Some("image/jpeg"),
            "gif" => Some("image/gif"),
            "webp" => Some("image/webp"),
            _ => None,
        }
    }

    /// The words that attach the image at `path`, if that is the name of one.
    pub fn mention(path: &str) -> Option<String> {
        Self::media_type_by_name(path).filter(|_| !path.contains(['"', '\n']))?;
        Some(Message::mention(path))
    }

    /// Each `@shot.png` or `@"my shot.png"` that begins a word, with its path and media type.
    pub fn mentions(text: &str) -> Vec<(&str, &Path, &'static str)> {
        let begins_word = |&(at, _): &(usize, &str)| {
            text[..at]
                .chars()
                .next_back()
                .is_none_or(char::is_whitespace)
        };
        let mention = |(at, _): (usize, &str)| {
            let rest = &text[at + 1..];
            let (path, quotes) = match rest.strip_prefix('"') {
                Some(quoted) => (quoted.split_once('"')?.0, 2),
                None => (
                    rest.split(char::is_whitespace)
                        .next()?
                        .trim_end_matches(|c: char| c.is_ascii_punctuation()),
                    0,
                ),
            };
            Some((
                &text[at..=at + path.len() + quotes],
                Path::new(path),
                Self::media_type_by_name(path)?,
            ))
        };
        text.match_indices('@')
            .filter(begins_word)
            .filter_map(mention)
            .collect()
    }
}

impl Message {
    pub const MAX_BYTES: usize = 1024 * 1024;

    /// The words that point an agent at a file.
    pub fn mention(path: &str) -> String {
        match path.contains(char::is_whitespace) {
            true => format!("@\"{path}\""),
            false => format!("@{path}"),
        }
    }

    /// The name in a message that begins `/name`.
    pub fn command(&self) -> Option<&str> {
        self.text
            .trim_start()
            .strip_prefix('/')?
            .split_whitespace()
            .next()
    }

    pub fn check(text: &str) -> Result<(), Refusal> {
        let fault = match text {
            _ if text.trim().is_empty() => "The message is blank. Say what the agent should do.",
            _ if text.len() > Self::MAX_BYTES => {
                "The message is over 1 MiB. Put the text in a file and name that instead."
            }
            _ => return Ok(()),
        };
        Err(RefusalCode::InvalidInput.because(fault))
    }

    pub fn new(text: impl Into<String>, at: Timestamp) -> Self {
        Self {
            id: MessageId::random(),
            text: text.into(),
            at,
            images: Vec::new(),
            schema: None,
        }
    }
}

/// What became of a message.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "delivery", rename_all = "snake_case")]
pub enum Delivery {
    /// The agent has it.
    Accepted,
    /// Certainly not delivered.
    Rejected { reason: String },
    /// Perhaps delivered, so it is never sent again unasked.
    Uncertain,
    /// Removed unsent.
    Cancelled,
}

impl Delivery {
    /// What to say beside a message. `None` goes in for one still being sent, and comes out for a
    /// prompt that simply arrived.
    pub fn remark(delivery: Option<&Self>, steer: bool) -> Option<&'static str> {
        match delivery {
            None => Some("sending"),
            Some(Self::Accepted) => steer.then_some("steered"),
            Some(Self::Rejected { .. } | Self::Cancelled) => Some("not sent"),
            Some(Self::Uncertain) => Some("may not have arrived"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_image_named_with_an_at_sign_is_attached() {
        let text = "see @a.PNG, @\"b c.jpg\" and @é.gif. Not icon@2x.png, @main.rs, c.png or @";
        let found: Vec<_> = Image::mentions(text)
            .into_iter()
            .map(|(words, ..)| words)
            .collect();
        assert_eq!(found, ["@a.PNG", "@\"b c.jpg\"", "@é.gif"]);
        assert_eq!(Image::mention("b c.jpg").unwrap(), found[1]);
    }
}
