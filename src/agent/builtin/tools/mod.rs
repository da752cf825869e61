//! The tools, and the one way in which any of them is run: described, put to the rules, performed.
//!
//! A tool is a struct of its arguments. Its doc comments are what the model reads.

mod delegate;
mod dialogue;
mod edit;
mod fetch;
mod read;
mod schema;
mod search;
mod shell;
mod skill;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use futures_util::future::BoxFuture;
use genai::chat::{self, Binary, ToolCall};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio_util::sync::CancellationToken;

pub(super) use self::shell::Jobs;
use super::Team;
use super::clip::{RESULT_BYTES, clip};
use super::mcp::Remote;
use super::model::Model;
use crate::agent::json::Lenient;
use crate::agent::{Kit, Reporter, Screening, masking, secrets};
use crate::config::Role;
use crate::model::{Answer, Ask, ItemId, Tool, ToolKind, ToolStatus};
use crate::runner::locked;

/// A result that a tool has cut itself has a line or two added.
const RESULT_SLACK: usize = 1000;

const TOOLS: &[Spec] = &[
    Spec::of::<read::Read>(),
    Spec::of::<search::Glob>(),
    Spec::of::<search::Grep>(),
    Spec::of::<edit::Edit>(),
    Spec::of::<edit::Write>(),
    Spec::of::<shell::Shell>(),
    Spec::of::<shell::Job>(),
    Spec::of::<fetch::Fetch>(),
    Spec::of::<dialogue::Plan>(),
    Spec::of::<dialogue::ProposePlan>(),
    Spec::of::<dialogue::AskUser>(),
    Spec::of::<delegate::Task>(),
    Spec::of::<skill::UseSkill>(),
];

trait Action: DeserializeOwned + JsonSchema + Send + Sync + 'static {
    const NAME: &str;
    /// What Claude Code calls it, as subagent definitions do.
    const ALIAS: &str = Self::NAME;
    /// It may run beside its neighbours.
    const IS_PARALLEL: bool = false;
    const IS_FOR_SUBAGENTS: bool = true;

    /// What to add to its description. `None` if it has no use with this kit.
    fn supplement(_kit: &Kit) -> Option<String> {
        Some(String::new())
    }
    /// All that the user would be approving. It changes nothing.
    fn describe(&self, call: &Call) -> Result<Tool, String>;
    fn run(self, call: &Call) -> impl Future<Output = Result<Output, Mishap>> + Send;
}

struct Spec {
    name: &'static str,
    alias: &'static str,
    is_parallel: bool,
    is_for_subagents: bool,
    define: fn(&Kit) -> Option<chat::Tool>,
    perform: for<'a> fn(Value, &'a Call) -> BoxFuture<'a, Result<Output, Mishap>>,
}

impl Spec {
    const fn of<A: Action>() -> Self {
        Self {
            name: A::NAME,
            alias: A::ALIAS,
            is_parallel: A::IS_PARALLEL,
            is_for_subagents: A::IS_FOR_SUBAGENTS,
            define: |kit| Some(schema::define::<A>(A::NAME, &A::supplement(kit)?)),
            perform: |arguments, call| {
                Box::pin(async move {
                    let action: A = serde_json::from_value(arguments).map_err(bad_arguments)?;
                    call.clear(action.describe(call)?).await?;
                    action.run(call).await
                })
            },
        }
    }
}

#[derive(Default)]
pub(super) struct Output {
    pub text: String,
    pub images: Vec<Binary>,
}

impl<T: Into<String>> From<T> for Output {
    fn from(text: T) -> Self {
        Self {
            text: text.into(),
            images: Vec::new(),
        }
    }
}

/// How a call went wrong, in words that help the model to go on.
struct Mishap(ToolStatus, String);

impl<T: Into<String>> From<T> for Mishap {
    fn from(text: T) -> Self {
        Self(ToolStatus::Failed, text.into())
    }
}

