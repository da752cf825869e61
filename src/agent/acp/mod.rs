//! Any agent that speaks version 1 of the Agent Client Protocol.
//!
//! We offer neither `fs` nor `terminal`, so agents use their own tools wherever they run.

mod calls;
mod dialect;
mod opencode;
mod session;

use std::collections::HashMap;

use serde_json::{Value, json};

pub(super) use dialect::make_it_ask;

use super::json::{self, Lenient};
use super::rpc::{Incoming, Rpc, RpcError};
use super::{Driver, Instruction, Launch, Outbox, Receipt, Report};
use crate::model::{
    Answer, Ask, Capabilities, EventKind, Failure, FailureCode, ItemId, Level, Message, MessageId,
    Outcome, RequestId, Usage, Voice,
};
use crate::runner::Invocation;
use calls::Calls;
use dialect::Dialect;
use session::{Opening, Step};

const AUTH_REQUIRED: i64 = -32000;

pub(super) struct Acp {
    launch: Launch,
    dialect: &'static Dialect,
    rpc: Rpc<Call>,
    opening: Opening,
    capabilities: Capabilities,
    calls: Calls,
    text: Option<OpenText>,
    requests: HashMap<RequestId, OpenRequest>,
    turn: Option<Turn>,
}

enum Call {
    Open(Step),
    Prompt,
}

struct OpenText {
    id: ItemId,
    voice: Voice,
    message: Value,
}

struct OpenRequest {
    wire_id: Value,
    options: Value,
}

/// It lasts until every prompt in it, steers too, has returned.
#[derive(Default)]
struct Turn {
    open_prompts: usize,
    /// The protocol has no receipt, so any sign of life counts as one.
    unacknowledged: Vec<MessageId>,
    outcome: Option<Outcome>,
    was_cancelled: bool,
    had_denial: bool,
}

impl Driver for Acp {
    fn capabilities(&self) -> Capabilities {
        self.capabilities.clone()
    }

    fn prepare(&self, _: &mut Invocation) {}

    fn start(&mut self, out: &mut Outbox) {
        self.opening.begin(&mut self.rpc, out);
    }

    fn instruct(&mut self, instruction: Instruction, out: &mut Outbox) {
        match instruction {
            Instruction::Prompt { message, .. } => self.prompt(message, out),
            // A denial can end the turn, and a steer sent then would be stored and never answered.
            Instruction::Steer(message) => match &self.turn {
                Some(turn) if self.capabilities.steer && !turn.had_denial => {
                    self.prompt(message, out)
                }
                _ => out.report(Report::Receipt(message.id, Receipt::Returned)),
            },
            Instruction::Answer { request, answer } => self.answer(&request, &answer, out),
            Instruction::Screened { .. }
            | Instruction::SetMode(_)
            | Instruction::StopSubagent(_) => {}
            Instruction::Interrupt => {
                if let Some(turn) = &mut self.turn {
                    turn.was_cancelled = true;
                }
                let params = json!({"sessionId": self.opening.session});
                self.rpc.notify("session/cancel", params, out);
                self.cancel_requests(out);
            }
        }
    }

    fn receive(&mut self, message: Value, out: &mut Outbox) {
        match self.rpc.classify(message, out) {
            Some(Incoming::Response(Call::Open(step), result)) => {
                match self
                    .opening
                    .advance(step, result, &self.launch, &mut self.rpc, out)
                {
                    Err(failure) => out.report(Report::Lost(failure)),
                    Ok(()) if self.opening.is_done => {
                        self.announce_capabilities(out);
                        out.report(Report::Ready);
                    }
                    Ok(()) => {}
                }
            }
            Some(Incoming::Response(Call::Prompt, result)) => self.on_prompt_returned(result, out),
            Some(Incoming::Request { id, method, params }) => match method.as_str() {
                "session/request_permission" => self.on_permission(id, params, out),
                _ => self.rpc.refuse(id, &method, out),
            },
            Some(Incoming::Notification { method, mut params }) => match method.as_str() {
                "session/update" => self.on_update(params.remove("update"), out),
                _ => out.diagnose(&format!("ignored the notification `{method}`")),
            },
            None => {}
        }
    }
}

