//! The question, through the manager. The agent is a script that notes its arguments and exits.

use std::fs;

use agent_tui::config::{Config, Places};
use agent_tui::model::*;
use agent_tui::session::{Machine, Manager};
use jiff::Timestamp;
use tokio::runtime::Runtime;

use super::{SETTINGS, hook, put};
use crate::support::{Sandbox, eventually};

const WITHHOLD: &str = "--setting-sources=user";

struct Bench {
    sandbox: Sandbox,
    runtime: Runtime,
    manager: Manager,
    id: TaskId,
}

impl Bench {
    /// A task in yolo mode, which must make no difference.
    fn new(preset: &str) -> Self {
        let (sandbox, runtime) = (Sandbox::new(), Runtime::new().unwrap());
        let places = Places {
            home: sandbox.home.clone(),
            config_dir: sandbox.home.clone(),
            data_dir: sandbox.data_dir(),
        };
        let command = r#"['sh', '-c', 'echo "$@" >>launches', 'sh']"#;
        let config = format!("[agents.fake]\npreset = '{preset}'\ncommand = {command}");
        let manager = Manager::new(
            Config::parse(&config, places).unwrap(),
            runtime.handle().clone(),
        );
        let mut bench = Self {
            sandbox,
            runtime,
            manager,
            id: TaskId::random(),
        };
        bench.next_task();
        bench
    }

    fn with_hook() -> Self {
        let bench = Self::new("claude");
        put(&bench.sandbox, SETTINGS, &hook("one"));
        bench
    }

    fn next_task(&mut self) {
        self.id = TaskId::random();
        self.send(Command::Create(Box::new(NewTask {
            agent: "fake".to_owned(),
            dir: self.sandbox.project.clone(),
            name: None,
            topic: String::new(),
            workspace: Default::default(),
            settings: Settings {
                mode: Mode::Yolo,
                ..Settings::default()
            },
        })));
    }

    fn send(&self, command: Command) {
        let sent = self.manager.send(&self.id, command);
        self.runtime.block_on(sent).unwrap();
    }

    /// Once it has stopped, or stopped to ask.
    fn task(&self) -> Task {
        eventually("the task to come to rest", || {
            let task = self.manager.task(&self.id).unwrap();
            (!task.requests.is_empty() || !task.needs_owner()).then_some(task)
        })
    }

    /// Whether that brought the question up.
    fn prompt(&self) -> bool {
        self.send(Command::Submit {
            message: Message::new("hello".to_owned(), Timestamp::now()),
            how: Submit::Send,
        });
        !self.task().requests.is_empty()
    }

    /// Whether that brought the question up again.
    fn answer(&self, answer: Answer, by: Decider) -> bool {
        let request = self.task().requests.remove(0).id;
        self.send(Command::Answer {
            request,
            answer,
            by,
        });
        !self.task().requests.is_empty()
    }

    fn allow(&self) -> bool {
        self.answer(Answer::Allow, Decider::User)
    }

    fn decline(&self, by: Decider) {
        assert!(!self.answer(Answer::Deny { reason: None }, by));
    }

    /// For each launch so far, whether the agent was free to load the repository's code.
    fn launches(&self) -> Vec<bool> {
        let noted = fs::read_to_string(self.sandbox.project.join("launches"));
        let noted = noted.unwrap_or_default();
        noted.lines().map(|args| !args.contains(WITHHOLD)).collect()
    }
}

