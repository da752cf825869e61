//! Random keys, pastes, clicks and sizes, in every view.

use agent_tui::model::*;
use agent_tui::tui::RunState;
use proptest::prelude::*;

use super::window::{Window, busy_day, shell};
use crate::support::monkey::{Antic, TEXT, antics};
use crate::support::{config, seeded};

fn busy_window(vim: bool) -> Window {
    let mut window = match vim {
        true => Window::configured(config("vim = true")),
        false => busy_day(),
    };
    window
        .start("Work")
        .list_files(&["a/日本.rs", "b c.md"])
        .say(Voice::Reply, TEXT);
    window
        .press("!ls\r")
        .shell_prints(TEXT, RunState::Running)
        .press("later\t");
    window
        .call(shell(TEXT), TEXT, ToolStatus::Failed)
        .ask(shell("make"));
    window
}

proptest! {
    #![proptest_config(seeded(40))]
    #[test]
    fn nothing_panics_or_draws_a_control_character(vim: bool, antics in antics(80)) {
        let mut window = busy_window(vim);
        for antic in antics {
            match antic {
                Antic::Input(bytes) => drop(window.wait(150).press(&bytes)),
                Antic::Resize(columns, rows) => window.size = (columns, rows),
            }
            let screen = window.screen();
            prop_assert!(!screen.contains(|c: char| c.is_control() && c != '\n'));
        }
    }
}
