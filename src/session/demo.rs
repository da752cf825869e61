//! The demo's world: a home directory of its own, with a repository, that goes when this does.

use std::path::{Path, PathBuf};
use std::{fs, io};

use jiff::Timestamp;
use tempfile::TempDir;

use super::Manager;
use crate::agent::demo::Script;
use crate::config::{Config, Places};
use crate::model::{
    Command, Message, Mode, NewTask, Refusal, RefusalCode, Settings, Submit, TaskId,
    WorkspaceChoice,
};
use crate::workspace;

const CONFIG: &str = r#"default_agent = "demo"

[agents.demo]
protocol = "demo"
command = ["demo"]

[permissions]
allow = ["shell(npm test)", "shell(npm test *)"]
"#;

pub struct Demo {
    _home: TempDir,
    pub config: Config,
    pub repository: PathBuf,
    script: Script,
}

impl Demo {
    /// Of the user's own settings, only the looks and the keys apply.
    pub fn set_up(own: Config) -> Result<Self, Refusal> {
        let unmade = |error: io::Error| {
            RefusalCode::Storage.because(format!(
                "Cannot make the demo's temporary directory: {error}. Check TMPDIR."
            ))
        };
        let home = TempDir::with_prefix("agent-tui-demo-").map_err(unmade)?;
        let root = home.path().canonicalize().map_err(unmade)?;
        let places = Places {
            config_dir: root.join("config"),
            data_dir: root.join("data"),
            home: root.clone(),
        };
        let (repository, script) = (root.join("shop"), Script::load());
        write(&places.config_file(), CONFIG).map_err(unmade)?;
        std::os::unix::fs::symlink(own.places.themes_dir(), places.themes_dir()).map_err(unmade)?;
        for (path, text) in &script.files {
            write(&repository.join(path), text).map_err(unmade)?;
        }
        workspace::make_throwaway_repository(&repository)?;

        let mut config = Config::load(places)?;
        config.agents.keep_only("demo");
        (config.looks, config.keys) = (own.looks, own.keys);
        (config.mouse, config.vim, config.notify) = (own.mouse, own.vim, false);
        Ok(Self {
            _home: home,
            config,
            repository,
            script,
        })
    }

    /// Sets each task to work in a worktree of its own. Returns the first.
    pub async fn start(&self, manager: &Manager) -> Result<TaskId, Refusal> {
        let mut tasks = Vec::new();
        for part in &self.script.tasks {
            let (id, (agent, settings)) = (TaskId::random(), manager.defaults(&self.repository));
            let new = NewTask {
                dir: self.repository.clone(),
                agent,
                name: Some(part.name.clone()),
                topic: String::new(),
                workspace: WorkspaceChoice::Worktree { base: None },
                settings: Settings {
                    mode: Mode::Edits,
                    ..settings
                },
            };
            manager.send(&id, Command::Create(new.into())).await?;
            let message = Message::new(part.prompt.clone(), Timestamp::now());
            let how = Submit::Send;
            manager.send(&id, Command::Submit { message, how }).await?;
            tasks.push(id);
        }
        let first = tasks.into_iter().next();
        first.ok_or_else(|| RefusalCode::NotFound.because("The script has no tasks."))
    }
}

fn write(path: &Path, text: &str) -> io::Result<()> {
    fs::create_dir_all(path.parent().unwrap_or(path))?;
    fs::write(path, text)
}
