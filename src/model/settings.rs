//! What the user chooses for a task.

use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::Overrides;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    pub mode: Mode,
    /// `None` leaves the choice to the agent.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub effort: Option<String>,
    /// The most tokens that the conversation may take before it is compacted.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub context: Option<u32>,
    /// The same model, sooner and for more.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub fast: bool,
    /// It stays the same for the life of a task.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub profile: Option<String>,
    /// The one that was asked for. `None` leaves the choice to the profile.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub runner: Option<String>,
    /// These stay the same too.
    #[serde(default, skip_serializing_if = "Overrides::is_empty")]
    pub overrides: Box<Overrides>,
}

impl Settings {
    /// What the user types for a model or an effort to leave the choice to the agent.
    pub const DEFAULT: &str = "default";
}

/// Who answers the permissions that no rule does.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    /// The user.
    #[default]
    Safe,
    /// The user, except for edits inside the workspace.
    Edits,
    /// The agent's own judgement, and the user when that asks.
    Auto,
    /// The user, but edits are denied.
    Plan,
    /// Nobody: each is allowed.
    Yolo,
}

impl Mode {
    pub const ALL: [Self; 5] = [Self::Safe, Self::Edits, Self::Auto, Self::Plan, Self::Yolo];

    /// What passes to another task. Yolo is chosen each time.
    pub fn inherited(self) -> Self {
        if self == Self::Yolo { Self::Safe } else { self }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Safe => "safe",
            Self::Edits => "edits",
            Self::Auto => "auto",
            Self::Plan => "plan",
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
