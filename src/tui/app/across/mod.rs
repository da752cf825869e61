//! What takes more than one agent: a race, a hand-off, a second opinion, a side question, an import.

mod import;
mod race;

use std::collections::HashMap;
use std::path::PathBuf;

pub use race::{Comparison, RacerFile};

use super::slash::NOT_STARTED;
use super::{App, Borrower, Choice, Effect, Overlay, Page, Purpose, Target, Topic};
use crate::model::{
    Command, Conversation, Entrant, HandOff, Opinion, Refusal, ReviewCommand, Task, TaskId,
};
use crate::tui::keymap::{Action, KeyScope};

/// What an agent is being chosen for.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Racer,
    Successor,
    Reviewer,
}

/// Slow work, which comes back as a [`Finding`].
#[derive(Debug, PartialEq)]
pub enum Errand {
    Brief(Box<Task>, Entrant),
    Opinion(Box<Task>, Entrant),
    Question(Box<Task>, String),
    Diff(Box<Task>),
    /// Without `all`, only of the agents that are known to keep any.
    Conversations {
        dir: PathBuf,
        all: bool,
    },
}

#[derive(Debug)]
pub enum Finding {
    Brief(TaskId, Entrant, Result<String, Refusal>),
    Opinion(TaskId, Result<Opinion, Refusal>),
    Answer(TaskId, String, Result<String, Refusal>),
    Diff(TaskId, Result<Vec<RacerFile>, Refusal>),
    /// Of one agent.
    Conversations(PathBuf, Result<Vec<Conversation>, Refusal>),
}

#[derive(Default)]
pub struct Across {
    /// Those ticked for the next new task.
    pub racers: Vec<Entrant>,
    /// Who is reviewing each task now.
    pub reviewers: HashMap<TaskId, Entrant>,
    /// Each task's latest side question, and its answer once there is one.
    pub questions: HashMap<TaskId, (String, Option<Result<String, Refusal>>)>,
    /// The project that they were listed for, and the conversations.
    past: Option<(PathBuf, Vec<Conversation>)>,
    /// The agent whose brief is being made.
    briefing: Option<Entrant>,
    /// A racer to open the comparison on, once it is there.
    starting: Vec<TaskId>,
}

impl App {
    fn this_task(&self) -> Result<Box<Task>, String> {
        let entry = self.entry().ok_or(NOT_STARTED)?;
        Ok(Box::new(entry.task.clone()))
    }

    /// As of the last frame. One may come twice.
    pub(in crate::tui) fn tasks_in_view(&self) -> impl Iterator<Item = &Task> {
        let listed = self
            .drawn
            .targets
            .iter()
            .filter_map(|(_, target)| match target {
                Target::Choice(choice) if let Choice::Task(id) = &**choice => Some(id),
                _ => None,
            });
        let racers = match &self.overlay {
            Some(Overlay::Race(shown)) => self.racers(&shown.race),
            _ => Vec::new(),
        };
        let entries = listed
            .chain(&self.current)
            .filter_map(|id| self.board.get(id));
        entries.map(|entry| &entry.task).chain(racers)
    }

    /// With no name, asks which.
    pub(super) fn cast(&mut self, role: Role, name: &str) -> Result<(), String> {
        let task = self.this_task()?;
        if name.is_empty() {
            self.overlay = self.open_menu(Topic::Agents(role));
            return Ok(());
        }
        let Ok(entrant) = name.parse::<Entrant>();
        (self.config.agents.get(&entrant.agent)).map_err(|refusal| refusal.message)?;
        let errand = match role {
            Role::Reviewer if self.across.reviewers.contains_key(&task.id) => {
                return Err("A review of this task is under way.".to_owned());
            }
            Role::Reviewer => {
                self.across
                    .reviewers
                    .insert(task.id.clone(), entrant.clone());
                Errand::Opinion(task, entrant)
            }
            _ if !task.is_at_rest() => {
                return Err("Stop the turn, then hand the task off.".to_owned());
            }
            Role::Successor | Role::Racer => {
                self.across.briefing = Some(entrant.clone());
                Errand::Brief(task, entrant)
            }
        };
        self.effects.push(Effect::Across(errand));
        Ok(())
    }

    pub(super) fn candidates(&self, role: Role) -> Vec<Choice> {
        let installed = self
            .form
            .agents
            .iter()
            .filter(|agent| agent.obstacle.is_none());
        let mut agents: Vec<_> = installed.map(|agent| &agent.name).collect();
        match role {
            Role::Racer => {}
            Role::Successor => agents.retain(|agent| *agent != self.agent()),
            Role::Reviewer => agents.sort_by_key(|agent| *agent == self.agent()),
        }
        let with_models = |agent: &String| {
            // An agent's models unfold once it is ticked.
            let is_ticked =
                role == Role::Racer && self.across.racers.iter().any(|it| it.agent == *agent);
            let listed = self.models.get(agent).filter(|_| is_ticked).into_iter();
            let models = listed
                .flat_map(|it| &it.models)
                .map(|model| Some(model.id.clone()));
            let entrant = |model| {
                Choice::Entrant(Entrant {
                    agent: agent.clone(),
                    model,
                })
            };
            [None]
                .into_iter()
                .chain(models)
                .map(entrant)
                .collect::<Vec<_>>()
        };
        agents.into_iter().flat_map(with_models).collect()
    }

