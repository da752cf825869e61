//! Claude Code, over its stream-json protocol.
//!
//! Its `result` lines do not pair with prompts: steers merge or spill into another result, and
//! background work starts turns by itself. So a turn ends when the session reports `idle`.

mod content;
mod control;
mod kit;
mod modes;
mod opening;
pub(super) mod past;
mod requests;
mod tasks;
mod todos;
mod tools;
mod usage;

use std::collections::HashMap;
use std::time::Duration;

use serde_json::{Value, json};

use super::json::Lenient;
use super::{Driver, Instruction, Launch, Outbox, Receipt, Report};
use crate::model::{
    Capabilities, EventKind, Failure, FailureCode, Image, ItemId, Level, Message, MessageId,
    Outcome, Oversight, Usage, Voice,
};
use crate::runner::Invocation;
use content::Content;
use control::{Control, Controls};
use modes::Modes;
use requests::Requests;
use tasks::Tasks;

/// Without these it gives no receipts, and an interrupt sets pending steers off.
const NEEDED: &[&str] = &["msg_lifecycle_v1", "interrupt_cancel_queued_v1"];
/// One retry can be a token being refreshed. It would make ten, over three minutes.
const AUTH_RETRIES: u64 = 1;

pub(super) struct Claude {
    launch: Launch,
    content: Content,
    controls: Controls,
    modes: Modes,
    requests: Requests,
    tasks: Tasks,
    /// By the id that it knows them under, until it has read or dropped them.
    unread: HashMap<String, MessageId>,
    is_idle: bool,
    /// The id of its latest reply, until that is reported.
    position: Option<String>,
    /// How the turn would end if it ended now. `None` between turns.
    turn: Option<Outcome>,
}

impl Driver for Claude {
    fn capabilities(&self) -> Capabilities {
        Capabilities {
            resume: true,
            fork: true,
            steer: true,
            denial_reason: true,
            images: true,
            questions: true,
            plan_mode: true,
            auto_mode: true,
            fast_mode: true,
            least_context: Some(100_000),
            oversight: Oversight::EveryCall,
            subagent_transcripts: true,
            stop_subagent: true,
            ..Capabilities::default()
        }
    }

    fn objection_to_schema(&self, schema: &Value, is_open: bool) -> Option<&'static str> {
        match is_open {
            // It becomes the input of a tool.
            _ if schema["type"] != "object" => {
                Some("enforces only a schema whose `type` is `object`")
            }
            true => Some(
                "takes a schema only as it starts, and is running; `agent-tui cancel --close` ends it",
            ),
            false => None,
        }
    }

    fn prepare(&self, invocation: &mut Invocation) {
        opening::prepare(&self.launch, invocation);
    }

    fn start(&mut self, out: &mut Outbox) {
        self.initialize(out);
    }

    fn instruct(&mut self, instruction: Instruction, out: &mut Outbox) {
        match instruction {
            Instruction::Prompt { message, mode } => {
                self.modes.set(mode, &mut self.controls, out);
                self.turn.get_or_insert(Outcome::DONE);
                self.say(message, out);
            }
            Instruction::Steer(message) if self.turn.is_some() => self.say(message, out),
            Instruction::Steer(message) => {
                out.report(Report::Receipt(message.id, Receipt::Returned))
            }
            Instruction::Answer { request, answer } => self.requests.answer(&request, answer, out),
            Instruction::Screened { request, verdict } => {
                self.requests.rule_on(&request, verdict, out)
            }
            Instruction::SetMode(mode) => self.modes.set(mode, &mut self.controls, out),
            Instruction::StopSubagent(id) => {
                let request = json!({"subtype": "stop_task", "task_id": id});
                self.controls.request(Control::Unheeded, request, out);
            }
            Instruction::Interrupt => {
                let request = json!({"subtype": "interrupt", "cancel_queued": true});
                self.controls.request(Control::Interrupt, request, out);
            }
        }
    }

    fn wake_after(&self) -> Option<Duration> {
        self.tasks.poll_interval()
    }

    fn wake(&mut self, out: &mut Outbox) {
        self.tasks.poll(&mut self.controls, out);
    }

    fn receive(&mut self, line: Value, out: &mut Outbox) {
        out.speaker = line["agent_id"].some_text().map(Into::into);
        match line["type"].text() {
            "stream_event" => self.content.on_stream_event(&line, out),
            "assistant" => {
                if line["parent_tool_use_id"].is_null() && out.speaker.is_none() {
                    self.position = line["uuid"].some_text().map(str::to_owned);
                }
                self.content.on_assistant(&line, out)
            }
            "user" => self.content.on_tool_results(&line, &mut self.tasks, out),
            "system" => self.on_system(&line, out),
            "command_lifecycle" => self.on_receipt(&line, out),
            "result" => self.on_result(&line, out),
            "control_request" => {
                self.requests
                    .open(line["request_id"].text(), &line["request"], out)
            }
            "control_response" => self.on_response(&line["response"], out),
            "control_cancel_request" => self.requests.withdraw(line["request_id"].text(), out),
            "rate_limit_event" => usage::on_rate_limit(&line["rate_limit_info"], out),
            "conversation_reset" => {
                self.content.todos.clear(out);
                out.notice(Level::Info, "Cleared the conversation.");
            }
            other => out.diagnose(&format!("ignored a message of type `{other}`")),
        }
        out.speaker = None;
        if self.is_idle
            && self.unread.is_empty()
            && let Some(outcome) = self.turn.take()
        {
            if let Some(position) = self.position.take() {
                out.report(Report::Position(position));
            }
            out.report(Report::TurnEnded(outcome));
        }
    }
}

