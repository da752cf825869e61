//! Tool calls: a line each, with as much below it as the reader is likely to want.

use std::path::Path;

use ratatui::style::Style;
use ratatui::text::Span;

use super::{Breaks, Palette, Row, Styled, diff, duration, gutter, indent, plural};
use crate::model::text::{clean, headline, reveal};
use crate::model::{Tool, ToolCall, ToolKind, ToolStatus};
use crate::tui::keymap::{Action, Scope};

const MARGIN: &str = "  ";
const DIFF_ROWS: usize = 14;
const RUNNING_ROWS: usize = 4;
const FAILED_ROWS: usize = 10;
/// The rest is for the reader, which lays out only what is in view.
const UNFOLDED_ROWS: usize = 500;

pub(super) fn rows(call: &ToolCall, width: usize, palette: &mut Palette) -> Vec<Row> {
    let (theme, workspace) = (palette.theme, palette.workspace);
    let room = width.saturating_sub(MARGIN.len());
    let mut body = Vec::new();
    if let Some(reason) = &call.denial_reason {
        body.extend(Styled::of(reason, theme.muted).wrap(room, Breaks::Words));
    }
    let (head, head_is_whole) = head(call, width, palette);
    if palette.unfolded {
        let subject = (!head_is_whole).then(|| subject_rows(&call.tool, room, workspace));
        body.extend(subject.into_iter().flatten());
        body.extend(detail_rows(&call.tool, room, palette));
        body.extend(output_rows(&call.output, UNFOLDED_ROWS, room, palette));
    } else {
        match call.status {
            _ if call.asking => {}
            ToolStatus::Failed => {
                body.extend(output_rows(&call.output, FAILED_ROWS, room, palette))
            }
            ToolStatus::Denied | ToolStatus::Interrupted | ToolStatus::Pending => {}
            ToolStatus::Running | ToolStatus::Completed if !call.tool.edits.is_empty() => {
                let mut diff = edit_rows(&call.tool, room, DIFF_ROWS + 1, palette).into_iter();
                body.extend(diff.by_ref().take(DIFF_ROWS));
                body.extend(diff.next().map(|_| more("more", palette)));
            }
            ToolStatus::Running => {
                body.extend(output_rows(&call.output, RUNNING_ROWS, room, palette))
            }
            ToolStatus::Completed
                if call.tool.kind == ToolKind::Subagent && !call.output.is_empty() =>
            {
                body.push(Styled::of(&headline(&call.output), theme.muted).cut(room));
            }
            ToolStatus::Completed => {}
        }
    }
    std::iter::once(head)
        .chain(indent(body, gutter(MARGIN, Style::new())))
        .collect()
}

/// Everything that allowing the call would allow, with nothing cut and nothing invisible.
pub(super) fn full_description(tool: &Tool, width: usize, palette: &mut Palette) -> Vec<Row> {
    [
        subject_rows(tool, width, palette.workspace),
        detail_rows(tool, width, palette),
    ]
    .concat()
}

/// Also says whether all of the subject is in it.
fn head(call: &ToolCall, width: usize, palette: &Palette) -> (Row, bool) {
    let theme = palette.theme;
    let (glyph, style, word) = match call.status {
        _ if call.asking => ("◆ ", theme.attention, " waits for you"),
        ToolStatus::Pending => ("○ ", theme.muted, ""),
        ToolStatus::Running => ("● ", theme.working, ""),
        ToolStatus::Completed => ("✓ ", theme.success, ""),
        ToolStatus::Failed => ("✗ ", theme.failure, " failed"),
        ToolStatus::Denied => ("✗ ", theme.attention, " denied"),
        ToolStatus::Interrupted => ("■ ", theme.muted, " stopped"),
    };
    let mut end = diff::counts(&call.tool.edits, theme);
    let gap = if end.is_empty() || word.is_empty() {
        ""
    } else {
        " "
    };
    end.push(&format!("{gap}{word}"), style);
    if let Some(took) = call.took.filter(|took| took.as_secs() > 0) {
        end.push(&format!(" {}", duration(took)), theme.muted);
    }
    let subject = call.tool.subject_in(palette.workspace);
    let short = headline(&subject);
    let start = Styled::of(glyph, style)
        .and(&format!("{} ", headline(call.tool.verb())), theme.muted)
        .and(&short, Style::new());
    let room = width.saturating_sub(end.width() + 1);
    let mut row = start.cut(room);
    row.spans.push(" ".into());
    row.spans.extend(end.cut(width).spans);
    (row, short == subject && start.width() <= room)
}

