//! The question that holds up a launch: may the repository's own code run?
//!
//! The agent counts as starting while it is open, so whatever abandons a start aborts it too.

use super::{Effect, Machine};
use crate::model::{Answer, Ask, Level, ProjectCode, RequestId};
use crate::session::Consent;

impl Machine {
    /// In place of carrying out a launch. False if there is nothing to ask that this task has not
    /// had declined, and then the launch goes on.
    pub fn ask_to_trust(&mut self, code: &[ProjectCode]) -> bool {
        // A decline that keeps the agent from starting would leave the task with no way on.
        let is_settled = |code: &ProjectCode| {
            code.can_be_withheld && self.task.declined_code.contains(&code.digest)
        };
        if code.iter().all(is_settled) {
            return false;
        }
        let ask = Ask::Trust {
            code: code.to_vec(),
        };
        self.raise(self.new_request(RequestId::random(), None, None, ask));
        true
    }

    /// Says nothing of a launch that is about to be refused, as its failure will.
    pub fn warn_of_withheld(&mut self, code: &[ProjectCode]) {
        if !code.is_empty() && code.iter().all(|code| code.can_be_withheld) {
            let paths = ProjectCode::paths(code);
            self.notice(
                Level::Warning,
                format!("Skipped as untrusted: {paths}. `agent-tui trust` allows it."),
            );
        }
    }

    pub(super) fn on_trust_answered(&mut self, code: Vec<ProjectCode>, answer: &Answer) {
        self.effects.push(Effect::LaunchWith(match answer {
            Answer::Allow => Consent::Given(code),
            _ => Consent::Refused(code),
        }));
    }
}
