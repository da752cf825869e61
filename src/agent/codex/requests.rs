//! What Codex asks of us.

use std::collections::HashMap;

use serde_json::{Value, json};

use super::{Call, items};
use crate::agent::elicitation::{self, Form};
use crate::agent::json::{self, Lenient};
use crate::agent::rpc::Rpc;
use crate::agent::{Outbox, Report};
use crate::model::{Answer, Ask, ItemId, Level, Question, RequestId, Tool, ToolKind};

/// What an approval can grant beyond the command or the edit itself.
const EXTRAS: &[&str] = &[
    "additionalPermissions",
    "networkApprovalContext",
    "grantRoot",
];

#[derive(Default)]
pub(super) struct Requests {
    open: HashMap<RequestId, Open>,
    /// Questions and plans that it does not wait on. A message answers them.
    unawaited: Vec<RequestId>,
}

struct Open {
    wire_id: Value,
    kind: Kind,
}

enum Kind {
    Approval(Option<ItemId>),
    McpApproval,
    /// With the id of each.
    Questions(Vec<String>),
    Form(Form),
}

impl Requests {
    pub fn open(
        &mut self,
        wire_id: Value,
        method: &str,
        params: &Value,
        rpc: &Rpc<Call>,
        out: &mut Outbox,
    ) {
        let call: Option<ItemId> = params["itemId"].some_text().map(Into::into);
        let meta = &params["_meta"];
        let (ask, kind) = match method {
            "item/commandExecution/requestApproval" => (
                permission(command(params), params),
                Kind::Approval(call.clone()),
            ),
            // The paths and the diff are only in the item that came before.
            "item/fileChange/requestApproval" => {
                let tool = call.as_ref().and_then(|call| out.tool(call)).cloned();
                let tool = tool.unwrap_or_else(|| Tool::new("fileChange", ToolKind::Edit, ""));
                (permission(tool, params), Kind::Approval(call.clone()))
            }
            "mcpServer/elicitation/request" if meta["codex_approval_kind"] == "mcp_tool_call" => {
                let tool = items::mcp_call(
                    &params["serverName"],
                    &meta["tool_name"],
                    &meta["tool_params"],
                );
                (permission(tool, params), Kind::McpApproval)
            }
            "mcpServer/elicitation/request" => {
                match Form::read(
                    params["serverName"].text(),
                    params,
                    &params["requestedSchema"],
                    out,
                ) {
                    Some(form) => (form.ask(), Kind::Form(form)),
                    None => return rpc.respond(wire_id, elicitation::declined(), out),
                }
            }
            "item/tool/requestUserInput" => {
                let asked = params["questions"].list();
                if asked.iter().any(|question| question["isSecret"].is_true()) {
                    out.notice(Level::Warning, "Declined a question that asks for a secret: the answer would be saved in the task's log.");
                    return rpc.respond(wire_id, json!({"answers": {}}), out);
                }
                let ids = asked
                    .iter()
                    .map(|question| question["id"].text().to_owned());
                (questions(asked, false), Kind::Questions(ids.collect()))
            }
            _ => {
                out.notice(
                    Level::Warning,
                    &format!("Declined `{method}`, which cannot be shown here."),
                );
                return rpc.refuse(wire_id, method, out);
            }
        };
        self.open.insert(out.ask(call, ask), Open { wire_id, kind });
    }

    pub fn ask_in_passing(&mut self, asked: &Value, out: &mut Outbox) {
        self.unawaited
            .push(out.ask(None, questions(asked.list(), true)));
    }

    pub fn review(&mut self, plan: String, out: &mut Outbox) {
        self.unawaited.push(out.ask(None, Ask::Plan { plan }));
    }

    /// Returns the call, if the answer declined one.
    pub fn answer(
        &mut self,
        request: &RequestId,
        answer: &Answer,
        rpc: &Rpc<Call>,
        out: &mut Outbox,
    ) -> Option<ItemId> {
        self.unawaited.retain(|unawaited| unawaited != request);
        let open = self.open.remove(request)?;
        // Its wider answers would write to the user's own Codex rules.
        let is_allowed = *answer == Answer::Allow;
        let word = if is_allowed { "accept" } else { "decline" };
        let result = match (&open.kind, answer) {
            (Kind::Approval(_), _) => json!({"decision": word}),
            (Kind::McpApproval, _) => json!({"action": word, "content": {}}),
            (Kind::Questions(ids), Answer::Choose { answers }) => {
                let answers = answers.iter().map(|given| json!({"answers": given}));
                json!({"answers": ids.iter().zip(answers).collect::<Value>()})
            }
            (Kind::Questions(_), _) => json!({"answers": {}}),
            (Kind::Form(form), _) => form.reply(answer, out),
        };
        rpc.respond(open.wire_id, result, out);
        match open.kind {
            Kind::Approval(call) if !is_allowed => call,
            _ => None,
        }
    }

    pub fn withdraw(&mut self, wire_id: &Value, out: &mut Outbox) {
        for (request, _) in self.open.extract_if(|_, open| open.wire_id == *wire_id) {
            out.report(Report::Withdrawn(request));
        }
    }

    pub fn withdraw_unawaited(&mut self, out: &mut Outbox) {
        for request in self.unawaited.drain(..) {
            out.report(Report::Withdrawn(request));
        }
    }
}

fn command(params: &Value) -> Tool {
    let tool = items::command(params);
    match params["kind"].text() {
        "command" | "" => tool,
        // Such as input for a running program, which no rule about commands should match.
        other => Tool {
            name: other.to_owned(),
            kind: ToolKind::Other,
            ..tool
        },
    }
}

fn permission(mut tool: Tool, params: &Value) -> Ask {
    let extras = EXTRAS.iter().map(|&name| (name, params[name].clone()));
    let extras: Value = extras.filter(|(_, extra)| !extra.is_null()).collect();
    tool.arguments = tool.arguments.or(extras.pretty());
    let note = params["reason"].some_text().map(str::to_owned);
    Ask::Permission { tool, note }
}

fn questions(asked: &[Value], by_message: bool) -> Ask {
    let question = |question: &Value| {
        let choices = json::choices(&question["options"]);
        Question {
            text: question["question"]
                .some_text()
                .unwrap_or(question["title"].text())
                .to_owned(),
            free_text: by_message || choices.is_empty() || question["isOther"].is_true(),
            multiple: false,
            choices,
        }
    };
    let questions = asked.iter().map(question).collect();
    Ask::Question {
        questions,
        by_message,
    }
}
