//! For models that write their tool calls as text.

use genai::chat::ToolCall;
use serde_json::Value;

use crate::model::text::unfenced;

/// The calls, if the whole reply is nothing else and each names one of our tools.
pub(super) fn parse(reply: &str, is_tool: impl Fn(&str) -> bool) -> Option<Vec<ToolCall>> {
    let call = |value: &Value| {
        let arguments = match &value["arguments"] {
            Value::String(encoded) => serde_json::from_str(encoded).ok()?,
            arguments => arguments.clone(),
        };
        Some(ToolCall {
            call_id: format!("call_{}", uuid::Uuid::new_v4().simple()),
            fn_name: value["name"]
                .as_str()
                .filter(|name| is_tool(name))?
                .to_owned(),
            fn_arguments: Some(arguments).filter(Value::is_object)?,
            thought_signatures: None,
        })
    };
    match serde_json::from_str(unfenced(reply)).ok()? {
        Value::Array(calls) if !calls.is_empty() => calls.iter().map(call).collect(),
        one => Some(vec![call(&one)?]),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_reply_that_is_all_known_calls_is_run() {
        let count = |reply: &str| parse(reply, |name| name == "read").map(|calls| calls.len());
        let call = r#"{"name": "read", "arguments": {"path": "a"}}"#;
        assert_eq!(count(call), Some(1));
        assert_eq!(count(&format!("```json\n[{call}, {call}]\n```\n")), Some(2));
        for text in [
            &format!("I would call {call}"),
            &call.replace("read", "rm"),
            &call[..call.len() - 1],
            r#"{"name": "read"}"#,
            "[]",
        ] {
            assert_eq!(count(text), None, "{text}");
        }
    }
}
