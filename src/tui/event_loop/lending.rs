//! Gives the terminal to an editor or back to the shell for a while. Tasks go on meanwhile.

use std::io;
use std::time::Duration;

use rustix::process::{Signal, getpgrp, kill_current_process_group};
use tokio::signal::unix::SignalKind;

use crate::session::{Manager, StopSignals, edit_file, edit_text, run_demo};
use crate::tui::app::{Borrower, Update};

/// A shell sends no signal when it brings a running job to the foreground.
const FOREGROUND_POLL: Duration = Duration::from_millis(100);

/// A key's signal reaches us again through the launcher, perhaps after the borrower has gone.
pub const SIGNAL_ECHO: Duration = Duration::from_secs(5);

pub fn is_from_a_key(signal: SignalKind) -> bool {
    [SignalKind::interrupt(), SignalKind::quit()].contains(&signal)
}

/// Returns once the terminal can be taken again, or with the signal that tells us to stop.
pub async fn lend(
    borrower: Borrower,
    manager: &Manager,
    stop_signals: &mut StopSignals,
) -> Result<Update, SignalKind> {
    let use_and_return = async {
        let result = match borrower {
            Borrower::Shell => kill_current_process_group(Signal::TSTP)
                .map(|()| None)
                .map_err(io::Error::from),
            Borrower::Editor { file, line } => edit_file(&file, line).await.map(|()| None),
            Borrower::Demo => run_demo().await.map(|()| None),
            Borrower::Agent(task) => manager
                .open_in_agent(&task)
                .await
                .map(|()| None)
                .map_err(|refusal| io::Error::other(refusal.message.trim_end_matches('.'))),
            Borrower::DraftEditor(text) => edit_text(&text).await.map(Some),
        };
        while rustix::termios::tcgetpgrp(io::stdin()).is_ok_and(|group| group != getpgrp()) {
            tokio::time::sleep(FOREGROUND_POLL).await;
        }
        Update::Returned(result.map_err(|error| format!("{error}.")))
    };
    // Keys that raise a signal are meant for the borrower, which is in our process group.
    let stopped = async {
        loop {
            let signal = stop_signals.recv().await;
            if !is_from_a_key(signal) {
                break signal;
            }
        }
    };
    tokio::select! {
        biased;
        signal = stopped => Err(signal),
        update = use_and_return => Ok(update),
    }
}
