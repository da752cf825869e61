//! The pages of the agents that are installed, and of what one has written to stderr.

use ratatui::style::Style;

use crate::tui::app::App;
use crate::tui::render::{Breaks, Row, Styled, indent, width_of};

pub fn agents(app: &App, width: usize) -> Vec<Row> {
    let theme = &app.theme;
    let mut rows = vec![Styled::of("Agents", theme.heading).cut(width)];
    let Some(roster) = &app.inquiries.roster else {
        rows.push(Styled::of("Asking each for its version…", theme.muted).cut(width));
        return rows;
    };
    let cells = roster
        .iter()
        .map(|it| width_of(&it.name))
        .max()
        .unwrap_or(0)
        + 2;
    for agent in roster {
        let (mark, style) = match agent.available {
            true => ("✓ ", theme.success),
            false => ("✗ ", theme.muted),
        };
        let line = Styled::of(mark, style)
            .and(&format!("{:cells$}", agent.name), theme.strong)
            .and(&format!("{} ", agent.title), Style::new())
            .and(agent.version.as_deref().unwrap_or_default(), theme.muted);
        rows.push(line.cut(width));
        if let Some(obstacle) = &agent.obstacle {
            let obstacle = Styled::of(&obstacle.replace('\n', " "), theme.muted);
            rows.extend(indent(
                obstacle.wrap(width.saturating_sub(4), Breaks::Words),
                "    ".into(),
            ));
        }
    }
    rows
}

pub fn diagnostics(app: &App, width: usize) -> Vec<Row> {
    let theme = &app.theme;
    let title = Styled::of("Diagnostics", theme.heading)
        .and("  the end of the agent's stderr", theme.muted);
    let text = match app.inquiries.diagnostics.as_str() {
        "" => Styled::of("It has written nothing there.", theme.muted),
        text => Styled::of(text.trim_end(), Style::new()),
    };
    [title.cut(width)]
        .into_iter()
        .chain(text.wrap(width, Breaks::Anywhere))
        .collect()
}
