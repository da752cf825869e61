//! The machine that a workspace is on. Every process that this layer starts, and every file that it
//! touches, goes through here.

use std::io;
use std::ops::Deref;
use std::path::Path;
use std::process::Output;
use std::time::Duration;

use super::Outpost;
use super::disk::{Disk, Local, Node};
use crate::runner::{Invocation, Place};

/// Long enough for a user's hooks and for a push.
const TIME_LIMIT: Duration = Duration::from_mins(10);

/// It leads to the [`Disk`] that the files are on.
#[derive(Clone, Debug, Default)]
pub struct Site {
    /// Where the project's own commands run.
    pub place: Place,
    /// A container's files are on this machine, and git then runs here too.
    pub is_remote: bool,
    /// `None` if the workspace belongs to the user's own repository.
    pub outpost: Option<Outpost>,
}

pub(super) static HERE: Site = Site {
    place: Place::HOST,
    is_remote: false,
    outpost: None,
};

impl Site {
    /// Where the files are.
    pub fn machine(&self) -> &Place {
        match self.is_remote {
            true => &self.place,
            false => &HERE.place,
        }
    }

    /// Whether what writes the files is kept from the machine that they are on. Nothing among
    /// them may then be run there.
    pub(super) fn is_confined(&self) -> bool {
        *self.machine() != self.place
    }

    /// `None` unless the path leads to a regular file: a pipe would never end.
    pub fn read_regular(&self, path: &Path, limit: u64) -> io::Result<Option<Vec<u8>>> {
        let file = match self.resolve(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            file => file?,
        };
        let is_regular = matches!(self.node(&file), Some(Node::File { .. } | Node::Unreadable));
        is_regular.then(|| self.read(&file, limit)).transpose()
    }

    pub(super) fn run(&self, invocation: &Invocation, input: &[u8]) -> io::Result<Output> {
        self.machine().run(invocation, input, TIME_LIMIT)
    }
}

impl Deref for Site {
    type Target = dyn Disk;

    fn deref(&self) -> &Self::Target {
        match self.is_remote {
            true => &self.place,
            false => &Local,
        }
    }
}
