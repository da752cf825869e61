//! Plays exchanges recorded from the real agents through each driver and the task's rules.
//!
//! What the recording's client wrote becomes the user's command with the same meaning, and the
//! agent's lines go to the driver, with the client's ids exchanged for the driver's.

use std::collections::HashMap;
use std::fmt::Write;
use std::path::Path;

use agent_tui::agent::{self, Driver, Launch, Outbox, Report};
use agent_tui::model::*;
use agent_tui::session::{Effect, Machine};
use jiff::Timestamp;
use serde_json::{Value, json};

use super::{config, created, outline};

const NOW: Timestamp = Timestamp::UNIX_EPOCH;

pub struct Replay {
    driver: Box<dyn Driver>,
    out: Outbox,
    pub machine: Machine,
    pub log: Vec<Event>,
    history: History,
    /// What the driver has written that no recorded line has been paired with.
    written: Vec<Value>,
    our_ids: HashMap<String, Value>,
    requests: HashMap<String, RequestId>,
    answers: Vec<Value>,
}

pub fn recordings() -> Vec<(String, Vec<Value>)> {
    let dir = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/recordings");
    let mut paths: Vec<_> = dir
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .collect();
    paths.retain(|path| {
        path.extension()
            .is_some_and(|extension| extension == "jsonl")
    });
    paths.sort();
    let read = |path: &std::path::PathBuf| {
        let text = std::fs::read_to_string(path).unwrap();
        let lines = text.lines().map(|line| serde_json::from_str(line).unwrap());
        (
            path.file_stem().unwrap().to_str().unwrap().to_owned(),
            lines.collect(),
        )
    };
    paths.iter().map(read).collect()
}

/// The method of a request, in any of the protocols.
fn method(message: &Value) -> Option<&str> {
    message["method"]
        .as_str()
        .or(message["request"]["subtype"].as_str())
}

fn id(message: &Value) -> &Value {
    let places = [
        &message["id"],
        &message["request_id"],
        &message["response"]["request_id"],
    ];
    places
        .into_iter()
        .find(|id| !id.is_null())
        .unwrap_or(&Value::Null)
}

impl Replay {
    fn new(name: &str) -> Self {
        let agent = config("")
            .agents
            .get(name.split('-').next().unwrap())
            .unwrap()
            .clone();
        let task =
            Task::begun_by(&created(&"id".into(), "task", &agent.name, "/project", NOW)).unwrap();
        let machine = Machine::new(task, Some(agent.protocol), NOW);
        let conversation = name.contains("resume").then(|| "earlier".to_owned());
        let launch = Launch {
            place: Default::default(),
            agent,
            dir: "/project".into(),
            settings: Settings::default(),
            branch_at: None,
            spent: 0.0,
            is_passing: false,
            schema: None,
            conversation,
            trusted: true,
            kit: Default::default(),
            state_dir: None,
        };
        Self {
            driver: agent::driver(&launch).unwrap(),
            out: Outbox::default(),
            machine,
            log: Vec::new(),
            history: History::default(),
            written: Vec::new(),
            our_ids: HashMap::new(),
            requests: HashMap::new(),
            answers: Vec::new(),
        }
    }

    pub fn play(name: &str, lines: &[Value]) -> Self {
        let mut replay = Self::new(name);
        // An agent is only ever launched for a prompt, so the first comes before the handshake.
        let first = lines
            .iter()
            .position(|line| line["dir"] == "in" && prompt(&line["msg"]).is_some());
        replay.submit(
            first
                .and_then(|first| prompt(&lines[first]["msg"]))
                .unwrap_or("hello"),
        );
        for (index, line) in lines.iter().enumerate() {
            match line["dir"].as_str() {
                Some("out") => replay.on_agent_line(line["msg"].clone()),
                _ if line["msg"]["post"].is_string() => replay.on_post(&line["msg"], lines),
                _ if Some(index) == first => replay.pair(&line["msg"]),
                _ => replay.on_client_line(&line["msg"]),
            }
        }
        replay
    }

