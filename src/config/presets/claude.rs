//! Claude Code.

use super::appetite::Holds::{FrontMatter, KeysExcept};
use super::appetite::{ANY_KEY, Appetite, Holds, MARKDOWN, Source, Switch};
use super::{Gateway, Intake, Layout, Login, Preset};
use crate::config::Api;
use crate::model::Protocol;

pub(super) const PRESET: Preset = Preset {
    name: "claude",
    title: "Claude Code",
    protocol: Protocol::Claude,
    command: &["claude"],
    install: "npm install -g @anthropic-ai/claude-code",
    login: "claude auth login",
    reserved_flags: &[
        "--input-format",
        "--output-format",
        "--permission-prompt-tool",
        "--resume",
        "--continue",
    ],
    lists_conversations: Some(true),
    own_tui: &["--resume={id}"],
    home: Some(Layout {
        variables: &["CLAUDE_CONFIG_DIR"],
        native: ".claude",
        inside: "",
        settings: &[
            "settings.json",
            "CLAUDE.md",
            "rules",
            "skills",
            "commands",
            "agents",
        ],
        login: Login::Rewritten(&[".credentials.json"]),
        account: &[".claude.json"],
    }),
    gateway: Some(Gateway::Switches {
        api: Api::Anthropic,
        env: &[
            ("ANTHROPIC_BASE_URL", "{root}"),
            ("ANTHROPIC_AUTH_TOKEN", "{key}"),
            ("ANTHROPIC_API_KEY", "{key}"),
        ],
        args: &[],
    }),
    servers_file: Some(".claude.json"),
    login_check: &["auth", "status"],
    conversations: Some(("CLAUDE_CONFIG_DIR", ".claude")),
    intake: Intake {
        instructions: Some("in its system prompt"),
        skills: Some("by --plugin-dir"),
        replaces_instructions: true,
        servers: "by --mcp-config",
        roles: Some("by --plugin-dir"),
        limits_role_tools: true,
        ..Intake::ACP
    },
    appetite: APPETITE,
};

const APPETITE: Appetite = Appetite {
    sources: &[
        SHARED,
        LOCAL,
        MCP_SERVERS,
        Source::under(".claude/agents", MARKDOWN, PROMPT),
        Source::under(".claude/commands", MARKDOWN, PROMPT),
        Source::under(".claude/skills", MARKDOWN, PROMPT),
        // A skill's directory can be a whole plugin.
        Source::under(".claude/skills", PLUGIN, ANY_KEY),
    ],
    admit: Switch::NONE,
    withhold: Switch::args(&["--setting-sources=user"]),
};
pub(super) const MCP_SERVERS: Source = Source::file(".mcp.json", ANY_KEY);
pub(super) const SHARED: Source = Source::file(".claude/settings.json", SETTINGS);
pub(super) const LOCAL: Source = Source::file(".claude/settings.local.json", SETTINGS);
const PLUGIN: &[&str] = &[
    "plugin.json",
    "hooks.json",
    "monitors.json",
    ".mcp.json",
    ".lsp.json",
];
pub(super) const PROMPT: Holds =
    FrontMatter(&["hooks", "mcpServers", "allowed-tools", "permissionMode"]);
#[rustfmt::skip]
pub(super) const SETTINGS: Holds = KeysExcept(&[
    "$schema", "alwaysThinkingEnabled", "attribution", "autoCompactEnabled", "autoMemoryEnabled",
    "autoUpdatesChannel", "availableModels", "claudeMdExcludes", "cleanupPeriodDays",
    "companyAnnouncements", "disabledMcpjsonServers", "editorMode", "effortLevel",
    "enableAllProjectMcpServers=false", "enabledPlugins.*=false", "includeCoAuthoredBy",
    "includeGitInstructions", "language", "model", "outputStyle", "permissions.ask",
    "permissions.defaultMode=default", "permissions.defaultMode=plan", "permissions.deny",
    "permissions.disableBypassPermissionsMode", "prefersReducedMotion", "reasoningEffort",
    "respectGitignore", "showThinkingSummaries", "showTurnDuration", "spinnerTipsEnabled",
    "spinnerTipsOverride", "spinnerVerbs", "theme", "verbose",
]);
