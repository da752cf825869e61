//! The card of a request: a preview while it waits, and all of it once the user opens it.

use ratatui::buffer::Buffer;
use ratatui::layout::{Margin, Rect};

use super::hints::{self, Hint};
use super::paint::{self, BOX_COLUMNS, Labels, cut_bottom, height_of};
use crate::config::Places;
use crate::model::text::headline;
use crate::model::{Ask, Request, RequestId, Task, ToolKind};
use crate::tui::app::{App, OpenRequest, Overlay, Target, applies};
use crate::tui::keymap::{Action, KeyScope, Keymap};
use crate::tui::render::{self, Answering, Context, Row, Styled, short_name, short_path};
use crate::tui::theme::Theme;

/// What is left of a name that gives way to the place.
const NAME_CELLS: usize = 18;

/// The rows of the request last drawn, which can be thousands.
#[derive(Default)]
pub struct Layout {
    of: Option<(RequestId, usize, Answering, Option<Action>)>,
    /// The generation of highlights that it lacked colours from.
    lacked: Option<u64>,
    rows: Vec<Row>,
}

pub fn draw(app: &mut App, area: &mut Rect, cells: &mut Buffer) {
    let requests = app.board.requests();
    let mut open = match &mut app.overlay {
        Some(Overlay::Request(open)) => Some(open),
        _ => None,
    };
    let position = requests.iter().position(|(task, request)| match &open {
        Some(open) => request.id == open.id,
        None => Some(&task.id) == app.current.as_ref(),
    });
    (app.drawn.request, app.drawn.has_request) = (None, !requests.is_empty());
    let Some(position) = position.filter(|_| area.height >= 3) else {
        return;
    };
    let (task, request) = requests[position];
    app.drawn.request = Some(request.id.clone());

    let (theme, layout) = (&app.theme, &mut app.drawn.card);
    let width = usize::from(area.width.saturating_sub(BOX_COLUMNS));
    let most = usize::from(if open.is_some() {
        area.height - 2
    } else {
        (area.height / 4).clamp(1, 8)
    });
    let (answering, armed) = open
        .as_ref()
        .map(|open| (open.answering.clone(), open.armed))
        .unwrap_or_default();
    let of = Some((request.id.clone(), width, answering.clone(), armed));
    let (generation, misses) = (app.highlights.generation(), app.highlights.misses());
    if layout.of != of || layout.lacked.is_some_and(|lacked| lacked != generation) {
        let mut context = Context::new(theme, &app.keymap, &mut app.highlights, &mut app.links)
            .within(&task.identity.dir);
        let cursor_row;
        (layout.rows, cursor_row) =
            render::request_rows(request, &answering, armed, width, &mut context);
        layout.of = of;
        layout.lacked = (app.highlights.misses() > misses).then_some(generation);
        if let (Some(open), Some(row)) = (&mut open, cursor_row) {
            open.scroll = open.scroll.clamp((row + 1).saturating_sub(most), row);
        }
    }
    let shown = layout.rows.len().clamp(1, most);
    let last_start = layout.rows.len().saturating_sub(shown);
    let (start, keys) = match open {
        None => (
            0,
            vec![(
                app.keymap.key(KeyScope::Anywhere, Action::OpenRequest),
                "answer",
            )],
        ),
        Some(open) => {
            open.scroll = open.scroll.min(last_start);
            open.drawn_armed = open.armed;
            app.drawn.page_rows = shown.saturating_sub(1);
            (
                open.scroll,
                keys(&app.keymap, request, open, open.answerable_from <= app.now),
            )
        }
    };

    let mut top_right = Styled::default();
    for (arrow, count) in [('↑', start), ('↓', last_start - start)]
        .into_iter()
        .filter(|&(_, count)| count > 0)
    {
        let gap = if top_right.is_empty() { "" } else { " " };
        top_right.push(&format!("{gap}{arrow} {count}"), theme.attention.bold());
    }
    if !top_right.is_empty() {
        top_right.push(
            if last_start == 1 {
                " more line"
            } else {
                " more lines"
            },
            theme.attention.bold(),
        );
    }
    if requests.len() > 1 {
        let gap = if top_right.is_empty() { "" } else { " · " };
        top_right.push(
            &format!("{gap}{} of {}", position + 1, requests.len()),
            theme.muted,
        );
    }
    let room = width.saturating_sub(paint::cells_beside(&top_right) + " in ".len());
    let with_place = |name_cells| {
        let title = title(task, request, name_cells, theme);
        let place = place(
            task,
            request,
            &app.config.places,
            room.saturating_sub(title.width()),
        )?;
        Some(title.and(&format!(" in {place}"), theme.muted))
    };
    let labels = Labels {
        top_left: with_place(width)
            .or_else(|| with_place(NAME_CELLS))
            .unwrap_or_else(|| title(task, request, width / 3, theme)),
        top_right,
        bottom_left: hints::line(keys, width, theme),
    };
    let inner = paint::boxed(
        &labels,
        theme.attention,
        cut_bottom(area, height_of(shown + 2)),
        cells,
    );
    paint::rows(layout.rows.iter().skip(start), inner, cells);
    app.drawn.panes.push(inner);
    app.drawn
        .targets
        .push((inner.outer(Margin::new(2, 1)), Target::Request));
}

