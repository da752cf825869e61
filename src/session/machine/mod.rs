//! The rules of a task's life: commands and reports in, events and effects out. Its only look at
//! the outside is to follow symbolic links when it judges a permission.
//!
//! The task changes only by applying the events emitted here, so replaying them gives the same
//! state. Each input is followed by [`Machine::advance`], the one place that starts anything.

mod conduct;
mod handoff;
mod life;
mod messages;
mod patience;
mod permissions;
mod queue;
mod requests;
mod resume;
mod review;
mod services;
mod settings;
mod steps;
mod trust;
mod turns;

use std::collections::VecDeque;
use std::path::PathBuf;

use jiff::Timestamp;

use super::Consent;
use crate::agent::{Instruction, Report, masking};
use crate::config::{Conduct, Permissions};
use crate::model::{
    Appraisal, Ask, Capabilities, Checkpoint, Command, Decider, Delivery, Event, EventKind, ItemId,
    Level, MessageId, ModelInfo, Outcome, Process, Protocol, Refusal, RefusalCode, Request,
    RequestId, Resolution, Settings, SubagentId, Task,
};

/// What must be done once the events emitted with it are on disk.
#[derive(Clone, Debug, PartialEq)]
pub enum Effect {
    Launch,
    /// Takes up the launch that a question of trust held up.
    LaunchWith(Consent),
    Instruct(Instruction),
    Stop,
    SaveDiagnostics(String),
    SaveCatalogue(Vec<ModelInfo>),
}

/// What a task's decisions depend on that is not in its log.
#[derive(Clone, Debug, Default)]
pub struct Surroundings {
    pub rules: Permissions,
    pub conduct: Conduct,
    pub models: Vec<ModelInfo>,
    /// As the agent's driver declares them now. The task's own may be from an older version.
    pub declared: Capabilities,
    /// For an agent that cannot keep to one by itself.
    pub step_limit: Option<u32>,
    pub home: PathBuf,
    /// That of the latest launch.
    pub place: crate::runner::Place,
}

pub struct Machine {
    task: Task,
    /// Of the agent as it is configured now, if it is.
    protocol: Option<Protocol>,
    now: Timestamp,
    events: Vec<Event>,
    effects: Vec<Effect>,
    /// The turn's prompt, while it waits for the agent to be ready.
    prompt: Option<MessageId>,
    /// Steers in flight that the agent has handed back or cannot take.
    unsent: Vec<MessageId>,
    /// The latest turn's prompt.
    opener: Option<MessageId>,
    /// The same, if the agent began a turn by itself before it had read that.
    crossed: Option<MessageId>,
    leaving: Option<Leaving>,
    /// Settings that are stored once the agent has been relaunched with them.
    trial: Option<Settings>,
    /// The latest first, so that an answer that comes too late can be told the result.
    resolved: VecDeque<(RequestId, Resolution)>,
    /// A turn, and how many of its requests the policy has rejected.
    rejections: (u32, u8),
    steps: steps::Steps,
    /// See [`Report::SingleUse`].
    is_single_use: bool,
    /// The last launch was another version's, whose digests say nothing of what has changed since.
    is_upgraded: bool,
    surroundings: Surroundings,
}

/// Why the agent is being wound down.
#[derive(Clone, Copy, PartialEq)]
enum Leaving {
    Close,
    Shutdown,
}

impl Machine {
    /// Takes over a task that nobody runs, tidying up after an owner that died.
    pub fn new(task: Task, protocol: Option<Protocol>, now: Timestamp) -> Self {
        Self::after(Outcome::Interrupted, task, protocol, now)
    }

    /// A turn that is still open ends as `left_open`.
    pub fn after(
        left_open: Outcome,
        task: Task,
        protocol: Option<Protocol>,
        now: Timestamp,
    ) -> Self {
        let mut machine = Self {
            task,
            protocol,
            now,
            events: Vec::new(),
            effects: Vec::new(),
            prompt: None,
            unsent: Vec::new(),
            opener: None,
            crossed: None,
            leaving: None,
            trial: None,
            resolved: VecDeque::new(),
            rejections: (0, 0),
            steps: steps::Steps::default(),
            is_single_use: false,
            is_upgraded: false,
            surroundings: Surroundings::default(),
        };
        machine.recover(left_open);
        machine
    }

    pub fn task(&self) -> &Task {
        &self.task
    }

    /// Sets the time of the events that follow.
    pub fn at(&mut self, now: Timestamp) -> &mut Self {
        self.now = now;
        self
    }

