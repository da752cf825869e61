//! A fake ACP agent whose every move the test makes, so that no test depends on timing.
//!
//! The process that the binary starts is a shell that joins its stdin and stdout to two FIFOs.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::sync::{Arc, Mutex, mpsc};

use serde_json::{Value, json};

use super::{PATIENCE, eventually};

pub(super) const SCRIPT: &str = r#"
mkfifo "$HOME/$$.in" "$HOME/$$.out" && : >"$HOME/$$.launched"
exec 3<&0
cat <&3 >"$HOME/$$.in" &
exec cat "$HOME/$$.out"
"#;

pub struct Puppet {
    pub pid: u32,
    /// Closed, which ends the process, when its stdin closes.
    stdout: Arc<Mutex<Option<File>>>,
    stdin: mpsc::Receiver<Value>,
    prompt_id: Value,
}

impl Puppet {
    pub(super) fn await_launch(home: &Path) -> Self {
        let marker = eventually("an agent to be launched", || {
            let mut paths = fs::read_dir(home)
                .unwrap()
                .map(|entry| entry.unwrap().path());
            paths.find(|path| {
                path.extension()
                    .is_some_and(|extension| extension == "launched")
            })
        });
        fs::remove_file(&marker).unwrap();
        let input = File::open(marker.with_extension("in")).unwrap();
        let output = File::options()
            .write(true)
            .open(marker.with_extension("out"))
            .unwrap();
        let stdout = Arc::new(Mutex::new(Some(output)));
        let (messages, stdin) = mpsc::channel();
        let to_close = stdout.clone();
        std::thread::spawn(move || {
            for line in BufReader::new(input).lines() {
                messages
                    .send(serde_json::from_str(&line.unwrap()).unwrap())
                    .ok();
            }
            to_close.lock().unwrap().take();
        });
        Self {
            pid: marker
                .file_stem()
                .unwrap()
                .to_str()
                .unwrap()
                .parse()
                .unwrap(),
            stdout,
            stdin,
            prompt_id: Value::Null,
        }
    }

    pub fn write(&self, bytes: &[u8]) {
        self.stdout
            .lock()
            .unwrap()
            .as_ref()
            .unwrap()
            .write_all(bytes)
            .unwrap();
    }

    pub fn send(&self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        self.write(format!("{message}\n").as_bytes());
    }

    #[track_caller]
    pub fn receive(&self) -> Value {
        self.stdin
            .recv_timeout(PATIENCE)
            .expect("a message for the agent")
    }

    #[track_caller]
    pub fn expect(&self, method: &str) -> Value {
        let message = self.receive();
        assert_eq!(message["method"], method, "{message}");
        message
    }

    /// All that it was sent and has not taken, once its stdin has closed.
    pub fn leftovers(&self) -> Vec<Value> {
        std::iter::from_fn(|| self.stdin.recv_timeout(PATIENCE).ok()).collect()
    }

    /// Returns the request that opens the session, unanswered.
    pub fn initialize(&self) -> Value {
        let id = &self.expect("initialize")["id"];
        let result = json!({"protocolVersion": 1, "agentCapabilities": {"loadSession": true}});
        self.send(json!({"id": id, "result": result}));
        self.receive()
    }

    /// Returns the request that opened the session.
    pub fn handshake(&self) -> Value {
        let request = self.initialize();
        if request["method"] == "session/load" {
            self.say("replayed history");
        }
        self.send(json!({"id": request["id"], "result": {"sessionId": "conversation"}}));
        request
    }

    #[track_caller]
    pub fn expect_prompt(&mut self) -> String {
        let request = self.expect("session/prompt");
        self.prompt_id = request["id"].clone();
        request["params"]["prompt"][0]["text"]
            .as_str()
            .unwrap()
            .to_owned()
    }

    pub fn update(&self, update: Value) {
        self.send(json!({"method": "session/update", "params": {"sessionId": "conversation", "update": update}}));
    }

    pub fn say(&self, text: &str) {
        self.update(json!({"sessionUpdate": "agent_message_chunk", "content": {"type": "text", "text": text}}));
    }

    pub fn end_turn(&self, stop_reason: &str) {
        self.send(json!({"id": self.prompt_id, "result": {"stopReason": stop_reason}}));
    }

    pub fn reply(&self, text: &str) {
        self.say(text);
        self.end_turn("end_turn");
    }

    pub fn ask_to_run(&self, command: &str) {
        self.ask(
            command,
            json!({"toolCallId": command, "kind": "execute", "rawInput": {"command": command}}),
        );
    }

    pub fn ask(&self, id: &str, call: Value) {
        let options = ["allow_always", "allow_once", "reject_once"]
            .map(|kind| json!({"optionId": kind, "kind": kind}));
        let params = json!({"sessionId": "conversation", "toolCall": call, "options": options});
        self.send(json!({"id": id, "method": "session/request_permission", "params": params}));
    }

    /// The option chosen for the request to run `command`.
    #[track_caller]
    pub fn expect_answer(&self, command: &str) -> String {
        let answer = self.receive();
        assert_eq!(answer["id"], command, "{answer}");
        answer["result"]["outcome"]["optionId"]
            .as_str()
            .unwrap_or("cancelled")
            .to_owned()
    }
}
