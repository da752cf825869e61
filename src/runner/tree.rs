//! Finds every process that descends from one of ours.
//!
//! A process group is not enough: agents give their commands sessions of their own, and an orphan
//! no longer shows its ancestry. So each launch also puts a marker in the environment, which is
//! inherited. Environments are only compared with that marker.

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::Path;
use std::time::{Duration, Instant};

use rustix::process::{Signal, kill_process};
use sysinfo::{Pid, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, UpdateKind};
use uuid::Uuid;

pub(super) const LAUNCH: &str = "AGENT_TUI_LAUNCH";
const TASK: &str = "AGENT_TUI_TASK_FILES";
pub(super) const OWNER: &str = "AGENT_TUI_OWNER";
pub(super) const ROLE: &str = "AGENT_TUI_ROLE";
pub(super) const MARKERS: [&str; 3] = [LAUNCH, TASK, OWNER];

/// Other people's children cannot be waited for, only looked for.
pub(super) const POLL: Duration = Duration::from_millis(20);
/// Short, as nobody oversees what an orphan does.
const ORPHAN_GRACE: Duration = Duration::from_millis(500);
/// Start times are in whole seconds, reckoned from a boot time that is rounded too.
const CLOCK_SLACK_SECONDS: u64 = 2;

/// For the environment of all that is started for the task whose files are in `dir`.
pub fn task_marker(dir: &Path) -> (String, String) {
    (TASK.to_owned(), dir.display().to_string())
}

/// For a program of which only one may run. On another machine, starting it ends any earlier one.
pub fn role_marker(role: &Path) -> (String, String) {
    let id = Uuid::new_v5(&Uuid::NAMESPACE_OID, role.as_os_str().as_encoded_bytes());
    (ROLE.to_owned(), id.to_string())
}

/// Ends what a dead holder of that task's lock left running. It blocks.
pub fn end_leftovers(dir: &Path) {
    Tree::marked(TASK, &task_marker(dir).1).end_orphans();
}

#[derive(Clone)]
pub(super) struct Tree {
    marker: (&'static str, String),
    planted: u64,
    /// The first process leads a session, so its id is not reused while that has members.
    session: Option<Pid>,
    /// The living members with their start times, which tell a reused id from the original.
    members: HashMap<Pid, u64>,
}

impl Tree {
    pub fn new() -> Self {
        Self {
            planted: jiff::Timestamp::now().as_second().unsigned_abs(),
            ..Self::marked(LAUNCH, &Uuid::new_v4().to_string())
        }
    }

    /// All that has this in its environment, however old.
    pub fn marked(name: &'static str, value: &str) -> Self {
        Self {
            marker: (name, value.to_owned()),
            planted: 0,
            session: None,
            members: HashMap::new(),
        }
    }

    pub fn marker(&self) -> (&str, &str) {
        (self.marker.0, &self.marker.1)
    }

    pub fn end_orphans(mut self) {
        for signal in [Signal::TERM, Signal::KILL] {
            let deadline = Instant::now() + ORPHAN_GRACE;
            loop {
                self.survey_now();
                if self.members.is_empty() {
                    return;
                }
                self.signal(signal);
                if Instant::now() > deadline {
                    break;
                }
                std::thread::sleep(POLL);
            }
        }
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

        let marker = OsString::from(format!("{}={}", self.marker.0, self.marker.1));
        let is_marked = |process: &sysinfo::Process| process.environ().contains(&marker);
        let leader = |process: &sysinfo::Process| system.process(process.session_id()?);
        let is_ours = |process: &sysinfo::Process| {
            self.members.get(&process.pid()) == Some(&process.start_time())
                || is_marked(process)
                || leader(process).is_some_and(is_marked)
                || (self.session.is_some() && process.session_id() == self.session)
        };
        let parent = |process: &&sysinfo::Process| system.process(process.parent()?);
        self.members = (system.processes().values())
            .filter(|process| process.status() != ProcessStatus::Zombie)
            .filter(|process| process.pid().as_u32() != std::process::id())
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
