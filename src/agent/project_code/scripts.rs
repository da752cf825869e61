//! Finds the repository's scripts that a command names, so that editing one asks again.
//!
//! This is a guess from the words alone. It leaves out other files, or a hook that keeps a log in
//! the repository would ask again after every run.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::Read;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use super::files;
use super::mirror::{Depth, Mirror};

const WORDS: usize = 20_000;
const EXTENSIONS: &[&str] = &[
    "bash", "cjs", "cts", "fish", "jar", "js", "lua", "mjs", "mts", "php", "pl", "ps1", "py", "rb",
    "sh", "ts", "zsh",
];

/// Looks up a bounded number of words over its life.
pub(super) struct Finder<'a> {
    mirror: &'a Mirror<'a>,
    words_left: usize,
}

impl<'a> Finder<'a> {
    pub fn new(mirror: &'a Mirror) -> Self {
        Self {
            mirror,
            words_left: WORDS,
        }
    }

    /// `origin` is the file that holds the commands.
    pub fn named_in<'c>(
        &mut self,
        commands: impl Iterator<Item = &'c str>,
        origin: &Path,
    ) -> BTreeSet<PathBuf> {
        let mut seen = BTreeSet::new();
        let words = commands.flat_map(words).filter(|word| seen.insert(*word));
        let words: Vec<_> = words.take(self.words_left).collect();
        self.words_left -= words.len();

        // What comes before the first slash may be a variable that holds the repository's path.
        let tails = words
            .iter()
            .filter_map(|word| Some(word.split_once('/')?.1));
        let dir = self.mirror.dir();
        let bases = [dir, origin.parent().unwrap_or(dir)];
        let places: Vec<_> = tails
            .chain(words.iter().copied())
            .flat_map(|word| bases.map(|base| base.join(word)))
            .collect();
        self.mirror.fetch(places.iter(), Depth::Files);
        places
            .into_iter()
            .filter(|place| place != origin && is_script(place))
            .filter(|script| files::escape(dir, script).is_none())
            .map(|script| script.components().collect())
            .collect()
    }
}

fn words(command: &str) -> impl Iterator<Item = &str> {
    let is_break = |c: char| c.is_whitespace() || "`;|&()<>=,:{}".contains(c);
    // A stretch between quotes may be one path with spaces in it.
    let stretches = command.split(['"', '\'']);
    stretches.flat_map(move |stretch| stretch.split(is_break).chain([stretch]))
}

fn is_script(path: &Path) -> bool {
    let Some(file) = fs::metadata(path).ok().filter(fs::Metadata::is_file) else {
        return false;
    };
    let has_shebang = || {
        let mut start = [0; 2];
        let read = File::open(path).and_then(|mut file| file.read_exact(&mut start));
        read.is_ok() && start == *b"#!"
    };
    let extension = path.extension().unwrap_or_default();
    EXTENSIONS.iter().any(|known| extension == *known)
        || file.permissions().mode() & 0o111 != 0
        || (file.len() > 2 && has_shebang())
}
