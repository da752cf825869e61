//! Work beside our turn: the threads that Codex spawns, and commands that outlive their turn.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{Call, Codex, modes};
use crate::agent::Outbox;
use crate::agent::json::Lenient;
use crate::model::{
    EventKind, Level, Mode, Outcome, Spawn, SubagentId, SubagentKind, SubagentStatus, text,
};

#[derive(Default)]
pub(super) struct Subagents {
    /// By thread, and kept after their end: a parent can give one more work.
    children: BTreeMap<SubagentId, Child>,
    /// Every command that is running, by its item.
    commands: BTreeMap<SubagentId, Command>,
}

/// Its first turn can begin, and even end, before its parent says that it was spawned.
struct Child {
    spawn: Spawn,
    parent: Option<SubagentId>,
    /// The one that it was spawned in. Nothing can change it while the process lives.
    mode: Option<Mode>,
    is_stopping: bool,
    last_words: Option<String>,
    ending: Option<SubagentStatus>,
}

struct Command {
    spawn: Spawn,
    thread: String,
    is_announced: bool,
    is_stopping: bool,
}

impl Subagents {
    pub fn on_item_started(&mut self, thread: &str, item: &Value, out: &Outbox) {
        let call = item["id"].text().into();
        if let ("commandExecution", Some(tool)) = (item["type"].text(), out.tool(&call)) {
            let id = SubagentId::from(call.as_str());
            let spawn = Spawn {
                id: id.clone(),
                kind: SubagentKind::Command,
                description: text::headline(&tool.subject),
                call: Some(call),
                role: None,
            };
            let thread = thread.to_owned();
            self.commands.insert(
                id,
                Command {
                    spawn,
                    thread,
                    is_announced: false,
                    is_stopping: false,
                },
            );
        }
    }

    pub fn on_item_completed(&mut self, item: &Value, out: &mut Outbox) {
        match item["type"].text() {
            "commandExecution" => self.on_command_ended(item, out),
            "agentMessage" => {
                if let Some(speaker) = out.speaker.clone() {
                    self.child(speaker).last_words = Some(item["text"].text().to_owned());
                }
            }
            "subAgentActivity" => self.on_activity(item, out),
            "collabAgentToolCall" if item["tool"] == "spawnAgent" => {
                self.on_spawned(
                    &item["receiverThreadIds"][0],
                    item,
                    item["prompt"].text(),
                    out,
                );
            }
            _ => {}
        }
    }

    /// The commands that still run become subagents, unless the turn's end takes them along.
    pub fn leave_commands_behind(&mut self, thread: &str, outcome: &Outcome, out: &mut Outbox) {
        for command in self
            .commands
            .values_mut()
            .filter(|command| command.thread == thread)
        {
            if *outcome == Outcome::Cancelled {
                command.is_stopping = true;
            } else if !command.is_stopping && !std::mem::replace(&mut command.is_announced, true) {
                let spawn = command.spawn.clone();
                out.event(EventKind::SubagentStarted { spawn });
            }
        }
    }

    fn on_command_ended(&mut self, item: &Value, out: &mut Outbox) {
        let command = self.commands.remove(&item["id"].text().into());
        if let Some(command) = command.filter(|command| command.is_announced) {
            let status = match item["status"].text() {
                "completed" => SubagentStatus::Completed,
                _ if command.is_stopping => SubagentStatus::Cancelled,
                _ => SubagentStatus::Failed,
            };
            out.end_subagent(&command.spawn, status, None);
        }
    }

    /// Newer models name a subagent by a path below the root's, and do not show its prompt.
    fn on_activity(&mut self, item: &Value, out: &mut Outbox) {
        let (thread, path) = (&item["agentThreadId"], item["agentPath"].text());
        let Some((_, name)) = path.trim_start_matches('/').rsplit_once('/') else {
            return;
        };
        let id = thread.text().into();
        match item["kind"].text() {
            "started" => self.on_spawned(thread, item, name, out),
            // One from before a resume, which shows again if this sets it to work.
            "interacted" if !self.children.contains_key(&id) => {
                let child = self.child(id);
                child.describe(item, name, out);
                child.ending = Some(SubagentStatus::Completed);
            }
            _ => {}
        }
    }

    fn on_spawned(&mut self, thread: &Value, item: &Value, description: &str, out: &mut Outbox) {
        let Some(thread) = thread.some_text() else {
            return;
        };
        let child = self.child(thread.into());
        child.describe(item, description, out);
        child.announce(out);
        child.report_ending(out);
    }