/// The tools of one agent or subagent, and what they remember.
pub(super) struct Bench {
    pub team: Arc<Team>,
    pub reporter: Reporter,
    pub model: Arc<Model>,
    pub is_subagent: bool,
    pub definitions: Vec<chat::Tool>,
    /// Each file as the model last saw it.
    seen: Mutex<HashMap<PathBuf, read::Stamp>>,
}

impl Bench {
    pub fn new(
        team: &Arc<Team>,
        reporter: Reporter,
        model: Arc<Model>,
        role: Option<&Role>,
    ) -> Self {
        let is_allowed = |names: [&str; 2]| {
            // A server's name stands for all its tools.
            let fits = |given: &String, name: &str| {
                given.eq_ignore_ascii_case(name) || name.starts_with(&format!("{given}__"))
            };
            let has = |list: &[String]| {
                list.iter()
                    .any(|given| names.iter().any(|name| fits(given, name)))
            };
            role.is_none_or(|role| {
                role.tools.as_deref().is_none_or(has) && !has(&role.denied_tools)
            })
        };
        let own = (TOOLS.iter())
            .filter(|spec| {
                (role.is_none() || spec.is_for_subagents) && is_allowed([spec.name, spec.alias])
            })
            .filter(|spec| spec.name != delegate::Task::NAME || team.launch.agent.delegates)
            .filter_map(|spec| (spec.define)(&team.launch.kit));
        let remote = team
            .servers
            .tools
            .iter()
            .filter(|tool| is_allowed([&tool.name, &tool.subject]));
        Self {
            definitions: own.chain(remote.map(Remote::definition)).collect(),
            team: Arc::clone(team),
            reporter,
            model,
            is_subagent: role.is_some(),
            seen: Mutex::default(),
        }
    }

    pub fn offers(&self, name: &str) -> bool {
        self.definitions
            .iter()
            .any(|tool| tool.name.as_str() == name)
    }

    pub fn is_parallel(&self, call: &ToolCall) -> bool {
        TOOLS
            .iter()
            .any(|spec| spec.name == call.fn_name && spec.is_parallel)
    }

    /// Always gives the model a result, and soon after a cancel.
    pub async fn perform(&self, asked: &ToolCall, cancel: &CancellationToken) -> Output {
        if cancel.is_cancelled() {
            return "Not run: the user interrupted the turn.".into();
        }
        let call = Call {
            bench: self,
            id: ItemId::random(),
            cancel,
            showing: Mutex::default(),
        };
        let (status, mut output) = match call.dispatch(asked).await {
            Ok(output) => (ToolStatus::Completed, output),
            Err(Mishap(status, text)) => (status, text.into()),
        };
        output.text = clip(&masking::mask(&output.text), RESULT_BYTES + RESULT_SLACK);
        call.close(asked, status, &output.text);
        if output.text.is_empty() {
            output.text = "(no output)".to_owned();
        }
        output
    }
}

struct Call<'a> {
    bench: &'a Bench,
    id: ItemId,
    cancel: &'a CancellationToken,
    showing: Mutex<Showing>,
}

/// How much of its showing a call has seen to.
#[derive(Clone, Copy, Default, PartialEq)]
enum Showing {
    #[default]
    Undescribed,
    Described,
    ShowsOwnOutput,
    /// It goes on in the background, or a subagent stands for it.
    EndsItself,
}

