//! What a task is given: each thing, where it came from, and how it is delivered or why it is not.

use ratatui::style::Style;

use crate::model::{Standing, Supply};
use crate::tui::app::App;
use crate::tui::render::{Breaks, Row, Styled, indent, width_of};

const NOTHING: &str = "Nothing is set up. Instructions, skills, MCP servers, subagents and hooks that you declare once in config.toml, or install as a plugin, reach every agent and are listed here.";
const NAME_CELLS: usize = 28;

pub fn rows(app: &App, width: usize) -> Vec<Row> {
    let (theme, supplies) = (&app.theme, app.supplies());
    let paragraph = |text: &str, style| {
        Styled::of(text, style)
            .wrap(width, Breaks::Words)
            .collect::<Vec<_>>()
    };
    let profile = app
        .settings()
        .profile
        .iter()
        .map(|name| format!(", profile {name}"));
    let mut rows = paragraph(
        &format!(
            "Resources for {}{}",
            app.agent(),
            profile.collect::<String>()
        ),
        theme.accent.bold(),
    );
    match app.next_supplies() {
        Some(Err(fault)) => rows.extend(paragraph(fault, theme.attention)),
        Some(Ok(next)) if next.is_empty() && supplies.is_empty() => {
            rows.extend(paragraph(NOTHING, theme.muted))
        }
        Some(Ok(next))
            if let changes @ [_, ..] = Supply::differences(supplies, next).as_slice() =>
        {
            let text = format!(
                "Changes at the next launch, which /close brings on: {}.",
                changes.join(", ")
            );
            rows.extend(paragraph(&text, theme.attention));
        }
        _ => {}
    }
    let column = supplies
        .iter()
        .map(|it| width_of(&it.name))
        .max()
        .unwrap_or(0)
        .min(NAME_CELLS);
    let origins = supplies.iter().map(|it| it.origin.len()).max().unwrap_or(0) + 2;
    for kind in supplies.chunk_by(|one, next| one.kind == next.kind) {
        rows.push(Row::default());
        rows.extend(paragraph(kind[0].kind.name(), Style::new().bold()));
        for supply in kind {
            let (glyph, style) = match supply.standing {
                Standing::Active => ("✓", theme.success),
                Standing::Unused => ("·", theme.muted),
                Standing::Unsupported | Standing::Faulty => ("✗", theme.attention),
            };
            let padding = " ".repeat(column.saturating_sub(width_of(&supply.name)) + 2);
            let state = match supply.standing {
                Standing::Active => Styled::of(&supply.detail, theme.muted),
                other => Styled::of(&format!("{}: {}", other.name(), supply.detail), style),
            };
            let mut line = Styled::of(&supply.name, Style::new())
                .and(&padding, Style::new())
                .and(&format!("{:origins$}", supply.origin), theme.accent);
            let lead = ratatui::text::Span::styled(format!(" {glyph} "), style);
            line.append(state);
            rows.extend(indent(
                line.wrap(width.saturating_sub(3), Breaks::Words),
                lead,
            ));
        }
    }
    rows
}
