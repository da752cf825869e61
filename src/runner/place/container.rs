//! docker or podman.
//!
//! A container's first process only waits for its stdin to close, and the engine then removes the
//! container. We hold the other end, so it goes when we let go of it, and also if we are killed.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use rustix::io::Errno;
use rustix::process::{Pid, getgid, getuid, test_kill_process};
use uuid::Uuid;

use super::shell::Shell;
use super::{Image, script, way};
use crate::config::{Mount, Runner};
use crate::runner::{brief, locked};

const ENGINES: [&str; 2] = ["docker", "podman"];
const ENGINE_LIMIT: Duration = Duration::from_mins(1);
const INSTALLATION_LABEL: &str = "agent-tui.installation";
const TASK_LABEL: &str = "agent-tui.task";
const OWNER_LABEL: &str = "agent-tui.owner";
/// Without a label of its own, a bind mount is of no use under SELinux, and relabelling would
/// change the user's files.
const ALWAYS: [&str; 8] = [
    "run",
    "--rm",
    "--interactive",
    "--pull=never",
    "--stop-timeout=0",
    "--cap-drop=all",
    "--security-opt=no-new-privileges",
    "--security-opt=label=disable",
];

/// By all that describes a container, so that every place of one task leads into the same.
static SLOTS: Mutex<BTreeMap<Vec<String>, Weak<Slot>>> = Mutex::new(BTreeMap::new());

type Slot = Mutex<Option<Running>>;

struct Running {
    name: String,
    first_process: Shell,
}

#[derive(Clone, Debug)]
pub struct Engine {
    pub program: String,
    /// Our data directory. Only containers that were started from it are ever removed.
    pub installation: PathBuf,
}

pub struct Container {
    pub(super) engine: Engine,
    pub(super) image: Image,
    options: Vec<String>,
    /// Gives all that it may see. It is asked at each start.
    mounts: Box<dyn Fn() -> io::Result<Vec<Mount>> + Send + Sync>,
    slot: Arc<Slot>,
}

impl Engine {
    /// The runner's own, or else the first that answers. It blocks.
    pub fn find(runner: &Runner, installation: &Path) -> io::Result<Self> {
        let mut faults = Vec::new();
        for engine in Self::candidates(runner, installation) {
            match engine.ask(&["version"]) {
                Ok(_) => return Ok(engine),
                Err(fault) => faults.push(fault.to_string()),
            }
        }
        Err(io::Error::other(format!(
            "no container engine works ({}). Install or start docker or podman",
            faults.join("; ")
        )))
    }

    pub fn candidates(runner: &Runner, installation: &Path) -> Vec<Self> {
        let programs = (runner.engine.as_deref()).map_or(ENGINES.to_vec(), |named| vec![named]);
        let engine = |program: &str| Self {
            program: program.to_owned(),
            installation: installation.to_owned(),
        };
        programs.into_iter().map(engine).collect()
    }

    /// Removes the containers whose owner has died without their noticing. It blocks.
    pub fn sweep(&self) -> io::Result<()> {
        let ours = format!("--filter=label={}", self.installation_label());
        let owner = format!(r#"--format={{{{index .Config.Labels "{OWNER_LABEL}"}}}}"#);
        let is_dead = |pid: String| {
            let pid = pid.trim().parse().ok().and_then(Pid::from_raw);
            pid.is_some_and(|pid| test_kill_process(pid) == Err(Errno::SRCH))
        };
        for id in self.ask(&["ps", "--all", "--quiet", &ours])?.lines() {
            // One that is gone by now needs nothing.
            if self.ask(&["inspect", &owner, id]).is_ok_and(is_dead) {
                self.ask(&["rm", "--force", id]).ok();
            }
        }
        Ok(())
    }

    pub(super) fn ask(&self, args: &[&str]) -> io::Result<String> {
        let output = brief::run(&way::installed(&self.argv(args))?, &[], ENGINE_LIMIT)?;
        Ok(String::from_utf8_lossy(&brief::stdout_of(output)?).into_owned())
    }

    pub(super) fn argv(&self, args: &[&str]) -> Vec<String> {
        let words = [self.program.as_str()]
            .into_iter()
            .chain(args.iter().copied());
        words.map(str::to_owned).collect()
    }

    fn installation_label(&self) -> String {
        let path = self.installation.as_os_str().as_encoded_bytes();
        let id = Uuid::new_v5(&Uuid::NAMESPACE_OID, path);
        format!("{INSTALLATION_LABEL}={}", id.simple())
    }

    /// So that the files that it writes are the user's.
    fn user_option(&self) -> io::Result<String> {
        let info = match getuid().is_root() {
            true => String::new(),
            false => self.ask(&["info"])?,
        };
        let says = |words: &str| info.lines().any(|line| line.trim() == words);
        Ok(if says("rootless: true") {
            "--userns=keep-id".to_owned()
        } else if says("rootless") {
            // Docker's word for it. Its root is then the user.
            "--user=0:0".to_owned()
        } else {
            format!("--user={}:{}", getuid().as_raw(), getgid().as_raw())
        })
    }
}

impl Container {
    pub const HOME: &str = "/home/agent";

