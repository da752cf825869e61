//! Prompts, steers and cancels, and what a turn comes to.

use serde_json::{Value, json};

use super::dialect::Steering;
use super::{AUTH_REQUIRED, Acp, Call, failure_code};
use crate::agent::json::Lenient;
use crate::agent::rpc::RpcError;
use crate::agent::{Outbox, Receipt, Report};
use crate::model::{FailureCode, Level, Message, MessageId, Outcome};

/// It lasts until every prompt in it, steers too, has returned.
#[derive(Default)]
pub(super) struct Turn {
    /// The prompt, until the agent is in a state to take it.
    held: Option<Message>,
    open_prompts: usize,
    /// The protocol has no receipt, so any sign of life counts as one.
    unacknowledged: Vec<MessageId>,
    outcome: Option<Outcome>,
    ran_a_command: bool,
    /// An error that the agent told as text, and has not gone on from.
    pub error: Option<String>,
    pub was_cancelled: bool,
    pub had_denial: bool,
}

impl Turn {
    pub fn is_steered(&self) -> bool {
        self.open_prompts > 1
    }
}

impl Acp {
    pub(super) fn begin_turn(&mut self, message: Message, out: &mut Outbox) {
        if let Some(objection) = self.objection_to(&message) {
            let failure = self.launch.failure(FailureCode::Rejected, &objection);
            out.report(Report::Receipt(message.id, Receipt::Rejected(objection)));
            return out.report(Report::TurnEnded(failure.into()));
        }
        let turn = self.turn.get_or_insert_default();
        turn.ran_a_command = message.command().is_some();
        turn.held = Some(message);
    }

    fn objection_to(&self, message: &Message) -> Option<String> {
        match message.command() {
            Some(name) if self.stops_it_asking(name) => Some(format!(
                "After /{name} it would act without asking. To be asked less, change the task's mode."
            )),
            _ if !message.images.is_empty() && !self.capabilities.images => {
                Some("It takes no images.".to_owned())
            }
            _ => None,
        }
    }

    pub(super) fn stops_it_asking(&self, command: &str) -> bool {
        let mut names = self.habits.unasking_commands.iter();
        names.any(|name| name.eq_ignore_ascii_case(command))
    }

    pub(super) fn send_held_prompt(&mut self, out: &mut Outbox) {
        if let Some(message) = self.take_held_prompt() {
            self.prompt(message, out);
        }
    }

    fn take_held_prompt(&mut self) -> Option<Message> {
        self.turn.as_mut()?.held.take()
    }

    fn prompt(&mut self, message: Message, out: &mut Outbox) {
        let params = json!({"prompt": content(&message)});
        let turn = self.turn.get_or_insert_default();
        turn.open_prompts += 1;
        turn.unacknowledged.push(message.id);
        self.request(Call::Prompt, "session/prompt", params, out);
    }

    /// An agent that cannot be put in its mode must not be left to work in another.
    pub(super) fn give_up_on_mode(&mut self, cause: &str, out: &mut Outbox) {
        let code = match self.controls.wants_plan() {
            true => FailureCode::AgentError,
            false => FailureCode::PolicyError,
        };
        let failure = self.launch.failure(code, cause);
        if let Some(message) = self.take_held_prompt() {
            let receipt = Receipt::Rejected(failure.message.clone());
            out.report(Report::Receipt(message.id, receipt));
        }
        out.report(Report::Lost(failure));
    }

    pub(super) fn steer(&mut self, message: Message, out: &mut Outbox) {
        // A denial can end the turn, and a steer sent then would be stored and never answered.
        let is_open = |turn: &Turn| turn.held.is_none() && !turn.had_denial;
        let can_steer = self.capabilities.steer
            && self.turn.as_ref().is_some_and(is_open)
            && self.objection_to(&message).is_none();
        match self.habits.steering {
            _ if !can_steer => out.report(Report::Receipt(message.id, Receipt::Returned)),
            Steering::SecondPrompt => self.prompt(message, out),
            Steering::Request => {
                let params = json!({"contentBlocks": content(&message)});
                self.request(Call::Steer(message.id), "session/steer", params, out);
            }
        }
    }

