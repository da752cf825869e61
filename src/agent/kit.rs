//! What the user declares once for every agent, resolved for one launch. Each driver delivers it
//! by its agent's own means.

use std::collections::BTreeMap;
use std::path::PathBuf;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Kit {
    pub instructions: String,
    /// The instructions take the place of the agent's own.
    pub replaces_instructions: bool,
    pub skills: Vec<Skill>,
    pub servers: Vec<McpServer>,
    pub roles: Vec<Role>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Skill {
    pub name: String,
    pub description: String,
    /// It holds `SKILL.md`.
    pub dir: PathBuf,
}

/// A kind of subagent.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Role {
    pub name: String,
    pub description: String,
    pub instructions: String,
    pub model: Option<String>,
    /// `None` is all.
    pub tools: Option<Vec<String>>,
    pub denied_tools: Vec<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct McpServer {
    pub name: String,
    pub transport: Transport,
    /// The task does not start without it.
    pub required: bool,
}

/// Its variables and headers may be secrets, so they must stay off command lines.
#[derive(Clone, Debug, PartialEq)]
pub enum Transport {
    Stdio {
        command: String,
        args: Vec<String>,
        env: BTreeMap<String, String>,
    },
    Http {
        url: String,
        headers: BTreeMap<String, String>,
    },
}
