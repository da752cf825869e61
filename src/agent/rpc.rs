//! JSON-RPC bookkeeping for Codex and ACP. `P` says what each of our requests was for.

use std::collections::HashMap;

use serde_json::{Value, json};

use super::Outbox;
use super::json::Lenient;

const METHOD_NOT_FOUND: i64 = -32601;

pub(super) struct Rpc<P> {
    /// Codex leaves out the `jsonrpc` member.
    versioned: bool,
    last_id: u64,
    pending: HashMap<u64, P>,
}

pub(super) enum Incoming<P> {
    Response(P, Result<Value, RpcError>),
    Request {
        id: Value,
        method: String,
        params: Value,
    },
    Notification {
        method: String,
        params: Value,
    },
}

pub(super) struct RpcError {
    pub code: i64,
    pub message: String,
    pub data: Value,
}

impl<P> Rpc<P> {
    pub fn new(versioned: bool) -> Self {
        Self {
            versioned,
            last_id: 0,
            pending: HashMap::new(),
        }
    }

    pub fn request(&mut self, purpose: P, method: &str, params: Value, out: &mut Outbox) {
        self.last_id += 1;
        self.pending.insert(self.last_id, purpose);
        let id = self.last_id;
        self.send(json!({"id": id, "method": method, "params": params}), out);
    }

    pub fn notify(&self, method: &str, params: Value, out: &mut Outbox) {
        self.send(json!({"method": method, "params": params}), out);
    }

    pub fn respond(&self, id: Value, result: Value, out: &mut Outbox) {
        self.send(json!({"id": id, "result": result}), out);
    }

    /// An unanswered request would hang the agent.
    pub fn refuse(&self, id: Value, method: &str, out: &mut Outbox) {
        out.diagnose(&format!("refused the agent's request `{method}`"));
        let error = json!({"code": METHOD_NOT_FOUND, "message": "Method not found"});
        self.send(json!({"id": id, "error": error}), out);
    }

    pub fn classify(&mut self, mut message: Value, out: &mut Outbox) -> Option<Incoming<P>> {
        if let Some(method) = message["method"].as_str().map(str::to_owned) {
            let params = message.remove("params");
            return Some(match message.remove("id") {
                Value::Null => Incoming::Notification { method, params },
                id => Incoming::Request { id, method, params },
            });
        }
        let purpose = message["id"]
            .as_u64()
            .and_then(|id| self.pending.remove(&id));
        let Some(purpose) = purpose else {
            out.diagnose(&message.to_string());
            return None;
        };
        let result = match message.remove("error") {
            Value::Null => Ok(message.remove("result")),
            mut error => Err(RpcError {
                code: error["code"].as_i64().unwrap_or_default(),
                message: error["message"].text().to_owned(),
                data: error.remove("data"),
            }),
        };
        Some(Incoming::Response(purpose, result))
    }

    fn send(&self, mut message: Value, out: &mut Outbox) {
        if self.versioned {
            message["jsonrpc"] = "2.0".into();
        }
        out.send(message);
    }
}

pub(super) fn client_info() -> Value {
    json!({"name": env!("CARGO_PKG_NAME"), "version": env!("CARGO_PKG_VERSION")})
}
