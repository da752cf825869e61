//! The mode and the model.

use super::Machine;
use crate::agent::Instruction;
use crate::model::{EventKind, Mode, Process, Refusal, Settings};

impl Machine {
    pub(super) fn set_mode(&mut self, mode: Mode) -> Result<(), Refusal> {
        self.task
            .capabilities
            .check(mode, &self.task.identity.agent)?;
        if self.adopt_mode(mode) && self.task.process == Process::Ready {
            self.instruct(Instruction::SetMode(mode));
        }
        self.reconsider_requests();
        Ok(())
    }

    /// Whether that was a change.
    pub(super) fn adopt_mode(&mut self, mode: Mode) -> bool {
        self.change_settings(Settings {
            mode,
            ..self.task.settings.clone()
        })
    }

    pub(super) fn set_model(
        &mut self,
        model: Option<String>,
        effort: Option<String>,
    ) -> Result<(), Refusal> {
        self.ensure_no_turn("change the model")?;
        let mode = self.task.settings.mode;
        // The next prompt resumes the conversation under the new settings.
        if self.change_settings(Settings {
            mode,
            model,
            effort,
        }) {
            self.stop_agent();
        }
        Ok(())
    }

    fn change_settings(&mut self, settings: Settings) -> bool {
        let differs = settings != self.task.settings;
        if differs {
            self.emit(EventKind::SettingsChanged { settings });
        }
        differs
    }
}
