//! The tools that speak to the user: the list of steps, a plan for review, and a question.

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Action, Call, Mishap, Output};
use crate::model::{
    Answer, Ask, EventKind, Mode, Question, Step, StepStatus, Tool, ToolKind, text,
};

/// Show the user your steps and how far you are. Give the whole list each time.
#[derive(Deserialize, JsonSchema)]
pub(super) struct Plan {
    steps: Vec<Entry>,
}

#[derive(Deserialize, JsonSchema)]
struct Entry {
    text: String,
    #[schemars(extend("enum" = ["pending", "in_progress", "completed", "failed"]), with = "String")]
    status: StepStatus,
}

/// In plan mode only: ask the user to approve a plan, so that you can carry it out.
#[derive(Deserialize, JsonSchema)]
pub(super) struct ProposePlan {
    /// Markdown
    plan: String,
}

/// Ask the user a question and wait. They may also answer in their own words.
#[derive(Deserialize, JsonSchema)]
pub(super) struct AskUser {
    question: String,
    options: Option<Vec<String>>,
    /// Several may be picked
    multiple: Option<bool>,
}

impl Action for Plan {
    const NAME: &str = "plan";
    const IS_FOR_SUBAGENTS: bool = false;

    fn describe(&self, _: &Call) -> Result<Tool, String> {
        let done = self
            .steps
            .iter()
            .filter(|step| step.status == StepStatus::Completed);
        Ok(Tool::new(
            Self::NAME,
            ToolKind::Other,
            &format!("{}/{}", done.count(), self.steps.len()),
        ))
    }

    async fn run(self, call: &Call<'_>) -> Result<Output, Mishap> {
        let step = |Entry { text, status }| Step { text, status };
        change_plan(call, |steps| {
            *steps = self.steps.into_iter().map(step).collect()
        });
        Ok("Shown.".into())
    }
}

pub(super) fn change_plan(call: &Call, change: impl FnOnce(&mut Vec<Step>)) {
    let mut state = call.bench.team.state();
    change(&mut state.plan);
    let steps = state.plan.clone();
    call.bench
        .reporter
        .say(|out| out.event(EventKind::PlanUpdated { steps }));
}

impl Action for ProposePlan {
    const NAME: &str = "propose_plan";
    const IS_FOR_SUBAGENTS: bool = false;

    fn describe(&self, call: &Call) -> Result<Tool, String> {
        match call.bench.team.state().mode {
            Mode::Plan => Ok(Tool::new(Self::NAME, ToolKind::Other, "")),
            _ => Err("Plan mode is off, so no approval is needed.".to_owned()),
        }
    }

    async fn run(self, call: &Call<'_>) -> Result<Output, Mishap> {
        Ok(match ask(call, Ask::Plan { plan: self.plan }).await? {
            Answer::Proceed { .. } => "Approved. Carry it out.".into(),
            Answer::Deny {
                reason: Some(reason),
            } => format!("Not approved. The user says: {reason}").into(),
            _ => "Not approved. Stop here, and wait for the user.".into(),
        })
    }
}

impl Action for AskUser {
    const NAME: &str = "ask_user";
    const IS_FOR_SUBAGENTS: bool = false;

    fn describe(&self, _: &Call) -> Result<Tool, String> {
        Ok(Tool::new(
            Self::NAME,
            ToolKind::Other,
            &text::headline(&self.question),
        ))
    }

    async fn run(self, call: &Call<'_>) -> Result<Output, Mishap> {
        let question = Question {
            text: self.question,
            choices: self
                .options
                .iter()
                .flatten()
                .map(|label| label.as_str().into())
                .collect(),
            multiple: self.multiple == Some(true),
            free_text: true,
        };
        let asked = Ask::Question {
            questions: vec![question],
            by_message: false,
        };
        Ok(match ask(call, asked).await? {
            answer @ Answer::Choose { .. } => answer.words().into(),
            other => format!("The user gave no answer. {}", other.words()).into(),
        })
    }
}

async fn ask(call: &Call<'_>, ask: Ask) -> Result<Answer, Mishap> {
    call.set(super::Showing::ShowsOwnOutput);
    call.unless_cancelled(call.bench.reporter.ask(Some(call.id.clone()), ask))
        .await
}
