//! A task's work, from its diff to its landing: the real binary and real git, with a puppet for an agent.

mod across;
mod beside;
mod diff;
mod land;
mod own_tui;
mod properties;
mod real;
mod rewind;
pub mod services;
mod window;
mod worktrees;

use std::fs;
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::process::Command;

use agent_tui::config::{Config, Places};
use agent_tui::model::{self, Refusal, Task};
use agent_tui::session::Manager;
use serde_json::Value;
use tokio::runtime::Runtime;

use crate::support::{Finished, Sandbox};

const TEN_LINES: &str = "1\n2\n3\n4\n5\n6\n7\n8\n9\n10\n";

/// A sandbox whose project is a repository on `main`, with git on its PATH.
pub struct Repo(pub Sandbox);

impl Deref for Repo {
    type Target = Sandbox;

    fn deref(&self) -> &Sandbox {
        &self.0
    }
}

impl Repo {
    pub fn without_commits(sandbox: Sandbox) -> Self {
        let identity = "[user]\nname = tester\nemail = tester@example.com\n";
        sandbox.write(&sandbox.home.join(".gitconfig"), identity);
        let repo = Self(sandbox);
        repo.sh("git symbolic-ref HEAD refs/heads/main");
        repo
    }

    /// With `a.txt` and `b.txt`, of ten lines each.
    pub fn around(sandbox: Sandbox) -> Self {
        let repo = Self::without_commits(sandbox);
        for name in ["a.txt", "b.txt"] {
            repo.write(&repo.project.join(name), TEN_LINES);
        }
        repo.sh("git add . && git commit -qm first");
        repo
    }

    pub fn new() -> Self {
        Self::around(Sandbox::new())
    }

    #[track_caller]
    pub fn sh(&self, script: &str) -> String {
        self.sh_in(&self.project, script)
    }

    /// `put FILE N TEXT` replaces a line.
    #[track_caller]
    pub fn sh_in(&self, dir: &Path, script: &str) -> String {
        let put = r#"put() { awk -v n="$2" -v t="$3" 'NR==n{$0=t}1' "$1" >"$HOME/put"; cat "$HOME/put" >"$1"; }"#;
        let output = Command::new("sh")
            .args(["-ec", &format!("{put}\n{script}")])
            .env_clear()
            .env("HOME", &self.home)
            .env("PATH", std::env::var_os("PATH").unwrap())
            .current_dir(dir)
            .output()
            .unwrap();
        assert!(output.status.success(), "{script}: {output:?}");
        String::from_utf8_lossy(&output.stdout)
            .trim_end()
            .to_owned()
    }

    pub fn dir_of(&self, name: &str) -> PathBuf {
        self.task(name).identity.dir
    }

    /// Runs a turn in which the agent does what `script` does. Returns the prompt as it arrived.
    pub fn turn(&self, name: &str, flags: &[&str], script: &str) -> String {
        let prompt = format!("do {script}");
        let run = self.spawn(&[&["run", name, &prompt], flags].concat(), b"");
        let mut agent = self.puppet();
        agent.handshake();
        let arrived = agent.expect_prompt();
        self.sh_in(&self.dir_of(name), script);
        agent.reply("did it");
        Finished::from(run).assert(0, "");
        arrived
    }

    /// One line for each file, such as `modified a.txt +1 -1`.
    #[track_caller]
    pub fn changes(&self, name: &str, flags: &[&str]) -> Vec<String> {
        let listed = self.run(&[&["diff", name, "--json"], flags].concat());
        let listed: Value = serde_json::from_str(&listed.assert(0, "").stdout).unwrap();
        let row = |file: &Value| {
            let [status, path] = ["status", "path"].map(|key| file[key].as_str().unwrap());
            match file["kind"].as_str().unwrap() {
                "text" => format!(
                    "{status} {path} +{} -{}",
                    file["additions"], file["deletions"]
                ),
                kind => format!("{status} {path} {kind}"),
            }
        };
        listed["files"]
            .as_array()
            .unwrap()
            .iter()
            .map(row)
            .collect()
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.project.join(name)).unwrap()
    }

    /// All of the repository that looking at it must leave alone.
    pub fn git_state(&self) -> String {
        self.sh(
            "cat .git/index | cksum; git for-each-ref; git stash list; git count-objects; ls .git",
        )
    }

    /// As a window would see the same tasks.
    pub fn window(&self) -> Window {
        let places = Places {
            home: self.home.clone(),
            config_dir: self.config_file().parent().unwrap().to_owned(),
            data_dir: self.data_dir(),
        };
        let runtime = Runtime::new().unwrap();
        let manager = Manager::new(Config::load(places).unwrap(), runtime.handle().clone());
        Window { manager, runtime }
    }

    pub fn task(&self, name: &str) -> Task {
        let manager = &self.window().manager;
        let tasks = manager.tasks().unwrap().tasks;
        let listed = tasks.iter().find(|task| task.name() == name).unwrap();
        manager.task(&listed.id).unwrap()
    }
}

pub struct Window {
    pub manager: Manager,
    pub runtime: Runtime,
}

impl Window {
    pub fn send(&self, task: &Task, command: model::Command) -> Result<(), Refusal> {
        self.runtime.block_on(self.manager.send(&task.id, command))
    }

    pub fn review(&self, task: &Task, command: model::ReviewCommand) -> Result<(), Refusal> {
        self.send(task, model::Command::Review(command))
    }
}

impl Drop for Window {
    fn drop(&mut self) {
        self.runtime.block_on(self.manager.shut_down());
    }
}
