//! From a [`Source`] to what the user is shown, and the digest that a grant is tied to.

use std::path::Path;

use sha2::{Digest, Sha256};

use super::files::{self, Content, Reader};
use super::mirror::{Depth, Mirror};
use super::{Holds, Source, prose, scripts, settings};
use crate::model::{ProjectCode, text};

const EXCERPT_CHARS: usize = 4000;
/// Further files of one directory are only named.
const FILES_SHOWN: usize = 20;

pub(super) fn all<'a>(
    sources: impl IntoIterator<Item = &'a Source>,
    mirror: &Mirror,
) -> Vec<ProjectCode> {
    let sources: Vec<_> = sources.into_iter().collect();
    let tops: Vec<_> = sources
        .iter()
        .map(|it| mirror.dir().join(it.path))
        .collect();
    mirror.fetch(tops.iter(), Depth::Trees);
    let scan = |source| Scan::new(source, mirror).everything();
    sources.into_iter().flat_map(scan).collect()
}

pub(super) fn content(
    source: &Source,
    dir: &Path,
    path: &str,
    content: &[u8],
) -> Option<ProjectCode> {
    Scan::new(source, &Mirror::local(dir)).judge(path, content)
}

struct Scan<'a> {
    source: &'a Source,
    dir: &'a Path,
    reader: Reader,
    scripts: scripts::Finder<'a>,
}

impl<'a> Scan<'a> {
    fn new(source: &'a Source, mirror: &'a Mirror) -> Self {
        Self {
            source,
            dir: mirror.dir(),
            reader: Reader::new(),
            scripts: scripts::Finder::new(mirror),
        }
    }

    fn everything(mut self) -> Vec<ProjectCode> {
        let listing = files::list(self.dir.join(self.source.path), self.source.endings);
        let files = listing.files.iter();
        let mut code: Vec<_> = files.filter_map(|file| self.file(file)).collect();
        let rest = code.split_off(code.len().min(FILES_SHOWN));
        let mut remarks = Vec::new();
        if !listing.is_complete {
            remarks.push("Too many files to read. A change to the rest goes unnoticed.".to_owned());
        }
        if !rest.is_empty() {
            remarks.push(format!("Also {}", ProjectCode::paths(&rest)));
        }
        if !remarks.is_empty() {
            let digests = rest.iter().map(|file| file.digest.as_bytes());
            let facts = remarks.iter().map(String::as_bytes).chain(digests);
            code.push(self.found(self.source.path, &remarks.join("\n"), facts));
        }
        code
    }

    fn file(&mut self, file: &Path) -> Option<ProjectCode> {
        let path = self.name(file);
        let mut code = match self.reader.read(file) {
            Content::Read(bytes) => self.judge(&path, &bytes)?,
            Content::Unread { why, stamp } => {
                self.found(&path, &format!("Not read: {why}."), [stamp.as_bytes()])
            }
        };
        // A link must not get one of the user's private files copied into a log.
        if let Some(target) = files::escape(self.dir, file) {
            code.excerpt = format!("A link out of the repository, to {}", target.display());
        }
        Some(code)
    }

    fn judge(&mut self, path: &str, bytes: &[u8]) -> Option<ProjectCode> {
        let text = String::from_utf8_lossy(bytes);
        let text = text.trim_start_matches('\u{feff}').trim();
        if text.is_empty() {
            return None;
        }
        let entries = match self.source.holds {
            Holds::Code => return Some(self.whole(path, text, bytes)),
            Holds::Template => {
                return prose::runs_commands(text).then(|| self.whole(path, text, bytes));
            }
            // With such front matter, the text below it may run commands too.
            Holds::FrontMatter(keys) => {
                let counts = prose::front_matter_may_have(keys, text);
                return counts.then(|| self.whole(path, text, bytes));
            }
            Holds::Variables => {
                let lines = prose::steering_variables(text)?;
                return Some(self.whole(path, &lines, lines.as_bytes()));
            }
            Holds::KeysExcept(harmless) => settings::entries(path, text, |e| !e.is_under(harmless)),
            Holds::OnlyKeys(keys) => settings::entries(path, text, |entry| entry.touches(keys)),
        };
        let Some(entries) = entries else {
            let shown = format!("Not understood, so all of it counts:\n{text}");
            return Some(self.whole(path, &shown, bytes));
        };
        if entries.is_empty() {
            return None;
        }
        let shown: Vec<_> = entries.iter().map(settings::Entry::to_string).collect();
        let exact: String = entries.iter().map(settings::Entry::exact).collect();
        let commands = entries.iter().flat_map(settings::Entry::commands);
        Some(ProjectCode {
            can_be_withheld: !entries.iter().any(|it| it.touches(self.source.unstoppable)),
            ..self.with_scripts(path, &shown.join("\n"), exact.as_bytes(), commands)
        })
    }

    fn whole(&mut self, path: &str, text: &str, bytes: &[u8]) -> ProjectCode {
        self.with_scripts(path, text, bytes, text.lines())
    }

    fn with_scripts<'t>(
        &mut self,
        path: &str,
        shown: &str,
        exact: &[u8],
        commands: impl Iterator<Item = &'t str>,
    ) -> ProjectCode {
        let scripts = self.scripts.named_in(commands, &self.dir.join(path));
        let names: Vec<_> = scripts.iter().map(|script| self.name(script)).collect();
        let contents: Vec<_> = scripts.iter().map(|it| self.reader.read(it)).collect();
        let facts = std::iter::once(exact)
            .chain(names.iter().map(String::as_bytes))
            .chain(contents.iter().map(Content::fingerprint));
        let mut code = self.found(path, shown, facts);
        if !names.is_empty() {
            code.excerpt += &format!("\nWith the scripts {}", names.join(", "));
        }
        code
    }

    fn found<'f>(
        &self,
        path: &str,
        shown: &str,
        facts: impl IntoIterator<Item = &'f [u8]>,
    ) -> ProjectCode {
        let mut hash = Sha256::new_with_prefix(Sha256::digest(path));
        for fact in facts {
            hash.update(Sha256::digest(fact));
        }

        ProjectCode {
            path: path.to_owned(),
            excerpt: shorten(shown),
            digest: text::hex(&hash.finalize()),
            can_be_withheld: self.source.unstoppable.is_empty(),
        }
    }

    fn name(&self, file: &Path) -> String {
        let relative = file.strip_prefix(self.dir).unwrap_or(file);
        relative.to_string_lossy().into_owned()
    }
}

fn shorten(text: &str) -> String {
    match text.char_indices().nth(EXCERPT_CHARS) {
        Some((end, _)) => {
            let (start, rest) = text.split_at(end);
            format!("{start}\n… and {} more bytes: read the file.", rest.len())
        }
        None => text.to_owned(),
    }
}
