use clap::Parser;

use super::{Context, control, requests};
use crate::model::{Mode, NewTask, Refusal, Settings, Stage, State, Tuning, WorkspaceChoice};

const EXIT_STATUS: &str = "Exit status: 0 done, 1 failed, 2 wrong usage or config, 3 needs you, 4 cancelled or interrupted, 124 timed out.";

/// One terminal for all your coding agents. With no command, opens on this directory's project.
#[derive(Parser)]
#[command(version, after_help = EXIT_STATUS)]
pub struct Args {
    #[command(subcommand)]
    pub command: Option<Subcommand>,
}

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Subcommand {
    /// Take a two-minute tour with scripted agents; needs no agent, key or network
    Demo,
    /// Create a task and open it
    New(New),
    /// Open a task, from any directory
    Resume {
        /// Its name or id, or the start of one. Without it, pick from a list
        name: Option<String>,
    },
    /// Create or continue a task with no TUI, and print the answer
    Run(super::run::Args),
    /// Give a task a message, and print what became of it
    Send(super::send::Args),
    /// Allow what a task asks for, or approve its plan
    Approve(requests::Approve),
    /// Deny what a task asks for, or decline its question or plan
    Deny {
        #[command(flatten)]
        which: requests::Which,
        /// The agent reads this
        #[arg(long, value_name = "TEXT")]
        reason: Option<String>,
    },
    /// Answer a task's question, or return its plan with feedback
    Answer {
        #[command(flatten)]
        which: requests::Which,
        /// Words or a choice's number, with commas between choices and ; between questions
        text: String,
    },
    /// Interrupt a task's turn
    Cancel(control::Cancel),
    /// Return when a task has nothing left to do, or needs you
    Wait(super::wait::Args),
    /// Print a task's state, requests, queue and subagents
    Show {
        name: String,
        /// Print all that is known of it as JSON
        #[arg(long)]
        json: bool,
    },
    /// Resume or change a task's queue
    Queue {
        name: String,
        #[command(subcommand)]
        change: control::Queue,
    },
    /// Change a task's mode, model, effort, context size or fast mode
    Set {
        name: String,
        #[command(flatten)]
        changes: control::Changes,
    },
    /// Give a task any command that a window can, as JSON
    Command { name: String, json: String },
    /// List tasks, the most recent first
    Ls(List),
    /// Print a task's transcript
    Log(Log),
    /// Print a task as Markdown
    Export { name: String },
    /// Print what a task has changed: in colour, as a patch when piped, or as JSON
    Diff(super::diff::Args),
    /// Go back to before a turn: the code, the conversation or both
    Rewind(super::review::Rewind),
    /// Make a new task from a task's past, and print its name
    Fork(super::review::Fork),
    /// Commit a task's work and bring it into the base branch
    Land(super::review::Land),
    /// Run the project's check on a task's files
    Check(super::across::Check),
    /// List, start and stop the services of tasks
    #[command(subcommand)]
    Service(super::service::Args),
    /// Give one prompt to several agents, in a worktree each, and compare them
    Race(super::across::RaceArgs),
    /// Go on with a task on another agent
    Handoff(super::across::HandOffArgs),
    /// Have another agent review a task's changes
    Review(super::across::Review),
    /// Ask about a task without adding to its conversation
    Btw { name: String, question: String },
    /// List the conversations that agents have had in this project, or make tasks of them
    Import(super::import::Args),
    /// Go on with a task in its agent's own TUI, and then take in what happened there
    Open { name: String },
    /// Bring back a task's worktree that was deleted by hand
    Remake { name: String },
    /// Show the code that a repository brings for agents, and let it run
    Trust(super::trust::Args),
    /// Give a task another name
    Rename { name: String, new_name: String },
    /// Keep a task at the top of lists
    Pin { name: String },
    /// Undo a pin
    Unpin { name: String },
    /// Mark a task done and end its agent
    Settle { name: String },
    /// Make a settled task active again
    Reopen { name: String },
    /// Put a task away for good; it can still be read
    Archive { name: String },
    /// Delete a task's record, transcript and worktree, never your project's files
    Rm {
        name: String,
        /// Even if it is not archived, or its worktree has work that exists nowhere else
        #[arg(long)]
        force: bool,
    },
    /// List, rename, clear or remove projects
    #[command(subcommand)]
    Project(Project),
    /// Print a script that completes commands in this shell
    Completions { shell: clap_complete::Shell },
    /// Write the manual pages to a directory, such as ~/.local/share/man/man1
    Man { dir: std::path::PathBuf },
    /// List the agents, with their versions and what each lacks
    Agents {
        /// Print a JSON array
        #[arg(long)]
        json: bool,
    },
    /// Check the config, the terminal, and each agent and profile
    Doctor(super::doctor::Args),
    /// Log in on a runner, or print the Dockerfile of a container
    Runner(super::runner::Args),
    /// List the instructions, skills, MCP servers, subagents and hooks that a task gets
    Resources(super::resources::Args),
    /// Apply a profile to its agent's managed home, and sum up what the agent is given
    Sync(super::sync::Args),
    /// Install and manage plugins
    #[command(subcommand)]
    Plugin(super::plugin::Command),
    /// Print the JSON Schema of config.toml
    Schema,
    /// Ends what a killed agent-tui left running. Its guard calls this
    #[command(hide = true)]
    Sweep { token: String },
}

