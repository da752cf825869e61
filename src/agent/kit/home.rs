//! Where an agent keeps its settings and its login. Only a home that we manage is ever written to.

use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::agent::{fingerprint, secrets};
use crate::config::{Agent, Home, HomePer, Layout, Places, Profile, Setting, names_a_secret};
use crate::model::{Fingerprint, Protocol, Standing, Supply, SupplyKind};
use crate::store;

const PROFILES_HOME: &str = "home of its profile";

pub(super) struct AgentHome {
    layout: Option<Layout>,
    /// The directory of the user's own settings.
    native: PathBuf,
    /// `None` unless the profile asks for one.
    managed: Option<Managed>,
    /// See [`crate::config::Preset::servers_file`].
    servers_file: Option<PathBuf>,
    /// Where the profile puts it, if it does.
    moved_to: Option<String>,
    overlay: Option<PathBuf>,
    shown: String,
    chosen_by: &'static str,
}

enum Managed {
    At(PathBuf),
    /// Under this name among each task's files, so that it goes with them.
    PerTask(&'static str),
}

impl AgentHome {
    pub fn of(agent: &Agent, profile: &Profile, places: &Places) -> Self {
        let (layout, servers_file) = (agent.kind().home, agent.kind().servers_file);
        let variable = layout.as_ref().map_or("", |layout| layout.variables[0]);
        let inherited = secrets::variable(variable, &agent.env).filter(|path| !path.is_empty());
        let native = match (&layout, &inherited) {
            (Some(layout), Some(moved)) => Path::new(moved).join(layout.inside),
            (layout, _) => places
                .home
                .join(layout.as_ref().map_or("", |layout| layout.native)),
        };
        let by_environment = profile.env.get(variable).map(|setting| match setting {
            Setting::Text(text) => secrets::fill(text, &agent.env).unwrap_or(text.clone()),
            Setting::Secret(reference) => format!("as {reference} says"),
        });
        // The built-in agent has no home: its accounts are its keys.
        let is_managed = profile.home != Home::Native
            && by_environment.is_none()
            && agent.protocol != Protocol::Builtin;
        let name = agent.kind().name;
        let managed = is_managed.then(|| match profile.home_per {
            HomePer::Profile => {
                Managed::At(places.data_dir.join("homes").join(&profile.name).join(name))
            }
            HomePer::Task => Managed::PerTask(name),
        });
        let (moved_to, chosen_by) = match (&managed, &inherited) {
            _ if by_environment.is_some() => (by_environment, "the profile's environment"),
            (Some(Managed::At(dir)), _) => (Some(places.abbreviate(dir)), "the profile's `home`"),
            (Some(Managed::PerTask(_)), _) => {
                (Some("one for each task".to_owned()), "the profile's `home`")
            }
            (None, Some(_)) => (None, "the inherited environment"),
            (None, None) => (None, "default"),
        };
        let shown = moved_to
            .clone()
            .unwrap_or_else(|| places.abbreviate(&native));
        let servers_file = servers_file.map(|name| {
            inherited
                .map_or(places.home.clone(), PathBuf::from)
                .join(name)
        });
        let overlay = profile
            .overlay
            .as_ref()
            .map(|dir| places.config_dir.join(places.expand(dir)));
        Self {
            layout,
            native,
            managed,
            servers_file,
            moved_to,
            overlay,
            shown,
            chosen_by,
        }
    }

    pub fn supply(&self) -> Option<Supply> {
        Some(Supply {
            kind: SupplyKind::Home,
            name: self.shown.clone(),
            description: String::new(),
            origin: self.chosen_by.to_owned(),
            standing: Standing::Active,
            detail: match (&self.managed, self.layout.as_ref()?) {
                (Some(_), layout) => format!("managed, by {}", layout.variables.join(" and ")),
                (None, _) => "yours, and never written to".to_owned(),
            },
            required: false,
            digest: String::new(),
        })
    }

    /// A conversation is kept in the home that it began in.
    pub fn anchor(&self, fingerprint: &mut Fingerprint) {
        if self.moved_to.is_some() {
            fingerprint.anchors.remove(fingerprint::HOME);
        }
        let home = self.moved_to.as_deref().unwrap_or("your own");
        fingerprint
            .anchors
            .insert(PROFILES_HOME.to_owned(), home.to_owned());
    }

    /// The skills and subagents that the agent finds there by itself.
    pub fn contents(&self) -> Vec<Supply> {
        let dir = match (&self.layout, &self.managed) {
            (Some(layout), Some(Managed::At(root))) => root.join(layout.inside),
            (Some(_), None) if self.moved_to.is_none() => self.native.clone(),
            _ => return Vec::new(),
        };
        let mut found = Vec::new();
        for (kind, inside) in [
            (SupplyKind::Skill, "skills"),
            (SupplyKind::Subagent, "agents"),
        ] {
            for entry in fs::read_dir(dir.join(inside))
                .into_iter()
                .flatten()
                .flatten()
            {
                let path = entry.path();
                let name = path.file_stem().unwrap_or_default().to_string_lossy();
                let is_one = path.join("SKILL.md").is_file()
                    || (kind == SupplyKind::Subagent && path.is_file());
                if is_one && !name.starts_with('.') {
                    found.push(Supply::external(kind, &name, ""));
                }
            }
        }
        found.sort_by(|one, other| one.name.cmp(&other.name));
        found
    }

