//! The state of one window.

mod across;
mod answering;
mod attention;
mod board;
mod browsing;
mod choices;
mod completion;
mod composer;
mod composing;
mod copying;
mod form;
mod history;
mod keys;
mod looks;
mod menu;
mod mouse;
mod overlay;
mod palette;
mod placing;
mod quitting;
mod reader;
mod review;
mod search;
mod services;
mod shell;
pub mod slash;
mod supplies;
mod tour;
mod typing;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};

pub use across::{Comparison, Errand, Finding, RacerFile, Role};
pub use answering::{OpenRequest, Progress, applies};
pub use board::{Board, Entry};
pub use choices::{Choice, fuzzy};
pub use completion::{Completion, Offer, Paths};
pub use composer::Composer;
pub use form::Form;
pub use menu::{Menu, Topic, TurnFor};
pub use mouse::Target;
pub use overlay::{Overlay, Page, Purpose};
pub use reader::Reader;
pub use review::{Fetch, Fetched, Review, Subject, Summary};
pub use search::{Query, Search};
pub use shell::{RunId, RunState};

use super::keymap::Keymap;
use super::render::Links;
use super::render::highlight::{Highlighted, Highlights, Job};
use super::theme::{Theme, Themes};
use super::view::Drawn;
use crate::config::{Config, ThemeFiles};
use crate::model::{Command, EventKind, ModelInfo, Project, Refusal, Settings, Task, TaskId};
use crate::session::{
    AgentChoice, Batch, DraftOf, Hit, Listing, ProjectStatus, Reach, Sent, Snapshot, SourcedRule,
};

const TICK: Duration = Duration::from_secs(1);
/// How long the first of two presses counts.
const REPEAT_WINDOW: SignedDuration = SignedDuration::from_secs(2);

pub struct Setup {
    pub config: Config,
    pub project_root: PathBuf,
    pub agents: Vec<AgentChoice>,
    /// The agent and settings that a new task starts from.
    pub defaults: (String, Settings),
    pub opening: Opening,
    /// For the task that it opens on.
    pub first_command: Option<Command>,
}

/// What the window shows first.
pub enum Opening {
    NewTask,
    Task(Box<Task>),
    /// The same, with the demo's guide.
    Tour(Box<Task>),
    Picker,
}

/// I/O that the app wants done. What comes of it returns as an [`Update`].
#[derive(Debug, PartialEq)]
pub enum Effect {
    Send(TaskId, Command),
    List,
    LoadProjects,
    Load(TaskId, Reach),

    LoadDraft(DraftOf),
    LoadRules(PathBuf),
    LoadSupplies(supplies::SuppliesFor),
    RemoveRule(PathBuf, SourcedRule),
    LoadThemes,
    SaveTheme(String),
    LoadModels {
        agent: String,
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
    Highlighted(Highlighted),
    Projects(Vec<ProjectStatus>),
    Rules(Vec<SourcedRule>),
    Supplies(
        supplies::SuppliesFor,
        Result<Vec<crate::model::Supply>, String>,
    ),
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

/// How much of the screen is out of date.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Damage {
    None,
    Composer,
    All,
}

/// A key that changes what the next one means.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Armed {
    Leader,
    /// The first of two escapes.
    Interrupt {
        until: Timestamp,
    },
    Rewind {
        until: Timestamp,
    },
    Quit {
        until: Timestamp,
    },
    /// The draft looked like a mistyped command.
    SendAnyway,
}

#[derive(Debug)]
pub struct Catalogue {
    pub models: Vec<ModelInfo>,
    /// That the agent is being asked, or why that failed.
    pub remark: Option<String>,
}

pub struct App {
    pub(super) config: Config,
    pub(super) keymap: Keymap,

