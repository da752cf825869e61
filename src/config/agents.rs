//! The agents that we know, and the user's `[agents.NAME]` entries on top of them.

use std::collections::BTreeMap;
use std::num::{NonZeroU8, NonZeroU16};
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::Deserialize;

use super::{ModelSource, Places, Preset};
use crate::model::{Protocol, Refusal, RefusalCode, name};

const HANDSHAKE: Duration = Duration::from_secs(60);
const CONNECT_ATTEMPTS: u32 = 10;

/// An agent of your own, or changes to the preset of that name.
#[derive(Default, Deserialize, schemars::JsonSchema)]
#[serde(default)]
pub(super) struct Entry {
    /// The agent that it builds on. By default its name up to the first `_`, if that is one.
    preset: Option<String>,
    /// `acp`, `claude` or `codex`. With no preset it is required, and so is `command`.
    protocol: Option<String>,
    /// The program and its first arguments. No shell is involved.
    command: Option<Vec<String>>,
    /// More arguments, after those that the protocol needs.
    args: Vec<String>,
    /// Added to its environment. Secrets go in a profile's `env`.
    env: BTreeMap<String, String>,
    /// The model of new tasks that name none.
    model: Option<String>,
    /// How long it may take to start. 60 by default.
    handshake_seconds: Option<u32>,
    /// How often a start is tried when the connection is refused or cut.
    connect_attempts: Option<u32>,
    /// Fails a turn after this long with no output.
    silence_minutes: Option<f64>,
    /// Fails a turn after this long, not counting waits for you.
    turn_minutes: Option<f64>,
    /// Ends a turn after this many model calls. 0 is the agent's default.
    max_steps: u32,
    /// Says that a turn has been silent after this long. 5 by default; 0 is never.
    silence_warning_minutes: Option<f64>,
    /// How much of a tool's output is recorded. 256 by default.
    tool_output_kib: Option<NonZeroU16>,
    /// A longer line from the agent is skipped. 16 by default.
    line_mib: Option<NonZeroU8>,
    /// Writes all that it is sent and all that it prints to a file of the task's, for each launch.
    capture: bool,
    /// Set to false to keep the built-in agent from starting subagents.
    delegation: Option<bool>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Agent {
    pub name: String,
    pub preset: Option<&'static Preset>,
    pub protocol: Protocol,
    pub program: PathBuf,
    /// The rest of its `command`.
    pub leading_args: Vec<String>,
    /// These go last, after the arguments that the protocol needs.
    pub extra_args: Vec<String>,
    pub env: BTreeMap<String, String>,
    pub model: Option<String>,
    pub handshake: Duration,
    pub limits: Limits,
    pub captures: bool,
    pub delegates: bool,
    /// For an agent that brings no models of its own. An entry with a mistake holds what that is.
    pub models: BTreeMap<String, Result<ModelSource, String>>,
}

/// `None` is no limit of ours.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Limits {
    pub connect_attempts: u32,
    pub silence: Option<Duration>,
    pub turn: Option<Duration>,
    /// For an agent that counts its own model calls.
    pub steps: Option<u32>,
    /// The same for any other, whose steps the manager counts.
    pub counted_steps: Option<u32>,
    pub silence_warning: Option<Duration>,
    pub tool_output_bytes: usize,
    pub line_bytes: usize,
}

impl Limits {
    pub const TOOL_OUTPUT_BYTES: usize = 256 * 1024;

