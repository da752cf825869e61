//! The I/O that a command needs before the machine can take it.

use super::Actor;
use crate::agent;
use crate::config;
use crate::model::{
    Command, EventKind, GrantScope, Level, Message, Refusal, RefusalCode, RequestId,
};
use crate::session::manager::Shared;
use crate::session::registry::Names;
use crate::session::{images, models, rulebook};

/// How the latest attempt to read the rules went.
pub(super) enum RulesRead {
    Never,
    Whole,
    /// The last good ones are in force, and the user has been told why.
    Faulty(Refusal),
}

impl Actor<'_> {
    pub(super) fn on_command(&mut self, mut command: Command) -> Result<(), Refusal> {
        if self.is_unsaved {
            self.flush()?;
        }
        let submitted = match &command {
            Command::Submit { message, .. } if self.is_repeat(message)? => return Ok(()),
            Command::Submit { message, .. } => Some(message.id.clone()),
            Command::Answer { request, .. } | Command::Grant { request, .. } => {
                self.recall(request)?;
                None
            }
            _ => None,
        };
        let result = self.prepare(&mut command).and_then(|names| {
            let first_prompt = match &command {
                Command::Submit { message, .. } => {
                    names.as_ref().map(|names| names.made_from(&message.text))
                }
                _ => None,
            };
            self.machine().on_command(command)?;
            if let Some(name) = first_prompt {
                self.machine().on_command(Command::Rename { name })?;
            }
            Ok(names)
        });
        // A name stays reserved until it is in the record.
        let flushed = self.flush();
        if let (Err(_), Some(message)) = (&flushed, submitted) {
            // Its sender is told that it was refused, so it must not be sent later.
            self.machine().on_command(Command::Unqueue { message }).ok();
            self.flush().ok();
        }
        result.and(flushed)
    }

    /// Whether the log already has this message, which is then not sent again.
    fn is_repeat(&self, message: &Message) -> Result<bool, Refusal> {
        let events = self.files.events_naming(message.id.as_str())?;
        let first = events.iter().find_map(|event| match &event.kind {
            EventKind::MessageQueued { message: sent, .. }
            | EventKind::MessageSending { message: sent, .. } => {
                (sent.id == message.id).then_some(sent)
            }
            _ => None,
        });
        if first.is_some_and(|first| first.text != message.text) {
            return Err(RefusalCode::AlreadyExists.because(format!(
                "The id `{}` was used for another message. Choose a new one.",
                message.id
            )));
        }
        Ok(first.is_some())
    }

    /// So that an answer that comes too late is told the result, whoever ran the task then.
    fn recall(&mut self, request: &RequestId) -> Result<(), Refusal> {
        let is_open = self
            .machine
            .task()
            .requests
            .iter()
            .any(|open| open.id == *request);
        if !is_open
            && let Some(resolution) = crate::session::fates::resolution(&self.files, request)?
        {
            self.machine.recall(request.clone(), resolution);
        }
        Ok(())
    }

    /// Does the I/O that the machine needs done before it can take the command.
    fn prepare(&mut self, command: &mut Command) -> Result<Option<Names>, Refusal> {
        let Shared { store, config, .. } = self.shared;
        let (id, task) = (
            self.machine.task().id.clone(),
            self.machine.task().identity.clone(),
        );
        let names = || Names::lock(store, &task.project, &id);
        match command {
            Command::Rename { name } => {
                let names = names()?;
                *name = names.given(name)?;
                return Ok(Some(names));
            }
            Command::HandOff(wish) => self.hand_off(wish.clone())?,
            Command::TakeIn(departure) => self.take_in(departure.clone())?,
            Command::Cancel | Command::Close => {
                self.stop_check();
                self.stop_retrying("Stopped retrying the check.");
            }
            Command::Service { name, order } => self.order_services(name.as_deref(), *order)?,
            Command::Review(review) => self.review(review.clone())?,
            Command::Submit { message, .. } | Command::EditQueued { message } => {
                self.ensure_workspace()?;
                let workspace = || self.shared.workspace_of(&id, &task);
                images::attach(message, workspace, &config.places, &self.files)?;
                self.read_rules()?;
                return (!task.named).then(names).transpose();
            }
            Command::Grant {
                request,
                scope: GrantScope::Always,
            } => {
                self.read_rules()?;
                config::save_rules(
                    &config.places.config_file(),
                    &self.machine.proposal(request)?,
                )?;
                self.shared.announce_new_rules();
                self.read_rules()?;
            }
            Command::SetModel { .. } => {
                self.read_rules()?;
                let agent = config.agents.get(&task.agent)?;
                let (models, declared) = (
                    models::to_judge_by(store, agent, models::runner_of(&task)),
                    agent::capabilities(agent),
                );
                self.machine()
                    .surround(|it| (it.models, it.declared) = (models, declared));
            }
            Command::SetMode { .. }
            | Command::Answer { .. }
            | Command::Grant { .. }
            | Command::ResumeQueue
            | Command::SendQueuedNow { .. } => self.read_rules()?,
            _ => {}
        }
        Ok(None)
    }

    /// Rules that cannot be understood never fail open: the last good ones stay, and with none
    /// the task goes no further.
    pub(super) fn read_rules(&mut self) -> Result<(), Refusal> {
        let Shared { store, config, .. } = self.shared;
        match (
            rulebook::read(config, store, self.machine.task().identity.root())
                .and_then(|rules| Ok((rules, self.shared.conduct(&self.machine.task().settings)?))),
            &self.rules,
        ) {
            (Ok((rules, conduct)), _) => {
                self.rules = RulesRead::Whole;
                self.machine().surround(|surroundings| {
                    surroundings.rules = rulebook::in_force(&rules);
                    surroundings.conduct = conduct;
                    surroundings.home.clone_from(&config.places.home);
                });
            }
            (Err(fault), RulesRead::Never) => return Err(fault),
            (Err(fault), RulesRead::Faulty(reported)) if fault == *reported => {}
            (Err(fault), _) => {
                self.machine().notice(
                    Level::Warning,
                    format!("The last good rules stay in force. {fault}"),
                );
                self.rules = RulesRead::Faulty(fault);
            }
        }
        Ok(())
    }
}