impl Acp {
    pub fn new(launch: Launch) -> Self {
        let dialect = Dialect::of(&launch.agent);
        Self {
            launch,
            dialect,
            rpc: Rpc::new(true),
            opening: Opening::default(),
            capabilities: Capabilities {
                steer: dialect.second_prompt_steers,
                ..Capabilities::default()
            },
            calls: Calls::default(),
            text: None,
            requests: HashMap::new(),
            turn: None,
        }
    }

    fn announce_capabilities(&self, out: &mut Outbox) {
        let capabilities = self.capabilities.clone();
        out.event(EventKind::CapabilitiesKnown { capabilities });
    }

    fn prompt(&mut self, message: Message, out: &mut Outbox) {
        let turn = self.turn.get_or_insert_default();
        turn.open_prompts += 1;
        turn.unacknowledged.push(message.id);
        let prompt = json!([{"type": "text", "text": message.text}]);
        let params = json!({"sessionId": self.opening.session, "prompt": prompt});
        self.rpc
            .request(Call::Prompt, "session/prompt", params, out);
    }

    fn acknowledge(&mut self, receipt: &Receipt, out: &mut Outbox) {
        for message in self
            .turn
            .iter_mut()
            .flat_map(|turn| turn.unacknowledged.drain(..))
        {
            if *receipt == Receipt::Delivered {
                out.report(Report::Conversation(self.opening.session.clone()));
            }
            out.report(Report::Receipt(message, receipt.clone()));
        }
    }

    fn on_prompt_returned(&mut self, result: Result<Value, RpcError>, out: &mut Outbox) {
        let receipt = match &result {
            Err(error) if error.code == AUTH_REQUIRED => Receipt::Rejected(error.message.clone()),
            _ => Receipt::Delivered,
        };
        self.acknowledge(&receipt, out);
        let Some(turn) = &mut self.turn else { return };
        let outcome = match &result {
            Err(error) => failure(&self.launch, error).into(),
            Ok(result) => match result["stopReason"].text() {
                // Some agents call the end of a turn after a denial a cancel.
                "cancelled" if turn.was_cancelled || !turn.had_denial => Outcome::Cancelled,
                "end_turn" | "cancelled" | "" => Outcome::DONE,
                limit => Outcome::Completed {
                    stop_reason: Some(limit.to_owned()),
                },
            },
        };
        let earlier_trouble = turn
            .outcome
            .take()
            .filter(|earlier| *earlier != Outcome::DONE);
        let outcome = earlier_trouble.unwrap_or(outcome);
        turn.open_prompts -= 1;
        if turn.open_prompts > 0 {
            turn.outcome = Some(outcome);
            return;
        }
        self.turn = None;
        self.text = None;
        self.cancel_requests(out);
        self.calls.close_all(out);
        out.report(Report::TurnEnded(outcome));
    }

    fn on_update(&mut self, update: Value, out: &mut Outbox) {
        match update["sessionUpdate"].text() {
            "available_commands_update" => {
                self.capabilities.commands = json::slash_commands(&update["availableCommands"]);
                self.announce_capabilities(out);
            }
            // A load replays the history, which our own log already holds.
            _ if !self.opening.is_done => {}
            "agent_message_chunk" => self.on_chunk(Voice::Reply, &update, out),
            "agent_thought_chunk" => self.on_chunk(Voice::Reasoning, &update, out),
            "tool_call" | "tool_call_update" => drop(self.on_call(update, false, out)),
            "usage_update" => {
                let cost = &update["cost"];
                out.usage(Usage {
                    // After an aborted model call some agents report zero.
                    context_tokens: update["used"].count().filter(|&used| used > 0),
                    context_window: update["size"].count(),
                    cost_usd: cost["amount"]
                        .as_f64()
                        .filter(|_| cost["currency"] == "USD"),
                });
            }
            "session_info_update" => {
                if let Some(title) = update["title"]
                    .some_text()
                    .map(crate::model::text::headline)
                {
                    out.event(EventKind::Titled { title });
                }
            }
            _ => {}
        }
    }

