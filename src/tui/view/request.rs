//! The card of a request: a preview while it waits, and all of it once the user opens it.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

use super::hints;
use super::paint::{self, BOX_COLUMNS, Labels, cut_bottom, height_of};
use crate::config::Places;
use crate::model::text::reveal;
use crate::model::{Ask, Request, RequestId, Task, ToolKind};
use crate::tui::app::{App, Overlay};
use crate::tui::keymap::{Action, Scope};
use crate::tui::render::{Breaks, Row, Styled, full_description, plural};
use crate::tui::theme::Theme;

/// The rows of the request last drawn, which can be thousands.
#[derive(Default)]
pub struct Layout {
    of: Option<(RequestId, usize)>,
    rows: Vec<Row>,
}

pub fn draw(app: &mut App, area: &mut Rect, cells: &mut Buffer) {
    let requests = app.board.requests();
    let open = match &mut app.overlay {
        Some(Overlay::Request(open)) => Some(open),
        _ => None,
    };
    let position = requests.iter().position(|(task, request)| match &open {
        Some(open) => request.id == open.id,
        None => Some(&task.id) == app.current.as_ref(),
    });
    app.drawn.request = None;
    let Some(position) = position.filter(|_| area.height >= 3) else {
        return;
    };
    let (task, request) = requests[position];
    app.drawn.request = Some(request.id.clone());

    let (theme, layout) = (&app.theme, &mut app.drawn.card);
    let width = usize::from(area.width.saturating_sub(BOX_COLUMNS));
    if layout.of.replace((request.id.clone(), width)) != Some((request.id.clone(), width)) {
        layout.rows = body(task, request, width, theme);
    }
    let most = if open.is_some() {
        area.height - 2
    } else {
        (area.height / 4).clamp(1, 8)
    };
    let shown = layout.rows.len().clamp(1, most.into());
    let last_start = layout.rows.len().saturating_sub(shown);
    let key = |action, meaning| (Scope::Request.key(action), meaning);
    let (start, keys) = match open {
        None => (
            0,
            vec![(Scope::Anywhere.key(Action::OpenRequest), "answer")],
        ),
        Some(open) => {
            open.scroll = open.scroll.min(last_start);
            app.drawn.page_rows = shown.saturating_sub(1);
            let keys = [
                key(Action::Allow, "allow"),
                key(Action::Deny, "deny"),
                key(Action::DenyWithReason, "deny and say why"),
                key(Action::Back, "later"),
            ];
            (
                open.scroll,
                if open.reason.is_some() {
                    Vec::new()
                } else {
                    keys.to_vec()
                },
            )
        }
    };

    let unseen = |arrow, count| match count {
        0 => Styled::default(),
        count => Styled::of(
            &format!("{arrow} {}", plural(count, "more line")),
            theme.attention,
        ),
    };
    let mut top_right = unseen('↑', start);
    if requests.len() > 1 {
        let gap = if start > 0 { " · " } else { "" };
        top_right.push(
            &format!("{gap}{} of {}", position + 1, requests.len()),
            theme.muted,
        );
    }
    let bottom_right = unseen('↓', last_start - start);
    let labels = Labels {
        top_left: title(task, request, &app.config.places, theme),
        top_right,
        bottom_left: hints::line(keys, width.saturating_sub(bottom_right.width() + 3), theme),
        bottom_right,
    };
    let inner = paint::boxed(
        &labels,
        theme.attention,
        cut_bottom(area, height_of(shown + 2)),
        cells,
    );
    paint::rows(layout.rows.iter().skip(start), inner, cells);
}

fn title(task: &Task, request: &Request, places: &Places, theme: &Theme) -> Styled {
    let Ask::Permission { tool, .. } = &request.ask else {
        return Styled::of(task.name(), theme.attention);
    };
    let wish = match tool.kind {
        ToolKind::Other => "use a tool",
        _ => tool.verb(),
    };
    let subagent = if request.subagent.is_some() {
        "'s subagent"
    } else {
        ""
    };
    Styled::of(&format!("◆ {}", task.name()), theme.attention.bold())
        .and(
            &format!(" ({}{subagent})", task.identity.agent),
            theme.muted,
        )
        .and(&format!(" wants to {wish}"), theme.attention)
        .and(
            &format!(
                " in {}",
                places.abbreviate(tool.dir.as_ref().unwrap_or(&task.identity.dir))
            ),
            theme.muted,
        )
}

fn body(task: &Task, request: &Request, width: usize, theme: &Theme) -> Vec<Row> {
    let Ask::Permission { tool, note } = &request.ask else {
        return Vec::new();
    };
    let mut rows = full_description(tool, width, &task.identity.dir, theme);
    // The title may be cut short, and an unexpected place must not be.
    let elsewhere = tool.dir.as_ref().filter(|dir| **dir != task.identity.dir);
    let elsewhere = elsewhere.map(|dir| format!("in {}", dir.display()));
    for remark in elsewhere.iter().chain(note) {
        rows.extend(Styled::of(&reveal(remark), theme.attention).wrap(width, Breaks::Words));
    }
    rows
}
