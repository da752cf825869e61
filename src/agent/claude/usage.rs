//! Claude Code's figures in our terms.

use serde_json::Value;

use crate::agent::Outbox;
use crate::agent::json::Lenient;
use crate::model::{QuotaWindow, Tokens, Usage};

pub(super) fn on_result(result: &Value, out: &mut Outbox) {
    out.usage(Usage {
        cost_usd: result["total_cost_usd"].as_f64(),
        ..Usage::default()
    });
    // Unlike `usage` it includes the subagents, and unlike `modelUsage` it is no running total.
    let models = result["model_usage_since_last_result"].as_object();
    let sum = |kinds: &[&str]| {
        let counts = models?
            .values()
            .flat_map(|model| kinds.iter().filter_map(|kind| model[kind].as_i64()));
        counts.reduce(i64::saturating_add)
    };
    out.tokens(Tokens {
        input: sum(&["inputTokens", "cacheCreationInputTokens"]),
        cached: sum(&["cacheReadInputTokens"]),
        output: sum(&["outputTokens"]),
        reasoning: sum(&["thinkingTokens"]),
    });
}

pub(super) fn on_rate_limit(info: &Value, out: &mut Outbox) {
    let window = |(name, window): (&String, &Value)| {
        let name = name.replace("five_hour", "5h").replace("seven_day", "7d");
        Some(QuotaWindow {
            name: name.replace('_', " "),
            used_percent: (window["utilization"].as_f64()? * 100.0).round() as u32,
            resets_at: window["resetsAt"].time(),
        })
    };
    let windows = info["unifiedWindows"].as_object().into_iter().flatten();
    out.quota(windows.filter_map(window).collect());
}
