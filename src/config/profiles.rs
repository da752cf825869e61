//! The `[profiles.NAME]` tables: named bundles of all that a task can be given.

use std::collections::BTreeMap;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Deserialize;

use super::Runners;
use super::checked::Checked;
use super::{Declarations, Variables};
use crate::model::{
    Access, Capabilities, Isolation, Mode, Overrides, Oversight, Refusal, RefusalCode, Settings,
    name,
};

/// A named bundle of settings for tasks. It can also hold `instructions`, `mcp`, `skills`,
/// `subagents` and `hooks` of its own.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Profile {
    #[serde(skip)]
    pub name: String,
    /// The agent of its tasks, unless they choose another.
    pub agent: Option<String>,
    /// Their model, if they keep that agent.
    pub model: Option<String>,
    /// Their effort, if they keep that agent.
    pub effort: Option<String>,
    /// Their context size in tokens, if they keep that agent.
    pub context: Option<u32>,
    /// Whether they run in fast mode, if they keep that agent.
    pub fast: bool,
    /// The mode that they start in.
    pub mode: Option<Mode>,
    /// Whether each gets a worktree.
    pub worktree: Option<bool>,
    /// Where its tasks run, unless they choose another place.
    pub runner: Option<String>,
    /// The only runners that they may choose. `host` is this machine.
    pub runners: Option<Vec<String>>,
    /// Added to the agent's environment. A value may be `{ env = "…" }`, `{ file = "…" }` or `{ command = ["…"] }`.
    pub env: Variables,
    /// Where the agent keeps its settings and its login.
    pub home: Home,
    /// Whether its tasks share a managed home.
    pub home_per: HomePer,
    /// A directory whose settings, instructions and skills are copied into a managed home before each launch.
    pub overlay: Option<PathBuf>,
    /// By file name, keys to merge into a managed home's JSON or TOML settings.
    pub patches: BTreeMap<String, serde_json::Value>,
    /// A `[models.NAME]` entry to point the agent at, for its launches only.
    pub gateway: Option<String>,
    /// Wraps every prompt, which takes the place of `{prompt}`.
    pub template: Option<String>,
    /// The same, in its place, for a conversation's first prompt.
    pub first_template: Option<String>,
    /// Of the skills declared elsewhere, its tasks get only these and the required ones.
    pub only_skills: Option<Vec<String>>,
    /// The same for MCP servers.
    pub only_mcp: Option<Vec<String>>,
    /// The same for services.
    pub only_services: Option<Vec<String>>,
    #[serde(flatten)]
    pub conduct: Conduct,
    #[serde(flatten)]
    pub declarations: Declarations,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Home {
    /// The user's own, which is never written to.
    #[default]
    Native,
    /// One that agent-tui manages, with a login of its own.
    Dedicated,
    /// The same, first filled with the user's own settings.
    Clone,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum HomePer {
    #[default]
    Profile,
    /// It is deleted with the task, and needs a key in `env` or a gateway.
    Task,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Conduct {
    /// The only modes that its tasks may be in.
    pub modes: Option<Vec<Mode>>,
    /// What its tasks may change. An agent that cannot be held to it is not started.
    pub isolation: Isolation,
    /// Whether they may search the web or fetch pages.
    pub web_search: Access,
    /// Whether they may use tools that drive a browser.
    pub browser: Access,
    /// The only tools that they may use, by kind (`shell`, `read`, `search`, `edit`, `fetch`, `mcp`, `subagent`) or by name.
    pub tools: Option<Vec<String>>,
    /// Who answers requests.
    pub policy: Policy,
}

/// What becomes of the requests that the rules and the mode leave open.
#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Policy {
    /// What an `ask` rule names is never approved this way.
    pub permissions: Stance,
    /// An approved plan is carried out in safe mode.
    pub plans: Stance,
    /// These cannot be approved.
    pub questions: Stance,
    /// How long a request waits. By default, for ever.
    pub timeout_seconds: Option<u32>,
    /// After a timeout or a `reject`: tell the agent no, fail the turn, or ask again three times and then fail it.
    pub then: Aftermath,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Stance {
    #[default]
    Ask,
    Approve,
    Reject,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Aftermath {
    #[default]
    Continue,
    Abort,
    Retry,
}

impl Profile {
    pub const PROMPT: &str = "{prompt}";

    /// What a task of this profile starts with on `agent`.
    pub fn settings(&self, agent: &str) -> Settings {
        let is_its_agent = self.agent.as_deref().is_none_or(|own| own == agent);
        let first_allowed = self
            .conduct
            .modes
            .iter()
            .flatten()
            .find(|&&mode| mode != Mode::Yolo);
        Settings {
            mode: self.mode.or(first_allowed.copied()).unwrap_or_default(),
            model: self.model.clone().filter(|_| is_its_agent),
            effort: self.effort.clone().filter(|_| is_its_agent),
            context: self.context.filter(|&size| is_its_agent && size > 0),
            fast: self.fast && is_its_agent,
            profile: Some(self.name.clone()),
            ..Settings::default()
        }
    }

    /// The runner of a task that has asked for this one, if the profile allows it.
    pub fn runner_for<'a>(&'a self, asked: Option<&'a str>) -> Result<&'a str, Refusal> {
        let first_allowed = self.runners.iter().flatten().next();
        let own = self.runner.as_ref().or(first_allowed).map(String::as_str);
        let runner = asked.or(own).unwrap_or(Runners::HOST);
        let fault = match &self.runners {
            Some(allowed) if !allowed.iter().any(|it| it == runner) => {
                format!("allows only the runners {}", allowed.join(", "))
            }
            _ if self.home != Home::Native && runner != Runners::HOST => {
                "keeps the agent's home on this machine, so it cannot use a runner".to_owned()
            }
            _ => return Ok(runner),
        };
        Err(RefusalCode::Unsupported.because(format!("The profile {fault}.")))
    }

    fn named(self, name: &str) -> Result<Self, String> {
        let mut templates = self.template.iter().chain(&self.first_template);
        let fault = if name == Settings::DEFAULT || !super::resources::is_plain(name) {
            "its name must be letters, digits, `-` and `_`, and not `default`"
        } else if templates.any(|template| !template.contains(Self::PROMPT)) {
            "a template must hold {prompt}"
        } else if self.conduct.policy.questions == Stance::Approve {
            "`policy.questions` must be ask or reject"
        } else if self.home == Home::Native
            && (self.overlay.is_some()
                || !self.patches.is_empty()
                || self.home_per == HomePer::Task)
        {
            "an overlay, a patch or a home per task needs `home = \"dedicated\"` or `\"clone\"`, as your own is never written to"
        } else {
            let name = name.to_owned();
            return Ok(Self { name, ..self });
        };
        Err(fault.to_owned())
    }
}

impl Conduct {
    pub fn under(self, task: &Overrides) -> Self {
        Self {
            isolation: task.isolation.unwrap_or(self.isolation),
            web_search: task.web_search.unwrap_or(self.web_search),
            browser: task.browser.unwrap_or(self.browser),
            tools: task.tools.clone().or(self.tools),
            ..self
        }
    }

    /// A limit that cannot be enforced must not look as if it held.
    pub fn check(&self, can: &Capabilities, mode: Mode, agent: &str) -> Result<(), Refusal> {
        let limits_calls = self.isolation == Isolation::ReadOnly
            || [self.web_search, self.browser].contains(&Access::Deny)
            || self.tools.is_some();
        let fault = if self
            .modes
            .as_ref()
            .is_some_and(|modes| !modes.contains(&mode))
        {
            format!("does not allow {} mode", mode.name())
        } else if limits_calls && can.oversight != Oversight::EveryCall {
            format!("limits tools, but {agent} does not show us every call")
        } else if self.isolation == Isolation::WorkspaceWrite && !can.sandbox {
            format!("asks for a sandbox, and {agent} has none")
        } else if self.isolation == Isolation::WorkspaceWrite && mode != Mode::Auto {
            format!("asks for a sandbox, which {agent} keeps to only in auto mode")
        } else if self.policy.plans == Stance::Approve && !can.plan_mode {
            format!("approves plans, but {agent} has no plan mode")
        } else {
            return Ok(());
        };
        Err(RefusalCode::Unsupported.because(format!("This task's set-up {fault}.")))
    }
}

#[derive(Clone, Debug, Default)]
pub struct Profiles {
    default: Option<String>,
    all: BTreeMap<String, Result<Profile, String>>,
}

impl Profiles {
    /// The runner of a task with these settings, if its profile allows it.
    pub fn runner<'a>(&'a self, settings: &'a Settings) -> Result<&'a str, Refusal> {
        let asked = settings.runner.as_deref();
        match self.of(settings)? {
            Some(profile) => profile.runner_for(asked),
            None => Ok(asked.unwrap_or(Runners::HOST)),
        }
    }

    /// `disable` words the fault of the entry with that name.
    pub(super) fn new(
        default: Option<String>,
        entries: BTreeMap<String, Checked<Profile>>,
        mut disable: impl FnMut(&str, String) -> String,
    ) -> Self {
        let check = |(name, entry): (String, Checked<Profile>)| {
            let profile = entry.0.and_then(|profile| profile.named(&name));
            let profile = profile.map_err(|fault| disable(&name, fault));
            (name, profile)
        };
        let all = entries.into_iter().map(check).collect();
        Self { default, all }
    }

    pub fn usable(&self) -> impl Iterator<Item = &Profile> {
        self.all.values().flatten()
    }

    /// That of a new task. With none named: the default, else the only one. `default` names none.
    pub fn choose(&self, wanted: Option<&str>) -> Result<Option<&Profile>, Refusal> {
        match wanted.or(self.default.as_deref()) {
            Some(Settings::DEFAULT) => Ok(None),
            Some(name) => self.get(name).map(Some),
            None if self.all.len() > 1 => Err(RefusalCode::Ambiguous.because(format!(
                "Choose a profile with --profile or /profile: {}, or `default` for none. `default_profile` in config.toml chooses for good.",
                self.names().collect::<Vec<_>>().join(", "),
            ))),
            None => self.names().next().map(|only| self.get(only)).transpose(),
        }
    }

    /// That of a task that exists.
    pub fn of(&self, settings: &Settings) -> Result<Option<&Profile>, Refusal> {
        self.choose(Some(
            settings.profile.as_deref().unwrap_or(Settings::DEFAULT),
        ))
    }

    fn get(&self, wanted: &str) -> Result<&Profile, Refusal> {
        let message = match (
            self.all.get(wanted),
            name::likely_meant(wanted, self.names()),
        ) {
            (Some(Ok(profile)), _) => return Ok(profile),
            (Some(Err(fault)), _) => fault.clone(),
            (None, Some(meant)) => {
                format!("There is no profile named `{wanted}`. Did you mean `{meant}`?")
            }
            (None, None) => format!(
                "There is no profile named `{wanted}`. Add [profiles.{wanted}] to config.toml."
            ),
        };
        Err(RefusalCode::InvalidConfiguration.because(message))
    }

    fn names(&self) -> impl Iterator<Item = &str> {
        self.all.keys().map(String::as_str)
    }
}
