//! All that passes between the app and the loop that does its I/O.

use std::path::PathBuf;
use std::sync::Arc;

use super::supplies::SuppliesFor;
use super::{Errand, Fetch, Fetched, Finding, Offer, Paths, Query, RunId, RunState, Subject};
use crate::config::ThemeFiles;
use crate::model::{Command, ModelInfo, Refusal, Supply, Task, TaskId};
use crate::session::{
    Batch, DraftOf, Hit, Listing, ProjectStatus, Reach, RosterEntry, Sent, Snapshot, SourcedRule,
};
use crate::tui::render::highlight::Highlighted;

/// I/O that the app wants done. What comes of it returns as an [`Update`].
#[derive(Debug, PartialEq)]
pub enum Effect {
    Send(TaskId, Command),
    List,
    LoadProjects,
    Load(TaskId, Reach),

    LoadDraft(DraftOf),
    /// With what was last stored from here.
    ReloadDraft(DraftOf, String),
    LoadRules(PathBuf),
    LoadSupplies(SuppliesFor),
    RemoveRule(PathBuf, SourcedRule),
    LoadRoster(PathBuf),
    LoadDiagnostics(TaskId),
    LoadThemes,
    SaveTheme(String),
    LoadModels {
        agent: String,
        runner: String,
        refresh: bool,
    },
    PasteImage(DraftOf),
    LoadPaths(PathBuf, Option<Box<Task>>),
    MatchPaths(Arc<Paths>, String),
    LoadSent,
    Remember(Sent),
    /// A command line, and the directory to run it in.
    /// Where this task runs, or else on this machine.
    RunShell(RunId, String, PathBuf, Option<Box<Task>>),
    StopShell(RunId),
    /// Any search before it is given up.
    Find(Option<Query>),
    Copy(String),
    /// With no file, the Markdown comes back.
    Export(TaskId, Option<PathBuf>),
    Review(Box<Task>, Subject, Fetch),
    Across(Errand),
    Alert(String),
    /// The first step of quitting: asks which tasks this process runs.
    PrepareToQuit,
    /// Quits, and interrupts the work that a plain quit leaves running.
    StopAll,
    /// Hands the terminal over. [`Update::Returned`] follows.
    Lend(Borrower),
    Redraw,
    Quit,
}

#[derive(Debug, PartialEq)]
pub enum Borrower {
    Shell,
    Demo,
    /// Lines count from 1.
    Editor {
        file: PathBuf,
        line: Option<usize>,
    },
    DraftEditor(String),
    /// The own TUI of this task's agent.
    Agent(TaskId),
}

#[derive(Debug)]
pub enum Update {
    Events(Batch),
    /// Some events were missed.
    Lagged,
    RunsHere(std::collections::HashSet<TaskId>),
    Done(TaskId, Command, Result<(), Refusal>),
    Listed(Result<Listing, Refusal>),
    Loaded(TaskId, Result<Box<Snapshot>, Refusal>),
    Draft(DraftOf, Result<String, Refusal>),
    /// What was last stored from here, and what is stored now.
    DraftReloaded(DraftOf, String, String),
    Highlighted(Highlighted),
    Projects(Vec<ProjectStatus>),
    Rules(Vec<SourcedRule>),
    Supplies(SuppliesFor, Result<Vec<Supply>, String>),
    Roster(Vec<RosterEntry>),
    Diagnostics(String),
    Themes(ThemeFiles),
    Models(String, Catalogue),
    PastedImage(DraftOf, PathBuf),
    Paths(Paths),
    Offers(String, Vec<Offer>),
    Sent(Vec<Sent>),
    /// With more output.
    Shell(RunId, Vec<u8>, RunState),
    /// Of the search with this number. `None` ends them.
    Hits(u64, Option<Vec<Hit>>),
    Exported(String),
    /// All that is kept in this file.
    ServiceOutput(PathBuf, String),
    Told(String),
    Review(TaskId, Subject, Fetched),
    Across(Finding),
    /// The terminal is ours again, with the new text if the draft was edited.
    Returned(Result<Option<String>, String>),
    Failed(Refusal),
}

#[derive(Debug)]
pub struct Catalogue {
    pub models: Vec<ModelInfo>,
    /// That the agent is being asked, or why that failed.
    pub remark: Option<String>,
}
