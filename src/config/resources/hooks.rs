//! The `[[hooks]]` tables.

use std::time::Duration;

use regex::Regex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::config::Variables;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Moment {
    ConversationStart,
    ConversationEnd,
    PromptSubmit,
    PromptExpand,
    BeforeTool,
    AfterTool,
    ToolFailure,
    PermissionRequest,
    BeforeShell,
    AfterShell,
    BeforeMcp,
    AfterMcp,
    BeforeRead,
    AfterEdit,
    SubagentStart,
    SubagentStop,
    BeforeCompaction,
    AfterCompaction,
    TurnEnd,
    TurnFailure,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Field {
    Tool,
    Command,
    Server,
    Path,
    Prompt,
    Subagent,
    Source,
}

/// Something to run when something happens. It has one of `command`, `url`, `mcp`, `prompt` and `agent`.
#[derive(Deserialize, JsonSchema)]
struct HookEntry {
    /// When it runs.
    on: Moment,
    /// Runs only if this fits.
    #[serde(rename = "match")]
    matcher: Option<MatcherEntry>,
    /// A program, which gets the event as JSON on stdin. Exit status 2 blocks, and stderr is the reason.
    command: Option<Vec<String>>,
    /// An address to POST the event to.
    url: Option<String>,
    /// Sent with that request.
    #[serde(default)]
    headers: Variables,
    /// An MCP tool, as `server/tool`, to call with the event.
    mcp: Option<String>,
    /// A question about the event, for the built-in agent's model to judge.
    prompt: Option<String>,
    /// The same, and it may read the project's files first.
    agent: Option<String>,
    /// 30 by default.
    timeout_seconds: Option<u32>,
    /// An error or a timeout blocks, instead of giving a notice.
    #[serde(default)]
    fail_closed: bool,
    /// For a task on a runner: run it on this machine, in your home directory, and not where the agent is.
    #[serde(default)]
    on_host: bool,
}

/// One test of one field of the event.
#[derive(Deserialize, JsonSchema)]
struct MatcherEntry {
    /// By default, the one that the event is about.
    field: Option<Field>,
    /// It is this.
    exact: Option<String>,
    /// It starts with this.
    prefix: Option<String>,
    /// It holds this.
    contains: Option<String>,
    /// This is found in it.
    regex: Option<String>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "HookEntry")]
#[schemars(!try_from, with = "HookEntry")]
pub struct Hook {
    pub on: Moment,
    pub matcher: Option<Matcher>,
    pub handler: Handler,
    pub timeout: Duration,
    pub fail_closed: bool,
    pub on_host: bool,
}

#[derive(Clone, Debug)]
pub struct Matcher {
    pub field: Option<Field>,
    pub pattern: Regex,
}

#[derive(Clone, Debug)]
pub enum Handler {
    Command { words: Vec<String>, env: Variables },
    Post { url: String, headers: Variables },
    Mcp { server: String, tool: String },
    Judge { question: String, may_read: bool },
}

impl Hook {
    pub const TIMEOUT: Duration = Duration::from_secs(30);
}

impl Handler {
    /// All that the user needs to see in order to agree to it.
    pub fn summary(&self) -> String {
        match self {
            Self::Command { words, .. } => words.join(" "),
            Self::Post { url, .. } => format!("POST {}", url.split('?').next().unwrap_or(url)),
            Self::Mcp { server, tool } => format!("{server}/{tool}"),
            Self::Judge { question, .. } => question.clone(),
        }
    }
}

impl Moment {
    pub fn name(self) -> String {
        serde_json::json!(self)
            .as_str()
            .unwrap_or_default()
            .to_owned()
    }