    pub(super) fn hand_off(&mut self, task: TaskId, to: Entrant, brief: String) {
        let brief = Some(brief).filter(|brief| !brief.trim().is_empty());
        let command = Command::HandOff(HandOff {
            to,
            brief,
            prompt: None,
        });
        self.effects.push(Effect::Send(task, command));
    }

    /// With no question, shows the last one again.
    pub(super) fn ask_aside(&mut self, question: &str) -> Result<(), String> {
        let task = self.this_task()?;
        if !question.is_empty() {
            self.across
                .questions
                .insert(task.id.clone(), (question.to_owned(), None));
            self.effects
                .push(Effect::Across(Errand::Question(task, question.to_owned())));
        } else if !self.across.questions.contains_key(&task.id) {
            return Err("Put the question after /btw.".to_owned());
        }
        self.overlay = Some(Page::Aside.into());
        Ok(())
    }

    pub(super) fn open_in_agent(&mut self) -> Result<(), String> {
        let task = self.this_task()?;
        self.effects.push(Effect::Lend(Borrower::Agent(task.id)));
        Ok(())
    }

    pub(super) fn on_across_action(&mut self, action: Action) {
        let has_failed = |task: &Task| {
            task.work
                .current_check()
                .is_some_and(|it| it.complaint().is_some())
        };
        let result = match action {
            Action::Race => self.race(""),
            Action::HandOff => self.cast(Role::Successor, ""),
            _ => self.this_task().map(|task| {
                self.command(Command::Review(match has_failed(&task) {
                    true => ReviewCommand::SendCheckFailure,
                    false => ReviewCommand::RunCheck,
                }))
            }),
        };
        self.notices.extend(result.err());
    }

    pub(super) fn on_across_done(
        &mut self,
        id: &TaskId,
        command: &Command,
        result: &Result<(), Refusal>,
    ) {
        match (command, result) {
            (Command::Import(_), _) => self.on_imported(id, result),
            (
                Command::HandOff(HandOff {
                    brief: Some(brief), ..
                }),
                Err(_),
            ) => {
                self.composer().set_aside(brief.clone());
            }
            (Command::Review(ReviewCommand::Land { .. }), Ok(())) => self.end_race(id),
            (Command::Submit { .. }, _) => self.on_racer_started(id, result.is_ok()),
            _ => {}
        }
    }

    pub(super) fn on_finding(&mut self, finding: Finding) {
        match finding {
            // Not if the user has moved on meanwhile: a field would take their typing.
            Finding::Brief(task, to, Ok(brief)) => {
                let is_awaited = self.across.briefing.take_if(|it| *it == to).is_some()
                    && self.current.as_ref() == Some(&task)
                    && self.overlay.is_none();
                if is_awaited {
                    self.overlay = Some(Overlay::field_with(Purpose::Brief(task, to), &brief));
                }
            }
            Finding::Opinion(task, opinion) => {
                self.across.reviewers.remove(&task);
                let name = self.board.get(&task).map_or("", |entry| entry.task.name());
                let key = self.keymap.key(KeyScope::Leader, Action::Diff);
                self.notices.push(match opinion {
                    Ok(it) if it.comments.is_empty() => {
                        format!("{} has reviewed `{name}`.", it.agent)
                    }
                    Ok(it) => format!(
                        "{} has reviewed `{name}`. {key} there shows the comments.",
                        it.agent
                    ),
                    Err(refusal) => format!("The review of `{name}` failed. {refusal}"),
                });
            }
            Finding::Answer(task, question, answer) => {
                let asked = self.across.questions.get_mut(&task);
                if let Some((_, place)) = asked.filter(|(latest, _)| *latest == question) {
                    *place = Some(answer);
                    if !matches!(
                        self.overlay,
                        Some(Overlay::Page {
                            page: Page::Aside,
                            ..
                        })
                    ) {
                        self.notices
                            .push("Your side question is answered. /btw shows it.".to_owned());
                    }
                }
            }
            Finding::Diff(task, files) => {
                if let Some(Overlay::Race(comparison)) = &mut self.overlay {
                    comparison.diffs.insert(task, files);
                }
            }
            Finding::Conversations(dir, Ok(found)) => self.on_conversations(&dir, found),
            Finding::Brief(.., Err(refusal)) | Finding::Conversations(_, Err(refusal)) => {
                self.notices.push(refusal.message);
            }
        }
    }
}
