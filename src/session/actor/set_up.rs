//! Fills a new worktree and runs its set-up command, after trust is settled and before the agent.

use std::time::Duration;

use tokio::task::block_in_place;

use super::Actor;
use super::job::Ended;
use crate::agent::Report;
use crate::model::{Failure, FailureCode, Process, Refusal, ReviewEvent, ToolStatus, Tree};
use crate::session::Consent;
use crate::store::DraftOf;

const TIME_LIMIT: Duration = Duration::from_mins(10);

pub(super) struct SetUp {
    before: Tree,
    /// For the launch that follows.
    consent: Option<Consent>,
    /// What to hand back if the task is to be undone. `None` if it holds more than a first prompt.
    prompt: Option<String>,
}

impl Actor<'_> {
    /// True if the launch has to wait for it.
    pub(super) fn begin_set_up(&mut self, consent: Option<Consent>) -> Result<bool, Failure> {
        block_in_place(|| self.try_set_up(consent)).map_err(|refusal| failure(&refusal.message))
    }

    fn try_set_up(&mut self, consent: Option<Consent>) -> Result<bool, Refusal> {
        let task = self.machine.task();
        let Some(worktree) = (task.identity.worktree.as_ref()).filter(|_| !task.work.is_set_up)
        else {
            return Ok(false);
        };
        let config = self.shared.worktree_config(&worktree.root)?;
        if !config.furnishes() {
            return Ok(false);
        }
        let workspace = self.shared.workspace(task);
        let is_new = task.turns <= 1 && self.shared.ensure_nothing_is_lost(task).is_ok();
        let messages = task.in_flight.iter().chain(&task.queue);
        let messages: Vec<_> = messages.map(|message| message.text.as_str()).collect();
        self.set_up = Some(SetUp {
            before: workspace.shadow()?.capture()?.tree,
            consent,
            prompt: (is_new && !messages.is_empty()).then(|| messages.join("\n\n")),
        });
        workspace.fill(worktree, &config)?;
        let limit = config
            .setup_seconds
            .map_or(TIME_LIMIT, |seconds| Duration::from_secs(seconds.into()));
        match &config.setup {
            Some(command) => self.start_job("setup", command, limit)?,
            None => self.on_set_up_ended(Ended {
                result: Ok(()),
                tail: String::new(),
            }),
        }
        Ok(true)
    }

    pub(super) fn on_set_up_ended(&mut self, Ended { result, tail }: Ended) {
        let Some(before) = self.set_up.as_ref().map(|it| it.before.clone()) else {
            return;
        };
        let furnishings = result
            .map_err(|how| format!("Its command {how}.\n{tail}"))
            .and_then(|()| {
                let workspace = self.shared.workspace(self.machine.task());
                block_in_place(|| workspace.furnishings(&before)).map_err(|refusal| refusal.message)
            });
        match furnishings {
            Ok(furnishings) => {
                self.machine().note(ReviewEvent::SetUp { furnishings });
                let consent = self.set_up.take().and_then(|set_up| set_up.consent);
                self.launch(consent);
            }
            Err(cause) => {
                self.machine().on_report(Report::Lost(failure(&cause)));
                self.on_reports(None);
            }
        }
    }

    /// A set-up that failed or was cancelled takes a task that has nothing else with it.
    pub(super) fn end_abandoned_set_up(&mut self) {
        let task = self.machine.task();
        let abandoned = self.set_up.take_if(|_| task.process != Process::Starting);
        if abandoned.is_some() {
            self.end_job(ToolStatus::Interrupted);
        }
        let task = self.machine.task();
        let Some(prompt) = abandoned.and_then(|set_up| set_up.prompt) else {
            return;
        };
        let queued = task.queue.iter().map(|message| message.text.as_str());
        let (store, owner) = (
            &self.shared.store,
            DraftOf::NewTaskIn(task.identity.project.clone()),
        );
        let saved = store.draft(&owner).and_then(|draft| {
            let later: String = queued
                .filter(|text| !prompt.contains(text))
                .flat_map(|text| [text, "\n\n"])
                .collect();
            store.save_draft(&owner, format!("{prompt}\n\n{later}{draft}").trim_end())
        });
        if saved.is_ok() {
            self.deleting.get_or_insert_default();
        }
    }
}

fn failure(cause: &str) -> Failure {
    Failure::new(FailureCode::SetUp, "The worktree could not be set up.")
        .caused_by(cause)
        .remedied_by("Fix `[worktree]` in .agent-tui.toml or config.toml, then try again.")
}