impl Args {
    /// In its own way, so they need not be printed first.
    pub fn shows_config_warnings(&self) -> bool {
        matches!(
            self.command,
            None | Some(Subcommand::New(_) | Subcommand::Resume { .. } | Subcommand::Doctor(_))
        )
    }

    /// Whether it may start work that outlasts it.
    pub fn can_leave_work(&self) -> bool {
        !matches!(
            self.command,
            Some(
                Subcommand::Demo
                    | Subcommand::Btw { .. }
                    | Subcommand::Import(_)
                    | Subcommand::Diff(_)
                    | Subcommand::Export { .. }
                    | Subcommand::Ls(_)
                    | Subcommand::Agents { .. }
                    | Subcommand::Doctor(_)
                    | Subcommand::Resources(_)
                    | Subcommand::Sync(_)
                    | Subcommand::Plugin(_)
                    | Subcommand::Log(_)
                    | Subcommand::Wait(_)
                    | Subcommand::Show { .. }
            )
        )
    }
}

#[derive(clap::Subcommand)]
pub enum Project {
    /// List projects, the oldest first
    Ls {
        /// Print a JSON array
        #[arg(long)]
        json: bool,
    },
    /// Name a project; an empty name restores the directory's
    Rename { project: String, name: String },
    /// Delete a project's tasks that are not busy
    Clear {
        project: String,
        /// Do it; without this, only say what would go
        #[arg(long)]
        force: bool,
    },
    /// Forget a project whose tasks are all archived, and delete them
    Rm { project: String },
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
pub struct List {
    /// Include archived tasks
    #[arg(long)]
    pub all: bool,
    /// Only those of this project, by name or directory
    #[arg(long)]
    pub project: Option<String>,
    /// Only those that run on this agent
    #[arg(long)]
    pub agent: Option<String>,
    /// Only those in this state, as --json spells it
    #[arg(long, value_parser = by_name::<State>)]
    pub state: Option<State>,
    /// Only those in this stage: active, settled or archived
    #[arg(long, value_parser = by_name::<Stage>)]
    pub stage: Option<Stage>,
    /// Print a JSON array
    #[arg(long)]
    pub json: bool,
}

#[derive(clap::Args)]
pub struct Log {
    pub name: String,
    /// Go on printing as things happen
    #[arg(long, short)]
    pub follow: bool,
    /// Print every event as a line of JSON
    #[arg(long)]
    pub json: bool,
    /// Only the events that follow the one with this `seq`
    #[arg(long, value_name = "SEQ", requires = "json")]
    pub after: Option<u64>,
    /// Print the end of the agent's stderr instead, and what it said that was not understood
    #[arg(long, conflicts_with_all = ["follow", "json"])]
    pub diagnostics: bool,
}

#[derive(clap::Args)]
pub struct Choices {
    /// A preset such as claude, codex or opencode, or an [agents.NAME] of config.toml
    #[arg(long)]
    pub agent: Option<String>,
    /// A [profiles.NAME] of config.toml, or `default` for none
    #[arg(long)]
    pub profile: Option<String>,
    /// As the agent names it
    #[arg(long)]
    pub model: Option<String>,
    #[command(flatten)]
    pub tuning: TuningFlags,
    #[command(flatten)]
    pub mode: ModeFlags,
    /// Where it runs: `container`, a [runners.NAME] of config.toml, or `host`
    #[arg(long)]
    pub runner: Option<String>,
    /// Work in a git worktree and on a branch of its own
    #[arg(long)]
    pub worktree: bool,
    /// The ref that the worktree starts from, in place of HEAD
    #[arg(long, value_name = "REF", requires = "worktree")]
    base: Option<String>,
    /// Work in this directory as it is, such as a checkout of your own
    #[arg(long, conflicts_with = "worktree")]
    pub dir: Option<std::path::PathBuf>,
    #[command(flatten)]
    pub own: super::overrides::OverrideFlags,
}

#[derive(Clone, clap::Args)]
pub struct TuningFlags {
    /// How hard the model thinks, as the agent names it, or `default`
    #[arg(long)]
    effort: Option<String>,
    /// The most context to use before compacting, such as 200k or 1m, or `default`
    #[arg(long, value_name = "TOKENS", value_parser = Tuning::context_size)]
    context: Option<u32>,
    /// Use the agent's fast mode, which costs more
    #[arg(long)]
    fast: bool,
    /// Stop asking for fast mode
    #[arg(long, conflicts_with = "fast")]
    no_fast: bool,
}

impl TuningFlags {
    pub fn chosen(&self) -> Tuning {
        Tuning {
            effort: self.effort.clone(),
            context: self.context,
            fast: (self.fast || self.no_fast).then_some(self.fast),
        }
    }
}

#[derive(clap::Args)]
pub struct ModeFlags {
    /// safe (the default), edits, auto, plan or yolo
    #[arg(long)]
    mode: Option<Mode>,
    /// Short for --mode yolo
    #[arg(long, conflicts_with = "mode")]
    yolo: bool,
}

impl ModeFlags {
    pub fn chosen(&self) -> Option<Mode> {
        self.mode.or(self.yolo.then_some(Mode::Yolo))
    }
}

impl Choices {
    pub(super) fn new_task(
        &self,
        context: &Context,
        name: Option<String>,
        topic: &str,
    ) -> Result<NewTask, Refusal> {
        let dir = context.project_root()?;
        let (agent, usual) =
            (context.manager).start_from(&dir, self.agent.as_deref(), self.profile.as_deref())?;
        let profile = context.manager.config().profiles.of(&usual)?;
        // Only a profile's mode and effort go without saying.
        let last = Settings {
            mode: profile.map(|_| usual.mode).unwrap_or_default(),
            effort: usual
                .effort
                .filter(|_| profile.is_some() || self.model.is_none()),
            ..usual
        };
        Ok(NewTask {
            agent,
            dir,
            name,
            topic: topic.to_owned(),
            workspace: match &self.dir {
                Some(dir) => WorkspaceChoice::Existing { dir: dir.clone() },
                None if self.worktree || profile.is_some_and(|it| it.worktree == Some(true)) => {
                    WorkspaceChoice::Worktree {
                        base: self.base.clone(),
                    }
                }
                None => WorkspaceChoice::Shared,
            },
            settings: Settings {
                runner: self.runner.clone(),
                overrides: self.own.overrides().into(),
                mode: self.mode.chosen().unwrap_or(last.mode),
                model: self
                    .model
                    .clone()
                    .or(last.model)
                    .filter(|model| model != Settings::DEFAULT),
                ..last
            }
            .tuned(&self.tuning.chosen()),
        })
    }
}

pub(super) fn by_name<T: serde::de::DeserializeOwned>(name: &str) -> Result<T, serde_json::Error> {
    serde_json::from_value(name.to_lowercase().into())
}
