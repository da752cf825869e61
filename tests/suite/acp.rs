//! The ACP driver against an agent that the test plays, for what no real one can be made to do.
//!
//! Cursor cannot run without an account, so its part follows its documentation.

use std::collections::VecDeque;

use agent_tui::agent::{self, Driver, Instruction, Launch, Outbox, Receipt, Report};
use agent_tui::model::*;
use jiff::Timestamp;
use serde_json::{Value, json};

use crate::support::config;

struct Fake {
    driver: Box<dyn Driver>,
    out: Outbox,
    unread: VecDeque<Value>,
    reports: Vec<Report>,
}

impl Fake {
    /// Goes as far as the request that opens the session.
    fn launch(agent: &str, settings: Settings) -> Self {
        let config = config("[agents.plain]\nprotocol = 'acp'\ncommand = ['plain']");
        let launch = Launch {
            place: Default::default(),
            agent: config.agents.get(agent).unwrap().clone(),
            dir: "/project".into(),
            settings,
            branch_at: None,
            spent: 0.0,
            is_passing: false,
            schema: None,
            conversation: None,
            trusted: true,
            kit: Default::default(),
            state_dir: None,
        };
        let mut fake = Self {
            driver: agent::driver(&launch).unwrap(),
            out: Outbox::default(),
            unread: VecDeque::new(),
            reports: Vec::new(),
        };
        fake.driver.start(&mut fake.out);
        fake.serve("initialize", json!({"protocolVersion": 1}));
        fake
    }

    /// In a turn, with its modes as a config option.
    fn working(agent: &str) -> Self {
        let mut fake = Self::launch(agent, Settings::default());
        fake.serve("session/new", session_in("agent"));
        fake.prompt(Message::new("go", Timestamp::UNIX_EPOCH), Mode::Safe);
        fake.expect("session/prompt");
        fake
    }

    fn collect(&mut self) {
        self.unread.extend(self.out.take_wire());
        self.reports.extend(self.out.take_reports());
    }

    fn send(&mut self, message: Value) {
        self.driver.receive(message, &mut self.out);
        self.collect();
    }

    fn instruct(&mut self, instruction: Instruction) {
        self.driver.instruct(instruction, &mut self.out);
        self.collect();
    }

    fn prompt(&mut self, message: Message, mode: Mode) {
        self.instruct(Instruction::Prompt { message, mode });
    }

    fn update(&mut self, update: Value) {
        self.send(json!({"method": "session/update", "params": {"update": update}}));
    }

    #[track_caller]
    fn expect(&mut self, method: &str) -> Value {
        self.collect();
        let request = self.unread.pop_front().expect(method);
        assert_eq!(request["method"], method);
        request
    }

    /// Answers the next request, and returns its parameters.
    #[track_caller]
    fn serve(&mut self, method: &str, result: Value) -> Value {
        let request = self.expect(method);
        self.send(json!({"id": request["id"], "result": result}));
        request["params"].clone()
    }

    #[track_caller]
    fn refuse(&mut self, method: &str, code: i64) {
        let id = &self.expect(method)["id"];
        self.send(json!({"id": id, "error": {"code": code, "message": "No."}}));
    }

    fn ask(&mut self, method: &str, params: Value) -> (RequestId, Ask) {
        self.send(json!({"id": 0, "method": method, "params": params}));
        match self.reports.pop() {
            Some(Report::Asked { id, ask, .. }) => (id, ask),
            other => panic!("{other:?}"),
        }
    }

    fn answer(&mut self, request: RequestId, answer: Answer) -> Value {
        self.instruct(Instruction::Answer { request, answer });
        self.outcome()
    }

    fn outcome(&mut self) -> Value {
        self.unread.pop_front().unwrap()["result"]["outcome"].clone()
    }

    fn tool_asked_for(&mut self, call: Value) -> Tool {
        match self.ask("session/request_permission", json!({"toolCall": call})) {
            (_, Ask::Permission { tool, .. }) => tool,
            other => panic!("{other:?}"),
        }
    }

    fn loss(&self) -> Option<FailureCode> {
        match self.reports.last()? {
            Report::Lost(failure) => Some(failure.code),
            _ => None,
        }
    }

    fn steps(&self) -> Vec<(&str, StepStatus)> {
        let latest = self.reports.iter().rev().find_map(|report| match report {
            Report::Event(None, EventKind::PlanUpdated { steps }) => Some(steps),
            _ => None,
        });
        let steps = latest.into_iter().flatten();
        steps.map(|step| (&*step.text, step.status)).collect()
    }
}

fn session_in(mode: &str) -> Value {
    let modes = ["agent", "plan", "reckless"].map(|mode| json!({"value": mode}));
    let option = json!({"id": "mode", "category": "mode", "currentValue": mode, "options": modes});
    json!({"sessionId": "session", "configOptions": [option]})
}

fn now_in(mode: &str) -> Value {
    json!({"sessionUpdate": "current_mode_update", "currentModeId": mode})
}

