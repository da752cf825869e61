//! A task's state without its transcript: all that a list or the manager needs.

use std::fmt;
use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{
    Ask, Capabilities, Event, EventKind, Message, Outcome, ProjectId, Quota, Request, Settings,
    Spawn, Step, Subagent, SubagentId, SubagentKind, SubagentStatus, TaskId, Tokens, Usage, Voice,
    text,
};

/// The fold of a task's events up to `seq`. `task.toml` is a copy of it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Task {
    pub id: TaskId,
    #[serde(flatten)]
    pub identity: Identity,
    pub title: Option<String>,
    pub stage: Stage,
    pub created: Timestamp,
    pub updated: Timestamp,
    pub seq: u64,
    pub turns: u32,
    pub process: Process,
    pub model_used: Option<String>,
    pub queue_paused: bool,
    pub settings: Settings,
    pub progress: Progress,
    pub checkpoint: Option<Checkpoint>,
    pub usage: Usage,
    pub tokens: Tokens,
    pub turn_tokens: Tokens,
    pub quota: Option<Quota>,
    pub capabilities: Capabilities,
    pub queue: Vec<Message>,
    /// Sent, or about to be, with no word yet from the agent.
    pub in_flight: Vec<Message>,
    pub requests: Vec<Request>,
    /// Digests of the repository's code that the user has declined to trust.
    #[serde(default)]
    pub declined_code: Vec<String>,
    pub plan: Vec<Step>,
    /// Those of the latest turn, and any that still run. A parent comes before its children.
    pub subagents: Vec<Subagent>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Identity {
    pub name: String,
    /// False until the user or a first prompt gives it a name of its own.
    pub named: bool,
    pub project: ProjectId,
    /// Where the agent works.
    pub dir: PathBuf,
    pub agent: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    Active,
    Settled,
    Archived,
}

/// The agent's process.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Process {
    Absent,
    Starting,
    Ready,
    Stopping,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "is", rename_all = "snake_case")]
pub enum Progress {
    /// No turn yet.
    Idle,
    Running {
        since: Timestamp,
        phase: Phase,
        activity: Option<String>,
    },
    Finished(Outcome),
    Closed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Phase {
    /// The prompt waits for the agent, which has not been written to.
    Starting,
    Working,
    Cancelling,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Protocol {
    Claude,
    Codex,
    Acp,
}

/// What an agent needs to resume its conversation.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Checkpoint {
    pub protocol: Protocol,
    pub conversation: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    Starting,
    Idle,
    Working,
    AwaitingPermission,
    /// A question or a plan review.
    AwaitingAnswer,
    Completed,
    Cancelled,
    Failed,
    Interrupted,
    Closed,
}

impl State {
    pub fn needs_you(self) -> bool {
        matches!(self, Self::AwaitingPermission | Self::AwaitingAnswer)
    }

    pub fn is_working(self) -> bool {
        matches!(self, Self::Starting | Self::Working)
    }
}

impl fmt::Display for State {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Starting => "starting",
            Self::Idle => "idle",
            Self::Working => "working",
            Self::AwaitingPermission | Self::AwaitingAnswer => "needs you",
            Self::Completed => "done",
            Self::Cancelled => "cancelled",
            Self::Failed => "failed",
            Self::Interrupted => "interrupted",
            Self::Closed => "closed",
        })
    }
}

impl Task {
    /// The task that a `Created` event begins.
    pub fn begun_by(event: &Event) -> Option<Self> {
        let EventKind::Created {
            identity,
            settings,
            capabilities,
        } = &event.kind
        else {
            return None;
        };
        Some(Self {
            id: event.task.clone(),
            identity: identity.clone(),
            title: None,
            stage: Stage::Active,
            created: event.at,
            updated: event.at,
            seq: event.seq,
            turns: 0,
            process: Process::Absent,
            model_used: None,
            queue_paused: false,
            settings: settings.clone(),
            progress: Progress::Idle,
            checkpoint: None,
            usage: Usage::default(),
            tokens: Tokens::default(),
            turn_tokens: Tokens::default(),
            quota: None,
            capabilities: capabilities.clone(),
            queue: Vec::new(),
            in_flight: Vec::new(),
            requests: Vec::new(),
            declined_code: Vec::new(),
            plan: Vec::new(),
            subagents: Vec::new(),
        })
    }

    pub fn name(&self) -> &str {
        &self.identity.name
    }

