//! An ACP agent that only talks, so that what is measured is the client alone.

use std::io::{self, BufRead, Write};

use serde_json::{Value, json};

use crate::documents;

/// The benchmark's own program becomes the agent when given this.
pub const COMMAND: &str = "stream-agent";

pub fn serve() -> anyhow::Result<()> {
    for line in io::stdin().lock().lines() {
        let request: Value = serde_json::from_str(&line?)?;
        let result = match request["method"].as_str().unwrap_or_default() {
            "initialize" => {
                json!({"protocolVersion": 1, "agentCapabilities": {"loadSession": true}})
            }
            "session/new" | "session/load" => json!({"sessionId": "stream"}),
            "session/prompt" => {
                answer(&request["params"]["prompt"].to_string())?;
                json!({"stopReason": "end_turn"})
            }
            _ => continue,
        };
        send(json!({"id": request["id"], "result": result}))?;
    }
    Ok(())
}

fn answer(prompt: &str) -> io::Result<()> {
    let answer = documents::all().find(|answer| prompt.contains(&answer.prompt()));
    let answer = answer.unwrap_or(documents::HELLO);
    let update = |update| {
        send(
            json!({"method": "session/update", "params": {"sessionId": "stream", "update": update}}),
        )
    };
    let chunks = answer.chunks();
    for message in 0..answer.messages {
        if message > 0 {
            let id = format!("{}-{message}", fastrand::u64(..));
            update(
                json!({"sessionUpdate": "tool_call", "toolCallId": id, "title": "look", "status": "completed"}),
            )?;
        }
        for text in &chunks {
            update(
                json!({"sessionUpdate": "agent_message_chunk", "content": {"type": "text", "text": text}}),
            )?;
            std::thread::sleep(answer.pause);
        }
    }
    Ok(())
}

fn send(mut message: Value) -> io::Result<()> {
    message["jsonrpc"] = "2.0".into();
    io::stdout().write_all(format!("{message}\n").as_bytes())
}
