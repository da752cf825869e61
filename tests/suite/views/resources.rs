//! The page of what a task is given.

use agent_tui::model::Standing::{Active, External, Faulty, Unsupported, Unused};
use agent_tui::model::SupplyKind::{Command, Instructions, McpServer, Skill, Subagent};
use agent_tui::model::{EventKind, Supply};

use super::window::Window;
use crate::support::keys::*;

#[test]
fn resources() {
    let supply = |(kind, name, origin, standing, detail): (_, &str, &str, _, &str)| Supply {
        origin: origin.to_owned(),
        standing,
        detail: detail.to_owned(),
        ..Supply::external(kind, name, "")
    };
    let commands =
        "analyse clarify debug implement plan research review security specify test".split(' ');
    let commands = commands.map(|name| {
        (
            Command,
            name,
            "plugin pipeline",
            Active,
            "expanded in the prompt",
        )
    });
    let others = [
        (
            Instructions,
            "AGENTS.local.md",
            "local",
            Active,
            "in its system prompt",
        ),
        (Skill, "deploy", "user", Unused, "shadowed by project"),
        (Skill, "deploy", "project", Active, "as a tool"),
        (
            Skill,
            "notes",
            "agent",
            External,
            "its own, and never changed",
        ),
        (
            McpServer,
            "docs",
            "user",
            Active,
            "stdio, directly; connected, with 3 tools",
        ),
        (
            McpServer,
            "tracker",
            "user",
            Faulty,
            "for Authorization, the variable TRACKER_TOKEN is not set",
        ),
        (
            Subagent,
            "critic",
            "user",
            Unsupported,
            "it cannot limit a subagent's tools",
        ),
    ];
    let supplies: Vec<_> = commands.chain(others).map(supply).collect();
    let mut window = Window::working();
    window.event(EventKind::Equipped {
        supplies: supplies.clone(),
    });
    window.supplies = supplies;
    window.supplies[10].digest = "edited".to_owned();
    window.press(CTRL_X).press("i").snapshot("resources");
}
