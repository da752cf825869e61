//! What a request asks, in full and with nothing invisible.

use std::collections::BTreeSet;

use ratatui::style::Style;
use ratatui::text::Span;

use super::{Breaks, Context, Row, Styled, indent, markdown, tool};
use crate::model::text::reveal;
use crate::model::{Ask, Question, Request, Resolution};

use crate::tui::keymap::{Action, KeyScope};

/// How far the user has come through a request's questions.
#[derive(Clone, Default, PartialEq)]
pub struct Answering {
    pub answers: Vec<Vec<String>>,
    pub cursor: Option<usize>,
    pub picked: BTreeSet<usize>,
}

fn revealed(text: &str, style: Style, width: usize, breaks: Breaks) -> Vec<Row> {
    Styled::of(&reveal(text), style)
        .wrap(width, breaks)
        .collect()
}

/// Also returns the row of the choice that the cursor is on.
pub fn request_rows(
    request: &Request,
    answering: &Answering,
    armed: Option<Action>,
    width: usize,
    context: &mut Context,
) -> (Vec<Row>, Option<usize>) {
    let (theme, workspace) = (context.theme, context.workspace);
    let remark = |text: &str| revealed(text, theme.attention, width, Breaks::Words);
    let mut rows = Vec::new();
    match &request.ask {
        Ask::Permission { tool, note } => {
            // The title may be cut short, and an unexpected place must not be.
            let elsewhere = tool
                .dir
                .iter()
                .filter(|dir| *dir != workspace)
                .map(|dir| format!("In {}", dir.display()));
            let links = request.appraisal.links.iter();
            let links = links.map(|(given, real)| {
                format!(
                    "{} is really {}",
                    given.strip_prefix(workspace).unwrap_or(given).display(),
                    real.display()
                )
            });
            rows.extend(elsewhere.chain(links).flat_map(|text| remark(&text)));
            rows.extend(tool::full_description(tool, width, context));
            rows.extend(
                note.iter()
                    .chain(&request.appraisal.insistence)
                    .flat_map(|text| remark(text)),
            );
        }
        Ask::Question { questions, .. } => {
            return question_rows(questions, answering, width, context);
        }
        Ask::Plan { plan } if plan.trim().is_empty() => {
            rows.extend(remark("The plan is in the transcript."))
        }
        Ask::Plan { plan } => {
            rows.extend(markdown::rows(&reveal(plan), Style::new(), width, context))
        }
        Ask::Trust { code } => {
            for file in code {
                rows.extend(revealed(&file.path, theme.strong, width, Breaks::Anywhere));
                let excerpt = revealed(
                    file.excerpt.trim_end(),
                    Style::new(),
                    width.saturating_sub(2),
                    Breaks::Anywhere,
                );
                rows.extend(indent(excerpt, "  ".into()));
            }
            rows.extend(remark(match code.iter().all(|file| file.can_be_withheld) {
                true => "Without your trust, the agent starts without these.",
                false => "This agent cannot be kept from running these. Without your trust, it does not start.",
            }));
        }
    }
    if let Some(action) = armed {
        let consequence = match (&request.ask, action) {
            (Ask::Plan { .. }, _) => "to go ahead with edits in the workspace allowed unasked.",
            (_, Action::AllowAlways) => "to allow this in every task, saved in config.toml:",
            _ => "to allow this for the rest of this task:",
        };
        rows.push(Row::default());
        rows.extend(remark(&format!(
            "Press {} again {consequence}",
            context.keymap.key(KeyScope::Request, action)
        )));
        let rules = request.appraisal.proposal.iter();
        rows.extend(
            rules.flat_map(|rule| {
                revealed(&rule.to_string(), theme.strong, width, Breaks::Anywhere)
            }),
        );
    }
    (rows, None)
}

fn question_rows(
    questions: &[Question],
    answering: &Answering,
    width: usize,
    context: &Context,
) -> (Vec<Row>, Option<usize>) {
    let Context { theme, keymap, .. } = context;
    let Some(question) = questions.get(answering.answers.len()) else {
        return (Vec::new(), None);
    };
    let mut text = Styled::of(&reveal(&question.text), theme.strong);
    if questions.len() > 1 {
        text.push(
            &format!(
                "  question {} of {}",
                answering.answers.len() + 1,
                questions.len()
            ),
            theme.muted,
        );
    }
    let (mut rows, mut cursor_row): (Vec<_>, _) = (text.wrap(width, Breaks::Words).collect(), None);
    for (index, choice) in question.choices.iter().enumerate() {
        let is_cursor = answering.cursor == Some(index);
        let tick = match answering.picked.contains(&index) {
            _ if !question.multiple => "",
            true => "[x] ",
            false => "[ ] ",
        };
        let marker = Span::styled(
            format!(
                "{}{} {tick}",
                if is_cursor { "› " } else { "  " },
                index + 1
            ),
            theme.accent,
        );
        let mut text = Styled::of(&reveal(&choice.label), Style::new())
            .and(&format!("  {}", reveal(&choice.description)), theme.muted);
        if is_cursor {
            cursor_row = Some(rows.len());
            text.push(
                &format!("  ({})", keymap.key(KeyScope::Question, Action::Pick)),
                theme.accent,
            );
        }
        rows.extend(indent(
            text.wrap(width.saturating_sub(marker.width()), Breaks::Words),
            marker,
        ));
    }
    (rows, cursor_row)
}

/// In the transcript. While it waits, the card has the rest.
pub(super) fn record_rows(
    ask: &Ask,
    resolution: Option<&Resolution>,
    width: usize,
    context: &mut Context,
) -> Vec<Row> {
    let (theme, room) = (context.theme, width.saturating_sub(2));
    let (glyph, style) = match resolution {
        Some(_) => ("◇ ", theme.muted),
        None => ("◆ ", theme.attention),
    };
    let mut rows = vec![Styled::of(&ask.headline(context.workspace), style).cut(room)];
    if let (Ask::Plan { plan }, Some(_)) = (ask, resolution) {
        rows.extend(markdown::rows(&reveal(plan), Style::new(), room, context));
    }
    if let Some(resolution) = resolution {
        rows.extend(Styled::of(&resolution.to_string(), theme.strong).wrap(room, Breaks::Words));
    }
    indent(rows, Span::styled(glyph, style)).collect()
}
