use std::fs::{File, TryLockError};
use std::path::Path;

use super::files::{self, At, Result};

/// An exclusive lock on a file. The system frees it the moment its holder dies.
///
/// The file is never removed: a new one of the same name would be a second lock.
#[derive(Debug)]
pub struct Lock(File);

impl Lock {
    /// `None` if someone else holds it.
    pub(super) fn try_take(path: &Path) -> Result<Option<Self>> {
        let file = files::open_to_append(path)?;
        match file.try_lock() {
            Ok(()) => Ok(Some(Self(file))),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error).at(path),
        }
    }

    pub(super) fn wait_for(path: &Path) -> Result<Self> {
        let file = files::open_to_append(path)?;
        file.lock().at(path)?;
        Ok(Self(file))
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        // Closing is not enough: a child between fork and exec shares the descriptor.
        self.0.unlock().ok();
    }
}
