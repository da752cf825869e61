//! The handshake: initialise, open or resume a session, and apply the task's settings.

use serde_json::{Value, json};

use super::{Call, failure};
use crate::agent::json::Lenient;
use crate::agent::rpc::{self, Rpc, RpcError};
use crate::agent::{Launch, Outbox};
use crate::model::{EventKind, Failure, FailureCode, Level};

const VERSION: u64 = 1;

pub(super) enum Step {
    Initialize,
    Session,
    Setting,
}

#[derive(Default)]
pub(super) struct Opening {
    pub session: String,
    pub is_done: bool,
    /// Requests still to make, last first.
    settings: Vec<(&'static str, Value)>,
}

impl Opening {
    pub fn begin(&self, rpc: &mut Rpc<Call>, out: &mut Outbox) {
        let params = json!({
            "protocolVersion": VERSION,
            "clientCapabilities": {},
            "clientInfo": rpc::client_info(),
        });
        rpc.request(Call::Open(Step::Initialize), "initialize", params, out);
    }

    pub fn advance(
        &mut self,
        step: Step,
        result: Result<Value, RpcError>,
        launch: &Launch,
        rpc: &mut Rpc<Call>,
        out: &mut Outbox,
    ) -> Result<(), Failure> {
        let result = result.map_err(|error| match (failure(launch, &error), &step) {
            (failure, Step::Session) if failure.code != FailureCode::Auth => {
                launch.opening_failure(failure.cause.as_deref().unwrap_or_default())
            }
            (failure, _) => failure,
        })?;
        match step {
            Step::Initialize => return open_session(&result, launch, rpc, out),
            Step::Session => self.on_session(&result, launch, out)?,
            Step::Setting => {}
        }
        match self.settings.pop() {
            Some((method, params)) => rpc.request(Call::Open(Step::Setting), method, params, out),
            None => self.is_done = true,
        }
        Ok(())
    }

    fn on_session(
        &mut self,
        opened: &Value,
        launch: &Launch,
        out: &mut Outbox,
    ) -> Result<(), Failure> {
        let session = launch
            .conversation
            .as_deref()
            .or(opened["sessionId"].some_text());
        let session = session.ok_or_else(|| launch.opening_failure("It gave no session id."))?;
        session.clone_into(&mut self.session);

        let option = |category| {
            let mut options = opened["configOptions"].list().iter();
            options.find(|option| option["category"] == category)
        };
        // An agent with no provider to log in to opens a session all the same.
        if option("model").is_some_and(|option| option["options"] == json!([])) {
            return Err(launch.failure(FailureCode::Auth, "It offers no model."));
        }
        let set = |option: &Value, value: &str| {
            let params = json!({"sessionId": session, "configId": option["id"], "value": value});
            ("session/set_config_option", params)
        };
        match (&launch.settings.effort, option("thought_level")) {
            (Some(effort), Some(option)) => self.settings.push(set(option, effort)),
            (Some(_), None) => out.notice(Level::Warning, "This agent has no effort setting."),
            (None, _) => {}
        }
        match (&launch.settings.model, option("model")) {
            (Some(model), Some(option)) => self.settings.push(set(option, model)),
            (Some(model), None) => {
                let params = json!({"sessionId": session, "modelId": model});
                self.settings.push(("session/set_model", params));
            }
            (None, option) => {
                let current =
                    option.map_or(&opened["models"]["currentModelId"], |o| &o["currentValue"]);
                if let Some(model) = current.some_text().map(str::to_owned) {
                    out.event(EventKind::ModelUsed { model });
                }
            }
        }
        Ok(())
    }
}

fn open_session(
    initialized: &Value,
    launch: &Launch,
    rpc: &mut Rpc<Call>,
    out: &mut Outbox,
) -> Result<(), Failure> {
    let version = &initialized["protocolVersion"];
    if version.as_u64().is_some_and(|version| version != VERSION) {
        let cause = format!("It speaks version {version} of ACP, and we speak {VERSION}.");
        return Err(launch.failure(FailureCode::AgentError, &cause));
    }
    let abilities = &initialized["agentCapabilities"];
    let mut params = json!({"cwd": launch.dir, "mcpServers": []});
    let method = match &launch.conversation {
        None => "session/new",
        Some(session) => {
            params["sessionId"] = session.as_str().into();
            if abilities["sessionCapabilities"]["resume"].is_object() {
                "session/resume"
            } else if abilities["loadSession"].is_true() {
                "session/load"
            } else {
                return Err(launch.opening_failure("It keeps no conversations."));
            }
        }
    };
    rpc.request(Call::Open(Step::Session), method, params, out);
    Ok(())
}
