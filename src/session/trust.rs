//! Which of a repository's code the user has agreed to, and what that means for a launch.

use std::path::Path;

use jiff::Timestamp;
use tokio::task::block_in_place;

use super::manager::Shared;
use super::placing::unusable;
use super::{Machine, Manager};
use crate::agent::project_code;
use crate::config::{Agent, ProjectConfig};
use crate::model::{Failure, FailureCode, ProjectCode, Refusal, RefusalCode};
use crate::runner::Place;
use crate::store::{Store, StoreError, TrustedFile};

/// The user's answer about the code that they were shown.
#[derive(Clone, Debug, PartialEq)]
pub enum Consent {
    Given(Vec<ProjectCode>),
    Refused(Vec<ProjectCode>),
}

/// How a launch may go on.
pub(super) enum Clearance {
    /// The machine has raised the question, and will launch again with its answer.
    Asked,
    Trusted,
    Untrusted,
}

impl Manager {
    /// All that needs trust in the project at `root`, for us or for any agent.
    pub fn project_code(&self, root: &Path) -> Vec<ProjectCode> {
        let mut code = project_code::for_us(root);
        if !is_home(&self.shared, root) {
            code.extend(project_code::for_any_agent(root));
        }
        code
    }

    pub fn grant_trust(&self, root: &Path, code: &[ProjectCode]) -> Result<(), Refusal> {
        Ok(grant(&self.shared.store, root, code)?)
    }

    /// Whether there was any.
    pub fn revoke_trust(&self, root: &Path) -> Result<bool, Refusal> {
        let revoke = |trusted: &mut Vec<TrustedFile>| {
            trusted.extract_if(.., |file| file.dir == root).count() > 0
        };
        Ok(self.shared.store.change_trusted_files(revoke)?)
    }

    pub fn trusted_files(&self) -> Result<Vec<TrustedFile>, Refusal> {
        Ok(self.shared.store.trusted_files()?)
    }
}

/// Whether our own file in the project at `dir` may be obeyed in full, given this content.
pub(super) fn is_trusted(store: &Store, dir: &Path, path: &str, content: &[u8]) -> bool {
    project_code::for_us_in(dir, path, content).is_none_or(|code| {
        let trusted = store.trusted_files();
        trusted.is_ok_and(|trusted| covers(&trusted, dir, &code))
    })
}

/// Decides a launch from what is on disk now. So code that changed while its question was open is
/// asked about again: the grant is for what was shown.
pub(super) fn clear(
    shared: &Shared,
    agent: &Agent,
    machine: &mut Machine,
    consent: Option<Consent>,
) -> Result<Clearance, Failure> {
    let (task, place) = (&machine.task().identity, machine.place());
    let review = block_in_place(|| {
        if let Some(Consent::Given(code)) = &consent {
            grant(&shared.store, task.root(), code)?;
        }
        awaiting_trust(shared, agent, task.root(), place, &task.dir)
    });
    let unread = |refusal: Refusal| {
        let (code, message) = match refusal.code {
            RefusalCode::Storage => (
                FailureCode::Storage,
                "Cannot keep track of which repositories you trust.",
            ),
            _ => (
                FailureCode::AgentUnavailable,
                "Cannot see what the repository would have the agent run.",
            ),
        };
        Failure::new(code, message).caused_by(&refusal.message)
    };
    let mut withheld = review.map_err(unread)?;
    match consent {
        // It stands even if another task has been given trust meanwhile.
        Some(Consent::Refused(shown)) if withheld.is_empty() => withheld = shown,
        Some(Consent::Refused(_)) => {}
        _ if machine.ask_to_trust(&withheld) => return Ok(Clearance::Asked),
        _ => {}
    }
    machine.warn_of_withheld(&withheld);
    Ok(
        match withheld.iter().all(|code| code.path == ProjectConfig::FILE) {
            true => Clearance::Trusted,
            false => Clearance::Untrusted,
        },
    )
}

/// Whether the agent may load what the repository has for it.
pub(super) fn covers_agent(
    shared: &Shared,
    agent: &Agent,
    root: &Path,
    place: &Place,
    dir: &Path,
) -> Result<bool, Refusal> {
    let withheld = awaiting_trust(shared, agent, root, place, dir)?;
    Ok(withheld.iter().all(|code| code.path == ProjectConfig::FILE))
}

/// An agent's switch is for all its files at once, so one that is new brings up the others too.
fn awaiting_trust(
    shared: &Shared,
    agent: &Agent,
    root: &Path,
    place: &Place,
    dir: &Path,
) -> Result<Vec<ProjectCode>, Refusal> {
    // A worktree has its project's trust, for files that have the content that was trusted.

    let mut groups = vec![project_code::for_us(root)];
    if !is_home(shared, dir) {
        groups.push(project_code::for_agent_at(agent, place, dir).map_err(unusable(place))?);
    }
    if groups.iter().all(Vec::is_empty) {
        return Ok(Vec::new());
    }
    let trusted = shared.store.trusted_files()?;
    let is_covered = |code: &ProjectCode| covers(&trusted, root, code);
    groups.retain(|group| !group.iter().all(is_covered));
    let mut code = groups.concat();
    code.sort_by_key(is_covered);
    Ok(code)
}

/// There, what looks like a repository's settings for an agent are the user's own.
fn is_home(shared: &Shared, dir: &Path) -> bool {
    let home = shared.config.places.home.canonicalize();
    home.is_ok_and(|home| home == dir)
}

fn covers(trusted: &[TrustedFile], dir: &Path, code: &ProjectCode) -> bool {
    let mut trusted = trusted.iter();
    trusted.any(|file| file.dir == dir && file.digest == code.digest)
}

fn grant(store: &Store, dir: &Path, code: &[ProjectCode]) -> Result<(), StoreError> {
    let granted = Timestamp::now();
    store.change_trusted_files(|trusted| {
        trusted.retain(|file| file.dir != dir || code.iter().all(|new| new.path != file.path));
        trusted.extend(code.iter().map(|code| TrustedFile {
            dir: dir.to_owned(),
            path: code.path.clone(),
            digest: code.digest.clone(),
            granted,
        }));
    })
}
