//! The user's settings and the agents that they can run.

mod agents;
mod editing;
mod file;
mod keys;
mod looks;
mod models;
mod permissions;
mod places;
mod project;
mod reference;
mod worktree;

pub use agents::{Agent, Agents, Limits, Preset};
pub use file::{Config, Price};
pub use keys::Rebindings;
pub use looks::{Colors, Glyphs, Looks, ThemeFiles, read_themes, save_theme};
pub use models::{Api, ModelSource};
pub use permissions::{Permissions, remove_rule, save_rules};
pub use places::Places;
pub use project::ProjectConfig;
pub use reference::Reference;
pub use worktree::WorktreeConfig;
