//! Changing files. The work is on bytes, so whatever is not replaced stays exactly as it was.

use std::fs;
use std::io::{self, Write as _};
use std::path::Path;

use regex::bytes::Regex;
use schemars::JsonSchema;
use serde::Deserialize;
use tempfile::NamedTempFile;
use tokio::task::block_in_place;

use super::read::{EDITABLE_BYTES, Stamp, regular_size};
use super::{Action, Call, Mishap, Output};
use crate::agent::masking;
use crate::agent::patch::{self, Extent};
use crate::model::{Tool, ToolKind};
use crate::runner::locked;

const BOM: &str = "\u{feff}";

/// Replace exact text in a file that you have read. Leave out the line numbers.
#[derive(Deserialize, JsonSchema)]
pub(super) struct Edit {
    #[serde(alias = "file_path")]
    path: String,
    /// Must occur exactly once, unless `all`
    #[serde(alias = "old_string")]
    old: String,
    #[serde(alias = "new_string")]
    new: String,
    /// Replace every occurrence
    #[serde(alias = "replace_all")]
    all: Option<bool>,
}

/// Create a file, or replace the whole of one that you have read.
#[derive(Deserialize, JsonSchema)]
pub(super) struct Write {
    #[serde(alias = "file_path")]
    path: String,
    content: String,
}

/// Worked out once for the user to approve and again to be made, in case the file changed between.
struct Change {
    before: Option<Vec<u8>>,
    after: Vec<u8>,
}

impl Action for Edit {
    const NAME: &str = "edit";

    fn describe(&self, call: &Call) -> Result<Tool, String> {
        Ok(self
            .change(call)?
            .describe(Self::NAME, &call.path(&self.path)))
    }

    async fn run(self, call: &Call<'_>) -> Result<Output, Mishap> {
        self.change(call)?.make(call, &self.path)
    }
}

impl Action for Write {
    const NAME: &str = "write";

    fn describe(&self, call: &Call) -> Result<Tool, String> {
        Ok(self
            .change(call)?
            .describe(Self::NAME, &call.path(&self.path)))
    }

    async fn run(self, call: &Call<'_>) -> Result<Output, Mishap> {
        self.change(call)?.make(call, &self.path)
    }
}

impl Edit {
    fn change(&self, call: &Call) -> Result<Change, String> {
        let before = as_seen(call, &self.path)?;
        let before =
            before.ok_or_else(|| format!("There is no {}. Create it with write.", self.path))?;
        Ok(Change {
            after: self.apply(&before)?,
            before: Some(before),
        })
    }

    fn apply(&self, content: &[u8]) -> Result<Vec<u8>, String> {
        if self.old.is_empty() || self.old == self.new {
            return Err(
                "`old` must be text that is in the file, and `new` must differ from it.".to_owned(),
            );
        }
        keeps_encoding(content, &self.new)?;
        let pattern = regex::escape(&self.old.replace("\r\n", "\n")).replace('\n', r"\r?\n");
        let pattern =
            Regex::new(&pattern).map_err(|_| "`old` is too long. Replace less at a time.")?;
        let found: Vec<_> = pattern.find_iter(content).collect();
        let first = found.first().ok_or_else(|| self.not_found(content))?;
        if self.all != Some(true)
            && let Some(second) = pattern
                .find_at(content, first.start() + 1)
                .filter(|second| second.end() > first.end())
        {
            let line = |at| memchr::memchr_iter(b'\n', &content[..at]).count() + 1;
            return Err(format!(
                "`old` occurs more than once, first at lines {} and {}. Add neighbouring lines to it, or set `all`.",
                line(first.start()),
                line(second.start()),
            ));
        }
        let (mut edited, mut done) = (Vec::new(), 0);
        for place in found {
            edited.extend(&content[done..place.start()]);
            edited.extend(with_endings_at(&self.new, content, place.start()).bytes());
            done = place.end();
        }
        edited.extend(&content[done..]);
        Ok(edited)
    }

    /// Points at the likeliest place, since the cause is nearly always a space or a stale line.
    fn not_found(&self, content: &[u8]) -> String {
        let content = String::from_utf8_lossy(content);
        let lines: Vec<_> = content.lines().collect();
        let wanted = self
            .old
            .lines()
            .map(str::trim)
            .enumerate()
            .filter(|(_, line)| line.len() > 3);
        let mut places = wanted.take(50).filter_map(|(offset, wanted)| {
            Some(
                lines
                    .iter()
                    .position(|line| line.contains(wanted))?
                    .saturating_sub(offset),
            )
        });
        let Some(start) = places.next() else {
            return "`old` is not in the file. Read it again, and copy the text exactly."
                .to_owned();
        };
        let near = lines[start..].iter().take(self.old.lines().count().min(30));
        let near: Vec<_> = near.copied().collect();
        format!(
            "`old` is not in the file; spaces count. From line {} it has:\n{}",
            start + 1,
            near.join("\n")
        )
    }
}

impl Write {
    fn change(&self, call: &Call) -> Result<Change, String> {
        let before = as_seen(call, &self.path)?;
        let after = match &before {
            Some(before) => {
                keeps_encoding(before, &self.content)?;
                let old = String::from_utf8_lossy(before);
                if self.content.contains(masking::MASK) && masking::mask(&old) != old {
                    return Err("The file holds a secret that you see only masked, and would lose it. Use edit around it.".to_owned());
                }
                let bom = if before.starts_with(BOM.as_bytes()) {
                    BOM
                } else {
                    ""
                };
                bom.to_owned() + &with_endings_at(self.content.trim_start_matches(BOM), before, 0)
            }
            None => self.content.clone(),
        };
        Ok(Change {
            before,
            after: after.into_bytes(),
        })
    }
}

