//! What the rules and the mode make of a permission, before any person is asked.

use super::Machine;
use crate::agent::{Instruction, Screening, masking};
use crate::model::{
    Answer, Appraisal, Decider, EventKind, GrantScope, Level, Mode, Oversight, Refusal,
    RefusalCode, Request, RequestId, Resolution, Rule, RuleKind, Tool, ToolKind,
};
use crate::session::permissions::{Finding, Judge};

impl Machine {
    pub(super) fn judge(&self) -> Judge<'_> {
        Judge {
            rules: &self.surroundings.rules,
            grants: &self.task.grants,
            workspace: &self.task.identity.dir,
            home: &self.surroundings.home,
            place: self.place(),
        }
    }

    pub fn place(&self) -> &crate::runner::Place {
        &self.surroundings.place
    }

    /// What the user should know in order to answer.
    pub(super) fn appraise(&self, tool: &Tool, finding: &Finding) -> Appraisal {
        let judge = self.judge();
        let insistence = match finding {
            Finding::MustAsk(rule) => Some(format!("Your rule {rule} asks.")),
            Finding::Opaque => Some("Your rules cannot see all that this would do.".to_owned()),
            _ => None,
        };
        Appraisal {
            // A rule is written down, so none may hold a secret.
            proposal: if insistence.is_some() || masking::mask(&tool.subject) != tool.subject {
                Vec::new()
            } else {
                judge.propose(tool)
            },
            links: judge.real_targets(tool),
            insistence,
            ..Appraisal::default()
        }
    }

    /// Answers the permissions that need no person. Nothing else is ever answered for the user.
    pub(super) fn reconsider_requests(&mut self) {
        for request in self.task.requests.clone() {
            if let Some(tool) = request.exact_call()
                && let Some((answer, by)) = self.ruling(tool, &self.judge().judge(tool))
            {
                self.decide(request, answer, by);
            }
        }
    }

    pub(super) fn ruling(&self, tool: &Tool, finding: &Finding) -> Option<(Answer, Decider)> {
        let deny = |reason: String| Answer::Deny {
            reason: Some(reason),
        };
        Some(match (finding, self.task.settings.mode) {
            (Finding::Denied(rule), _) => (deny(forbidden_by(rule)), Decider::Rule),
            (_, Mode::Plan) if tool.kind == ToolKind::Edit => (
                deny("Plan mode makes no changes.".to_owned()),
                Decider::Mode,
            ),
            (Finding::MustAsk(_) | Finding::Opaque, _) => return None,
            (Finding::Allowed | Finding::ReadOnly, _) => (Answer::Allow, Decider::Rule),
            (Finding::WorkspaceEdit, Mode::Edits) | (_, Mode::Yolo) => {
                (Answer::Allow, Decider::Mode)
            }
            (Finding::WorkspaceEdit | Finding::Unmatched, _) => return None,
        })
    }

    /// For a call that the agent might make unasked. Only a denial is worth a record.
    pub(super) fn screen(&mut self, request: Request, tool: &Tool) {
        let verdict = match self.judge().judge(tool) {
            Finding::Denied(rule) => {
                return self.refuse_screened(request, forbidden_by(&rule), Decider::Rule);
            }
            Finding::MustAsk(_) | Finding::Opaque => Screening::Ask,
            _ => Screening::Pass,
        };
        self.instruct(Instruction::Screened {
            request: request.id,
            verdict,
        });
    }

    pub(super) fn refuse_screened(&mut self, request: Request, reason: String, by: Decider) {
        let id = request.id.clone();
        self.emit_for(
            request.subagent.clone(),
            EventKind::RequestRaised { request },
        );
        self.resolve(
            &id,
            Resolution::Rejected {
                by,
                reason: Some(reason.clone()),
            },
        );
        self.instruct(Instruction::Screened {
            request: id,
            verdict: Screening::Deny { reason },
        });
    }

    /// A deny rule may have been added since the request was raised.
    pub(super) fn ensure_not_denied(&self, request: &Request) -> Result<(), Refusal> {
        match request.exact_call() {
            Some(tool) if let Finding::Denied(rule) = self.judge().judge(tool) => {
                Err(RefusalCode::InvalidInput.because(format!(
                    "{} Deny it, or remove the rule.",
                    forbidden_by(&rule)
                )))
            }
            _ => Ok(()),
        }
    }

    /// The rules that a request showed, which are the only ones that it can grant.
    pub fn proposal(&self, id: &RequestId) -> Result<Vec<Rule>, Refusal> {
        let request = self.request(id)?;
        self.ensure_not_denied(&request)?;
        match request.appraisal.proposal {
            rules if rules.is_empty() => {
                Err(RefusalCode::Unsupported.because("No rule can describe this. Allow it once."))
            }
            rules => Ok(rules),
        }
    }

    /// For `Always`, the rules must already be in the user's configuration.
    pub(super) fn grant(&mut self, id: &RequestId, scope: GrantScope) -> Result<(), Refusal> {
        let rules = self.proposal(id)?;
        self.emit(EventKind::Granted { rules, scope });
        self.decide(self.request(id)?, Answer::Allow, Decider::User);
        self.reconsider_requests();
        Ok(())
    }

    pub(super) fn check_mode(&self, mode: Mode) -> Result<(), Refusal> {
        let has_deny_rules = !self.surroundings.rules.deny.is_empty();
        let (can, agent) = (&self.task.capabilities, &self.task.identity.agent);
        can.check(mode, has_deny_rules, agent)?;
        self.surroundings.conduct.check(can, mode, agent)
    }

    /// A deny rule that cannot hold must not look as if it did.
    pub(super) fn disclose_blind_spots(&mut self) {
        let (agent, denied) = (&self.task.identity.agent, &self.surroundings.rules.deny);
        let is_unseen = |rule: &Rule| !matches!(rule.kind, RuleKind::Shell | RuleKind::Edit);
        let text = match self.task.capabilities.oversight {
            Oversight::WhatItAsks if !denied.is_empty() => {
                format!(
                    "Your deny rules hold only for what {agent} asks about. It may do other things unasked."
                )
            }
            Oversight::CommandsAndEdits if denied.iter().any(is_unseen) => {
                format!(
                    "Your deny rules hold for {agent}'s commands and edits. It may use other tools unasked."
                )
            }
            _ => return,
        };
        self.notice(Level::Warning, text);
    }
}

fn forbidden_by(rule: &Rule) -> String {
    format!("The rule {rule} forbids it.")
}