fn keys(keymap: &Keymap, request: &Request, open: &OpenRequest, can_answer: bool) -> Vec<Hint> {
    use Action::*;
    let meanings: &[(Action, &'static str)] = match &request.ask {
        _ if open.words.is_some() => return Vec::new(),
        _ if !can_answer => &[],
        Ask::Permission { .. } => &[
            (Allow, "once"),
            (AllowForTask, "this task"),
            (AllowAlways, "always"),
            (Deny, "deny"),
            (DenyWithReason, "deny and say why"),
        ],
        Ask::Question { .. } => &[
            (Choose, "choose"),
            (Allow, "send these"),
            (DenyWithReason, "type an answer"),
            (Deny, "decline"),
        ],
        Ask::Plan { .. } => &[
            (Allow, "go ahead"),
            (AllowForTask, "and allow edits"),
            (DenyWithReason, "give feedback"),
            (Deny, "reject"),
        ],
        Ask::Trust { .. } => &[(Allow, "trust"), (Deny, "do not")],
    };
    let question = open.question(&request.ask);
    let offered = meanings
        .iter()
        .chain(&[(Back, "later")])
        .filter(|(action, _)| applies(*action, request, question));
    let hint = |&(action, meaning): &(Action, &'static str)| match (action, question) {
        (Choose, Some(question)) => (
            format!(
                "{}–{}",
                keymap.key(KeyScope::Question, Choose),
                question.choices.len().min(9)
            ),
            meaning,
        ),
        _ => (keymap.key(KeyScope::Request, action), meaning),
    };
    offered.map(hint).collect()
}

fn title(task: &Task, request: &Request, name_cells: usize, theme: &Theme) -> Styled {
    let wish = match &request.ask {
        Ask::Permission { tool, .. } if tool.kind == ToolKind::Other => "wants to use a tool",
        Ask::Permission { tool, .. } => &format!("wants to {}", tool.verb()),
        Ask::Question { .. } => "asks",
        Ask::Plan { .. } => "has a plan",
        Ask::Trust { .. } => "would run this repository's code",
    };
    let subagent = request.subagent.as_ref().and_then(|id| task.subagent(id));
    let subagent = subagent
        .map(|subagent| Styled::of(&headline(&subagent.spawn.description), theme.muted).cut(24));
    let subagent = subagent
        .map(|name| format!(" › {name}"))
        .unwrap_or_default();
    Styled::of(
        &format!("◆ {}", short_name(task.name(), name_cells)),
        theme.attention.bold(),
    )
    .and(
        &format!(" ({}{subagent})", task.identity.agent),
        theme.muted,
    )
    .and(
        &format!(" {wish}{}", task.identity.whereabouts()),
        theme.attention,
    )
}

/// Where it would run, in at most `cells`. The card itself names a place that is not the task's.
fn place(task: &Task, request: &Request, places: &Places, cells: usize) -> Option<String> {
    let dir = match &request.ask {
        Ask::Permission { tool, .. } => tool.dir.as_ref().unwrap_or(&task.identity.dir),
        Ask::Trust { .. } => &task.identity.dir,
        Ask::Question { .. } | Ask::Plan { .. } => return None,
    };
    match task.identity.worktree.is_some() && *dir == task.identity.dir {
        true => short_path("its worktree", cells),
        false => short_path(&places.abbreviate(dir), cells),
    }
}
