//! A reply that must be JSON of a given shape. We check it ourselves, whatever the agent.

use std::fs::File;
use std::path::Path;

use jsonschema::ReferencingError;
use jsonschema::error::ValidationErrorKind;
use serde::Serialize;
use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::cli::send::read_text;
use crate::model::text::unfenced;
use crate::model::{Failure, FailureCode, Refusal, RefusalCode};

const ERRORS_SHOWN: usize = 10;

pub struct Schema {
    document: Value,
    validator: jsonschema::Validator,
}

#[derive(Serialize)]
pub struct Structured {
    /// `None` if the reply is not JSON.
    pub value: Option<Value>,
    pub valid: bool,
    errors: Vec<String>,
    raw: String,
    /// `native` if the agent enforced the schema, and `prompt` if it was only told it.
    source: &'static str,
    schema_hash: String,
}

impl Schema {
    pub fn read(path: &Path) -> Result<Self, Refusal> {
        let what = format!("The schema {}", path.display());
        let refuse = |fault: String| RefusalCode::InvalidInput.because(format!("{what} {fault}."));
        let file = File::open(path).map_err(|error| refuse(format!("cannot be read: {error}")))?;
        Self::parse(&read_text(file, &what)?).map_err(refuse)
    }

    fn parse(text: &str) -> Result<Self, String> {
        let document =
            serde_json::from_str(text).map_err(|error| format!("is not JSON: {error}"))?;
        let validator =
            jsonschema::validator_for(&document).map_err(|error| match error.kind() {
                ValidationErrorKind::Referencing(ReferencingError::Unretrievable {
                    uri, ..
                }) => format!(
                    "refers to {uri}, which is never fetched. Put that schema under `$defs`"
                ),
                _ => format!("is not a JSON Schema that is whole in itself: {error}"),
            })?;
        Ok(Self {
            document,
            validator,
        })
    }

    pub fn text(&self) -> String {
        self.document.to_string()
    }

    pub fn demand(&self, prompt: &str) -> String {
        format!(
            "{prompt}\n\nYour final message must be one JSON value and nothing else, valid against this JSON Schema:\n{}",
            self.document
        )
    }

    pub fn check(&self, reply: &str, is_native: bool, must_be_native: bool) -> Structured {
        let parsed = serde_json::from_str::<Value>(unfenced(reply));
        let errors: Vec<_> = match &parsed {
            _ if must_be_native && !is_native => {
                vec!["the agent gave no structured output".to_owned()]
            }
            Err(error) => vec![format!("it is not JSON: {error}")],
            Ok(value) => {
                let errors = self.validator.iter_errors(value).take(ERRORS_SHOWN);
                errors
                    .map(|error| format!("at `{}`: {error}", error.instance_path()))
                    .collect()
            }
        };
        let mut sorted = self.document.clone();
        sorted.sort_all_objects();
        let hash = Sha256::digest(sorted.to_string());
        Structured {
            value: parsed.ok(),
            valid: errors.is_empty(),
            errors,
            raw: reply.to_owned(),
            source: if is_native { "native" } else { "prompt" },
            schema_hash: crate::model::text::hex(&hash),
        }
    }
}

impl Structured {
    pub fn failure(&self) -> Option<Failure> {
        let failure = Failure::new(
            FailureCode::PolicyError,
            "The reply does not fit the schema.",
        );
        (!self.valid).then(|| failure.caused_by(&self.errors.join("\n")))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_fence_is_ignored_and_prose_is_not() {
        let schema = Schema::parse(r#"{"type": "object", "required": ["a"]}"#).unwrap();
        let replies = [
            "{\"a\": 1}",
            "```json\n{\"a\": 1}\n```\n",
            "Here: {\"a\": 1}",
            "{}",
            "",
        ];
        assert_eq!(
            replies.map(|reply| schema.check(reply, false, false).valid),
            [true, true, false, false, false]
        );
    }

    #[test]
    fn the_hash_ignores_the_order_of_keys_and_spacing() {
        let hash = |text| {
            Schema::parse(text)
                .unwrap()
                .check("", false, false)
                .schema_hash
        };
        let tidy = hash(r#"{"type":"object","properties":{"a":{},"b":{}}}"#);
        assert_eq!(
            tidy,
            hash(r#"{ "properties": {"b": {}, "a": {}}, "type": "object" }"#)
        );
        assert_ne!(tidy, hash(r#"{"type":"object"}"#));
    }

    #[test]
    fn a_schema_must_compile_with_nothing_fetched() {
        for text in [
            "type: object",
            r#"{"type": 3}"#,
            "[]",
            r#"{"$ref": "other.json"}"#,
        ] {
            assert!(Schema::parse(text).is_err(), "{text}");
        }
    }
}