    pub(super) theme: Theme,
    pub(super) themes: Themes,
    pub(super) shown_theme: looks::Shown,
    pub(super) now: Timestamp,
    pub(super) board: Board,
    /// `None` while a new task is being composed.
    pub(super) current: Option<TaskId>,
    /// A task to go to, of which no event has come yet.
    awaited: Option<TaskId>,
    pub(super) form: Form,
    pub(super) across: across::Across,
    pub(super) projects: Vec<ProjectStatus>,
    pub(super) rules: Vec<SourcedRule>,
    /// By agent.
    pub(super) models: HashMap<String, Catalogue>,
    /// As last looked up.
    supplies: Option<(
        supplies::SuppliesFor,
        Result<Vec<crate::model::Supply>, String>,
    )>,
    pub(super) shows_settled: bool,
    /// Whether the terminal's window is in front, as far as it says.
    has_focus: bool,
    pub(super) composers: HashMap<DraftOf, Composer>,
    pub(super) completion: Option<Completion>,
    paths: Arc<Paths>,
    /// Oldest first. Read when it is first looked through.
    pub(super) sent: Vec<Sent>,
    runs: Vec<shell::ShellRun>,
    last_run: RunId,
    /// By [`crate::model::Service::output`], of those that were last in view.
    pub(super) service_outputs: HashMap<PathBuf, String>,
    pub(super) search: Search,
    pub(super) mouse: mouse::Mouse,
    pub(super) overlay: Option<Overlay>,
    pub(super) armed: Option<Armed>,
    /// Shown above the composer until the next key.
    pub(super) notices: Vec<String>,
    pub(super) unfolded: bool,
    pub(super) highlights: Highlights,
    pub(super) links: Links,
    tour: Option<tour::Tour>,
    pub(super) drawn: Drawn,
    /// Queued messages on their way back to a draft.
    taken_back: HashMap<crate::model::MessageId, String>,
    effects: Vec<Effect>,
}

impl App {
    pub fn new(setup: Setup, now: Timestamp) -> Self {
        let (keymap, key_problems) = Keymap::new(&setup.config.keys);
        let mut app = Self {
            theme: Theme::default(),
            themes: Themes {
                colors: setup.config.looks.colors.unwrap_or_default(),
                ..Themes::default()
            },
            shown_theme: looks::Shown::default(),
            notices: [setup.config.warnings.clone(), key_problems].concat(),
            keymap,
            board: Board::new(Project::id_of(&setup.project_root)),
            config: setup.config,

            now,
            current: None,
            awaited: None,
            across: across::Across::default(),
            form: Form {
                agents: setup.agents,
                dir: setup.project_root,
                agent: setup.defaults.0,
                settings: setup.defaults.1,
                creating: None,
                worktree: None,
            },
            projects: Vec::new(),
            rules: Vec::new(),
            supplies: None,
            models: HashMap::new(),
            shows_settled: false,
            has_focus: true,
            composers: HashMap::new(),
            completion: None,
            paths: Default::default(),
            sent: Vec::new(),
            runs: Vec::new(),
            last_run: RunId::default(),
            service_outputs: HashMap::new(),
            search: Search::default(),
            mouse: mouse::Mouse::default(),
            overlay: None,
            armed: None,
            unfolded: false,
            highlights: Highlights::default(),
            links: Links::default(),
            tour: match &setup.opening {
                Opening::Tour(lead) => Some(tour::Tour::of(lead.id.clone())),
                _ => None,
            },
            drawn: Drawn::default(),
            taken_back: HashMap::new(),
            effects: vec![Effect::LoadThemes],
        };
        match setup.opening {
            Opening::NewTask => app.show(None),
            Opening::Task(task) | Opening::Tour(task) => {
                let id = task.id.clone();
                app.board.add(*task);
                app.show(Some(id));
                setup
                    .first_command
                    .into_iter()
                    .for_each(|command| app.command(command));
            }
            Opening::Picker => {
                app.show(None);
                app.overlay = app.open_menu(Topic::AllTasks);
            }
        }
        app.effects.push(Effect::List);
        app.effects.push(Effect::LoadProjects);
        app
    }

    pub fn take_effects(&mut self) -> Vec<Effect> {
        std::mem::take(&mut self.effects)
    }

    pub fn take_highlight_jobs(&mut self) -> Vec<Job<String>> {
        self.highlights.take_missed()
    }

    pub(super) fn has_unsaved_drafts(&self) -> bool {
        self.composers.values().any(Composer::is_unsaved)
    }

    pub(super) fn take_unsaved_drafts(&mut self) -> Vec<(DraftOf, String)> {
        let unsaved = self
            .composers
            .iter_mut()
            .filter(|(_, composer)| composer.is_unsaved());
        let take = |(owner, composer): (&DraftOf, &mut Composer)| {
            composer.mark_saved();
            (owner.clone(), composer.text())
        };
        unsaved.map(take).collect()
    }

    pub fn set_time(&mut self, now: Timestamp) {
        self.now = now;
    }

