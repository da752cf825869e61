//! What the agent streams in `session/update`.

use serde_json::Value;

use super::call_update::CallUpdate;
use super::controls::Drift;
use super::dialect::{Aside, Speaker};
use super::{Acp, usage};
use crate::agent::json::{self, Lenient};
use crate::agent::{Outbox, Report};
use crate::model::{EventKind, ItemId, Level, Tool, Voice, text};

pub(super) struct OpenText {
    id: ItemId,
    voice: Voice,
    message: Value,
}

impl Acp {
    pub(super) fn on_update(&mut self, update: &Value, out: &mut Outbox) {
        let kind = update["sessionUpdate"].text();
        if kind == "available_commands_update" {
            return self.on_commands(&update["availableCommands"], out);
        }
        // A load replays the history, which our own log already holds.
        if let Some(opening) = &mut self.opening {
            opening.saw_history |= kind.ends_with("_chunk");
            return;
        }
        match kind {
            "agent_message_chunk" => self.on_message_chunk(update, out),
            "agent_thought_chunk" => self.on_chunk(Voice::Reasoning, update, out),
            "tool_call" | "tool_call_update" => {
                let call = self.read_call(update, false, out);
                self.on_call(call, out);
            }
            "usage_update" if self.identify_speaker(update, out) => {
                out.usage(usage::readings(update));
            }
            "plan" => report_steps(update["entries"].list(), out),
            "current_mode_update" => {
                on_drift(self.controls.on_mode(update["currentModeId"].text()), out);
            }
            "config_option_update" => on_drift(self.controls.on_options(update), out),
            "session_info_update" => {
                self.dialect.info(update, out);
                if let Some(title) = update["title"].some_text().map(text::headline) {
                    out.event(EventKind::Titled { title });
                }
            }
            _ => {}
        }
    }

    fn on_commands(&mut self, listed: &Value, out: &mut Outbox) {
        let mut commands = json::slash_commands(listed);
        commands.retain(|command| !self.stops_it_asking(&command.name));
        if commands != self.capabilities.commands {
            self.capabilities.commands = commands;
            if self.opening.is_none() {
                self.announce_capabilities(out);
            }
        }
    }

    /// Sets the speaker, and says whether it is known.
    fn identify_speaker(&mut self, update: &Value, out: &mut Outbox) -> bool {
        let speaker = self.dialect.speaker(update);
        out.speaker = match &speaker {
            Speaker::Subagent(id) => Some(id.clone()),
            Speaker::Main | Speaker::Unknown => None,
        };
        !matches!(speaker, Speaker::Unknown)
    }

    fn on_message_chunk(&mut self, update: &Value, out: &mut Outbox) {
        match self.dialect.aside(update["content"]["text"].text(), update) {
            None => self.on_chunk(Voice::Reply, update, out),
            Some(Aside::Noise) => {}
            Some(Aside::Mode(id)) => on_drift(self.controls.on_mode(&id), out),
            Some(Aside::Notice(level, text)) => {
                self.end_text(out);
                out.notice(level, &text);
            }
            Some(Aside::Error(text)) => {
                self.end_text(out);
                match &mut self.turn {
                    Some(turn) => turn.error = Some(text),
                    None => out.notice(Level::Warning, &text),
                }
            }
        }
    }

    fn on_chunk(&mut self, voice: Voice, update: &Value, out: &mut Outbox) {
        self.on_progress(out);
        if !self.identify_speaker(update, out) {
            return;
        }
        let message = &update["messageId"];
        let is_another = |open: &OpenText| open.voice != voice || open.message != *message;
        if self.texts.get(&out.speaker).is_some_and(is_another) {
            self.end_text(out);
        }
        let open = self.texts.entry(out.speaker.clone());
        let open = open.or_insert_with(|| OpenText {
            id: ItemId::random(),
            voice,
            message: message.clone(),
        });
        out.append_text(&open.id, voice, &json::content_text(&update["content"]));
    }

    fn end_text(&mut self, out: &mut Outbox) {
        if let Some(ended) = self.texts.remove(&out.speaker) {
            out.end_text(&ended.id);
        }
    }

    pub(super) fn end_texts(&mut self, out: &mut Outbox) {
        for (speaker, ended) in self.texts.drain() {
            out.speaker = speaker;
            out.end_text(&ended.id);
        }
    }

    pub(super) fn read_call(
        &mut self,
        raw: &Value,
        is_request: bool,
        out: &mut Outbox,
    ) -> CallUpdate {
        self.on_progress(out);
        let mut call = CallUpdate::read(raw, is_request);
        // Before the dialect learns of a subagent that this call starts.
        self.identify_speaker(raw, out);
        self.dialect.call(raw, &mut call, out);
        if let Some(mode) = call.enters_mode {
            on_drift(self.controls.on_mode(mode), out);
        }
        call
    }

    /// Leaves the call's owner as the speaker.
    pub(super) fn on_call(&mut self, call: CallUpdate, out: &mut Outbox) -> Tool {
        // A request can overtake the text that leads up to it, so a call's end parts texts too.
        let has_no_id = |open: &OpenText| open.message.is_null();
        let parts_text = call.is_over() && self.texts.get(&out.speaker).is_some_and(has_no_id);
        if parts_text || !self.calls.knows(&call.id) {
            self.end_text(out);
        }
        let was_cancelled = self.turn.as_ref().is_some_and(|turn| turn.was_cancelled);
        self.calls.merge(call, was_cancelled, out)
    }
}

fn on_drift(drift: Option<Drift>, out: &mut Outbox) {
    match drift {
        Some(Drift::Into(mode)) => out.report(Report::ModeChanged(mode)),
        Some(Drift::Astray) => out.notice(
            Level::Warning,
            "The agent switched to a mode of its own, and was switched back so that it asks.",
        ),
        None => {}
    }
}

/// Reports a whole to-do list, whose entries each have a `content` and a `status`.
pub(super) fn report_steps(entries: &[Value], out: &mut Outbox) {
    let step = |entry| json::step(entry, "content");
    let steps = entries.iter().map(step).collect();
    out.event(EventKind::PlanUpdated { steps });
}
