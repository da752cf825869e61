//! The agent that needs no other program: a model, our own tools, and the loop between them.
//!
//! It has no rules of its own. Every call is put to the session, as another agent's request is.

mod clip;
mod compaction;
mod history;

mod mcp;
mod model;
mod prompt;
pub mod remote;
mod text_calls;
mod tools;
mod worker;

use std::collections::HashMap;
use std::pin::pin;
use std::sync::{Arc, Mutex, MutexGuard};

use futures_util::future::BoxFuture;
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

use self::history::History;
use self::model::{Catalogue, Model};
use self::worker::Worker;
use super::{Instruction, Instructions, Launch, Receipt, Report, Reporter, Resident};
use crate::model::{
    Capabilities, EventKind, Failure, Message, Mode, Oversight, SlashCommand, Step, SubagentId,
};
use crate::runner::locked;

const SUBAGENTS_AT_ONCE: usize = 4;
const COMPACT: &str = "compact";

pub(super) struct Builtin(pub Launch);

/// What the agent and its subagents have in common.
struct Team {
    launch: Launch,
    catalogue: Catalogue,
    servers: mcp::Servers,
    jobs: tools::Jobs,
    slots: Semaphore,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    mode: Mode,
    plan: Vec<Step>,
    /// They wait for the next call of the model.
    steers: Vec<Message>,
    /// For each subagent and background command.
    stoppers: HashMap<SubagentId, CancellationToken>,
    /// In dollars, if the model has a price.
    spent: Option<f64>,
}

impl Resident for Builtin {
    fn capabilities(&self) -> Capabilities {
        Capabilities {
            resume: true,
            fork: true,
            steer: true,
            denial_reason: true,
            images: true,
            questions: true,
            plan_mode: true,
            auto_mode: false,
            sandbox: false,
            fast_mode: false,
            least_context: Some(4_000),
            oversight: Oversight::EveryCall,
            subagent_transcripts: self.0.agent.delegates,
            stop_subagent: true,
            subagent_types: Vec::new(),
            commands: vec![SlashCommand {
                name: COMPACT.to_owned(),
                description: "Summarise the conversation to free the model's context".to_owned(),
            }],
        }
    }

    fn check(&self) -> Result<(), Failure> {
        Catalogue::of(&self.0.agent).check()
    }

    fn confirm(&self) -> Result<(), Failure> {
        Catalogue::of(&self.0.agent).confirm()
    }

    fn run(
        self: Box<Self>,
        mut instructions: Instructions,
        reporter: Reporter,
    ) -> BoxFuture<'static, Result<(), Failure>> {
        Box::pin(async move {
            reporter.say(|out| out.keep_to(&self.0.agent.limits));
            let (team, mut worker) = tokio::select! {
                started = start(self.0, &reporter) => started?,
                None = instructions.recv() => return Ok(()),
            };
            reporter.say(|out| out.report(Report::Ready));
            while let Some(instruction) = instructions.recv().await {
                match instruction {
                    Instruction::Prompt { message, mode } => {
                        team.state().mode = mode;
                        take_turn(&team, &mut worker, message, &mut instructions, &reporter).await;
                        team.return_steers(&reporter);
                    }
                    other => {
                        team.obey(other);
                        team.return_steers(&reporter);
                    }
                }
            }
            tokio::join!(team.jobs.end(), team.servers.close());
            Ok(())
        })
    }
}

async fn start(launch: Launch, reporter: &Reporter) -> Result<(Arc<Team>, Worker), Failure> {
    let catalogue = Catalogue::of(&launch.agent);
    // Listing takes a request to every server, which a task should not wait for.
    if launch.state_dir.is_none() && launch.settings.model.is_none() {
        let models = catalogue.list().await;
        reporter.say(|out| out.report(Report::Catalogue(models)));
    }
    let mut history = History::open(&launch)?;
    // A conversation stays with its model, even if the default has since moved to another host.
    let wanted = launch.settings.model.as_deref().or(history.model());
    let model = Model::open(catalogue.choose(wanted).await?, &launch).await?;
    history.hand_to(&model.id())?;
    reporter.say(|out| out.event(EventKind::ModelUsed { model: model.id() }));

    let state = State {
        spent: history.spent(),
        ..State::default()
    };
    let team = Arc::new(Team {
        servers: mcp::Servers::connect(&launch, reporter).await,
        launch,
        catalogue,
        jobs: tools::Jobs::default(),
        slots: Semaphore::new(SUBAGENTS_AT_ONCE),
        state: Mutex::new(state),
    });
    let worker = Worker::new(&team, reporter.clone(), Arc::new(model), history, None);
    Ok((team, worker))
}

async fn take_turn(
    team: &Team,
    worker: &mut Worker,
    message: Message,
    instructions: &mut Instructions,
    reporter: &Reporter,
) {
    let cancel = CancellationToken::new();
    let mut turn = pin!(worker.turn(message, &cancel));
    let mut is_open = true;
    loop {
        tokio::select! {
            // The next prompt may follow the report of this turn's end at once.
            biased;
            () = &mut turn => return,
            instruction = instructions.recv(), if is_open => match instruction {
                Some(Instruction::Interrupt) => cancel.cancel(),
                // It waits for a turn of its own.
                Some(Instruction::Steer(message)) if is_compact(&message) => hand_back(message, reporter),
                Some(other) => team.obey(other),
                None => {
                    is_open = false;
                    cancel.cancel();
                }
            },
        }
    }
}

fn is_compact(message: &Message) -> bool {
    message.command() == Some(COMPACT) && message.images.is_empty()
}

fn hand_back(steer: Message, reporter: &Reporter) {
    reporter.say(|out| out.report(Report::Receipt(steer.id, Receipt::Returned)));
}

impl Team {
    fn state(&self) -> MutexGuard<'_, State> {
        locked(&self.state)
    }

    fn obey(&self, instruction: Instruction) {
        let mut state = self.state();
        match instruction {
            Instruction::Prompt { message, .. } | Instruction::Steer(message) => {
                state.steers.push(message)
            }
            Instruction::SetMode(mode) => state.mode = mode,
            Instruction::StopSubagent(id) => state
                .stoppers
                .get(&id)
                .into_iter()
                .for_each(CancellationToken::cancel),
            Instruction::Interrupt | Instruction::Answer { .. } | Instruction::Screened { .. } => {}
        }
    }

    fn return_steers(&self, reporter: &Reporter) {
        for steer in std::mem::take(&mut self.state().steers) {
            hand_back(steer, reporter);
        }
    }
}
