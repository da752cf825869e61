//! Who runs a task: this process if it can take the lock, or else the one that has it.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use tokio::sync::oneshot;
use tokio::task::block_in_place;
use tokio::time::{Instant, sleep};

use super::{Actor, Letter};
use crate::model::{Command, Failure, FailureCode, Outcome, Process, Refusal, RefusalCode, TaskId};
use crate::runner;
use crate::session::manager::{Shared, no_such_task};
use crate::session::socket::{self, Call, Caller, Socket};
use crate::session::{Machine, Reach};

/// Longer than a holder takes to stop an agent that resists.
const PATIENCE: Duration = Duration::from_secs(15);
/// A holder that is just starting or ending has no socket.
const RETRY: Duration = Duration::from_millis(20);

impl<'a> Actor<'a> {
    /// `None` if another process holds the task, and has carried out the command.
    pub(super) async fn take_over_or_pass_on(
        shared: &'a Shared,
        id: &TaskId,
        command: &Command,
    ) -> Result<Option<Self>, Refusal> {
        let (files, deadline) = (shared.store.task(id), Instant::now() + PATIENCE);
        loop {
            let taken = block_in_place(|| Self::try_take_over(shared, id, Outcome::Interrupted))?;
            if taken.is_some() {
                return Ok(taken);
            }
            match socket::call(&files.socket_path(), command, deadline).await {
                Call::Answered(result) => return result.map(|()| None),
                // A message has an id, so it is safe to repeat.
                Call::Lost if !matches!(command, Command::Submit { .. }) => {
                    return Err(RefusalCode::Busy.because(
                        "The agent-tui that ran this task ended just then. See whether that took effect before you repeat it.",
                    ));
                }
                Call::NotTaken if Instant::now() >= deadline => {
                    let pid = files.holder().map(|pid| format!(" (process {pid})"));
                    return Err(RefusalCode::Busy.because(format!(
                        "The agent-tui that runs this task{} does not answer. If it is suspended, resume it with `fg`.",
                        pid.unwrap_or_default()
                    )));
                }
                Call::Lost | Call::NotTaken => sleep(RETRY).await,
            }
        }
    }

    /// `None` if the task has a holder. A turn that the last one left open ends as `left_open`.
    pub fn try_take_over(
        shared: &'a Shared,
        id: &TaskId,
        left_open: Outcome,
    ) -> Result<Option<Self>, Refusal> {
        let files = shared.store.task(id);

        let saved = files.read_record()?.ok_or_else(no_such_task)?.seq;
        let Some(lock) = files.try_lock()? else {
            return Ok(None);
        };
        let (task, _) = files.read(Reach::NONE)?.ok_or_else(no_such_task)?;
        shared.note_read(id, task.seq);
        shared.catch_up(id);
        if task.process != Process::Absent || task.has_live_service() {
            runner::end_leftovers(files.path());
        }
        let agent = shared.config.agents.get(&task.identity.agent);
        let protocol = agent.ok().map(|agent| agent.protocol);
        let mut machine = Machine::after(left_open, task, protocol, Timestamp::now());
        let (events, _) = machine.take();
        let mut log = files.open_log(&lock)?;
        if machine.task().seq > saved {
            log.append(&events)?;
            log.sync()?;
            files.save_record(machine.task())?;
        }
        shared.owned().insert(id.clone());
        shared.publish(events);
        Ok(Some(Self::new(shared, files, lock, log, machine)))
    }

    /// Without a socket the task still runs, and other processes are told that it does not answer.
    pub(super) fn open_socket(&mut self) {
        self.socket = Socket::open(&self.files.socket_path()).ok();
    }

    pub(super) fn close_socket(&mut self) {
        if self.socket.take().is_some() && self.lock.is_intact() {
            std::fs::remove_file(self.files.socket_path()).ok();
        }
    }

    pub(super) fn on_call(&mut self, command: Result<Command, Refusal>, caller: Caller) {
        let (reply, result) = oneshot::channel();
        let running = self.shared.running();
        tokio::spawn(async move {
            if let Ok(result) = result.await {
                caller.reply(result).await.ok();
            }
            drop(running);
        });
        match command {
            Ok(command) => self.on_letter(Letter::Command(command, reply)),
            Err(refusal) => drop(reply.send(Err(refusal))),
        }
    }

    /// Another process may be writing by now, so we stop at once and write nothing more.
    pub(super) fn check_lock(&mut self) {
        if !self.lock.is_intact() {
            self.has_lost_lock = true;
            self.agent = None;
            self.machine.take();
        }
    }
}

/// Says why the turn ended, under a new lock, unless someone else has been quicker.
pub(super) fn explain_lost_lock(shared: &Arc<Shared>, id: &TaskId) {
    let message = "This task's lock file was removed or replaced, so its turn was stopped.";
    let failure = Failure::new(FailureCode::LeaseLost, message)
        .remedied_by("Leave the files under `tasks/` alone, and send again.");
    drop(Actor::try_take_over(shared, id, failure.into()));
    shared.owned().remove(id);
    shared.catch_up(id);
    shared.await_holder(id);
}

pub(super) async fn next_call(socket: &mut Option<Socket>) -> (Result<Command, Refusal>, Caller) {
    let Some(socket) = socket else {
        return std::future::pending().await;
    };
    loop {
        match socket.next().await {
            Ok(call) => return call,
            // Out of descriptors, for now.
            Err(_) => sleep(RETRY).await,
        }
    }
}
