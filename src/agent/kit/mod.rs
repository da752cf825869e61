//! Gives an agent what the user has declared once for all of them.
//!
//! An [`Outfit`] is the resolved resources as one agent can take them. Equipping a launch with it
//! looks up the secrets and leaves a [`Kit`], which each driver delivers by its agent's own means.

mod gateway;
mod home;
mod inspection;
mod outfit;
mod staging;

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde_json::{Value, json};

pub use self::gateway::Provider;
pub use self::inspection::Inspection;
pub use self::outfit::Outfit;
pub(super) use self::staging::PLUGIN;
use super::{masking, secrets};
use crate::config::{Role, Server, ServerKind, Skill};
use crate::runner::Place;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Kit {
    pub instructions: String,
    /// The instructions take the place of the agent's own.
    pub replaces_instructions: bool,
    pub skills: Vec<Skill>,
    pub servers: Vec<McpServer>,
    pub roles: Vec<Role>,
    pub provider: Option<Provider>,
    /// For an agent with a process: all but the servers, written out as a Claude Code plugin.
    pub dir: PathBuf,
}

#[derive(Clone, Debug, PartialEq)]
pub struct McpServer {
    pub name: String,
    pub kind: ServerKind,
    /// Its program, or its URL.
    pub target: String,
    pub args: Vec<String>,
    /// Its environment, or its headers. They may be secrets, so they stay out of files and arguments.
    pub variables: BTreeMap<String, String>,
}

/// Those that move the directory where the agent keeps its login and its conversations.
pub fn home_variables(agent: &crate::config::Agent) -> &'static [&'static str] {
    agent.kind().home.map_or(&[], |layout| layout.variables)
}

/// The MCP library, which Codex uses too, puts the names of its types before the cause of a failure
/// and the server's whole page after it.
pub(super) fn server_fault(error: &str) -> String {
    let line = error.lines().next().unwrap_or_default();
    let cause = line.rsplit("] error: ").next().unwrap_or(line);
    cause.split(": <").next().unwrap_or(cause).to_owned()
}

impl Kit {
    /// Where a skill's files go, for a kit that has yet to be delivered.
    fn files_of(&self, skill: &Skill, place: &Place) -> PathBuf {
        let is_its_own = self.skills.contains(skill);
        let parent = if is_its_own { "skills" } else { "files" };
        place.path_of(&self.dir).join(parent).join(&skill.name)
    }

    pub fn instructions_file(&self) -> Option<PathBuf> {
        (!self.instructions.is_empty()).then(|| self.dir.join("instructions.md"))
    }

    pub fn skills_dir(&self) -> Option<PathBuf> {
        (!self.skills.is_empty()).then(|| self.dir.join("skills"))
    }

    /// An `mcpServers` object that is fit for a command line: it only names its secrets, in `env`.
    pub(super) fn mcp_config(&self, env: &mut BTreeMap<String, String>) -> Option<Value> {
        let mut count = 0..;
        let mut name = |value: &String| {
            let variable = format!("AGENT_TUI_MCP_{}", count.next().unwrap_or(0));
            env.insert(variable.clone(), value.clone());
            format!("${{{variable}}}")
        };
        let mut entry = |server: &McpServer| {
            let variables: Value = server
                .variables
                .iter()
                .map(|(key, value)| (key, name(value)))
                .collect();
            let target = match masking::mask(&server.target) == server.target {
                true => server.target.clone(),
                false => name(&server.target),
            };
            match server.kind {
                ServerKind::Stdio => {
                    json!({"type": "stdio", "command": target, "args": server.args, "env": variables})
                }
                kind => json!({"type": kind.name(), "url": target, "headers": variables}),
            }
        };
        let servers: Value = self
            .servers
            .iter()
            .map(|server| (&server.name, entry(server)))
            .collect();
        (!self.servers.is_empty()).then(|| json!({ "mcpServers": servers }))
    }
}

impl McpServer {
    pub async fn resolve(
        name: &str,
        server: &Server,
        env: &BTreeMap<String, String>,
    ) -> Result<Self, String> {
        let words = server.target.iter().map(|word| secrets::fill(word, env));
        let mut words = words.collect::<Result<Vec<_>, _>>()?.into_iter();
        if server.kind == ServerKind::Stdio
            && words
                .as_slice()
                .iter()
                .any(|word| masking::mask(word) != *word)
        {
            return Err(
                "its command would show a secret to everyone on this machine; pass that in `env`"
                    .to_owned(),
            );
        }
        Ok(Self {
            name: name.to_owned(),
            kind: server.kind,
            target: secrets::expand(words.next().unwrap_or_default().as_ref())
                .display()
                .to_string(),
            args: words.collect(),
            variables: secrets::resolve_all(&server.variables, env).await?,
        })
    }
}
