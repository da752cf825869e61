//! Where a driver puts what it has to say, to the agent and to us.
//!
//! It remembers the open texts and tool calls, so a driver can pass on whatever form its agent
//! sends (deltas, the whole so far, repeats) and each piece is reported once.

use std::collections::HashMap;

use serde_json::Value;

use super::{Report, SideCall};
use crate::config::Limits;
use crate::model::{
    Ask, EventKind, ItemId, Level, QuotaWindow, RequestId, Spawn, SubagentId, SubagentStatus,
    Tokens, Tool, ToolStatus, Usage, Voice,
};

const TEXT_BYTES: usize = 16 * 1024 * 1024;
/// No agent says when its sandbox has stopped a command, but the system does.
const SANDBOX_REFUSALS: &[&str] = &["Read-only file system", "Operation not permitted"];

#[derive(Default)]
pub struct Outbox {
    wire: Vec<Value>,
    side_calls: Vec<SideCall>,
    wants_relaunch: bool,
    reports: Vec<Report>,
    /// Who the message being translated comes from, if not the main agent.
    pub(super) speaker: Option<SubagentId>,
    texts: HashMap<ItemId, OpenText>,
    calls: HashMap<ItemId, OpenCall>,
    last_notice: String,
    output_limit: Option<usize>,
    /// What was not understood.
    strays: Vec<String>,
}

struct OpenText {
    speaker: Option<SubagentId>,
    so_far: String,
}

struct OpenCall {
    speaker: Option<SubagentId>,
    tool: Tool,
    status: ToolStatus,
    /// As reported, so within the limit.
    output: String,
    output_bytes: usize,
}

impl Outbox {
    pub(super) fn keep_to(&mut self, limits: &Limits) {
        self.output_limit = Some(limits.tool_output_bytes);
    }

    fn output_limit(&self) -> usize {
        self.output_limit.unwrap_or(Limits::TOOL_OUTPUT_BYTES)
    }

    /// Messages for the agent.
    pub fn take_wire(&mut self) -> Vec<Value> {
        std::mem::take(&mut self.wire)
    }

    pub fn take_side_calls(&mut self) -> Vec<SideCall> {
        std::mem::take(&mut self.side_calls)
    }

    pub fn wants_relaunch(&self) -> bool {
        self.wants_relaunch
    }

    pub fn take_reports(&mut self) -> Vec<Report> {
        std::mem::take(&mut self.reports)
    }

    pub(super) fn send(&mut self, message: Value) {
        self.wire.push(message);
    }

    pub(super) fn call_aside(&mut self, call: SideCall) {
        self.side_calls.push(call);
    }

    /// Before `Ready`: ends the agent, and has the same driver prepare and start another.
    pub(super) fn relaunch(&mut self) {
        self.wants_relaunch = true;
    }

    pub(super) fn report(&mut self, report: Report) {
        if matches!(report, Report::TurnEnded(_) | Report::Lost(_)) {
            self.end_texts();
            self.last_notice.clear();
        }
        self.reports.push(report);
    }

    pub(super) fn event(&mut self, kind: EventKind) {
        if let Some(Report::Event(speaker, last)) = self.reports.last_mut()
            && *speaker == self.speaker
            && last.absorb(&kind)
        {
            return;
        }
        self.reports.push(Report::Event(self.speaker.clone(), kind));
    }

    pub(super) fn usage(&mut self, usage: Usage) {
        if usage != Usage::default() {
            self.event(EventKind::Usage { usage });
        }
    }

    pub(super) fn tokens(&mut self, tokens: Tokens) {
        if tokens != Tokens::default() {
            self.event(EventKind::TokensUsed { tokens });
        }
    }

    pub(super) fn quota(&mut self, windows: Vec<QuotaWindow>) {
        if !windows.is_empty() {
            self.event(EventKind::QuotaKnown { windows });
        }
    }

