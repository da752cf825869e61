//! Every active task on one line, for a narrow screen.

use std::cmp::Reverse;

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Style;

use super::{paint, tasks};
use crate::model::Task;
use crate::tui::app::{App, Choice, Target};
use crate::tui::render::{Styled, fit, short_name};

/// What each task gets of its name, for as long as there is room: from none to all.
const NAME_CELLS: [usize; 4] = [0, 12, 18, usize::MAX];

/// As room runs out, names go and then tasks, the quietest first.
pub fn draw(app: &App, area: Rect, cells: &mut Buffer) -> super::Targets {
    let (theme, right) = (&app.theme, tasks::counts(app, false));
    let room =
        usize::from(area.width).saturating_sub(right.width() + usize::from(!right.is_empty()));
    let mut tasks: Vec<_> = app
        .board
        .entries()
        .filter_map(|entry| Some((entry.number?, &entry.task)))
        .collect();
    tasks.sort_by_key(|&(number, _)| number);
    let is_current = |task: &Task| app.current.as_ref() == Some(&task.id);
    let chip = |index: usize, name_cells: usize| {
        let (number, task) = tasks[index];
        let (glyph, style) = paint::glyph(task.state(), theme);
        let is_new = task.unseen && !is_current(task);
        let mut chip = Styled::of(
            &number.to_string(),
            if is_new {
                theme.accent.bold()
            } else {
                theme.muted
            },
        )
        .and(glyph, style);
        if name_cells > 0 {
            chip.push(
                &short_name(task.name(), name_cells),
                if is_current(task) {
                    theme.accent.bold().underlined()
                } else {
                    Style::new()
                },
            );
            chip.push(if is_new { "•" } else { " " }, theme.accent);
        }
        chip.and(" ", Style::new())
    };

    let mut by_urgency: Vec<usize> = (0..tasks.len()).collect();
    // Not by latest activity, or names would come and go with every streamed word.
    by_urgency.sort_by_key(|&index| {
        let task = tasks[index].1;
        Reverse((
            task.state().needs_you(),
            is_current(task),
            task.is_busy(),
            task.unseen,
        ))
    });
    let more = |hidden: usize| Styled::of(&format!("+{hidden} "), theme.muted);
    let all_fit = tasks.len() <= room
        && by_urgency
            .iter()
            .map(|&index| chip(index, 0).width())
            .sum::<usize>()
            <= room;
    let mut spare = if all_fit {
        room
    } else {
        room.saturating_sub(more(tasks.len()).width())
    };
    let mut chips: Vec<Option<Styled>> = vec![None; tasks.len()];
    'lengthening: for name_cells in NAME_CELLS {
        for &index in &by_urgency {
            let chip = chip(index, name_cells);
            let had = chips[index].as_ref().map_or(0, Styled::width);
            let Some(left) = (spare + had).checked_sub(chip.width()) else {
                break 'lengthening;
            };
            (spare, chips[index]) = (left, Some(chip));
        }
    }
    let hidden = chips.iter().filter(|chip| chip.is_none()).count();
    let mut left = Styled::default();
    let mut targets = Vec::new();
    for (chip, (_, task)) in chips
        .into_iter()
        .zip(&tasks)
        .filter_map(|(chip, task)| Some((chip?, task)))
    {
        let (x, width) = (
            area.x + paint::height_of(left.width()),
            paint::height_of(chip.width()),
        );
        targets.push((
            Rect { x, width, ..area },
            Target::from(Choice::Task(task.id.clone())),
        ));
        left.append(chip);
    }
    if hidden > 0 {
        left.append(more(hidden));
    }
    paint::rows(
        [&fit(&Styled::default(), &right, area.width.into())],
        area,
        cells,
    );
    paint::rows([&left.cut(room)], area, cells);
    targets
}