    fn on_chunk(&mut self, voice: Voice, update: &Value, out: &mut Outbox) {
        self.acknowledge(&Receipt::Delivered, out);
        let message = &update["messageId"];
        let is_another = |open: &mut OpenText| open.voice != voice || open.message != *message;
        if let Some(ended) = self.text.take_if(is_another) {
            out.end_text(&ended.id);
        }
        let open = self.text.get_or_insert_with(|| OpenText {
            id: ItemId::random(),
            voice,
            message: message.clone(),
        });
        out.append_text(&open.id, voice, &json::content_text(&update["content"]));
    }

    fn on_call(
        &mut self,
        update: Value,
        is_request: bool,
        out: &mut Outbox,
    ) -> (ItemId, crate::model::Tool) {
        self.acknowledge(&Receipt::Delivered, out);
        if !self.calls.knows(&update)
            && let Some(ended) = self.text.take()
        {
            out.end_text(&ended.id);
        }
        let was_cancelled = self.turn.as_ref().is_some_and(|turn| turn.was_cancelled);
        self.calls
            .merge(update, is_request, was_cancelled, self.dialect, out)
    }

    fn on_permission(&mut self, wire_id: Value, mut params: Value, out: &mut Outbox) {
        let (call, tool) = self.on_call(params.remove("toolCall"), true, out);
        let request = out.ask(Some(call), Ask::Permission { tool, note: None });
        let options = params.remove("options");
        self.requests
            .insert(request, OpenRequest { wire_id, options });
    }

    fn answer(&mut self, request: &RequestId, answer: &Answer, out: &mut Outbox) {
        let Some(open) = self.requests.remove(request) else {
            return;
        };
        // Never an "always" option: the agent would then stop asking us.
        let kind = match answer {
            Answer::Allow => "allow_once",
            _ => "reject_once",
        };
        let option = open
            .options
            .list()
            .iter()
            .find(|option| option["kind"] == kind);
        if option.is_none() && *answer == Answer::Allow {
            out.notice(
                Level::Warning,
                "The agent offered no way to allow that just once.",
            );
        }
        if let (Some(turn), Answer::Deny { .. }) = (&mut self.turn, answer) {
            turn.had_denial = true;
        }
        let outcome = match option {
            Some(option) => json!({"outcome": "selected", "optionId": option["optionId"]}),
            None => json!({"outcome": "cancelled"}),
        };
        self.rpc
            .respond(open.wire_id, json!({"outcome": outcome}), out);
    }

    /// Some agents finish a cancel only once their requests are answered.
    fn cancel_requests(&mut self, out: &mut Outbox) {
        for (request, open) in self.requests.drain() {
            let result = json!({"outcome": {"outcome": "cancelled"}});
            self.rpc.respond(open.wire_id, result, out);
            out.report(Report::Withdrawn(request));
        }
    }
}

/// The protocol has a code only for a missing login; a model's status has to be found in the rest.
fn failure(launch: &Launch, error: &RpcError) -> Failure {
    let details = error.data.some_text().or(error.data["details"].some_text());
    let words = format!("{} {}", error.message, details.unwrap_or_default());
    let in_words = words
        .split([' ', ':', '(', ')'])
        .filter_map(|word| word.parse().ok());
    let statuses = [
        error.data["statusCode"].as_u64(),
        error.code.try_into().ok(),
    ];
    let mut statuses = statuses.into_iter().flatten().chain(in_words);
    let lowered = words.to_lowercase();
    let names_login = ["unauthorized", "api key", "authenticat"]
        .iter()
        .any(|sign| lowered.contains(sign));
    let code = match statuses.find(|status| (400..600).contains(status)) {
        Some(status) => FailureCode::from_http_status(status),
        None if error.code == AUTH_REQUIRED || names_login => FailureCode::Auth,
        None => FailureCode::AgentError,
    };
    launch.failure(code, &words)
}
