use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{ItemId, RequestId, SubagentId, Tool};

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
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "answer", rename_all = "snake_case")]
pub enum Answer {
    Allow,
    Deny { reason: Option<String> },
}

/// How a request ended. Each ends exactly once.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "resolution", rename_all = "snake_case")]
pub enum Resolution {
    Approved {
        by: Decider,
    },
    Rejected {
        by: Decider,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        reason: Option<String>,
    },
    Aborted,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Decider {
    User,
    Mode,
    /// A run with nobody to ask.
    Policy,
}
