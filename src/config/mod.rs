//! The user's settings and the agents that they can run.

mod agents;
mod file;
mod keys;
mod permissions;
mod places;
mod project;

pub use agents::{Agent, Agents, Preset};
pub use file::{Config, Price, ThemeChoice};
pub use keys::Rebindings;
pub use permissions::{Permissions, remove_rule, save_rules};
pub use places::Places;
pub use project::ProjectConfig;
