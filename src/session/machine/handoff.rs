//! Gives a task to another agent, and back to the old one if the new one fails its first turn.

use super::Machine;
use crate::model::{
    EventKind, HandOff, Handover, Level, Message, Mode, Outcome, Progress, Refusal, Seat,
};

const GO_ON: &str = "Go on with the task from where it stopped.";

impl Machine {
    pub fn hand_off(&mut self, wish: HandOff, mut to: Seat) -> Result<(), Refusal> {
        self.ensure_active()?;
        self.ensure_at_rest("hand it off")?;
        let is_unfinished =
            matches!(&self.task.progress, Progress::Finished(it) if !it.is_completed());
        let prompt = wish.prompt.or(is_unfinished.then(|| GO_ON.to_owned()));
        (prompt.iter().chain(&wish.brief)).try_for_each(|text| Message::check(text))?;
        let has_deny_rules = !self.surroundings.rules.deny.is_empty();
        if let Err(lack) = to
            .capabilities
            .check(to.settings.mode, has_deny_rules, &to.agent)
        {
            // Any other mode would let it do more than the user has chosen.
            if to.settings.mode == Mode::Plan {
                return Err(lack);
            }
            to.settings.mode = Mode::Safe;
            self.notice(Level::Warning, format!("The mode is now safe. {lack}"));
        }
        self.stop_agent();
        let handover = Handover {
            from: match self.task.handover.clone() {
                Some(unproven) => unproven.from,
                None => self.task.seat(self.protocol),
            },
            brief: wish.brief,
            has_worked: false,
        };
        self.take_seat(to, Some(Box::new(handover)));
        match prompt {
            Some(prompt) => self.start_turn(Message::new(prompt, self.now)),
            // Launched now, so that the user learns at once if it cannot be.
            None => self.trial = Some(self.task.settings.clone()),
        }
        Ok(())
    }

    pub(super) fn hand_back_if_failed(&mut self, outcome: &Outcome) {
        if let (Outcome::Failed { .. }, Some(handover)) = (outcome, self.task.handover.clone()) {
            self.stop_agent();

            let mut from = handover.from;
            from.needs_brief |= handover.has_worked;
            // The user may have changed it since.
            from.settings.mode = self.task.settings.mode;
            self.take_seat(from, None);
            self.leave_unsound_mode();
        }
    }

    fn take_seat(&mut self, to: Seat, handover: Option<Box<Handover>>) {
        (self.protocol, self.trial) = (to.protocol, None);
        self.surroundings.models.clear();
        let to = Box::new(to);
        self.emit(EventKind::HandedOff { to, handover });
    }
}