fn subject_rows(tool: &Tool, width: usize, workspace: &Path) -> Vec<Row> {
    let subject = match tool.kind {
        ToolKind::Other => format!("{} {}", tool.name, tool.subject),
        _ => tool.subject_in(workspace),
    };
    let subject = Styled::of(&reveal(subject.trim_end_matches('\n')), Style::new());
    subject.wrap(width, Breaks::Anywhere).collect()
}

fn detail_rows(tool: &Tool, width: usize, palette: &mut Palette) -> Vec<Row> {
    let mut rows = Vec::new();
    if let Some(arguments) = &tool.arguments {
        rows.extend(
            Styled::of(&reveal(arguments), palette.theme.muted).wrap(width, Breaks::Anywhere),
        );
    }
    rows.extend(edit_rows(tool, width, usize::MAX, palette));
    rows
}

fn edit_rows(tool: &Tool, width: usize, limit: usize, palette: &mut Palette) -> Vec<Row> {
    let mut rows = Vec::new();
    for edit in tool.edits.iter().take(limit) {
        if tool.edits.len() > 1 || tool.kind != ToolKind::Edit {
            let label = reveal(&edit.label(palette.workspace)).into_owned();
            rows.push(Styled::of(&label, palette.theme.strong).cut(width));
        }
        rows.extend(diff::rows(
            edit,
            width,
            limit.saturating_sub(rows.len()),
            palette,
        ));
    }
    rows
}

/// The last `limit` rows.
fn output_rows(output: &str, limit: usize, width: usize, palette: &Palette) -> Vec<Row> {
    let output = output.trim_end();
    if output.is_empty() {
        return Vec::new();
    }
    let mut line_starts = output.rmatch_indices('\n').map(|(end, _)| end + 1);
    let start = line_starts.nth(limit - 1).unwrap_or(0);
    let end = clean(&output[start..]);
    // No more than this can be in view, however long the lines are.
    let bytes = limit.saturating_mul(width.max(1) * 4);
    let visible = &end[end.ceil_char_boundary(end.len().saturating_sub(bytes))..];
    let mut rows: Vec<_> = Styled::of(visible, palette.theme.muted)
        .wrap(width, Breaks::Anywhere)
        .collect();
    let excess = rows.len().saturating_sub(limit);
    if start > 0 || excess > 0 || visible.len() < end.len() {
        let hidden = match output[..start].lines().count() {
            0 => "more".to_owned(),
            lines => plural(lines, "earlier line"),
        };
        rows.splice(..excess, [more(&hidden, palette)]);
    }
    rows
}

pub(super) fn more(what: &str, palette: &Palette) -> Row {
    let key = |scope, action| palette.keymap.key(scope, action);
    let while_browsing = |action| {
        let browse = key(Scope::Leader, Action::Browse);
        format!("{browse}, then {}", key(Scope::Browse, action))
    };
    let key = match (palette.unfolded, palette.has_request) {
        (true, _) => while_browsing(Action::ReadWhole),
        (false, true) => while_browsing(Action::Open),
        (false, false) => key(Scope::Anywhere, Action::OpenRequest),
    };
    Span::styled(format!("… {what} ({key})"), palette.theme.muted).into()
}
