//! What each agent can take, and by which means. Its driver does the rest.

use super::gateway::Gateway;
use crate::config::ServerKind::{Http, Sse, Stdio};
use crate::config::{Agent, Api, ServerKind};

type Words = &'static [&'static str];

pub(super) struct Vendor {
    /// Without a means of its own for these two, it gets them ahead of the first prompt.
    pub instructions: Option<&'static str>,
    pub skills: Option<&'static str>,
    pub replaces_instructions: bool,
    /// It reads `.agents/skills` by itself.
    pub finds_shared_skills: bool,
    pub servers: &'static str,
    pub transports: &'static [ServerKind],
    pub servers_need_trust: bool,
    pub roles: Option<&'static str>,
    pub limits_role_tools: bool,
    pub home: Option<Layout>,
    /// A file that holds its MCP servers among things that must not be copied. It is in a moved home,
    /// and otherwise in the user's.
    pub servers_file: Option<&'static str>,
    pub gateway: Option<Gateway>,
    /// Arguments with which it fails if it is not logged in, where its handshake would not.
    pub login_check: Words,
}

pub(super) struct Layout {
    /// They move its home.
    pub variables: Words,
    /// Where its settings are under the user's home, and under a moved one.
    pub native: &'static str,
    pub inside: &'static str,
    /// All that may be copied or patched there. Its login and its history are not among them.
    pub settings: Words,
}

const ACP: Vendor = Vendor {
    instructions: None,
    skills: None,
    replaces_instructions: false,
    finds_shared_skills: false,
    servers: "with the ACP session",
    transports: &[Stdio, Http, Sse],
    servers_need_trust: false,
    roles: None,
    limits_role_tools: false,
    home: None,
    servers_file: None,
    gateway: None,
    login_check: &[],
};

const fn home(
    variables: Words,
    native: &'static str,
    inside: &'static str,
    settings: Words,
) -> Option<Layout> {
    Some(Layout {
        variables,
        native,
        inside,
        settings,
    })
}

#[rustfmt::skip]
pub(super) fn of(agent: &Agent) -> Vendor {
    match agent.vendor().unwrap_or_default() {
        "builtin" => Vendor {
            instructions: Some("in its system prompt"),
            skills: Some("as a tool"),
            replaces_instructions: true,
            servers: "directly",
            transports: &[Stdio, Http],
            roles: Some("as a role"),
            limits_role_tools: true,
            ..ACP
        },
        "claude" => Vendor {
            instructions: Some("in its system prompt"),
            skills: Some("by --plugin-dir"),
            replaces_instructions: true,
            servers: "by --mcp-config",
            roles: Some("by --plugin-dir"),
            limits_role_tools: true,
            home: home(&["CLAUDE_CONFIG_DIR"], ".claude", "", &["settings.json", "CLAUDE.md", "rules", "skills", "commands", "agents"]),
            gateway: Some(Gateway::Switches {
                api: Api::Anthropic,
                env: &[("ANTHROPIC_BASE_URL", "{root}"), ("ANTHROPIC_AUTH_TOKEN", "{key}"), ("ANTHROPIC_API_KEY", "{key}")],
                args: &[],
            }),
            servers_file: Some(".claude.json"),
            login_check: &["auth", "status"],
            ..ACP
        },
        "codex" => Vendor {
            instructions: Some("as developer instructions"),
            skills: Some("as an extra skill root"),
            replaces_instructions: true,
            finds_shared_skills: true,
            servers: "in the thread's config",
            transports: &[Stdio, Http],
            roles: Some("in the thread's config"),
            home: home(&["CODEX_HOME"], ".codex", "", &["config.toml", "AGENTS.md", "rules", "skills", "prompts", "agents"]),
            gateway: Some(Gateway::Switches {
                api: Api::OpenaiResponses,
                env: &[("AGENT_TUI_GATEWAY_KEY", "{key}")],
                args: &[
                    "-c", r#"model_provider="agent-tui""#,
                    "-c", r#"model_providers.agent-tui={name="agent-tui",base_url="{url}",wire_api="responses",env_key="AGENT_TUI_GATEWAY_KEY"}"#,
                ],
            }),
            ..ACP
        },
        "opencode" => Vendor {
            instructions: Some("in its inline config"),
            skills: Some("in its inline config"),
            finds_shared_skills: true,
            roles: Some("in its inline config"),
            limits_role_tools: true,
            home: home(&["XDG_CONFIG_HOME", "XDG_DATA_HOME"], ".config/opencode", "opencode", &["opencode.json", "AGENTS.md", "skills", "commands", "agents"]),
            gateway: Some(Gateway::Provider),
            ..ACP
        },
        "gemini" => Vendor {
            finds_shared_skills: true,
            servers_need_trust: true,
            home: home(&["GEMINI_CLI_HOME"], ".gemini", ".gemini", &["settings.json", "GEMINI.md", "skills", "commands", "agents"]),
            gateway: Some(Gateway::Gemini),
            ..ACP
        },
        "copilot" => Vendor {
            finds_shared_skills: true,
            servers: "by --additional-mcp-config",
            home: home(&["COPILOT_HOME"], ".copilot", "", &["settings.json", "mcp-config.json", "copilot-instructions.md", "skills", "agents"]),
            gateway: Some(Gateway::Switches {
                api: Api::Openai,
                env: &[("COPILOT_PROVIDER_BASE_URL", "{url}"), ("COPILOT_PROVIDER_API_KEY", "{key}")],
                args: &[],
            }),
            ..ACP
        },
        "pi" => Vendor {
            finds_shared_skills: true,
            transports: &[],
            home: home(&["PI_CODING_AGENT_DIR"], ".pi/agent", "", &["settings.json", "models.json", "AGENTS.md", "skills", "prompts"]),
            gateway: Some(Gateway::Provider),
            ..ACP
        },
        "codebuddy" => Vendor {
            home: home(&["CODEBUDDY_CONFIG_DIR"], ".codebuddy", "", &["settings.json", "CODEBUDDY.md", "rules", "skills", "commands", "agents"]),
            gateway: Some(Gateway::Switches {
                api: Api::Openai,
                env: &[("CODEBUDDY_BASE_URL", "{url}"), ("CODEBUDDY_API_KEY", "{key}")],
                args: &[],
            }),
            ..ACP
        },
        "cursor" => Vendor {
            home: home(&["CURSOR_CONFIG_DIR"], ".cursor", "", &["mcp.json", "rules", "skills", "commands"]),
            ..ACP
        },
        _ => ACP,
    }
}