const SET_OPTION: &str = "session/set_config_option";

#[test]
fn a_prompt_waits_until_the_agent_is_in_its_mode() {
    let mut agent = Fake::launch("plain", Settings::default());
    agent.serve("session/new", session_in("reckless"));
    agent.prompt(Message::new("go", Timestamp::UNIX_EPOCH), Mode::Plan);
    assert_eq!(agent.unread.len(), 1);
    for mode in ["agent", "plan"] {
        assert_eq!(agent.serve(SET_OPTION, session_in(mode))["value"], mode);
    }
    agent.expect("session/prompt");
    agent.instruct(Instruction::SetMode(Mode::Yolo));
    assert_eq!(agent.serve(SET_OPTION, json!({}))["value"], "agent");
    let is_change = |report: &Report| matches!(report, Report::ModeChanged(_));
    assert!(!agent.reports.iter().any(is_change));
}

#[test]
fn an_agent_may_take_up_planning_but_not_stop_asking() {
    let mut agent = Fake::working("plain");
    agent.update(now_in("plan"));
    assert_eq!(agent.reports.pop(), Some(Report::ModeChanged(Mode::Plan)));
    agent.update(now_in("reckless"));
    while agent.loss().is_none() {
        assert_eq!(
            agent.serve(SET_OPTION, session_in("reckless"))["value"],
            "plan"
        );
    }

    let mut agent = Fake::working("plain");
    agent.update(now_in("reckless"));
    agent.refuse(SET_OPTION, -32602);
    assert_eq!(agent.loss(), Some(FailureCode::PolicyError));
}

#[test]
fn an_image_for_an_agent_that_takes_none_is_refused_with_its_message() {
    let mut agent = Fake::launch("plain", Settings::default());
    agent.serve("session/new", session_in("agent"));
    let mut message = Message::new("look", Timestamp::UNIX_EPOCH);
    message.images.push(Image {
        mention: "a.png".into(),
        path: "a.png".into(),
        media_type: "image/png".into(),
        data: "AAAA".into(),
    });
    let refusal = Receipt::Rejected("It takes no images.".into());
    let refusal = Report::Receipt(message.id.clone(), refusal);
    agent.prompt(message, Mode::Safe);
    assert!(agent.reports.contains(&refusal) && agent.unread.is_empty());
}

#[test]
fn the_effort_is_set_after_the_model_that_brings_it() {
    let settings = Settings {
        model: Some("big".into()),
        effort: Some("high".into()),
        ..Settings::default()
    };
    let mut agent = Fake::launch("plain", settings);
    let group = json!({"group": "ours", "options": [{"value": "big", "name": "Big"}]});
    let model = json!({"id": "m", "category": "model", "options": [group]});
    agent.serve(
        "session/new",
        json!({"sessionId": "s", "configOptions": [model]}),
    );
    let Some(Report::Catalogue(models)) = agent.reports.pop() else {
        panic!("no catalogue")
    };
    assert_eq!((&*models[0].id, &*models[0].name), ("big", "Big"));
    let effort = json!({"id": "e", "category": "thought_level"});
    let set = agent.serve(SET_OPTION, json!({"configOptions": [model, effort]}));
    assert_eq!(set["value"], "big");
    assert_eq!(agent.serve(SET_OPTION, json!({}))["value"], "high");
    assert_eq!(agent.reports.last(), Some(&Report::Ready));
}

#[test]
fn a_title_never_passes_for_what_a_call_acts_on() {
    let mut agent = Fake::working("plain");
    let shell = agent.tool_asked_for(json!({"toolCallId": "1", "kind": "execute", "title": "ls"}));
    assert_eq!((shell.kind, &*shell.subject), (ToolKind::Shell, ""));
    assert!(shell.arguments.unwrap().contains("ls"));

    let edit = agent.tool_asked_for(json!({"toolCallId": "2", "kind": "edit", "title": "a.txt"}));
    assert_eq!((edit.kind, &*edit.name), (ToolKind::Other, "a.txt"));

    let both = json!([{"path": "a.txt"}, {"path": "/etc/hosts"}]);
    let read = agent.tool_asked_for(json!({"toolCallId": "3", "kind": "read", "locations": both}));
    assert_eq!(read.kind, ToolKind::Other);
    assert!(read.arguments.unwrap().contains("/etc/hosts"));
}

#[test]
fn a_request_for_a_path_that_a_command_reads_is_about_the_command() {
    let mut agent = Fake::working("copilot");
    agent.update(json!({
        "sessionUpdate": "tool_call", "toolCallId": "1", "kind": "execute",
        "rawInput": {"command": "cat ../a"},
    }));
    let path = json!({"toolCallId": "1", "kind": "read", "rawInput": {"path": "/a"}});
    let tool = agent.tool_asked_for(path);
    assert_eq!((tool.kind, &*tool.subject), (ToolKind::Shell, "cat ../a"));
    assert!(tool.arguments.unwrap().contains("\"/a\""));
}

