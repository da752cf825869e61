//! The I/O that a command needs before the machine can take it.

use jiff::Timestamp;

use super::Actor;
use crate::config;
use crate::model::{Command, Event, EventKind, GrantScope, Level, Refusal, RefusalCode};
use crate::session::manager::Shared;
use crate::session::registry::Names;
use crate::session::{images, models, rulebook};

impl Actor<'_> {
    pub(super) fn on_command(&mut self, mut command: Command) -> Result<(), Refusal> {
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
        result.and(flushed.map_err(Into::into))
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
            Command::Submit { .. } if !task.dir.is_dir() => {
                let message = format!(
                    "{} is gone. Put it back, or start a new task.",
                    task.dir.display()
                );
                return Err(RefusalCode::NotFound.because(message));
            }
            Command::Submit { message, .. } | Command::EditQueued { message } => {
                images::attach(message, &task.dir, &config.places, &self.files)?;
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
                let models = models::cached(store, &task.agent);
                self.machine()
                    .surround(|surroundings| surroundings.models = models);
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
            rulebook::read(config, store, &self.machine.task().identity.dir),
            &self.rules_fault,
        ) {
            (Ok(rules), _) => {
                self.rules_fault = Some(None);
                self.machine().surround(|surroundings| {
                    surroundings.rules = rulebook::in_force(&rules);
                    surroundings.home.clone_from(&config.places.home);
                });
            }
            (Err(fault), None) => return Err(fault),
            (Err(fault), Some(Some(reported))) if fault == *reported => {}
            (Err(fault), Some(_)) => {
                self.machine().notice(
                    Level::Warning,
                    format!("The last good rules stay in force. {fault}"),
                );
                self.rules_fault = Some(Some(fault));
            }
        }
        Ok(())
    }

    pub(super) fn delete(&self) -> Result<(), Refusal> {
        let task = self.machine.task();
        self.shared.store.delete(task, &self.lock)?;
        let event = Event {
            seq: task.seq + 1,
            at: Timestamp::now(),
            task: task.id.clone(),
            turn: None,
            subagent: None,
            kind: EventKind::Deleted,
        };
        self.shared.publish(vec![event]);
        Ok(())
    }
}
