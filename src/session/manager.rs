//! The one handle through which the TUI and the CLI reach tasks.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};

use tokio::runtime::Handle;
use tokio::sync::{broadcast, mpsc, oneshot, watch};

use super::Machine;
use super::actor::{self, Actor, Inbox, Letter};
use super::following::Following;
use super::{SourcedRule, images, projects, rulebook};
use crate::agent;
use crate::config::Config;
use crate::model::Outcome;
use crate::model::{
    Capabilities, Command, Event, History, ProjectId, Refusal, RefusalCode, Settings, Task, TaskId,
};
use crate::runner::locked;
use crate::store::{DraftOf, Listing, Reach, Store, StoreError};

/// A subscriber that falls further behind is told so, and catches up from the log.
const BATCHES_KEPT: usize = 1024;

/// Consecutive events of one task.
pub type Batch = Arc<[Event]>;

/// A task as of `task.seq`. Subscribe first and skip events up to that, and none is missed.
#[derive(Clone, Debug)]
pub struct Snapshot {
    pub task: Task,
    pub history: History,
    /// Another process is running it.
    pub runs_elsewhere: bool,
}

/// An agent that a new task could be given.
#[derive(Clone, Debug)]
pub struct AgentChoice {
    pub name: String,
    pub capabilities: Capabilities,
    /// What stands in the way of using it.
    pub obstacle: Option<String>,
}

/// Methods that return no future read the disk and block.
#[derive(Clone)]
pub struct Manager {
    pub(super) shared: Arc<Shared>,
    runtime: Handle,
}

pub(super) struct Shared {
    pub config: Config,
    pub store: Store,
    actors: Mutex<HashMap<TaskId, Address>>,
    /// Whatever must finish before this process exits holds a receiver.
    running: watch::Sender<()>,
    /// Each task is let go as soon as it has no work.
    is_winding_down: AtomicBool,
    pub following: Following,
    pub runs: super::services::Runs,
    /// The tasks whose lock is ours. An actor may exist and still be waiting for it.
    owned: Mutex<HashSet<TaskId>>,
    events: broadcast::Sender<Batch>,
}

type Address = mpsc::UnboundedSender<Letter>;

impl Manager {
    /// `runtime` must be a multi-threaded one. The actors run on it.
    pub fn new(config: Config, runtime: Handle) -> Self {
        let shared = Shared {
            store: Store::new(config.places.data_dir.clone()),
            config,
            actors: Mutex::default(),
            running: watch::Sender::default(),
            is_winding_down: AtomicBool::new(false),
            following: Following::default(),
            runs: Default::default(),
            owned: Mutex::default(),
            events: broadcast::Sender::new(BATCHES_KEPT),
        };
        Self {
            shared: Arc::new(shared),
            runtime,
        }
    }

    pub fn config(&self) -> &Config {
        &self.shared.config
    }

    /// The events of every task that this process runs or follows, now and then with repeats or a
    /// gap, which `seq` shows. A slow subscriber delays nobody.
    pub fn subscribe(&self) -> broadcast::Receiver<Batch> {
        self.shared.events.subscribe()
    }

    /// Commands take effect in the order of these calls, whether or not the results are awaited.
    /// A result comes once the command's events are on disk, whichever process runs the task.
    pub fn send(
        &self,
        id: &TaskId,
        command: Command,
    ) -> impl Future<Output = Result<(), Refusal>> + use<> {
        let (reply, result) = oneshot::channel();
        let mut actors = self.shared.actors();
        let address = actors.entry(id.clone()).or_insert_with(|| {
            let (inbox, letters) = mpsc::unbounded_channel();
            let actor = actor::run(self.shared.clone(), id.clone(), letters);
            let running = self.shared.running();
            self.runtime.spawn(async move {
                actor.await;
                drop(running);
            });
            inbox
        });
        address.send(Letter::Command(command, reply)).ok();

        async move { result.await.unwrap_or_else(|_| Err(crashed())) }
    }

