use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use super::{guard, tree};

/// What git sets for its hooks. Started from one, we would have git work on the wrong repository.
const NOT_INHERITED: [&str; 8] = [
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_COMMON_DIR",
    "GIT_INDEX_FILE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_PREFIX",
    "GIT_DIFF_OPTS",
];

/// What to run, and where.
#[derive(Clone, Debug, PartialEq)]
pub struct Invocation {
    pub program: PathBuf,
    pub args: Vec<String>,
    /// Added to the environment of the place where it runs.
    pub env: BTreeMap<String, String>,
    pub dir: PathBuf,
}

impl Invocation {
    pub fn new(program: &str, args: &[&str], dir: &Path) -> Self {
        Self {
            program: program.into(),
            args: args.iter().map(ToString::to_string).collect(),
            env: BTreeMap::new(),
            dir: dir.to_owned(),
        }
    }

    /// From a program and its arguments.
    pub fn of(argv: &[String], dir: &Path) -> Self {
        let words: Vec<_> = argv.iter().map(String::as_str).collect();
        let (program, args) = words.split_first().unwrap_or((&"", &[]));
        Self::new(program, args, dir)
    }

    pub fn argv(&self) -> Vec<String> {
        let program = self.program.display().to_string();
        std::iter::once(program).chain(self.args.clone()).collect()
    }

    /// The program's file, if it is installed on this machine.
    pub fn locate(&self) -> Option<PathBuf> {
        let path = self.env.get("PATH").map(Into::into);
        let path = path.or_else(|| std::env::var_os("PATH"));
        which::which_in(&self.program, path, &self.dir).ok()
    }

    /// With pipes for all three streams. It is ended if we are killed.
    pub(super) fn command(&self) -> io::Result<Command> {
        let mut command = self.piped(&[]);
        command.envs(guard::marker()?);
        Ok(command)
    }

    /// For what must see itself out: a connection that others share, or an engine that has a
    /// container to remove.
    pub(super) fn unguarded_command(&self) -> Command {
        self.piped(&tree::MARKERS)
    }

    fn piped(&self, also_not_inherited: &[&str]) -> Command {
        let mut command = Command::new(&self.program);
        for name in NOT_INHERITED.iter().chain(also_not_inherited) {
            command.env_remove(name);
        }
        command
            .args(&self.args)
            .envs(&self.env)
            .env("PWD", &self.dir)
            .current_dir(&self.dir)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        command
    }
}
