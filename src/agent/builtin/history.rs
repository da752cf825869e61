//! What the model remembers, kept in a journal that is only ever added to.
//!
//! So any earlier length of the journal is a conversation too, which is all that a fork or a
//! rewind needs. A call always gets a result, or no model would accept what follows it.

use std::path::PathBuf;

use genai::chat::{ChatMessage, ChatRole, ContentPart, ToolCall, ToolResponse};
use serde::{Deserialize, Serialize};

use crate::agent::{Launch, masking};
use crate::model::{Failure, FailureCode};
use crate::store::Journal;

const LOST_RESULT: &str =
    "The call was interrupted. It may have run in part or in full, so check before you repeat it.";
const LOST_IMAGE: &str = "[an image, which this model cannot take]";
const BYTES_PER_TOKEN: usize = 4;
const IMAGE_TOKENS: usize = 1500;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Entry {
    Message(ChatMessage),
    /// It takes the place of this many messages from the start.
    Summary {
        text: String,
        replaces: usize,
    },
    Model(String),
    ImagesDropped,
    Reading {
        /// How many tokens the model took the messages so far to be.
        context: Option<u32>,
        spent: Option<f64>,
    },
}

#[derive(Default)]
pub(super) struct History {
    messages: Vec<ChatMessage>,
    model: Option<String>,
    spent: Option<f64>,
    /// The last count of tokens, and of the messages that it covered.
    measured: (usize, usize),
    /// In entries.
    length: usize,
    /// `None` for a subagent, which is never resumed.
    journal: Option<(String, Journal)>,
}

impl History {
    pub fn open(launch: &Launch) -> Result<Self, Failure> {
        let mut history = Self::default();
        let Some(dir) = &launch.state_dir else {
            return Ok(history);
        };
        let path = |id: &str| -> PathBuf { dir.join(format!("{id}.jsonl")) };
        let earlier = launch
            .conversation
            .as_deref()
            .map(|id| Journal::read(&path(id)));
        let earlier = earlier
            .transpose()
            .map_err(|error| launch.opening_failure(&error.to_string()))?;
        let mut entries = earlier.into_iter().flatten();
        let own = launch
            .conversation
            .clone()
            .filter(|_| launch.branch_at.is_none());
        let id = own.unwrap_or_else(|| uuid::Uuid::new_v4().to_string());
        history.journal = Some((id.clone(), Journal::at(path(&id))));
        match &launch.branch_at {
            Some(position) => {
                let length = position
                    .parse()
                    .map_err(|_| launch.opening_failure("It has no such point."))?;
                entries
                    .by_ref()
                    .take(length)
                    .try_for_each(|entry| history.record(entry))?;
                // What is taken back has been paid for all the same.
                let spent = entries.filter_map(|entry| match entry {
                    Entry::Reading { spent, .. } => spent,
                    _ => None,
                });
                history.measure(None, spent.last().or(history.spent))?;
            }
            None => entries.for_each(|entry| history.apply(entry)),
        }
        history.close_calls()?;
        Ok(history)
    }

    pub fn conversation(&self) -> Option<String> {
        self.journal.as_ref().map(|(id, _)| id.clone())
    }

    pub fn position(&self) -> String {
        self.length.to_string()
    }

    pub fn messages(&self) -> &[ChatMessage] {
        &self.messages
    }

    pub fn model(&self) -> Option<&str> {
        self.model.as_deref()
    }

    pub fn spent(&self) -> Option<f64> {
        self.spent
    }

    /// As last measured, with a guess for what has been added since.
    pub fn tokens(&self) -> usize {
        let (tokens, covered) = self.measured;
        tokens + self.messages[covered..].iter().map(estimate).sum::<usize>()
    }

    pub fn has_images(&self) -> bool {
        self.messages
            .iter()
            .any(|message| message.content.contains_binary())
    }

    pub fn push(&mut self, message: ChatMessage) -> Result<(), Failure> {
        self.record(Entry::Message(message))
    }

