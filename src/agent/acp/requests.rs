//! What the agent asks of us, and our replies.

use serde_json::{Value, json};

use super::dialect::Reply;
use super::{Acp, Call};
use crate::agent::json::Lenient;
use crate::agent::{Outbox, Report, Screening};
use crate::model::{Answer, Ask, ItemId, Level, RequestId, SubagentId};

pub(super) const PERMISSION: &str = "session/request_permission";

pub(super) struct OpenRequest {
    wire_id: Value,
    method: String,
    params: Value,
    call: Option<ItemId>,
    subagent: Option<SubagentId>,
    ask: Ask,
}

impl OpenRequest {
    pub fn is_plan(&self) -> bool {
        matches!(self.ask, Ask::Plan { .. })
    }
}

impl Acp {
    pub(super) fn on_request(
        &mut self,
        wire_id: Value,
        method: String,
        params: Value,
        out: &mut Outbox,
    ) {
        let (call, ask, is_harmless) = if let Some(ask) = self.dialect.ask(&method, &params) {
            self.on_progress(out);
            let id = params["toolCall"]["toolCallId"].as_str();
            let id = ItemId::from(id.unwrap_or(params["toolCallId"].text()));
            out.speaker = self.calls.owner(&id);
            (self.calls.knows(&id).then_some(id), ask, false)
        } else if method == PERMISSION {
            let mut call = self.read_call(&params["toolCall"], true, out);
            let (id, is_harmless) = (call.id.clone(), call.is_harmless);
            let (kind, title, explanation) = (call.kind, call.title.clone(), call.take_text());
            let tool = self.on_call(call, out);
            // It asks about one side of the call, such as a path that a command reaches.
            let side = title.filter(|title| kind != tool.kind && *title != tool.name);
            let note = explanation.or(side);
            (Some(id), Ask::Permission { tool, note }, is_harmless)
        } else {
            return match self.dialect.extension(&method, &params, out) {
                Some(result) => self.rpc.respond(wire_id, result, out),
                None => self.rpc.refuse(wire_id, &method, out),
            };
        };
        let open = OpenRequest {
            wire_id,
            method,
            params,
            call,
            subagent: out.speaker.clone(),
            ask,
        };
        match &open.ask {
            Ask::Permission { tool, .. } if is_harmless => {
                let id = out.screen(open.call.clone(), tool.clone());
                self.requests.insert(id, open);
            }
            _ => self.raise(open, out),
        }
    }

    fn raise(&mut self, open: OpenRequest, out: &mut Outbox) {
        out.speaker = open.subagent.clone();
        let id = out.ask(open.call.clone(), open.ask.clone());
        out.speaker = None;
        self.requests.insert(id, open);
    }

    pub(super) fn on_verdict(&mut self, request: &RequestId, verdict: Screening, out: &mut Outbox) {
        match verdict {
            Screening::Pass => self.answer(request, &Answer::Allow, out),
            Screening::Deny { .. } => self.answer(request, &Answer::Deny { reason: None }, out),
            Screening::Ask => {
                if let Some(open) = self.requests.remove(request) {
                    self.raise(open, out);
                }
            }
        }
    }

    pub(super) fn answer(&mut self, request: &RequestId, answer: &Answer, out: &mut Outbox) {
        let Some(open) = self.requests.remove(request) else {
            return;
        };
        match (answer, &mut self.turn) {
            (Answer::Deny { .. }, Some(turn)) => turn.had_denial = true,
            (Answer::Proceed { mode }, _) => self.controls.choose(*mode),
            _ => {}
        }
        self.reply(open, Some(answer), out);
    }

    /// Some agents finish a cancel only once their requests are answered.
    pub(super) fn withdraw_requests(&mut self, out: &mut Outbox) {
        for (request, open) in std::mem::take(&mut self.requests) {
            self.reply(open, None, out);
            out.report(Report::Withdrawn(request));
        }
    }

    fn reply(&mut self, open: OpenRequest, answer: Option<&Answer>, out: &mut Outbox) {
        let own = match open.ask {
            Ask::Permission { .. } => None,
            _ => self.dialect.reply(&open.method, &open.params, answer),
        };
        let Reply { first, result } = own.unwrap_or_else(|| {
            let option = answer.and_then(|answer| option_for(answer, &open.params));
            if option.is_none() && answer == Some(&Answer::Allow) {
                let warning = "The agent offered no way to allow that just once.";
                out.notice(Level::Warning, warning);
            }
            let (first, result) = (None, selection(option));
            Reply { first, result }
        });
        let id = open.wire_id;
        match first {
            Some((method, params)) => {
                self.request(Call::BeforeReply { id, result }, method, params, out);
            }
            None => self.rpc.respond(id, result, out),
        }
    }
}

/// Never an "always" option: the agent would then stop asking us.
pub(super) fn option_for<'a>(answer: &Answer, params: &'a Value) -> Option<&'a Value> {
    let (key, wanted) = match answer {
        Answer::Allow | Answer::Proceed { .. } => ("kind", "allow_once"),
        Answer::Deny { .. } => ("kind", "reject_once"),
        Answer::Choose { answers } => ("name", answers.first()?.first()?.as_str()),
    };
    let mut options = params["options"].list().iter();
    options.find(|option| option[key] == wanted)
}

pub(super) fn selection(option: Option<&Value>) -> Value {
    let outcome = match option {
        Some(option) => json!({"outcome": "selected", "optionId": option["optionId"]}),
        None => json!({"outcome": "cancelled"}),
    };
    json!({"outcome": outcome})
}
