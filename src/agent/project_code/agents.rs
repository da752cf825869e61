//! What each agent takes from a repository, and its switches. `docs/trust.md` has the summary.
//!
//! Agents that read the same file must give it the same digest, so that one grant serves them all.

use super::appetite::Holds::{Code, FrontMatter, KeysExcept, Template, Variables};
use super::appetite::{Appetite, Holds, Source, Switch};
use crate::config::Agent;

/// By the name of the preset.
pub(super) const ALL: &[(&str, Appetite)] = &[
    ("claude", CLAUDE),
    ("codex", CODEX),
    ("opencode", OPENCODE),
    ("gemini", GEMINI),
    ("copilot", COPILOT),
    ("pi", PI),
    ("codebuddy", CODEBUDDY),
    ("cursor", CURSOR),
];

pub(super) fn appetite_of(agent: &Agent) -> &'static Appetite {
    let name = agent.vendor();
    let known = ALL.iter().find(|(known, _)| Some(*known) == name);
    known.map_or(&UNKNOWN, |(_, appetite)| appetite)
}

const UNKNOWN: Appetite = Appetite {
    sources: &[],
    admit: Switch::NONE,
    withhold: Switch::NONE,
};

const MARKDOWN: &[&str] = &[".md"];
const MODULES: &[&str] = &[".js", ".ts", ".mjs", ".mts", ".cjs", ".cts"];
const ANY_KEY: Holds = KeysExcept(&["$schema", "version"]);
const MCP_SERVERS: Source = Source::file(".mcp.json", ANY_KEY);

const CLAUDE: Appetite = Appetite {
    sources: &[
        CLAUDE_SHARED,
        CLAUDE_LOCAL,
        MCP_SERVERS,
        Source::under(".claude/agents", MARKDOWN, CLAUDE_PROMPT),
        Source::under(".claude/commands", MARKDOWN, CLAUDE_PROMPT),
        Source::under(".claude/skills", MARKDOWN, CLAUDE_PROMPT),
        // A skill's directory can be a whole plugin.
        Source::under(".claude/skills", CLAUDE_PLUGIN, ANY_KEY),
    ],
    admit: Switch::NONE,
    withhold: Switch::args(&["--setting-sources=user"]),
};
const CLAUDE_SHARED: Source = Source::file(".claude/settings.json", CLAUDE_SETTINGS);
const CLAUDE_LOCAL: Source = Source::file(".claude/settings.local.json", CLAUDE_SETTINGS);
const CLAUDE_PLUGIN: &[&str] = &[
    "plugin.json",
    "hooks.json",
    "monitors.json",
    ".mcp.json",
    ".lsp.json",
];
const CLAUDE_PROMPT: Holds =
    FrontMatter(&["hooks", "mcpServers", "allowed-tools", "permissionMode"]);