impl Claude {
    pub fn new(launch: Launch) -> Self {
        Self {
            modes: Modes::new(launch.settings.mode),
            launch,
            content: Content::default(),
            controls: Controls::default(),
            requests: Requests::default(),
            tasks: Tasks::default(),
            unread: HashMap::new(),
            is_idle: true,
            position: None,
            turn: None,
        }
    }

    /// Each attempt gets a new id: it silently drops a message whose id it has stored.
    fn say(&mut self, message: Message, out: &mut Outbox) {
        let uuid = uuid::Uuid::new_v4().to_string();
        let content = json!({"role": "user", "content": blocks(&message)});
        out.send(json!({"type": "user", "uuid": uuid, "message": content}));
        self.unread.insert(uuid, message.id);
    }

    fn settle(&mut self, uuid: &Value, receipt: Receipt, out: &mut Outbox) {
        if let Some(message) = self.unread.remove(uuid.text()) {
            out.report(Report::Receipt(message, receipt));
        }
    }

    fn on_receipt(&mut self, line: &Value, out: &mut Outbox) {
        let receipt = match line["state"].text() {
            "started" | "completed" => Receipt::Delivered,
            "cancelled" => Receipt::Returned,
            _ => return,
        };
        self.settle(&line["command_uuid"], receipt, out);
    }

    fn on_response(&mut self, response: &Value, out: &mut Outbox) {
        let (body, error) = (&response["response"], response["error"].text());
        let failed = response["subtype"] == "error";
        match self.controls.answered(response["request_id"].text()) {
            Some(Control::Initialize) if failed => {
                out.report(Report::Lost(self.launch.opening_failure(error)))
            }
            Some(Control::Initialize) => self.on_initialized(body, out),
            Some(Control::ReadSettings(models)) if !failed => {
                self.restore_default_model(&models, body, out)
            }
            Some(Control::ReadSettings(_) | Control::RestoreModel) => {
                if failed {
                    out.notice(
                        Level::Warning,
                        &format!("Kept the conversation's last model: {error}"),
                    );
                }
                out.report(Report::Ready);
            }
            Some(Control::SetMode(mode)) if failed => {
                self.modes.on_refused(mode, error, &mut self.controls, out)
            }
            Some(Control::Output(task)) => self.tasks.on_output(&task, body, out),
            Some(Control::ContextUsage) => out.usage(Usage {
                context_window: body["maxTokens"].count(),
                ..Usage::default()
            }),
            Some(Control::Interrupt) => {
                for uuid in body["cancelled"].list() {
                    self.settle(uuid, Receipt::Returned, out);
                }
            }
            Some(Control::Unheeded) if failed => out.diagnose(error),
            Some(Control::SetMode(_) | Control::Unheeded) | None => {}
        }
    }

    fn on_system(&mut self, line: &Value, out: &mut Outbox) {
        match line["subtype"].text() {
            "session_state_changed" => {
                self.is_idle = line["state"] == "idle";
                if !self.is_idle && self.turn.is_none() {
                    self.turn = Some(Outcome::DONE);
                    out.report(Report::TurnStarted);
                }
            }
            "init" => self.on_init(line, out),
            "status" => {
                if line["status"] == "compacting" {
                    out.event(EventKind::CompactionStarted);
                }
                if let Some(mode) = line["permissionMode"].some_text() {
                    self.modes.on_announced(mode, &mut self.controls, out);
                }
            }
            "task_started" => self.tasks.on_started(line, out),
            "task_progress" => tasks::on_progress(line, out),
            "task_notification" => self.tasks.on_ended(line, &mut self.controls, out),
            "api_retry" => {
                let (attempt, error) = (&line["attempt"], line["error"].text().replace('_', " "));
                if line["error_status"] == 401 && attempt.as_u64() > Some(AUTH_RETRIES) {
                    return out
                        .report(Report::Lost(self.launch.failure(FailureCode::Auth, &error)));
                }
                let of = &line["max_retries"];
                out.notice(
                    Level::Warning,
                    &format!("Retrying, {attempt} of {of}: {error}"),
                );
            }
            "compact_boundary" => {
                out.event(EventKind::CompactionFinished);
                out.notice(Level::Info, "Compacted the conversation.");
                out.usage(Usage {
                    context_tokens: line["compact_metadata"]["post_tokens"].count(),
                    ..Usage::default()
                });
            }
            "model_fallback" => out.notice(Level::Warning, line["content"].text()),
            "informational" => out.notice(Level::Info, line["content"].text()),
            "permission_denied"
                if line["decision_reason_type"] == "rule"
                    || line["decision_reason_type"] == "subcommandResults" =>
            {
                self.content
                    .denied
                    .insert(line["tool_use_id"].text().into());
            }
            "permission_denied" => out.notice(Level::Warning, line["message"].text()),
            _ => {}
        }
    }

