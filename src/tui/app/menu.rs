//! Everything that is a list to choose from: what is in each, and what its keys do.

use std::cmp::Reverse;

use crossterm::event::{KeyCode, KeyEvent};

use super::{App, Composer, Effect, Overlay, Purpose};
use crate::model::{Command, MessageId, ModelInfo, Settings, Stage, SubagentId, TaskId};
use crate::session::{self, Origin, ProjectStatus, SourcedRule};
use crate::tui::keymap::{Action, Scope};

pub struct Menu {
    pub topic: Topic,
    pub selected: usize,
    /// While there is one, letters go into it and not to actions.
    pub query: Option<Box<Composer>>,
}

#[derive(Clone, PartialEq)]
pub enum Topic {
    TaskList,
    AllTasks,
    Subagents { is_zoomed: bool },
    Queue,
    Rules,
    Models,
    Efforts(ModelInfo),
    Projects,
}

#[derive(Clone, PartialEq)]
pub enum Choice {
    Task(TaskId),
    /// The line that the settled tasks fold into.
    Settled(usize),
    Subagent(SubagentId),
    Queued(MessageId),
    Rule(SourcedRule),
    /// `None` is the agent's default.
    Model(Option<ModelInfo>),
    Effort(String),
    Project(ProjectStatus),
}

impl Topic {
    /// The keys that it has beyond those of every list.
    pub fn scope(&self) -> Scope {
        match self {
            Self::TaskList => Scope::Tasks,
            Self::Queue => Scope::Queue,
            Self::Models => Scope::Models,
            _ => Scope::List,
        }
    }
}

impl App {
    pub(super) fn open_menu(&mut self, topic: Topic) -> Option<Overlay> {
        match &topic {
            Topic::TaskList | Topic::AllTasks | Topic::Projects => self.effects.push(Effect::List),
            Topic::Rules => self.effects.push(Effect::LoadRules(self.dir().to_owned())),
            Topic::Models => self.effects.push(Effect::LoadModels {
                agent: self.agent().to_owned(),
                refresh: false,
            }),
            Topic::Subagents { .. } | Topic::Queue | Topic::Efforts(_) => {}
        }
        let is_searched = matches!(
            topic,
            Topic::AllTasks | Topic::Models | Topic::Efforts(_) | Topic::Projects
        );
        let mut menu = Menu {
            topic,
            selected: 0,
            query: is_searched.then(Box::default),
        };
        if menu.topic == Topic::TaskList {
            self.select(&mut menu, self.current.clone().map(Choice::Task).as_ref());
        }
        Some(Overlay::Menu(menu))
    }

    pub fn menu(&self) -> Option<&Menu> {
        match &self.overlay {
            Some(Overlay::Menu(menu)) => Some(menu),
            _ => None,
        }
    }

    /// In the order shown, with the best matches first if there is a query.
    pub fn choices(&self, menu: &Menu) -> Vec<Choice> {
        let all = self.all_choices(&menu.topic);
        let query = menu
            .query
            .as_ref()
            .map(|query| query.text().trim().to_owned());
        let Some(query) = query.filter(|query| !query.is_empty()) else {
            return all;
        };
        let texts: Vec<_> = all.iter().map(|choice| self.searchable(choice)).collect();
        let matches =
            frizbee::Matcher::new(query.as_str(), &frizbee::Config::default()).match_list(&texts);
        let mut found: Vec<_> = matches
            .iter()
            .map(|found| all[found.index as usize].clone())
            .collect();
        if menu.topic == Topic::Models && found.is_empty() {
            let unlisted = ModelInfo {
                id: query,
                name: "not listed".to_owned(),
                efforts: Vec::new(),
                takes_images: true,
            };
            found.push(Choice::Model(Some(unlisted)));
        }
        found
    }

    pub fn selection(&self, menu: &Menu) -> Option<Choice> {
        self.choices(menu)
            .into_iter()
            .take(menu.selected.saturating_add(1))
            .next_back()
    }

    /// Keeps the selection on its choice when the list changes around it.
    pub(super) fn select(&self, menu: &mut Menu, wanted: Option<&Choice>) {
        let choices = self.choices(menu);
        let position = choices.iter().position(|choice| Some(choice) == wanted);
        menu.selected = position.unwrap_or(menu.selected.min(choices.len().saturating_sub(1)));
    }

