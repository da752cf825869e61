//! OpenCode.

use super::appetite::Holds::{Code, FrontMatter, KeysExcept, Template};
use super::appetite::{Appetite, Holds, MARKDOWN, MODULES, Source, Switch};
use super::{Gateway, Intake, Layout, Login, Preset};

pub(super) const PRESET: Preset = Preset {
    name: "opencode",
    title: "OpenCode",
    command: &["opencode", "acp"],
    install: "npm install -g opencode-ai",
    login: "opencode auth login",
    reserved_flags: &["--port", "--hostname"],
    lists_conversations: Some(true),
    own_tui: &["--session={id}"],
    home: Some(Layout {
        variables: &["XDG_CONFIG_HOME", "XDG_DATA_HOME"],
        native: ".config/opencode",
        inside: "opencode",
        settings: &["opencode.json", "AGENTS.md", "skills", "commands", "agents"],
        login: Login::Rewritten(&["auth.json"]),
        account: &[],
    }),
    gateway: Some(Gateway::Provider),
    conversations: Some(("XDG_DATA_HOME", ".local/share")),
    intake: Intake {
        instructions: Some("in its inline config"),
        skills: Some("in its inline config"),
        finds_shared_skills: true,
        roles: Some("in its inline config"),
        limits_role_tools: true,
        ..Intake::ACP
    },
    appetite: APPETITE,
    ..Preset::UNKNOWN
};

const APPETITE: Appetite = Appetite {
    sources: &[
        config("opencode.json"),
        config("opencode.jsonc"),
        config(".opencode/opencode.json"),
        config(".opencode/opencode.jsonc"),
        Source::under(".opencode/plugin", MODULES, Code).unstoppable(),
        Source::under(".opencode/plugins", MODULES, Code).unstoppable(),
        Source::under(".opencode/tool", MODULES, Code),
        Source::under(".opencode/tools", MODULES, Code),
        Source::under(".opencode/agent", MARKDOWN, AGENT),
        Source::under(".opencode/agents", MARKDOWN, AGENT),
        Source::under(".opencode/mode", MARKDOWN, AGENT),
        Source::under(".opencode/modes", MARKDOWN, AGENT),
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
const AGENT: Holds = FrontMatter(&["permission", "tools"]);
#[rustfmt::skip]
const SETTINGS: Holds = KeysExcept(&[
    "$schema", "agent.*.color", "agent.*.description", "agent.*.mode", "agent.*.model",
    "agent.*.prompt", "agent.*.temperature", "agent.*.tools.*=false",
    "agent.*.permission=ask", "agent.*.permission=deny",
    "autoupdate", "compaction", "disabled_providers", "formatter=false", "instructions", "keybinds",
    "logLevel", "lsp=false", "model", "permission=ask", "permission=deny", "share=disabled",
    "share=manual", "small_model", "snapshot", "theme", "tools.*=false", "tui", "username", "watcher",
]);

/// A second loader, which no switch reaches, imports the plugins that any of them names.
const fn config(path: &'static str) -> Source {
    Source::file(path, SETTINGS).unstoppable_in(&["plugin", "plugins"])
}
