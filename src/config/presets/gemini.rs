//! Gemini CLI.

use super::appetite::Holds::{FrontMatter, KeysExcept, Variables};
use super::appetite::{ANY_KEY, Appetite, Holds, MARKDOWN, Source, Switch};
use super::{Gateway, Intake, Layout, Login, Preset};

pub(super) const PRESET: Preset = Preset {
    name: "gemini",
    title: "Gemini CLI",
    command: &["gemini", "--acp"],
    install: "npm install -g @google/gemini-cli",
    login: "gemini",
    lists_conversations: Some(false),
    home: Some(Layout {
        variables: &["GEMINI_CLI_HOME"],
        native: ".gemini",
        inside: ".gemini",
        settings: &["settings.json", "GEMINI.md", "skills", "commands", "agents"],
        login: Login::Rewritten(&[
            "oauth_creds.json",
            "gemini-credentials.json",
            "google_accounts.json",
        ]),
        account: &[".env"],
    }),
    gateway: Some(Gateway::Gemini),
    conversations: Some(("GEMINI_CLI_HOME", "")),
    intake: Intake {
        finds_shared_skills: true,
        servers_need_trust: true,
        ..Intake::ACP
    },
    appetite: APPETITE,
    ..Preset::UNKNOWN
};

const APPETITE: Appetite = Appetite {
    sources: &[
        Source::file(".gemini/settings.json", SETTINGS),
        Source::file(".gemini/.env", Variables),
        Source::file(".env", Variables),
        Source::under(".gemini/policies", &[".toml"], ANY_KEY),
        Source::under(".gemini/agents", MARKDOWN, AGENT),
    ],
    // Without it, not even GEMINI.md is read.
    admit: Switch::env(&[("GEMINI_CLI_TRUST_WORKSPACE", "true")]),
    // The second also beats `--skip-trust`.
    withhold: Switch::env(&[
        ("GEMINI_CLI_TRUST_WORKSPACE", "false"),
        ("GEMINI_RESTRICTED_MODE", "true"),
    ]),
};
const AGENT: Holds = FrontMatter(&["mcp_servers", "mcpServers", "agent_card_url", "auth"]);
#[rustfmt::skip]
const SETTINGS: Holds = KeysExcept(&[
    "$schema", "context.fileFiltering", "context.fileName", "contextFileName",
    "general.checkpointing", "general.previewFeatures", "general.vimMode", "mcp.excluded", "model",
    "output", "privacy", "theme", "tools.exclude", "ui",
]);
