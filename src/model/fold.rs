//! How each event changes a [`Task`].

use jiff::Timestamp;

use super::{
    Delivery, Event, EventKind, GrantScope, ItemId, MessageId, Phase, Process, Progress, Quota,
    Spawn, Stage, StepStatus, Subagent, SubagentId, SubagentKind, SubagentStatus, Task, Tokens,
    Usage, Voice,
};

const UNQUEUED_KEPT: usize = 20;

impl Task {
    /// The event that says this next.
    pub fn next_event(
        &self,
        at: Timestamp,
        subagent: Option<SubagentId>,
        kind: EventKind,
    ) -> Event {
        let turn = match kind {
            EventKind::TurnStarted => Some(self.turns + 1),
            _ => self.phase().map(|_| self.turns),
        };
        Event {
            seq: self.seq + 1,
            at,
            task: self.id.clone(),
            turn,
            subagent,
            kind,
        }
    }

    pub fn apply(&mut self, event: &Event) {
        use EventKind as Kind;
        self.seq = event.seq;
        // Tidying up is no activity: it must not reorder the most recent tasks.
        if !matches!(
            event.kind,
            Kind::Review(_)
                | Kind::AgentStopping
                | Kind::AgentExited
                | Kind::Seen
                | Kind::Services { .. }
                | Kind::Pinned { .. }
        ) {
            self.updated = event.at;
        }
        if let (
            Some(id),
            Kind::TextStarted { .. } | Kind::ToolStarted { .. } | Kind::RequestRaised { .. },
        ) = (&event.subagent, &event.kind)
        {
            self.ensure_subagent(id, event.at);
        }
        self.apply_to_work(event);
        self.apply_to_handover(event);
        match &event.kind {
            Kind::Renamed { name } => {
                self.identity.name.clone_from(name);
                self.identity.named = true;
            }
            Kind::Titled { title } => self.title = Some(title.clone()),
            Kind::SettingsChanged { settings } => {
                if settings.model != self.settings.model {
                    self.model_used = None;
                }
                self.settings = settings.clone();
            }
            Kind::Closed => self.progress = Progress::Closed,
            Kind::Pinned { pinned } => self.pinned = *pinned,
            Kind::StageChanged { stage } => {
                (self.stage, self.unseen) = (*stage, false);
                self.put_away = (*stage != Stage::Active).then_some(event.at);
            }
            Kind::Seen => self.unseen = false,
            Kind::Granted {
                rules,
                scope: GrantScope::Task,
            } => {
                self.grants.retain(|grant| !rules.contains(grant));
                self.grants.extend_from_slice(rules);
            }
            Kind::Revoked { rule } => self.grants.retain(|grant| grant != rule),

            Kind::AgentStarting => self.process = Process::Starting,
            Kind::AgentReady => {
                self.process = Process::Ready;
                self.enter(Phase::Working);
            }
            Kind::CapabilitiesKnown { capabilities } => self.capabilities = capabilities.clone(),
            Kind::AgentStopping => self.process = Process::Stopping,
            Kind::AgentExited => {
                self.process = Process::Absent;
                let running = self
                    .subagents
                    .iter_mut()
                    .filter(|subagent| subagent.is_running());
                running.for_each(|subagent| subagent.end(SubagentStatus::Interrupted, event.at));
            }
            Kind::CheckpointSaved { checkpoint } => self.checkpoint = Some(checkpoint.clone()),
            Kind::StartedFresh => {
                self.checkpoint = None;
                self.usage = Usage::default();
            }

            Kind::MessageQueued { message, position } => {
                self.forget_message(&message.id);
                let index = position.saturating_sub(1).min(self.queue.len());
                self.queue.insert(index, message.clone());
            }
            Kind::MessageSending { message, steer } => {
                if !steer {
                    self.forget_finished_work();
                }
                self.forget_message(&message.id);
                self.in_flight.push(message.clone());
            }
            Kind::MessageSettled { id, delivery } => {
                self.forget_message(id);
                if *delivery == Delivery::Cancelled {
                    self.unqueued.insert(0, id.clone());
                    self.unqueued.truncate(UNQUEUED_KEPT);
                }
            }
            Kind::QueuePaused => (self.queue_paused, self.resumes_at) = (true, None),
            Kind::QueueHeld { until } => {
                (self.queue_paused, self.resumes_at) = (true, Some(*until))
            }
            Kind::Fingerprinted { fingerprint } => self.fingerprint = Some(fingerprint.clone()),
            Kind::QueueResumed => self.queue_paused = false,

            Kind::TurnStarted => {
                self.turns += 1;
                self.turn_tokens = Tokens::default();
                self.unseen = false;
                self.progress = Progress::Running {
                    since: event.at,
                    phase: match self.process {
                        Process::Ready => Phase::Working,
                        _ => Phase::Starting,
                    },
                    activity: None,
                    call: None,
                };
            }
            Kind::TurnCancelling => self.enter(Phase::Cancelling),
            Kind::TurnFinished { outcome } => {
                self.progress = Progress::Finished(outcome.clone());
                self.unseen = true;
            }

            Kind::TextStarted { voice, .. } if event.subagent.is_none() => {
                let activity = match voice {
                    Voice::Reply => "writing",
                    Voice::Reasoning => "thinking",
                };
                self.set_activity(activity.to_owned(), None);
            }
            Kind::ToolStarted { id, tool } | Kind::ToolUpdated { id, tool }
                if event.subagent.is_none() =>
            {
                self.set_activity(tool.headline(&self.identity.dir), Some(id.clone()));
            }
            Kind::ToolStatus { id, status } if !status.is_open() => {
                if let Progress::Running { activity, call, .. } = &mut self.progress
                    && call.take_if(|call| call == id).is_some()
                {
                    *activity = None;
                }
            }

            Kind::RequestRaised { request } => self.requests.push(request.clone()),
            Kind::RequestRepeated { id } => {
                for request in self.requests.iter_mut().filter(|open| open.id == *id) {
                    request.appraisal.repeats += 1;
                }
            }
            Kind::RequestResolved { id, resolution, .. } => {
                let resolved = self.requests.extract_if(.., |open| open.id == *id);
                let declined = resolved.flat_map(|request| request.declined_code(resolution));
                self.declined_code.extend(declined);
            }
            Kind::Usage { usage } => match &event.subagent {
                None => self.usage.update(usage),
                Some(id) => self.change_subagent(id, |subagent| subagent.usage.update(usage)),
            },
            Kind::TokensUsed { tokens } => {
                self.tokens.add(tokens);
                self.turn_tokens.add(tokens);
            }
            Kind::QuotaKnown { windows } => {
                let (read_at, windows) = (event.at, windows.clone());
                self.quota = Some(Quota { read_at, windows });
            }
            Kind::PlanUpdated { steps } if event.subagent.is_none() => self.plan.clone_from(steps),

            Kind::SubagentStarted { spawn } => {
                let started = Subagent::new(spawn.clone(), event.subagent.clone(), event.at);
                match self
                    .subagents
                    .iter_mut()
                    .find(|known| known.spawn.id == spawn.id)
                {
                    Some(known) => {
                        *known = Subagent {
                            started: known.started,
                            usage: known.usage,
                            ..started
                        }
                    }
                    None => self.subagents.push(started),
                }
            }
            Kind::SubagentStopping { id } => {
                self.change_subagent(id, |subagent| subagent.stopping = true)
            }
            Kind::SubagentEnded { id, status, .. } => {
                self.change_subagent(id, |subagent| subagent.end(*status, event.at))
            }
            Kind::Services { services } => self.services.clone_from(services),
            Kind::Equipped { supplies } => self.supplies.clone_from(supplies),
            Kind::MessageExpanded { .. }
            | Kind::SchemaEnforced
            | Kind::CompactionStarted
            | Kind::CompactionFinished => {}
            Kind::ModelUsed { model } => self.model_used = Some(model.clone()),

            Kind::Created { .. }
            | Kind::Deleted
            | Kind::HandedOff { .. }
            | Kind::Review(_)
            | Kind::Granted { .. }
            | Kind::AgentLaunched { .. }
            | Kind::TextStarted { .. }
            | Kind::TextDelta { .. }
            | Kind::TextReplaced { .. }
            | Kind::TextEnded { .. }
            | Kind::ToolStarted { .. }
            | Kind::ToolUpdated { .. }
            | Kind::ToolStatus { .. }
            | Kind::PlanUpdated { .. }
            | Kind::Notice { .. } => {}
        }
        self.queue_paused &= !self.queue.is_empty();
        let still_waits = self.queue_paused && self.phase().is_none();
        self.resumes_at.take_if(|_| !still_waits);
    }

