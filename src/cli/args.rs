use clap::Parser;

use super::Context;
use crate::model::{Mode, NewTask, Refusal, Settings};

const EXIT_STATUS: &str =
    "Exit status: 0 done, 1 failed, 2 wrong usage or config, 4 cancelled or interrupted.";

/// One terminal for all your coding agents. With no command, opens on this directory's project.
#[derive(Parser)]
#[command(version, after_help = EXIT_STATUS)]
pub struct Args {
    #[command(subcommand)]
    pub command: Option<Subcommand>,
}

#[derive(clap::Subcommand)]
pub enum Subcommand {
    /// Create a task and open it
    New(New),
    /// Open a task, from any directory
    Resume {
        /// Its name or id, or the start of one. Without it, pick from a list
        name: Option<String>,
    },
    /// Create or continue a task with no TUI, and print the answer
    Run(Run),
    /// List tasks, the most recent first
    Ls(List),
    /// Print a task's transcript
    Log(Log),
    /// Show the code that a repository brings for agents, and let it run
    Trust(super::trust::Args),
}

#[derive(clap::Args)]
pub struct New {
    /// Without it, the first prompt names the task
    pub name: Option<String>,
    /// Send this at once
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub prompt: Option<String>,
    #[command(flatten)]
    pub choices: Choices,
}

#[derive(clap::Args)]
pub struct Run {
    pub name: String,
    /// `-` reads it from stdin
    pub prompt: String,
    /// Print every event as a line of JSON
    #[arg(long)]
    pub json: bool,
    /// Go on without the agent's memory of this task
    #[arg(long)]
    pub fresh: bool,
    #[command(flatten)]
    pub choices: Choices,
}

#[derive(clap::Args)]
pub struct List {
    /// Include archived tasks
    #[arg(long)]
    pub all: bool,
    /// Print a JSON array
    #[arg(long)]
    pub json: bool,
}

#[derive(clap::Args)]
pub struct Log {
    pub name: String,
    /// Print every event as a line of JSON
    #[arg(long)]
    pub json: bool,
}

#[derive(clap::Args)]
pub struct Choices {
    /// A preset such as claude, codex or opencode, or an [agents.NAME] of config.toml
    #[arg(long)]
    pub agent: Option<String>,
    /// As the agent names it
    #[arg(long)]
    pub model: Option<String>,
    /// How hard the model thinks, as the agent names it
    #[arg(long)]
    pub effort: Option<String>,
    /// safe asks before the agent acts; yolo allows everything
    #[arg(long)]
    mode: Option<Mode>,
    /// Short for --mode yolo
    #[arg(long, conflicts_with = "mode")]
    yolo: bool,
}

impl Choices {
    pub fn mode(&self) -> Option<Mode> {
        self.mode.or(self.yolo.then_some(Mode::Yolo))
    }

    pub(super) fn new_task(
        &self,
        context: &Context,
        name: Option<String>,
        topic: &str,
    ) -> Result<NewTask, Refusal> {
        let dir = context.project_root()?;
        Ok(NewTask {
            agent: self
                .agent
                .clone()
                .unwrap_or_else(|| context.manager.default_agent(&dir)),
            dir,
            name,
            topic: topic.to_owned(),
            settings: Settings {
                mode: self.mode().unwrap_or_default(),
                model: self.model.clone(),
                effort: self.effort.clone(),
            },
        })
    }
}
