//! The to-do list, which Claude Code changes by tool calls: mostly an entry at a time.

use std::collections::HashMap;

use serde_json::Value;

use crate::agent::Outbox;
use crate::agent::json::{self, Lenient};
use crate::model::{EventKind, ItemId, Step};

#[derive(Default)]
pub(super) struct Todos {
    /// By the id that it gave each.
    steps: Vec<(String, Step)>,
    /// The name and input of each call that has no result yet.
    calls: HashMap<ItemId, (String, Value)>,
}

impl Todos {
    pub fn on_call(&mut self, id: ItemId, name: &str, input: &Value) {
        self.calls.insert(id, (name.to_owned(), input.clone()));
    }

    pub fn on_result(&mut self, id: &ItemId, failed: bool, result: &Value, out: &mut Outbox) {
        let Some((name, input)) = self.calls.remove(id).filter(|_| !failed) else {
            return;
        };
        let entry = |task: &Value| (task["id"].text().to_owned(), json::step(task, "subject"));
        match name.as_str() {
            "TodoWrite" => {
                let todos = input["todos"].list().iter();
                let steps = todos.map(|todo| json::step(todo, "content")).collect();
                return out.event(EventKind::PlanUpdated { steps });
            }
            "TaskCreate" => self.steps.push(entry(&result["task"])),
            "TaskList" => self.steps = result["tasks"].list().iter().map(entry).collect(),
            "TaskUpdate" if self.update(&input) => {}
            _ => return,
        }
        // Subagents share this list.
        out.speaker = None;
        self.report(out);
    }

    pub fn clear(&mut self, out: &mut Outbox) {
        self.steps.clear();
        self.report(out);
    }

    /// Whether the entry is known.
    fn update(&mut self, change: &Value) -> bool {
        let Some(index) = self
            .steps
            .iter()
            .position(|(id, _)| change["taskId"] == *id)
        else {
            return false;
        };
        let (step, changed) = (&mut self.steps[index].1, json::step(change, "subject"));
        if !changed.text.is_empty() {
            step.text = changed.text;
        }
        match change["status"].text() {
            "" => {}
            "deleted" => drop(self.steps.remove(index)),
            _ => step.status = changed.status,
        }
        true
    }

    fn report(&self, out: &mut Outbox) {
        let steps = self.steps.iter().map(|(_, step)| step.clone()).collect();
        out.event(EventKind::PlanUpdated { steps });
    }
}
