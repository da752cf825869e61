//! Codex passes a schema on as a strict one, and its model's API fails the turn for any other.

use serde_json::Value;

use crate::agent::json::Lenient;

/// Those that every strict dialect has.
const KEYWORDS: &[&str] = &[
    "type",
    "title",
    "description",
    "enum",
    "items",
    "properties",
    "required",
    "additionalProperties",
];

pub(super) const DEMANDS: &str = "enforces only a schema of an object in which every property is `required`, `additionalProperties` is false, and values are limited only by `type` and `enum`";

pub(super) fn is_enforceable(schema: &Value) -> bool {
    schema["type"] == "object" && is_strict(schema)
}

fn is_strict(schema: &Value) -> bool {
    let is_required = |name: &String| schema["required"].list().iter().any(|it| it == name);
    let mut keywords = schema
        .as_object()
        .into_iter()
        .flat_map(|fields| fields.keys());
    keywords.all(|keyword| KEYWORDS.contains(&keyword.as_str()))
        && match schema["type"].text() {
            "object" => {
                schema["additionalProperties"] == false
                    && schema["properties"].as_object().is_some_and(|all| {
                        all.iter()
                            .all(|(name, it)| is_required(name) && is_strict(it))
                    })
            }
            "array" => is_strict(&schema["items"]),
            other => !other.is_empty(),
        }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_schema_is_strict_if_it_leaves_nothing_open_at_any_depth() {
        let around = |inner| {
            format!(
                r#"{{"type": "object", "additionalProperties": false, "required": ["a"], "properties": {{"a": {inner}}}}}"#
            )
        };
        let inners = [
            r#"{"type": "array", "items": {"type": "string"}}"#,
            r#"{"type": "array", "items": {"type": "object"}}"#,
            r#"{"type": "string", "not": {}}"#,
            "{}",
        ];
        assert_eq!(
            inners.map(|inner| is_enforceable(&around(inner).parse().unwrap())),
            [true, false, false, false]
        );
    }
}
