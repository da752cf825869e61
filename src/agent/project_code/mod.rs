//! The code that a repository brings for an agent or for us, and how a launch goes without it.
//!
//! Agents that are driven over a pipe skip their own question of trust, so it falls to us. When in
//! doubt a file is code: a key that we do not know, or a file that we cannot parse.

mod files;
mod mirror;
mod prose;
mod scan;
mod scripts;
mod settings;

use std::io;
use std::path::Path;

use super::Launch;
use crate::config::appetite::{Holds, Source, Switch};
use crate::config::{Agent, Preset, ProjectConfig};
use crate::model::{Failure, FailureCode, ProjectCode};
use crate::runner::{Invocation, Place};

use mirror::Mirror;

const OURS: Source = Source::file(
    ProjectConfig::FILE,
    Holds::OnlyKeys(&[
        "permissions.allow",
        "instructions",
        "mcp",
        "skills",
        "subagents",
        "hooks",
        "services",
        "check",
        "worktree.dir",
        "worktree.template",
        "worktree.setup",
    ]),
);

/// What `agent` would take from the repository at `dir`, which may be on another machine. It blocks.
pub fn for_agent_at(agent: &Agent, place: &Place, dir: &Path) -> io::Result<Vec<ProjectCode>> {
    scan_at(agent.kind().appetite.sources, place, dir)
}

fn scan_at<'a>(
    sources: impl IntoIterator<Item = &'a Source>,
    place: &Place,
    dir: &Path,
) -> io::Result<Vec<ProjectCode>> {
    let mirror = Mirror::of(place, dir)?;
    let code = scan::all(sources, &mirror);
    mirror.vouch(code)
}

/// What any agent that we know would take, with each file once.
pub fn for_any_agent(dir: &Path) -> Vec<ProjectCode> {
    let sources = Preset::ALL.iter().flat_map(|it| it.appetite.sources);
    let mut code = scan::all(sources, &Mirror::local(dir));
    code.sort_by(|a, b| (&a.path, a.can_be_withheld).cmp(&(&b.path, b.can_be_withheld)));
    code.dedup_by(|a, b| (&a.path, &a.digest) == (&b.path, &b.digest));
    code
}

/// What needs trust in the repository's [`ProjectConfig::FILE`].
pub fn for_us(dir: &Path) -> Vec<ProjectCode> {
    scan::all(&[OURS], &Mirror::local(dir))
}

/// The same for content that has already been read, so that what is judged is what gets used.
pub fn for_us_in(dir: &Path, path: &str, content: &[u8]) -> Option<ProjectCode> {
    scan::content(&OURS, dir, path, content)
}

/// Sets the agent's switch by `launch.trusted`, or refuses a launch that no switch makes safe.
pub(super) async fn enforce(launch: &Launch, invocation: &mut Invocation) -> Result<(), Failure> {
    let appetite = &launch.agent.kind().appetite;
    if launch.trusted {
        flip(&appetite.admit, &launch.place, invocation);
        return Ok(());
    }
    flip(&appetite.withhold, &launch.place, invocation);
    let unstoppable = appetite
        .sources
        .iter()
        .filter(|it| !it.unstoppable.is_empty());
    let (place, dir) = (launch.place.clone(), launch.dir.clone());
    let mut code = tokio::task::spawn_blocking(move || scan_at(unstoppable, &place, &dir))
        .await
        .map_err(io::Error::from)
        .flatten()
        .map_err(|error| launch.failure(FailureCode::AgentError, &error.to_string()))?;
    code.retain(|code| !code.can_be_withheld);
    if code.is_empty() {
        return Ok(());
    }
    let (title, paths) = (launch.agent.title(), ProjectCode::paths(&code));
    let message = format!("{title} was not started: it cannot be kept from running {paths}.");
    Err(Failure::new(FailureCode::Untrusted, message)
        .remedied_by("Trust the repository with `agent-tui trust`, or use another agent."))
}

fn flip(switch: &Switch, place: &Place, invocation: &mut Invocation) {
    let is_missing = |path| !place.has(&invocation.dir.join(path));
    if switch.only_with.is_some_and(is_missing) {
        return;
    }
    // JSON's way to write a string is also TOML's, and always stays on one line.
    let dir = serde_json::Value::from(invocation.dir.to_string_lossy()).to_string();
    let args = switch.args.iter().map(|arg| arg.replace("{dir}", &dir));
    invocation.args.extend(args);
    let env = switch.env.iter();
    let env = env.map(|&(name, value)| (name.to_owned(), value.to_owned()));
    invocation.env.extend(env);
}
