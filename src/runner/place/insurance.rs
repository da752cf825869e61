//! Takes back what a command has made if we are killed before anything records it.

use std::io;
use std::time::Duration;

use super::script;
use super::shell::Shell;
use crate::runner::{Invocation, brief};

/// A shell that runs one last command if its stdin closes while this lives. As it also runs the
/// making, the one cannot overtake the other.
pub struct Insurance(Shell);

impl Insurance {
    /// Blocks while `make` runs. It may leave something running on purpose.
    pub fn make(make: &[String], undo: &[String], limit: Duration) -> io::Result<Self> {
        let shell = Invocation::new("/bin/sh", &script::SHELL[1..], "/".as_ref());
        let mut insurance = Self(Shell::open(&shell)?);
        let undo: Vec<_> = undo.iter().map(|word| script::quote(word)).collect();
        let undo = script::quote(&format!("{} </dev/null >/dev/null", undo.join(" ")));
        insurance
            .0
            .tell(&format!("trap exit PIPE; trap {undo} EXIT"))?;
        let make = script::command(&Invocation::of(make, "/".as_ref()), "this machine")?;
        brief::stdout_of(insurance.0.run(&make, &[], limit)?)?;
        Ok(insurance)
    }
}

impl Drop for Insurance {
    fn drop(&mut self) {
        // A shell that is gone has nothing to call off.
        self.0.tell("trap - EXIT").ok();
    }
}
