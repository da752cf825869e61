//! The handshake: initialise, open or resume a session, and set its model and then its effort.

use serde_json::{Value, json};

use super::controls::{self, SET_OPTION};
use super::{AUTH_REQUIRED, Acp, Call};
use crate::agent::json::Lenient;
use crate::agent::rpc::{self, RpcError};
use crate::agent::{Outbox, Report};
use crate::model::{EventKind, Failure, FailureCode, Level, ModelInfo};

const VERSION: u64 = 1;

pub(super) enum Step {
    Initialize,
    Authenticate,
    Session,
    Model,
    Effort,
}

#[derive(Default)]
pub(super) struct Opening {
    /// It can resume a session without replaying it.
    can_resume: bool,
    has_authenticated: bool,
    servers: Vec<Value>,
    pub saw_history: bool,
    effort_option: Option<Value>,
}

impl Acp {
    pub(super) fn initialize(&mut self, out: &mut Outbox) {
        let meta = self.habits.client_meta.iter();
        let params = json!({
            "protocolVersion": VERSION,
            "clientCapabilities": meta.map(|meta| ("_meta", meta.clone())).collect::<Value>(),
            "clientInfo": rpc::client_info(),
        });
        let call = Call::Open(Step::Initialize);
        self.rpc.request(call, "initialize", params, out);
    }

    pub(super) fn on_opening_step(
        &mut self,
        step: Step,
        result: Result<Value, RpcError>,
        out: &mut Outbox,
    ) {
        let progress = match result {
            Ok(answer) => self.take_next_step(step, answer, out),
            Err(error) => self.on_refusal(step, &error, out),
        };
        if let Err(failure) = progress {
            out.report(Report::Lost(failure));
        }
    }

    fn take_next_step(
        &mut self,
        done: Step,
        mut answer: Value,
        out: &mut Outbox,
    ) -> Result<(), Failure> {
        match done {
            Step::Initialize => {
                self.on_initialized(&answer)?;
                if !self.habits.drops_servers {
                    let servers =
                        super::kit::servers(&self.launch.kit, &answer["agentCapabilities"], out);
                    self.opening.get_or_insert_default().servers = servers;
                }
                self.open_session(out)?;
            }
            Step::Authenticate => self.open_session(out)?,
            Step::Session => {
                self.dialect.opened(&mut answer);
                self.on_session(&answer, out)?;
                self.set_model(&answer, out);
            }
            Step::Model => self.set_effort(&answer, out),
            Step::Effort => self.finish_opening(out),
        }
        Ok(())
    }

    fn on_refusal(
        &mut self,
        step: Step,
        error: &RpcError,
        out: &mut Outbox,
    ) -> Result<(), Failure> {
        let failure = self.failure(error);
        match (step, self.habits.login_method, &mut self.opening) {
            (Step::Session, Some(method), Some(opening))
                if error.code == AUTH_REQUIRED && !opening.has_authenticated =>
            {
                opening.has_authenticated = true;
                let (call, params) = (Call::Open(Step::Authenticate), json!({"methodId": method}));
                self.rpc.request(call, "authenticate", params, out);
                Ok(())
            }
            (Step::Authenticate, ..) => Err(self.launch.failure(FailureCode::Auth, &error.message)),
            (Step::Session, ..) if failure.code != FailureCode::Auth => {
                let cause = failure.cause.unwrap_or_default();
                Err(self.launch.opening_failure(&cause))
            }
            _ => Err(failure),
        }
    }

    fn on_initialized(&mut self, answer: &Value) -> Result<(), Failure> {
        let version = &answer["protocolVersion"];
        if version.as_u64().is_some_and(|version| version != VERSION) {
            let cause = format!("It speaks version {version} of ACP, and we speak {VERSION}.");
            return Err(self.launch.failure(FailureCode::AgentError, &cause));
        }
        let abilities = &answer["agentCapabilities"];
        let can_resume = abilities["sessionCapabilities"]["resume"].is_object();
        self.opening.get_or_insert_default().can_resume = can_resume;
        self.capabilities.resume = can_resume || abilities["loadSession"].is_true();
        self.capabilities.images = abilities["promptCapabilities"]["image"].is_true();
        Ok(())
    }

