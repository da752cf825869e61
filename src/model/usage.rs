//! What a task has used. A figure that the agent has not reported is `None`, never zero.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

/// Readings, each of which replaces the last.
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

    pub(super) fn update(&mut self, newer: &Self) {
        self.context_tokens = newer.context_tokens.or(self.context_tokens);
        self.context_window = newer.context_window.or(self.context_window);
        self.cost_usd = newer.cost_usd.or(self.cost_usd);
    }
}

/// Counts, which add up.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Tokens {
    /// Not counting `cached`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub input: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cached: Option<i64>,
    /// Counting `reasoning`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reasoning: Option<i64>,
}

impl Tokens {
    pub(super) fn add(&mut self, more: &Self) {
        let sum = |a: Option<i64>, b| a.into_iter().chain(b).reduce(i64::saturating_add);
        self.input = sum(self.input, more.input);
        self.cached = sum(self.cached, more.cached);
        self.output = sum(self.output, more.output);
        self.reasoning = sum(self.reasoning, more.reasoning);
    }
}

/// One of the limits of the user's plan.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct QuotaWindow {
    /// Short, such as `5h` or `7d`.
    pub name: String,
    pub used_percent: u32,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub resets_at: Option<Timestamp>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Quota {
    pub read_at: Timestamp,
    pub windows: Vec<QuotaWindow>,
}

impl Quota {
    /// When the limit that is all but used up will lift. The last reading may be a little old.
    pub fn resets_at(&self) -> Option<Timestamp> {
        let tight = self
            .windows
            .iter()
            .filter(|window| window.used_percent >= 90);
        tight
            .max_by_key(|window| (window.used_percent.min(100), window.resets_at))?
            .resets_at
    }
}

impl super::Task {
    pub fn can_wait_for_reset(&self, now: Timestamp) -> bool {
        self.resumes_at.is_none() && self.blocked_until().is_some_and(|reset| reset > now)
    }
}
