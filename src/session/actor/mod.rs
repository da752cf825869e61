//! Runs one task: feeds its [`Machine`], writes what that emits, then carries out its effects.
//!
//! An actor holds the task's lock for as long as it lives, and lives for as long as it has an
//! agent or commands to see to.

mod across;
mod arrival;
mod check;
mod clock;
mod commands;
mod deletion;
mod holder;
mod job;
mod outfitting;
mod review;
mod serving;
mod set_up;
mod snapshots;

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use tokio::sync::{mpsc, oneshot};
use tokio::task::block_in_place;
use tokio::time::Instant;

use self::commands::RulesRead;
use self::deletion::Deletion;
use super::manager::Shared;
use super::socket::Socket;
use set_up::SetUp;

use super::trust::{self, Clearance, Consent};
use super::{Effect, Machine, images, registry, until};
use crate::agent::{self, Connection, Instruction, Launch, Receipt, Report};

use crate::model::{
    Command, Event, Failure, FailureCode, Pace, Phase, Process, Refusal, RefusalCode, TaskId,
};
use crate::store::{Lock, LogWriter, StoreError, TaskDir};

/// How long an agent has to obey a cancel before it is stopped by force.
const CANCEL_GRACE: Duration = Duration::from_secs(5);

/// How often a write that failed is tried again.
const SAVE_RETRY: Duration = Duration::from_secs(2);

pub(super) enum Letter {
    Command(Command, Reply),
    RulesChanged,
    /// Answered with whether the task has work.
    WindDown(oneshot::Sender<bool>),
    ShutDown,
}

type Reply = oneshot::Sender<Result<(), Refusal>>;

pub(super) type Inbox = mpsc::UnboundedReceiver<Letter>;

pub(super) async fn run(shared: Arc<Shared>, id: TaskId, mut inbox: Inbox) {
    while let Some(letter) = shared.next_or_retire(&id, &mut inbox) {
        let Letter::Command(command, reply) = letter else {
            continue;
        };
        let created = match &command {
            Command::Create(new) => Some(block_in_place(|| {
                registry::create(&shared, &id, *new.clone())
            })),
            Command::Import(import) => Some(block_in_place(|| shared.import(&id, import.clone()))),
            Command::Fork(fork) => Some(block_in_place(|| shared.fork(&id, fork.clone()))),
            _ => None,
        };
        if let Some(created) = created {
            block_in_place(|| shared.catch_up(&id));
            reply.send(created).ok();
            continue;
        }
        match Actor::take_over_or_pass_on(&shared, &id, &command).await {
            Ok(Some(mut actor)) => {
                actor.on_letter(Letter::Command(command, reply));
                actor.serve(&mut inbox).await;
                let has_lost_lock = actor.has_lost_lock;
                drop(actor);
                if has_lost_lock {
                    block_in_place(|| holder::explain_lost_lock(&shared, &id));
                }
            }
            passed_on => drop(reply.send(passed_on.map(drop))),
        }
    }
}

pub(super) struct Actor<'a> {
    shared: &'a Shared,
    files: TaskDir,
    log: LogWriter,
    machine: Machine,
    agent: Option<Connection>,
    flush_at: Option<Instant>,
    pace: Pace,
    /// Until then, streamed output is gathered and not written.
    gather_until: Instant,
    force_at: Option<Instant>,
    reap_at: Option<Instant>,
    clock: clock::TurnClock,
    rules: RulesRead,
    deleting: Option<Deletion>,
    set_up: Option<SetUp>,
    serving: serving::Serving,
    arrival: Option<arrival::Arrival>,
    hooks: super::hooks::Hooks,
    dressing: Option<outfitting::Dressing>,
    job: Option<job::Job>,
    /// The latest turn whose end has been seen to.
    concluded: u32,
    /// The turn of the latest attempt at a snapshot, and whether that turn was at work.
    captured_at: Option<(u32, bool)>,
    /// Viewers have events that the disk has not taken yet.
    is_unsaved: bool,
    socket: Option<Socket>,
    has_lost_lock: bool,
    lock: Lock,
}

