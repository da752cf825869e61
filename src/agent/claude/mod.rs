//! Claude Code, over its stream-json protocol.
//!
//! Its `result` lines do not pair with prompts: steers merge or spill into another result, and
//! background work starts turns by itself. So a turn ends when the session reports `idle`.

mod content;
mod tools;

use std::collections::HashMap;

use serde_json::{Value, json};

use super::json::{self, Lenient};
use super::{Driver, Instruction, Launch, Outbox, Receipt, Report};
use crate::model::{
    Answer, Ask, Capabilities, EventKind, Failure, FailureCode, Level, Message, MessageId, Outcome,
    RequestId, Usage,
};
use crate::runner::Invocation;
use content::Content;

const ARGS: &[&str] = &[
    "-p",
    "--input-format=stream-json",
    "--output-format=stream-json",
    "--verbose",
    "--include-partial-messages",
    "--forward-subagent-text",
    "--thinking-display=summarized",
    "--permission-prompt-tool=stdio",
    // In every mode of ours: its own looser modes let through more than ours do.
    "--permission-mode=default",
];
/// Without these it gives no receipts, and an interrupt sets pending steers off.
const NEEDED: &[&str] = &["msg_lifecycle_v1", "interrupt_cancel_queued_v1"];
/// One retry can be a token being refreshed. It would make ten, over three minutes.
const AUTH_RETRIES: u64 = 1;

pub(super) struct Claude {
    launch: Launch,
    content: Content,
    controls_sent: u64,
    controls: HashMap<String, Control>,
    /// By the id that it knows them under, until it has read or dropped them.
    unread: HashMap<String, MessageId>,
    requests: HashMap<RequestId, String>,
    is_idle: bool,
    /// How the turn would end if it ended now. `None` between turns.
    turn: Option<Outcome>,
}

enum Control {
    Initialize,
    ContextUsage,
    Interrupt,
}

impl Driver for Claude {
    fn capabilities(&self) -> Capabilities {
        Capabilities {
            resume: true,
            steer: true,
            denial_reason: true,
            ..Capabilities::default()
        }
    }

    fn prepare(&self, invocation: &mut Invocation) {
        let settings = &self.launch.settings;
        let options = [
            ("model", &settings.model),
            ("effort", &settings.effort),
            ("resume", &self.launch.conversation),
        ];
        let options = options.into_iter();
        let options =
            options.filter_map(|(name, value)| Some(format!("--{name}={}", value.as_ref()?)));
        invocation
            .args
            .extend(ARGS.iter().map(|&arg| arg.to_owned()).chain(options));
        let state_events = "CLAUDE_CODE_EMIT_SESSION_STATE_EVENTS".to_owned();
        invocation.env.insert(state_events, "1".to_owned());
    }

    fn start(&mut self, out: &mut Outbox) {
        self.control(Control::Initialize, json!({"subtype": "initialize"}), out);
    }

    fn instruct(&mut self, instruction: Instruction, out: &mut Outbox) {
        match instruction {
            Instruction::Prompt { message, .. } => {
                self.turn.get_or_insert(Outcome::DONE);
                self.say(message, out);
            }
            Instruction::Steer(message) if self.turn.is_some() => self.say(message, out),
            Instruction::Steer(message) => {
                out.report(Report::Receipt(message.id, Receipt::Returned))
            }
            Instruction::Answer { request, answer } => {
                if let Some(id) = self.requests.remove(&request) {
                    respond(&id, permission(answer), out);
                }
            }
            Instruction::Screened { .. }
            | Instruction::SetMode(_)
            | Instruction::StopSubagent(_) => {}
            Instruction::Interrupt => {
                self.requests.clear();
                let request = json!({"subtype": "interrupt", "cancel_queued": true});
                self.control(Control::Interrupt, request, out);
            }
        }
    }

    fn receive(&mut self, line: Value, out: &mut Outbox) {
        out.speaker = line["agent_id"].some_text().map(Into::into);
        match line["type"].text() {
            "stream_event" => self.content.on_stream_event(&line, out),
            "assistant" => self.content.on_assistant(&line, out),
            "user" => content::on_tool_results(&line, out),
            "system" => self.on_system(&line, out),
            "command_lifecycle" => self.on_receipt(&line, out),
            "result" => self.on_result(&line, out),
            "control_request" => self.on_request(&line, out),
            "control_response" => self.on_response(&line["response"], out),
            "control_cancel_request" => {
                let withdrawn = self.requests.extract_if(|_, id| line["request_id"] == *id);
                withdrawn.for_each(|(request, _)| out.report(Report::Withdrawn(request)));
            }
            other => out.diagnose(&format!("ignored a message of type `{other}`")),
        }
        out.speaker = None;
        if self.is_idle
            && self.unread.is_empty()
            && let Some(outcome) = self.turn.take()
        {
            out.report(Report::TurnEnded(outcome));
        }
    }
}

