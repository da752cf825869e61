//! What a task is given: each thing, where it came from, and how it is delivered or why it is not.

use ratatui::style::Style;

use crate::model::{Process, Supply, SupplyState, Surveyed};
use crate::tui::app::App;
use crate::tui::render::{Breaks, Row, Styled, indent, width_of};

const NOTHING: &str = "Nothing is set up. Instructions, skills, MCP servers, subagents and hooks that you declare once in config.toml, or install as a plugin, reach every agent and are listed here.";
const NAME_CELLS: usize = 24;
const ORIGIN_CELLS: usize = 20;
/// With less room than this beside the columns, the detail goes under them.
const DETAIL_CELLS: usize = 30;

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
    let all = Surveyed::all(task, next);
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
    let widest = |cell: fn(&Supply) -> &str, most| {
        let widths = all.iter().map(|it| width_of(cell(&it.supply)));
        widths.max().unwrap_or(0).min(most)
    };
    let columns = [
        widest(|it| &it.name, NAME_CELLS),
        widest(|it| &it.origin, ORIGIN_CELLS),
    ];
    for kind in all.chunk_by(|one, next| one.supply.kind == next.supply.kind) {
        rows.push(Row::default());
        rows.extend(paragraph(kind[0].supply.kind.name(), Style::new().bold()));
        rows.extend(kind.iter().flat_map(|it| entry(app, it, columns, width)));
    }
    rows
}

fn entry(app: &App, it: &Surveyed, [names, origins]: [usize; 2], width: usize) -> Vec<Row> {
    let (theme, Surveyed { supply, state }) = (&app.theme, it);
    let (glyph, style) = match state {
        SupplyState::Installed | SupplyState::Configured => ("✓", theme.success),
        SupplyState::Available | SupplyState::External => ("·", theme.muted),
        SupplyState::Stale => ("◆", theme.attention),
        SupplyState::Missing | SupplyState::Faulty | SupplyState::Unsupported => {
            ("✗", theme.attention)
        }
    };
    let padded = |text: &str, cells: usize| {
        format!(
            "{text}{}",
            " ".repeat(cells.saturating_sub(width_of(text)) + 2)
        )
    };
    let head = Styled::of(&format!(" {glyph} "), style)
        .and(&padded(&supply.name, names), Style::new())
        .and(&padded(&supply.origin, origins), theme.accent);
    let detail = Styled::of(state.name(), style).and(&format!(": {}", supply.detail), theme.muted);
    let is_beside = head.width() + DETAIL_CELLS <= width;
    let margin = if is_beside { head.width() } else { 5 };
    let lines = detail.wrap(width.saturating_sub(margin), Breaks::Words);
    let mut lines = indent(lines, " ".repeat(margin).into());
    let mut first = head.cut(width);
    if is_beside {
        first.extend(lines.next().into_iter().flatten().skip(1));
    }
    std::iter::once(first).chain(lines).collect()
}
