//! Every task's state: a list beside the transcript, or a strip above it.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Style;

use super::paint::{self, cut_top};
use crate::model::{Progress, Project, State, Task};
use crate::tui::app::{App, Entry, Overlay};
use crate::tui::render::{Row, Styled, duration, fit};

/// In the strip.
const NAME_CELLS: usize = 18;

pub fn list(app: &mut App, mut area: Rect, cells: &mut Buffer) {
    let count = app.board.entries().count();
    let selected = match &mut app.overlay {
        Some(Overlay::TaskList { selected }) => {
            *selected = (*selected).min(count.saturating_sub(1));
            Some(*selected)
        }
        _ => None,
    };
    let (theme, width) = (&app.theme, usize::from(area.width));
    let mut summary = Styled::of(" ", Style::new());
    summary.append(match counts(app, true) {
        counts if counts.is_empty() => Styled::of(
            if count == 0 { "No tasks yet" } else { "Tasks" },
            theme.muted,
        ),
        counts => counts,
    });
    paint::rows([&summary.cut(width)], cut_top(&mut area, 1), cells);

    // With too many for two rows each, the quiet ones get one.
    let tasks = app.board.grouped();
    let is_crowded = 2 * (count + 1) > usize::from(area.height);
    let mut lines = Vec::new();
    let (mut project, mut must_show) = (None, 0);
    for (index, &(number, entry)) in tasks.iter().enumerate() {
        let task = &entry.task;
        if project.replace(&task.identity.project) != Some(&task.identity.project) {
            lines.extend([Line::Blank, Line::Project(task)]);
        }
        let is_selected = selected == Some(index);
        lines.push(Line::Name(number, entry, is_selected));
        if !is_crowded || task.is_busy() {
            lines.push(Line::Detail(entry, is_selected));
        }
        if is_selected || (selected.is_none() && app.current.as_ref() == Some(&task.id)) {
            must_show = lines.len();
        }
    }
    let visible = lines
        .iter()
        .skip(paint::scroll_to_show(must_show, area.height))
        .take(area.height.into());
    let rows: Vec<_> = visible.map(|line| line.row(app, width)).collect();
    paint::rows(&rows, area, cells);
}

enum Line<'a> {
    Blank,
    Project(&'a Task),
    Name(usize, &'a Entry, bool),
    Detail(&'a Entry, bool),
}

impl Line<'_> {
    fn row(&self, app: &App, width: usize) -> Row {
        let theme = &app.theme;
        let mark = |entry: &Entry| {
            let is_current = app.current.as_ref() == Some(&entry.task.id);
            Styled::of(if is_current { "▌" } else { " " }, theme.accent)
        };
        let (row, is_selected) = match *self {
            Self::Blank => (Row::default(), false),
            Self::Project(task) => {
                let name = format!(" {}", Project::default_name(&task.identity.dir));
                (Styled::of(&name, theme.strong).cut(width), false)
            }
            Self::Name(number, entry, is_selected) => {
                let (glyph, style) = paint::glyph(entry.task.state(), theme);
                let left = mark(entry)
                    .and(&format!("{number} "), theme.muted)
                    .and(glyph, style)
                    .and(&format!(" {}", entry.task.name()), Style::new());
                let right = Styled::of(&elapsed(&entry.task, app).unwrap_or_default(), theme.muted);
                (fit(&left, &right, width.saturating_sub(1)), is_selected)
            }
            Self::Detail(entry, is_selected) => {
                let state = entry.task.state();
                let detail = entry.task.detail().filter(|_| entry.task.is_busy());
                let detail =
                    detail.unwrap_or_else(|| format!("{state} · {}", entry.task.identity.agent));
                let style = if state.needs_you() {
                    theme.attention
                } else {
                    theme.muted
                };
                (
                    mark(entry)
                        .and(&format!("    {detail}"), style)
                        .cut(width.saturating_sub(1)),
                    is_selected,
                )
            }
        };
        if is_selected {
            row.style(theme.selected.bold())
        } else {
            row
        }
    }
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

fn counts(app: &App, with_working: bool) -> Styled {
    let count = |which: fn(State) -> bool| {
        app.board
            .entries()
            .filter(|entry| which(entry.task.state()))
            .count()
    };
    let mut counts = Styled::default();
    match count(State::needs_you) {
        0 => {}
        1 => counts.push("◆ 1 needs you", app.theme.attention),
        waiting => counts.push(&format!("◆ {waiting} need you"), app.theme.attention),
    }
    if let (working @ 1.., true) = (count(State::is_working), with_working) {
        let gap = if counts.is_empty() { "" } else { "  " };
        counts.push(&format!("{gap}● {working} working"), app.theme.working);
    }
    counts
}

/// As room runs out, names go and then tasks, the quietest first.
pub fn strip(app: &App, area: Rect, cells: &mut Buffer) {
    let theme = &app.theme;
    let right = counts(app, false);
    let room = usize::from(area.width).saturating_sub(right.width() + 1);
    let tasks: Vec<_> = (1..)
        .zip(app.board.entries().map(|entry| &entry.task))
        .collect();
    let is_current = |task: &Task| app.current.as_ref() == Some(&task.id);
    let chip = |&(number, task): &(usize, &Task), with_name: bool| {
        let (glyph, style) = paint::glyph(task.state(), theme);
        let chip = Styled::of(&number.to_string(), theme.muted).and(glyph, style);
        let name = Styled::of(task.name(), Style::new())
            .cut(NAME_CELLS)
            .to_string();
        let style = if is_current(task) {
            theme.accent.bold().underlined()
        } else {
            Style::new()
        };
        match with_name {
            true => chip.and(&name, style).and("  ", Style::new()),
            false => chip.and(" ", Style::new()),
        }
    };

    let mut by_urgency: Vec<usize> = (0..tasks.len()).collect();
    by_urgency.sort_by_key(|&index| {
        let task = tasks[index].1;
        std::cmp::Reverse((
            task.state().needs_you(),
            is_current(task),
            task.is_busy(),
            task.updated,
        ))
    });
    let mut chips: Vec<Option<Styled>> = vec![None; tasks.len()];
    let more = |hidden: usize| Styled::of(&format!("+{hidden}"), theme.muted);
    let short = |index: usize| chip(&tasks[index], false);
    let all_fit = tasks.len() <= room
        && (0..tasks.len())
            .map(|index| short(index).width())
            .sum::<usize>()
            <= room + 1;
    let mut spare = if all_fit {
        room + 1
    } else {
        room.saturating_sub(more(tasks.len()).width())
    };
    for with_name in [false, true] {
        for &index in &by_urgency {
            let chip = chip(&tasks[index], with_name);
            let had = chips[index].as_ref().map_or(0, Styled::width);
            let Some(left) = (spare + had).checked_sub(chip.width()) else {
                break;
            };
            (spare, chips[index]) = (left, Some(chip));
        }
    }
    let hidden = chips.iter().filter(|chip| chip.is_none()).count();
    let mut left = Styled::default();
    chips
        .into_iter()
        .flatten()
        .chain((hidden > 0).then(|| more(hidden)))
        .for_each(|chip| left.append(chip));
    paint::rows(
        [&fit(&Styled::default(), &right, area.width.into())],
        area,
        cells,
    );
    paint::rows([&left.cut(room + 1)], area, cells);
}
