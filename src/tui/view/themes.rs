//! The theme picker: the list, and beside it a sample of all that a theme colours.

use jiff::Timestamp;
use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::Style;
use ratatui::widgets::{Clear, Widget};

use super::{Targets, menu, paint};
use crate::config::Colors;
use crate::model::{
    Body, Change, Delivery, FileEdit, Message, State, Tool, ToolCall, ToolKind, ToolStatus,
};
use crate::tui::app::App;
use crate::tui::render::{Breaks, Context, Row, Styled, indent, item_rows, markdown_rows};

const LIST_WIDTH: u16 = 34;

const REPLY: &str = "## Cause\n\nThe cookie is set **after** `redirect`:\n\n```rust\n\
    // Save first.\nfn login(user: &User) -> Page {\n    redirect(\"/home\", 302)\n}\n```";
const PATCH: &str = "@@ -41 +41 @@\n-session.drop();\n+session.save();\n";

pub fn draw(app: &mut App, area: Rect, cells: &mut Buffer) -> Targets {
    let widths = [Constraint::Length(LIST_WIDTH), Constraint::Fill(1)];
    let [list, beside] = Layout::horizontal(widths).areas(area);
    let width = usize::from(beside.width.saturating_sub(paint::BOX_COLUMNS));
    let remark = match app.themes.colors {
        Colors::True | Colors::Indexed => None,
        Colors::Ansi => {
            Some("This terminal has 16 colours, so a theme with others looks like `terminal`.")
        }
        Colors::None => Some("Colour is off, so every theme looks the same."),
    };
    let mut rows = Vec::new();
    if let Some(remark) = app.shown_theme.fault.as_deref().or(remark) {
        rows.extend(Styled::of(remark, app.theme.attention).wrap(width, Breaks::Words));
        rows.push(Row::default());
    }
    rows.extend(sample(app, width));
    let inner = paint::popup(
        &paint::Labels::default(),
        rows.len(),
        &app.theme,
        beside,
        cells,
    );
    paint::rows(&rows, inner, cells);
    // The list shrinks as it is filtered, and must not uncover half of each row behind it.
    Clear.render(
        Rect {
            y: inner.y.saturating_sub(1),
            ..list
        }
        .intersection(list),
        cells,
    );
    app.menu()
        .map(|picker| menu::draw(app, picker, list, cells))
        .unwrap_or_default()
}

fn sample(app: &mut App, width: usize) -> Vec<Row> {
    let mut states = Styled::default();
    for state in [
        State::AwaitingAnswer,
        State::Working,
        State::Completed,
        State::Failed,
    ] {
        let (glyph, style) = paint::glyph(state, &app.theme);
        let word = if state.needs_you() {
            "asks".to_owned()
        } else {
            state.to_string()
        };
        states.push(&format!("{glyph} {word}  "), style);
    }
    let context = &mut Context::new(&app.theme, &app.keymap, &mut app.highlights, &mut app.links)
        .folding(&[], false);
    let prompt = Body::User {
        message: Message::new("Fix the login redirect".to_owned(), app.now),
        steer: false,
        delivery: Some(Delivery::Accepted),
    };
    let reply = markdown_rows(REPLY, Style::new(), width.saturating_sub(2), context);
    [
        vec![states.cut(width)],
        item_rows(&prompt, width, context),
        indent(reply, "  ".into()).collect(),
        item_rows(&edit(app.now), width, context),
    ]
    .join(&Row::default())
}

fn edit(now: Timestamp) -> Body {
    let edit = FileEdit {
        path: "src/login.rs".into(),
        change: Change::Update,
        moved_to: None,
        patch: PATCH.to_owned(),
    };
    let tool = Tool {
        edits: vec![edit],
        ..Tool::new("", ToolKind::Edit, "")
    };
    Body::Tool(ToolCall {
        status: ToolStatus::Completed,
        ..ToolCall::new("".into(), tool, now)
    })
}
