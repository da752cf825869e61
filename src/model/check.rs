//! A project's check, as it was last run on a task's files.

use serde::{Deserialize, Serialize};

use super::text::{clean, fenced};
use super::{ObjectId, Work};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Check {
    pub command: String,
    /// The files that it speaks for, as they were when it began.
    pub trees: Vec<ObjectId>,
    pub verdict: Verdict,
    /// The files changed during the run before.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_repeat: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "is", rename_all = "snake_case")]
pub enum Verdict {
    Running,
    Passed,
    Failed {
        /// Such as `failed (exit status: 1)`.
        how: String,
        /// The end of it.
        output: String,
    },
    /// Before it could say.
    Stopped,
}

/// How often a failed check is still to go back to the agent unasked.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Retries {
    pub used: u32,
    pub limit: u32,
}

impl Retries {
    pub const USUAL: u32 = 3;
    pub const MOST: u32 = 20;
}

impl Verdict {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Running => "running",
            Self::Passed => "passed",
            Self::Failed { .. } => "failed",
            Self::Stopped => "stopped",
        }
    }

    pub fn sign(&self) -> &'static str {
        match self {
            Self::Running => "…",
            Self::Passed => "✓",
            Self::Failed { .. } => "✗",
            Self::Stopped => "",
        }
    }
}

impl Check {
    pub const UNSETTLED: &str = "The files changed during both runs of the check, so it says nothing \
        of them. If it writes files itself, have git ignore them.";

    /// What asks the agent to mend it, if it failed.
    pub fn complaint(&self) -> Option<String> {
        let Verdict::Failed { how, output } = &self.verdict else {
            return None;
        };
        let (command, output) = (fenced("", &self.command), clean(output));
        Some(format!(
            "The project's check {how}. Fix the cause, and leave the check as it is.\n\n\
             {command}\n\nThe end of its output:\n\n{}",
            fenced("", output.trim_end())
        ))
    }

    /// What to know before landing these files.
    pub fn warning(check: Option<&Self>, files: &ObjectId) -> Option<&'static str> {
        let Some(check) = check.filter(|check| check.verdict != Verdict::Stopped) else {
            return Some("The check has not run.");
        };
        match check.verdict {
            _ if !check.trees.contains(files) => {
                Some("The check is stale: the files have changed since it ran.")
            }
            Verdict::Failed { .. } => Some("The check failed."),
            Verdict::Running => Some("The check is still running."),
            Verdict::Passed | Verdict::Stopped => None,
        }
    }
}

impl Work {
    /// The latest, unless the files have changed since or a turn may be changing them.
    pub fn current_check(&self) -> Option<&Check> {
        let check = self.check.as_ref()?;
        let is_current = self.open_span().is_none()
            && self
                .files
                .as_ref()
                .is_some_and(|now| check.trees.contains(now));
        (is_current && check.verdict != Verdict::Stopped).then_some(check)
    }

    pub fn is_checking(&self) -> bool {
        (self.check.as_ref()).is_some_and(|check| check.verdict == Verdict::Running)
    }
}