    fn submit(&mut self, text: &str) {
        self.command(Command::Submit {
            message: Message::new(text, NOW),
            how: Submit::Steer,
        });
    }

    fn command(&mut self, command: Command) {
        self.machine.on_command(command).ok();
        self.settle(None);
    }

    fn on_client_line(&mut self, line: &Value) {
        if let Some(text) = prompt(line) {
            // Outside a turn, the driver is never asked to steer.
            if line["method"] != "turn/steer" || self.machine.task().can_steer() {
                self.submit(text);
            }
        } else if let Some(subagent) = self.subagent_to_stop(line) {
            self.command(Command::StopSubagent { subagent });
        } else if method(line)
            .is_some_and(|method| method.ends_with("interrupt") || method == "session/cancel")
        {
            self.command(Command::Cancel);
        } else if let (None, Some(request)) =
            (method(line), self.requests.remove(&id(line).to_string()))
        {
            let is_denial = ["deny", "decline", "reject", "cancel", "\"no\""]
                .iter()
                .any(|word| line.to_string().contains(word));
            let mut requests = self.machine.task().requests.iter();
            let answer = match requests
                .find(|open| open.id == request)
                .map(|open| &open.ask)
            {
                _ if is_denial => Answer::Deny { reason: None },
                Some(Ask::Plan { .. }) => Answer::Proceed { mode: Mode::Edits },
                Some(Ask::Question { questions, .. }) => Answer::Choose {
                    answers: vec![vec!["Blue".to_owned()]; questions.len()],
                },
                _ => Answer::Allow,
            };
            self.command(Command::Answer {
                request,
                answer,
                by: Decider::User,
            });
        }
        self.pair(line);
    }

    /// The path of a post to the agent's server holds the id of a session or of a request.
    fn on_post(&mut self, post: &Value, lines: &[Value]) {
        let id = post["post"].as_str().unwrap().split('/').nth(2).unwrap();
        let body = &post["body"];
        let answer = match (body["reply"].as_str(), body.get("answers")) {
            (Some("once"), _) => Answer::Allow,
            (Some(_), _) => Answer::Deny {
                reason: body["message"].as_str().map(Into::into),
            },
            (None, Some(answers)) => Answer::Choose {
                answers: serde_json::from_value(answers.clone()).unwrap(),
            },
            (None, None) => {
                let subagent = id.into();
                return self.command(Command::StopSubagent { subagent });
            }
        };
        let mut events = lines.iter().map(|line| &line["msg"]["body"]["properties"]);
        let asked = events.find(|event| event["id"] == id);
        let call = asked.and_then(|asked| {
            let (session, call) = (
                asked["sessionID"].as_str()?,
                asked["tool"]["callID"].as_str()?,
            );
            Some(ItemId::from(format!("{session}/{call}")))
        });
        let open = &self.machine.task().requests;
        if let Some(request) = open.iter().find(|request| request.call == call) {
            let (request, by) = (request.id.clone(), Decider::User);
            self.command(Command::Answer {
                request,
                answer,
                by,
            });
        }
    }

    fn subagent_to_stop(&self, line: &Value) -> Option<SubagentId> {
        let id = match method(line)? {
            "stop_task" => &line["request"]["task_id"],
            "turn/interrupt" => &line["params"]["threadId"],
            _ => return None,
        };
        let id = id.as_str()?.into();
        self.machine.task().subagent(&id).map(|_| id)
    }

    fn pair(&mut self, recorded: &Value) {
        let is_same =
            |ours: &Value| method(ours) == method(recorded) && prompt(ours) == prompt(recorded);
        let Some(index) = self
            .written
            .iter()
            .position(is_same)
            .filter(|_| method(recorded).or(prompt(recorded)).is_some())
        else {
            return;
        };
        let ours = self.written.remove(index);
        self.our_ids
            .insert(id(recorded).to_string(), id(&ours).clone());
        for pointer in ["/uuid", "/params/clientUserMessageId"] {
            if let (Some(theirs), Some(ours)) = (recorded.pointer(pointer), ours.pointer(pointer)) {
                self.our_ids.insert(theirs.to_string(), ours.clone());
            }
        }
    }

