//! Just above the composer: messages that have not reached the agent, and what we have to say.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Style;

use super::paint::{self, cut_bottom, height_of};
use super::{inset, side};
use crate::model::text::headline;
use crate::model::{Body, FailureCode, Message, Outcome, Progress};
use crate::tui::app::{App, Entry, Overlay, Topic};
use crate::tui::keymap::{Action, KeyScope};
use crate::tui::render::{Breaks, Row, Styled, plural};
use crate::tui::theme::Theme;

const QUEUED_SHOWN: usize = 3;

pub fn draw(app: &mut App, is_wide: bool, area: &mut Rect, cells: &mut Buffer) {
    let mut beside = super::services::summary(app);
    let width = usize::from(inset(*area).width);
    let topic = app.menu().map(|menu| &menu.topic);
    let mut rows = Vec::new();
    if let Some(entry) = app.entry() {
        // A review has better use for the row than news of what has ended.
        let is_news =
            app.review().is_none() || entry.task.running_subagents() > 0 || !beside.is_empty();
        if !is_wide
            && is_news
            && side::has_content(&entry.task)
            && !matches!(topic, Some(Topic::Subagents { .. }))
        {
            let key = format!("  {}", app.keymap.key(KeyScope::Leader, Action::Subagents));
            let work = side::summary(&entry.task);
            if !beside.is_empty() && !work.is_empty() {
                beside.push(" · ", app.theme.muted);
            }
            rows.push(
                beside
                    .and(&work, app.theme.muted)
                    .and(&key, app.theme.accent)
                    .cut(width),
            );
        }
        if matches!(&entry.task.progress, Progress::Finished(Outcome::Failed { failure }) if failure.code == FailureCode::Auth)
        {
            let key = |scope, action| app.keymap.key(scope, action);
            let ways = format!(
                "Once you are logged in, {} brings your message back. Or start a task with another agent ({}), or try /demo.",
                key(KeyScope::Composer, Action::Earlier),
                key(KeyScope::Leader, Action::NewTask)
            );
            rows.extend(Styled::of(&ways, app.theme.muted).wrap(width, Breaks::Words));
        }
        if let (Some(overlap), None) = (app.board.overlap(entry), app.review()) {
            let warning = format!("! {} has also changed {}", overlap.task, overlap.paths);
            rows.push(Styled::of(&warning, app.theme.attention).cut(width));
        }
        rows.extend(super::across::reminders(app, &entry.task, width));
        if topic != Some(&Topic::Queue) {
            rows.extend(waiting(entry, width, &app.theme));
        }
    }
    let warning = match &app.overlay {
        Some(Overlay::Confirm { warning, .. } | Overlay::Quitting { warning, .. }) => Some(warning),
        _ => None,
    };
    let damaged = app
        .entry()
        .and_then(|entry| entry.history.as_ref())
        .map(|history| history.damaged);
    let damage = damaged.filter(|&count| count > 0);
    let damage = damage.map(|count| {
        format!(
            "Skipped {} in this task's log.",
            plural(count, "damaged line")
        )
    });
    for notice in damage.iter().chain(&app.notices).chain(warning) {
        rows.extend(Styled::of(notice, app.theme.attention).wrap(width, Breaks::Words));
    }
    let place = cut_bottom(area, height_of(rows.len()).min(area.height.div_ceil(2)));
    paint::rows(
        &rows[rows.len() - usize::from(place.height)..],
        inset(place),
        cells,
    );
}

fn waiting(entry: &Entry, width: usize, theme: &Theme) -> Vec<Row> {
    let row = |label: &str, style, message: &Message| {
        Styled::of(label, style)
            .and(&format!("  {}", headline(&message.text)), Style::new())
            .cut(width)
    };
    let task = &entry.task;
    let items = || {
        entry
            .history
            .iter()
            .flat_map(|history| history.main.items())
            .rev()
    };
    let prompt = items().find_map(|item| match &item.body {
        Body::User {
            message,
            steer: false,
            ..
        } => Some(&message.id),
        _ => None,
    });
    let steers = task
        .in_flight
        .iter()
        .filter(|message| Some(&message.id) != prompt);
    let mut rows: Vec<_> = steers
        .map(|message| row("steering", theme.working, message))
        .collect();

    let (paused, style) = match task.resumes_at {
        Some(time) => {
            let time = time.to_zoned_datetime(jiff::tz::TimeZone::system());
            (time.strftime(" (at %a %H:%M)").to_string(), theme.muted)
        }
        None if task.queue_paused => (" (paused)".to_owned(), theme.attention),
        None => (String::new(), theme.muted),
    };
    for (position, message) in (1..).zip(&task.queue).take(QUEUED_SHOWN) {
        rows.push(row(&format!("queued {position}{paused}"), style, message));
    }
    if let Some(more @ 1..) = task.queue.len().checked_sub(QUEUED_SHOWN) {
        rows.push(Styled::of(&format!("and {more} more"), style).cut(width));
    }
    rows
}
