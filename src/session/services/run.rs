//! Runs one service for as long as a task holds on to it.
//!
//! Whoever has the service's lock has its process. A shared service that another agent-tui runs is
//! only checked, and is taken over when that one lets go.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use tokio::sync::watch;
use tokio::task::spawn_blocking;
use tokio::time::{Instant, sleep};

use crate::agent::{masking, secrets};
use crate::config::ServiceEntry;
use crate::model::{Condition, ServiceStatus};
use crate::runner::locked;
use crate::runner::{Invocation, Place};
use crate::session::manager::Shared;
use crate::store::{Lock, ServiceDir};
use crate::workspace::{Progress, Script};

const NO_LIMIT: Duration = Duration::from_hours(10 * 365 * 24);
/// Many watchers and dev servers take the end of their stdin as the order to quit.
const OPEN_STDIN: &str = "(sleep 2000000000 &)";
const POLL: Duration = Duration::from_millis(200);
/// On another machine, its predecessor is still being ended.
const PORT_PATIENCE: Duration = Duration::from_secs(3);

pub(super) struct Plan {
    pub entry: ServiceEntry,
    pub place: Place,
    pub dir: PathBuf,
    pub files: ServiceDir,
    pub port: Option<u16>,
    pub near_url: Option<String>,
    /// Under its own.
    pub env: BTreeMap<String, String>,
}

/// The service ends when this is dropped.
pub(super) struct Run {
    restarts: watch::Sender<()>,
    pub condition: watch::Sender<Condition>,
}

/// The services of this process, so that each runs once.
#[derive(Default)]
pub(in crate::session) struct Runs(Mutex<HashMap<ServiceDir, Weak<Run>>>);

/// What has to be let go of in order.
#[derive(Default)]
struct Held {
    script: Option<Script>,
    lock: Option<Lock>,
}

impl Run {
    pub fn join_or_start(plan: Plan, shared: &Shared) -> Arc<Self> {
        let mut runs = locked(&shared.runs.0);
        runs.retain(|_, run| {
            run.upgrade()
                .is_some_and(|run| run.condition.borrow().is_live())
        });
        if let Some(run) = runs.get(&plan.files).and_then(Weak::upgrade) {
            return run;
        }
        let (restarts, orders) = watch::channel(());
        let condition = watch::Sender::new(Condition::of(ServiceStatus::Starting));
        let run = Arc::new(Self {
            restarts,
            condition: condition.clone(),
        });
        runs.insert(plan.files.clone(), Arc::downgrade(&run));
        let running = shared.running();
        tokio::spawn(async move {
            condition.send_replace(plan.supervise(orders, &condition).await);
            drop(running);
        });
        run
    }

    pub fn restart(&self) {
        self.condition.send_if_modified(|condition| {
            let is_live = condition.is_live();
            if is_live {
                *condition = Condition::of(ServiceStatus::Starting);
                self.restarts.send_replace(());
            }
            is_live
        });
    }
}

impl Plan {
    /// Returns how it ended, once its processes have.
    async fn supervise(
        &self,
        mut orders: watch::Receiver<()>,
        condition: &watch::Sender<Condition>,
    ) -> Condition {
        let mut held = Held::default();
        loop {
            let fault = tokio::select! {
                biased;
                _ = orders.changed() => None,
                Err(fault) = self.serve(&mut held, condition) => Some(fault),
            };
            if let Some(script) = held.script.take() {
                script.end().await;
            }
            match (orders.has_changed(), fault) {
                (Err(_), _) => return Condition::of(ServiceStatus::Stopped),
                (Ok(false), Some(fault)) => return Condition::failed(fault),
                (Ok(_), _) => orders.mark_unchanged(),
            }
        }
    }

    async fn serve(
        &self,
        held: &mut Held,
        condition: &watch::Sender<Condition>,
    ) -> Result<std::convert::Infallible, String> {
        let not_started = |fault| format!("was not started: {fault}");
        let shell = self.shell().await.map_err(not_started)?;
        let Some(command) = &self.entry.command else {
            return Err(self.mind_health(&shell, condition).await);
        };
        if held.lock.is_none() {
            held.lock = Some(tokio::select! {
                biased;
                lock = self.lock() => lock.map_err(not_started)?,
                fault = self.mind_health(&shell, condition), if self.entry.shared => return Err(fault),
            });
            condition.send_replace(Condition::of(ServiceStatus::Starting));
        }
        let mut log = (self.files.open_log()).map_err(|error| not_started(error.to_string()))?;
        // A full disk costs its output, and not the service.
        log.clear().ok();
        self.await_port().await.map_err(not_started)?;
        let command = format!("{OPEN_STDIN} | {{ {command}\n}}");
        let script = held
            .script
            .insert(self.start(&shell, &command).await.map_err(not_started)?);
        let record = async {
            loop {
                match script.next().await {
                    Progress::Output(text) => drop(log.append(&masking::mask_excerpt(&text))),
                    Progress::Ended(Ok(())) => {
                        break "exited, though it has to stay in the foreground".to_owned();
                    }
                    Progress::Ended(Err(how)) => break how,
                }
            }
        };
        Err(tokio::select! {
            fault = record => fault,
            fault = self.mind_health(&shell, condition) => fault,
        })
    }

    /// With its secrets.
    async fn shell(&self) -> Result<Invocation, String> {
        // So that a missing directory is told of in its output, wherever it runs.
        let (script, dir) = (
            r#"cd -- "./$0" && exec sh -c "$1""#,
            self.entry.dir.to_string_lossy(),
        );
        let mut shell = Invocation::new("sh", &["-c", script, &dir], &self.dir);
        shell.env = self.env.clone();
        shell
            .env
            .extend(self.port.map(|port| ("PORT".to_owned(), port.to_string())));
        shell
            .env
            .extend(secrets::resolve_all(&self.entry.env, &shell.env).await?);
        Ok(shell)
    }

    pub async fn start(&self, shell: &Invocation, command: &str) -> Result<Script, String> {
        let (place, mut shell) = (self.place.clone(), shell.clone());
        shell.args.push(command.to_owned());
        let dir = shell.dir.display().to_string();
        let started = spawn_blocking(move || Script::start(&place, &shell, NO_LIMIT)).await;
        started
            .map_err(Into::into)
            .flatten()
            .map_err(|error| format!("{dir}: {error}"))
    }

    async fn lock(&self) -> Result<Lock, String> {
        loop {
            match self.files.try_lock().map_err(|error| error.to_string())? {
                Some(lock) => return Ok(lock),
                None => sleep(POLL).await,
            }
        }
    }

    /// Or a stranger on its port would pass for it.
    async fn await_port(&self) -> Result<(), String> {
        let deadline = Instant::now() + PORT_PATIENCE;
        while self.is_listening().await? {
            if Instant::now() > deadline {
                let (port, place) = (self.port.unwrap_or_default(), &self.place);
                return Err(format!(
                    "port {port} is taken on {place}. Free it, or have the service use $PORT and no fixed one"
                ));
            }
            sleep(POLL).await;
        }
        Ok(())
    }
}
