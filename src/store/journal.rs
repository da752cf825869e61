//! A JSONL file of any one type, for an agent that has nowhere else to keep its memory.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::files::{At, Result, create_dir, open_to_append};

pub struct Journal {
    path: PathBuf,
    /// Opened by the first entry, and again after a failed one.
    file: Option<File>,
}

impl Journal {
    pub fn at(path: PathBuf) -> Self {
        Self { path, file: None }
    }

    /// A last line that a crash cut short is left out.
    pub fn read<T: DeserializeOwned>(path: &Path) -> Result<Vec<T>> {
        let bytes = fs::read(path).at(path)?;
        let entries = serde_json::Deserializer::from_slice(&bytes[..whole_lines(&bytes)]);
        entries.into_iter().map(|entry| entry.at(path)).collect()
    }

    pub fn append(&mut self, entry: &impl Serialize) -> Result<()> {
        let mut line = serde_json::to_vec(entry).at(&self.path)?;
        line.push(b'\n');
        let mut file = self.file.take().map_or_else(|| self.open(), Ok)?;
        file.write_all(&line).at(&self.path)?;
        self.file = Some(file);
        Ok(())
    }

    fn open(&self) -> Result<File> {
        let path = &self.path;
        path.parent().map(create_dir).transpose()?;
        let file = open_to_append(path)?;
        let whole = whole_lines(&fs::read(path).at(path)?);
        file.set_len(whole as u64).at(path).map(|()| file)
    }
}

fn whole_lines(bytes: &[u8]) -> usize {
    memchr::memrchr(b'\n', bytes).map_or(0, |last| last + 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_torn_line_is_neither_read_nor_built_on() {
        let dir = tempfile::tempdir().unwrap();
        let path = dir.path().join("journal.jsonl");
        fs::write(&path, "\"one\"\n\"tw").unwrap();
        assert_eq!(Journal::read::<String>(&path).unwrap(), ["one"]);
        Journal::at(path.clone()).append(&"three").unwrap();
        assert_eq!(Journal::read::<String>(&path).unwrap(), ["one", "three"]);
    }
}
