//! Runs one task: feeds its [`Machine`], writes what that emits, then carries out its effects.
//!
//! An actor holds the task's lock for as long as it lives, and lives for as long as it has an
//! agent or commands to see to.

mod commands;

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use tokio::sync::{mpsc, oneshot};
use tokio::task::block_in_place;
use tokio::time::{Instant, sleep};

use super::manager::Shared;

use super::trust::{self, Clearance, Consent};
use super::{Effect, Machine, images, registry, until};
use crate::agent::{self, Connection, Instruction, Launch, Receipt, Report};

use crate::model::{
    Command, Event, Failure, FailureCode, Phase, Process, Refusal, RefusalCode, TaskId,
};
use crate::store::{Lock, LogWriter, Reach, StoreError, TaskDir};

/// How long an agent has to obey a cancel before it is stopped by force.
const CANCEL_GRACE: Duration = Duration::from_secs(5);
/// Streamed output is gathered for this long, so a stream costs by its duration and not its pieces.
const OUTPUT_DELAY: Duration = Duration::from_millis(16);
/// Another process may hold the lock for an instant, only to see whether anyone does.
const LOCK_ATTEMPTS: u32 = 10;
const LOCK_RETRY: Duration = Duration::from_millis(20);

pub(super) enum Letter {
    Command(Command, Reply),
    RulesChanged,
    ShutDown,
}

type Reply = oneshot::Sender<Result<(), Refusal>>;

pub(super) type Inbox = mpsc::UnboundedReceiver<Letter>;