    /// How soon something on screen changes with time alone. With `None`, no timer runs.
    pub(super) fn next_tick(&self) -> Option<Duration> {
        let guard = self
            .overlay
            .as_ref()
            .and_then(|overlay| overlay.guarded_until(self.now))
            .or_else(|| self.review()?.guarded_until(self.now));
        let shows_a_clock = matches!(
            self.armed,
            Some(Armed::Interrupt { .. } | Armed::Rewind { .. } | Armed::Quit { .. })
        ) || self.board.entries().any(|entry| !entry.task.is_at_rest());
        guard
            .map(|end| end.duration_since(self.now).unsigned_abs())
            .or(shows_a_clock.then_some(TICK))
    }

    pub(super) fn on_tick(&mut self) {
        let now = self.now;
        self.armed.take_if(|armed| matches!(*armed, Armed::Interrupt { until } | Armed::Rewind { until } | Armed::Quit { until } if until <= now));
    }

    pub fn on_update(&mut self, update: Update) {
        let selection = self.menu().and_then(|menu| self.selection(menu));
        match update {
            Update::Events(batch) => self.on_events(&batch),
            Update::Lagged => {
                self.reload_where(|entry| entry.history.is_some() || entry.task.needs_owner());
                self.effects.push(Effect::List);
            }
            Update::Done(task, command, result) => {
                self.on_review_done(&task, &command, &result);
                self.on_across_done(&task, &command, &result);
                self.on_done(task, command, result);
            }
            Update::Listed(Ok(listing)) => {
                self.notices.extend(listing.problems);
                let stale = self.board.merge(listing.tasks);
                self.reload_where(|entry| stale.contains(&entry.task.id));
            }
            Update::Across(finding) => self.on_finding(finding),
            Update::Projects(projects) => self.projects = projects,
            Update::Supplies(of, supplies) => self.on_supplies(of, supplies),
            Update::Rules(rules) => self.rules = rules,
            Update::Themes(own) => self.on_themes(own),
            Update::Returned(Ok(Some(edited))) if edited == self.composer().field.text() => {}
            Update::Returned(Ok(Some(edited))) => self.composer().field.set(&edited),
            Update::Paths(paths) => self.on_paths(paths),
            Update::Offers(query, offers) => self.on_offers(query, offers),
            Update::Sent(sent) => self.on_sent_loaded(sent),
            Update::Shell(id, output, state) => self.on_shell(id, &output, state),
            Update::Hits(number, hits) => self.on_hits(number, hits),
            Update::ServiceOutput(file, text) => self.on_service_output(file, text),
            Update::Exported(markdown) => self.copy(&markdown),
            Update::Returned(Ok(None)) => self.refresh_reviews(None),
            Update::Review(task, subject, fetched) => self.on_fetched(&task, &subject, fetched),
            Update::Returned(Err(notice)) | Update::Told(notice) => self.notices.push(notice),
            Update::Models(agent, catalogue) => drop(self.models.insert(agent, catalogue)),
            Update::PastedImage(owner, path) => {
                self.attach(owner, &self.config.places.abbreviate(&path))
            }
            Update::RunsHere(tasks) => self.ask_to_quit(&tasks),
            Update::Loaded(id, Ok(snapshot)) => {
                let meanwhile = self.board.loaded(&id, Some(*snapshot));
                self.alert_about(&meanwhile);
            }
            Update::Loaded(id, Err(refusal)) => {
                self.board.loaded(&id, None);
                self.notices.push(refusal.message);
            }
            Update::Draft(owner, Ok(text)) => self.composers.entry(owner).or_default().load(&text),
            Update::Highlighted(highlighted) => self.highlights.learn(highlighted),
            Update::Listed(Err(refusal))
            | Update::Draft(_, Err(refusal))
            | Update::Failed(refusal) => {
                self.notices.push(refusal.message);
            }
        }
        self.notices.dedup();
        self.close_stale_request();
        if let Some(id) = self.awaited.take_if(|id| self.board.get(id).is_some()) {
            self.show(Some(id));
        }
        if self.entry().is_none() && self.current.is_some() {
            self.show(None);
        }
        if let Some(Overlay::Menu(mut menu)) = self
            .overlay
            .take_if(|overlay| matches!(overlay, Overlay::Menu(_)))
        {
            self.select(&mut menu, selection.as_ref());
            self.overlay = Some(Overlay::Menu(menu));
        }
        self.mark_seen();
    }

