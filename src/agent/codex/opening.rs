//! The handshake, and what it learns.

use serde_json::{Value, json};

use super::{COMPACT, Call, Codex};
use crate::agent::json::{self, Lenient};
use crate::agent::rpc::RpcError;
use crate::agent::{Driver, Outbox, Report};
use crate::model::{EventKind, FailureCode, ModelInfo, SlashCommand};

/// Since 0.177, its TUI leaves a thread with a background server, which lets go of it in time.
const STILL_OPEN: &str = "Another Codex has it open. Quit that, wait a few minutes or run \
    `codex app-server daemon stop`, and send again.";

const FAST: &str = "priority";

/// The steps, in order.
pub(super) enum Opening {
    Initialize,
    ReadAccount,
    AddSkills,
    ListSkills,
    ListModels,
    ReadConfig,
    OpenThread,
}

#[derive(Default)]
pub(super) struct Setup {
    skills: Vec<SlashCommand>,
    catalogue: Vec<ModelInfo>,
    /// Its default, until the thread is open.
    pub model: Option<String>,
    pub effort: Option<String>,
}

impl Setup {
    pub fn commands(&self) -> Vec<SlashCommand> {
        let compact = SlashCommand {
            name: COMPACT.to_owned(),
            description: "Summarise the conversation to free up context".to_owned(),
        };
        [&[compact], &self.skills[..]].concat()
    }

    pub fn has_skill(&self, name: &str) -> bool {
        self.skills.iter().any(|skill| skill.name == name)
    }

    pub fn takes_images(&self) -> bool {
        let mut catalogue = self.catalogue.iter();
        let model = catalogue.find(|model| Some(&model.id) == self.model.as_ref());
        model.is_none_or(|model| model.takes_images)
    }
}

impl Codex {
    pub(super) fn on_opening(
        &mut self,
        step: Opening,
        result: Result<Value, RpcError>,
        out: &mut Outbox,
    ) {
        let answer = match (&step, result) {
            (Opening::Initialize | Opening::AddSkills, Err(error)) => {
                let failure = self.launch.failure(FailureCode::AgentError, &error.message);
                return out.report(Report::Lost(failure));
            }
            (Opening::OpenThread, Err(error)) => {
                let mut failure = self.launch.opening_failure(&error.message);
                if error.message.contains("active writer") {
                    failure = failure.remedied_by(STILL_OPEN);
                }
                return out.report(Report::Lost(failure));
            }
            // A task can do without what the other steps learn.
            (_, result) => result.unwrap_or_default(),
        };
        let dir = &self.launch.dir;
        let (next, method, params) = match step {
            Opening::Initialize => {
                self.rpc.notify("initialized", json!({}), out);
                (Opening::ReadAccount, "account/read", json!({}))
            }
            // Logged out, it would start the turn and retry for seconds before it said so.
            Opening::ReadAccount
                if answer["account"].is_null() && answer["requiresOpenaiAuth"].is_true() =>
            {
                return out.report(Report::Lost(self.launch.failure(FailureCode::Auth, "")));
            }
            Opening::ReadAccount => {
                if answer["account"]["type"] == "chatgpt" {
                    self.rpc
                        .request(Call::ReadQuota, "account/rateLimits/read", Value::Null, out);
                }
                match self.launch.kit.skills_dir() {
                    Some(ours) => (
                        Opening::AddSkills,
                        "skills/extraRoots/set",
                        json!({"extraRoots": [ours.to_string_lossy()]}),
                    ),
                    None => (Opening::ListSkills, "skills/list", json!({"cwds": [dir]})),
                }
            }
            Opening::AddSkills => (Opening::ListSkills, "skills/list", json!({"cwds": [dir]})),
            Opening::ListSkills => {
                let skills = answer["data"][0]["skills"].list().iter();
                let enabled = skills.filter(|skill| skill["enabled"] != false);
                self.setup.skills = json::slash_commands(&enabled.cloned().collect());
                (Opening::ListModels, "model/list", json!({}))
            }
            Opening::ListModels => {
                let models = answer["data"].list();
                let default = models.iter().find(|model| model["isDefault"].is_true());
                self.setup.model = default.map(|model| model_info(model).id);
                self.setup.catalogue = models.iter().map(model_info).collect();
                out.report(Report::Catalogue(self.setup.catalogue.clone()));
                // A resumed thread keeps its last model, effort and speed unless it is given others.
                if self.launch.conversation.is_none() {
                    return self.open_thread(None, None, out);
                }
                (Opening::ReadConfig, "config/read", json!({"cwd": dir}))
            }
            Opening::ReadConfig => {
                let configured = answer["config"]["model"].some_text().map(str::to_owned);
                let tier = answer["config"]["service_tier"]
                    .some_text()
                    .unwrap_or("default");
                return self.open_thread(configured.or(self.setup.model.clone()), Some(tier), out);
            }
            Opening::OpenThread => return self.on_opened(&answer, out),
        };
        self.rpc.request(Call::Opening(next), method, params, out);
    }

    /// `model` and `tier` are for where the task has made no choice.
    fn open_thread(&mut self, model: Option<String>, tier: Option<&str>, out: &mut Outbox) {
        let model = self.launch.settings.model.clone().or(model);
        // With a writable sandbox here, it would mark the project trusted in the user's config.
        let mut params = json!({"cwd": self.launch.dir, "sandbox": "read-only", "model": model});
        params["config"]["tools.update_plan.enabled"] = true.into();
        if let Some(tokens) = self.launch.settings.context {
            params["config"]["model_context_window"] = tokens.into();
        }
        if let Some(tier) = self.launch.settings.fast.then_some(FAST).or(tier) {
            params["serviceTier"] = tier.into();
        }
        super::kit::deliver(&self.launch.kit, &mut params);
        let method = match &self.launch.conversation {
            Some(thread) => {
                params["threadId"] = thread.as_str().into();
                params["excludeTurns"] = true.into();
                match &self.launch.branch_at {
                    Some(turn) => {
                        params["lastTurnId"] = turn.as_str().into();
                        "thread/fork"
                    }
                    None => "thread/resume",
                }
            }
            None => {
                if self.launch.is_passing {
                    params["ephemeral"] = true.into();
                }
                "thread/start"
            }
        };
        self.rpc
            .request(Call::Opening(Opening::OpenThread), method, params, out);
    }

    fn on_opened(&mut self, opened: &Value, out: &mut Outbox) {
        opened["thread"]["id"].text().clone_into(&mut self.thread);
        let effort = opened["reasoningEffort"].some_text().map(str::to_owned);
        self.setup.effort = self.launch.settings.effort.clone().or(effort);
        self.setup.model = opened["model"].some_text().map(str::to_owned);
        let capabilities = self.capabilities();
        out.event(EventKind::CapabilitiesKnown { capabilities });
        if let Some(model) = self.setup.model.clone() {
            out.event(EventKind::ModelUsed { model });
        }
        out.report(Report::Ready);
    }
}

fn model_info(model: &Value) -> ModelInfo {
    let efforts = model["supportedReasoningEfforts"].list().iter();
    let inputs = model["inputModalities"].as_array();
    ModelInfo {
        id: model["model"].text().to_owned(),
        name: model["displayName"].text().to_owned(),
        efforts: efforts
            .map(|effort| effort["reasoningEffort"].text().to_owned())
            .collect(),
        fast_mode: (model["serviceTiers"].as_array())
            .map(|tiers| tiers.iter().any(|it| it["id"] == FAST)),
        takes_images: inputs.is_none_or(|inputs| inputs.contains(&json!("image"))),
    }
}
