//! The check's mark, what goes on beside a task, and the answer to a side question.

use ratatui::style::Style;

use crate::model::{Stage, Task, Verdict};
use crate::tui::app::App;
use crate::tui::keymap::{Action, KeyScope};
use crate::tui::render::{Breaks, Context, Row, Styled, markdown_rows};
use crate::tui::theme::Theme;

/// Blank unless a check speaks for the files as they are.
pub fn check_mark(task: &Task, theme: &Theme) -> Styled {
    let Some(verdict) = task.work.current_check().map(|check| &check.verdict) else {
        return Styled::default();
    };
    let style = match verdict {
        Verdict::Passed => theme.success,
        Verdict::Failed { .. } => theme.failure,
        Verdict::Running | Verdict::Stopped => theme.working,
    };
    Styled::of("check ", theme.muted).and(verdict.sign(), style)
}

/// For above the composer.
pub fn reminders(app: &App, task: &Task, width: usize) -> Vec<Row> {
    let (theme, work) = (&app.theme, &task.work);
    let key = |action| app.keymap.key(KeyScope::Leader, action);
    let line = |words: String, style, key: String, effect: &str| {
        let line = Styled::of(&words, style).and(&format!("  {key}"), theme.accent);
        line.and(effect, theme.muted).cut(width)
    };
    let mut rows = Vec::new();
    if let Some(retries) = work.retries {
        let words = format!(
            "until green: {} of {} tries used",
            retries.used, retries.limit
        );
        rows.push(Styled::of(&words, theme.working).cut(width));
    } else if work
        .current_check()
        .is_some_and(|it| matches!(it.verdict, Verdict::Failed { .. }))
        && task.stage == Stage::Active
        && app.overlay.is_none()
    {
        rows.push(line(
            "✗ The check failed".to_owned(),
            theme.failure,
            key(Action::Check),
            " sends it to the agent",
        ));
    }
    if let Some(reviewer) = app.across.reviewers.get(&task.id) {
        rows.push(
            Styled::of(
                &format!("● {reviewer} is reviewing the changes"),
                theme.working,
            )
            .cut(width),
        );
    }
    if let Some(race) = &work.race
        && app.overlay.is_none()
        && app.racers(race).iter().any(|other| task.has_rival(other))
    {
        let (words, effect) = match app.review() {
            Some(_) => ("Landing this archives the other racers", " compares them"),
            None => ("In a race", " compares the racers"),
        };
        rows.push(line(
            words.to_owned(),
            theme.muted,
            key(Action::Race),
            effect,
        ));
    }
    rows
}

pub fn aside_rows(app: &mut App, width: usize) -> Vec<Row> {
    let Some((question, answer)) = app
        .current
        .as_ref()
        .and_then(|id| app.across.questions.get(id))
    else {
        return Vec::new();
    };
    let theme = &app.theme;
    let title = Styled::of("Side question  ", theme.heading)
        .and("not added to the conversation", theme.muted);
    let asked = Styled::of("› ", theme.accent).and(question, Style::new());
    let mut rows = vec![title.cut(width), Row::default()];
    rows.extend(asked.wrap(width, Breaks::Words).chain([Row::default()]));
    match answer {
        None => rows.push(Styled::of("● asking…", theme.working).cut(width)),
        Some(Err(refusal)) => {
            rows.extend(Styled::of(&refusal.message, theme.failure).wrap(width, Breaks::Words))
        }
        Some(Ok(answer)) => {
            let mut context = Context::new(theme, &app.keymap, &mut app.highlights, &mut app.links);
            rows.extend(markdown_rows(answer, Style::new(), width, &mut context));
        }
    }
    rows
}
