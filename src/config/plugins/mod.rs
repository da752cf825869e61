//! Installed plugins: the list of them, and the state of each.

mod layout;

use std::collections::BTreeMap;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use self::layout::{MANIFEST, MARKETPLACE, Plugin, read_json};
use super::file::read_text;
use super::{Config, Item, Places, Resource};
use crate::model::{Standing, SupplyKind};

/// Which plugins may be installed.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct PluginPolicy {
    /// Directories and URLs at or under which a plugin must be. Empty allows any.
    allowed_sources: Vec<String>,
}

/// What `plugins/installed.toml` says of one plugin.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Installation {
    /// A directory or a git URL, of the plugin or of its marketplace.
    pub source: String,
    /// Its name in the marketplace.
    pub entry: Option<String>,
    /// Where the marketplace says that its files are.
    pub fetched_from: Option<String>,
    /// The branch, tag or commit that was asked for.
    pub reference: Option<String>,
    pub commit: Option<String>,
    /// Of a local directory's repository.
    pub branch: Option<String>,
    pub remote: Option<String>,
    /// The source had changes that are not in that commit.
    pub is_dirty: bool,
    pub digest: String,
    /// Our own copy, named after its digest, or the user's directory if it is linked.
    pub dir: PathBuf,
    pub is_linked: bool,
    pub is_disabled: bool,
}

pub type Installations = BTreeMap<String, Installation>;

pub struct PluginState {
    pub name: String,
    pub installation: Installation,
    pub condition: Condition,
}

pub enum Condition {
    Active(Plugin),
    Disabled(Plugin),
    Refused(String),
    Error(String),
}

impl PluginPolicy {
    pub fn check(&self, source: &str, places: &Places) -> Result<(), String> {
        let covers = |allowed: &String| {
            let allowed = places.expand(allowed.trim_end_matches('/').as_ref());
            let rest = source.strip_prefix(&*allowed.to_string_lossy());
            // A server may take `..`, encoded or not, to lead elsewhere.
            rest.is_some_and(|rest| {
                matches!(rest, "" | ".git")
                    || (rest.starts_with('/') && !rest.contains("..") && !rest.contains('%'))
            })
        };
        match self.allowed_sources.is_empty() || self.allowed_sources.iter().any(covers) {
            true => Ok(()),
            false => Err(format!(
                "{source} is not among the `allowed_sources` under [plugins]"
            )),
        }
    }
}

pub fn list_file(places: &Places) -> PathBuf {
    places.data_dir.join("plugins/installed.toml")
}

pub fn installations(places: &Places) -> Result<Installations, String> {
    let file = list_file(places);
    let text = read_text(&file).map_err(|refusal| refusal.message)?;
    toml::from_str(&text)
        .map_err(|error| format!("{} is damaged: {}", file.display(), error.message()))
}

/// A list that cannot be read shows as one broken plugin.
pub fn installed(config: &Config) -> Vec<PluginState> {
    let state = |(name, installation): (String, Installation)| {
        let mut sources = std::iter::once(&installation.source).chain(&installation.fetched_from);
        let condition =
            match sources.try_for_each(|source| config.plugins.check(source, &config.places)) {
                Err(reason) => Condition::Refused(reason),
                Ok(()) => match Plugin::read(&installation.dir, &name, &config.places) {
                    Ok(plugin) if installation.is_disabled => Condition::Disabled(plugin),
                    Ok(plugin) => Condition::Active(plugin),
                    Err(fault) => Condition::Error(fault),
                },
            };
        PluginState {
            name,
            installation,
            condition,
        }
    };
    match installations(&config.places) {
        Ok(all) => all.into_iter().map(state).collect(),
        Err(fault) => vec![PluginState {
            name: "?".to_owned(),
            installation: Installation::default(),
            condition: Condition::Error(fault),
        }],
    }
}

impl PluginState {
    pub(super) fn layer(&self) -> Vec<Resource> {
        let (item, mut resources) = match &self.condition {
            Condition::Active(plugin) => {
                let version = plugin.version.as_deref().unwrap_or_default();
                let identity = format!("{version} {:.12}", self.installation.digest);
                (
                    Ok(Item::Plugin(identity.trim().to_owned())),
                    plugin.resources.clone(),
                )
            }
            Condition::Disabled(_) => (Err((Standing::Unused, "disabled".to_owned())), Vec::new()),
            Condition::Refused(reason) | Condition::Error(reason) => {
                (Err((Standing::Faulty, reason.clone())), Vec::new())
            }
        };
        resources.push(Resource {
            kind: SupplyKind::Plugin,
            name: self.name.clone(),
            origin: super::Provenance::User,
            required: false,
            is_asked_for: false,
            item,
        });
        resources
    }
}
