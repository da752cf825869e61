//! Ollama's own chat API. Its requests are close to OpenAI's, and its replies are lines of JSON.

use serde_json::{Value, json};

use super::super::conversation::{Call, Reply};
use super::{Frame, INPUT_TOKENS, OUTPUT_TOKENS, Response, Wire, chat, speech};

pub const WIRE: Wire = Wire {
    read: chat::WIRE.read,
    write,
};

fn write(_: &Value, reply: &Reply) -> Response {
    let line = |message: Value| {
        Frame::Text(format!(
            "{}\n",
            json!({ "message": message, "done": false })
        ))
    };
    let call =
        |call: &Call| json!({ "function": { "name": call.tool.name, "arguments": call.input } });
    let mut frames = vec![line(json!({ "thinking": reply.thought }))];
    frames.extend(speech(reply, |text| line(json!({ "content": text }))));
    frames.push(line(
        json!({ "tool_calls": reply.calls.iter().map(call).collect::<Value>() }),
    ));
    let end = json!({
        "done": true, "done_reason": "stop",
        "prompt_eval_count": INPUT_TOKENS, "eval_count": OUTPUT_TOKENS,
    });
    frames.push(Frame::Text(format!("{end}\n")));
    Response::Events(frames)
}
