//! The line above the transcript: which task this is, and what it has used.

use jiff::Timestamp;
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

use super::paint;
use crate::config::Config;
use crate::model::{Mode, Settings, Task};
use crate::tui::app::App;
use crate::tui::render::{Styled, ruled, short_name};
use crate::tui::theme::Theme;

const QUOTA_WARNING_PERCENT: u32 = 90;
/// The least of the name that the rest must leave room for.
const NAME_CELLS: usize = 12;
const GAP: &str = "  ";

pub fn draw(app: &App, area: Rect, cells: &mut Buffer) {
    let (theme, width) = (&app.theme, usize::from(area.width));
    let Some(task) = app.entry().map(|entry| &entry.task) else {
        return paint::rows(
            [&ruled(
                &Styled::of("New task", theme.strong),
                &Styled::default(),
                width,
                theme.border,
            )],
            area,
            cells,
        );
    };
    let (glyph, style) = paint::glyph(task.state(), theme);
    let name = Styled::of(task.name(), theme.strong);
    let (chosen, used) = (task.settings.model.as_deref(), task.model_used.as_deref());
    let with_tuning = |model| with_tuning(model, &task.settings);
    let both = chosen
        .zip(used)
        .filter(|(chosen, used)| chosen != used)
        .map(|(chosen, used)| format!("{chosen} → {used}"));
    let either = chosen.or(used).map(str::to_owned);

    // Detail goes as room runs out, but never the mode: yolo must not be out of sight.
    let agent = task.identity.agent.clone() + &task.identity.whereabouts();
    let level = |agent: Option<&str>, model: Option<String>, figures: Styled| {
        let middle = settings(agent, model.as_deref(), task.settings.mode, theme);
        (
            middle,
            figures.and(&format!("{glyph} {}", task.standing()), style),
        )
    };
    let figures = |all_quotas| figures(task, all_quotas, app.now, &app.config, theme);
    let spare = |(middle, right): &(Styled, Styled)| {
        width.saturating_sub(middle.width() + right.width() + 2 * GAP.len())
    };
    let leaving =
        |cells: usize, level| Some(level).filter(|it| spare(it) >= name.width().min(cells));
    let (agent, long) = (Some(agent.as_str()), 2 * NAME_CELLS);
    let level = leaving(
        long,
        level(agent, with_tuning(both.or(either.clone())), figures(true)),
    )
    .or_else(|| leaving(long, level(agent, with_tuning(either), figures(false))))
    .or_else(|| leaving(NAME_CELLS, level(agent, None, figures(false))))
    .or_else(|| leaving(NAME_CELLS, level(agent, None, Styled::default())))
    .unwrap_or_else(|| level(None, None, Styled::default()));

    let name = short_name(task.name(), spare(&level));
    let mut left = Styled::of(&name, theme.strong).and(GAP, theme.muted);
    left.append(level.0);
    if let Some(title) = &task.title {
        left.push(&format!("  {title}"), theme.muted);
    }
    paint::rows([&ruled(&left, &level.1, width, theme.border)], area, cells);
}

fn figures(
    task: &Task,
    all_quotas: bool,
    now: Timestamp,
    config: &Config,
    theme: &Theme,
) -> Styled {
    let mut figures = super::across::check_mark(task, theme);
    if !figures.is_empty() {
        figures.push("  ", theme.muted);
    }
    if let Some(percent) = task.usage.context_percent() {
        figures.push(&format!("ctx {percent}%  "), theme.muted);
    }
    if let Some(cost) = cost(task, config) {
        figures.push(&format!("{cost}  "), theme.muted);
    }
    // A reading from before its window was reset says nothing of now.
    let windows = task.quota.iter().flat_map(|quota| &quota.windows);
    let mut windows: Vec<_> = windows
        .filter(|window| window.resets_at.is_none_or(|reset| reset > now))
        .collect();
    if !all_quotas {
        windows = windows
            .into_iter()
            .max_by_key(|window| window.used_percent)
            .into_iter()
            .collect();
    }
    for window in windows {
        let style = if window.used_percent >= QUOTA_WARNING_PERCENT {
            theme.attention.bold()
        } else {
            theme.muted
        };
        figures.push(
            &format!("{} {}%  ", window.name, window.used_percent),
            style,
        );
    }
    figures
}

/// The agent's own figure, else an estimate from the user's prices.
pub fn cost(task: &Task, config: &Config) -> Option<String> {
    task.usage
        .cost_usd
        // An agent that does not know its model's price reports zero.
        .filter(|&cost| cost > 0.0)
        .map(|cost| format!("${cost:.2}"))
        .or_else(|| {
            let price = task
                .model_used
                .iter()
                .chain(&task.settings.model)
                .find_map(|model| config.prices.get(model))?;
            Some(format!("est. ${:.2}", price.of(&task.tokens)?))
        })
}

pub fn with_tuning(model: Option<String>, settings: &Settings) -> Option<String> {
    let words = model.into_iter().chain(settings.tuning_words());
    words.reduce(|all, word| format!("{all} {word}"))
}

/// Such as `claude · sonnet · safe`.
fn settings(agent: Option<&str>, model: Option<&str>, mode: Mode, theme: &Theme) -> Styled {
    let mut line = Styled::default();
    for part in [agent, model].into_iter().flatten() {
        line.push(&format!("{part} · "), theme.muted);
    }
    line.and(mode.name(), mode_style(mode, theme))
}

pub fn mode_style(mode: Mode, theme: &Theme) -> ratatui::style::Style {
    match mode {
        Mode::Safe => theme.muted,
        Mode::Edits | Mode::Auto | Mode::Plan => theme.accent,
        Mode::Yolo => theme.failure,
    }
}
