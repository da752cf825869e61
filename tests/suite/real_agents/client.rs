//! A real agent behind its driver and nothing more, so that a test sees every report.

use std::collections::VecDeque;

use agent_tui::agent::{self, Connection, Instruction, Launch, Report};
use agent_tui::model::*;
use jiff::Timestamp;
use tokio::runtime::Runtime;

use super::Stage;
use crate::scripted_model::Step;
use crate::support::{PATIENCE, config};

pub struct Client<'a> {
    stage: &'a Stage,
    pub connection: Connection,
    unread: VecDeque<Report>,
    pub seen: Vec<Report>,
    runtime: Runtime,
}

impl<'a> Client<'a> {
    pub fn launch(stage: &'a Stage, settings: Settings, conversation: Option<String>) -> Self {
        let mut agent = config("").agents.get(stage.agent.name()).unwrap().clone();
        agent.env.extend(stage.sandbox.environment.clone());
        let launch = Launch {
            place: Default::default(),
            agent,
            dir: stage.sandbox.project.clone(),
            settings,
            branch_at: None,
            spent: 0.0,
            is_passing: false,
            schema: None,
            conversation,
            trusted: true,
            kit: Default::default(),
            state_dir: None,
        };
        let runtime = Runtime::new().unwrap();
        Self {
            stage,
            connection: runtime.block_on(async { agent::connect(launch) }),
            unread: VecDeque::new(),
            seen: Vec::new(),
            runtime,
        }
    }

    pub fn ready(stage: &'a Stage) -> Self {
        let mut client = Self::launch(stage, Settings::default(), None);
        client.await_report(&Report::Ready);
        client
    }

    pub fn play(&mut self, mode: Mode, steps: impl IntoIterator<Item = Step>) {
        let closed = steps.into_iter().chain([Step::say("END")]);
        self.stage.model.scene("scene", closed);
        self.say(mode, "play scene");
    }

    pub fn say(&mut self, mode: Mode, text: &str) {
        let message = Message::new(text, Timestamp::now());
        self.connection
            .instruct(Instruction::Prompt { message, mode });
    }

    /// Fails at a request, a turn's end or a loss that is not what it waits for.
    #[track_caller]
    pub fn until<T>(&mut self, pick: impl Fn(&Report) -> Option<T>) -> T {
        loop {
            let Some(report) = self.unread.pop_front() else {
                let next =
                    async { tokio::time::timeout(PATIENCE, self.connection.reports()).await };
                match self.runtime.block_on(next) {
                    Ok(Some(reports)) => self.unread.extend(reports),
                    _ => panic!("nothing came after {:?}", self.seen.last()),
                }
                continue;
            };
            self.seen.push(report.clone());
            match (pick(&report), report) {
                (Some(found), _) => return found,
                (None, Report::Screen { id: request, .. }) => {
                    let verdict = agent::Screening::Pass;
                    self.connection
                        .instruct(Instruction::Screened { request, verdict });
                }
                (None, stop @ (Report::Asked { .. } | Report::TurnEnded(_) | Report::Lost(_))) => {
                    panic!("unexpected {stop:?} after {:?}", self.text(None))
                }
                (None, _) => {}
            }
        }
    }

    #[track_caller]
    pub fn await_report(&mut self, expected: &Report) {
        self.until(|report| (report == expected).then_some(()));
    }

    #[track_caller]
    pub fn finish(&mut self) {
        self.await_report(&Report::TurnEnded(Outcome::DONE));
    }

    /// Answers the next request, and returns it with who asked.
    #[track_caller]
    pub fn answer(&mut self, answer: Answer) -> (Ask, Option<SubagentId>) {
        let (request, asked) = self.until(|report| match report.clone() {
            Report::Asked {
                id, ask, subagent, ..
            } => Some((id, (ask, subagent))),
            _ => None,
        });
        self.connection
            .instruct(Instruction::Answer { request, answer });
        asked
    }

    #[track_caller]
    pub fn allow(&mut self) -> Tool {
        match self.answer(Answer::Allow) {
            (Ask::Permission { tool, .. }, _) => tool,
            other => panic!("{other:?}"),
        }
    }

    pub fn events(&self, of: Option<&SubagentId>) -> impl Iterator<Item = &EventKind> {
        self.seen.iter().filter_map(move |report| match report {
            Report::Event(speaker, kind) if speaker.as_ref() == of => Some(kind),
            _ => None,
        })
    }

    pub fn text(&self, of: Option<&SubagentId>) -> String {
        let deltas = self.events(of).filter_map(|kind| match kind {
            EventKind::TextDelta { text, .. } => Some(text.as_str()),
            _ => None,
        });
        deltas.collect()
    }

    pub fn output_tokens(&self) -> Vec<i64> {
        let counts = self.events(None).filter_map(|kind| match kind {
            EventKind::TokensUsed { tokens } => tokens.output,
            _ => None,
        });
        counts.collect()
    }

    pub fn conversation(&self) -> Option<String> {
        self.seen.iter().find_map(|report| match report {
            Report::Conversation(id) => Some(id.clone()),
            _ => None,
        })
    }
}

impl Drop for Client<'_> {
    fn drop(&mut self) {
        self.connection.stop();
        let gone = async { while self.connection.reports().await.is_some() {} };
        self.runtime.block_on(gone);
    }
}
