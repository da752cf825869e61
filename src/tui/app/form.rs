//! The choices for a task that has not been started yet, and their twins for one that has.

use std::path::{Path, PathBuf};

use super::App;
use crate::model::{
    Command, Mode, ModelInfo, NewTask, Project, RunnerKind, Settings, TaskId, Tuning, TuningRange,
    WorkspaceChoice,
};
use crate::session::AgentChoice;

/// Yolo is chosen by name only.
const CYCLE: [Mode; 4] = [Mode::Safe, Mode::Edits, Mode::Auto, Mode::Plan];

pub struct Form {
    pub agents: Vec<AgentChoice>,
    pub dir: PathBuf,
    pub agent: String,
    pub settings: Settings,
    /// The user's own choice, if they have made one.
    pub(super) worktree: Option<bool>,
    /// The task to go to, once the manager has made it.
    pub(super) creating: Option<TaskId>,
}

impl Form {
    /// The choices stay for the next task, yolo apart.
    pub(super) fn submit(&mut self, topic: &str, worktree: bool) -> NewTask {
        let settings = self.settings.clone();
        if settings.mode == Mode::Yolo {
            self.settings.mode = Mode::Safe;
        }
        NewTask {
            dir: self.dir.clone(),
            agent: self.agent.clone(),
            name: None,
            topic: topic.to_owned(),
            workspace: if worktree {
                WorkspaceChoice::Worktree { base: None }
            } else {
                WorkspaceChoice::Shared
            },
            settings,
        }
    }

    pub(super) fn move_to(&mut self, project: Project) {
        (self.dir, self.worktree) = (project.path, None);
        if let Some(agent) = project.last_agent {
            (self.agent, self.settings) = (agent, project.last_settings);
        }
    }

    /// A model is one agent's, and not every agent has every mode.
    pub(super) fn set_agent(&mut self, agent: String) {
        self.agent = agent;
        let mode = Some(self.settings.mode).filter(|&mode| self.check(mode).is_ok());
        self.settings = Settings {
            mode: mode.unwrap_or_default(),
            profile: self.settings.profile.take(),
            runner: self.settings.runner.take(),
            ..Settings::default()
        };
    }

    /// Skips agents that are not installed, unless none is, or the task is to run somewhere else.
    pub(super) fn next_agent(&mut self, is_away: bool) {
        let any_installed = !is_away && self.agents.iter().any(|agent| agent.obstacle.is_none());
        let from_current = self
            .agents
            .iter()
            .skip_while(|agent| agent.name != self.agent);
        let mut following = from_current.skip(1).chain(&self.agents);
        if let Some(next) = following.find(|agent| agent.obstacle.is_none() || !any_installed) {
            self.set_agent(next.name.clone());
        }
    }

    fn check(&self, mode: Mode) -> Result<(), String> {
        let agent = self.agents.iter().find(|agent| agent.name == self.agent);
        let checked = agent.map_or(Ok(()), |agent| {
            agent.capabilities.check(mode, false, &agent.name)
        });
        checked.map_err(|refusal| refusal.message)
    }
}

impl App {
    pub fn agent(&self) -> &str {
        self.entry()
            .map_or(&self.form.agent, |entry| &entry.task.identity.agent)
    }

    pub fn dir(&self) -> &Path {
        self.entry()
            .map_or(&self.form.dir, |entry| &entry.task.identity.dir)
    }

    /// On this machine, the nearest thing to [`Self::dir`].
    pub(super) fn local_dir(&self) -> &Path {
        self.entry()
            .map_or(&self.form.dir, |entry| entry.task.identity.local_dir())
    }

    /// The project's own directory, where its settings are.
    pub(super) fn root(&self) -> &Path {
        self.entry()
            .map_or(&self.form.dir, |entry| entry.task.identity.root())
    }

    /// For a new task: as the project's last one did, and also when another is busy in its directory.
    pub fn wants_worktree(&self) -> bool {
        let tasks = self.board.entries().map(|entry| &entry.task);
        let tasks = tasks.filter(|task| task.identity.root() == self.form.dir);
        let is_crowded = tasks
            .clone()
            .any(|task| task.is_busy() && task.identity.worktree.is_none());
        let last = tasks.max_by_key(|task| task.created);
        let is_possible = last
            .and_then(|task| self.project(task))
            .is_some_and(|status| status.has_commit);
        let is_suggested = is_crowded || last.is_some_and(|task| task.identity.worktree.is_some());
        self.new_runner()
            .is_some_and(|runner| runner.kind != RunnerKind::Container)
            || self
                .form
                .worktree
                .or(self.new_profile().and_then(|profile| profile.worktree))
                .unwrap_or(is_possible && is_suggested)
    }

    pub fn settings(&self) -> &Settings {
        self.entry()
            .map_or(&self.form.settings, |entry| &entry.task.settings)
    }

    pub(super) fn choose_mode(&mut self, mode: Mode) -> Result<(), String> {
        match self.entry_mut() {
            Some(entry) => {
                entry.wanted_mode = Some(mode);
                self.command(Command::SetMode { mode });
            }
            None => self.form.settings.mode = self.form.check(mode).map(|()| mode)?,
        }
        Ok(())
    }

    pub(super) fn next_mode(&mut self) {
        let has_deny_rules = !self.config.permissions.deny.is_empty();
        let is_offered = |&mode: &Mode| match self.entry() {
            Some(entry) => entry
                .task
                .capabilities
                .check(mode, has_deny_rules, "")
                .is_ok(),
            None => self.form.check(mode).is_ok(),
        };
        let mode = self
            .entry()
            .and_then(|entry| entry.wanted_mode)
            .unwrap_or(self.settings().mode);
        let next = CYCLE
            .into_iter()
            .skip_while(|&other| other != mode)
            .skip(1)
            .find(is_offered);
        let chosen = self.choose_mode(next.unwrap_or_default());
        self.notices.extend(chosen.err());
    }

    pub(super) fn choose_model(&mut self, model: Option<String>, effort: Option<String>) {
        if self.current.is_none() {
            self.form.settings.effort = None;
        }
        let chosen = self.tune(
            model,
            Tuning {
                effort,
                ..Tuning::default()
            },
        );
        self.notices.extend(chosen.err());
    }

    pub(super) fn tune(&mut self, model: Option<String>, tuning: Tuning) -> Result<(), String> {
        if self.current.is_some() {
            self.command(Command::SetModel { model, tuning });
            return Ok(());
        }
        let mut settings = Settings {
            model,
            ..self.form.settings.clone()
        }
        .tuned(&tuning);
        if let Some(agent) = self
            .form
            .agents
            .iter()
            .find(|it| it.name == self.form.agent)
        {
            let listed = self.models.get(&agent.name).zip(settings.model.as_ref());
            let range = TuningRange {
                agent: &agent.capabilities,
                model: listed.and_then(|(listed, id)| ModelInfo::find(&listed.models, id)),
            };
            let notices = range.fit(&mut settings, &tuning);
            range.check(&settings).map_err(|refusal| refusal.message)?;
            self.notices.extend(notices);
        }
        self.form.settings = settings;
        Ok(())
    }
}
