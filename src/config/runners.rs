//! The `[runners.NAME]` tables: the places other than this machine where a task can run.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::Deserialize;

use super::Places;
use super::checked::Checked;
use crate::model::{Refusal, RefusalCode, RunnerKind, name};

/// A place other than this machine for a task to run.
// A misspelt limit must not be ignored, so an unknown key disables it.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Runner {
    /// `container` by default.
    pub kind: RunnerKind,
    /// Variables for all that runs there.
    pub env: BTreeMap<String, String>,
    /// The names of your own variables to pass on. No others are.
    pub pass_env: Vec<String>,
    /// Whether an agent keeps its own sandbox. By default it does, except in a container.
    pub agent_sandbox: Option<bool>,
    /// More options for `docker run`, `podman run` or `ssh`.
    pub args: Vec<String>,
    /// Container: `docker` or `podman`. By default the first of them that works.
    pub engine: Option<String>,
    /// Container: an image that has the agent. By default one is built.
    pub image: Option<String>,
    /// Container: the file to build the image from, in place of ours.
    pub dockerfile: Option<PathBuf>,
    /// Container: each is `SOURCE` or `SOURCE:TARGET`, with `:ro` after it for read-only.
    pub mounts: Vec<String>,
    /// Container: the most memory, such as `4g`.
    pub memory: Option<String>,
    /// Container: the most processors.
    pub cpus: Option<f64>,
    /// Container: the engine's network, such as `none`.
    pub network: Option<String>,
    /// ssh: the destination, as you would give it to `ssh`.
    pub host: Option<String>,
    /// ssh: several destinations. A new task goes to the one with the fewest.
    pub hosts: Vec<String>,
    /// ssh and command: where repositories and worktrees are kept over there.
    pub dir: Option<PathBuf>,
    /// Command: runs a program over there, with stdin attached. `{task}` is a name for the task.
    pub command: Vec<String>,
    /// Command: makes the place, when the task is created.
    pub create: Vec<String>,
    /// Command: removes the place, when the task is deleted.
    pub remove: Vec<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Mount {
    pub source: PathBuf,
    pub target: PathBuf,
    pub is_read_only: bool,
}

impl Runner {
    /// In a command, a name that is fit for a pod or a job.
    pub const TASK: &str = "{task}";

    pub fn hosts(&self) -> impl Iterator<Item = &String> {
        self.host.iter().chain(&self.hosts)
    }

    pub fn keeps_agent_sandbox(&self) -> bool {
        (self.agent_sandbox).unwrap_or(self.kind != RunnerKind::Container)
    }

    /// Whether each task has a place of its own, rather than a directory in a common one.
    pub fn is_per_task(&self) -> bool {
        let mut words = self.command.iter().chain(&self.create).chain(&self.remove);
        words.any(|word| word.contains(Self::TASK))
    }

    pub fn mounts(&self, places: &Places) -> Result<Vec<Mount>, String> {
        let mounts = self.mounts.iter();
        mounts.map(|text| Mount::parse(text, places)).collect()
    }

    fn check(self, name: &str, places: &Places) -> Result<Self, String> {
        use RunnerKind::{Command, Container, Ssh};
        let keys: [(_, _, &[_]); 13] = [
            ("args", !self.args.is_empty(), &[Container, Ssh]),
            ("engine", self.engine.is_some(), &[Container]),
            ("image", self.image.is_some(), &[Container]),
            ("dockerfile", self.dockerfile.is_some(), &[Container]),
            ("mounts", !self.mounts.is_empty(), &[Container]),
            ("memory", self.memory.is_some(), &[Container]),
            ("cpus", self.cpus.is_some(), &[Container]),
            ("network", self.network.is_some(), &[Container]),
            ("host", self.hosts().next().is_some(), &[Ssh]),
            ("dir", self.dir.is_some(), &[Ssh, Command]),
            ("command", !self.command.is_empty(), &[Command]),
            ("create", !self.create.is_empty(), &[Command]),
            ("remove", !self.remove.is_empty(), &[Command]),
        ];
        let mut used = keys.iter().filter(|(_, is_used, _)| *is_used);
        if let Some((key, ..)) = used.find(|(.., kinds)| !kinds.contains(&self.kind)) {
            return Err(format!("`{key}` is for another `kind` of runner"));
        }
        self.mounts(places)?;
        let fault = match self.kind {
            _ if name == Runners::HOST || !super::resources::is_plain(name) => {
                "its name must be letters, digits, `-` and `_`, and not `host`"
            }
            Ssh if self.hosts().next().is_none() => "it needs a `host`",
            Command if self.command.is_empty() => "it needs a `command`",
            Container if self.image.is_some() && self.dockerfile.is_some() => {
                "it takes an `image` or a `dockerfile`, not both"
            }
            _ => return Ok(self),
        };
        Err(fault.to_owned())
    }
}

