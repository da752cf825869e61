//! The fold from events to what a reader sees.
//!
//! It can begin anywhere in a log, so a viewer need only hold the end of a long one.

use std::collections::{HashMap, VecDeque};

use jiff::{SignedDuration, Timestamp};

use super::{
    Ask, Delivery, Event, EventKind, ItemId, Level, Message, MessageId, Outcome, Resolution, Spawn,
    SubagentId, SubagentKind, Tool, ToolKind, ToolStatus, Voice,
};

const ITEMS_KEPT: std::ops::Range<usize> = 200..2000;
const BYTES_KEPT: usize = 256 * 1024;

/// The transcripts of a task and of its subagents.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct History {
    pub main: Transcript,
    pub subagents: HashMap<SubagentId, Transcript>,
    /// The `seq` before which the log holds events that are not folded in.
    pub older_than: Option<u64>,
    /// Lines of the log that could not be read.
    pub damaged: usize,
}

impl History {
    pub fn apply(&mut self, event: &Event) {
        match (&event.kind, &event.subagent) {
            // These close calls in whichever transcript has them.
            (EventKind::AgentExited | EventKind::SubagentEnded { .. }, _) => {
                let transcripts = self.subagents.values_mut().chain([&mut self.main]);
                transcripts.for_each(|transcript| transcript.apply(event));
                if let EventKind::SubagentEnded { id, .. } = &event.kind
                    && let Some(own) = self.subagents.get_mut(id)
                {
                    own.interrupt_calls(event, |call| call.subagent.is_none());
                }
            }
            (_, Some(id)) => self.subagents.entry(id.clone()).or_default().apply(event),
            (_, None) => self.main.apply(event),
        }
    }

    /// The call that stands for a subagent, in whichever transcript started it.
    pub fn call_for(&self, subagent: &SubagentId) -> Option<&Item> {
        let transcripts = [&self.main].into_iter().chain(self.subagents.values());
        let mut items = transcripts.flat_map(|transcript| transcript.items.iter().rev());
        items.find(|item| matches!(&item.body, Body::Tool(call) if call.subagent.as_ref() == Some(subagent)))
    }

