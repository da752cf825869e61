//! What Claude Code and Codex offer beyond a plain turn, through the session manager.

mod asking;
mod driver;
mod modes;
mod settings;
mod subagents;

use std::fs;

use agent_tui::config::Config;
use agent_tui::model::*;
use agent_tui::session::{Manager, Reach, Snapshot};
use jiff::Timestamp;
use tokio::runtime::Runtime;

use super::Stage;
use crate::scripted_model::Step;
use crate::support::{config, eventually, outline};

/// Makes each scene a test for each of the agents named.
macro_rules! scenes {
    ($agents:tt: $($scene:ident),+ $(,)?) => {$(
        mod $scene {
            $crate::real_agents::native::scenes!(@each $scene $agents);
        }
    )+};
    (@each $scene:ident all) => {
        $crate::real_agents::native::scenes!(@each $scene [claude Claude, codex Codex, codex_code_mode CodexCodeMode]);
    };
    (@each $scene:ident codex) => {
        $crate::real_agents::native::scenes!(@each $scene [codex Codex, codex_code_mode CodexCodeMode]);
    };
    (@each $scene:ident claude) => {
        $crate::real_agents::native::scenes!(@each $scene [claude Claude]);
    };
    (@each $scene:ident [$($name:ident $agent:ident),+]) => {$(
        #[test]
        #[ignore = "needs the pinned agents: run tests/agents/run"]
        fn $name() {
            super::$scene(&super::Stage::new($crate::pinned::Pinned::$agent));
        }
    )+};
}
use scenes;

/// A task that is run in this process.
struct Run<'a> {
    stage: &'a Stage,
    manager: Manager,
    runtime: Runtime,
    id: TaskId,
}

fn config_for(stage: &Stage) -> Config {
    let variables = stage.sandbox.environment.iter().cloned();
    let variables: toml::Table = variables
        .map(|(name, value)| (name, value.into()))
        .collect();
    let mut config = config(&format!("[agents.{}.env]\n{variables}", stage.agent.name()));
    config.places.home.clone_from(&stage.sandbox.home);
    config.places.config_dir = stage.sandbox.home.join("config");
    config.places.data_dir = stage.sandbox.data_dir();
    config
}

fn release(stage: &Stage) {
    fs::write(stage.sandbox.project.join("release"), "").unwrap();
}

impl<'a> Run<'a> {
    fn new(stage: &'a Stage, mode: Mode) -> Self {
        let runtime = Runtime::new().unwrap();
        let manager = Manager::new(config_for(stage), runtime.handle().clone());
        let run = Self {
            stage,
            manager,
            runtime,
            id: TaskId::random(),
        };
        run.send(Command::Create(Box::new(NewTask {
            dir: stage.sandbox.project.clone(),
            agent: stage.agent.name().to_owned(),
            name: None,
            topic: "task".to_owned(),
            workspace: Default::default(),
            settings: Settings {
                mode,
                ..Settings::default()
            },
        })));
        run
    }

    fn play(stage: &'a Stage, mode: Mode, steps: impl IntoIterator<Item = Step>) -> Self {
        stage.model.scene("scene", steps);
        let run = Self::new(stage, mode);
        run.say("play scene");
        run
    }

    #[track_caller]
    fn send(&self, command: Command) {
        self.runtime
            .block_on(self.manager.send(&self.id, command))
            .unwrap();
    }

    fn say(&self, text: &str) -> &Self {
        let message = Message::new(text, Timestamp::now());
        self.send(Command::Submit {
            message,
            how: Submit::Steer,
        });
        self
    }

    fn snapshot(&self) -> Snapshot {
        self.manager.snapshot(&self.id, Reach::After(0)).unwrap()
    }

    #[track_caller]
    fn task_when(&self, what: &str, check: impl Fn(&Task) -> bool) -> Task {
        eventually(what, || Some(self.snapshot().task).filter(&check))
    }

    #[track_caller]
    fn idle(&self) -> Task {
        self.task_when("the turn's end", |task| !task.is_busy())
    }

    #[track_caller]
    fn request(&self) -> Request {
        self.task_when("a request", |task| !task.requests.is_empty())
            .requests
            .remove(0)
    }

    /// Answers the next request, and returns it.
    #[track_caller]
    fn answer(&self, answer: Answer) -> Request {
        let request = self.request();
        self.send(Command::Answer {
            request: request.id.clone(),
            answer,
            by: Decider::User,
        });
        request
    }

    fn transcript(&self) -> String {
        outline(&self.snapshot().history.main)
    }

    #[track_caller]
    fn wait_for(&self, text: &str) -> &Self {
        eventually(text, || self.transcript().contains(text).then_some(()));
        self
    }

    #[track_caller]
    fn wait_until_the_model_sees(&self, text: &str) {
        let requests = || self.stage.model.requests();
        eventually(text, || {
            requests()
                .into_iter()
                .find(|request| request.to_string().contains(text))
        });
    }
}

impl Drop for Run<'_> {
    #[expect(
        clippy::print_stderr,
        reason = "a failed test shows where its task stood"
    )]
    fn drop(&mut self) {
        if std::thread::panicking() {
            let Snapshot { task, history, .. } = self.snapshot();
            let transcripts = [&history.main]
                .into_iter()
                .chain(history.subagents.values());
            let transcripts: Vec<_> = transcripts.map(outline).collect();
            eprintln!(
                "{}\n{:?}\n{:?}",
                transcripts.join("\n"),
                task.subagents,
                task.requests
            );
        }
        self.runtime.block_on(self.manager.shut_down());
    }
}
