use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use std::fmt;
use std::path::{Path, PathBuf};

use super::{ItemId, Mode, RequestId, Rule, SubagentId, Tool, text};

/// Something that an agent waits for the user to decide.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Request {
    pub id: RequestId,
    pub at: Timestamp,
    /// The tool call that it holds up.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub call: Option<ItemId>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub subagent: Option<SubagentId>,
    #[serde(flatten)]
    pub ask: Ask,
    #[serde(default, rename = "review")]
    pub appraisal: Appraisal,
}

/// What the rules have to say about a permission that they leave to the user.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Appraisal {
    /// What a grant would allow. Empty if no rule can describe the call.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub proposal: Vec<Rule>,
    /// Paths as given, and where symbolic links really lead them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub links: Vec<(PathBuf, PathBuf)>,
    /// Why it is asked whatever the mode.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub insistence: Option<String>,
    /// How often it has been asked again.
    #[serde(skip_serializing_if = "is_zero")]
    pub repeats: u8,
    /// The call as it would run, if the one shown has a secret masked. It is never written down.
    #[serde(skip)]
    pub unmasked: Option<Box<Tool>>,
}

fn is_zero(count: &u8) -> bool {
    *count == 0
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum GrantScope {
    Task,
    /// Saved in the user's configuration.
    Always,
}

impl Request {
    /// What the rules must judge, if it is a permission.
    pub fn exact_call(&self) -> Option<&Tool> {
        match &self.ask {
            Ask::Permission { tool, .. } => {
                Some(self.appraisal.unmasked.as_deref().unwrap_or(tool))
            }
            _ => None,
        }
    }

    /// The digests that a person has said no to, if that is how it ended.
    pub(super) fn declined_code(self, resolution: &Resolution) -> Vec<String> {
        match (self.ask, resolution) {
            (Ask::Trust { code }, Resolution::Rejected { by, .. }) if *by == Decider::User => {
                code.into_iter().map(|code| code.digest).collect()
            }
            _ => Vec::new(),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Ask {
    Permission {
        tool: Tool,
        /// What the agent says about it, such as that it wants out of its sandbox.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        note: Option<String>,
    },
    Question {
        questions: Vec<Question>,
        /// The agent has not stopped to wait, so the answer goes to it as a message.
        by_message: bool,
    },
    /// Markdown.
    Plan { plan: String },
    /// Ours, before a launch: may the repository's own code run?
    Trust { code: Vec<ProjectCode> },
}

impl Ask {
    pub fn headline(&self, workspace: &Path) -> String {
        match self {
            Self::Permission { tool, .. } => tool.headline(workspace),
            Self::Question { questions, .. } => text::headline(&format!(
                "asks: {}",
                questions.first().map_or("", |first| &first.text)
            )),
            Self::Plan { .. } => "review the plan".to_owned(),
            Self::Trust { .. } => "trust this repository?".to_owned(),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Question {
    pub text: String,
    pub choices: Vec<Choice>,
    /// Several choices may be picked.
    pub multiple: bool,
    /// Words of the user's own are an answer too.
    pub free_text: bool,
}

impl Question {
    pub fn are_answered_by(questions: &[Self], answers: &[Vec<String>]) -> bool {
        let fits = |(question, answer): (&Self, &Vec<String>)| {
            let is_allowed = |given: &String| match question.free_text {
                true => !given.trim().is_empty(),
                false => question.choices.iter().any(|choice| choice.label == *given),
            };
            (answer.len() == 1 || (question.multiple && !answer.is_empty()))
                && answer.iter().all(is_allowed)
        };
        questions.len() == answers.len() && questions.iter().zip(answers).all(fits)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Choice {
    pub label: String,
    pub description: String,
}

impl From<&str> for Choice {
    fn from(label: &str) -> Self {
        Self {
            label: label.to_owned(),
            description: String::new(),
        }
    }
}

/// A file of the repository that runs code or loosens permissions.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ProjectCode {
    /// Relative to the workspace.
    pub path: String,
    /// What it would run or allow.
    pub excerpt: String,
    /// Changes whenever what it would do does.
    pub digest: String,
    /// Whether the agent can be started without it.
    pub can_be_withheld: bool,
}

impl ProjectCode {
    /// For a sentence.
    pub fn paths(code: &[Self]) -> String {
        let paths: Vec<_> = code.iter().map(|code| text::reveal(&code.path)).collect();
        paths.join(", ")
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "answer", rename_all = "snake_case")]
pub enum Answer {
    /// Once.
    Allow,
    /// Also declines a question. With a reason, it returns a plan for more work.
    Deny { reason: Option<String> },
    /// For each question in order, the labels chosen or the words typed.
    Choose { answers: Vec<Vec<String>> },
    /// Approves a plan, to be carried out in this mode.
    Proceed { mode: Mode },
}

impl Answer {
    /// What the user may have typed for it.
    pub fn words(&self) -> String {
        match self {
            Self::Deny { reason } => reason.clone().unwrap_or_default(),
            Self::Choose { answers } => answers.concat().join("\n"),
            Self::Allow | Self::Proceed { .. } => String::new(),
        }
    }
}

/// How a request ended. Each ends exactly once.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "resolution", rename_all = "snake_case")]
pub enum Resolution {
    Approved {
        by: Decider,
    },
    Answered {
        answers: Vec<Vec<String>>,
    },
    Rejected {
        by: Decider,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        reason: Option<String>,
    },
    TimedOut,
    Aborted,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Decider {
    User,
    /// A rule, a grant or the read-only list.
    Rule,
    Mode,
    Hook,
    /// A profile, or a run with nobody to ask.
    Policy,
}

impl fmt::Display for Resolution {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Approved { .. } => f.write_str("Approved"),
            Self::Answered { answers } => {
                let answers: Vec<_> = answers.iter().map(|answer| answer.join(", ")).collect();
                f.write_str(&answers.join("\n"))
            }
            Self::Rejected {
                reason: Some(reason),
                ..
            } => write!(f, "Declined: {reason}"),
            Self::Rejected { reason: None, .. } => f.write_str("Declined"),
            Self::TimedOut => f.write_str("Nobody answered in time"),
            Self::Aborted => f.write_str("Not answered"),
        }
    }
}
