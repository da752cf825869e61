//! What a user can do with a task's work, what is shown first, and what is recorded of it.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{
    ChangedFile, Check, Checkpoint, Comment, CommentId, FilePath, Hunk, Mark, MessageId, ObjectId,
    Opinion, Race, Retries, Span, Submit, Tally, TaskId, Tree, Verdict,
};

const PRIMED: &str = "The agent begins a new conversation, primed from this transcript.";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "action", rename_all = "snake_case")]
pub enum ReviewCommand {
    /// The files as they were drawn, so that a later change is still unseen.
    MarkSeen {
        files: Vec<ChangedFile>,
    },
    MarkUnseen {
        paths: Vec<FilePath>,
    },
    /// Replaces the one with the same id.
    SaveComment {
        comment: Comment,
    },
    RemoveComment {
        id: CommentId,
    },
    /// All of them, as one message.
    SendComments {
        how: Submit,
        /// Their files as the sender has them on screen. Once the message is taken they count as
        /// seen, so that `unseen` shows just the answer.
        #[serde(default)]
        shown: Vec<ChangedFile>,
    },
    /// With no hunks, the whole file. Refused unless the file is still as it was drawn.
    Undo {
        file: ChangedFile,
        hunks: Vec<Hunk>,
    },
    /// To before this turn.
    Rewind {
        turn: u32,
        what: Rewound,
    },
    /// Takes back the latest undo or rewind.
    Redo,
    Land {
        message: String,
        how: Landing,
    },
    /// Brings back a worktree that was deleted by hand.
    RemakeWorktree,
    AddOpinion {
        opinion: Opinion,
    },
    RunCheck,
    /// The files may have changed since the check ran.
    NoteFiles,
    SendCheckFailure,
    /// Sends each failure of the check to the agent, this many times at most.
    UntilGreen {
        limit: u32,
    },
    JoinRace {
        race: Race,
    },
    /// Another has won the race: stops the task and archives it, with its work kept.
    Concede,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Rewound {
    Both,
    Code,
    Conversation,
}

impl Rewound {
    pub fn has_code(self) -> bool {
        self != Self::Conversation
    }

    pub fn has_conversation(self) -> bool {
        self != Self::Code
    }

    pub fn words(self) -> &'static str {
        match self {
            Self::Both => "the code and the conversation",
            Self::Code => "the code",
            Self::Conversation => "the conversation",
        }
    }
}

/// In a shared directory the first three are alike: one commit on the branch that is checked out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Landing {
    #[default]
    Squash,
    Merge,
    Rebase,
    PullRequest,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "what", rename_all = "snake_case")]
pub enum ReviewEvent {
    /// The files between turns. It ends the span of a turn that is open.
    Captured {
        tree: Tree,
        /// The turn that is about to work on them.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        opens: Option<u32>,
        /// What other tasks in this directory edited during the turn that ends.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        foreign: Vec<FilePath>,
    },
    Tallied {
        tally: Tally,
    },
    Seen {
        marks: Vec<Mark>,
    },
    Unseen {
        paths: Vec<FilePath>,
    },
    CommentSaved {
        comment: Comment,
    },
    CommentsRemoved {
        ids: Vec<CommentId>,
    },
    /// An undo or a rewind.
    Reverted {
        reversal: Reversal,
    },
    Redone {
        /// That of the reversal.
        summary: String,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        span: Option<Span>,
    },
    /// What the agent is sent ahead of the user's words.
    Prefaced {
        message: MessageId,
        text: String,
    },
    Landed {
        summary: String,
        /// A worktree's files, now that it has caught up with its base branch.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        baseline: Option<Tree>,
    },
    SetUp {
        furnishings: Vec<Mark>,
    },
    Remade,
    Opined {
        opinion: Opinion,
    },
    CheckStarted {
        check: Check,
    },
    CheckEnded {
        verdict: Verdict,
        /// The files as it left them.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        tree: Option<ObjectId>,
    },
    /// The files are no longer those that the check ran on.
    CheckOutdated,
    Retrying {
        #[serde(default, skip_serializing_if = "Option::is_none")]
        retries: Option<Retries>,
    },
    JoinedRace {
        race: Race,
    },
    /// The conversation goes on as a copy of another. With no checkpoint, it is primed instead.
    Branched {
        remark: String,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        checkpoint: Option<Checkpoint>,
    },
}

