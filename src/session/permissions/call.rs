//! A tool call taken apart into the things that rules can name.

use std::path::{Path, PathBuf};

use super::shell::Script;
use super::terrain::{Target, Terrain};
use super::word::{Form, Word};
use crate::model::{RuleKind, Tool, ToolKind};

const MAX_DIRS: usize = 32;

pub(super) struct Call<'a> {
    pub terrain: Terrain<'a>,
    pub kind: RuleKind,
    pub subject: Subject,
    /// Every directory that a relative path might start from. Empty if we cannot tell.
    dirs: Vec<PathBuf>,
}

pub(super) enum Subject {
    Unknown,
    Script(Script),
    Files(Vec<Access>),
    /// A host, an MCP tool or another tool, for rules of this kind to match.
    Name(RuleKind, String),
}

#[derive(Clone, Debug)]
pub(super) struct Access {
    /// `Read` or `Edit`.
    pub kind: RuleKind,
    pub path: Word,
    pub extent: Extent,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Extent {
    /// Its name and attributes, or those of the files under it.
    Name,
    Content,
    /// Its content, and that of the files under it that git does not ignore.
    Search,
    /// Its content, and that of every file under it.
    Tree,
    /// The same, for files of some types that are not secret.
    TypedTree,
}

impl Access {
    pub fn read(path: Word, extent: Extent) -> Self {
        let kind = RuleKind::Read;
        Self { kind, path, extent }
    }

    pub fn edit(path: Word, extent: Extent) -> Self {
        let kind = RuleKind::Edit;
        Self { kind, path, extent }
    }
}

impl<'a> Call<'a> {
    pub fn new(tool: &Tool, terrain: Terrain<'a>) -> Self {
        let subject = Subject::of(tool, &terrain).unwrap_or(Subject::Unknown);
        let dirs = match &subject {
            Subject::Script(script) => dirs_of(script, tool, &terrain).unwrap_or_default(),
            _ => vec![terrain.workspace.clone()],
        };
        Self {
            terrain,
            kind: tool.kind.into(),
            subject,
            dirs,
        }
    }

    pub fn accesses(&self) -> Vec<&Access> {
        match &self.subject {
            Subject::Script(script) => script.accesses().collect(),
            Subject::Files(accesses) => accesses.iter().collect(),
            Subject::Unknown | Subject::Name(..) => Vec::new(),
        }
    }

