//! The user's settings and the agents that they can run.

mod agents;
mod checked;
mod editing;
mod file;
mod keys;
mod looks;
mod models;
mod permissions;
mod places;
pub mod plugins;
mod presets;
mod profiles;
mod project;
mod reference;
mod resources;
mod runners;
mod schema;
mod worktree;

pub use agents::{Agent, Agents, Limits};
pub use file::{Config, Price};
pub use keys::Rebindings;
pub use looks::{Colors, Glyphs, Looks, ThemeFiles, read_themes, save_theme};
pub use models::{Api, ModelSource};
pub use permissions::{Permissions, remove_rule, save_rules};
pub use places::{Places, in_wsl};
pub use presets::{Gateway, Intake, Layout, Login, Preset, appetite};
pub use profiles::{Aftermath, Conduct, Home, HomePer, Profile, Profiles, Stance};
pub use project::ProjectConfig;
pub use reference::{Placeholder, Reference, Setting, Variables, names_a_secret};
pub use resources::{
    Declarations, Field, Handler, Hook, Item, Matcher, Moment, Probe, ProjectLayer, Provenance,
    Resource, Role, SHARED_DIR, Server, ServerKind, ServiceEntry, Skill, is_local, is_loopback,
    resolve,
};
pub use runners::{Mount, Runner, Runners};
pub use schema::{reference, schema};
pub use worktree::WorktreeConfig;
