//! Conversations that began in an agent's own TUI, and the way back to it.

use std::path::{Path, PathBuf};

use jiff::Timestamp;
use sha2::{Digest, Sha256};
use tokio::runtime::Handle;
use tokio::task::block_in_place;

use super::manager::Shared;
use super::placing::{BUILD_LIMIT, unusable};
use super::projects;
use super::registry::Names;
use super::scribe::Scribe;
use super::{Manager, trust};
use crate::agent::{self, Launch};
use crate::model::{
    Command, Conversation, Departure, EventKind, Identity, Import, Level, Process, Project,
    Refusal, RefusalCode, Settings, Task, TaskId, text,
};
use crate::{runner, workspace};

const CLOSING_POLL: std::time::Duration = std::time::Duration::from_millis(20);

impl Manager {
    /// The installed agents that may keep conversations. Without `all`, only those known to.
    pub fn agents_with_a_past(&self, root: &Path, all: bool) -> Vec<String> {
        let agents = self.config().agents.usable();
        let keepers = agents.filter(|it| agent::past::is_kept(it).unwrap_or(all));
        let installed = keepers.filter(|it| agent::check(it, root.to_owned()).is_ok());
        installed.map(|it| it.name.clone()).collect()
    }

    /// Those that an agent has had in this project. It may have to be launched to say.
    pub fn conversations(
        &self,
        agent: &str,
        root: PathBuf,
    ) -> impl Future<Output = Result<Vec<Conversation>, Refusal>> + use<> {
        let (shared, agent) = (self.shared.clone(), agent.to_owned());
        self.spawn(async move {
            let launch = block_in_place(|| shared.launch_aside(&agent, &root, &root))?;
            agent::past::list(launch).await
        })
    }

    /// Gives the terminal to the agent's own TUI on this task's conversation, and on its return
    /// takes in what happened there.
    pub async fn open_in_agent(&self, id: &TaskId) -> Result<(), Refusal> {
        let (manager, task) = (self.clone(), id.clone());
        let (invocation, departure) = self
            .spawn(async move { manager.depart(&task).await })
            .await?;
        let ran = runner::Place::HOST.attend(&invocation).await;
        self.send(id, Command::TakeIn(departure)).await?;
        ran.map_err(|error| RefusalCode::AgentUnavailable.because(format!("{error}.")))
    }

    async fn depart(&self, id: &TaskId) -> Result<(runner::Invocation, Departure), Refusal> {
        let read = || block_in_place(|| self.task(id));
        let task = read()?;
        if !task.is_at_rest() {
            let message = format!(
                "`{}` is working. Wait for it or stop it, then open it.",
                task.name()
            );
            return Err(RefusalCode::Busy.because(message));
        }
        let launch = self.shared.launch_of_own(&task).await?;
        let invocation = agent::past::own_tui(&launch)?;
        // Two processes must not write to one conversation.
        if task.process != Process::Absent {
            self.send(id, Command::Close).await?;
        }
        while read()?.process != Process::Absent {
            tokio::time::sleep(CLOSING_POLL).await;
        }
        let mut turns = Vec::new();
        agent::past::recount(launch, |_, kind| {
            turns.extend(digest_of(&kind));
            Ok(())
        })
        .await?;
        let files = block_in_place(|| self.shared.tracked_workspace(&task)?.shadow()?.capture());
        let files = files.ok().map(|capture| capture.tree);
        Ok((invocation, Departure { turns, files }))
    }
}

impl Shared {
    /// For a launch that no task makes, and so can put no question of trust.
    pub(super) fn launch_aside(
        &self,
        agent: &str,
        root: &Path,
        dir: &Path,
    ) -> Result<Launch, Refusal> {
        let agent = self.config.agents.get(agent)?;
        self.check_agent(agent, dir, None)?;
        self.clear_aside(Launch::bare(agent, dir.to_owned()), root)
    }

