//! A throwaway home and project for one subject, with its agent pointed at the scripted model.
//!
//! Settings are the defaults, except that the folder is trusted and compaction is put off, as that
//! would shorten the conversation to be resumed.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::documents::Answer;
use crate::pinned::Pinned;
use crate::stream_agent;
use crate::user::milliseconds;

pub const OURS: &str = env!("CARGO_BIN_EXE_agent-tui");

pub struct Home {
    root: TempDir,
    pub project: PathBuf,
    pub environment: Vec<(String, String)>,
}

impl Home {
    pub fn new() -> Result<Self> {
        // A short name, as the path of a Unix socket must be.
        let root = tempfile::Builder::new()
            .prefix("")
            .rand_bytes(3)
            .tempdir()?;
        let mut home = Self {
            project: root.path().join("project"),
            environment: Vec::new(),
            root,
        };
        let path = home.root.path().display().to_string();
        home.set(&[
            ("HOME", &path),
            ("PATH", "/usr/bin:/bin"),
            ("TERM", "xterm-256color"),
            ("COLORTERM", "truecolor"),
            ("LANG", "C.UTF-8"),
        ]);
        home.edit(".gitconfig", |_| {
            "[user]\nname = Benchmark\nemail = benchmark@example.invalid\n".to_owned()
        })?;
        let command = json!([std::env::current_exe()?, stream_agent::COMMAND]);
        home.configure(&format!(
            "agents.stream = {{ protocol = 'acp', command = {command} }}"
        ))?;
        home.enter("project")?;
        Ok(home)
    }

    pub fn with_agent(agent: Pinned, model_url: &str) -> Result<Self> {
        let mut home = Self::new()?;
        home.environment
            .extend(agent.environment(home.root.path(), model_url));
        let project = home.project.display().to_string();
        match agent {
            Pinned::Claude => {
                home.merge(".claude.json", "projects", json!({project: {"hasTrustDialogAccepted": true}}))?;
                home.set(&[("DISABLE_COMPACT", "1"), ("CLAUDE_CODE_MAX_CONTEXT_TOKENS", "1000000")]);
            }
            // Without the notice, a dialog offers the newer model.
            Pinned::Codex => home.edit(".codex/config.toml", |settings| format!(
                "model_context_window = 1000000\nmodel_auto_compact_token_limit = 1000000\n\
                 projects.{project:?}.trust_level = 'trusted'\nnotice.model_migrations.'gpt-5.5' = 'gpt-6-sol'\n{settings}"
            ))?,
            Pinned::OpenCode => home.set(&[("OPENCODE_DISABLE_AUTOCOMPACT", "1")]),
            Pinned::Pi => home.merge(".pi/agent/settings.json", "compaction", json!({"enabled": false}))?,
            _ => {}
        }
        Ok(home)
    }

    /// Adds top-level keys to our `config.toml`.
    pub fn configure(&self, line: &str) -> Result<()> {
        self.edit(".config/agent-tui/config.toml", |settings| {
            format!("{line}\n{settings}")
        })
    }

    /// Makes a new repository the one that commands run in.
    pub fn enter(&mut self, name: &str) -> Result<()> {
        self.project = self.root.path().join(name);
        fs::create_dir(&self.project)?;
        self.time(&["git", "init", "-qb", "main"])?;
        self.commit()
    }

    pub fn commit(&self) -> Result<()> {
        self.time(&["git", "add", "-A"])?;
        self.time(&[
            "git",
            "-c",
            "gc.auto=0",
            "commit",
            "-qm",
            "Work",
            "--allow-empty",
        ])
        .map(drop)
    }

    pub fn command(&self, argv: &[&str]) -> Command {
        let mut command = Command::new(argv[0]);
        command
            .args(&argv[1..])
            .current_dir(&self.project)
            .env_clear()
            .envs(self.environment.clone());
        command.stdin(Stdio::null());
        command
    }

    /// Runs it to a successful end, and returns the milliseconds that took.
    pub fn time(&self, argv: &[&str]) -> Result<f64> {
        let (mut command, began) = (self.command(argv), Instant::now());
        let output = command.stdout(Stdio::null()).output()?;
        ensure!(
            output.status.success(),
            "{argv:?}: {}",
            String::from_utf8_lossy(&output.stderr)
        );
        Ok(milliseconds(began, Instant::now()))
    }

    /// One turn of the scripted agent, with no window.
    pub fn converse(&self, task: &str, answer: Answer) -> Result<f64> {
        self.time(&[OURS, "run", task, &answer.prompt(), "--agent", "stream"])
    }

    pub fn edit(
        &self,
        path: impl AsRef<Path>,
        change: impl FnOnce(String) -> String,
    ) -> Result<()> {
        let path = self.root.path().join(path);
        fs::create_dir_all(path.parent().unwrap())?;
        Ok(fs::write(
            &path,
            change(fs::read_to_string(&path).unwrap_or_default()),
        )?)
    }

    fn merge(&self, path: &str, key: &str, value: Value) -> Result<()> {
        self.edit(path, |old| {
            let mut settings: Value = serde_json::from_str(&old).unwrap_or_default();
            settings[key] = value;
            settings.to_string()
        })
    }

    fn set(&mut self, variables: &[(&str, &str)]) {
        self.environment.extend(
            variables
                .iter()
                .map(|&(name, value)| (name.to_owned(), value.to_owned())),
        );
    }
}
