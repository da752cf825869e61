//! Resources as they are written in TOML.

use std::collections::BTreeMap;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Hook, ServiceEntry};
use crate::config::Variables;
use crate::config::checked::Checked;

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Declarations {
    /// Added to every agent's own: a text, or a list of texts and tables.
    pub(super) instructions: Option<Checked<Instructions>>,
    /// MCP servers for every agent.
    pub(super) mcp: BTreeMap<String, Checked<Server>>,
    /// Skills beside those found in `skills` directories.
    pub(super) skills: BTreeMap<String, Checked<SkillEntry>>,
    /// Kinds of subagent beside those found in `agents` directories.
    pub(super) subagents: BTreeMap<String, Checked<RoleEntry>>,
    /// What to run when something happens in a task.
    pub(super) hooks: Vec<Checked<Hook>>,
    /// What runs beside each task, such as a dev server or a database.
    pub(super) services: BTreeMap<String, Checked<ServiceEntry>>,
}

impl Declarations {
    /// Each with the path of its key.
    pub fn faults(&self) -> Vec<(Vec<String>, &str)> {
        fn of<'a, T: 'a>(
            key: &str,
            entries: impl IntoIterator<Item = (impl ToString, &'a Checked<T>)>,
        ) -> Vec<(Vec<String>, &'a str)> {
            let mut faults = Vec::new();
            for (name, entry) in entries {
                let path = [key.to_owned(), name.to_string()]
                    .into_iter()
                    .filter(|part| !part.is_empty());
                faults.extend(
                    entry
                        .0
                        .as_ref()
                        .err()
                        .map(|fault| (path.collect(), fault.as_str())),
                );
            }
            faults
        }
        [
            of(
                "instructions",
                self.instructions.iter().map(|entry| ("", entry)),
            ),
            of("mcp", &self.mcp),
            of("skills", &self.skills),
            of("services", &self.services),
            of("subagents", &self.subagents),
            of("hooks", self.hooks.iter().enumerate()),
        ]
        .concat()
    }
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(
    untagged,
    expecting = r#"expected a text, or a list of texts and of tables such as { file = "…" }"#
)]
pub(super) enum Instructions {
    Text(String),
    Table(InstructionsEntry),
    List(Vec<Instruction>),
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(untagged)]
pub(super) enum Instruction {
    Text(String),
    Table(InstructionsEntry),
}

/// Instructions from a file, or ones that replace the agent's own.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub(super) struct InstructionsEntry {
    /// The instructions themselves.
    pub text: Option<String>,
    /// A file that holds them, relative to the file that names it.
    pub file: Option<PathBuf>,
    /// They take the place of the agent's own system prompt, where it allows that.
    pub replace: bool,
}

impl Instructions {
    pub fn entries(self) -> Vec<InstructionsEntry> {
        let entry = |instruction| match instruction {
            Instruction::Table(entry) => entry,
            Instruction::Text(text) => InstructionsEntry {
                text: Some(text),
                ..InstructionsEntry::default()
            },
        };
        match self {
            Self::Text(text) => vec![entry(Instruction::Text(text))],
            Self::Table(entry) => vec![entry],
            Self::List(list) => list.into_iter().map(entry).collect(),
        }
    }
}

/// A skill, from a directory or written in place.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub(super) struct SkillEntry {
    /// The directory that holds its `SKILL.md`.
    pub path: Option<PathBuf>,
    /// Its instructions, in place of `path`.
    pub text: Option<String>,
    /// When the model should use it.
    pub description: Option<String>,
    /// Every profile gets it, and no task starts without it.
    pub required: bool,
}

/// A kind of subagent.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub(super) struct RoleEntry {
    /// When the model should delegate to it.
    pub description: String,
    /// Its system prompt.
    pub instructions: String,
    /// As the agent names it. By default, the task's.
    pub model: Option<String>,
    /// The only tools that it gets, by Claude Code's names or the built-in agent's.
    pub tools: Option<Vec<String>>,
    /// Tools that it does not get.
    #[serde(default)]
    pub denied_tools: Vec<String>,
}

/// An MCP server: a `command` to run, or a `url` to connect to.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
struct ServerEntry {
    /// The program and its arguments.
    command: Option<Vec<String>>,
    /// Added to the program's environment. Secrets go here, by reference.
    env: Variables,
    /// Its address.
    url: Option<String>,
    /// Sent with each request, such as `Authorization = "Bearer ${DOCS_TOKEN}"`.
    headers: Variables,
    /// The address speaks the older transport of server-sent events.
    sse: bool,
    /// Every profile gets it, and no task runs without it.
    required: bool,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "ServerEntry")]
#[schemars(!try_from, with = "ServerEntry")]
pub struct Server {
    pub kind: ServerKind,
    /// The program and its arguments, or the URL alone.
    pub target: Vec<String>,
    /// The program's environment, or the headers.
    pub variables: Variables,
    pub required: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ServerKind {
    Stdio,
    Http,
    Sse,
}

impl ServerKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Stdio => "stdio",
            Self::Http => "http",
            Self::Sse => "sse",
        }
    }
}

impl TryFrom<ServerEntry> for Server {
    type Error = &'static str;

    fn try_from(entry: ServerEntry) -> Result<Self, Self::Error> {
        let (kind, target, variables) = match (entry.command, entry.url) {
            (Some(command), None) if !command.is_empty() && entry.headers.is_empty() => {
                (ServerKind::Stdio, command, entry.env)
            }
            (None, Some(url)) if entry.env.is_empty() => (
                if entry.sse {
                    ServerKind::Sse
                } else {
                    ServerKind::Http
                },
                vec![url],
                entry.headers,
            ),
            _ => {
                return Err(
                    "it needs either a `command`, with any `env`, or a `url`, with any `headers`",
                );
            }
        };
        Ok(Self {
            kind,
            target,
            variables,
            required: entry.required,
        })
    }
}
