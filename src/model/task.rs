//! A task's state without its transcript: all that a list or the manager needs.

use std::fmt;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{
    Ask, Capabilities, Event, EventKind, Handover, ItemId, Message, MessageId, Outcome, ProjectId,
    Quota, Request, Rule, Settings, Step, Subagent, SubagentId, TaskId, Tokens, Usage, Work,
    Worktree, text,
};

/// The fold of a task's events up to `seq`. `task.toml` is a copy of it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Task {
    pub id: TaskId,
    #[serde(flatten)]
    pub identity: Identity,
    pub title: Option<String>,
    pub stage: Stage,
    /// When it was settled or archived.
    pub put_away: Option<Timestamp>,
    pub pinned: bool,
    /// A turn has ended since the user last looked.
    pub unseen: bool,
    pub created: Timestamp,
    pub updated: Timestamp,
    pub seq: u64,
    pub turns: u32,
    pub process: Process,
    pub model_used: Option<String>,
    pub queue_paused: bool,
    /// When the paused queue will go on by itself.
    #[serde(default)]
    pub resumes_at: Option<Timestamp>,
    /// Allow rules for this task alone.
    pub grants: Vec<Rule>,
    /// The latest messages to be removed unsent, so that removing one again succeeds.
    pub unqueued: Vec<MessageId>,
    pub settings: Settings,
    pub progress: Progress,
    pub checkpoint: Option<Checkpoint>,
    #[serde(default)]
    pub fingerprint: Option<super::Fingerprint>,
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
    /// Those of its latest launch.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub supplies: Vec<super::Supply>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub services: Vec<super::Service>,
    pub plan: Vec<Step>,
    /// Those since the latest prompt, and any that still run. A parent comes before its children.
    pub subagents: Vec<Subagent>,
    #[serde(default)]
    pub work: Work,
    #[serde(default)]
    pub handover: Option<Box<Handover>>,
    /// Every conversation that it has had.
    #[serde(default)]
    pub conversations: Vec<String>,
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
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub worktree: Option<Worktree>,
    /// The project's own directory, if the user chose another for the task to work in.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub away_from: Option<PathBuf>,
    /// The task that it was forked from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub parent: Option<TaskId>,
    /// `None` on this machine.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub placement: Option<Box<super::Placement>>,
}

impl Identity {
    /// The project's own directory, which is where its settings are read and its trust is kept.
    pub fn root(&self) -> &Path {
        let root = self.worktree.as_ref().map(|it| &it.root);
        root.or(self.away_from.as_ref()).unwrap_or(&self.dir)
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
        /// The call that the activity speaks of, and ends with.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        call: Option<ItemId>,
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
    Demo,
    Builtin,
}

/// What an agent needs to resume its conversation.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Checkpoint {
    pub protocol: Protocol,
    pub conversation: String,
    /// The agent's name for the latest point in it, from which a copy can go on.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub position: Option<String>,
    /// The conversation is another task's, or goes on past `position`, so it is copied and not resumed.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_borrowed: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    Starting,
    Idle,
    Working,
    AwaitingPermission,
    /// A question or a plan review.
    AwaitingAnswer,
    /// Shown as `done`.
    #[serde(alias = "done")]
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
            put_away: None,
            pinned: false,
            unseen: false,
            created: event.at,
            updated: event.at,
            seq: event.seq,
            turns: 0,
            process: Process::Absent,
            model_used: None,
            queue_paused: false,
            resumes_at: None,
            fingerprint: None,
            grants: Vec::new(),
            unqueued: Vec::new(),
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
            supplies: Vec::new(),
            services: Vec::new(),
            plan: Vec::new(),
            subagents: Vec::new(),
            work: Work::default(),
            handover: None,
            conversations: Vec::new(),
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

    /// In a word: its state, or its stage once it has been put away.
    pub fn standing(&self) -> String {
        match self.stage {
            Stage::Active => self.state().to_string(),
            Stage::Settled => "settled".to_owned(),
            Stage::Archived => "archived".to_owned(),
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
            _ if self.resumes_at.is_some() => Some("waits for the limit to reset".to_owned()),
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

    /// Not busy, and with nothing going on in the background.
    pub fn is_at_rest(&self) -> bool {
        !self.is_busy() && self.running_subagents() == 0
    }

    /// Whether it is worth keeping a process for when no window is left. A background command is
    /// not, as it may never end.
    pub fn has_work(&self) -> bool {
        let is_at_work = |subagent: &Subagent| {
            subagent.is_running() && subagent.spawn.kind == super::SubagentKind::Agent
        };
        self.is_busy()
            || !self.in_flight.is_empty()
            || self.resumes_at.is_some()
            || self.subagents.iter().any(is_at_work)
            || self.work.is_checking()
    }

    /// Whether it is in a state that only a live owner can get it out of.
    pub fn needs_owner(&self) -> bool {
        self.is_busy()
            || self.resumes_at.is_some()
            || self.work.is_checking()
            || self.process != Process::Absent
            || self.has_live_service()
            || !self.in_flight.is_empty()
            || !(self.queue.is_empty() || self.queue_paused)
    }

    pub fn subagent(&self, id: &SubagentId) -> Option<&Subagent> {
        self.subagents
            .iter()
            .find(|subagent| subagent.spawn.id == *id)
    }

    /// Each subagent with its depth, straight after its parent.
    pub fn subagent_tree(&self) -> Vec<(usize, &Subagent)> {
        let mut tree: Vec<(usize, &Subagent)> = Vec::new();
        for subagent in &self.subagents {
            let parent = tree
                .iter()
                .position(|(_, placed)| Some(&placed.spawn.id) == subagent.parent.as_ref());
            let (depth, first) =
                parent.map_or((0, tree.len()), |parent| (tree[parent].0 + 1, parent + 1));
            let earlier_siblings = tree[first..]
                .iter()
                .take_while(|(other, _)| *other >= depth)
                .count();
            tree.insert(first + earlier_siblings, (depth, subagent));
        }
        tree
    }

    /// Background commands count too.
    pub fn running_subagents(&self) -> usize {
        self.subagents
            .iter()
            .filter(|subagent| subagent.is_running())
            .count()
    }

    /// If the last turn ran out of quota, when there will be more.
    pub fn blocked_until(&self) -> Option<Timestamp> {
        match &self.progress {
            Progress::Finished(Outcome::Failed { failure })
                if failure.code == super::FailureCode::Quota =>
            {
                self.quota.as_ref()?.resets_at()
            }
            _ => None,
        }
    }

    pub fn can_steer(&self) -> bool {
        self.capabilities.steer && self.phase() == Some(Phase::Working)
    }
}