    /// Claude Code's, which the hooks of plugins are written for.
    pub fn claude_name(self) -> &'static str {
        match self {
            Self::ConversationStart => "SessionStart",
            Self::ConversationEnd => "SessionEnd",
            Self::PromptSubmit => "UserPromptSubmit",
            Self::PromptExpand => "UserPromptExpansion",
            Self::BeforeTool | Self::BeforeShell | Self::BeforeMcp | Self::BeforeRead => {
                "PreToolUse"
            }
            Self::AfterTool | Self::AfterShell | Self::AfterMcp | Self::AfterEdit => "PostToolUse",
            Self::ToolFailure => "PostToolUseFailure",
            Self::PermissionRequest => "PermissionRequest",
            Self::SubagentStart => "SubagentStart",
            Self::SubagentStop => "SubagentStop",
            Self::BeforeCompaction => "PreCompact",
            Self::AfterCompaction => "PostCompact",
            Self::TurnEnd => "Stop",
            Self::TurnFailure => "StopFailure",
        }
    }

    pub fn from_claude_name(name: &str) -> Option<Self> {
        use Moment::*;
        let general = [
            ConversationStart,
            ConversationEnd,
            PromptSubmit,
            PromptExpand,
            BeforeTool,
            AfterTool,
            ToolFailure,
            PermissionRequest,
            SubagentStart,
            SubagentStop,
            BeforeCompaction,
            AfterCompaction,
            TurnEnd,
            TurnFailure,
        ];
        general
            .into_iter()
            .find(|moment| moment.claude_name() == name)
    }

    pub fn is_before_a_call(self) -> bool {
        matches!(
            self,
            Self::BeforeTool | Self::BeforeShell | Self::BeforeMcp | Self::BeforeRead
        )
    }

    pub fn usual_field(self) -> Field {
        match self {
            Self::BeforeTool | Self::AfterTool | Self::ToolFailure | Self::PermissionRequest => {
                Field::Tool
            }
            Self::BeforeShell | Self::AfterShell => Field::Command,
            Self::BeforeMcp | Self::AfterMcp => Field::Server,
            Self::BeforeRead | Self::AfterEdit => Field::Path,
            Self::PromptSubmit | Self::PromptExpand => Field::Prompt,
            Self::SubagentStart | Self::SubagentStop => Field::Subagent,
            Self::ConversationStart
            | Self::ConversationEnd
            | Self::BeforeCompaction
            | Self::AfterCompaction
            | Self::TurnEnd
            | Self::TurnFailure => Field::Source,
        }
    }
}

impl Matcher {
    pub fn new(field: Option<Field>, pattern: &str) -> Result<Self, String> {
        let pattern =
            Regex::new(pattern).map_err(|_| format!("`{pattern}` is not a regular expression"))?;
        Ok(Self { field, pattern })
    }
}

impl TryFrom<HookEntry> for Hook {
    type Error = String;

    fn try_from(entry: HookEntry) -> Result<Self, String> {
        let judge = |question, may_read| Handler::Judge { question, may_read };
        let tool = entry
            .mcp
            .as_deref()
            .map(|tool| tool.split_once('/').ok_or("`mcp` must be \"server/tool\""));
        let handlers = [
            entry
                .command
                .filter(|words| !words.is_empty())
                .map(|words| Handler::Command {
                    words,
                    env: Variables::new(),
                }),
            entry.url.map(|url| Handler::Post {
                url,
                headers: entry.headers,
            }),
            tool.transpose()?.map(|(server, tool)| Handler::Mcp {
                server: server.to_owned(),
                tool: tool.to_owned(),
            }),
            entry.prompt.map(|question| judge(question, false)),
            entry.agent.map(|question| judge(question, true)),
        ];
        let matcher = |entry: MatcherEntry| {
            let patterns = [
                entry
                    .exact
                    .map(|text| format!("^{}$", regex::escape(&text))),
                entry
                    .prefix
                    .map(|text| format!("^{}", regex::escape(&text))),
                entry.contains.map(|text| regex::escape(&text)),
                entry.regex,
            ];
            Matcher::new(
                entry.field,
                &only(patterns).ok_or("`match` needs one of exact, prefix, contains and regex")?,
            )
        };
        Ok(Self {
            on: entry.on,
            matcher: entry.matcher.map(matcher).transpose()?,
            handler: only(handlers)
                .ok_or("it needs one of `command`, `url`, `mcp`, `prompt` and `agent`")?,
            timeout: entry
                .timeout_seconds
                .map_or(Self::TIMEOUT, |seconds| Duration::from_secs(seconds.into())),
            fail_closed: entry.fail_closed,
            on_host: entry.on_host,
        })
    }
}

fn only<T>(options: impl IntoIterator<Item = Option<T>>) -> Option<T> {
    let mut given = options.into_iter().flatten();
    given.next().filter(|_| given.next().is_none())
}
