//! The built-in agent.

use super::{Intake, Preset};
use crate::config::ServerKind::{Http, Stdio};
use crate::model::Protocol;

pub(super) const PRESET: Preset = Preset {
    name: "builtin",
    title: "The built-in agent",
    protocol: Protocol::Builtin,
    command: &["agent-tui"],
    install: "",
    login: "",
    lists_conversations: Some(false),
    intake: Intake {
        instructions: Some("in its system prompt"),
        skills: Some("as a tool"),
        replaces_instructions: true,
        servers: "directly",
        transports: &[Stdio, Http],
        roles: Some("as a role"),
        limits_role_tools: true,
        ..Intake::ACP
    },
    ..Preset::UNKNOWN
};