    fn of(entry: &Entry, protocol: Protocol) -> Result<Self, String> {
        let steps = Some(entry.max_steps).filter(|&steps| steps > 0);
        let counts_its_own = !matches!(protocol, Protocol::Codex | Protocol::Acp);
        let length = |minutes: Option<f64>, key| {
            let length = Duration::try_from_secs_f64(60.0 * minutes.unwrap_or_default());
            let length = length
                .map_err(|_| format!("`{key}` must be a number of minutes, or 0 for no limit"));
            length.map(|length| Some(length).filter(|length| !length.is_zero()))
        };
        Ok(Self {
            connect_attempts: entry.connect_attempts.unwrap_or(CONNECT_ATTEMPTS),
            silence: length(entry.silence_minutes, "silence_minutes")?,
            turn: length(entry.turn_minutes, "turn_minutes")?,
            steps: steps.filter(|_| counts_its_own),
            counted_steps: steps.filter(|_| !counts_its_own),
            silence_warning: length(
                entry.silence_warning_minutes.or(Some(5.0)),
                "silence_warning_minutes",
            )?,
            tool_output_bytes: entry
                .tool_output_kib
                .map_or(Self::TOOL_OUTPUT_BYTES, |kib| usize::from(kib.get()) << 10),
            line_bytes: usize::from(entry.line_mib.map_or(16, NonZeroU8::get)) << 20,
        })
    }
}

impl Agent {
    fn resolve(name: &str, entry: Entry, places: &Places) -> Result<Self, String> {
        let preset_named = |name| Preset::ALL.iter().find(|preset| preset.name == name);
        let protocol = entry.protocol.as_deref().map(parse_protocol).transpose()?;
        let preset = match entry.preset.as_deref() {
            Some(wanted) => Some(preset_named(wanted).ok_or_else(|| {
                let known: Vec<_> = Preset::ALL.iter().map(|preset| preset.name).collect();
                format!(
                    "`preset` is `{wanted}`, but the presets are {}",
                    known.join(", ")
                )
            })?),
            // Naming a preset's own protocol must not shed what makes that agent ask first.
            None => preset_named(name.split('_').next().unwrap_or(name))
                .filter(|preset| protocol.is_none_or(|protocol| protocol == preset.protocol)),
        };
        let protocol = protocol
            .or(preset.map(|preset| preset.protocol))
            .ok_or("it needs a `preset`, or a `protocol` and a `command`")?;
        let is_builtin = protocol == Protocol::Builtin;
        if entry.delegation == Some(false) && !is_builtin {
            return Err("only the built-in agent has `delegation`".to_owned());
        }
        if entry.capture && is_builtin {
            return Err("it is no program, and has no streams to `capture`".to_owned());
        }
        let limits = Limits::of(&entry, protocol)?;
        let preset_command = |preset: &Preset| preset.command.iter().map(|&a| a.into()).collect();
        let command = entry.command.or(preset.map(preset_command));
        let Some((program, leading_args)) = command.as_deref().and_then(<[_]>::split_first) else {
            return Err(r#"it needs a `command`, such as ["my-agent", "--acp"]"#.to_owned());
        };
        let reserved = Preset::like(protocol, preset).reserved_flags;
        let mut flags = entry.args.iter().filter_map(|arg| arg.split('=').next());
        if let Some(flag) = flags.find(|flag| reserved.contains(flag)) {
            return Err(format!(
                "`{flag}` in `args` would break the protocol that it is driven by"
            ));
        }
        Ok(Self {
            name: name.to_owned(),
            preset,
            protocol,
            program: places.expand(Path::new(program)),
            leading_args: leading_args.to_vec(),
            extra_args: entry.args,
            env: entry.env,
            model: entry.model,
            models: BTreeMap::new(),
            limits,
            captures: entry.capture,
            delegates: entry.delegation != Some(false),
            handshake: entry
                .handshake_seconds
                .map_or(HANDSHAKE, |seconds| Duration::from_secs(seconds.into())),
        })
    }

    /// The preset whose habits it has, also where it builds on none.
    pub fn kind(&self) -> &'static Preset {
        Preset::like(self.protocol, self.preset)
    }

    /// Its name in a sentence.
    pub fn title(&self) -> &str {
        match self.preset {
            Some(preset) if preset.name == self.name => preset.title,
            _ => &self.name,
        }
    }

    pub fn how_to_install(&self) -> String {
        match self.preset {
            Some(preset) => format!("Install it with `{}`.", preset.install),
            None => format!(
                "Check `command` under [agents.{}] in config.toml.",
                self.name
            ),
        }
    }