    pub(super) fn interrupt(&mut self, out: &mut Outbox) {
        if let Some(message) = self.take_held_prompt() {
            out.report(Report::Receipt(message.id, Receipt::Returned));
            return self.end_turn(Outcome::Cancelled, out);
        }
        if let Some(turn) = &mut self.turn {
            turn.was_cancelled = true;
        }
        let params = json!({"sessionId": self.session});
        self.rpc.notify("session/cancel", params, out);
        self.withdraw_requests(out);
    }

    /// The model has said or done something.
    pub(super) fn on_progress(&mut self, out: &mut Outbox) {
        self.acknowledge(&Receipt::Delivered, out);
        if let Some(error) = self.turn.as_mut().and_then(|turn| turn.error.take()) {
            out.notice(Level::Warning, &error);
        }
    }

    fn acknowledge(&mut self, receipt: &Receipt, out: &mut Outbox) {
        let turn = self.turn.iter_mut();
        for message in turn.flat_map(|turn| turn.unacknowledged.drain(..)) {
            if *receipt == Receipt::Delivered {
                out.report(Report::Conversation(self.session.clone()));
            }
            out.report(Report::Receipt(message, receipt.clone()));
        }
    }

    pub(super) fn on_prompt_returned(&mut self, result: Result<Value, RpcError>, out: &mut Outbox) {
        let receipt = match &result {
            Err(error) if error.code == AUTH_REQUIRED => Receipt::Rejected(error.message.clone()),
            _ => Receipt::Delivered,
        };
        self.acknowledge(&receipt, out);
        let Some(turn) = &self.turn else { return };
        let outcome = match &result {
            Err(error) => self.failure(error).into(),
            Ok(result) => {
                self.meter
                    .count(&result["usage"], self.habits.counting, out);
                self.outcome(turn, result["stopReason"].text())
            }
        };
        let Some(turn) = &mut self.turn else { return };
        let earlier = turn.outcome.take();
        let earlier_trouble = earlier.filter(|earlier| *earlier != Outcome::DONE);
        let outcome = earlier_trouble.unwrap_or(outcome);
        turn.open_prompts = turn.open_prompts.saturating_sub(1);
        match turn.open_prompts {
            0 => self.end_turn(outcome, out),
            _ => turn.outcome = Some(outcome),
        }
    }

    fn outcome(&self, turn: &Turn, stop_reason: &str) -> Outcome {
        match (stop_reason, &turn.error) {
            // Some agents call the end of a turn after a denial a cancel.
            ("cancelled", _) if turn.was_cancelled || !turn.had_denial => Outcome::Cancelled,
            (_, Some(error)) => {
                let code = failure_code(error, []).unwrap_or(FailureCode::AgentError);
                self.launch.failure(code, error).into()
            }
            ("end_turn" | "cancelled" | "", None) => Outcome::DONE,
            (limit, None) => Outcome::Completed {
                stop_reason: Some(limit.to_owned()),
            },
        }
    }

    fn end_turn(&mut self, outcome: Outcome, out: &mut Outbox) {
        let turn = self.turn.take().unwrap_or_default();
        if turn.ran_a_command {
            self.controls.distrust();
        }
        self.is_recovering |= turn.was_cancelled && self.habits.cancel_lingers.is_some();
        self.withdraw_requests(out);
        self.end_texts(out);
        self.calls.close_all(out);
        self.dialect.turn_ended();
        out.speaker = None;
        out.report(Report::TurnEnded(outcome));
    }
}

pub(super) fn on_steer_returned(
    message: MessageId,
    result: Result<Value, RpcError>,
    out: &mut Outbox,
) {
    let receipt = match result {
        Ok(result) if result["steered"].is_true() => Receipt::Delivered,
        _ => Receipt::Returned,
    };
    out.report(Report::Receipt(message, receipt));
}

fn content(message: &Message) -> Value {
    let images = message.images.iter();
    let images = images
        .map(|image| json!({"type": "image", "mimeType": image.media_type, "data": image.data}));
    let text = json!({"type": "text", "text": message.text});
    std::iter::once(text).chain(images).collect()
}