    /// Forgets what is many screens back. The log has it for a reader who goes there.
    pub fn trim(&mut self) {
        for subagent in self.subagents.values_mut() {
            subagent.trim(usize::MAX);
        }
        self.older_than = self.main.trim(BYTES_KEPT).or(self.older_than);
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Transcript {
    items: VecDeque<Item>,
    /// A steer takes its place in the transcript when the agent reads it, not when it is typed.
    steers: Vec<Message>,
    turn_started: Option<Timestamp>,
    /// The last item is a text of which more is to come.
    is_writing: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Item {
    /// The `seq` of the event that added it: the same for every viewer, and ascending.
    pub key: u64,
    /// The `seq` of its latest change.
    pub revision: u64,
    /// The `seq` of its latest change that did more than append text.
    pub rewritten: u64,
    pub body: Body,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Body {
    User {
        message: Message,
        steer: bool,
        /// `None` while it is being sent.
        delivery: Option<Delivery>,
    },
    Text {
        id: ItemId,
        voice: Voice,
        text: String,
    },
    Tool(ToolCall),
    /// A question, a plan review or a matter of trust. A permission shows on its tool call.
    Request {
        id: super::RequestId,
        ask: Ask,
        resolution: Option<Resolution>,
    },
    TurnEnd {
        outcome: Outcome,
        took: Option<SignedDuration>,
    },
    Notice {
        level: Level,
        text: String,
    },
    /// What follows is said to another conversation.
    Break {
        text: String,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub struct ToolCall {
    pub id: ItemId,
    pub tool: Tool,
    pub status: ToolStatus,
    pub output: String,
    /// It waits for the user's answer.
    pub asking: bool,
    pub denial_reason: Option<String>,
    /// What it started. That outlasts the call, and decides its status.
    pub subagent: Option<SubagentId>,
    /// Restarts on approval: the time a person takes to answer is not the tool's.
    pub started: Timestamp,
    pub took: Option<SignedDuration>,
}

impl ToolCall {
    pub fn new(id: ItemId, tool: Tool, started: Timestamp) -> Self {
        Self {
            id,
            tool,
            status: ToolStatus::Pending,
            output: String::new(),
            asking: false,
            denial_reason: None,
            subagent: None,
            started,
            took: None,
        }
    }
}

impl Item {
    fn is_open_call(&self) -> bool {
        matches!(&self.body, Body::Tool(call) if call.status.is_open())
    }
}

impl From<Item> for Transcript {
    fn from(item: Item) -> Self {
        Self {
            items: [item].into(),
            ..Self::default()
        }
    }
}

impl Transcript {
    pub fn items(&self) -> &VecDeque<Item> {
        &self.items
    }

    pub fn is_writing(&self) -> bool {
        self.is_writing
    }

    /// Open calls stay, as their output needs somewhere to go. Returns where the rest now begins.
    fn trim(&mut self, budget: usize) -> Option<u64> {
        let (mut prose, mut output) = (0, 0);
        let mut latest_first = self.items.iter().skip(1).rev().zip(1..);
        let (last_needed, _) = latest_first.find(|&(item, count)| {
            match &item.body {
                Body::Text { text, .. } => prose += text.len(),
                Body::Tool(call) => output += call.output.len(),
                _ => {}
            }
            // A call's output may be folded away, so it says little of how much is on screen.
            count == ITEMS_KEPT.end
                || prose >= budget
                || (count >= ITEMS_KEPT.start && output >= budget)
        })?;
        let first_kept = last_needed.key;
        self.items
            .retain(|item| item.key >= first_kept || item.is_open_call());
        Some(first_kept)
    }

    pub fn call(&self, id: &ItemId) -> Option<&ToolCall> {
        self.items.iter().rev().find_map(|item| match &item.body {
            Body::Tool(call) if call.id == *id => Some(call),
            _ => None,
        })
    }

    /// The last thing that the agent said since the user's last prompt.
    pub fn reply(&self) -> Option<&str> {
        let bodies = self.items.iter().rev().map(|item| &item.body);
        bodies
            .take_while(|body| !matches!(body, Body::User { steer: false, .. }))
            .find_map(|body| match body {
                Body::Text { voice, text, .. } if *voice == Voice::Reply && !text.is_empty() => {
                    Some(text.as_str())
                }
                _ => None,
            })
    }

    fn apply(&mut self, event: &Event) {
        use EventKind as Kind;
        match &event.kind {
            Kind::MessageSending { message, steer } => {
                self.withdraw(&message.id);
                if *steer {
                    self.steers.push(message.clone());
                } else {
                    self.push_message(event, message.clone(), false, None);
                }
            }
            Kind::MessageQueued { message, .. } => self.withdraw(&message.id),
            Kind::MessageSettled { id, delivery } => self.settle(event, id, delivery),

            Kind::TurnStarted => self.turn_started = Some(event.at),
            Kind::TurnFinished { outcome } => {
                // A command may go on in the background after a turn that ended well.
                let survives = |call: &ToolCall| {
                    call.subagent.is_some()
                        || (outcome.is_completed() && call.status == ToolStatus::Running)
                };
                self.interrupt_calls(event, |call| !survives(call));
                let took = self.turn_started.take();
                let body = Body::TurnEnd {
                    outcome: outcome.clone(),
                    took: took.map(|started| event.at.duration_since(started)),
                };
                self.push(event, body);
            }
            Kind::AgentExited => {
                self.is_writing = false;
                self.interrupt_calls(event, |_| true)
            }

            Kind::TextStarted { id, voice } => {
                let (id, voice, text) = (id.clone(), *voice, String::new());
                self.push(event, Body::Text { id, voice, text });
                self.is_writing = true;
            }
            Kind::TextEnded { id: ended } => {
                let last = self.items.back().map(|item| &item.body);
                self.is_writing &= !matches!(last, Some(Body::Text { id, .. }) if id == ended);
            }
            Kind::TextDelta { id, text } => self.write(event, id, text, false),
            Kind::TextReplaced { id, text } => self.write(event, id, text, true),

            Kind::ToolStarted { id, tool } => self.start_call(event, id.clone(), tool.clone()),
            Kind::SubagentStarted { spawn } => self.link_subagent(event, spawn),
            Kind::SubagentEnded { id, status, result } => {
                self.change_call_where(
                    event,
                    |call| call.subagent.as_ref() == Some(id),
                    |call| {
                        call.status = (*status).into();
                        call.took = Some(event.at.duration_since(call.started));
                        call.output = result.clone().unwrap_or(std::mem::take(&mut call.output));
                    },
                );
            }
            Kind::ToolUpdated { id, tool } => {
                self.change_call(event, id, |call| call.tool = tool.clone());
            }
            Kind::ToolStatus { id, status } => self.change_call(event, id, |call| {
                // Agents report a denial or a cancel as a mere failure.
                let known_better = match call.status {
                    _ if call.subagent.is_some() => true,
                    ToolStatus::Denied => true,
                    ToolStatus::Interrupted => *status != ToolStatus::Completed,
                    _ => false,
                };
                if !known_better {
                    call.status = *status;
                    call.took = (!status.is_open()).then(|| event.at.duration_since(call.started));
                }
            }),
            Kind::RequestRaised { request } => match (&request.ask, &request.call) {
                (Ask::Permission { .. }, Some(id)) => {
                    self.change_call(event, id, |call| call.asking = true)
                }
                (Ask::Permission { .. }, None) => {}
                (ask, _) => {
                    let (id, ask) = (request.id.clone(), ask.clone());
                    self.push(
                        event,
                        Body::Request {
                            id,
                            ask,
                            resolution: None,
                        },
                    );
                }
            },
            Kind::RequestResolved {
                id,
                call,
                resolution,
            } => self.resolve(event, id, call.as_ref(), resolution),
            Kind::TurnCancelling => self.interrupt_calls(event, |call| call.subagent.is_none()),

            Kind::Notice { level, text } => {
                let (level, text) = (*level, text.clone());
                self.push(event, Body::Notice { level, text });
            }
            Kind::StartedFresh => {
                let text = "The agent's memory begins here".to_owned();
                self.push(event, Body::Break { text });
            }
            Kind::HandedOff { to, handover } => {
                let text = match handover {
                    Some(it) => format!("Handed off from {} to {}", it.from.agent, to.agent),
                    None => format!("The hand-off failed: back on {}", to.agent),
                };
                self.push(event, Body::Break { text });
            }
            Kind::Review(review) => {
                if let Some(text) = review.remark() {
                    let level = Level::Info;
                    self.push(event, Body::Notice { level, text });
                }
            }

            Kind::Created { .. }
            | Kind::Renamed { .. }
            | Kind::Titled { .. }
            | Kind::SettingsChanged { .. }
            | Kind::Closed
            | Kind::Pinned { .. }
            | Kind::StageChanged { .. }
            | Kind::Seen
            | Kind::Deleted
            | Kind::Granted { .. }
            | Kind::Revoked { .. }
            | Kind::AgentStarting
            | Kind::AgentLaunched { .. }
            | Kind::AgentReady
            | Kind::CapabilitiesKnown { .. }
            | Kind::AgentStopping
            | Kind::CheckpointSaved { .. }
            | Kind::QueuePaused
            | Kind::QueueHeld { .. }
            | Kind::Fingerprinted { .. }
            | Kind::QueueResumed
            | Kind::SubagentStopping { .. }
            | Kind::PlanUpdated { .. }
            | Kind::TokensUsed { .. }
            | Kind::QuotaKnown { .. }
            | Kind::Usage { .. }
            | Kind::Equipped { .. }
            | Kind::Services { .. }
            | Kind::MessageExpanded { .. }
            | Kind::SchemaEnforced
            | Kind::RequestRepeated { .. }
            | Kind::CompactionStarted
            | Kind::CompactionFinished
            | Kind::ModelUsed { .. } => {}
        }
    }

    fn push(&mut self, event: &Event, body: Body) {
        self.is_writing = false;
        self.items.push_back(Item {
            key: event.seq,
            revision: event.seq,
            rewritten: event.seq,
            body,
        });
    }

    fn push_message(
        &mut self,
        event: &Event,
        message: Message,
        steer: bool,
        delivery: Option<Delivery>,
    ) {
        let body = Body::User {
            message,
            steer,
            delivery,
        };
        self.push(event, body);
    }

    fn position_of_message(&self, id: &MessageId) -> Option<usize> {
        let is_it =
            |item: &Item| matches!(&item.body, Body::User { message, .. } if message.id == *id);
        self.items.iter().rposition(is_it)
    }

    /// A message that the agent handed back is no longer shown as sent.
    fn withdraw(&mut self, id: &MessageId) {
        self.steers.retain(|steer| steer.id != *id);
        if let Some(index) = self.position_of_message(id) {
            self.items.remove(index);
        }
    }

    fn settle(&mut self, event: &Event, id: &MessageId, settled: &Delivery) {
        if let Some(index) = self.steers.iter().position(|steer| steer.id == *id) {
            let message = self.steers.remove(index);
            self.push_message(event, message, true, Some(settled.clone()));
        } else if let Some(index) = self.position_of_message(id) {
            let item = &mut self.items[index];
            if let Body::User { delivery, .. } = &mut item.body {
                *delivery = Some(settled.clone());
                item.revision = event.seq;
            }
        }
    }

    fn write(&mut self, event: &Event, wanted: &ItemId, new: &str, replace: bool) {
        for item in self.items.iter_mut().rev() {
            let text = match &mut item.body {
                Body::Text { id, text, .. } if id == wanted => text,
                Body::Tool(call) if call.id == *wanted => &mut call.output,
                _ => continue,
            };
            if replace {
                text.clear();
                item.rewritten = event.seq;
            }
            text.push_str(new);
            item.revision = event.seq;
            return;
        }
        // Its first line in the log is damaged; the rest is still worth showing.
        let (id, voice, text) = (wanted.clone(), Voice::Reply, new.to_owned());
        self.push(event, Body::Text { id, voice, text });
    }

    fn start_call(&mut self, event: &Event, id: ItemId, tool: Tool) {
        self.push(event, Body::Tool(ToolCall::new(id, tool, event.at)));
    }

    fn link_subagent(&mut self, event: &Event, spawn: &Spawn) {
        let id = spawn
            .call
            .clone()
            .unwrap_or_else(|| spawn.id.as_str().into());
        if self.call(&id).is_none() {
            let kind = match spawn.kind {
                SubagentKind::Agent => ToolKind::Subagent,
                SubagentKind::Command => ToolKind::Shell,
            };
            self.start_call(event, id.clone(), Tool::new("", kind, &spawn.description));
        }
        self.change_call(event, &id, |call| {
            (call.subagent, call.status, call.took) =
                (Some(spawn.id.clone()), ToolStatus::Running, None);
        });
    }

    fn resolve(
        &mut self,
        event: &Event,
        request: &super::RequestId,
        call: Option<&ItemId>,
        how: &Resolution,
    ) {
        self.change_call_where(
            event,
            |open| open.asking && Some(&open.id) == call,
            |call| {
                call.asking = false;
                call.started = event.at;
                match how {
                    Resolution::Approved { .. } | Resolution::Answered { .. } => {
                        call.status = ToolStatus::Running
                    }
                    Resolution::Rejected { reason, .. } => {
                        call.status = ToolStatus::Denied;
                        call.denial_reason.clone_from(reason);
                    }
                    Resolution::TimedOut => {
                        call.status = ToolStatus::Denied;
                        call.denial_reason = Some(how.to_string());
                    }
                    Resolution::Aborted => call.status = ToolStatus::Interrupted,
                }
            },
        );
        for item in self.items.iter_mut().rev() {
            if let Body::Request { id, resolution, .. } = &mut item.body
                && id == request
            {
                *resolution = Some(how.clone());
                item.revision = event.seq;
                return;
            }
        }
    }

    fn change_call(&mut self, event: &Event, id: &ItemId, change: impl FnOnce(&mut ToolCall)) {
        self.change_call_where(event, |call| call.id == *id, change);
    }

    /// Changes the latest call that `is_it`.
    fn change_call_where(
        &mut self,
        event: &Event,
        is_it: impl Fn(&ToolCall) -> bool,
        change: impl FnOnce(&mut ToolCall),
    ) {
        for item in self.items.iter_mut().rev() {
            if let Body::Tool(call) = &mut item.body
                && is_it(call)
            {
                change(call);
                item.revision = event.seq;
                return;
            }
        }
    }

    fn interrupt_calls(&mut self, event: &Event, which: impl Fn(&ToolCall) -> bool) {
        for item in &mut self.items {
            if let Body::Tool(call) = &mut item.body
                && call.status.is_open()
                && which(call)
            {
                call.status = ToolStatus::Interrupted;
                item.revision = event.seq;
            }
        }
    }
}
