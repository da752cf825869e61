//! Edits to `config.toml` that leave the rest of the user's file alone.

use std::fs::{self, DirBuilder, File};
use std::io::{self, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use tempfile::NamedTempFile;
use toml_edit::DocumentMut;

use super::Permissions;
use crate::model::{Refusal, RefusalCode};

const BOM: &str = "\u{feff}";
const MAX_LINKS: usize = 40;

pub(super) fn edit(
    config_file: &Path,
    what: &str,
    change: impl FnOnce(&mut DocumentMut),
) -> Result<(), Refusal> {
    let shown = config_file.display();
    let unsaved = |error: io::Error| {
        RefusalCode::Storage.because(format!("Cannot save {what} to {shown}: {error}."))
    };
    let file = Locked::open(config_file).map_err(unsaved)?;
    let old = file.read().map_err(unsaved)?;
    let new = changed(&old, change).map_err(|fault| {
        let message = format!("Cannot save {what} until {shown} is mended: {fault}");
        RefusalCode::InvalidConfiguration.because(message.trim_end())
    })?;
    new.map_or(Ok(()), |text| file.replace(&text).map_err(unsaved))
}

/// `None` if `change` made no difference.
pub(super) fn changed(
    text: &str,
    change: impl FnOnce(&mut DocumentMut),
) -> anyhow::Result<Option<String>> {
    #[derive(Deserialize)]
    struct Checked {
        #[serde(default, rename = "permissions")]
        _permissions: Permissions,
    }
    toml::from_str::<Checked>(text)?;

    // `toml_edit` keeps neither a BOM nor carriage returns.
    let (bom, body) = text.split_at(if text.starts_with(BOM) { BOM.len() } else { 0 });
    let ending = if body.contains("\r\n") { "\r\n" } else { "\n" };
    let mut document: DocumentMut = body.replace("\r\n", "\n").parse()?;
    let before = document.to_string();
    change(&mut document);
    let after = document.to_string();
    Ok((after != before).then(|| format!("{bom}{}", after.replace('\n', ending))))
}

/// The file behind any symlinks. The lock is on its directory, as the file itself gets replaced.
struct Locked {
    path: PathBuf,
    dir: PathBuf,
    lock: File,
}

impl Locked {
    fn open(path: &Path) -> io::Result<Self> {
        let mut path = std::path::absolute(path)?;
        for _ in 0..MAX_LINKS {
            let Ok(target) = path.read_link() else { break };
            path.pop();
            path.push(target);
        }
        let dir = path.parent().unwrap_or(&path).to_owned();
        DirBuilder::new().recursive(true).mode(0o700).create(&dir)?;
        let lock = File::open(&dir)?;
        lock.lock()?;
        Ok(Self { path, dir, lock })
    }

    fn read(&self) -> io::Result<String> {
        match fs::read_to_string(&self.path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(String::new()),
            other => other,
        }
    }

    fn replace(&self, text: &str) -> io::Result<()> {
        // A temporary file starts out owner-only.
        let mut file = NamedTempFile::new_in(&self.dir)?;
        if let Ok(old) = self.path.metadata() {
            file.as_file().set_permissions(old.permissions())?;
        }
        file.write_all(text.as_bytes())?;
        file.as_file().sync_all()?;
        file.persist(&self.path)?;
        Ok(())
    }
}

impl Drop for Locked {
    fn drop(&mut self) {
        // Closing is not enough: a child between fork and exec shares the descriptor.
        self.lock.unlock().ok();
    }
}