    pub fn surround(&mut self, change: impl FnOnce(&mut Surroundings)) {
        change(&mut self.surroundings);
        self.leave_unsound_mode();
    }

    /// The rules have changed outside this task, and may now answer what it asks.
    pub fn on_rules_changed(&mut self) {
        self.reconsider_requests();
        self.advance();
    }

    pub fn notice(&mut self, level: Level, text: String) {
        self.emit(EventKind::Notice { level, text });
    }

    /// Whether all that waits to be taken is streamed output, which can wait a little longer.
    pub fn has_only_output(&self) -> bool {
        self.effects.is_empty() && self.events.iter().all(|event| event.kind.is_output())
    }

    pub fn take(&mut self) -> (Vec<Event>, Vec<Effect>) {
        (
            std::mem::take(&mut self.events),
            std::mem::take(&mut self.effects),
        )
    }

    pub fn on_command(&mut self, command: Command) -> Result<(), Refusal> {
        match command {
            // The actor's business, as they concern the task's files.
            Command::Create(_)
            | Command::Fork(_)
            | Command::Import(_)
            | Command::HandOff(_)
            | Command::TakeIn(_)
            | Command::Discard
            | Command::Review(_)
            | Command::Service { .. }
            | Command::Delete { .. } => {}
            Command::Submit { message, how } => self.submit(message, how)?,
            Command::Answer {
                request,
                answer,
                by,
            } => self.answer(&request, answer, by)?,
            Command::Unqueue { message } => self.unqueue(&message)?,
            Command::EditQueued { message } => self.edit_queued(message)?,
            Command::MoveQueued { message, position } => self.move_queued(&message, position)?,
            Command::SendQueuedNow { message } => self.send_queued_now(&message)?,
            Command::ClearQueue => self.clear_queue(),
            Command::Grant { request, scope } => self.grant(&request, scope)?,
            Command::Revoke { rule } => self.emit(EventKind::Revoked { rule }),
            Command::Rename { name } => self.emit(EventKind::Renamed { name }),
            Command::Pin { pinned } => self.emit(EventKind::Pinned { pinned }),
            Command::SetStage { stage } => self.set_stage(stage)?,
            Command::MarkSeen if self.task.unseen => self.emit(EventKind::Seen),
            Command::MarkSeen => {}
            Command::ResumeQueue if self.task.queue_paused => self.emit(EventKind::QueueResumed),
            Command::ResumeQueue => {}
            Command::ContinueAtReset => self.continue_at_reset()?,
            Command::SetMode { mode } => self.set_mode(mode)?,
            Command::SetModel { model, tuning } => self.set_model(model, &tuning)?,
            Command::StopSubagent { subagent } => self.stop_subagent(subagent)?,
            Command::Cancel => self.cancel(),
            Command::Close => {
                self.leaving.get_or_insert(Leaving::Close);
                self.cancel();
            }
            Command::StartFresh => {
                self.ensure_at_rest("start afresh")?;
                self.stop_agent();
                self.emit(EventKind::StartedFresh);
            }
        }
        self.advance();
        Ok(())
    }

    pub fn on_report(&mut self, report: Report) {
        match report {
            Report::Diagnostics(text) => self.effects.push(Effect::SaveDiagnostics(text)),
            // Its turn has been given an end, which nothing it says now can change.
            _ if self.task.process == Process::Stopping => {}
            _ if let Some(reason) = self.breach_in(&report) => {
                self.block_call(report, reason, Decider::Policy)
            }
            Report::Server(name, state) => self.on_server(&name, state),
            Report::Ready => self.on_agent_ready(),
            Report::Conversation(conversation) => self.save_checkpoint(conversation),
            Report::Conversations(_) => {}
            Report::Position(position) => self.save_position(position),
            Report::Receipt(message, receipt) => self.on_receipt(message, receipt),
            Report::TurnStarted if self.task.phase().is_none() => self.emit(EventKind::TurnStarted),
            Report::TurnStarted => self.crossed = self.unread_prompt(),
            Report::TurnEnded(outcome) => self.on_turn_ended(outcome),
            Report::Asked {
                id,
                call,
                subagent,
                ask,
            } => self.raise(self.new_request(id, call, subagent, ask)),
            Report::Screen {
                id,
                call,
                subagent,
                tool,
            } => {
                let ask = Ask::Permission {
                    tool: tool.clone(),
                    note: None,
                };
                self.screen(self.new_request(id, call, subagent, ask), &tool);
            }
            Report::ModeChanged(mode) => drop(self.adopt_mode(mode)),
            Report::Catalogue(models) => {
                self.surroundings.models.clone_from(&models);
                self.effects.push(Effect::SaveCatalogue(models));
            }
            Report::Withdrawn(request) => self.resolve(&request, Resolution::Aborted),
            Report::Event(subagent, kind) => {
                self.emit_for(subagent, kind);
                self.stop_at_step_limit();
            }
            Report::SingleUse => self.is_single_use = true,
            Report::Lost(failure) => {
                let failure = self.give_up_branch(failure);
                self.abandon(failure.into());
            }
        }
        self.advance();
    }

