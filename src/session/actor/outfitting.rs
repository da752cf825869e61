//! Launches an agent with its outfit, and passes prompts and requests through the hooks.

use std::sync::Arc;

use jiff::Timestamp;
use serde_json::json;
use tokio::task::block_in_place;
use tokio::time::Instant;

use super::Actor;
use crate::agent::{self, Connection, Instruction, Launch, Outfit, Receipt, Report, masking};
use crate::config::Skill;
use crate::model::{Decider, EventKind, Failure, FailureCode, Level, Message, Outcome, Refusal};
use crate::session::hooks::{Handlers, Held, Ruling};

use crate::session::{Consent, prompts};

/// What the prompts of one launch are sent with.
pub(super) struct Dressing {
    outfit: Arc<Outfit>,
    /// Until it has been sent.
    preamble: Option<String>,
    is_first: bool,
}

impl Actor<'_> {
    /// `None` if the launch has to wait for services, and will be taken up again.
    pub(super) fn connect(
        &mut self,
        mut launch: Launch,
        consent: Option<Consent>,
    ) -> Result<Option<Connection>, Failure> {
        let (task, config) = (self.machine.task(), &self.shared.config);

        let refuse =
            |refusal: Refusal| Failure::new(FailureCode::AgentUnavailable, refusal.message);
        let outfit = block_in_place(|| self.shared.outfit_of(task, launch.trusted));
        let mut outfit = outfit.map_err(refuse)?;
        let mut can = task.capabilities.clone();
        can.sandbox &= !launch.place.is_sandbox();
        outfit
            .profile
            .conduct
            .check(&can, launch.settings.mode, &launch.agent.name)
            .map_err(refuse)?;

        let runner = launch
            .place
            .destination()
            .map_or(crate::config::Runners::HOST, |there| &there.runner);
        outfit.profile.runner_for(Some(runner)).map_err(refuse)?;
        let mut fingerprint =
            block_in_place(|| launch.fingerprint(self.machine.rules(), &config.places));
        outfit.anchor(&mut fingerprint);
        self.machine().check_fingerprint(fingerprint)?;
        if self.await_services(&outfit, consent).map_err(refuse)? {
            return Ok(None);
        }
        self.serving
            .services
            .introduce(&mut outfit, &mut launch, self.machine.task());
        let outfit = Arc::new(outfit);

        let (task, is_resumed) = (self.machine.task(), launch.conversation.is_some());
        let handlers = Handlers {
            outfit: Arc::clone(&outfit),
            place: launch.place.clone(),
            dir: launch.dir.clone(),
            facts: json!({"task": task.name(), "session_id": task.id, "agent": launch.agent.name, "cwd": launch.dir.to_string_lossy()}),
            judge: config.agents.last_resort().cloned(),
            rules: self.machine.rules().clone(),
            home: config.places.home.clone(),
            env: Default::default(),
        };
        self.hooks.on_launch(handlers, is_resumed);
        let has_changed = self.machine().on_equipped(outfit.supplies(), is_resumed);
        self.dressing = Some(Dressing {
            preamble: outfit
                .preamble(&self.files.agent_state())
                .filter(|_| has_changed || !is_resumed),
            outfit: Arc::clone(&outfit),
            is_first: !is_resumed,
        });
        Ok(Some(agent::connect_with(outfit, launch)))
    }

    pub(super) fn instruct(&mut self, instruction: Instruction) {
        if instruction == Instruction::Interrupt {
            let held = self.hooks.let_go();
            let has_turn = !held.iter().any(|(_, is_prompt)| *is_prompt);
            let returned = held
                .into_iter()
                .map(|(id, _)| Report::Receipt(id, Receipt::Returned));
            let reports: Vec<_> = returned
                .chain((!has_turn).then_some(Report::TurnEnded(Outcome::Cancelled)))
                .collect();
            if !reports.is_empty() {
                self.on_reports(Some(reports));
            }
            if !has_turn {
                return;
            }
        }
        if let Some(instruction) = self.hooks.hold_message(instruction) {
            self.pass_on(instruction, Vec::new());
        }
    }

    /// When the oldest request runs out of time, if its profile gives it a limit.
    pub(super) fn expire_at(&self) -> Option<Instant> {
        let left = self
            .machine
            .request_deadline()?
            .duration_since(Timestamp::now());
        Some(Instant::now() + left.try_into().unwrap_or_default())
    }

    pub(super) fn expire_requests(&mut self) {
        self.machine().expire_requests();
        self.flush().ok();
    }

    pub(super) fn on_hooks_done(&mut self, held: Held, ruling: Ruling) {
        for notice in ruling.notices {
            self.machine().notice(Level::Warning, notice);
        }
        match (held, ruling.block) {
            (Held::Nothing, _) => {}
            (Held::Message(instruction), None) => self.pass_on(instruction, ruling.context),
            (Held::Message(instruction), Some(reason)) => {
                self.machine().block_message(instruction, reason)
            }
            (Held::Request(report), None) => block_in_place(|| self.machine().on_report(*report)),
            (Held::Request(report), Some(reason)) => {
                self.machine().block_call(*report, reason, Decider::Hook)
            }
        }
        self.flush().ok();
    }

    fn pass_on(&mut self, mut instruction: Instruction, context: Vec<String>) {
        let is_prompt = matches!(instruction, Instruction::Prompt { .. });
        if let Instruction::Prompt { mode, .. } = &mut instruction {
            // It may have changed while the prompt was held.
            *mode = self.machine.task().settings.mode;
        }
        if let Instruction::Prompt { message, .. } | Instruction::Steer(message) = &mut instruction
            && let Some(text) = self
                .dress(message, is_prompt, context)
                .filter(|text| *text != message.text)
        {
            message.text.clone_from(&text);
            let (id, text) = (message.id.clone(), masking::mask(&text).into_owned());
            self.machine()
                .on_report(Report::Event(None, EventKind::MessageExpanded { id, text }));
            self.flush().ok();
        }
        self.agent
            .iter()
            .for_each(|agent| agent.instruct(instruction.clone()));
    }

    /// `None` for one of the agent's own commands, which it would no longer know as such.
    fn dress(
        &mut self,
        message: &Message,
        is_prompt: bool,
        context: Vec<String>,
    ) -> Option<String> {
        let dressing = self.dressing.as_mut()?;
        let mut theirs = self.machine.task().capabilities.commands.iter();
        let mut text = match (
            prompts::command_in(&dressing.outfit, &message.text),
            prompts::slash(&message.text),
        ) {
            (Some((skill, arguments)), _) => {
                let dir = dressing.outfit.files_of(skill, &self.files.agent_state());
                prompts::expand(
                    &Skill {
                        dir,
                        ..skill.clone()
                    },
                    arguments,
                )
            }
            (None, Some((word, _))) if theirs.any(|command| command.name == word) => return None,
            (None, _) => message.text.clone(),
        };
        if is_prompt {
            text = prompts::wrap(
                &dressing.outfit.profile,
                text,
                std::mem::take(&mut dressing.is_first),
            );
        }
        let context = context
            .iter()
            .map(|context| format!("<hook-context>\n{context}\n</hook-context>"));
        let parts = dressing
            .preamble
            .take()
            .into_iter()
            .chain(context)
            .chain([text]);
        Some(parts.collect::<Vec<_>>().join("\n\n"))
    }
}
