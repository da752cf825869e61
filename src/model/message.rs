//! What the user says to an agent, and what becomes of it.

use std::path::PathBuf;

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

impl Message {
    pub const MAX_BYTES: usize = 1024 * 1024;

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