    pub fn targets(&self, access: &Access) -> Option<Vec<Target>> {
        self.terrain.targets(&access.path, &self.dirs)
    }
}

impl Subject {
    fn of(tool: &Tool, terrain: &Terrain) -> Option<Self> {
        let subject = Some(tool.subject.as_str()).filter(|text| !text.trim().is_empty());
        let tool_name = || {
            let name = Some(tool.name.clone()).filter(|name| !name.is_empty())?;
            Some(Self::Name(RuleKind::Tool, name))
        };
        let edit = |path: &Path| Some(Access::edit(path_word(path)?, Extent::Content));
        Some(match tool.kind {
            ToolKind::Shell => Self::Script(Script::parse(subject?)),
            ToolKind::Read => {
                Self::Files(vec![Access::read(Word::literal(subject?), Extent::Content)])
            }
            ToolKind::Search if subject.is_none() && tool.dir.is_none() => return None,
            ToolKind::Search => Self::Files(searched(tool, terrain)?),
            ToolKind::Edit if tool.edits.is_empty() => Self::Files(vec![edit(subject?.as_ref())?]),
            ToolKind::Edit => {
                let edits = tool.edits.iter();
                let paths = edits.flat_map(|edit| [Some(&edit.path), edit.moved_to.as_ref()]);
                let accesses = paths.flatten().map(|path| edit(path));
                Self::Files(accesses.collect::<Option<_>>()?)
            }
            ToolKind::Fetch if is_query(subject?) => tool_name()?,
            ToolKind::Fetch => Self::Name(RuleKind::Fetch, host(subject?)?),
            ToolKind::Mcp => Self::Name(RuleKind::Mcp, subject?.to_owned()),
            ToolKind::Subagent | ToolKind::Other => tool_name()?,
        })
    }
}

fn path_word(path: &Path) -> Option<Word> {
    let text = path.to_str().filter(|text| !text.is_empty());
    text.map(Word::literal)
}

fn start_dir(tool: &Tool) -> &Path {
    let dir = tool
        .dir
        .as_deref()
        .filter(|dir| !dir.as_os_str().is_empty());
    dir.unwrap_or(Path::new("."))
}

/// A pattern for file names can lead away from the searched place, as `/etc/*` and `../*` do.
/// One for content, such as `/api/users`, is told from it by naming nothing that exists.
fn searched(tool: &Tool, terrain: &Terrain) -> Option<Vec<Access>> {
    let place = start_dir(tool);
    let mut accesses = vec![Access::read(path_word(place)?, Extent::Search)];
    let fixed = tool.subject.split(['*', '?', '[', '{']).next()?;
    if let Some(slash) = fixed.rfind('/') {
        let is_glob = fixed.len() < tool.subject.len();
        let stem = if is_glob { &fixed[..=slash] } else { fixed };
        let stem = match stem.starts_with("~/") {
            true => Word::literal(stem),
            false => path_word(&place.join(stem))?,
        };
        let targets = terrain.targets(&stem, std::slice::from_ref(&terrain.workspace))?;
        if targets
            .iter()
            .any(|target| terrain.sight.entry(&target.real).is_none_or(|it| it.exists))
        {
            accesses.push(Access::read(stem, Extent::Name));
        }
    }
    Some(accesses)
}

/// Any `cd` may fail or be skipped, so each adds to the possible directories and removes none.
fn dirs_of(script: &Script, tool: &Tool, terrain: &Terrain) -> Option<Vec<PathBuf>> {
    let reached = |word: &Word, dirs: &[PathBuf]| {
        let targets = terrain
            .targets(word, dirs)
            .filter(|_| word.form == Form::Literal)?;
        let dirs = targets.into_iter().flat_map(|to| [to.named, to.real]);
        Some(dirs.collect::<Vec<_>>())
    };
    let start = path_word(start_dir(tool))?;
    let mut dirs = reached(&start, std::slice::from_ref(&terrain.workspace))?;
    dirs.dedup();
    for destination in &script.moves {
        dirs.extend(reached(destination, &dirs)?);
        dirs.sort();
        dirs.dedup();
        if dirs.len() > MAX_DIRS {
            return None;
        }
    }
    Some(dirs)
}

/// Words for a search engine, as opposed to an address with or without its scheme.
fn is_query(subject: &str) -> bool {
    let first = subject.split_whitespace().next().unwrap_or_default();
    let is_address = first.contains("://") || first == subject.trim() && first.contains(['.', ':']);
    !is_address
}

/// `None` for anything that two URL parsers might read differently.
fn host(url: &str) -> Option<String> {
    let url = url.trim().to_ascii_lowercase();
    let rest = ["https://", "http://"]
        .iter()
        .find_map(|scheme| url.strip_prefix(scheme));
    let authority = rest.unwrap_or(&url).split(['/', '?', '#']).next()?;
    let (host, port) = authority.split_once(':').unwrap_or((authority, "0"));
    let host = host.trim_end_matches('.');
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "-._".contains(c);
    // `0x7f.1` and `2130706433` are other spellings of an address.
    let is_numeric = host
        .rsplit('.')
        .next()?
        .starts_with(|c: char| c.is_ascii_digit());
    let is_clear = !host.is_empty()
        && host.chars().all(is_plain)
        && port.parse::<u16>().is_ok()
        && (!is_numeric || host.parse::<std::net::Ipv4Addr>().is_ok());
    is_clear.then(|| host.to_owned())
}
