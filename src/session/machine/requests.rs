//! Who answers a request. Each is resolved exactly once.

use super::Machine;
use crate::agent::Instruction;
use crate::model::{
    Answer, Appraisal, Ask, Decider, EventKind, Message, Phase, Question, Refusal, RefusalCode,
    Request, RequestId, Resolution,
};

const RESOLUTIONS_KEPT: usize = 32;
const MOST_REQUESTS: usize = 100;
const GO_AHEAD: &str = "The plan is approved. Carry it out.";

impl Machine {
    pub(super) fn raise(&mut self, mut request: Request) {
        let mut ruling = None;
        if let Some(tool) = request.exact_call() {
            let finding = self.judge().judge(tool);
            ruling = self.ruling(tool, &finding);
            if ruling.is_none() {
                request.appraisal = Appraisal {
                    unmasked: request.appraisal.unmasked.clone(),
                    ..self.appraise(tool, &finding)
                };
            }
        }
        self.emit_for(
            request.subagent.clone(),
            EventKind::RequestRaised {
                request: request.clone(),
            },
        );
        if self.task.phase() == Some(Phase::Cancelling) {
            // It crossed the interrupt, and the agent may wait for its answer before it stops.
            self.turn_down(request.id);
        } else if let Some((answer, by)) = ruling {
            self.decide(request, answer, by);
        } else if self.task.requests.len() > MOST_REQUESTS {
            let reason = Some(format!("{MOST_REQUESTS} requests are waiting already."));
            self.decide(request, Answer::Deny { reason }, Decider::Policy);
        } else {
            self.apply_policy(request);
        }
    }

    pub(super) fn request(&self, id: &RequestId) -> Result<Request, Refusal> {
        let request = self.task.requests.iter().find(|request| request.id == *id);
        request.cloned().ok_or_else(|| {
            let message = match self.resolved.iter().find(|(resolved, _)| resolved == id) {
                Some((_, resolution)) => format!("That request is already settled. {resolution}."),
                None => "This task has no such request.".to_owned(),
            };
            RefusalCode::NotFound.because(message)
        })
    }

    pub(super) fn answer(
        &mut self,
        id: &RequestId,
        answer: Answer,
        by: Decider,
    ) -> Result<(), Refusal> {
        let request = self.request(id)?;
        match (&request.ask, &answer) {
            (_, Answer::Deny { .. }) => {}
            (Ask::Permission { .. } | Ask::Trust { .. }, Answer::Allow) => {
                self.ensure_not_denied(&request)?
            }
            (Ask::Question { questions, .. }, Answer::Choose { answers })
                if Question::are_answered_by(questions, answers) => {}
            (Ask::Plan { .. }, Answer::Proceed { mode }) => self.set_mode(*mode)?,
            _ => {
                return Err(RefusalCode::InvalidInput
                    .because("That answer is not one that the request allows. It still waits."));
            }
        }
        self.decide(request, answer, by);
        Ok(())
    }

    pub(super) fn decide(&mut self, request: Request, answer: Answer, by: Decider) {
        let resolution = match answer.clone() {
            Answer::Allow | Answer::Proceed { .. } => Resolution::Approved { by },
            Answer::Choose { answers } => Resolution::Answered { answers },
            Answer::Deny { reason } => Resolution::Rejected { by, reason },
        };
        self.resolve(&request.id, resolution);
        if let Ask::Trust { code } = request.ask {
            return self.on_trust_answered(code, &answer);
        }
        // A rule's reason as a message would start a turn, which could meet the rule again.
        let follow_up = self
            .follow_up(&request.ask, &answer)
            .filter(|_| by == Decider::User);
        self.instruct(Instruction::Answer {
            request: request.id,
            answer,
        });
        if let Some(text) = follow_up {
            self.steer(Message::new(text, self.now));
        }
    }

    /// What the answer cannot carry to this agent by itself.
    fn follow_up(&self, ask: &Ask, answer: &Answer) -> Option<String> {
        match (ask, answer) {
            (
                Ask::Question {
                    questions,
                    by_message: true,
                },
                Answer::Choose { answers },
            ) => {
                let line = |(question, answer): (&Question, &Vec<String>)| {
                    format!("{} {}", question.text, answer.join(", "))
                };
                Some(
                    questions
                        .iter()
                        .zip(answers)
                        .map(line)
                        .collect::<Vec<_>>()
                        .join("\n"),
                )
            }
            (Ask::Plan { .. }, Answer::Proceed { .. }) if self.task.phase().is_none() => {
                Some(GO_AHEAD.to_owned())
            }
            (_, Answer::Deny { reason: Some(_) }) if self.task.capabilities.denial_reason => None,
            (
                Ask::Permission { tool, .. },
                Answer::Deny {
                    reason: Some(reason),
                },
            ) => Some(format!(
                "I denied `{}`: {reason}",
                tool.headline(&self.task.identity.dir)
            )),
            (_, Answer::Deny { reason }) => reason.clone(),
            _ => None,
        }
    }

    pub(super) fn resolve(&mut self, id: &RequestId, resolution: Resolution) {
        if let Some(request) = self.task.requests.iter().find(|request| request.id == *id) {
            let (id, call) = (id.clone(), request.call.clone());
            self.resolved.push_front((id.clone(), resolution.clone()));
            self.resolved.truncate(RESOLUTIONS_KEPT);
            self.emit_for(
                request.subagent.clone(),
                EventKind::RequestResolved {
                    id,
                    call,
                    resolution,
                },
            );
        }
    }

    /// Aborts a request that no interrupt will withdraw, so the agent still needs an answer.
    pub(super) fn turn_down(&mut self, request: RequestId) {
        self.resolve(&request, Resolution::Aborted);
        self.instruct(Instruction::Answer {
            request,
            answer: Answer::Deny { reason: None },
        });
    }

    pub(super) fn abort_requests(&mut self) {
        while let Some(request) = self.task.requests.first() {
            self.resolve(&request.id.clone(), Resolution::Aborted);
        }
    }
}
