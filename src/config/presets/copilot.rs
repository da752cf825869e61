//! Copilot CLI.

use super::appetite::Holds::FrontMatter;
use super::appetite::{ANY_KEY, Appetite, Holds, MARKDOWN, Source};
use super::{Gateway, Intake, Layout, Login, Preset};
use crate::config::Api;

pub(super) const PRESET: Preset = Preset {
    name: "copilot",
    title: "Copilot CLI",
    command: &["copilot", "--acp"],
    install: "npm install -g @github/copilot",
    login: "copilot login",
    lists_conversations: Some(true),
    own_tui: &["--resume={id}"],
    home: Some(Layout {
        variables: &["COPILOT_HOME"],
        native: ".copilot",
        inside: "",
        settings: &[
            "settings.json",
            "mcp-config.json",
            "copilot-instructions.md",
            "skills",
            "agents",
        ],
        login: Login::Rewritten(&[]),
        account: &["config.json"],
    }),
    gateway: Some(Gateway::Switches {
        api: Api::Openai,
        env: &[
            ("COPILOT_PROVIDER_BASE_URL", "{url}"),
            ("COPILOT_PROVIDER_API_KEY", "{key}"),
        ],
        args: &[],
    }),
    conversations: Some(("COPILOT_HOME", ".copilot")),
    intake: Intake {
        finds_shared_skills: true,
        servers: "by --additional-mcp-config",
        ..Intake::ACP
    },
    appetite: APPETITE,
    ..Preset::UNKNOWN
};

/// It takes more from a folder that the user has trusted in Copilot itself, and only from such a
/// one. No switch changes that either way, so it is left to Copilot's own question.
const APPETITE: Appetite = Appetite {
    sources: &[
        Source::under(".github/hooks", &[".json"], ANY_KEY).unstoppable(),
        Source::under(".github/agents", MARKDOWN, AGENT).unstoppable(),
        Source::under(".claude/agents", MARKDOWN, AGENT).unstoppable(),
    ],
    ..Appetite::NONE
};
const AGENT: Holds = FrontMatter(&["hooks", "mcp-servers", "mcpServers"]);
