//! pi.

use super::appetite::Holds::{Code, KeysExcept};
use super::appetite::{ANY_KEY, Appetite, Holds, MODULES, Source, Switch};
use super::{Gateway, Intake, Layout, Login, Preset};

pub(super) const PRESET: Preset = Preset {
    name: "pi",
    title: "pi",
    command: &["pi-acp"],
    install: "npm install -g @earendil-works/pi-coding-agent pi-acp",
    login: "pi",
    lists_conversations: Some(true),
    home: Some(Layout {
        variables: &["PI_CODING_AGENT_DIR"],
        native: ".pi/agent",
        inside: "",
        settings: &[
            "settings.json",
            "models.json",
            "AGENTS.md",
            "skills",
            "prompts",
        ],
        login: Login::Rewritten(&["auth.json"]),
        account: &[],
    }),
    gateway: Some(Gateway::Provider),
    conversations: Some(("PI_CODING_AGENT_DIR", ".pi/agent")),
    intake: Intake {
        finds_shared_skills: true,
        transports: &[],
        ..Intake::ACP
    },
    appetite: APPETITE,
    ..Preset::UNKNOWN
};

/// The adapter passes no arguments on, so the script that starts pi for it reads a variable.
const APPETITE: Appetite = Appetite {
    sources: &[
        Source::file(".pi/settings.json", SETTINGS),
        Source::file(".pi/mcp.json", ANY_KEY),
        Source::under(".pi/extensions", MODULES, Code),
        Source::under(".pi/extensions", &["package.json"], ANY_KEY),
    ],
    admit: Switch::env(&[("AGENT_TUI_PI_TRUST", "--approve")]),
    withhold: Switch::env(&[("AGENT_TUI_PI_TRUST", "--no-approve")]),
};
#[rustfmt::skip]
const SETTINGS: Holds = KeysExcept(&[
    "$schema", "branchSummary", "compaction", "defaultModel", "defaultProvider",
    "defaultThinkingLevel", "enabledModels", "enableSkillCommands", "followUpMode",
    "hideThinkingBlock", "images", "markdown", "modelThinkingLevels", "notices", "quietStartup",
    "retry", "steeringMode", "terminal", "theme", "thinkingBudgets",
]);