impl Mount {
    /// At the path that it has on this machine.
    pub fn in_place(path: PathBuf, is_read_only: bool) -> Self {
        Self {
            source: path.clone(),
            target: path,
            is_read_only,
        }
    }

    fn parse(text: &str, places: &Places) -> Result<Self, String> {
        let read_only = text.strip_suffix(":ro");
        let paths = read_only.unwrap_or(text);
        let uri = paths.strip_prefix("file://");
        let paths = uri.unwrap_or(paths);
        let (source, target) = match paths.rsplit_once(':') {
            Some((source, target)) => (source, Some(PathBuf::from(target))),
            None => (paths, None),
        };
        let source = match uri {
            Some(_) => (*percent_encoding::percent_decode_str(source).decode_utf8_lossy()).into(),
            None => places.expand(Path::new(source)),
        };
        let target = target.unwrap_or_else(|| source.clone());
        if !source.is_absolute() || !target.is_absolute() {
            return Err(format!(
                "the mount `{text}` must be SOURCE or SOURCE:TARGET, with whole paths"
            ));
        }
        Ok(Self {
            source,
            target,
            is_read_only: read_only.is_some(),
        })
    }
}

/// A faulty entry disables only itself.
#[derive(Clone, Debug)]
pub struct Runners {
    entries: BTreeMap<String, Result<Runner, String>>,
    /// What `container` means when it has no entry.
    plain_container: Runner,
}

impl Runners {
    /// The name that stands for no runner.
    pub const HOST: &str = "host";
    pub const CONTAINER: &str = "container";

    /// `disable` words the fault of an entry.
    pub(super) fn new(
        entries: BTreeMap<String, Checked<Runner>>,
        places: &Places,
        mut disable: impl FnMut(&str, String) -> String,
    ) -> Self {
        let check = |(name, entry): (String, Checked<Runner>)| {
            let runner = entry.0.and_then(|runner| runner.check(&name, places));
            let runner = runner.map_err(|fault| disable(&name, fault));
            (name, runner)
        };
        Self {
            entries: entries.into_iter().map(check).collect(),
            plain_container: Runner::default(),
        }
    }

    /// Those that have an entry, and a sound one.
    pub fn configured(&self) -> impl Iterator<Item = &str> {
        let sound = self.entries.iter().filter(|(_, runner)| runner.is_ok());
        sound.map(|(name, _)| name.as_str())
    }

    /// All that can be chosen: the host, then the user's own.
    pub fn names(&self) -> Vec<&str> {
        let plain = Some(Self::CONTAINER).filter(|name| !self.entries.contains_key(*name));
        let names = [Self::HOST].into_iter().chain(self.configured());
        names.chain(plain).collect()
    }

    /// `None` is the host.
    pub fn get(&self, wanted: &str) -> Result<Option<&Runner>, Refusal> {
        let fault = match (self.entries.get(wanted), wanted) {
            (Some(Ok(runner)), _) => return Ok(Some(runner)),
            (Some(Err(fault)), _) => fault.clone(),
            (None, Self::HOST) => return Ok(None),
            (None, Self::CONTAINER) => return Ok(Some(&self.plain_container)),
            (None, _) => match name::likely_meant(wanted, self.names()) {
                Some(meant) => {
                    format!("There is no runner named `{wanted}`. Did you mean `{meant}`?")
                }
                None => format!(
                    "There is no runner named `{wanted}`. Use one of {}, or add [runners.{wanted}] to config.toml.",
                    self.names().join(", ")
                ),
            },
        };
        Err(RefusalCode::InvalidConfiguration.because(fault))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mount_is_a_path_or_a_uri_with_an_optional_target() {
        let places = Places {
            home: "/home/me".into(),
            config_dir: PathBuf::new(),
            data_dir: PathBuf::new(),
        };
        for (text, source, target, is_read_only) in [
            ("~/a b", "/home/me/a b", "/home/me/a b", false),
            ("/a:/b:ro", "/a", "/b", true),
            ("/at 10:30:/b", "/at 10:30", "/b", false),
            ("file:///a%20b:ro", "/a b", "/a b", true),
        ] {
            let expected = Mount {
                source: source.into(),
                target: target.into(),
                is_read_only,
            };
            assert_eq!(Mount::parse(text, &places), Ok(expected));
        }
        for text in ["a:/b", "/a:b", "/a:/b:rx", ""] {
            assert!(Mount::parse(text, &places).is_err(), "{text}");
        }
    }
}
