//! Plays moves at a pace that can be read along with.

use std::path::Path;
use std::time::Duration;

use futures_util::future::{BoxFuture, try_join_all};
use tokio::fs;
use tokio::sync::Notify;
use tokio::time::sleep;

use super::script::{Errand, Move};
use crate::agent::patch::{self, Extent};
use crate::agent::resident::Reporter;
use crate::model::{
    Answer, Ask, EventKind, ItemId, Spawn, Step, StepStatus, SubagentId, SubagentKind,
    SubagentStatus, Tool, ToolKind, ToolStatus, Voice,
};

const WORD: Duration = Duration::from_millis(40);
const CALL: Duration = Duration::from_millis(400);
const LINE: Duration = Duration::from_millis(700);

/// The main agent or a subagent.
pub struct Player<'a> {
    pub dir: &'a Path,
    pub reporter: Reporter,
    pub steered: &'a Notify,
}

/// A call was denied or failed, so the rest of the script would be untrue.
pub struct Stopped;

impl Player<'_> {
    pub fn play<'a>(&'a self, moves: &'a [Move]) -> BoxFuture<'a, Result<(), Stopped>> {
        Box::pin(async move {
            for next in moves {
                if let Err(stopped) = self.make(next).await {
                    self.say(Voice::Reply, "Without that, my script ends here.")
                        .await;
                    return Err(stopped);
                }
            }
            Ok(())
        })
    }

    async fn make(&self, next: &Move) -> Result<(), Stopped> {
        match next {
            Move::Say(text) => self.say(Voice::Reply, text).await,
            Move::Think(text) => self.say(Voice::Reasoning, text).await,
            Move::Read(path) => {
                let id = self.begin(Tool::new("read", ToolKind::Read, path)).await?;
                self.end(&id, self.read(path).await)?;
            }
            Move::Search(pattern) => {
                let id = self
                    .begin(Tool::new("search", ToolKind::Search, pattern))
                    .await?;
                self.end(&id, Ok(String::new()))?;
            }
            Move::Edit { path, old, new } => self.edit(path, old, new).await?,
            Move::Run {
                command,
                output,
                until_steered,
            } => {
                let id = self
                    .begin(Tool::new("shell", ToolKind::Shell, command))
                    .await?;
                for line in output.split_inclusive('\n') {
                    self.reporter.say(|out| out.append_output(&id, line));
                    sleep(LINE).await;
                }
                if *until_steered {
                    self.steered.notified().await;
                }
                self.end(&id, Ok(String::new()))?;
            }
            Move::Plan { done, steps } => self.plan(*done, steps),
            Move::Delegate(errands) => {
                try_join_all(errands.iter().map(|errand| self.delegate(errand))).await?;
            }
            Move::Pause(seconds) => sleep(Duration::from_secs_f32(*seconds)).await,
        }
        Ok(())
    }

    async fn say(&self, voice: Voice, text: &str) {
        let id = ItemId::random();
        for word in text.split_inclusive(' ') {
            self.reporter.say(|out| out.append_text(&id, voice, word));
            sleep(WORD).await;
        }
        self.reporter.say(|out| out.end_text(&id));
    }

    /// Commands and edits are asked about, so the real rules and modes decide.
    async fn begin(&self, tool: Tool) -> Result<ItemId, Stopped> {
        let id = ItemId::random();
        self.reporter
            .say(|out| out.describe_tool(&id, tool.clone()));
        if matches!(tool.kind, ToolKind::Shell | ToolKind::Edit) {
            let ask = Ask::Permission { tool, note: None };
            if self.reporter.ask(Some(id.clone()), ask).await != Answer::Allow {
                self.reporter
                    .say(|out| out.set_status(&id, ToolStatus::Denied));
                return Err(Stopped);
            }
        }
        self.reporter
            .say(|out| out.set_status(&id, ToolStatus::Running));
        sleep(CALL).await;
        Ok(id)
    }

    fn end(&self, id: &ItemId, result: Result<String, String>) -> Result<(), Stopped> {
        let (status, output) = match &result {
            Ok(output) => (ToolStatus::Completed, output),
            Err(fault) => (ToolStatus::Failed, fault),
        };
        self.reporter.say(|out| {
            out.append_output(id, output);
            out.set_status(id, status);
        });
        result.map(drop).map_err(|_| Stopped)
    }

    async fn read(&self, path: &str) -> Result<String, String> {
        let text = fs::read_to_string(self.dir.join(path)).await;
        text.map_err(|error| format!("{path}: {error}"))
    }

    async fn edit(&self, path: &str, old: &str, new: &str) -> Result<(), Stopped> {
        let file = self.dir.join(path);
        let before = self.read(path).await.unwrap_or_default();
        let after = before.replacen(old, new, 1);
        let edit = patch::update(&file.to_string_lossy(), &before, &after, Extent::WholeFile);
        let tool = Tool {
            edits: vec![edit],
            ..Tool::new("edit", ToolKind::Edit, path)
        };
        let id = self.begin(tool).await?;
        let written = match before.contains(old) {
            true => fs::write(&file, after)
                .await
                .map_err(|error| error.to_string()),
            false => Err(format!("{path} is not as the script expects.")),
        };
        self.end(&id, written.map(|()| String::new()))
    }

    fn plan(&self, done: usize, steps: &[String]) {
        let step = |(index, text): (usize, &String)| Step {
            text: text.clone(),
            status: match index.cmp(&done) {
                std::cmp::Ordering::Less => StepStatus::Completed,
                std::cmp::Ordering::Equal => StepStatus::InProgress,
                std::cmp::Ordering::Greater => StepStatus::Pending,
            },
        };
        let steps = steps.iter().enumerate().map(step).collect();
        self.reporter
            .say(|out| out.event(EventKind::PlanUpdated { steps }));
    }

    async fn delegate(&self, errand: &Errand) -> Result<(), Stopped> {
        let tool = Tool::new("delegate", ToolKind::Subagent, &errand.description);
        let spawn = Spawn {
            id: SubagentId::random(),
            kind: SubagentKind::Agent,
            call: Some(self.begin(tool).await?),
            role: Some(errand.role.clone()),
            description: errand.description.clone(),
        };
        let subagent = Self {
            reporter: self.reporter.for_subagent(spawn.id.clone()),
            ..*self
        };
        let started = EventKind::SubagentStarted {
            spawn: spawn.clone(),
        };
        self.reporter.say(|out| out.event(started));
        let mut running = Running {
            parent: &self.reporter,
            spawn,
            result: None,
        };
        subagent.play(&errand.steps).await?;
        if let Some(Move::Say(last_words)) = errand.steps.last() {
            running.result = Some(last_words.replace('`', ""));
        }
        Ok(())
    }
}

/// Reports a subagent's end, also when an interrupt drops it.
struct Running<'a> {
    parent: &'a Reporter,
    spawn: Spawn,
    result: Option<String>,
}

impl Drop for Running<'_> {
    fn drop(&mut self) {
        let status = match self.result {
            Some(_) => SubagentStatus::Completed,
            None => SubagentStatus::Cancelled,
        };
        self.parent
            .say(|out| out.end_subagent(&self.spawn, status, self.result.take()));
    }
}
