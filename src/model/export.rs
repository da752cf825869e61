//! A transcript as text to take elsewhere: an item whole, its code blocks, or all of it as Markdown.

use std::borrow::Cow;
use std::path::Path;

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag, TagEnd};

use super::text::{clean, fenced, headline};
use super::{Ask, Body, Delivery, History, Outcome, Task, ToolCall, Transcript, Voice};

#[derive(Clone, Debug, PartialEq)]
pub struct CodeBlock {
    pub language: String,
    pub code: String,
}

impl Body {
    /// All of it, uncut and not yet cleaned. It is empty for what has nothing to say.
    pub fn text(&self, workspace: &Path) -> Cow<'_, str> {
        match self {
            Self::User { message, .. } => message.text.as_str().into(),
            Self::Text { text, .. } | Self::Notice { text, .. } => text.into(),
            Self::Tool(call) => {
                let subject = call.tool.subject_in(workspace);
                let parts = [("", subject.as_str())].into_iter().chain(details(call));
                parts
                    .map(|(_, text)| text.trim_end())
                    .collect::<Vec<_>>()
                    .join("\n")
                    .into()
            }
            Self::Request {
                ask, resolution, ..
            } => {
                let asked = match ask {
                    Ask::Plan { plan } => vec![plan.clone()],
                    Ask::Question { questions, .. } => questions
                        .iter()
                        .map(|question| question.text.clone())
                        .collect(),
                    _ => vec![ask.headline(workspace)],
                };
                let answer = resolution.iter().map(ToString::to_string);
                asked
                    .into_iter()
                    .chain(answer)
                    .collect::<Vec<_>>()
                    .join("\n\n")
                    .into()
            }
            Self::TurnEnd { outcome, .. } if *outcome != Outcome::DONE => {
                outcome.to_string().into()
            }
            Self::TurnEnd { .. } | Self::Break { .. } => "".into(),
        }
    }

    /// Who or what it comes from, in a word.
    pub fn source(&self) -> &str {
        match self {
            Self::User { .. } => "you",
            Self::Text {
                voice: Voice::Reply,
                ..
            } => "reply",
            Self::Text { .. } => "thinking",
            Self::Tool(call) => call.tool.verb(),
            Self::Request { .. } => "request",
            Self::TurnEnd { .. } | Self::Notice { .. } | Self::Break { .. } => "notice",
        }
    }
}

/// What a call holds beside its subject, each with the language that it is in.
fn details(call: &ToolCall) -> impl Iterator<Item = (&'static str, &str)> {
    let arguments = call
        .tool
        .arguments
        .as_deref()
        .map(|arguments| ("json", arguments));
    let patches = call
        .tool
        .edits
        .iter()
        .map(|edit| ("diff", edit.patch.as_str()));
    let results = call
        .denial_reason
        .iter()
        .chain([&call.output])
        .map(|text| ("", text.as_str()));
    arguments
        .into_iter()
        .chain(patches)
        .chain(results)
        .filter(|(_, text)| !text.trim().is_empty())
}

pub fn code_blocks(markdown: &str) -> Vec<CodeBlock> {
    let (mut blocks, mut open) = (Vec::new(), None);
    for event in Parser::new(markdown) {
        match (event, &mut open) {
            (Event::Start(Tag::CodeBlock(kind)), _) => {
                let language = match kind {
                    CodeBlockKind::Fenced(language) => language.into_string(),
                    CodeBlockKind::Indented => String::new(),
                };
                open = Some(CodeBlock {
                    language,
                    code: String::new(),
                });
            }
            (Event::Text(text), Some(block)) => block.code += &text,
            (Event::End(TagEnd::CodeBlock), _) => blocks.extend(open.take()),
            _ => {}
        }
    }
    blocks
}

/// The task's transcript, then its subagents'.
pub fn markdown(task: &Task, history: &History) -> String {
    let (agent, dir) = (&task.identity.agent, &task.identity.dir);
    let mut parts = vec![
        format!("# {}", code_span(task.name())),
        format!(
            "{} in {}, from {}",
            code_span(agent),
            code_span(&dir.to_string_lossy()),
            task.created.strftime("%F %R UTC")
        ),
    ];
    parts.extend(sections(&history.main, dir));
    let mut subagents: Vec<_> = history.subagents.iter().collect();
    subagents.sort_by_key(|(_, transcript)| transcript.items().front().map(|item| item.key));
    for (id, transcript) in subagents {
        let errand = history
            .call_for(id)
            .map(|call| headline(&call.body.text(dir)));
        parts.push(format!(
            "# Subagent {}",
            code_span(errand.as_deref().unwrap_or(id.as_str()))
        ));
        parts.extend(sections(transcript, dir));
    }
    parts.join("\n\n") + "\n"
}

fn sections(transcript: &Transcript, workspace: &Path) -> Vec<String> {
    let (mut parts, mut speaker) = (Vec::new(), "");
    for body in transcript.items().iter().map(|item| &item.body) {
        let text = || clean(&body.text(workspace)).trim_end().to_owned();
        let part = match body {
            Body::Tool(call) => tool_call(call, workspace),
            _ if text().is_empty() => continue,
            Body::User {
                steer, delivery, ..
            } => match Delivery::remark(delivery.as_ref(), *steer) {
                Some(remark) => format!("{}\n\n*({remark})*", quoted(&text())),
                None => quoted(&text()),
            },
            Body::Text {
                voice: Voice::Reply,
                ..
            } => with_fence_closed(text()),
            _ => format!("*{}*\n\n{}", body.source(), quoted(&text())),
        };
        let heading = if matches!(body, Body::User { .. }) {
            "## You"
        } else {
            "## Agent"
        };
        if std::mem::replace(&mut speaker, heading) != heading {
            parts.push(heading.to_owned());
        }
        parts.push(part);
    }
    parts
}

fn tool_call(call: &ToolCall, workspace: &Path) -> String {
    let subject = call.tool.subject_in(workspace);
    let head = format!(
        "{} {}",
        code_span(&call.tool.headline(workspace)),
        call.status.name()
    );
    let whole_subject = (!head.contains(subject.trim())).then_some(("", subject.as_str()));
    let blocks = whole_subject.into_iter().chain(details(call));
    blocks.fold(head, |part, (language, text)| {
        part + "\n\n" + &fenced(language, clean(text).trim_end())
    })
}

fn quoted(text: &str) -> String {
    let lines: Vec<_> = text
        .lines()
        .map(|line| format!("> {line}").trim_end().to_owned())
        .collect();
    lines.join("\n")
}

fn code_span(text: &str) -> String {
    let text = headline(text);
    let ticks = super::text::backticks_beyond(&text, 1);
    let gap = if ticks.len() > 1 { " " } else { "" };
    format!("{ticks}{gap}{text}{gap}{ticks}")
}

/// A reply that was cut short inside a code block would take all that follows into it.
fn with_fence_closed(reply: String) -> String {
    let probe = format!("{reply}\n\n---");
    match Parser::new(&probe).into_offset_iter().last() {
        Some((Event::End(TagEnd::CodeBlock), block)) => {
            let fence: String = probe[block]
                .chars()
                .take_while(|c| "`~".contains(*c))
                .collect();
            format!("{reply}\n{fence}")
        }
        _ => reply,
    }
}
