//! What is in each menu.

use std::cmp::Reverse;

use super::slash::COMMANDS;
use super::{App, Menu, Topic};
use crate::model::export::CodeBlock;
use crate::model::{
    Conversation, Entrant, MessageId, ModelInfo, Settings, Stage, SubagentId, TaskId,
};
use crate::session::{self, Needle, ProjectStatus, SourcedRule};
use crate::tui::keymap::{Action, KeyScope};

#[derive(Clone, PartialEq)]
pub enum Choice {
    Task(TaskId),
    /// The line that the settled tasks fold into.
    Settled(usize),
    Subagent(SubagentId),
    Service(String),
    Queued(MessageId),
    Rule(SourcedRule),
    /// `None` is the agent's default.
    Model(Option<ModelInfo>),
    Effort(String),
    Project(ProjectStatus),
    Theme(String),
    /// With its help.
    Action(KeyScope, Action, &'static str),
    // These three are indices: of our commands, of what was sent, and of the search's hits.
    Command(usize),
    Sent(usize),
    Hit(usize),
    Block(CodeBlock),
    Turn(u32),
    Entrant(Entrant),
    /// One that an agent keeps, and that is no task yet.
    Conversation(Conversation),
    File(String),
}

impl App {
    /// In the order shown, with the best matches first if there is a query.
    pub fn choices(&self, menu: &Menu) -> Vec<Choice> {
        let all = self.all_choices(&menu.topic);
        let query = menu
            .query
            .as_ref()
            .map(|query| query.text().trim().to_owned());
        if menu.topic == Topic::Files {
            return self
                .paths
                .files(self.dir(), &query.unwrap_or_default())
                .map(Choice::File)
                .collect();
        }
        let Some(query) = query.filter(|query| !query.is_empty() && menu.topic != Topic::Find)
        else {
            return all;
        };
        // Prompts are long enough for a fuzzy match to be found in any, and the latest should stay first.
        if menu.topic == Topic::History {
            let words: Vec<_> = query.split_whitespace().filter_map(Needle::new).collect();
            let has_all = |choice: &Choice| matches!(choice, Choice::Sent(index) if words.iter().all(|word| word.is_in(&self.sent[*index].text)));
            return all.into_iter().filter(has_all).collect();
        }
        let texts: Vec<_> = all.iter().map(|choice| self.searchable(choice)).collect();
        let mut found: Vec<_> = fuzzy(&query, &texts)
            .map(|index| all[index].clone())
            .collect();
        if menu.topic == Topic::Models && found.is_empty() {
            let unlisted = ModelInfo {
                id: query,
                name: "not listed".to_owned(),
                efforts: Vec::new(),
                takes_images: true,
                fast_mode: None,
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
                entries
                    .into_iter()
                    .map(of)
                    .chain(self.importable())
                    .collect()
            }
            Topic::Conversations => self.importable().collect(),
            Topic::Subagents { .. } | Topic::FindSubagent => {
                let tree = task.into_iter().flat_map(|task| task.subagent_tree());
                let services = task.iter().flat_map(|task| &task.services);
                services
                    .map(|service| Choice::Service(service.name.clone()))
                    .chain(tree.map(|(_, subagent)| Choice::Subagent(subagent.spawn.id.clone())))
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
            // There are too many to list but by a query.
            Topic::Files => Vec::new(),
            Topic::Turns(_) => task
                .iter()
                .flat_map(|task| &task.work.turns)
                .rev()
                .map(|turn| Choice::Turn(turn.number))
                .collect(),
            Topic::Agents(role) => self.candidates(*role),
            Topic::Palette => self.palette(),
            Topic::History => self.distinct_sent().map(Choice::Sent).collect(),
            Topic::Find => (0..self.search.hits.len()).map(Choice::Hit).collect(),
            Topic::Copy(blocks) => blocks.iter().cloned().map(Choice::Block).collect(),
            Topic::Themes => self
                .themes
                .names()
                .into_iter()
                .map(|name| Choice::Theme(name.to_owned()))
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
            Choice::Effort(name) | Choice::Theme(name) | Choice::Service(name) => {
                Some(name.clone())
            }
            Choice::Subagent(id) => task.and_then(|task| task.subagent(id)).map(|it| {
                format!(
                    "{} {}",
                    it.spawn.description,
                    it.spawn.role.as_deref().unwrap_or_default()
                )
            }),
            Choice::Project(status) => Some(format!(
                "{} {}",
                status.project.name,
                status.project.path.display()
            )),

            Choice::Turn(turn) => {
                task.and_then(|task| Some(task.find_turn(Some(*turn)).ok()?.prompt.clone()))
            }
            Choice::Entrant(entrant) => Some(entrant.to_string()),
            Choice::Conversation(it) => Some(format!("{} {}", it.title, it.agent)),
            Choice::Action(.., help) => {
                let twin = COMMANDS.iter().find(|slash| slash.help == *help);
                Some(format!("{help} {}", twin.map_or("", |slash| slash.name)))
            }
            Choice::Command(index) => {
                let slash = &COMMANDS[*index];
                Some(format!("{} {}", slash.name, slash.help))
            }
            // Their lists have no filter, or one of their own.
            Choice::Settled(_)
            | Choice::File(_)
            | Choice::Sent(_)
            | Choice::Hit(_)
            | Choice::Block(_) => None,
        };
        crate::model::text::headline(&text.unwrap_or_default())
    }
}

/// The indices of the texts that match, the best first.
pub fn fuzzy(query: &str, texts: &[String]) -> impl Iterator<Item = usize> + use<> {
    let matches = frizbee::Matcher::new(query, &frizbee::Config::default()).match_list(texts);
    matches.into_iter().map(|found| found.index as usize)
}
