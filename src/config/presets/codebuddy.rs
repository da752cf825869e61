//! CodeBuddy.

use super::appetite::{ANY_KEY, Appetite, MARKDOWN, Source, Switch};
use super::{Gateway, Layout, Login, Preset, claude};
use crate::config::Api;

pub(super) const PRESET: Preset = Preset {
    name: "codebuddy",
    title: "CodeBuddy",
    command: &["codebuddy", "--acp"],
    install: "npm install -g @tencent-ai/codebuddy-code",
    login: "codebuddy",
    lists_conversations: Some(false),
    own_tui: &["--resume={id}"],
    home: Some(Layout {
        variables: &["CODEBUDDY_CONFIG_DIR"],
        native: ".codebuddy",
        inside: "",
        settings: &[
            "settings.json",
            "CODEBUDDY.md",
            "rules",
            "skills",
            "commands",
            "agents",
        ],
        login: Login::Rewritten(&[".credentials.json"]),
        account: &[],
    }),
    gateway: Some(Gateway::Switches {
        api: Api::Openai,
        env: &[
            ("CODEBUDDY_BASE_URL", "{url}"),
            ("CODEBUDDY_API_KEY", "{key}"),
        ],
        args: &[],
    }),
    conversations: Some(("CODEBUDDY_CONFIG_DIR", ".codebuddy")),
    appetite: APPETITE,
    ..Preset::UNKNOWN
};

const APPETITE: Appetite = Appetite {
    sources: &[
        Source::file(".codebuddy/settings.json", claude::SETTINGS),
        Source::file(".codebuddy/settings.local.json", claude::SETTINGS),
        claude::MCP_SERVERS,
        Source::file("mcp.json", ANY_KEY),
        // Its switch is for settings alone.
        Source::file(".codebuddy/models.json", ANY_KEY).unstoppable(),
        Source::under(".codebuddy/agents", MARKDOWN, claude::PROMPT).unstoppable(),
        Source::under(".codebuddy/commands", MARKDOWN, claude::PROMPT).unstoppable(),
        Source::under(".codebuddy/skills", MARKDOWN, claude::PROMPT).unstoppable(),
    ],
    admit: Switch::NONE,
    withhold: Switch::args(&["--setting-sources=user"]),
};