    /// Records running turns as interrupted, and returns when every agent is gone.
    pub async fn shut_down(&self) {
        for address in self.shared.actors().values() {
            address.send(Letter::ShutDown).ok();
        }
        self.finished().await;
    }

    /// From now on, an agent is ended as soon as its task has no work. True if some task has.
    pub async fn wind_down(&self) -> bool {
        let ask = |address: &Address| {
            let (reply, has_work) = oneshot::channel();
            address.send(Letter::WindDown(reply)).ok();
            has_work
        };
        self.shared.is_winding_down.store(true, Ordering::SeqCst);
        let answers: Vec<_> = self.shared.actors().values().map(ask).collect();
        futures_util::future::join_all(answers)
            .await
            .contains(&Ok(true))
    }

    /// Returns when this process runs no task.
    pub async fn finished(&self) {
        self.shared.running.closed().await;
    }

    /// The tasks that this process runs.
    pub fn runs_here(&self) -> HashSet<TaskId> {
        self.shared.owned().clone()
    }

    /// Every task: the pinned, then the most recently active. Reads no log, unless a task's owner has died.
    pub fn tasks(&self) -> Result<Listing, Refusal> {
        self.tasks_with("")
    }

    /// As [`Self::tasks`], but only those whose id, project id, name or directory holds `text`.
    pub fn tasks_with(&self, text: &str) -> Result<Listing, Refusal> {
        let mut listing = self.shared.store.tasks_with(text)?;
        for task in &mut listing.tasks {
            if !task.needs_owner() {
                self.shared.note_read(&task.id, task.seq);
                continue;
            }
            match self.task(&task.id) {
                Ok(now) => *task = now,
                Err(problem) => listing.problems.push(problem.message),
            }
        }
        // Listing needs no right to write.
        projects::adopt(&self.shared.store, &listing.tasks).ok();
        listing
            .tasks
            .sort_by_key(|task| std::cmp::Reverse((task.pinned, task.updated)));
        Ok(listing)
    }

    /// As it is now, and whole, which one in a listing is not.
    pub fn task(&self, id: &TaskId) -> Result<Task, Refusal> {
        Ok(self.snapshot(id, Reach::NONE)?.task)
    }

    pub fn snapshot(&self, id: &TaskId, reach: Reach) -> Result<Snapshot, Refusal> {
        self.shared.snapshot(id, reach)
    }

    /// The end of its agent's stderr, and of what was not understood, from the last launch that had any.
    pub fn diagnostics(&self, id: &TaskId) -> Result<String, Refusal> {
        Ok(self.shared.store.task(id).diagnostics()?)
    }

    /// Visits a task's whole log. Returns the number of damaged lines.
    pub fn read_events<E: From<StoreError>>(
        &self,
        id: &TaskId,
        visit: impl FnMut(Event) -> Result<(), E>,
    ) -> Result<usize, E> {
        self.shared.store.task(id).read_events(visit)
    }

    /// If the user was cut off while typing there, the project's next window opens on that task.
    pub fn keep_place(&self, project: &ProjectId, task: &TaskId) -> Result<(), Refusal> {
        if !self.draft(&DraftOf::Task(task.clone()))?.is_empty() {
            self.shared.store.save_place(project, task)?;
        }
        Ok(())
    }

    pub fn take_place(&self, project: &ProjectId) -> Option<Task> {
        let store = &self.shared.store;
        store.task(&store.take_place(project)?).read_record().ok()?
    }

    /// The agent and settings that a new task in this project starts from.
    pub fn defaults(&self, project_root: &Path) -> (String, Settings) {
        // With several profiles to choose from, the one last used here.
        let last = |_| projects::defaults(&self.shared.store, self.config(), project_root);
        self.start_from(project_root, None, None)
            .unwrap_or_else(last)
    }

    pub fn agents(&self, project_root: &Path) -> Vec<AgentChoice> {
        let check = |agent: &crate::config::Agent| AgentChoice {
            name: agent.name.clone(),
            capabilities: agent::capabilities(agent),
            obstacle: agent::check(agent, project_root.to_owned())
                .err()
                .map(|failure| failure.to_string()),
        };
        self.config().agents.usable().map(check).collect()
    }

