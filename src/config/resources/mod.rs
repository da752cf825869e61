//! What is declared once for every agent: instructions, skills, commands, MCP servers, subagent
//! definitions, hooks and services.
//!
//! Each layer gives a list of [`Resource`]s, and in [`resolve`] a later layer's shadow an earlier
//! one's. A faulty one carries its fault, and affects no other.

mod entries;
mod hooks;
mod layer;
mod markdown;
mod service;

use std::fmt;
use std::path::{Path, PathBuf};

pub use self::entries::{Declarations, Server, ServerKind};
pub use self::hooks::{Field, Handler, Hook, Matcher, Moment};
pub(super) use self::layer::Layer;
pub use self::service::{Probe, ServiceEntry, is_local, is_loopback};
use super::plugins::{self, PluginState};
use super::{Config, Placeholder, Places, Profile, Reference, Setting};
use crate::model::{Overrides, Standing, SupplyKind};

/// Where several vendors look for a project's or a user's skills.
pub const SHARED_DIR: &str = ".agents";
const LOCAL_INSTRUCTIONS: &str = "AGENTS.local.md";

#[derive(Clone, Debug)]
pub struct Resource {
    pub kind: SupplyKind,
    pub name: String,
    pub origin: Provenance,
    pub required: bool,
    /// The profile or the task names it, so it cannot just be left out.
    pub is_asked_for: bool,
    /// Or why it is not in use.
    pub item: Result<Item, (Standing, String)>,
}

/// The layer that a resource is from.
#[derive(Clone, Debug, PartialEq)]
pub enum Provenance {
    Plugin(String),
    User,
    Project,
    Local,
    Profile(String),
    Task,
    /// A running service brings it.
    Service,
}

impl fmt::Display for Provenance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Plugin(name) => write!(f, "plugin {name}"),
            Self::User => f.write_str("user"),
            Self::Project => f.write_str("project"),
            Self::Local => f.write_str("local"),
            Self::Profile(name) => write!(f, "profile {name}"),
            Self::Task => f.write_str("task"),
            Self::Service => f.write_str("service"),
        }
    }
}

#[derive(Clone, Debug)]
pub enum Item {
    /// With its version and digest.
    Plugin(String),
    Instructions {
        text: String,
        replace: bool,
    },
    Skill(Skill),
    /// A skill that only the user starts.
    Command(Skill),
    Server(Server),
    Role(Role),
    Hook(Hook),
    Service(ServiceEntry),
}

impl Item {
    /// All that is looked up on this machine for it.
    pub fn references(&self) -> Vec<Reference> {
        let (mut texts, variables) = match self {
            Self::Server(server) => (Vec::from_iter(&server.target), &server.variables),
            Self::Service(service) => (Vec::new(), &service.env),
            Self::Hook(hook) => match &hook.handler {
                Handler::Command { env, .. } => (Vec::new(), env),
                Handler::Post { url, headers } => (vec![url], headers),
                Handler::Mcp { .. } | Handler::Judge { .. } => return Vec::new(),
            },
            _ => return Vec::new(),
        };
        let mut references = Vec::new();
        for setting in variables.values() {
            match setting {
                Setting::Text(text) => texts.push(text),
                Setting::Secret(reference) => references.push(reference.clone()),
            }
        }
        let named = texts.into_iter().flat_map(|text| Placeholder::all(text));
        references.extend(named.map(|it| Reference::Env(it.name.to_owned())));
        references
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Skill {
    pub name: String,
    pub description: String,
    /// Without its front matter.
    pub body: String,
    /// Where its other files are, if it has any.
    pub dir: Option<PathBuf>,
}

/// A kind of subagent.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Role {
    pub name: String,
    pub description: String,
    pub instructions: String,
    pub model: Option<String>,
    /// `None` is all.
    pub tools: Option<Vec<String>>,
    pub denied_tools: Vec<String>,
}

/// A project's own declarations, and whether the user has agreed to them.
pub struct ProjectLayer<'a> {
    /// Where the task works, and the project's own directory. They differ in a worktree.
    pub dir: &'a Path,
    pub root: &'a Path,
    pub declarations: &'a Declarations,
    pub is_trusted: bool,
}

