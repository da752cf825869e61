//! Codex.

use super::appetite::Holds::{Code, KeysExcept};
use super::appetite::{ANY_KEY, Appetite, Holds, Source, Switch};
use super::{Gateway, Intake, Layout, Login, Preset};
use crate::config::Api;
use crate::config::ServerKind::{Http, Stdio};
use crate::model::Protocol;

pub(super) const PRESET: Preset = Preset {
    name: "codex",
    title: "Codex",
    protocol: Protocol::Codex,
    command: &["codex"],
    install: "npm install -g @openai/codex",
    login: "codex login",
    reserved_flags: &["--listen"],
    lists_conversations: Some(true),
    // Its background server would keep the thread from us after the TUI has quit.
    own_tui: &["resume", "--no-daemon", "--", "{id}"],
    home: Some(Layout {
        variables: &["CODEX_HOME"],
        native: ".codex",
        inside: "",
        settings: &[
            "config.toml",
            "AGENTS.md",
            "rules",
            "skills",
            "prompts",
            "agents",
        ],
        login: Login::Replaced("auth.json"),
        account: &[],
    }),
    gateway: Some(Gateway::Switches {
        api: Api::OpenaiResponses,
        env: &[("AGENT_TUI_GATEWAY_KEY", "{key}")],
        args: &[
            "-c",
            r#"model_provider="agent-tui""#,
            "-c",
            r#"model_providers.agent-tui={name="agent-tui",base_url="{url}",wire_api="responses",env_key="AGENT_TUI_GATEWAY_KEY"}"#,
        ],
    }),
    conversations: Some(("CODEX_HOME", ".codex")),
    intake: Intake {
        instructions: Some("as developer instructions"),
        skills: Some("as an extra skill root"),
        replaces_instructions: true,
        finds_shared_skills: true,
        servers: "in the thread's config",
        transports: &[Stdio, Http],
        roles: Some("in the thread's config"),
        ..Intake::ACP
    },
    appetite: APPETITE,
    ..Preset::UNKNOWN
};

const APPETITE: Appetite = Appetite {
    sources: &[
        Source::file(".codex/config.toml", SETTINGS),
        Source::file(".codex/hooks.json", ANY_KEY),
        Source::under(".codex/agents", &[".toml"], SETTINGS),
        Source::under(".codex/rules", &[".rules"], Code),
    ],
    admit: switch(&["-c", r#"projects={{dir}={trust_level="trusted"}}"#]),
    withhold: switch(&["-c", r#"projects={{dir}={trust_level="untrusted"}}"#]),
};
#[rustfmt::skip]
const SETTINGS: Holds = KeysExcept(&[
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
const fn switch(args: &'static [&'static str]) -> Switch {
    Switch {
        only_with: Some(".codex"),
        ..Switch::args(args)
    }
}