impl From<ReviewEvent> for super::EventKind {
    fn from(event: ReviewEvent) -> Self {
        Self::Review(event)
    }
}

impl ReviewEvent {
    /// Its line in the transcript.
    pub fn remark(&self) -> Option<String> {
        match self {
            Self::Reverted { reversal } => Some(match &reversal.conversation {
                Some(Cut {
                    after: None, turns, ..
                }) if !turns.contains(&1) => format!("You {}. {PRIMED}", reversal.summary),
                _ => format!("You {}.", reversal.summary),
            }),
            Self::Branched { remark, .. } => Some(remark.clone()),
            Self::Remade => Some("The worktree was made again.".to_owned()),
            Self::Redone { summary, .. } => Some(format!("Taken back: you {summary}.")),
            Self::Landed { summary, .. } => Some(summary.clone()),
            Self::Opined { opinion } => Some(opinion.summary()),
            Self::CheckStarted { .. }
            | Self::CheckEnded { .. }
            | Self::CheckOutdated
            | Self::Retrying { .. }
            | Self::JoinedRace { .. }
            | Self::Captured { .. }
            | Self::Tallied { .. }
            | Self::Seen { .. }
            | Self::Unseen { .. }
            | Self::CommentSaved { .. }
            | Self::CommentsRemoved { .. }
            | Self::Prefaced { .. }
            | Self::SetUp { .. } => None,
        }
    }

    /// What it did to the files.
    pub fn span(&self) -> Option<&Span> {
        match self {
            Self::Reverted { reversal } => reversal.span.as_ref(),
            Self::Redone { span, .. } => span.as_ref(),
            _ => None,
        }
    }

    pub fn branched(what: &str, checkpoint: Option<Checkpoint>) -> Self {
        let remark = match checkpoint {
            Some(_) => what.to_owned(),
            None => format!("{what} {PRIMED}"),
        };
        Self::Branched { remark, checkpoint }
    }
}

/// An undo or a rewind, with all that is needed to take it back.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Reversal {
    /// Such as `undid a hunk of src/a.rs`.
    pub summary: String,
    pub span: Option<Span>,
    /// For the agent, with the next message.
    pub note: Option<String>,
    pub conversation: Option<Cut>,
}

/// Turns that the agent is made to forget.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Cut {
    pub turns: Vec<u32>,
    pub before: Option<Checkpoint>,
    /// `None` is a new conversation, which is told the turns that remain.
    pub after: Option<Checkpoint>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct RewindPreview {
    /// From now to then. `Err` says why the code cannot be rewound.
    pub files: Result<Vec<ChangedFile>, String>,
    /// Left as they are, because someone else has since changed the same lines.
    pub spared: Vec<FilePath>,
    /// The turn's whole prompt, for the composer.
    pub prompt: String,
    /// The agent cannot go back by itself, so a new conversation will be primed from our transcript.
    pub is_primed: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct LandPreview {
    pub files: Vec<ChangedFile>,
    /// The branch that gets the work.
    pub base: String,
    pub message: String,
    /// The ways that can work here, the default first. A pull request needs `gh` and a remote.
    pub ways: Vec<Landing>,
    /// To be read before going on.
    pub warnings: Vec<String>,
}

/// The caller picks the new task's id, and sends this to it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Fork {
    pub parent: TaskId,
    /// The first turn that the fork does without. `None` keeps them all.
    pub before: Option<u32>,
    pub name: Option<String>,
    /// One of its own, with the files as they were then. Otherwise it shares the parent's directory.
    pub worktree: bool,
}

/// Where a new task works.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum WorkspaceChoice {
    /// The project's own directory.
    #[default]
    Shared,
    Worktree {
        /// The ref to start from. `None` is the configured one, or else `HEAD`.
        base: Option<String>,
    },
    /// A directory of the user's, which is used as it is and never removed.
    Existing { dir: PathBuf },
}

/// A git worktree that we made.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Worktree {
    /// The project's own checkout.
    pub root: PathBuf,
    pub branch: String,
    /// Where its work lands. `None` if it began from no local branch.
    pub base_branch: Option<String>,
    pub base_commit: ObjectId,
    /// On this machine, a repository that is the worktree's alone, so that a container can commit.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub repository: Option<PathBuf>,
}
