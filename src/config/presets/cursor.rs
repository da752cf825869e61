//! Cursor.

use super::appetite::Holds::KeysExcept;
use super::appetite::{ANY_KEY, Appetite, Source};
use super::{Layout, Login, Preset, claude};

pub(super) const PRESET: Preset = Preset {
    name: "cursor",
    title: "Cursor",
    command: &["cursor-agent", "acp"],
    install: "curl -fsS https://cursor.com/install | bash",
    login: "cursor-agent login",
    lists_conversations: Some(true),
    home: Some(Layout {
        variables: &["CURSOR_CONFIG_DIR"],
        native: ".cursor",
        inside: "",
        settings: &["mcp.json", "rules", "skills", "commands"],
        login: Login::Rewritten(&["auth.json"]),
        account: &["cli-config.json"],
    }),
    appetite: APPETITE,
    ..Preset::UNKNOWN
};

/// It documents no switch, and may run Claude Code's hooks as well as its own.
const APPETITE: Appetite = Appetite {
    sources: &[
        Source::file(".cursor/hooks.json", ANY_KEY).unstoppable(),
        Source::file(".cursor/mcp.json", ANY_KEY).unstoppable(),
        Source::file(
            ".cursor/cli.json",
            KeysExcept(&["version", "permissions.deny"]),
        )
        .unstoppable(),
        claude::SHARED.unstoppable_in(&["hooks"]),
        claude::LOCAL.unstoppable_in(&["hooks"]),
    ],
    ..Appetite::NONE
};
