//! Where a task runs, when that is not simply this machine. It is fixed for the task's life.

use std::fmt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::Identity;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Placement {
    /// Its name in the configuration.
    pub runner: String,
    pub kind: RunnerKind,
    /// The container engine, the ssh host, or what `{task}` stands for in a command that has it.
    pub target: String,
    /// `None` where the files stay on this machine.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub remote: Option<RemoteDirs>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum RunnerKind {
    #[default]
    Container,
    Ssh,
    Command,
}

/// Directories on another machine, with no link in them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RemoteDirs {
    pub home: PathBuf,
    /// It holds the project's repository, and its tasks' worktrees and snapshots.
    pub project: PathBuf,
}

impl fmt::Display for Placement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.kind {
            RunnerKind::Ssh if self.target != self.runner => {
                write!(f, "{}/{}", self.runner, self.target)
            }
            _ => f.write_str(&self.runner),
        }
    }
}

impl Identity {
    /// Its placement, if that keeps its files on another machine.
    pub fn remote(&self) -> Option<&Placement> {
        self.placement.as_deref().filter(|it| it.remote.is_some())
    }

    /// On this machine, the nearest thing to its directory.
    pub fn local_dir(&self) -> &Path {
        self.remote().map_or(&self.dir, |_| self.root())
    }

    /// One path can be two directories, on two machines.
    pub fn shares_dir_with(&self, other: &Self) -> bool {
        self.dir == other.dir && self.remote() == other.remote()
    }

    /// ` on NAME`, or nothing on this machine.
    pub fn whereabouts(&self) -> String {
        let placement = self.placement.iter();
        placement.map(|it| format!(" on {it}")).collect()
    }
}
