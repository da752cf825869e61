//! Gemini's `generateContent`, streamed or whole.

use serde_json::{Value, json};

use super::super::conversation::{Call, Conversation, Entry, Reply, Tool};
use super::{INPUT_TOKENS, OUTPUT_TOKENS, Response, Wire, event, list, speech, string};

pub const STREAMED: Wire = Wire { read, write };
pub const WHOLE: Wire = Wire {
    read,
    write: |_, reply| Response::Json(200, last_chunk(json!([{ "text": reply.text() }]))),
};

fn read(request: &Value) -> Conversation {
    let groups = list(&request["tools"]).iter();
    let declarations = groups.flat_map(|group| list(&group["functionDeclarations"]));
    let tool = |declaration| Tool::declared(declaration, "parametersJsonSchema");
    let contents = list(&request["contents"]).iter();
    Conversation {
        history: contents.flat_map(entries).collect(),
        tools: declarations.map(tool).collect(),
    }
}

fn entries(content: &Value) -> impl Iterator<Item = Entry> {
    list(&content["parts"]).iter().map(|part| {
        match (string(&content["role"]), part.get("functionResponse")) {
            (_, Some(result)) => Entry::ToolResult(result["response"].to_string()),
            ("model", None) => Entry::Model,
            (_, None) => Entry::User(string(&part["text"]).to_owned()),
        }
    })
}

fn write(_: &Value, reply: &Reply) -> Response {
    let mut frames = Vec::new();
    if !reply.thought.is_empty() {
        let thought = json!([{ "text": reply.thought, "thought": true }]);
        frames.push(event(chunk(thought)));
    }
    frames.extend(speech(reply, |text| {
        event(chunk(json!([{ "text": text }])))
    }));
    let part = |call: &Call| json!({ "functionCall": { "id": call.id, "name": call.tool.name, "args": call.input } });
    frames.push(event(last_chunk(reply.calls.iter().map(part).collect())));
    Response::Events(frames)
}

fn chunk(parts: Value) -> Value {
    json!({ "candidates": [{ "index": 0, "content": { "role": "model", "parts": parts } }] })
}

fn last_chunk(parts: Value) -> Value {
    let mut chunk = chunk(parts);
    chunk["candidates"][0]["finishReason"] = json!("STOP");
    chunk["usageMetadata"] = json!({
        "promptTokenCount": INPUT_TOKENS,
        "candidatesTokenCount": OUTPUT_TOKENS,
        "totalTokenCount": INPUT_TOKENS + OUTPUT_TOKENS,
    });
    chunk
}
