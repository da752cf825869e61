//! The agent of `agent-tui demo`. It plays a script, and needs no program, key or network.

mod player;
mod script;

use std::path::PathBuf;
use std::pin::pin;

use futures_util::future::BoxFuture;
use tokio::sync::Notify;

pub use script::Script;

use super::resident::{Reporter, Resident};
use super::{Instruction, Instructions, Receipt, Report};
use crate::model::{Capabilities, EventKind, Failure, Outcome, Usage};
use player::Player;
use script::Move;

const CONTEXT_WINDOW: u32 = 200_000;
const TOKENS_A_MOVE: u32 = 2_300;

pub(super) struct Demo {
    pub dir: PathBuf,
}

impl Resident for Demo {
    fn capabilities(&self) -> Capabilities {
        Capabilities {
            steer: true,
            denial_reason: true,
            subagent_transcripts: true,
            ..Capabilities::default()
        }
    }

    fn run(
        self: Box<Self>,
        instructions: Instructions,
        reporter: Reporter,
    ) -> BoxFuture<'static, Result<(), Failure>> {
        Box::pin(async move {
            self.serve(instructions, &reporter).await;
            Ok(())
        })
    }
}

impl Demo {
    async fn serve(&self, mut instructions: Instructions, reporter: &Reporter) {
        let report = |report| reporter.say(|out| out.report(report));
        let script = Script::load();
        let fallback = vec![Move::Say(script.fallback)];
        let (mut turns, mut used) = ([].iter(), 0);
        report(Report::Ready);
        let model = "scripted".to_owned();
        report(Report::Event(None, EventKind::ModelUsed { model }));
        while let Some(instruction) = instructions.recv().await {
            match instruction {
                Instruction::Prompt { message, .. } => {
                    if let Some(part) = script.tasks.iter().find(|part| part.prompt == message.text)
                    {
                        turns = part.turns.iter();
                    }
                    report(Report::Receipt(message.id, Receipt::Delivered));
                    let moves = turns.next().unwrap_or(&fallback);
                    used += TOKENS_A_MOVE * moves.len() as u32;
                    reporter.say(|out| {
                        out.usage(Usage {
                            context_tokens: Some(used.min(CONTEXT_WINDOW)),
                            context_window: Some(CONTEXT_WINDOW),
                            cost_usd: None,
                        })
                    });
                    match self.turn(moves, &mut instructions, reporter).await {
                        Some(outcome) => report(Report::TurnEnded(outcome)),
                        None => return,
                    }
                }
                Instruction::Steer(message) => {
                    report(Report::Receipt(message.id, Receipt::Returned))
                }
                _ => {}
            }
        }
    }

    /// `None` if the agent is to end.
    async fn turn(
        &self,
        moves: &[Move],
        instructions: &mut Instructions,
        reporter: &Reporter,
    ) -> Option<Outcome> {
        let steered = Notify::new();
        let player = Player {
            dir: &self.dir,
            reporter: reporter.clone(),
            steered: &steered,
        };
        let mut playing = pin!(player.play(moves));
        loop {
            tokio::select! {
                _ = &mut playing => return Some(Outcome::DONE),
                instruction = instructions.recv() => match instruction? {
                    Instruction::Interrupt => return Some(Outcome::Cancelled),
                    Instruction::Steer(message) => {
                        reporter.say(|out| out.report(Report::Receipt(message.id, Receipt::Delivered)));
                        steered.notify_one();
                    }
                    _ => {}
                },
            }
        }
    }
}
