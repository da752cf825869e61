//! What an agent can do. Above the drivers, this is all that is known of one.

use serde::{Deserialize, Serialize};

use super::{Mode, Refusal, RefusalCode};

/// A driver declares them before launch, and corrects them from the handshake.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Capabilities {
    pub resume: bool,
    pub steer: bool,
    /// A denial can carry its reason. Otherwise the reason follows as a message.
    pub denial_reason: bool,
    pub images: bool,
    pub questions: bool,
    pub plan_mode: bool,
    /// It has a judgement of its own about what to ask.
    pub auto_mode: bool,
    pub oversight: Oversight,
    pub subagent_transcripts: bool,
    /// One subagent or background command can be stopped without the rest.
    pub stop_subagent: bool,
    pub commands: Vec<SlashCommand>,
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

impl Capabilities {
    pub fn offers(&self, mode: Mode) -> bool {
        match mode {
            Mode::Safe | Mode::Edits | Mode::Yolo => true,
            Mode::Auto => self.auto_mode,
            Mode::Plan => self.plan_mode,
        }
    }

    pub fn check(&self, mode: Mode, agent: &str) -> Result<(), Refusal> {
        match self.offers(mode) {
            true => Ok(()),
            false => Err(RefusalCode::Unsupported.because(format!(
                "{agent} has no {} mode. Choose another.",
                mode.name()
            ))),
        }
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
}
