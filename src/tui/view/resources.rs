//! What a task is given: each thing, where it came from, and how it is delivered or why it is not.

use ratatui::style::Style;
use ratatui::text::Span;

use crate::model::{Process, Supply, SupplyState, Surveyed};
use crate::tui::app::App;
use crate::tui::render::{Breaks, Row, Styled, indent};

const NOTHING: &str = "Nothing is set up. Instructions, skills, MCP servers, subagents and hooks that you declare once in config.toml, or install as a plugin, reach every agent and are listed here.";

pub fn rows(app: &App, width: usize) -> Vec<Row> {
    let (theme, task) = (&app.theme, app.entry().map(|entry| &entry.task));
    let paragraph = |text: &str, style| {
        Styled::of(text, style)
            .wrap(width, Breaks::Words)
            .collect::<Vec<_>>()
    };
    let title = match &app.settings().profile {
        Some(profile) => format!("Resources for {}, profile {profile}", app.agent()),
        None => format!("Resources for {}", app.agent()),
    };
    let mut rows = paragraph(&title, theme.accent.bold());
    let next = match app.next_supplies() {
        Some(Ok(next)) => next,
        Some(Err(fault)) => {
            rows.extend(paragraph(fault, theme.attention));
            app.supplies()
        }
        None => return rows,
    };
    let mut all = Surveyed::all(task, next);
    if all.iter().all(|it| it.state == SupplyState::External) {
        rows.extend(paragraph(NOTHING, theme.muted));
    }
    let running = task.filter(|task| task.process != Process::Absent);
    if running.is_some_and(|task| !Supply::differences(&task.supplies, next).is_empty()) {
        rows.extend(paragraph(
            "Changes at the next launch, which /close brings on.",
            theme.attention,
        ));
    }
    for kind in all.chunk_by_mut(|one, next| one.supply.kind == next.supply.kind) {
        rows.push(Row::default());
        rows.extend(paragraph(kind[0].supply.kind.name(), Style::new().bold()));
        kind.sort_by_cached_key(|it| (it.state == SupplyState::External, it.supply.origin.clone()));
        let alike = kind.chunk_by(|one, next| {
            (one.state, &one.supply.origin, &one.supply.detail)
                == (next.state, &next.supply.origin, &next.supply.detail)
        });
        rows.extend(alike.flat_map(|group| group_rows(app, group, width)));
    }
    rows
}

/// A plugin can bring hundreds of which there is the same to say, so it is said once.
fn group_rows(app: &App, group: &[Surveyed], width: usize) -> Vec<Row> {
    let (theme, Surveyed { supply, state }) = (&app.theme, &group[0]);
    let (glyph, style) = match state {
        SupplyState::Installed | SupplyState::Configured => ("✓", theme.success),
        SupplyState::Available | SupplyState::Unused | SupplyState::External => ("·", theme.muted),
        SupplyState::Stale => ("◆", theme.attention),
        SupplyState::Missing | SupplyState::Faulty | SupplyState::Unsupported => {
            ("✗", theme.attention)
        }
    };
    let mut names: Vec<_> = group.iter().map(|it| it.supply.name.as_str()).collect();
    names.dedup();
    let mut text = Styled::of(&names.join(", "), Style::new());
    let facts = Styled::of(&supply.origin, theme.accent)
        .and(" · ", theme.muted)
        .and(state.name(), style)
        .and(&format!(": {}", supply.detail), theme.muted);
    let room = width.saturating_sub(3);
    text.push(
        if text.width() + 2 + facts.width() <= room {
            "  "
        } else {
            "\n"
        },
        Style::new(),
    );
    text.append(facts);
    indent(
        text.wrap(room, Breaks::Words),
        Span::styled(format!(" {glyph} "), style),
    )
    .collect()
}
