//! The terminal interface.
//!
//! [`App`] holds all state and does no I/O: input and results go in, [`Effect`]s come out. The
//! views draw it into cells, and the event loop ties both to the terminal and the manager.

mod app;
mod event_loop;
mod field;
mod keymap;
mod render;
mod sheet;
mod terminal;
mod theme;
mod view;

pub use app::{
    App, Borrower, Catalogue, Effect, Fetch, Fetched, Finding, Opening, Paths, RunState, Setup,
    Subject, Summary, Update,
};
pub use event_loop::{Ending, run};
pub use render::{duration, width_of};
pub use terminal::{Decoder, Frame, Modes, Screen};
pub use view::{cost, draw};

/// What is wrong with the settings that only the TUI understands.
pub fn config_problems(config: &crate::config::Config) -> Vec<String> {
    let themes = theme::Themes {
        own: crate::config::read_themes(&config.places),
        ..Default::default()
    };
    let names = themes.own.keys().chain([&config.looks.theme]);
    let mut problems: Vec<_> = names.filter_map(|name| themes.load(name).err()).collect();
    problems.dedup();
    [problems, keymap::Keymap::new(&config.keys).1].concat()
}
