//! Where an agent keeps its settings and its login. Only a home that we manage is ever written to.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::vendors::{self, Layout};
use crate::agent::secrets;
use crate::config::{Agent, Home, Places, Profile, names_a_secret};
use crate::model::{Protocol, Standing, Supply, SupplyKind};
use crate::store;

pub(super) struct AgentHome {
    layout: Option<Layout>,
    /// The directory of the user's own settings.
    native: PathBuf,
    /// `None` unless the profile asks for one.
    managed: Option<PathBuf>,
    overlay: Option<PathBuf>,
    shown: String,
    chosen_by: &'static str,
}

impl AgentHome {
    pub fn of(agent: &Agent, profile: &Profile, places: &Places) -> Self {
        let layout = vendors::of(agent).home;
        let variable = layout.as_ref().map_or("", |layout| layout.variables[0]);
        let inherited = secrets::variable(variable, &agent.env).filter(|path| !path.is_empty());
        let native = match (&layout, &inherited) {
            (Some(layout), Some(moved)) => Path::new(moved).join(layout.inside),
            (layout, _) => places
                .home
                .join(layout.as_ref().map_or("", |layout| layout.native)),
        };
        let is_moved_by_profile = profile.env.contains_key(variable);
        // The built-in agent has no home: its accounts are its keys.
        let is_managed = profile.home != Home::Native
            && !is_moved_by_profile
            && agent.protocol != Protocol::Builtin;
        let managed = is_managed.then(|| {
            places
                .data_dir
                .join("homes")
                .join(&profile.name)
                .join(agent.vendor().unwrap_or("other"))
        });
        let (shown, chosen_by) = match (&managed, inherited) {
            _ if is_moved_by_profile => (format!("${variable}"), "the profile's environment"),
            (Some(managed), _) => (places.abbreviate(managed), "the profile's `home`"),
            (None, Some(_)) => (places.abbreviate(&native), "the inherited environment"),
            (None, None) => (places.abbreviate(&native), "default"),
        };
        let overlay = profile
            .overlay
            .as_ref()
            .map(|dir| places.config_dir.join(places.expand(dir)));
        Self {
            layout,
            native,
            managed,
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

    /// Can be repeated. Returns the variables that point the agent at it.
    pub fn prepare(&self, profile: &Profile) -> Result<Vec<(String, String)>, String> {
        let Some(root) = &self.managed else {
            return Ok(Vec::new());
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
            cloned.inspect_err(|_| drop(fs::remove_dir_all(root)))?;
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

fn read(file: &Path) -> Result<Value, String> {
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