    fn child(&mut self, id: SubagentId) -> &mut Child {
        self.children.entry(id.clone()).or_insert_with(|| Child {
            spawn: Spawn {
                id,
                kind: SubagentKind::Agent,
                call: None,
                role: None,
                description: "subagent".to_owned(),
            },
            parent: None,
            mode: None,
            is_stopping: false,
            last_words: None,
            ending: None,
        })
    }
}

impl Child {
    fn describe(&mut self, call: &Value, description: &str, out: &Outbox) {
        self.spawn.call = Some(call["id"].text().into());
        self.spawn.description = text::headline(description);
        self.parent.clone_from(&out.speaker);
    }

    fn announce(&self, out: &mut Outbox) {
        out.speaker.clone_from(&self.parent);
        let spawn = self.spawn.clone();
        out.event(EventKind::SubagentStarted { spawn });
    }

    fn report_ending(&self, out: &mut Outbox) {
        if let Some(status) = self.ending {
            out.speaker.clone_from(&self.parent);
            out.end_subagent(&self.spawn, status, self.last_words.clone());
        }
    }
}

impl Codex {
    pub(super) fn on_subagent_working(&mut self, id: SubagentId, out: &mut Outbox) {
        let parent = self.subagents.child(id.clone()).parent.clone();
        let inherited = parent.and_then(|parent| self.subagents.child(parent).mode);
        let child = self.subagents.child(id.clone());
        let is_too_loose = child
            .mode
            .is_some_and(|mode| modes::is_loose(mode) && mode != self.wanted_mode);
        child.mode = child.mode.or(inherited).or(self.mode);
        child.last_words = None;
        if child.ending.take().is_some() {
            child.announce(out);
        }
        if is_too_loose {
            let (name, wanted) = (&child.spawn.description, self.wanted_mode.name());
            let text = format!(
                "Stopped the subagent `{name}`: it began in a looser mode, and Codex cannot move it to {wanted}."
            );
            out.speaker = None;
            out.notice(Level::Warning, &text);
            child.is_stopping = true;
        }
        if child.is_stopping {
            self.stop_subagent(id, out);
        }
    }

    pub(super) fn on_subagent_done(
        &mut self,
        id: &SubagentId,
        outcome: &Outcome,
        out: &mut Outbox,
    ) {
        let child = self.subagents.child(id.clone());
        let (status, result) = match outcome {
            Outcome::Completed { .. } => (SubagentStatus::Completed, child.last_words.take()),
            Outcome::Failed { failure } => (SubagentStatus::Failed, Some(failure.to_string())),
            Outcome::Cancelled | Outcome::Interrupted => (SubagentStatus::Cancelled, None),
        };
        (child.ending, child.last_words) = (Some(status), result);
        child.report_ending(out);
        // Nothing else tells its parent, which would go on waiting for it.
        let was_stopped =
            std::mem::take(&mut child.is_stopping) && status == SubagentStatus::Cancelled;
        let parent = child
            .parent
            .as_ref()
            .map_or(self.thread.as_str(), SubagentId::as_str);
        if let Some(turn) = self.running.get(parent).filter(|_| was_stopped) {
            let text = format!("I stopped the subagent `{}`.", child.spawn.description);
            let input = json!([{"type": "text", "text": text}]);
            let params = json!({"threadId": parent, "expectedTurnId": turn, "input": input});
            self.rpc.request(Call::Unheeded, "turn/steer", params, out);
        }
    }

    pub(super) fn stop_subagent(&mut self, id: SubagentId, out: &mut Outbox) {
        if let Some(command) = self.subagents.commands.get_mut(&id) {
            command.is_stopping = true;
            let (method, params) = (
                "thread/backgroundTerminals/list",
                json!({"threadId": command.thread}),
            );
            return self
                .rpc
                .request(Call::ListCommands(id), method, params, out);
        }
        // One that has no turn yet is stopped as that begins.
        if let Some(turn) = self.running.get(id.as_str()) {
            let params = json!({"threadId": id, "turnId": turn});
            self.rpc
                .request(Call::Unheeded, "turn/interrupt", params, out);
        }
        let child = self.subagents.child(id);
        child.is_stopping = child.ending.is_none();
    }

    pub(super) fn terminate(&mut self, id: &SubagentId, listed: &Value, out: &mut Outbox) {
        let Some(command) = self.subagents.commands.get(id) else {
            return;
        };
        let mut processes = listed["data"].list().iter();
        let Some(process) = processes.find(|process| process["itemId"] == id.as_str()) else {
            let text = format!(
                "Codex has no process to stop for `{}`.",
                command.spawn.description
            );
            return out.notice(Level::Warning, &text);
        };
        let params = json!({"threadId": command.thread, "processId": process["processId"]});
        self.rpc.request(
            Call::Unheeded,
            "thread/backgroundTerminals/terminate",
            params,
            out,
        );
    }
}
