//! One task's events, each once and in order, whichever process runs it.

use std::time::Duration;

use jiff::Timestamp;
use tokio::sync::broadcast::Receiver;
use tokio::time::{Instant, sleep_until};

use super::console;
use crate::model::{Event, EventKind, Progress, Refusal, RefusalCode, Task, TaskId};
use crate::session::{Batch, Manager};
use crate::tui::duration;

const PROGRESS_EVERY: Duration = Duration::from_millis(500);

pub struct Follower<'a> {
    pub task: Task,
    manager: &'a Manager,
    events: Receiver<Batch>,
    hears_others: bool,
    progress_at: Instant,
}

/// Is given each event, and the task as it is after that event.
pub trait Visit: FnMut(&Task, &Event) -> anyhow::Result<()> {}
impl<F: FnMut(&Task, &Event) -> anyhow::Result<()>> Visit for F {}

impl<'a> Follower<'a> {
    pub fn from_now(manager: &'a Manager, id: &TaskId) -> Result<Self, Refusal> {
        let events = manager.subscribe();
        Ok(Self {
            task: manager.task(id)?,
            manager,
            events,
            hears_others: false,
            progress_at: Instant::now() + PROGRESS_EVERY,
        })
    }

    /// Waits for more events, showing progress on a terminal. Dropping the future loses nothing.
    pub async fn advance(&mut self, mut visit: impl Visit) -> anyhow::Result<()> {
        if !self.hears_others && !self.manager.runs_here().contains(&self.task.id) {
            self.manager.keep_up_with(&self.task.id)?;
            self.hears_others = true;
        }
        let shows_progress = self.task.state().is_working() && console::has_terminal();
        if !shows_progress {
            console::clear_progress();
        }
        let received = tokio::select! {
            biased;
            () = sleep_until(self.progress_at), if shows_progress => {
                self.show_progress();
                return Ok(());
            }
            received = self.events.recv() => received,
        };
        match received {
            Ok(batch) => self.take_in(&batch, &mut visit),
            Err(_) => self.read_log(&mut visit),
        }
    }

    fn take_in(&mut self, batch: &[Event], visit: &mut impl Visit) -> anyhow::Result<()> {
        let Some(first) = batch.first().filter(|first| first.task == self.task.id) else {
            return Ok(());
        };
        if first.kind == EventKind::Deleted {
            let message = format!("`{}` has been deleted.", self.task.name());
            return Err(RefusalCode::NotFound.because(message).into());
        }
        if first.seq > self.task.seq + 1 {
            self.read_log(visit)?;
        }
        batch.iter().try_for_each(|event| self.apply(event, visit))
    }

    /// Takes in all that is on disk by now.
    pub fn read_log(&mut self, visit: &mut impl Visit) -> anyhow::Result<()> {
        let (manager, id) = (self.manager, self.task.id.clone());
        manager.read_events(&id, |event| self.apply(&event, visit))?;
        Ok(())
    }

    fn apply(&mut self, event: &Event, visit: &mut impl Visit) -> anyhow::Result<()> {
        if event.seq <= self.task.seq {
            return Ok(());
        }
        self.task.apply(event);
        visit(&self.task, event)
    }

    fn show_progress(&mut self) {
        self.progress_at = Instant::now() + PROGRESS_EVERY;
        if let Progress::Running { since, .. } = self.task.progress {
            let doing = self.task.detail().unwrap_or(self.task.state().to_string());
            let elapsed = duration(Timestamp::now().duration_since(since));
            console::progress(&format!("● {}  {elapsed} · {doing}", self.task.name()));
        }
    }
}
