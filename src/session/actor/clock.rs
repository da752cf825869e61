//! What the passing of time alone does to a task.

use std::time::Duration;

use jiff::Timestamp;
use tokio::task::block_in_place;
use tokio::time::Instant;

use super::Actor;
use crate::config::Limits;
use crate::model::{Command, Failure, FailureCode, Level, Phase, Task};

/// How often the lock is looked at when no write does, and the calendar, which goes on while a
/// laptop sleeps and timers do not.
const ROUND: Duration = Duration::from_mins(1);

/// How long a turn has taken and been silent. Time spent waiting for the user counts for neither.
#[derive(Default)]
pub(super) struct TurnClock {
    turn: u32,
    /// When it was last read, if it is running.
    read_at: Option<Instant>,
    worked: Duration,
    silent: Duration,
    has_warned: bool,
}

#[derive(Debug, PartialEq)]
enum Overrun {
    LongSilence(Duration),
    Limit {
        setting: &'static str,
        length: Duration,
    },
}

impl TurnClock {
    fn read(&mut self, task: &Task) {
        let now = Instant::now();
        let passed = self.read_at.map_or(Duration::ZERO, |then| now - then);
        (self.worked, self.silent) = (self.worked + passed, self.silent + passed);
        if self.turn != task.turns {
            *self = Self {
                turn: task.turns,
                ..Self::default()
            };
        }
        let is_running = task.phase() == Some(Phase::Working) && task.requests.is_empty();
        self.read_at = is_running.then_some(now);
    }

    pub fn on_output(&mut self, task: &Task) {
        self.read(task);
        (self.silent, self.has_warned) = (Duration::ZERO, false);
    }

    /// What comes first, and in how long.
    fn next(&self, limits: &Limits) -> Option<(Duration, Overrun)> {
        self.read_at?;
        let limit = |length: Option<Duration>, spent, setting| {
            length.map(|length| {
                (
                    length.saturating_sub(spent),
                    Overrun::Limit { setting, length },
                )
            })
        };
        let warning = limits.silence_warning.map(|length| {
            (
                length.saturating_sub(self.silent),
                Overrun::LongSilence(length),
            )
        });
        let due = [
            limit(limits.turn, self.worked, "turn_minutes"),
            limit(limits.silence, self.silent, "silence_minutes"),
            warning.filter(|_| !self.has_warned),
        ];
        due.into_iter().flatten().min_by_key(|(wait, _)| *wait)
    }
}

impl Actor<'_> {
    /// `None` for a task with no work, which costs no timer.
    pub(super) fn next_alarm(&mut self) -> Option<Instant> {
        let overrun = self.next_overrun().map(|(wait, _)| wait);
        let task = self.machine.task();
        let waits = [
            overrun,
            time_to_resume(task),
            task.has_work().then_some(ROUND),
        ];
        Some(Instant::now() + waits.into_iter().flatten().min()?)
    }

    pub(super) fn on_alarm(&mut self) {
        let agent = self.machine.task().identity.agent.clone();
        match self.next_overrun().filter(|(wait, _)| wait.is_zero()) {
            Some((_, Overrun::LongSilence(length))) => {
                self.clock.has_warned = true;
                let minutes = length.as_secs_f64() / 60.0;
                let text = format!(
                    "{agent} has been silent for {minutes} minutes. Interrupt the turn if it is stuck."
                );
                self.machine().notice(Level::Warning, text);
            }
            Some((_, Overrun::Limit { setting, length })) => {
                let minutes = length.as_secs_f64() / 60.0;
                let message = format!("The turn was stopped at its limit: {setting} = {minutes}.");
                let remedy =
                    format!("Send a message to go on, or raise that under [agents.{agent}].");
                self.machine()
                    .fail_turn(Failure::new(FailureCode::Timeout, message).remedied_by(remedy));
            }
            None => {}
        }
        if time_to_resume(self.machine.task()) == Some(Duration::ZERO)
            && let Err(refusal) = block_in_place(|| self.on_command(Command::ResumeQueue))
        {
            self.machine().give_up_waiting(&refusal);
        }
        self.flush().ok();
    }

    fn next_overrun(&mut self) -> Option<(Duration, Overrun)> {
        let task = self.machine.task();
        self.clock.read(task);
        self.clock.next(
            &self
                .shared
                .config
                .agents
                .get(&task.identity.agent)
                .ok()?
                .limits,
        )
    }
}

fn time_to_resume(task: &Task) -> Option<Duration> {
    let left = task.resumes_at?.duration_since(Timestamp::now());
    Some(left.try_into().unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::*;

    const MINUTE: Duration = Duration::from_mins(1);

    #[test]
    fn silence_is_told_once_and_only_a_limit_ends_a_turn() {
        let mut clock = TurnClock {
            read_at: Some(Instant::now()),
            worked: 9 * MINUTE,
            silent: 2 * MINUTE,
            ..TurnClock::default()
        };
        let mut limits = Limits {
            silence_warning: Some(5 * MINUTE),
            ..Limits::default()
        };
        assert_eq!(
            clock.next(&limits),
            Some((3 * MINUTE, Overrun::LongSilence(5 * MINUTE)))
        );
        clock.has_warned = true;
        assert_eq!(clock.next(&limits), None);
        limits.turn = Some(10 * MINUTE);
        assert_eq!(clock.next(&limits).map(|(wait, _)| wait), Some(MINUTE));
        clock.read_at = None;
        assert_eq!(clock.next(&limits), None);
    }
}
