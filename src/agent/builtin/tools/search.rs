//! Finding files by name and by content, as ripgrep does.

use std::path::{Path, PathBuf};

use globset::{GlobBuilder, GlobMatcher};
use grep_regex::RegexMatcherBuilder;
use grep_searcher::sinks::Lossy;
use grep_searcher::{BinaryDetection, SearcherBuilder};
use ignore::WalkBuilder;
use schemars::JsonSchema;
use serde::Deserialize;
use tokio_util::sync::CancellationToken;

use super::{Action, Call, Mishap, Output};
use crate::model::{Tool, ToolKind};

const MOST_RESULTS: usize = 200;
const LINE_BYTES: usize = 300;
/// A file with a line longer than this is passed over.
const SEARCH_BYTES: usize = 16 * 1024 * 1024;

/// List the files that match a glob, such as `src/**/*.rs`. Ignored files are left out.
#[derive(Deserialize, JsonSchema)]
pub(super) struct Glob {
    pattern: String,
    /// Directory to look in
    path: Option<String>,
}

/// Find lines by regex. Ignored and hidden files are searched only if `path` names them.
#[derive(Deserialize, JsonSchema)]
pub(super) struct Grep {
    /// Start with (?i) to ignore case
    pattern: String,
    /// File or directory to search
    path: Option<String>,
    /// Only files that match, such as `*.rs`
    glob: Option<String>,
}

impl Action for Glob {
    const NAME: &str = "glob";
    const IS_PARALLEL: bool = true;

    fn describe(&self, call: &Call) -> Result<Tool, String> {
        Ok(describe(
            Self::NAME,
            &self.pattern,
            self.path.as_deref(),
            call,
        ))
    }

    async fn run(self, call: &Call<'_>) -> Result<Output, Mishap> {
        let search = Search::new(call, self.path.as_deref(), Some(&self.pattern))?;
        let list = move || {
            let files = search.files(true).map(|file| search.name(&file));
            Ok(listing(files.take(MOST_RESULTS + 1).collect()))
        };
        call.aside(list).await
    }
}

impl Action for Grep {
    const NAME: &str = "grep";
    const IS_PARALLEL: bool = true;

    fn describe(&self, call: &Call) -> Result<Tool, String> {
        Ok(describe(
            Self::NAME,
            &self.pattern,
            self.path.as_deref(),
            call,
        ))
    }

    async fn run(self, call: &Call<'_>) -> Result<Output, Mishap> {
        let search = Search::new(call, self.path.as_deref(), self.glob.as_deref())?;
        call.aside(move || self.find(&search)).await
    }
}

impl Grep {
    fn find(&self, search: &Search) -> Result<Output, String> {
        let matcher = RegexMatcherBuilder::new()
            .multi_line(true)
            .crlf(true)
            .line_terminator(Some(b'\n'))
            .build(&self.pattern);
        let matcher = matcher.map_err(|error| error.to_string())?;
        let mut searcher = SearcherBuilder::new()
            .binary_detection(BinaryDetection::quit(0))
            .heap_limit(Some(SEARCH_BYTES))
            .build();
        let mut found = Vec::new();
        for file in search.files(false) {
            let note = Lossy(|number, line: &str| {
                let line = crate::agent::masking::mask(line);
                let line = &line[..line.floor_char_boundary(LINE_BYTES)];
                found.push(format!(
                    "{}:{number}:{}",
                    search.name(&file),
                    line.trim_end()
                ));
                Ok(found.len() <= MOST_RESULTS)
            });
            // One unreadable file should not cost the rest.
            searcher.search_path(&matcher, &file, note).ok();
            if found.len() > MOST_RESULTS {
                break;
            }
        }
        Ok(listing(found))
    }
}

struct Search {
    workspace: PathBuf,
    root: PathBuf,
    glob: Option<GlobMatcher>,
    cancel: CancellationToken,
}

impl Search {
    fn new(call: &Call, path: Option<&str>, glob: Option<&str>) -> Result<Self, String> {
        let root = call.path(path.unwrap_or_default());
        if !root.exists() {
            return Err(format!("There is no {}.", root.display()));
        }
        let compile = |glob: &str| {
            let inside = Path::new(glob)
                .strip_prefix(&root)
                .ok()
                .and_then(Path::to_str);
            // As in .gitignore, a bare name is found at any depth.
            let depth = if glob.contains('/') { "" } else { "**/" };
            let glob = format!("{depth}{}", inside.unwrap_or(glob).trim_start_matches("./"));
            let glob = GlobBuilder::new(&glob).literal_separator(true).build();
            glob.map(|glob| glob.compile_matcher())
                .map_err(|error| error.to_string())
        };
        Ok(Self {
            workspace: call.bench.team.launch.dir.clone(),
            glob: glob
                .filter(|glob| !glob.is_empty())
                .map(compile)
                .transpose()?,
            root,
            cancel: call.cancel.clone(),
        })
    }

    /// A glob only narrows the walk, and links are not followed, so the rules have judged all of it.
    fn files(&self, with_hidden: bool) -> impl Iterator<Item = PathBuf> {
        let walk = WalkBuilder::new(&self.root)
            .hidden(!with_hidden)
            .require_git(false)
            .filter_entry(|entry| entry.file_name() != ".git")
            .sort_by_file_name(Ord::cmp)
            .build();
        let fits = |file: &PathBuf| match (&self.glob, file.strip_prefix(&self.root)) {
            (Some(glob), Ok(inside)) => glob.is_match(inside) || *file == self.root,
            _ => true,
        };
        (walk.flatten().take_while(|_| !self.cancel.is_cancelled()))
            .filter(|entry| entry.file_type().is_some_and(|kind| kind.is_file()))
            .map(ignore::DirEntry::into_path)
            .filter(fits)
    }

    fn name(&self, file: &Path) -> String {
        file.strip_prefix(&self.workspace)
            .unwrap_or(file)
            .display()
            .to_string()
    }
}

fn describe(name: &str, pattern: &str, path: Option<&str>, call: &Call) -> Tool {
    Tool {
        dir: path.map(|path| call.path(path)),
        ..Tool::new(name, ToolKind::Search, pattern)
    }
}

fn listing(mut lines: Vec<String>) -> Output {
    match lines.len() {
        0 => lines.push("Nothing matches.".to_owned()),
        1..=MOST_RESULTS => {}
        _ => lines[MOST_RESULTS] = "[there are more: narrow the search]".to_owned(),
    }
    lines.join("\n").into()
}
