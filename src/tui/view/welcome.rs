//! What a task that has not started shows: the agents to choose from.

use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Rect};
use ratatui::style::Style;

use super::paint;
use crate::model::State;
use crate::session::AgentChoice;
use crate::tui::app::App;
use crate::tui::keymap::{Action, KeyScope};
use crate::tui::render::{Breaks, Row, Styled, indent};
use crate::tui::theme::Theme;

const COLUMNS: u16 = 66;
/// It is placed as if it had this many, so that it holds still when an agent's needs open.
const ROWS: u16 = 10;

pub fn draw(app: &App, area: Rect, cells: &mut Buffer) {
    let mut area = area.centered_horizontally(Constraint::Max(COLUMNS));
    let (theme, width) = (&app.theme, usize::from(area.width));
    let any_ready = app.form.agents.iter().any(|agent| agent.obstacle.is_none());
    let intro = Styled::of("Type a request and press ", theme.muted)
        .and(
            &app.keymap.key(KeyScope::Composer, Action::Send),
            theme.accent,
        )
        .and(". ", theme.muted)
        .and(
            &app.keymap.key(KeyScope::Composer, Action::Queue),
            theme.accent,
        )
        .and(" picks the agent.", theme.muted);
    let tour = Styled::of("/demo", theme.accent).and(
        " is a two-minute tour that needs no agent, key or network.",
        theme.muted,
    );
    let mut paragraphs = vec![match any_ready {
        true => intro,
        false => Styled::of("No agent is ready yet.", theme.strong)
            .and(
                " Install one and start again, or give the built-in one a model. ",
                theme.muted,
            )
            .and(
                &app.keymap.key(KeyScope::Composer, Action::Queue),
                theme.accent,
            )
            .and(" shows what each needs.", theme.muted),
    }];
    paragraphs.extend((!any_ready).then(|| tour.clone()));
    let mut rows = vec![banner(theme).cut(width), Row::default()];
    rows.extend(
        paragraphs
            .iter()
            .flat_map(|text| text.wrap(width, Breaks::Words)),
    );
    rows.push(Row::default());
    // The rest would only be a list of what the user lacks.
    let is_shown = |agent: &&AgentChoice| {
        !any_ready || agent.obstacle.is_none() || agent.name == app.form.agent
    };
    for AgentChoice { name, obstacle, .. } in app.form.agents.iter().filter(is_shown) {
        let is_chosen = match app.is_racing() {
            true => app.across.racers.iter().any(|racer| racer.agent == *name),
            false => *name == app.form.agent,
        };
        let style = match obstacle {
            _ if is_chosen => theme.accent.bold(),
            Some(_) => theme.muted,
            None => Style::new(),
        };
        rows.push(
            Styled::of(if is_chosen { "› " } else { "  " }, style)
                .and(name, style)
                .cut(width),
        );
        // What this machine lacks says nothing of a runner.
        if let (Some(obstacle), true) = (obstacle, is_chosen && app.new_runner().is_none()) {
            let obstacle = Styled::of(obstacle, theme.attention);
            rows.extend(indent(
                obstacle.wrap(width.saturating_sub(4), Breaks::Words),
                "    ".into(),
            ));
        }
    }
    if any_ready && app.board.is_known_empty() {
        rows.push(Row::default());
        rows.extend(tour.wrap(width, Breaks::Words));
    }
    // The banner is the first to go.
    let is_crowded = rows.len() > area.height.into();
    let spare_rows = area.height.saturating_sub(paint::height_of(rows.len()));
    let above = (area.height.saturating_sub(ROWS) * 2 / 5).min(spare_rows);
    paint::cut_top(&mut area, above);
    paint::rows(&rows[if is_crowded { 2 } else { 0 }..], area, cells);
}

fn banner(theme: &Theme) -> Styled {
    let mut banner = Styled::default();
    for state in [State::AwaitingAnswer, State::Working, State::Completed] {
        let (glyph, style) = paint::glyph(state, theme);
        banner.push(&format!("{glyph} "), style);
    }
    banner
        .and(" agent-tui", theme.strong)
        .and("  one terminal for all your coding agents", theme.muted)
}
