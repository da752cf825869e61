//! Stays with tasks that a command has set going, until none has work left.

use std::io::{self, IsTerminal};

use futures_util::future::select_all;
use tokio::signal::unix::SignalKind;

use super::following::Follower;
use super::run::{Asker, Typed};
use super::{Context, console};
use crate::model::{Command, Event, EventKind, Outcome, Process, Task, TaskId};
use crate::session::StopSignals;

pub struct Attendant<'a> {
    context: &'a Context,
    followers: Vec<Follower<'a>>,
}

impl<'a> Attendant<'a> {
    pub fn new(context: &'a Context) -> Self {
        Self {
            context,
            followers: Vec::new(),
        }
    }

    /// Sends a command to a task that exists, and follows what comes of it.
    pub fn send(&mut self, id: &TaskId, command: Command) -> Result<(), crate::model::Refusal> {
        let follower = Follower::from_now(&self.context.manager, id)?;
        self.context.send(id, command)?;
        self.followers.push(follower);
        Ok(())
    }

    /// Requests are put to the terminal one at a time, as `run` would. Ctrl+C cancels all.
    pub fn stay(mut self) -> anyhow::Result<()> {
        let manager = &self.context.manager;
        let is_one = self.followers.len() == 1;
        let tell = move |task: &Task, event: &Event| {
            let news = match &event.kind {
                EventKind::Notice { text, .. } => text.clone(),
                EventKind::TurnFinished { outcome } if *outcome != Outcome::DONE => {
                    outcome.to_string()
                }
                _ => return Ok(()),
            };
            console::note(&if is_one {
                news
            } else {
                format!("{}: {news}", task.name())
            });
            Ok(())
        };
        self.context.runtime.block_on(async {
            let (mut signals, mut asker) = (StopSignals::listen()?, Asker::new(manager, true)?);
            self.followers
                .retain_mut(|follower| follower.read_log(&mut { tell }).is_ok());
            loop {
                self.followers.retain(|it| is_under_way(&it.task));
                // The longest wait goes first, and stays first until it is answered.
                self.followers.sort_by_key(|it| {
                    it.task
                        .requests
                        .first()
                        .map_or(jiff::Timestamp::MAX, |it| it.at)
                });
                let Some(first) = self.followers.first().map(|it| it.task.clone()) else {
                    return Ok(());
                };
                asker.ask(&first).await;
                let ids: Vec<_> = self.followers.iter().map(|it| it.task.id.clone()).collect();
                let advances = self
                    .followers
                    .iter_mut()
                    .map(|it| Box::pin(it.advance(tell)));
                let advance = async {
                    let (result, index, _) = select_all(advances).await;
                    result.err().map(|error| (index, error))
                };
                let lost = tokio::select! {
                    biased;
                    signal = signals.recv() => {
                        if signal == SignalKind::hangup() && !io::stdout().is_terminal() {
                            continue;
                        }
                        if signal == SignalKind::interrupt() {
                            for id in &ids {
                                manager.send(id, Command::Cancel).await.ok();
                            }
                            continue;
                        }
                        if signal != SignalKind::hangup() {
                            manager.shut_down().await;
                        }
                        return Ok(());
                    }
                    lost = advance => lost,
                    typed = asker.typed() => match typed {
                        Typed::Line(line) => { asker.on_line(&first, &line).await; None }
                        Typed::End => { asker.stop_asking(); None }
                        Typed::TerminalGone => return Ok(()),
                    },
                };
                if let Some((index, error)) = lost {
                    self.followers.remove(index);
                    console::warn(&error.to_string());
                }
            }
        })
    }
}

fn is_under_way(task: &Task) -> bool {
    let is_changing_agent = task.process == Process::Starting
        || (task.handover.is_some() && task.process == Process::Stopping);
    task.has_work() || is_changing_agent || !(task.queue.is_empty() || task.queue_paused)
}
