//! `trust.toml`: the code of repositories that the user has agreed to.

use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::files::Result;
use super::{Store, record};

const FILE: &str = "trust.toml";

/// Trust in one file of one project, for as long as its digest stays the same.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TrustedFile {
    pub dir: PathBuf,
    pub path: String,
    pub digest: String,
    pub granted: Timestamp,
}

#[derive(Default, Serialize, Deserialize)]
struct Trust {
    #[serde(default)]
    file: Vec<TrustedFile>,
}

impl Store {
    pub fn trusted_files(&self) -> Result<Vec<TrustedFile>> {
        let trust: Option<Trust> = record::read(&self.root.join(FILE))?;
        Ok(trust.unwrap_or_default().file)
    }

    /// Under a lock, so that of two changes at once neither is lost.
    pub fn change_trusted_files<T>(
        &self,
        change: impl FnOnce(&mut Vec<TrustedFile>) -> T,
    ) -> Result<T> {
        let _registry = self.lock_registry()?;
        let mut file = self.trusted_files()?;
        let result = change(&mut file);
        record::write(&self.root.join(FILE), &Trust { file })?;
        Ok(result)
    }
}
