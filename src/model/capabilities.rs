//! What an agent can do. Above the drivers, this is all that is known of one.

use serde::{Deserialize, Serialize};

use super::{Mode, Refusal, RefusalCode};

/// A driver declares them before launch, and corrects them from the handshake.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Capabilities {
    pub resume: bool,
    /// It can go on from an earlier point of a conversation, in a copy.
    pub fork: bool,
    pub steer: bool,
    /// A denial can carry its reason. Otherwise the reason follows as a message.
    pub denial_reason: bool,
    pub images: bool,
    pub questions: bool,
    pub plan_mode: bool,
    /// It has a judgement of its own about what to ask.
    pub auto_mode: bool,
    /// In auto mode it writes only inside the workspace, and asks only in order to leave that.
    pub sandbox: bool,
    /// For at least some of its models.
    pub fast_mode: bool,
    /// The smallest context size that it can be given, if it can be given one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub least_context: Option<u32>,
    pub oversight: Oversight,
    pub subagent_transcripts: bool,
    /// One subagent or background command can be stopped without the rest.
    pub stop_subagent: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub commands: Vec<SlashCommand>,
    /// The kinds of subagent that it says it has.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub subagent_types: Vec<SlashCommand>,
}

/// Which of an agent's calls we see in time to deny them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Oversight {
    EveryCall,
    /// In every mode but auto.
    CommandsAndEdits,
    /// Only those that it chooses to ask about.
    #[default]
    WhatItAsks,
}

impl Oversight {
    pub fn description(self) -> &'static str {
        match self {
            Self::EveryCall => "every call",
            Self::CommandsAndEdits => "commands and edits",
            Self::WhatItAsks => "only what it asks",
        }
    }
}

impl Capabilities {
    pub fn check(&self, mode: Mode, has_deny_rules: bool, agent: &str) -> Result<(), Refusal> {
        let fault = match mode {
            Mode::Auto if !self.auto_mode => "has no auto mode",
            Mode::Plan if !self.plan_mode => "has no plan mode",
            Mode::Auto if has_deny_rules && self.oversight != Oversight::EveryCall => {
                "would get past your deny rules in auto mode"
            }
            Mode::Safe | Mode::Edits | Mode::Auto | Mode::Plan | Mode::Yolo => return Ok(()),
        };
        Err(RefusalCode::Unsupported.because(format!("{agent} {fault}. Choose another mode.")))
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SlashCommand {
    pub name: String,
    pub description: String,
}

/// An entry in an agent's catalogue of models.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ModelInfo {
    /// What selects it.
    pub id: String,
    pub name: String,
    /// Empty if it has no such setting.
    pub efforts: Vec<String>,
    pub takes_images: bool,
    /// `None` if the agent does not say.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fast_mode: Option<bool>,
}

impl ModelInfo {
    pub fn find<'a>(catalogue: &'a [Self], id: &str) -> Option<&'a Self> {
        catalogue.iter().find(|model| model.id == id)
    }
}