    /// It opens every turn, and gives the id anew because `/clear` changes it.
    fn on_init(&mut self, line: &Value, out: &mut Outbox) {
        let offered = line["capabilities"].list();
        if !NEEDED
            .iter()
            .all(|needed| offered.iter().any(|offer| offer == needed))
        {
            let message = "This version of Claude Code is too old to be driven safely.";
            let failure = Failure::new(FailureCode::AgentUnavailable, message);
            return out.report(Report::Lost(failure.remedied_by("Run `claude update`.")));
        }
        kit::report_servers(line, out);
        out.report(Report::Conversation(line["session_id"].text().to_owned()));
        if let Some(model) = line["model"].some_text().map(str::to_owned) {
            out.event(EventKind::ModelUsed { model });
        }
        // The window in a `result` is the model's, not the smaller one that it really keeps to.
        let request = json!({"subtype": "get_context_usage", "detail": "summary"});
        self.controls.request(Control::ContextUsage, request, out);
    }

    fn on_result(&mut self, result: &Value, out: &mut Outbox) {
        let reason = result["terminal_reason"].text();
        let words = result["result"]
            .some_text()
            .unwrap_or(result["errors"][0].text());
        if self.turn.is_none() {
            let failure = match result["startup_failure_reason"].text() {
                "resume_target_not_found" => self.launch.opening_failure(words),
                _ if result["is_error"].is_true() && self.launch.branch_at.is_some() => {
                    self.launch.opening_failure(words)
                }
                _ if result["is_error"].is_true() => {
                    self.launch.failure(FailureCode::AgentError, words)
                }
                _ => return,
            };
            return out.report(Report::Lost(failure));
        }
        // An interrupt also sets `is_error`, and a failure can have the subtype `success`.
        self.turn = Some(if reason.starts_with("aborted") {
            Outcome::Cancelled
        } else if result["subtype"] == "error_max_turns" {
            let stop_reason = Some("max_turn_requests".to_owned());
            Outcome::Completed { stop_reason }
        } else if result["is_error"].is_true() {
            let code = match (
                result["api_error"].text(),
                result["api_error_status"].as_u64(),
            ) {
                ("no_credential", _) => FailureCode::Auth,
                ("usage_limit_reached", _) => FailureCode::Quota,
                (_, Some(status)) => FailureCode::from_http_status(status),
                _ if reason == "api_error" => FailureCode::UpstreamError,
                _ => FailureCode::AgentError,
            };
            self.launch.failure(code, words).into()
        } else {
            let stop_reason = result["stop_reason"].as_str();
            let limit = stop_reason.filter(|reason| ["max_tokens", "refusal"].contains(reason));
            Outcome::Completed {
                stop_reason: limit.map(str::to_owned),
            }
        });
        if let Some(value) = result
            .get("structured_output")
            .filter(|value| !value.is_null())
        {
            out.event(EventKind::SchemaEnforced);
            out.finish_text(&ItemId::random(), Voice::Reply, &value.to_string());
        }
        if self.launch.settings.fast
            && result["fast_mode_state"]
                .some_text()
                .is_some_and(|state| state != "on")
        {
            let why = result["fast_mode_disabled_reason"]
                .some_text()
                .unwrap_or("its model has none, or it is at its limit");
            out.notice(
                Level::Warning,
                &format!(
                    "That turn was not in fast mode: {}. Choose another model, or turn it off.",
                    why.replace('_', " ")
                ),
            );
        }
        usage::on_result(result, out);
    }
}

fn blocks(message: &Message) -> Value {
    if message.images.is_empty() {
        return json!(message.text);
    }
    let image = |image: &Image| {
        let source = json!({"type": "base64", "media_type": image.media_type, "data": image.data});
        json!({"type": "image", "source": source})
    };
    let text = json!({"type": "text", "text": message.text});
    message.images.iter().map(image).chain([text]).collect()
}
