//! Goes to a runner with no task: to check it, or to log an agent in there.

use std::io;
use std::path::{Path, PathBuf};

use tempfile::TempDir;
use tokio::task::block_in_place;

use super::Manager;
use super::destinations::Tenant;
use super::manager::Shared;
use super::placing::unusable;
use crate::config::{Agent, Runner};
use crate::model::{Placement, Refusal, RefusalCode, TaskId};
use crate::runner::{Insurance, Invocation, Place};

/// Dropping it removes all that was made for it.
pub(super) struct Visit<'a> {
    shared: &'a Shared,
    id: TaskId,
    placement: Placement,
    pub place: Place,
    /// An empty directory there, once [`Self::settle`] has made it.
    pub dir: Option<PathBuf>,
    _state: TempDir,
    _insurance: Option<Insurance>,
}

impl Shared {
    /// One for each of the runner's targets. Nothing is made there yet.
    pub(super) fn visits(&self, name: &str, agent: &Agent) -> Result<Vec<Visit<'_>>, Refusal> {
        let Some(runner) = self.config.runners.get(name)? else {
            return Ok(Vec::new());
        };
        self.check_fit(runner, agent)?;
        let visit = |placement: Placement, id: TaskId| {
            let state = tempfile::tempdir().map_err(unusable(name))?;
            let tenant = Tenant {
                id: &id,
                agent,
                state: state.path(),
                identity: None,
            };
            Ok(Visit {
                place: self.reach(&placement, tenant),
                shared: self,
                id,
                placement,
                dir: None,
                _state: state,
                _insurance: None,
            })
        };
        let id = TaskId::random();
        let placements = self.candidates(name, runner, &id)?.into_iter();
        placements
            .map(|placement| visit(placement, id.clone()))
            .collect()
    }
}

impl Visit<'_> {
    /// Makes the place if the runner has to, and a directory in it. It blocks.
    pub fn settle(&mut self) -> io::Result<PathBuf> {
        let dir = self
            .place
            .destination()
            .map(|there| there.own_dir.join("visit"));
        let dir = self.dir.insert(dir.unwrap_or_default()).clone();
        self._insurance = self.shared.create_place(&self.placement)?;
        self.place
            .script(r#"umask 077 && mkdir -p -- "$1""#, &[&dir], &[])?;
        Ok(dir)
    }
}

impl Drop for Visit<'_> {
    fn drop(&mut self) {
        if let Some(own_dir) = self.dir.as_deref().and_then(Path::parent) {
            self.place.script(r#"rm -rf -- "$1""#, &[own_dir], &[]).ok();
            self.shared.remove_place(&self.id, &self.placement).ok();
        }
    }
}

impl Manager {
    /// Runs the agent's own login on this terminal, wherever the runner leads. What it saves stays there.
    pub async fn log_in(&self, runner: &str, agent: &Agent) -> Result<(), Refusal> {
        let fault = match self.config().runners.get(runner)?.map(Runner::is_per_task) {
            None => Some(agent.how_to_log_in()),
            Some(true) => Some(format!(
                "`{runner}` makes a new place for each task, so no login would last. Give the agent a key with `pass_env`."
            )),
            Some(false) => None,
        };
        fault.map_or(Ok(()), |fault| Err(RefusalCode::Unsupported.because(fault)))?;
        for mut visit in block_in_place(|| self.shared.visits(runner, agent))? {
            let place = visit.place.clone();
            let log_in = async {
                if let Some(build) = block_in_place(|| place.groundwork())? {
                    Place::HOST.attend(&build).await?;
                }
                let login = Invocation {
                    env: agent.env.clone(),
                    ..Invocation::of(&agent.login_command(), &block_in_place(|| visit.settle())?)
                };
                place.attend(&login).await
            };
            log_in.await.map_err(unusable(&place))?;
        }
        Ok(())
    }
}
