//! What becomes of work that is still going on when a command has done its part.

use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::PathBuf;

use tokio::signal::unix::SignalKind;
use tokio::sync::broadcast::error::RecvError;

use super::{Context, Exit};
use crate::session::{Batch, Launcher, Manager, Reach, StopSignals};
use crate::tui::Modes;

/// Returns at once if nothing is at work. Otherwise the caller is let go with `exit`, and the same
/// manager goes on with no terminal until every task is idle.
pub fn see_work_through(context: &Context, launcher: Launcher, exit: Exit) -> io::Result<()> {
    let manager = &context.manager;
    context.runtime.block_on(async {
        let mut events = manager.subscribe();
        if !manager.wind_down().await {
            return Ok(());
        }
        let mut signals = StopSignals::listen()?;
        let terminal = Terminal::of_this_process();
        io::stdout().flush().ok();
        launcher.release(exit as u8)?;
        loop {
            tokio::select! {
                biased;
                signal = signals.recv() => if signal != SignalKind::hangup() {
                    return Ok(());
                },
                batch = events.recv() => match batch {
                    Ok(batch) => notify(manager, terminal.as_ref(), &batch).await,
                    Err(RecvError::Lagged(_)) => {}
                    Err(RecvError::Closed) => return Ok(()),
                },
                () = manager.finished() => return Ok(()),
            }
        }
    })
}

async fn notify(manager: &Manager, terminal: Option<&Terminal>, batch: &Batch) {
    let news = batch.iter().find(|event| event.kind.can_be_news());
    let Some(event) = news.filter(|_| manager.config().notify) else {
        return;
    };
    let snapshot = manager.snapshot(&event.task, Reach::NONE);
    // Another process tells of its own tasks.
    let ours = snapshot.ok().filter(|snapshot| !snapshot.runs_elsewhere);
    if let Some(news) = ours.and_then(|snapshot| snapshot.task.news(batch)) {
        if let Some(terminal) = terminal {
            terminal.write(&Modes::alert_sequence(&news)).ok();
        }
        manager.notify_desktop(&news).await;
    }
}

/// The terminal that we have left. Holding it open would keep an ssh session from ending.
struct Terminal {
    path: PathBuf,
    /// Its name goes to another terminal once it is closed.
    made: (i64, i64),
}

impl Terminal {
    fn of_this_process() -> Option<Self> {
        let name = rustix::termios::ttyname(io::stderr(), Vec::new()).ok()?;
        let path = PathBuf::from(name.into_string().ok()?);
        let made = made(&path.metadata().ok()?);
        Some(Self { path, made })
    }

    fn write(&self, text: &str) -> io::Result<()> {
        let flags = rustix::fs::OFlags::NOCTTY | rustix::fs::OFlags::NONBLOCK;
        let mut options = File::options();
        options.write(true).custom_flags(flags.bits().cast_signed());
        let mut terminal = options.open(&self.path)?;
        if made(&terminal.metadata()?) == self.made {
            terminal.write_all(text.as_bytes())?;
        }
        Ok(())
    }
}

fn made(metadata: &std::fs::Metadata) -> (i64, i64) {
    (metadata.ctime(), metadata.ctime_nsec())
}
