//! What Claude Code says and does. A block comes as deltas, and then once more whole.

use std::collections::HashSet;

use serde_json::Value;

use super::tasks::Tasks;
use super::todos::Todos;
use super::tools;
use crate::agent::Outbox;
use crate::agent::json::{Lenient, content_text};
use crate::agent::outbox::blames_sandbox;
use crate::model::{ItemId, ToolKind, ToolStatus, Usage, Voice};

#[derive(Default)]
pub(super) struct Content {
    /// The texts of the message being streamed, with their block indices.
    drafts: Vec<Draft>,
    input_tokens: Option<u32>,
    pub todos: Todos,
    /// The user's settings have it run commands in a sandbox.
    pub has_sandbox: bool,
    /// The calls that its own rules have denied, until their results come.
    pub denied: HashSet<ItemId>,
}

struct Draft {
    index: Option<u64>,
    id: ItemId,
    voice: Voice,
    is_open: bool,
}

impl Content {
    pub fn on_stream_event(&mut self, line: &Value, out: &mut Outbox) {
        let event = &line["event"];
        match event["type"].text() {
            "message_start" => {
                self.drafts.clear();
                let usage = &event["message"]["usage"];
                let kinds = [
                    "input_tokens",
                    "cache_read_input_tokens",
                    "cache_creation_input_tokens",
                ];
                let counts = kinds.iter().filter_map(|kind| usage[kind].count());
                self.input_tokens = counts.reduce(u32::saturating_add);
            }
            "content_block_delta" => {
                if let Some((voice, text)) = spoken(&event["delta"]) {
                    let id = self.draft(event["index"].as_u64(), voice, &line["api_message_id"]);
                    out.append_text(id, voice, text);
                }
            }
            "message_delta" => {
                let output = event["usage"]["output_tokens"].count().unwrap_or(0);
                out.usage(Usage {
                    context_tokens: self.input_tokens.map(|input| input.saturating_add(output)),
                    ..Usage::default()
                });
            }
            "message_stop" => {
                // The stream broke, and a replacement for these blocks follows.
                if let Some(first) = line["abandoned_blocks"]["from_block_index"].as_u64() {
                    for draft in self
                        .drafts
                        .extract_if(.., |draft| draft.index >= Some(first))
                    {
                        out.replace(&draft.id, "");
                        out.end_text(&draft.id);
                    }
                }
            }
            _ => {}
        }
    }

    pub fn on_assistant(&mut self, line: &Value, out: &mut Outbox) {
        // The `result` that follows repeats an error.
        if line["error"].is_string() {
            return;
        }
        for block in line["message"]["content"].list() {
            if let Some((voice, text)) = spoken(block) {
                // Subagents send no deltas, so an open draft is never theirs.
                let is_its_draft = |draft: &&mut Draft| draft.is_open && draft.voice == voice;
                let draft = self.drafts.iter_mut().filter(|_| out.speaker.is_none());
                let id = match draft.rev().find(is_its_draft) {
                    Some(draft) => {
                        draft.is_open = false;
                        draft.id.clone()
                    }
                    None => ItemId::random(),
                };
                out.finish_text(&id, voice, text);
            } else if block["type"] == "tool_use" {
                let (id, name) = (block["id"].text().into(), block["name"].text());
                if tools::is_bookkeeping(name) {
                    self.todos.on_call(id, name, &block["input"]);
                } else {
                    out.describe_tool(&id, tools::describe(name, &block["input"]));
                    out.set_status(&id, ToolStatus::Running);
                }
            }
        }
    }

    pub fn on_tool_results(&mut self, line: &Value, tasks: &mut Tasks, out: &mut Outbox) {
        let (blocks, result) = (line["message"]["content"].list(), &line["tool_use_result"]);
        for block in blocks.iter().filter(|block| block["type"] == "tool_result") {
            let (id, failed) = (
                block["tool_use_id"].text().into(),
                block["is_error"].is_true(),
            );
            self.todos.on_result(&id, failed, result, out);
            let Some(tool) = out.tool(&id).cloned() else {
                continue;
            };
            if tasks.outlives(&id, result, out) {
                continue;
            }
            let (is_boxed, output) = (
                self.has_sandbox && tool.kind == ToolKind::Shell,
                content_text(&block["content"]),
            );
            out.describe_tool(&id, tools::with_applied_patch(tool, result));
            out.set_output(&id, &output);
            match failed {
                true if self.denied.remove(&id) => {
                    out.reject(&id, "`permissions` in Claude Code's own settings deny it")
                }
                true if is_boxed && blames_sandbox(&output) => {
                    out.reject(&id, "`sandbox` is enabled in Claude Code's own settings")
                }
                true => out.set_status(&id, ToolStatus::Failed),
                false => out.set_status(&id, ToolStatus::Completed),
            }
        }
    }

    fn draft(&mut self, index: Option<u64>, voice: Voice, message: &Value) -> &ItemId {
        let known = self.drafts.iter().position(|draft| draft.index == index);
        let position = known.unwrap_or_else(|| {
            self.drafts.push(Draft {
                index,
                id: format!("{}:{}", message.text(), index.unwrap_or(0)).into(),
                voice,
                is_open: true,
            });
            self.drafts.len() - 1
        });
        &self.drafts[position].id
    }
}

/// The words in a block or in a delta of one.
fn spoken(block: &Value) -> Option<(Voice, &str)> {
    match block["type"].text() {
        "text" | "text_delta" => Some((Voice::Reply, block["text"].some_text()?)),
        "thinking" | "thinking_delta" => Some((Voice::Reasoning, block["thinking"].some_text()?)),
        _ => None,
    }
}