    /// For an image that has it.
    pub fn dockerfile(&self) -> Result<String, Refusal> {
        let install = self
            .preset
            .map(|preset| preset.install)
            .filter(|it| !it.is_empty());
        let install = install.ok_or_else(|| RefusalCode::InvalidConfiguration.because(format!(
            "There is no Dockerfile of ours for {}. Give the runner an `image` or a `dockerfile`.", self.name)))?;
        Ok(include_str!("Dockerfile").replace("{install}", install))
    }

    /// An agent that has no command for it asks when it is started.
    pub fn login_command(&self) -> Vec<String> {
        match self.preset {
            Some(preset) => preset.login.split(' ').map(str::to_owned).collect(),
            None => vec![self.program.display().to_string()],
        }
    }

    pub fn how_to_log_in(&self) -> String {
        match self.preset {
            Some(preset) => format!("Run `{}` in a terminal, then send again.", preset.login),
            None => format!(
                "Log in with `{}` itself, then send again.",
                self.program.display()
            ),
        }
    }
}

fn parse_protocol(protocol: &str) -> Result<Protocol, String> {
    toml::Value::from(protocol.to_lowercase())
        .try_into()
        .map_err(|_| format!("`protocol` is `{protocol}`, but must be acp, claude or codex"))
}

/// Presets first, then the user's own. A faulty entry disables only itself.
#[derive(Clone, Debug)]
pub struct Agents(Vec<(String, Result<Agent, String>)>);

impl Agents {
    /// Each entry comes with its place in the file, for error messages.
    pub(super) fn resolve(
        mut entries: BTreeMap<String, (String, Result<Entry, String>)>,
        models: &BTreeMap<String, Result<ModelSource, String>>,
        places: &Places,
    ) -> Self {
        let mut ordered = Vec::new();
        for preset in Preset::ALL {
            let entry = entries
                .remove(preset.name)
                .unwrap_or((String::new(), Ok(Entry::default())));
            ordered.push((preset.name.to_owned(), entry));
        }
        let resolve = |(name, (place, entry)): (String, (String, Result<Entry, String>))| {
            let agent = entry
                .and_then(|entry| Agent::resolve(&name, entry, places))
                .map(|agent| Agent {
                    models: models.clone(),
                    ..agent
                })
                .map_err(|fault| format!("{place}: [agents.{name}] is disabled: {fault}."));
            (name, agent)
        };
        Self(ordered.into_iter().chain(entries).map(resolve).collect())
    }

    pub fn keep_only(&mut self, wanted: &str) {
        self.0.retain(|(name, _)| name == wanted);
    }

    /// Of the disabled ones too.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|(name, _)| name.as_str())
    }

    pub fn usable(&self) -> impl Iterator<Item = &Agent> {
        self.0.iter().filter_map(|(_, agent)| agent.as_ref().ok())
    }

    /// The one that needs nothing installed.
    pub fn last_resort(&self) -> Option<&Agent> {
        self.usable()
            .find(|agent| agent.protocol == Protocol::Builtin)
    }

    pub(super) fn faults(&self) -> impl Iterator<Item = &String> {
        self.0.iter().filter_map(|(_, agent)| agent.as_ref().err())
    }

    pub fn get(&self, wanted: &str) -> Result<&Agent, Refusal> {
        let Some((_, agent)) = self.0.iter().find(|(name, _)| name == wanted) else {
            let advice = match name::likely_meant(wanted, self.names()) {
                Some(meant) => format!("Did you mean `{meant}`?"),
                None => format!(
                    "Use one of {}, or add [agents.{wanted}] to config.toml.",
                    self.names().collect::<Vec<_>>().join(", ")
                ),
            };
            let message = format!("There is no agent named `{wanted}`. {advice}");
            return Err(RefusalCode::InvalidConfiguration.because(message));
        };
        let refuse = |fault: &String| RefusalCode::InvalidConfiguration.because(fault);
        agent.as_ref().map_err(refuse)
    }
}