    /// Those in the user's configuration and the repository's. A task's grants are in the task.
    pub fn rules(&self, dir: &Path) -> Result<Vec<SourcedRule>, Refusal> {
        rulebook::read(self.config(), &self.shared.store, dir)
    }

    pub fn remove_rule(&self, dir: &Path, rule: &SourcedRule) -> Result<(), Refusal> {
        rulebook::remove(self.config(), dir, rule)?;
        self.shared.announce_new_rules();
        Ok(())
    }

    /// Whether the task's agent would itself hold a reply to this schema, if prompted now.
    pub fn check_native_schema(
        &self,
        agent: &str,
        schema: &str,
        is_open: bool,
    ) -> Result<(), Refusal> {
        agent::check_native_schema(self.config().agents.get(agent)?, schema, is_open)
    }

    pub fn paste_image(&self) -> impl Future<Output = Result<PathBuf, Refusal>> + use<> {
        let shared = self.shared.clone();
        self.spawn(async move { images::from_clipboard(&shared.store).await })
    }

    pub(super) fn spawn<T: Send + 'static, F>(
        &self,
        work: F,
    ) -> impl Future<Output = Result<T, Refusal>> + use<T, F>
    where
        F: Future<Output = Result<T, Refusal>> + Send + 'static,
    {
        let running = self.runtime.spawn(work);
        async move { running.await.unwrap_or_else(|_| Err(crashed())) }
    }
}

pub(super) fn no_such_task() -> Refusal {
    RefusalCode::NotFound.because("That task no longer exists.")
}

fn crashed() -> Refusal {
    RefusalCode::Busy.because("That stopped unexpectedly. Restart agent-tui.")
}

impl Shared {
    pub fn snapshot(self: &Arc<Self>, id: &TaskId, reach: Reach) -> Result<Snapshot, Refusal> {
        let files = self.store.task(id);
        let read = || files.read(reach)?.ok_or_else(no_such_task);
        let (mut task, mut history) = read()?;
        let mut runs_elsewhere = false;
        if task.needs_owner() && !self.owned().contains(id) {
            match Actor::try_take_over(self, id, Outcome::Interrupted) {
                Ok(Some(_recovered)) => (task, history) = read()?,
                Err(_) if !files.is_held() => {
                    // We may not write to it, but can still show it as it really is.
                    let recovered = Machine::new(task.clone(), None, task.updated);
                    task = Task {
                        seq: task.seq,
                        ..recovered.task().clone()
                    };
                }
                Ok(None) | Err(_) => {
                    runs_elsewhere = true;
                    self.await_holder(id);
                }
            }
        }
        self.note_read(id, task.seq);
        Ok(Snapshot {
            task,
            history,
            runs_elsewhere,
        })
    }

    fn actors(&self) -> MutexGuard<'_, HashMap<TaskId, Address>> {
        locked(&self.actors)
    }

    /// The process does not exit while this is held.
    pub fn running(&self) -> watch::Receiver<()> {
        self.running.subscribe()
    }

    pub fn is_winding_down(&self) -> bool {
        self.is_winding_down.load(Ordering::SeqCst)
    }

    pub fn owned(&self) -> MutexGuard<'_, HashSet<TaskId>> {
        locked(&self.owned)
    }

    pub fn announce_new_rules(&self) {
        for address in self.actors().values() {
            address.send(Letter::RulesChanged).ok();
        }
    }

    pub fn publish(&self, events: Vec<Event>) {
        if !events.is_empty() {
            // Having no subscriber is fine.
            self.events.send(events.into()).ok();
        }
    }

    /// Letters are posted under the same lock, so none can go to an actor that has retired.
    pub fn next_or_retire(&self, id: &TaskId, inbox: &mut Inbox) -> Option<Letter> {
        let mut actors = self.actors();
        let letter = inbox.try_recv().ok();
        if letter.is_none() {
            actors.remove(id);
        }
        letter
    }
}
