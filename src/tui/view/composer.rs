//! The box to type in. Its top border says what the agent is doing, and its bottom one what keys do.

use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};

use super::paint::{self, BOX_COLUMNS, Labels};
use super::{hints, tasks};
use crate::model::Entrant;
use crate::tui::app::{App, Overlay, Purpose};
use crate::tui::keymap::{Action, KeyScope};
use crate::tui::render::Styled;

/// A brief is there to be read, so it gets all the room.
pub fn most_rows(app: &App, room: u16) -> u16 {
    successor(app).map_or(room / 3, |_| room).max(3)
}

/// The agent whose brief is being edited.
fn successor(app: &App) -> Option<&Entrant> {
    match &app.overlay {
        Some(Overlay::Field {
            purpose: Purpose::Brief(_, to),
            ..
        }) => Some(to),
        _ => None,
    }
}

pub fn height(app: &mut App, width: u16, most: u16) -> u16 {
    if is_only_hints(app) {
        return 1;
    }
    let rows = app
        .field()
        .field
        .height(width.saturating_sub(BOX_COLUMNS).max(1));
    paint::height_of(rows + 2).clamp(3, most.max(3))
}

/// Returns where the cursor is, if typing goes here.
pub fn draw(app: &mut App, area: Rect, cells: &mut Buffer) -> Option<Position> {
    if is_only_hints(app) {
        let (area, hints) = (
            super::inset(area),
            hints::for_composer(app, area.width.saturating_sub(2).into()),
        );
        paint::rows([&hints.cut(area.width.into())], area, cells);
        return None;
    }
    let is_at_rest = app.armed.is_none() && app.entry().is_some_and(|entry| !entry.task.is_busy());
    let (has_focus, placeholder) = match app.overlay.as_mut().map(Overlay::field) {
        Some(Some((_, placeholder))) => (true, placeholder),
        Some(None) => (false, ""),
        None if app.current.is_none() => (
            true,
            "What should the agent do?   / commands · @ files · ! shell",
        ),
        None if is_at_rest => (true, "/ commands · @ files · ! shell"),
        None => (true, ""),
    };
    let labels = Labels {
        top_left: activity(app),
        top_right: whereabouts(app),
        bottom_left: hints::for_composer(app, area.width.saturating_sub(BOX_COLUMNS).into()),
    };
    let inner = paint::boxed(
        &labels,
        if app.overlay.is_none() && app.typed_command().is_some() {
            app.theme.accent
        } else {
            app.theme.border
        },
        area,
        cells,
    );
    if inner.is_empty() {
        return None;
    }
    let placeholder = Styled::of(placeholder, app.theme.muted).cut(inner.width.into());
    let theme = app.theme.clone();
    let composer = app.field();
    let (rows, cursor) = composer.field.draw(inner.as_size(), &theme);
    paint::rows(
        if composer.is_empty() {
            std::slice::from_ref(&placeholder)
        } else {
            &rows
        },
        inner,
        cells,
    );
    let cursor = Position::new(
        (inner.x + cursor.x).min(area.right() - 1),
        inner.y + cursor.y,
    );
    has_focus.then_some(cursor)
}

/// In a review nothing is typed, until an overlay asks for it.
fn is_only_hints(app: &mut App) -> bool {
    app.review().is_some() && app.overlay.as_mut().and_then(Overlay::field).is_none()
}

fn whereabouts(app: &mut App) -> Styled {
    let is_reading_back = app
        .entry()
        .is_some_and(|entry| !entry.viewport.is_following());
    let text = match app.overlay {
        Some(Overlay::Browse) => app.hit_position().unwrap_or_default(),
        Some(Overlay::Page { .. }) if app.drawn.page_has_more => "↓ more below".to_owned(),
        None if is_reading_back => format!(
            "↓ more below · {}",
            app.keymap.key(KeyScope::Anywhere, Action::PageDown)
        ),
        None if app.config.vim => app.composer().vim.label(),
        None if app.unfolded && app.current.is_some() => "all unfolded".to_owned(),
        _ => String::new(),
    };
    Styled::of(&text, app.theme.accent)
}

fn activity(app: &App) -> Styled {
    if let Some(to) = successor(app) {
        return Styled::of(&format!("Brief for {to}"), app.theme.heading);
    }
    let Some(entry) = app.entry().filter(|entry| entry.task.state().is_working()) else {
        return Styled::default();
    };
    let (theme, task) = (&app.theme, &entry.task);
    let (glyph, style) = paint::glyph(task.state(), theme);
    let glyph = app.spinner().map_or(glyph, |(glyph, _)| glyph);
    let doing = tasks::doing(task, app).unwrap_or_default();
    let elapsed = tasks::elapsed(task, app).map(|elapsed| format!("{elapsed} · "));
    Styled::of(glyph, style).and(
        &format!(" {}{doing}", elapsed.unwrap_or_default()),
        theme.muted,
    )
}
