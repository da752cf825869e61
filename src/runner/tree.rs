//! Finds every process that descends from one of ours.
//!
//! A process group is not enough: agents give their commands sessions of their own, and an orphan
//! no longer shows its ancestry. So each launch also puts a marker in the environment, which is
//! inherited. Environments are only compared with that marker.

use std::collections::HashMap;
use std::ffi::OsString;

use rustix::process::{Signal, kill_process};
use sysinfo::{Pid, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, UpdateKind};
use uuid::Uuid;

const MARKER: &str = "AGENT_TUI_LAUNCH";
/// Start times are in whole seconds, reckoned from a boot time that is rounded too.
const CLOCK_SLACK_SECONDS: u64 = 2;

#[derive(Clone)]
pub(super) struct Tree {
    token: String,
    planted: u64,
    /// The first process leads a session, so its id is not reused while that has members.
    session: Option<Pid>,
    /// The living members with their start times, which tell a reused id from the original.
    members: HashMap<Pid, u64>,
}

impl Tree {
    pub fn new() -> Self {
        Self {
            token: Uuid::new_v4().to_string(),
            planted: jiff::Timestamp::now().as_second().unsigned_abs(),
            session: None,
            members: HashMap::new(),
        }
    }

    pub fn marker(&self) -> (&'static str, &str) {
        (MARKER, &self.token)
    }

    pub fn plant(&mut self, root: u32) {
        self.session = Some(Pid::from_u32(root));
    }

    pub fn is_gone(&self) -> bool {
        self.session.is_none()
    }

    pub async fn survey(&mut self) {
        let mut tree = self.clone();
        let survey = tokio::task::spawn_blocking(move || {
            tree.survey_now();
            tree
        });
        if let Ok(tree) = survey.await {
            *self = tree;
        }
    }

    pub fn survey_now(&mut self) {
        let bare = ProcessRefreshKind::nothing().without_tasks();
        let Ok(mut system) = System::new() else {
            // With no process table to read, the first process is all that we know of.
            self.members.extend(self.session.map(|root| (root, 0)));
            return;
        };
        system.refresh_processes_specifics(ProcessesToUpdate::All, true, bare);
        let is_young = |process: &&sysinfo::Process| {
            process.start_time() + CLOCK_SLACK_SECONDS >= self.planted
        };
        let young = system.processes().values().filter(is_young);
        let young: Vec<Pid> = young.map(sysinfo::Process::pid).collect();
        let with_environment = bare.with_environ(UpdateKind::Always);
        system.refresh_processes_specifics(ProcessesToUpdate::Some(&young), true, with_environment);

        let marker = OsString::from(format!("{MARKER}={}", self.token));
        let is_ours = |process: &sysinfo::Process| {
            self.members.get(&process.pid()) == Some(&process.start_time())
                || process.environ().contains(&marker)
                || (self.session.is_some() && process.session_id() == self.session)
        };
        let parent = |process: &&sysinfo::Process| system.process(process.parent()?);
        self.members = (system.processes().values())
            .filter(|process| process.status() != ProcessStatus::Zombie)
            .filter(|process| {
                let lineage = std::iter::successors(Some(*process), parent);
                lineage.take(system.processes().len()).any(is_ours)
            })
            .map(|process| (process.pid(), process.start_time()))
            .collect();
        if self.members.is_empty() {
            self.session = None;
        }
    }

    pub fn signal(&self, signal: Signal) {
        let raw = self.members.keys().map(|pid| pid.as_u32().cast_signed());
        for pid in raw.filter_map(rustix::process::Pid::from_raw) {
            // It fails only for a process that has just ended.
            kill_process(pid, signal).ok();
        }
    }
}