    /// Also closes the call that stands for it, which is the current speaker's.
    pub(super) fn end_subagent(
        &mut self,
        spawn: &Spawn,
        status: SubagentStatus,
        result: Option<String>,
    ) {
        if let Some(call) = &spawn.call {
            self.set_status(call, status.into());
        }
        let id = spawn.id.clone();
        self.event(EventKind::SubagentEnded { id, status, result });
    }

    /// A repeat of the last notice is dropped.
    pub(super) fn notice(&mut self, level: Level, text: &str) {
        if !text.is_empty() && text != self.last_notice {
            text.clone_into(&mut self.last_notice);
            let text = text.to_owned();
            self.event(EventKind::Notice { level, text });
        }
    }

    pub(super) fn ask(&mut self, call: Option<ItemId>, ask: Ask) -> RequestId {
        let id = RequestId::random();
        self.reports.push(Report::Asked {
            id: id.clone(),
            call,
            subagent: self.speaker.clone(),
            ask,
        });
        id
    }

    pub(super) fn screen(&mut self, call: Option<ItemId>, tool: Tool) -> RequestId {
        let id = RequestId::random();
        self.reports.push(Report::Screen {
            id: id.clone(),
            call,
            subagent: self.speaker.clone(),
            tool,
        });
        id
    }

    /// A text starts with its first delta, so an empty one never shows.
    pub(super) fn append_text(&mut self, id: &ItemId, voice: Voice, delta: &str) {
        if delta.is_empty() {
            return;
        }
        if let Some(open) = self.texts.get_mut(id) {
            if open.so_far.len() + delta.len() > TEXT_BYTES {
                return self.notice(
                    Level::Warning,
                    "Left out the rest of a text of over 16 MiB.",
                );
            }
            open.so_far.push_str(delta);
        } else {
            let (speaker, so_far) = (self.speaker.clone(), delta.to_owned());
            self.texts.insert(id.clone(), OpenText { speaker, so_far });
            let id = id.clone();
            self.event(EventKind::TextStarted { id, voice });
        }
        self.delta(id, delta);
    }

    /// The whole of a text, which may have been streamed already.
    pub(super) fn finish_text(&mut self, id: &ItemId, voice: Voice, whole: &str) {
        let so_far = self.texts.get(id).map_or("", |open| &open.so_far);
        match whole.strip_prefix(so_far) {
            Some(rest) => self.append_text(id, voice, rest),
            None => self.replace(id, whole),
        }
        self.end_text(id);
    }

    pub(super) fn end_text(&mut self, id: &ItemId) {
        if self.texts.remove(id).is_some() {
            self.event(EventKind::TextEnded { id: id.clone() });
        }
    }

    /// Ends the texts of the current speaker.
    pub(super) fn end_texts(&mut self) {
        let open = self.texts.iter();
        let own = open.filter(|(_, text)| text.speaker == self.speaker);
        let mut ids: Vec<_> = own.map(|(id, _)| id.clone()).collect();
        ids.sort();
        ids.iter().for_each(|id| self.end_text(id));
    }

    pub(super) fn replace(&mut self, id: &ItemId, text: &str) {
        let (id, text) = (id.clone(), text.to_owned());
        self.event(EventKind::TextReplaced { id, text });
    }

    fn delta(&mut self, id: &ItemId, text: &str) {
        if !text.is_empty() {
            let (id, text) = (id.clone(), text.to_owned());
            self.event(EventKind::TextDelta { id, text });
        }
    }

    /// The description of an open call.
    pub(super) fn tool(&self, id: &ItemId) -> Option<&Tool> {
        self.calls.get(id).map(|call| &call.tool)
    }

    /// The subagent that made an open call.
    pub(super) fn caller(&self, id: &ItemId) -> Option<&SubagentId> {
        self.calls.get(id)?.speaker.as_ref()
    }

    /// Starts a call, or corrects its description.
    pub(super) fn describe_tool(&mut self, id: &ItemId, tool: Tool) {
        let id = id.clone();
        match self.calls.get_mut(&id) {
            Some(call) if call.tool == tool => {}
            Some(call) => {
                call.tool = tool.clone();
                self.event(EventKind::ToolUpdated { id, tool });
            }
            None => {
                let call = OpenCall {
                    speaker: self.speaker.clone(),
                    tool: tool.clone(),
                    status: ToolStatus::Pending,
                    output: String::new(),
                    output_bytes: 0,
                };
                self.calls.insert(id.clone(), call);
                self.event(EventKind::ToolStarted { id, tool });
            }
        }
    }

