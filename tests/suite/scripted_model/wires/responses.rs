//! OpenAI Responses, as Codex uses it.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Value, json};

use super::super::conversation::{Call, Conversation, Entry, Reply, Tool, new_id};
use super::super::errands::{self, Errand, SEARCH};
use super::{
    Frame, INPUT_TOKENS, OUTPUT_TOKENS, Response, Wire, event, list, speech, string, text_of,
};

pub const WIRE: Wire = Wire { read, write };

/// How the tool that runs scripts declares, in TypeScript, a tool that a script may call.
static DECLARATION: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?ms)^declare const tools: \{ (\w+)\((.*?)\): Promise<").unwrap()
});
static ARGUMENT: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?m)^  (\w+)\??:").unwrap());

fn read(request: &Value) -> Conversation {
    let items = list(&request["input"]);
    // With some models, Codex offers its tools in an input item instead of the request's field.
    let offers = items.iter().chain([request]);
    let start = items.iter().position(|item| is_in_turn(item, request));
    let (earlier, current) = items.split_at(start.unwrap_or(items.len()));
    let mut history: Vec<_> = earlier.iter().filter_map(entry).collect();
    history.extend(start.map(|_| Entry::TurnStart));
    history.extend(current.iter().filter_map(entry));
    Conversation {
        history,
        tools: offers.flat_map(|offer| tools(offer, None)).collect(),
    }
}

/// Codex names turns and user messages with version 7 UUIDs, which sort by time.
fn is_in_turn(item: &Value, request: &Value) -> bool {
    let turn = request["client_metadata"]["turn_id"].as_str();
    let message = string(&item["id"]).strip_prefix("msg_");
    item["role"] == "user" && turn.is_some() && message > turn
}

fn tools(offer: &Value, namespace: Option<&str>) -> Vec<Tool> {
    let flatten = |tool: &Value| match string(&tool["type"]) {
        "namespace" => tools(tool, tool["name"].as_str()),
        kind => {
            let tool = Tool {
                name: tool["name"].as_str().unwrap_or(kind).to_owned(),
                namespace: namespace.map(str::to_owned),
                ..Tool::declared(tool, "parameters")
            };
            [vec![tool.clone()], tools_within(&tool)].concat()
        }
    };
    list(&offer["tools"]).iter().flat_map(flatten).collect()
}

fn tools_within(runner: &Tool) -> Vec<Tool> {
    let declarations = DECLARATION.captures_iter(&runner.description);
    let tools = declarations.map(|declaration| {
        let mut schema = Value::Null;
        for argument in ARGUMENT.captures_iter(&declaration[2]) {
            schema["properties"][&argument[1]] = json!({});
        }
        Tool {
            name: declaration[1].to_owned(),
            schema,
            runner: Some(Box::new(runner.clone())),
            ..Tool::default()
        }
    });
    tools.collect()
}

fn entry(item: &Value) -> Option<Entry> {
    Some(
        match (
            item["type"].as_str().unwrap_or("message"),
            string(&item["role"]),
        ) {
            ("message", "user") => Entry::User(text_of(&item["content"])),
            ("message", "assistant") => Entry::Model,
            ("message", _) => Entry::System(text_of(&item["content"])),
            ("agent_message", _) if text_of(&item["content"]).contains("Type: FINAL_ANSWER") => {
                Entry::Errand(Errand::AwaitReport(string(&item["author"]).to_owned()))
            }
            // A subagent's prompt: what we sent comes back as if it were encrypted.
            ("agent_message", _) => {
                let parts = list(&item["content"]).iter();
                Entry::User(
                    parts
                        .map(|part| string(&part["encrypted_content"]))
                        .collect(),
                )
            }
            ("tool_search_call", _) => Entry::Errand(Errand::Search),
            ("function_call", _) if string(&item["call_id"]).starts_with(errands::CALL_PREFIX) => {
                let arguments = serde_json::from_str(string(&item["arguments"])).ok()?;
                Entry::Errand(Errand::run_with(&arguments)?)
            }
            ("function_call" | "custom_tool_call", _) => Entry::Model,
            ("function_call_output" | "custom_tool_call_output", _) => {
                Entry::ToolResult(text_of(&item["output"]))
            }
            // Reasoning too: it stays behind when a steer makes Codex drop the rest of a reply.
            _ => return None,
        },
    )
}

fn write(request: &Value, reply: &Reply) -> Response {
    let id = new_id("resp");
    let created = json!({ "type": "response.created", "response": { "id": id } });
    let mut frames = vec![event(created)];
    if !reply.thought.is_empty() {
        frames.extend(reasoning(&reply.thought));
    }
    if !reply.speech.is_empty() {
        frames.extend(message(reply));
    }
    for (index, item) in reply.calls.iter().map(call).enumerate() {
        let at = |kind| event(json!({ "type": kind, "output_index": index + 2, "item": item }));
        frames.extend([
            at("response.output_item.added"),
            at("response.output_item.done"),
        ]);
    }
    let usage = json!({
        "input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS,
        "total_tokens": INPUT_TOKENS + OUTPUT_TOKENS,
    });
    let response =
        json!({ "id": id, "model": request["model"], "status": "completed", "usage": usage });
    let completed = json!({ "type": "response.completed", "response": response });
    frames.push(event(completed));
    Response::Events(frames)
}

fn reasoning(thought: &str) -> [Frame; 4] {
    let id = new_id("rs");
    let item = |summary: Value| json!({ "type": "reasoning", "id": id, "summary": summary });
    [
        added(&item(json!([]))),
        event(json!({
            "type": "response.reasoning_summary_part.added", "item_id": id, "summary_index": 0,
        })),
        event(json!({
            "type": "response.reasoning_summary_text.delta", "item_id": id, "summary_index": 0,
            "delta": thought,
        })),
        done(&item(json!([{ "type": "summary_text", "text": thought }]))),
    ]
}

fn message(reply: &Reply) -> Vec<Frame> {
    let id = new_id("msg");
    let mut item = json!({ "type": "message", "id": id, "role": "assistant", "content": [] });
    let mut frames = vec![added(&item)];
    frames.extend(speech(reply, |text| {
        event(json!({ "type": "response.output_text.delta", "item_id": id, "delta": text }))
    }));
    item["content"] = json!([{ "type": "output_text", "text": reply.text() }]);
    frames.push(done(&item));
    frames
}

fn call(call: &Call) -> Value {
    if call.tool.name == SEARCH {
        return json!({
            "type": "tool_search_call", "id": new_id("tsc"), "call_id": call.id,
            "execution": "client", "arguments": call.input,
        });
    }
    let (kind, prefix, field, input) = match &call.input {
        Value::String(text) => ("custom_tool_call", "ctc", "input", text.clone()),
        arguments => ("function_call", "fc", "arguments", arguments.to_string()),
    };
    json!({
        "type": kind, "id": new_id(prefix), "call_id": call.id,
        "name": call.tool.name, "namespace": call.tool.namespace, field: input,
    })
}

fn added(item: &Value) -> Frame {
    event(json!({ "type": "response.output_item.added", "item": item }))
}

fn done(item: &Value) -> Frame {
    event(json!({ "type": "response.output_item.done", "item": item }))
}
