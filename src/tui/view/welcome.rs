//! What a task that has not started shows: the agents to choose from.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Style;

use super::{header, paint};
use crate::tui::app::App;
use crate::tui::keymap::{Action, Scope};
use crate::tui::render::{Breaks, Row, Styled, indent};

pub fn draw(app: &App, area: Rect, cells: &mut Buffer) {
    let (theme, width) = (&app.theme, usize::from(area.width));
    let intro = Styled::of("Type a request and press ", theme.muted)
        .and(&Scope::Composer.key(Action::Send), theme.accent)
        .and(". ", theme.muted)
        .and(&Scope::Composer.key(Action::Queue), theme.accent)
        .and(" picks the agent.", theme.muted);
    let mut rows: Vec<Row> = intro
        .wrap(width, Breaks::Words)
        .chain([Row::default()])
        .collect();
    for (name, obstacle) in &app.agents {
        let is_chosen = *name == app.form.agent;
        let style = match obstacle {
            _ if is_chosen => theme.accent.bold(),
            Some(_) => theme.muted,
            None => Style::new(),
        };
        let line = Styled::of(if is_chosen { "› " } else { "  " }, style).and(name, style);
        rows.push(
            line.and(
                if obstacle.is_some() {
                    "  not installed"
                } else {
                    ""
                },
                theme.muted,
            )
            .cut(width),
        );
        if let (Some(obstacle), true) = (obstacle, is_chosen) {
            let obstacle = Styled::of(obstacle, theme.attention);
            rows.extend(indent(
                obstacle.wrap(width.saturating_sub(4), Breaks::Words),
                "    ".into(),
            ));
        }
    }
    paint::rows(&rows, area, cells);
}

/// Under the composer.
pub fn choices(app: &App, area: Rect, cells: &mut Buffer) {
    let settings = &app.form.settings;
    let mut line = Styled::of(" ", Style::new());
    line.append(header::settings(
        &app.form.agent,
        settings.model.as_deref(),
        settings,
        &app.theme,
    ));
    line.push(
        &format!(" · in {}", app.config.places.abbreviate(&app.project_root)),
        app.theme.muted,
    );
    paint::rows([&line.cut(area.width.into())], area, cells);
}