    pub fn all_choices(&self, topic: &Topic) -> Vec<Choice> {
        let task = self.entry().map(|entry| &entry.task);
        let of = |entry: &super::Entry| Choice::Task(entry.task.id.clone());
        match topic {
            Topic::TaskList => {
                let settled: Vec<_> = self
                    .board
                    .entries()
                    .filter(|entry| entry.task.stage == Stage::Settled)
                    .map(of)
                    .collect();
                let fold = (!settled.is_empty()).then_some(Choice::Settled(settled.len()));
                let active = self.board.grouped().into_iter().map(of);
                active
                    .chain(fold)
                    .chain(settled.into_iter().filter(|_| self.shows_settled))
                    .collect()
            }
            Topic::AllTasks => {
                let mut entries: Vec<_> = self.board.entries().collect();
                entries.sort_by_key(|entry| {
                    (
                        entry.task.stage == Stage::Archived,
                        Reverse((entry.task.pinned, entry.task.updated)),
                    )
                });
                entries.into_iter().map(of).collect()
            }
            Topic::Subagents { .. } => {
                let tree = task.into_iter().flat_map(|task| task.subagent_tree());
                tree.map(|(_, subagent)| Choice::Subagent(subagent.spawn.id.clone()))
                    .collect()
            }
            Topic::Queue => task
                .iter()
                .flat_map(|task| &task.queue)
                .map(|message| Choice::Queued(message.id.clone()))
                .collect(),
            Topic::Rules => self
                .rules
                .iter()
                .cloned()
                .chain(task.into_iter().flat_map(session::grants))
                .map(Choice::Rule)
                .collect(),
            Topic::Models => {
                let listed = self
                    .models
                    .get(self.agent())
                    .into_iter()
                    .flat_map(|catalogue| &catalogue.models);
                let named = listed
                    .filter(|model| model.id != Settings::DEFAULT)
                    .cloned()
                    .map(Some);
                [None].into_iter().chain(named).map(Choice::Model).collect()
            }
            Topic::Efforts(model) => [Settings::DEFAULT.to_owned()]
                .into_iter()
                .chain(model.efforts.clone())
                .map(Choice::Effort)
                .collect(),
            Topic::Projects => {
                let mut projects: Vec<_> = self
                    .projects
                    .iter()
                    .filter(|status| !status.is_missing)
                    .cloned()
                    .collect();
                projects.sort_by_key(|status| Reverse(status.project.last_used));
                projects.into_iter().map(Choice::Project).collect()
            }
        }
    }

    fn searchable(&self, choice: &Choice) -> String {
        let task = self.entry().map(|entry| &entry.task);
        let text = match choice {
            Choice::Task(id) => self.board.get(id).map(|entry| {
                let (task, project) = (&entry.task, self.project_name(&entry.task));
                format!(
                    "{} {} {} {} {project}",
                    task.name(),
                    task.title.as_deref().unwrap_or_default(),
                    task.identity.agent,
                    task.standing()
                )
            }),
            Choice::Subagent(id) => {
                task.and_then(|task| Some(task.subagent(id)?.spawn.description.clone()))
            }
            Choice::Queued(id) => task.and_then(|task| {
                Some(
                    task.queue
                        .iter()
                        .find(|message| message.id == *id)?
                        .text
                        .clone(),
                )
            }),
            Choice::Rule(sourced) => Some(sourced.rule.to_string()),
            Choice::Model(model) => Some(
                model
                    .as_ref()
                    .map_or(Settings::DEFAULT.to_owned(), |model| {
                        format!("{} {}", model.id, model.name)
                    }),
            ),
            Choice::Effort(effort) => Some(effort.clone()),
            Choice::Project(status) => Some(format!(
                "{} {}",
                status.project.name,
                status.project.path.display()
            )),
            Choice::Settled(_) => None,
        };
        crate::model::text::headline(&text.unwrap_or_default())
    }

    /// Returns what is open afterwards.
    pub(super) fn on_menu_key(&mut self, mut menu: Menu, key: KeyEvent) -> Option<Overlay> {
        let is_text = matches!(key.code, KeyCode::Char(_) | KeyCode::Right)
            && !key
                .modifiers
                .contains(crossterm::event::KeyModifiers::CONTROL);
        let action = menu.topic.scope().action(key).or(Scope::List.action(key));
        let action = action.filter(|_| !(is_text && menu.query.is_some()));
        let selection = self.selection(&menu);
        match (action, &mut menu.topic, selection) {
            (
                Some(Action::Back),
                Topic::Subagents {
                    is_zoomed: zoom @ true,
                },
                _,
            ) => *zoom = false,
            (Some(Action::Back), ..) => return None,
            (
                Some(action @ (Action::Up | Action::Down)),
                Topic::Subagents { is_zoomed: true },
                Some(Choice::Subagent(id)),
            ) => {
                self.entry_mut()?
                    .subagent_viewports
                    .entry(id)
                    .or_default()
                    .scroll(action.step());
            }
            (Some(action @ (Action::Up | Action::Down)), ..) => {
                menu.selected = menu.selected.saturating_add_signed(action.step());
                self.select(&mut menu, None);
            }
            (Some(Action::Filter), Topic::TaskList, _) => return self.open_menu(Topic::AllTasks),
            (Some(Action::Filter), Topic::Queue | Topic::Rules, _) => {
                menu.query = Some(Box::default())
            }
            (Some(Action::Refresh), ..) => self.effects.push(Effect::LoadModels {
                agent: self.agent().to_owned(),
                refresh: true,
            }),
            (Some(action), _, Some(choice)) => return self.on_choice(action, choice, menu),
            (Some(_), _, None) => {}
            (None, ..) => {
                if let Some(query) = &mut menu.query {
                    query.edit(key);
                    menu.selected = 0;
                }
            }
        }
        Some(Overlay::Menu(menu))
    }

