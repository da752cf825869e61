//! Anthropic Messages, as Claude Code uses it.

use serde_json::{Value, json};

use super::super::conversation::{Conversation, Entry, Reply, Tool, new_id};
use super::{INPUT_TOKENS, OUTPUT_TOKENS, Response, Wire, event, list, speech, string, text_of};

pub const WIRE: Wire = Wire { read, write };

fn read(request: &Value) -> Conversation {
    let tool = |tool: &Value| Tool::declared(tool, "input_schema");
    let messages = list(&request["messages"]);
    Conversation {
        history: messages.iter().flat_map(entries).collect(),
        tools: list(&request["tools"]).iter().map(tool).collect(),
    }
}

fn entries(message: &Value) -> Vec<Entry> {
    // Blocks stay apart because one message can hold a failed prompt and the next one.
    let block = |block: &Value| match string(&block["type"]) {
        "tool_result" => Entry::ToolResult(text_of(&block["content"])),
        _ => Entry::User(text_of(&block["text"])),
    };
    match (string(&message["role"]), &message["content"]) {
        ("assistant", _) => vec![Entry::Model],
        ("user", Value::Array(blocks)) => blocks.iter().map(block).collect(),
        ("user", content) => vec![Entry::User(text_of(content))],
        (_, content) => vec![Entry::System(text_of(content))],
    }
}

fn write(request: &Value, reply: &Reply) -> Response {
    let usage = json!({ "input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS });
    let mut message = json!({
        "id": new_id("msg"), "type": "message", "role": "assistant", "model": request["model"],
        "content": [], "stop_reason": null, "usage": usage,
    });
    // Side requests, such as the check of a model's name, do not stream and need only text.
    if request["stream"] != true {
        message["content"] = json!([{ "type": "text", "text": reply.text() }]);
        message["stop_reason"] = json!("end_turn");
        return Response::Json(200, message);
    }

    let start = |index: usize, block: Value| {
        event(json!({ "type": "content_block_start", "index": index, "content_block": block }))
    };
    let delta = |index: usize, delta: Value| {
        event(json!({ "type": "content_block_delta", "index": index, "delta": delta }))
    };
    let stop = |index: usize| event(json!({ "type": "content_block_stop", "index": index }));

    let mut frames = vec![event(
        json!({ "type": "message_start", "message": message }),
    )];
    let mut index = 0;
    if !reply.thought.is_empty() {
        let block = json!({ "type": "thinking", "thinking": "", "signature": "" });
        let thought = json!({ "type": "thinking_delta", "thinking": reply.thought });
        let signature = json!({ "type": "signature_delta", "signature": "c2lnbmVk" });
        frames.extend([start(index, block), delta(index, thought)]);
        frames.extend([delta(index, signature), stop(index)]);
        index += 1;
    }
    if !reply.speech.is_empty() {
        let text = |text: &str| delta(index, json!({ "type": "text_delta", "text": text }));
        frames.push(start(index, json!({ "type": "text", "text": "" })));
        frames.extend(speech(reply, text));
        frames.push(stop(index));
        index += 1;
    }
    for (index, call) in (index..).zip(&reply.calls) {
        let name = &call.tool.name;
        let block = json!({ "type": "tool_use", "id": call.id, "name": name, "input": {} });
        let input = json!({ "type": "input_json_delta", "partial_json": call.input.to_string() });
        frames.extend([start(index, block), delta(index, input), stop(index)]);
    }
    let reason = match reply.calls.len() {
        0 => "end_turn",
        _ => "tool_use",
    };
    let end =
        json!({ "type": "message_delta", "delta": { "stop_reason": reason }, "usage": usage });
    frames.extend([event(end), event(json!({ "type": "message_stop" }))]);
    Response::Events(frames)
}
