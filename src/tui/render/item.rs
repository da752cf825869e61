//! Transcript items, other than the agent's texts, to rows.

use ratatui::style::Style;

use super::{Breaks, Context, Row, Styled, band, duration, gutter, indent, plural, request, tool};
use crate::model::{Body, Delivery, Level, Outcome};

/// A turn that took less than this ends without a word.
const WORTH_TIMING_SECONDS: i64 = 10;

/// How many lines of a long message show, folded and unfolded.
const MESSAGE_LINES: [usize; 2] = [12, 500];
const BYTES_PER_LINE: usize = 200;

/// Compact items follow one another with no blank row between them.
pub fn is_compact(body: &Body) -> bool {
    matches!(body, Body::Tool(_) | Body::Notice { .. })
}

pub fn item_rows(body: &Body, width: usize, context: &mut Context) -> Vec<Row> {
    let theme = context.theme;
    let marked = |marker: &'static str, style: Style, text: Styled| {
        let rows = text.wrap(width.saturating_sub(2), Breaks::Words);
        indent(rows, gutter(marker, style)).collect::<Vec<_>>()
    };
    match body {
        Body::User {
            message,
            steer,
            delivery,
        } => {
            let (whole, lines) = (
                message.text.trim_end(),
                MESSAGE_LINES[usize::from(context.unfolded)],
            );
            let start = &whole[..whole.floor_char_boundary(lines * BYTES_PER_LINE)];
            let start = match whole.lines().nth(lines + lines / 2) {
                Some(_) => start
                    .match_indices('\n')
                    .nth(lines - 1)
                    .map_or(start, |(end, _)| &start[..end]),
                None => start,
            };
            let mut text = Styled::of(start, Style::new());
            if start.len() < whole.len() {
                let rest = plural(
                    whole[start.len()..].trim_start().lines().count(),
                    "more line",
                );
                text.push(&format!("\n{}", tool::more(&rest, context)), theme.muted);
            }
            if let Some(remark) = Delivery::remark(delivery.as_ref(), *steer) {
                let is_well = matches!(delivery, None | Some(Delivery::Accepted));
                text.push(
                    &format!("  {remark}"),
                    if is_well {
                        theme.muted
                    } else {
                        theme.attention
                    },
                );
            }
            let rows = marked("› ", theme.accent, text).into_iter();
            rows.map(|row| band(row, theme.user, width)).collect()
        }
        // These are laid out part by part.
        Body::Text { .. } => Vec::new(),
        Body::Tool(call) => tool::rows(call, width, context),
        Body::Notice {
            level: Level::Info,
            text,
        } => {
            let (before, address, after) =
                super::links::split_at_address(text).unwrap_or((text, "", ""));
            let link = theme.link.patch(context.links.to(address));
            marked(
                "· ",
                theme.muted,
                Styled::of(before, theme.muted)
                    .and(address, link)
                    .and(after, theme.muted),
            )
        }
        Body::Notice {
            level: Level::Warning,
            text,
        } => marked("! ", theme.attention, Styled::of(text, theme.muted)),
        Body::Request {
            ask, resolution, ..
        } => request::record_rows(ask, resolution.as_ref(), width, context),
        Body::Break { text } => {
            let label = Styled::of("── ", theme.border).and(text, theme.muted);
            let rest = format!(" {}", "─".repeat(width.saturating_sub(label.width() + 1)));
            vec![label.and(&rest, theme.border).cut(width)]
        }
        Body::TurnEnd { outcome, took } => match outcome {
            Outcome::Completed { stop_reason: None } => match took {
                Some(took) if took.as_secs() >= WORTH_TIMING_SECONDS => marked(
                    "✓ ",
                    theme.muted,
                    Styled::of(&format!("{outcome} in {}", duration(*took)), theme.muted),
                ),
                _ => Vec::new(),
            },
            Outcome::Completed { .. } | Outcome::Cancelled | Outcome::Interrupted => marked(
                "■ ",
                theme.attention,
                Styled::of(&outcome.to_string(), theme.muted),
            ),
            Outcome::Failed { failure } => {
                let mut text = Styled::of(&failure.message, theme.failure);
                for (detail, style) in [
                    (&failure.cause, theme.muted),
                    (&failure.remedy, Style::new()),
                ] {
                    detail
                        .iter()
                        .for_each(|detail| text.push(&format!("\n{detail}"), style));
                }
                marked("✗ ", theme.failure, text)
            }
        },
    }
}