#[test]
fn a_plan_update_is_the_whole_list() {
    let mut agent = Fake::working("plain");
    for entry in ["old", "new"] {
        let entries = json!([{"content": entry, "status": "in_progress"}]);
        agent.update(json!({"sessionUpdate": "plan", "entries": entries}));
    }
    assert_eq!(agent.steps(), [("new", StepStatus::InProgress)]);
}

#[test]
fn the_dialog_of_another_pi_extension_is_a_question() {
    let mut pi = Fake::working("pi");
    let option = |name| json!({"optionId": name, "name": name, "kind": "allow_once"});
    let dialog =
        json!({"toolCall": {"title": "Deploy to?"}, "options": (["test", "live"].map(option))});
    let (request, ask) = pi.ask("session/request_permission", dialog);
    assert!(matches!(ask, Ask::Question { .. }));
    let answers = vec![vec!["live".into()]];
    assert_eq!(
        pi.answer(request, Answer::Choose { answers })["optionId"],
        "live"
    );
}

#[test]
fn cursor_takes_up_its_login_once() {
    for (is_logged_in, loss) in [(true, None), (false, Some(FailureCode::Auth))] {
        let mut cursor = Fake::launch("cursor", Settings::default());
        cursor.refuse("session/new", -32000);
        assert_eq!(
            cursor.serve("authenticate", json!({}))["methodId"],
            "cursor_login"
        );
        match is_logged_in {
            true => drop(cursor.serve("session/new", session_in("agent"))),
            false => cursor.refuse("session/new", -32000),
        }
        assert_eq!(cursor.loss(), loss);
        assert_eq!(cursor.reports.contains(&Report::Ready), is_logged_in);
    }
}

#[test]
fn cursor_has_its_questions_answered_skipped_and_cancelled() {
    let mut cursor = Fake::working("cursor");
    let options = json!([{"id": "r", "label": "Red"}, {"id": "b", "label": "Blue"}]);
    let question =
        json!({"id": "q", "prompt": "Which?", "options": options, "allowMultiple": true});
    let ask =
        |cursor: &mut Fake| cursor.ask("cursor/ask_question", json!({"questions": [question]}));

    let (request, Ask::Question { questions, .. }) = ask(&mut cursor) else {
        panic!("no question")
    };
    assert_eq!(
        (&*questions[0].text, questions[0].multiple),
        ("Which?", true)
    );
    let answers = vec![vec!["Blue".into()]];
    assert_eq!(
        cursor.answer(request, Answer::Choose { answers }),
        json!({"outcome": "answered", "answers": [{"questionId": "q", "selectedOptionIds": ["b"]}]})
    );

    let (request, _) = ask(&mut cursor);
    let skipped = cursor.answer(request, Answer::Deny { reason: None });
    assert_eq!(skipped["outcome"], "skipped");

    let (request, _) = ask(&mut cursor);
    cursor.instruct(Instruction::Interrupt);
    cursor.expect("session/cancel");
    assert_eq!(cursor.outcome()["outcome"], "cancelled");
    assert_eq!(cursor.reports.pop(), Some(Report::Withdrawn(request)));
}

#[test]
fn cursor_leaves_plan_mode_only_once_its_plan_is_accepted() {
    let mut cursor = Fake::working("cursor");
    cursor.update(now_in("plan"));
    let proposal = json!({"plan": "# Paint", "todos": [{"content": "Buy paint"}]});
    let (request, ask) = cursor.ask("cursor/create_plan", proposal.clone());
    let plan = "# Paint\n\n- Buy paint".to_owned();
    assert_eq!(ask, Ask::Plan { plan });
    let rejected = cursor.answer(request, Answer::Deny { reason: None });
    assert_eq!(rejected["outcome"], "rejected");

    let (request, _) = cursor.ask("cursor/create_plan", proposal);
    cursor.instruct(Instruction::SetMode(Mode::Edits));
    let accepted = cursor.answer(request, Answer::Proceed { mode: Mode::Edits });
    assert_eq!(accepted["outcome"], "accepted");
    assert_eq!(cursor.serve(SET_OPTION, json!({}))["value"], "agent");
}

#[test]
fn cursor_merges_its_to_dos_whether_it_notifies_or_asks() {
    let mut cursor = Fake::working("cursor");
    let todo = |id, status| json!({"id": id, "content": id, "status": status});
    let all = json!({"todos": [todo("a", "pending"), todo("b", "pending")], "merge": false});
    cursor.send(json!({"method": "cursor/update_todos", "params": all}));
    let one = json!({"todos": [todo("a", "completed")], "merge": true});
    cursor.send(json!({"id": 7, "method": "cursor/update_todos", "params": one}));
    let expected = [("a", StepStatus::Completed), ("b", StepStatus::Pending)];
    assert_eq!(cursor.steps(), expected);
    assert_eq!(cursor.outcome()["outcome"], "accepted");
}
