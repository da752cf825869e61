//! What crosses from one agent to another: a hand-off, and turns that were had in an agent's own TUI.

use tokio::runtime::Handle;

use super::Actor;
use crate::agent;
use crate::model::{
    Departure, EventKind, HandOff, Level, Refusal, RefusalCode, ReviewEvent, Seat, Usage,
};
use crate::session::import::digest_of;

impl Actor<'_> {
    pub(super) fn hand_off(&mut self, wish: HandOff) -> Result<(), Refusal> {
        self.ensure_workspace()?;
        self.read_rules()?;
        let (task, agent) = (
            self.machine.task(),
            self.shared.config.agents.get(&wish.to.agent)?,
        );
        if agent.name == task.identity.agent {
            let message = format!(
                "`{}` is on {} already. Name another agent.",
                task.name(),
                agent.name
            );
            return Err(RefusalCode::InvalidInput.because(message));
        }
        self.shared.check_agent(
            agent,
            &task.identity.dir,
            task.identity.placement.as_deref(),
        )?;
        let to = Seat {
            agent: agent.name.clone(),
            protocol: Some(agent.protocol),
            settings: (task.settings)
                .with_only_model(wish.to.model.clone().or(agent.model.clone())),
            capabilities: agent::capabilities(agent),
            checkpoint: None,
            fingerprint: None,
            usage: Usage::default(),
            needs_brief: true,
        };
        self.machine().hand_off(wish, to)
    }

    pub(super) fn take_in(&mut self, departure: Departure) -> Result<(), Refusal> {
        self.machine.ensure_at_rest("take in what happened there")?;
        let task = self.machine.task();
        let launch = Handle::current().block_on(self.shared.launch_of_own(task))?;
        let first = task.turns + 1;
        let (mut known, mut new) = (departure.turns.iter(), Vec::new());
        let mut is_new = false;
        Handle::current().block_on(agent::past::recount(launch, |_, kind| {
            if let Some(digest) = digest_of(&kind).filter(|_| !is_new) {
                is_new = known.next() != Some(&digest);
                new.extend(is_new.then_some(EventKind::TurnStarted));
            }
            new.extend(is_new.then_some(kind));
            Ok(())
        }))?;
        if new.is_empty() {
            return Ok(());
        }
        let text = format!("From {}'s own TUI:", task.identity.agent);
        let machine = self.machine();
        machine.retire_agent();
        machine.notice(Level::Info, text);
        new.into_iter().for_each(|kind| machine.record(kind));
        if let Some(tree) = departure.files {
            self.keep(vec![tree.id.clone()]);
            let (opens, foreign) = (Some(first), Vec::new());
            self.machine().note(ReviewEvent::Captured {
                tree,
                opens,
                foreign,
            });
        }
        Ok(())
    }
}
