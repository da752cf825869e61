//! Our modes as Codex's approval policy, sandbox and collaboration mode, all fixed for a turn.

use serde_json::{Value, json};

use super::{Call, Codex};
use crate::agent::{Outbox, Report};
use crate::model::{FailureCode, Level, Mode};

/// The only policy under which it asks before every command. Our modes then answer.
const ALWAYS_ASK: &str = "untrusted";
/// It asks only to leave its sandbox.
const ASK_TO_ESCAPE: &str = "on-request";

impl Codex {
    pub(super) fn with_mode(&self, mut params: Value, mode: Mode) -> Value {
        let (sandbox, collaboration) = match mode {
            Mode::Safe | Mode::Edits | Mode::Auto => ("workspaceWrite", "default"),
            Mode::Plan => ("readOnly", "plan"),
            Mode::Yolo => ("dangerFullAccess", "default"),
        };
        let settings = json!({"model": self.setup.model, "reasoning_effort": self.setup.effort});
        params["approvalPolicy"] = policy(mode).into();
        params["approvalsReviewer"] = "user".into();
        params["sandboxPolicy"] = match self.launch.place.is_sandbox() {
            true => json!({"type": "externalSandbox", "networkAccess": "enabled"}),
            false => json!({"type": sandbox}),
        };
        params["collaborationMode"] = json!({"mode": collaboration, "settings": settings});
        params
    }

    pub(super) fn set_mode(&mut self, wanted: Mode, out: &mut Outbox) {
        self.wanted_mode = wanted;
        let Some(held) = self.mode else { return };
        // For the turns that it starts by itself. Those need not become any looser.
        if !is_loose(wanted) {
            let params = self.with_mode(json!({"threadId": self.thread}), wanted);
            self.rpc
                .request(Call::Unheeded, "thread/settings/update", params, out);
        }
        let is_working = self.turn.is_some() || !self.running.is_empty();
        if let Some((level, lag)) = lag(held, wanted).filter(|_| is_working) {
            let mode = wanted.name();
            let text = format!(
                "Until this turn and its subagents end, Codex {lag}. Stop them for {mode} mode to hold in full now."
            );
            out.notice(level, &text);
        }
    }

    pub(super) fn check_policy(&self, reported: &Value, out: &mut Outbox) {
        let wanted = self.mode.map_or(ALWAYS_ASK, policy);
        if reported != wanted && reported != ALWAYS_ASK {
            let cause = format!("Its approval policy is {reported}, not `{wanted}`.");
            out.report(Report::Lost(
                self.launch.failure(FailureCode::PolicyError, &cause),
            ));
        }
    }
}

/// Whether Codex itself then lets more happen than it does in safe mode.
pub(super) fn is_loose(mode: Mode) -> bool {
    matches!(mode, Mode::Auto | Mode::Yolo)
}

fn policy(mode: Mode) -> &'static str {
    match mode {
        Mode::Auto => ASK_TO_ESCAPE,
        Mode::Safe | Mode::Edits | Mode::Plan | Mode::Yolo => ALWAYS_ASK,
    }
}

/// How work that began in the mode `held` differs from what `wanted` promises.
fn lag(held: Mode, wanted: Mode) -> Option<(Level, &'static str)> {
    Some(match (held, wanted) {
        _ if held == wanted => return None,
        (Mode::Auto, _) => (
            Level::Warning,
            "still runs commands and edits files in its sandbox without asking",
        ),
        (Mode::Yolo, _) => (
            Level::Warning,
            "still runs the commands that are allowed without its sandbox",
        ),
        (Mode::Plan, _) => (Level::Info, "goes on planning, in a read-only sandbox"),
        (_, Mode::Plan) => (
            Level::Warning,
            "is not told to plan, and the commands that are allowed can still write",
        ),
        (_, Mode::Auto) => (Level::Info, "still asks before every command"),
        (_, Mode::Yolo) => (Level::Info, "stays in its sandbox"),
        (_, Mode::Safe | Mode::Edits) => return None,
    })
}
