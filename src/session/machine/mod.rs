//! The rules of a task's life, with no I/O: commands and reports in, events and effects out.
//!
//! The task changes only by applying the events emitted here, so replaying them gives the same
//! state. Each input is followed by [`Machine::advance`], the one place that starts anything.

mod messages;
mod requests;
mod settings;
mod trust;
mod turns;

use jiff::Timestamp;

use super::Consent;
use crate::agent::{Instruction, Report, Verdict};
use crate::model::{
    Checkpoint, Command, Delivery, Event, EventKind, MessageId, Outcome, Process, Protocol,
    Refusal, RefusalCode, Request, Resolution, SubagentId, Task,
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
    leaving: Option<Leaving>,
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
        let mut machine = Self {
            task,
            protocol,
            now,
            events: Vec::new(),
            effects: Vec::new(),
            prompt: None,
            unsent: Vec::new(),
            leaving: None,
        };
        machine.recover();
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
            Command::Create(_) => {}
            Command::Submit { message, how } => self.submit(message, how)?,
            Command::Answer {
                request,
                answer,
                by,
            } => self.answer(&request, answer, by)?,
            Command::Unqueue { message } => self.unqueue(&message)?,
            Command::ResumeQueue if self.task.queue_paused => self.emit(EventKind::QueueResumed),
            Command::ResumeQueue => {}
            Command::SetMode { mode } => self.set_mode(mode)?,
            Command::SetModel { model, effort } => self.set_model(model, effort)?,
            Command::StopSubagent { subagent } => self.stop_subagent(subagent)?,
            Command::Cancel => self.cancel(),
            Command::Close => {
                self.leaving.get_or_insert(Leaving::Close);
                self.cancel();
            }
            Command::StartFresh => {
                self.ensure_no_turn("start afresh")?;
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
            Report::Ready => self.emit(EventKind::AgentReady),
            Report::Conversation(conversation) => self.save_checkpoint(conversation),
            Report::Receipt(message, receipt) => self.on_receipt(message, receipt),
            Report::TurnStarted if self.task.phase().is_none() => self.emit(EventKind::TurnStarted),
            Report::TurnStarted => {}
            Report::TurnEnded(outcome) => self.on_turn_ended(outcome),
            Report::Asked {
                id,
                call,
                subagent,
                ask,
            } => {
                let at = self.now;
                self.raise(Request {
                    id,
                    at,
                    call,
                    subagent,
                    ask,
                });
            }
            Report::Screen { id, .. } => self.instruct(Instruction::Screened {
                request: id,
                verdict: Verdict::Pass,
            }),
            Report::ModeChanged(mode) => drop(self.adopt_mode(mode)),
            Report::Catalogue(_) => {}
            Report::Withdrawn(request) => self.resolve(&request, Resolution::Aborted),
            Report::Event(subagent, kind) => self.emit_for(subagent, kind),
            Report::Lost(failure) => self.abandon(failure.into()),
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

    pub fn rename(&mut self, name: String) {
        self.emit(EventKind::Renamed { name });
    }

    fn recover(&mut self) {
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
        self.abandon(Outcome::Interrupted);
        if had_agent {
            self.emit(EventKind::AgentExited);
        }
        self.effects.clear();
        self.requeue_unsent();
        self.pause_queue();
    }

    fn save_checkpoint(&mut self, conversation: String) {
        let Some(protocol) = self.protocol.filter(|_| !conversation.is_empty()) else {
            return;
        };
        let checkpoint = Checkpoint {
            protocol,
            conversation,
        };
        if self.task.checkpoint.as_ref() != Some(&checkpoint) {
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

    fn ensure_no_turn(&self, wish: &str) -> Result<(), Refusal> {
        if !self.task.is_busy() {
            return Ok(());
        }
        let name = self.task.name();
        let message = format!("`{name}` is working. Wait for it or stop it, then {wish}.");
        Err(RefusalCode::Busy.because(message))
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
        // Deltas that have not left yet become one, which keeps a fast stream's log small.
        if let EventKind::TextDelta { id, text } = &kind
            && let Some(last) = self
                .events
                .last_mut()
                .filter(|last| last.subagent == subagent)
            && let EventKind::TextDelta {
                id: same,
                text: so_far,
            } = &mut last.kind
            && id == same
        {
            return so_far.push_str(text);
        }
        let turn = match kind {
            EventKind::TurnStarted => Some(self.task.turns + 1),
            _ => self.task.phase().map(|_| self.task.turns),
        };
        let event = Event {
            seq: self.task.seq + 1,
            at: self.now,
            task: self.task.id.clone(),
            turn,
            subagent,
            kind,
        };
        self.task.apply(&event);
        self.events.push(event);
    }
}
