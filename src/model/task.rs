//! A task's state without its transcript: all that a list or the manager needs.

use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Ask, Event, EventKind, Message, Outcome, ProjectId, Request, TaskId, Voice, text};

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
    pub capabilities: Capabilities,
    pub queue: Vec<Message>,
    /// Sent, or about to be, with no word yet from the agent.
    pub in_flight: Vec<Message>,
    pub requests: Vec<Request>,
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

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    pub mode: Mode,
    /// `None` leaves the choice to the agent.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub effort: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    #[default]
    Safe,
    Yolo,
}

impl Mode {
    pub const ALL: [Self; 2] = [Self::Safe, Self::Yolo];

    pub fn name(self) -> &'static str {
        match self {
            Self::Safe => "safe",
            Self::Yolo => "yolo",
        }
    }
}

impl FromStr for Mode {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let mut modes = Self::ALL.into_iter();
        modes
            .find(|mode| mode.name().eq_ignore_ascii_case(name))
            .ok_or_else(|| format!("The modes are {}.", Self::ALL.map(Self::name).join(", ")))
    }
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

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Capabilities {
    pub steer: bool,
    /// A denial can carry its reason. Otherwise the reason follows as a message.
    pub denial_reason: bool,
    pub commands: Vec<SlashCommand>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SlashCommand {
    pub name: String,
    pub description: String,
}

/// A figure that the agent has not reported is `None`, never zero.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Usage {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub context_tokens: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub context_window: Option<u32>,
    /// For the whole conversation.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost_usd: Option<f64>,
}

impl Usage {
    pub fn context_percent(&self) -> Option<u64> {
        (u64::from(self.context_tokens?) * 100).checked_div(self.context_window?.into())
    }

    fn update(&mut self, newer: &Self) {
        self.context_tokens = newer.context_tokens.or(self.context_tokens);
        self.context_window = newer.context_window.or(self.context_window);
        self.cost_usd = newer.cost_usd.or(self.cost_usd);
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    Starting,
    Idle,
    Working,
    AwaitingPermission,
    Completed,
    Cancelled,
    Failed,
    Interrupted,
    Closed,
}

impl State {
    pub fn needs_you(self) -> bool {
        self == Self::AwaitingPermission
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
            Self::AwaitingPermission => "needs you",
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
        let EventKind::Created { identity, settings } = &event.kind else {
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
            capabilities: Capabilities::default(),
            queue: Vec::new(),
            in_flight: Vec::new(),
            requests: Vec::new(),
        })
    }

    pub fn name(&self) -> &str {
        &self.identity.name
    }

    pub fn state(&self) -> State {
        if let Some(request) = self.requests.first() {
            return match request.ask {
                Ask::Permission { .. } => State::AwaitingPermission,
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
            let Ask::Permission { tool, .. } = &request.ask;
            return Some(tool.headline(&self.identity.dir));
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
            Kind::AgentExited => self.process = Process::Absent,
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
            Kind::RequestResolved { id, .. } => self.requests.retain(|open| open.id != *id),
            Kind::Usage { usage } if event.subagent.is_none() => self.usage.update(usage),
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
            | Kind::Usage { .. }
            | Kind::Notice { .. } => {}
        }
        self.queue_paused &= !self.queue.is_empty();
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
