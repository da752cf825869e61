//! What Codex asks of us.

use std::collections::HashMap;

use serde_json::{Value, json};

use super::{Call, items};
use crate::agent::json::Lenient;
use crate::agent::rpc::Rpc;
use crate::agent::{Outbox, Report};
use crate::model::{Answer, Ask, ItemId, RequestId, Tool, ToolKind};

#[derive(Default)]
pub(super) struct Requests(HashMap<RequestId, Open>);

struct Open {
    wire_id: Value,
    call: Option<ItemId>,
    form: Form,
}

/// The shape that the answer must have.
enum Form {
    Decision,
    Elicitation,
}

impl Requests {
    pub fn open(
        &mut self,
        id: Value,
        method: &str,
        params: &Value,
        rpc: &Rpc<Call>,
        out: &mut Outbox,
    ) {
        let call: Option<ItemId> = params["itemId"].some_text().map(Into::into);
        let meta = &params["_meta"];
        let (tool, form) = match method {
            "item/commandExecution/requestApproval" => (items::command(params), Form::Decision),
            // The paths and the diff are only in the item that came before.
            "item/fileChange/requestApproval" => {
                let tool = call.as_ref().and_then(|call| out.tool(call)).cloned();
                let unknown = || Tool::new("fileChange", ToolKind::Edit, "files it does not name");
                (tool.unwrap_or_else(unknown), Form::Decision)
            }
            "mcpServer/elicitation/request" if meta["codex_approval_kind"] == "mcp_tool_call" => {
                let tool = items::mcp_call(
                    &params["serverName"],
                    &meta["tool_name"],
                    &meta["tool_params"],
                );
                (tool, Form::Elicitation)
            }
            _ => return rpc.refuse(id, method, out),
        };
        let note = params["reason"].some_text().map(str::to_owned);
        let request = out.ask(call.clone(), Ask::Permission { tool, note });
        let wire_id = id;
        self.0.insert(
            request,
            Open {
                wire_id,
                call,
                form,
            },
        );
    }

    /// Returns the call, if the answer declined one.
    pub fn answer(
        &mut self,
        request: &RequestId,
        answer: &Answer,
        rpc: &Rpc<Call>,
        out: &mut Outbox,
    ) -> Option<ItemId> {
        let open = self.0.remove(request)?;
        // Its wider answers would write to the user's own Codex rules.
        let (word, declined) = match answer {
            Answer::Allow => ("accept", None),
            _ => ("decline", open.call),
        };
        let result = match open.form {
            Form::Decision => json!({"decision": word}),
            Form::Elicitation => json!({"action": word, "content": {}}),
        };
        rpc.respond(open.wire_id, result, out);
        declined
    }

    pub fn withdraw(&mut self, wire_id: &Value, out: &mut Outbox) {
        for (request, _) in self.0.extract_if(|_, open| open.wire_id == *wire_id) {
            out.report(Report::Withdrawn(request));
        }
    }

    pub fn forget_all(&mut self) {
        self.0.clear();
    }
}
