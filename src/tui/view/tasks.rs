//! The list of tasks, project by project.

use jiff::SignedDuration;
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Style;

use super::paint::{self, cut_top};
use crate::model::{Progress, Stage, State, Task};
use crate::tui::app::{App, Choice, Entry, Target, Topic};
use crate::tui::render::{Row, Styled, counted, duration, fit, plural, short_name};

/// From this long without a word, a working task says so.
const SILENCE: SignedDuration = SignedDuration::from_secs(10);

enum Line<'a> {
    Blank,
    Project(&'a Task),
    /// And whether it is the task's only line.
    Name(&'a Entry, bool),
    Detail(&'a Entry),
    Overlap(&'a Entry, &'a str),
    Settled(usize),
}

pub fn list(app: &App, mut area: Rect, cells: &mut Buffer) -> super::Targets {
    let (theme, width) = (&app.theme, usize::from(area.width));
    let choices = app.all_choices(&Topic::TaskList);
    let mut summary = Styled::of(" ", Style::new());
    summary.append(match counts(app, true) {
        counts if counts.is_empty() => Styled::of(
            if choices.is_empty() {
                "No tasks yet"
            } else {
                "Tasks"
            },
            theme.muted,
        ),
        counts => counts,
    });
    paint::rows([&summary.cut(width)], cut_top(&mut area, 1), cells);

    // With too many for two rows each, only those that need the user keep theirs.
    let is_crowded = 2 * (choices.len() + 1) > usize::from(area.height);
    let selected = app
        .menu()
        .filter(|menu| menu.topic == Topic::TaskList)
        .and_then(|menu| app.selection(menu));
    let followed = selected.clone().or(app.current.clone().map(Choice::Task));
    let mut lines = Vec::new();
    let (mut project, mut must_show) = (None, 0);
    for choice in &choices {
        let is_selected = selected.as_ref() == Some(choice);
        match choice {
            Choice::Settled(count) => {
                lines.extend([(Line::Blank, false), (Line::Settled(*count), is_selected)])
            }
            Choice::Task(id) => {
                let Some(entry) = app.board.get(id) else {
                    continue;
                };
                let (task, is_active) = (&entry.task, entry.task.stage == Stage::Active);
                if is_active
                    && project.replace(&task.identity.project) != Some(&task.identity.project)
                {
                    lines.extend([(Line::Blank, false), (Line::Project(task), false)]);
                }
                let is_alone = is_crowded && !task.state().needs_you();
                lines.push((Line::Name(entry, is_alone && is_active), is_selected));
                if is_active && !is_alone {
                    lines.push((Line::Detail(entry), is_selected));
                    let overlap = app.board.overlap(entry);
                    lines.extend(
                        overlap.map(|overlap| (Line::Overlap(entry, &overlap.task), is_selected)),
                    );
                }
            }
            _ => {}
        }
        if followed.as_ref() == Some(choice) {
            must_show = lines.len();
        }
    }
    let visible = lines
        .iter()
        .skip(paint::scroll_to_show(must_show, area.height))
        .take(area.height.into());
    let row = |(line, is_selected): &(Line, bool)| {
        line.row(app, width.saturating_sub(1))
            .style(if *is_selected {
                theme.selected.bold()
            } else {
                Style::new()
            })
    };
    paint::rows(&visible.clone().map(row).collect::<Vec<_>>(), area, cells);
    let target = |(place, (line, _)): (Rect, &(Line, bool))| {
        let choice = match line {
            Line::Name(entry, _) | Line::Detail(entry) | Line::Overlap(entry, _) => {
                Choice::Task(entry.task.id.clone())
            }
            Line::Settled(count) => Choice::Settled(*count),
            Line::Blank | Line::Project(_) => return None,
        };
        Some((place, Target::from(choice)))
    };
    area.rows().zip(visible).filter_map(target).collect()
}

impl Line<'_> {
    fn row(&self, app: &App, width: usize) -> Row {
        let theme = &app.theme;
        let is_current = |entry: &Entry| app.current.as_ref() == Some(&entry.task.id);
        let mark =
            |entry: &Entry| Styled::of(if is_current(entry) { "▌" } else { " " }, theme.accent);
        match *self {
            Self::Blank => Row::default(),
            Self::Settled(count) => Styled::of(
                &format!(
                    " {} {count} settled",
                    if app.shows_settled { '▾' } else { '▸' }
                ),
                theme.muted,
            )
            .cut(width),
            Self::Project(task) => {
                let name = Styled::of(&format!(" {}  ", app.project_name(task)), theme.strong);
                match app.project(task) {
                    Some(status) if status.is_missing => name.and("missing", theme.failure),
                    status => name.and(
                        status
                            .and_then(|status| status.branch.as_deref())
                            .unwrap_or_default(),
                        theme.muted,
                    ),
                }
                .cut(width)
            }
            Self::Name(entry, is_alone) => {
                let task = &entry.task;
                let (glyph, style) = paint::glyph(task.state(), theme);
                let number = entry
                    .number
                    .map_or(" ".to_owned(), |number| number.to_string());
                let left = mark(entry)
                    .and(&format!("{number:2}"), theme.muted)
                    .and(&format!("{glyph} "), style);
                let right = match elapsed(task, app) {
                    Some(elapsed) => Styled::of(&elapsed, theme.muted),
                    None if task.unseen && !is_current(entry) => Styled::of("• new", theme.accent),
                    None if task.pinned => Styled::of("pinned", theme.muted),
                    None if is_alone => Styled::of(&task.state().to_string(), theme.muted),
                    None => Styled::default(),
                };
                let taken = left.width() + right.width() + usize::from(!right.is_empty());
                let name = short_name(task.name(), width.saturating_sub(taken));
                fit(&left.and(&name, Style::new()), &right, width)
            }
            Self::Overlap(entry, other) => {
                let row = mark(entry).and("    ! overlaps ", theme.attention);
                let other = short_name(other, width.saturating_sub(row.width()));
                row.and(&other, theme.attention).cut(width)
            }
            Self::Detail(entry) => {
                let (task, state) = (&entry.task, entry.task.state());
                let tally = &task.work.tally;
                let check = super::across::check_mark(task, theme);

                if task.is_at_rest() && tally.files > 0 && task.detail().is_none() {
                    let mut row = mark(entry).and(&format!("    {state} ·"), theme.muted);
                    if check.is_empty() {
                        row.push(&format!(" {}", plural(tally.files, "file")), theme.muted);
                    }
                    row.append(counted(tally.additions, tally.deletions, theme));
                    return fit(&row, &check, width);
                }
                let detail = doing(task, app).unwrap_or_else(|| match task.running_subagents() {
                    0 => format!("{state} · {}", task.identity.agent),
                    running => format!("{state} · {running} in background"),
                });
                let style = if state.needs_you() {
                    theme.attention
                } else {
                    theme.muted
                };
                let row = mark(entry).and(&format!("    {detail}"), style);
                fit(&row, &check, width)
            }
        }
    }
}

/// What a busy task is at, and how long its agent has said nothing if that is long.
pub fn doing(task: &Task, app: &App) -> Option<String> {
    let detail = task
        .is_busy()
        .then(|| task.detail().unwrap_or_else(|| task.state().to_string()))?;
    Some(match app.now.duration_since(task.updated) {
        quiet if quiet >= SILENCE && task.state() == State::Working => {
            format!("silent {} · {detail}", duration(quiet))
        }
        _ => detail,
    })
}

/// How long it has waited for the user, or else worked.
pub fn elapsed(task: &Task, app: &App) -> Option<String> {
    let since = match (task.requests.first(), &task.progress) {
        (Some(request), _) => request.at,
        (None, Progress::Running { since, .. }) => *since,
        (None, _) => return None,
    };
    Some(duration(app.now.duration_since(since)))
}

pub fn counts(app: &App, with_working: bool) -> Styled {
    let mut counts = Styled::of(
        &app.board.who_needs_you().unwrap_or_default(),
        app.theme.attention,
    );
    if let (working @ 1.., true) = (app.board.count(State::is_working), with_working) {
        let gap = if counts.is_empty() { "" } else { "  " };
        counts.push(&format!("{gap}● {working} working"), app.theme.working);
    }
    counts
}
