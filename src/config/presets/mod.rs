//! All that is known of each agent before it runs, a file for each. It is only data.

pub mod appetite;

mod builtin;
mod claude;
mod codebuddy;
mod codex;
mod copilot;
mod cursor;
mod gemini;
mod opencode;
mod pi;

use super::{Api, ServerKind};
use crate::model::Protocol;
use appetite::Appetite;

type Words = &'static [&'static str];

/// An agent that works with no configuration.
#[derive(Debug, PartialEq)]
pub struct Preset {
    pub name: &'static str,
    pub(super) title: &'static str,
    pub(super) protocol: Protocol,
    pub(super) command: Words,
    pub(super) install: &'static str,
    pub(super) login: &'static str,
    /// Arguments with which it fails if it is not logged in, where its handshake would not.
    pub login_check: Words,
    /// Among the user's `args`, they would break the protocol.
    pub(super) reserved_flags: Words,
    /// `None` if only launching it would tell.
    pub lists_conversations: Option<bool>,
    /// The arguments that open its own TUI on the conversation `{id}`, if there are any.
    pub own_tui: Words,
    /// The variable that moves its conversations, and where they are under the user's home without it.
    pub conversations: Option<(&'static str, &'static str)>,
    pub home: Option<Layout>,
    /// A file that holds its MCP servers among things that must not be copied. It is in a moved home,
    /// and otherwise in the user's.
    pub servers_file: Option<&'static str>,
    pub gateway: Option<Gateway>,
    pub intake: Intake,
    /// `docs/trust.md` has the summary.
    pub appetite: Appetite,
}

impl Preset {
    /// In the order in which one is picked as the default.
    pub const ALL: &[Self] = &[
        claude::PRESET,
        codex::PRESET,
        opencode::PRESET,
        gemini::PRESET,
        copilot::PRESET,
        pi::PRESET,
        codebuddy::PRESET,
        cursor::PRESET,
        builtin::PRESET,
    ];

    /// What can be said of any program that speaks ACP.
    const UNKNOWN: Self = Self {
        name: "other",
        title: "",
        protocol: Protocol::Acp,
        command: &[],
        install: "",
        login: "",
        login_check: &[],
        reserved_flags: &[],
        lists_conversations: None,
        own_tui: &[],
        conversations: None,
        home: None,
        servers_file: None,
        gateway: None,
        intake: Intake::ACP,
        appetite: Appetite::NONE,
    };

    /// The one whose habits an agent has. Only ACP is spoken by more than one.
    pub(super) fn like(protocol: Protocol, own: Option<&'static Self>) -> &'static Self {
        match protocol {
            Protocol::Claude => &claude::PRESET,
            Protocol::Codex => &codex::PRESET,
            Protocol::Builtin | Protocol::Demo => &builtin::PRESET,
            Protocol::Acp => own.unwrap_or(&Self::UNKNOWN),
        }
    }
}

/// Which resources it can take, and by which means. Its driver delivers them.
#[derive(Debug, PartialEq)]
pub struct Intake {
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
}

impl Intake {
    const ACP: Self = Self {
        instructions: None,
        skills: None,
        replaces_instructions: false,
        finds_shared_skills: false,
        servers: "with the ACP session",
        transports: &[ServerKind::Stdio, ServerKind::Http, ServerKind::Sse],
        servers_need_trust: false,
        roles: None,
        limits_role_tools: false,
    };
}

/// Of its home.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Layout {
    /// They move its home.
    pub variables: Words,
    /// Where its settings are under the user's home, and under a moved one.
    pub native: &'static str,
    pub inside: &'static str,
    /// All that may be copied or patched there. Its login and its history are not among them.
    pub settings: Words,
    pub login: Login,
    /// Files that its login needs and that could also make it run something.
    pub account: Words,
}

/// The files that its login is in, by how it saves a renewed one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Login {
    /// In place, at least if it cannot replace them.
    Rewritten(Words),
    /// Only by replacing this one, or what a link there leads to.
    Replaced(&'static str),
}

/// How an agent is told of another server.
#[derive(Debug, PartialEq)]
pub enum Gateway {
    /// `{url}`, `{root}` (the URL without its version) and `{key}` are filled in.
    Switches {
        api: Api,
        env: &'static [(&'static str, &'static str)],
        args: Words,
    },
    /// The same, but a login that its settings choose would win over the key.
    Gemini,
    /// Its driver adds a provider to those that it has.
    Provider,
}
