//! Who answers a request. Each is resolved exactly once.

use super::Machine;
use crate::agent::Instruction;
use crate::model::{
    Answer, Ask, Decider, EventKind, Message, Mode, Phase, Refusal, RefusalCode, Request,
    RequestId, Resolution,
};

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
            self.apply_mode_to_requests();
        }
    }

    pub(super) fn apply_mode_to_requests(&mut self) {
        if self.task.settings.mode == Mode::Yolo {
            for request in self.task.requests.clone() {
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
        self.decide(request, answer, by);
        Ok(())
    }

    fn decide(&mut self, request: Request, answer: Answer, by: Decider) {
        let resolution = match answer.clone() {
            Answer::Allow => Resolution::Approved { by },
            Answer::Deny { reason } => Resolution::Rejected { by, reason },
        };
        self.resolve(&request.id, resolution);
        self.instruct(Instruction::Answer {
            request: request.id,
            answer: answer.clone(),
        });

        if let Answer::Deny {
            reason: Some(reason),
        } = answer
            && !self.task.capabilities.denial_reason
        {
            let Ask::Permission { tool, .. } = &request.ask;
            let denied = tool.headline(&self.task.identity.dir);
            self.steer(Message::new(
                format!("I denied `{denied}`: {reason}"),
                self.now,
            ));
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
