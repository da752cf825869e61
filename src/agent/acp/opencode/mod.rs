//! OpenCode, whose ACP leaves out its subagents, its questions and the reason for a denial.
//!
//! All of those are on the HTTP server that it also runs. So ACP opens the session and carries the
//! prompts and settings, while the transcript and the requests of every session come from the
//! server's events, in one order.

mod events;
mod kit;
mod parts;
mod requests;
mod rules;
mod subagents;
mod tools;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};
use serde_json::{Value, json};

use super::Acp;
use super::dialect::{Counting, Dialect, Habits};
use crate::agent::json::{self, Lenient};
use crate::agent::{Driver, Instruction, Launch, Outbox, Report, SideCall, SideServer};
use crate::model::{Capabilities, Failure, FailureCode, Level, Oversight, Usage};
use crate::runner::Invocation;
use parts::Parts;
use requests::Requests;
use rules::Overlay;
use subagents::Subagents;

const CONFIG: &str = "OPENCODE_CONFIG_CONTENT";
const USER: &str = "opencode";
const EVENTS: &str = "/event";
const AGENTS: &str = "/agent";
const MCP_SERVERS: &str = "/mcp";
const NOT_FOUND: u16 = 404;

pub(super) struct OverAcp;

impl Dialect for OverAcp {
    fn habits(&self) -> Habits {
        Habits {
            counting: Counting::LastCall,
            ..Habits::default()
        }
    }

    fn capabilities(&self) -> Capabilities {
        Capabilities {
            resume: true,
            steer: true,
            denial_reason: true,
            images: true,
            questions: true,
            plan_mode: true,
            oversight: Oversight::EveryCall,
            subagent_transcripts: true,
            stop_subagent: true,
            ..Capabilities::default()
        }
    }
}

pub(super) struct OpenCode {
    acp: Acp,
    /// Once it is known that the usual one will not do.
    tailored: Option<Overlay>,
    stage: Stage,
    activity: Activity,
    /// What ACP has said too early: see [`Stage::Checking`] and [`Activity::Prompted`].
    held: Vec<Value>,
    parts: Parts,
    requests: Requests,
    subagents: Subagents,
    cost: Cost,
}

/// In dollars. Each figure may miss something, so the larger counts.
struct Cost {
    /// Of every step that we have seen, in any session.
    tallied: f64,
    /// ACP's, which has the turns from before we knew the conversation, and no subagents.
    own: f64,
}

#[derive(PartialEq)]
enum Stage {
    /// It answers on its pipes only once the port is its own.
    Launched,
    /// No session is opened before we hear its events and have seen that it will ask.
    Checking,
    Open,
}

/// Of the main session, by the server's events.
#[derive(PartialEq)]
enum Activity {
    Idle,
    /// The prompt's result can overtake the last events, so it waits for them.
    Prompted,
    /// As when a subagent in the background reports back.
    Unprompted,
}

impl Driver for OpenCode {
    fn capabilities(&self) -> Capabilities {
        self.acp.capabilities()
    }

    fn prepare(&self, invocation: &mut Invocation) {
        let given = invocation.env.get(CONFIG).cloned();
        let given = given.or_else(|| self.acp.launch.place.variable(CONFIG));
        let given = given.filter(|given| !given.trim().is_empty());
        // What we cannot read we leave alone, and the check of its rules then fails.
        if let Some(mut config) = json::parse(given.as_deref().unwrap_or("{}").as_bytes()) {
            kit::deliver(&self.acp.launch.kit, &mut config);
            let overlay = self.tailored.as_ref();
            overlay.unwrap_or(&Overlay::usual()).apply(&mut config);
            invocation.env.insert(CONFIG.into(), config.to_string());
        }
        let variables = [
            ("OPENCODE_ENABLE_QUESTION_TOOL", "1"),
            ("OPENCODE_SERVER_USERNAME", USER),
        ];
        (invocation.env).extend(variables.map(|(name, value)| (name.into(), value.into())));
        // The user's own settings may have it serve the whole network.
        (invocation.args).extend(["--hostname", "127.0.0.1"].map(Into::into));
    }

    fn side_server(&self) -> Option<SideServer> {
        let dir = self.acp.launch.dir.to_string_lossy();
        Some(SideServer {
            port_flag: "--port",
            user: USER,
            password_variable: "OPENCODE_SERVER_PASSWORD",
            query: format!("directory={}", escape(&dir)),
        })
    }

    fn start(&mut self, out: &mut Outbox) {
        self.acp = Acp::new(self.acp.launch.clone());
        self.stage = Stage::Launched;
        self.held.clear();
        self.acp.start(out);
    }

    fn instruct(&mut self, instruction: Instruction, out: &mut Outbox) {
        match instruction {
            Instruction::Answer { request, answer } => self.requests.answer(request, answer, out),
            Instruction::Screened { request, verdict } => {
                self.requests.on_verdict(request, verdict, out);
            }
            Instruction::StopSubagent(id) => {
                let path = format!("/session/{}/abort", escape(id.as_str()));
                out.call_aside(SideCall::Post(path, json!({})));
            }
            Instruction::Prompt { .. } => {
                if self.activity == Activity::Unprompted {
                    self.activity = Activity::Prompted;
                }
                out.call_aside(SideCall::Get(MCP_SERVERS.into()));
                self.acp.instruct(instruction, out);
            }
            Instruction::Interrupt => {
                self.requests.on_interrupt(out);
                self.acp.instruct(instruction, out);
            }
            Instruction::Steer(_) | Instruction::SetMode(_) => self.acp.instruct(instruction, out),
        }
        out.speaker = None;
    }