    fn open_session(&mut self, out: &mut Outbox) -> Result<(), Failure> {
        let servers = &self.opening.get_or_insert_default().servers;
        let mut params = json!({"cwd": self.launch.dir.to_string_lossy(), "mcpServers": servers});
        let method = match (&self.launch.conversation, &self.opening) {
            (None, _) => "session/new",
            (_, Some(opening)) if opening.can_resume => "session/resume",
            _ if self.capabilities.resume => "session/load",
            _ => return Err(self.launch.opening_failure("It keeps no conversations.")),
        };
        if let Some(session) = &self.launch.conversation {
            params["sessionId"] = session.as_str().into();
        }
        let call = Call::Open(Step::Session);
        self.rpc.request(call, method, params, out);
        Ok(())
    }

    fn on_session(&mut self, opened: &Value, out: &mut Outbox) -> Result<(), Failure> {
        let (launch, earlier) = (&self.launch, self.launch.conversation.as_deref());
        let session = earlier.or(opened["sessionId"].some_text());
        let session = session.ok_or_else(|| launch.opening_failure("It gave no session id."))?;
        session.clone_into(&mut self.session);

        let is_empty = |opening: &Opening| !opening.can_resume && !opening.saw_history;
        if earlier.is_some()
            && self.habits.loads_any_session
            && self.opening.as_ref().is_some_and(is_empty)
        {
            return Err(launch.opening_failure("It has no record of it."));
        }
        // An agent with no provider to log in to opens a session all the same.
        if controls::option(opened, "model").is_some_and(|model| model["options"] == json!([])) {
            return Err(launch.failure(FailureCode::Auth, "It offers no model."));
        }
        self.controls.open(opened);
        self.capabilities.plan_mode = self.controls.can_plan();
        let catalogue = self.catalogue(opened);
        if !catalogue.is_empty() {
            out.report(Report::Catalogue(catalogue));
        }
        Ok(())
    }

    /// The protocol lists efforts only for the current model, so they stand for all.
    fn catalogue(&self, opened: &Value) -> Vec<ModelInfo> {
        let efforts = controls::option(opened, "thought_level").map(controls::values);
        let (entries, id_key) = match controls::option(opened, "model") {
            Some(option) => (controls::choices(option), "value"),
            None => {
                let listed = opened["models"]["availableModels"].list();
                (listed.iter().collect(), "modelId")
            }
        };
        let describe = |entry: &Value| {
            let id = entry[id_key].some_text()?;
            let mut model = ModelInfo {
                id: id.to_owned(),
                name: entry["name"].some_text().unwrap_or(id).to_owned(),
                efforts: efforts.clone().unwrap_or_default(),
                takes_images: self.capabilities.images,
                fast_mode: None,
            };
            self.dialect.model(entry, &mut model);
            Some(model)
        };
        entries.into_iter().filter_map(describe).collect()
    }

    fn set_model(&mut self, opened: &Value, out: &mut Outbox) {
        let option = controls::option(opened, "model");
        self.opening.get_or_insert_default().effort_option = effort_option(opened);
        let (method, params) = match (&self.launch.settings.model, option) {
            (Some(model), Some(option)) => (SET_OPTION, controls::setting(&option["id"], model)),
            (Some(model), None) => ("session/set_model", json!({"modelId": model})),
            (None, _) => {
                let current =
                    option.map_or(&opened["models"]["currentModelId"], |o| &o["currentValue"]);
                if let Some(model) = current.some_text().map(str::to_owned) {
                    out.event(EventKind::ModelUsed { model });
                }
                return self.set_effort(opened, out);
            }
        };
        self.request(Call::Open(Step::Model), method, params, out);
    }

    /// Whether there is such a setting can depend on the model, so `latest` has the last word.
    fn set_effort(&mut self, latest: &Value, out: &mut Outbox) {
        let option = &mut self.opening.get_or_insert_default().effort_option;
        if latest["configOptions"].is_array() {
            *option = effort_option(latest);
        }
        match (&self.launch.settings.effort, option) {
            (Some(effort), Some(id)) => {
                let params = controls::setting(id, effort);
                return self.request(Call::Open(Step::Effort), SET_OPTION, params, out);
            }
            (Some(_), None) => out.notice(Level::Warning, "This agent has no effort setting."),
            (None, _) => {}
        }
        self.finish_opening(out);
    }

    fn finish_opening(&mut self, out: &mut Outbox) {
        self.opening = None;
        self.announce_capabilities(out);
        out.report(Report::Ready);
    }

    pub(super) fn announce_capabilities(&self, out: &mut Outbox) {
        let capabilities = self.capabilities.clone();
        out.event(EventKind::CapabilitiesKnown { capabilities });
    }
}

fn effort_option(answer: &Value) -> Option<Value> {
    controls::option(answer, "thought_level").map(|option| option["id"].clone())
}
