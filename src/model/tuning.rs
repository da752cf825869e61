//! How a model is used: its effort, its context size and fast mode. They change together with it.

use serde::{Deserialize, Serialize};

use super::{Capabilities, ModelInfo, Refusal, RefusalCode, Settings};

/// What is left out stays as it is, if the model has it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Tuning {
    /// [`Settings::DEFAULT`] is the agent's own.
    pub effort: Option<String>,
    /// In tokens, and 0 is the agent's own.
    pub context: Option<u32>,
    pub fast: Option<bool>,
}

impl Tuning {
    /// From `200000`, `200k`, `1m` or `default`.
    pub fn context_size(text: &str) -> Result<u32, String> {
        let text = text.trim().to_lowercase();
        let (number, unit) = match (text.strip_suffix('k'), text.strip_suffix('m')) {
            _ if text == Settings::DEFAULT => ("0", 1),
            (Some(thousands), _) => (thousands, 1_000),
            (_, Some(millions)) => (millions, 1_000_000),
            (None, None) => (text.as_str(), 1),
        };
        let tokens = number
            .parse::<u32>()
            .ok()
            .and_then(|it| it.checked_mul(unit));
        tokens
            .ok_or_else(|| "Give a number of tokens, such as 200k or 1m, or `default`.".to_owned())
    }
}

/// What an agent and one of its models can be set to.
#[derive(Clone, Copy)]
pub struct TuningRange<'a> {
    pub agent: &'a Capabilities,
    /// Of a model that the catalogue does not list, nothing can be said.
    pub model: Option<&'a ModelInfo>,
}

impl Settings {
    /// For another agent, to which the present one's choices mean nothing.
    pub fn with_only_model(&self, model: Option<String>) -> Self {
        Self {
            model,
            effort: None,
            context: None,
            fast: false,
            ..self.clone()
        }
    }

    pub fn tuned(self, tuning: &Tuning) -> Self {
        Self {
            effort: (tuning.effort.clone().or(self.effort)).filter(|it| it != Self::DEFAULT),
            context: tuning.context.or(self.context).filter(|&it| it > 0),
            fast: tuning.fast.unwrap_or(self.fast),
            ..self
        }
    }

    /// Such as `high 200k fast`.
    pub fn tuning_words(&self) -> impl Iterator<Item = String> {
        let context = self.context.map(in_short);
        let fast = self.fast.then(|| "fast".to_owned());
        [self.effort.clone(), context, fast].into_iter().flatten()
    }
}

impl TuningRange<'_> {
    pub fn check(self, settings: &Settings) -> Result<(), Refusal> {
        let lack = self
            .lacks_effort(settings)
            .or(self.lacks_context(settings))
            .or(self.lacks_fast_mode(settings));
        lack.map_or(Ok(()), |lack| Err(RefusalCode::Unsupported.because(lack)))
    }

    /// Drops what the model lacks and `asked` does not insist on, with a notice for each.
    pub fn fit(self, settings: &mut Settings, asked: &Tuning) -> Vec<String> {
        let mut notices = Vec::new();
        if let Some(lack) = self
            .lacks_effort(settings)
            .filter(|_| asked.effort.is_none())
        {
            settings.effort = None;
            notices.push(format!("The effort is back to its default. {lack}"));
        }
        if let Some(lack) = self
            .lacks_fast_mode(settings)
            .filter(|_| asked.fast.is_none())
        {
            settings.fast = false;
            notices.push(format!("Fast mode is off. {lack}"));
        }
        notices
    }

    fn lacks_effort(self, settings: &Settings) -> Option<String> {
        let (effort, offered) = (settings.effort.as_ref()?, &self.model?.efforts);
        let instead = match offered.is_empty() {
            true => "no such setting".to_owned(),
            false => offered.join(", "),
        };
        (!offered.contains(effort))
            .then(|| format!("That model has no effort `{effort}`. It has {instead}."))
    }

    /// No size is too large: every agent keeps to its model's own where that is less.
    fn lacks_context(self, settings: &Settings) -> Option<String> {
        match (settings.context?, self.agent.least_context) {
            (_, None) => Some("This agent cannot be given a context size.".to_owned()),
            (size, Some(least)) => (size < least).then(|| {
                format!(
                    "This agent needs a context of at least {}.",
                    in_short(least)
                )
            }),
        }
    }

    fn lacks_fast_mode(self, settings: &Settings) -> Option<String> {
        let lack = match self.model.and_then(|model| model.fast_mode) {
            _ if !settings.fast => return None,
            _ if !self.agent.fast_mode => "This agent has no fast mode.",
            Some(false) => "That model has no fast mode.",
            Some(true) | None => return None,
        };
        Some(lack.to_owned())
    }
}

/// Exact, and as [`Tuning::context_size`] reads it.
fn in_short(tokens: u32) -> String {
    match tokens {
        _ if tokens.is_multiple_of(1_000_000) => format!("{}m", tokens / 1_000_000),
        _ if tokens.is_multiple_of(1_000) => format!("{}k", tokens / 1_000),
        _ => tokens.to_string(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_context_size_reads_as_it_is_shown() {
        for text in ["200k", "1m", "131072"] {
            assert_eq!(
                Tuning::context_size(text).map(in_short).as_deref(),
                Ok(text)
            );
        }
        assert_eq!(Tuning::context_size(" Default"), Ok(0));
        for text in ["", "k", "-1", "1.5m", "5000m", "big"] {
            assert!(Tuning::context_size(text).is_err(), "{text}");
        }
    }
}