    fn receive(&mut self, message: Value, out: &mut Outbox) {
        match message["served"].as_str() {
            Some(path) if message["failure"].is_null() => {
                self.on_served(path, &message["body"], out);
            }
            Some(path) => self.on_unserved(path, &message, out),
            None => self.on_acp(message, out),
        }
        out.speaker = None;
    }
}

impl OpenCode {
    pub fn new(launch: Launch) -> Self {
        Self {
            cost: Cost {
                tallied: launch.spent,
                own: 0.0,
            },
            acp: Acp::new(launch),
            tailored: None,
            stage: Stage::Launched,
            activity: Activity::Idle,
            held: Vec::new(),
            parts: Parts::default(),
            requests: Requests::default(),
            subagents: Subagents::default(),
        }
    }

    fn on_acp(&mut self, mut message: Value, out: &mut Outbox) {
        if let Some(cost) = message.pointer_mut("/params/update/cost").map(Value::take) {
            self.cost.own = cost["amount"].as_f64().unwrap_or_default();
            self.report_cost(out);
        }
        let update = message["params"]["update"]["sessionUpdate"].text();
        // Any answer to this copy of a request would cross ours, and it holds nothing else up.
        let is_copy = message["method"] == "session/request_permission"
            || update.ends_with("_chunk")
            || update.starts_with("tool_call");
        if is_copy {
            return;
        }
        if self.stage == Stage::Launched && message["result"].is_object() {
            self.stage = Stage::Checking;
            out.call_aside(SideCall::Listen(EVENTS.into()));
        }
        let ends_prompt = message["result"]["stopReason"].is_string();
        if self.stage == Stage::Checking || (ends_prompt && self.activity == Activity::Prompted) {
            self.held.push(message);
        } else {
            self.acp.receive(message, out);
        }
    }

    /// It gives zero for a model whose price it does not know.
    fn report_cost(&self, out: &mut Outbox) {
        let cost_usd = Some(self.cost.tallied.max(self.cost.own)).filter(|&cost| cost > 0.0);
        out.speaker = None;
        out.usage(Usage {
            cost_usd,
            ..Usage::default()
        });
    }

    fn release_held(&mut self, out: &mut Outbox) {
        for message in std::mem::take(&mut self.held) {
            self.acp.receive(message, out);
        }
    }

    fn on_served(&mut self, path: &str, body: &Value, out: &mut Outbox) {
        match path {
            EVENTS if body["type"] == "server.connected" => {
                out.call_aside(SideCall::Get(AGENTS.into()));
            }
            EVENTS => self.on_event(body["type"].text(), &body["properties"], out),
            AGENTS if self.stage == Stage::Checking => self.check_rules(body.list(), out),
            MCP_SERVERS => {
                kit::report_servers(body, out);
                let servers = body.as_object().into_iter().flatten();
                self.parts.mcp_servers = servers.map(|(name, _)| name.clone()).collect();
            }
            _ => {}
        }
    }

    /// Without its server, OpenCode would wait for answers to requests that nobody sees.
    fn on_unserved(&mut self, path: &str, message: &Value, out: &mut Outbox) {
        let is_answer = path.ends_with("/reply") || path.ends_with("/reject");
        if is_answer && message["status"] == NOT_FOUND {
            if (self.acp.turn.as_ref()).is_some_and(|turn| !turn.was_cancelled) {
                out.notice(Level::Warning, "OpenCode did not take that answer.");
            }
            return;
        }
        let failure = Failure::new(FailureCode::AgentError, "Cannot reach OpenCode's server.")
            .caused_by(&format!("{path}: {}", message["failure"].text()))
            .remedied_by(match self.stage {
                Stage::Open => "The next message starts it again.",
                _ => "It must run on this machine, and be given no `--port` of your own.",
            });
        out.report(Report::Lost(failure));
    }

    fn check_rules(&mut self, agents: &[Value], out: &mut Outbox) {
        let overlay = Overlay::for_agents(agents);
        let cause = match overlay.missing_from(agents) {
            None if agents.is_empty() => "It lists no agents.".to_owned(),
            None => {
                self.stage = Stage::Open;
                let types = agents.iter().filter(|agent| agent["mode"] != "primary");
                self.acp.capabilities.subagent_types =
                    json::slash_commands(&types.cloned().collect());
                return self.release_held(out);
            }
            Some(_) if self.tailored.is_none() => {
                self.tailored = Some(overlay);
                return out.relaunch();
            }
            Some(agent) => format!("Its agent `{agent}` does not take our permission rules."),
        };
        let failure = self.acp.launch.failure(FailureCode::PolicyError, &cause);
        out.report(Report::Lost(failure.remedied_by(format!(
            "Look for a plugin or a managed setting that overrides them, or a {CONFIG} that is not plain JSON."
        ))));
    }
}

/// For a place in a URL.
fn escape(text: &str) -> String {
    const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'_');
    percent_encode(text.as_bytes(), RESERVED).to_string()
}
