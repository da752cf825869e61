//! A task's services: which it has, where they are, and which of them it holds on to.

mod address;
mod health;
mod output;
mod run;

use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::PathBuf;
use std::sync::Arc;

use futures_util::future::select_all;
use tokio::sync::watch;
use uuid::Uuid;

use super::manager::Shared;
use crate::agent::{Launch, Outfit};
use crate::config::{Item, Server, ServerKind, ServiceEntry};
use crate::model::{Condition, Refusal, Service, ServiceOwner, ServiceStatus, SupplyKind, Task};
use crate::runner::{self, Place};
use crate::store::ServiceDir;
use address::Address;
pub use output::{follow_service_output, service_output};
pub(super) use run::Runs;
use run::{Plan, Run};

#[derive(Default)]
pub(super) struct Services {
    /// `None` until the declarations have been read.
    berths: Option<Vec<Berth>>,
}

/// A service as one task has it, whether or not it runs.
pub(super) struct Berth {
    pub name: String,
    pub entry: ServiceEntry,
    place: Place,
    dir: PathBuf,
    files: ServiceDir,
    address: Address,
    run: Option<Arc<Run>>,
    /// It outlasts the run, to tell when that has ended.
    news: Option<watch::Receiver<Condition>>,
    condition: Condition,
}

impl Services {
    /// Lets go of those that are gone or changed, and gives every one its address. It blocks.
    pub fn declare(
        &mut self,
        outfit: &Outfit,
        task: &Task,
        shared: &Shared,
    ) -> Result<(), Refusal> {
        let mut earlier = self.berths.take().unwrap_or_default();
        let berths = self.berths.insert(Vec::new());
        for (name, item) in outfit.items() {
            if let Item::Service(entry) = item {
                let new = Berth::new(name, entry, task, shared);
                let same = earlier
                    .iter()
                    .position(|old| (&old.files, &old.entry) == (&new.files, &new.entry));
                berths.push(same.map_or(new, |at| earlier.remove(at)));
            }
        }
        berths.iter_mut().try_for_each(Berth::settle)
    }

    fn iter(&self) -> impl Iterator<Item = &Berth> {
        self.berths.iter().flatten()
    }

    fn iter_mut(&mut self) -> impl Iterator<Item = &mut Berth> {
        self.berths.iter_mut().flatten()
    }

    /// Those that are `wanted` and not turned off. One that runs is left alone, unless `afresh`.
    pub fn start(
        &mut self,
        wanted: impl Fn(&Berth) -> bool,
        afresh: bool,
        task: &Task,
        shared: &Shared,
    ) {
        // A shared service must not depend on the task that happened to start it.
        let (common, mut own) = (self.variables_of(|it| it.entry.shared), self.variables());
        own.extend([runner::task_marker(shared.store.task(&task.id).path())]);
        for berth in self
            .iter_mut()
            .filter(|it| wanted(it) && !task.does_without(&it.name))
        {
            match &berth.run {
                Some(run) if afresh => run.restart(),
                Some(_) => {}
                None => berth.start(if berth.entry.shared { &common } else { &own }, shared),
            }
        }
    }

    pub fn release(&mut self, which: impl Fn(&Berth) -> bool) {
        self.iter_mut()
            .filter(|it| which(it))
            .for_each(Berth::release);
    }

    pub fn is_empty(&self) -> bool {
        self.iter().next().is_none()
    }

    /// Returns when one has changed, and never if none can.
    pub async fn changed(&mut self) {
        let news = self.iter_mut().flat_map(|berth| &mut berth.news);
        let changes: Vec<_> = news.map(|news| Box::pin(news.changed())).collect();
        match changes.is_empty() {
            true => std::future::pending().await,
            false => drop(select_all(changes).await),
        }
    }

    /// As they are now, if the declarations have been read.
    pub fn survey(&mut self, task: &Task) -> Option<Vec<Service>> {
        Some(
            self.berths
                .as_mut()?
                .iter_mut()
                .map(|it| it.survey(task))
                .collect(),
        )
    }

    /// For the processes of the task.
    pub fn variables(&self) -> BTreeMap<String, String> {
        self.variables_of(|_| true)
    }