    fn on_events(&mut self, batch: &[crate::model::Event]) {
        let Some(id) = batch.first().map(|event| &event.task) else {
            return;
        };
        // What another process logs can come again, and news is told once.
        let seq = self.board.get(id).map_or(0, |entry| entry.task.seq);
        let batch = &batch
            [batch.partition_point(|event| event.seq <= seq && event.kind != EventKind::Deleted)..];
        if batch
            .first()
            .is_some_and(|event| event.kind == EventKind::Deleted)
        {
            self.on_deleted(id);
        }
        if !self.board.apply(batch) {
            self.reload_where(|entry| entry.task.id == *id);
        }
        if self.board.get(id).is_none() {
            self.effects.push(Effect::List);
        }
        self.alert_about(batch);
        if let Some(tour) = &mut self.tour {
            batch.iter().for_each(|event| tour.observe(event));
        }
        self.on_review_events(id, batch);
        self.on_racer_events(id, batch);
        // A new task can add a project, and a turn can change its branch.
        if batch.iter().any(|event| {
            matches!(
                event.kind,
                EventKind::Created { .. } | EventKind::TurnFinished { .. }
            )
        }) {
            self.effects.push(Effect::LoadProjects);
        }
        if self
            .form
            .creating
            .take_if(|creating| creating == id)
            .is_some()
            && self.current.is_none()
        {
            // What was typed in the meantime was meant for the new task.
            let typed = self.composer().take();
            self.composers
                .entry(DraftOf::Task(id.clone()))
                .or_default()
                .prepend(&typed);

            self.show(Some(id.clone()));
        }
    }

    fn reload_where(&mut self, which: impl Fn(&Entry) -> bool) {
        let stale = self.board.entries_mut().filter(|entry| which(entry));
        self.effects.extend(stale.filter_map(Entry::reload));
    }

    /// Rendering found that the reader has reached the oldest item in memory.
    pub(super) fn load_older(&mut self) {
        let effect = self.entry_mut().and_then(Entry::load_older);
        self.effects.extend(effect);
    }

    fn show(&mut self, task: Option<TaskId>) {
        if self.current != task
            && let Some(left) = self.entry_mut()
        {
            left.viewport.last_seen = Some(left.task.seq);
        }
        (self.current, self.completion) = (task, None);
        self.mark_seen();
        let owner = self.draft_owner();
        if !self.composers.contains_key(&owner) {
            self.composers.insert(owner.clone(), Composer::default());
            self.effects.push(Effect::LoadDraft(owner));
        }
        let unread = self.entry_mut().filter(|entry| entry.history.is_none());
        let effect = unread.and_then(Entry::load_end);
        self.effects.extend(effect);
    }

    pub(super) fn entry(&self) -> Option<&Entry> {
        self.board.get(self.current.as_ref()?)
    }

    pub(super) fn entry_mut(&mut self) -> Option<&mut Entry> {
        self.board.get_mut(self.current.as_ref()?)
    }

    pub(super) fn draft_owner(&self) -> DraftOf {
        match &self.current {
            Some(id) => DraftOf::Task(id.clone()),
            None => DraftOf::NewTaskIn(self.board.here.clone()),
        }
    }

    pub(super) fn composer(&mut self) -> &mut Composer {
        self.composers.entry(self.draft_owner()).or_default()
    }

    pub(super) fn draft_is_empty(&self) -> bool {
        self.composers
            .get(&self.draft_owner())
            .is_none_or(Composer::is_empty)
    }

    /// Sends a command to the task on screen.
    fn command(&mut self, command: Command) {
        self.effects
            .extend(self.current.clone().map(|id| Effect::Send(id, command)));
    }

    pub(super) fn project(&self, task: &Task) -> Option<&ProjectStatus> {
        self.projects
            .iter()
            .find(|status| status.project.id == task.identity.project)
    }

    pub(super) fn project_name(&self, task: &Task) -> String {
        self.project(task).map_or_else(
            || Project::default_name(&task.identity.dir),
            |status| status.project.name.clone(),
        )
    }

    pub fn current_name(&self) -> Option<&str> {
        self.entry().map(|entry| entry.task.name())
    }

    fn repeat_deadline(&self) -> Timestamp {
        self.now + REPEAT_WINDOW
    }
}
