//! The form that an MCP server asks the user to fill in, as questions.

use serde_json::{Map, Value, json};

use super::Outbox;
use super::json::Lenient;
use crate::model::{Answer, Ask, Choice, Level, Question};

/// Offered for a field that is not required.
const SKIP: &str = "Leave it empty";
const CONFIRM: &str = "Accept";

pub(super) struct Form {
    heading: String,
    fields: Vec<Field>,
}

struct Field {
    name: String,
    label: String,
    kind: Kind,
    /// Each label, with the value that it stands for.
    options: Vec<(String, Value)>,
    is_optional: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Text,
    Integer,
    Number,
    OneOf,
    AnyOf,
}

impl Form {
    /// `None`, with a notice, if questions cannot express it. The caller then declines it.
    pub fn read(server: &str, request: &Value, schema: &Value, out: &mut Outbox) -> Option<Self> {
        let heading = format!("{server}: {}", request["message"].text());
        let required = schema["required"].list();
        let properties = schema["properties"].as_object().into_iter().flatten();
        let fields: Option<_> = properties
            .map(|(name, field)| Field::read(name, field, !required.contains(&json!(name))))
            .collect();
        match (fields, request["mode"].text()) {
            (Some(fields), "form" | "") => Some(Self { heading, fields }),
            _ => {
                let url = request["url"].text();
                let text = format!("Declined a request that cannot be shown here. {heading} {url}");
                out.notice(Level::Warning, text.trim_end());
                None
            }
        }
    }

    pub fn ask(&self) -> Ask {
        let question = |field: &Field| {
            let labels = field.options.iter().map(|(label, _)| label.as_str());
            Question {
                text: format!("{} ({})", self.heading, field.label),
                choices: labels
                    .chain(field.is_optional.then_some(SKIP))
                    .map(Choice::from)
                    .collect(),
                multiple: field.kind == Kind::AnyOf,
                free_text: field.options.is_empty(),
            }
        };
        let mut questions: Vec<_> = self.fields.iter().map(question).collect();
        if questions.is_empty() {
            questions.push(Question {
                text: self.heading.clone(),
                choices: vec![CONFIRM.into()],
                multiple: false,
                free_text: false,
            });
        }
        Ask::Question {
            questions,
            by_message: false,
        }
    }

    pub fn reply(&self, answer: &Answer, out: &mut Outbox) -> Value {
        let Answer::Choose { answers } = answer else {
            return declined();
        };
        let mut content = Map::new();
        for (field, given) in self.fields.iter().zip(answers) {
            if field.is_optional && *given == [SKIP] {
                continue;
            }
            let Some(value) = field.value(given) else {
                let text = format!(
                    "Declined the form: the answer does not fit `{}`.",
                    field.label
                );
                out.notice(Level::Warning, &text);
                return declined();
            };
            content.insert(field.name.clone(), value);
        }
        json!({"action": "accept", "content": content})
    }
}

pub(super) fn declined() -> Value {
    json!({"action": "decline"})
}

impl Field {
    fn read(name: &str, schema: &Value, is_optional: bool) -> Option<Self> {
        let (kind, options) = match (schema["type"].text(), options(schema)) {
            ("array", _) => (
                Kind::AnyOf,
                Some(options(&schema["items"])).filter(|o| !o.is_empty())?,
            ),
            ("boolean", _) => (
                Kind::OneOf,
                vec![("Yes".into(), json!(true)), ("No".into(), json!(false))],
            ),
            (_, options) if !options.is_empty() => (Kind::OneOf, options),
            ("string", none) => (Kind::Text, none),
            ("integer", none) => (Kind::Integer, none),
            ("number", none) => (Kind::Number, none),
            _ => return None,
        };
        let words = [
            schema["title"].some_text().or(Some(name)),
            schema["description"].some_text(),
        ];
        let label = words.into_iter().flatten().collect::<Vec<_>>().join(": ");
        Some(Self {
            name: name.to_owned(),
            label,
            kind,
            options,
            is_optional,
        })
    }

    fn value(&self, given: &[String]) -> Option<Value> {
        let chosen = self
            .options
            .iter()
            .filter(|(label, _)| given.contains(label));
        let mut chosen = chosen.map(|(_, value)| value.clone());
        let typed = given.first()?;
        match self.kind {
            Kind::Text => Some(json!(typed)),
            Kind::Integer => typed.trim().parse::<i64>().ok().map(Value::from),
            Kind::Number => typed.trim().parse().ok().map(Value::Number),
            Kind::OneOf => chosen.next(),
            Kind::AnyOf => Some(chosen.collect()),
        }
    }
}

fn options(schema: &Value) -> Vec<(String, Value)> {
    let plain = schema["enum"].list().iter().map(|value| (value, value));
    let titled = schema["oneOf"].list().iter().chain(schema["anyOf"].list());
    let titled = titled.map(|option| (&option["title"], &option["const"]));
    let option = |(title, value): (&Value, &Value)| {
        (
            title
                .as_str()
                .map_or_else(|| value.to_string(), str::to_owned),
            value.clone(),
        )
    };
    plain.chain(titled).map(option).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn reply(properties: Value, answers: &[&[&str]]) -> Option<Value> {
        let (schema, out) = (json!({"properties": properties}), &mut Outbox::default());
        let own = |given: &&[&str]| given.iter().map(|&word| word.to_owned()).collect();
        let answers = answers.iter().map(own).collect();
        let form = Form::read("notes", &json!({}), &schema, out)?;
        Some(form.reply(&Answer::Choose { answers }, out))
    }

    #[test]
    fn answers_get_the_types_of_their_fields() {
        let properties = json!({
            "age": {"type": "integer"},
            "agreed": {"type": "boolean"},
            "size": {"type": "string", "oneOf": [{"const": "s", "title": "Small"}]},
            "tags": {"type": "array", "items": {"enum": ["a", "b", "c"]}},
            "note": {"type": "string"},
        });
        assert_eq!(
            reply(
                properties,
                &[&["7"], &["No"], &["Small"], &["a", "c"], &[SKIP]]
            )
            .unwrap()["content"],
            json!({"age": 7, "agreed": false, "size": "s", "tags": ["a", "c"]})
        );
    }

    #[test]
    fn what_does_not_fit_is_declined() {
        assert_eq!(
            reply(json!({"age": {"type": "number"}}), &[&["old"]]),
            Some(declined())
        );
        assert_eq!(reply(json!({"address": {"type": "object"}}), &[]), None);
    }
}
