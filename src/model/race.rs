//! One prompt given to several agents, each as an ordinary task in a worktree.

use std::fmt;
use std::str::FromStr;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{
    Command, Message, NewTask, RaceId, ReviewCommand, Stage, Submit, Task, TaskId, WorkspaceChoice,
    name,
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Race {
    pub id: RaceId,
    pub name: String,
}

/// Written `agent` or `agent:model`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entrant {
    pub agent: String,
    pub model: Option<String>,
}

impl FromStr for Entrant {
    type Err = std::convert::Infallible;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (agent, model) = text.split_once(':').unwrap_or((text, ""));
        Ok(Self {
            agent: agent.to_owned(),
            model: (!model.is_empty()).then(|| model.to_owned()),
        })
    }
}

impl fmt::Display for Entrant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.agent)?;
        self.model
            .iter()
            .try_for_each(|model| write!(f, ":{model}"))
    }
}

impl Race {
    pub fn new(name: String) -> Self {
        let id = RaceId::random();
        Self { id, name }
    }

    /// For each entrant a new task, and the commands that start it. They are like `template`.
    pub fn start(
        &self,
        entrants: &[Entrant],
        template: &NewTask,
        now: Timestamp,
    ) -> Vec<(TaskId, [Command; 3])> {
        let mut names: Vec<String> = Vec::new();
        let mut start = |Entrant { agent, model }: &Entrant| {
            let has_twin = entrants.iter().filter(|it| it.agent == *agent).count() > 1;
            let wanted = match model.as_ref().filter(|_| has_twin) {
                Some(model) => format!("{}-{agent}-{model:.24}", self.name),
                None => format!("{}-{agent}", self.name),
            };
            let name = name::numbered(&wanted, |name| names.iter().any(|it| it == name));
            let new = NewTask {
                agent: agent.clone(),
                name: Some(names.push_mut(name).clone()),
                settings: template.settings.with_only_model(model.clone()),
                workspace: match &template.workspace {
                    WorkspaceChoice::Shared | WorkspaceChoice::Existing { .. } => {
                        WorkspaceChoice::Worktree { base: None }
                    }
                    worktree => worktree.clone(),
                },
                ..template.clone()
            };
            let (race, message) = (self.clone(), Message::new(&template.topic, now));
            let commands = [
                Command::Create(new.into()),
                Command::Review(ReviewCommand::JoinRace { race }),
                Command::Submit {
                    message,
                    how: Submit::Send,
                },
            ];
            (TaskId::random(), commands)
        };
        entrants.iter().map(&mut start).collect()
    }
}

impl Task {
    /// Whether `other` is still in the same race, and so is to be archived once this one lands.
    pub fn has_rival(&self, other: &Self) -> bool {
        self.work.race.is_some()
            && self.work.race == other.work.race
            && self.id != other.id
            && other.stage != Stage::Archived
    }
}
