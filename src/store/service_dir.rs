//! The files of one service: the lock of whoever runs it, its port, and the end of its output.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use super::files::{self, At};
use super::{Lock, Store, StoreError, TaskDir};

/// Of its output, this much is always kept, and at most twice as much.
const KEPT_BYTES: usize = 128 * 1024;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ServiceDir(PathBuf);

pub struct ServiceLog {
    file: File,
    path: PathBuf,
}

impl TaskDir {
    pub fn service(&self, name: &str) -> ServiceDir {
        ServiceDir(self.path().join("services").join(name))
    }
}

impl Store {
    pub fn shared_service(&self, key: &str) -> ServiceDir {
        ServiceDir(self.root.join("services").join(key))
    }
}

impl ServiceDir {
    /// Its last one if it runs or `is_free` says so, so that a link goes on working.
    pub fn port<E: From<StoreError>>(
        &self,
        is_free: impl FnOnce(u16) -> bool,
        another: impl FnOnce() -> Result<u16, E>,
    ) -> Result<u16, E> {
        files::create_dir(&self.0)?;
        let _choosing = Lock::wait_for(&self.0.join("port.lock"))?;
        let path = self.0.join("port");
        let last = fs::read_to_string(&path)
            .ok()
            .and_then(|it| it.parse().ok());
        if let Some(last) =
            last.filter(|&last| Lock::is_held(&self.0.join("lock")) || is_free(last))
        {
            return Ok(last);
        }
        let port = another()?;
        files::replace(&path, port.to_string().as_bytes())?;
        Ok(port)
    }

    /// `None` while it is run by someone else.
    pub fn try_lock(&self) -> Result<Option<Lock>, StoreError> {
        Lock::try_take(&self.0.join("lock"))
    }

    pub fn output_path(&self) -> PathBuf {
        self.0.join("output")
    }

    pub fn open_log(&self) -> Result<ServiceLog, StoreError> {
        files::create_dir(&self.0)?;
        let path = self.output_path();
        let file = files::open_to_append(&path)?;
        Ok(ServiceLog { file, path })
    }
}

impl ServiceLog {
    pub fn clear(&mut self) -> Result<(), StoreError> {
        self.file.set_len(0).at(&self.path)
    }

    /// The file is cut in place, as readers watch it.
    pub fn append(&mut self, text: &str) -> Result<(), StoreError> {
        if self.file.metadata().at(&self.path)?.len() > 2 * KEPT_BYTES as u64 {
            let all = read_output(&self.path);
            let end = &all[all.ceil_char_boundary(all.len().saturating_sub(KEPT_BYTES))..];
            let whole_lines = end.split_once('\n').map_or(end, |(_, rest)| rest);
            self.clear()?;
            self.file.write_all(whole_lines.as_bytes()).at(&self.path)?;
        }
        self.file.write_all(text.as_bytes()).at(&self.path)
    }
}

/// Empty for a service that has never run.
pub fn read_output(path: &Path) -> String {
    String::from_utf8_lossy(&fs::read(path).unwrap_or_default()).into_owned()
}