impl<'a> Actor<'a> {
    fn new(
        shared: &'a Shared,
        files: TaskDir,
        lock: Lock,
        log: LogWriter,
        machine: Machine,
    ) -> Self {
        Self {
            concluded: machine.task().turns,
            shared,
            log,
            files,
            machine,
            agent: None,
            flush_at: None,
            pace: Pace::default(),
            gather_until: Instant::now(),
            force_at: None,
            reap_at: None,
            clock: clock::TurnClock::default(),
            rules: RulesRead::Never,
            deleting: None,
            set_up: None,
            serving: Default::default(),
            arrival: None,

            hooks: Default::default(),
            dressing: None,
            job: None,
            captured_at: None,
            lock,
            is_unsaved: false,
            socket: None,
            has_lost_lock: false,
        }
    }

    fn has_business(&self) -> bool {
        let task = self.machine.task();
        // With no agent yet, a start may be waiting for the user's trust.
        let is_needed = self.agent.is_some()
            || self.hooks.is_busy()
            || self.job.is_some()
            || task.has_live_service()
            || task.process == Process::Starting
            || task.resumes_at.is_some();
        !self.has_lost_lock && (is_needed || (self.is_unsaved && !self.machine.is_shutting_down()))
    }

    async fn serve(&mut self, inbox: &mut Inbox) {
        if self.has_business() {
            self.open_socket();
        }
        while self.has_business() {
            if self.machine.is_shutting_down() {
                // Callers wait for the lock instead, and then run the task themselves.
                self.close_socket();
            }
            let alarm = self.next_alarm();
            let expire_at = self.expire_at();
            tokio::select! {
                biased;
                Some(letter) = inbox.recv() => self.on_letter(letter),
                (command, caller) = holder::next_call(&mut self.socket) => self.on_call(command, caller),
                () = until(alarm) => self.on_alarm(),
                () = until(self.force_at) => {
                    self.machine().on_grace_expired();
                    self.flush().ok();
                }
                () = until(self.reap_at) => {
                    self.machine().reap();
                    self.flush().ok();
                }
                news = arrival::news(&mut self.arrival) => self.on_arrival(news),
                progress = job::progress(&mut self.job) => self.on_job(progress),
                () = std::future::ready(()), if self.is_wait_over() => self.launch_served(),
                () = self.serving.services.changed() => drop(self.flush()),
                (held, ruling) = self.hooks.next() => self.on_hooks_done(held, ruling),
                () = until(expire_at) => self.expire_requests(),
                () = until(self.flush_at) => drop(self.flush()),
                reports = next_reports(&mut self.agent) => {
                    self.clock.on_output(self.machine.task());
                    self.on_reports(reports);
                }
            }
            self.let_go_if_done();
        }
        self.close_socket();
        if let Some(deletion) = self.deleting.take() {
            block_in_place(|| self.delete(deletion));
        }
    }

    fn let_go_if_done(&mut self) {
        if self.shared.is_winding_down()
            && !self.machine.task().has_work()
            && !self.machine.is_shutting_down()
        {
            self.on_letter(Letter::ShutDown);
        }
    }

    fn machine(&mut self) -> &mut Machine {
        self.machine.at(Timestamp::now())
    }

    fn on_letter(&mut self, letter: Letter) {
        match letter {
            Letter::Command(command @ (Command::Delete { .. } | Command::Discard), reply) => {
                self.begin_deletion(&command, reply)
            }
            Letter::Command(command, reply) => {
                // The caller may have left; the command stands all the same.
                reply.send(block_in_place(|| self.on_command(command))).ok();
            }
            Letter::RulesChanged => {
                if self.read_rules().is_ok() {
                    self.machine().on_rules_changed();
                }
                self.flush().ok();
            }
            Letter::WindDown(reply) => drop(reply.send(self.machine.task().has_work())),
            Letter::ShutDown => {
                self.machine().shut_down();
                self.flush().ok();
            }
        }
    }

