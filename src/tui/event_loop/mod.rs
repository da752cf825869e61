//! The one loop. Keys come first and are drawn at once; all else is drawn at the frame rate.

mod across;
mod effects;
mod errands;
mod fetching;
mod in_view;
mod lending;
mod window;
mod worker;

use std::io;
use std::time::Instant;

use jiff::Timestamp;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::mpsc;

use super::app::{App, Damage, Setup, Update};
use super::terminal::{Input, Keyboard, Modes};

use crate::model::TaskId;
use crate::session::{Manager, StopSignals, until};
use effects::Leave;
use window::Window;

/// How a window ended.
pub enum Ending {
    Quit {
        task: Option<String>,
        stop_all: bool,
    },
    /// By a signal that asks for all work to stop.
    Terminated,
    /// The terminal went away, with this task on it.
    HungUp {
        task: Option<TaskId>,
    },
    Panicked,
}

impl Window {
    fn ended_by(&self, signal: SignalKind) -> Ending {
        match signal == SignalKind::hangup() {
            true => self.hung_up(),
            false => Ending::Terminated,
        }
    }

    fn hung_up(&self) -> Ending {
        Ending::HungUp {
            task: self.app.current.clone(),
        }
    }
}

/// Runs on the calling thread with a runtime of its own, so a key never queues behind an agent
/// and a slow terminal never holds one up.
pub fn run(manager: &Manager, setup: Setup) -> io::Result<Ending> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?;
    // The panic has been reported, and need not take the tasks with it.
    let window = std::panic::AssertUnwindSafe(|| runtime.block_on(show(manager, setup)));
    let ending = std::panic::catch_unwind(window).unwrap_or(Ok(Ending::Panicked));
    runtime.shutdown_background();
    ending
}

async fn show(manager: &Manager, mut setup: Setup) -> io::Result<Ending> {
    // Before the terminal changes, so that no signal can leave it changed.
    let mut resized = signal(SignalKind::window_change())?;
    let mut stop_signals = StopSignals::listen()?;
    let mut keyboard = Keyboard::new()?;
    let mut events = manager.subscribe();
    let (results, mut inbox) = mpsc::unbounded_channel();
    let modes = Modes::enter(setup.config.mouse)?;
    modes.ask_background()?;
    setup.config.looks.suit(|name| std::env::var(name).ok());
    let mut window = Window::new(manager.clone(), App::new(setup, Timestamp::now()), results);
    window.resize()?;
    manager.sweep_containers();
    let mut returned_at: Option<Instant> = None;

    loop {
        let leave = window.perform_effects(&modes);
        while let Some(deadline) = leave.as_ref().and(window.backlog.awaited_until())
            && let Ok(Ok(inputs)) = tokio::time::timeout_at(deadline, keyboard.read()).await
        {
            let answers = inputs
                .into_iter()
                .filter(|input| matches!(input, Input::Background(_)));
            answers.for_each(|answer| window.on_input(answer));
        }
        match leave {
            Some(Leave::Quit { stop_all }) => {
                let task = window.app.current_name().map(str::to_owned);
                return Ok(Ending::Quit { task, stop_all });
            }
            Some(Leave::For(borrower)) => {
                window.save_drafts();
                modes.give_back();
                let update = match lending::lend(borrower, &window.manager, &mut stop_signals).await
                {
                    Ok(update) if modes.take().is_ok() => update,
                    Ok(_) => return Ok(window.hung_up()),
                    Err(signal) => return Ok(window.ended_by(signal)),
                };
                returned_at = Some(Instant::now());
                window.on_update(update);
                window.resize()?;
                continue;
            }
            None => {}
        }
        if window.damage > Damage::None {
            if window.draw(&modes).is_err() {
                return Ok(window.hung_up());
            }
            continue;
        }
        window.set_timers();
        tokio::select! {
            biased;
            inputs = keyboard.read() => {
                let Ok(inputs) = inputs else { return Ok(window.hung_up()) };
                inputs.into_iter().for_each(|input| window.on_input(input));
            }
            signal = stop_signals.recv() => {
                let was_lent = returned_at.is_some_and(|at| at.elapsed() < lending::SIGNAL_ECHO);
                if !(was_lent && lending::is_from_a_key(signal)) {
                    return Ok(window.ended_by(signal));
                }
            }
            () = modes.panicked() => return Ok(Ending::Panicked),
            _ = resized.recv() => window.resize()?,
            () = until(window.frame_due()) => {
                window.take_in(&mut events);
                window.damage = Damage::All;
            }
            Some(update) = inbox.recv() => window.on_update(update),
            // With a frame due, events wait for it instead of waking us one by one.
            batch = events.recv(), if window.frame_at.is_none() => {
                window.on_update(batch.map_or(Update::Lagged, Update::Events));
            }
            // A frame that is due turns the spinner too.
            () = until(window.spin_at), if window.frame_at.is_none() => window.damage = Damage::Composer,
            () = until(window.save_at) => window.save_drafts(),
            () = until(window.tick_at) => {
                window.tick_at = None;
                window.app().on_tick();
                window.want_frame();
            }
        }
    }
}
