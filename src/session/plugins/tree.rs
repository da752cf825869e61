//! A plugin's files: fetched, copied and fingerprinted, with nothing in them run.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::time::Duration;

use sha2::{Digest, Sha256};
use tempfile::TempDir;

use crate::config::plugins::Installation;
use crate::runner::{self, Invocation};
use crate::store;

const MOST_FILES: usize = 20_000;
const MOST_BYTES: u64 = 200 * 1024 * 1024;
const GIT_PATIENCE: Duration = Duration::from_mins(5);

/// A directory of the user's, or a checkout that goes when this does.
pub(super) struct Source {
    pub dir: PathBuf,
    _checkout: Option<TempDir>,
}

pub(super) fn is_url(source: &str) -> bool {
    source.contains("://") || source.starts_with("git@")
}

impl Source {
    pub fn fetch(source: &str, reference: Option<&str>) -> Result<Self, String> {
        if !is_url(source) && reference.is_none() {
            return Ok(Self {
                dir: source.into(),
                _checkout: None,
            });
        }
        let authority = source
            .strip_prefix("http")
            .and_then(|rest| rest.split('/').nth(2));
        if authority.is_some_and(|authority| authority.contains('@')) {
            return Err("the URL holds a login, which would be recorded. Let git's credential helper give it".to_owned());
        }
        let checkout = tempfile::tempdir().map_err(|error| error.to_string())?;
        let dir = checkout
            .path()
            .canonicalize()
            .map_err(|error| error.to_string())?;
        git(&dir, &["init", "-q"])?;
        git(
            &dir,
            &[
                "fetch",
                "-q",
                "--depth=1",
                "--",
                source,
                reference.unwrap_or("HEAD"),
            ],
        )?;
        git(&dir, &["checkout", "-q", "--detach", "FETCH_HEAD"])?;
        Ok(Self {
            dir,
            _checkout: Some(checkout),
        })
    }
}

/// Notes where the files in `dir` stand in their repository, if they are in one.
pub(super) fn note_origin(dir: &Path, it: &mut Installation) {
    let ask = |args: &[&str]| git(dir, args).ok().filter(|answer| !answer.is_empty());
    it.commit = ask(&["rev-parse", "--verify", "HEAD"]);
    it.is_dirty = ask(&["status", "--porcelain", "--", "."]).is_some();
    it.branch = ask(&["branch", "--show-current"]);
    it.remote = ask(&["remote", "get-url", "origin"]).map(|url| without_login(&url));
}

fn without_login(url: &str) -> String {
    match (url.split_once("://"), url.rsplit_once('@')) {
        (Some((scheme, _)), Some((_, rest))) => format!("{scheme}://{rest}"),
        _ => url.to_owned(),
    }
}

fn git(dir: &Path, args: &[&str]) -> Result<String, String> {
    let guards = [
        "-c",
        "core.hooksPath=/dev/null",
        "-c",
        "core.fsmonitor=false",
        "-c",
        "protocol.ext.allow=never",
    ];
    let mut invocation = Invocation::new("git", &[&guards, args].concat(), dir);
    let env = [("GIT_TERMINAL_PROMPT", "0"), ("GIT_OPTIONAL_LOCKS", "0")];
    invocation
        .env
        .extend(env.map(|(name, value)| (name.to_owned(), value.to_owned())));
    let output = runner::run(&invocation, b"", GIT_PATIENCE)
        .map_err(|error| format!("cannot run git: {error}"))?;
    match output.status.success() {
        true => Ok(String::from_utf8_lossy(&output.stdout).trim().to_owned()),
        false => Err(format!(
            "`git {}` failed: {}",
            args[0],
            String::from_utf8_lossy(&output.stderr).trim()
        )),
    }
}

/// Its files and links, relative and in a fixed order, with their size in all.
fn list(dir: &Path) -> Result<(Vec<PathBuf>, u64), String> {
    let walk = ignore::WalkBuilder::new(dir)
        .standard_filters(false)
        .filter_entry(|entry| entry.file_name() != ".git" && entry.file_name() != "__pycache__")
        .sort_by_file_name(Ord::cmp)
        .build();
    let (mut files, mut bytes) = (Vec::new(), 0);
    for entry in walk {
        let entry = entry.map_err(|error| error.to_string())?;
        let metadata = entry.metadata().map_err(|error| error.to_string())?;
        if metadata.is_file() || metadata.is_symlink() {
            files.extend(entry.path().strip_prefix(dir).map(Path::to_owned));
            bytes += metadata.len();
        }
        if files.len() > MOST_FILES || bytes > MOST_BYTES {
            return Err("it has over 20,000 files or 200 MiB".to_owned());
        }
    }
    Ok((files, bytes))
}

pub(super) fn copy(from: &Path, to: &Path) -> Result<(), String> {
    for file in list(from)?.0 {
        let (original, copy) = (from.join(&file), to.join(&file));
        copy.parent()
            .map(store::create_dir)
            .transpose()
            .map_err(|error| error.to_string())?;
        let copied = match fs::read_link(&original) {
            Ok(target) => symlink(target, copy),
            Err(_) => fs::copy(original, copy).map(drop),
        };
        copied.map_err(|error| format!("cannot copy {}: {error}", file.display()))?;
    }
    Ok(())
}

/// Its digest and size. A link that does not lead to something inside it is refused.
pub(super) fn measure(dir: &Path) -> Result<(String, u64), String> {
    let root = dir
        .canonicalize()
        .map_err(|error| format!("{}: {error}", dir.display()))?;
    let (files, bytes) = list(&root)?;
    let mut hash = Sha256::new();
    for file in files {
        let path = root.join(&file);
        let unreadable = |error| format!("cannot read {}: {error}", file.display());
        let (kind, content) = match fs::read_link(&path) {
            Ok(target)
                if path
                    .canonicalize()
                    .is_ok_and(|real| real.starts_with(&root)) =>
            {
                (2, target.into_os_string().into_encoded_bytes())
            }
            Ok(_) => return Err(format!("its link {} leaves its directory", file.display())),
            Err(_) => {
                let is_program =
                    path.metadata().map_err(unreadable)?.permissions().mode() & 0o100 != 0;
                (u8::from(is_program), fs::read(&path).map_err(unreadable)?)
            }
        };
        hash.update(
            [
                &Sha256::digest(file.as_os_str().as_encoded_bytes())[..],
                &[kind],
                &Sha256::digest(content),
            ]
            .concat(),
        );
    }
    Ok((crate::model::text::hex(&hash.finalize()), bytes))
}
