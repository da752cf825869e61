//! Who answers a request. Each is resolved exactly once.

use super::Machine;
use crate::agent::Instruction;
use crate::model::{
    Answer, Ask, Decider, EventKind, Message, Mode, Phase, Question, Refusal, RefusalCode, Request,
    RequestId, Resolution,
};

const GO_AHEAD: &str = "The plan is approved. Carry it out.";

impl Machine {
    pub(super) fn raise(&mut self, request: Request) {
        let id = request.id.clone();
        self.emit_for(
            request.subagent.clone(),
            EventKind::RequestRaised { request },
        );
        if self.task.phase() == Some(Phase::Cancelling) {
            // It crossed the interrupt, and the agent may wait for its answer before it stops.
            self.resolve(&id, Resolution::Aborted);
            let answer = Answer::Deny { reason: None };
            self.instruct(Instruction::Answer {
                request: id,
                answer,
            });
        } else {
            self.reconsider_requests();
        }
    }

    /// Answers the permissions that need no person. Nothing else is ever answered for the user.
    pub(super) fn reconsider_requests(&mut self) {
        for request in self.task.requests.clone() {
            if matches!(request.ask, Ask::Permission { .. })
                && self.task.settings.mode == Mode::Yolo
            {
                self.decide(request, Answer::Allow, Decider::Mode);
            }
        }
    }

    pub(super) fn answer(
        &mut self,
        id: &RequestId,
        answer: Answer,
        by: Decider,
    ) -> Result<(), Refusal> {
        let request = self.task.requests.iter().find(|request| request.id == *id);
        let request = request.cloned().ok_or_else(|| {
            RefusalCode::NotFound.because("That request was already answered or withdrawn.")
        })?;
        match (&request.ask, &answer) {
            (_, Answer::Deny { .. })
            | (Ask::Permission { .. } | Ask::Trust { .. }, Answer::Allow) => {}
            (Ask::Question { questions, .. }, Answer::Choose { answers }) => {
                check_answers(questions, answers)?
            }
            (Ask::Plan { .. }, Answer::Proceed { mode }) => self.set_mode(*mode)?,
            _ => {
                return Err(
                    RefusalCode::InvalidInput.because("That answer does not fit the request.")
                );
            }
        }
        self.decide(request, answer, by);
        Ok(())
    }

    fn decide(&mut self, request: Request, answer: Answer, by: Decider) {
        let resolution = match answer.clone() {
            Answer::Allow | Answer::Proceed { .. } => Resolution::Approved { by },
            Answer::Choose { answers } => Resolution::Answered { answers },
            Answer::Deny { reason } => Resolution::Rejected { by, reason },
        };
        self.resolve(&request.id, resolution);
        if let Ask::Trust { code } = request.ask {
            return self.on_trust_answered(code, &answer);
        }
        let follow_up = self.follow_up(&request.ask, &answer);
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

    pub(super) fn abort_requests(&mut self) {
        while let Some(request) = self.task.requests.first() {
            self.resolve(&request.id.clone(), Resolution::Aborted);
        }
    }
}

fn check_answers(questions: &[Question], answers: &[Vec<String>]) -> Result<(), Refusal> {
    let fits = |(question, answer): (&Question, &Vec<String>)| {
        let is_allowed = |given: &String| match question.free_text {
            true => !given.trim().is_empty(),
            false => question.choices.iter().any(|choice| choice.label == *given),
        };
        (answer.len() == 1 || (question.multiple && !answer.is_empty()))
            && answer.iter().all(is_allowed)
    };
    if questions.len() == answers.len() && questions.iter().zip(answers).all(fits) {
        return Ok(());
    }
    Err(RefusalCode::InvalidInput.because("Answer each question with one of its choices."))
}
