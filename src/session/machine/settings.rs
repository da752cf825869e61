//! The mode and the model.

use super::Machine;
use crate::agent::Instruction;
use crate::model::{
    EventKind, Level, Mode, ModelInfo, Process, Refusal, Settings, Tuning, TuningRange,
};

impl Machine {
    pub(super) fn set_mode(&mut self, mode: Mode) -> Result<(), Refusal> {
        self.check_mode(mode)?;
        if self.adopt_mode(mode) && self.task.process == Process::Ready {
            self.instruct(Instruction::SetMode(mode));
        }
        self.reconsider_requests();
        Ok(())
    }

    /// Whether that was a change.
    pub(super) fn adopt_mode(&mut self, mode: Mode) -> bool {
        let differs = mode != self.task.settings.mode;
        if differs {
            let settings = Settings {
                mode,
                ..self.task.settings.clone()
            };
            self.emit(EventKind::SettingsChanged { settings });
        }
        differs
    }

    /// New deny rules, or the handshake, can rule out the mode that a task is in.
    pub(super) fn leave_unsound_mode(&mut self) {
        if let Err(refusal) = self.check_mode(self.task.settings.mode)
            && self.set_mode(Mode::Safe).is_ok()
        {
            self.notice(Level::Warning, format!("The mode is now safe. {refusal}"));
        }
    }

    /// An open agent is relaunched with the new choice, which is stored once it has accepted it.
    pub(super) fn set_model(
        &mut self,
        model: Option<String>,
        tuning: &Tuning,
    ) -> Result<(), Refusal> {
        self.ensure_at_rest("change the model")?;
        // With no model chosen before or now, it is the one that the agent last used.
        let usual = self
            .task
            .model_used
            .as_deref()
            .filter(|_| self.task.settings.model.is_none());
        let range = TuningRange {
            agent: &self.surroundings.declared,
            model: (model.as_deref().or(usual))
                .and_then(|id| ModelInfo::find(&self.surroundings.models, id)),
        };
        let mut settings = Settings {
            model,
            ..self.launch_settings()
        }
        .tuned(tuning);
        let notices = range.fit(&mut settings, tuning);
        range.check(&settings)?;
        for notice in notices {
            self.notice(Level::Info, notice);
        }
        if settings == self.launch_settings() {
            return Ok(());
        }
        match self.task.process == Process::Ready || self.trial.is_some() {
            true => self.trial = Some(settings),
            false => self.emit(EventKind::SettingsChanged { settings }),
        }
        self.stop_agent();
        Ok(())
    }

    pub fn launch_settings(&self) -> Settings {
        let chosen = self.trial.as_ref().unwrap_or(&self.task.settings);
        Settings {
            mode: self.task.settings.mode,
            ..chosen.clone()
        }
    }

    pub(super) fn on_agent_ready(&mut self) {
        let settings = self.launch_settings();
        self.trial = None;
        if settings != self.task.settings {
            self.emit(EventKind::SettingsChanged { settings });
        }
        self.emit(EventKind::AgentReady);
        let (chosen, catalogue) = (&self.task.settings.model, &self.surroundings.models);
        if let Some(model) = chosen
            && !catalogue.is_empty()
            && ModelInfo::find(catalogue, model).is_none()
        {
            self.notice(
                Level::Warning,
                format!("The agent does not list the model `{model}`. It is passed on as it is."),
            );
        }
        self.leave_unsound_mode();
        self.disclose_blind_spots();
    }

    pub(super) fn give_up_trial(&mut self, why: &impl std::fmt::Display) {
        if self.trial.take().is_some() {
            let text = match self.task.handover {
                Some(_) => why.to_string(),
                None => format!("The model is unchanged. {why}"),
            };
            self.notice(Level::Warning, text);
        }
    }
}