impl Call<'_> {
    async fn dispatch(&self, asked: &ToolCall) -> Result<Output, Mishap> {
        let name = asked.fn_name.as_str();
        if !self.bench.offers(name) {
            let names: Vec<_> = self
                .bench
                .definitions
                .iter()
                .map(|tool| tool.name.as_str())
                .collect();
            return Err(
                format!("There is no tool `{name}`. There are {}.", names.join(", ")).into(),
            );
        }
        let arguments = match &asked.fn_arguments {
            Value::Object(arguments) => arguments.clone(),
            none if none.is_null() || none == "" => serde_json::Map::new(),
            _ => return Err(bad_arguments("they are not a JSON object, or were cut short").into()),
        };
        if let Some(spec) = TOOLS.iter().find(|spec| spec.name == name) {
            return (spec.perform)(arguments.into(), self).await;
        }
        let mut remotes = self.bench.team.servers.tools.iter();
        let remote = remotes
            .find(|tool| tool.name == name)
            .ok_or("That tool is gone.")?;
        let tool = Tool {
            arguments: asked.fn_arguments.pretty(),
            ..Tool::new(name, ToolKind::Mcp, &remote.subject)
        };
        self.clear(tool).await?;
        Ok(self.unless_cancelled(remote.call(arguments)).await??)
    }

    /// Shows the call, and waits until the rules or the user let it run.
    async fn clear(&self, tool: Tool) -> Result<(), Mishap> {
        let (reporter, id) = (&self.bench.reporter, Some(self.id.clone()));
        reporter.say(|out| out.describe_tool(&self.id, tool.clone()));
        self.set(Showing::Described);
        let decide = async {
            // These act only through other calls, or on nothing but the conversation.
            let verdict = match tool.kind {
                ToolKind::Subagent | ToolKind::Other => {
                    reporter.screen(id.clone(), tool.clone()).await
                }
                _ => Screening::Ask,
            };
            match verdict {
                Screening::Pass => Answer::Allow,
                Screening::Deny { reason } => Answer::Deny {
                    reason: Some(reason),
                },
                Screening::Ask => reporter.ask(id, Ask::Permission { tool, note: None }).await,
            }
        };
        match self.cancel.run_until_cancelled(decide).await {
            Some(Answer::Allow) => {
                reporter.say(|out| out.set_status(&self.id, ToolStatus::Running));
                Ok(())
            }
            Some(answer) => Err(Mishap(
                ToolStatus::Denied,
                format!("Denied, and not run. {}", answer.words()),
            )),
            None => Err(Mishap(
                ToolStatus::Interrupted,
                "Not run: the user interrupted the turn.".to_owned(),
            )),
        }
    }

    fn close(&self, asked: &ToolCall, status: ToolStatus, text: &str) {
        let showing = *locked(&self.showing);
        self.bench.reporter.say(|out| {
            if showing == Showing::Undescribed {
                let subject = ["path", "command", "pattern", "url"]
                    .iter()
                    .find_map(|key| asked.fn_arguments[key].as_str());
                out.describe_tool(
                    &self.id,
                    Tool::new(&asked.fn_name, ToolKind::Other, subject.unwrap_or_default()),
                );
            }
            if matches!(showing, Showing::Undescribed | Showing::Described)
                && status != ToolStatus::Denied
            {
                out.set_output(&self.id, text);
            }
            if showing != Showing::EndsItself {
                out.set_status(&self.id, status);
            }
        });
    }

    fn set(&self, showing: Showing) {
        *locked(&self.showing) = showing;
    }

    async fn unless_cancelled<T>(&self, work: impl Future<Output = T>) -> Result<T, Mishap> {
        let done = self.cancel.run_until_cancelled(work).await;
        done.ok_or_else(|| {
            Mishap(
                ToolStatus::Interrupted,
                "Interrupted by the user.".to_owned(),
            )
        })
    }

    /// For work on files, which a cancel does not wait for.
    async fn aside<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> Result<T, String> + Send + 'static,
    ) -> Result<T, Mishap> {
        let done = self
            .unless_cancelled(tokio::task::spawn_blocking(work))
            .await?;
        Ok(done.map_err(|error| error.to_string())??)
    }

    /// Absolute, so that the rules judge the very file that is then used.
    fn path(&self, given: &str) -> PathBuf {
        let path = self
            .bench
            .team
            .launch
            .dir
            .join(secrets::expand(given.as_ref()));
        path.components().collect()
    }
}

fn bad_arguments(fault: impl std::fmt::Display) -> String {
    format!("Not run, because of its arguments: {fault}. Call it again as its schema says.")
}
