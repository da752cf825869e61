//! `demo`.

use super::{Context, Exit, console, open};
use crate::config::Config;
use crate::session::{Demo, StopSignals};
use crate::tui::{self, Ending, Opening};

/// Unlike real work, it never goes on without a screen.
pub fn run(own: Config) -> anyhow::Result<Exit> {
    open::ensure_terminal()?;
    let runtime = Context::runtime()?;
    // A signal must not end us between making the directory and removing it.
    let _signals = runtime.block_on(async { StopSignals::listen() })?;
    let demo = Demo::set_up(own)?;
    let context = Context::with(demo.config.clone(), runtime);
    let manager = &context.manager;
    let lead = context.runtime.block_on(demo.start(manager))?;
    let opening = Opening::Tour(Box::new(manager.task(&lead)?));
    let setup = open::setup(manager, demo.repository.clone(), opening);
    Ok(match tui::run(manager, setup)? {
        Ending::Quit { .. } => {
            console::note("Now run `agent-tui` in a project of your own.");
            Exit::Done
        }
        Ending::HungUp { .. } | Ending::Terminated => Exit::Cancelled,
        Ending::Panicked => Exit::Failed,
    })
}
