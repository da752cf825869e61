//! Under the composer of a new task: its choices, each above the key that changes it.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Style;

use super::{header, paint};
use crate::tui::app::App;
use crate::tui::keymap::{Action, KeyScope};
use crate::tui::render::{Styled, short_path, width_of};

const GAP: usize = 3;

pub fn draw(app: &App, area: Rect, cells: &mut Buffer) {
    let (muted, width) = (app.theme.muted, usize::from(area.width));
    let (mut values, mut keys) = (Styled::of(" ", muted), Styled::of(" ", muted));
    for (value, style, scope, action) in choices(app) {
        let key = app.keymap.key(scope, action);
        let column = width_of(&value).max(width_of(&key)) + GAP;
        let padded = |text: &str| format!("{text}{}", " ".repeat(column - width_of(text)));
        values.push(&padded(&value), style);
        keys.push(&padded(&key), muted);
    }
    let project = app.config.places.abbreviate(&app.form.dir);
    let short = short_path(&project, width.saturating_sub(values.width()));
    values.push(&short.unwrap_or(project), Style::new());
    keys.push(&app.keymap.key(KeyScope::Leader, Action::Project), muted);
    paint::rows([&values.cut(width), &keys.cut(width)], area, cells);
}

/// All but the project. One that has nothing to choose from is left out.
fn choices(app: &App) -> Vec<(String, Style, KeyScope, Action)> {
    let (theme, settings, plain) = (&app.theme, &app.form.settings, Style::new());
    let mut choices = Vec::new();
    if app.config.profiles.usable().next().is_some() {
        let name = app.new_profile().map_or("no profile", |it| &it.name);
        choices.push((
            name.to_owned(),
            theme.accent,
            KeyScope::Leader,
            Action::Profile,
        ));
    }
    if app.is_racing() {
        let racers: Vec<_> = app.across.racers.iter().map(ToString::to_string).collect();
        let race = format!("race: {}", racers.join(", "));
        choices.push((race, plain, KeyScope::Leader, Action::Race));
    } else {
        let model = header::with_tuning(settings.model.clone(), settings);
        let model = model.unwrap_or_else(|| "default model".to_owned());
        choices.push((
            app.form.agent.clone(),
            plain,
            KeyScope::Composer,
            Action::Queue,
        ));
        choices.push((model, plain, KeyScope::Leader, Action::Model));
    }
    let (mode, style) = (
        settings.mode.name(),
        header::mode_style(settings.mode, theme),
    );
    choices.push((mode.to_owned(), style, KeyScope::Composer, Action::NextMode));
    // Racers always get worktrees.
    if !app.is_racing() {
        let place = if app.wants_worktree() {
            "worktree"
        } else {
            "in place"
        };
        choices.push((place.to_owned(), plain, KeyScope::Leader, Action::Worktree));
    }
    let is_away = app.new_runner().is_some();
    if is_away || app.config.runners.configured().next().is_some() {
        let style = if is_away { theme.accent } else { plain };
        let runner = format!("on {}", app.new_runner_name());
        choices.push((runner, style, KeyScope::Leader, Action::Runner));
    }
    choices
}