    fn on_choice(&mut self, action: Action, choice: Choice, mut menu: Menu) -> Option<Overlay> {
        match (choice, action, &mut menu.topic) {
            (Choice::Task(id), Action::Open, _) => {
                self.show(Some(id));
                return None;
            }
            (Choice::Task(id), ..) => {
                return self
                    .on_task_action(action, id)
                    .or(Some(Overlay::Menu(menu)));
            }
            (Choice::Queued(id), ..) => {
                return self
                    .on_queue_action(action, id)
                    .or(Some(Overlay::Menu(menu)));
            }
            (Choice::Settled(_), Action::Open, _) => self.shows_settled ^= true,
            (Choice::Subagent(_), Action::Open, Topic::Subagents { is_zoomed }) => {
                *is_zoomed ^= true
            }
            (Choice::Subagent(subagent), Action::Stop, _) => {
                self.command(Command::StopSubagent { subagent })
            }
            (
                Choice::Rule(SourcedRule {
                    rule,
                    origin: Origin::Task,
                    ..
                }),
                Action::Stop,
                _,
            ) => self.command(Command::Revoke { rule }),
            (Choice::Rule(sourced), Action::Stop, _) => {
                let warning = format!(
                    "This takes the {} rule {} out of its file.",
                    sourced.list.name(),
                    sourced.rule
                );
                return self.confirm(
                    warning,
                    "remove",
                    Effect::RemoveRule(self.dir().to_owned(), sourced),
                );
            }
            (Choice::Model(Some(model)), Action::Open, _) if !model.efforts.is_empty() => {
                return self.open_menu(Topic::Efforts(model));
            }
            (Choice::Model(model), Action::Open, _) => {
                self.choose_model(model.map(|model| model.id), None);
                return None;
            }
            (Choice::Effort(effort), Action::Open, Topic::Efforts(model)) => {
                self.choose_model(Some(model.id.clone()), Some(effort));
                return None;
            }
            (Choice::Project(status), Action::Open, _) => {
                self.form.move_to(status.project);
                return None;
            }
            _ => {}
        }
        Some(Overlay::Menu(menu))
    }

    /// Returns what opens in the menu's place, if anything.
    fn on_task_action(&mut self, action: Action, id: TaskId) -> Option<Overlay> {
        let task = &self.board.get(&id)?.task;
        let confirm = |warning: &str, verb, command| {
            self.confirm(
                format!("`{}` {warning}", task.name()),
                verb,
                Effect::Send(id.clone(), command),
            )
        };
        let command = match action {
            Action::Stop => Command::Cancel,
            Action::Pin => Command::Pin {
                pinned: !task.pinned,
            },
            Action::Settle if task.stage == Stage::Active => Command::SetStage {
                stage: Stage::Settled,
            },
            Action::Settle => Command::SetStage {
                stage: Stage::Active,
            },
            Action::Rename => return Some(Overlay::field_with(Purpose::Rename(id), task.name())),
            Action::Archive => {
                return confirm(
                    "can be read once archived, but never continued.",
                    "archive",
                    Command::SetStage {
                        stage: Stage::Archived,
                    },
                );
            }
            Action::Delete => {
                return confirm(
                    "is stopped and its transcript deleted. Your files stay.",
                    "delete",
                    Command::Delete { force: true },
                );
            }
            _ => return None,
        };
        self.effects.push(Effect::Send(id, command));
        None
    }

    fn on_queue_action(&mut self, action: Action, id: MessageId) -> Option<Overlay> {
        let task = &self.entry()?.task;
        let (queued, position) = task
            .queue
            .iter()
            .zip(1_usize..)
            .find(|(message, _)| message.id == id)?;
        let text = queued.text.clone();
        let command = match action {
            Action::Edit => {
                return Some(Overlay::field_with(
                    Purpose::EditQueued(task.id.clone(), queued.clone()),
                    &text,
                ));
            }
            Action::MoveUp => Command::MoveQueued {
                message: id,
                position: position - 1,
            },
            Action::MoveDown => Command::MoveQueued {
                message: id,
                position: position + 1,
            },
            Action::SendNow => Command::SendQueuedNow { message: id },
            Action::Resume => Command::ResumeQueue,
            Action::Stop => {
                self.composer().set_aside(text);
                Command::Unqueue { message: id }
            }
            Action::Clear => {
                let effect = Effect::Send(task.id.clone(), Command::ClearQueue);
                return self.confirm(
                    "Every queued message is removed unsent.".to_owned(),
                    "clear",
                    effect,
                );
            }
            _ => return None,
        };
        self.command(command);
        None
    }
}
