//! The tasks that match what is typed.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Style;

use super::paint;
use crate::model::Project;
use crate::tui::app::{App, Overlay};
use crate::tui::render::{Styled, duration, fit};

pub fn draw(app: &mut App, area: Rect, cells: &mut Buffer) {
    let Some(Overlay::Picker(picker)) = &mut app.overlay else {
        return;
    };
    let (theme, width) = (&app.theme, usize::from(area.width));
    let matches = picker.matches(&app.board);
    picker.selected = picker.selected.min(matches.len().saturating_sub(1));
    let first = paint::scroll_to_show(picker.selected + 1, area.height);
    let visible = matches
        .iter()
        .enumerate()
        .skip(first)
        .take(area.height.into());
    let rows = visible.map(|(index, entry)| {
        let (task, is_selected) = (&entry.task, index == picker.selected);
        let (glyph, style) = paint::glyph(task.state(), theme);
        let left = Styled::of(if is_selected { "› " } else { "  " }, theme.accent)
            .and(glyph, style)
            .and(&format!(" {}  ", task.name()), Style::new())
            .and(task.title.as_deref().unwrap_or_default(), theme.muted);
        let (project, age) = (
            Project::default_name(&task.identity.dir),
            duration(app.now.duration_since(task.updated)),
        );
        let right = Styled::of(
            &format!("{} · {project} · {age} ago", task.identity.agent),
            theme.muted,
        );
        fit(&left, &right, width).style(if is_selected {
            theme.selected
        } else {
            Style::new()
        })
    });
    let mut rows: Vec<_> = rows.collect();
    if rows.is_empty() {
        rows.push(Styled::of("No task matches.", theme.muted).cut(width));
    }
    paint::rows(&rows, area, cells);
}