    pub fn state(&self) -> State {
        if let Some(request) = self.requests.first() {
            return match request.ask {
                Ask::Permission { .. } | Ask::Trust { .. } => State::AwaitingPermission,
                Ask::Question { .. } | Ask::Plan { .. } => State::AwaitingAnswer,
            };
        }
        match &self.progress {
            Progress::Idle => State::Idle,
            Progress::Running { phase, .. } if *phase == Phase::Starting => State::Starting,
            Progress::Running { .. } => State::Working,
            Progress::Finished(Outcome::Completed { .. }) => State::Completed,
            Progress::Finished(Outcome::Cancelled) => State::Cancelled,
            Progress::Finished(Outcome::Failed { .. }) => State::Failed,
            Progress::Finished(Outcome::Interrupted) => State::Interrupted,
            Progress::Closed => State::Closed,
        }
    }

    /// One line that says more than the state.
    pub fn detail(&self) -> Option<String> {
        if let Some(request) = self.requests.first() {
            return Some(request.ask.headline(&self.identity.dir));
        }
        match &self.progress {
            Progress::Running { phase, .. } if *phase == Phase::Cancelling => {
                Some("stopping".to_owned())
            }
            Progress::Running { activity, .. } => activity.clone(),
            Progress::Finished(Outcome::Failed { failure }) => {
                Some(text::headline(&failure.message))
            }
            _ => None,
        }
    }

    /// `None` when no turn is running.
    pub fn phase(&self) -> Option<Phase> {
        match self.progress {
            Progress::Running { phase, .. } => Some(phase),
            _ => None,
        }
    }

    pub fn is_busy(&self) -> bool {
        self.phase().is_some() || !self.requests.is_empty()
    }

    /// Whether it is in a state that only a live owner can get it out of.
    pub fn needs_owner(&self) -> bool {
        self.is_busy()
            || self.process != Process::Absent
            || !self.in_flight.is_empty()
            || !(self.queue.is_empty() || self.queue_paused)
    }

    pub fn subagent(&self, id: &SubagentId) -> Option<&Subagent> {
        self.subagents
            .iter()
            .find(|subagent| subagent.spawn.id == *id)
    }

    /// Background commands count too.
    pub fn running_subagents(&self) -> usize {
        self.subagents
            .iter()
            .filter(|subagent| subagent.is_running())
            .count()
    }

    pub fn can_steer(&self) -> bool {
        self.capabilities.steer && self.phase() == Some(Phase::Working)
    }

