//! Runs an agent that lives in this process, behind the same instructions and reports as the rest.
//!
//! Such an agent is written as ordinary async code: it awaits an answer where it asks, and
//! withdraws a request by dropping that future.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard};

use futures_util::future::BoxFuture;
use tokio::sync::{Notify, mpsc, oneshot};

use super::{Instruction, Instructions, Outbox, Report, Screening};
use crate::model::{
    Answer, Ask, Capabilities, Failure, FailureCode, ItemId, RequestId, SubagentId, Tool,
};
use crate::runner::locked;

pub trait Resident: Send {
    fn capabilities(&self) -> Capabilities;
    /// What it lacks in order to start, as an agent with a program may lack that.
    fn check(&self) -> Result<(), Failure> {
        Ok(())
    }
    /// The same when it is about to be used, and may take a moment to look.
    fn confirm(&self) -> Result<(), Failure> {
        self.check()
    }
    /// Reports `Ready`, serves until `instructions` closes, and leaves nothing running. Answers and
    /// verdicts are not among them: those go to whoever awaits them.
    fn run(
        self: Box<Self>,
        instructions: Instructions,
        reporter: Reporter,
    ) -> BoxFuture<'static, Result<(), Failure>>;
}

/// The voice of the agent or of one of its subagents. Clones may speak at once.
#[derive(Clone, Default)]
pub struct Reporter {
    desk: Arc<Desk>,
    speaker: Option<SubagentId>,
}

#[derive(Default)]
struct Desk {
    state: Mutex<State>,
    has_news: Notify,
}

#[derive(Default)]
struct State {
    out: Outbox,
    waiting: HashMap<RequestId, oneshot::Sender<Instruction>>,
}

impl Desk {
    fn lock(&self) -> MutexGuard<'_, State> {
        locked(&self.state)
    }
}

impl Reporter {
    pub fn for_subagent(&self, id: SubagentId) -> Self {
        Self {
            desk: Arc::clone(&self.desk),
            speaker: Some(id),
        }
    }

    pub fn say<T>(&self, speak: impl FnOnce(&mut Outbox) -> T) -> T {
        self.with(|state| speak(&mut state.out))
    }

    pub async fn ask(&self, call: Option<ItemId>, ask: Ask) -> Answer {
        match self.request(|out| out.ask(call, ask)).await {
            Some(Instruction::Answer { answer, .. }) => answer,
            _ => Answer::Deny { reason: None },
        }
    }

    /// For a call that needs no asking unless a rule says so.
    pub async fn screen(&self, call: Option<ItemId>, tool: Tool) -> Screening {
        match self.request(|out| out.screen(call, tool)).await {
            Some(Instruction::Screened { verdict, .. }) => verdict,
            _ => Screening::Ask,
        }
    }

    async fn request(&self, raise: impl FnOnce(&mut Outbox) -> RequestId) -> Option<Instruction> {
        let (sender, reply) = oneshot::channel();
        let id = self.with(|state| {
            let id = raise(&mut state.out);
            state.waiting.insert(id.clone(), sender);
            id
        });
        let _open = OpenRequest { reporter: self, id };
        reply.await.ok()
    }

    fn with<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let mut state = self.desk.lock();
        state.out.speaker.clone_from(&self.speaker);
        self.desk.has_news.notify_one();
        change(&mut state)
    }
}

struct OpenRequest<'a> {
    reporter: &'a Reporter,
    id: RequestId,
}

impl Drop for OpenRequest<'_> {
    fn drop(&mut self) {
        self.reporter.with(|state| {
            if state.waiting.remove(&self.id).is_some() {
                state.out.report(Report::Withdrawn(self.id.clone()));
            }
        });
    }
}

pub(super) async fn serve(
    resident: Box<dyn Resident>,
    mut instructions: Instructions,
    outlet: mpsc::Sender<Vec<Report>>,
) {
    let reporter = Reporter::default();
    let desk = &reporter.desk;
    let (relay, inbox) = mpsc::unbounded_channel();
    let mut relay = Some(relay);
    // A task of its own, so that a panic in it is reported like the death of a process.
    let mut agent = tokio::spawn(resident.run(inbox, reporter.clone()));
    let mut is_over = false;
    while !is_over {
        tokio::select! {
            instruction = instructions.recv(), if relay.is_some() => match (instruction, &relay) {
                (Some(instruction), Some(relay)) => route(instruction, desk, relay),
                _ => relay = None,
            },
            () = desk.has_news.notified() => {}
            ended = &mut agent => {
                is_over = true;
                let crash = |error: tokio::task::JoinError| {
                    Failure::new(FailureCode::AgentError, "The agent crashed.")
                        .caused_by(&error.to_string())
                };
                if let Err(failure) = ended.map_err(crash).flatten() {
                    reporter.say(|out| out.report(Report::Lost(failure)));
                }
            }
        }
        let reports = desk.lock().out.take_reports();
        if !reports.is_empty() {
            // If nobody listens any more, the instructions have ended too.
            outlet.send(reports).await.ok();
        }
    }
}

fn route(instruction: Instruction, desk: &Desk, relay: &mpsc::UnboundedSender<Instruction>) {
    match &instruction {
        Instruction::Answer { request, .. } | Instruction::Screened { request, .. } => {
            if let Some(waiter) = desk.lock().waiting.remove(request) {
                waiter.send(instruction).ok();
            }
        }
        _ => drop(relay.send(instruction)),
    }
}
