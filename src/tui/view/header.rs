//! The line above the transcript: which task this is, and what it has used.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

use super::paint;
use crate::model::{Mode, Settings};
use crate::tui::app::App;
use crate::tui::render::{Styled, fit};
use crate::tui::theme::Theme;

pub fn draw(app: &App, area: Rect, cells: &mut Buffer) {
    let theme = &app.theme;
    let Some(entry) = app.entry() else {
        return paint::rows(
            [&Styled::of("New task", theme.strong).cut(area.width.into())],
            area,
            cells,
        );
    };
    let task = &entry.task;
    let (glyph, style) = paint::glyph(task.state(), theme);
    let mut right = Styled::default();
    if let Some(percent) = task.usage.context_percent() {
        right.push(&format!("ctx {percent}%  "), theme.muted);
    }
    if let Some(cost) = task.usage.cost_usd {
        right.push(&format!("${cost:.2}  "), theme.muted);
    }
    right.push(&format!("{glyph} {}", task.state()), style);

    // The name gives way before the mode does: yolo must never be out of sight.
    let room = usize::from(area.width).saturating_sub(right.width() + 1);
    let model = task.model_used.as_deref();
    let choices = [model.or(task.settings.model.as_deref()), None]
        .map(|model| settings(&task.identity.agent, model, &task.settings, theme));
    let name = Styled::of(task.name(), theme.strong);
    let [full, short] = choices;
    let chosen = if name.width() + 2 + full.width() <= room {
        full
    } else {
        short
    };
    let name = name
        .cut(room.saturating_sub(chosen.width() + 2))
        .to_string();
    let mut left = Styled::of(&name, theme.strong).and("  ", theme.muted);
    left.append(chosen);
    if let Some(title) = &task.title {
        left.push(&format!("  {title}"), theme.muted);
    }
    paint::rows([&fit(&left, &right, area.width.into())], area, cells);
}

/// Such as `claude · sonnet · safe`.
pub fn settings(agent: &str, model: Option<&str>, settings: &Settings, theme: &Theme) -> Styled {
    let mut line = Styled::default();
    for part in [Some(agent), model, model.and(settings.effort.as_deref())]
        .into_iter()
        .flatten()
    {
        line.push(&format!("{part} · "), theme.muted);
    }
    let style = if settings.mode == Mode::Yolo {
        theme.failure
    } else {
        theme.muted
    };
    line.and(settings.mode.name(), style)
}
