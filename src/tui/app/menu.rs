//! Everything that is a list to choose from, and what its keys do.

use crossterm::event::{KeyCode, KeyEvent};

use super::{App, Choice, Composer, Effect, Overlay, Role};
use crate::model::export::CodeBlock;
use crate::model::{Command, ModelInfo};
use crate::session::{Origin, SourcedRule};
use crate::tui::keymap::{Action, KeyScope};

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
    /// Those that agents keep, to import.
    Conversations,
    Subagents {
        is_zoomed: bool,
    },
    /// The rows of that pane, to find one by its name.
    FindSubagent,
    Queue,
    Rules,
    Models,
    Efforts(ModelInfo),
    Projects,
    Themes,
    Turns(TurnFor),
    Agents(Role),
    Files,
    Palette,
    History,
    Find,
    Copy(Vec<CodeBlock>),
}

#[derive(Clone, Copy, PartialEq)]
pub enum TurnFor {
    Diff,
    Rewind,
}

impl Topic {
    /// Whether it opens with a filter. In the others, letters are keys.
    fn is_typed_into(&self) -> bool {
        !matches!(
            self,
            Self::TaskList
                | Self::Subagents { .. }
                | Self::Queue
                | Self::Rules
                | Self::Turns(_)
                | Self::Copy(_)
        )
    }

    /// The keys that it has beyond those of every list.
    pub fn scope(&self) -> KeyScope {
        match self {
            Self::TaskList => KeyScope::Tasks,
            Self::Queue => KeyScope::Queue,
            Self::Subagents { .. } => KeyScope::Services,
            Self::Models => KeyScope::Models,
            Self::Agents(Role::Racer) => KeyScope::Racers,
            Self::Find => KeyScope::Find,
            _ => KeyScope::List,
        }
    }
}

impl App {
    pub(super) fn open_menu(&mut self, topic: Topic) -> Option<Overlay> {
        self.load_for(&topic);

        let mut menu = Menu {
            query: topic.is_typed_into().then(Box::default),
            topic,
            selected: 0,
        };
        let first = match menu.topic {
            Topic::Themes => Some(Choice::Theme(self.config.looks.theme.clone())),
            Topic::TaskList => self.current.clone().map(Choice::Task),
            _ => None,
        };
        if first.is_some() {
            self.select(&mut menu, first.as_ref());
        }
        Some(Overlay::Menu(menu))
    }

    /// Asks for what the list is made from.
    fn load_for(&mut self, topic: &Topic) {
        let effect = match topic {
            Topic::AllTasks => {
                self.look_for_conversations(false);
                Effect::List
            }
            Topic::Conversations => return self.look_for_conversations(true),
            Topic::TaskList | Topic::Projects | Topic::Palette | Topic::Find => Effect::List,
            Topic::History => Effect::LoadSent,
            Topic::Files => self.paths_to_load(),
            Topic::Themes => Effect::LoadThemes,
            Topic::Rules => Effect::LoadRules(self.root().to_owned()),
            Topic::Models => self.models_to_load(self.agent(), false),
            Topic::Subagents { .. }
            | Topic::FindSubagent
            | Topic::Queue
            | Topic::Efforts(_)
            | Topic::Turns(_)
            | Topic::Copy(_)
            | Topic::Agents(_) => return,
        };
        self.effects.push(effect);
    }

    pub fn menu(&self) -> Option<&Menu> {
        match &self.overlay {
            Some(Overlay::Menu(menu)) => Some(menu),
            _ => None,
        }
    }

