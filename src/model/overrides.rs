//! What one task is given, or held to, beyond its profile.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Each limit that is set takes the place of the profile's.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Overrides {
    pub instructions: Vec<String>,
    pub instruction_files: Vec<PathBuf>,
    /// Declared skills, by name, which it gets even if its profile leaves them out.
    pub skills: Vec<String>,
    pub skill_dirs: Vec<PathBuf>,
    /// The only MCP servers that it gets, beside the required ones.
    pub mcp: Option<Vec<String>>,
    pub services: Option<Vec<String>>,
    pub isolation: Option<Isolation>,
    pub web_search: Option<Access>,
    pub browser: Option<Access>,
    pub tools: Option<Vec<String>>,
}

impl Overrides {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Isolation {
    #[default]
    Inherit,
    ReadOnly,
    WorkspaceWrite,
    Unrestricted,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Access {
    #[default]
    Inherit,
    Allow,
    Deny,
}