impl Change {
    fn describe(&self, name: &str, path: &Path) -> Tool {
        let (path, after) = (path.to_string_lossy(), String::from_utf8_lossy(&self.after));
        let edit = match &self.before {
            Some(before) => patch::update(
                &path,
                &String::from_utf8_lossy(before),
                &after,
                Extent::WholeFile,
            ),
            None => patch::write(&path, &after),
        };
        Tool {
            edits: vec![edit],
            ..Tool::new(name, ToolKind::Edit, &path)
        }
    }

    fn make(self, call: &Call, given: &str) -> Result<Output, Mishap> {
        let path = call.path(given);
        let save = || {
            match self.before {
                Some(_) => replace(&path.canonicalize()?, &self.after)?,
                None => {
                    path.parent().map(fs::create_dir_all).transpose()?;
                    fs::File::create_new(&path)?.write_all(&self.after)?;
                }
            }
            path.canonicalize()
        };
        let real =
            block_in_place(save).map_err(|error| format!("Cannot write {given}: {error}."))?;
        locked(&call.bench.seen).insert(real, Stamp::of(&self.after));
        call.set(super::Showing::ShowsOwnOutput);
        Ok(format!("Saved {given}.").into())
    }
}

/// The file's content, provided that it is what the model last saw. `None` if there is no file.
fn as_seen(call: &Call, given: &str) -> Result<Option<Vec<u8>>, String> {
    let Ok(real) = call.path(given).canonicalize() else {
        return Ok(None);
    };
    let cannot = |error: io::Error| format!("Cannot change {given}: {error}.");
    if regular_size(&real).map_err(cannot)? > EDITABLE_BYTES {
        return Err(format!(
            "{given} is over 8 MiB. Change it with a shell command."
        ));
    }
    let seen = locked(&call.bench.seen).get(&real).copied();
    let seen = seen.ok_or_else(|| format!("Read {given} before you change it."))?;
    let content = block_in_place(|| fs::read(&real)).map_err(cannot)?;
    match Stamp::of(&content) == seen {
        true => Ok(Some(content)),
        false => Err(format!(
            "{given} has changed since you read it. Read it again, then retry."
        )),
    }
}

/// A full disk or a crash leaves the old content, never half of the new.
fn replace(path: &Path, content: &[u8]) -> io::Result<()> {
    let permissions = fs::metadata(path)?.permissions();
    if permissions.readonly() {
        return Err(io::Error::other("it is read-only"));
    }
    let mut file = NamedTempFile::new_in(path.parent().unwrap_or(path))?;
    file.write_all(content)?;
    file.as_file().set_permissions(permissions)?;
    file.persist(path)?;
    Ok(())
}

fn keeps_encoding(content: &[u8], new: &str) -> Result<(), String> {
    match new.is_ascii() || str::from_utf8(content).is_ok() {
        true => Ok(()),
        false => Err("The file is not UTF-8, so only ASCII can be put in it. Edit around its other characters.".to_owned()),
    }
}

/// With the ending of the line of `content` at `at`, or of the line before if that has none.
fn with_endings_at(text: &str, content: &[u8], at: usize) -> String {
    let next = memchr::memchr(b'\n', &content[at..]).map(|offset| at + offset);
    match next.or_else(|| memchr::memrchr(b'\n', content)) {
        Some(end) if content[..end].ends_with(b"\r") => {
            text.replace("\r\n", "\n").replace('\n', "\r\n")
        }
        _ => text.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn edit(content: &[u8], old: &str, new: &str, all: bool) -> Result<Vec<u8>, String> {
        let (path, old, new, all) = (String::new(), old.to_owned(), new.to_owned(), Some(all));
        Edit {
            path,
            old,
            new,
            all,
        }
        .apply(content)
    }

    #[test]
    fn endings_and_encoding_are_kept() {
        let mixed = "\u{feff}a\r\nb\r\nc\nd".as_bytes();
        assert_eq!(
            edit(mixed, "a\nb", "x\ny\nz", false).unwrap(),
            "\u{feff}x\r\ny\r\nz\r\nc\nd".as_bytes()
        );
        assert_eq!(
            edit(mixed, "c", "1\n2", false).unwrap(),
            "\u{feff}a\r\nb\r\n1\n2\nd".as_bytes()
        );
        assert_eq!(
            edit(mixed, "\nb", "\n$0", false).unwrap(),
            "\u{feff}a\r\n$0\r\nc\nd".as_bytes()
        );
        assert_eq!(
            edit(b"caf\xe9 = 1", "1", "2", false).unwrap(),
            b"caf\xe9 = 2"
        );
        assert!(
            edit(b"caf\xe9 = 1", "1", "é", false)
                .unwrap_err()
                .contains("not UTF-8")
        );
    }

    #[test]
    fn text_that_is_not_there_once_is_refused_with_directions() {
        assert!(
            edit(b"a\nb\na\n", "a", "c", false)
                .unwrap_err()
                .contains("lines 1 and 3")
        );
        assert!(
            edit(b"}\n}\n}\n", "}\n}", "c", false)
                .unwrap_err()
                .contains("lines 1 and 2")
        );
        assert_eq!(edit(b"a\nb\na\n", "a", "c", true).unwrap(), b"c\nb\nc\n");
        let near = edit(b"x\n\tlet a = 1;\n", "    let a = 1;", "", false).unwrap_err();
        assert!(
            near.ends_with("From line 2 it has:\n\tlet a = 1;"),
            "{near}"
        );
    }
}
