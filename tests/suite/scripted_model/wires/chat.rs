//! OpenAI chat completions, as most of the ACP agents use them.

use serde_json::{Value, json};

use super::super::conversation::{Conversation, Entry, Reply, Tool, new_id};
use super::{
    Frame, INPUT_TOKENS, OUTPUT_TOKENS, Response, Wire, event, list, speech, string, text_of,
};

pub const WIRE: Wire = Wire { read, write };

fn read(request: &Value) -> Conversation {
    let tool = |tool: &Value| Tool::declared(&tool["function"], "parameters");
    Conversation {
        history: list(&request["messages"]).iter().map(entry).collect(),
        tools: list(&request["tools"]).iter().map(tool).collect(),
    }
}

fn entry(message: &Value) -> Entry {
    let text = text_of(&message["content"]);
    match string(&message["role"]) {
        "assistant" => Entry::Model,
        "user" => Entry::User(text),
        "tool" => Entry::ToolResult(text),
        _ => Entry::System(text),
    }
}

fn write(request: &Value, reply: &Reply) -> Response {
    let id = new_id("chatcmpl");
    let chunk = |choice: Value, usage: Value| {
        event(json!({
            "id": id, "object": "chat.completion.chunk", "model": request["model"],
            "choices": [choice], "usage": usage,
        }))
    };
    let delta = |delta: Value| chunk(json!({ "index": 0, "delta": delta }), Value::Null);

    let mut frames = vec![delta(json!({ "role": "assistant" }))];
    if !reply.thought.is_empty() {
        frames.push(delta(json!({ "reasoning_content": reply.thought })));
    }
    frames.extend(speech(reply, |text| delta(json!({ "content": text }))));
    for (index, call) in reply.calls.iter().enumerate() {
        let function = json!({ "name": call.tool.name, "arguments": call.input.to_string() });
        let call =
            json!({ "index": index, "id": call.id, "type": "function", "function": function });
        frames.push(delta(json!({ "tool_calls": [call] })));
    }
    let reason = match reply.calls.len() {
        0 => "stop",
        _ => "tool_calls",
    };
    frames.push(chunk(
        json!({ "index": 0, "delta": {}, "finish_reason": reason }),
        json!({ "prompt_tokens": INPUT_TOKENS, "completion_tokens": OUTPUT_TOKENS }),
    ));
    frames.push(Frame::Text("data: [DONE]\n\n".to_owned()));
    Response::Events(frames)
}