    /// The agent's process and its children are gone.
    pub fn on_agent_gone(&mut self) {
        if self.task.process != Process::Stopping {
            self.abandon(Outcome::Interrupted);
        }
        self.emit(EventKind::AgentExited);
        self.advance();
    }

    /// This process is about to exit.
    pub fn shut_down(&mut self) {
        self.leaving = Some(Leaving::Shutdown);
        self.cancel();
        self.advance();
    }

    pub fn is_shutting_down(&self) -> bool {
        self.leaving == Some(Leaving::Shutdown)
    }

    /// Of a request that was settled before this machine's time.
    pub fn recall(&mut self, request: RequestId, resolution: Resolution) {
        self.resolved.push_back((request, resolution));
    }

    fn recover(&mut self, left_open: Outcome) {
        // Until the agent was ready, nothing had been written to it.
        if self.task.process != Process::Ready {
            self.unsent = self
                .task
                .in_flight
                .iter()
                .map(|message| message.id.clone())
                .collect();
        }
        let had_agent = self.task.process != Process::Absent;
        self.abandon(left_open);
        if had_agent {
            self.emit(EventKind::AgentExited);
        }
        self.give_up_check();
        self.give_up_services();
        self.effects.clear();
        self.requeue_unsent();
        self.pause_queue();
    }

    fn save_checkpoint(&mut self, conversation: String) {
        let Some(protocol) = self.protocol.filter(|_| !conversation.is_empty()) else {
            return;
        };
        let is_known = |it: &Checkpoint| it.conversation == conversation && !it.is_borrowed;
        if !self.task.checkpoint.as_ref().is_some_and(is_known) {
            let checkpoint = Checkpoint {
                protocol,
                conversation,
                position: None,
                is_borrowed: false,
            };
            self.emit(EventKind::CheckpointSaved { checkpoint });
        }
    }

    fn stop_subagent(&mut self, id: SubagentId) -> Result<(), Refusal> {
        let subagent = self.task.subagent(&id);
        let subagent =
            subagent.ok_or_else(|| RefusalCode::NotFound.because("There is no such subagent."))?;
        if !subagent.is_running() || subagent.stopping {
            return Ok(());
        }
        if !self.task.capabilities.stop_subagent {
            let agent = &self.task.identity.agent;
            return Err(RefusalCode::Unsupported.because(format!(
                "{agent} cannot stop one subagent. Interrupt the turn to stop all."
            )));
        }
        self.emit(EventKind::SubagentStopping { id: id.clone() });
        self.instruct(Instruction::StopSubagent(id));
        Ok(())
    }

    fn new_request(
        &self,
        id: RequestId,
        call: Option<ItemId>,
        subagent: Option<SubagentId>,
        mut ask: Ask,
    ) -> Request {
        let exact = ask.clone();
        masking::mask_ask(&mut ask);
        let is_masked = ask != exact;
        let unmasked = match exact {
            Ask::Permission { tool, .. } if is_masked => Some(Box::new(tool)),
            _ => None,
        };
        Request {
            id,
            at: self.now,
            call,
            subagent,
            ask,
            appraisal: Appraisal {
                unmasked,
                ..Appraisal::default()
            },
        }
    }

    fn settle(&mut self, id: MessageId, delivery: Delivery) {
        self.unsent.retain(|unsent| *unsent != id);
        self.emit(EventKind::MessageSettled { id, delivery });
    }

    fn instruct(&mut self, instruction: Instruction) {
        self.effects.push(Effect::Instruct(instruction));
    }

    fn emit(&mut self, kind: EventKind) {
        self.emit_for(None, kind);
    }

    fn emit_for(&mut self, subagent: Option<SubagentId>, kind: EventKind) {
        let last = self.events.last_mut();
        if last.is_some_and(|last| last.subagent == subagent && last.kind.absorb(&kind)) {
            return;
        }
        if subagent.is_none() {
            self.steps.count(&kind);
        }
        let event = self.task.next_event(self.now, subagent, kind);
        self.task.apply(&event);
        self.events.push(event);
    }
}