    /// Can be repeated. Returns the variables that point the agent at it.
    pub fn prepare(
        &self,
        profile: &Profile,
        state_dir: &Path,
    ) -> Result<Vec<(String, String)>, String> {
        let root = &match &self.managed {
            None => return Ok(Vec::new()),
            Some(Managed::At(dir)) => dir.clone(),
            Some(Managed::PerTask(name)) => state_dir.join("homes").join(name),
        };
        let layout = self
            .layout
            .as_ref()
            .ok_or("there is no known way to move its home")?;
        if let Some(name) = profile
            .patches
            .keys()
            .find(|name| !layout.settings.contains(&name.as_str()))
        {
            return Err(format!(
                "`{name}` is not one of its settings files, so it cannot be patched"
            ));
        }
        let dir = root.join(layout.inside);
        let is_new = !root.exists();
        store::create_dir(&dir).map_err(|error| error.to_string())?;
        if is_new && profile.home == Home::Clone {
            let cloned = layout
                .settings
                .iter()
                .try_for_each(|name| clone(&self.native.join(name), &dir.join(name)));
            cloned
                .and_then(|()| {
                    self.servers_file
                        .iter()
                        .try_for_each(|file| clone_servers(file, &dir))
                })
                .inspect_err(|_| drop(fs::remove_dir_all(root)))?;
        }
        if let Some(overlay) = &self.overlay {
            fs::read_dir(overlay).map_err(|error| {
                format!("cannot read the overlay {}: {error}", overlay.display())
            })?;
            layout
                .settings
                .iter()
                .try_for_each(|name| copy(&overlay.join(name), &dir.join(name)))?;
        }
        for (name, patch) in &profile.patches {
            let file = dir.join(name);
            let mut settings = read(&file)?;
            merge(&mut settings, patch);
            write(&file, &settings)?;
        }
        let point = |&name: &&str| (name.to_owned(), root.display().to_string());
        Ok(layout.variables.iter().map(point).collect())
    }
}

/// A settings file may hold a key, which belongs to the other account.
fn clone(from: &Path, to: &Path) -> Result<(), String> {
    if !from.is_file() || from.extension().is_some_and(|ending| ending == "md") {
        return copy(from, to);
    }
    let mut settings = read(from)?;
    drop_secrets(&mut settings);
    write(to, &settings)
}

/// The parser passes over all else in the file, where the user's login may be.
fn clone_servers(from: &Path, home: &Path) -> Result<(), String> {
    #[derive(Deserialize, Serialize)]
    struct Servers {
        #[serde(rename = "mcpServers")]
        servers: Option<Value>,
    }
    let (Ok(file), Some(name)) = (fs::File::open(from), from.file_name()) else {
        return Ok(());
    };
    let found: Servers = serde_json::from_reader(std::io::BufReader::new(file))
        .map_err(|_| format!("{} does not parse, and is left as it is", from.display()))?;
    if found.servers.is_none() {
        return Ok(());
    }
    let mut settings = json!(found);
    drop_secrets(&mut settings);
    write(&home.join(name), &settings)
}

fn drop_secrets(settings: &mut Value) {
    match settings {
        Value::Object(table) => {
            table.retain(|name, value| {
                !(value.is_string() && names_a_secret(name)) || name == "env_key"
            });
            table.values_mut().for_each(drop_secrets);
        }
        Value::Array(items) => items.iter_mut().for_each(drop_secrets),
        _ => {}
    }
}

/// Links are followed, so that the agent cannot write through one to the original.
fn copy(from: &Path, to: &Path) -> Result<(), String> {
    let walk = ignore::WalkBuilder::new(from)
        .standard_filters(false)
        .follow_links(true)
        .build();
    for file in walk.flatten().filter(|entry| entry.path().is_file()) {
        let target: PathBuf = to
            .join(file.path().strip_prefix(from).unwrap_or(file.path()))
            .components()
            .collect();
        target
            .parent()
            .map(store::create_dir)
            .transpose()
            .map_err(|error| error.to_string())?;
        fs::remove_file(&target).ok();
        fs::copy(file.path(), &target)
            .map_err(|error| format!("cannot copy {}: {error}", file.path().display()))?;
    }
    Ok(())
}

fn merge(settings: &mut Value, patch: &Value) {
    match (settings, patch) {
        (Value::Object(table), Value::Object(patch)) => {
            for (key, value) in patch {
                merge(table.entry(key).or_insert(Value::Null), value);
            }
        }
        (settings, patch) => settings.clone_from(patch),
    }
}

fn is_toml(file: &Path) -> bool {
    file.extension().is_some_and(|ending| ending == "toml")
}

pub(super) fn read(file: &Path) -> Result<Value, String> {
    if !file.exists() {
        return Ok(Value::Null);
    }
    let text = fs::read_to_string(file)
        .map_err(|error| format!("cannot read {}: {error}", file.display()))?;
    let parsed = match is_toml(file) {
        true => toml::from_str(&text).ok(),
        false => serde_json::from_str(text.trim_start_matches('\u{feff}')).ok(),
    };
    parsed.ok_or_else(|| format!("{} does not parse, and is left as it is", file.display()))
}

fn write(file: &Path, settings: &Value) -> Result<(), String> {
    let text = match is_toml(file) {
        true => toml::to_string(settings)
            .map_err(|error| format!("cannot write {}: {error}", file.display()))?,
        false => format!("{settings:#}\n"),
    };
    store::replace(file, text.as_bytes()).map_err(|error| error.to_string())
}