    /// Returns what is open afterwards.
    pub(super) fn on_menu_key(&mut self, mut menu: Menu, key: KeyEvent) -> Option<Overlay> {
        let is_text = matches!(key.code, KeyCode::Char(_) | KeyCode::Right)
            && !key
                .modifiers
                .contains(crossterm::event::KeyModifiers::CONTROL);
        let action = self
            .keymap
            .action(menu.topic.scope(), key)
            .or(self.keymap.action(KeyScope::List, key));
        let action =
            action.filter(|&action| action == Action::Pick || !(is_text && menu.query.is_some()));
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
            (Some(Action::Filter), Topic::Subagents { .. }, Some(_)) => {
                return self.open_menu(Topic::FindSubagent);
            }
            (Some(Action::Filter), Topic::Queue | Topic::Rules | Topic::Turns(_), _) => {
                menu.query = Some(Box::default())
            }
            // Their actions are letters, which a filter would take.
            (Some(Action::Open), Topic::Queue | Topic::Rules, choice) => {
                menu.query = None;
                self.select(&mut menu, choice.as_ref());
            }
            (Some(Action::Everywhere), ..) => self.switch_search_scope(),
            (Some(Action::Refresh), ..) => {
                self.effects.push(self.models_to_load(self.agent(), true))
            }
            (Some(action), _, Some(choice)) => return self.on_choice(action, choice, menu),
            (Some(_), _, None) => {}
            (None, ..) => {
                if let Some(query) = &mut menu.query {
                    query.edit(key, &self.keymap);
                    menu.selected = 0;
                }
            }
        }
        Some(Overlay::Menu(menu))
    }

    pub(super) fn on_choice(
        &mut self,
        action: Action,
        choice: Choice,
        mut menu: Menu,
    ) -> Option<Overlay> {
        match (choice, action, &mut menu.topic) {
            (choice, Action::Open, Topic::FindSubagent) => {
                (menu.topic, menu.query) = (Topic::Subagents { is_zoomed: false }, None);
                self.select(&mut menu, Some(&choice));
            }
            (_, _, Topic::FindSubagent) => {}
            (Choice::Task(id), Action::Open, _) => {
                self.show(Some(id));
                return None;
            }
            (Choice::Action(scope, action, _), Action::Open, _) => {
                return self.run_action(scope, action);
            }
            (Choice::Command(index), Action::Open, _) => return self.run_command(index, None),
            (Choice::Hit(position), Action::Open, _) => return self.go_to_hit(position),
            (Choice::Sent(index), Action::Open, _) => {
                let text = self.sent.get(index)?.text.clone();
                self.composer().clear();
                self.composer().insert(&text);
                return None;
            }
            (Choice::Block(block), Action::Open, _) => {
                self.copy(&block.code);
                return None;
            }
            (Choice::Task(id), ..) => {
                return self
                    .on_task_action(action, id)
                    .or(Some(Overlay::Menu(menu)));
            }
            (Choice::Service(name), ..) => return self.on_service_action(action, name, menu),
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
                    Effect::RemoveRule(self.root().to_owned(), sourced),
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
            // The picker shows why one cannot be used.
            (Choice::Theme(name), Action::Open, _) if self.choose_theme(&name).is_ok() => {
                return None;
            }
            (Choice::File(path), Action::Open, _) => {
                self.open_review(super::Subject::File(path.as_str().into()));
                return None;
            }
            (Choice::Turn(turn), Action::Open, Topic::Turns(purpose)) => {
                match purpose {
                    TurnFor::Diff => self.show_changes(crate::model::Scope::Turn(Some(turn))),
                    TurnFor::Rewind => self.open_review(super::Subject::Rewind(turn)),
                }
                return None;
            }
            (Choice::Entrant(entrant), Action::Pick, _) => {
                self.tick_racer(entrant.clone());
                menu.query = Some(Box::default());
                self.select(&mut menu, Some(&Choice::Entrant(entrant)));
            }
            (_, Action::Open, Topic::Agents(Role::Racer)) if self.is_racing() => return None,
            (_, Action::Open, Topic::Agents(Role::Racer)) => {
                let key = self.keymap.key(KeyScope::Racers, Action::Pick);
                self.notices
                    .push(format!("A race takes two or more. {key} ticks one."));
            }
            (Choice::Entrant(entrant), Action::Open, &mut Topic::Agents(role)) => {
                let cast = self.cast(role, &entrant.to_string());
                self.notices.extend(cast.err());
                return None;
            }
            (Choice::Conversation(conversation), Action::Open, _) => {
                self.import(conversation);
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
}
