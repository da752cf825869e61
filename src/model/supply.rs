//! What a task is given beside its prompts, and what became of each thing.

use serde::{Deserialize, Serialize};

use super::SlashCommand;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Supply {
    pub kind: SupplyKind,
    pub name: String,
    pub description: String,
    /// The layer that it came from, such as `user` or `plugin docs`.
    pub origin: String,
    pub standing: Standing,
    /// How it is delivered, or why it is not.
    pub detail: String,
    /// The task does not run without it.
    pub required: bool,
    /// Changes when it does. No secret goes into it.
    pub digest: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SupplyKind {
    Home,
    Plugin,
    Instructions,
    Skill,
    Command,
    McpServer,
    Subagent,
    Hook,
    Service,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Standing {
    Active,
    /// Shadowed, disabled or left out on purpose.
    Unused,
    /// This agent cannot take it.
    Unsupported,
    Faulty,
    /// The agent has it without us.
    External,
}

impl SupplyKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Home => "home",
            Self::Plugin => "plugin",
            Self::Instructions => "instructions",
            Self::Skill => "skill",
            Self::Command => "command",
            Self::McpServer => "MCP server",
            Self::Subagent => "subagent",
            Self::Hook => "hook",
            Self::Service => "service",
        }
    }
}

impl Supply {
    pub fn external(kind: SupplyKind, name: &str, description: &str) -> Self {
        Self {
            kind,
            name: name.to_owned(),
            description: description.to_owned(),
            origin: "agent".to_owned(),
            standing: Standing::External,
            detail: "its own, and never changed".to_owned(),
            required: false,
            digest: String::new(),
        }
    }

    pub fn label(&self) -> String {
        format!("{} `{}`", self.kind.name(), self.name)
    }

    /// What to tell a user who would expect it to work.
    pub fn complaint(&self) -> Option<String> {
        matches!(self.standing, Standing::Unsupported | Standing::Faulty).then(|| {
            let verb = if self.kind == SupplyKind::Instructions {
                "are"
            } else {
                "is"
            };
            format!(
                "The {} ({}) {verb} not in use: {}.",
                self.label(),
                self.origin,
                self.detail.trim_end_matches('.')
            )
        })
    }

    pub fn command(&self) -> Option<SlashCommand> {
        let is_typed = matches!(self.kind, SupplyKind::Skill | SupplyKind::Command);
        (is_typed && self.standing == Standing::Active).then(|| SlashCommand {
            name: self.name.clone(),
            description: super::text::headline(&self.description),
        })
    }

    /// The labels of what is in one list and not, or not the same, in the other.
    pub fn differences(before: &[Self], now: &[Self]) -> Vec<String> {
        let only_in = |one: &[Self], other: &[Self]| {
            let is_new = |it: &&Self| {
                !other.iter().any(|that| {
                    (that.kind, &that.name, &that.digest) == (it.kind, &it.name, &it.digest)
                })
            };
            one.iter()
                .filter(|it| it.standing != Standing::External)
                .filter(is_new)
                .map(Self::label)
                .collect::<Vec<_>>()
        };
        let mut labels = [only_in(before, now), only_in(now, before)].concat();
        labels.sort();
        labels.dedup();
        labels
    }
}
