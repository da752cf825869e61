//! Codex's figures in our terms.

use std::collections::HashMap;

use serde_json::Value;

use crate::agent::Outbox;
use crate::agent::json::Lenient;
use crate::model::{QuotaWindow, Tokens, Usage};

/// The running total of each thread, as last read.
#[derive(Default)]
pub(super) struct Meter(HashMap<String, Value>);

impl Meter {
    pub fn on_reading(&mut self, params: &Value, running_turn: Option<&String>, out: &mut Outbox) {
        let reading = &params["tokenUsage"];
        let (last, total) = (&reading["last"], &reading["total"]);
        out.usage(Usage {
            context_tokens: last["totalTokens"].count(),
            context_window: reading["modelContextWindow"].count(),
            cost_usd: None,
        });
        // It repeats readings, and on a resume gives the last one of an earlier turn.
        let before = self
            .0
            .insert(params["threadId"].text().to_owned(), total.clone());
        if before.as_ref() != Some(total)
            && running_turn.is_some_and(|turn| params["turnId"] == *turn)
        {
            let cached = last["cachedInputTokens"].as_i64();
            let input = last["inputTokens"].as_i64();
            out.tokens(Tokens {
                input: input.map(|input| input.saturating_sub(cached.unwrap_or(0))),
                cached,
                output: last["outputTokens"].as_i64(),
                reasoning: last["reasoningOutputTokens"].as_i64(),
            });
        }
    }
}

pub(super) fn on_rate_limits(params: &Value, out: &mut Outbox) {
    let limits = &params["rateLimits"];
    // Other ids are the limits of single models, which would pass for the plan's.
    if limits["limitId"]
        .some_text()
        .is_some_and(|id| id != "codex")
    {
        return;
    }
    let window = |key: &str| {
        let window = &limits[key];
        Some(QuotaWindow {
            name: window["windowDurationMins"]
                .count()
                .map_or_else(|| key.to_owned(), span),
            used_percent: window["usedPercent"].as_f64()?.round() as u32,
            resets_at: window["resetsAt"].time(),
        })
    };
    out.quota(
        ["primary", "secondary"]
            .into_iter()
            .filter_map(window)
            .collect(),
    );
}

fn span(minutes: u32) -> String {
    const HOUR: u32 = 60;
    const DAY: u32 = 24 * HOUR;
    match minutes {
        _ if minutes.is_multiple_of(DAY) => format!("{}d", minutes / DAY),
        _ if minutes.is_multiple_of(HOUR) => format!("{}h", minutes / HOUR),
        _ => format!("{minutes}m"),
    }
}
