//! The state of one window.

mod across;
mod answering;
mod arranging;
mod attention;
mod board;
mod browsing;
mod choices;
mod clock;
mod completion;
mod composer;
mod composing;
mod copying;
mod drafts;
mod effect;
mod form;
mod history;
mod inquiries;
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
mod updates;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use jiff::Timestamp;

pub use across::{Comparison, Errand, Finding, RacerFile, Role};
pub use answering::{OpenRequest, applies};
pub use board::{Board, Entry};
pub use choices::{Choice, fuzzy};
pub use clock::Armed;
pub use completion::{Completion, Offer, Paths};
pub use composer::Composer;
pub use effect::{Borrower, Catalogue, Effect, Update};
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
use super::render::highlight::{Highlights, Job};
use super::theme::{Theme, Themes};
use super::view::Drawn;
use crate::config::Config;
use crate::model::{Command, Project, Settings, Task, TaskId};
use crate::session::{AgentChoice, DraftOf, ProjectStatus, Sent, SourcedRule};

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

/// How much of the screen is out of date.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Damage {
    None,
    Composer,
    All,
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
    pub(super) inquiries: inquiries::Inquiries,
    pub(super) shows_settled: bool,
    /// Whether the terminal's window is in front, as far as it says.
    has_focus: bool,
    pub(super) composers: HashMap<DraftOf, Composer>,
    pub(super) completion: Option<Completion>,
    paths: Arc<Paths>,
    /// Oldest first. Read when it is first looked through.
    pub(super) sent: Vec<Sent>,
    /// Drafts that were cleared before a later message. They are never written to disk.
    unsent: Vec<Sent>,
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
            inquiries: Default::default(),
            shows_settled: false,
            has_focus: true,
            composers: HashMap::new(),
            completion: None,
            paths: Default::default(),
            sent: Vec::new(),
            unsent: Vec::new(),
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
}
