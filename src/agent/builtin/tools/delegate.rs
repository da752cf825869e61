//! Subagents: the same loop with a context of its own, which returns only its report.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;

use super::dialogue::change_plan;
use super::{Action, Call, Mishap, Output, Showing};
use crate::agent::Kit;
use crate::agent::builtin::history::History;
use crate::agent::builtin::model::Model;
use crate::agent::builtin::worker::{Halt, Worker};
use crate::config::Role;
use crate::model::{
    EventKind, Level, Spawn, StepStatus, SubagentId, SubagentKind, SubagentStatus, Tool, ToolKind,
};

/// Give a self-contained job to a subagent, which sees none of this conversation and returns a
/// report. Several in one reply run at once, so keep them to different files.
#[derive(Deserialize, JsonSchema)]
pub(super) struct Task {
    /// A few words, for the user
    description: String,
    prompt: String,
    /// The step of your plan that it does, from 1
    step: Option<usize>,
    /// Only if roles are listed
    #[serde(alias = "subagent_type")]
    role: Option<String>,
}

impl Action for Task {
    const NAME: &str = "task";
    const IS_PARALLEL: bool = true;
    const IS_FOR_SUBAGENTS: bool = false;

    fn supplement(kit: &Kit) -> Option<String> {
        let line = |role: &Role| format!("\nRole `{}`: {}", role.name, role.description);
        Some(kit.roles.iter().map(line).collect())
    }

    fn describe(&self, call: &Call) -> Result<Tool, String> {
        self.role(call)?;
        Ok(Tool::new(Self::NAME, ToolKind::Subagent, &self.description))
    }

    async fn run(self, call: &Call<'_>) -> Result<Output, Mishap> {
        let (team, reporter) = (&call.bench.team, &call.bench.reporter);
        let role = self.role(call)?;
        let _slot = call.unless_cancelled(team.slots.acquire()).await?;
        let model = call.unless_cancelled(model_for(&role, call)).await?;
        let spawn = Spawn {
            id: SubagentId::random(),
            kind: SubagentKind::Agent,
            call: Some(call.id.clone()),
            role: Some(role.name.clone()).filter(|name| !name.is_empty()),
            description: self.description.clone(),
        };
        let stop = call.cancel.child_token();
        team.state().stoppers.insert(spawn.id.clone(), stop.clone());
        call.set(Showing::EndsItself);
        reporter.say(|out| {
            out.event(EventKind::SubagentStarted {
                spawn: spawn.clone(),
            })
        });
        self.mark_step(call, StepStatus::InProgress);

        let voice = reporter.for_subagent(spawn.id.clone());
        let worker = Worker::new(team, voice, model, History::default(), Some(&role));
        let (status, step, report) = match worker.run_errand(&self.prompt, &stop).await {
            Ok(report) => (SubagentStatus::Completed, StepStatus::Completed, report),
            Err(Halt::Cancelled) => (
                SubagentStatus::Cancelled,
                StepStatus::Pending,
                "The user stopped this subagent.".to_owned(),
            ),
            Err(Halt::Failed(failure)) => (
                SubagentStatus::Failed,
                StepStatus::Failed,
                format!("The subagent failed. {failure}"),
            ),
            Err(Halt::Limit(reason)) => (
                SubagentStatus::Failed,
                StepStatus::Failed,
                format!("The subagent stopped early: {reason}."),
            ),
        };
        self.mark_step(call, step);
        team.state().stoppers.remove(&spawn.id);
        reporter.say(|out| out.end_subagent(&spawn, status, Some(report.clone())));
        Ok(report.into())
    }
}

impl Task {
    fn role(&self, call: &Call) -> Result<Role, String> {
        let roles = &call.bench.team.launch.kit.roles;
        match self
            .role
            .as_deref()
            .filter(|name| !name.is_empty() && !roles.is_empty())
        {
            Some(name) => (roles.iter().find(|role| role.name == name).cloned())
                .ok_or_else(|| format!("There is no role `{name}`. Name a listed one, or none.")),
            None => Ok(Role::default()),
        }
    }

    fn mark_step(&self, call: &Call, status: StepStatus) {
        let steps = call.bench.team.state().plan.len();
        if let Some(number) = self.step.filter(|number| (1..=steps).contains(number)) {
            change_plan(call, |steps| steps[number - 1].status = status);
        }
    }
}

/// A definition written for another agent may name a model that only that one knows.
async fn model_for(role: &Role, call: &Call<'_>) -> Arc<Model> {
    let (team, own) = (&call.bench.team, &call.bench.model);
    let Some(wanted) = role.model.as_deref() else {
        return Arc::clone(own);
    };
    let opened =
        async { Model::open(team.catalogue.choose(Some(wanted)).await?, &team.launch).await };
    opened.await.map(Arc::new).unwrap_or_else(|failure| {
        let notice = format!("`{}` runs on {}. {}", role.name, own.id(), failure.message);
        call.bench
            .reporter
            .say(|out| out.notice(Level::Info, &notice));
        Arc::clone(own)
    })
}
