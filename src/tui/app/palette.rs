//! Every action, command and task in one list.

use super::slash::COMMANDS;
use super::{App, Choice, Overlay, Purpose, Topic};
use crate::tui::keymap::{Action, KeyScope};

impl App {
    pub(super) fn palette(&self) -> Vec<Choice> {
        use Action::*;
        // These mean something only as keys.
        let is_listed = |action| {
            !matches!(
                action,
                Palette
                    | Leader
                    | GoToTask
                    | Escape
                    | Abort
                    | PageUp
                    | PageDown
                    | Send
                    | Queue
                    | Earlier
                    | Later
                    | LeaveComposer
                    | LeaveProgram
                    | StartAndStay
            )
        };
        let bindings = [KeyScope::Leader, KeyScope::Composer, KeyScope::Anywhere]
            .into_iter()
            .flat_map(|scope| self.keymap.bindings(scope));
        let mut helps = std::collections::HashSet::new();
        let mut choices: Vec<_> = bindings
            .filter(|binding| is_listed(binding.action) && helps.insert(binding.help))
            .map(|binding| Choice::Action(binding.scope, binding.action, binding.help))
            .collect();
        choices.extend(
            (0..COMMANDS.len())
                .filter(|&index| !helps.contains(COMMANDS[index].help))
                .map(Choice::Command),
        );
        choices.extend(self.all_choices(&Topic::AllTasks));
        choices
    }

    /// Returns what it opens.
    pub(super) fn run_action(&mut self, scope: KeyScope, action: Action) -> Option<Overlay> {
        match scope {
            KeyScope::Composer => drop(self.on_composer_action(action, None)),
            _ => self.act(action, 0, None),
        }
        self.overlay.take()
    }

    /// The draft stays as it is, so an argument is typed in a field of its own.
    pub(super) fn run_command(&mut self, index: usize, argument: Option<&str>) -> Option<Overlay> {
        let command = &COMMANDS[index];
        if argument.is_none() && !command.argument.is_empty() {
            return Some(Overlay::field_with(Purpose::Command(index), ""));
        }
        let Err(complaint) = (command.run)(self, argument.unwrap_or_default().trim()) else {
            return self.overlay.take();
        };
        self.notices.push(complaint);
        argument.map(|typed| Overlay::field_with(Purpose::Command(index), typed))
    }
}
