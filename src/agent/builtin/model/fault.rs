//! What a model's server means by an error. The APIs agree on statuses and on little else.

use std::time::Duration;

use genai::webc;
use jiff::Timestamp;
use reqwest::header::{HeaderMap, RETRY_AFTER};
use serde_json::Value;

use crate::agent::http;
use crate::agent::json::Lenient;
use crate::model::text;

const OVERFLOW: &[&str] = &[
    "context_length_exceeded",                 // OpenAI
    "maximum context length",                  // OpenAI, vLLM, OpenRouter
    "exceeds the context window",              // OpenAI Responses
    "prompt is too long",                      // Anthropic
    "exceed context limit",                    // Anthropic
    "exceeds the maximum number of tokens",    // Gemini
    "exceeds the available context size",      // llama.cpp
    "input length exceeds the context length", // Ollama
];

const NO_CREDIT: &[&str] = &[
    "insufficient_quota",        // OpenAI, as a 429
    "credit balance is too low", // Anthropic, as a 400
    "perday",                    // Gemini, in the name of the quota
];

/// Gemini's, as a 400.
const BAD_KEY: &[&str] = &["api_key_invalid", "api key not valid"];

#[derive(Debug, PartialEq)]
pub struct Fault {
    pub kind: Kind,
    /// The server's own words.
    pub cause: String,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Key,
    Quota,
    Overflow,
    Redirect,
    /// The same request would be refused again.
    Refused,
    /// With how long the server asks to be left alone.
    Busy(Option<Duration>),
    Broken(Option<Duration>),
}

impl Fault {
    pub fn cut_short() -> Self {
        Self::broken("the reply broke off".to_owned())
    }

    pub fn broken(cause: String) -> Self {
        let kind = Kind::Broken(None);
        Self { kind, cause }
    }

    pub fn of(error: &genai::Error) -> Self {
        use genai::Error::*;
        match error {
            HttpError {
                status,
                body,
                headers,
                ..
            } => Self::answered(Some(status.as_u16()), body, headers),
            WebAdapterCall { webc_error, .. } | WebModelCall { webc_error, .. } => match webc_error
            {
                webc::Error::ResponseFailedStatus {
                    status,
                    body,
                    headers,
                } => Self::answered(Some(status.as_u16()), body, headers),
                webc::Error::Reqwest(error) => Self::broken(http::root_cause(error)),
                other => Self::broken(text::headline(&other.to_string())),
            },
            WebStream { error, .. } => match error.downcast_ref() {
                Some(inner) => Self::of(inner),
                None => Self::broken(http::root_cause(&**error)),
            },
            ChatResponse { body, .. } => Self::answered(None, &body.to_string(), &HeaderMap::new()),
            StreamParse { serde_error, .. } => {
                Self::answered(None, &serde_error.to_string(), &HeaderMap::new())
            }
            other => Self {
                kind: Kind::Refused,
                cause: text::headline(&other.to_string()),
            },
        }
    }

    /// An error within a stream has no status.
    fn answered(status: Option<u16>, body: &str, headers: &HeaderMap) -> Self {
        let json: Value = serde_json::from_str(body).unwrap_or_default();
        let json = json.get(0).unwrap_or(&json);
        let error = json.get("error").unwrap_or(json);
        let words = error["message"].as_str().or(error.as_str()).unwrap_or(body);
        let words = &words[..words.floor_char_boundary(600)];

        let lowered = body.to_lowercase();
        let says = |signs: &[&str]| signs.iter().any(|sign| lowered.contains(sign));
        let wait = retry_after(headers).or_else(|| retry_delay(error));
        let kind = match status {
            _ if says(OVERFLOW) => Kind::Overflow,
            _ if says(NO_CREDIT) => Kind::Quota,
            _ if says(BAD_KEY) => Kind::Key,
            Some(300..=399) => Kind::Redirect,
            Some(401) => Kind::Key,
            Some(402) => Kind::Quota,
            Some(413) => Kind::Overflow,
            Some(429 | 503 | 529) => Kind::Busy(wait),
            None if says(&["overloaded", "rate_limit"]) => Kind::Busy(wait),
            None | Some(408 | 500..) => Kind::Broken(wait),
            Some(_) => Kind::Refused,
        };
        let cause = match status {
            Some(status) => format!("HTTP {status}: {}", words.trim()),
            None => words.trim().to_owned(),
        };
        Self { kind, cause }
    }
}

/// Seconds, or a date.
fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let value = headers.get(RETRY_AFTER)?.to_str().ok()?;
    seconds(value).or_else(|| {
        let date = jiff::fmt::rfc2822::parse(value).ok()?.timestamp();
        Some(
            date.duration_since(Timestamp::now())
                .try_into()
                .unwrap_or_default(),
        )
    })
}

/// Gemini says it in the body.
fn retry_delay(error: &Value) -> Option<Duration> {
    let mut details = error["details"].list().iter();
    details.find_map(|detail| seconds(detail["retryDelay"].text().strip_suffix('s')?))
}

fn seconds(text: &str) -> Option<Duration> {
    Duration::try_from_secs_f64(text.trim().parse().ok()?).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_api_is_understood_in_its_own_words() {
        let wait = Some(Duration::from_secs(37));
        for (status, body, kind) in [
            (
                400,
                r#"{"error":{"message":"prompt is too long: 210000 tokens > 200000 maximum"}}"#,
                Kind::Overflow,
            ),
            (
                400,
                r#"{"error":{"code":"context_length_exceeded"}}"#,
                Kind::Overflow,
            ),
            (
                400,
                r#"[{"error":{"message":"The input token count (9) exceeds the maximum number of tokens allowed (8)."}}]"#,
                Kind::Overflow,
            ),
            (413, "<html>", Kind::Overflow),
            (
                400,
                r#"{"error":{"details":[{"reason":"API_KEY_INVALID"}]}}"#,
                Kind::Key,
            ),
            (
                429,
                r#"{"error":{"type":"insufficient_quota"}}"#,
                Kind::Quota,
            ),
            (
                429,
                r#"{"error":{"details":[{"quotaId":"RequestsPerDayPerProject"},{"retryDelay":"37s"}]}}"#,
                Kind::Quota,
            ),
            (
                429,
                r#"{"error":{"details":[{},{"retryDelay":"37s"}]}}"#,
                Kind::Busy(wait),
            ),
            (529, "", Kind::Busy(None)),
            (502, "Bad Gateway", Kind::Broken(None)),
            (404, r#"{"error":"model 'x' not found"}"#, Kind::Refused),
        ] {
            assert_eq!(
                Fault::answered(Some(status), body, &HeaderMap::new()).kind,
                kind,
                "{body}"
            );
        }
    }

    #[test]
    fn retry_after_is_seconds_or_a_date() {
        let wait = |value: &str| {
            retry_after(&HeaderMap::from_iter([(
                RETRY_AFTER,
                value.parse().unwrap(),
            )]))
        };
        assert_eq!(wait("1.5"), Some(Duration::from_millis(1500)));
        assert_eq!(wait("Wed, 21 Oct 2015 07:28:00 GMT"), Some(Duration::ZERO));
        assert!(wait("Fri, 01 Jan 2100 00:00:00 GMT") > Some(Duration::from_secs(3600)));
        assert_eq!((wait("-1"), wait("soon")), (None, None));
    }
}