    fn on_reports(&mut self, reports: Option<Vec<Report>>) {
        let needs_rules = |report: &Report| {
            matches!(
                report,
                Report::Asked { .. } | Report::Screen { .. } | Report::Ready
            )
        };
        match reports {
            // Judging a call reads the disk.
            Some(reports) if reports.iter().any(needs_rules) => block_in_place(|| {
                // An agent is launched only after a good read, so this cannot fail.
                self.read_rules().ok();
                self.feed(reports);
            }),
            Some(reports) => self.feed(reports),
            None => {
                self.agent = None;
                self.machine().on_agent_gone();
            }
        }
        if self.machine.has_only_output() && Instant::now() < self.gather_until {
            self.flush_at.get_or_insert(self.gather_until);
        } else {
            self.flush().ok();
        }
    }

    fn feed(&mut self, reports: Vec<Report>) {
        for report in reports {
            // The last words need not wait for the snapshot that ends a turn.
            if matches!(report, Report::TurnEnded(_)) && self.machine.has_only_output() {
                self.flush().ok();
            }
            if let Some(report) = self
                .hooks
                .hold_request(report, |tool| self.machine.needs_user(tool))
            {
                self.machine().on_report(report);
            }
        }
    }

    /// An error has already been made the turn's outcome, so only a waiting caller needs it.
    fn flush(&mut self) -> Result<(), Refusal> {
        let now = Instant::now();
        (self.flush_at, self.gather_until) = (None, now + self.pace.step(now.into_std()));
        self.check_lock();
        if self.has_lost_lock {
            return Err(
                RefusalCode::Storage.because("This task's lock file was removed. Try again.")
            );
        }
        self.conclude_turn();
        let is_milestone = self.is_unsaved || !self.machine.has_only_output();
        let (events, effects) = self.machine.take();
        let recorded = match is_milestone {
            true => block_in_place(|| self.record(events, true)),
            false => self.record(events, false),
        };
        match &recorded {
            Ok(()) => {
                for effect in self.attend_to_files(effects) {
                    self.perform(effect);
                }
            }
            Err(error) => self.on_storage_failure(error, effects),
        }
        self.force_at = match self.machine.task().phase() {
            Some(Phase::Cancelling) => self.force_at.or(Some(Instant::now() + CANCEL_GRACE)),
            _ => None,
        };
        let idle_limit = self
            .shared
            .config
            .idle_limit
            .filter(|_| self.machine.can_be_reaped());
        self.reap_at = idle_limit.and_then(|limit| Instant::now().checked_add(limit));
        if self.is_unsaved {
            self.flush_at = Some(Instant::now() + SAVE_RETRY);
        }
        recorded.map_err(|error| {
            RefusalCode::Storage.because(format!(
                "Saving failed: {error}. Free some space or fix the permissions, then try again."
            ))
        })
    }

    /// Viewers get the events even if the disk does not, or they would never see the failure.
    fn record(&mut self, events: Vec<Event>, is_milestone: bool) -> Result<(), StoreError> {
        let appended = self.log.append(&events);
        self.hooks.observe(&events);
        self.shared.publish(events);
        self.is_unsaved = true;
        appended?;
        if is_milestone {
            self.log.sync()?;
            self.files.save_record(self.machine.task())?;
        }
        self.is_unsaved = false;
        Ok(())
    }

    fn on_storage_failure(&mut self, error: &StoreError, dropped: Vec<Effect>) {
        self.machine()
            .on_storage_failure(&error.to_string(), dropped);
        match &mut self.agent {
            Some(agent) => agent.stop(),
            None if self.machine.task().process == Process::Absent => {}
            None => self.machine().on_agent_gone(),
        }
        let (events, _) = self.machine.take();
        self.record(events, true).ok();
    }

