//! Which of the history gives way to a summary, and how that is asked for.

use std::fmt::Write;

use genai::chat::{ChatMessage, ChatRole, ContentPart};

use super::clip::clip;
use super::history::estimate;

pub(super) const SYSTEM: &str = "Below is the record of a coding session. Write the notes that you would need to carry on without it: what the user asked for, in their own words where those matter, and any limits that they set; what has been done and learnt; the files that matter; and what comes next. Write only the notes.";

const RESULT_BYTES: usize = 2000;

/// How many messages from the start to summarise, so that about `keep` tokens stay as they are.
/// A result is never parted from its call, and what the user has just said always stays.
pub(super) fn older(messages: &[ChatMessage], keep: usize) -> usize {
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
pub(super) fn record(messages: &[ChatMessage], bytes: usize) -> ChatMessage {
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