    pub(super) fn append_output(&mut self, id: &ItemId, delta: &str) {
        let limit = self.output_limit();
        if let Some(call) = self.calls.get_mut(id) {
            let room = limit.saturating_sub(call.output_bytes);
            let kept = &delta[..delta.floor_char_boundary(room)];
            call.output.push_str(kept);
            call.output_bytes += delta.len();
            self.delta(id, kept);
        }
    }

    /// The whole output so far.
    pub(super) fn set_output(&mut self, id: &ItemId, whole: &str) {
        let limit = self.output_limit();
        if let Some(call) = self.calls.get_mut(id) {
            let kept = &whole[..whole.floor_char_boundary(limit)];
            let before = std::mem::replace(&mut call.output, kept.to_owned());
            call.output_bytes = whole.len();
            match kept.strip_prefix(&before) {
                Some(rest) => self.delta(id, rest),
                None => self.replace(id, kept),
            }
        }
    }

    pub(super) fn set_status(&mut self, id: &ItemId, status: ToolStatus) {
        let Some(call) = self.calls.get_mut(id).filter(|call| call.status != status) else {
            return;
        };
        call.status = status;
        if !status.is_open() {
            let (kept, total) = (call.output.len(), call.output_bytes);
            self.calls.remove(id);
            if kept < total {
                self.delta(id, &format!("\n[cut: the whole output was {total} bytes]"));
            }
        }
        let id = id.clone();
        self.event(EventKind::ToolStatus { id, status });
    }

    /// Fails a call that the agent's own sandbox or policy has refused, and says which setting did.
    pub(super) fn reject(&mut self, id: &ItemId, setting: &str) {
        if self.calls.contains_key(id) {
            // Past the limit on output too.
            self.delta(id, &format!("\n[sandbox_rejected: {setting}]"));
            self.set_status(id, ToolStatus::Failed);
        }
    }

    pub(super) fn diagnose(&mut self, line: &str) {
        self.strays.push(line.to_owned());
    }

    pub(super) fn take_strays(&mut self) -> Vec<String> {
        std::mem::take(&mut self.strays)
    }
}

/// Of the output of a command that failed in a sandbox.
pub(super) fn blames_sandbox(output: &str) -> bool {
    SANDBOX_REFUSALS.iter().any(|words| output.contains(words))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn streamed(out: &mut Outbox) -> Vec<String> {
        let text = |report| match report {
            Report::Event(_, EventKind::TextDelta { text, .. }) => Some(text),
            Report::Event(_, EventKind::TextReplaced { text, .. }) => Some(format!("={text}")),
            _ => None,
        };
        out.take_reports().into_iter().filter_map(text).collect()
    }

    #[test]
    fn text_that_comes_as_deltas_and_then_whole_is_reported_once() {
        let (mut out, id) = (Outbox::default(), ItemId::from("a"));
        out.append_text(&id, Voice::Reply, "one ");
        out.finish_text(&id, Voice::Reply, "one two");
        out.append_text(&id, Voice::Reply, "draft");
        out.finish_text(&id, Voice::Reply, "final");
        assert_eq!(streamed(&mut out), ["one two", "draft", "=final"]);
    }

    #[test]
    fn long_output_is_cut_between_characters_and_says_how_long_it_was() {
        let (mut out, id) = (Outbox::default(), ItemId::from("a"));
        out.describe_tool(&id, Tool::default());
        out.append_output(&id, &"日".repeat(100_000));
        out.append_output(&id, "x");
        out.set_status(&id, ToolStatus::Completed);
        let kept = "日".repeat(Limits::TOOL_OUTPUT_BYTES / 3);
        assert_eq!(
            streamed(&mut out),
            [kept + "\n[cut: the whole output was 300001 bytes]"]
        );
    }
}