    fn perform(&mut self, effect: Effect) {
        match (effect, &mut self.agent) {
            (Effect::Launch, _) => self.arrive_and_launch(None),
            (Effect::LaunchWith(consent), _) => self.arrive_and_launch(Some(consent)),
            (Effect::Instruct(mut instruction), Some(_)) => {
                if let Instruction::Prompt { message, .. } | Instruction::Steer(message) =
                    &mut instruction
                    && let Err(fault) = images::load(message)
                {
                    let failure =
                        Failure::new(FailureCode::Storage, format!("An image is lost: {fault}."));
                    let rejection = Report::Receipt(
                        message.id.clone(),
                        Receipt::Rejected(failure.message.clone()),
                    );
                    return self.on_reports(Some(vec![rejection, Report::Lost(failure)]));
                }
                self.instruct(instruction);
            }
            (Effect::Stop, Some(agent)) => {
                agent.stop();
                self.hooks.let_go();
            }
            (Effect::Stop, None) if self.machine.task().process == Process::Stopping => {
                self.on_reports(None)
            }
            (Effect::Instruct(_) | Effect::Stop, None) => {}
            // Not worth stopping a turn for; a disk that is really full fails the log next.
            (Effect::SaveDiagnostics(text), _) => drop(self.files.save_diagnostics(&text)),
            (Effect::SaveCatalogue(models), _) => {
                let task = &self.machine.task().identity;
                let key = super::models::key(&task.agent, super::models::runner_of(task));
                self.shared.store.save_models(&key, &models).ok();
            }
        }
    }

    fn launch(&mut self, consent: Option<Consent>) {
        match self.try_launch(consent) {
            Ok(()) => drop(self.flush()),
            Err(failure) => {
                self.machine().on_report(Report::Lost(failure));
                self.on_reports(None);
            }
        }
    }

    fn try_launch(&mut self, consent: Option<Consent>) -> Result<(), Failure> {
        let shared = self.shared;
        let agent = shared
            .config
            .agents
            .get(&self.machine.task().identity.agent);
        let agent = agent
            .map_err(|refusal| Failure::new(FailureCode::AgentUnavailable, refusal.message))?;
        let trusted = match trust::clear(shared, agent, self.machine(), consent.clone())? {
            Clearance::Asked => return Ok(()),
            Clearance::Trusted => true,
            Clearance::Untrusted => false,
        };
        if self.begin_set_up(consent.clone())? {
            return Ok(());
        }
        self.machine()
            .surround(|it| it.step_limit = agent.limits.counted_steps);
        let mut agent = agent.clone();
        agent
            .env
            .extend([crate::runner::task_marker(self.files.path())]);
        let task = self.machine.task();
        let launch = Launch {
            agent,
            place: self.machine.place().clone(),
            dir: task.identity.dir.clone(),
            settings: self.machine.launch_settings(),
            kit: agent::Kit::default(),
            state_dir: Some(self.files.agent_state()),
            trusted,
            spent: task
                .checkpoint
                .as_ref()
                .and(task.usage.cost_usd)
                .unwrap_or_default(),
            is_passing: false,
            schema: self.machine.awaited_schema(),
            branch_at: task
                .checkpoint
                .clone()
                .filter(|it| it.is_borrowed)
                .and_then(|it| it.position),
            conversation: task
                .checkpoint
                .clone()
                .map(|checkpoint| checkpoint.conversation),
        };

        self.agent = self.connect(launch, consent)?;
        Ok(())
    }
}

impl Drop for Actor<'_> {
    fn drop(&mut self) {
        let task = self.machine.task();
        if self.has_lost_lock {
            // It counts as ours until that is explained, or a viewer here would take it for a crash.
            return;
        }
        if !self.is_unsaved {
            self.shared.note_published(&task.id, task.seq);
        }
        self.shared.owned().remove(&task.id);
    }
}

async fn next_reports(agent: &mut Option<Connection>) -> Option<Vec<Report>> {
    match agent {
        Some(agent) => agent.reports().await,
        None => std::future::pending().await,
    }
}
