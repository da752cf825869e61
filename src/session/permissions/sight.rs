//! Looks at the files as the agent sees them, which may be on another machine or in a container.
//!
//! `None` means that we cannot tell.

use std::cell::RefCell;
use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use ignore::WalkBuilder;

use crate::runner::Place;

/// For each path: a letter for what it leads to, and its target if it is a link.
const LOOK: &str = r#"for path; do
  if [ -d "$path" ]; then printf d; elif [ -e "$path" ]; then printf f; else printf %s -; fi
  if [ -L "$path" ]; then readlink -n -- "$path" || exit; fi
  printf '\0'
done"#;
/// More than any judgement may look at.
const LISTING_BYTES: usize = 8 * 1024 * 1024;

pub(super) struct Sight<'a> {
    place: &'a Place,
    /// Of a place where each look is a round trip.
    seen: RefCell<HashMap<PathBuf, Entry>>,
}

#[derive(Clone)]
pub(super) struct Entry {
    /// These two follow links.
    pub exists: bool,
    pub is_dir: bool,
    link: Option<PathBuf>,
}

impl<'a> Sight<'a> {
    pub fn new(place: &'a Place) -> Self {
        Self {
            place,
            seen: RefCell::default(),
        }
    }

    /// `rest` is what the caller will go on to ask about if this is no link.
    pub fn link<'p>(
        &self,
        path: &Path,
        rest: impl Iterator<Item = &'p OsString>,
    ) -> Option<Option<PathBuf>> {
        match self.place.destination() {
            None => Some(path.read_link().ok()),
            Some(_) => Some(self.look(path, rest)?.link),
        }
    }

    pub fn entry(&self, path: &Path) -> Option<Entry> {
        match self.place.destination() {
            None => Some(Entry {
                exists: path.exists(),
                is_dir: path.is_dir(),
                link: None,
            }),
            Some(_) => self.look(path, std::iter::empty()),
        }
    }

    pub fn names_in(&self, dir: &Path) -> Option<Box<dyn Iterator<Item = OsString>>> {
        if self.place.destination().is_none() {
            let entries = dir.read_dir().into_iter().flatten().flatten();
            return Some(Box::new(entries.map(|entry| entry.file_name())));
        }
        let paths = self.find(&dir.join(""), "-mindepth 1 -maxdepth 1")?;
        Some(Box::new(
            paths.filter_map(|path| Some(path.file_name()?.to_owned())),
        ))
    }

    /// At least what `walk` would come upon. It starts from `top`.
    pub fn under(
        &self,
        top: &Path,
        walk: &WalkBuilder,
    ) -> Option<Box<dyn Iterator<Item = PathBuf>>> {
        Some(match self.place.destination() {
            None => Box::new(walk.build().flatten().map(ignore::DirEntry::into_path)),
            Some(_) => Box::new(self.find(top, "")?),
        })
    }

    fn look<'p>(&self, path: &Path, rest: impl Iterator<Item = &'p OsString>) -> Option<Entry> {
        let mut seen = self.seen.borrow_mut();
        if !seen.contains_key(path) {
            let mut paths = vec![path.to_owned()];
            rest.for_each(|part| paths.push(paths[paths.len() - 1].join(part)));
            let args = paths.iter().map(|path| path.to_str().map(Path::new));
            let printed = self
                .place
                .script(LOOK, &args.collect::<Option<Vec<_>>>()?, &[])
                .ok()?;
            for (path, field) in paths.into_iter().zip(printed.split(|&byte| byte == 0)) {
                let (kind, link) = field.split_first()?;
                let entry = Entry {
                    exists: *kind != b'-',
                    is_dir: *kind == b'd',
                    link: (!link.is_empty()).then(|| OsStr::from_bytes(link).into()),
                };
                seen.insert(path, entry);
            }
        }
        seen.get(path).cloned()
    }

    fn find(&self, top: &Path, options: &str) -> Option<impl Iterator<Item = PathBuf> + use<>> {
        let find = format!(
            r#"command -v find >/dev/null && find "$1" {options} -print0 2>/dev/null | head -c {LISTING_BYTES}"#
        );
        let found = self
            .place
            .script(&find, &[top.to_str()?.as_ref()], &[])
            .ok()?;
        let paths = found
            .split(|&byte| byte == 0)
            .filter(|path| !path.is_empty());
        let paths: Vec<PathBuf> = paths.map(|path| OsStr::from_bytes(path).into()).collect();
        (found.len() < LISTING_BYTES).then(|| paths.into_iter())
    }
}