#[test]
fn a_repository_with_no_code_never_asks_and_is_read_in_full() {
    let bench = Bench::new("claude");
    put(&bench.sandbox, SETTINGS, r#"{"model": "x"}"#);
    assert!(!bench.prompt());
    assert_eq!(bench.launches(), [true]);
}

#[test]
fn a_grant_serves_every_task_until_the_code_changes() {
    let mut bench = Bench::with_hook();
    assert!(bench.prompt());
    assert_eq!(bench.task().phase(), Some(Phase::Starting));
    assert!(bench.launches().is_empty());
    assert!(!bench.allow());
    bench.next_task();
    assert!(!bench.prompt());
    put(&bench.sandbox, SETTINGS, &hook("two"));
    assert!(bench.prompt());
    assert_eq!(bench.launches(), [true, true]);
}

#[test]
fn a_grant_is_for_what_was_shown() {
    let bench = Bench::with_hook();
    assert!(bench.prompt());
    put(&bench.sandbox, SETTINGS, &hook("swapped"));
    assert!(bench.allow());
    assert!(bench.launches().is_empty());
}

#[test]
fn a_decline_is_remembered_for_that_task_and_that_code() {
    let mut bench = Bench::with_hook();
    assert!(bench.prompt());
    bench.decline(Decider::User);
    assert!(!bench.prompt());
    put(&bench.sandbox, SETTINGS, &hook("two"));
    assert!(bench.prompt());
    bench.decline(Decider::User);
    assert_eq!(bench.launches(), [false; 3]);
    bench.next_task();
    assert!(bench.prompt());
}

#[test]
fn a_decline_for_want_of_a_terminal_is_not_remembered() {
    let bench = Bench::with_hook();
    assert!(bench.prompt());
    bench.decline(Decider::Policy);
    assert!(bench.prompt());
}

#[test]
fn a_decline_stands_over_a_grant_made_meanwhile_but_not_for_the_next_launch() {
    let bench = Bench::with_hook();
    assert!(bench.prompt());
    bench.sandbox.run(&["trust"]).assert(0, "");
    bench.decline(Decider::User);
    assert!(!bench.prompt());
    assert_eq!(bench.launches(), [false, true]);
}

#[test]
fn declining_only_our_own_file_takes_nothing_from_the_agent() {
    let bench = Bench::new("claude");
    put(
        &bench.sandbox,
        ".agent-tui.toml",
        "permissions.allow = ['shell(x)']",
    );
    assert!(bench.prompt());
    bench.decline(Decider::User);
    assert_eq!(bench.launches(), [true]);
}

#[test]
fn an_agent_that_would_run_declined_code_is_not_started() {
    let bench = Bench::new("opencode");
    put(&bench.sandbox, ".opencode/plugins/a.js", "code");
    assert!(bench.prompt());
    bench.decline(Decider::User);
    let Progress::Finished(Outcome::Failed { failure }) = bench.task().progress else {
        panic!("the turn did not fail");
    };
    assert_eq!(failure.code, FailureCode::Untrusted);
    assert!(bench.launches().is_empty());
    let is_unsent = |event: &serde_json::Value| event["delivery"] == "rejected";
    assert!(bench.sandbox.events("hello").iter().any(is_unsent));
    assert!(bench.prompt());
}

#[test]
fn a_cancel_a_shutdown_and_a_crash_each_abort_the_question() {
    let bench = Bench::with_hook();
    assert!(bench.prompt());
    let recovered = Machine::new(bench.task(), None, Timestamp::now());
    assert_eq!(recovered.task().state(), State::Interrupted);
    assert_eq!(recovered.task().queue.len(), 1);

    bench.send(Command::Cancel);
    assert_eq!(bench.task().state(), State::Cancelled);

    assert!(bench.prompt());
    bench.runtime.block_on(bench.manager.shut_down());
    assert_eq!(bench.task().state(), State::Interrupted);
    assert!(bench.launches().is_empty());
}

#[test]
fn unreadable_records_fail_the_turn_and_are_left_alone() {
    let bench = Bench::with_hook();
    let records = bench.sandbox.data_dir().join("trust.toml");
    bench.sandbox.write(&records, "broken");
    assert!(!bench.prompt());
    assert_eq!(bench.task().state(), State::Failed);
    assert!(bench.launches().is_empty());
    bench.sandbox.run(&["trust"]).assert(1, "trust.toml");
    assert_eq!(fs::read_to_string(records).unwrap(), "broken");
}