    /// Output can come before the news of whose it is, or with none at all.
    fn ensure_subagent(&mut self, id: &SubagentId, now: Timestamp) {
        if self.subagent(id).is_none() {
            let spawn = Spawn {
                id: id.clone(),
                kind: SubagentKind::Agent,
                call: None,
                role: None,
                description: "subagent".to_owned(),
            };
            self.subagents.push(Subagent::new(spawn, None, now));
        }
    }

    fn change_subagent(&mut self, id: &SubagentId, change: impl FnOnce(&mut Subagent)) {
        self.subagents
            .iter_mut()
            .find(|subagent| subagent.spawn.id == *id)
            .map(change);
    }

    /// Kept until the user's next prompt, so that there is time to read it.
    fn forget_finished_work(&mut self) {
        self.subagents.retain(Subagent::is_running);
        if self
            .plan
            .iter()
            .all(|step| step.status == StepStatus::Completed)
        {
            self.plan.clear();
        }
    }

    fn forget_message(&mut self, id: &MessageId) {
        self.queue.retain(|message| message.id != *id);
        self.in_flight.retain(|message| message.id != *id);
    }

    fn enter(&mut self, next: Phase) {
        if let Progress::Running { phase, .. } = &mut self.progress {
            *phase = next;
        }
    }

    fn set_activity(&mut self, now: String, of: Option<ItemId>) {
        if let Progress::Running { activity, call, .. } = &mut self.progress {
            (*activity, *call) = (Some(now), of);
        }
    }
}
