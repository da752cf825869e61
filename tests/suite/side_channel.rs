//! What the OpenCode driver does when its server misbehaves, in ways that no recording has.

use agent_tui::agent::{self, Driver, Instruction, Launch, Outbox, Report, SideCall};
use agent_tui::model::{Answer, Ask, EventKind, FailureCode, Settings, SubagentStatus};
use serde_json::{Value, json};

use crate::support::config;

struct Bench {
    driver: Box<dyn Driver>,
    out: Outbox,
}

impl Bench {
    fn new() -> Self {
        let launch = Launch {
            place: Default::default(),
            agent: config("").agents.get("opencode").unwrap().clone(),
            dir: "/project".into(),
            settings: Settings::default(),
            branch_at: None,
            spent: 0.0,
            is_passing: false,
            schema: None,
            conversation: None,
            trusted: true,
            kit: Default::default(),
            state_dir: None,
        };
        let (mut driver, mut out) = (agent::driver(&launch).unwrap(), Outbox::default());
        driver.start(&mut out);
        Self { driver, out }
    }

    fn receive(&mut self, message: Value) -> Vec<Report> {
        self.driver.receive(message, &mut self.out);
        self.out.take_reports()
    }

    fn event(&mut self, kind: &str, properties: Value) -> Vec<Report> {
        self.receive(json!({"served": "/event", "body": {"type": kind, "properties": properties}}))
    }
}

#[test]
fn the_server_is_called_only_once_the_agent_has_answered_and_a_session_waits_for_it() {
    let mut bench = Bench::new();
    let initialize = bench.out.take_wire().remove(0);
    assert_eq!(bench.out.take_side_calls(), []);
    bench.receive(json!({"id": initialize["id"], "result": {}}));
    assert_eq!(
        bench.out.take_side_calls(),
        [SideCall::Listen("/event".into())]
    );
    assert!(bench.out.take_wire().is_empty());
}

#[test]
fn an_agent_whose_server_fails_is_lost() {
    for path in ["/event", "/agent", "/permission/per_1/reply"] {
        let reports = Bench::new().receive(json!({"served": path, "failure": "reset"}));
        assert!(
            matches!(&reports[..], [Report::Lost(failure)] if failure.code == FailureCode::AgentError)
        );
    }
}

#[test]
fn a_request_from_an_unseen_session_about_an_unseen_call_is_raised_and_answered() {
    let mut bench = Bench::new();
    let asked = json!({
        "id": "per_1", "sessionID": "ses_deep", "permission": "bash",
        "metadata": {"command": "make"}, "tool": {"callID": "call_1"},
    });
    bench.event("permission.asked", asked);
    let Some(Report::Asked {
        id,
        subagent,
        ask: Ask::Permission { tool, .. },
        ..
    }) = bench.event("server.heartbeat", json!({})).pop()
    else {
        panic!("nothing was asked");
    };
    assert_eq!(
        (subagent, &*tool.subject),
        (Some("ses_deep".into()), "make")
    );

    let answer = Instruction::Answer {
        request: id,
        answer: Answer::Allow,
    };
    bench.driver.instruct(answer, &mut bench.out);
    let reply = SideCall::Post("/permission/per_1/reply".into(), json!({"reply": "once"}));
    assert_eq!(bench.out.take_side_calls(), [reply]);

    let idle = json!({"sessionID": "ses_deep", "status": {"type": "idle"}});
    let ended = EventKind::SubagentEnded {
        id: "ses_deep".into(),
        status: SubagentStatus::Completed,
        result: None,
    };
    assert_eq!(
        bench.event("session.status", idle),
        [Report::Event(None, ended)]
    );
}

#[test]
fn the_cost_includes_the_subagents() {
    let mut bench = Bench::new();
    let mut step = |session: &str| {
        bench
            .event(
                "message.part.updated",
                json!({"sessionID": session, "part": {"type": "step-finish", "cost": 0.25}}),
            )
            .pop()
    };
    step("");
    assert!(
        matches!(step("child"), Some(Report::Event(None, EventKind::Usage { usage })) if usage.cost_usd == Some(0.5))
    );
}