impl Claude {
    pub fn new(launch: Launch) -> Self {
        Self {
            launch,
            content: Content::default(),
            controls_sent: 0,
            controls: HashMap::new(),
            unread: HashMap::new(),
            requests: HashMap::new(),
            is_idle: true,
            turn: None,
        }
    }

    fn control(&mut self, purpose: Control, request: Value, out: &mut Outbox) {
        self.controls_sent += 1;
        let id = format!("r{}", self.controls_sent);
        out.send(json!({"type": "control_request", "request_id": id, "request": request}));
        self.controls.insert(id, purpose);
    }

    /// Each attempt gets a new id: it silently drops a message whose id it has stored.
    fn say(&mut self, message: Message, out: &mut Outbox) {
        let uuid = uuid::Uuid::new_v4().to_string();
        let content = json!({"role": "user", "content": message.text});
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
        let body = &response["response"];
        match self.controls.remove(response["request_id"].text()) {
            Some(Control::Initialize) if response["subtype"] == "error" => {
                out.report(Report::Lost(
                    self.launch.opening_failure(response["error"].text()),
                ));
            }
            Some(Control::Initialize) => {
                let capabilities = Capabilities {
                    commands: json::slash_commands(&body["commands"]),
                    ..self.capabilities()
                };
                out.event(EventKind::CapabilitiesKnown { capabilities });
                out.report(Report::Ready);
            }
            Some(Control::ContextUsage) => out.usage(Usage {
                context_window: body["maxTokens"].count(),
                ..Usage::default()
            }),
            Some(Control::Interrupt) => {
                for uuid in body["cancelled"].list() {
                    self.settle(uuid, Receipt::Returned, out);
                }
            }
            None => {}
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
                out.notice(Level::Info, "Compacted the conversation.");
                out.usage(Usage {
                    context_tokens: line["compact_metadata"]["post_tokens"].count(),
                    ..Usage::default()
                });
            }
            "model_fallback" => out.notice(Level::Warning, line["content"].text()),
            "informational" => out.notice(Level::Info, line["content"].text()),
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
        out.report(Report::Conversation(line["session_id"].text().to_owned()));
        if let Some(model) = line["model"].some_text().map(str::to_owned) {
            out.event(EventKind::ModelUsed { model });
        }
    }

    fn on_result(&mut self, result: &Value, out: &mut Outbox) {
        let reason = result["terminal_reason"].text();
        let words = result["result"]
            .some_text()
            .unwrap_or(result["errors"][0].text());
        if self.turn.is_none() {
            let failure = match result["startup_failure_reason"].text() {
                "resume_target_not_found" => self.launch.opening_failure(words),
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
        out.usage(Usage {
            cost_usd: result["total_cost_usd"].as_f64(),
            ..Usage::default()
        });
        // The window in `result` is the model's, not the smaller one that it really keeps to.
        let request = json!({"subtype": "get_context_usage", "detail": "summary"});
        self.control(Control::ContextUsage, request, out);
    }

    fn on_request(&mut self, line: &Value, out: &mut Outbox) {
        let (id, request) = (line["request_id"].text(), &line["request"]);
        out.speaker = request["agent_id"].some_text().map(Into::into);
        match request["subtype"].text() {
            "can_use_tool" if request["requires_user_interaction"].is_true() => {
                let reason = Some("This client cannot show that. Ask in plain text.".to_owned());
                respond(id, permission(Answer::Deny { reason }), out);
            }
            "can_use_tool" => {
                let ask = Ask::Permission {
                    tool: tools::describe(request["tool_name"].text(), &request["input"]),
                    note: None,
                };
                let call = request["tool_use_id"].some_text().map(Into::into);
                self.requests.insert(out.ask(call, ask), id.to_owned());
            }
            other => {
                out.diagnose(&format!("refused the agent's request `{other}`"));
                let response =
                    json!({"subtype": "error", "request_id": id, "error": "unsupported"});
                out.send(json!({"type": "control_response", "response": response}));
            }
        }
    }
}

fn permission(answer: Answer) -> Value {
    match answer {
        Answer::Allow | Answer::Choose { .. } | Answer::Proceed { .. } => {
            json!({"behavior": "allow"})
        }
        Answer::Deny { reason } => {
            let message = match reason {
                Some(reason) => format!("The user denied this: {reason}"),
                None => "The user denied this.".to_owned(),
            };
            json!({"behavior": "deny", "message": message})
        }
    }
}

fn respond(id: &str, response: Value, out: &mut Outbox) {
    let response = json!({"subtype": "success", "request_id": id, "response": response});
    out.send(json!({"type": "control_response", "response": response}));
}
