//! Fills a new worktree and runs its set-up command, after trust is settled and before the agent.

use std::time::Duration;

use tokio::sync::oneshot;
use tokio::task::block_in_place;

use super::Actor;
use crate::agent::Report;
use crate::model::{
    EventKind, Failure, FailureCode, ItemId, Process, Refusal, ReviewEvent, Tool, ToolKind,
    ToolStatus, Tree,
};
use crate::session::Consent;
use crate::store::DraftOf;
use crate::workspace::{Progress, Script};

const TIME_LIMIT: Duration = Duration::from_mins(10);
/// Of its output, so much goes in the log.
const SHOWN_BYTES: usize = 256 * 1024;

pub(super) struct SetUp {
    script: Option<Script>,
    call: ItemId,
    shown: usize,
    before: Tree,
    /// For the launch that follows.
    consent: Option<Consent>,
    /// What to hand back if the task is to be undone. `None` if it holds more than a first prompt.
    prompt: Option<String>,
}

impl SetUp {
    pub async fn progress(set_up: &mut Option<Self>) -> Progress {
        match set_up {
            Some(Self {
                script: Some(script),
                ..
            }) => script.next().await,
            Some(_) => Progress::Ended(Ok(())),
            None => std::future::pending().await,
        }
    }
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
        let set_up = self.set_up.insert(SetUp {
            script: None,
            call: ItemId::random(),
            shown: 0,
            before: workspace.shadow()?.capture()?.tree,
            consent,
            prompt: (is_new && !messages.is_empty()).then(|| messages.join("\n\n")),
        });
        workspace.fill(worktree, &config)?;
        if let Some(command) = &config.setup {
            set_up.script = Some(workspace.start(command, TIME_LIMIT)?);
            let (id, tool) = (
                set_up.call.clone(),
                Tool::new("setup", ToolKind::Shell, command),
            );
            self.show(EventKind::ToolStarted {
                id: id.clone(),
                tool,
            });
            self.show(EventKind::ToolStatus {
                id,
                status: ToolStatus::Running,
            });
        }
        Ok(true)
    }

    pub(super) fn on_set_up(&mut self, progress: Progress) {
        let Some(set_up) = &mut self.set_up else {
            return;
        };
        let id = set_up.call.clone();
        let result = match progress {
            Progress::Output(text) => {
                set_up.shown += text.len();
                if set_up.shown <= SHOWN_BYTES {
                    self.show(EventKind::TextDelta { id, text });
                }
                return self.on_reports(Some(Vec::new()));
            }
            Progress::Ended(result) => result,
        };
        let (script, before) = (set_up.script.take(), set_up.before.clone());
        let tail = script.map(|script| script.tail().to_owned());
        if tail.is_some() {
            let status = match result {
                Ok(()) => ToolStatus::Completed,
                Err(_) => ToolStatus::Failed,
            };
            self.show(EventKind::ToolStatus { id, status });
        }
        let tail = tail.unwrap_or_default();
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
            self.deleting.get_or_insert(oneshot::channel().0);
        }
    }

    fn show(&mut self, kind: EventKind) {
        self.machine().on_report(Report::Event(None, kind));
    }
}

fn failure(cause: &str) -> Failure {
    Failure::new(FailureCode::SetUp, "The worktree could not be set up.")
        .caused_by(cause)
        .remedied_by("Fix `[worktree]` in .agent-tui.toml or config.toml, then try again.")
}
