//! The keys that work now, the most useful first.

use crate::model::{Ask, Phase, Stage, Subagent, Submit, Task};
use crate::tui::app::slash::COMMANDS;
use crate::tui::app::{App, Armed, Choice, Menu, OpenRequest, Overlay, Purpose, Role, Topic};
use crate::tui::keymap::{Action, KeyScope};
use crate::tui::render::Styled;
use crate::tui::theme::Theme;

/// A key and what it does.
pub type Hint = (String, &'static str);

/// Drops hints from the end until the rest fit.
pub fn line(hints: impl IntoIterator<Item = Hint>, width: usize, theme: &Theme) -> Styled {
    let mut line = Styled::default();
    for (key, meaning) in hints.into_iter().filter(|(key, _)| !key.is_empty()) {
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
        app.keymap.key(KeyScope::Composer, Action::Send),
        app.keymap.key(KeyScope::Anywhere, Action::Escape),
    );
    let list = |action, meaning| (app.keymap.key(KeyScope::List, action), meaning);
    let hints = match (app.armed, &app.overlay) {
        (Some(Armed::Interrupt { .. }), _) => vec![(escape, "again to stop the turn")],
        (Some(Armed::Rewind { .. }), _) => vec![(escape, "again to rewind")],
        (Some(Armed::Quit { .. }), _) => {
            vec![(
                app.keymap.key(KeyScope::Anywhere, Action::Abort),
                "again to quit",
            )]
        }
        (Some(Armed::SendAnyway), _) => vec![(send, "send it as it is")],
        (Some(Armed::Leader), _) => vec![(escape, "back")],
        (
            None,
            Some(Overlay::Request(OpenRequest {
                words: Some(_), id, ..
            })),
        ) => {
            let meaning = match app.board.request(id).map(|request| &request.ask) {
                Some(Ask::Permission { .. }) => "deny with this reason",
                Some(Ask::Plan { .. }) => "send this feedback",
                _ => "send this answer",
            };
            vec![(send, meaning), (escape, "back")]
        }
        (None, Some(Overlay::Request(_))) if app.drawn.request.is_none() => {
            vec![(escape, "back: the window is too small to show it")]
        }
        (None, Some(Overlay::Request(_))) => {
            Vec::from_iter((app.board.requests().len() > 1).then(|| {
                (
                    app.keymap.key(KeyScope::Anywhere, Action::OpenRequest),
                    "next request",
                )
            }))
        }
        (None, Some(Overlay::Menu(menu))) => in_menu(app, menu),
        (None, Some(Overlay::Reader(reader))) if reader.query.is_some() => {
            vec![(send, "find"), (escape, "cancel")]
        }
        (None, Some(overlay @ (Overlay::Browse | Overlay::Reader(_)))) => {
            while_reading(app, overlay)
        }
        (None, Some(Overlay::Field { purpose, .. })) => in_field(app, purpose),
        (None, Some(Overlay::Race(_))) => {
            let key = |action, meaning| (app.keymap.key(KeyScope::Race, action), meaning);
            vec![
                key(Action::NextRacer, "next racer"),
                list(Action::Open, "whole diff"),
                key(Action::Land, "land it"),
                list(Action::Back, "back"),
                ("↑ ↓".to_owned(), "scroll"),
            ]
        }

        (None, Some(Overlay::Page { .. })) => {
            vec![list(Action::Back, "back"), ("↑ ↓".to_owned(), "scroll")]
        }

        (
            None,
            Some(Overlay::Confirm {
                answerable_from, ..
            }),
        ) if app.now < *answerable_from => vec![(escape, "cancel")],
        (None, Some(Overlay::Quitting { can_leave, .. })) => {
            let key = |action, meaning| (app.keymap.key(KeyScope::Quitting, action), meaning);
            let leave = can_leave.then(|| key(Action::LeaveRunning, "leave running"));
            leave
                .into_iter()
                .chain([key(Action::StopAll, "stop all"), (escape, "stay")])
                .collect()
        }
        (None, Some(Overlay::Confirm { verb, .. })) => vec![
            (app.keymap.key(KeyScope::Request, Action::Allow), *verb),
            (escape, "cancel"),
        ],
        (None, None) if let Some(review) = app.review() => super::review::hints(app, review),
        (None, None)
            if app
                .completion
                .as_ref()
                .is_some_and(|open| !open.offers.is_empty()) =>
        {
            let key = |action| app.keymap.key(KeyScope::Completion, action);
            vec![
                (key(Action::Complete), "complete"),
                (key(Action::Send), "choose"),
                ("↑ ↓".to_owned(), "move"),
                (key(Action::Back), "close"),
            ]
        }
        (None, None) if app.typed_command().is_some() => vec![(send, "run this in your shell")],
        (None, None) => while_composing(app),
    };
    line(hints, width, &app.theme)
}

fn in_field(app: &App, purpose: &Purpose) -> Vec<Hint> {
    let key = |action, meaning| (app.keymap.key(KeyScope::Composer, action), meaning);
    let (meaning, takes_lines) = match purpose {
        Purpose::Command(index) => (COMMANDS[*index].help, false),
        Purpose::Rename(_) => ("rename", false),
        Purpose::FindInReview => ("find", false),
        Purpose::Brief(..) => ("hand off with this brief", true),
        Purpose::Comment(_) | Purpose::CommitMessage => ("save", true),
        Purpose::EditQueued(..) => ("save to the queue", true),
        Purpose::TooLate => ("keep this in history, as the request is gone", false),
    };
    let mut hints = vec![key(Action::Send, meaning)];
    hints.extend(takes_lines.then(|| key(Action::NewLine, "new line")));
    hints.push(key(Action::Escape, "cancel"));
    hints
}

fn in_menu(app: &App, menu: &Menu) -> Vec<Hint> {
    use Action::*;
    let task = app.entry().map(|entry| &entry.task);
    let selection = app.selection(menu);
    let selected_task = match &selection {
        Some(Choice::Task(id)) => app.board.get(id).map(|entry| &entry.task),
        _ => None,
    };
    let is_settled = selected_task.is_some_and(|task| task.stage == Stage::Settled);
    let meanings: &[(Action, &'static str)] = match &menu.topic {
        Topic::Models => &[(Open, "choose"), (Refresh, "refresh")],
        Topic::Queue | Topic::Rules if menu.query.is_some() => &[(Open, "go to it")],
        Topic::FindSubagent => &[(Open, "go to it")],
        Topic::AllTasks => &[(Open, "open")],
        Topic::Conversations => &[(Open, "import")],
        Topic::Agents(Role::Racer) => &[(Pick, "tick"), (Open, "go on to the prompt")],
        Topic::Agents(_) => &[(Open, "choose")],
        Topic::Palette => &[(Open, "choose")],
        Topic::History => &[(Open, "put in the draft")],
        Topic::Copy(_) => &[(Open, "copy")],
        Topic::Find if task.is_none() => &[(Open, "go there")],
        Topic::Find if app.search.is_everywhere => {
            &[(Open, "go there"), (Everywhere, "only this task")]
        }
        Topic::Find => &[(Open, "go there"), (Everywhere, "all tasks")],
        Topic::Files => &[(Open, "read")],
        Topic::Turns(_) => &[(Open, "show the changes"), (Filter, "filter")],
        Topic::Efforts(_) | Topic::Projects | Topic::Themes => &[(Open, "choose")],
        Topic::TaskList if selected_task.is_none() => &[
            (Open, if app.shows_settled { "fold" } else { "unfold" }),
            (Filter, "filter"),
        ],
        Topic::TaskList => &[
            (Open, "open"),
            (Settle, if is_settled { "reopen" } else { "settle" }),
            (Rename, "rename"),
            (Pin, "pin"),
            (Archive, "archive"),
            (Delete, "delete"),
            (Filter, "filter"),
            (Stop, "stop"),
        ],
        Topic::Subagents { .. } if let Some(service) = app.selected_service() => {
            match service.condition.is_live() {
                true => &[
                    (Open, "output"),
                    (Restart, "restart"),
                    (Stop, "stop"),
                    (Copy, "copy the URL"),
                ],
                false => &[(Open, "output"), (Restart, "start")],
            }
        }
        Topic::Subagents { is_zoomed } => &[
            (Open, if *is_zoomed { "unzoom" } else { "zoom" }),
            (Stop, "stop"),
            (Filter, "filter"),
        ],
        Topic::Queue => &[
            (Resume, "resume"),
            (Edit, "edit"),
            (SendNow, "send now"),
            (Stop, "remove"),
            (MoveUp, "sooner"),
            (MoveDown, "later"),
        ],
        Topic::Rules => &[(Stop, "remove"), (Filter, "filter")],
    };
    let works = |&&(action, _): &&(Action, &str)| match (action, &selection) {
        (Refresh | Everywhere, _) => true,
        (_, None) => false,
        (Stop, Some(Choice::Subagent(id))) => task.is_some_and(|task| {
            task.capabilities.stop_subagent && task.subagent(id).is_some_and(Subagent::is_running)
        }),
        (Stop, Some(Choice::Task(_))) => selected_task.is_some_and(Task::is_busy),
        (Resume, _) => task.is_some_and(|task| task.queue_paused),
        _ => true,
    };
    let hint = |&(action, meaning): &(Action, &'static str)| {
        (app.keymap.key(menu.topic.scope(), action), meaning)
    };
    let moving = if menu.topic == (Topic::Subagents { is_zoomed: true }) {
        "scroll"
    } else {
        "move"
    };
    meanings
        .iter()
        .filter(works)
        .chain(&[(Back, "back")])
        .map(hint)
        .chain(selection.is_some().then(|| ("↑ ↓".to_owned(), moving)))
        .collect()
}

fn while_reading(app: &App, overlay: &Overlay) -> Vec<Hint> {
    use Action::*;
    let (meanings, has_matches): (&[_], _) = match overlay {
        Overlay::Reader(reader) => (
            &[
                (Back, "back"),
                (Filter, "find"),
                (Copy, "copy"),
                (First, "start"),
                (Last, "end"),
            ],
            reader.needle.is_some(),
        ),
        _ => (
            &[
                (Back, "back"),
                (Open, "unfold"),
                (ReadWhole, "read all"),
                (Copy, "copy"),
                (CopyCode, "code"),
                (Filter, "find"),
                (PreviousPrompt, "your last"),
                (Edit, "to the draft"),
            ],
            !app.search.hits.is_empty(),
        ),
    };
    let meanings = has_matches
        .then_some(&(NextMatch, "next match"))
        .into_iter()
        .chain(meanings);
    let hints =
        meanings.map(|&(action, meaning)| (app.keymap.key(KeyScope::Browse, action), meaning));
    [("↑ ↓".to_owned(), "move")]
        .into_iter()
        .chain(hints)
        .collect()
}

fn while_composing(app: &App) -> Vec<Hint> {
    let key = |action, meaning| (app.keymap.key(KeyScope::Composer, action), meaning);
    let task = app.entry().map(|entry| &entry.task);
    let is_empty = app.draft_is_empty();
    if task.is_some_and(|task| task.stage == Stage::Archived) {
        return vec![(
            app.keymap.key(KeyScope::Leader, Action::NewTask),
            "new task, as this one is archived",
        )];
    }
    let mut hints = vec![key(
        Action::Send,
        match task {
            None if app.is_racing() => "start the race",
            None => "start",
            Some(task) if task.stage == Stage::Settled && is_empty => "reopen",
            Some(task) if task.stage == Stage::Settled => "reopen and send",
            Some(task) if is_empty && task.can_wait_for_reset(app.now) => "continue at the reset",
            Some(task) if is_empty && task.resumes_at.is_some() => "continue now",
            Some(task) if is_empty && task.queue_paused => "resume the queue",
            Some(task) if task.phase().is_none() => "send",
            Some(task) if task.can_steer() && app.config.enter_while_working == Submit::Steer => {
                "steer"
            }
            Some(_) => "queue",
        },
    )];
    if app.drawn.request.is_none() && !app.board.requests().is_empty() {
        hints.push((
            app.keymap.key(KeyScope::Anywhere, Action::OpenRequest),
            "answer",
        ));
    }
    match task.map(|task| task.phase()) {
        None => hints.push(key(Action::StartAndStay, "start and stay")),
        Some(Some(Phase::Starting | Phase::Working)) => {
            hints.extend((hints[0].1 != "queue").then(|| key(Action::Queue, "queue")));
            hints.push((
                format!(
                    "{0} {0}",
                    app.keymap.key(KeyScope::Anywhere, Action::Escape)
                ),
                "stop",
            ));
        }
        Some(_) => {}
    }
    if task.is_some_and(|task| task.work.tally.files > 0) {
        hints.push((app.keymap.key(KeyScope::Leader, Action::Diff), "review"));
    }
    hints.push((app.keymap.key(KeyScope::Anywhere, Action::Leader), "more"));
    match task {
        _ if is_empty && app.has_cleared_draft() => {
            hints.push(key(Action::Earlier, "bring it back"))
        }
        Some(task) if is_empty && !task.queue.is_empty() => {
            hints.push(key(Action::Earlier, "take back"))
        }
        Some(task) if is_empty && task.turns > 0 => hints.push(key(Action::Earlier, "history")),
        _ => hints.push(key(Action::NewLine, "new line")),
    }
    hints.extend(task.map(|_| key(Action::NextMode, "mode")));
    hints.push((
        app.keymap.key(KeyScope::Anywhere, Action::Palette),
        "palette",
    ));
    hints.push((app.keymap.key(KeyScope::Leader, Action::Help), "help"));
    hints
}
