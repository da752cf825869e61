//! The keys that work now, the most useful first.

use crate::model::{Phase, Submit};
use crate::tui::app::{App, Armed, OpenRequest, Overlay};
use crate::tui::keymap::{Action, Scope};
use crate::tui::render::{Styled, plural};
use crate::tui::theme::Theme;

/// A key and what it does.
pub type Hint = (String, &'static str);

/// Drops hints from the end until the rest fit.
pub fn line(hints: impl IntoIterator<Item = Hint>, width: usize, theme: &Theme) -> Styled {
    let mut line = Styled::default();
    for (key, meaning) in hints {
        let separator = if line.is_empty() { "" } else { " · " };
        let hint = Styled::of(separator, theme.border)
            .and(&key, theme.accent)
            .and(&format!(" {meaning}"), theme.muted);
        if !line.is_empty() && line.width() + hint.width() > width {
            break;
        }
        line.append(hint);
    }
    line
}

pub fn for_composer(app: &App, width: usize) -> Styled {
    let (send, escape) = (
        Scope::Composer.key(Action::Send),
        Scope::Anywhere.key(Action::Escape),
    );
    let list = |action, meaning| (Scope::List.key(action), meaning);
    let hints = match (app.armed, &app.overlay) {
        (Some(Armed::Interrupt { .. }), _) => vec![(escape, "again to stop the turn")],
        (Some(Armed::Quit { .. }), _) => {
            vec![(Scope::Anywhere.key(Action::Abort), "again to quit")]
        }
        (Some(Armed::SendAnyway), _) => vec![(send, "send it as it is")],
        (Some(Armed::Leader), _) => vec![(escape, "back")],
        (
            None,
            Some(Overlay::Request(OpenRequest {
                reason: Some(_), ..
            })),
        ) => {
            vec![(send, "deny with this reason"), (escape, "back")]
        }
        (None, Some(Overlay::Request(_))) => Vec::new(),
        (None, Some(Overlay::TaskList { .. })) => vec![
            list(Action::Open, "open"),
            (
                format!(
                    "{} {}",
                    Scope::List.key(Action::Down),
                    Scope::List.key(Action::Up)
                ),
                "move",
            ),
            list(Action::Filter, "filter"),
            list(Action::Stop, "stop"),
            list(Action::Back, "back"),
        ],
        (None, Some(Overlay::Picker(_))) => vec![
            list(Action::Open, "open"),
            ("↑ ↓".to_owned(), "move"),
            list(Action::Back, "back"),
        ],
        (None, Some(Overlay::Help { .. })) => {
            vec![list(Action::Back, "back"), ("↑ ↓".to_owned(), "scroll")]
        }
        (None, Some(Overlay::ConfirmQuit)) => vec![
            list(Action::Stop, "stop all and quit"),
            list(Action::Back, "stay"),
        ],
        (None, None) => while_composing(app),
    };
    line(hints, width, &app.theme)
}

pub fn quit_warning(app: &App) -> String {
    format!(
        "Quitting stops {} in mid-turn. Each can be resumed.",
        plural(app.busy_here(), "task")
    )
}

fn while_composing(app: &App) -> Vec<Hint> {
    let key = |action, meaning| (Scope::Composer.key(action), meaning);
    let task = app.entry().map(|entry| &entry.task);
    let is_empty = app.draft_is_empty();
    let mut hints = vec![key(
        Action::Send,
        match task {
            None => "start",
            Some(task) if is_empty && task.queue_paused => "resume the queue",
            Some(task) if task.phase().is_none() => "send",
            Some(task) if task.can_steer() && app.config.enter_while_working == Submit::Steer => {
                "steer"
            }
            Some(_) => "queue",
        },
    )];
    if app.drawn.request.is_none() && !app.board.requests().is_empty() {
        hints.push((Scope::Anywhere.key(Action::OpenRequest), "answer"));
    }
    match task.map(|task| task.phase()) {
        None => hints.push(key(Action::Queue, "next agent")),
        Some(Some(Phase::Starting | Phase::Working)) => {
            hints.extend((hints[0].1 != "queue").then(|| key(Action::Queue, "queue")));
            hints.push((
                format!("{0} {0}", Scope::Anywhere.key(Action::Escape)),
                "stop",
            ));
        }
        Some(_) => {}
    }
    hints.push((Scope::Anywhere.key(Action::Leader), "more"));
    match task {
        Some(task) if is_empty && !task.queue.is_empty() => {
            hints.push(key(Action::Earlier, "take back"))
        }
        Some(task) if is_empty && task.turns > 0 => hints.push(key(Action::Earlier, "history")),
        _ => hints.push(key(Action::NewLine, "new line")),
    }
    hints.push((Scope::Leader.key(Action::Help), "help"));
    hints
}
