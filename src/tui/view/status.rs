//! All that is known of a task's settings and use. A figure that is not known says so.

use jiff::tz::TimeZone;
use ratatui::style::Style;

use super::header;
use crate::model::{Settings, Tokens};
use crate::tui::app::App;
use crate::tui::render::{Breaks, Row, Styled, duration, indent, tokens};

const UNKNOWN: &str = "unknown";
const LABEL_CELLS: usize = 15;

pub fn rows(app: &App, width: usize) -> Vec<Row> {
    let Some(task) = app.entry().map(|entry| &entry.task) else {
        return Vec::new();
    };
    let or_unknown = |figure: Option<String>| figure.unwrap_or_else(|| UNKNOWN.to_owned());
    let chosen = |choice: &Option<String>| {
        choice
            .clone()
            .unwrap_or_else(|| Settings::DEFAULT.to_owned())
    };
    let context = task.usage.context_tokens.map(|used| {
        let window = task
            .usage
            .context_window
            .map(|window| format!(" of {}", tokens(window.into())));
        tokens(used.into()) + &window.unwrap_or_default()
    });
    let mut facts = vec![
        ("Agent", task.identity.agent.clone()),
        (
            "Directory",
            app.config.places.abbreviate(&task.identity.dir),
        ),
        (
            "Conversation",
            or_unknown(
                task.checkpoint
                    .as_ref()
                    .map(|checkpoint| checkpoint.conversation.clone()),
            ),
        ),
        ("Mode", task.settings.mode.name().to_owned()),
        (
            "Rules see",
            task.capabilities.oversight.description().to_owned(),
        ),
        ("Model", chosen(&task.settings.model)),
        ("Model used", or_unknown(task.model_used.clone())),
        ("Effort", chosen(&task.settings.effort)),
        ("Context", or_unknown(context)),
        ("Last turn", counts(&task.turn_tokens)),
        ("All turns", counts(&task.tokens)),
        ("Cost", or_unknown(header::cost(task, &app.config))),
    ];
    facts.extend(
        task.settings
            .context
            .map(|size| ("Context size", tokens(size.into()))),
    );
    facts.extend(task.settings.fast.then(|| ("Fast mode", "on".to_owned())));
    facts.extend(task.identity.placement.as_ref().map(|placement| {
        let runner = app.config.runners.get(&placement.runner).ok().flatten();
        let sandbox = match runner.is_some_and(|it| !it.keeps_agent_sandbox()) {
            true => ", with the agent's own sandbox off",
            false => "",
        };
        ("Runner", format!("{placement}{sandbox}"))
    }));
    facts.extend(task.settings.profile.clone().map(|name| ("Profile", name)));
    match &task.quota {
        None => facts.push(("Quota", UNKNOWN.to_owned())),
        Some(quota) => facts.extend(quota.windows.iter().map(|window| {
            let reset = window.resets_at.map(|at| {
                format!(
                    ", resets {}",
                    at.to_zoned_datetime(TimeZone::system())
                        .strftime("%a %H:%M")
                )
            });
            let age = duration(app.now.duration_since(quota.read_at));
            (
                "Quota",
                format!(
                    "{}: {}% used{}, as of {age} ago",
                    window.name,
                    window.used_percent,
                    reset.unwrap_or_default()
                ),
            )
        })),
    }
    let fact = |(label, value): (&str, String)| {
        let value = Styled::of(&value, Style::new());
        let label = ratatui::text::Span::styled(format!("{label:LABEL_CELLS$}"), app.theme.muted);
        indent(
            value.wrap(width.saturating_sub(LABEL_CELLS), Breaks::Words),
            label,
        )
        .collect::<Vec<_>>()
    };
    let title = Styled::of("Status", app.theme.heading).cut(width);
    [title]
        .into_iter()
        .chain(facts.into_iter().flat_map(fact))
        .collect()
}

fn counts(counts: &Tokens) -> String {
    let kinds = [
        (counts.input, "in"),
        (counts.cached, "cached"),
        (counts.output, "out"),
        (counts.reasoning, "of it reasoning"),
    ];
    let known: Vec<_> = kinds
        .into_iter()
        .filter_map(|(count, kind)| Some(format!("{} {kind}", tokens(count?))))
        .collect();
    if known.is_empty() {
        UNKNOWN.to_owned()
    } else {
        known.join(", ")
    }
}
