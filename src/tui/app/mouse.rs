//! What the mouse does. No click answers a request or confirms anything.

use jiff::{SignedDuration, Timestamp};
use ratatui::layout::{Margin, Position, Rect};

use super::{App, Choice, Overlay, Role, Topic};
use crate::tui::keymap::Action;
use crate::tui::terminal::Gesture;
use crate::tui::view::Selection;

const WHEEL_ROWS: isize = 3;
const DOUBLE_CLICK: SignedDuration = SignedDuration::from_millis(400);

/// What a part of the screen stands for.
#[derive(Clone, PartialEq)]
pub enum Target {
    Choice(Box<Choice>),
    Offer(usize),
    Request,
    Field,
    Transcript,
}

impl From<Choice> for Target {
    fn from(choice: Choice) -> Self {
        Self::Choice(Box::new(choice))
    }
}

#[derive(Default)]
pub struct Mouse {
    pub selection: Option<Selection>,
    /// What is under the button while it is down.
    pressed: Option<(Rect, Target)>,
    last_click: Option<(Position, Timestamp)>,
}

impl App {
    pub(super) fn on_mouse(&mut self, gesture: Gesture, at: Position) {
        match gesture {
            Gesture::Wheel(notches) => {
                self.mouse.selection = None;
                match (self.target_at(at), self.entry_mut()) {
                    // Whatever has the keys.
                    (Some((_, Target::Transcript)), Some(entry)) => {
                        entry.viewport.scroll(notches * WHEEL_ROWS)
                    }
                    _ => self.scroll(notches * if self.selects_rows() { 1 } else { WHEEL_ROWS }),
                }
            }
            Gesture::Press => self.on_press(at),
            Gesture::Drag => self.drag_to(at),
            Gesture::Release => self.on_release(at),
        }
    }

    fn target_at(&self, at: Position) -> Option<(Rect, Target)> {
        self.drawn
            .targets
            .iter()
            .rfind(|(area, _)| area.contains(at))
            .cloned()
    }

    fn selects_rows(&self) -> bool {
        self.menu()
            .is_some_and(|menu| menu.topic != Topic::Subagents { is_zoomed: true })
    }

    fn on_press(&mut self, at: Position) {
        self.armed = None;
        self.notices.clear();
        self.mouse.pressed = self.target_at(at);
        if let Some((area, Target::Field)) = self.mouse.pressed {
            self.completion = None;
            if self.overlay.as_mut().and_then(Overlay::field).is_none() {
                self.close_overlay();
            }
            return self.field().field.move_to_cell(within(area, at));
        }
        let is_double = self
            .mouse
            .last_click
            .take()
            .is_some_and(|(place, time)| place == at && self.now < time + DOUBLE_CLICK);
        let pane = self
            .drawn
            .panes
            .iter()
            .rfind(|pane| !pane.is_empty() && pane.outer(Margin::new(1, 0)).contains(at));
        self.mouse.selection = pane.map(|&pane| Selection::new(pane, at, is_double));
    }

    fn drag_to(&mut self, at: Position) {
        match (&self.mouse.pressed, &mut self.mouse.selection) {
            (&Some((area, Target::Field)), _) => {
                self.field().field.select_to_cell(within(area, at))
            }
            (_, Some(selection)) => selection.extend_to(at),
            _ => {}
        }
    }

    fn on_release(&mut self, at: Position) {
        let pressed = self.mouse.pressed.take();
        if let Some(selection) = self
            .mouse
            .selection
            .as_mut()
            .filter(|selection| !selection.is_click())
        {
            return selection.release();
        }
        self.mouse.selection = None;
        self.mouse.last_click = Some((at, self.now));
        match pressed.map(|(_, target)| target) {
            Some(Target::Field) => {
                let selected = self.field().field.selected().to_owned();
                self.copy(&selected);
            }
            Some(Target::Choice(choice)) => self.click_choice(*choice),
            Some(Target::Offer(index)) => {
                if let Some(mut open) = self.completion.take() {
                    open.selected = index;
                    self.on_completion_action(open, Action::Complete);
                }
            }
            Some(Target::Request) if !matches!(self.overlay, Some(Overlay::Request(_))) => {
                self.act(Action::OpenRequest, 0, None)
            }
            Some(Target::Transcript) => self.click_transcript(at),
            None if self.overlay.is_none() => self.on_review_click(at),
            Some(Target::Request) | None => {}
        }
    }

    fn click_choice(&mut self, choice: Choice) {
        // The task list and the subagents are on screen whether or not they have the keys.
        let topic = match choice {
            _ if self
                .menu()
                .is_some_and(|menu| self.choices(menu).contains(&choice)) =>
            {
                None
            }
            Choice::Subagent(_) | Choice::Service(_) => Some(Topic::Subagents { is_zoomed: false }),
            Choice::Settled(_) | Choice::Task(_) => Some(Topic::TaskList),
            _ => return,
        };
        if let Some(topic) = topic {
            self.close_overlay();
            self.overlay = self.open_menu(topic);
        }
        if let Some(Overlay::Menu(mut menu)) = self.overlay.take() {
            self.select(&mut menu, Some(&choice));
            let action = match menu.topic {
                Topic::Agents(Role::Racer) => Action::Pick,
                _ => Action::Open,
            };
            self.overlay = self.on_choice(action, choice, menu);
        }
    }

    fn click_transcript(&mut self, at: Position) {
        if !matches!(self.overlay, Some(Overlay::Browse)) {
            self.close_overlay();
        }
        if let Some(entry) = self.entry_mut() {
            entry.viewport.click(at.y);
        }
    }
}

fn within(area: Rect, at: Position) -> Position {
    Position::new(at.x.saturating_sub(area.x), at.y.saturating_sub(area.y))
}
