//! What each agent takes from a repository, and its switches.

use super::Holds::{Code, FrontMatter, KeysExcept};
use super::Source;
use crate::config::Agent;
use crate::model::Protocol;
use crate::runner::Invocation;

pub(super) struct Appetite {
    pub sources: &'static [Source],
    pub admit: Switch,
    pub withhold: Switch,
}

pub(super) struct Switch {
    args: &'static [&'static str],
    env: &'static [(&'static str, &'static str)],
}

impl Appetite {
    pub fn of(agent: &Agent) -> &'static Self {
        let name = match agent.protocol {
            Protocol::Claude => Some("claude"),
            Protocol::Codex => Some("codex"),
            Protocol::Acp => agent.preset.map(|preset| preset.name),
        };
        let known = ALL.iter().find(|(known, _)| Some(*known) == name);
        known.map_or(&UNKNOWN, |(_, appetite)| appetite)
    }
}

impl Switch {
    const NONE: Self = Self::args(&[]);

    const fn args(args: &'static [&'static str]) -> Self {
        Self { args, env: &[] }
    }

    const fn env(env: &'static [(&'static str, &'static str)]) -> Self {
        Self { args: &[], env }
    }

    pub fn apply(&self, invocation: &mut Invocation) {
        let args = self.args.iter().map(|&arg| arg.to_owned());
        invocation.args.extend(args);
        let env = self.env.iter();
        let env = env.map(|&(name, value)| (name.to_owned(), value.to_owned()));
        invocation.env.extend(env);
    }
}

/// By the name of the preset.
pub(super) const ALL: &[(&str, Appetite)] = &[("claude", CLAUDE), ("opencode", OPENCODE)];

const UNKNOWN: Appetite = Appetite {
    sources: &[],
    admit: Switch::NONE,
    withhold: Switch::NONE,
};

const CLAUDE: Appetite = Appetite {
    sources: &[
        Source::new(".claude/settings.json", KeysExcept(&["$schema", "model"])),
        Source::new(".mcp.json", KeysExcept(&["$schema"])),
        Source::new(".claude/agents", FrontMatter(&["hooks"])),
    ],
    withhold: Switch::args(&["--setting-sources=user"]),
    ..UNKNOWN
};

const OPENCODE: Appetite = Appetite {
    sources: &[
        Source::new("opencode.json", KeysExcept(&["$schema", "model"])),
        Source::new(".opencode/plugins", Code).unstoppable(),
    ],
    withhold: Switch::env(&[("OPENCODE_DISABLE_PROJECT_CONFIG", "1")]),
    ..UNKNOWN
};
