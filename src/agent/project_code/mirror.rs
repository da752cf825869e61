//! Lets the scan read a repository that is on another machine, by copying here what it is about to read.

use std::cell::RefCell;
use std::collections::HashSet;
use std::ffi::OsStr;
use std::fs::{self, Permissions};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Component, Path, PathBuf};

use tempfile::TempDir;

use super::files::{FILE_BYTES, GENERATED, TOTAL_BYTES};
use crate::runner::Place;

/// For each file: its path, where it really is, whether it can be run, its size and its checksum,
/// and then no more of it than the scan would read.
const SEND: &str = r#"for file; do
  [ -f "$file" ] && [ -r "$file" ] || continue
  size=$(($(wc -c <"$file"))) sum=
  [ $size -le $LIMIT ] || { size=0; sum=$(cksum <"$file"); }
  [ -x "$file" ] && mode=700 || mode=600
  printf '%s\0' "$file" "$(readlink -f -- "$file")" $mode "$sum" $size
  [ $size = 0 ] || { cat -- "$file"; cat /dev/zero; } | head -c $size
done"#;

pub(super) struct Mirror<'a> {
    place: &'a Place,
    original: &'a Path,
    copy: PathBuf,
    /// `None` if the files are on this machine, and are read where they are.
    scratch: Option<TempDir>,
    asked: RefCell<HashSet<PathBuf>>,
    fault: RefCell<Option<io::Error>>,
}

/// Whether a directory brings the files under it.
#[derive(Clone, Copy)]
pub(super) enum Depth {
    Files,
    Trees,
}

impl<'a> Mirror<'a> {
    pub fn of(place: &'a Place, dir: &'a Path) -> io::Result<Self> {
        if place.shares_workspace() {
            return Ok(Self::local(dir));
        }
        let scratch = tempfile::tempdir()?;
        let copy = scratch.path().join("inside");
        fs::create_dir(&copy)?;
        Ok(Self {
            place,
            copy,
            scratch: Some(scratch),
            ..Self::local(dir)
        })
    }

    pub fn local(dir: &'a Path) -> Self {
        static HOST: Place = Place::HOST;
        Self {
            place: &HOST,
            original: dir,
            copy: dir.to_owned(),
            scratch: None,
            asked: RefCell::default(),
            fault: RefCell::default(),
        }
    }

    /// On this machine.
    pub fn dir(&self) -> &Path {
        &self.copy
    }

    /// Brings these paths under [`Self::dir`] up to date, in one round trip.
    pub fn fetch<'p>(&self, paths: impl Iterator<Item = &'p PathBuf>, depth: Depth) {
        if let Some(scratch) = &self.scratch
            && let Err(error) = self.try_fetch(paths, depth, &scratch.path().join("outside"))
        {
            self.fault.replace(Some(error));
        }
    }

    /// What was found is of no worth unless all that was asked for has come.
    pub fn vouch<T>(self, found: T) -> io::Result<T> {
        self.fault.into_inner().map_or(Ok(found), Err)
    }

    fn try_fetch<'p>(
        &self,
        paths: impl Iterator<Item = &'p PathBuf>,
        depth: Depth,
        outside: &Path,
    ) -> io::Result<()> {
        let mut names = Vec::new();
        for path in paths.filter_map(|path| path.strip_prefix(&self.copy).ok()) {
            let path = without_detours(path).filter(|it| !it.as_os_str().as_bytes().contains(&0));
            if let Some(path) = path.filter(|it| self.asked.borrow_mut().insert(it.clone())) {
                names.extend([b"./", path.as_os_str().as_bytes(), b"\0"].concat());
            }
        }
        if names.is_empty() {
            return Ok(());
        }
        let skipped: Vec<_> = GENERATED.iter().map(|it| format!("-name {it}")).collect();
        let each = match depth {
            Depth::Files => r#"sh -c "$SEND" sh"#.to_owned(),
            Depth::Trees => format!(
                r#"sh -c 'find -L "$@" \( {} \) -prune -o -type f -exec sh -c "$SEND" sh {{}} + 2>/dev/null; :' sh"#,
                skipped.join(" -o ")
            ),
        };
        let script = format!(
            r#"for program in xargs find wc; do command -v $program >/dev/null || {{ echo "it has no $program" >&2; exit 1; }}; done
            export SEND="$2" LIMIT={FILE_BYTES}; cd -- "$1" && xargs -0 {each} | head -c {}"#,
            2 * TOTAL_BYTES
        );
        let sent = self
            .place
            .script(&script, &[self.original, SEND.as_ref()], &names)?;
        let mut rest = &sent[..];
        while !rest.is_empty() {
            let cut =
                || io::Error::other("its files for agents are too large to be read from here");
            rest = self.receive(rest, outside).ok_or_else(cut)??;
        }
        Ok(())
    }

    /// Writes the first file, and returns what follows it. A link out of the repository stays one.
    fn receive<'s>(&self, sent: &'s [u8], outside: &Path) -> Option<io::Result<&'s [u8]>> {
        let fields: Vec<_> = sent.splitn(6, |&byte| byte == 0).collect();
        let [name, real, mode, sum, size, rest] = fields[..] else {
            return None;
        };
        let (content, rest) = rest.split_at_checked(str::from_utf8(size).ok()?.parse().ok()?)?;
        let mode = if mode == b"700" { 0o700 } else { 0o600 };
        let path = self
            .copy
            .join(without_detours(OsStr::from_bytes(name).as_ref())?);
        let real = Path::new(OsStr::from_bytes(real));
        let file = match real.starts_with(self.original) {
            true => path.clone(),
            false => outside.join(without_detours(real.strip_prefix("/").ok()?)?),
        };
        let write = || {
            for dir in [&path, &file].into_iter().filter_map(|it| it.parent()) {
                fs::create_dir_all(dir)?;
            }
            // One that is too large is known by its checksum.
            fs::write(&file, if sum.is_empty() { content } else { sum })?;
            fs::set_permissions(&file, Permissions::from_mode(mode))?;
            if file != path && !path.exists() {
                symlink(&file, &path)?;
            }
            Ok(rest)
        };
        Some(write())
    }
}

/// `None` if it leads out of where it starts.
fn without_detours(path: &Path) -> Option<PathBuf> {
    let mut direct = PathBuf::new();
    for part in path.components() {
        match part {
            Component::Normal(name) => direct.push(name),
            Component::CurDir => {}
            Component::ParentDir if direct.pop() => {}
            _ => return None,
        }
    }
    Some(direct)
}