    pub fn answer(&mut self, call: &ToolCall, result: &str) -> Result<(), Failure> {
        self.push(ToolResponse::from_tool_call(call, result).into())
    }

    pub fn summarise(&mut self, text: String, replaces: usize) -> Result<(), Failure> {
        self.record(Entry::Summary { text, replaces })
    }

    pub fn drop_images(&mut self) -> Result<(), Failure> {
        self.record(Entry::ImagesDropped)
    }

    pub fn measure(&mut self, context: Option<u32>, spent: Option<f64>) -> Result<(), Failure> {
        self.record(Entry::Reading { context, spent })
    }

    pub fn hand_to(&mut self, model: &str) -> Result<(), Failure> {
        match self.model() == Some(model) {
            true => Ok(()),
            false => self.record(Entry::Model(model.to_owned())),
        }
    }

    /// Results come in the order of their calls, so those without one are the last.
    fn close_calls(&mut self) -> Result<(), Failure> {
        let mut latest = self.messages.iter().rev();
        let answered = latest
            .clone()
            .take_while(|message| message.role == ChatRole::Tool)
            .count();
        let calls = latest
            .nth(answered)
            .map(|message| message.content.clone().into_tool_calls());
        let open = calls.into_iter().flatten().skip(answered);
        open.into_iter()
            .try_for_each(|call| self.answer(&call, LOST_RESULT))
    }

    fn record(&mut self, entry: Entry) -> Result<(), Failure> {
        if let Some((_, journal)) = &mut self.journal {
            let mut line = serde_json::json!(entry);
            masking::mask_json(&mut line);
            journal.append(&line).map_err(|error| {
                Failure::new(FailureCode::Storage, "Cannot save the conversation.")
                    .caused_by(&error.to_string())
                    .remedied_by("Free some space or fix the permissions, then send again.")
            })?;
        }
        self.apply(entry);
        Ok(())
    }

    fn apply(&mut self, entry: Entry) {
        self.length += 1;
        match entry {
            Entry::Message(message) => self.messages.push(message),
            Entry::Summary { text, replaces } => {
                let older = ..replaces.min(self.messages.len());
                self.messages.splice(older, [ChatMessage::user(text)]);
                self.measured = (0, 0);
            }
            Entry::Model(model) => {
                self.model = Some(model);
                self.make_portable();
            }
            Entry::ImagesDropped => {
                let parts = self
                    .messages
                    .iter_mut()
                    .flat_map(|message| message.content.iter_mut());
                for image in parts.filter(|part| matches!(part, ContentPart::Binary(_))) {
                    *image = LOST_IMAGE.into();
                }
            }
            Entry::Reading { context, spent } => {
                self.spent = spent;
                if let Some(tokens) = context {
                    self.measured = (tokens as usize, self.messages.len());
                }
            }
        }
    }

    /// One model's signed reasoning, and the form of its call ids, may be refused by another.
    fn make_portable(&mut self) {
        let (mut calls, mut results) = (0.., 0..);
        let id = |numbers: &mut std::ops::RangeFrom<u32>| {
            format!("call{:05}", numbers.next().unwrap_or(0))
        };
        for message in &mut self.messages {
            let parts = std::mem::take(&mut message.content).into_iter();
            let portable = parts.filter_map(|part| match part {
                ContentPart::Text(_) | ContentPart::Binary(_) => Some(part),
                ContentPart::ToolCall(call) => Some(ContentPart::from(ToolCall {
                    call_id: id(&mut calls),
                    thought_signatures: None,
                    ..call
                })),
                ContentPart::ToolResponse(result) => Some(ContentPart::from(ToolResponse {
                    call_id: id(&mut results),
                    ..result
                })),
                _ => None,
            });
            message.content = portable.collect::<Vec<_>>().into();
        }
    }
}

pub(super) fn estimate(message: &ChatMessage) -> usize {
    let tokens = |part: &ContentPart| match part {
        ContentPart::Binary(_) => IMAGE_TOKENS,
        _ => part.size() / BYTES_PER_TOKEN,
    };
    message.content.iter().map(tokens).sum()
}
