//! The one handle through which the TUI and the CLI reach tasks.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tokio::runtime::Handle;
use tokio::sync::{broadcast, mpsc, oneshot};
use tokio::task::JoinHandle;

use super::actor::{self, Actor, Inbox, Letter};
use super::{ProjectStatus, SourcedRule, images, models, registry, rulebook};
use crate::agent;
use crate::config::Config;
use crate::model::{
    Capabilities, Command, Event, History, ModelInfo, Project, ProjectId, Refusal, RefusalCode,
    Settings, Task, TaskId,
};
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
    /// Another process is running it, so no events will come for it here.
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
    /// The tasks whose lock is ours. An actor may exist and still be waiting for it.
    owned: Mutex<HashSet<TaskId>>,
    events: broadcast::Sender<Batch>,
}

struct Address {
    inbox: mpsc::UnboundedSender<Letter>,
    finished: Option<JoinHandle<()>>,
}

impl Manager {
    /// `runtime` must be a multi-threaded one. The actors run on it.
    pub fn new(config: Config, runtime: Handle) -> Self {
        let shared = Shared {
            store: Store::new(config.places.data_dir.clone()),
            config,
            actors: Mutex::default(),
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

    /// The events of every task that this process runs. A slow subscriber delays nobody.
    pub fn subscribe(&self) -> broadcast::Receiver<Batch> {
        self.shared.events.subscribe()
    }

    /// Commands take effect in the order of these calls, whether or not the results are awaited.
    /// A result comes once the command's events are on disk.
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
            let finished = Some(self.runtime.spawn(actor));
            Address { inbox, finished }
        });
        address.inbox.send(Letter::Command(command, reply)).ok();

        async move { result.await.unwrap_or_else(|_| Err(crashed())) }
    }

    /// Records running turns as interrupted, and returns when every agent is gone.
    pub async fn shut_down(&self) {
        let mut running = Vec::new();
        for address in self.shared.actors().values_mut() {
            address.inbox.send(Letter::ShutDown).ok();
            running.extend(address.finished.take());
        }
        futures_util::future::join_all(running).await;
    }

    /// Every task: the pinned, then the most recently active. Reads no log, unless a task's owner has died.
    pub fn tasks(&self) -> Result<Listing, Refusal> {
        let mut listing = self.shared.store.tasks()?;
        for task in listing.tasks.iter_mut().filter(|task| task.needs_owner()) {
            match self.snapshot(&task.id, Reach::After(u64::MAX)) {
                Ok(snapshot) => *task = snapshot.task,
                Err(problem) => listing.problems.push(problem.message),
            }
        }
        listing
            .tasks
            .sort_by_key(|task| std::cmp::Reverse((task.pinned, task.updated)));
        Ok(listing)
    }

    pub fn snapshot(&self, id: &TaskId, reach: Reach) -> Result<Snapshot, Refusal> {
        let files = self.shared.store.task(id);
        let read = || {
            let missing = || RefusalCode::NotFound.because("That task no longer exists.");
            files.read(reach)?.ok_or_else(missing)
        };
        let (mut task, mut history) = read()?;
        let mut runs_elsewhere = false;
        if task.needs_owner() && !self.shared.owned().contains(id) {
            // A task that we may not write to is still worth reading.
            match Actor::try_take_over(&self.shared, id) {
                Ok(Some(_recovered)) => (task, history) = read()?,
                Ok(None) => runs_elsewhere = true,
                Err(_) => {}
            }
        }
        Ok(Snapshot {
            task,
            history,
            runs_elsewhere,
        })
    }

    /// What another process has logged after `seq`. `None` once no other runs the task.
    pub fn follow(&self, id: &TaskId, seq: u64) -> Result<Option<Batch>, Refusal> {
        let files = self.shared.store.task(id);
        if self.shared.owned().contains(id) || files.try_lock()?.is_some() {
            return Ok(None);
        }
        Ok(Some(files.events_after(seq)?.into()))
    }

    /// Visits a task's whole log. Returns the number of damaged lines.
    pub fn read_events<E: From<StoreError>>(
        &self,
        id: &TaskId,
        visit: impl FnMut(Event) -> Result<(), E>,
    ) -> Result<usize, E> {
        self.shared.store.task(id).read_events(visit)
    }

    pub fn draft(&self, owner: &DraftOf) -> Result<String, Refusal> {
        Ok(self.shared.store.draft(owner)?)
    }

    pub fn save_draft(&self, owner: &DraftOf, text: &str) -> Result<(), Refusal> {
        Ok(self.shared.store.save_draft(owner, text)?)
    }

    /// The agent and settings that a new task in this project starts from.
    pub fn defaults(&self, project_root: &Path) -> (String, Settings) {
        registry::defaults(&self.shared.store, self.config(), project_root)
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

    /// Oldest first.
    pub fn projects(&self) -> Result<Vec<ProjectStatus>, Refusal> {
        registry::projects(&self.shared.store)
    }

    /// A blank name restores the directory's.
    pub fn rename_project(&self, id: &ProjectId, name: &str) -> Result<(), Refusal> {
        let name = (!name.trim().is_empty())
            .then(|| crate::model::name::checked(name))
            .transpose()?;
        registry::change_projects(&self.shared.store, |projects| {
            if let Some(project) = projects.iter_mut().find(|project| project.id == *id) {
                project.name = name.unwrap_or_else(|| Project::default_name(&project.path));
            }
        })
    }

    /// Its directory is left alone.
    pub fn forget_project(&self, id: &ProjectId) -> Result<(), Refusal> {
        registry::change_projects(&self.shared.store, |projects| {
            projects.retain(|project| project.id != *id)
        })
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

    /// The agent's models as last heard, and whether it is time to ask again.
    pub fn models(&self, agent: &str) -> (Vec<ModelInfo>, bool) {
        (
            models::cached(&self.shared.store, agent),
            models::is_stale(&self.shared.store, agent),
        )
    }

    /// Launches the agent to ask, and sends it no prompt.
    pub fn refresh_models(
        &self,
        agent: &str,
    ) -> impl Future<Output = Result<Vec<ModelInfo>, Refusal>> + use<> {
        let (shared, agent) = (self.shared.clone(), agent.to_owned());
        self.spawn(async move {
            models::refresh(&shared.store, shared.config.agents.get(&agent)?).await
        })
    }

    pub fn paste_image(&self) -> impl Future<Output = Result<PathBuf, Refusal>> + use<> {
        let shared = self.shared.clone();
        self.spawn(async move { images::from_clipboard(&shared.store).await })
    }

    fn spawn<T: Send + 'static, F>(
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

fn crashed() -> Refusal {
    RefusalCode::Busy.because("That stopped unexpectedly. Restart agent-tui.")
}

impl Shared {
    fn actors(&self) -> MutexGuard<'_, HashMap<TaskId, Address>> {
        self.actors.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn owned(&self) -> MutexGuard<'_, HashSet<TaskId>> {
        self.owned.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn announce_new_rules(&self) {
        for address in self.actors().values() {
            address.inbox.send(Letter::RulesChanged).ok();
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
