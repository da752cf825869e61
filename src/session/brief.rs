//! What a new conversation is told of the turns before it. It comes from our log, and no model.

use std::collections::VecDeque;
use std::fmt::Write;

use super::manager::Shared;
use crate::model::{
    Body, Delivery, EventKind, FilePath, History, Refusal, StepStatus, Task, Voice,
};

/// The user's instructions have one budget and the latest turns another, so neither crowds the other out.
const INSTRUCTION_BYTES: usize = 32 * 1024;
const RECENT_BYTES: usize = 24 * 1024;
const REPLY_BYTES: usize = 4 * 1024;
/// However many instructions there are, each keeps this much.
const LEAST_BYTES: usize = 80;
const FILES_NAMED: usize = 100;

#[derive(Default)]
struct Notes {
    instructions: Vec<String>,
    /// Lines of the latest turns, within their budget.
    recent: VecDeque<String>,
    recent_bytes: usize,
}

impl Shared {
    /// Of the turns up to `last` that have not been rewound. `None` if there are none.
    pub(super) fn brief(&self, task: &Task, last: u32) -> Result<Option<String>, Refusal> {
        let is_told = |number: u32| {
            number <= last
                && task
                    .find_turn(Some(number))
                    .is_ok_and(|it| !it.is_forgotten)
        };
        let (mut notes, mut turn) = (Notes::default(), History::default());
        self.store.task(&task.id).read_events(|event| {
            if event.kind == EventKind::TurnStarted {
                notes.take(std::mem::take(&mut turn), task);
            }
            if event.subagent.is_none() && event.turn.is_some_and(is_told) {
                turn.apply(&event);
            }
            Ok::<_, Refusal>(())
        })?;
        notes.take(turn, task);
        Ok((!notes.instructions.is_empty()).then(|| notes.write(task)))
    }
}

impl Notes {
    fn take(&mut self, turn: History, task: &Task) {
        for item in turn.main.items() {
            let line = match &item.body {
                Body::User {
                    delivery: Some(Delivery::Cancelled),
                    ..
                } => continue,
                Body::User { message, .. } => {
                    (self.instructions).push(shortened(&message.text, INSTRUCTION_BYTES));
                    format!("User: see instruction {}.", self.instructions.len())
                }
                Body::Text { voice, text, .. } if *voice == Voice::Reply && !text.is_empty() => {
                    format!("Agent: {}", shortened(text, REPLY_BYTES))
                }
                Body::Tool(call) => {
                    let headline = call.tool.headline(&task.identity.dir);
                    format!("[{}] {headline}", call.status.name())
                }
                Body::Request {
                    ask,
                    resolution: Some(resolution),
                    ..
                } => format!("[{}] {resolution}", ask.headline(&task.identity.dir)),
                Body::TurnEnd { outcome, .. } if !outcome.is_completed() => {
                    format!("[{}]", crate::model::text::headline(&outcome.to_string()))
                }
                _ => continue,
            };
            self.recent_bytes += line.len();
            self.recent.push_back(line);
            while self.recent_bytes > RECENT_BYTES {
                self.recent_bytes -= self.recent.pop_front().map_or(0, |line| line.len());
            }
        }
    }

    fn write(self, task: &Task) -> String {
        let mut brief = String::from(
            "This is the record of an earlier conversation about a task. The files are as that left \
             them.\n\n## The user's instructions, oldest first\n",
        );
        let each = fair_share(self.instructions.iter().map(String::len).collect());
        for (instruction, number) in self.instructions.iter().zip(1..) {
            writeln!(brief, "{number}. {}", shortened(instruction, each)).ok();
        }
        if !task.plan.is_empty() {
            brief.push_str("\n## The plan\n");
        }
        for step in &task.plan {
            let mark = if step.status == StepStatus::Completed {
                'x'
            } else {
                ' '
            };
            writeln!(brief, "- [{mark}] {}", step.text).ok();
        }
        let tally = &task.work.tally;
        if tally.files > 0 {
            let paths = tally.paths.iter().take(FILES_NAMED).map(FilePath::text);
            let paths = paths.collect::<Vec<_>>().join("\n- ");
            writeln!(brief, "\n## Changed so far: {tally}\n- {paths}").ok();
        }
        brief + "\n## The latest turns\n" + &Vec::from(self.recent).join("\n")
    }
}

/// The length to cut the longest texts to, so that all fit the budget and the short stay whole.
fn fair_share(mut lengths: Vec<usize>) -> usize {
    lengths.sort_unstable();
    let mut room = INSTRUCTION_BYTES;
    for (index, length) in lengths.iter().enumerate() {
        let share = room / (lengths.len() - index);
        if *length > share {
            return share.max(LEAST_BYTES);
        }
        room -= length;
    }
    INSTRUCTION_BYTES
}

/// Its start and its end.
pub(super) fn shortened(text: &str, limit: usize) -> String {
    let text = text.trim();
    if text.len() <= limit {
        return text.to_owned();
    }
    let start = &text[..text.floor_char_boundary(limit / 2)];
    let end = &text[text.ceil_char_boundary(text.len() - limit / 2)..];
    format!("{start} […] {end}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_long_instruction_does_not_cost_the_short_ones_a_word() {
        assert_eq!(fair_share(vec![100, 1 << 20, 300]), INSTRUCTION_BYTES - 400);
        assert_eq!(shortened("ééé middle ééé", 10), "éé […] éé");
    }
}
