//! What a container sees of this machine. No task can write what another task's agent would obey.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use super::destinations::Tenant;
use super::manager::Shared;
use crate::config::{Layout, Login, Mount, Places, Preset, Runner};
use crate::model::{Identity, Placement, Refusal, RefusalCode, TaskId};
use crate::runner::{Container, Place};
use crate::{store, workspace};

/// In our data directory, where `runner login` has each runner's agents keep what they save.
pub(super) const LOGINS: &str = "logins";
/// In a container, the directory of the agent's settings, login and conversations.
pub(super) const AGENTS_HOME: &str = "/home/login";
/// There, what the links to a [`Layout::account`] lead to. An agent may replace a link with its own copy.
const ACCOUNT: &str = "/home/account";
/// Among a task's files, its home directory, and one of [`AGENTS_HOME`] for each of its agents.
const HOME: &str = "home";
const AGENTS: &str = "agents";
/// In the runner's directory for an agent, one that holds nothing but a [`Login::Replaced`].
const RENEWABLE: &str = "renewable";

pub(super) struct Mounts {
    declared: Result<Vec<Mount>, String>,
    state: PathBuf,
    identity: Option<Identity>,
    agent: String,
    /// The runner's directory for the agent.
    login: PathBuf,
    layout: Option<Layout>,
}

impl Mounts {
    pub fn new(places: &Places, placement: &Placement, runner: &Runner, tenant: Tenant) -> Self {
        let logins = places.data_dir.join(LOGINS).join(&placement.runner);
        Self {
            declared: runner.mounts(places),
            state: tenant.state.to_owned(),
            identity: tenant.identity.cloned(),
            agent: tenant.agent.name.clone(),
            login: logins.join(&tenant.agent.name),
            layout: tenant.agent.kind().home,
        }
    }

    /// Makes the directories that are ours.
    pub fn prepare(&self) -> io::Result<Vec<Mount>> {
        let mut mounts = self.declared.clone().map_err(io::Error::other)?;
        let (home, login) = (self.state.join(HOME), made(&self.login)?.canonicalize()?);
        let own = match self.identity.is_none() || has_conversations_in_login(&self.state) {
            true => login.clone(),
            false => made(&self.state.join(AGENTS).join(&self.agent))?.canonicalize()?,
        };
        mounts.push(mount(made(&home)?, Container::HOME.as_ref(), true));
        mounts.push(mount(&own, AGENTS_HOME.as_ref(), true));
        let Some(task) = &self.identity else {
            return Ok(mounts);
        };
        if let Some(layout) = &self.layout {
            mounts.extend(share(layout, &login, &own)?);
        }
        workspace::introduce_user(&task.dir, &home)?;
        let outpost = task
            .worktree
            .as_ref()
            .and_then(|it| it.repository.as_deref());
        mounts.extend(workspace::mounts(
            &task.dir,
            outpost,
            &self.state.join("reflogs"),
        )?);
        Ok(mounts)
    }
}

impl Shared {
    /// So that a fork's agent finds the conversation that it is to go on from.
    pub(super) fn copy_agents_home(&self, parent: &TaskId, fork: &TaskId) -> Result<(), Refusal> {
        let [from, to] = [parent, fork].map(|id| self.store.task(id).container_state());
        let copy = || {
            if has_conversations_in_login(&from) {
                made(&to.join(HOME))?;
            } else if from.join(AGENTS).exists() {
                let homes = Preset::ALL.iter().filter_map(|it| it.home);
                let accounts: Vec<_> = homes.flat_map(|it| it.account).collect();
                for home in from.join(AGENTS).read_dir()? {
                    let home = home?;
                    let mut names = Vec::new();
                    for entry in home.path().read_dir()? {
                        names.push(PathBuf::from(entry?.file_name()));
                    }
                    // The agent's own copy of one may hold its login.
                    names.retain(|name| !accounts.iter().any(|it| name.ends_with(it)));
                    let (names, copy) = (
                        names.iter().map(PathBuf::as_path),
                        to.join(AGENTS).join(home.file_name()),
                    );
                    Place::HOST.copy_in(&home.path(), names, &copy)?;
                }
            }
            Ok(())
        };
        copy().map_err(|error: io::Error| {
            RefusalCode::Storage.because(format!("Cannot copy the agent's conversations: {error}."))
        })
    }
}

/// All that a task, whose directory for the agent is `own`, is shown of the runner's.
fn share(layout: &Layout, login: &Path, own: &Path) -> io::Result<Vec<Mount>> {
    let (from, to) = (login.join(layout.inside), own.join(layout.inside));
    // A link that a task has left would be followed on this machine.
    let is_real = |path: &Path| path.canonicalize().is_ok_and(|real| real == path);
    // The engine would make it as root.
    if !is_real(made(&to)?) {
        return Err(io::Error::other(format!(
            "{} is a link; remove it",
            to.display()
        )));
    }
    let found = |names: &'static [&'static str]| names.iter().filter(|it| is_real(&from.join(it)));
    let home = Path::new(AGENTS_HOME).join(layout.inside);
    let in_place = |name, is_written| mount(&from.join(name), &home.join(name), is_written);
    let mut mounts: Vec<_> = found(layout.settings)
        .map(|it| in_place(*it, false))
        .collect();
    match layout.login {
        Login::Rewritten(names) => mounts.extend(found(names).map(|it| in_place(*it, true))),
        Login::Replaced(name) => {
            mounts.extend(link_login(&from, &to, name)?.then(|| in_place(RENEWABLE, true)))
        }
    }
    for name in found(layout.account).filter(|_| own != login) {
        let target = Path::new(ACCOUNT).join(name);
        fs::remove_file(to.join(name)).ok();
        symlink(&target, to.join(name))?;
        mounts.push(mount(&from.join(name), &target, false));
    }
    Ok(mounts)
}

/// A file that is mounted cannot be replaced. So it moves, unread, to a directory that can be
/// mounted, and both homes get a link to it. False if there is no login.
fn link_login(login: &Path, own: &Path, name: &str) -> io::Result<bool> {
    let (file, moved) = (login.join(name), Path::new(RENEWABLE).join(name));
    // A second mover would put the first one's link in the place of the file.
    let lock = File::open(login)?;
    lock.lock()?;
    let link = || {
        let is_new = file.is_file() && !file.is_symlink();
        let is_linked = |place: &Path| place.read_link().is_ok_and(|to| to == moved);
        if !is_new && !is_linked(&file) {
            return Ok(false);
        }
        if made(&login.join(RENEWABLE))?.is_symlink() {
            return Err(io::Error::other(format!(
                "{} is a link",
                login.join(RENEWABLE).display()
            )));
        }
        if is_new {
            fs::rename(&file, login.join(&moved))?;
        }
        for place in [&file, &own.join(name)] {
            if !is_linked(place) {
                fs::remove_file(place).ok();
                symlink(&moved, place)?;
            }
        }
        Ok(true)
    };
    let linked = link();
    // Closing is not enough: a child between fork and exec shares the descriptor.
    lock.unlock().and(linked)
}

/// A task from before each had a directory of its own could not be resumed anywhere else.
fn has_conversations_in_login(state: &Path) -> bool {
    state.join(HOME).exists() && !state.join(AGENTS).exists()
}

fn made(dir: &Path) -> io::Result<&Path> {
    store::create_dir(dir).map_err(io::Error::other)?;
    Ok(dir)
}

fn mount(source: &Path, target: &Path, is_written: bool) -> Mount {
    Mount {
        source: source.to_owned(),
        target: target.to_owned(),
        is_read_only: !is_written,
    }
}