pub(super) async fn run(shared: Arc<Shared>, id: TaskId, mut inbox: Inbox) {
    while let Some(letter) = shared.next_or_retire(&id, &mut inbox) {
        let Letter::Command(command, reply) = letter else {
            continue;
        };
        if let Command::Create(new) = command {
            let created =
                block_in_place(|| registry::create(&shared.store, &shared.config, &id, new));
            reply
                .send(created.map(|event| shared.publish(Vec::from_iter(event))))
                .ok();
            continue;
        }
        match Actor::take_over(&shared, &id).await {
            Ok(mut actor) => {
                actor.on_letter(Letter::Command(command, reply));
                actor.serve(&mut inbox).await;
            }
            Err(refusal) => drop(reply.send(Err(refusal))),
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
    force_at: Option<Instant>,
    reap_at: Option<Instant>,
    /// `None` until the rules have once been read whole; then the last fault reported, if any.
    rules_fault: Option<Option<Refusal>>,
    /// Answered once the agent is gone and the files are.
    deleting: Option<Reply>,
    lock: Lock,
}

impl<'a> Actor<'a> {
    async fn take_over(shared: &'a Shared, id: &TaskId) -> Result<Self, Refusal> {
        for _ in 0..LOCK_ATTEMPTS {
            if let Some(actor) = block_in_place(|| Self::try_take_over(shared, id))? {
                return Ok(actor);
            }
            sleep(LOCK_RETRY).await;
        }
        Err(RefusalCode::Busy.because(
            "Another agent-tui is running this task. Use that one, or /close the task there.",
        ))
    }

    /// `None` if the task has an owner. What a dead owner left undone is settled here.
    pub fn try_take_over(shared: &'a Shared, id: &TaskId) -> Result<Option<Self>, Refusal> {
        let files = shared.store.task(id);
        let missing = || RefusalCode::NotFound.because("That task does not exist.");
        files.read_record()?.ok_or_else(missing)?;
        let Some(lock) = files.try_lock()? else {
            return Ok(None);
        };
        let (task, _) = files.read(Reach::After(u64::MAX))?.ok_or_else(missing)?;
        let agent = shared.config.agents.get(&task.identity.agent);
        let protocol = agent.ok().map(|agent| agent.protocol);
        let mut actor = Self {
            shared,
            log: files.open_log(&lock)?,
            files,
            machine: Machine::new(task, protocol, Timestamp::now()),
            agent: None,
            flush_at: None,
            force_at: None,
            reap_at: None,
            rules_fault: None,
            deleting: None,
            lock,
        };
        shared.owned().insert(id.clone());
        let (events, _) = actor.machine.take();
        actor.record(events, true)?;
        Ok(Some(actor))
    }

    async fn serve(mut self, inbox: &mut Inbox) {
        // With no agent yet, a start may be waiting for the user's trust.
        while self.agent.is_some() || self.machine.task().process == Process::Starting {
            tokio::select! {
                biased;
                Some(letter) = inbox.recv() => self.on_letter(letter),
                () = until(self.force_at) => {
                    self.machine().on_grace_expired();
                    self.flush().ok();
                }
                () = until(self.reap_at) => {
                    self.machine().reap();
                    self.flush().ok();
                }
                () = until(self.flush_at) => drop(self.flush()),
                reports = next_reports(&mut self.agent) => self.on_reports(reports),
            }
        }
        if let Some(reply) = self.deleting.take() {
            reply.send(block_in_place(|| self.delete())).ok();
        }
    }

    fn machine(&mut self) -> &mut Machine {
        self.machine.at(Timestamp::now())
    }

    fn on_letter(&mut self, letter: Letter) {
        match letter {
            Letter::Command(Command::Delete { force }, reply) => {
                match self.machine.check_deletion(force) {
                    Ok(()) => {
                        self.deleting = Some(reply);
                        self.on_letter(Letter::ShutDown);
                    }
                    Err(refusal) => drop(reply.send(Err(refusal))),
                }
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
        if self.machine.has_only_output() {
            self.flush_at
                .get_or_insert_with(|| Instant::now() + OUTPUT_DELAY);
        } else {
            self.flush().ok();
        }
    }

    fn feed(&mut self, reports: Vec<Report>) {
        let machine = self.machine();
        reports
            .into_iter()
            .for_each(|report| machine.on_report(report));
    }

    /// An error has already been made the turn's outcome, so only a waiting caller needs it.
    fn flush(&mut self) -> Result<(), StoreError> {
        self.flush_at = None;
        let is_milestone = !self.machine.has_only_output();
        let (events, effects) = self.machine.take();
        let recorded = match is_milestone {
            true => block_in_place(|| self.record(events, true)),
            false => self.record(events, false),
        };
        match &recorded {
            Ok(()) => effects.into_iter().for_each(|effect| self.perform(effect)),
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
        recorded
    }

    /// Viewers get the events even if the disk does not, or they would never see the failure.
    fn record(&mut self, events: Vec<Event>, is_milestone: bool) -> Result<(), StoreError> {
        let appended = self.log.append(&events);
        self.shared.publish(events);
        appended?;
        if is_milestone {
            self.log.sync()?;
            self.files.save_record(self.machine.task())?;
        }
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
            (Effect::Launch, _) => self.launch(None),
            (Effect::LaunchWith(consent), _) => self.launch(Some(consent)),
            (Effect::Instruct(mut instruction), Some(agent)) => {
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
                agent.instruct(instruction);
            }
            (Effect::Stop, Some(agent)) => agent.stop(),
            (Effect::Stop, None) if self.machine.task().process == Process::Stopping => {
                self.on_reports(None)
            }
            (Effect::Instruct(_) | Effect::Stop, None) => {}
            // Not worth stopping a turn for; a disk that is really full fails the log next.
            (Effect::SaveDiagnostics(text), _) => drop(self.files.save_diagnostics(&text)),
            (Effect::SaveCatalogue(models), _) => drop(
                self.shared
                    .store
                    .save_models(&self.machine.task().identity.agent, &models),
            ),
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
        let trusted = match trust::clear(shared, agent, self.machine(), consent)? {
            Clearance::Asked => return Ok(()),
            Clearance::Trusted => true,
            Clearance::Untrusted => false,
        };
        let task = self.machine.task();
        self.agent = Some(agent::connect(Launch {
            agent: agent.clone(),
            dir: task.identity.dir.clone(),
            settings: self.machine.launch_settings(),
            trusted,
            conversation: task
                .checkpoint
                .clone()
                .map(|checkpoint| checkpoint.conversation),
        }));
        Ok(())
    }
}

impl Drop for Actor<'_> {
    fn drop(&mut self) {
        self.shared.owned().remove(&self.machine.task().id);
    }
}

async fn next_reports(agent: &mut Option<Connection>) -> Option<Vec<Report>> {
    match agent {
        Some(agent) => agent.reports().await,
        None => std::future::pending().await,
    }
}