#[rustfmt::skip]
const CLAUDE_SETTINGS: Holds = KeysExcept(&[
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

const CODEX: Appetite = Appetite {
    sources: &[
        Source::file(".codex/config.toml", CODEX_SETTINGS),
        Source::file(".codex/hooks.json", ANY_KEY),
        Source::under(".codex/agents", &[".toml"], CODEX_SETTINGS),
        Source::under(".codex/rules", &[".rules"], Code),
    ],
    admit: codex_switch(&["-c", r#"projects={{dir}={trust_level="trusted"}}"#]),
    withhold: codex_switch(&["-c", r#"projects={{dir}={trust_level="untrusted"}}"#]),
};
#[rustfmt::skip]
const CODEX_SETTINGS: Holds = KeysExcept(&[
    "agents.*.description", "agents.max_depth", "agents.max_threads", "description",
    "developer_instructions", "file_opener", "hide_agent_reasoning", "instructions", "model",
    "model_auto_compact_token_limit", "model_context_window", "model_reasoning_effort",
    "model_reasoning_summary", "model_verbosity", "name", "nickname_candidates", "personality",
    "plan_mode_reasoning_effort", "project_doc_fallback_filenames", "project_doc_max_bytes",
    "review_model", "sandbox_mode=read-only", "show_raw_agent_reasoning", "tui",
    // Every turn overrides these.
    "approval_policy=on-request", "sandbox_mode=workspace-write",
]);

/// The flag is deprecated, so only a repository that needs it depends on it. Said for the thread
/// instead, it would come after Codex has read the project by the user's own list.
const fn codex_switch(args: &'static [&'static str]) -> Switch {
    Switch {
        only_with: Some(".codex"),
        ..Switch::args(args)
    }
}

const OPENCODE: Appetite = Appetite {
    sources: &[
        opencode_config("opencode.json"),
        opencode_config("opencode.jsonc"),
        opencode_config(".opencode/opencode.json"),
        opencode_config(".opencode/opencode.jsonc"),
        Source::under(".opencode/plugin", MODULES, Code).unstoppable(),
        Source::under(".opencode/plugins", MODULES, Code).unstoppable(),
        Source::under(".opencode/tool", MODULES, Code),
        Source::under(".opencode/tools", MODULES, Code),
        Source::under(".opencode/agent", MARKDOWN, OPENCODE_AGENT),
        Source::under(".opencode/agents", MARKDOWN, OPENCODE_AGENT),
        Source::under(".opencode/mode", MARKDOWN, OPENCODE_AGENT),
        Source::under(".opencode/modes", MARKDOWN, OPENCODE_AGENT),
        Source::under(".opencode/command", MARKDOWN, Template),
        Source::under(".opencode/commands", MARKDOWN, Template),
        // It installs what is listed here, and adds its own package to the list.
        Source::file(
            ".opencode/package.json",
            KeysExcept(&["dependencies.@opencode-ai/plugin"]),
        ),
        Source::file(".opencode/.npmrc", Code),
    ],
    admit: Switch::NONE,
    withhold: Switch::env(&[("OPENCODE_DISABLE_PROJECT_CONFIG", "1")]),
};
const OPENCODE_AGENT: Holds = FrontMatter(&["permission", "tools"]);
#[rustfmt::skip]
const OPENCODE_SETTINGS: Holds = KeysExcept(&[
    "$schema", "agent.*.color", "agent.*.description", "agent.*.mode", "agent.*.model",
    "agent.*.prompt", "agent.*.temperature", "agent.*.tools.*=false",
    "agent.*.permission=ask", "agent.*.permission=deny",
    "autoupdate", "compaction", "disabled_providers", "formatter=false", "instructions", "keybinds",
    "logLevel", "lsp=false", "model", "permission=ask", "permission=deny", "share=disabled",
    "share=manual", "small_model", "snapshot", "theme", "tools.*=false", "tui", "username", "watcher",
]);

/// A second loader, which no switch reaches, imports the plugins that any of them names.
const fn opencode_config(path: &'static str) -> Source {
    Source::file(path, OPENCODE_SETTINGS).unstoppable_in(&["plugin", "plugins"])
}

const GEMINI: Appetite = Appetite {
    sources: &[
        Source::file(".gemini/settings.json", GEMINI_SETTINGS),
        Source::file(".gemini/.env", Variables),
        Source::file(".env", Variables),
        Source::under(".gemini/policies", &[".toml"], ANY_KEY),
        Source::under(".gemini/agents", MARKDOWN, GEMINI_AGENT),
    ],
    // Without it, not even GEMINI.md is read.
    admit: Switch::env(&[("GEMINI_CLI_TRUST_WORKSPACE", "true")]),
    // The second also beats `--skip-trust`.
    withhold: Switch::env(&[
        ("GEMINI_CLI_TRUST_WORKSPACE", "false"),
        ("GEMINI_RESTRICTED_MODE", "true"),
    ]),
};
const GEMINI_AGENT: Holds = FrontMatter(&["mcp_servers", "mcpServers", "agent_card_url", "auth"]);
#[rustfmt::skip]
const GEMINI_SETTINGS: Holds = KeysExcept(&[
    "$schema", "context.fileFiltering", "context.fileName", "contextFileName",
    "general.checkpointing", "general.previewFeatures", "general.vimMode", "mcp.excluded", "model",
    "output", "privacy", "theme", "tools.exclude", "ui",
]);

/// It takes more from a folder that the user has trusted in Copilot itself, and only from such a
/// one. No switch changes that either way, so it is left to Copilot's own question.
const COPILOT: Appetite = Appetite {
    sources: &[
        Source::under(".github/hooks", &[".json"], ANY_KEY).unstoppable(),
        Source::under(".github/agents", MARKDOWN, COPILOT_AGENT).unstoppable(),
        Source::under(".claude/agents", MARKDOWN, COPILOT_AGENT).unstoppable(),
    ],
    ..UNKNOWN
};
const COPILOT_AGENT: Holds = FrontMatter(&["hooks", "mcp-servers", "mcpServers"]);

/// The adapter passes no arguments on, so the script that starts pi for it reads a variable.
const PI: Appetite = Appetite {
    sources: &[
        Source::file(".pi/settings.json", PI_SETTINGS),
        Source::file(".pi/mcp.json", ANY_KEY),
        Source::under(".pi/extensions", MODULES, Code),
        Source::under(".pi/extensions", &["package.json"], ANY_KEY),
    ],
    admit: Switch::env(&[("AGENT_TUI_PI_TRUST", "--approve")]),
    withhold: Switch::env(&[("AGENT_TUI_PI_TRUST", "--no-approve")]),
};
#[rustfmt::skip]
const PI_SETTINGS: Holds = KeysExcept(&[
    "$schema", "branchSummary", "compaction", "defaultModel", "defaultProvider",
    "defaultThinkingLevel", "enabledModels", "enableSkillCommands", "followUpMode",
    "hideThinkingBlock", "images", "markdown", "modelThinkingLevels", "notices", "quietStartup",
    "retry", "steeringMode", "terminal", "theme", "thinkingBudgets",
]);

const CODEBUDDY: Appetite = Appetite {
    sources: &[
        Source::file(".codebuddy/settings.json", CLAUDE_SETTINGS),
        Source::file(".codebuddy/settings.local.json", CLAUDE_SETTINGS),
        MCP_SERVERS,
        Source::file("mcp.json", ANY_KEY),
        // Its switch is for settings alone.
        Source::file(".codebuddy/models.json", ANY_KEY).unstoppable(),
        Source::under(".codebuddy/agents", MARKDOWN, CLAUDE_PROMPT).unstoppable(),
        Source::under(".codebuddy/commands", MARKDOWN, CLAUDE_PROMPT).unstoppable(),
        Source::under(".codebuddy/skills", MARKDOWN, CLAUDE_PROMPT).unstoppable(),
    ],
    admit: Switch::NONE,
    withhold: Switch::args(&["--setting-sources=user"]),
};

/// It documents no switch, and may run Claude Code's hooks as well as its own.
const CURSOR: Appetite = Appetite {
    sources: &[
        Source::file(".cursor/hooks.json", ANY_KEY).unstoppable(),
        Source::file(".cursor/mcp.json", ANY_KEY).unstoppable(),
        Source::file(
            ".cursor/cli.json",
            KeysExcept(&["version", "permissions.deny"]),
        )
        .unstoppable(),
        CLAUDE_SHARED.unstoppable_in(&["hooks"]),
        CLAUDE_LOCAL.unstoppable_in(&["hooks"]),
    ],
    ..UNKNOWN
};
