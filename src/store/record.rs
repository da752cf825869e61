//! TOML records that carry the version of their format.

use std::fs;
use std::path::Path;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::files::{self, At, Result};

const FORMAT: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    format: u32,
    #[serde(flatten)]
    content: T,
}

#[derive(Deserialize)]
struct AnyContent {}

/// `None` if there is no such file. A newer format is read as far as we understand it.
pub(super) fn read<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    Ok(read_versioned(path)?.map(|record| record.content))
}

pub(super) fn write<T: Serialize>(path: &Path, content: &T) -> Result<()> {
    ensure_writable(path)?;
    let format = FORMAT;
    let text = toml::to_string(&Versioned { format, content }).at(path)?;
    files::replace(path, text.as_bytes())
}

/// Refuses a record that is unreadable or newer than we are: writing would lose what it holds.
pub(super) fn ensure_writable(path: &Path) -> Result<()> {
    match read_versioned::<AnyContent>(path)? {
        Some(record) if record.format > FORMAT => {
            Err("a newer agent-tui wrote this, so it is read-only here. Upgrade to change it.")
                .at(path)
        }
        _ => Ok(()),
    }
}

fn read_versioned<T: DeserializeOwned>(path: &Path) -> Result<Option<Versioned<T>>> {
    let text = files::if_present(fs::read_to_string(path)).at(path)?;
    let record = text.map(|text| toml::from_str(&text)).transpose();
    let explain =
        |error: toml::de::Error| format!("{}. Repair the file or move it away.", error.message());
    record.map_err(explain).at(path)
}