    /// Nothing is started yet. `task` and `agent` tell it from the others of its runner.
    pub fn new(
        engine: Engine,
        image: Image,
        runner: &Runner,
        [task, agent]: [&str; 2],
        mounts: impl Fn() -> io::Result<Vec<Mount>> + Send + Sync + 'static,
    ) -> Self {
        let limits = [
            runner.memory.as_ref().map(|it| format!("--memory={it}")),
            runner.cpus.map(|it| format!("--cpus={it}")),
            runner.network.as_ref().map(|it| format!("--network={it}")),
        ];
        let labels = [
            engine.installation_label(),
            format!("{TASK_LABEL}={task}"),
            format!("{OWNER_LABEL}={}", std::process::id()),
        ];
        let options: Vec<_> = (labels.iter().map(|label| format!("--label={label}")))
            .chain([format!("--env=HOME={}", Self::HOME)])
            .chain(limits.into_iter().flatten())
            .chain(runner.args.iter().cloned())
            .collect();

        let mut slots = locked(&SLOTS);
        slots.retain(|_, slot| slot.strong_count() > 0);
        let key = [engine.argv(&[agent, &image.name()]), options.clone()].concat();
        let shared = slots.entry(key).or_default();
        let slot = shared.upgrade().unwrap_or_default();
        *shared = Arc::downgrade(&slot);
        Self {
            engine,
            image,
            options,
            mounts: Box::new(mounts),
            slot,
        }
    }

    /// The command up to the program. It blocks while the container is started, if it has to be.
    pub(super) fn exec(&self, has_terminal: bool) -> io::Result<Vec<String>> {
        let mut slot = locked(&self.slot);
        let running = slot.take().filter(|it| it.first_process.is_open());
        let running = slot.insert(running.map_or_else(|| self.start(), Ok)?);
        let mut argv = self.engine.argv(&["exec", "--interactive"]);
        argv.extend(has_terminal.then(|| "--tty".to_owned()));
        argv.push(running.name.clone());
        Ok(argv)
    }

    fn start(&self) -> io::Result<Running> {
        let engine = self.engine.clone();
        std::thread::spawn(move || engine.sweep());

        let name = format!("agent-tui-{:.12}", Uuid::new_v4().simple().to_string());
        let [shell, args @ ..] = script::SHELL;
        let mut argv = self.engine.argv(&ALWAYS);
        argv.extend([
            format!("--name={name}"),
            format!("--entrypoint={shell}"),
            self.engine.user_option()?,
        ]);
        argv.extend(mount_options((self.mounts)()?)?);
        argv.extend_from_slice(&self.options);
        argv.extend(["--".to_owned(), self.image.name()]);
        argv.extend(args.map(str::to_owned));
        let mut first_process = Shell::open(&way::installed(&argv)?)?;
        // From now on it only waits for us to go, and collects orphans meanwhile.
        first_process.tell("cat >/dev/null; exit")?;
        Ok(Running {
            name,
            first_process,
        })
    }
}

/// Parents come before what is mounted inside them.
fn mount_options(mut mounts: Vec<Mount>) -> io::Result<Vec<String>> {
    mounts.sort_by(|a, b| a.target.cmp(&b.target));
    if let Some([twice, _]) = mounts.array_windows().find(|[a, b]| a.target == b.target) {
        let message = format!("two mounts have the target {}", twice.target.display());
        return Err(io::Error::other(message));
    }
    let option = |mount: &Mount| {
        if !mount.source.exists() {
            let message = format!("there is no {} to mount", mount.source.display());
            return Err(io::Error::other(message));
        }
        // The engines read this as a line of CSV.
        let [source, target] = [&mount.source, &mount.target];
        let [source, target] = [source, target].map(|it| it.to_string_lossy().replace('"', "\"\""));
        let access = if mount.is_read_only { ",readonly" } else { "" };
        Ok(format!(
            r#"--mount=type=bind,"source={source}","target={target}"{access}"#
        ))
    };
    mounts.iter().map(option).collect()
}
