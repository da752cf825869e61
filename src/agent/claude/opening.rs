//! The command line and the handshake.

use serde_json::{Value, json};

use super::Claude;
use super::control::Control;
use super::modes::OwnMode;
use super::requests::HOOK_EVENT;
use crate::agent::json::{self, Lenient};
use crate::agent::{Driver, Launch, Outbox, Report};
use crate::model::{Capabilities, EventKind, ModelInfo};
use crate::runner::Invocation;

const ARGS: &[&str] = &[
    "-p",
    "--input-format=stream-json",
    "--output-format=stream-json",
    "--verbose",
    "--include-partial-messages",
    "--forward-subagent-text",
    "--thinking-display=summarized",
    "--permission-prompt-tool=stdio",
];
const SWITCHES: &[&str] = &[
    "CLAUDE_CODE_EMIT_SESSION_STATE_EVENTS",
    "CLAUDE_CODE_ENABLE_TODO_TOOLS",
];
const MODEL_VARIABLE: &str = "ANTHROPIC_MODEL";
/// The entry of its catalogue that stands for making no choice.
const DEFAULT_MODEL: &str = "default";

pub(super) fn prepare(launch: &Launch, invocation: &mut Invocation) {
    super::kit::deliver(&launch.kit, invocation);
    let settings = &launch.settings;
    let steps = launch.agent.limits.steps.map(|steps| steps.to_string());
    let context = settings.context.map(|tokens| tokens.to_string());
    // Otherwise its own classifier would decide on commands in plan mode.
    let mut own = json!({"useAutoModeDuringPlan": false});
    if settings.fast {
        own["fastMode"] = true.into();
    }
    let own = own.to_string();
    let options = [
        ("permission-mode", Some(OwnMode::from(settings.mode).name())),
        ("model", settings.model.as_deref()),
        ("effort", settings.effort.as_deref()),
        ("autocompact", context.as_deref()),
        ("settings", Some(&own)),
        ("max-turns", steps.as_deref()),
        ("resume", launch.conversation.as_deref()),
        ("resume-session-at", launch.branch_at.as_deref()),
    ];
    let options = options.into_iter();
    let options = options.filter_map(|(name, value)| Some(format!("--{name}={}", value?)));
    invocation
        .args
        .extend(ARGS.iter().map(|&arg| arg.to_owned()).chain(options));
    let fork = launch
        .branch_at
        .as_ref()
        .map(|_| "--fork-session".to_owned());
    let passing = launch
        .is_passing
        .then(|| "--no-session-persistence".to_owned());
    invocation.args.extend(fork.into_iter().chain(passing));
    invocation.env.extend(
        SWITCHES
            .iter()
            .map(|&name| (name.to_owned(), "1".to_owned())),
    );
}

impl Claude {
    pub(super) fn initialize(&mut self, out: &mut Outbox) {
        let hooks = json!({HOOK_EVENT: [{"hookCallbackIds": ["screen"]}]});
        let mut request = json!({"subtype": "initialize", "hooks": hooks});
        // It holds for every later turn.
        let schema = self
            .launch
            .schema
            .as_ref()
            .and_then(|it| json::parse(it.as_bytes()));
        if let Some(schema) =
            schema.filter(|schema| self.objection_to_schema(schema, false).is_none())
        {
            request["jsonSchema"] = schema;
            out.report(Report::SingleUse);
        }
        self.controls.request(Control::Initialize, request, out);
    }

    pub(super) fn on_initialized(&mut self, offer: &Value, out: &mut Outbox) {
        self.content.has_sandbox = offer["sandbox_enabled"].is_true();
        // Ours are listed already, by their plain names.
        let its_own = |key: &str| {
            let mut all = json::slash_commands(&offer[key]);
            all.retain(|it| it.name.split(':').next() != Some(crate::agent::kit::PLUGIN));
            all
        };
        let capabilities = Capabilities {
            commands: its_own("commands"),
            subagent_types: its_own("agents"),
            ..self.capabilities()
        };
        out.event(EventKind::CapabilitiesKnown { capabilities });
        let models = offer["models"].list().iter();
        let models = models.filter(|model| model["value"] != DEFAULT_MODEL);
        out.report(Report::Catalogue(models.map(model_info).collect()));
        if let Some(mode) = offer["current_permission_mode"].some_text() {
            self.modes.on_announced(mode, &mut self.controls, out);
        }
        // Asked for fast mode and no model, it picks one that has it, which its default may not.
        let is_fast = self.launch.settings.fast && offer["fast_mode_state"] == "on";
        if self.launch.conversation.is_some() && !names_a_model(&self.launch) && !is_fast {
            let (purpose, request) = (
                Control::ReadSettings(offer["models"].clone()),
                json!({"subtype": "get_settings"}),
            );
            self.controls.request(purpose, request, out);
        } else {
            out.report(Report::Ready);
        }
    }

    /// A resumed conversation keeps its last model, even over the one in the user's settings.
    pub(super) fn restore_default_model(
        &mut self,
        models: &Value,
        settings: &Value,
        out: &mut Outbox,
    ) {
        let configured = &settings["effective"];
        let configured = configured["env"][MODEL_VARIABLE]
            .some_text()
            .or(configured["model"].some_text());
        let wanted = configured.unwrap_or(DEFAULT_MODEL);
        let listed = models.list().iter().find(|model| model["value"] == wanted);
        let resolved = listed.map_or(wanted, |model| model["resolvedModel"].text());
        if settings["applied"]["model"] == resolved {
            return out.report(Report::Ready);
        }
        let request = json!({"subtype": "set_model", "model": wanted});
        self.controls.request(Control::RestoreModel, request, out);
    }
}

/// In any of the ways that outrank a resumed conversation's own model.
fn names_a_model(launch: &Launch) -> bool {
    let agent = &launch.agent;
    let mut args = agent.leading_args.iter().chain(&agent.extra_args);
    launch.settings.model.is_some()
        || args.any(|arg| arg.starts_with("--model"))
        || agent.env.contains_key(MODEL_VARIABLE)
        || launch.place.variable(MODEL_VARIABLE).is_some()
}

fn model_info(model: &Value) -> ModelInfo {
    let efforts = model["supportedEffortLevels"].list().iter();
    ModelInfo {
        id: model["value"].text().to_owned(),
        name: model["displayName"].text().to_owned(),
        efforts: efforts.map(|effort| effort.text().to_owned()).collect(),
        takes_images: true,
        fast_mode: Some(model["supportsFastMode"].is_true()),
    }
}
