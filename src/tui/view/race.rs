//! A race: how each racer stands, and their diffs side by side.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Style;

use super::paint::{self, cut_top, height_of};
use super::{across, header};
use crate::model::{Progress, Task};
use crate::tui::app::{App, Overlay, RacerFile};
use crate::tui::render::{Breaks, Context, Row, Styled, counted, diff_rows, duration, fit, plural};

const NARROWEST_COLUMN: u16 = 38;

pub fn draw(app: &mut App, mut area: Rect, cells: &mut Buffer) {
    let Some(Overlay::Race(shown)) = &app.overlay else {
        return;
    };
    let (theme, racers) = (&app.theme, app.racers(&shown.race));
    let selected = shown.selected.min(racers.len().saturating_sub(1));
    let title = Styled::of("Race  ", theme.heading).and(&shown.race.name, theme.muted);
    paint::rows(
        [&title.cut(area.width.into())],
        cut_top(&mut area, 1),
        cells,
    );

    let height = height_of(racers.len()).min(area.height / 2);
    let table = standings(app, &racers, selected, area.width.into());
    paint::rows(
        &table[paint::scroll_to_show(selected + 1, height).min(table.len())..],
        cut_top(&mut area, height),
        cells,
    );
    cut_top(&mut area, 1);

    let count = usize::from(area.width / NARROWEST_COLUMN).clamp(1, racers.len().max(1));
    let first = (selected + 1).saturating_sub(count);
    let beside: Vec<_> = racers
        .iter()
        .skip(first)
        .take(count)
        .map(|it| (it.id.clone(), it.name().to_owned()))
        .collect();
    let (width, height) = (
        (area.width + 3) / height_of(count),
        usize::from(area.height.saturating_sub(1)),
    );
    let mut context = Context::new(theme, &app.keymap, &mut app.highlights, &mut app.links);
    let room = usize::from(width.saturating_sub(3));
    let mut lay_out = |id| match shown.diffs.get(id) {
        None => Vec::new(),
        Some(Err(refusal)) => Styled::of(&refusal.message, theme.attention)
            .wrap(room, Breaks::Words)
            .collect(),
        Some(Ok(files)) if files.is_empty() => {
            vec![Styled::of("No changes.", theme.muted).cut(room)]
        }
        Some(Ok(files)) => column(files, room, shown.scroll + height, &mut context),
    };
    let columns: Vec<_> = beside
        .iter()
        .map(|(id, name)| (name, lay_out(id)))
        .collect();
    let longest = columns
        .iter()
        .map(|(_, rows)| rows.len())
        .max()
        .unwrap_or(0);
    let scroll = shown.scroll.min(longest.saturating_sub(height));
    for (index, (name, rows)) in columns.iter().enumerate() {
        let x = area.x + width * height_of(index);
        let mut place = Rect {
            x,
            width: height_of(room),
            ..area
        }
        .intersection(area);
        if index > 0 {
            paint::divider(
                Rect {
                    x: x - 2,
                    width: 1,
                    ..area
                },
                theme.border,
                cells,
            );
        }
        let style = if first + index == selected {
            theme.accent.bold()
        } else {
            theme.muted
        };
        paint::rows(
            [&Styled::of(name, style).cut(room)],
            cut_top(&mut place, 1),
            cells,
        );
        paint::rows(rows.iter().skip(scroll), place, cells);
    }
    if let Some(Overlay::Race(shown)) = &mut app.overlay {
        (shown.scroll, shown.selected) = (scroll, selected);
    }
}

fn standings(app: &App, racers: &[&Task], selected: usize, width: usize) -> Vec<Row> {
    let theme = &app.theme;
    let figures = |task: &&Task| {
        let (tally, (glyph, style)) = (&task.work.tally, paint::glyph(task.state(), theme));
        let running = match task.progress {
            Progress::Running { since, .. } => app.now.duration_since(since),
            _ => Default::default(),
        };
        [
            Styled::of(task.name(), Style::new()),
            Styled::of(glyph, style).and(&format!(" {}", task.standing()), Style::new()),
            across::check_mark(task, theme),
            counted(tally.additions, tally.deletions, theme),
            Styled::of(&plural(tally.files, "file"), theme.muted),
            Styled::of(&duration(task.work.time + running), theme.muted),
            Styled::of(
                &header::cost(task, &app.config).unwrap_or_default(),
                theme.muted,
            ),
        ]
    };
    let table: Vec<_> = racers.iter().map(figures).collect();
    let widths: [_; 7] =
        std::array::from_fn(|at| table.iter().map(|row| row[at].width()).max().unwrap_or(0));
    let row = |(index, figures): (usize, [Styled; 7])| {
        let mut row = Styled::of(if index == selected { "› " } else { "  " }, theme.accent);
        for (figure, width) in figures
            .into_iter()
            .zip(widths)
            .filter(|(_, width)| *width > 0)
        {
            let gap = " ".repeat(width + 2 - figure.width());
            row.append(figure.and(&gap, Style::new()));
        }
        fit(&row, &Styled::default(), width).style(if index == selected {
            theme.selected
        } else {
            Style::new()
        })
    };
    table.into_iter().enumerate().map(row).collect()
}

/// About `limit` rows, if there are as many.
fn column(files: &[RacerFile], width: usize, limit: usize, context: &mut Context) -> Vec<Row> {
    let (theme, mut rows) = (context.theme, Vec::new());
    for (file, edit) in files {
        if rows.len() >= limit {
            break;
        }
        let right = match file.kind.note() {
            Some(note) => Styled::of(note, theme.muted),
            None => counted(file.additions, file.deletions, theme),
        };
        let name = format!(
            "{} {}",
            file.status.letter(),
            crate::model::text::headline(&file.path.text())
        );
        rows.push(fit(&Styled::of(&name, theme.strong), &right, width));
        rows.extend(diff_rows(edit, width, limit - rows.len(), context));
        rows.push(Row::default());
    }
    rows
}
