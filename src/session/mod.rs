//! The session manager: an actor for each task that is being run, behind one handle.
//!
//! It knows nothing of screens. Commands go in through [`Manager::send`]; events come out through
//! [`Manager::subscribe`], after they are in the log. The rules of a task's life are in
//! [`Machine`], which does no I/O.

mod actor;
mod aside;
mod brief;
mod changes;
mod demo;
mod desktop;
mod destinations;
mod doctor;
mod drafts;
mod editor;
mod fates;
mod following;
mod fork;
mod history;
mod hooks;
mod images;
mod import;
mod machine;
mod manager;
mod models;
mod mounts;
mod outfits;
mod permissions;
mod placing;
mod plugins;
mod probe;
mod projects;
mod prompts;
mod reading;
mod registry;
mod roster;
mod rulebook;
mod scribe;
mod server_checks;
mod services;
mod shell;
mod socket;
mod trust;
mod vigil;
mod visiting;
mod waiting;
mod worktrees;

pub use demo::Demo;
pub use doctor::{Check, Grade};
pub use editor::{edit_file, edit_text};
pub use machine::{Effect, Machine, Surroundings};
pub use manager::{AgentChoice, Batch, Manager, Snapshot};
pub use plugins::{Plan, has_local_changes};
pub use projects::ProjectStatus;
pub use reading::{Hit, Needle};
pub use roster::RosterEntry;
pub use rulebook::{Origin, SourcedRule, grants};
pub use services::{follow_service_output, service_output};
pub use shell::run_shell;
pub use trust::Consent;
pub use waiting::until;

pub use crate::agent::Inspection;
pub use crate::runner::{Guard, Launcher, StopSignals};
pub use crate::runner::{copy as copy_to_clipboard, run_demo};
pub use crate::store::{DraftOf, Listing, Reach, Sent, StoreError};
