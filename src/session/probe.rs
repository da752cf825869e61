//! A launch for no task: a handshake, perhaps one prompt, and nothing kept.

use jiff::Timestamp;

use crate::agent::{Connection, Instruction, Report, Screening};
use crate::model::{
    Answer, Ask, EventKind, Failure, Message, Mode, ModelInfo, Outcome, Tool, Voice,
};

const ONLY_READING: &str = "You may only read here. Answer with what you have.";

#[derive(Default)]
pub(super) struct Heard {
    pub models: Vec<ModelInfo>,
    pub model: Option<String>,
    /// The last text of its reply.
    pub reply: String,
    pub failure: Option<Failure>,
}

/// Returns once the agent is gone. It is denied every call that `allows` does not pick.
pub(super) async fn probe(
    mut agent: Connection,
    prompt: Option<String>,
    allows: impl Fn(&Tool) -> bool,
) -> Heard {
    let (mut heard, mut reply) = (Heard::default(), None);
    while let Some(reports) = agent.reports().await {
        for report in reports {
            match report {
                Report::Catalogue(models) => heard.models = models,
                Report::Ready => match &prompt {
                    Some(text) => agent.instruct(Instruction::Prompt {
                        message: Message::new(text, Timestamp::now()),
                        mode: Mode::Safe,
                    }),
                    None => agent.stop(),
                },
                Report::Asked { id, ask, .. } => {
                    let answer = match ask {
                        Ask::Permission { tool, .. } if allows(&tool) => Answer::Allow,
                        _ => Answer::Deny {
                            reason: Some(ONLY_READING.to_owned()),
                        },
                    };
                    agent.instruct(Instruction::Answer {
                        request: id,
                        answer,
                    });
                }
                Report::Screen { id, tool, .. } => agent.instruct(Instruction::Screened {
                    request: id,
                    verdict: match allows(&tool) {
                        true => Screening::Pass,
                        false => Screening::Deny {
                            reason: ONLY_READING.to_owned(),
                        },
                    },
                }),
                Report::Event(None, EventKind::ModelUsed { model }) => heard.model = Some(model),
                Report::Event(
                    None,
                    EventKind::TextStarted {
                        id,
                        voice: Voice::Reply,
                    },
                ) => {
                    reply = Some(id);
                    heard.reply.clear();
                }
                Report::Event(None, EventKind::TextDelta { id, text })
                    if reply.as_ref() == Some(&id) =>
                {
                    heard.reply += &text
                }
                Report::Event(None, EventKind::TextReplaced { id, text })
                    if reply.as_ref() == Some(&id) =>
                {
                    heard.reply = text
                }
                Report::TurnEnded(Outcome::Failed { failure }) | Report::Lost(failure) => {
                    heard.failure.get_or_insert(failure);
                    agent.stop();
                }
                Report::TurnEnded(_) => agent.stop(),
                _ => {}
            }
        }
    }
    heard
}
