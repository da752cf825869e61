//! Runs the project's check between turns, and sends its failures to the agent.

use std::time::Duration;

use jiff::Timestamp;
use tokio::task::block_in_place;

use super::Actor;
use super::job::Ended;
use crate::config::ProjectConfig;
use crate::model::{
    Check, Command, Level, Message, Progress, Refusal, RefusalCode, Retries, ReviewEvent, Stage,
    Submit, ToolStatus, Verdict,
};

const TIME_LIMIT: Duration = Duration::from_mins(10);

impl Actor<'_> {
    /// After the turns since `earlier`, when no other follows at once.
    pub(super) fn check_after_turns(&mut self, earlier: u32) {
        let task = self.machine.task();
        let is_done = matches!(&task.progress, Progress::Finished(it) if it.is_completed());
        let mut unchecked = task.work.spans.iter().filter(|span| span.turn > earlier);
        let has_changed = unchecked.any(|it| {
            it.after
                .as_ref()
                .is_some_and(|after| after.id != it.before.id)
        });
        let is_due = has_changed || task.work.check.is_some() || task.work.retries.is_some();
        if !is_done {
            self.stop_retrying("Stopped retrying the check: the turn did not finish.");
        } else if task.work.current_check().is_some() {
            self.retry();
        } else if is_due
            && let Err(refusal) = self.start_check()
            && refusal.code != RefusalCode::NotFound
        {
            self.machine()
                .notice(Level::Warning, format!("The check did not run. {refusal}"));
        }
    }

    /// A check speaks for files that hold still, and for a task that goes on.
    pub(super) fn end_overtaken_check(&mut self) {
        let task = self.machine.task();
        let is_overtaken = task.phase().is_some()
            || task.stage != Stage::Active
            || task.work.current_check().is_none()
            || self.machine.is_shutting_down();
        if is_overtaken {
            self.stop_check();
        }
    }

    pub(super) fn stop_check(&mut self) {
        if self.machine.task().work.is_checking() {
            self.end_job(ToolStatus::Interrupted);
            let (verdict, tree) = (Verdict::Stopped, None);
            self.machine()
                .note(ReviewEvent::CheckEnded { verdict, tree });
        }
    }

    pub(super) fn stop_retrying(&mut self, why: &str) {
        if self.machine.task().work.retries.is_some() {
            self.machine().note(ReviewEvent::Retrying { retries: None });
            self.machine().notice(Level::Info, why.to_owned());
        }
    }

    pub(super) fn start_check(&mut self) -> Result<(), Refusal> {
        self.run_check(false)
    }

    fn run_check(&mut self, is_repeat: bool) -> Result<(), Refusal> {
        self.machine.check_turn_is_over("run the check")?;
        let (command, limit) = self.check_command()?;
        let trees = vec![self.shared.files_now(self.machine.task())?];
        self.stop_check();
        self.start_job("check", &command, limit)?;
        let check = Check {
            command,
            trees,
            verdict: Verdict::Running,
            is_repeat,
        };
        self.machine().note(ReviewEvent::CheckStarted { check });
        Ok(())
    }

    pub(super) fn until_green(&mut self, limit: u32) -> Result<(), Refusal> {
        if !(1..=Retries::MOST).contains(&limit) {
            let message = format!("Give a number of tries from 1 to {}.", Retries::MOST);
            return Err(RefusalCode::InvalidInput.because(message));
        }
        self.check_command()?;
        if !self.machine.task().has_work() {
            self.start_check()?;
        }
        let retries = Some(Retries { used: 0, limit });
        self.machine().note(ReviewEvent::Retrying { retries });
        Ok(())
    }

    pub(super) fn send_check_failure(&mut self) -> Result<(), Refusal> {
        self.ensure_workspace()?;
        self.read_rules()?;
        self.note_files();
        let complaint = self
            .machine
            .task()
            .work
            .current_check()
            .and_then(Check::complaint);
        let none = || RefusalCode::NotFound.because("No check has failed on these files.");
        let message = Message::new(complaint.ok_or_else(none)?, Timestamp::now());
        self.machine().on_command(Command::Submit {
            message,
            how: Submit::Queue,
        })
    }

    pub(super) fn on_check_ended(
        &mut self,
        Ended {
            result,
            tail: output,
        }: Ended,
    ) {
        let verdict =
            result.map_or_else(|how| Verdict::Failed { how, output }, |()| Verdict::Passed);
        let tree = block_in_place(|| self.shared.files_now(self.machine.task())).ok();
        self.machine()
            .note(ReviewEvent::CheckEnded { verdict, tree });
        block_in_place(|| match self.machine.task().work.current_check() {
            Some(_) => self.retry(),
            None => self.repeat_check(),
        });
    }

    /// The files changed while it ran. Nobody can tell the check's own formatter from an edit that
    /// it never saw, so it runs once more.
    fn repeat_check(&mut self) {
        let check = self.machine.task().work.check.as_ref();
        let fault = match check.is_some_and(|check| check.is_repeat) {
            true => Check::UNSETTLED.to_owned(),
            false => match self.run_check(true) {
                Ok(()) => return,
                Err(refusal) => format!("The check did not run again. {refusal}"),
            },
        };
        self.machine().notice(Level::Warning, fault);
        self.stop_retrying("Stopped retrying the check.");
    }

    fn retry(&mut self) {
        let work = &self.machine.task().work;
        let (Some(Retries { used, limit }), Some(check)) = (work.retries, work.current_check())
        else {
            return;
        };
        if check.verdict == Verdict::Passed {
            return self.stop_retrying("The check passes.");
        }
        if used == limit {
            let tries = if limit == 1 { "try" } else { "tries" };
            return self.stop_retrying(&format!(
                "Gave up: the check still fails after {limit} {tries}."
            ));
        }
        let retries = Some(Retries {
            used: used + 1,
            limit,
        });
        self.machine().note(ReviewEvent::Retrying { retries });
        if let Err(refusal) = self.send_check_failure() {
            self.stop_retrying(&format!("Stopped retrying the check. {refusal}"));
        }
    }

    fn check_command(&self) -> Result<(String, Duration), Refusal> {
        let (root, file) = (self.machine.task().identity.root(), ProjectConfig::FILE);
        let config = self.shared.project_config(root)?;
        let limit = config
            .check_seconds
            .map(|seconds| Duration::from_secs(seconds.into()));
        let Some(command) = config.check else {
            return Err(RefusalCode::NotFound.because(match ProjectConfig::load(root)?.check {
            Some(_) => format!("{file} is new or has changed, so its check waits for `agent-tui trust`."),
            None => format!("This project has no check. Put `check = \"COMMAND\"` in {file}, and run `agent-tui trust`."),
        }));
        };
        Ok((command, limit.unwrap_or(TIME_LIMIT)))
    }

    pub(super) fn note_files(&mut self) {
        let task = self.machine.task();
        if task.work.current_check().is_some() && self.shared.verdict(task).is_none() {
            self.machine().note(ReviewEvent::CheckOutdated);
        }
    }
}