/// Reads the disk. Instructions and hooks come in the order in which they apply.
pub fn resolve(
    config: &Config,
    project: &ProjectLayer,
    profile: Option<&Profile>,
    task: &Overrides,
) -> Vec<Resource> {
    let places = &config.places;
    let mut layers: Vec<_> = plugins::installed(config)
        .iter()
        .map(PluginState::layer)
        .collect();

    let mut user = Layer::new(Provenance::User, &places.config_dir, places);
    user.instructions_in(&places.config_dir.join("AGENTS.md"));
    user.skills_in(&places.home.join(SHARED_DIR).join("skills"));
    user.usual_dirs(&places.config_dir);
    user.declare(&config.declarations);
    layers.push(user.finish());

    let mut shared = Layer::new(Provenance::Project, project.dir, places).confined();
    if project.dir != places.home {
        shared.usual_dirs(&project.dir.join(SHARED_DIR));
    }
    let mut declared = Layer::new(Provenance::Project, project.root, places);
    declared.declare(project.declarations);
    let mut declared = declared.finish();
    // Trust in a repository that is put on a runner is not trust on this machine.
    for resource in &mut declared {
        if let Ok(Item::Hook(hook)) = &resource.item
            && hook.on_host
        {
            resource.required = hook.fail_closed;
            let fault = "only a hook of your own can say `on_host`";
            resource.item = Err((Standing::Faulty, fault.to_owned()));
        }
    }
    for resource in declared.iter_mut().filter(|_| !project.is_trusted) {
        resource.required = false;
        resource.item = Err((
            Standing::Unused,
            "the repository is not trusted; `agent-tui trust` allows it".to_owned(),
        ));
    }
    let mut local = Layer::new(Provenance::Local, project.root, places).confined();
    local.instructions_in(&project.root.join(LOCAL_INSTRUCTIONS));
    layers.extend([shared.finish(), declared, local.finish()]);

    let mut all = Vec::new();
    layers.into_iter().for_each(|layer| shadow(&mut all, layer));
    choose(&mut all, profile, task, places);
    all.sort_by_key(|resource| (resource.kind, resource.key()));
    all
}

impl Resource {
    /// For what runs, all of its command or its address, bar a query that may hold a key.
    pub fn description(&self) -> String {
        match &self.item {
            Ok(Item::Plugin(version)) => version.clone(),
            Ok(Item::Skill(skill) | Item::Command(skill)) => skill.description.clone(),
            Ok(Item::Service(service)) => service.summary(),
            Ok(Item::Role(role)) => role.description.clone(),
            Ok(Item::Server(server)) if server.kind == ServerKind::Stdio => server.target.join(" "),
            Ok(Item::Server(server)) => server.target.concat().split('?').take(1).collect(),
            Ok(Item::Hook(hook)) => match &hook.matcher {
                Some(matcher) => format!("for {}, {}", matcher.pattern, hook.handler.summary()),
                None => hook.handler.summary(),
            },
            Ok(Item::Instructions { .. }) | Err(_) => String::new(),
        }
    }

    /// The variables that it names, with whether it needs each.
    pub fn variables(&self) -> Vec<(String, bool)> {
        let Ok(Item::Server(server)) = &self.item else {
            return Vec::new();
        };
        let values = server
            .variables
            .values()
            .filter_map(|setting| match setting {
                Setting::Text(text) => Some(text),
                Setting::Secret(_) => None,
            });
        let named = values
            .chain(&server.target)
            .flat_map(|text| Placeholder::all(text));
        named
            .map(|it| (it.name.to_owned(), it.default.is_none()))
            .collect()
    }

