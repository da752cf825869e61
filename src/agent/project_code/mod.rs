//! The code that a repository brings for an agent or for us, and how a launch goes without it.
//!
//! Agents that are driven over a pipe skip their own question of trust, so it falls to us. When in
//! doubt a file is code: a key that we do not know, or a file that we cannot parse.

mod agents;
mod files;
mod scan;
mod scripts;
mod settings;

use std::path::Path;

use super::Launch;
use crate::config::Agent;
use crate::model::{Failure, FailureCode, ProjectCode};
use crate::runner::Invocation;
use agents::Appetite;

/// A repository's settings for us.
pub const OUR_FILE: &str = ".agent-tui.toml";

const OURS: Source = Source::new(OUR_FILE, Holds::OnlyKeys(&["permissions.allow"]));

/// A file, or every file under a directory, that may hold code.
#[derive(Clone, Copy)]
struct Source {
    path: &'static str,
    holds: Holds,
    can_be_withheld: bool,
}

/// Keys are dotted, and `*` stands for any one name.
#[derive(Clone, Copy)]
enum Holds {
    /// Whatever is in it.
    Code,
    /// JSON or TOML, in which every key counts but these.
    KeysExcept(&'static [&'static str]),
    OnlyKeys(&'static [&'static str]),
    /// Markdown, which counts if its front matter has one of these keys.
    FrontMatter(&'static [&'static str]),
}

impl Source {
    const fn new(path: &'static str, holds: Holds) -> Self {
        Self {
            path,
            holds,
            can_be_withheld: true,
        }
    }

    /// The agent has no switch that keeps it from loading this.
    const fn unstoppable(self) -> Self {
        Self {
            can_be_withheld: false,
            ..self
        }
    }
}

/// What `agent` would take from the repository at `dir`. Reads the disk and blocks.
pub fn for_agent(agent: &Agent, dir: &Path) -> Vec<ProjectCode> {
    scan::all(Appetite::of(agent).sources, dir)
}

/// What any agent that we know would take, with each file once.
pub fn for_any_agent(dir: &Path) -> Vec<ProjectCode> {
    let sources = agents::ALL.iter().flat_map(|(_, known)| known.sources);
    let mut code = scan::all(sources, dir);
    code.sort_by(|a, b| (&a.path, a.can_be_withheld).cmp(&(&b.path, b.can_be_withheld)));
    code.dedup_by(|a, b| (&a.path, &a.digest) == (&b.path, &b.digest));
    code
}

/// What needs trust in the repository's [`OUR_FILE`].
pub fn for_us(dir: &Path) -> Vec<ProjectCode> {
    scan::all(&[OURS], dir)
}

/// The same for content that has already been read, so that what is judged is what gets used.
pub fn for_us_in(dir: &Path, path: &str, content: &[u8]) -> Option<ProjectCode> {
    scan::content(&OURS, dir, path, content)
}

/// Sets the agent's switch by `launch.trusted`, or refuses a launch that no switch makes safe.
pub(super) async fn enforce(launch: &Launch, invocation: &mut Invocation) -> Result<(), Failure> {
    let appetite = Appetite::of(&launch.agent);
    if launch.trusted {
        appetite.admit.apply(invocation);
        return Ok(());
    }
    appetite.withhold.apply(invocation);
    let unstoppable = appetite.sources.iter().filter(|it| !it.can_be_withheld);
    let dir = launch.dir.clone();
    let code = tokio::task::spawn_blocking(move || scan::all(unstoppable, &dir))
        .await
        .map_err(|error| launch.failure(FailureCode::AgentError, &error.to_string()))?;
    if code.is_empty() {
        return Ok(());
    }
    let (title, paths) = (launch.agent.title(), ProjectCode::paths(&code));
    let message = format!("{title} was not started: it cannot be kept from running {paths}.");
    Err(Failure::new(FailureCode::Untrusted, message)
        .remedied_by("Trust the repository with `agent-tui trust`, or use another agent."))
}
