//! What Claude Code asks of us. Every call first comes to a hook, and some then ask permission.

use std::collections::HashMap;
use std::path::PathBuf;

use serde_json::{Value, json};

use super::control::{refuse, respond};
use super::modes::OwnMode;
use super::tools;
use crate::agent::elicitation::{self, Form};
use crate::agent::json::{self, Lenient};
use crate::agent::{Outbox, Report, Screening};
use crate::model::{Answer, Ask, ItemId, Level, RequestId, SubagentId, Tool};

pub(super) const HOOK_EVENT: &str = "PreToolUse";

#[derive(Default)]
pub(super) struct Requests {
    open: HashMap<RequestId, Open>,
    /// A `cd` outlasts its command, and only the hook is told where each speaker now is.
    dirs: HashMap<Option<SubagentId>, PathBuf>,
}

struct Open {
    wire_id: String,
    kind: Kind,
}

enum Kind {
    Hook,
    Permission,
    /// With the tool's input, to which the answers are added.
    Questions(Value),
    Plan,
    Form(Form),
}

impl Requests {
    pub fn open(&mut self, wire_id: &str, request: &Value, out: &mut Outbox) {
        out.speaker = request["agent_id"].some_text().map(Into::into);
        let raised = match request["subtype"].text() {
            "hook_callback" => self.screen(&request["input"], out),
            "can_use_tool" => self.ask(request, out),
            "elicitation" => ask_to_fill_in(request, out),
            other => return refuse(wire_id, other, out),
        };
        match raised {
            Ok((id, kind)) => {
                let wire_id = wire_id.to_owned();
                self.open.insert(id, Open { wire_id, kind });
            }
            Err(response) => respond(wire_id, response, out),
        }
    }

    pub fn answer(&mut self, request: &RequestId, answer: Answer, out: &mut Outbox) {
        let Some(open) = self.open.remove(request) else {
            return;
        };
        let response = match (open.kind, answer) {
            (Kind::Form(form), answer) => form.reply(&answer, out),
            (Kind::Permission, Answer::Allow) => json!({"behavior": "allow"}),
            (Kind::Questions(input), Answer::Choose { answers }) => {
                let questions = input["questions"].list().iter();
                let texts = questions.map(|question| question["question"].text());
                let answers: Value = texts
                    .zip(answers.iter().map(|given| given.join(", ")))
                    .collect();
                let input = json!({"questions": input["questions"], "answers": answers});
                json!({"behavior": "allow", "updatedInput": input})
            }
            (Kind::Plan, Answer::Proceed { mode }) => {
                let mode = OwnMode::from(mode).name();
                let change = json!({"type": "setMode", "mode": mode, "destination": "session"});
                json!({"behavior": "allow", "updatedPermissions": [change]})
            }
            (kind, answer) => {
                let what = match kind {
                    Kind::Questions(_) => "The user declined to answer",
                    Kind::Plan => "The user did not approve the plan",
                    _ => "The user denied this",
                };
                denial(&match answer {
                    Answer::Deny {
                        reason: Some(reason),
                    } => format!("{what}: {reason}"),
                    _ => format!("{what}."),
                })
            }
        };
        respond(&open.wire_id, response, out);
    }

    pub fn rule_on(&mut self, request: &RequestId, verdict: Screening, out: &mut Outbox) {
        let Some(open) = self.open.remove(request) else {
            return;
        };
        let (decision, reason) = match verdict {
            Screening::Pass => return respond(&open.wire_id, json!({}), out),
            Screening::Ask => ("ask", String::new()),
            Screening::Deny { reason } => ("deny", reason),
        };
        let output = json!({
            "hookEventName": HOOK_EVENT,
            "permissionDecision": decision,
            "permissionDecisionReason": reason,
        });
        respond(&open.wire_id, json!({"hookSpecificOutput": output}), out);
    }

    pub fn withdraw(&mut self, wire_id: &str, out: &mut Outbox) {
        for (request, _) in self.open.extract_if(|_, open| open.wire_id == wire_id) {
            out.report(Report::Withdrawn(request));
        }
    }

    fn screen(&mut self, hook: &Value, out: &mut Outbox) -> Raised {
        out.speaker = hook["agent_id"].some_text().map(Into::into);
        if let Some(dir) = hook["cwd"].some_text() {
            self.dirs.insert(out.speaker.clone(), dir.into());
        }
        if tools::is_bookkeeping(hook["tool_name"].text()) {
            return Err(json!({}));
        }
        let (call, tool) = self.call(hook, &hook["tool_input"], out);
        Ok((out.screen(call, tool), Kind::Hook))
    }

    fn ask(&self, request: &Value, out: &mut Outbox) -> Raised {
        let input = &request["input"];
        match request["tool_name"].text() {
            tools::ASK => {
                let questions = input["questions"]
                    .list()
                    .iter()
                    .map(json::question)
                    .collect();
                let ask = Ask::Question {
                    questions,
                    by_message: false,
                };
                Ok((out.ask(None, ask), Kind::Questions(input.clone())))
            }
            tools::PROPOSE_PLAN => {
                let plan = input["plan"]
                    .some_text()
                    .unwrap_or("It wants to leave plan mode, and wrote no plan.");
                let plan = plan.to_owned();
                Ok((out.ask(None, Ask::Plan { plan }), Kind::Plan))
            }
            name if request["requires_user_interaction"].is_true() => {
                out.notice(
                    Level::Warning,
                    &format!("Declined `{name}`, which cannot be shown here."),
                );
                Err(denial("This client cannot show that. Ask in plain text."))
            }
            _ => {
                let (call, tool) = self.call(request, input, out);
                let note = request["decision_reason"].some_text().map(str::to_owned);
                Ok((
                    out.ask(call, Ask::Permission { tool, note }),
                    Kind::Permission,
                ))
            }
        }
    }

    /// Also starts the call if need be: a subagent's request can overtake its message.
    fn call(&self, request: &Value, input: &Value, out: &mut Outbox) -> (Option<ItemId>, Tool) {
        let name = request["tool_name"].text();
        let tool = tools::describe(name, input);
        let call = request["tool_use_id"].some_text().map(ItemId::from);
        let call = call.filter(|_| !tools::is_bookkeeping(name));
        if let Some(call) = call.as_ref().filter(|call| out.tool(call).is_none()) {
            out.describe_tool(call, tool.clone());
        }
        (call, tools::run_from(tool, self.dirs.get(&out.speaker)))
    }
}

/// A request that now waits for its answer, or the response to one that needs nobody.
type Raised = Result<(RequestId, Kind), Value>;

fn ask_to_fill_in(request: &Value, out: &mut Outbox) -> Raised {
    let server = request["mcp_server_name"].text();
    let form = Form::read(server, request, &request["requested_schema"], out);
    let form = form.ok_or_else(elicitation::declined)?;
    Ok((out.ask(None, form.ask()), Kind::Form(form)))
}

fn denial(message: &str) -> Value {
    json!({"behavior": "deny", "message": message})
}
