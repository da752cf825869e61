//! Starts, watches and ends processes. Nothing above this layer spawns one itself.
//!
//! All that is run for a task goes through its [`Place`], which may be another machine.

mod attached;
mod brief;
mod clipboard;
mod guard;
mod invocation;
mod launcher;
mod lines;
mod locking;
mod place;
mod process;
mod signals;
mod tap;
mod tree;

pub use attached::{edit, run_demo};
pub use brief::{run, run_unguarded};
pub use clipboard::copy;
pub use guard::Guard;
pub use invocation::Invocation;
pub use launcher::Launcher;
pub use lines::{Line, LineReader};
pub use locking::locked;
pub use place::{Container, Destination, Engine, Forward, Image, Insurance, Outputs, Place, Way};
pub use process::{Pipes, Process};
pub use signals::StopSignals;
pub use tap::Tap;
pub use tree::{end_leftovers, role_marker, task_marker};
