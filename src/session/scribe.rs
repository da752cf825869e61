//! Writes the log of a task that begins with more than its creation, such as a fork.

use jiff::Timestamp;

use super::Machine;
use crate::model::{
    Capabilities, Command, Event, EventKind, Identity, Refusal, RefusalCode, Settings, SubagentId,
    Task, TaskId,
};
use crate::store::{LogWriter, Store, TaskDir};

/// Nobody can find the task until [`Self::finish`]. If that is never reached, nothing is left.
pub(super) struct Scribe {
    files: TaskDir,
    log: LogWriter,
    task: Task,
    is_finished: bool,
}

impl Scribe {
    pub fn begin(
        store: &Store,
        id: &TaskId,
        identity: Identity,
        settings: Settings,
        capabilities: Capabilities,
    ) -> Result<Self, Refusal> {
        let created = Event {
            seq: 1,
            at: Timestamp::now(),
            task: id.clone(),
            turn: None,
            subagent: None,
            kind: EventKind::Created {
                identity,
                settings,
                capabilities,
            },
        };
        let task = Task::begun_by(&created);
        let task = task.ok_or_else(|| RefusalCode::InvalidInput.because("That begins no task."))?;
        let files = store.task(id);
        let mut scribe = Self {
            log: files.begin()?,
            files,
            task,
            is_finished: false,
        };
        scribe.log.append(&[created])?;
        Ok(scribe)
    }

    pub fn task(&self) -> &Task {
        &self.task
    }

    pub fn write(
        &mut self,
        at: Timestamp,
        subagent: Option<SubagentId>,
        kind: EventKind,
    ) -> Result<(), Refusal> {
        let event = self.task.next_event(at, subagent, kind);
        self.task.apply(&event);
        Ok(self.log.append(&[event])?)
    }

    pub fn note(&mut self, kind: EventKind) -> Result<(), Refusal> {
        self.write(Timestamp::now(), None, kind)
    }

    /// Whatever the events leave open is closed, as after a crash.
    pub fn finish(mut self) -> Result<(), Refusal> {
        let mut machine = Machine::new(self.task.clone(), None, Timestamp::now());
        machine.on_command(Command::ClearQueue)?;
        machine.on_command(Command::MarkSeen)?;
        self.log.append(&machine.take().0)?;
        self.log.sync()?;
        self.files.save_record(machine.task())?;
        self.is_finished = true;
        Ok(())
    }
}

impl Drop for Scribe {
    fn drop(&mut self) {
        if !self.is_finished {
            self.files.discard();
        }
    }
}
