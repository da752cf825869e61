//! The control channel, which carries requests both ways.

use std::collections::HashMap;

use serde_json::{Value, json};

use super::modes::OwnMode;
use crate::agent::Outbox;
use crate::model::SubagentId;

/// What a request of ours was for.
pub(super) enum Control {
    Initialize,
    /// With its catalogue of models, which says what their aliases stand for.
    ReadSettings(Value),
    RestoreModel,
    SetMode(OwnMode),
    ContextUsage,
    Output(SubagentId),
    Interrupt,
    Unheeded,
}

#[derive(Default)]
pub(super) struct Controls {
    sent: u64,
    pending: HashMap<String, Control>,
}

impl Controls {
    pub fn request(&mut self, purpose: Control, request: Value, out: &mut Outbox) {
        self.sent += 1;
        let id = format!("r{}", self.sent);
        out.send(json!({"type": "control_request", "request_id": id, "request": request}));
        self.pending.insert(id, purpose);
    }

    pub fn answered(&mut self, id: &str) -> Option<Control> {
        self.pending.remove(id)
    }
}

pub(super) fn respond(id: &str, response: Value, out: &mut Outbox) {
    let response = json!({"subtype": "success", "request_id": id, "response": response});
    out.send(json!({"type": "control_response", "response": response}));
}

/// An unanswered request would hang the agent.
pub(super) fn refuse(id: &str, subtype: &str, out: &mut Outbox) {
    out.diagnose(&format!("refused the agent's request `{subtype}`"));
    let response = json!({"subtype": "error", "request_id": id, "error": "unsupported"});
    out.send(json!({"type": "control_response", "response": response}));
}