    fn on_agent_line(&mut self, mut line: Value) {
        if self.machine.task().process == Process::Absent {
            return;
        }
        let wire_id = id(&line).to_string();
        let mut pointers = vec!["/command_uuid", "/params/item/clientId"];
        if method(&line).is_none() {
            pointers.extend(["/id", "/response/request_id"]);
        }
        for pointer in pointers {
            if let Some(theirs) = line.pointer_mut(pointer) {
                *theirs = self
                    .our_ids
                    .get(&theirs.to_string())
                    .cloned()
                    .unwrap_or_default();
            }
        }
        self.driver.receive(line, &mut self.out);
        self.settle(Some(wire_id));
    }

    /// Passes reports and instructions back and forth until there are none.
    fn settle(&mut self, cause: Option<String>) {
        loop {
            let wire = self.out.take_wire();
            let mut is_quiet = wire.is_empty();
            for message in wire {
                match method(&message).or(prompt(&message)) {
                    // The recordings lack these, and the handshake waits for them.
                    Some("account/read" | "skills/list" | "model/list" | "config/read") => self
                        .driver
                        .receive(json!({"id": message["id"], "result": {}}), &mut self.out),
                    Some(_) => self.written.push(message),
                    None => self.answers.push(message),
                }
            }
            for call in self.out.take_side_calls() {
                if let agent::SideCall::Post(path, body) = call {
                    self.answers.push(json!([path, body]));
                }
            }
            let reports = self.out.take_reports();
            is_quiet &= reports.is_empty();
            for report in reports {
                if let (Report::Asked { id, .. }, Some(cause)) = (&report, &cause) {
                    self.requests.insert(cause.clone(), id.clone());
                }
                self.machine.on_report(report);
            }
            let (events, effects) = self.machine.take();
            events.iter().for_each(|event| self.history.apply(event));
            self.log.extend(events);
            for effect in effects {
                is_quiet = false;
                match effect {
                    Effect::Launch if self.machine.task().turns == 1 => {
                        self.driver.start(&mut self.out)
                    }
                    // A recording is of one process, which also stands in for its successors.
                    Effect::Launch => self.machine.on_report(Report::Ready),
                    Effect::Stop => self.machine.on_agent_gone(),
                    Effect::Instruct(instruction) => {
                        self.driver.instruct(instruction, &mut self.out)
                    }
                    Effect::SaveDiagnostics(_)
                    | Effect::SaveCatalogue(_)
                    | Effect::LaunchWith(_) => {}
                }
            }
            if is_quiet {
                return self.written.extend(self.out.take_wire());
            }
        }
    }

    pub fn summary(&self) -> String {
        let task = self.machine.task();
        let mut summary = outline(&self.history.main);
        let mut subagents: Vec<_> = self.history.subagents.values().map(outline).collect();
        subagents.sort();
        subagents
            .iter()
            .for_each(|subagent| write!(summary, "\nsubagent:\n{subagent}").unwrap());
        let queue: Vec<_> = task.queue.iter().map(|message| &message.text).collect();
        writeln!(
            summary,
            "\n{:?}, queue {queue:?}, resumable {}\n{:?}",
            task.state(),
            task.checkpoint.is_some(),
            task.usage
        )
        .unwrap();
        if !task.plan.is_empty() {
            writeln!(summary, "{:?}", task.plan).unwrap();
        }
        if let Some(quota) = &task.quota {
            writeln!(summary, "{:?}", quota.windows).unwrap();
        }
        self.answers
            .iter()
            .for_each(|answer| writeln!(summary, "answered {answer}").unwrap());
        summary
    }
}

fn prompt(message: &Value) -> Option<&str> {
    let places = [
        "/message/content",
        "/params/input/0/text",
        "/params/prompt/0/text",
    ];
    places
        .iter()
        .find_map(|pointer| message.pointer(pointer)?.as_str())
}
