//! How full the context is, and how many tokens the turns have taken.

use serde_json::Value;

use super::dialect::Counting;
use crate::agent::Outbox;
use crate::agent::json::Lenient;
use crate::model::{Tokens, Usage};

pub(super) fn readings(update: &Value) -> Usage {
    let cost = &update["cost"];
    Usage {
        // After an aborted model call some agents report zero.
        context_tokens: update["used"].count().filter(|&used| used > 0),
        context_window: update["size"].count(),
        cost_usd: cost["amount"]
            .as_f64()
            .filter(|_| cost["currency"] == "USD"),
    }
}

#[derive(Default)]
pub(super) struct Meter {
    last_total: Tokens,
}

impl Meter {
    pub fn count(&mut self, usage: &Value, counting: Counting, out: &mut Outbox) {
        let reported = tokens(usage);
        let tokens = match counting {
            _ if reported == Tokens::default() => return,
            Counting::LastCall => return,
            Counting::Turn => reported,
            Counting::Process => {
                let before = std::mem::replace(&mut self.last_total, reported);
                let since =
                    |now: Option<i64>, then: Option<i64>| Some((now? - then.unwrap_or(0)).max(0));
                Tokens {
                    input: since(reported.input, before.input),
                    cached: since(reported.cached, before.cached),
                    output: since(reported.output, before.output),
                    reasoning: since(reported.reasoning, before.reasoning),
                }
            }
        };
        out.tokens(tokens);
    }
}

/// Agents differ on whether the input counts what was cached, and the output the reasoning. What
/// the total has beyond those two tells.
fn tokens(usage: &Value) -> Tokens {
    let figure = |key| usage[key].count().map(i64::from);
    let or_zero = |key| figure(key).unwrap_or(0);
    let (read, written) = (or_zero("cachedReadTokens"), or_zero("cachedWriteTokens"));
    let mut surplus = or_zero("totalTokens") - or_zero("inputTokens") - or_zero("outputTokens");
    let mut is_apart = |count| {
        let fits = surplus >= count;
        surplus -= if fits { count } else { 0 };
        fits
    };
    let thought = or_zero("thoughtTokens");
    let more_output = if is_apart(thought) { thought } else { 0 };
    let more_input = if is_apart(read + written) {
        written
    } else {
        -read
    };
    Tokens {
        input: figure("inputTokens").map(|input| (input + more_input).max(0)),
        cached: figure("cachedReadTokens"),
        output: figure("outputTokens").map(|output| output + more_output),
        reasoning: figure("thoughtTokens"),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_same_turn_counts_the_same_however_it_is_split() {
        let turn = |input, output| {
            tokens(&json!({
                "inputTokens": input, "outputTokens": output, "totalTokens": 1050,
                "cachedReadTokens": 800, "thoughtTokens": 20,
            }))
        };
        let expected = Tokens {
            input: Some(200),
            cached: Some(800),
            output: Some(50),
            reasoning: Some(20),
        };
        assert_eq!(
            [turn(1000, 50), turn(200, 30), turn(1000, 30)],
            [expected; 3]
        );
    }
}
