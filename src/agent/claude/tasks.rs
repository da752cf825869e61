//! What Claude Code calls tasks: subagents, and commands that run for long or in the background.
//!
//! A command's output is not streamed, so it is polled for as long as the command runs.

use std::collections::BTreeMap;
use std::time::Duration;

use serde_json::{Value, json};

use super::control::{Control, Controls};
use crate::agent::Outbox;
use crate::agent::json::Lenient;
use crate::model::{
    EventKind, ItemId, Spawn, SubagentId, SubagentKind, SubagentStatus, Usage, text,
};

const POLL_INTERVAL: Duration = Duration::from_millis(500);

#[derive(Default)]
pub(super) struct Tasks(BTreeMap<SubagentId, Task>);

struct Task {
    spawn: Spawn,
    parent: Option<SubagentId>,
    /// A command in the foreground is only a tool call.
    is_subagent: bool,
    polls_unanswered: u32,
    bytes_seen: u64,
    /// How a command ended, while the last of its output is being fetched.
    ending: Option<SubagentStatus>,
}

impl Tasks {
    pub fn on_started(&mut self, line: &Value, out: &mut Outbox) {
        let id = SubagentId::from(line["task_id"].text());
        let call = line["tool_use_id"].some_text().map(ItemId::from);
        let caller = call.as_ref().and_then(|call| out.caller(call)).cloned();
        let tool = call.as_ref().and_then(|call| out.tool(call));
        let (kind, description) = match (line["task_type"].text(), tool) {
            ("local_bash", Some(tool)) => (SubagentKind::Command, tool.subject.as_str()),
            ("local_bash", None) => (SubagentKind::Command, line["description"].text()),
            _ => (SubagentKind::Agent, line["description"].text()),
        };
        let mut task = Task {
            spawn: Spawn {
                id: id.clone(),
                kind,
                call,
                role: line["subagent_type"].some_text().map(str::to_owned),
                description: text::headline(description),
            },
            parent: line["parent_task_id"]
                .some_text()
                .map(Into::into)
                .or(caller),
            is_subagent: false,
            polls_unanswered: 0,
            bytes_seen: 0,
            ending: None,
        };
        if kind == SubagentKind::Agent || line["is_backgrounded"].is_true() {
            task.announce(out);
        }
        self.0.insert(id, task);
    }

    /// Whether the call's work goes on, so that its result says only that.
    pub fn outlives(&mut self, call: &ItemId, result: &Value, out: &mut Outbox) -> bool {
        let mut tasks = self.0.values_mut();
        let Some(task) = tasks.find(|task| task.spawn.call.as_ref() == Some(call)) else {
            return false;
        };
        // A command that overruns its time is moved to the background.
        if !task.is_subagent && result["backgroundTaskId"].is_string() {
            task.announce(out);
        }
        task.is_subagent
    }

    pub fn on_ended(&mut self, line: &Value, controls: &mut Controls, out: &mut Outbox) {
        on_progress(line, out);
        let id = SubagentId::from(line["task_id"].text());
        let Some(mut task) = self.0.remove(&id) else {
            return;
        };
        let summary = line["summary"].some_text();
        let (status, result) = match line["status"].text() {
            "completed" => (SubagentStatus::Completed, summary),
            "stopped" => (SubagentStatus::Cancelled, None),
            _ => (SubagentStatus::Failed, summary),
        };
        match task.spawn.kind {
            SubagentKind::Agent => task.end(status, result, out),
            SubagentKind::Command if task.is_subagent => {
                task.ending = Some(status);
                task.poll(controls, out);
                self.0.insert(id, task);
            }
            SubagentKind::Command => {}
        }
    }

    pub fn poll_interval(&self) -> Option<Duration> {
        self.0.values().any(Task::is_due).then_some(POLL_INTERVAL)
    }

    pub fn poll(&mut self, controls: &mut Controls, out: &mut Outbox) {
        let due = self.0.values_mut().filter(|task| task.is_due());
        due.for_each(|task| task.poll(controls, out));
    }

    pub fn on_output(&mut self, id: &SubagentId, output: &Value, out: &mut Outbox) {
        let Some(task) = self.0.get_mut(id) else {
            return;
        };
        task.polls_unanswered = task.polls_unanswered.saturating_sub(1);
        let total = output["total_bytes"].as_u64().unwrap_or_default();
        if let Some(call) = task.spawn.call.as_ref().filter(|_| total > task.bytes_seen) {
            out.speaker.clone_from(&task.parent);
            out.append_output(
                call,
                &unseen(output["output"].text(), total - task.bytes_seen),
            );
            task.bytes_seen = total;
        }
        if let (Some(status), 0) = (task.ending, task.polls_unanswered) {
            task.end(status, None, out);
            self.0.remove(id);
        }
    }
}

impl Task {
    fn announce(&mut self, out: &mut Outbox) {
        self.is_subagent = true;
        out.speaker.clone_from(&self.parent);
        let spawn = self.spawn.clone();
        out.event(EventKind::SubagentStarted { spawn });
    }

    fn end(&self, status: SubagentStatus, result: Option<&str>, out: &mut Outbox) {
        out.speaker.clone_from(&self.parent);
        out.end_subagent(&self.spawn, status, result.map(str::to_owned));
    }

    fn is_due(&self) -> bool {
        self.spawn.kind == SubagentKind::Command && self.polls_unanswered == 0
    }

    fn poll(&mut self, controls: &mut Controls, out: &mut Outbox) {
        self.polls_unanswered += 1;
        let request = json!({"subtype": "get_task_output", "task_id": self.spawn.id});
        controls.request(Control::Output(self.spawn.id.clone()), request, out);
    }
}

pub(super) fn on_progress(line: &Value, out: &mut Outbox) {
    out.speaker = Some(line["task_id"].text().into());
    out.usage(Usage {
        context_tokens: line["usage"]["total_tokens"].count(),
        ..Usage::default()
    });
}

/// The last `bytes` of an output, of which only the `tail` is to be had.
fn unseen(tail: &str, bytes: u64) -> String {
    let start = usize::try_from(bytes)
        .ok()
        .and_then(|bytes| tail.len().checked_sub(bytes));
    match start {
        Some(start) => tail[tail.ceil_char_boundary(start)..].to_owned(),
        None => format!("[{} bytes skipped]\n{tail}", bytes - tail.len() as u64),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_new_output_is_taken_and_a_gap_is_marked() {
        assert_eq!(unseen("one\ntwo\n", 4), "two\n");
        assert_eq!(unseen("two\n", 10), "[6 bytes skipped]\ntwo\n");
    }
}