    /// The same in a task's directory, wherever that is.
    pub(super) fn launch_beside(&self, task: &Task, agent: &str) -> Result<Launch, Refusal> {
        let (identity, agent) = (&task.identity, self.config.agents.get(agent)?);
        self.check_agent(agent, &identity.dir, identity.placement.as_deref())?;
        let place = self.place_for(&task.id, identity, &agent.name);
        let build = place
            .groundwork()
            .and_then(|build| build.map_or(Ok(()), |it| runner::run_unguarded(&it, BUILD_LIMIT)));
        build.map_err(unusable(&place))?;
        self.clear_aside(
            Launch {
                place,
                ..Launch::bare(agent, identity.dir.clone())
            },
            identity.root(),
        )
    }

    fn clear_aside(&self, mut launch: Launch, root: &Path) -> Result<Launch, Refusal> {
        launch.trusted =
            trust::covers_agent(self, &launch.agent, root, &launch.place, &launch.dir)?;
        launch.settings.model.clone_from(&launch.agent.model);
        Ok(launch)
    }

    pub(super) async fn launch_of_own(&self, task: &Task) -> Result<Launch, Refusal> {
        let Identity { agent, dir, .. } = &task.identity;
        if let Some(placement) = &task.identity.placement {
            return Err(RefusalCode::Unsupported.because(format!("`{}` has its conversation on {placement}, and only one on this machine can be opened in its agent's own TUI.", task.name())));
        }
        let profile = self.config.profiles.of(&task.settings)?;
        if let Some(gateway) = profile.and_then(|it| it.gateway.as_ref()) {
            return Err(RefusalCode::Unsupported.because(format!(
                "`{}` talks only to the gateway {gateway}, which its agent's own TUI could go past.",
                task.name()
            )));
        }
        let Some(checkpoint) = task.checkpoint.as_ref().filter(|it| !it.is_borrowed) else {
            return Err(RefusalCode::NotFound.because(format!(
                "`{}` has no conversation of its own with {agent} yet. Send it a message first.",
                task.name()
            )));
        };
        let launch = Launch {
            conversation: Some(checkpoint.conversation.clone()),
            ..block_in_place(|| self.launch_aside(agent, task.identity.root(), dir))?
        };
        self.sign_in(task, launch).await
    }

    /// Does nothing if the task exists.
    pub(super) fn import(&self, id: &TaskId, import: Import) -> Result<(), Refusal> {
        let (dir, past) = (workspace::project_root(&import.dir)?, import.conversation);
        let project = Project::id_of(&dir);
        // Held throughout, so that of two imports at once the second finds the first.
        let names = Names::lock(&self.store, &project, id)?;
        if self.store.task(id).read_record()?.is_some() {
            return Ok(());
        }
        let launch = Launch {
            conversation: Some(past.id),
            ..self.launch_aside(&past.agent, &dir, &dir)?
        };
        let identity = Identity {
            name: match &import.name {
                Some(name) => names.given(name)?,
                None => names.made_from(&past.title),
            },
            named: true,
            project,
            dir,
            agent: past.agent,
            worktree: None,
            away_from: None,
            parent: None,
            placement: None,
        };
        let (settings, text) = (
            Settings::default(),
            format!("Imported from {}.", launch.agent.title()),
        );
        projects::remember(&self.store, &names.lock, &identity, &settings)?;
        let capabilities = agent::capabilities(&launch.agent);
        let mut scribe = Scribe::begin(&self.store, id, identity, settings, capabilities)?;
        scribe.note(EventKind::Titled { title: past.title })?;
        let mut last = Timestamp::now();
        Handle::current().block_on(agent::past::recount(launch, |at, kind| {
            last = at.unwrap_or(last);
            scribe.write(last, None, kind)
        }))?;
        scribe.note(EventKind::Notice {
            level: Level::Info,
            text,
        })?;
        scribe.finish()
    }
}

/// What tells one turn from another, if this is the prompt that begins one.
pub(super) fn digest_of(kind: &EventKind) -> Option<String> {
    let EventKind::MessageSending {
        message,
        steer: false,
    } = kind
    else {
        return None;
    };
    Some(text::hex(&Sha256::digest(&message.text)[..4]))
}
