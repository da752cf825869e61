//! A run of calls that only look around, as one line.

use ratatui::style::Style;

use super::{Context, Row, Styled};
use crate::model::text::headline;
use crate::model::{Body, ToolCall, ToolKind, ToolStatus};

/// Whatever went wrong or needs an answer keeps a line of its own.
pub fn foldable<'a>(body: &'a Body, context: &Context) -> Option<&'a ToolCall> {
    let Body::Tool(call) = body else { return None };
    let is_well = call.status.is_open() || call.status == ToolStatus::Completed;
    let is_plain = is_well && !call.asking && call.subagent.is_none();
    (is_plain && !context.unfolded && context.fold.contains(&call.tool.kind)).then_some(call)
}

/// Such as `✓ 3 reads, 1 search  a.rs, b.rs, …`. While one is under way, it names that one.
pub fn run_row(calls: &[&ToolCall], width: usize, context: &Context) -> Row {
    let theme = context.theme;
    let mut counts: Vec<(ToolKind, usize)> = Vec::new();
    for call in calls {
        match counts.iter_mut().find(|(kind, _)| *kind == call.tool.kind) {
            Some((_, count)) => *count += 1,
            None => counts.push((call.tool.kind, 1)),
        }
    }
    let counts: Vec<_> = counts.into_iter().map(tally).collect();
    let open = calls.iter().rfind(|call| call.status.is_open());
    let (mut line, named) = match open {
        Some(open) => (Styled::of("● ", theme.working), std::slice::from_ref(open)),
        None => (Styled::of("✓ ", theme.success), calls),
    };
    line.push(&counts.join(", "), theme.muted);
    for (index, call) in named.iter().take(width / 2).enumerate() {
        line.push(if index == 0 { "  " } else { ", " }, theme.muted);
        let subject = headline(&call.tool.subject_in(context.workspace));
        let name = match call.tool.kind {
            ToolKind::Read => subject.rsplit('/').next().unwrap_or_default(),
            _ => &subject,
        };
        line.push(name, Style::new());
    }
    line.cut(width)
}

fn tally((kind, count): (ToolKind, usize)) -> String {
    let (one, several) = match kind {
        ToolKind::Read => ("read", "reads"),
        ToolKind::Search => ("search", "searches"),
        ToolKind::Fetch => ("fetch", "fetches"),
        ToolKind::Shell => ("command", "commands"),
        ToolKind::Edit => ("edit", "edits"),
        ToolKind::Mcp | ToolKind::Subagent | ToolKind::Other => ("call", "calls"),
    };
    format!("{count} {}", if count == 1 { one } else { several })
}
