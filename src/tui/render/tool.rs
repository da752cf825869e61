//! Tool calls: a line each, with as much below it as the reader is likely to want.

use std::path::Path;

use ratatui::style::Style;
use ratatui::text::Span;

use super::{Breaks, Context, Row, Styled, diff, duration, gutter, indent, plural};
use crate::model::text::{clean, headline, reveal};
use crate::model::{Tool, ToolCall, ToolKind, ToolStatus};
use crate::tui::keymap::{Action, KeyScope};

const MARGIN: &str = "  ";
const DIFF_ROWS: usize = 14;
const RUNNING_ROWS: usize = 4;
const FAILED_ROWS: usize = 10;
/// The rest is for the reader, which lays out only what is in view.
const UNFOLDED_ROWS: usize = 500;

pub(super) fn rows(call: &ToolCall, width: usize, context: &mut Context) -> Vec<Row> {
    let (theme, workspace) = (context.theme, context.workspace);
    let room = width.saturating_sub(MARGIN.len());
    let mut body = Vec::new();
    if let Some(reason) = &call.denial_reason {
        body.extend(Styled::of(reason, theme.muted).wrap(room, Breaks::Words));
    }
    let (head, head_is_whole) = head(call, width, context);
    if context.unfolded {
        let subject = (!head_is_whole).then(|| subject_rows(&call.tool, room, workspace));
        body.extend(subject.into_iter().flatten());
        body.extend(detail_rows(&call.tool, room, context));
        body.extend(output_rows(&call.output, UNFOLDED_ROWS, room, context));
    } else {
        match call.status {
            _ if call.asking => {}
            ToolStatus::Failed => {
                body.extend(output_rows(&call.output, FAILED_ROWS, room, context))
            }
            ToolStatus::Denied | ToolStatus::Interrupted | ToolStatus::Pending => {}
            ToolStatus::Running | ToolStatus::Completed if !call.tool.edits.is_empty() => {
                let mut diff = edit_rows(&call.tool, room, DIFF_ROWS + 1, context).into_iter();
                body.extend(diff.by_ref().take(DIFF_ROWS));
                body.extend(diff.next().map(|_| more("more", context)));
            }
            ToolStatus::Running => {
                body.extend(output_rows(&call.output, RUNNING_ROWS, room, context))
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
pub(super) fn full_description(tool: &Tool, width: usize, context: &mut Context) -> Vec<Row> {
    [
        subject_rows(tool, width, context.workspace),
        detail_rows(tool, width, context),
    ]
    .concat()
}

/// Also says whether all of the subject is in it.
fn head(call: &ToolCall, width: usize, context: &Context) -> (Row, bool) {
    let theme = context.theme;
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
    let subject = call.tool.subject_in(context.workspace);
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

fn detail_rows(tool: &Tool, width: usize, context: &mut Context) -> Vec<Row> {
    let mut rows = Vec::new();
    if let Some(arguments) = &tool.arguments {
        rows.extend(
            Styled::of(&reveal(arguments), context.theme.muted).wrap(width, Breaks::Anywhere),
        );
    }
    rows.extend(edit_rows(tool, width, usize::MAX, context));
    rows
}

fn edit_rows(tool: &Tool, width: usize, limit: usize, context: &mut Context) -> Vec<Row> {
    let mut rows = Vec::new();
    for edit in tool.edits.iter().take(limit) {
        if tool.edits.len() > 1 || tool.kind != ToolKind::Edit {
            let label = reveal(&edit.label(context.workspace)).into_owned();
            rows.push(Styled::of(&label, context.theme.strong).cut(width));
        }
        rows.extend(diff::rows(
            edit,
            width,
            limit.saturating_sub(rows.len()),
            context,
        ));
    }
    rows
}

/// The last `limit` rows.
fn output_rows(output: &str, limit: usize, width: usize, context: &Context) -> Vec<Row> {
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
    let mut rows: Vec<_> = Styled::of(visible, context.theme.muted)
        .wrap(width, Breaks::Anywhere)
        .collect();
    let excess = rows.len().saturating_sub(limit);
    if start > 0 || excess > 0 || visible.len() < end.len() {
        let hidden = match output[..start].lines().count() {
            0 => "more".to_owned(),
            lines => plural(lines, "earlier line"),
        };
        rows.splice(..excess, [more(&hidden, context)]);
    }
    rows
}

pub(super) fn more(what: &str, context: &Context) -> Row {
    let key = |scope, action| context.keymap.key(scope, action);
    let while_browsing = |action| {
        let browse = key(KeyScope::Leader, Action::Browse);
        format!("{browse}, then {}", key(KeyScope::Browse, action))
    };
    let key = match (context.unfolded, context.has_request) {
        (true, _) => while_browsing(Action::ReadWhole),
        (false, true) => while_browsing(Action::Open),
        (false, false) => key(KeyScope::Anywhere, Action::OpenRequest),
    };
    Span::styled(format!("… {what} ({key})"), context.theme.muted).into()
}
