//! Owner-only files, and errors that name them.

use std::fs::{DirBuilder, File, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use crate::model::{Refusal, RefusalCode};

#[derive(Debug, thiserror::Error)]
#[error("{}: {cause}", path.display())]
pub struct StoreError {
    path: PathBuf,
    cause: String,
}

pub(super) type Result<T> = std::result::Result<T, StoreError>;

impl From<StoreError> for Refusal {
    fn from(error: StoreError) -> Self {
        RefusalCode::Storage.because(error.to_string())
    }
}

pub(super) trait At<T> {
    /// Names the file that the error is about.
    fn at(self, path: &Path) -> Result<T>;
}

impl<T, E: ToString> At<T> for std::result::Result<T, E> {
    fn at(self, path: &Path) -> Result<T> {
        self.map_err(|cause| StoreError {
            path: path.to_owned(),
            cause: cause.to_string(),
        })
    }
}

pub(super) fn if_present<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    use io::ErrorKind::{NotADirectory, NotFound};
    match result {
        Err(error) if matches!(error.kind(), NotFound | NotADirectory) => Ok(None),
        other => other.map(Some),
    }
}

pub fn create_dir(path: &Path) -> Result<()> {
    let mut builder = DirBuilder::new();
    builder.recursive(true).mode(0o700).create(path).at(path)
}

pub(super) fn open_to_append(path: &Path) -> Result<File> {
    let mut options = OpenOptions::new();
    options.read(true).append(true).create(true).mode(0o600);
    options.open(path).at(path)
}

/// A reader, or a crash, sees the old content or the new and never a mix.
pub fn replace(path: &Path, content: &[u8]) -> Result<()> {
    let attempt = || {
        let mut file = NamedTempFile::new_in(path.parent().unwrap_or(path))?;
        file.write_all(content)?;
        file.as_file().sync_data()?;
        file.persist(path)?;
        io::Result::Ok(())
    };
    attempt().at(path)
}

/// Saves `content` under a new name in `dir`.
pub(super) fn save_anew(dir: &Path, extension: &str, content: &[u8]) -> Result<PathBuf> {
    create_dir(dir)?;
    let path = dir.join(format!(
        "{:.8}.{extension}",
        uuid::Uuid::new_v4().to_string()
    ));
    replace(&path, content).map(|()| path)
}