    fn variables_of(&self, which: impl Fn(&Berth) -> bool) -> BTreeMap<String, String> {
        let berths = self.iter().filter(|it| which(it));
        berths
            .flat_map(|it| it.address.variables(&it.name))
            .collect()
    }

    /// Tells the agent of them.
    pub fn introduce(&self, outfit: &mut Outfit, launch: &mut Launch, task: &Task) {
        launch.agent.env.extend(self.variables());
        let is_near = outfit.is_resident();
        let mut lines = String::new();
        for Berth {
            name,
            entry,
            address,
            ..
        } in self.iter().filter(|it| !task.does_without(&it.name))
        {
            let url = address.url.as_deref().unwrap_or("no address");
            let remark = if entry.preview {
                " (restarted after each of your turns)"
            } else {
                ""
            };
            write!(lines, "\n- {name}: {url}{remark}").ok();
            let url = if is_near {
                address.near_url()
            } else {
                address.url.clone()
            };
            if let Some(url) = url.filter(|_| entry.mcp) {
                let server = Server {
                    kind: ServerKind::Http,
                    target: vec![url],
                    variables: BTreeMap::new(),
                    required: false,
                };
                outfit.add_for_service(SupplyKind::McpServer, name, Item::Server(server));
            }
        }
        if !lines.is_empty() {
            let text = format!(
                "These services are run for this task. Use them, and do not start or stop them \
                 yourself. Your shell has each as SERVICE_<NAME>_URL and SERVICE_<NAME>_PORT.{lines}"
            );
            outfit.add_for_service(
                SupplyKind::Instructions,
                "services",
                Item::Instructions {
                    text,
                    replace: false,
                },
            );
        }
    }
}

impl Berth {
    fn new(name: &str, entry: &ServiceEntry, task: &Task, shared: &Shared) -> Self {
        let (place, root, mut entry) = (shared.place(task), task.identity.root(), entry.clone());
        // Tasks elsewhere need not have a machine in common.
        entry.shared &= place == Place::HOST;
        let key = || {
            Uuid::new_v5(
                &Uuid::NAMESPACE_OID,
                format!("{root:?} {entry:?}").as_bytes(),
            )
        };
        let (dir, files) = match entry.shared {
            true => (
                root,
                shared.store.shared_service(&format!("{name}-{}", key())),
            ),
            false => (
                &*task.identity.dir,
                shared.store.task(&task.id).service(name),
            ),
        };
        Self {
            name: name.to_owned(),
            dir: dir.to_owned(),
            entry,
            place,
            files,
            address: Address::default(),
            run: None,
            news: None,
            condition: Condition::default(),
        }
    }

    fn settle(&mut self) -> Result<(), Refusal> {
        if self.run.is_none() {
            // So that viewers have a file to watch.
            self.files.open_log()?;
            self.address.settle(&self.entry, &self.files, &self.place)?;
        }
        Ok(())
    }

    fn start(&mut self, env: &BTreeMap<String, String>, shared: &Shared) {
        let plan = Plan {
            entry: self.entry.clone(),
            place: self.place.clone(),
            dir: self.dir.clone(),
            files: self.files.clone(),
            port: self.address.port,
            near_url: self.address.near_url(),
            env: env.clone(),
        };
        let run = self.run.insert(Run::join_or_start(plan, shared));
        self.news = Some(run.condition.subscribe());
    }

    fn release(&mut self) {
        let has_other_users = self
            .run
            .take()
            .is_some_and(|run| Arc::into_inner(run).is_none());
        if has_other_users {
            (self.news, self.condition) = (None, Condition::of(ServiceStatus::Stopped));
        }
    }

    fn survey(&mut self, task: &Task) -> Service {
        if let Some(news) = &mut self.news {
            self.condition = news.borrow_and_update().clone();
        }
        if !self.condition.is_live() {
            (self.run, self.news) = (None, None);
        }
        Service {
            name: self.name.clone(),
            condition: self.condition.clone(),
            url: self.address.near_url(),
            port: self.address.port,
            owner: match (&self.entry.command, self.entry.shared) {
                (None, _) => ServiceOwner::External,
                (_, true) => ServiceOwner::Project,
                (_, false) => ServiceOwner::Task,
            },
            preview: self.entry.preview,
            turned_off: task.does_without(&self.name),
            labels: self.entry.labels.clone(),
            output: self.files.output_path(),
        }
    }
}