    /// What a later layer's must share to shadow it. Instructions and hooks only add up.
    fn key(&self) -> Option<String> {
        (!matches!(self.kind, SupplyKind::Instructions | SupplyKind::Hook))
            .then(|| self.name.to_lowercase())
    }

    fn is_same(&self, other: &Self) -> bool {
        self.kind == other.kind && self.key().is_some() && self.key() == other.key()
    }

    fn is_unused(&self) -> bool {
        matches!(self.item, Err((Standing::Unused, _)))
    }
}

fn shadow(lower: &mut Vec<Resource>, layer: Vec<Resource>) {
    for resource in lower.iter_mut().filter(|resource| !resource.is_unused()) {
        if let Some(higher) = layer
            .iter()
            .find(|higher| higher.is_same(resource) && !higher.is_unused())
        {
            resource.item = Err((Standing::Unused, format!("shadowed by {}", higher.origin)));
        }
    }
    lower.extend(layer);
}

/// Adds what the profile and the task bring, and leaves out what they do not list.
fn choose(all: &mut Vec<Resource>, profile: Option<&Profile>, task: &Overrides, places: &Places) {
    use SupplyKind::{McpServer, Service, Skill};
    let layer = |origin: &Provenance| Layer::new(origin.clone(), &places.config_dir, places);
    let origin = Provenance::Profile(profile.map(|it| it.name.clone()).unwrap_or_default());
    let (mut of_profile, mut of_task) = (layer(&origin), layer(&Provenance::Task));
    profile
        .iter()
        .for_each(|it| of_profile.declare(&it.declarations));
    of_task.add_own(task);
    for mut own in [of_profile.finish(), of_task.finish()] {
        for resource in &mut own {
            resource.is_asked_for = match resource.kind {
                McpServer => task.mcp.is_none(),
                Service => task.services.is_none() && resource.item.is_ok(),
                kind => kind == Skill || resource.origin == Provenance::Task,
            };
        }
        shadow(all, own);
    }

    ask_for(all, Skill, &task.skills, layer(&Provenance::Task));
    let lists = [
        (Skill, &None, profile.map(|it| &it.only_skills)),
        (McpServer, &task.mcp, profile.map(|it| &it.only_mcp)),
        (Service, &task.services, profile.map(|it| &it.only_services)),
    ];
    for (kind, of_task, of_profile) in lists {
        let (only, asker, chooser) = match (of_task, of_profile) {
            (Some(only), _) => (only, &Provenance::Task, "task"),
            (None, Some(Some(only))) => (only, &origin, "profile"),
            _ => continue,
        };
        ask_for(all, kind, only, layer(asker));
        let is_left_out = |it: &&mut Resource| it.kind == kind && !it.required && !it.is_asked_for;

        for resource in all.iter_mut().filter(is_left_out) {
            resource.item = Err((Standing::Unused, format!("the {chooser} leaves it out")));
        }
    }
}

/// A name that stands for nothing becomes a faulty resource of `asker`'s.
fn ask_for(all: &mut Vec<Resource>, kind: SupplyKind, names: &[String], mut asker: Layer) {
    let is_it = |it: &Resource, name: &str| it.kind == kind && it.name.eq_ignore_ascii_case(name);
    for name in names
        .iter()
        .filter(|name| !all.iter().any(|it| is_it(it, name)))
    {
        asker.add(
            kind,
            name,
            false,
            Err("nothing of that name is declared".to_owned()),
        );
    }
    all.extend(asker.finish());
    for resource in all {
        resource.is_asked_for |= names.iter().any(|name| is_it(resource, name));
    }
}

/// Safe as a file name, a key and a slash command.
pub fn is_plain(name: &str) -> bool {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || "-_".contains(c);
    (1..=64).contains(&name.len()) && name.chars().all(is_allowed) && !name.starts_with('-')
}
