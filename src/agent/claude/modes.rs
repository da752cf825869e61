//! Keeps Claude Code's permission mode in step with the task's, whichever of them changes.

use std::collections::VecDeque;

use serde_json::json;

use super::control::{Control, Controls};
use crate::agent::{Outbox, Report};
use crate::model::{Level, Mode};

/// Those of its modes that we use. Its looser ones let through more than ours do.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum OwnMode {
    Asking,
    Auto,
    Plan,
}

impl OwnMode {
    pub fn name(self) -> &'static str {
        match self {
            Self::Asking => "default",
            Self::Auto => "auto",
            Self::Plan => "plan",
        }
    }
}

impl From<Mode> for OwnMode {
    fn from(mode: Mode) -> Self {
        match mode {
            Mode::Safe | Mode::Edits | Mode::Yolo => Self::Asking,
            Mode::Auto => Self::Auto,
            Mode::Plan => Self::Plan,
        }
    }
}

pub(super) struct Modes {
    current: OwnMode,
    /// It announces our changes just as it does its own, and maybe after we have made another.
    unannounced: VecDeque<OwnMode>,
}

impl Modes {
    pub fn new(mode: Mode) -> Self {
        Self {
            current: mode.into(),
            unannounced: VecDeque::new(),
        }
    }

    pub fn set(&mut self, mode: Mode, controls: &mut Controls, out: &mut Outbox) {
        if self.current != mode.into() {
            self.impose(mode.into(), controls, out);
        }
    }

    pub fn on_announced(&mut self, name: &str, controls: &mut Controls, out: &mut Outbox) {
        if let Some(index) = self.unannounced.iter().position(|ours| ours.name() == name) {
            self.unannounced.drain(..=index);
            return;
        }
        // A change of ours that is still on its way has the last word.
        if !self.unannounced.is_empty() || name == self.current.name() {
            return;
        }
        match name {
            "plan" => self.adopt(Mode::Plan, "Claude Code entered plan mode.", out),
            "default" => {
                let why = format!(
                    "Claude Code is not in {} mode, so it asks.",
                    self.current.name()
                );
                self.adopt(Mode::Safe, &why, out);
            }
            // Only the user may loosen the mode.
            _ => self.impose(self.current, controls, out),
        }
    }

    pub fn on_refused(
        &mut self,
        refused: OwnMode,
        why: &str,
        controls: &mut Controls,
        out: &mut Outbox,
    ) {
        self.unannounced.retain(|&mode| mode != refused);
        let why = format!("Claude Code refused its {} mode: {why}", refused.name());
        if self.current != refused || refused == OwnMode::Asking {
            return out.notice(Level::Warning, &why);
        }
        self.adopt(Mode::Safe, &why, out);
        // It may be in this mode already, so no announcement is awaited.
        request(OwnMode::Asking, controls, out);
    }

    fn adopt(&mut self, mode: Mode, why: &str, out: &mut Outbox) {
        self.current = mode.into();
        out.notice(Level::Info, why);
        out.report(Report::ModeChanged(mode));
    }

    fn impose(&mut self, mode: OwnMode, controls: &mut Controls, out: &mut Outbox) {
        self.current = mode;
        self.unannounced.push_back(mode);
        request(mode, controls, out);
    }
}

fn request(mode: OwnMode, controls: &mut Controls, out: &mut Outbox) {
    let request = json!({"subtype": "set_permission_mode", "mode": mode.name()});
    controls.request(Control::SetMode(mode), request, out);
}
