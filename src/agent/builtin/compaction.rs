//! Which of the history gives way to a summary, and how that is got.

use std::fmt::Write;
use std::sync::Arc;

use genai::chat::{ChatMessage, ChatRole, ContentPart};
use tokio_util::sync::CancellationToken;

use super::clip::clip;
use super::history::estimate;
use super::model::{Fault, Kind, Speech};
use super::prompt;
use super::worker::{Halt, Worker};
use crate::model::{EventKind, Failure, Level, Mode};

const SYSTEM: &str = "Below is the record of a coding session. Write the notes that you would need to carry on without it: what the user asked for, in their own words where those matter, and any limits that they set; what has been done and learnt; the files that matter; and what comes next. Write only the notes.";

const RESULT_BYTES: usize = 2000;

impl Worker {
    /// Leaves about `keep` tokens as they are. False if there is nothing to summarise.
    pub async fn compact(&mut self, keep: usize, cancel: &CancellationToken) -> Result<bool, Halt> {
        let older = older(self.history.messages(), keep);
        if older == 0 {
            return Ok(false);
        }
        let (model, reporter) = (Arc::clone(&self.bench.model), self.bench.reporter.clone());
        reporter.say(|out| out.event(EventKind::CompactionStarted));
        // Two bytes to a token leaves room for the notes in any language.
        let mut bytes = 2 * model
            .context_window()
            .map_or(self.history.tokens().max(8000), |tokens| tokens as usize);
        let mut notes = Speech::new(&reporter, false);
        let end = loop {
            let record = record(&self.history.messages()[..older], bytes);
            let request = model.request(SYSTEM, &[], &[record]);
            match cancel
                .run_until_cancelled(model.reply(&request, &mut notes))
                .await
            {
                None => return Err(Halt::Cancelled),
                Some(Ok(end)) if !notes.text.trim().is_empty() => break end,
                Some(Ok(_)) => {
                    return Err(model
                        .failure(&Fault::broken("its summary was empty".to_owned()))
                        .into());
                }
                Some(Err(fault)) if fault.kind == Kind::Overflow && bytes > 2000 => bytes /= 2,
                Some(Err(fault)) => return Err(model.failure(&fault).into()),
            }
        };
        let summary = format!(
            "Your notes on the conversation so far. Carry on from them.\n\n{}",
            notes.text
        );
        self.history.summarise(prompt::note(&summary), older)?;
        self.account(&end.captured_usage.unwrap_or_default(), false)?;
        reporter.say(|out| out.event(EventKind::CompactionFinished));
        self.tell(
            Level::Info,
            "Summarised the older conversation to make room. The transcript keeps all of it.",
        );
        if self.bench.team.state().mode == Mode::Plan {
            self.note(prompt::PLANNING)?;
        }
        Ok(true)
    }

    /// What did not fit even after a summary must not stand in the way of the next prompt.
    pub fn shorten_all(&mut self) -> Result<(), Failure> {
        let messages = self.history.messages();
        let record = record(messages, 4000)
            .content
            .joined_texts()
            .unwrap_or_default();
        let note = prompt::note(&format!(
            "This was too long for you, and is cut:\n\n{record}"
        ));
        self.history.summarise(note, messages.len())
    }
}

/// How many messages from the start to summarise, so that about `keep` tokens stay as they are.
/// A result is never parted from its call, and what the user has just said always stays.
fn older(messages: &[ChatMessage], keep: usize) -> usize {
    let last_answered = messages
        .iter()
        .rposition(|message| message.role != ChatRole::User);
    let mut cut = last_answered.map_or(0, |last| last + 1);
    let mut kept = 0;
    for (index, message) in messages[..cut].iter().enumerate().rev() {
        kept += estimate(message);
        if kept > keep {
            break;
        }
        if message.role != ChatRole::Tool && index > 1 {
            cut = index;
        }
    }
    cut
}

/// As plain text, which any model takes and which can be cut to fit.
fn record(messages: &[ChatMessage], bytes: usize) -> ChatMessage {
    let mut record = String::new();
    for message in messages {
        for part in message.content.iter() {
            let (who, what) = match part {
                ContentPart::Text(text) => (message.role.to_string(), text.clone()),
                ContentPart::ToolCall(call) => (
                    format!("Call of {}", call.fn_name),
                    clip(&call.fn_arguments.to_string(), RESULT_BYTES),
                ),
                ContentPart::ToolResponse(result) => {
                    ("Result".to_owned(), clip(&result.content, RESULT_BYTES))
                }
                _ => continue,
            };
            writeln!(record, "{who}: {what}\n").unwrap_or_default();
        }
    }
    ChatMessage::user(clip(&record, bytes))
}

#[cfg(test)]
mod tests {
    use genai::chat::ToolResponse;

    use super::*;

    #[test]
    fn a_result_stays_with_its_call_and_a_new_prompt_is_never_summarised() {
        let text = "x".repeat(400);
        let (user, model) = (ChatMessage::user(&text), ChatMessage::assistant(&text));
        let result = ChatMessage::from(ToolResponse::new("", &text));
        let messages = [&user, &model, &result, &model, &result, &result, &user].map(Clone::clone);
        assert_eq!(
            [0, 250, 350, 9999].map(|keep| older(&messages, keep)),
            [6, 6, 3, 3]
        );
        assert_eq!(older(&[user], 0), 0);
    }
}
