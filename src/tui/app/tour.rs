//! The demo's guide. It only watches: a step is over when the user has really done it.

use super::App;
use crate::model::{Decider, Event, EventKind, Resolution, ReviewEvent, Task, TaskId};
use crate::tui::keymap::{Action, KeyScope};

#[derive(Clone, Copy, PartialEq)]
enum Step {
    Queue,
    Steer,
    Answer,
    Subagents,
    Review,
    Land,
}

const STEPS: [Step; 6] = [
    Step::Queue,
    Step::Steer,
    Step::Answer,
    Step::Subagents,
    Step::Review,
    Step::Land,
];

pub struct Tour {
    /// The task that the user is to steer and land.
    lead: TaskId,
    done: Vec<Step>,
}

impl Tour {
    pub(super) fn of(lead: TaskId) -> Self {
        let done = Vec::new();
        Self { lead, done }
    }

    /// A step also ends when the chance to do it has gone, so any order of keys gets through.
    pub(super) fn observe(&mut self, event: &Event) {
        let steps: &[Step] = match &event.kind {
            EventKind::MessageQueued { .. } => &[Step::Queue],
            EventKind::MessageSending { steer: true, .. } => &[Step::Queue, Step::Steer],
            EventKind::TurnFinished { .. } if event.task == self.lead => {
                &[Step::Queue, Step::Steer]
            }
            EventKind::RequestResolved { resolution, .. } if event.subagent.is_some() => {
                match resolution {
                    Resolution::Approved { by: Decider::Rule } => &[],
                    _ => &[Step::Answer],
                }
            }
            EventKind::Review(ReviewEvent::Landed { .. }) => &STEPS,
            _ => &[],
        };
        self.finish(steps);
    }

    fn finish(&mut self, steps: &[Step]) {
        self.done.retain(|step| !steps.contains(step));
        self.done.extend(steps);
    }

    fn next(&self) -> Option<usize> {
        STEPS.iter().position(|step| !self.done.contains(step))
    }
}

impl App {
    /// How far the tour has come, and what to do now. What is to be pressed or typed is in backticks.
    pub fn guidance(&mut self) -> Option<(String, String)> {
        let (task, is_reviewing) = (
            self.entry().map(|entry| &entry.task),
            self.review().is_some(),
        );
        let shows_subagents = task.is_some_and(|task| !task.subagents.is_empty());
        let tour = self.tour.as_mut()?;
        if shows_subagents {
            tour.finish(&[Step::Subagents]);
        }
        if is_reviewing {
            tour.finish(&[Step::Subagents, Step::Review]);
        }
        let (next, lead) = (tour.next(), tour.lead.clone());
        let progress = next.map(|index| format!("{}/{}", index + 1, STEPS.len()));
        Some((
            progress.unwrap_or_default(),
            self.advice(next.map(|index| STEPS[index]), &lead),
        ))
    }

    fn advice(&self, step: Option<Step>, lead: &TaskId) -> String {
        let key = |scope, action| format!("`{}`", self.keymap.key(scope, action));
        let go_to = |wanted: &dyn Fn(&Task) -> bool| {
            let entry = self.board.entries().find(|entry| wanted(&entry.task))?;
            let leader = self.keymap.key(KeyScope::Anywhere, Action::Leader);
            Some(format!(
                "`{leader} {}` goes to {}",
                entry.number?,
                entry.task.name()
            ))
        };
        let way_back = go_to(&|task| task.id == *lead && self.current.as_ref() != Some(lead));
        let way_back = way_back.map(|way| format!("{way}. ")).unwrap_or_default();
        match step {
            Some(Step::Queue) => format!(
                "{way_back}Queue work for after this turn: type `then update the changelog` and press {}.",
                key(KeyScope::Composer, Action::Queue)
            ),
            Some(Step::Steer) => format!(
                "{way_back}Now steer the turn that is running: type `cover logout too` and press {}.",
                key(KeyScope::Composer, Action::Send)
            ),
            Some(Step::Answer) if self.board.requests().is_empty() => {
                "Another task is about to need you. Keep typing if you like.".to_owned()
            }
            Some(Step::Answer) => format!(
                "Another task asks, and your typing could not answer it. {} opens its request here, and {} allows it.",
                key(KeyScope::Anywhere, Action::OpenRequest),
                key(KeyScope::Request, Action::Allow)
            ),
            Some(Step::Subagents) => format!(
                "That was one of three subagents. {}, where you can watch them.",
                go_to(&|task| !task.subagents.is_empty()).unwrap_or_default()
            ),
            Some(Step::Review | Step::Land) if self.review().is_none() => format!(
                "{way_back}{} shows what it changed: a real diff, in a worktree of its own.",
                key(KeyScope::Leader, Action::Diff)
            ),
            Some(Step::Review | Step::Land) => format!(
                "{} comments on a line and {} sends the comments. When it is done and you are happy, {} and {} land it.",
                key(KeyScope::Diff, Action::Comment),
                key(KeyScope::Diff, Action::SendComments),
                key(KeyScope::Diff, Action::Land),
                key(KeyScope::Landing, Action::Land)
            ),
            None => format!(
                "Landed, as a real commit. {} tries the themes. {} quits, and removes all of this.",
                key(KeyScope::Leader, Action::Theme),
                key(KeyScope::Leader, Action::Quit)
            ),
        }
    }
}
