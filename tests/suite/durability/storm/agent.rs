//! An ACP agent that plays by itself, and notes in a journal all that really reaches it.

use std::fs::File;
use std::io::{self, Write};
use std::process::Command;

use serde_json::{Value, json};

pub const JOURNAL: &str = "STORM_JOURNAL";
pub const ARGS: [&str; 3] = [
    "--ignored",
    "--exact",
    "durability::storm::agent::plays_when_it_is_launched_as_one",
];

/// The test binary is the one program that is sure to be at hand, so it is the agent too.
#[test]
#[ignore = "it is the agent of the test beside it"]
fn plays_when_it_is_launched_as_one() {
    let Some(journal) = std::env::var_os(JOURNAL) else {
        return;
    };
    let mut journal = File::options()
        .append(true)
        .create(true)
        .open(journal)
        .unwrap();
    let mut note = |line: String| journal.write_all((line + "\n").as_bytes()).unwrap();
    // Only a manager, or its guard, ends this.
    let mut command = Command::new("sleep").arg("3600").spawn().unwrap();
    let mut prompt = None;
    for line in io::stdin().lines().map_while(Result::ok) {
        let Ok(message) = serde_json::from_str::<Value>(&line) else {
            continue;
        };
        let id = &message["id"];
        match message["method"].as_str() {
            Some("initialize") => reply(
                id,
                json!({"protocolVersion": 1, "agentCapabilities": {"loadSession": true}}),
            ),
            Some("session/new" | "session/load") => reply(id, json!({"sessionId": "s"})),
            Some("session/prompt") => {
                let text = message["params"]["prompt"][0]["text"].as_str().unwrap();
                note(format!("prompt {text}"));
                stream();
                match text.ends_with(['1', '4', '7']) {
                    true => ask(text),
                    false => reply(id, json!({"stopReason": "end_turn"})),
                }
                prompt = Some(id.clone()).filter(|_| text.ends_with(['1', '4', '7']));
            }
            Some(_) => {}
            None => {
                note(format!("answer {}", id.as_str().unwrap()));
                stream();
                prompt
                    .take()
                    .iter()
                    .for_each(|id| reply(id, json!({"stopReason": "end_turn"})));
            }
        }
    }
    // As some real agents do, it goes on with a turn that nobody hears.
    if prompt.is_some() {
        command.wait().unwrap();
    }
    std::process::exit(0);
}

fn send(message: Value) {
    // The harness's own greeting may have left a line open.
    io::stdout()
        .write_all(format!("\n{message}\n").as_bytes())
        .ok();
}

fn reply(id: &Value, result: Value) {
    send(json!({"id": id, "result": result}));
}

fn stream() {
    let update = json!({"sessionUpdate": "agent_message_chunk", "content": {"type": "text", "text": "word "}});
    for _ in 0..8 {
        send(json!({"method": "session/update", "params": {"sessionId": "s", "update": update}}));
        std::thread::sleep(std::time::Duration::from_millis(5));
    }
}

fn ask(text: &str) {
    let call = json!({"toolCallId": text, "kind": "execute", "rawInput": {"command": format!("make {text}")}});
    let options = ["allow_once", "reject_once"].map(|kind| json!({"optionId": kind, "kind": kind}));
    let params = json!({"sessionId": "s", "toolCall": call, "options": options});
    send(json!({"id": text, "method": "session/request_permission", "params": params}));
}
