use std::fs::{File, TryLockError};
use std::io::{self, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::files::{self, At, Result};

/// An exclusive lock on a file. The system frees it the moment its holder dies.
///
/// The file is never removed: a new one of the same name would be a second lock.
#[derive(Debug)]
pub struct Lock {
    file: File,
    path: PathBuf,
}

/// What the file says of its latest holder, which counts only while it is locked.
#[derive(Serialize, Deserialize)]
struct Holder {
    pid: u32,
    version: String,
}

impl Lock {
    /// `None` if someone else holds it.
    pub(super) fn try_take(path: &Path) -> Result<Option<Self>> {
        let file = files::open_to_append(path)?;
        match file.try_lock() {
            Ok(()) => Ok(Some(Self {
                file,
                path: path.to_owned(),
            })),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error).at(path),
        }
    }

    pub(super) fn wait_for(path: &Path) -> Result<Self> {
        let file = files::open_to_append(path)?;
        file.lock().at(path)?;
        Ok(Self {
            file,
            path: path.to_owned(),
        })
    }

    /// False once its file has been removed or replaced, so that others can take a new one.
    pub fn is_intact(&self) -> bool {
        let identity = |metadata: std::fs::Metadata| (metadata.dev(), metadata.ino());
        self.file.metadata().map(identity).ok() == self.path.metadata().map(identity).ok()
    }

    pub(super) fn sign(&mut self) -> io::Result<()> {
        let holder = Holder {
            pid: std::process::id(),
            version: env!("CARGO_PKG_VERSION").to_owned(),
        };
        self.file.set_len(0)?;
        self.file.write_all(&serde_json::to_vec(&holder)?)
    }

    pub(super) fn signatory(path: &Path) -> Option<u32> {
        let holder: Holder = serde_json::from_slice(&std::fs::read(path).ok()?).ok()?;
        Some(holder.pid)
    }

    /// This and [`Self::wait_until_free`] need no right to write.
    pub(super) fn is_held(path: &Path) -> bool {
        File::open(path).is_ok_and(|file| file.try_lock_shared().is_err() || file.unlock().is_err())
    }

    pub(super) fn wait_until_free(path: &Path) -> Result<()> {
        let file = File::open(path).at(path)?;
        file.lock_shared().and_then(|()| file.unlock()).at(path)
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        // Closing is not enough: a child between fork and exec shares the descriptor.
        self.file.unlock().ok();
    }
}
