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

const WORDS: usize = 2000;
const EXTENSIONS: &[&str] = &[
    "bash", "cjs", "cts", "fish", "jar", "js", "lua", "mjs", "mts", "php", "pl", "ps1", "py", "rb",
    "sh", "ts", "zsh",
];

/// `origin` is the file that holds the commands.
pub(super) fn named_in<'a>(
    commands: impl Iterator<Item = &'a str>,
    dir: &Path,
    origin: &Path,
) -> BTreeSet<PathBuf> {
    let words: BTreeSet<_> = commands.flat_map(words).collect();
    let bases = [dir, origin.parent().unwrap_or(dir)];
    let places = |word: &String| {
        // What comes before the first slash may be a variable that holds the repository's path.
        let tail = word.split_once('/').map(|(_, tail)| tail);
        let readings = tail.into_iter().chain([word.as_str()]);
        let places = readings.flat_map(|reading| bases.map(|base| base.join(reading)));
        places.collect::<Vec<_>>()
    };
    let places = words.iter().take(WORDS).flat_map(places);
    places
        .filter(|place| place != origin && is_script(place) && files::escape(dir, place).is_none())
        .map(|script| script.components().collect())
        .collect()
}

fn words(command: &str) -> Vec<String> {
    let is_break = |c: char| c.is_whitespace() || "\"'`;|&()<>=,:{}".contains(c);
    let bare = command.split(is_break).chain([command]).map(str::to_owned);
    let quoted = shlex::split(command).unwrap_or_default();
    bare.chain(quoted).collect()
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
