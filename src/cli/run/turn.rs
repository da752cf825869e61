//! Watches the turn that a run's prompt starts, and those that answering its requests leads to.

use std::io::{self, IsTerminal};

use tokio::signal::unix::SignalKind;

use super::asker::{Asker, Typed};
use crate::cli::console;
use crate::cli::following::Follower;
use crate::model::{
    Command, Event, EventKind, History, MessageId, Outcome, Request, Resolution, Task,
};
use crate::session::{Manager, StopSignals};

pub struct Turn {
    prompt: MessageId,
    prints_events: bool,
    has_started: bool,
    /// What follows belongs to a queued message.
    is_over: bool,
    /// What follows a turn's end is printed only if another turn does, so the outcome is the last line.
    unprinted: Vec<Event>,
    pub history: History,
    /// `None` if it was left running.
    pub outcome: Option<Outcome>,
    open_requests: Vec<Request>,
    pub denied: Vec<Request>,
    pub was_schema_enforced: bool,
}

impl Turn {
    pub fn of(prompt: MessageId, prints_events: bool) -> Self {
        Self {
            prompt,
            prints_events,
            has_started: false,
            is_over: false,
            unprinted: Vec::new(),
            history: History::default(),
            outcome: None,
            open_requests: Vec::new(),
            denied: Vec::new(),
            was_schema_enforced: false,
        }
    }

    pub async fn watch(
        &mut self,
        manager: &Manager,
        follower: &mut Follower<'_>,
        signals: &mut StopSignals,
        may_read_stdin: bool,
    ) -> anyhow::Result<()> {
        let mut asker = Asker::new(manager, may_read_stdin)?;
        // Under `nohup`, the answer still has somewhere to go.
        let prints_to_terminal = io::stdout().is_terminal();
        while !self.is_done(&follower.task) {
            if self.has_started {
                asker.ask(&follower.task).await;
            }
            tokio::select! {
                biased;
                signal = signals.recv() => if signal == SignalKind::interrupt() {
                    manager.send(&follower.task.id, Command::Cancel).await?;
                } else if signal != SignalKind::hangup() {
                    manager.shut_down().await;
                    return follower.read_log(&mut |task: &Task, event: &Event| self.on_event(task, event));
                } else if prints_to_terminal {
                    break;
                },
                advanced = follower.advance(|task: &Task, event: &Event| self.on_event(task, event)) => advanced?,
                typed = asker.typed() => match typed {
                    Typed::Line(line) => asker.on_line(&follower.task, &line).await,
                    Typed::End => asker.stop_asking(),
                    Typed::TerminalGone => break,
                },
            }
        }
        Ok(())
    }

    fn is_done(&self, task: &Task) -> bool {
        let is_quiet = !task.is_busy() && task.in_flight.is_empty() && !task.work.is_checking();
        self.is_over || (self.has_started && is_quiet)
    }

    fn on_event(&mut self, task: &Task, event: &Event) -> anyhow::Result<()> {
        if self.is_over {
            return Ok(());
        }
        if self.prints_events {
            self.unprinted.push(event.clone());
            if self.outcome.is_none() || task.is_busy() {
                for event in self.unprinted.drain(..) {
                    console::json(&mut io::stdout(), &event)?;
                }
            }
        }
        if let EventKind::MessageSending { message, .. } = &event.kind {
            self.has_started |= message.id == self.prompt;
        }
        if !self.has_started {
            return Ok(());
        }
        self.history.apply(event);
        self.history.trim();
        match &event.kind {
            EventKind::SchemaEnforced => self.was_schema_enforced = true,
            EventKind::TurnStarted => self.outcome = None,
            EventKind::TurnFinished { outcome } => {
                self.outcome = Some(outcome.clone());
                self.is_over = self.is_done(task) && !task.queue.is_empty();
            }
            EventKind::RequestRaised { request } => self.open_requests.push(request.clone()),
            EventKind::RequestResolved { id, resolution, .. } => {
                let resolved = self.open_requests.extract_if(.., |open| open.id == *id);
                self.denied.extend(resolved.filter(|_| {
                    matches!(
                        resolution,
                        Resolution::Rejected { .. } | Resolution::TimedOut
                    )
                }));
            }
            _ if self.prints_events => {}
            EventKind::Notice { text, .. } => console::note(text),
            EventKind::ToolStatus { id, status }
                if !status.is_open() && console::has_terminal() =>
            {
                if let Some(call) = self.history.main.call(id) {
                    let what = call.tool.headline(&task.identity.dir);
                    console::note(&format!("[{}] {what}", call.status.name()));
                }
            }
            _ => {}
        }
        Ok(())
    }
}
