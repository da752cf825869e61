//! A throwaway home and project, and the real binary run in them with a cleared environment.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use serde_json::Value;
use tempfile::TempDir;

use super::{Pty, Puppet, puppet};

/// The one that Cargo built, unless an installed one is to be tested.
pub fn binary() -> PathBuf {
    let installed = std::env::var_os("AGENT_TUI_BINARY");
    installed.map_or(env!("CARGO_BIN_EXE_agent-tui").into(), PathBuf::from)
}

pub struct Sandbox {
    pub home: PathBuf,
    pub project: PathBuf,
    /// Where commands run.
    pub cwd: PathBuf,
    pub environment: Vec<(String, String)>,
    _root: TempDir,
}

#[derive(Debug)]
pub struct Finished {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Sandbox {
    /// Its default agent is a [`Puppet`]. No real agent is on its PATH.
    pub fn new() -> Self {
        let root = TempDir::new().unwrap();
        let top = root.path().canonicalize().unwrap();
        let (home, project) = (top.join("home"), top.join("shop"));
        fs::create_dir_all(&home).unwrap();
        assert!(
            Command::new("git")
                .args(["init", "-q"])
                .arg(&project)
                .status()
                .unwrap()
                .success()
        );
        let programs = top.join("bin");
        fs::create_dir(&programs).unwrap();
        for program in ["sh", "git", "cat", "mkfifo", "sleep"] {
            std::os::unix::fs::symlink(which::which(program).unwrap(), programs.join(program))
                .unwrap();
        }
        let environment = [
            ("HOME", home.to_str().unwrap()),
            ("PATH", programs.to_str().unwrap()),
            ("TERM", "xterm-256color"),
            // Keeps the built-in agent from an Ollama on this machine.
            ("OLLAMA_HOST", ""),
        ];
        let sandbox = Self {
            environment: environment
                .map(|(name, value)| (name.to_owned(), value.to_owned()))
                .into(),
            cwd: project.clone(),
            home,
            project,
            _root: root,
        };
        sandbox.configure("", "");
        sandbox
    }

    /// `prelude` is shell that runs before the puppet, as a wrapper script would.
    pub fn configure(&self, settings: &str, prelude: &str) {
        let command =
            toml::Value::from(vec!["sh", "-c", &format!("{prelude}\n{}", puppet::SCRIPT)]);
        let config = format!(
            "default_agent = 'puppet'\n{settings}\n[agents.puppet]\nprotocol = 'acp'\ncommand = {command}\n"
        );
        self.write(&self.config_file(), &config);
    }

    pub fn config_file(&self) -> PathBuf {
        self.own_dir(".config").join("config.toml")
    }

    pub fn data_dir(&self) -> PathBuf {
        self.own_dir(".local/share")
    }

    fn own_dir(&self, on_linux: &str) -> PathBuf {
        let parent = if cfg!(target_os = "macos") {
            "Library/Application Support"
        } else {
            on_linux
        };
        self.home.join(parent).join("agent-tui")
    }

    pub fn write(&self, path: &Path, content: &str) {
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    /// Puts a shell script on the PATH. Another process writes it, as a file that any thread here has
    /// had open for writing may be inherited by a fork, and then cannot be run.
    pub fn install(&self, name: &str, script: &str) {
        let path = self.home.with_file_name("bin").join(name);
        let mut writer = Command::new("sh");
        writer
            .args([
                "-c",
                r#"printf '#!/bin/sh\n%s\n' "$1" >"$0" && chmod +x "$0""#,
            ])
            .arg(path)
            .arg(script);
        assert!(writer.status().unwrap().success());
    }

    /// The next agent that the binary starts.
    pub fn puppet(&self) -> Puppet {
        Puppet::await_launch(&self.home)
    }

    pub fn tui(&self, args: &[&str]) -> Pty {
        self.tui_sized((160, 48), args)
    }

    pub fn tui_sized(&self, size: (u16, u16), args: &[&str]) -> Pty {
        Pty::spawn(&binary(), args, &self.environment, &self.cwd, size)
    }

    pub fn spawn(&self, args: &[&str], stdin: &[u8]) -> Child {
        let mut command = Command::new(binary());
        command
            .args(args)
            .env_clear()
            .envs(self.environment.clone())
            .current_dir(&self.cwd);
        command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let mut child = command.spawn().unwrap();
        // It may refuse without reading it all.
        child.stdin.take().unwrap().write_all(stdin).ok();
        child
    }

    pub fn run(&self, args: &[&str]) -> Finished {
        self.spawn(args, b"").into()
    }

    /// Runs a turn that the puppet answers with `reply`.
    pub fn converse(&self, args: &[&str], reply: &str) -> Finished {
        let run = self.spawn(args, b"");
        let mut agent = self.puppet();
        agent.handshake();
        agent.expect_prompt();
        agent.reply(reply);
        run.into()
    }

    pub fn tasks(&self) -> Vec<Value> {
        serde_json::from_str(&self.run(&["ls", "--json"]).stdout).unwrap()
    }

    pub fn task_dir(&self, name: &str) -> PathBuf {
        let task = self
            .tasks()
            .into_iter()
            .find(|task| task["name"] == name)
            .unwrap();
        self.data_dir()
            .join("tasks")
            .join(task["id"].as_str().unwrap())
    }

    pub fn events(&self, name: &str) -> Vec<Value> {
        let log = self.run(&["log", name, "--json"]).stdout;
        log.lines()
            .map(|line| serde_json::from_str(line).unwrap())
            .collect()
    }
}

impl From<Child> for Finished {
    fn from(child: Child) -> Self {
        let output = child.wait_with_output().unwrap();
        Self {
            code: output.status.code(),
            stdout: String::from_utf8(output.stdout).unwrap(),
            stderr: String::from_utf8(output.stderr).unwrap(),
        }
    }
}

impl Finished {
    #[track_caller]
    pub fn assert(&self, code: i32, on_stderr: &str) -> &Self {
        assert!(
            self.code == Some(code) && self.stderr.contains(on_stderr),
            "{self:#?}"
        );
        self
    }
}
