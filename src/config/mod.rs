//! The user's settings and the agents that they can run.

mod agents;
mod file;
mod places;

pub use agents::{Agent, Agents, Preset};
pub use file::{Config, ThemeChoice};
pub use places::Places;
