//! One module for each model API. A new one needs a `read`, a `write` and a path in [`at`].

mod anthropic;
mod chat;
mod gemini;
mod ollama;
mod responses;

use serde_json::{Value, json};

use super::conversation::{Conversation, Reply};
use super::gate::Gate;

// Every reply reports the same usage, so that tests can predict the totals.
const INPUT_TOKENS: u32 = 1000;
const OUTPUT_TOKENS: u32 = 50;

pub struct Wire {
    pub read: fn(request: &Value) -> Conversation,
    pub write: fn(request: &Value, reply: &Reply) -> Response,
}

pub fn at(path: &str) -> Option<Wire> {
    match path {
        "/v1/messages" => Some(anthropic::WIRE),
        "/v1/responses" => Some(responses::WIRE),
        "/v1/chat/completions" => Some(chat::WIRE),
        "/api/chat" => Some(ollama::WIRE),
        _ if path.ends_with(":streamGenerateContent") => Some(gemini::STREAMED),
        _ if path.ends_with(":generateContent") => Some(gemini::WHOLE),
        _ => None,
    }
}

/// The list of models, in OpenAI's form and in Ollama's.
pub fn listing(path: &str) -> Option<Response> {
    let models = json!([{ "id": "scripted-1", "name": "scripted-1", "context_length": 32_768 }]);
    let key = if path.starts_with("/api") {
        "models"
    } else {
        "data"
    };
    let is_list = matches!(path, "/v1/models" | "/api/tags" | "/api/ps");
    is_list.then(|| Response::Json(200, json!({ key: models })))
}

pub enum Response {
    Json(u16, Value),
    /// With a header of its own.
    Headed(u16, String, Value),
    Events(Vec<Frame>),
}

pub enum Frame {
    Text(String),
    Hold(Gate),
}

/// Anthropic's form, which the clients of the other APIs also understand.
pub fn error(status: u16) -> Response {
    let kind = match status {
        401 => "authentication_error",
        429 => "rate_limit_error",
        529 => "overloaded_error",
        500.. => "api_error",
        _ => "invalid_request_error",
    };
    let error = json!({ "type": kind, "message": format!("scripted error {status}") });
    Response::Json(status, json!({ "type": "error", "error": error }))
}

/// A server-sent event, named after the `type` of its data if that has one.
fn event(data: Value) -> Frame {
    Frame::Text(match data["type"].as_str() {
        Some(name) => format!("event: {name}\ndata: {data}\n\n"),
        None => format!("data: {data}\n\n"),
    })
}

/// The reply's text as `delta` events, with a hold at each gate.
fn speech(reply: &Reply, delta: impl Fn(&str) -> Frame) -> Vec<Frame> {
    let mut frames = Vec::new();
    for passage in &reply.speech {
        frames.extend(passage.gate.clone().map(Frame::Hold));
        frames.push(delta(&passage.text));
    }
    frames
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn string(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// The APIs give content either as a string or as a list of parts.
fn text_of(content: &Value) -> String {
    let parts = list(content).iter().map(|part| &part["text"]);
    let texts: Vec<_> = parts.chain([content]).filter_map(Value::as_str).collect();
    texts.join("\n")
}