    pub fn apply(&mut self, event: &Event) {
        use EventKind as Kind;
        self.seq = event.seq;
        // Tidying up a process is no activity: it must not reorder the most recent tasks.
        if !matches!(event.kind, Kind::AgentStopping | Kind::AgentExited) {
            self.updated = event.at;
        }
        if let (
            Some(id),
            Kind::TextStarted { .. } | Kind::ToolStarted { .. } | Kind::RequestRaised { .. },
        ) = (&event.subagent, &event.kind)
        {
            self.ensure_subagent(id, event.at);
        }
        match &event.kind {
            Kind::Renamed { name } => {
                self.identity.name.clone_from(name);
                self.identity.named = true;
            }
            Kind::Titled { title } => self.title = Some(title.clone()),
            Kind::SettingsChanged { settings } => {
                if settings.model != self.settings.model {
                    self.model_used = None;
                }
                self.settings = settings.clone();
            }
            Kind::Closed => self.progress = Progress::Closed,

            Kind::AgentStarting => self.process = Process::Starting,
            Kind::AgentReady => {
                self.process = Process::Ready;
                self.enter(Phase::Working);
            }
            Kind::CapabilitiesKnown { capabilities } => self.capabilities = capabilities.clone(),
            Kind::AgentStopping => self.process = Process::Stopping,
            Kind::AgentExited => {
                self.process = Process::Absent;
                let running = self
                    .subagents
                    .iter_mut()
                    .filter(|subagent| subagent.is_running());
                running.for_each(|subagent| subagent.end(SubagentStatus::Interrupted, event.at));
            }
            Kind::CheckpointSaved { checkpoint } => self.checkpoint = Some(checkpoint.clone()),
            Kind::StartedFresh => {
                self.checkpoint = None;
                self.usage = Usage::default();
            }

            Kind::MessageQueued { message, position } => {
                self.forget_message(&message.id);
                let index = position.saturating_sub(1).min(self.queue.len());
                self.queue.insert(index, message.clone());
            }
            Kind::MessageSending { message, .. } => {
                self.forget_message(&message.id);
                self.in_flight.push(message.clone());
            }
            Kind::MessageSettled { id, .. } => self.forget_message(id),
            Kind::QueuePaused => self.queue_paused = true,
            Kind::QueueResumed => self.queue_paused = false,

            Kind::TurnStarted => {
                self.turns += 1;
                self.turn_tokens = Tokens::default();
                self.subagents.retain(Subagent::is_running);
                self.progress = Progress::Running {
                    since: event.at,
                    phase: match self.process {
                        Process::Ready => Phase::Working,
                        _ => Phase::Starting,
                    },
                    activity: None,
                };
            }
            Kind::TurnCancelling => self.enter(Phase::Cancelling),
            Kind::TurnFinished { outcome } => self.progress = Progress::Finished(outcome.clone()),

            Kind::TextStarted { voice, .. } if event.subagent.is_none() => {
                self.set_activity(match voice {
                    Voice::Reply => "writing".to_owned(),
                    Voice::Reasoning => "thinking".to_owned(),
                });
            }
            Kind::ToolStarted { tool, .. } | Kind::ToolUpdated { tool, .. }
                if event.subagent.is_none() =>
            {
                self.set_activity(tool.headline(&self.identity.dir));
            }

            Kind::RequestRaised { request } => self.requests.push(request.clone()),
            Kind::RequestResolved { id, resolution, .. } => {
                let resolved = self.requests.extract_if(.., |open| open.id == *id);
                let declined = resolved.flat_map(|request| request.declined_code(resolution));
                self.declined_code.extend(declined);
            }
            Kind::Usage { usage } => match &event.subagent {
                None => self.usage.update(usage),
                Some(id) => self.change_subagent(id, |subagent| subagent.usage.update(usage)),
            },
            Kind::TokensUsed { tokens } => {
                self.tokens.add(tokens);
                self.turn_tokens.add(tokens);
            }
            Kind::QuotaKnown { windows } => {
                let (read_at, windows) = (event.at, windows.clone());
                self.quota = Some(Quota { read_at, windows });
            }
            Kind::PlanUpdated { steps } if event.subagent.is_none() => self.plan.clone_from(steps),

            Kind::SubagentStarted { spawn } => {
                let started = Subagent::new(spawn.clone(), event.subagent.clone(), event.at);
                match self
                    .subagents
                    .iter_mut()
                    .find(|known| known.spawn.id == spawn.id)
                {
                    Some(known) => {
                        *known = Subagent {
                            started: known.started,
                            usage: known.usage,
                            ..started
                        }
                    }
                    None => self.subagents.push(started),
                }
            }
            Kind::SubagentStopping { id } => {
                self.change_subagent(id, |subagent| subagent.stopping = true)
            }
            Kind::SubagentEnded { id, status, .. } => {
                self.change_subagent(id, |subagent| subagent.end(*status, event.at))
            }
            Kind::ModelUsed { model } => self.model_used = Some(model.clone()),

            Kind::Created { .. }
            | Kind::AgentLaunched { .. }
            | Kind::TextStarted { .. }
            | Kind::TextDelta { .. }
            | Kind::TextReplaced { .. }
            | Kind::TextEnded { .. }
            | Kind::ToolStarted { .. }
            | Kind::ToolUpdated { .. }
            | Kind::ToolStatus { .. }
            | Kind::PlanUpdated { .. }
            | Kind::Notice { .. } => {}
        }
        self.queue_paused &= !self.queue.is_empty();
    }

    /// Output can come before the news of whose it is, or with none at all.
    fn ensure_subagent(&mut self, id: &SubagentId, now: Timestamp) {
        if self.subagent(id).is_none() {
            let spawn = Spawn {
                id: id.clone(),
                kind: SubagentKind::Agent,
                call: None,
                role: None,
                description: "subagent".to_owned(),
            };
            self.subagents.push(Subagent::new(spawn, None, now));
        }
    }

    fn change_subagent(&mut self, id: &SubagentId, change: impl FnOnce(&mut Subagent)) {
        self.subagents
            .iter_mut()
            .find(|subagent| subagent.spawn.id == *id)
            .map(change);
    }

    fn forget_message(&mut self, id: &super::MessageId) {
        self.queue.retain(|message| message.id != *id);
        self.in_flight.retain(|message| message.id != *id);
    }

    fn enter(&mut self, next: Phase) {
        if let Progress::Running { phase, .. } = &mut self.progress {
            *phase = next;
        }
    }

    fn set_activity(&mut self, now: String) {
        if let Progress::Running { activity, .. } = &mut self.progress {
            *activity = Some(now);
        }
    }
}
